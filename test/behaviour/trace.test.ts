import { describe, expect, test } from "vitest";
import { parseLine } from "../../src/session/language/script.ts";
import { lines, workspace } from "../support/cli.ts";
import { MiB } from "../support/cluster.ts";
import { recordsOf, traceOf } from "../support/trace.ts";

const TWO = "register-executor e1 e2 --memory 8m";
const PUT = "put-block rdd_1_0 --on e1 --size 2m";
const STANDALONE = ["start-master m1", "register-worker w1 --cores 2 --memory 4g", "submit-app a --executor-memory 1g"];
const SERVICE = ["set spark.shuffle.service.enabled true", "set spark.shuffle.service.fetch.rdd.enabled true"];

const branchesOf = (...script) => recordsOf(...script).flatMap(({ branches }) => branches.map(({ branch }) => branch));

describe("under a message", () => {
  test("are its changes and its reply", () => {
    expect(`${traceOf(TWO, PUT)}\n`).toBe(
      lines(
        "e1 → driver  UpdateBlockInfo(rdd_1_0, MEMORY_ONLY, 2 MiB)",
        "    blockManagerInfo[e1]._blocks        + rdd_1_0",
        "    blockManagerInfo[e1]._remainingMem  8 MiB → 6 MiB",
        "    blockLocations[rdd_1_0]             {} → {e1}",
        "    ← true",
      ),
    );
  });

  test("a record has them as data", () => {
    const [ask, reply] = recordsOf(TWO, PUT);
    expect(ask).toMatchObject({ message: "UpdateBlockInfo", kind: "ask", from: "e1", endpoint: "BlockManagerMaster" });
    expect(ask.changes.slice(1)).toEqual([
      { path: ["blockManagerInfo", "e1", "_remainingMem"], before: 8 * MiB, after: 6 * MiB },
      { path: ["blockLocations", "rdd_1_0"], before: null, after: ["e1"] },
    ]);
    expect(reply).toMatchObject({ kind: "reply", body: true, changes: [] });
  });

  test("a reply that had to wait comes where it arrives", () => {
    expect(traceOf(TWO, `${PUT} --level MEMORY_ONLY_2`)).toMatch(
      /UploadBlock\(.*\ne2 → driver[^]*\ne1 ← e2 {2}UploadBlock: true$/,
    );
  });

  test("a reply that is a Future says so", () => {
    expect(traceOf(TWO, PUT, "get-block-status rdd_1_0")).toContain(
      "← a Future of [(blockManagerId=e1, status=(MEMORY_ONLY, 2 MiB))]",
    );
  });

  test("a handler that waits is told again when it goes on", () => {
    const records = recordsOf(TWO, "send RemoveExecutor execId=e1", "heartbeat e1");
    const adding = records.find(({ changes }) => changes.some(({ path }) => path.join() === "blockManagerInfo,e1"));
    expect(adding).toMatchObject({ kind: "resume", message: "RegisterBlockManager", from: "e1" });
  });

  test("a change that rounding would hide is given, and many alike are counted", () => {
    expect(traceOf(TWO, "put-block rdd_1_0 --on e1 --size 1k")).toContain("8 MiB → 8.0 MiB (-1 KiB)");
    const many = [TWO, "put-block rdd_1_{0..9} --on e1 --size 1k"];
    expect(traceOf(...many, "remove-rdd 1")).toMatch(/blockLocations\[…\] +and 4 more/);
    expect(traceOf(...many, "remove-rdd 1 -o wide")).toContain("blockLocations[rdd_1_9]");
  });

  test("the shuffle service's table and a migrated output are shown", () => {
    expect(traceOf(...SERVICE, TWO, `${PUT} --level DISK_ONLY`)).toMatch(
      /blockStatusByShuffleService\[e1@h1\] +\+ rdd_1_0/,
    );
    expect(traceOf(TWO, "put-block shuffle_0_0_0 --on e1 --size 1m", "decommission e1")).toMatch(
      /shuffleStatuses\[0\]\.mapStatuses\[0\] +e1 → e2/,
    );
  });

  test("the master's MiB are never read as bytes", () => {
    const texts = [traceOf(...STANDALONE), traceOf(...STANDALONE, "start-master m2", "kill-master m1")];
    for (const text of texts)
      expect(new Set(text.match(/memory(PerExecutor)?=1 \w+/g).map((each) => each.slice(-3)))).toEqual(
        new Set(["GiB"]),
      );
  });
});

test.each([
  ["rackFound", ["register-executor e1 --rack /r1"]],
  ["unknownManager", [TWO, "send RemoveExecutor execId=e1", PUT]],
  [
    "notWelcome",
    [
      TWO,
      "drop StopExecutor",
      "kill-executor e1",
      "send RegisterBlockManager blockManagerId=e9@h9:1 isReRegister=true --from e2",
    ],
  ],
  ["invalidLevel", [TWO, PUT, "remove-block rdd_1_0"]],
  ["noHolders", [TWO, "send RemoveBlock blockId=rdd_1_0"]],
  ["proactiveCopies", [TWO, `${PUT} --level MEMORY_ONLY_2`, "kill-executor e1"]],
  [
    "noProactiveReplication",
    ["set blockctl.sparkVersion 3.1", TWO, `${PUT} --level MEMORY_ONLY_2`, "kill-executor e1"],
  ],
  ["duplicateWorker", [...STANDALONE, "register-worker w1"]],
  ["standby", [...STANDALONE, "start-master m2", "register-worker w2"]],
  ["deadWorkerBeats", [...STANDALONE, "pause w1", "advance 3m", "resume w1"]],
  ["noRoomForExecutor", [...STANDALONE, "submit-app b"]],
])("the reason %s is given when it applies, and not for a plain put", (branch, script) => {
  expect(branchesOf(...script)).toContain(branch);
  expect(branchesOf(TWO, PUT)).toEqual([]);
});

test("endpoints start with their process, and stop only if it is not killed", () => {
  expect(traceOf(TWO, "register-executor e3")).toMatch(/^e3 {2}onStart of Executor, BlockManagerEndpoint1\n/);
  expect(traceOf(...STANDALONE, "stop-app a")).toMatch(/^driver {2}onStop of BlockManagerMaster, [^]*^0 {2}onStop of/m);
  expect(traceOf(TWO, "kill-executor e1")).not.toContain("onStop");
});

describe("filters", () => {
  const REPLICATE = `${PUT} --level MEMORY_ONLY_2`;

  test("keep a message with its reply, or all that a process takes part in", () => {
    expect(traceOf(TWO, `${REPLICATE} --trace-message getpeers`)).toBe("e1 → driver  GetPeers\n    ← [e2]");
    expect(recordsOf(TWO, `${REPLICATE} --trace-process e2`).map(({ from, to }) => `${from} ${to}`)).toEqual([
      "e1 e2",
      "e2 driver",
      "driver e2",
      "e2 e1",
    ]);
  });

  test("say what a mistyped name may have been", () => {
    expect(() => parseLine(`${PUT} --trace-message GetPeer`)).toThrow("Did you mean GetPeers?");
    expect(traceOf(TWO, `${PUT} --trace-process drivr`)).toContain("Did you mean driver?");
    expect(traceOf(TWO, "register-executor e3 --trace-process e3")).not.toContain("There is no");
  });

  test("imply --trace, in the shell and in a script", () => {
    const space = workspace();
    space.ok(TWO);
    expect(space.ok(`-q --trace-message UpdateBlockInfo ${PUT}`)).toContain("blockLocations[rdd_1_0]");
    expect(space.ok("-q", { input: lines(TWO, `${PUT} --trace-process e1`) })).toContain("blockLocations[rdd_1_0]");
  });
});

describe("heartbeats", () => {
  const ONE = "register-executor e1";

  test("are counted unless they are asked for", () => {
    expect(traceOf(ONE, "advance 30s")).toBe("⋯ 2 routine heartbeats and checks; see --trace-heartbeats");
    for (const line of [
      "advance 20s --trace-heartbeats",
      "advance 20s --trace-message BlockManagerHeartbeat",
      "heartbeat e1",
    ])
      expect(traceOf(ONE, line)).toContain("  BlockManagerHeartbeat");
    expect(recordsOf(ONE, "advance 20s")).toHaveLength(4);
  });

  test("are shown if they are lost, or find something amiss", () => {
    expect(traceOf(ONE, "drop Heartbeat", "advance 20s")).toContain("Heartbeat [dropped]");
    expect(traceOf(ONE, "send RemoveExecutor execId=e1", "advance 20s")).toMatch(
      /BlockManagerHeartbeat.*\n +# .*\n +← false/,
    );
  });
});
