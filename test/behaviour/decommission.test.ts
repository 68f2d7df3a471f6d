import { describe, expect, test } from "vitest";
import { Rehearsal } from "../../src/analysis/notice.ts";
import {
  clusterAfter,
  eventsOf,
  holders,
  listed,
  MiB,
  mapOutputPlaces,
  problems,
  sent,
  shownBy,
} from "../support/cluster.ts";

const executors = (count) => `register-executor e{1..${count}} --memory 64m`;
const CACHED = "put-block rdd_1_{0..3} --on e1 --size 10m";
const SHUFFLE = "put-block shuffle_0_{0..1}_0 --on e1 --size 10m";
const FALLBACK = "set spark.storage.decommission.fallbackStorage.path s3a://bucket/";
const ON = ["set spark.decommission.enabled true", "set spark.storage.decommission.enabled true"];
const exitTime = (cluster) => eventsOf(cluster, "exited").find(({ node }) => node === "e1")?.time;

describe("migration", () => {
  test("cached blocks and map outputs move, and broadcasts stay behind", () => {
    const cluster = clusterAfter(executors(2), CACHED, SHUFFLE, "put-block broadcast_0_piece0 --on e1 --size 1m");
    expect(cluster.run("decommission e1")).toMatchObject({ movedBlocks: 4, movedMapOutputs: 2, movedBytes: 60 * MiB });
    expect([holders(cluster, "rdd_1_3"), mapOutputPlaces(cluster)]).toEqual([["e2"], ["e2", "e2"]]);
    cluster.run("advance 1m");
    expect([holders(cluster, "broadcast_0_piece0"), problems(cluster)]).toEqual([[], []]);
  });

  test("a leaving executor takes only broadcasts, and is nobody's peer", () => {
    const cluster = clusterAfter(executors(2), "decommission e1");
    const puts = ["rdd_1_0", "shuffle_0_0_0", "broadcast_0_piece0"].map((id) => `put-block ${id} --on e1 --size 1m`);
    expect(puts.map((line) => cluster.run(line).stored)).toEqual([false, false, true]);
    expect(cluster.run("get-peers e2").peers).toEqual([]);
  });

  test("executors that leave together avoid each other", () => {
    const cluster = clusterAfter(executors(3), CACHED, SHUFFLE, "decommission e1 e2");
    expect(new Set([...holders(cluster, "'rdd_*'"), ...mapOutputPlaces(cluster)])).toEqual(new Set(["e3"]));
  });

  test("cached blocks move one at a time at the set bandwidth", () => {
    const cluster = clusterAfter(executors(3), CACHED, "decommission e1 --bandwidth 1m", "advance 25s");
    expect(cluster.run("blocks --on e1").blocks.map(({ block }) => block)).toEqual(["rdd_1_2", "rdd_1_3"]);
  });

  test("a replicated block keeps its number of copies", () => {
    const cluster = clusterAfter(
      executors(3),
      "put-block rdd_1_0 --on e1 --size 1m --level MEMORY_ONLY_2",
      "decommission e1",
    );
    expect(holders(cluster, "rdd_1_0")).toEqual(["e2", "e3"]);
  });

  test("a round comes every 30 s while blocks are left", () => {
    const cluster = clusterAfter(
      "register-executor e2 --memory 1m",
      executors(1),
      CACHED,
      "decommission e1",
      "advance 100s",
    );
    expect(sent(cluster, "GetReplicateInfoForRDDBlocks").map(({ time }) => time)).toEqual([30_000, 60_000, 90_000]);
  });

  test("in one round a cached block is offered to four peers at most", () => {
    const cluster = clusterAfter(
      "register-executor e{2..8} --memory 1m",
      executors(1),
      "put-block rdd_1_0 --on e1 --size 9m",
    );
    cluster.run("decommission e1");
    expect(sent(cluster, "UploadBlock")).toHaveLength(4);
  });

  test("a map output is given up after three attempts", () => {
    const cluster = clusterAfter(executors(6), "put-block shuffle_0_0_0 --on e1 --size 1m", "drop UploadBlockStream");
    expect(cluster.run("decommission e1 --deadline 1h")).toMatchObject({ lostMapOutputs: 1, killed: [] });
    expect(eventsOf(cluster, "decommissioning").filter(({ block }) => block)).toHaveLength(3);
  });

  test("a stale, empty list of peers ends migration for good, though a peer has come since", () => {
    const stale = [executors(1), `${CACHED} --level MEMORY_ONLY_2`, "register-executor e2 --memory 64m"];
    expect(clusterAfter(...stale).run("decommission e1 --deadline 5m").lostBlocks).toBe(4);
    expect(clusterAfter(...stale, "advance 61s").run("decommission e1 --deadline 5m").lostBlocks).toBe(0);
  });
});

