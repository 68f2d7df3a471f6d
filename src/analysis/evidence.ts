// An imported block may be known to exist and not how large it is. Such a figure is null in every result, never 0.
import type { Application } from "../cluster/cluster.ts";
import type { BlockManagerInfo } from "../cluster/storage/block-manager-info.ts";
import { type Imported, isUnsized } from "../cluster/workload.ts";
import type { BlockId } from "../protocol/block-id.ts";
import { type BlockStatus, describeLevel, useDisk, useMemory } from "../protocol/storage-level.ts";
import { formatDuration, formatSize } from "../support/units.ts";

/** Bytes or a count; null if nothing shows it. */
export type Figure = number | null;

export const total = (figures: readonly Figure[]): Figure =>
  figures.reduce<Figure>((sum, each) => (sum === null || each === null ? null : sum + each), 0);

export function statusOf(
  app: Application,
  block: BlockId,
  { storageLevel, memSize, diskSize }: BlockStatus,
): { level: string; memory: Figure; disk: Figure } {
  const unsized = isUnsized(app, block);
  return {
    level: describeLevel(storageLevel),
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
  if (!app.imported?.unsizedPartitions) return bytes;
  for (const [block, status] of info?.blocks.read ?? []) if (statusOf(app, block, status)[where] === null) return null;
  return bytes;
}

/** A question about a cache that has since shrunk may not be the one that was meant. */
export function belowPeakNote({ peak, cachedBytes }: Imported): string[] {
  if (peak === null || cachedBytes >= peak.bytes) return [];
  return [
    `The cache is below its peak here: ${formatSize(cachedBytes)}, against ${formatSize(peak.bytes)} at ${formatDuration(peak.timeMs)}. To look at that moment, import with --at peak.`,
  ];
}

/** What to bear in mind about any loss on an imported application. */
export function lossCaveats(app: Application | undefined): string[] {
  const imported = app?.imported;
  if (!imported) return [];
  const inferred = imported.source === "log" && !imported.blockUpdatesLogged && imported.cachedPartitions > 0;
  return [
    ...(inferred ? [`These blocks are inferred from tasks. ${RECORD_SIZES}`] : []),
    ...(imported.source === "rest"
      ? [
          "The REST API does not show map outputs, so their loss is unknown. For it, import the event log (spark.eventLog.enabled).",
        ]
      : []),
    ...(imported.hostsArePods ? [PODS_NOTE] : []),
    ...belowPeakNote(imported),
  ];
}

export const PODS_NOTE =
  "On Kubernetes the hosts are pods, so losing a host here loses one executor. To lose whole nodes, import with --nodes FILE.";

export const ALLOCATION_NOTE =
  "Dynamic allocation does not run on an import, so executors that Spark would release stay here.";

export const RECORD_SIZES = "To record them, set spark.eventLog.logBlockUpdates.enabled to true.";
