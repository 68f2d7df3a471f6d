// How long a stage's tasks take, and the original with other times for them.

import type { JobStep } from "../../cluster/workload.ts";
import { ofPartition, type Rdd } from "../../protocol/lineage.ts";
import { sum } from "../../support/numbers.ts";
import type { Original } from "../replay/original.ts";
import type { StageRun } from "./program.ts";

export type Retime = (timesMs: readonly number[]) => readonly number[];

const ownTimes = ({ writes, job }: StageRun): readonly number[] => writes?.timesMs ?? job.costs?.timesMs ?? [];

/** Without the RDDs that have a time of their own, which in a log are the cached ones. */
export const ownWorkMs = (stage: StageRun): number =>
  sum(stage.partitions.map((partition) => ofPartition(ownTimes(stage), partition)));

export const computingMs = ({ timesMs }: Rdd, partitions: readonly number[]): number =>
  sum(partitions.map((partition) => ofPartition(timesMs, partition)));

/** An RDD that is partitioned otherwise than the stage is shared out evenly. */
export function taskTimesOf(stage: StageRun): number[] {
  const { top, partitions, computes } = stage;
  const timed = [...computes].filter(([{ timesMs }]) => timesMs.some((ms) => ms > 0));
  const isAligned = ([rdd]: [Rdd, unknown]): boolean => rdd.partitions === top.partitions;
  const lists = [ownTimes(stage), ...timed.filter(isAligned).map(([{ timesMs }]) => timesMs)];
  const sharedMs = sum(timed.filter((each) => !isAligned(each)).map(([rdd, some]) => computingMs(rdd, some)));
  return partitions.map((at) => sum(lists.map((list) => ofPartition(list, at))) + sharedMs / partitions.length);
}

/** With `andRdds`, the times of the RDDs that they compute change too. */
export function retimed(original: Original, changes: ReadonlyMap<StageRun, Retime>, andRdds = false): Original {
  const [rdds, shuffles] = [new Map(original.rdds), new Map(original.shuffles)];
  const jobs = new Map<unknown, JobStep>();
  for (const [{ writes, job, computes }, retime] of changes) {
    const whole = (timesMs: readonly number[]): number[] => retime(timesMs).map((ms) => Math.round(ms));
    if (writes) shuffles.set(writes.id, { ...writes, timesMs: whole(writes.timesMs) });
    else if (job.costs) jobs.set(job, { ...job, costs: { ...job.costs, timesMs: whole(job.costs.timesMs) } });
    for (const { id, timesMs } of andRdds ? computes.keys() : [])
      rdds.set(id, { ...(rdds.get(id) as Rdd), timesMs: whole(timesMs) });
  }
  return { ...original, rdds, shuffles, steps: original.steps.map((step) => jobs.get(step) ?? step) };
}
