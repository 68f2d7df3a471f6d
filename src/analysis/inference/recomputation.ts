// What was computed more than once, and why.

import type { Recomputation } from "../../cluster/provenance.ts";
import { SAMPLES } from "../../protocol/place.ts";
import type { AppStatus } from "../../status/app-status.ts";
import type { ExecutorSummary } from "../../status/executor-table.ts";
import { getOrInsert } from "../../support/maps.ts";
import { type Lineage, type LoggedRdd, type LoggedStage, type RddNode, shufflesReadBy } from "./lineage.ts";
import { interleave, isGoneBy, type Milestone } from "./milestones.ts";
import type { CacheUse, ReadTrace } from "./reads.ts";
import type { TaskTrace, Work } from "./tasks.ts";

export interface Repeats {
  readonly rdd: LoggedRdd;
  tasks: number;
  taskTimeMs: number;
}

export interface Recomputed {
  /** The costliest first. */
  readonly causes: readonly Recomputation[];
  /** The RDDs that several stages computed and nobody cached. */
  readonly neverCached: readonly Repeats[];
}

export function findRecomputation(
  status: AppStatus,
  milestones: readonly Milestone[],
  lineage: Lineage,
  { works, fetchFailures }: TaskTrace,
  reads: ReadTrace,
): Recomputed {
  const tally = new Tally(status);
  for (const each of interleave(milestones, interleave(fetchFailures, works))) {
    if (each.type === "work") tally.add(each, reads.useOf(each));
    else if (each.type === "fetch-failure") tally.fetchFailed(each.stage);
    else if (each.type === "unpersist") tally.cached.delete(each.rddId);
    else if (each.type === "stage-submitted" || each.type === "stage-completed") {
      const stage = lineage.stages.get(each.stage);
      if (stage && each.type === "stage-submitted") tally.begin(stage);
      else if (stage) tally.end(stage);
    }
  }
  const costliestFirst = (a: { taskTimeMs: number }, b: { taskTimeMs: number }): number => b.taskTimeMs - a.taskTimeMs;
  return {
    causes: [...tally.causes.values()].sort(costliestFirst),
    neverCached: [...tally.repeats.values()].sort(costliestFirst),
  };
}

interface StageProgress {
  /** The RDDs that its tasks compute and do not keep. */
  readonly unpersisted: readonly RddNode[];
  /** The last of those that an earlier stage has computed too. */
  readonly repeated: RddNode | undefined;
  /** The most that caching it could still save here: computing it cannot take more than a whole stage that did. */
  savableMs: number;
  succeeded: number;
  taskTimeMs: number;
}

/** An RDD of which a stage has computed every partition. */
interface Whole {
  /** The root of the query that last did so, if it was one. */
  readonly query: number | undefined;
  readonly leastMs: number;
}

type Blame = ExecutorSummary | Exclude<Recomputation["cause"], "executor-lost">;

class Tally {
  readonly causes = new Map<Blame, Recomputation>();
  readonly repeats = new Map<number, Repeats>();
  /** The RDDs with a block in the cache. */
  readonly cached = new Set<number>();
  private readonly stages = new Map<LoggedStage, StageProgress>();
  private readonly computedWhole = new Map<number, Whole>();
  private readonly writtenShuffles = new Set<number>();
  private readonly failedShuffles = new Set<number>();

  constructor(private readonly status: AppStatus) {}

