// What running tasks hold, and what that costs the cache and each other.
import { describe, expect, test } from "vitest";
import { parseLine } from "../../src/session/language/script.ts";
import { Emulator } from "../../src/session/session.ts";
import { clusterAfter, eventsOf, failureOf, holders, MiB, problems, shownBy, stored } from "../support/cluster.ts";

const sort = (partitions, memory, more = "") =>
  `create-rdd 9 --partitions ${partitions} --size 1k --task-time 10s --execution-memory ${memory} ${more}`;
const executor = (cores) => `register-executor e1 --memory 100m --cores ${cores}`;
const cache = (blocks) => [`create-rdd 1 --partitions ${blocks} --size 10m`, "persist 1", "run-job 1"];

describe("execution memory", () => {
  test.each([
    [1, 100, 0],
    [1, 101, 100],
    [2, 50, 0],
    [2, 60, 2 * 50],
    [4, 60, 4 * 50],
  ])("%i tasks that each want %i MiB of 100 spill %i MiB", (tasks, wanted, spilled) => {
    const cluster = clusterAfter(executor(tasks), sort(tasks, `${wanted}m`));
    expect(cluster.run("run-job 9").taskSpillBytes).toBe(spilled * MiB);
  });

  test("tasks that take turns on one core do not share", () => {
    expect(clusterAfter(executor(1), sort(4, "60m")).run("run-job 9").taskSpillBytes).toBe(0);
  });

  test("tasks that run together evict for the sum of what they hold", () => {
    const left = (cores) => stored(clusterAfter(executor(cores), ...cache(9), sort(4, "10m"), "run-job 9"), "e1");
    expect([1, 2, 4].map((cores) => left(cores).length)).toEqual([9, 8, 6]);
  });

  test("it cannot evict the storage region, and spills instead", () => {
    const cluster = clusterAfter(executor(1), ...cache(9), sort(1, "80m"));
    expect(cluster.run("run-job 9").taskSpillBytes).toBe(50 * MiB);
    expect(stored(cluster, "e1")).toHaveLength(5);
  });

  test("a block cannot have it until the task ends", () => {
    const cluster = clusterAfter(executor(1), sort(1, "80m"), "run-job 9 --no-wait", "advance 9s");
    expect(cluster.run("put-block rdd_1_0 --on e1 --size 30m").stored).toBe(false);
    cluster.run("advance 1s");
    expect(cluster.run("put-block rdd_1_0 --on e1 --size 100m").stored).toBe(true);
  });

  test("a task that fails gives it back", () => {
    const cluster = clusterAfter(executor(2), sort(2, "40m", "--fail-partition 0"));
    expect(failureOf(cluster, "run-job 9").message).toContain("threw an exception");
    expect(cluster.run("put-block rdd_1_0 --on e1 --size 100m").stored).toBe(true);
    expect(problems(cluster)).toEqual([]);
  });

  test("a task waits for its 1/2N until the holder lets go", () => {
    const cluster = clusterAfter(executor(1), "acquire-execution-memory 90m --on e1", sort(1, "40m"));
    cluster.script("run-job 9 --no-wait\nadvance 1m");
    expect(cluster.run("jobs").jobs).toMatchObject([{ status: "RUNNING" }]);
    cluster.script("release-execution-memory --on e1\nadvance 10s");
    expect(cluster.run("jobs").jobs).toMatchObject([{ status: "SUCCEEDED", taskSpillBytes: 0 }]);
  });

  test("a spill is told with its size", () => {
    const lines = [executor(2), sort(2, "60m"), "run-job 9"];
    expect(eventsOf(clusterAfter(...lines), "task-spilled")).toHaveLength(2);
    expect(shownBy(...lines)).toContain("100.0 MiB");
  });
});

describe("unroll memory", () => {
  const cachedWith = (cores) => {
    const rdd = "create-rdd 1 --partitions 4 --size 20m --records 1000 --task-time 1s";
    return stored(
      clusterAfter(`register-executor e1 --memory 90m --cores ${cores}`, rdd, "persist 1", "run-job 1"),
      "e1",
    );
  };

  test("blocks that fit one after another do not when they unroll at once", () => {
    // Side by side each reaches 19 MiB, and then there is room for only one to grow to 29.
    expect([1, 4].map((cores) => cachedWith(cores).length)).toEqual([4, 1]);
  });

  test("the reservation of a task that is killed is given back", () => {
    const rdd = "create-rdd 1 --partitions 2 --size 20m --records 1000 --task-time 1s,1h --fail-partition 0";
    const cluster = clusterAfter(executor(2), rdd, "persist 1");
    failureOf(cluster, "run-job 1");
    expect(cluster.run("state").stores.find((it) => it.executor === "e1").onHeapUsed).toBe(0);
  });
});

test("a broadcast's pieces and its value both take storage memory, in a job and in its replay", () => {
  const read = ["broadcast 0 --size 10m", "create-rdd 2 --partitions 1 --size 1k --broadcast 0", "run-job 2"];
  const cluster = clusterAfter(executor(1), ...cache(9), ...read);
  expect(holders(cluster, "rdd_1_*")).toHaveLength(7);
  const { recomputedPartitions } = cluster.run("run-job 1");
  expect(recomputedPartitions).toBe(2);
  expect(cluster.run("replay")).toMatchObject({ recomputedPartitions });
});

test("a store's peak counts what it took by evicting", () => {
  const emulator = new Emulator();
  const puts = ["rdd_1_0 --size 60m", "rdd_2_0 --size 90m"].map((put) => `put-block ${put} --level MEMORY_ONLY_SER`);
  for (const line of [executor(1), ...puts]) emulator.execute(parseLine(line));
  expect(emulator.cluster.currentApp().executors.get("e1").blockManager.memory.peakStorageBytes).toBe(90 * MiB);
});
