// How a task's time divides between the cached partitions that it computed and its stage's own work.

import { getOrInsert, groupBy, pushTo } from "../../support/maps.ts";
import { mean, median } from "../../support/numbers.ts";
import type { LoggedStage, RddNode } from "./lineage.ts";
import type { Overheads } from "./overheads.ts";
import type { ReadTrace } from "./reads.ts";
import { unknownFor } from "./sizes.ts";
import type { TaskTrace, Work } from "./tasks.ts";

/** The most of a task that is taken for its stage's own work: on the evidence of like tasks, and of any others. */
const [MOST_BY_LIKE_TASKS, MOST_BY_OTHERS] = [0.95, 0.5];

/** Stages that run the same code. */
const kindOf = ({ data, top }: LoggedStage): string => `${data.name} ${top.name}`;

/** A partition that no task finished takes the mean. */
function filled(times: Float64Array | undefined, otherwiseMs = 0): number[] {
  const meanMs = mean(times ?? []) ?? otherwiseMs;
  return Array.from(times ?? [meanMs], (ms) => Math.round(Number.isNaN(ms) ? meanMs : ms));
}

/** The mean time of each stage's tasks that only read a cached RDD. */
class Readers {
  lightestMs = Infinity;
  private readonly byStage = new Map<LoggedStage, number>();
  private readonly byKind = new Map<string, number[]>();
  private readonly usual = new Map<string, number>();

  add(stage: LoggedStage, meanMs: number): void {
    this.lightestMs = Math.min(this.lightestMs, meanMs);
    this.byStage.set(stage, meanMs);
    pushTo(this.byKind, kindOf(stage), meanMs);
  }

  /** In this stage, or else in those of its kind. Ask only once all have been added. */
  likeMs(stage: LoggedStage): number | undefined {
    const kind = kindOf(stage);
    const alike = this.byKind.get(kind);
    return this.byStage.get(stage) ?? (alike && getOrInsert(this.usual, kind, () => median(alike) as number));
  }
}

export class TaskTimes {
  private readonly partitionMs = new Map<number, Float64Array>();
  private readonly byShuffle = new Map<number, Float64Array>();
  private readonly byJob = new Map<number, Float64Array>();
  /** The latest job that ended in each RDD. */
  private readonly lastJobs = new Map<number, number>();
  /** By cached RDD. */
  private readonly readers = new Map<number, Readers>();

  constructor(
    { works }: TaskTrace,
    private readonly trace: ReadTrace,
    private readonly overheads: Overheads,
  ) {
    const byStage = groupBy(works, ({ stage }) => stage);
    for (const [stage, ofStage] of byStage) this.noteReaders(stage, ofStage);
    for (const [stage, ofStage] of byStage) this.timeComputations(stage, ofStage);
    for (const [stage, ofStage] of byStage) this.timeOwnWork(stage, ofStage);
  }

  /** The partitions of a persisted RDD that some task computed. */
  computedPartitions(rddId: number): number[] {
    const times = this.partitionMs.get(rddId) ?? [];
    return [...times.keys()].filter((partition) => !Number.isNaN(times[partition]));
  }

  /** An action that the log does not have takes as long as the lightest that read the RDD. */
  ofRdd(id: number): { timesMs: number[]; actionTimesMs: number[] } {
    const action = this.byJob.get(this.lastJobs.get(id) ?? -1);
    return { timesMs: filled(this.partitionMs.get(id)), actionTimesMs: filled(action, this.lightestReaderMs(id)) };
  }

  ofShuffle(id: number): number[] {
    return filled(this.byShuffle.get(id));
  }

  ofJob(id: number): number[] {
    return filled(this.byJob.get(id));
  }

  private timeOf({ durationMs, seq }: Work): number {
    return Math.max(0, durationMs + (this.overheads.extraMs[seq] as number));
  }

  private computedBy(work: Work) {
    return this.trace.useOf(work)?.computes ?? [];
  }

  private lightestReaderMs(id: number): number | undefined {
    return this.readers.get(id)?.lightestMs;
  }

  private noteReaders(stage: LoggedStage, works: readonly Work[]): void {
    const plain = works.filter((work) => this.computedBy(work).length === 0);
    const read = new Set<number>();
    for (const work of plain) for (const { rdd } of this.trace.useOf(work)?.reads ?? []) read.add(rdd.id);
    const meanMs = mean(plain.map((work) => this.timeOf(work))) ?? 0;
    for (const id of read) getOrInsert(this.readers, id, () => new Readers()).add(stage, meanMs);
  }

  /** A partition takes the least that it did, as the first time also warms up the JVM. Several that one task made get equal shares, as a log shows no more. */
  private timeComputations(stage: LoggedStage, works: readonly Work[]): void {
    const computing = works.filter((work) => this.computedBy(work).length > 0);
    const share = 1 - this.ownShare(stage, computing);
    for (const work of computing) {
      const made = this.computedBy(work);
      for (const { rdd, partition } of made) {
        const times = getOrInsert(this.partitionMs, rdd.id, () => unknownFor(rdd.partitions));
        const ms = Math.floor((this.timeOf(work) * share) / made.length);
        if (!((times[partition] as number) <= ms)) times[partition] = ms;
      }
    }
  }

  /** Tasks that found the block in the cache show what is left when it need not be computed. */
  private ownShare(stage: LoggedStage, computing: readonly Work[]): number {
    const last = computing[0] && this.computedBy(computing[0]).at(-1)?.rdd;
    if (last === undefined || (last.id === stage.top.id && stage.writes === undefined)) return 0;
    const wholeMs = Math.max(1, mean(computing.map((work) => this.timeOf(work))) ?? 0);
    const likeMs = this.readers.get(last.id)?.likeMs(stage);
    if (likeMs !== undefined) return Math.min(MOST_BY_LIKE_TASKS, likeMs / wholeMs);
    // A stage that ends in the cached RDD does nothing of its own but write.
    const writingMs =
      last.id === stage.top.id ? mean(computing.flatMap(({ clues }) => clues?.shuffleWriteMs ?? [])) : undefined;
    return Math.min(MOST_BY_OTHERS, (writingMs ?? this.lightestReaderMs(last.id) ?? Infinity) / wholeMs);
  }

  private timeOwnWork(stage: LoggedStage, works: readonly Work[]): void {
    const { top, writes, data } = stage;
    const blank = (): Float64Array => unknownFor(top.partitions);
    const times =
      writes === undefined ? getOrInsert(this.byJob, data.jobId, blank) : getOrInsert(this.byShuffle, writes, blank);
    if (writes === undefined) this.lastJobs.set(top.id, data.jobId);
    const passing = uncachedIn(top).filter(({ id }) => this.partitionMs.has(id));
    const msOf = ({ id }: RddNode, partition: number): number => this.partitionMs.get(id)?.[partition] || 0;
    for (const work of works) {
      let computingMs = 0;
      for (const { rdd, partition } of this.computedBy(work)) computingMs += msOf(rdd, partition);
      for (const rdd of passing) computingMs += msOf(rdd, work.partition);
      times[work.partition] = Math.max(0, this.timeOf(work) - computingMs);
    }
  }
}

/** What every task of a stage computes. An RDD among them may be persisted earlier or later, and so have a time. */
function uncachedIn(top: RddNode): RddNode[] {
  const found = new Set(top.level === null ? [top] : []);
  for (const { parents } of found) for (const parent of parents) if (parent.level === null) found.add(parent);
  return [...found];
}
