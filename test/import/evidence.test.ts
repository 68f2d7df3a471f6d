// What a log without block updates shows of a cache that is too small, and what it cannot.
import { describe, expect, test } from "vitest";
import { MiB } from "../support/cluster.ts";
import { madeUpLog, rdd } from "./made-up-log.ts";
import { copies, eventsIn, loadEvents, withoutUpdates } from "./recordings.ts";

const fileOf = (partitions = 1) => rdd(0, { name: "HadoopRDD", level: "NONE", partitions });
const resultOf = async (log) => (await log.load()).result;

describe("a second task on a cached file", () => {
  const SCAN = { read: 8 * MiB, records: 5000 };

  test.each([
    ["reads the file's very bytes and records", "MEMORY_ONLY_SER", SCAN, SCAN, 1],
    ["reads nearly as much from the cache", "MEMORY_ONLY_SER", SCAN, { ...SCAN, read: 8 * MiB + 8 }, 0],
    ["reads the same bytes in fewer records", "MEMORY_ONLY", SCAN, { ...SCAN, records: 3 }, 0],
    ["reads a size that no array of objects has", "MEMORY_ONLY", SCAN, { ...SCAN, read: 8 * MiB + 3 }, 1],
    ["counts too few bytes for its records", "MEMORY_ONLY", { ...SCAN, read: 4000 }, { ...SCAN, read: 4800 }, 1],
    [
      "reads all of a file that the first gave up on",
      "MEMORY_ONLY",
      { read: 65_536, records: 40 },
      { ...SCAN, read: 8 * MiB + 3 },
      1,
    ],
  ])("that %s", async (_, level, first, second, recomputedPartitions) => {
    const log = madeUpLog();
    const cached = rdd(1, { from: [fileOf()], level });
    log.job(cached, first);
    log.job(cached, second);
    expect(await resultOf(log)).toMatchObject({ recomputedPartitions });
  });
});

test("a task that needs a block twice and reads no bytes has had it refused, and computed it twice", async () => {
  const log = madeUpLog();
  const cached = rdd(1, { level: "MEMORY_ONLY_SER" });
  log.job(rdd(4, { from: [2, 3].map((id) => rdd(id, { from: [cached], level: "NONE" })), level: "NONE" }), {});
  log.job(cached, {});
  expect(await resultOf(log)).toMatchObject({ recomputedPartitions: 2, unsizedPartitions: 1 });
});

test.each([
  [15, null],
  [100, 0],
])("in %i MiB, with a file that no task read alone, the recomputed partitions are %s", async (memory, answer) => {
  const log = madeUpLog({ memory: memory * MiB });
  const cached = rdd(1, { from: [fileOf()], level: "MEMORY_ONLY_SER" });
  const twice = [2, 3].map((id) => rdd(id, { from: [cached], level: "NONE" }));
  log.job(rdd(4, { from: twice, level: "NONE" }), { read: 20 * MiB });
  log.job(cached, { read: 10 * MiB });
  expect(await resultOf(log)).toMatchObject({ recomputedPartitions: answer });
});

test("a block that could go to disk is not taken to be missing, though its parent has the same size", async () => {
  const log = madeUpLog({ memory: 19 * MiB });
  const parent = rdd(1, { level: "MEMORY_AND_DISK" });
  const child = rdd(2, { from: [parent], level: "MEMORY_AND_DISK" });
  log.job(parent, {});
  for (const _ of [1, 2, 3]) log.job(child, { read: 10 * MiB });
  expect(await resultOf(log)).toMatchObject({ recomputedPartitions: 0, unsizedPartitions: 0 });
});

describe("a size that is no multiple of 8", () => {
  function spilledLog(...reads) {
    const log = madeUpLog();
    const cached = rdd(1, { partitions: reads.length, level: "MEMORY_AND_DISK" });
    log.job(cached, ...reads.map(() => ({})));
    log.job(cached, ...reads.map((read) => ({ read, records: 1000 })));
    return log.load();
  }

  test("is that of a block on disk, which would take what its sibling does in memory", async () => {
    const { cluster } = await spilledLog(60 * MiB, 20 * MiB + 1);
    expect(copies(cluster)).toEqual([`0 rdd_1_0 ${60 * MiB} 0`, `0 rdd_1_1 0 ${20 * MiB + 1}`]);
    expect(cluster.run("fit").memory).toBeGreaterThan(120 * MiB);
  });

  test("is a size in memory if the executor was nowhere near full", async () => {
    expect(copies((await spilledLog(MiB + 1)).cluster)).toEqual([`0 rdd_1_0 ${MiB + 1} 0`]);
  });

  test("says nothing of the size of objects if no sibling is in memory", async () => {
    const { cluster } = await spilledLog(20 * MiB + 1, 20 * MiB + 1);
    expect(cluster.run("fit")).toMatchObject({ memory: null, setting: null, atLeast: 100 * MiB });
  });
});

