// What putting, reading and removing blocks came to.

import type { KnownStatus } from "../analysis/evidence.ts";
import type { ClusterEvent } from "../cluster/happenings.ts";
import type { PutOutcome } from "../cluster/storage/block-manager.ts";
import type { LocalRead, RemoteRead } from "../cluster/storage/block-reader.ts";
import { locationName } from "../protocol/block-manager-id.ts";
import { withLevelNames } from "../protocol/storage-level.ts";
import { count } from "../support/text.ts";
import { bytes, type ColumnOf, left } from "./output.ts";
import type { LevelAsText } from "./storage.ts";
import { describeEvent, describeRefusal, describeShortfall } from "./story.ts";

export interface PutResult {
  /** True only if every block was stored. */
  stored: boolean;
  refused: number;
  underReplicated: number;
  /** Why the first block that was refused, sent to disk or left short of replicas fared so. */
  reason?: string;
  /** The most recent ones. */
  evictions: readonly Eviction[];
}

interface Eviction {
  block: string;
  executor: string;
  size: number;
  toDisk: boolean;
  reason: string;
}

export function putResult(outcomes: readonly PutOutcome[], evicted: readonly ClusterEvent<"evicted">[]): PutResult {
  const refused = outcomes.filter(({ stored }) => !stored).length;
  const first = outcomes.find(({ refusal, underReplicated }) => refusal ?? underReplicated);
  const result: PutResult = {
    stored: refused === 0,
    refused,
    underReplicated: outcomes.filter(({ underReplicated }) => underReplicated).length,
    evictions: evicted.map((event) => {
      const { block, size, toDisk } = event.what;
      return { block, executor: event.node, size, toDisk, reason: describeEvent(event) };
    }),
  };
  if (first?.refusal) result.reason = describeRefusal(first.refusal);
  else if (first?.underReplicated) result.reason = describeShortfall(first.underReplicated);
  return result;
}

export function readResult(found: LocalRead | RemoteRead | undefined): {
  source: "memory" | "disk" | "remote" | "none";
  from?: string;
} {
  if (found === undefined) return { source: "none" };
  if (found.source !== "remote") return { source: found.source };
  return { source: "remote", from: found.from ? locationName(found.from) : "a disk of the same host" };
}

export const showRemoved = (result: { removed: number }): string[] => [
  `Removed ${count(result.removed, "copy", "copies")}.`,
];

export const STATUS_COLUMNS: ColumnOf<LevelAsText<KnownStatus>>[] = [
  left("Storage Level", (it) => withLevelNames(it.level)),
  bytes("Size in Memory", (it) => it.memory),
  bytes("Size on Disk", (it) => it.disk),
];
