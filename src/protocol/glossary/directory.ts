// What the driver keeps about blocks and map outputs.
import type { Terms } from "./term.ts";

export const DIRECTORY_TERMS: Terms = {
  BlockManagerMaster: {
    doc: "What a block manager or the driver calls to talk to the BlockManagerMasterEndpoint. Each method is one request.",
    see: "get-locations rdd_1_0 --trace",
  },
  BlockManagerMasterEndpoint: {
    doc: "The driver's directory of block managers and block locations. It knows only what has been reported, so it can be wrong.",
    see: "driver-tables",
    also: ["BlockManagerMasterActor"],
    older: "Before 1.4, it was the BlockManagerMasterActor.",
    changed: ["noProactiveReplication", "removedExecutorRegisters"],
  },
  BlockManagerMasterHeartbeatEndpoint: {
    doc: "Takes block managers' heartbeats in the driver, apart from the busy BlockManagerMasterEndpoint.",
    see: "heartbeat e1 --trace",
    older: "Before 3.0, the BlockManagerMasterEndpoint took the heartbeats itself.",
  },
  BlockManagerMessages: {
    doc: "The object that declares the block managers' messages, in two families: ToBlockManagerMaster and ToBlockManagerMasterStorageEndpoint.",
    see: "explain ToBlockManagerMaster",
  },
  ToBlockManagerMaster: {
    doc: "The family of messages that go to the driver's tables, such as RegisterBlockManager, UpdateBlockInfo and GetLocations. The BlockManagerMasterEndpoint also takes the four removals of the other family, and passes them on.",
    see: "put-block rdd_2_0 --on e1 --size 2m --trace",
  },
  ToBlockManagerMasterStorageEndpoint: {
    doc: "The family of the driver's orders to a block manager, such as RemoveBlock, RemoveRdd, RemoveShuffle, RemoveBroadcast and ReplicateBlock.",
    see: "remove-rdd 1 --trace",
    also: ["ToBlockManagerSlave"],
    older: "Before 3.1, it was ToBlockManagerSlave.",
  },
  BlockManagerInfo: {
    doc: "The driver's record of one block manager: its blocks, its remaining memory and when it was last heard from.",
    see: "driver-tables",
    also: ["_blocks", "_remainingMem", "_lastSeenMs"],
  },
  BlockManagerId: {
    doc: "An executor id, host, port and rack. Its hash code orders the peers, and so decides where replicas go.",
    see: "driver-tables",
    older: "Before 2.1, it had no rack.",
  },
  TopologyMapper: {
    doc: "Tells the driver the rack of a host when a block manager registers. The rack goes into the BlockManagerId as topologyInfo. The default knows none, and the FileBasedTopologyMapper reads them from a file.",
    see: "register-executor e3 --memory 8m --rack /r1 --trace",
    also: ["DefaultTopologyMapper", "FileBasedTopologyMapper", "topologyInfo"],
    older: "It came in 2.1.",
  },
  blockManagerInfo: {
    doc: "The map from each registered BlockManagerId to its BlockManagerInfo. blockctl writes the key as the executor's id.",
    see: "driver-tables",
  },
  blockManagerIdByExecutor: {
    doc: "The map from an executor's id to its BlockManagerId. It is how RemoveExecutor finds what to remove, and how a second registration of an executor displaces the first.",
    see: "driver-tables",
  },
  blockLocations: {
    doc: "The map from a block to the set of block managers that have reported it. The entry goes with the last copy. Shuffle blocks are never in it.",
    see: "driver-tables",
  },
  executorIdToLocalDirs: {
    doc: "A cache of each executor's folders, so that another on its host can read its disk blocks directly. An entry outlives its executor.",
    see: "driver-tables",
    older: "It came in 3.0.",
  },
  decommissioningBlockManagerSet: {
    doc: "The block managers that are leaving. GetPeers leaves them out, so no replica is sent to one.",
    see: "decommission e1 --trace",
    older: "It came in 3.1.",
  },
  blockStatusByShuffleService: {
    doc: "The disk blocks that a shuffle service can serve for each executor, under spark.shuffle.service.fetch.rdd.enabled. It outlives the executor. blockctl writes the key as EXECUTOR@HOST.",
    see: "reset; set spark.shuffle.service.enabled true; set spark.shuffle.service.fetch.rdd.enabled true; register-executor e1; put-block rdd_1_0 --on e1 --size 2m --level DISK_ONLY --trace",
    also: ["BlockStatusPerBlockId"],
    older: "It came in 3.0.",
    changed: ["removalReportedAsNone"],
  },
  register: {
    doc: "The handler of RegisterBlockManager: it adds the rack to the id, removes any other block manager of that executor, and makes a BlockManagerInfo.",
    see: "register-executor e3 --memory 8m --rack /r1 --trace",
    changed: ["removedExecutorRegisters"],
  },
  removeBlockManager: {
    doc: "Takes a block manager out of the driver's tables, and out of the locations of each of its blocks. With proactive replication, a survivor copies each RDD block that still has one.",
    see: "remove-executor e1 --trace",
    changed: ["noProactiveReplication"],
  },
  removeBlockFromWorkers: {
    doc: "The driver's handler of RemoveBlock. It tells each holder and waits for none; the tables change when they report.",
    see: "remove-block rdd_1_0 --trace",
  },
  MapOutputTracker: {
    doc: "Knows where each map task's output is. Shuffle blocks are tracked here, not in the block table.",
    see: "map-outputs",
    also: ["MapOutputTrackerMaster", "MapOutputTrackerWorker"],
  },
  MapOutputTrackerMasterEndpoint: {
    doc: "Answers executors from the driver's MapOutputTracker.",
    see: "create-rdd 7 --shuffle 5 --partitions 2 --size 1m; run-job 7 --trace",
  },
  shuffleStatuses: {
    doc: "The MapOutputTracker's map from a shuffle to its ShuffleStatus, whose mapStatuses has a place for each map task's output.",
    see: "driver-tables",
    also: ["ShuffleStatus", "mapStatuses"],
    older: "Before 2.3, each ShuffleMapStage kept a second list of its outputs.",
  },
  MapStatus: {
    doc: "A map task's result: the BlockManagerId that serves its output, and the rough size of each reducer's part.",
    see: "map-outputs",
  },
  epoch: {
    doc: "A number that the MapOutputTracker raises when outputs are lost. Tasks carry it, and an executor that sees a higher one forgets the locations that it has cached.",
    see: "lose-map-outputs 6 --trace",
  },
  UpdateRDDBlockVisibility: {
    doc: "Under spark.rdd.cache.visibilityTracking.enabled, a cached block counts only once a task that computed it has succeeded.",
    see: null,
    also: ["UpdateRDDBlockTaskInfo", "GetRDDBlockVisibility", "MarkRDDBlockAsVisible"],
  },
  ShufflePushBlockId: {
    doc: "In push-based shuffle, map tasks push their blocks to shuffle services, which merge them for each reducer. The driver picks those services.",
    see: null,
    also: ["GetShufflePushMergerLocations", "RemoveShufflePushMergerLocation", "ShuffleMergedBlockId"],
  },
};
