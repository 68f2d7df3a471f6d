// What it takes to compute each partition and to write each map output.

import type { Conditions, Paging } from "../../cluster/conditions.ts";
import type { PagedNeed } from "../../cluster/storage/memory-pages.ts";
import { brief, type Rdd, type Shuffle } from "../../protocol/lineage.ts";
import { getOrInsert } from "../../support/maps.ts";
import { meanOf } from "./estimates.ts";
import type { ExecutionMemory } from "./execution-memory.ts";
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
  private readonly byId = new Map<number, Record<keyof PagedNeed, Float64Array>>();

  add(id: number, { stage, partition }: Work, need: PagedNeed): void {
    const unknown = (): Float64Array => unknownFor(stage.top.partitions);
    const needs = getOrInsert(this.byId, id, () => ({ bytes: unknown(), pages: unknown(), dataBytes: unknown() }));
    for (const figure of ["bytes", "pages", "dataBytes"] as const)
      needs[figure][partition] = Math.max(needs[figure][partition] || 0, need[figure]);
  }

  /** A partition that no task finished takes the mean. */
  of(id: number, figure: keyof PagedNeed = "bytes"): number[] {
    const needs = this.byId.get(id)?.[figure] ?? [0];
    const mean = Math.round(meanOf(needs) ?? 0);
    return Array.from(needs, (bytes) => (Number.isNaN(bytes) ? mean : bytes));
  }

  get paging(): Map<number, Paging> {
    const paged = [...this.byId].filter(([, { pages }]) => pages.some((count) => count > 0));
    return new Map(
      paged.map(([id]) => [id, { pages: brief(this.of(id, "pages")), dataBytes: brief(this.of(id, "dataBytes")) }]),
    );
  }
}

export class TaskCosts {
  private readonly partitionMs = new Map<number, Float64Array>();
  private readonly plain = new Map<number, PlainTasks>();
  private readonly rddNeeds = new ExecutionNeeds();
  private readonly shuffleNeeds = new ExecutionNeeds();
  private readonly outputs = new Map<number, { sizes: number[]; timesMs: number[] }>();

  constructor(
    { works }: TaskTrace,
    { uses }: ReadTrace,
    private readonly memory: ExecutionMemory,
  ) {
    for (const work of works) this.add(work, uses.get(work)?.computes ?? []);
  }

  get paging(): Conditions["paging"] {
    return { pageBytes: this.memory.pageBytes, rdds: this.rddNeeds.paging, shuffles: this.shuffleNeeds.paging };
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
    const needs = writes === undefined ? this.rddNeeds : this.shuffleNeeds;
    needs.add(writes ?? top.id, work, this.memory.needOf(work));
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
