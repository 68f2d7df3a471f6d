// Blocks, and the block manager that keeps them in one process.
import type { Terms } from "./term.ts";

export const STORAGE_TERMS: Terms = {
  BlockId: {
    doc: "The name of a block, whose form tells its kind: rdd_1_0, shuffle_0_3_0, broadcast_0_piece0 or input-0-7.",
    see: "blocks",
    also: ["Block"],
  },
  RDDBlockId: {
    doc: "rdd_RDD_PARTITION: one cached partition. If every copy is lost, it is computed again from the lineage, unless a local checkpoint has cut that.",
    see: "blocks",
  },
  ShuffleBlockId: {
    doc: "shuffle_SHUFFLE_MAP_REDUCE: what one map task wrote for one reducer. It is a range of a data file, and is found through the MapOutputTracker.",
    see: "map-outputs",
    also: ["ShuffleBlockBatchId"],
    older:
      "Before 3.0, MAP was the map task's partition; now it is the task attempt's id. blockctl names outputs by partition.",
  },
  ShuffleDataBlockId: {
    doc: "shuffle_SHUFFLE_MAP_0.data: the file with all of one map task's output.",
    see: "map-outputs",
    changed: ["dataBlockMovesMapOutput"],
  },
  ShuffleIndexBlockId: {
    doc: "shuffle_SHUFFLE_MAP_0.index: where each reducer's range starts in the data file.",
    see: "map-outputs",
    also: ["IndexShuffleBlockResolver"],
    changed: ["dataBlockMovesMapOutput"],
  },
  BroadcastBlockId: {
    doc: "broadcast_ID is a broadcast's value, which the driver is not told of. broadcast_ID_pieceN is a piece of it, which is reported so that others can fetch it.",
    see: "broadcast 0 --size 1m; blocks",
  },
  StreamBlockId: {
    doc: "input-STREAM-ID: records that a streaming receiver has stored. It has no lineage to be computed again from.",
    see: "put-block input-0-7 --on e1 --size 1m",
  },
  TaskResultBlockId: {
    doc: "taskresult_TASK: a result too large for a StatusUpdate. The executor stores it, and the driver fetches and removes it.",
    see: null,
  },
  TempLocalBlockId: {
    doc: "temp_local_UUID and temp_shuffle_UUID: files that a task spills to. The driver never hears of them.",
    see: null,
    also: ["TempShuffleBlockId"],
  },
  StorageLevel: {
    doc: "Where a block may be kept: useDisk, useMemory, useOffHeap, deserialized, and how many copies. In a report it says where the copy is now, which may be less than was asked for.",
    see: "put-block rdd_2_0 --on e1 --size 2m --level MEMORY_ONLY_2 --trace",
    older: "Before 2.0, OFF_HEAP meant an external store such as Tachyon, and not the executor's own off-heap memory.",
    changed: ["removalReportedAsNone"],
  },
  BlockStatus: {
    doc: "One copy of a block: its StorageLevel, its size in memory and its size on disk.",
    see: "get-block-status rdd_1_0",
    older: "Before 2.0, it had a third size, for the external store.",
  },
  BlockManager: {
    doc: "One in the driver and one in each executor. It stores, reads, replicates and removes blocks, and reports each change to the driver.",
    see: "state",
  },
  initialize: {
    doc: "BlockManager.initialize: it makes a BlockManagerId, registers with the driver, and keeps the id that comes back, which has the rack. An executor then registers with the shuffle service, if that is enabled.",
    see: "register-executor e3 --memory 8m --rack /r1 --trace",
  },
  reregister: {
    doc: "What a block manager does on hearing that the driver does not know it: it registers again, and reports every block that it has.",
    see: "remove-executor e1; heartbeat e1 --trace",
    also: ["reportAllBlocks", "asyncReregister"],
    changed: ["removedExecutorRegisters"],
  },
  doPut: {
    doc: "The frame of every put: it takes the write lock on a new block, runs the code that stores, reports and replicates it, and cleans up if that fails.",
    see: "put-block rdd_2_0 --on e1 --size 2m --trace",
    also: ["doPutIterator", "putIterator", "putBytes", "putSingle"],
  },
  getOrElseUpdate: {
    doc: "How a task gets a persisted partition: from this executor, else from another, else by computing and storing it.",
    see: "persist 6; run-job 6 --trace",
    also: ["getOrElseUpdateRDDBlock", "getOrCompute", "CacheManager"],
    older:
      "Before 2.0, a CacheManager did this. Spark SQL's CacheManager is another class, which matches cached plans.",
  },
  getRemoteBytes: {
    doc: "A remote read: it asks the driver for the block's locations, and tries the same host first, then the same rack, then the rest.",
    see: "get-block rdd_1_0 --on e2 --trace",
    also: ["getRemoteBlock", "getRemoteValues", "sortLocations"],
  },
  reportBlockStatus: {
    doc: "Sends UpdateBlockInfo for a block. If the driver answers false, the block manager registers again.",
    see: "put-block rdd_2_0 --on e1 --size 2m --trace",
    also: ["tryToReportBlockStatus"],
  },
  dropFromMemory: {
    doc: "Evicts one block: it goes to disk if its level allows that, and is otherwise lost. The driver is told either way.",
    see: "put-block rdd_2_{0..1} --on e1 --size 4m --trace",
    also: ["evictBlocksToFreeSpace"],
  },
  BlockManagerStorageEndpoint: {
    doc: "Takes the driver's orders to a block manager: remove, replicate, report status.",
    see: "remove-block rdd_1_0 --trace",
    also: ["BlockManagerSlaveEndpoint", "BlockManagerSlaveActor"],
    older: "It was the BlockManagerSlaveEndpoint before 3.1, and the BlockManagerSlaveActor before 1.4.",
  },
  BlockInfoManager: {
    doc: "Keeps a reader-writer lock on each block. A block that is being read cannot be evicted.",
    see: "put-block rdd_2_0 --on e1 --size 2m --trace",
    also: ["BlockInfo"],
    older: "It came in 2.0. Before that, reading a block did not keep it from being evicted.",
  },
  MemoryStore: {
    doc: "Keeps blocks in memory. It unrolls a new block in steps, and evicts the least recently used blocks of other RDDs.",
    see: "put-block rdd_2_{0..1} --on e1 --size 4m --trace",
    also: ["MemoryEntry", "putIteratorAsValues", "putIteratorAsBytes"],
  },
  DiskStore: {
    doc: "Keeps blocks as files. Executors on the same host, and the shuffle service, read them directly.",
    see: "put-block rdd_2_0 --on e1 --size 2m --level DISK_ONLY",
    also: ["DiskBlockManager"],
  },
  UnifiedMemoryManager: {
    doc: "Shares memory between storage and execution. Execution can evict blocks down to spark.memory.storageFraction; storage can never evict execution.",
    see: "acquire-execution-memory 7m --on e1",
    also: ["MemoryManager", "StaticMemoryManager", "StorageMemoryPool", "ExecutionMemoryPool"],
    older:
      "Before 1.6, storage and execution had fixed shares. The StaticMemoryManager kept that as a choice until 3.0.",
  },
  BlockReplicationPolicy: {
    doc: "Chooses peers for a block's replicas, from a generator seeded by the block's id.",
    see: "put-block rdd_2_0 --on e1 --size 2m --level MEMORY_ONLY_2 --trace",
    also: ["RandomBlockReplicationPolicy", "BasicBlockReplicationPolicy", "replicate"],
    older: "It came in 2.1.",
  },
  BlockManagerDecommissioner: {
    doc: "Moves a leaving executor's cached blocks and map outputs to its peers, in rounds.",
    see: "decommission e1 --trace",
    changed: ["noDecommissioning", "migrationOffByDefault", "leavingPeerCostsAttempt"],
  },
  FallbackStorage: {
    doc: "Remote storage that takes a leaving executor's map outputs when no peer can. It never takes cached blocks.",
    see: "set spark.storage.decommission.fallbackStorage.path s3a://bucket/spark/; get-peers e1",
  },
  BlockTransferService: {
    doc: "A block manager's client and server for the bytes of blocks. Its port is the one in the BlockManagerId.",
    see: "get-block rdd_1_0 --on e2 --trace",
    also: ["NettyBlockTransferService"],
  },
  NettyBlockRpcServer: {
    doc: "Moves the bytes of blocks between block managers, outside the RpcEnv's inboxes.",
    see: "get-block rdd_1_0 --on e2 --trace",
  },
  ExternalBlockStoreClient: {
    doc: "The client of the shuffle service. An executor registers its folders and fetches through it, and the driver uses it to remove the files of executors that have gone.",
    see: "reset; set spark.shuffle.service.enabled true; set spark.shuffle.service.fetch.rdd.enabled true; register-executor e1; put-block rdd_1_0 --on e1 --size 2m --level DISK_ONLY --trace",
    also: ["BlockStoreClient", "ExternalShuffleClient", "ShuffleClient"],
    older: "Before 3.0, it was the ExternalShuffleClient, and a BlockStoreClient was a ShuffleClient.",
  },
  ExternalBlockHandler: {
    doc: "The shuffle service of a host, which serves executors' files, also after they exit. A standalone worker runs it in its own process.",
    see: "reset; set spark.shuffle.service.enabled true; set spark.shuffle.service.fetch.rdd.enabled true; register-executor e1; put-block rdd_1_0 --on e1 --size 2m --level DISK_ONLY --trace",
    also: ["ExternalShuffleBlockHandler", "ExternalShuffleBlockResolver"],
    older: "Before 3.0, it was the ExternalShuffleBlockHandler, and served no cached blocks.",
    changed: ["noHostLocalReads", "hostLocalNeedsService"],
  },
  TorrentBroadcast: {
    doc: "A broadcast variable. It travels in pieces, and an executor that has fetched a piece serves it to others.",
    see: "broadcast 0 --size 10m --trace",
    also: ["Broadcast", "BroadcastManager", "HttpBroadcast"],
    older: "Before 2.0 there was also an HttpBroadcast, which every executor fetched from the driver.",
  },
};
