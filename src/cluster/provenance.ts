// Where an imported cluster came from, and how much of it is really known.

import type { BlockId } from "../protocol/block-id.ts";
import { Section } from "../support/snapshot.ts";
import type { Chronicle } from "./chronicle.ts";
import type { Conditions } from "./conditions.ts";

/** `unsized` is an inferred block of which not even the size is known. */
export type Evidence = "observed" | "inferred" | "unsized";

/** Something to bear in mind about an import. */
export type ImportCaveat =
  | { readonly kind: "compacted" | "no-end" | "inferred" | "migrated-outputs" | "rest" | "rest-disk" }
  | {
      readonly kind: "attempts" | "unsized-blocks" | "evictions" | "missing-tasks" | "unclear-tasks";
      readonly count: number;
    }
  | { readonly kind: "breaks-off" | "long-line"; readonly file: string; readonly line: number }
  | { readonly kind: "unmapped-hosts" | "unusable-settings"; readonly names: readonly string[] }
  /** From a file of format 2, which kept only the words. */
  | { readonly kind: "note"; readonly text: string };

export interface Recomputation {
  readonly cause: "executor-lost" | "fetch-failure" | "eviction" | "never-cached";
  readonly executor: string | null;
  readonly reason: string | null;
  /** Partitions of RDDs, and map tasks, that were computed again. */
  partitions: number;
  mapTasks: number;
  taskTimeMs: number;
}

/** What inference found over a whole log. It is kept, because the cluster has the log only up to one moment. */
export interface Findings {
  readonly tasks: number;
  readonly executionMemoryLogged: boolean;
  /** The most that was ever cached, in memory and on disk. A block of unknown size counts as its estimate. */
  readonly peak: { readonly bytes: number; readonly timeMs: number } | null;
  /** What was cached at the moment of the import. */
  readonly cachedBytes: number;
  /** Null in a file of format 2. */
  readonly chronicle: Section<Chronicle> | null;
  /** Cached partitions that were ever computed, and those of them whose size nothing shows. */
  readonly cachedPartitions: number;
  readonly unsizedPartitions: number;
  readonly recomputation: readonly Recomputation[];
  /** Null if the log lacks tasks, or shows none and has some that could hide one. */
  readonly recomputedPartitions: number | null;
  /** Null in a file of format 2. */
  readonly conditions: Section<Conditions> | null;
  readonly cachedNeverRead: readonly { readonly rdd: number; readonly name: string; readonly size: number | null }[];
  readonly computedRepeatedly: readonly {
    readonly rdd: number;
    readonly name: string;
    readonly times: number;
    readonly taskTimeMs: number;
  }[];
}

/** The real application, as a whole. */
export interface RealRun {
  readonly app: string;
  readonly name: string;
  readonly sparkVersion: string | null;
  readonly durationMs: number;
  readonly finished: boolean;
}

export interface Provenance {
  readonly source: "log" | "rest";
  readonly run: RealRun;
  readonly blockUpdatesLogged: boolean;
  readonly blocks: Section<Map<BlockId, Evidence>>;
  /** The executors' heap, and their unified memory as a share of what Spark's formula gives for it. */
  readonly heap: number;
  readonly memoryRatio: number;
  /** Those that the log's jobs read after the moment of the import. Null if that is not known. */
  readonly shufflesReadLater: readonly number[] | null;
  /** Kubernetes logs name pods, not nodes. */
  readonly hostsArePods: boolean;
  readonly caveats: readonly ImportCaveat[];
  /** Null for the REST API, which shows no history. */
  readonly findings: Findings | null;
}

export const isUnsized = (app: { imported: Provenance | null } | undefined, block: BlockId): boolean =>
  app?.imported?.blocks.read.get(block) === "unsized";
