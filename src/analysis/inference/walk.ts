// What a task reads and computes, given which blocks are there.
import { MAX_LOGGED_PARTITIONS, parentPartitions } from "../../protocol/lineage.ts";
import { isDeserialized, useDisk } from "../../protocol/storage-level.ts";
import type { RddNode } from "./lineage.ts";

export interface Slice {
  readonly rdd: RddNode;
  readonly partition: number;
}

export interface Read extends Slice {
  /** Spark counts a replica, a migrated block or a remote read at its serialized size. */
  readonly serialized: boolean;
  /** Whether it could go to disk on an executor that is still there, so that nothing would drop it. */
  readonly isSafe: boolean;
}

/** With how many of the task's fetches, and of its reads of files and blocks, went into it. */
export interface Computed extends Slice {
  readonly fetches: number;
  readonly inputs: number;
}

/** Where a block may be in the cache. */
export interface Place {
  /** Whether the task's own executor computed it. */
  readonly isLocal: boolean;
  /** False if its executor has gone, or was still computing it when the task began. */
  readonly isSure: boolean;
}

export type Whereabouts = (slice: Slice) => Place | undefined;

const JUST_COMPUTED: Place = { isLocal: true, isSure: true };

/** Diamonds of unpersisted RDDs double the work at each level, for us as for Spark. */
const MOST_VISITS = 100_000;

/** A persisted partition that is computed once its parents are. */
interface Begun extends Slice {
  readonly fetchesBefore: number;
  readonly inputsBefore: number;
}

export interface Reading {
  readonly reads: Read[];
  /** Persisted partitions, inputs before what is made of them. */
  readonly computes: Computed[];
  readonly files: Slice[];
  /** The partitions that it fetches from shuffles. */
  readonly fetches: Slice[];
  /** The blocks that it assumes were not in the cache after all. */
  readonly missed: readonly number[];
  /** A cartesian product reads its right side once for each record on its left, so its bytes say nothing. */
  rereads: boolean;
}

export const inputCount = ({ reads, files }: Reading): number => reads.length + files.length;

export const keyOf = ({ rdd, partition }: Slice): number => rdd.id * MAX_LOGGED_PARTITIONS + partition;

/**
 * What a task does if exactly the blocks that `whereabouts` allows, less `missed`, are there. It finds one that it has
 * just computed too, unless that `isRefused`.
 */
export function walk(top: Slice, whereabouts: Whereabouts, missed: readonly number[], isRefused = false): Reading {
  const reading: Reading = { reads: [], computes: [], files: [], fetches: [], missed, rereads: false };
  const { reads, computes, files, fetches } = reading;
  // A lineage can be deeper than the call stack.
  const pending: (Slice | Begun)[] = [top];
  let justComputed: Set<number> | undefined;
  for (let visits = 0, slice; (slice = pending.pop()); ) {
    const { rdd, partition } = slice;
    if ("fetchesBefore" in slice) {
      const inputs = inputCount(reading) - slice.inputsBefore;
      computes.push({ rdd, partition, fetches: fetches.length - slice.fetchesBefore, inputs });
      if (!isRefused && pending.length > 0) (justComputed ??= new Set()).add(keyOf(slice));
      continue;
    }
    if (partition >= rdd.partitions || ++visits > MOST_VISITS) continue;
    const { level } = rdd;
    if (level !== null) {
      const key = keyOf(slice);
      const place = justComputed?.has(key) ? JUST_COMPUTED : missed.includes(key) ? undefined : whereabouts(slice);
      if (place) {
        const serialized = !place.isLocal && isDeserialized(level);
        reads.push({ rdd, partition, serialized, isSafe: place.isSure && useDisk(level) });
        continue;
      }
      pending.push({ rdd, partition, fetchesBefore: fetches.length, inputsBefore: inputCount(reading) });
    }
    if (rdd.readsFiles) files.push(slice);
    if (rdd.shuffles.length > 0) fetches.push(slice);
    if (rdd.dependency === "cartesian") reading.rereads = true;
    for (const [parent, index] of parentPartitions(rdd, rdd.parents, partition).reverse())
      pending.push({ rdd: parent, partition: index });
  }
  return reading;
}
