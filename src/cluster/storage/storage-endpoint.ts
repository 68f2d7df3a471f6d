// How a block manager answers the driver and its peers.
import { type BlockId, isShuffle, shuffleDataId } from "../../protocol/block-id.ts";
import type { Body } from "../../protocol/message.ts";
import { blockManagerStorage, type ReplicateInfo } from "../../protocol/messages/storage.ts";
import { type BlockData, type BlockServer, blockTransfer } from "../../protocol/messages/transfer.ts";
import { isValid } from "../../protocol/storage-level.ts";
import { type Procedure, RpcFailure } from "../../support/future.ts";
import { globMatcher } from "../../support/text.ts";
import type { Endpoint } from "../rpc/inbox.ts";
import type { BlockManager } from "./block-manager.ts";
import { serve } from "./block-reader.ts";
import { BlockInfo } from "./block-table.ts";
import type { DiskStore } from "./disk-store.ts";
import { addWriters, dataFileOf, removeShuffle, reportShuffleFile } from "./shuffle-files.ts";

export const storageEndpoint: Endpoint<typeof blockManagerStorage, BlockManager> = {
  protocol: blockManagerStorage,
  receive: {
    RemoveBlock: (self, { blockId }) => self.env.spawn(`removing ${blockId}`, removeBlock(self, blockId)),
    RemoveRdd: (self, { rddId }) => self.env.spawn("removing an RDD", self.removeGroup("rdd", rddId, false)),
    RemoveShuffle: (self, { shuffleId }) => removeShuffle(self, shuffleId),
    RemoveBroadcast: (self, { broadcastId }) =>
      self.env.spawn("removing a broadcast", self.removeGroup("broadcast", broadcastId, true)),
    DecommissionBlockManager: (self) => self.decommissioner.start(),
    GetBlockStatus: (self, { blockId }) => self.status(blockId),
    GetMatchingBlockIds: (self, { filter }) =>
      [...new Set([...self.state.blocks.read.entries.keys(), ...self.disk.blocks()])].filter(globMatcher(filter)),
    ReplicateBlock: replicateBlock,
    TriggerThreadDump: ({ env }) => env.fibers.map(({ name, awaited }) => ({ thread: name, waitingFor: awaited })),
  },
};

function* removeBlock(self: BlockManager, block: BlockId): Procedure<true> {
  if (yield* self.removeBlock(block, true)) self.record({ type: "removed", block });
  return true;
}

function* replicateBlock(self: BlockManager, request: ReplicateInfo): Procedure<boolean> {
  return (yield* self.replicator.replicateBlock(request)) === undefined;
}

/** An executor loses its outputs of a shuffle all together, so the first speaks for the rest. */
export function serveShuffle(
  disk: DiskStore,
  node: string,
  { shuffleId, mapIds, size }: Body<BlockServer, "FetchShuffleBlocks">,
): BlockData {
  const file = shuffleDataId(shuffleId, mapIds[0] ?? 0);
  if (!disk.contains(file)) throw new RpcFailure("refused", `${node} has no file ${file}`);
  return { size, diskSize: size, records: 0 };
}

/** The sizes of the blocks that replies carry. */
export const transferredBytes = (reply: unknown): number => (reply as Partial<BlockData>).diskSize ?? 0;

/** Transfers run on Netty's own threads, so one that waits holds up no other. */
export const transferServer: Endpoint<typeof blockTransfer, BlockManager> = {
  protocol: blockTransfer,
  replyBytes: transferredBytes,
  receive: {
    OpenBlocks: (self, { blockId }) => self.env.spawn("serving a block", serve(self, blockId)),
    FetchShuffleBlocks: ({ disk, env }, body) => serveShuffle(disk, env.node, body),
    GetLocalDirsForExecutors: ({ state }) => state.localDir,
    UploadBlock: (self, { blockId, storageLevel, size, diskSize, records, origin, moves, copies }) => {
      if (isShuffle(blockId) || !isValid(storageLevel))
        throw new RpcFailure(
          "refused",
          "UploadBlock takes an RDD, broadcast or stream block, at a level that stores it",
        );
      return self.env.spawn(
        "storing an upload",
        storeUpload(self, new BlockInfo(blockId, storageLevel, size, diskSize, records, origin, moves, copies)),
      );
    },
    UploadBlockStream: (self, { blockId, size, mapTaskIds }) => {
      if (!isShuffle(blockId)) throw new RpcFailure("refused", "UploadBlockStream takes a shuffle file");
      if (self.refuseIfDecommissioning(blockId)) throw decommissioning(self);
      self.beforeChange(blockId);
      self.disk.put(blockId, size);
      addWriters(self, dataFileOf(blockId), mapTaskIds);
      return reportShuffleFile(self, self.shuffleServerId, { blockId, size, mapTaskIds }).map(() => true as const);
    },
  },
};

const decommissioning = ({ env }: BlockManager): RpcFailure =>
  new RpcFailure("decommissioning", `${env.node} is decommissioning`);

function* storeUpload(self: BlockManager, info: BlockInfo): Procedure<true> {
  if ((yield* self.put(info, true)).stored) return true;
  throw self.state.migration ? decommissioning(self) : new RpcFailure("refused", `${self.env.node} has no room`);
}