describe("fallback storage", () => {
  test("takes map outputs when there is no peer, but never cached blocks", () => {
    const cluster = clusterAfter(FALLBACK, executors(1), CACHED, SHUFFLE);
    expect(cluster.run("decommission e1 --deadline 2m")).toMatchObject({ lostBlocks: 4, lostMapOutputs: 0 });
    expect(mapOutputPlaces(cluster)).toEqual([expect.stringMatching(/^fallback/), expect.stringMatching(/^fallback/)]);
    expect(problems(cluster)).toEqual([]);
  });

  test("takes an output that a peer has failed to", () => {
    const cluster = clusterAfter(FALLBACK, executors(2), SHUFFLE, "drop UploadBlockStream");
    expect(cluster.run("decommission e1 --deadline 1h").outcome).toBe("drained");
  });
});

describe("the exit", () => {
  test.each([
    ["with nothing to move, at the first check", [], 1000],
    ["with cached blocks, at the first check after the round", [CACHED], 1000],
    [
      "with slow cached blocks, at the first check after the last",
      [CACHED, "set blockctl.network.bandwidth 3m"],
      14_000,
    ],
    ["with map outputs, once a second round has found none", [SHUFFLE], 30_000],
    [
      "sooner with shorter rounds",
      [SHUFFLE, "set spark.storage.decommission.replicationReattemptInterval 4500ms"],
      5000,
    ],
  ])("comes %s", (_, lines, time) => {
    const cluster = clusterAfter(executors(2), ...lines, "decommission e1", "advance 2m");
    expect([exitTime(cluster), cluster.run("why e1").exitCode, listed(cluster)]).toEqual([time, 0, ["e2"]]);
  });
});

describe("switches", () => {
  test.each([
    ["spark.decommission.enabled", ["e1"]],
    ["spark.storage.decommission.enabled", []],
  ])("with %s off nothing moves, and the output names it", (key, killed) => {
    const lines = [...ON, `set ${key} false`, executors(2), CACHED];
    expect(clusterAfter(...lines).run("decommission e1 --deadline 2m")).toMatchObject({
      switchedOffBy: key,
      lostBlocks: 4,
      killed,
      shortestNoticeMs: null,
    });
    expect(shownBy(...lines, "decommission e1")).toBe(`Nothing moves, because ${key} is false.`);
  });

  test.each([
    ["rddBlocks", { lostBlocks: 4, lostMapOutputs: 0 }],
    ["shuffleBlocks", { lostBlocks: 0, lostMapOutputs: 2 }],
  ])("with %s off only the other kind moves, and the output names the switch", (kind, losses) => {
    const key = `spark.storage.decommission.${kind}.enabled`;
    const lines = [...ON, `set ${key} false`, executors(2), CACHED, SHUFFLE];
    expect(clusterAfter(...lines).run("decommission e1 --deadline 2m")).toMatchObject(losses);
    expect(shownBy(...lines, "decommission e1 --deadline 2m")).toContain(`${key} is false`);
  });
});

