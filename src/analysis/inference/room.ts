// What the passes do to keep within memory.

import type { Holdings } from "../../cluster/cluster-image.ts";
import { sum } from "../../support/numbers.ts";
import type { Lineage } from "./lineage.ts";

/** Throws unless there is memory to go on with, once `bytes` more are taken. */
export type CheckRoom = (bytes?: number) => void;

/** A check takes about as long as a pass does over one step. */
const STEPS_PER_CHECK = 64;

/** For each partition of a cached RDD, and of any other while a pass is at it. */
const [CACHED_PARTITION_BYTES, PARTITION_BYTES] = [100, 32];

/** A short log can have RDDs of millions of partitions, and the lists for those are made all at once. */
export function bytesForPartitions({ rdds, reshapes }: Lineage): number {
  const cached = new Set(reshapes.filter(({ shape }) => shape.level !== null).map(({ shape }) => shape.id));
  const most = [...rdds.values()].reduce((found, { partitions }) => Math.max(found, partitions), 0);
  return (
    CACHED_PARTITION_BYTES * sum(Array.from(cached, (id) => rdds.get(id)?.partitions ?? 0)) + PARTITION_BYTES * most
  );
}

/** With its process, its endpoints and its saved form. */
const [EXECUTOR_BYTES, BLOCK_BYTES] = [10_000, 200];

/** For the cluster that will be built, which one line of a log can add much to. */
export const bytesForCluster = (executors: readonly Holdings[]): number =>
  sum(executors.map(({ blocks }) => EXECUTOR_BYTES + blocks.size * BLOCK_BYTES));

/** For a pass to call at each step. */
export function atIntervals(checkRoom: CheckRoom): () => void {
  let steps = 0;
  return () => {
    if (++steps % STEPS_PER_CHECK === 0) checkRoom();
  };
}
