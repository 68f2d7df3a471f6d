import type { BlockId } from "../../protocol/block-id.ts";
import type { BlockManagerId } from "../../protocol/block-manager-id.ts";
import { type BlockStatus, isValid, type StorageLevel, useDisk, useMemory } from "../../protocol/storage-level.ts";
import { type Section, sectionKind } from "../../support/snapshot.ts";

export type Statuses = Map<BlockId, BlockStatus>;

export const statusTable = sectionKind<Statuses, [BlockId, StorageLevel, number, number][]>("statuses", {
  pack: (statuses) =>
    Array.from(statuses, ([block, { storageLevel, memSize, diskSize }]) => [block, storageLevel, memSize, diskSize]),
  unpack(rows) {
    const statuses: Statuses = new Map();
    for (const [block, storageLevel, memSize, diskSize] of rows)
      statuses.set(block, { storageLevel, memSize, diskSize });
    return statuses;
  },
  copy: (statuses) => new Map(statuses),
});

/** The driver's record of one block manager, built only from what that block manager reports. */
export interface BlockManagerInfo {
  readonly id: BlockManagerId;
  readonly address: string;
  readonly maxOnHeapMem: number;
  readonly maxOffHeapMem: number;
  remainingMem: number;
  lastSeenMs: number;
  decommissioning: boolean;
  readonly blocks: Section<Statuses>;
  /** Totals of `blocks`, so that a table of executors need not decode it. */
  blockCount: number;
  diskUsed: number;
}

export const newInfo = (
  id: BlockManagerId,
  address: string,
  maxOnHeapMem: number,
  maxOffHeapMem: number,
  now: number,
): BlockManagerInfo => ({
  id,
  address,
  maxOnHeapMem,
  maxOffHeapMem,
  remainingMem: maxOnHeapMem + maxOffHeapMem,
  lastSeenMs: now,
  decommissioning: false,
  blocks: statusTable(new Map()),
  blockCount: 0,
  diskUsed: 0,
});

export const maxMem = (info: BlockManagerInfo): number => info.maxOnHeapMem + info.maxOffHeapMem;

/**
 * BlockManagerInfo.updateBlockInfo, with Spark's bug: a block reported in memory and on disk is charged for its memory
 * but recorded with none, so those bytes never come back. Returns the status recorded.
 */
export function recordReport(
  info: BlockManagerInfo,
  block: BlockId,
  { storageLevel, memSize, diskSize }: BlockStatus,
): BlockStatus | undefined {
  forget(info, block);
  if (!isValid(storageLevel)) return undefined;
  const status = useDisk(storageLevel)
    ? { storageLevel, memSize: 0, diskSize }
    : { storageLevel, memSize, diskSize: 0 };
  if (useMemory(storageLevel)) info.remainingMem -= memSize;
  info.blocks.write.set(block, status);
  info.blockCount++;
  info.diskUsed += status.diskSize;
  return status;
}

export function forget(info: BlockManagerInfo, block: BlockId): boolean {
  const status = info.blocks.read.get(block);
  if (status === undefined) return false;
  info.remainingMem += status.memSize;
  info.blockCount--;
  info.diskUsed -= status.diskSize;
  return info.blocks.write.delete(block);
}
