// What it takes to compute each partition and to write each map output.

import type { Rdd, Shuffle } from "../../protocol/lineage.ts";
import { getOrInsert } from "../../support/maps.ts";
import { meanOf } from "./estimates.ts";
import type { ReadTrace } from "./reads.ts";
import { unknownFor } from "./sizes.ts";
import type { TaskTrace, Work } from "./tasks.ts";
import type { Slice } from "./walk.ts";

/** Of the tasks that cached and wrote nothing, in the stages that end in one RDD. */
interface PlainTasks {
  tasks: number;
  timeMs: number;
}

/** By partition, the most execution memory that a task needed. */
class ExecutionNeeds {
  private readonly byId = new Map<number, Float64Array>();

  add(id: number, { stage, partition, executionBytes }: Work): void {
    const needs = getOrInsert(this.byId, id, () => unknownFor(stage.top.partitions));
    needs[partition] = Math.max(needs[partition] || 0, executionBytes);
  }

  /** A partition that no task finished takes the mean. */
  of(id: number): number[] {
    const needs = this.byId.get(id) ?? [0];
    const mean = Math.round(meanOf(needs) ?? 0);
    return Array.from(needs, (bytes) => (Number.isNaN(bytes) ? mean : bytes));
  }
}

export class TaskCosts {
  private readonly partitionMs = new Map<number, Float64Array>();
  private readonly plain = new Map<number, PlainTasks>();
  private readonly rddNeeds = new ExecutionNeeds();
  private readonly shuffleNeeds = new ExecutionNeeds();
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
    const { tasks = 0, timeMs = 0 } = this.plain.get(id) ?? {};
    const times = this.partitionMs.get(id);
    const meanMs = meanOf(times ?? []) ?? timeMs / Math.max(1, tasks);
    return {
      timesMs: Array.from(times ?? [meanMs], (ms) => Math.round(Number.isNaN(ms) ? meanMs : ms)),
      executionBytes: this.rddNeeds.of(id),
    };
  }

  ofShuffle(id: number): Pick<Shuffle, "sizes" | "timesMs" | "executionBytes"> {
    const { sizes = [], timesMs = [] } = this.outputs.get(id) ?? {};
    const filled = (values: number[]): number[] =>
      Array.from(values, (value: number | undefined) => Math.round(value ?? 0));
    return { sizes: filled(sizes), timesMs: filled(timesMs), executionBytes: this.shuffleNeeds.of(id) };
  }

  private add(work: Work, computes: readonly Slice[]): void {
    const { stage, partition, durationMs, shuffleBytes } = work;
    const { top, writes } = stage;
    // A log does not say which operator took the memory, so it goes to the last, which every such task runs.
    if (writes === undefined) this.rddNeeds.add(top.id, work);
    else this.shuffleNeeds.add(writes, work);
    const made = computes.length + Number(writes !== undefined);
    // Nor does it say how a task's time divides, so each thing that it made gets an equal share.
    const shareMs = durationMs / Math.max(1, made);
    for (const { rdd, partition: each } of computes)
      getOrInsert(this.partitionMs, rdd.id, () => unknownFor(rdd.partitions))[each] = shareMs;
    if (writes !== undefined) {
      const outputs = getOrInsert(this.outputs, writes, () => ({ sizes: [], timesMs: [] }));
      outputs.sizes[partition] = shuffleBytes;
      outputs.timesMs[partition] = shareMs;
    }
    if (made > 0) return;
    const plain = getOrInsert(this.plain, top.id, () => ({ tasks: 0, timeMs: 0 }));
    plain.tasks++;
    plain.timeMs += durationMs;
  }
}
