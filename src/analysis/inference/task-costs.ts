// The memory that it takes to compute each partition, and the size of each map output.

import type { Conditions, Paging } from "../../cluster/conditions.ts";
import type { PagedNeed } from "../../cluster/storage/memory-pages.ts";
import { brief, type Rdd, type Shuffle } from "../../protocol/lineage.ts";
import { getOrInsert } from "../../support/maps.ts";
import { mean } from "../../support/numbers.ts";
import type { ExecutionMemory } from "./execution-memory.ts";
import { unknownFor } from "./sizes.ts";
import type { TaskTrace, Work } from "./tasks.ts";

/** By partition, the most execution memory that a task needed. */
class ExecutionNeeds {
  private readonly byId = new Map<number, Record<keyof PagedNeed, Float64Array>>();

  add(id: number, { stage, partition }: Work, need: PagedNeed): void {
    const unknown = (): Float64Array => unknownFor(stage.top.partitions);
    const needs = getOrInsert(this.byId, id, () => ({ bytes: unknown(), pages: unknown(), dataBytes: unknown() }));
    needs.bytes[partition] = Math.max(needs.bytes[partition] || 0, need.bytes);
    needs.pages[partition] = Math.max(needs.pages[partition] || 0, need.pages);
    needs.dataBytes[partition] = Math.max(needs.dataBytes[partition] || 0, need.dataBytes);
  }

  /** A partition that no task finished takes the mean. */
  of(id: number, figure: keyof PagedNeed = "bytes"): number[] {
    const needs = this.byId.get(id)?.[figure] ?? [0];
    const usual = Math.round(mean(needs) ?? 0);
    return Array.from(needs, (bytes) => (Number.isNaN(bytes) ? usual : bytes));
  }

  get paging(): Map<number, Paging> {
    const paged = [...this.byId].filter(([, { pages }]) => pages.some((count) => count > 0));
    return new Map(
      paged.map(([id]) => [id, { pages: brief(this.of(id, "pages")), dataBytes: brief(this.of(id, "dataBytes")) }]),
    );
  }
}

export class TaskCosts {
  private readonly rddNeeds = new ExecutionNeeds();
  private readonly shuffleNeeds = new ExecutionNeeds();
  private readonly outputSizes = new Map<number, number[]>();

  constructor(
    { works }: TaskTrace,
    private readonly memory: ExecutionMemory,
  ) {
    for (const work of works) this.add(work);
  }

  get paging(): Conditions["paging"] {
    return { pageBytes: this.memory.pageBytes, rdds: this.rddNeeds.paging, shuffles: this.shuffleNeeds.paging };
  }

  ofRdd(id: number): Pick<Rdd, "executionBytes"> {
    return { executionBytes: this.rddNeeds.of(id) };
  }

  ofShuffle(id: number): Pick<Shuffle, "sizes" | "executionBytes"> {
    const sizes = Array.from(this.outputSizes.get(id) ?? [], (size: number | undefined) => size ?? 0);
    return { sizes, executionBytes: this.shuffleNeeds.of(id) };
  }

  private add(work: Work): void {
    const { stage, partition, shuffleBytes } = work;
    const { top, writes } = stage;
    // A log does not say which operator took the memory, so it goes to the last, which every such task runs.
    const needs = writes === undefined ? this.rddNeeds : this.shuffleNeeds;
    needs.add(writes ?? top.id, work, this.memory.needOf(work));
    if (writes !== undefined) getOrInsert(this.outputSizes, writes, () => [])[partition] = shuffleBytes;
  }
}
