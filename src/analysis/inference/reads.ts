// Which cached blocks each task read, and which it computed.

import { isRdd, ownerOf, partitionOf } from "../../protocol/block-id.ts";
import type { Conf } from "../../protocol/settings.ts";
import { replicationOf, useDisk, useMemory } from "../../protocol/storage-level.ts";
import { AppStatus } from "../../status/app-status.ts";
import type { BlockChange } from "../../status/block-history.ts";
import type { ExecutorSummary } from "../../status/executor-table.ts";
import { getOrInsert, pushTo } from "../../support/maps.ts";
import { beat } from "../../support/progress.ts";
import { type Explanation, explain, explainAsWaiter } from "./explain.ts";
import type { Lineage, RddNode } from "./lineage.ts";
import { interleave, isGoneBy, leftGracefully, type Milestone } from "./milestones.ts";
import { levelOf, SizeBook } from "./sizes.ts";
import { overlaps, type TaskTrace, type Work } from "./tasks.ts";
import { keyOf, type Place, type Read, type Slice } from "./walk.ts";

/** Of compressed, serialized records, when they become objects. */
const MOST_EXPANSION = 30;

export interface CacheUse {
  readonly work: Work;
  readonly reads: readonly Slice[];
  /** Inputs come before what is made of them. */
  readonly computes: readonly Slice[];
  /** For each of those that had been computed before, the executor that did so. */
  readonly computedBefore: readonly ExecutorSummary[];
  /** Whether another executor was computing them at the same time. Both then keep their copies. */
  readonly isDuplicate: boolean;
}

export interface ReadTrace {
  readonly book: SizeBook;
  /** Only for the tasks of stages that have a persisted RDD. */
  readonly uses: readonly CacheUse[];
  useOf(work: Work): CacheUse | undefined;
  /** The blocks that a stage's tasks found to have been dropped. */
  readonly misses: ReadonlyMap<number, readonly Slice[]>;
  /** The persisted RDDs that were computed, as they last were, and the ids of those that were read back. */
  readonly cached: ReadonlyMap<number, RddNode>;
  readonly read: ReadonlySet<number>;
  /** The tasks that no reading explains, and that may have found a block gone for want of memory. */
  readonly unclearTasks: number;
}

/** Without block updates it takes two rounds: a size that shows late in the log explains tasks that came before. */
export function traceReads(
  status: AppStatus,
  milestones: readonly Milestone[],
  lineage: Lineage,
  { works }: TaskTrace,
  conf: Conf,
  onStep: () => void,
): ReadTrace {
  const { hasUpdates } = status.blocks;
  const steps = interleave(status.blocks.updates, interleave(milestones, works));
  const round = (book: SizeBook, races: Races, isLast: boolean): Tracer => {
    const tracer = new Tracer(book, conf, races, isLast);
    for (const each of steps) {
      onStep();
      if (each.type === "work") tracer.take(each);
      else if (each.type === "block") noteSize(book, lineage, each);
      else if (each.type === "unpersist") tracer.unpersisted(each.rddId);
    }
    book.solveSums();
    if (book.straightToDisk.size > 0 && !mayHaveRunShort(milestones, works, tracer)) book.ruleOutSpills();
    return tracer;
  };
  const first = round(new SizeBook(hasUpdates, lineage.tables), new Map(), hasUpdates);
  const races = first.racesFound;
  if (races.size === 0) return hasUpdates ? first : round(first.book, races, true);
  // What it learned from a race may be the wrong way round, so it starts afresh and leaves those tasks till last.
  return round(round(new SizeBook(hasUpdates, lineage.tables), races, false).book, races, true);
}

