import { describe, expect, test } from "vitest";
import { catalogue } from "../../src/protocol/catalogue.ts";
import {
  clusterAfter,
  eventsOf,
  failureOf,
  holders,
  listed,
  MiB,
  mapOutputPlaces,
  problems,
  shownBy,
  stored,
} from "../support/cluster.ts";

const SETUP = [
  "register-executor e{1..2} --memory 8m",
  "put-block rdd_1_0 --on e1 --size 2m",
  "put-block broadcast_0_piece0 --on e1 --size 1m --level DISK_ONLY",
  "put-block shuffle_0_0_0 --on e1 --size 5m",
];
const WITH_SERVICE = ["set spark.shuffle.service.enabled true", ...SETUP];

const IN_MEMORY = { storageLevel: "Memory Deserialized 1x Replicated", memSize: 2 * MiB, diskSize: 0 };
const E1_MEMORY = { blockManagerId: "e1", maxMem: 8 * MiB, remainingMem: 6 * MiB };

const holdersOf = (block) => (cluster) => holders(cluster, block);
const storeOf = (id) => (cluster) => stored(cluster, id);
const peersOf = (id) => (cluster) => cluster.run(`get-peers ${id}`).peers;

/** By endpoint: what is sent, the reply, and optionally a look at the cluster with what it must show. */
const CASES = {
  BlockManagerMaster: [
    ["RegisterBlockManager blockManagerId=e9@h9:7 maxOnHeapMemSize=1m", "e9", listed, ["e1", "e2", "e9"]],
    ["RegisterBlockManager blockManagerId=e9@h9:7 isReRegister=true", "invalid", listed, ["e1", "e2"]],
    ["RegisterBlockManager blockManagerId=e1@h9:7", "e1", holdersOf("rdd_1_0"), []],
    ["UpdateBlockInfo blockId=rdd_1_0 storageLevel=DISK_ONLY --from e2", true, holdersOf("rdd_1_0"), ["e1", "e2"]],
    ["UpdateBlockInfo blockId=rdd_1_0 storageLevel=NONE --from e1", true, holdersOf("rdd_1_0"), []],
    ["UpdateBlockInfo blockManagerId=e9 blockId=rdd_5_0 storageLevel=DISK_ONLY", false, holdersOf("rdd_5_0"), []],
    ["GetLocations blockId=rdd_1_0", ["e1"]],
    ["GetLocationsAndStatus blockId=rdd_1_0 --from e2", { locations: ["e1"], status: IN_MEMORY, localDirs: null }],
    [
      "GetLocationsAndStatus blockId=broadcast_0_piece0 requesterHost=h1",
      expect.objectContaining({ localDirs: expect.any(String) }),
    ],
    ["GetLocationsMultipleBlockIds blockIds=rdd_1_1,rdd_1_0", [[], ["e1"]]],
    ["GetPeers --from e1", ["e2"]],
    ["GetPeers blockManagerId=e9", []],
    ["GetExecutorEndpointRef executorId=e1", "app/e1"],
    ["GetExecutorEndpointRef executorId=e9", null],
    ["GetBlockStatus blockId=rdd_1_0", [{ blockManagerId: "e1", status: IN_MEMORY }]],
    ["GetMatchingBlockIds filter=*_0", ["rdd_1_0"]],
    ["GetReplicateInfoForRDDBlocks --from e1", [{ blockId: "rdd_1_0", replicas: [], maxReplicas: 2 }]],
    ["GetMemoryStatus", expect.arrayContaining([E1_MEMORY])],
    [
      "GetStorageStatus",
      expect.arrayContaining([
        expect.objectContaining({
          ...E1_MEMORY,
          blocks: expect.arrayContaining([{ blockId: "rdd_1_0", ...IN_MEMORY }]),
        }),
      ]),
    ],
    ["RemoveBlock blockId=rdd_1_0", true, holdersOf("rdd_1_0"), []],
    ["RemoveRdd rddId=1", [0, 1, 0], storeOf("e1"), ["broadcast_0_piece0"]],
    ["RemoveShuffle shuffleId=0", [true, true, true], mapOutputPlaces, []],
    ["RemoveBroadcast broadcastId=0", [1, 0], storeOf("e1"), ["rdd_1_0"]],
    ["RemoveExecutor execId=e1", true, listed, ["e2"]],
    ["DecommissionBlockManagers executorIds=e2", true, peersOf("e1"), []],
    ["IsExecutorAlive executorId=e1", true],
    ["IsExecutorAlive executorId=e9", false],
    ["StopBlockManagerMaster", true, (it) => failureOf(it, "get-locations rdd_1_0").code, "failed"],
  ],
  BlockManagerMasterHeartbeat: [
    ["BlockManagerHeartbeat blockManagerId=e1", true],
    ["BlockManagerHeartbeat blockManagerId=e9", false],
  ],
  BlockManagerEndpoint1: [
    ["RemoveBlock blockId=rdd_1_0 --to e1", true, holdersOf("rdd_1_0"), []],
    ["RemoveRdd rddId=1 --to e1", 1, problems, ["drifted-memory e1", "ghost-location e1 rdd_1_0"]],
    ["RemoveShuffle shuffleId=0 --to e1", true, problems, ["ghost-location e1 shuffle_0_0_0.data"]],
    ["RemoveBroadcast broadcastId=0 --to e1", 1, holdersOf("broadcast_0_piece0"), []],
    ["DecommissionBlockManager --to e1", true, holdersOf("rdd_1_0"), ["e2"]],
    ["GetBlockStatus blockId=rdd_1_0 --to e1", IN_MEMORY],
    ["GetBlockStatus blockId=rdd_1_0 --to e2", null],
    ["GetMatchingBlockIds filter=shuffle* --to e1", ["shuffle_0_0_0.data", "shuffle_0_0_0.index"]],
    ["ReplicateBlock blockId=rdd_1_0 maxReplicas=2 --to e1", true, holdersOf("rdd_1_0"), ["e1", "e2"]],
    ["ReplicateBlock blockId=rdd_1_0 maxReplicas=3 --to e1", false],
    ["TriggerThreadDump --to e1", []],
  ],
  NettyBlockRpcServer: [
    ["OpenBlocks execId=e1 blockId=rdd_1_0 --to e1", expect.objectContaining({ size: 2 * MiB })],
    ["UploadBlock blockId=rdd_2_0 storageLevel=MEMORY_ONLY size=1m --to e2", true, holdersOf("rdd_2_0"), ["e2"]],
    ["UploadBlockStream blockId=shuffle_0_0_0.index --to e2", true, mapOutputPlaces, ["e2"]],
  ],
  CoarseGrainedScheduler: [
    ["RegisterExecutor executorId=e9", true, (it) => eventsOf(it, "SparkListenerExecutorAdded").at(-1).node, "e9"],
    ["LaunchedExecutor --from e1", null, problems, []],
    ["RemoveExecutor executorId=e1", null, (it) => it.run("why e1").exitCode, 0],
    ["IsExecutorAlive executorId=e1 --to driver/CoarseGrainedScheduler", true],
  ],
  Executor: [
    ["RegisteredExecutor --to e1", null, problems, []],
    ["DecommissionExecutor --to e1", null, holdersOf("rdd_1_0"), ["e2"]],
    ["StopExecutor --to e1", null, listed, ["e2"]],
    ["Shutdown --to e1", null, listed, ["e2"]],
  ],
  HeartbeatReceiver: [
    ["Heartbeat --from e1", { reregisterBlockManager: false }],
    ["Heartbeat executorId=e9 blockManagerId=e9", { reregisterBlockManager: true }],
    ["ExpireDeadHosts", true, listed, ["e1", "e2"]],
  ],
  MapOutputTracker: [["RegisterMapOutput shuffleId=0 mapId=1 --from e2", true, mapOutputPlaces, ["e1", "e2"]]],
  ExternalShuffleService: [
    ["OpenBlocks execId=e1 blockId=shuffle_0_0_0.data --to SERVICE", expect.objectContaining({ size: 5 * MiB })],
    ["RegisterExecutor execId=e1 --from e1 --to SERVICE", true, problems, []],
    ["RemoveBlocks execId=e1 blockIds=shuffle_0_0_0.data,rdd_9_0 --to SERVICE", 1],
  ],
};

