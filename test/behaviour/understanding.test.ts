import { describe, expect, test } from "vitest";
import { explore } from "../../src/session/explore.ts";
import { parseScript } from "../../src/session/language/script.ts";
import {
  clusterAfter,
  eventsOf,
  failureOf,
  holders,
  listed,
  MiB,
  mapOutputPlaces,
  now,
  problems,
  shownBy,
} from "../support/cluster.ts";

const THREE = "register-executor e1 e2 e3 --memory 8m";
const SINGLE = "put-block rdd_1_0 --on e1 --size 2m";
const DOUBLE = "put-block rdd_2_0 --on e1 --size 1m --level MEMORY_ONLY_2";

describe("expect", () => {
  const after = (line) =>
    clusterAfter(
      THREE,
      SINGLE,
      "put-block rdd_2_0 --on e1 e2 --size 1m",
      "replicate-block rdd_2_0 --on e1 --max-replicas 3",
      line,
    );

  test.each([
    ["get-locations rdd_2_0", "at contains e2", "at contains e9"],
    ["get-locations rdd_2_0", "at lacks e9", "at lacks e1"],
    ["get-locations rdd_2_0", "at == e3,e1,e2", "at == e1,e2"],
    ["get-locations rdd_2_0", "at.count == 3", "at.count != 3"],
    ["get-locations rdd_2_0", "at[-1] == e3", "at[0] == e3"],
    ["get-locations rdd_9_0", "at == []", "at == e1"],
    ["executors", "executors.e1.remainingMemory >= 5m", "executors.e1.remainingMemory gt 5m"],
    ["executors", "executors.e1.rack == null", "executors.e1.host == null"],
    ["executors", "executors.e1.host != null", "executors.e1.rack != /r1"],
    ["executors", "executors.rack contains null", "executors.rack lacks null"],
    ["executors", "executors.e9.count == 0", "executors.e9.host == h9"],
    ["executors", "executors.host contains h2", "executors.host contains h9"],
    ["blocks", "blocks.rdd_2_0.count == 3", "blocks.rdd_1_0.count == 3"],
    ["blocks", "blocks.rdd_2_0.executor == e1,e2,e3", "blocks.rdd_1_0.executor == e2"],
    ["blocks", "blocks.memory contains 2m", "blocks.memory lacks 2m"],
    ["blocks", "blocks.rdd_2_0.memory == 1m,1m,1m", "blocks.rdd_2_0.memory != 1m,1m,1m"],
    ["advance 4m", "now == 4m", "now lt 240s"],
    ["put-block rdd_3_0 --size 9m", "stored == false", "stored == true"],
    ["! kill-executor e9", "error.code == not-found", "error.message contains timeout"],
  ])("after %s, %s holds and %s does not", (line, holding, failing) => {
    const cluster = after(line);
    expect(cluster.run(`expect ${holding}`)).toEqual({ passed: true });
    expect(failureOf(cluster, `expect ${failing}`).code).toBe("expectation-failed");
  });

  test("a failure shows expected against actual, and the events that led there", () => {
    const { message, details } = failureOf(clusterAfter(THREE, SINGLE, "kill-executor e1"), "expect lostBytes == 0");
    expect(message).toBe("Expected lostBytes == 0, but it is 2097152 (2.0 MiB).");
    expect(details.join("\n")).toMatch(/kill-executor e1[^]*was killed/);
  });

  test("it does not test an older result after a command has failed", () => {
    const cluster = clusterAfter(THREE, SINGLE);
    failureOf(cluster, "put-block rdd_1_1 --on e9 --size 1m");
    expect(failureOf(cluster, "expect stored == true").message).toContain("there is none");
  });

  test("! fails when its command succeeds, and does not excuse a typo", () => {
    expect(failureOf(clusterAfter(THREE), "! kill-executor e1").code).toBe("expectation-failed");
    expect(failureOf(clusterAfter(THREE), "! kil-executor e1").code).toBe("usage");
  });
});

