// What the tasks of a log add up to: which partitions and map outputs exist, and what was computed more than once.

import type { RecordedExecutor } from "../../cluster/recorded.ts";
import type { Recomputation } from "../../cluster/workload.ts";
import type { StageInfo, TaskEnd } from "../../io/event-log/json.ts";
import { LEVELS, replicationOf, useDisk } from "../../protocol/storage-level.ts";
import type { LoggedRdd, LoggedShuffle } from "./lineage.ts";
import type { Reading, SizeBook, Slice, Whereabouts } from "./sizes.ts";

const MOST_MISSES = 1_000_000;

export interface LoggedExecutor extends RecordedExecutor {
  gone: { readonly timeMs: number; reason: string | null } | undefined;
  /** Roughly, the bytes that tasks have cached on it. */
  cachedBytes: number;
}

export const leftGracefully = ({ gone }: LoggedExecutor): boolean => /decommission/i.test(gone?.reason ?? "");

export interface LoggedOutput {
  readonly taskId: number;
  readonly executor: LoggedExecutor;
  readonly size: number;
  readonly timeMs: number;
}

/** One attempt of a stage. */
export interface LoggedStage {
  readonly info: StageInfo;
  readonly top: LoggedRdd;
  writes: LoggedShuffle | undefined;
  readonly caches: boolean;
  /** The partition of each task, for logs that do not say. */
  readonly partitions: readonly number[] | undefined;
  /** The last RDD that an earlier stage has computed too, and that nobody cached. */
  readonly repeats: LoggedRdd | undefined;
  readonly unpersisted: readonly LoggedRdd[];
  succeeded: number;
}

export class LoggedTasks {
  /** For each persisted RDD, the executor that last computed each partition. */
  readonly computedOn = new Map<number, (LoggedExecutor | undefined)[]>();
  /** The persisted RDDs that have been computed, and those that have been read back. */
  readonly cached = new Set<LoggedRdd>();
  readonly read = new Set<LoggedRdd>();
  readonly outputs = new Map<number, (LoggedOutput | undefined)[]>();
  readonly repeated = new Map<LoggedRdd, { tasks: number; taskTimeMs: number }>();
  /** By stage, the blocks that its tasks found to have been dropped. */
  readonly misses = new Map<number, Slice[]>();
  recomputedPartitions = 0;
  /** Whether block updates give the sizes, and whether a shuffle service keeps a lost executor's outputs. */
  sizesLogged = false;
  shuffleService = false;
  private readonly causes = new Map<LoggedExecutor | Recomputation["cause"], Recomputation>();
  private readonly wholeBefore = new Set<LoggedRdd>();
  private readonly fetchFailed = new Set<number>();
  private readonly taken = new Map<number, number>();

  constructor(private readonly book: SizeBook) {}

  /** `done` are the partitions that earlier attempts of a result stage have finished. */
  beginStage(
    info: StageInfo,
    top: LoggedRdd,
    writes: LoggedShuffle | undefined,
    done: ReadonlySet<number>,
  ): LoggedStage {
    const unpersisted: LoggedRdd[] = [];
    let caches = false;
    const reached = new Set([top]);
    for (const rdd of reached) {
      if (rdd.shape.level === null) unpersisted.push(rdd);
      else caches = true;
      if (rdd.shape.level === null || !this.computedOn.has(rdd.id))
        for (const parent of rdd.parents) reached.add(parent);
    }
    const isRerun = info.attempt > 0 || this.outputs.has(writes?.id ?? -1);
    const repeats = isRerun
      ? undefined
      : unpersisted.find((rdd) => this.wholeBefore.has(rdd) && rdd.name !== "ParallelCollectionRDD");
    return {
      info,
      top,
      writes,
      caches,
      partitions: this.partitionsOf(info, top, writes, done),
      repeats,
      unpersisted,
      succeeded: 0,
    };
  }

  endStage({ succeeded, top, unpersisted }: LoggedStage): void {
    if (succeeded >= top.partitions) for (const rdd of unpersisted) this.wholeBefore.add(rdd);
  }

  /** The stage that reads these shuffles could not fetch from one of them. */
  noteFetchFailure({ unpersisted, top }: LoggedStage): void {
    const reached = new Set([top, ...unpersisted]);
    for (const rdd of reached) {
      for (const parent of rdd.parents) reached.add(parent);
      for (const shuffle of rdd.shape.shuffles) this.fetchFailed.add(shuffle);
    }
  }

