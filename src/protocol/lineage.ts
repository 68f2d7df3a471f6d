// RDDs as the driver defines them and as tasks carry them. A definition is replaced, never changed, so both can share it.
import type { BlockManagerId } from "./block-manager-id.ts";
import type { StorageLevel } from "./storage-level.ts";

export interface Rdd {
  readonly id: number;
  readonly name: string | null;
  readonly partitions: number;
  /** Lists by partition are cycled, so one value stands for all. */
  readonly sizes: readonly number[];
  /** Serialized sizes, where they are known to differ. */
  readonly diskSizes: readonly number[] | null;
  readonly records: readonly number[];
  /** The time to compute a partition from its inputs. */
  readonly timesMs: readonly number[];
  /** The execution memory that a task of a stage that ends in this RDD needs. */
  readonly executionBytes?: number;
  /** Narrow parents. */
  readonly parents: readonly number[];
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
}

export const ofPartition = (values: readonly number[], partition: number): number =>
  values[partition % values.length] ?? 0;

/** Spark's narrow dependencies: one to one; a union, whose parents' partitions add up; a cartesian product; or a coalesce. */
export function parentPartitions<R extends Pick<Rdd, "partitions">>(
  rdd: R,
  parents: readonly R[],
  partition: number,
): [R, number][] {
  if (parents.every(({ partitions }) => partitions === rdd.partitions))
    return parents.map((parent) => [parent, partition]);
  let offset = partition;
  if (parents.reduce((sum, { partitions }) => sum + partitions, 0) === rdd.partitions) {
    for (const parent of parents) if ((offset -= parent.partitions) < 0) return [[parent, offset + parent.partitions]];
  }
  const [left, right] = parents;
  if (left && right && parents.length === 2 && left.partitions * right.partitions === rdd.partitions)
    return [
      [left, Math.floor(partition / right.partitions)],
      [right, partition % right.partitions],
    ];
  return parents.flatMap((parent) => {
    const boundary = (at: number): number => Math.floor((at * parent.partitions) / rdd.partitions);
    const [first, end] = [boundary(partition), boundary(partition + 1)];
    return Array.from({ length: Math.min(parent.partitions, Math.max(1, end - first)) }, (_, index): [R, number] => [
      parent,
      first + index,
    ]);
  });
}

/** What the tasks of one stage attempt share. Spark broadcasts it; here it travels with each task and takes no memory. */
export interface TaskBinary {
  readonly jobId: number;
  readonly rdd: Rdd;
  /** The stage's RDDs by id. */
  readonly rdds: ReadonlyMap<number, Rdd>;
  /** The shuffle that its tasks write, if it is a map stage. */
  readonly writes: Shuffle | null;
  /** The number of map tasks of each shuffle that it reads. */
  readonly mapCounts: ReadonlyMap<number, number>;
  readonly broadcasts: ReadonlyMap<number, { readonly size: number; readonly pieces: number }>;
  /** Goes up whenever the driver loses map outputs, which tells executors to ask where they are again. */
  readonly epoch: number;
}

export type TaskFailure =
  | { readonly kind: "ExceptionFailure"; readonly message: string }
  | {
      readonly kind: "FetchFailed";
      readonly message: string;
      readonly shuffleId: number;
      readonly at: BlockManagerId | null;
    };

/** What a task did with one partition of one RDD. */
export interface PartitionUse {
  readonly rdd: number;
  readonly partition: number;
  use: "memory" | "disk" | "remote" | "computed" | "refused";
}

export interface TaskOutcome {
  readonly uses: readonly PartitionUse[];
  readonly mapStatus: { readonly location: BlockManagerId; readonly size: number } | null;
  readonly failure: TaskFailure | null;
}

/** A shuffle's outputs, by the place that serves them. */
export type MapOutputStatuses = readonly {
  readonly location: BlockManagerId;
  readonly mapIds: readonly number[];
  readonly size: number;
}[];
