// An imported block may be known to exist and not how large it is. Such a figure is null in every result, never 0.

import type { Application } from "../cluster/cluster.ts";
import { type Evidence, isUnsized } from "../cluster/provenance.ts";
import type { BlockManagerInfo } from "../cluster/storage/block-manager-info.ts";
import type { BlockId } from "../protocol/block-id.ts";
import { type BlockStatus, type StorageLevel, useDisk, useMemory } from "../protocol/storage-level.ts";

/** Bytes or a count; null if nothing shows it. */
export type Figure = number | null;

export const total = (figures: readonly Figure[]): Figure =>
  figures.reduce<Figure>((sum, each) => (sum === null || each === null ? null : sum + each), 0);

export interface KnownStatus {
  level: StorageLevel;
  memory: Figure;
  disk: Figure;
}

export function statusOf(
  app: Application,
  block: BlockId,
  { storageLevel, memSize, diskSize }: BlockStatus,
): KnownStatus {
  const unsized = isUnsized(app, block);
  return {
    level: storageLevel,
    memory: unsized && useMemory(storageLevel) ? null : memSize,
    disk: unsized && useDisk(storageLevel) ? null : diskSize,
  };
}

/** One of a block manager's totals, unless a block of unknown size is part of it. */
export function knownTotal(
  app: Application,
  info: BlockManagerInfo | undefined,
  bytes: number,
  where: "memory" | "disk" = "memory",
): Figure {
  if (!hasUnsizedBlocks(app)) return bytes;
  for (const [block, status] of info?.blocks.read ?? []) if (statusOf(app, block, status)[where] === null) return null;
  return bytes;
}

export const isImport = (app: Application | undefined): boolean => Boolean(app?.imported);

/** The REST API shows no lineage, jobs or map outputs. */
export const isFromRest = (app: Application | undefined): boolean => app?.imported?.source === "rest";

export const hasUnsizedBlocks = ({ imported }: Application): boolean => Boolean(imported?.findings?.unsizedPartitions);

/** Undefined for a block that was not imported. */
export const blockEvidence = ({ imported }: Application, block: BlockId): Evidence | undefined =>
  imported?.blocks.read.get(block);

/** Of an imported executor's memory in use. Only block updates show its broadcasts. */
export function memoryEvidence(
  { imported }: Application,
  remaining: Figure,
): "observed" | "inferred" | "unknown" | undefined {
  if (!imported) return undefined;
  if (remaining === null) return "unknown";
  return imported.blockUpdatesLogged ? "observed" : "inferred";
}
