import { describe, expect, test } from "vitest";
import { clusterAfter, failureOf, holders, listed, MiB, now, problems, shownBy, stored } from "../support/cluster.ts";

const TWO = "register-executor e{1..2} --memory 8m";
const put = (block, size = "1m", on = "e1") => `put-block ${block} --on ${on} --size ${size}`;
const start = (...args) => `${put(...args)} --no-wait`;
const fates = (cluster) => cluster.run("messages").messages.map(({ message, fate }) => `${message} ${fate}`);

describe("faults on messages", () => {
  test("a held report leaves the driver ignorant until it is released", () => {
    const cluster = clusterAfter(TWO, "hold UpdateBlockInfo", start("rdd_1_0"));
    expect([stored(cluster, "e1"), holders(cluster, "rdd_1_0")]).toEqual([["rdd_1_0"], []]);
    expect(fates(cluster)).toEqual(["UpdateBlockInfo held"]);
    expect(cluster.run("release").released).toBe(1);
    expect(holders(cluster, "rdd_1_0")).toEqual(["e1"]);
    expect(cluster.run("messages").faults).toEqual([]);
  });

  test("a report that RemoveRdd overtakes leaves a ghost location", () => {
    const cluster = clusterAfter(TWO, "hold UpdateBlockInfo", start("rdd_1_0"), "remove-rdd 1 --no-wait", "release");
    expect(cluster.run("wait").removed).toBe(1);
    expect(problems(cluster)).toContain("ghost-location e1 rdd_1_0");
  });

  test("--from, --skip and --times choose the messages", () => {
    const cluster = clusterAfter(
      TWO,
      "drop UpdateBlockInfo --from e1 --skip 1 --times 2",
      start("rdd_2_0", "1m", "e2"),
    );
    for (const partition of [0, 1, 2, 3]) cluster.run(start(`rdd_1_${partition}`));
    expect(cluster.run("blocks").blocks.map(({ block }) => block)).toEqual(["rdd_1_0", "rdd_1_3", "rdd_2_0"]);
  });

  test("a fault on one endpoint spares the others", () => {
    const cluster = clusterAfter(TWO, "drop --to driver/BlockManagerMaster", "advance 5m");
    expect(listed(cluster)).toEqual(["e1", "e2"]);
    expect(failureOf(cluster, "get-peers e1").code).toBe("timeout");
  });

  test("a fault's description counts down what it lets through, and stops at none", () => {
    const cluster = clusterAfter(TWO, "hold UpdateBlockInfo --skip 2 --times 3", start("rdd_1_0"));
    expect(cluster.run("messages").faults).toEqual(["hold UpdateBlockInfo, after 1, 3 times"]);
    cluster.script(`${start("rdd_1_1")}\n${start("rdd_1_2")}`);
    expect(cluster.run("messages").faults).toEqual(["hold UpdateBlockInfo, 2 times"]);
  });

  test("later messages overtake a delayed one, and queue behind a lagging one", () => {
    const second = (fault) =>
      holders(
        clusterAfter(TWO, `${fault} 5s UpdateBlockInfo --times 1`, start("rdd_1_0"), start("rdd_1_1")),
        "rdd_1_1",
      );
    expect(second("delay")).toEqual(["e1"]);
    expect(second("lag")).toEqual([]);
  });

  test("a command moves the clock for as long as it waits", () => {
    expect(now(clusterAfter(TWO, "delay 5s UpdateBlockInfo", put("rdd_1_0")))).toBe(5000);
  });

  test("step walks through a command one message at a time", () => {
    const cluster = clusterAfter(TWO, "hold", `${start("rdd_1_0")} --level MEMORY_ONLY_2`);
    const steps = Array.from({ length: 8 }, () => cluster.run("step").delivered);
    expect(steps.map(({ message, from, to }) => `${message} ${from} ${to}`)).toEqual([
      "UpdateBlockInfo e1 driver",
      "UpdateBlockInfo driver e1",
      "GetPeers e1 driver",
      "GetPeers driver e1",
      "UploadBlock e1 e2",
      "UpdateBlockInfo e2 driver",
      "UpdateBlockInfo driver e2",
      "UploadBlock e2 e1",
    ]);
    expect(cluster.run("step").delivered).toBeNull();
    expect(cluster.run("wait")).toMatchObject({ stored: true, now: 0 });
  });

  test("step moves the clock to a message in flight", () => {
    const cluster = clusterAfter(TWO, "delay 5s UpdateBlockInfo", start("rdd_1_0"));
    expect(cluster.run("step")).toMatchObject({ delivered: { message: "UpdateBlockInfo" }, now: 5000 });
  });

  test("heal lifts every fault", () => {
    const cluster = clusterAfter(
      TWO,
      "hold",
      start("rdd_1_0"),
      "drop Heartbeat",
      "lag 1s",
      "partition e1 e2",
      "pause e2",
      "heal",
    );
    expect(cluster.run("messages")).toEqual({ messages: [], faults: [], started: [] });
  });
});

