// RDDs as the driver defines them and as tasks carry them. A definition is replaced, never changed, so both can share it.
import type { BlockManagerId } from "./block-manager-id.ts";
import type { RddOrigin } from "./place.ts";
import type { StorageLevel } from "./storage-level.ts";

/** Of an RDD in a log. */
export const MAX_LOGGED_PARTITIONS = 10_000_000;

/** Which partitions of its narrow parents a partition reads. */
export type Dependency = "one-to-one" | "union" | "cartesian" | "coalesce";

export interface Rdd {
  readonly id: number;
  readonly name: string | null;
  /** Only for an RDD from a log. */
  readonly origin?: RddOrigin;
  readonly partitions: number;
  /** Lists by partition are cycled, so one value stands for all. */
  readonly sizes: readonly number[];
  /** Serialized sizes, where they are known to differ. */
  readonly diskSizes: readonly number[] | null;
  readonly records: readonly number[];
  /** The time to compute a partition from its inputs. */
  readonly timesMs: readonly number[];
  /** What a task of an action on it takes beyond that. Only a log gives it. */
  readonly actionTimesMs?: readonly number[];
  /** The execution memory that a task needs to compute a partition. It holds that until it ends. */
  readonly executionBytes: readonly number[];
  /** Narrow parents. */
  readonly parents: readonly number[];
  readonly dependency: Dependency;
  /** The shuffles that it reads. */
  readonly shuffles: readonly number[];
  readonly broadcasts: readonly number[];
  readonly level: StorageLevel | null;
  /** Once a job has computed a marked RDD, its lineage is cut. */
  readonly checkpoint: "none" | "marked" | "cut";
  readonly failing: { readonly partitions: readonly number[]; readonly attempts: number } | null;
}

export interface Shuffle {
  readonly id: number;
  /** The RDD that its map tasks compute. */
  readonly parent: number;
  /** Of each map task's output. */
  readonly sizes: readonly number[];
  /** What a map task takes beyond computing its partition. */
  readonly timesMs: readonly number[];
  readonly executionBytes: readonly number[];
}

export const ofPartition = (values: readonly number[], partition: number): number =>
  values[partition % values.length] ?? 0;

/** One value stands for a list of equal ones. */
export const brief = (values: readonly number[]): readonly number[] =>
  values.every((value) => value === values[0]) ? [values[0] ?? 0] : values;

export function parentPartitions<R extends Pick<Rdd, "partitions" | "dependency">>(
  rdd: R,
  parents: readonly R[],
  partition: number,
): [R, number][] {
  switch (rdd.dependency) {
    case "one-to-one":
      return parents.map((parent) => [parent, partition]);
    case "union": {
      let offset = partition;
      for (const parent of parents) {
        if (offset < parent.partitions) return [[parent, offset]];
        offset -= parent.partitions;
      }
      return [];
    }
    case "cartesian": {
      const [left, right] = parents;
      if (left === undefined || right === undefined) return [];
      return [
        [left, Math.floor(partition / right.partitions)],
        [right, partition % right.partitions],
      ];
    }
    case "coalesce":
      return parents.flatMap((parent) => {
        const boundary = (at: number): number => Math.floor((at * parent.partitions) / rdd.partitions);
        const first = boundary(partition);
        const length = Math.min(parent.partitions, Math.max(1, boundary(partition + 1) - first));
        return Array.from({ length }, (_, index): [R, number] => [parent, first + index]);
      });
  }
}

/** What the tasks of one stage attempt share. Spark broadcasts it; here it travels with each task and takes no memory. */
export interface TaskBinary {
  readonly rdd: Rdd;
  /** The stage's RDDs by id. */
  readonly rdds: ReadonlyMap<number, Rdd>;
  /** The shuffle that its tasks write, if it is a map stage. */
  readonly writes: Shuffle | null;
  /** The number of map tasks of each shuffle that it reads. */
  readonly mapCounts: ReadonlyMap<number, number>;
  readonly broadcasts: ReadonlyMap<number, { readonly size: number; readonly pieces: number }>;
  /** The driver's when the attempt began. A higher one than an executor has seen makes it ask for map outputs again. */
  readonly epoch: number;
}

export interface FetchFailed {
  readonly kind: "FetchFailed";
  readonly message: string;
  readonly shuffleId: number;
  /** The output that could not be read. Null when the driver has no location for some output. */
  readonly from: { readonly location: BlockManagerId; readonly mapIndex: number } | null;
}

export type TaskFailure = FetchFailed | { readonly kind: "ExceptionFailure" | "TaskKilled"; readonly message: string };

/** Why a partition that was computed before is not there to be read. */
export const CAUSES = ["retried", "refused", "evicted", "executor-lost", "removed", "not-persisted"] as const;

export type Cause = (typeof CAUSES)[number];

/** What a task did with one partition of one RDD. */
export interface PartitionUse {
  readonly rdd: number;
  readonly partition: number;
  use: "memory" | "disk" | "remote" | "computed" | "refused";
  /** The driver adds this if the partition had been computed before. */
  readonly again?: Cause;
  /** And this if no cache was meant to have it. */
  readonly unpersisted?: true;
}

export interface MapOutput {
  readonly location: BlockManagerId;
  readonly size: number;
}

export type TaskFailedReason =
  TaskFailure | { readonly kind: "ExecutorLostFailure"; readonly message: string; readonly causedByApp: boolean };

/** What an emulated task measures. Its only input is cached blocks. */
export interface TaskFigures {
  peakExecutionMemory: number;
  memoryBytesSpilled: number;
  bytesRead: number;
  shuffleBytesRead: number;
  shuffleRemoteBytesRead: number;
  shuffleBytesWritten: number;
}

export interface TaskOutcome {
  readonly figures: TaskFigures;
  readonly uses: readonly PartitionUse[];
  readonly mapStatus: MapOutput | null;
  readonly failure: TaskFailure | null;
}

/** A shuffle's outputs, by the place that serves them. Places and outputs are in order of partition. */
export type MapOutputStatuses = readonly {
  readonly location: BlockManagerId;
  readonly mapIds: readonly number[];
  readonly size: number;
}[];
