// What an application's steps ask for, had every cache kept all its blocks: the stages, and what each computes and reads.

import type { JobStep, RddShape } from "../../cluster/workload.ts";
import { ofPartition, parentPartitions, type Rdd, type Shuffle } from "../../protocol/lineage.ts";
import { getOrInsert, pushTo } from "../../support/maps.ts";
import { bareShape } from "../inference/lineage.ts";
import type { Original } from "../replay/original.ts";
import type { Action } from "./actions.ts";

export interface StageRun {
  /** The log's. */
  readonly id: number | undefined;
  readonly job: JobStep;
  readonly action: Action;
  /** The place of its job among the steps. */
  readonly at: number;
  readonly top: Rdd;
  readonly writes: Shuffle | null;
  readonly partitions: readonly number[];
  /** With the partitions of each. An RDD comes before its parents. */
  readonly computes: Map<Rdd, readonly number[]>;
}

/** An RDD, from its first block to its unpersist. */
export interface Cache {
  readonly rdd: Rdd;
  /** How often each partition that it holds was used. */
  readonly uses: Map<number, number>;
  /** Each with the bytes that it added. */
  readonly fills: { readonly stage: StageRun; readonly bytes: number }[];
  readonly first: StageRun;
  last: StageRun;
  /** Whether any stage found a block of it, which is how a log shows sizes. */
  wasRead: boolean;
  /** The place of its unpersist among the steps. */
  droppedAt: number;
}

export interface Program {
  readonly stages: readonly StageRun[];
  readonly caches: readonly Cache[];
  /** By job, the place among the steps at which it had ended. */
  readonly ends: ReadonlyMap<number, number>;
  /** By RDD, the stages that compute some of it. */
  readonly computers: ReadonlyMap<number, readonly StageRun[]>;
  readonly checkpointed: ReadonlySet<number>;
}

export function programOf(original: Original, actionOf: (job: number) => Action): Program {
  const walker = new Walker(original);
  for (const [at, step] of original.steps.entries()) {
    if (step.step === "shape") walker.reshape(step.shape);
    else if (step.step === "unpersist") walker.unpersist(step.rdd, at);
    else if (step.step === "await") walker.ends.set(step.job, at);
    else if (step.step === "job") walker.run({ job: step, at, action: actionOf(step.job) });
  }
  return walker;
}

type Submission = Pick<StageRun, "job" | "at" | "action">;

/** Diamonds of unpersisted RDDs double the work at each level. */
const MOST_VISITS = 10_000;

class Walker implements Program {
  readonly stages: StageRun[] = [];
  readonly caches: Cache[] = [];
  readonly ends = new Map<number, number>();
  readonly computers = new Map<number, StageRun[]>();
  readonly checkpointed = new Set<number>();
  private readonly rdds = new Map<number, Rdd>();
  private readonly held = new Map<number, Cache>();
  private readonly written = new Set<number>();

  constructor(private readonly original: Original) {}

  reshape(shape: RddShape): void {
    this.rdds.set(shape.id, { ...this.rdd(shape.id), ...shape });
    if (shape.checkpoint !== "none") this.checkpointed.add(shape.id);
  }

  unpersist(id: number, at: number): void {
    const cache = this.held.get(id);
    if (cache) cache.droppedAt = at;
    this.held.delete(id);
  }

  run(submission: Submission): void {
    const { rdd, partitions, writes } = submission.job;
    const waiting = writes === null ? [this.stageOf(submission, rdd, null, partitions)] : [];
    const require = (id: number): void => {
      const shuffle = this.original.shuffles.get(id);
      if (shuffle === undefined || this.written.has(id)) return;
      this.written.add(id);
      waiting.push(this.stageOf(submission, shuffle.parent, shuffle, null));
    };
    if (writes !== null) require(writes);
    for (const { top, partitions: wanted } of waiting) for (const id of this.shufflesBelow(top, wanted)) require(id);
    // An RDD is made after those that it needs.
    for (const stage of waiting.toReversed().sort((a, b) => a.top.id - b.top.id)) this.compute(stage);
  }

