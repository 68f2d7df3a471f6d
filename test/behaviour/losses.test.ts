// What a loss is counted as, once its consequences have played out.
import { describe, expect, test } from "vitest";
import { parseLine } from "../../src/session/language/script.ts";
import { Emulator } from "../../src/session/session.ts";
import { clusterAfter, now, shownBy } from "../support/cluster.ts";

const TWO = ["register-executor e1 e2", "put-block rdd_1_{0..3} --size 1m"];
const standalone = (...settings) => [
  ...settings,
  "start-master m1",
  "register-worker w1 w2 --cores 1 --memory 2g",
  "submit-app a",
  "advance 1s",
  "put-block rdd_1_{0..3} --size 1m",
];

describe("the copy runs on", () => {
  test.each([
    ["drop Heartbeat --from e1", 2],
    ["hold --from e1", 2],
    ["delay 10m Heartbeat --from e1", 2],
    ["drop Heartbeat --from e1 --times 1", 0],
    ["remove-executor e1", 0],
  ])("after %s, which loses %i blocks", (command, lostBlocks) => {
    expect(clusterAfter(...TWO).run(`what-if ${command}`)).toMatchObject({ lostBlocks });
  });

  test.each(["0ms", "2ms", "3s"])("until messages have landed, with a latency of %s", (latency) => {
    const cluster = clusterAfter(...standalone(`set blockctl.network.latency ${latency}`), "advance 1m");
    const held = cluster.run("blocks").blocks.length;
    expect(cluster.run("what-if kill-worker w1 w2")).toMatchObject({ lostBlocks: held, result: { lostBlocks: held } });
    expect(cluster.run("kill-worker w1 w2").lostBlocks).toBe(held);
    expect(held).toBe(4);
  });

  test("until a delayed message has landed, for which the command itself does not wait", () => {
    const cluster = clusterAfter(...standalone(), "delay 10m RemoteProcessDisconnected --from w1");
    expect(cluster.run("what-if kill-worker w1")).toMatchObject({ lostBlocks: 2, result: { lostBlocks: 2 } });
    cluster.run("kill-worker w1");
    expect(now(cluster)).toBe(1000);
  });

  test("until workers have given up on a dead master", () => {
    expect(clusterAfter(...standalone()).run("what-if kill-master m1").lostBlocks).toBe(4);
  });

  test("not at all after a plain kill", () => {
    expect(clusterAfter(...TWO).run("what-if kill-executor e1")).toMatchObject({ lostBlocks: 2, ranOnMs: 0 });
  });

  test("and what would have gone anyway is counted apart", () => {
    const cluster = clusterAfter(...TWO, "put-block rdd_2_0 --size 1m --on e2", "pause e2");
    expect(cluster.run("what-if kill-executor e1")).toMatchObject({ lostBlocks: 2, lostAnyway: 3 });
    expect(cluster.run("what-if pause e1")).toMatchObject({ lostBlocks: 2, lostAnyway: 3 });
  });

  test("and a block that a running job makes again was lost all the same", () => {
    const cluster = clusterAfter(
      "register-executor e1 e2",
      "create-rdd 1 --partitions 8 --size 1m --task-time 10s",
      "persist 1",
      "create-rdd 2 --shuffle 1 --partitions 2 --size 1m --task-time 30s",
      "run-job 2 --no-wait",
      "advance 45s",
      "drop Heartbeat --from e2 --times 1",
    );
    expect(cluster.run("what-if kill-executor e1")).toMatchObject({ lostBlocks: 4, recomputeMs: 40_000 });
  });
});

describe("what was not tried has unknown losses", () => {
  test.each(["set spark.memory.fraction 0.1", "drop UpdateBlockInfo", "partition e1 e2", "drop Heartbeat --skip 999"])(
    "%s",
    (command) => {
      expect(clusterAfter(...TWO).run(`what-if ${command}`)).toMatchObject({ lostBlocks: null, recomputeMs: null });
      expect(shownBy(...TWO, `what-if ${command}`)).not.toContain("Nothing is lost");
    },
  );
});

describe("with two applications", () => {
  const both = () =>
    clusterAfter(
      "start-master m1",
      "register-worker w1 w2 --cores 1 --memory 2g",
      "submit-app a --total-executor-cores 1",
      "put-block rdd_1_{0..1} --size 1m",
      "submit-app b --total-executor-cores 1",
      "put-block rdd_1_0 --size 1m",
    );

  test("every host and every executor is tried, unless --app names one", () => {
    const cluster = both();
    const cases = (line) => cluster.run(line).cases.map(({ lost, lostBlocks }) => `${lost} ${lostBlocks}`);
    expect(cases("what-if --each host")).toEqual(["h1 1", "h2 2"]);
    expect(cases("what-if --each executor")).toEqual(["a/0 2", "b/0 1"]);
    expect(cases("what-if --each executor --app a")).toEqual(["0 2"]);
  });

  test("their RDDs of the same number are kept apart", () => {
    expect(both().run("kill-host h1 h2").rdds).toMatchObject([
      { app: "a", rdd: 1, lostBlocks: 2 },
      { app: "b", rdd: 1, lostBlocks: 1 },
    ]);
  });
});

test("the worst case is the one that takes longest to make again, not the largest", () => {
  const cluster = clusterAfter(
    "register-executor e1 e2",
    "create-rdd 1 --partitions 2 --size 1m,50m --task-time 1m,1s",
    "persist 1",
    "run-job 1",
  );
  const { cases, worst } = cluster.run("what-if --each executor");
  expect(cases.find(({ lost }) => lost === worst)).toMatchObject({ recomputeMs: 60_000, lostBytes: 2 ** 20 });
});

test("a lineage as deep as a long iterative program's has a price", () => {
  const emulator = new Emulator();
  const run = (line) => emulator.execute(parseLine(line));
  for (const line of ["register-executor e1", "create-rdd 0 --partitions 1 --size 1m --task-time 1s"]) run(line);
  // Only a log can be this deep, and reading one is slow.
  const { graph } = emulator.cluster.currentApp().driver;
  for (let id = 1; id < 20_000; id++) graph.define({ ...graph.rdd(0), id, parents: [id - 1] });
  run("put-block rdd_19999_0 --size 1m");
  expect(run("kill-executor e1")).toMatchObject({ recomputableBlocks: 1, recomputeMs: 20_000_000 });
});

test("the host of a driver in cluster mode is tried, and its loss ends the application", () => {
  const start = ["submit-app a --master yarn --deploy-mode cluster", "advance 1m", "put-block rdd_1_{0..1} --size 1m"];
  const cluster = clusterAfter(...start);
  expect(cluster.run("what-if --each host")).toMatchObject({ worst: "driver", endedApps: 1 });
  expect(cluster.run("kill-host driver")).toMatchObject({ ended: ["a"], unrecoverableBlocks: 2 });
  expect(shownBy(...start, "kill-host driver")).toContain("a has ended");
});
