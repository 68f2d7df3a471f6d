// What `fit` and `replay` claim of a log, and what they make of changes since its import.
import { describe, expect, test } from "vitest";
import { pageSize, withPagesOf } from "../../src/cluster/storage/memory-pages.ts";
import { clusterAfter, failureOf, MiB } from "../support/cluster.ts";
import { CRASHED, madeUpLog, rdd } from "./made-up-log.ts";
import { load, logOf } from "./recordings.ts";

/** Caches blocks of 10 MiB, placed in turn, and reads them back but for those that are `missed`. */
function cachingLog({ blocks = 4, missed = 0, ...options } = {}) {
  const log = madeUpLog(options);
  const cached = rdd(1, { partitions: blocks, level: "MEMORY_ONLY_SER" });
  const tasks = Array.from({ length: blocks }, (_, index) => ({ on: index % (options.executors ?? 1) }));
  const readBack = (lost) =>
    log.job(cached, ...tasks.map((task, index) => ({ ...task, read: index < lost ? 0 : 10 * MiB })));
  log.job(cached, ...tasks);
  readBack(0);
  readBack(missed);
  return { ...log, readBack };
}

const imported = async (options) => (await cachingLog(options).load()).cluster;
const needOf = ({ memory, margin }) => (memory - margin) / MiB;

describe("fit", () => {
  test("states its margin, and gives no order to shrink", async () => {
    const fit = (await imported()).run("fit");
    expect(fit).toMatchObject({ confident: true, setting: null, memoryWithoutSpill: fit.memory });
    expect(fit.margin / MiB).toBeCloseTo(needOf(fit) * 0.05 + 0.5, 2);
  });

  test("names a setting when the logged run had too little", async () => {
    const log = cachingLog({ memory: 42 * MiB, missed: 1 });
    expect((await log.load()).cluster.run("fit")).toMatchObject({
      setting: expect.stringMatching(/^spark.executor.memory/),
    });
  });

  test("declines when Spark recomputed far above what the model needs", async () => {
    const fit = (await imported({ missed: 2 })).run("fit");
    expect(fit).toMatchObject({ memory: null, atLeast: 100 * MiB, confident: false, check: { verdict: "kinder" } });
    expect(fit.notes[0]).toContain("the log shows 2 recomputed");
  });

  test("is not confident, and asks for nothing, when Spark fitted in less than the model needs", async () => {
    const fit = (await imported({ memory: 41 * MiB })).run("fit");
    expect(fit).toMatchObject({ confident: false, setting: null, check: { verdict: "differs", fitted: true } });
  });

  test.each([
    ["one more than its share when tasks come in waves", 1, 5],
    ["its share when they all start at once", 4, 4],
  ])("gives an executor %s", async (_, cores, blocks) => {
    // With this, a block reserves no more than its size.
    const settings = { "spark.storage.unrollMemoryGrowthFactor": "1", "spark.storage.unrollMemoryThreshold": "1" };
    const fit = (await imported({ blocks: 8, executors: 2, cores, settings })).run("fit");
    expect(Math.round(needOf(fit))).toBe(blocks * 10);
  });

  test("has an executor that replaced a lost one take that one's place", async () => {
    const log = madeUpLog({ executors: 3, cores: 4 });
    const late = log.events.splice(-2);
    log.lose(1, CRASHED);
    log.events.push(...late);
    const cached = rdd(1, { partitions: 2, level: "MEMORY_ONLY_SER" });
    for (const read of [0, 10 * MiB]) log.job(cached, { on: 0, read }, { on: 2, read });
    const fit = (await log.load()).cluster.run("fit");
    expect([fit.executors, Math.round(needOf(fit))]).toEqual([2, 15]);
  });

  test("asks for no more heap when it was off-heap memory that ran short", async () => {
    const { cluster } = await load(logOf("serialized-and-off-heap"));
    expect(cluster.run("fit")).toMatchObject({ setting: null, check: { fitted: false } });
  });

  test("adds what an executor was seen to store beyond the model's blocks", async () => {
    const log = cachingLog();
    log.events.findLast(({ Event }) => Event.endsWith("TaskEnd"))["Task Executor Metrics"] = {
      OnHeapStorageMemory: 70 * MiB,
    };
    expect((await log.load()).cluster.run("fit").memory).toBeGreaterThan(70 * MiB);
  });

  test("tells the memory for the cache from that at which tasks stop spilling", () => {
    const { memory, memoryWithoutSpill, margin } = clusterAfter(
      "register-executor e1 --memory 1g --cores 2",
      "create-rdd 1 --partitions 20 --size 1m --records 1",
      "persist 1 --level MEMORY_AND_DISK",
      "run-job 1",
      "create-rdd 2 --partitions 2 --size 1k --execution-memory 100m --task-time 1s",
      "run-job 2",
    ).run("fit");
    expect([memory, memoryWithoutSpill, margin].map((bytes) => Math.floor(bytes / (2 * MiB)) * 2)).toEqual([
      40, 220, 0,
    ]);
  });

  test.each([
    [0, (bytes) => bytes === 100 * MiB],
    [1, (bytes) => bytes > 100 * MiB],
  ])("takes the log's word that tasks spilled %i bytes", async (spilled, isRight) => {
    const log = madeUpLog({ cores: 2 });
    // The model would have the first pair run together and spill, and the second not.
    const task = { execution: (spilled ? 10 : 60) * MiB };
    log.job(rdd(1, { partitions: 2, level: "NONE" }), task, task);
    log.events.findLast(({ Event }) => Event.endsWith("TaskEnd"))["Task Metrics"]["Memory Bytes Spilled"] = spilled;
    expect((await log.load()).cluster.run("fit").memoryWithoutSpill).toSatisfy(isRight);
  });

  test("has a scripted block without --records unroll, and says so", () => {
    const lines = ["register-executor e1 --memory 1g --cores 4", "create-rdd 1 --partitions 4 --size 20m", "persist 1"];
    const { memory, notes } = clusterAfter(...lines, "run-job 1", "run-job 1").run("fit");
    expect(memory).toBeGreaterThan(4 * 20 * MiB * 1.4);
    expect(notes.join(" ")).toContain("without --records");
  });
});