describe("closed and silent connections", () => {
  const HELD = [TWO, put("rdd_1_0")];

  test("the driver notices a kill at once, and a partition only at expiry", () => {
    expect(listed(clusterAfter(...HELD, "kill-executor e1"))).toEqual(["e2"]);
    const cut = clusterAfter(...HELD, "partition e1 driver", "advance 179s");
    expect(listed(cut)).toEqual(["e1", "e2"]);
    cut.run("advance 1s");
    expect(listed(cut)).toEqual(["e2"]);
    expect(problems(cut)).toContain("unknown-executor e1");
  });

  test("a read is tried four times: at a dead holder that is still listed, and at a silent one until the timeout", () => {
    const read = (...lines) =>
      now(clusterAfter(...HELD, ...lines, "get-block rdd_1_0 --on e2", "expect source == none"));
    expect(read("drop RemoteProcessDisconnected", "kill-executor e1")).toBe(15_000);
    expect(read("partition e1 e2")).toBe(495_000);
    // The driver expires a paused executor, but a reader that can connect never asks.
    expect(read("pause e1")).toBe(495_000);
  });

  test("a paused process reads its inbox when it wakes", () => {
    const cluster = clusterAfter(...HELD, "pause e1", "remove-block rdd_1_0");
    expect(fates(cluster)).toEqual(["RemoveBlock waiting"]);
    cluster.run("resume e1");
    expect(stored(cluster, "e1")).toEqual([]);
  });

  test("what a process has sent still arrives after its death", () => {
    const cluster = clusterAfter(TWO, "drop RemoteProcessDisconnected", "delay 1s UpdateBlockInfo", start("rdd_1_0"));
    cluster.script("kill-executor e1\nadvance 1s");
    expect(holders(cluster, "rdd_1_0")).toEqual(["e1"]);
  });
});

