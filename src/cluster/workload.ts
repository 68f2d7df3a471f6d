// What is kept beside an application: the steps that `replay` runs again, and for an import, how much is really known.
import type { BlockId } from "../protocol/block-id.ts";
import type { Rdd } from "../protocol/lineage.ts";
import type { Section } from "../support/snapshot.ts";

/** The part of an RDD's definition that can change while an application runs. */
export type RddShape = Pick<Rdd, "id" | "level" | "parents" | "shuffles" | "checkpoint">;

export interface ExecutorPlan {
  readonly id: string;
  readonly host: string;
  readonly cores: number;
  readonly onHeap: number;
  readonly offHeap: number;
}

/** `afterTasks` places an executor's coming or going within the job before it; null is after that job. */
export type WorkloadStep =
  | { readonly step: "shape"; readonly shape: RddShape }
  | { readonly step: "unpersist"; readonly rdd: number }
  | { readonly step: "job"; readonly rdd: number; partitions: number[] | null; writes: number | null }
  | {
      readonly step: "add";
      readonly executor: ExecutorPlan & { readonly port: number };
      readonly afterTasks: number | null;
    }
  | { readonly step: "lose"; readonly id: string; readonly afterTasks: number | null; graceful: boolean };

/** `unsized` is an inferred block of which not even the size is known. */
export type Evidence = "observed" | "inferred" | "unsized";

export interface Recomputation {
  readonly cause: "executor-lost" | "fetch-failure" | "eviction" | "never-cached";
  readonly executor: string | null;
  readonly reason: string | null;
  /** Partitions of RDDs, and map tasks, that were computed again. */
  partitions: number;
  mapTasks: number;
  taskTimeMs: number;
}

export interface Imported {
  readonly source: "log" | "rest";
  readonly app: string;
  readonly name: string;
  readonly sparkVersion: string | null;
  readonly durationMs: number;
  readonly finished: boolean;
  readonly blockUpdatesLogged: boolean;
  readonly executionMemoryLogged: boolean;
  /** Kubernetes logs name pods, not nodes. */
  readonly hostsArePods: boolean;
  readonly tasks: number;
  readonly blocks: Section<Map<BlockId, Evidence>>;
  /** The executors' heap, and their unified memory as a share of what Spark's formula gives for it. */
  readonly heap: number;
  readonly memoryRatio: number;
  /** The most that was ever cached, in memory and on disk; null if that is unknown. */
  readonly peak: { readonly bytes: number; readonly timeMs: number } | null;
  readonly cachedBytes: number;
  readonly recomputation: readonly Recomputation[];
  readonly recomputedPartitions: number;
  /** Cached partitions that were ever computed, and those of them whose size nothing shows. */
  readonly cachedPartitions: number;
  readonly unsizedPartitions: number;
  readonly cachedNeverRead: readonly { readonly rdd: number; readonly name: string; readonly size: number | null }[];
  readonly computedRepeatedly: readonly {
    readonly rdd: number;
    readonly name: string;
    readonly times: number;
    readonly taskTimeMs: number;
  }[];
  /** Each executor's storage memory in use, at some moments. */
  readonly storage: Section<StorageSample[]> | null;
  readonly notes: readonly string[];
}

export interface StorageSample {
  readonly timeMs: number;
  readonly used: Map<string, number>;
}

export const isUnsized = (app: { imported: Imported | null } | undefined, block: BlockId): boolean =>
  app?.imported?.blocks.read.get(block) === "unsized";