describe("why", () => {
  test("names what evicted a block", () => {
    expect(shownBy(THREE, SINGLE, "put-block rdd_3_0 --on e1 --size 7m", "why rdd_1_0")).toMatch(
      /no copy of rdd_1_0[^]*because of put-block rdd_3_0.*\n.*evicted rdd_1_0/,
    );
  });

  test("names the loss that caused a copy", () => {
    const { copies } = clusterAfter(THREE, DOUBLE, "kill-executor e1").run("why rdd_2_0");
    expect(copies.map(({ origin }) => origin)).toContainEqual(expect.stringContaining("after the loss of e1"));
  });

  test("counts the moves of a cached block and of a map output", () => {
    const cluster = clusterAfter("register-executor e{1..2}", SINGLE, "put-block shuffle_0_0_0 --on e1 --size 1m");
    cluster.script("decommission e1\nregister-executor e3\ndecommission e2");
    for (const id of ["rdd_1_0", "shuffle_0_0_0"])
      expect(cluster.run(`why ${id}`)).toMatchObject({ at: ["e3"], moves: 2 });
  });

  test("tells how an executor ended, or what keeps it alive", () => {
    expect(shownBy(THREE, "pause e1", "advance 3m", "resume e1", "why e1")).toMatch(/told it to stop[^]*silent for 3m/);
    expect(shownBy(THREE, SINGLE, "decommission e1 --bandwidth 1k", "why e1")).toContain(
      "stays until a round finds no cached blocks",
    );
  });

  test("says when the story was cut", () => {
    const cluster = clusterAfter(THREE, SINGLE, "put-block rdd_3_{0..9999} --size 1 --level DISK_ONLY");
    expect(cluster.run("why rdd_1_0")).toMatchObject({ historyCut: true, readable: true });
  });
});

describe("check", () => {
  test.each([
    [[], []],
    [["update-block-info rdd_9_0 --on e2 --level DISK_ONLY --disk 1m"], ["ghost-location e2 rdd_9_0"]],
    [["update-block-info rdd_1_0 --on e1 --level NONE"], ["drifted-memory e1", "stranded-block e1 rdd_1_0"]],
    [["remove-executor e1"], ["unknown-executor e1", "stranded-block e1 rdd_1_0"]],
    [
      ["drop RemoteProcessDisconnected", "kill-executor e1"],
      ["ghost-executor e1", "ghost-location e1 rdd_1_0"],
    ],
    [["kill-executor e2 e3", DOUBLE], ["missing-replicas e1 rdd_2_0"]],
    [[DOUBLE, "kill-executor e1"], []],
    [[DOUBLE, "decommission e1", "advance 1m"], []],
  ])("after %j it finds %j", (lines, found) => {
    expect(problems(clusterAfter(THREE, SINGLE, ...lines))).toEqual(found);
  });
});

describe("what-if", () => {
  test("reports the losses by RDD and by shuffle, and leaves the cluster alone", () => {
    const cluster = clusterAfter(THREE, SINGLE, DOUBLE, "put-block shuffle_4_0_0 --on e1 --size 3m");
    expect(cluster.run("what-if kill-executor e1")).toMatchObject({
      lostBlocks: 1,
      rdds: [{ rdd: 1, lostBytes: 2 * MiB, blocks: ["rdd_1_0"] }],
      shuffles: [{ shuffle: 4, lostMapOutputs: 1, lostShuffleBytes: 3 * MiB }],
    });
    expect(listed(cluster)).toEqual(["e1", "e2", "e3"]);
  });

  test("counts what an eviction or the passing of time would lose", () => {
    const cluster = clusterAfter(THREE, SINGLE, "partition e1 e2");
    expect(cluster.run("what-if put-block rdd_3_0 --on e1 --size 7m").lostBlocks).toBe(1);
    cluster.run("pause e1");
    expect(cluster.run("what-if advance 3m").lostBlocks).toBe(1);
    expect(now(cluster)).toBe(0);
  });

  test("--each gives a row for each case, and the worst", () => {
    const cluster = clusterAfter(THREE, SINGLE, "put-block rdd_3_{0..1} --on e3 --size 2m");
    const { cases, ...worst } = cluster.run("what-if --each executor");
    expect(cases.map(({ lostBlocks }) => lostBlocks)).toEqual([1, 0, 2]);
    expect(worst).toMatchObject({ worst: "e3", lostBlocks: 2, lostBytes: 4 * MiB });
    expect(failureOf(cluster, "what-if --each rack").message).toContain("There is no rack");
  });

  test.each([
    ["Random", 1],
    ["Basic", 0],
  ])("under the %s policy, %i block outlives its host by luck", (policy, luckyBlocks) => {
    const cluster = clusterAfter(
      `set spark.storage.replication.policy ${policy}BlockReplicationPolicy`,
      "register-executor e{1..20} --per-host 2 --per-rack 5",
      DOUBLE,
    );
    expect(cluster.run("what-if kill-host h1")).toMatchObject({ lostBlocks: 0, luckyBlocks });
    expect(cluster.run("what-if kill-executor e1").luckyBlocks).toBe(0);
  });
});