describe("commands in the background", () => {
  test("wait gives every result, with the last one's fields on top", () => {
    const cluster = clusterAfter(TWO, "delay 2s UpdateBlockInfo", start("rdd_1_0"), start("rdd_1_1"));
    expect(cluster.run("wait")).toMatchObject({ stored: true, now: 2000, finished: [{}, {}] });
    expect(cluster.run("wait").finished).toEqual([]);
  });

  test("wait shows only the fields that a result has", () => {
    expect(shownBy(TWO, "decommission e1 --no-wait", "wait")).toMatch(/movedBytes=0$/);
  });

  test("wait fails if a kill has failed one", () => {
    const cluster = clusterAfter(TWO, "pause e1", start("rdd_1_0"), "kill-executor e1");
    expect(failureOf(cluster, "wait")).toMatchObject({
      code: "unreachable",
      message: expect.stringContaining("e1 was killed"),
    });
  });

  test.each([
    [["pause e1"], put("rdd_1_0")],
    [["pause e1", start("rdd_1_0")], "wait"],
  ])("after %j, %s says what it would wait for forever, and changes nothing", (lines, line) => {
    const cluster = clusterAfter(TWO, ...lines);
    const { code, message, details } = failureOf(cluster, line);
    expect([code, message]).toEqual(["stalled", expect.stringContaining("e1, which is paused")]);
    expect(details.join().includes("--no-wait")).toBe(line !== "wait");
    expect([now(cluster), listed(cluster)]).toEqual([0, ["e1", "e2"]]);
  });

  test("a long wait that will end is not taken for one that never will", () => {
    const cluster = clusterAfter(TWO, put("rdd_1_0", "4m"), "set blockctl.network.bandwidth 1k");
    expect(cluster.run("get-block rdd_1_0 --on e2").from).toBe("e1");
  });

  test("nor is a wait for a lock that a long transfer holds", () => {
    const cluster = clusterAfter(
      TWO,
      put("rdd_1_0", "4m"),
      "decommission e1 --bandwidth 1k",
      "set spark.rpc.askTimeout 2h",
    );
    expect(cluster.run("remove-rdd 1").removed).toBe(1);
  });

  test("messages lists what each is waiting for", () => {
    expect(shownBy(TWO, "hold", start("rdd_1_0"), "messages")).toContain("the reply to UpdateBlockInfo from driver");
  });
});

describe("Spark's locks", () => {
  test("a second put of a block waits for the first, and stores nothing more", () => {
    const cluster = clusterAfter(TWO, "hold UpdateBlockInfo", start("rdd_1_0", "2m"));
    expect(cluster.run(start("rdd_1_0", "3m")).finished).toBe(false);
    cluster.script("release\nwait");
    expect(cluster.run("blocks").blocks).toMatchObject([{ memory: 2 * MiB }]);
  });

  test("two puts that both have to evict both succeed", () => {
    const cluster = clusterAfter(TWO, put("rdd_1_{0..1}", "4m"), "set blockctl.network.latency 5ms");
    cluster.script(`${start("rdd_2_0", "4m")}\n${start("rdd_3_0", "4m")}`);
    expect(cluster.run("wait").finished.map(({ result }) => result.stored)).toEqual([true, true]);
    expect(stored(cluster, "e1")).toEqual(["rdd_2_0", "rdd_3_0"]);
    expect(problems(cluster)).toEqual([]);
  });

  test("a block that is still being put cannot be evicted", () => {
    const cluster = clusterAfter(TWO, "hold UpdateBlockInfo --times 1", start("rdd_1_0", "6m"));
    expect(cluster.run(put("rdd_2_0", "6m")).stored).toBe(false);
  });

  test("a reader waits for the put to end", () => {
    const cluster = clusterAfter(TWO, "delay 3s UpdateBlockInfo", start("rdd_1_0"));
    expect(cluster.run("get-block rdd_1_0 --on e1").source).toBe("memory");
    expect(now(cluster)).toBe(3000);
  });
});

describe("losing hosts and racks", () => {
  const RACKS = ["register-executor e{1..8} --per-host 2 --per-rack 2", "put-block rdd_1_{0..7} --size 1m"];

  test("kill-host and kill-rack take every executor there", () => {
    const cluster = clusterAfter(...RACKS);
    expect(cluster.run("kill-host h1")).toMatchObject({ lostBlocks: 2, lostBytes: 2 * MiB });
    expect(cluster.run("kill-rack /r2").lostBlocks).toBe(4);
    expect(listed(cluster)).toEqual(["e3", "e4"]);
  });

  test("a wrong name among several kills nothing", () => {
    const cluster = clusterAfter(...RACKS);
    for (const line of ["kill-host h1 h9", "kill-rack /r1 /r9", "kill-executor e1 e9", "pause e1 e9"])
      expect(failureOf(cluster, line).code).toBe("not-found");
    expect(cluster.run("executors").executors.filter(({ status }) => status === "Active")).toHaveLength(9);
  });
});
