// What an import makes of a log without block updates.
import { describe, expect, test } from "vitest";
import { MiB } from "../support/cluster.ts";
import { CRASHED, DECOMMISSIONED, DECOMMISSIONING, madeUpLog, rdd } from "./made-up-log.ts";
import { copies, eventsIn, expected, loadEvents, NAMES, placeOf, trueCopies, withoutUpdates } from "./recordings.ts";

describe("a recording with its block updates taken out", () => {
  // Of the true copies, those found with their exact sizes and those found at all; then the copies that never were.
  // These are bounds: tighten them when inference improves.
  const BOUNDS = {
    "decommission-migration": { exact: 9, placed: 15, invented: 0 },
    "disk-only-unpersist": { exact: 0, placed: 15, invented: 0 },
    "dynamic-allocation": { exact: 4, placed: 6, invented: 0 },
    "in-progress-rolling": { exact: 0, placed: 8, invented: 0 },
    "memory-evictions": { exact: 9, placed: 14, invented: 3 },
    "replicated-executor-crash": { exact: 19, placed: 27, invented: 0 },
    "serialized-and-off-heap": { exact: 17, placed: 17, invented: 0 },
    shuffle: { exact: 15, placed: 15, invented: 0 },
    "whatif-ranking": { exact: 30, placed: 30, invented: 0 },
    "whatif-regression": { exact: 24, placed: 24, invented: 0 },
  };

  test.each(NAMES.filter((name) => expected(name).blockUpdatesLogged))(
    "%s stays close to the driver's",
    async (name) => {
      const { cluster } = await loadEvents(withoutUpdates(await eventsIn(name)));
      const [found, truth] = [copies(cluster), trueCopies(name)];
      const placed = found.filter((copy) => truth.map(placeOf).includes(placeOf(copy)));
      expect(BOUNDS).toHaveProperty([name]);
      expect(found.filter((copy) => truth.includes(copy)).length).toBeGreaterThanOrEqual(BOUNDS[name].exact);
      expect(placed.length).toBeGreaterThanOrEqual(BOUNDS[name].placed);
      expect(found.length - placed.length).toBeLessThanOrEqual(BOUNDS[name].invented);
    },
  );
});

const inMemory = (executor, block, mebibytes) => `${executor} ${block} ${mebibytes * MiB} 0`;
const reading = (mebibytes, task = {}) => ({ ...task, read: Math.round(mebibytes * MiB) });
const COMPUTING = reading(0);
const FILE = rdd(0, { name: "HadoopRDD", level: "NONE" });

async function inferredFrom(log) {
  const { cluster, result } = await log.load();
  return { copies: copies(cluster), recomputed: result.recomputedPartitions };
}

describe("missed blocks", () => {
  test("a task that reads the size of its block's parent has computed the block again", async () => {
    const log = madeUpLog();
    const parent = rdd(1);
    const child = rdd(2, { from: [parent] });
    log.job(parent, COMPUTING);
    log.job(child, reading(5));
    log.job(child, reading(3));
    log.job(child, reading(5));
    const { cluster, result } = await log.load();
    expect(result.recomputation).toMatchObject([{ cause: "eviction", partitions: 1 }]);
    expect(copies(cluster)).toEqual([inMemory(0, "rdd_1_0", 5), inMemory(0, "rdd_2_0", 3)]);
  });

  test("a task that reads the size of the grandparent has computed two blocks again", async () => {
    const log = madeUpLog();
    const grandparent = rdd(1);
    const parent = rdd(2, { from: [grandparent] });
    const child = rdd(3, { from: [parent] });
    log.job(grandparent, COMPUTING);
    log.job(parent, reading(7));
    log.job(child, reading(5));
    log.job(child, reading(3));
    log.job(child, reading(7));
    expect((await inferredFrom(log)).recomputed).toBe(2);
  });

  test("a task that reads its file again, give or take 1%, has computed its block again", async () => {
    const log = madeUpLog();
    const cached = rdd(1, { from: [FILE] });
    for (const size of [10, 3, 10.1]) log.job(cached, reading(size));
    expect(await inferredFrom(log)).toEqual({ copies: [inMemory(0, "rdd_1_0", 3)], recomputed: 1 });
  });

  test("with memory to spare, a block of the same size as its parent is not taken for missed", async () => {
    const log = madeUpLog();
    const parent = rdd(1);
    const child = rdd(2, { from: [parent] });
    log.job(parent, COMPUTING);
    log.job(child, reading(5));
    log.job(child, reading(5));
    expect(await inferredFrom(log)).toEqual({
      copies: [inMemory(0, "rdd_1_0", 5), inMemory(0, "rdd_2_0", 5)],
      recomputed: 0,
    });
  });

  test("a block that a stage will miss takes no room from the start of that stage", async () => {
    const log = madeUpLog({ executors: 2, memory: 10 * MiB });
    const [halves, bystander] = [rdd(1, { partitions: 2 }), rdd(2)];
    for (const size of [0, 4]) log.job(halves, reading(size, { partition: 1 }));
    for (const size of [0, 3]) log.job(bystander, reading(size));
    // Partition 1 has been evicted by now, so there is room for partition 0 beside the bystander.
    for (const size of [0, 4]) log.job(halves, reading(size), reading(size, { on: 1 }));
    expect(await inferredFrom(log)).toEqual({
      copies: [inMemory(0, "rdd_1_0", 4), inMemory(0, "rdd_2_0", 3), inMemory(1, "rdd_1_1", 4)],
      recomputed: 1,
    });
  });
});

