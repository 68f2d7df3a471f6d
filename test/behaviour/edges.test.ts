import { expect, test } from "vitest";
import { parentPartitions } from "../../src/protocol/lineage.ts";
import { clusterAfter, failureOf, listed, mapOutputPlaces, now, shownBy } from "../support/cluster.ts";

const SETUP = ["register-executor e1 e2 --memory 64m", "put-block rdd_1_0 --on e1 --size 10m"];

test("a copy of the cluster knows that a link is still taken by a transfer to a dead receiver", () => {
  const cluster = clusterAfter(
    ...SETUP,
    "set blockctl.network.bandwidth 1m",
    "get-block rdd_1_0 --on e2 --no-wait",
    "kill-executor e2",
  );
  const copy = cluster.fork();
  for (const each of [cluster, copy]) each.run("get-block rdd_1_0");
  expect(now(copy)).toBe(now(cluster));
});

test("a copy of the cluster knows that a link still lags", () => {
  const cluster = clusterAfter("register-executor e{1..4}", "lag 4m --to e2 --reply", "advance 130s", "delay 1ms");
  const copy = cluster.fork();
  for (const each of [cluster, copy]) each.script("heal\nadvance 3m");
  expect(now(copy)).toBe(now(cluster));
});

test("an expected stall does not break the history", () => {
  const cluster = clusterAfter(...SETUP, "pause driver", "! remove-rdd 1", "expect error.code == stalled", "heal");
  expect(cluster.run("undo").undone).toBe("heal");
});

test("a stalled query names the reply that it waits for", () => {
  expect(failureOf(clusterAfter(...SETUP, "pause driver"), "get-locations rdd_1_0").message).toContain(
    "the reply to GetLocations from driver",
  );
});

test("a put that evicts nothing can be expected to", () => {
  expect(clusterAfter(...SETUP).run("expect evictions.count == 0").passed).toBe(true);
});

test("diagram draws a query that has been tested, and not the change before it", () => {
  const cluster = clusterAfter(...SETUP, "get-peers e1", "expect peers == e2");
  expect(cluster.run("diagram").messages.map(({ message }) => message)).toEqual(["GetPeers", "GetPeers"]);
});

test("fallback storage is not called a shuffle service", () => {
  const cluster = clusterAfter(
    "set spark.storage.decommission.fallbackStorage.path s3a://bucket/",
    "register-executor e1",
    "put-block shuffle_0_0_0 --size 1m",
    "decommission e1",
  );
  expect(mapOutputPlaces(cluster)).toEqual(["fallback"]);
});

test.each([
  ["GetLocations", "get-locations rdd_1_0"],
  ["GetMemoryStatus", "get-memory-status"],
  ["RemoveRdd", "remove-rdd 1"],
])("a command that waits for %s fails when the asker dies", (message, command) => {
  const cluster = clusterAfter(
    "start-master m1",
    "submit-app d",
    `hold ${message}`,
    `${command} --no-wait`,
    "stop-app d",
  );
  expect(failureOf(cluster, "wait")).toMatchObject({ code: "unreachable", message: expect.stringContaining(message) });
});

test("a lowered timeout releases executors that are idle already", () => {
  const cluster = clusterAfter(
    "set spark.dynamicAllocation.enabled true",
    "start-master m1",
    "register-worker w1 w2 --cores 1 --memory 1g",
    "submit-app etl --initial-executors 2",
    "create-rdd 1 --partitions 2 --size 100",
    "persist 1",
    "run-job 1",
    "advance 1h",
  );
  expect(listed(cluster)).toEqual(["0", "1"]);
  cluster.script("set spark.dynamicAllocation.cachedExecutorIdleTimeout 10m\nadvance 10s");
  expect(listed(cluster)).toEqual([]);
});

const CHECKPOINTED = ["register-executor e1", "create-rdd 1 --partitions 3 --size 1k --local-checkpoint"];

test("what-if --each tells blocks that cannot be computed again", () => {
  expect(clusterAfter(...CHECKPOINTED, "run-job 1").run("what-if --each host")).toMatchObject({
    lostBlocks: 3,
    recomputableBlocks: 0,
    unrecoverableBlocks: 3,
  });
});

test("wait shows a job as run-job does", () => {
  expect(shownBy(...CHECKPOINTED, "run-job 1 --no-wait", "wait")).toBe(shownBy(...CHECKPOINTED, "run-job 1"));
});

test("a cartesian product reads one partition of each side", () => {
  const [left, right] = [{ partitions: 2 }, { partitions: 3 }];
  expect(parentPartitions({ partitions: 6, dependency: "cartesian" }, [left, right], 5)).toEqual([
    [left, 1],
    [right, 2],
  ]);
});

test("a range in the middle of a word is exported as one", () => {
  const line = "put-block shuffle_0_{0..99}_0 --size 1k";
  expect(clusterAfter("register-executor e1", line).run("export").script).toContain(line);
});

test("events do not each carry the whole of a long command", () => {
  const cluster = clusterAfter("register-executor e1", "put-block rdd_1_{0..2000..2} --size 1k");
  const { cause } = cluster.run("events").events.at(-1);
  expect(cause).toMatch(/^put-block rdd_1_0 rdd_1_2 .{1,200}…$/);
});

test.each([
  ["decommission e1 e2", 4],
  ["decommission e1", 0],
  ["pause e1", 2],
  ["partition e1 driver", 2],
])("what-if %s runs on until it has lost what it will", (command, lostBlocks) => {
  const cluster = clusterAfter("register-executor e1 e2 --memory 100m", "put-block rdd_1_{0..3} --size 10m");
  expect(cluster.run(`what-if ${command}`)).toMatchObject({ lostBlocks });
  expect(now(cluster)).toBe(0);
});

test("dynamic allocation with no master still has an idle executor killed", () => {
  const lines = ["set spark.dynamicAllocation.enabled true", "register-executor e1", "advance 1h", "why e1"];
  expect(shownBy(...lines)).toContain("at 1m it was stopped by the cluster manager");
});
