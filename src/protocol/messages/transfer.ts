import type { BlockManagerId } from "../block-manager-id.ts";
import { addressIn, answer, type Protocol, protocol, refTo } from "../message.ts";
import type { Trigger } from "../trigger.ts";

/** A block's contents, as far as they matter here. */
export interface BlockData {
  /** In memory, at the level the block is stored at. */
  readonly size: number;
  /** Serialized, as on disk and on the wire. */
  readonly diskSize: number;
  /** How many records it unrolls as; 0 for a block that reserves exactly its size. */
  readonly records: number;
}

/** How a copy came to be where it is. */
export type BlockOrigin =
  | { readonly how: "put" | "computed" | "broadcast" | "imported" | "inferred" }
  /** A broadcast's whole value, the one kind of block that Spark stores without telling the driver. */
  | { readonly how: "broadcast-value" }
  | { readonly how: "replica" | "migrated" | "uploaded"; readonly from: string }
  /** `from` is null for a file on the same host. */
  | { readonly how: "fetched"; readonly from: string | null }
  | { readonly how: "copied"; readonly from: string; readonly after: Trigger }
  | { readonly how: "note"; readonly text: string };

/** What blockctl remembers of a copy beyond what Spark does, for `why` and `check`. */
export interface BlockStory {
  readonly origin: BlockOrigin;
  /** How often decommissioning has moved it. */
  readonly moves: number;
  /** How many copies the block was meant to have. A replica's own level always says 1. */
  readonly copies: number;
}

const reads = {
  FetchShuffleBlocks: {
    from: "a task that reads a shuffle",
    doc: "Reads one reducer's share, of the given size, of some map outputs.",
    fields: { appId: "text", execId: "text", shuffleId: "int", mapIds: "ints", size: "bytes" },
    reply: answer<BlockData>("the data, or a failure"),
  },
  GetLocalDirsForExecutors: {
    from: "a task that reads a shuffle on the same host",
    doc: "Asks where an executor keeps its files, so as to read them from disk. The asker keeps the answer.",
    fields: { appId: "text", execId: "text" },
    reply: answer<string>("the folder, or a failure"),
  },
  OpenBlocks: {
    from: "a block manager that lacks the block",
    doc: "Reads a cached block or a broadcast piece. A holder that turns out not to have it tells the driver so.",
    fields: { appId: "text", execId: "text", blockId: "block" },
    reply: answer<BlockData>("the block, or a failure"),
  },
} as const;

/** A block manager or a shuffle service. */
export interface BlockServer extends Protocol {
  readonly messages: typeof reads;
}

export const blockTransfer = protocol({
  endpoint: "NettyBlockRpcServer",
  component: "NettyBlockRpcServer",
  outsideRpc: true,
  on: "executor",
  messages: {
    ...reads,
    UploadBlock: {
      from: "a block manager that replicates or migrates",
      doc: "Stores a copy of a block. The last three fields are blockctl's own, for `why` and `check`.",
      fields: {
        blockId: "block",
        storageLevel: "level",
        size: "bytes",
        diskSize: "bytes",
        records: "int",
        origin: "origin",
        moves: "int",
        copies: "int",
      },
      reply: answer<true>("true, or a failure when there is no room or the receiver is decommissioning"),
    },
    UploadBlockStream: {
      from: "a decommissioning block manager",
      doc: "Stores the data or index file of a migrating map output, and reports it to the driver. The last field stands for the task id in the name of Spark's file.",
      fields: { blockId: "block", size: "bytes", mapTaskIds: "ints" },
      reply: answer<true>("true, or a failure when the receiver is decommissioning"),
    },
  },
});

export const transferRef = (app: string, at: BlockManagerId) => refTo(blockTransfer, addressIn(app, at.executorId), at);

export const shuffleService = protocol({
  endpoint: "ExternalShuffleService",
  component: "ExternalBlockHandler",
  outsideRpc: true,
  on: "shuffle service",
  messages: {
    ...reads,
    RegisterExecutor: {
      from: "a block manager, before it registers with the driver",
      doc: "Tells the host's shuffle service where an executor keeps its files.",
      fields: { appId: "text", execId: "text", localDirs: "text" },
      reply: answer<true>("true"),
    },
    RemoveBlocks: {
      from: "the BlockManagerMasterEndpoint",
      doc: "Deletes files of an executor that has gone.",
      fields: { appId: "text", execId: "text", blockIds: "blocks" },
      reply: answer<number>("how many were deleted"),
    },
  },
});