describe("undo and export", () => {
  test("undo goes back one change at a time, past views and mistakes", () => {
    const cluster = clusterAfter(THREE, SINGLE, "advance 1m", "kill-executor e1", "blocks", "get-peers e2");
    failureOf(cluster, "kill-executor e9");
    expect(cluster.run("undo").undone).toBe("kill-executor e1");
    expect(holders(cluster, "rdd_1_0")).toEqual(["e1"]);
    expect(cluster.script("undo\nundo\nundo").map(({ undone }) => undone)).toEqual(["advance 1m", SINGLE, THREE]);
    expect(failureOf(cluster, "undo").message).toBe("There is nothing to undo.");
  });

  test("undo brings back a request in flight, and a cluster that was reset", () => {
    const cluster = clusterAfter(THREE, "hold", `${SINGLE} --no-wait`, "release", "undo", "reset", "undo", "release");
    expect(cluster.run("wait").stored).toBe(true);
  });

  test("undo names the change alone, not the expectations that followed it", () => {
    expect(shownBy(THREE, SINGLE, "expect stored == true", "blocks", "expect blocks.count == 1", "undo")).toBe(
      `Undid: ${SINGLE}`,
    );
  });

  test("export keeps changes, timeouts and expectations, and leaves out what was undone", () => {
    const kept = [
      THREE,
      "drop GetPeers",
      "! get-peers e1",
      SINGLE,
      "expect stored == true",
      "blocks",
      "expect blocks.count == 1",
    ];
    const { script } = clusterAfter("register-executor e9", "reset", ...kept, "rdds", "kill-executor e1", "undo").run(
      "export",
    );
    expect(script.trimEnd().split("\n").slice(1)).toEqual(kept);
    expect(now(clusterAfter(script))).toBe(120_000);
  });
});

describe("diagram", () => {
  test("draws the last command, in the terminal and as Mermaid", () => {
    expect(shownBy(THREE, SINGLE, "diagram").split("\n")).toEqual([
      "e1      driver",
      "│──────▶│   UpdateBlockInfo(rdd_1_0)",
      "│◀╌╌╌╌╌╌│     = true",
    ]);
    expect(shownBy(THREE, SINGLE, "diagram --mermaid").split("\n  ")).toEqual([
      "sequenceDiagram",
      "participant p0 as e1",
      "participant p1 as driver",
      "p0->>p1: UpdateBlockInfo(rdd_1_0)",
      "p1-->>p0: true",
    ]);
  });

  test("draws a query, which is no part of the history, and does so again", () => {
    const cluster = clusterAfter(THREE, SINGLE, "get-peers e1", "diagram");
    expect(cluster.run("diagram").messages.map(({ message }) => message)).toEqual(["GetPeers", "GetPeers"]);
  });

  test("marks a message that was lost", () => {
    expect(shownBy(THREE, "drop", `${SINGLE} --no-wait`, "diagram")).toContain(
      "──×│   UpdateBlockInfo(rdd_1_0) [dropped]",
    );
  });

  test("says how much of a large exchange it left out", () => {
    expect(shownBy(THREE, "put-block rdd_1_{0..249} --size 1k", "diagram")).toContain("100 more messages left out");
  });
});