describe.each(Object.entries(CASES))("send to %s", (endpoint, cases) => {
  test.each(cases.map(([line, ...rest]) => [line, rest]))("%s", (line, [reply, look, seen]) => {
    const cluster = clusterAfter(...(endpoint === "ExternalShuffleService" ? WITH_SERVICE : SETUP));
    const service = cluster.run("endpoints").endpoints.find((it) => it.endpoint.endsWith("/ExternalShuffleService"));
    expect(cluster.run(`send ${line.replace("SERVICE", service?.endpoint)}`).reply).toEqual(reply);
    expect(cluster.run("diagram").messages[0]).toMatchObject({ endpoint });
    if (look) expect(look(cluster)).toEqual(seen);
  });
});

test("every message of the storage endpoints has a case above", () => {
  const untested = catalogue().filter(
    ({ name, protocol: { endpoint } }) =>
      endpoint.startsWith("BlockManager") && !CASES[endpoint].some(([line]) => line.startsWith(name)),
  );
  expect(untested).toEqual([]);
});

describe("send", () => {
  test.each([
    ["GetLocations", "needs blockId=VALUE"],
    ["GetLocations blockID=rdd_1_0", "Did you mean blockId?"],
    ["GetLocations rdd_1_0", "FIELD=VALUE"],
    ["StopExecutor", "Name one with --to"],
    ["GetLocations blockId=rdd_1_0 --to e9", "There is no process"],
    ["RegisterExecutor --from e1", "Duplicate executor ID: e1"],
  ])("refuses %s, and says why", (line, reason) => {
    expect(failureOf(clusterAfter(...SETUP), `send ${line}`).message).toContain(reason);
  });

  test("a report of no block only refreshes the last-seen time", () => {
    const cluster = clusterAfter(...SETUP, "advance 5s", "send UpdateBlockInfo --from e1");
    expect(cluster.run("driver-tables").blockManagerInfo.slice(1)).toMatchObject([
      { executor: "e1", lastSeenMs: 5000, remainingMem: 6 * MiB },
      { executor: "e2", lastSeenMs: 0 },
    ]);
  });

  test("a thread dump says what the process is waiting for", () => {
    const cluster = clusterAfter(...SETUP, "hold UpdateBlockInfo", "put-block rdd_2_0 --on e1 --size 1m --no-wait");
    expect(cluster.run("send TriggerThreadDump --to e1").reply).toEqual([
      { thread: "putting a block", waitingFor: "the reply to UpdateBlockInfo from driver" },
    ]);
  });
});