describe("a partition that never fitted", () => {
  async function fitWith(source, inputs) {
    const log = madeUpLog({ memory: 40 * MiB });
    const cached = rdd(1, { from: [source], partitions: 3, level: "MEMORY_ONLY_SER" });
    log.job(cached, ...inputs);
    log.job(cached, { read: 10 * MiB }, { read: 20 * MiB }, inputs[2]);
    return (await log.load()).cluster.run("fit");
  }

  test("is sized by its input", async () => {
    const { memory, margin } = await fitWith(
      fileOf(3),
      [1, 2, 9].map((n) => ({ read: n * MiB, records: n * 1000 })),
    );
    expect((memory - margin) / MiB).toBeGreaterThanOrEqual(10 + 20 + 90);
    expect((memory - margin) / MiB).toBeLessThan(10 + 20 + 90 * 1.51);
  });

  test("is unknown if it has none, and its siblings differ", async () => {
    expect(await fitWith(rdd(0, { partitions: 3, level: "NONE" }), [{}, {}, {}])).toMatchObject({ memory: null });
  });
});

test("blocks that are only read together need their sum", async () => {
  const log = madeUpLog();
  const [a, b] = [1, 2].map((id) => rdd(id, { level: "MEMORY_AND_DISK_SER" }));
  const both = rdd(3, { from: [a, b], level: "NONE" });
  log.job(both, {});
  log.job(both, { read: 30 * MiB });
  const { cluster, result } = await log.load();
  expect(result).toMatchObject({ cachedBytes: null, peak: null });
  expect(cluster.run("fit").memory).toBeGreaterThan(30 * MiB);
});

test("a cache of unknown size has shrunk by no number", async () => {
  const { notes, peak } = (await loadEvents(withoutUpdates(await eventsIn("disk-only-unpersist")))).result;
  expect(peak).toBeNull();
  expect(notes.join(" ")).not.toMatch(/below its peak here: \d/);
});

test("a log that lacks a task of a cached stage does not say that nothing was computed again", async () => {
  const log = madeUpLog();
  const cached = rdd(1, { partitions: 2 });
  log.job(cached, {}, {});
  log.job(cached, { read: MiB }, { read: MiB });
  log.events.splice(
    log.events.findLastIndex(({ Event }) => Event === "SparkListenerTaskEnd"),
    1,
  );
  const { cluster, result } = await log.load();
  expect(result.recomputedPartitions).toBeNull();
  expect(result.notes.join(" ")).toContain("lacks 1 task");
  expect(cluster.run("fit").memory).toBeNull();
});

describe("the advice to cache", () => {
  const source = rdd(1, { from: [fileOf()], level: "NONE" });
  const childOf = (id, more = {}) => ({ ...rdd(id, { from: [source], level: "NONE" }), ...more });
  const inQuery = (id) => ({ properties: { "spark.sql.execution.id": String(id) } });

  test.each([
    ["is given for two actions", {}, {}, 1],
    ["is given for two queries", inQuery(1), inQuery(2), 1],
    ["is not given for a sort's sampling pass", { action: "sortByKey" }, {}, 0],
    ["is not given for two jobs of one query", inQuery(1), inQuery(1), 0],
  ])("%s", async (_, first, second, findings) => {
    const log = madeUpLog();
    log.job(childOf(2, first), {});
    log.job(childOf(3, second), {});
    expect((await resultOf(log)).computedRepeatedly).toHaveLength(findings);
  });

  test("saves no more than the quickest stage that computed it took", async () => {
    const log = madeUpLog();
    log.job(childOf(2), { ms: 2000 });
    log.job(childOf(3), { ms: 600_000 });
    expect((await resultOf(log)).computedRepeatedly).toMatchObject([{ rdd: 1, times: 2, taskTimeMs: 2000 }]);
  });
});
