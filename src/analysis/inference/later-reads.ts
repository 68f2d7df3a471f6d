// The shuffles that the jobs still to end at a moment will read.

import type { Holdings, OutputImage } from "../../cluster/cluster-image.ts";
import type { RddShape } from "../../cluster/workload.ts";
import { rddBlockId } from "../../protocol/block-id.ts";
import type { AppStatus } from "../../status/app-status.ts";
import type { Instant } from "../../status/instant.ts";
import { groupBy } from "../../support/maps.ts";
import type { Lineage } from "./lineage.ts";

interface Present {
  readonly executors: readonly Holdings[];
  readonly outputs: readonly OutputImage[];
}

/** A job reads no further back than an RDD that is wholly cached, or a shuffle that has all its outputs. */
export function shufflesReadAfter({ seq }: Instant, status: AppStatus, lineage: Lineage, present: Present): number[] {
  const shapes = new Map<number, RddShape>();
  for (const each of lineage.reshapes)
    if (each.seq <= seq || !shapes.has(each.shape.id)) shapes.set(each.shape.id, each.shape);
  const cached = new Set(present.executors.flatMap(({ blocks }) => [...blocks.keys()]));
  const outputs = groupBy(present.outputs, ({ shuffleId }) => shuffleId);
  const parents = new Map(lineage.shuffles.map(({ id, parent }) => [id, parent]));
  const partitionsOf = (rdd: number): number => lineage.rdds.get(rdd)?.partitions ?? 0;
  const isWhollyCached = (rdd: number): boolean => {
    let partition = 0;
    while (cached.has(rddBlockId(rdd, partition))) partition++;
    return partition >= partitionsOf(rdd);
  };

  const toCome = [...status.jobs.byId.values()].filter(({ ended }) => ended === null || ended.seq > seq);
  const reached = new Set(toCome.map(({ summary }) => summary.rdd));
  const read = new Set(toCome.flatMap(({ summary }) => lineage.mapStageJobs.get(summary.job) ?? []));
  for (const rdd of reached) {
    const shape = shapes.get(rdd);
    if (shape === undefined || isWhollyCached(rdd)) continue;
    for (const parent of shape.parents) reached.add(parent);
    for (const shuffle of shape.shuffles) {
      read.add(shuffle);
      const parent = parents.get(shuffle) as number;
      if ((outputs.get(shuffle)?.length ?? 0) < partitionsOf(parent)) reached.add(parent);
    }
  }
  return [...read];
}