  /** Returns what a successful task did with the cache, and how many cached partitions it computed again. */
  succeeded(
    stage: LoggedStage,
    partition: number,
    task: TaskEnd,
    executor: LoggedExecutor,
  ): { reading: Reading | undefined; again: number } {
    const { book } = this;
    const { top, writes } = stage;
    const roomy = executor.cachedBytes + task.bytesRead < executor.onHeap / 2;
    const reading = stage.caches
      ? book.explain({ rdd: top, partition }, task, (slice) => this.whereabouts(slice, executor), roomy)
      : undefined;
    const computes = reading?.computes ?? [];
    // A log does not say how a task's time divides, so each thing that it made gets an equal share.
    const share = task.durationMs / Math.max(1, computes.length + Number(writes !== undefined));
    let again = 0;
    let cause: Recomputation | undefined;
    if (reading) book.learn(reading, task, this.sizesLogged);
    for (const { rdd } of reading?.reads ?? []) this.read.add(rdd);
    for (const slice of computes) {
      const before = this.computed(slice, executor, share);
      if (before === undefined) continue;
      book.underPressure ||= before.gone === undefined;
      cause = this.cause(before.gone ? before : "eviction");
      cause.partitions++;
      again++;
      if (before.gone === undefined && !this.sizesLogged) this.noteMiss(stage.info.id, slice);
    }
    if (writes) {
      const outputs = this.outputs.get(writes.id) ?? [];
      const before = outputs[partition]?.executor;
      outputs[partition] = { taskId: task.id, executor, size: task.shuffleBytes, timeMs: share };
      this.outputs.set(writes.id, outputs);
      const blamed = this.fetchFailed.has(writes.id) ? "fetch-failure" : before?.gone ? before : undefined;
      if (before && blamed) (cause = this.cause(blamed)).mapTasks++;
    } else if (computes.length === 0) {
      top.own.tasks++;
      top.own.timeMs += task.durationMs;
    }
    if (cause === undefined && stage.repeats) {
      (cause = this.cause("never-cached")).partitions++;
      const total = this.repeated.get(stage.repeats) ?? { tasks: 0, taskTimeMs: 0 };
      this.repeated.set(stage.repeats, { tasks: total.tasks + 1, taskTimeMs: total.taskTimeMs + task.durationMs });
    }
    if (cause) cause.taskTimeMs += task.durationMs;
    top.own.allTasks++;
    top.own.executionBytes += Math.max(0, task.executionBytes);
    stage.succeeded++;
    this.recomputedPartitions += again;
    return { reading, again };
  }

  recomputation(): Recomputation[] {
    return Array.from(this.causes, ([key, row]) =>
      typeof key === "string" ? row : { ...row, reason: key.gone?.reason ?? null },
    ).sort((a, b) => b.taskTimeMs - a.taskTimeMs);
  }

  isAvailable(output: LoggedOutput | undefined): output is LoggedOutput {
    return output !== undefined && (this.shuffleService || output.executor.gone === undefined);
  }

  /** A block of an executor that has gone may still be there as a replica, or have migrated. */
  private whereabouts(slice: Slice, reader: LoggedExecutor): ReturnType<Whereabouts> {
    const { rdd, partition } = slice;
    const holder = this.computedOn.get(rdd.id)?.[partition];
    if (holder === undefined || (this.sizesLogged && Number.isNaN(this.book.size(slice)))) return undefined;
    if (holder === reader) return "here";
    const level = rdd.shape.level ?? LEVELS.NONE;
    return holder.gone === undefined ||
      leftGracefully(holder) ||
      replicationOf(level) > 1 ||
      (this.shuffleService && useDisk(level))
      ? "elsewhere"
      : undefined;
  }

  /** Returns who computed it before, if anyone has. */
  private computed(slice: Slice, executor: LoggedExecutor, timeMs: number): LoggedExecutor | undefined {
    const { rdd, partition } = slice;
    let holders = this.computedOn.get(rdd.id);
    if (holders === undefined) {
      this.computedOn.set(rdd.id, (holders = Array.from({ length: rdd.partitions })));
      this.cached.add(rdd);
    }
    const before = holders[partition];
    holders[partition] = executor;
    this.book.of(rdd).timesMs[partition] = timeMs;
    executor.cachedBytes += this.book.size(slice) || 0;
    return before;
  }

  private noteMiss(stage: number, slice: Slice): void {
    if (this.recomputedPartitions < MOST_MISSES && !this.misses.get(stage)?.push(slice))
      this.misses.set(stage, [slice]);
  }

  private cause(key: LoggedExecutor | Recomputation["cause"]): Recomputation {
    const known = this.causes.get(key);
    if (known) return known;
    const row = {
      ...(typeof key === "string"
        ? { cause: key, executor: null }
        : { cause: "executor-lost" as const, executor: key.id }),
      reason: null,
      partitions: 0,
      mapTasks: 0,
      taskTimeMs: 0,
    };
    this.causes.set(key, row);
    return row;
  }

  /** A stage with fewer tasks than partitions redoes what is missing, or is one of the growing scans of a `take`. */
  private partitionsOf(
    { tasks, attempt }: StageInfo,
    top: LoggedRdd,
    writes: LoggedShuffle | undefined,
    done: ReadonlySet<number>,
  ): number[] | undefined {
    if (tasks >= top.partitions) return undefined;
    const all = [...Array(top.partitions).keys()];
    if (writes) return all.filter((partition) => !this.isAvailable(this.outputs.get(writes.id)?.[partition]));
    if (attempt > 0) return all.filter((partition) => !done.has(partition));
    const scanned = tasks > 1 ? (this.taken.get(top.id) ?? 0) : 0;
    this.taken.set(top.id, scanned + tasks);
    return all.slice(scanned + tasks <= top.partitions ? scanned : 0);
  }
}
