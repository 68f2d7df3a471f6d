/** Spark's parts, under its own class names, for `explain`. */
export const COMPONENTS: Readonly<Record<string, string>> = {
  RpcEnv: "One per process. It holds the process's named endpoints, and sends and receives for them.",
  Dispatcher: "Puts each arriving message in its endpoint's Inbox.",
  Inbox: "An endpoint's queue. The endpoint handles one message at a time, so a handler that waits holds up the rest.",
  RpcEndpointRef:
    "The address and name of an endpoint. `send` is one-way; `ask` waits for a reply, up to spark.rpc.askTimeout.",
  BlockManager:
    "One in the driver and one in each executor. It stores, reads, replicates and removes blocks, and reports each change to the driver.",
  BlockManagerMaster:
    "What a block manager or the driver calls to talk to the BlockManagerMasterEndpoint. Each method is one request.",
  BlockManagerMasterEndpoint:
    "The driver's directory of block managers and block locations. It knows only what has been reported, so it can be wrong.",
  BlockManagerMasterHeartbeatEndpoint:
    "Takes block managers' heartbeats in the driver, apart from the busy BlockManagerMasterEndpoint.",
  BlockManagerInfo:
    "The driver's record of one block manager: its blocks, its remaining memory and when it was last heard from.",
  BlockManagerId:
    "An executor id, host, port and rack. Its hash code orders the peers, and so decides where replicas go.",
  BlockManagerStorageEndpoint: "Takes the driver's orders to a block manager: remove, replicate, report status.",
  BlockInfoManager: "Keeps a reader-writer lock on each block. A block that is being read cannot be evicted.",
  MemoryStore:
    "Keeps blocks in memory. It unrolls a new block in steps, and evicts the least recently used blocks of other RDDs.",
  DiskStore: "Keeps blocks as files. Executors on the same host, and the shuffle service, read them directly.",
  UnifiedMemoryManager:
    "Shares memory between storage and execution. Execution can evict blocks down to spark.memory.storageFraction; storage can never evict execution.",
  BlockReplicationPolicy: "Chooses peers for a block's replicas, from a generator seeded by the block's id.",
  BlockManagerDecommissioner: "Moves a leaving executor's cached blocks and map outputs to its peers, in rounds.",
  FallbackStorage:
    "Remote storage that takes a leaving executor's map outputs when no peer can. It never takes cached blocks.",
  NettyBlockRpcServer: "Moves the bytes of blocks between block managers, outside the RpcEnv's inboxes.",
  ExternalBlockHandler:
    "The shuffle service: a process on each host that serves executors' files, also after they exit.",
  MapOutputTracker: "Knows where each map task's output is. Shuffle blocks are tracked here, not in the block table.",
  MapOutputTrackerMasterEndpoint: "Answers executors from the driver's MapOutputTracker.",
  HeartbeatReceiver: "Takes executors' heartbeats in the driver, and removes those that fall silent.",
  DriverEndpoint: "The driver's list of executors and their free cores. It launches tasks and hears of lost executors.",
  CoarseGrainedExecutorBackend:
    "An executor's process. It registers with the driver, starts tasks, and stops or decommissions on request.",
};
