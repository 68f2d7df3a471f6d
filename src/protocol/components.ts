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
    "The shuffle service of a host, which serves executors' files, also after they exit. A standalone worker runs it in its own process.",
  MapOutputTracker: "Knows where each map task's output is. Shuffle blocks are tracked here, not in the block table.",
  MapOutputTrackerMasterEndpoint: "Answers executors from the driver's MapOutputTracker.",
  HeartbeatReceiver: "Takes executors' heartbeats in the driver, and removes those that fall silent.",
  DriverEndpoint: "The driver's list of executors and their free cores. It launches tasks and hears of lost executors.",
  Master:
    "Leads a standalone cluster: it knows the workers and applications, and places executors. Further masters stand by.",
  Worker: "Offers one host's cores and memory to the master, and runs the executors placed there.",
  ExecutorRunner:
    "A worker's watch on one executor's process. It reports the start and the exit code, and kills on request.",
  DriverRunner:
    "A worker's watch on a driver's process in cluster deploy mode. It reports the end, and kills on request.",
  WorkerWatcher: "Makes an executor or a driver exit when the worker that started it has gone.",
  ClientEndpoint:
    "The driver's line to the master, also called the AppClient. It registers the application and hears of its executors.",
  DAGScheduler:
    "Cuts a job into stages at its shuffles, skips those whose output exists, and resubmits those whose input is lost.",
  TaskScheduler: "Offers free cores to the task sets, oldest job and lowest stage first.",
  TaskSetManager:
    "The tasks of one stage attempt. It waits spark.locality.wait for a core near a task's cached input, and retries failures.",
  TaskRunner:
    "Runs one task in an executor: it reads or computes and caches each partition, and reports with StatusUpdate.",
  TorrentBroadcast:
    "A broadcast variable. It travels in pieces, and an executor that has fetched a piece serves it to others.",
  ExecutorAllocationManager:
    "Dynamic allocation: asks for executors while tasks are queued, and releases those that are idle and hold nothing of use.",
  CoarseGrainedExecutorBackend:
    "An executor's process. It registers with the driver, starts tasks, and stops or decommissions on request.",
};