test("explain names the sender, receiver, fields and reply of every message", () => {
  for (const { name } of catalogue())
    expect(shownBy(`explain ${name}`)).toMatch(/Sender: +\S.*\n +Receiver: +\S.*\n +Fields: +\S.*\n +Reply: +\S/);
});

describe("map outputs", () => {
  test("the blocks of one map add up to its output, outside the block table", () => {
    const cluster = clusterAfter(...SETUP, "put-block shuffle_0_0_{0..2} --on e1 --size 1m");
    expect(cluster.run("map-outputs").mapOutputs).toMatchObject([{ shuffle: 0, map: 0, at: "e1", size: 7 * MiB }]);
    expect(cluster.run("blocks 'shuffle*'").blocks).toEqual([]);
  });

  test("they die with their executor", () => {
    const cluster = clusterAfter(...SETUP);
    expect(cluster.run("kill-executor e1")).toMatchObject({ lostMapOutputs: 1, lostShuffleBytes: 5 * MiB });
    expect(mapOutputPlaces(cluster)).toEqual([]);
  });

  test("a shuffle service keeps them when the executor dies, but not when the host does", () => {
    const cluster = clusterAfter(...WITH_SERVICE);
    expect(cluster.run("kill-executor e1").lostMapOutputs).toBe(0);
    expect(cluster.run("kill-host h1").lostMapOutputs).toBe(1);
  });

  test("remove-shuffle deletes the files of one shuffle only", () => {
    const cluster = clusterAfter(...SETUP, "put-block shuffle_1_0_0 --on e2 --size 1m", "remove-shuffle 0");
    expect(mapOutputPlaces(cluster)).toEqual(["e2"]);
    expect(cluster.run("get-matching-block-ids 'shuffle_0*' --ask-executors").blocks).toEqual([]);
  });

  test("a block can be written again once its shuffle has been removed", () => {
    const cluster = clusterAfter(...SETUP, "remove-shuffle 0", "put-block shuffle_0_0_0 --on e1 --size 1m");
    expect(cluster.run("map-outputs").mapOutputs).toMatchObject([{ size: MiB }]);
  });
});

