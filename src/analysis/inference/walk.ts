// What a task reads and computes, given which blocks are there.
import { MAX_LOGGED_PARTITIONS, parentPartitions } from "../../protocol/lineage.ts";
import { isDeserialized, LEVELS } from "../../protocol/storage-level.ts";
import type { RddNode } from "./lineage.ts";

export interface Slice {
  readonly rdd: RddNode;
  readonly partition: number;
}

export interface Read extends Slice {
  /** Spark counts a replica, a migrated block or a remote read at its serialized size. */
  readonly serialized: boolean;
}

/** Whether a block may be in the cache, and if so whether the task's own executor computed it. */
export type Whereabouts = (slice: Slice) => "here" | "elsewhere" | undefined;

export interface Reading {
  readonly reads: Read[];
  /** Persisted partitions, inputs before what is made of them. */
  readonly computes: Slice[];
  readonly files: Slice[];
  /** The blocks that it assumes were not in the cache after all. */
  readonly missed: readonly number[];
  /** A cartesian product reads its right side once for each record on its left, so its bytes say nothing. */
  rereads: boolean;
}

export const keyOf = ({ rdd, partition }: Slice): number => rdd.id * MAX_LOGGED_PARTITIONS + partition;

/** What a task does if exactly the blocks that `whereabouts` allows, less `missed`, are there. */
export function walk(top: Slice, whereabouts: Whereabouts, missed: readonly number[]): Reading {
  const reading: Reading = { reads: [], computes: [], files: [], missed, rereads: false };
  let visits = 0;
  const visit = (slice: Slice): void => {
    const { rdd, partition } = slice;
    // Diamonds of unpersisted RDDs double the work at each level, for us as for Spark.
    if (partition >= rdd.partitions || ++visits > 100_000) return;
    const persisted = rdd.level !== null;
    const justComputed =
      persisted && reading.computes.some((other) => other.rdd === rdd && other.partition === partition);
    const where = justComputed ? "here" : persisted && !missed.includes(keyOf(slice)) ? whereabouts(slice) : undefined;
    if (where)
      return void reading.reads.push({
        rdd,
        partition,
        serialized: where === "elsewhere" && isDeserialized(rdd.level ?? LEVELS.NONE),
      });
    if (rdd.readsFiles) reading.files.push(slice);
    if (rdd.dependency === "cartesian") reading.rereads = true;
    for (const [parent, index] of parentPartitions(rdd, rdd.parents, partition))
      visit({ rdd: parent, partition: index });
    if (persisted) reading.computes.push(slice);
  };
  visit(top);
  return reading;
}