/** Whether any executor could have been full, however much larger its blocks were in memory than where they were read. */
function mayHaveRunShort(milestones: readonly Milestone[], works: readonly Work[], trace: ReadTrace): boolean {
  const held = new Map<ExecutorSummary, number>();
  const byRdd = new Map<number, [ExecutorSummary, number][]>();
  const add = (executor: ExecutorSummary, bytes: number): void =>
    void held.set(executor, (held.get(executor) ?? 0) + bytes);
  for (const each of interleave(milestones, works)) {
    if (each.type === "unpersist")
      for (const [executor, bytes] of byRdd.get(each.rddId)?.splice(0) ?? []) add(executor, -bytes);
    if (each.type !== "work") continue;
    const { executor, peakExecutionMemory, spilledBytes } = each;
    for (const block of trace.useOf(each)?.computes ?? []) {
      const bytes = trace.book.size(block);
      if (Number.isNaN(bytes)) return true;
      pushTo(byRdd, block.rdd.id, [executor, bytes]);
      add(executor, bytes);
    }
    const most = (held.get(executor) ?? 0) * MOST_EXPANSION + (peakExecutionMemory ?? 0) * executor.cores;
    if (spilledBytes > 0 || most > executor.onHeap) return true;
  }
  return false;
}

/** For tasks that ran at once and needed the same new blocks: the blocks that each may have left to one on its executor. */
type Races = Map<Work, Set<number>>;

const AWAITED: Place = { isLocal: true, isSure: true };

function noteSize(book: SizeBook, { rdds }: Lineage, { block, storageLevel, memSize, diskSize }: BlockChange): void {
  const rdd = isRdd(block) ? rdds.get(ownerOf(block)) : undefined;
  if (rdd === undefined) return;
  // A size counts only when its flag is set: a report of an eviction keeps the old one.
  if (useMemory(storageLevel)) book.of(rdd).sizes[partitionOf(block)] = memSize;
  if (useDisk(storageLevel)) book.of(rdd).diskSizes[partitionOf(block)] = diskSize;
}

const NOTHING: readonly never[] = [];

/** A list that was pushed to has room for many more, and there are three for each task. */
const lean = <Item>(items: readonly Item[]): readonly Item[] => (items.length === 0 ? NOTHING : items.slice());

class Tracer implements ReadTrace {
  readonly uses: CacheUse[] = [];
  readonly misses = new Map<number, Slice[]>();
  readonly cached = new Map<number, RddNode>();
  readonly read = new Set<number>();
  readonly racesFound: Races = new Map();
  unclearTasks = 0;
  private readonly usesByWork: (CacheUse | undefined)[] = [];
  /** For each persisted RDD, the task that last computed each partition. */
  private readonly computedBy = new Map<number, (Work | undefined)[]>();
  /** Roughly, the bytes that tasks have cached on each executor. */
  private readonly cachedBytes = new Map<ExecutorSummary, number>();

  constructor(
    readonly book: SizeBook,
    private readonly conf: Conf,
    private readonly races: Races,
    private readonly isLast: boolean,
  ) {}

  take(work: Work): void {
    beat();
    const use = work.stage.top.caches ? this.trace(work) : undefined;
    this.usesByWork.push(use);
    if (use) this.uses.push(use);
  }

  useOf({ index }: Work): CacheUse | undefined {
    return this.usesByWork[index];
  }

  unpersisted(rddId: number): void {
    this.computedBy.delete(rddId);
  }

  private trace(work: Work): CacheUse {
    const { book } = this;
    const { executor } = work;
    const hasRoom = (this.cachedBytes.get(executor) ?? 0) + work.bytesRead < executor.onHeap / 2;
    const isRoomy = hasRoom && !book.underPressure;
    const { reading, fit } = this.asWaiter(work) ?? explain(book, work, (slice) => this.placeOf(slice, work), isRoomy);
    if (this.isLast || !this.races.has(work)) book.learn(reading, work);
    const isUnclear = (read: Read): boolean => !read.isSafe && (fit === "no" || book.ofUnknownFiles.has(keyOf(read)));
    if (!isRoomy && !book.sizesLogged && reading.reads.some(isUnclear)) this.unclearTasks++;
    for (const read of reading.reads) {
      this.read.add(read.rdd.id);
      this.noteRace(read, work);
    }
    let isDuplicate = false;
    for (const slice of reading.computes) if (this.noteRace(slice, work)) isDuplicate = true;
    const before: ExecutorSummary[] = [];
    for (const slice of reading.computes) {
      const maker = this.computed(slice, work);
      if (maker) before.push(maker);
    }
    return {
      work,
      reads: lean(reading.reads),
      computes: lean(reading.computes),
      computedBefore: lean(before),
      isDuplicate,
    };
  }

