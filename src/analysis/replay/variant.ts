import type { Cluster } from "../../cluster/cluster.ts";
import type { StorageLevel } from "../../protocol/storage-level.ts";

/** Something that befalls a replay: at a time, or as a job or a stage ends. Ids are the original's. */
export interface Strike {
  readonly moment: { kind: "time"; ms: number } | { kind: "job" | "stage"; id: number };
  /** Whether it shows only in missing heartbeats, which a replay otherwise does without. */
  readonly isSilent: boolean;
  act(cluster: Cluster): void;
}

export interface Spot {
  /** How often a host is reclaimed, on average. */
  readonly perHour: number;
  readonly noticeMs: number;
}

/** How a replay differs from the original. */
export interface Variant {
  /** Each executor's unified memory on the heap. */
  readonly memory?: number;
  readonly offHeap?: number;
  readonly cores?: number;
  readonly executors?: number;
  /** For every persisted RDD. */
  readonly level?: StorageLevel;
  readonly losses: boolean;
  /** Whether a block whose records were not given unrolls as badly as one can. */
  readonly assumesRecords?: boolean;
  /** Whether the tasks of a stage all take the same time, so that they reach their peaks together. */
  readonly inStep?: boolean;
  /** Whether the driver's time passes, and executors take time to come. A question about memory alone needs neither. */
  readonly timed?: boolean;
  /** The most executors that dynamic allocation can get, if the cluster is not known to have more. */
  readonly capacity?: number;
  readonly strike?: Strike;
  readonly spot?: Spot;
}

/** By persisted RDD, the executor that is to compute each partition, by its place in the fleet. */
export type Homes = ReadonlyMap<number, readonly (number | null)[]>;
