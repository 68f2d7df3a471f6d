// The conditions under which a log was written, and how its cache fared. A replay starts from the first, and is checked
// against the second.

import type { Pace } from "./workload.ts";

/** By partition, as in PagedNeed. */
export interface Paging {
  readonly pages: readonly number[];
  readonly dataBytes: readonly number[];
}

/** What want of memory cost the logged run. */
export interface Pressure {
  readonly recomputedPartitions: number;
  /** Without block updates, only those that went straight to disk and were read from there. */
  readonly spilledBlocks: number;
  readonly taskSpillBytes: number;
  /** Whether the log would show every such cost to the cache, so that none means that the cache fitted. */
  readonly isComplete: boolean;
}

/** Cached partitions whose size in memory nothing shows, by what stands in for it. */
export interface Guesses {
  /** Their own input, or siblings that are all alike. */
  readonly bySiblings: number;
  /** A table's size on disk. Its columns are encoded alike there, so that is close unless they compress well. */
  readonly byDisk: number;
  readonly unfounded: number;
}

export interface Conditions {
  readonly settings: Map<string, string>;
  readonly legacyMode: boolean;
  readonly pace: Pace;
  /** How many of the workload's steps are the log's. */
  readonly steps: number;
  /** For the RDDs and shuffles whose tasks took whole pages. */
  readonly paging: {
    readonly pageBytes: number;
    readonly rdds: Map<number, Paging>;
    readonly shuffles: Map<number, Paging>;
  };
  /** By persisted RDD, the executor that first computed each partition. */
  readonly homes: Map<number, (string | null)[]>;
  /** The most storage memory on the heap that any executor was sampled to use; 0 if none was. */
  readonly sampledStorageBytes: number;
  readonly pressure: Pressure;
  readonly guesses: Guesses;
}