describe("views", () => {
  test("listener events come in Spark's order", () => {
    const cluster = clusterAfter(
      "register-executor e1",
      "put-block rdd_1_0 --size 1m",
      "remove-rdd 1",
      "kill-executor e1",
    );
    expect(
      cluster.run("events").events.map(({ event, node }) => `${event.replace("SparkListener", "")} ${node}`),
    ).toEqual([
      "BlockManagerAdded driver",
      "ExecutorAdded e1",
      "BlockManagerAdded e1",
      "BlockUpdated e1",
      "UnpersistRDD driver",
      "ExecutorRemoved e1",
      "BlockManagerRemoved e1",
    ]);
  });

  test("endpoints counts what waits in an inbox and what has yet to arrive", () => {
    const cluster = clusterAfter(...SETUP, "pause e1", "hold --to e2", "remove-rdd 1 --no-wait");
    expect(cluster.run("endpoints").endpoints).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ endpoint: "e1/BlockManagerEndpoint1", paused: true, inbox: 1 }),
        expect.objectContaining({ endpoint: "e2/BlockManagerEndpoint1", paused: false, inbox: 0 }),
        expect.objectContaining({ endpoint: "driver/BlockManagerMaster", outbox: 1 }),
      ]),
    );
  });

  test("driver-tables has topology, both kinds of memory, and those that are leaving", () => {
    const cluster = clusterAfter("register-executor e1 --rack /r1 --memory 8m --off-heap 2m", "decommission e1");
    expect(cluster.run("driver-tables")).toMatchObject({
      blockManagerInfo: [
        { executor: "driver" },
        { maxOnHeapMem: 8 * MiB, maxOffHeapMem: 2 * MiB, remainingMem: 10 * MiB },
      ],
      blockManagerIdByExecutor: [{ topologyInfo: null }, { executor: "e1", host: "h1", topologyInfo: "/r1" }],
      decommissioningBlockManagerSet: ["e1"],
      executorIdToLocalDirs: [{ executor: "driver" }, { executor: "e1" }],
    });
  });
});

describe("ranges", () => {
  test("executors share hosts and racks as asked, and a heap gives Spark's unified memory", () => {
    const cluster = clusterAfter("register-executor e{1..5} --per-host 2 --per-rack 2 --executor-memory 1300m");
    const rows = cluster.run("executors").executors.slice(1);
    expect(rows.map(({ host, rack }) => host + rack)).toEqual(["h1/r1", "h1/r1", "h2/r1", "h2/r1", "h3/r2"]);
    expect(rows[0].maxMemory).toBe(600 * MiB);
  });

  test("blocks are spread by partition, and the result counts those refused", () => {
    const cluster = clusterAfter("register-executor e{1..2} --memory 8m");
    expect(cluster.run("put-block rdd_1_{0..5} --size 3m")).toMatchObject({ stored: false, refused: 2 });
    expect(cluster.run("get-locations rdd_1_{2..4}").locations.map(({ at }) => at)).toEqual([["e1"], ["e2"], []]);
  });

  test("blocks that are short of replicas are counted, and still stored", () => {
    expect(
      clusterAfter("register-executor e1").run("put-block rdd_1_{0..2} --size 1m --level DISK_ONLY_2"),
    ).toMatchObject({ stored: true, underReplicated: 3 });
  });
});
