// A map output is a data file and an index file on its executor's disk. Neither goes through the block table.
import {
  type BlockId,
  isShuffle,
  ownerOf,
  partitionOf,
  shuffleDataId,
  shuffleIndexId,
} from "../../protocol/block-id.ts";
import type { BlockManagerId } from "../../protocol/block-manager-id.ts";
import { type Body, refTo } from "../../protocol/message.ts";
import { mapOutputTracker } from "../../protocol/messages/scheduler.ts";
import type { BlockReport } from "../../protocol/messages/storage.ts";
import type { blockTransfer } from "../../protocol/messages/transfer.ts";
import { LEVELS } from "../../protocol/storage-level.ts";
import type { Future, Procedure } from "../../support/future.ts";
import { compareNatural } from "../../support/text.ts";
import { type BlockManager, type PutOutcome, STORED } from "./block-manager.ts";

export const isIndexFile = (block: BlockId): boolean => block.endsWith(".index");

export const dataFileOf = (block: BlockId): BlockId => shuffleDataId(ownerOf(block), partitionOf(block));

export const indexFileOf = (block: BlockId): BlockId => shuffleIndexId(ownerOf(block), partitionOf(block));

export function writeMapOutput(manager: BlockManager, data: BlockId, size: number): void {
  manager.beforeChange(data);
  manager.disk.put(data, size);
  if (!manager.disk.contains(indexFileOf(data))) manager.disk.put(indexFileOf(data), 0);
  manager.decommissioner.outputWritten(data);
}

/** Spark has a pair of files for each attempt of a map task. Here one pair stands for all that a disk has. */
export function addWriters({ state }: BlockManager, data: BlockId, mapTaskIds: readonly number[]): void {
  if (mapTaskIds.length === 0) return;
  const known = state.mapTaskIds.read.get(data);
  state.mapTaskIds.write.set(data, known ? [...new Set([...known, ...mapTaskIds])] : mapTaskIds);
}

/** Stands in for a map task. The blocks of one map id, one for each reducer, add up to its output. */
export function* putShuffleBlock(manager: BlockManager, block: BlockId, size: number): Procedure<PutOutcome> {
  const refusal = manager.refuseIfDecommissioning(block);
  if (refusal) return { stored: false, refusal, underReplicated: undefined };
  const { disk, env, master, state } = manager;
  const data = dataFileOf(block);
  const segment = block.replace(/\.data$/, "") as BlockId;
  if (!state.shuffleSegments.has(segment)) {
    state.shuffleSegments.add(segment);
    const total = (disk.sizeOf(data) ?? 0) + (isIndexFile(block) ? 0 : size);
    writeMapOutput(manager, data, total);
    if (isIndexFile(block)) disk.put(indexFileOf(block), size);
    const [shuffleId, mapId] = [ownerOf(block), partitionOf(block)];
    manager.record({ type: "output-written", block: data, size: total });
    yield* env.ask(refTo(mapOutputTracker, master.address), "RegisterMapOutput", {
      shuffleId,
      mapId,
      location: manager.shuffleServerId,
      size: total,
    });
  }
  return STORED;
}

/** The data files of the outputs that are whole, in the order in which Spark migrates them. */
export function storedMapOutputs({ disk }: BlockManager): BlockId[] {
  return disk.blocks().filter(isIndexFile).map(dataFileOf).sort(compareNatural);
}

export function reportShuffleFile(
  { env, master }: BlockManager,
  at: BlockManagerId,
  { blockId, size, mapTaskIds }: Body<typeof blockTransfer, "UploadBlockStream">,
): Future<boolean> {
  const file = { blockManagerId: at, blockId, storageLevel: LEVELS.DISK_ONLY, memSize: 0, diskSize: size };
  const report: BlockReport = mapTaskIds.length > 0 ? { ...file, mapTaskIds } : file;
  return env.ask(master, "UpdateBlockInfo", report);
}

export function removeShuffle(manager: BlockManager, shuffleId: number): true {
  const ofShuffle = (block: BlockId): boolean => isShuffle(block) && ownerOf(block) === shuffleId;
  const files = manager.disk.blocks().filter(ofShuffle);
  for (const file of files) {
    manager.beforeChange(file);
    manager.disk.remove(file);
    manager.state.mapTaskIds.write.delete(file);
  }
  for (const segment of manager.state.shuffleSegments)
    if (ofShuffle(segment)) manager.state.shuffleSegments.delete(segment);
  if (files.length > 0)
    manager.record({ type: "group-removed", of: "shuffle", id: shuffleId, count: files.filter(isIndexFile).length });
  return true;
}
