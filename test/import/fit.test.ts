// The rules of `replay` and `fit`, on applications small enough to work out by hand.
import { describe, expect, test } from "vitest";
import { clusterAfter, MiB } from "../support/cluster.ts";
import { CRASHED, DECOMMISSIONED, DECOMMISSIONING, madeUpLog, rdd } from "./made-up-log.ts";

const EXECUTOR = "register-executor e1 --cores 1 --memory 100m";

/** The search may stop up to half a percent above the least memory that is enough. */
function expectFit(cluster, mebibytes) {
  const { memory, margin } = cluster.run("fit");
  expect(memory - margin).toBeGreaterThanOrEqual(mebibytes * MiB);
  expect(memory - margin).toBeLessThanOrEqual(mebibytes * MiB * 1.005);
}

describe("spills", () => {
  const spilling = () =>
    clusterAfter(
      // So that a block reserves no more than its size.
      "set spark.storage.unrollMemoryGrowthFactor 1",
      EXECUTOR,
      "create-rdd 1 --partitions 4 --size 10m --task-time 1s",
      "persist 1 --level MEMORY_AND_DISK_SER",
      "run-job 1",
      "run-job 1",
    );

  test("fit asks for room for every block, though one on disk is never computed again", () => {
    expectFit(spilling(), 40);
  });

  test("fit's curve counts the blocks that have no room", () => {
    const { curve } = spilling().run("fit");
    expect(new Set(curve.map(({ spilledBlocks }) => spilledBlocks))).toEqual(new Set([4, 3, 2, 1, 0]));
    for (const { memory, ...counts } of curve)
      expect(counts).toMatchObject({ recomputedPartitions: 0, spilledBlocks: 4 - Math.floor(memory / (10 * MiB)) });
  });
});

describe("evictions", () => {
  test.each([
    ["to disk count as spills", "MEMORY_AND_DISK", 2],
    ["that drop a block do not count as spills", "MEMORY_ONLY", 0],
  ])("%s", (_, level, spilledBlocks) => {
    const cached = (id) => [
      `create-rdd ${id} --partitions 2 --size 10m --task-time 1s`,
      `persist ${id} --level ${level}`,
      `run-job ${id}`,
    ];
    const cluster = clusterAfter(EXECUTOR, ...cached(1), ...cached(2));
    expect(cluster.run("replay --memory 25m")).toMatchObject({ recomputedPartitions: 0, spilledBlocks });
  });
});

describe("execution memory", () => {
  /** Caches four blocks of 10 MiB, and reads them after a job whose two tasks each take this much. */
  async function sortingWith(mebibytes) {
    const log = madeUpLog();
    const cached = rdd(1, { partitions: 4, level: "MEMORY_ONLY_SER" });
    const [sorting, reading] = [{ execution: mebibytes * MiB }, { read: 10 * MiB }];
    log.job(cached, {}, {}, {}, {});
    log.job(rdd(2, { partitions: 2, level: "NONE" }), sorting, sorting);
    log.job(cached, reading, reading, reading, reading);
    return (await log.load()).cluster;
  }

  test.each([
    [0, 0],
    [10, 1],
    [20, 2],
  ])("in 45 MiB, tasks that take %i MiB evict %i of the cached blocks", async (mebibytes, recomputedPartitions) => {
    const cluster = await sortingWith(mebibytes);
    expect(cluster.run("replay --memory 45m")).toMatchObject({ recomputedPartitions });
  });

  test("fit leaves room for one task's beside the cache", async () => {
    expectFit(await sortingWith(25), 40 + 25);
  });
});

describe("a logged loss", () => {
  test.each([
    ["by decommissioning hands its blocks over", DECOMMISSIONED, 0],
    ["by a crash has its blocks computed again", CRASHED, 2],
  ])("%s", async (_, reason, recomputedPartitions) => {
    const log = madeUpLog({ executors: 2, settings: DECOMMISSIONING });
    const cached = rdd(1, { partitions: 4, level: "MEMORY_ONLY_SER" });
    const [read, handedOver] = [10 * MiB, reason === DECOMMISSIONED];
    log.job(cached, { on: 0 }, { on: 1 }, { on: 0 }, { on: 1 });
    log.job(cached, { on: 0, read }, { on: 1, read }, { on: 0, read }, { on: 1, read });
    log.lose(1, reason);
    const ofTheLost = handedOver ? { read } : {};
    log.job(cached, { read }, ofTheLost, { read }, ofTheLost);
    expect((await log.load()).cluster.run("replay")).toMatchObject({
      recomputedPartitions,
      fidelity: { logged: recomputedPartitions },
    });
  });
});
