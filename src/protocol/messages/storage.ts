import type { Future } from "../../support/future.ts";
import type { BlockId } from "../block-id.ts";
import type { BlockManagerId } from "../block-manager-id.ts";
import { answer, type Body, protocol } from "../message.ts";
import type { Peers } from "../peers.ts";
import type { BlockStatus } from "../storage-level.ts";

export interface BlockLocationsAndStatus {
  readonly locations: readonly BlockManagerId[];
  readonly status: BlockStatus;
  /** The holder's folder, if the block is on a disk of the requester's host. */
  readonly localDirs: string | null;
}

export interface ReplicateInfo {
  readonly blockId: BlockId;
  readonly replicas: readonly BlockManagerId[];
  readonly maxReplicas: number;
}

export interface MemoryStatus {
  readonly blockManagerId: BlockManagerId;
  readonly maxMem: number;
  readonly remainingMem: number;
}

export interface StorageStatus extends MemoryStatus {
  readonly maxOnHeapMem: number;
  readonly maxOffHeapMem: number;
  readonly blocks: readonly ({ readonly blockId: BlockId } & BlockStatus)[];
}

/** The endpoint answers at once with a future, which only an asker inside the driver can wait for. */
export interface Eventually<T> {
  readonly future: Future<T>;
}

const always = answer<true>("true");

export const blockManagerMaster = protocol({
  endpoint: "BlockManagerMaster",
  component: "BlockManagerMasterEndpoint",
  on: "driver",
  messages: {
    RegisterBlockManager: {
      from: "a block manager",
      doc: "Announces a block manager and its memory. The driver looks up its rack, and forgets an older one with the same executor id.",
      fields: {
        blockManagerId: "manager",
        localDirs: "text",
        maxOnHeapMemSize: "bytes",
        maxOffHeapMemSize: "bytes",
        sender: "address",
        isReRegister: "flag",
      },
      reply: answer<BlockManagerId>(
        'the id with its rack; the executor id is "invalid" when a removed executor may not return',
      ),
    },
    UpdateBlockInfo: {
      from: "a block manager",
      doc: "Reports where one block is now. A level that stores nothing removes it; with no block, only the last-seen time is refreshed.",
      fields: {
        blockManagerId: "manager",
        blockId: "block?",
        storageLevel: "level",
        memSize: "bytes",
        diskSize: "bytes",
      },
      reply: answer<boolean>("false if the driver does not know the sender, which then registers again"),
    },
    GetLocations: {
      from: "any process",
      doc: "Asks which block managers and shuffle services hold a block.",
      fields: { blockId: "block" },
      reply: answer<readonly BlockManagerId[]>("the holders that the driver knows of"),
    },
    GetLocationsAndStatus: {
      from: "a block manager about to read remotely",
      doc: "Asks for a block's holders and its size. For a disk block on the requester's host, the reply also says where the file is.",
      fields: { blockId: "block", requesterHost: "text" },
      reply: answer<BlockLocationsAndStatus | null>("locations, status and local folders, or nothing"),
    },
    GetLocationsMultipleBlockIds: {
      from: "the DAGScheduler",
      doc: "Asks for the holders of many blocks at once, to place tasks near them.",
      fields: { blockIds: "blocks" },
      reply: answer<(readonly BlockManagerId[])[]>("the holders of each block"),
    },
    GetPeers: {
      from: "a block manager about to replicate",
      doc: "Asks for the other executors' block managers, leaving out those that are decommissioning.",
      fields: { blockManagerId: "manager" },
      reply: answer<Peers>("the peers; none if the driver does not know the sender"),
    },
    GetExecutorEndpointRef: {
      from: "the driver",
      doc: "Asks for an executor's storage endpoint, as the web UI does before a thread dump.",
      fields: { executorId: "text" },
      reply: answer<string | null>("its address, or nothing"),
    },
    GetBlockStatus: {
      from: "the driver",
      doc: "Asks for a block's status at each block manager, from the driver's table or from the stores themselves.",
      fields: { blockId: "block", askStorageEndpoints: "flag" },
      reply: answer<Eventually<{ blockManagerId: BlockManagerId; status: BlockStatus }[]>>(
        "a future of the status for each holder",
      ),
    },
    GetMatchingBlockIds: {
      from: "the driver",
      doc: "Asks for the blocks whose names match a glob, from the driver's table or from the stores themselves.",
      fields: { filter: "text", askStorageEndpoints: "flag" },
      reply: answer<Eventually<BlockId[]>>("a future of the ids, once for each copy"),
    },
    GetReplicateInfoForRDDBlocks: {
      from: "a decommissioning block manager",
      doc: "Asks which cached blocks the sender must move, and where their other copies are.",
      fields: { blockManagerId: "manager" },
      reply: answer<ReplicateInfo[]>("a ReplicateBlock for each block"),
    },
    GetMemoryStatus: {
      from: "the driver",
      doc: "Asks for each block manager's memory, as the driver reckons it from reports.",
      fields: {},
      reply: answer<MemoryStatus[]>("maximum and remaining bytes for each"),
    },
    GetStorageStatus: {
      from: "the driver",
      doc: "Asks for each block manager's memory and blocks, as the driver knows them.",
      fields: {},
      reply: answer<StorageStatus[]>("a StorageStatus for each"),
    },
    RemoveBlock: {
      from: "the driver",
      doc: "Has each holder remove a block. The table changes only when they report back.",
      fields: { blockId: "block" },
      reply: answer<true>("true, before the holders have answered"),
    },
    RemoveRdd: {
      from: "the driver, on unpersist",
      doc: "Clears an RDD from the driver's tables first, then has every block manager remove its blocks.",
      fields: { rddId: "int" },
      reply: answer<Eventually<number[]>>("a future of how many blocks each removed"),
    },
    RemoveShuffle: {
      from: "the driver's ContextCleaner",
      doc: "Has every block manager delete a shuffle's files, and the driver forget its map outputs.",
      fields: { shuffleId: "int" },
      reply: answer<Eventually<boolean[]>>("a future of an acknowledgement from each"),
    },
    RemoveBroadcast: {
      from: "the driver",
      doc: "Has the executors, and optionally the driver, remove a broadcast's blocks.",
      fields: { broadcastId: "int", removeFromDriver: "flag" },
      reply: answer<Eventually<number[]>>("a future of how many blocks each removed"),
    },
    RemoveExecutor: {
      from: "the DAGScheduler",
      doc: "Forgets an executor's block manager, and asks a surviving holder to make a new copy of each of its RDD blocks.",
      fields: { execId: "text" },
      reply: always,
    },
    DecommissionBlockManagers: {
      from: "the scheduler backend",
      doc: "Marks block managers as leaving, so that GetPeers no longer offers them.",
      fields: { executorIds: "texts" },
      reply: always,
    },
    IsExecutorAlive: {
      from: "an executor whose fetch has failed",
      doc: "Asks whether an executor's block manager is registered.",
      fields: { executorId: "text" },
      reply: answer<boolean>("whether it is"),
    },
    StopBlockManagerMaster: {
      from: "the driver, as it shuts down",
      doc: "Stops this endpoint; later requests to it fail.",
      fields: {},
      reply: always,
    },
  },
});