  begin(stage: LoggedStage): void {
    const { top, writes, data } = stage;
    const reached = new Set([top]);
    for (const { id, level, parents } of reached)
      if (level === null || !this.cached.has(id)) for (const parent of parents) reached.add(parent);
    const unpersisted = [...reached].filter(({ level }) => level === null);
    const isRerun = data.attempt > 0 || (writes !== undefined && this.writtenShuffles.has(writes));
    const query = this.queryOf(stage);
    const isRepeated = ({ id, name }: RddNode): boolean => {
      const whole = this.computedWhole.get(id);
      return whole !== undefined && name !== "ParallelCollectionRDD" && (query === undefined || query !== whole.query);
    };
    const isSample = writes === undefined && SAMPLES.test(data.name ?? "");
    const repeated = isRerun || isSample ? undefined : unpersisted.find(isRepeated);
    const savableMs = (repeated && this.computedWhole.get(repeated.id)?.leastMs) ?? 0;
    this.stages.set(stage, {
      unpersisted: isSample ? [] : unpersisted,
      repeated,
      savableMs,
      succeeded: 0,
      taskTimeMs: 0,
    });
  }

  end(stage: LoggedStage): void {
    const { succeeded, unpersisted, taskTimeMs } = this.stages.get(stage) as StageProgress;
    if (succeeded < stage.top.partitions) return;
    const query = this.queryOf(stage);
    for (const { id } of unpersisted)
      this.computedWhole.set(id, {
        query,
        leastMs: Math.min(taskTimeMs, this.computedWhole.get(id)?.leastMs ?? Infinity),
      });
  }

  private queryOf({ data }: LoggedStage): number | undefined {
    const execution = this.status.jobs.byId.get(data.jobId)?.labels.sqlExecution ?? null;
    return execution === null ? undefined : (this.status.sql.byId.get(execution)?.rootId ?? execution);
  }

  /** It could have been any of the shuffles that the stage reads. */
  fetchFailed({ top }: LoggedStage): void {
    for (const shuffle of shufflesReadBy(top)) this.failedShuffles.add(shuffle);
  }

  /** A task's time goes to one cause: the last thing that it made again. */
  add(work: Work, use: CacheUse | undefined): void {
    const progress = this.stages.get(work.stage) as StageProgress;
    progress.succeeded++;
    progress.taskTimeMs += work.durationMs;
    for (const { rdd } of use?.computes ?? []) this.cached.add(rdd.id);
    const ofBlocks = this.countBlocks(work, use);
    const cause = this.countOutput(work) ?? ofBlocks;
    if (cause) cause.taskTimeMs += work.durationMs;
    else this.countRepeat(work, progress);
  }

  private countBlocks({ seq }: Work, use: CacheUse | undefined): Recomputation | undefined {
    let cause: Recomputation | undefined;
    for (const holder of use?.computedBefore ?? []) {
      cause = this.cause(isGoneBy(seq, holder) ? holder : "eviction");
      cause.partitions++;
    }
    return cause;
  }

  private countOutput({ stage: { writes }, replaces, seq }: Work): Recomputation | undefined {
    if (writes === undefined) return undefined;
    this.writtenShuffles.add(writes);
    const fetchFailed = this.failedShuffles.has(writes);
    if (replaces === undefined || !(fetchFailed || isGoneBy(seq, replaces))) return undefined;
    const cause = this.cause(fetchFailed ? "fetch-failure" : replaces);
    cause.mapTasks++;
    return cause;
  }

  private countRepeat({ durationMs }: Work, progress: StageProgress): void {
    const { repeated: rdd } = progress;
    if (rdd === undefined) return;
    const savedMs = Math.min(durationMs, progress.savableMs);
    progress.savableMs -= savedMs;
    const repeats = getOrInsert(this.repeats, rdd.id, () => ({ rdd, tasks: 0, taskTimeMs: 0 }));
    repeats.tasks++;
    repeats.taskTimeMs += savedMs;
    const cause = this.cause("never-cached");
    cause.partitions++;
    cause.taskTimeMs += savedMs;
  }

  private cause(blame: Blame): Recomputation {
    const who =
      typeof blame === "string"
        ? { cause: blame, executor: null, reason: null }
        : { cause: "executor-lost" as const, executor: blame.id, reason: blame.removeReason };
    return getOrInsert(this.causes, blame, () => ({ ...who, partitions: 0, mapTasks: 0, taskTimeMs: 0 }));
  }
}