describe("explore", () => {
  const seeds = Array.from({ length: 200 }, (_, index) => index + 1);
  const search = (...lines) => explore(parseScript(lines.join("\n"), ""), seeds, 50);

  test("finds a race, and shrinks it to one late message that reproduces it", () => {
    const { finding } = search(THREE, `${SINGLE} --no-wait`, "blocks", "expect blocks.count == 1");
    expect(finding.lags).toEqual(["lag 1ms UpdateBlockInfo --from e1 --to driver --times 1"]);
    expect(() => clusterAfter(finding.script)).toThrow("Expected blocks.count == 1, but it is 0.");
  });

  test("does not blame Spark for two puts at once", () => {
    const puts = [2, 3].map((rdd) => `put-block rdd_${rdd}_0 --on e1 --size 4m --no-wait`);
    const lines = [
      THREE,
      "put-block rdd_1_{0..1} --on e1 --size 4m",
      ...puts,
      "wait",
      "blocks",
      "expect blocks == rdd_2_0,rdd_3_0",
    ];
    expect(search(...lines).finding).toBeUndefined();
  });

  test("refuses a script that fails with no message late", () => {
    expect(() => search(THREE, SINGLE, "expect stored == false")).toThrow("Expected stored == false");
  });

  test.each([
    ["undo", ["advance 1s", "undo"]],
    ["what-if", ["what-if kill-executor e1"]],
    ["reset", ["reset", THREE]],
  ])("what it writes for a script with %s fails in the same way", (_, lines) => {
    const { finding } = search(THREE, ...lines, `${DOUBLE} --no-wait`, "blocks", "expect blocks.count == 2");
    expect(() => clusterAfter(finding.script)).toThrow(finding.error.message);
  });
});

describe("older Spark", () => {
  const on = (version, ...lines) => clusterAfter(`set blockctl.sparkVersion ${version}`, ...lines);
  const saysSo = (cluster) => eventsOf(cluster, "old-behaviour").length > 0;

  test.each([
    ["3.1", true],
    ["3.2", false],
  ])("on %s, a lost replica stays lost: %s", (version, old) => {
    const cluster = on(version, THREE, DOUBLE, "kill-executor e1");
    expect([holders(cluster, "rdd_2_0").length, saysSo(cluster)]).toEqual([old ? 1 : 2, old]);
  });

  test("proactive replication can be switched on in 3.1", () => {
    const cluster = on("3.1", "set spark.storage.replication.proactive true", THREE, DOUBLE, "kill-executor e1");
    expect(holders(cluster, "rdd_2_0")).toEqual(["e2", "e3"]);
  });

  test.each([
    ["3.1", "data", "e2"],
    ["3.1", "index", "e1"],
    ["3.2", "data", "e1"],
    ["3.2", "index", "e2"],
  ])("on %s, the report of the %s file leaves the map output at %s", (version, file, at) => {
    const report = `update-block-info shuffle_0_0_0.${file} --on e2 --level DISK_ONLY`;
    expect(mapOutputPlaces(on(version, THREE, "put-block shuffle_0_0_0 --on e1 --size 1m", report))).toEqual([at]);
  });

  test.each([
    ["3.2.3", true],
    ["3.2.4", false],
    ["3.3.1", true],
    ["3.3.2", false],
    ["3.4", false],
  ])("on %s, a removed executor comes back: %s", (version, old) => {
    const cluster = on(version, THREE, "drop StopExecutor", "send RemoveExecutor executorId=e1", "advance 20s");
    expect([listed(cluster).includes("e1"), cluster.run("why e1").running, saysSo(cluster)]).toEqual([old, old, old]);
  });

  test.each([
    ["3.5.3", true],
    ["3.5.4", false],
  ])("on %s, the shuffle service stays listed for a deleted block: %s", (version, old) => {
    const service = ["enabled", "fetch.rdd.enabled"].map((key) => `set spark.shuffle.service.${key} true`);
    const cluster = on(version, ...service, THREE, `${SINGLE} --level DISK_ONLY`, "remove-block rdd_1_0");
    expect([cluster.run("get-locations rdd_1_0").at.length, saysSo(cluster)]).toEqual([old ? 1 : 0, old]);
  });
});