describe("Spark's defaults", () => {
  const HELD = [executors(2), CACHED, SHUFFLE];
  const LEAVE = "decommission e1 --deadline 2m";
  const version = (release) => `set blockctl.sparkVersion ${release}`;
  const kind = (name) => `set spark.storage.decommission.${name}Blocks.enabled true`;

  test("while no switch is set, both outcomes are given, also by what-if", () => {
    const withSparkDefaults = { outcome: "lost-blocks", lostBlocks: 4, lostMapOutputs: 2, movedBlocks: 0 };
    const both = { lostBlocks: 0, withSparkDefaults };
    expect(clusterAfter(...HELD).run(LEAVE)).toMatchObject(both);
    expect(clusterAfter(...HELD).run(`what-if ${LEAVE}`)).toMatchObject({ ...both, result: both });
    for (const line of [LEAVE, `what-if ${LEAVE}`])
      expect(shownBy(...HELD, line)).toMatch(/Spark's defaults .* Lost: 4 cached blocks .* and 2 map outputs/);
  });

  test.each([
    ["30s", 0],
    ["2m", 1],
  ])("with a job that evicts after a minute, the other outcome at %s is that of a switch that is off", (time, lost) => {
    const job = ["create-rdd 2 --partitions 2 --size 9m --task-time 1m", "persist 2", "run-job 2 --no-wait"];
    const lines = [executors(2), "put-block rdd_3_0 --on e2 --size 60m", ...job];
    const leave = `decommission e1 --deadline ${time}`;
    const { withSparkDefaults } = clusterAfter(...lines).run(leave);
    expect(withSparkDefaults.lostBlocks).toBe(lost);
    expect(clusterAfter("set spark.decommission.enabled false", ...lines).run(leave)).toMatchObject(withSparkDefaults);
  });

  test.each([
    [[ON[0]], "spark.storage.decommission.enabled"],
    [[ON[1]], "spark.decommission.enabled"],
    [[kind("rdd")], "spark.decommission.enabled"],
    [[kind("shuffle")], "spark.decommission.enabled"],
    [[version("3.1"), ...ON], "spark.storage.decommission.rddBlocks.enabled"],
    [[version("3.3.4"), ...ON], "spark.storage.decommission.rddBlocks.enabled"],
  ])("after %j nothing moves, and what-if tries it with the switches on", (lines, switchedOffBy) => {
    const tried = clusterAfter(...lines, ...HELD).run(`what-if ${LEAVE}`);
    expect(tried).toMatchObject({ lostBlocks: 4, lostMapOutputs: 2, result: { switchedOffBy } });
    expect(tried.withDecommissioning).toMatchObject({ lostBlocks: 0, result: { shortestNoticeMs: 504 } });
    expect(tried.withSparkDefaults).toBeUndefined();
  });

  test.each([
    [
      [version("3.4"), ...ON],
      [0, 0],
    ],
    [[version("3.3")], [0, 0]],
    [
      [version("3.3"), ...ON, kind("rdd")],
      [0, 2],
    ],
    [
      [version("3.0.3"), ...ON, kind("rdd")],
      [4, 2],
    ],
  ])("after %j the blocks and map outputs lost are %j", (lines, lost) => {
    const { lostBlocks, lostMapOutputs } = clusterAfter(...lines, ...HELD).run(LEAVE);
    expect([lostBlocks, lostMapOutputs]).toEqual(lost);
  });

  test("before 3.1 nobody acts on a notice, and no switch would help", () => {
    const cluster = clusterAfter(version("3.0"), ...HELD, "decommission e1");
    expect(cluster.run("get-peers e2").peers).toEqual(["e1"]);
    expect(cluster.run(`what-if ${LEAVE}`).withDecommissioning).toBeUndefined();
    expect(shownBy(version("3.0"), ...HELD, LEAVE)).toContain("because Spark has no decommissioning before 3.1");
  });

  test.each([
    [[version("3.0"), ...ON], "blockctl.sparkVersion"],
    [[ON[1]], "spark.decommission.enabled"],
  ])("after %j a worker ignores its signal", (lines, switchedOffBy) => {
    const cluster = clusterAfter(...lines, "start-master m1", "register-worker w1");
    expect(cluster.run("decommission-worker w1")).toEqual({ switchedOffBy });
    expect(cluster.run("workers").workers[0].state).toBe("ALIVE");
  });
});

describe("--deadline", () => {
  test("reports what moved, what was lost and the notice that was needed", () => {
    expect(clusterAfter(executors(2), CACHED).run("decommission e1 --deadline 25s --bandwidth 1m")).toMatchObject({
      outcome: "lost-blocks",
      movedBlocks: 2,
      lostBlocks: 2,
      lostBytes: 20 * MiB,
      killed: ["e1"],
      elapsedMs: 25_000,
      shortestNoticeMs: 40_000,
    });
  });

  test("assumes 1 Gbit/s and says so, unless a bandwidth is set", () => {
    const lines = [executors(2), "put-block rdd_1_0 --on e1 --size 125000000 --level DISK_ONLY"];
    const line = "decommission e1 --deadline 2m";
    expect(clusterAfter(...lines).run(line)).toMatchObject({ bandwidthAssumed: true, shortestNoticeMs: 1000 });
    expect(shownBy(...lines, line)).toContain("an assumed 1 Gbit/s");
    expect(clusterAfter(...lines, "set blockctl.network.bandwidth 25000000").run(line)).toMatchObject({
      bandwidthAssumed: false,
      shortestNoticeMs: 5000,
    });
  });

  test.each([
    ["cached blocks", [CACHED], "e1"],
    ["map outputs", [SHUFFLE], "e1"],
    ["both", [CACHED, SHUFFLE], "e1"],
    ["both, with latency", [CACHED, SHUFFLE, "set blockctl.network.latency 7ms"], "e1"],
    ["cached blocks, with latency", [CACHED, "set blockctl.network.latency 7ms"], "e1"],
    ["two executors", [CACHED, "put-block rdd_2_0 --on e2 --size 5m"], "e1 e2"],
    ["a lost upload", [CACHED, "drop UploadBlock --times 1"], "e1"],
    ["an executor that has begun to leave", [CACHED, "decommission e1 --bandwidth 3m", "advance 1s"], "e1"],
    ["fallback storage", [FALLBACK, SHUFFLE], "e1 e2 e3"],
    [
      "map outputs alone, with latency",
      [...ON, SHUFFLE, "set blockctl.network.latency 7ms", "set spark.storage.decommission.rddBlocks.enabled false"],
      "e1",
    ],
    ["a late report", [CACHED, "delay 3s UpdateBlockInfo --from e2", "delay 3s UpdateBlockInfo --from e3"], "e1"],
  ])("the shortest notice for %s is enough, and a millisecond less is not", (_, lines, ids) => {
    const cluster = clusterAfter(executors(3), ...lines);
    const within = (ms) => cluster.fork().run(`decommission ${ids} --deadline ${ms}ms --bandwidth 3m`);
    const notice = within(1).shortestNoticeMs;
    expect([within(notice - 1).outcome, within(notice).outcome]).toEqual(["lost-blocks", "drained"]);
    expect(within(3_600_000).shortestNoticeMs).toBe(notice);
  });

  test("the shortest notice allows for a replica that the migration itself evicts", () => {
    const cluster = clusterAfter(
      executors(2),
      "put-block rdd_2_0 --on e1 --size 10m --level MEMORY_ONLY_2",
      "put-block rdd_3_0 --on e2 --size 45m --level MEMORY_AND_DISK",
      "put-block rdd_1_0 --on e1 --size 10m",
    );
    expect(cluster.run("decommission e1 --deadline 1h --bandwidth 1m").shortestNoticeMs).toBe(50_000);
  });

  test("a notice is not called enough if the kill at its end sets off a copy that evicts a block", () => {
    const cluster = clusterAfter(
      executors(2),
      "put-block rdd_1_0 --on e1 --size 10m --level MEMORY_ONLY_2",
      "register-executor e3 --memory 64m",
      "put-block rdd_2_0 --on e3 --size 60m",
    );
    expect(cluster.run("decommission e1 --deadline 1ms")).toMatchObject({ lostBlocks: 1, shortestNoticeMs: null });
  });

  test("no notice is needed for blocks that have a copy elsewhere", () => {
    const cluster = clusterAfter(executors(2), `${CACHED} --level MEMORY_ONLY_2`);
    expect(cluster.run("decommission e1 --deadline 1s")).toMatchObject({ outcome: "drained", shortestNoticeMs: 0 });
  });

  test.each([
    ["has no room", "put-block rdd_1_9 --on e2 --size 60m"],
    ["makes room by evicting", "put-block rdd_2_0 --on e2 --size 60m"],
    ["is cut off", "partition e1 e2"],
  ])("no notice is enough when the only peer %s", (_, line) => {
    const cluster = clusterAfter(executors(2), CACHED, line);
    expect(cluster.run("decommission e1 --deadline 10m")).toMatchObject({
      outcome: "lost-blocks",
      shortestNoticeMs: null,
    });
  });
});

test("the search for a notice gives up on all leavers together, however many they are", () => {
  const { cluster } = clusterAfter(
    "register-executor e{1..12} --memory 10m",
    "put-block rdd_1_{0..107} --size 1m",
  ).emulator;
  const ids = ["e1", "e2", "e3", "e4", "e5", "e6"];
  expect(new Rehearsal(cluster, { app: "app", ids, bandwidth: 1e9 }).runUntilNoBlockHas("all")).toBeNull();
  expect(cluster.network.now).toBeLessThanOrEqual(6 * 30_000);
});