export const blockManagerMasterHeartbeat = protocol({
  endpoint: "BlockManagerMasterHeartbeat",
  component: "BlockManagerMasterHeartbeatEndpoint",
  on: "driver",
  messages: {
    BlockManagerHeartbeat: {
      from: "the driver, for each executor heartbeat",
      doc: "Refreshes a block manager's last-seen time. It has an endpoint of its own so that block reports cannot hold it up.",
      fields: { blockManagerId: "manager" },
      reply: answer<boolean>("false if the driver does not know the block manager"),
    },
  },
});

export const blockManagerStorage = protocol({
  endpoint: "BlockManagerEndpoint1",
  component: "BlockManagerStorageEndpoint",
  on: "executor",
  messages: {
    RemoveBlock: {
      from: "the BlockManagerMasterEndpoint",
      doc: "Removes one block and reports the removal.",
      fields: { blockId: "block" },
      reply: always,
    },
    RemoveRdd: {
      from: "the BlockManagerMasterEndpoint",
      doc: "Removes an RDD's blocks. Nothing is reported, because the driver has already cleared its tables.",
      fields: { rddId: "int" },
      reply: answer<number>("how many blocks were removed"),
    },
    RemoveShuffle: {
      from: "the BlockManagerMasterEndpoint",
      doc: "Deletes a shuffle's files.",
      fields: { shuffleId: "int" },
      reply: answer<boolean>("true"),
    },
    RemoveBroadcast: {
      from: "the BlockManagerMasterEndpoint",
      doc: "Removes a broadcast's blocks and reports each removal.",
      fields: { broadcastId: "int", removeFromDriver: "flag" },
      reply: answer<number>("how many blocks were removed"),
    },
    DecommissionBlockManager: {
      from: "the executor itself",
      doc: "Refuses new blocks, other than broadcasts, and starts moving cached blocks and map outputs to peers.",
      fields: {},
      reply: always,
    },
    GetBlockStatus: {
      from: "the BlockManagerMasterEndpoint",
      doc: "Reads a block's status from the store. This counts as a use, so it changes the order of eviction.",
      fields: { blockId: "block" },
      reply: answer<BlockStatus | null>("the level it was stored at and its sizes, or nothing"),
    },
    GetMatchingBlockIds: {
      from: "the BlockManagerMasterEndpoint",
      doc: "Lists the stored blocks and shuffle files whose names match a glob.",
      fields: { filter: "text" },
      reply: answer<BlockId[]>("their ids"),
    },
    ReplicateBlock: {
      from: "the BlockManagerMasterEndpoint, after a loss",
      doc: "Copies a block to peers until it has maxReplicas copies, counting this one and the named replicas.",
      fields: { blockId: "block", replicas: "managers", maxReplicas: "int" },
      reply: answer<boolean>("false if too few peers took it"),
    },
    TriggerThreadDump: {
      from: "the driver's web UI",
      doc: "Asks what the process is doing.",
      fields: {},
      reply: answer<{ thread: string; waitingFor: string }[]>(
        "each procedure that has not finished, and what it waits for",
      ),
    },
  },
});

/**
 * In Spark a shuffle file's name has the id of the task that wrote it. Here it has the partition, so the report of a file
 * that tasks wrote says which they were.
 */
export type BlockReport = Body<typeof blockManagerMaster, "UpdateBlockInfo"> & {
  readonly mapTaskIds?: readonly number[];
};
