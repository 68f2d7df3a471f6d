import { describe, expect, test } from "vitest";
import { clusterAfter, eventsOf, failureOf, holders, listed, now, problems, sent } from "../support/cluster.ts";

const TWO = "register-executor e{1..2} --memory 64m";
const BLOCK = "put-block rdd_1_0 --on e1 --size 10m";

describe("heartbeats", () => {
  const beats = (...settings) =>
    sent(clusterAfter(...settings, "register-executor e1", "advance 59999ms"), "Heartbeat").map(({ time }) => time);

  test("the first comes after one to two intervals, and then one every 10 s", () => {
    const [first, ...rest] = beats();
    expect(first).toBeGreaterThanOrEqual(10_000);
    expect(first).toBeLessThan(20_000);
    expect(rest).toEqual([1, 2, 3, 4].map((count) => first + count * 10_000));
  });

  test("the seed moves the first, and the interval is a setting", () => {
    expect(beats("set blockctl.seed 1")[0]).not.toBe(beats()[0]);
    expect(beats("set spark.executor.heartbeatInterval 20s")).toHaveLength(2);
  });

  test("they keep an executor alive", () => {
    expect(listed(clusterAfter(TWO, "advance 1h"))).toEqual(["e1", "e2"]);
  });

  test("a forgotten block manager registers again at the next one, and reports its blocks", () => {
    const cluster = clusterAfter(TWO, BLOCK, "remove-executor e1");
    expect(holders(cluster, "rdd_1_0")).toEqual([]);
    cluster.run("advance 20s");
    expect(holders(cluster, "rdd_1_0")).toEqual(["e1"]);
    expect(problems(cluster)).toEqual([]);
  });

  test("an executor exits with code 56 once 60 in a row have failed", () => {
    const cluster = clusterAfter(TWO, "partition e1 driver", "advance 609s");
    expect(cluster.run("why e1").running).toBe(true);
    cluster.run("advance 11s");
    expect(cluster.run("why e1").exitCode).toBe(56);
  });
});

describe("expiry", () => {
  test.each([
    [[], 180_000],
    [["set spark.network.timeout 30s", "set spark.network.timeoutInterval 30s"], 60_000],
    [["set spark.network.timeoutInterval 7s"], 126_000],
    [["set spark.storage.blockManagerHeartbeatTimeoutMs 70s"], 120_000],
  ])("with %j a silent executor goes at the first check past the timeout, at %i ms", (settings, time) => {
    const cluster = clusterAfter(...settings, TWO, "pause e1", "advance 5m");
    expect(eventsOf(cluster, "SparkListenerBlockManagerRemoved")).toMatchObject([{ node: "e1", time }]);
  });

  test("a pause shorter than the timeout costs nothing", () => {
    expect(holders(clusterAfter(TWO, BLOCK, "pause e1", "advance 170s", "resume e1", "advance 5m"), "rdd_1_0")).toEqual(
      ["e1"],
    );
  });

  test("a driver that wakes reads the waiting heartbeats before it checks", () => {
    expect(listed(clusterAfter(TWO, "pause driver", "advance 5m", "resume driver", "advance 1m"))).toEqual([
      "e1",
      "e2",
    ]);
  });
});

describe("ask timeouts", () => {
  test.each([
    [[], 120_000],
    [["set spark.network.timeout 75s"], 75_000],
    [["set spark.network.timeout 75s", "set spark.rpc.askTimeout 5s"], 5000],
  ])("with %j an unanswered request fails after %i ms", (settings, time) => {
    const cluster = clusterAfter(...settings, TWO, "drop GetLocations");
    expect(failureOf(cluster, "get-locations rdd_1_0").code).toBe("timeout");
    expect(now(cluster)).toBe(time);
  });

  test("a put whose report is never answered is taken back", () => {
    const cluster = clusterAfter(TWO, "drop UpdateBlockInfo --reply --times 1");
    expect(failureOf(cluster, BLOCK).code).toBe("timeout");
    expect(holders(cluster, "rdd_1_0")).toEqual([]);
    expect(problems(cluster)).toEqual([]);
  });
});

describe("the peer cache", () => {
  const put = (partition) => `put-block rdd_1_${partition} --on e1 --size 1m --level MEMORY_ONLY_2`;

  test("a new executor gets no replica until the list is more than 60 s old", () => {
    const cluster = clusterAfter("register-executor e1", put(0), "register-executor e2", "advance 60s");
    expect(cluster.run(put(1)).underReplicated).toBe(1);
    cluster.run("advance 1ms");
    expect(cluster.run(put(2)).underReplicated).toBe(0);
  });

  test("a failed upload refreshes it", () => {
    const cluster = clusterAfter(TWO, put(0), "remove-rdd 1", "kill-executor e2", "register-executor e3", put(1));
    expect(holders(cluster, "rdd_1_1")).toEqual(["e1", "e3"]);
  });
});

describe("latency and bandwidth", () => {
  const elapsed = (setting, ...lines) => now(clusterAfter(TWO, BLOCK, `set blockctl.network.${setting}`, ...lines));

  test("a round trip takes twice the latency, and a process's talk with itself takes none", () => {
    expect(elapsed("latency 5ms", "get-peers e1")).toBe(10);
    expect(elapsed("latency 5ms", "get-block rdd_1_0 --on e2")).toBe(20);
    expect(elapsed("latency 5ms", "get-locations rdd_1_0")).toBe(0);
  });

  test("a remote read and a replica take their size over the bandwidth", () => {
    expect(elapsed("bandwidth 5m", "get-block rdd_1_0 --on e2")).toBe(2000);
    expect(elapsed("bandwidth 5m", "replicate-block rdd_1_0 --on e1")).toBe(2000);
    expect(elapsed("bandwidth 5m", "get-block rdd_1_0 --on e1")).toBe(0);
  });

  test("transfers from one sender share its bandwidth", () => {
    expect(elapsed("bandwidth 5m", "get-block rdd_1_0 --on e2 --no-wait", "get-block rdd_1_0", "wait")).toBe(4000);
  });

  test("a transfer that outlasts the timeout still succeeds, because the connection is not silent", () => {
    expect(elapsed("bandwidth 10k", "get-block rdd_1_0 --on e2", "expect from == e1")).toBe(1_024_000);
    expect(
      elapsed("bandwidth 10k", "put-block rdd_2_0 --size 10m --level DISK_ONLY_2", "expect underReplicated == 0"),
    ).toBe(1_024_000);
  });

  test("a transfer is lost if its sender dies halfway", () => {
    const slow = [TWO, BLOCK, "set blockctl.network.bandwidth 1m"];
    const reading = clusterAfter(...slow, "get-block rdd_1_0 --on e2 --no-wait", "advance 5s", "kill-executor e1");
    // Only the retry, 5 s later, finds that it cannot connect.
    expect(reading.run("wait")).toMatchObject({ source: "none", now: 10_000 });
    const copying = clusterAfter(
      ...slow,
      "replicate-block rdd_1_0 --on e1 --no-wait",
      "advance 5s",
      "kill-executor e1",
    );
    copying.run("advance 1m");
    expect(holders(copying, "rdd_1_0")).toEqual([]);
  });
});
