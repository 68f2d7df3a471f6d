// What it takes to compute each partition and to write each map output.

import type { Rdd, Shuffle } from "../../protocol/lineage.ts";
import { getOrInsert } from "../../support/maps.ts";
import { meanOf } from "./estimates.ts";
import type { ReadTrace } from "./reads.ts";
import { unknownFor } from "./sizes.ts";
import type { TaskTrace, Work } from "./tasks.ts";
import type { Slice } from "./walk.ts";

/** Of the tasks of the stages that end in one RDD. */
interface StageTotals {
  tasks: number;
  executionBytes: number;
  /** Those that cached and wrote nothing. */
  plainTasks: number;
  plainMs: number;
}

export class TaskCosts {
  private readonly partitionMs = new Map<number, Float64Array>();
  private readonly totals = new Map<number, StageTotals>();
  private readonly outputs = new Map<number, { sizes: number[]; timesMs: number[] }>();

  constructor({ works }: TaskTrace, { uses }: ReadTrace) {
    for (const work of works) this.add(work, uses.get(work)?.computes ?? []);
  }

  /** The partitions of a persisted RDD that some task computed. */
  computedPartitions(rddId: number): number[] {
    const times = this.partitionMs.get(rddId) ?? [];
    return [...times.keys()].filter((partition) => !Number.isNaN(times[partition]));
  }

  ofRdd(id: number): Pick<Rdd, "timesMs" | "executionBytes"> {
    const { tasks = 0, executionBytes = 0, plainTasks = 0, plainMs = 0 } = this.totals.get(id) ?? {};
    const times = this.partitionMs.get(id);
    const meanMs = meanOf(times ?? []) ?? plainMs / Math.max(1, plainTasks);
    return {
      timesMs: Array.from(times ?? [meanMs], (ms) => Math.round(Number.isNaN(ms) ? meanMs : ms)),
      executionBytes: Math.round(executionBytes / Math.max(1, tasks)),
    };
  }

  ofShuffle(id: number): Pick<Shuffle, "sizes" | "timesMs"> {
    const { sizes = [], timesMs = [] } = this.outputs.get(id) ?? {};
    const filled = (values: number[]): number[] =>
      Array.from(values, (value: number | undefined) => Math.round(value ?? 0));
    return { sizes: filled(sizes), timesMs: filled(timesMs) };
  }

  private add(
    { stage: { top, writes }, partition, durationMs, shuffleBytes, executionBytes }: Work,
    computes: readonly Slice[],
  ): void {
    const made = computes.length + Number(writes !== undefined);
    // A log does not say how a task's time divides, so each thing that it made gets an equal share.
    const shareMs = durationMs / Math.max(1, made);
    for (const { rdd, partition: each } of computes)
      getOrInsert(this.partitionMs, rdd.id, () => unknownFor(rdd.partitions))[each] = shareMs;
    if (writes !== undefined) {
      const outputs = getOrInsert(this.outputs, writes, () => ({ sizes: [], timesMs: [] }));
      outputs.sizes[partition] = shuffleBytes;
      outputs.timesMs[partition] = shareMs;
    }
    const totals = getOrInsert(this.totals, top.id, () => ({ tasks: 0, executionBytes: 0, plainTasks: 0, plainMs: 0 }));
    totals.tasks++;
    totals.executionBytes += executionBytes;
    if (made > 0) return;
    totals.plainTasks++;
    totals.plainMs += durationMs;
  }
}
