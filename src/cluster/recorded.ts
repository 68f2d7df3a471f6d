// An application at one moment, as a log or a driver's REST API tells it. build-cluster.ts turns it into a cluster.

import type { BlockId } from "../protocol/block-id.ts";
import type { KeptSettings } from "../protocol/environment.ts";
import type { Rdd, Shuffle } from "../protocol/lineage.ts";
import type { BlockStatus } from "../protocol/storage-level.ts";
import type { JobSummary, TaskRecord } from "./scheduler/job-log.ts";
import type { ExecutorPlan, Imported, WorkloadStep } from "./workload.ts";

export interface RecordedExecutor extends ExecutorPlan {
  readonly port: number;
}

/** The driver's record of one block manager. */
export interface Holdings {
  readonly blocks: ReadonlyMap<BlockId, BlockStatus>;
  /** Undefined where it only follows from the blocks. */
  readonly remainingMem: number | undefined;
}

export interface RecordedOutput {
  readonly mapId: number;
  readonly executor: RecordedExecutor;
  readonly size: number;
}

/** A cached block that block updates show leaving memory. */
export interface RecordedEviction {
  readonly timeMs: number;
  readonly executor: string;
  readonly block: BlockId;
  readonly size: number;
  readonly toDisk: boolean;
}

export interface Recorded {
  readonly settings: KeptSettings;
  readonly timeMs: number;
  /** The driver is among them. */
  readonly executors: readonly (RecordedExecutor & Holdings)[];
  readonly departed: readonly {
    readonly id: string;
    readonly host: string;
    readonly timeMs: number;
    readonly reason: string;
  }[];
  /** The latest ones. */
  readonly evictions: readonly RecordedEviction[];
  readonly rdds: readonly Rdd[];
  /** The partitions of each persisted RDD that have been computed. */
  readonly computed: ReadonlyMap<number, readonly number[]>;
  readonly shuffles: readonly Shuffle[];
  readonly outputs: ReadonlyMap<number, readonly RecordedOutput[]>;
  readonly jobs: readonly JobSummary[];
  readonly tasks: readonly TaskRecord[];
  readonly workload: readonly WorkloadStep[];
  readonly unknownSizes: ReadonlySet<BlockId>;
  readonly facts: Omit<Imported, "blocks" | "hostsArePods" | "heap" | "memoryRatio">;
}