describe("sums of sizes", () => {
  const zip = (id, ...from) => rdd(id, { from, level: "NONE" });

  test("a block that is only read with another has the rest of the sum", async () => {
    const log = madeUpLog();
    const [a, b] = [rdd(1), rdd(2)];
    log.job(a, COMPUTING);
    log.job(b, COMPUTING);
    log.job(a, reading(5));
    log.job(zip(3, a, b), reading(5 + 3));
    expect((await inferredFrom(log)).copies).toEqual([inMemory(0, "rdd_1_0", 5), inMemory(0, "rdd_2_0", 3)]);
  });

  test("one size that the log shows last solves a chain of earlier sums", async () => {
    const log = madeUpLog();
    const [a, b, c, d] = [rdd(1), rdd(2), rdd(3), rdd(4)];
    for (const each of [a, b, c, d]) log.job(each, COMPUTING);
    log.job(zip(5, a, b), reading(2 + 3));
    log.job(zip(6, b, c), reading(3 + 7));
    log.job(zip(7, c, d), reading(7 + 11));
    log.job(d, reading(11));
    expect((await inferredFrom(log)).copies).toEqual(
      [2, 3, 7, 11].map((size, index) => inMemory(0, `rdd_${index + 1}_0`, size)),
    );
  });

  test("a block that one task reads twice has half of the bytes", async () => {
    const log = madeUpLog();
    const twice = rdd(1);
    log.job(twice, COMPUTING);
    log.job(zip(2, twice, twice), reading(4 + 4));
    expect((await inferredFrom(log)).copies).toEqual([inMemory(0, "rdd_1_0", 4)]);
  });

  test("the bytes of a file that is read with a block are not the block's", async () => {
    const log = madeUpLog();
    const cached = rdd(1);
    const both = zip(2, FILE, cached);
    log.job(both, reading(10));
    log.job(both, reading(10 + 3));
    expect((await inferredFrom(log)).copies).toEqual([inMemory(0, "rdd_1_0", 3)]);
  });
});

describe("restored blocks", () => {
  test("a block that seemed evicted is there if a task reads it, and the next oldest is not", async () => {
    const log = madeUpLog({ memory: 10 * MiB });
    const [a, b, c] = [rdd(1), rdd(2), rdd(3)];
    for (const each of [a, b, c]) for (const size of [0, 4]) log.job(each, reading(size));
    log.job(a, reading(4));
    expect(await inferredFrom(log)).toEqual({
      copies: [inMemory(0, "rdd_1_0", 4), inMemory(0, "rdd_3_0", 4)],
      recomputed: 0,
    });
  });

  test("a block that seemed refused is there if a task reads it, in place of one of its own RDD", async () => {
    const log = madeUpLog({ memory: 10 * MiB });
    const thirds = rdd(1, { partitions: 3 });
    log.job(thirds, COMPUTING, COMPUTING, COMPUTING);
    log.job(thirds, reading(4, { partition: 1 }), reading(4, { partition: 2 }));
    expect((await inferredFrom(log)).copies).toEqual([inMemory(0, "rdd_1_1", 4), inMemory(0, "rdd_1_2", 4)]);
  });
});

describe("remote reads", () => {
  test("count a block's serialized size, which leaves its size in memory and its place alone", async () => {
    const log = madeUpLog({ executors: 2 });
    const cached = rdd(1);
    log.job(cached, COMPUTING);
    log.job(cached, reading(5));
    log.job(cached, reading(2, { on: 1 }));
    expect(await inferredFrom(log)).toEqual({ copies: [inMemory(0, "rdd_1_0", 5)], recomputed: 0 });
  });

  test("of a serialized block count its size in memory, and so solve a sum", async () => {
    const log = madeUpLog({ executors: 2 });
    const [a, b] = [1, 2].map((id) => rdd(id, { level: "MEMORY_ONLY_SER" }));
    log.job(a, COMPUTING);
    log.job(b, COMPUTING);
    log.job(a, reading(5, { on: 1 }));
    log.job(rdd(3, { from: [a, b], level: "NONE" }), reading(5 + 3));
    expect((await inferredFrom(log)).copies).toEqual([inMemory(0, "rdd_1_0", 5), inMemory(0, "rdd_2_0", 3)]);
  });

  const SERVICE = { "spark.shuffle.service.enabled": "true", "spark.shuffle.service.fetch.rdd.enabled": "true" };

  // The block is as large as its file, so only the way in which its executor went tells a read from a computation.
  test.each([
    ["is computed again after a crash", "MEMORY_ONLY_SER", CRASHED, {}, 1],
    ["is read from its replica", "MEMORY_ONLY_SER_2", CRASHED, {}, 0],
    ["is read from where it has migrated", "MEMORY_ONLY_SER", DECOMMISSIONED, DECOMMISSIONING, 0],
    ["is read from the shuffle service", "DISK_ONLY", CRASHED, SERVICE, 0],
  ])("a block of an executor that has gone %s", async (_, level, reason, settings, recomputed) => {
    const log = madeUpLog({ executors: 2, settings });
    const cached = rdd(1, { from: [FILE], level });
    log.job(cached, reading(5));
    log.lose(0, reason);
    log.job(cached, reading(5, { on: 1 }));
    expect((await inferredFrom(log)).recomputed).toBe(recomputed);
  });
});