  private makerOf({ rdd, partition }: Slice): Work | undefined {
    return this.computedBy.get(rdd.id)?.[partition];
  }

  /** Of two tasks on one executor, one computes a block while the other waits for its lock, and either may end first. */
  private asWaiter(work: Work): Explanation | undefined {
    const awaited = this.races.get(work);
    if (!this.isLast || !awaited?.size) return undefined;
    return explainAsWaiter(this.book, work, (slice) =>
      awaited.has(keyOf(slice)) ? AWAITED : this.placeOf(slice, work),
    );
  }

  /** Returns whether the task that computed the block was still running when this one began. */
  private noteRace(slice: Slice, work: Work): boolean {
    const maker = this.makerOf(slice);
    if (maker === undefined || maker === work || !overlaps(work, maker)) return false;
    getOrInsert(this.racesFound, work, () => new Set());
    const awaited = getOrInsert(this.racesFound, maker, () => new Set());
    if (maker.executor === work.executor) awaited.add(keyOf(slice));
    return true;
  }

  /** A block of an executor that has gone may still be there as a replica, or have migrated. */
  private placeOf(slice: Slice, work: Work): Place | undefined {
    const maker = this.makerOf(slice);
    if (maker === undefined || (this.book.sizesLogged && Number.isNaN(this.book.size(slice)))) return undefined;
    const holder = maker.executor;
    if (holder === work.executor) return { isLocal: true, isSure: true };
    if (!isGoneBy(work.seq, holder)) return { isLocal: false, isSure: !overlaps(work, maker) };
    const level = levelOf(slice);
    const outlivesHolder = replicationOf(level) > 1 || (this.conf.shuffleService && useDisk(level));
    return outlivesHolder || leftGracefully(holder) ? { isLocal: false, isSure: false } : undefined;
  }

  /** Returns who computed it before, if anyone had when this task began. */
  private computed(slice: Slice, work: Work): ExecutorSummary | undefined {
    const { rdd, partition } = slice;
    const { executor, stage, seq } = work;
    const maker = this.makerOf(slice);
    getOrInsert(this.computedBy, rdd.id, () => [])[partition] = work;
    this.cached.set(rdd.id, rdd);
    this.cachedBytes.set(executor, (this.cachedBytes.get(executor) ?? 0) + (this.book.size(slice) || 0));
    if (maker === undefined || (maker.executor !== executor && overlaps(work, maker))) return undefined;
    if (!isGoneBy(seq, maker.executor)) {
      this.book.underPressure = true;
      pushTo(this.misses, stage.data.stageId, slice);
    }
    return maker.executor;
  }
}

/** The partitions of each RDD that had been computed and not unpersisted after an event. */
export function computedAfter(
  seq: number,
  milestones: readonly Milestone[],
  { uses }: ReadTrace,
): Map<number, Set<number>> {
  const unpersistedAt = new Map<number, number>();
  for (const each of milestones)
    if (each.type === "unpersist" && each.seq <= seq) unpersistedAt.set(each.rddId, each.seq);
  const computed = new Map<number, Set<number>>();
  for (const { work, computes } of uses) {
    if (work.seq > seq) break;
    for (const { rdd, partition } of computes)
      if (work.seq > (unpersistedAt.get(rdd.id) ?? 0)) getOrInsert(computed, rdd.id, () => new Set()).add(partition);
  }
  return computed;
}