test("a table that was broadcast for a join takes storage memory", async () => {
  const log = cachingLog();
  const post = (name, fields) =>
    log.events.push({ Event: `org.apache.spark.sql.execution.ui.SparkListener${name}`, executionId: 0, ...fields });
  const exchange = { nodeName: "BroadcastExchange", metrics: [{ name: "data size", accumulatorId: 7 }] };
  post("SQLExecutionStart", { sparkPlanInfo: { nodeName: "BroadcastHashJoin", children: [exchange] } });
  post("DriverAccumUpdates", {
    accumUpdates: [
      [6, 500 * MiB],
      [7, 20 * MiB],
    ],
  });
  log.readBack(0);
  // The blocks, the pieces, and the value as it unrolls.
  expect(Math.round(needOf((await log.load()).cluster.run("fit")))).toBe(40 + 10 + 30);
});

test("jobs that ran side by side hold their execution memory together", async () => {
  async function spilledWhen(isConcurrent) {
    const log = madeUpLog({ cores: 2 });
    for (const id of [1, 2]) log.job(rdd(id, { level: "NONE" }), { execution: 60 * MiB });
    const [first, second] = log.events.filter(({ Event }) => Event === "SparkListenerJobStart");
    if (isConcurrent) {
      log.events.splice(log.events.indexOf(second), 1);
      log.events.splice(log.events.indexOf(first) + 1, 0, {
        ...second,
        "Submission Time": first["Submission Time"] + 100,
      });
    }
    return (await log.load()).cluster.run("replay").taskSpillBytes;
  }
  // The second finds 40 MiB left, and spills when that is full.
  expect([await spilledWhen(false), await spilledWhen(true)]).toEqual([0, 40 * MiB]);
});

describe("pages", () => {
  test.each([
    [434, 2, 8],
    [90, 2, 2],
    [10, 4, 1],
    [20_000, 4, 64],
  ])("%i MiB on %i cores has pages of %i MiB", (memory, cores, page) => {
    expect(pageSize(memory * MiB, 0.5, cores)).toBe(page * MiB);
  });

  test("a nearly empty one shrinks and grows with memory, and a full one only grows", () => {
    const sizes = (dataBytes) => [1, 8, 16].map((page) => withPagesOf(page, 8, { bytes: 9, pages: 1, dataBytes }));
    expect([sizes(2), sizes(9)]).toEqual([
      [3, 9, 17],
      [9, 9, 17],
    ]);
  });
});

describe("after an import", () => {
  test.each([
    ["spark.executor.memory 450m", { memory: 90 * MiB }],
    ["spark.memory.fraction 0.03", { recomputedPartitions: expect.toSatisfy((count) => count > 0) }],
    ["spark.executor.instances 3", { executors: 3 }],
    ["spark.storage.unrollMemoryThreshold 200000000", { recomputedPartitions: 8 }],
  ])("replay honours %s, and checks itself without", async (setting, answer) => {
    const cluster = await imported();
    cluster.run(`set ${setting}`);
    expect(cluster.run("replay")).toMatchObject({ ...answer, fidelity: { logged: 0, replayed: 0 } });
  });

  test("more cores share the same execution memory", async () => {
    const log = madeUpLog();
    log.job(rdd(1, { partitions: 2, level: "NONE" }), { execution: 60 * MiB }, { execution: 60 * MiB });
    const { cluster } = await log.load();
    expect(cluster.run("replay").taskSpillBytes).toBe(0);
    cluster.run("set spark.executor.cores 2");
    expect(cluster.run("replay").taskSpillBytes).toBe(100 * MiB);
  });

  test.each([
    ["unpersist 1", "RDD 1", ["replay", "fit"]],
    ["set spark.dynamicAllocation.maxExecutors 1", "spark.dynamicAllocation.maxExecutors", ["fit"]],
  ])("%s is declined", async (line, named, commands) => {
    const cluster = await imported();
    cluster.run(line);
    for (const command of commands) expect(failureOf(cluster, command).message).toContain(named);
  });

  test("a job that follows a change of caching is replayed with it", async () => {
    const cluster = await imported();
    cluster.script("unpersist 1\npersist 1 --level MEMORY_AND_DISK_SER\nrun-job 1");
    expect(cluster.run("replay --memory 5m")).toMatchObject({
      tasks: 16,
      spilledBlocks: 4,
      fidelity: { replayedTasks: 12 },
    });
  });
});
