// Which cached blocks each task read, and which it computed.

import { isRdd, ownerOf, partitionOf } from "../../protocol/block-id.ts";
import type { Conf } from "../../protocol/settings.ts";
import { LEVELS, replicationOf, useDisk, useMemory } from "../../protocol/storage-level.ts";
import { AppStatus } from "../../status/app-status.ts";
import type { BlockChange } from "../../status/block-history.ts";
import type { ExecutorSummary } from "../../status/executor-table.ts";
import { getOrInsert, pushTo } from "../../support/maps.ts";
import type { Lineage, RddNode } from "./lineage.ts";
import { interleave, isGoneBy, leftGracefully, type Milestone } from "./milestones.ts";
import { SizeBook } from "./sizes.ts";
import type { TaskTrace, Work } from "./tasks.ts";
import type { Slice, Whereabouts } from "./walk.ts";

export interface CacheUse {
  readonly reads: readonly Slice[];
  /** Inputs come before what is made of them. */
  readonly computes: readonly Slice[];
  /** For each of those that had been computed before, the executor that did so. */
  readonly computedBefore: readonly ExecutorSummary[];
}

export interface ReadTrace {
  readonly book: SizeBook;
  /** Only for the tasks of stages that have a persisted RDD. */
  readonly uses: ReadonlyMap<Work, CacheUse>;
  /** The blocks that a stage's tasks found to have been dropped. */
  readonly misses: ReadonlyMap<number, readonly Slice[]>;
  /** The persisted RDDs that were computed, as they last were, and the ids of those that were read back. */
  readonly cached: ReadonlyMap<number, RddNode>;
  readonly read: ReadonlySet<number>;
}

/** Without block updates it takes two rounds: a size that shows late in the log explains tasks that came before. */
export function traceReads(
  status: AppStatus,
  milestones: readonly Milestone[],
  lineage: Lineage,
  { works }: TaskTrace,
  conf: Conf,
): ReadTrace {
  const book = new SizeBook();
  const { hasUpdates } = status.blocks;
  const round = (): ReadTrace => {
    const tracer = new Tracer(book, hasUpdates, conf);
    for (const each of interleave(status.blocks.updates(), interleave(milestones, works))) {
      if (each.type === "work") tracer.explain(each);
      else if (each.type === "block") noteSize(book, lineage, each);
      else if (each.type === "unpersist") tracer.computedOn.delete(each.rddId);
    }
    book.solveSums();
    return tracer;
  };
  if (!hasUpdates) round();
  return round();
}

function noteSize(book: SizeBook, { rdds }: Lineage, { block, storageLevel, memSize, diskSize }: BlockChange): void {
  const rdd = isRdd(block) ? rdds.get(ownerOf(block)) : undefined;
  if (rdd === undefined) return;
  // A size counts only when its flag is set: a report of an eviction keeps the old one.
  if (useMemory(storageLevel)) book.of(rdd).sizes[partitionOf(block)] = memSize;
  if (useDisk(storageLevel)) book.of(rdd).diskSizes[partitionOf(block)] = diskSize;
}

class Tracer implements ReadTrace {
  readonly uses = new Map<Work, CacheUse>();
  readonly misses = new Map<number, Slice[]>();
  readonly cached = new Map<number, RddNode>();
  readonly read = new Set<number>();
  /** For each persisted RDD, the executor that last computed each partition. */
  readonly computedOn = new Map<number, (ExecutorSummary | undefined)[]>();
  /** Roughly, the bytes that tasks have cached on each executor. */
  private readonly cachedBytes = new Map<ExecutorSummary, number>();

  constructor(
    readonly book: SizeBook,
    private readonly sizesLogged: boolean,
    private readonly conf: Conf,
  ) {}

  explain(work: Work): void {
    const { book } = this;
    const { stage, partition, executor } = work;
    if (!stage.top.caches) return;
    const isRoomy = (this.cachedBytes.get(executor) ?? 0) + work.bytesRead < executor.onHeap / 2;
    const reading = book.explain(
      { rdd: stage.top, partition },
      work,
      (slice) => this.whereabouts(slice, work),
      isRoomy,
    );
    book.learn(reading, work, this.sizesLogged);
    for (const { rdd } of reading.reads) this.read.add(rdd.id);
    const computedBefore = reading.computes.flatMap((slice) => this.computed(slice, work) ?? []);
    // A list that was pushed to has room for many more, and there is one for each task.
    this.uses.set(work, { reads: reading.reads.slice(), computes: reading.computes.slice(), computedBefore });
  }

  /** A block of an executor that has gone may still be there as a replica, or have migrated. */
  private whereabouts(slice: Slice, { executor, seq }: Work): ReturnType<Whereabouts> {
    const holder = this.computedOn.get(slice.rdd.id)?.[slice.partition];
    if (holder === undefined || (this.sizesLogged && Number.isNaN(this.book.size(slice)))) return undefined;
    if (holder === executor) return "here";
    const level = slice.rdd.level ?? LEVELS.NONE;
    const outlivesHolder = replicationOf(level) > 1 || (this.conf.shuffleService && useDisk(level));
    return !isGoneBy(seq, holder) || outlivesHolder || leftGracefully(holder) ? "elsewhere" : undefined;
  }

  /** Returns who computed it before, if anyone has. */
  private computed(slice: Slice, { executor, stage, seq }: Work): ExecutorSummary | undefined {
    const { rdd, partition } = slice;
    const holders = getOrInsert(this.computedOn, rdd.id, () => []);
    const before = holders[partition];
    holders[partition] = executor;
    this.cached.set(rdd.id, rdd);
    this.cachedBytes.set(executor, (this.cachedBytes.get(executor) ?? 0) + (this.book.size(slice) || 0));
    if (before && !isGoneBy(seq, before)) {
      this.book.underPressure = true;
      pushTo(this.misses, stage.data.stageId, slice);
    }
    return before;
  }
}

/** The partitions of each RDD that had been computed and not unpersisted after an event. */
export function computedAfter(
  seq: number,
  milestones: readonly Milestone[],
  { uses }: ReadTrace,
): Map<number, Set<number>> {
  const computed = new Map<number, Set<number>>();
  for (const each of interleave(milestones, uses.keys())) {
    if (each.seq > seq) break;
    if (each.type === "unpersist") computed.delete(each.rddId);
    if (each.type !== "work") continue;
    for (const { rdd, partition } of uses.get(each)?.computes ?? [])
      getOrInsert(computed, rdd.id, () => new Set()).add(partition);
  }
  return computed;
}