  private stageOf(from: Submission, id: number, writes: Shuffle | null, some: readonly number[] | null): StageRun {
    const top = this.rdd(id);
    const partitions = some ?? Array.from({ length: top.partitions }, (_, partition) => partition);
    const logged = from.job.costs?.stages.find(({ rdd }) => rdd === id);
    return { ...from, id: logged?.stage, top, writes, partitions, computes: new Map() };
  }

  private shufflesBelow(top: Rdd, partitions: readonly number[]): number[] {
    const found: number[] = [];
    this.descend(top, partitions, (rdd, wanted) => {
      const missing = this.missingOf(rdd, wanted);
      if (missing.length > 0) found.push(...rdd.shuffles);
      return missing;
    });
    return found;
  }

  private compute(stage: StageRun): void {
    this.stages.push(stage);
    this.descend(stage.top, stage.partitions, (rdd, wanted) => {
      const missing = this.missingOf(rdd, wanted);
      if (rdd.level !== null) this.use(rdd, stage, wanted, missing);
      const earlier = stage.computes.get(rdd);
      if (missing.length > 0 && !earlier) pushTo(this.computers, rdd.id, stage);
      if (missing.length > 0) stage.computes.set(rdd, earlier ? [...new Set([...earlier, ...missing])] : missing);
      return missing;
    });
  }

  private use(rdd: Rdd, stage: StageRun, wanted: readonly number[], missing: readonly number[]): void {
    const cache = getOrInsert(this.held, rdd.id, () => {
      const made = { rdd, uses: new Map(), fills: [], first: stage, last: stage, wasRead: false, droppedAt: Infinity };
      this.caches.push(made);
      return made;
    });
    // Adaptive execution fills a cache in a job of its own, before the query uses it.
    const onlyFills = stage.action.queries.size > 0 && stage.top === rdd && stage.writes === null && missing.length > 0;
    for (const partition of wanted) cache.uses.set(partition, (cache.uses.get(partition) ?? 0) + Number(!onlyFills));
    const bytes = missing.reduce((total, partition) => total + ofPartition(rdd.sizes, partition), 0);
    if (missing.length > 0) cache.fills.push({ stage, bytes });
    cache.wasRead ||= missing.length < wanted.length;
    cache.last = stage;
  }

  private missingOf({ id, level }: Rdd, wanted: readonly number[]): readonly number[] {
    const cache = level === null ? undefined : this.held.get(id);
    return cache ? wanted.filter((partition) => !cache.uses.has(partition)) : wanted;
  }

  /** `visit` returns the partitions that have to be computed. */
  private descend(
    top: Rdd,
    partitions: readonly number[],
    visit: (rdd: Rdd, wanted: readonly number[]) => readonly number[],
  ): void {
    const waiting: [Rdd, readonly number[]][] = [[top, partitions]];
    for (const [rdd, wanted] of waiting) {
      const missing = visit(rdd, wanted);
      if (missing.length === 0 || waiting.length > MOST_VISITS) continue;
      const parents = rdd.parents.map((id) => this.rdd(id));
      if (rdd.dependency === "one-to-one") for (const parent of parents) waiting.push([parent, missing]);
      else waiting.push(...partitionsBelow(rdd, parents, missing));
    }
  }

  private rdd(id: number): Rdd {
    return getOrInsert(this.rdds, id, () => ({ ...(this.original.rdds.get(id) as Rdd), ...bareShape(id) }));
  }
}

function partitionsBelow(rdd: Rdd, parents: readonly Rdd[], partitions: readonly number[]): Map<Rdd, number[]> {
  const found = new Map<Rdd, number[]>();
  for (const partition of partitions)
    for (const [parent, index] of parentPartitions(rdd, parents, partition)) pushTo(found, parent, index);
  return found;
}
