import type { TaskBinary } from "../../protocol/lineage.ts";
import { stageKey } from "../../protocol/listener.ts";
import type { Procedure } from "../../support/future.ts";
import type { Driver } from "../driver.ts";
import { CacheLocations } from "./cache-locations.ts";
import type { Job, Stage } from "./job.ts";
import { stageInfoOf } from "./stage-info.ts";

const RESUBMIT_TIMEOUT_MS = 200;

const oldestJobFirst = (a: Stage, b: Stage): number => a.firstJobId - b.firstJobId || a.id - b.id;

/** The DAGScheduler's waiting, running and failed stages. A failed one can be waiting or running as well. */
export class StageQueue {
  readonly cache: CacheLocations;
  private readonly waiting = new Set<Stage>();
  private readonly running = new Set<Stage>();
  private readonly failed = new Set<Stage>();

  constructor(private readonly driver: Driver) {
    this.cache = new CacheLocations(driver);
  }

  get hasFailed(): boolean {
    return this.failed.size > 0;
  }

  isRunning(stage: Stage): boolean {
    return this.running.has(stage);
  }

  /** Whether a map stage has all its outputs. */
  isAvailable(stage: Stage): boolean {
    return this.missingPartitions(stage).length === 0;
  }

  /** submitStage, with a stack in place of recursion: a stage runs if its inputs are whole, or else waits for them. */
  *submit(stages: readonly Stage[]): Procedure<void> {
    for (let toSubmit = stages.toReversed(), stage; (stage = toSubmit.pop()); ) {
      if (!this.canSubmit(stage)) continue;
      const missing = yield* this.missingParents(stage);
      // Its job can have ended while the block table was being read.
      const { job } = stage;
      if (job === undefined) continue;
      if (missing.length > 0) this.waiting.add(stage);
      const next = missing.length > 0 ? missing : this.submitMissingTasks(stage, job);
      toSubmit.push(...next.toReversed());
    }
  }

  /** processShuffleMapStageCompletion, or the end of a result stage. Returns the stages to submit next. */
  complete(stage: Stage): Stage[] {
    const { dag, mapOutputs } = this.driver;
    stage.failedAttempts.clear();
    this.markAsFinished(stage);
    if (stage.writes) {
      mapOutputs.incrementEpoch();
      this.cache.clear();
      if (!this.isAvailable(stage)) return [stage];
    }
    dag.finishJobsOf(stage);
    const children = [...this.waiting].filter(({ parents }) => parents.includes(stage));
    for (const child of children) this.waiting.delete(child);
    return children.sort(oldestJobFirst);
  }

  markAsFinished(stage: Stage, failureReason: string | null = null): void {
    const { env, listenerBus } = this.driver;
    if (!this.running.delete(stage)) return;
    stage.latestInfo &&= { ...stage.latestInfo, completionTime: env.network.now };
    const { id: stageId, latestAttempt: attempt } = stage;
    listenerBus.post({ type: "StageCompleted", time: env.network.now, stageId, attempt, failureReason, metricIds: [] });
  }

  /** The delay lets the other fetch failures of the same loss come in first. */
  resubmitLater(stage: Stage, mapStage: Stage | undefined): void {
    if (!this.failed.has(stage)) this.driver.env.setTimer("resubmit-stages", RESUBMIT_TIMEOUT_MS);
    this.failed.add(stage);
    if (mapStage) this.failed.add(mapStage);
  }

  *resubmitFailed(): Procedure<void> {
    if (!this.hasFailed) return;
    this.cache.clear();
    const stages = [...this.failed].sort(oldestJobFirst);
    this.failed.clear();
    yield* this.submit(stages);
  }

  /** For a stage that no job needs any more. The stragglers of a map stage that has succeeded are left to run. */
  cancel(stage: Stage, failureReason: string | null): void {
    if (stage.writes === null || this.running.has(stage) || stage.failedAttempts.size > 0)
      this.driver.tasks.killAllTaskAttempts(stage, "its job has ended");
    this.markAsFinished(stage, failureReason);
    this.waiting.delete(stage);
    this.failed.delete(stage);
  }

  private canSubmit(stage: Stage): boolean {
    return stage.job !== undefined && !this.waiting.has(stage) && !this.running.has(stage) && !this.failed.has(stage);
  }

  /** getMissingParentStages, in order of id. */
  private *missingParents(stage: Stage): Procedure<Stage[]> {
    const read = new Set((yield* this.cache.uncached(stage.rdd)).flatMap(({ shuffles }) => shuffles));
    const missing: Stage[] = [];
    for (const parent of stage.parents) {
      if (parent.writes === null || !read.has(parent.writes.id)) continue;
      if (this.isAvailable(parent)) parent.increaseAttemptIdOnFirstSkip();
      else missing.push(parent);
    }
    return missing.sort((a, b) => a.id - b.id);
  }

  /** A stage with nothing to do still uses up an attempt, and completes at once. Returns the stages to submit next. */
  private submitMissingTasks(stage: Stage, job: Job): Stage[] {
    const { env, graph, listenerBus, platform, tasks } = this.driver;
    const partitions = this.missingPartitions(stage);
    stage.pending = new Set(partitions);
    this.running.add(stage);
    const attempt = stage.makeNewAttempt();
    const stageInfo = stageInfoOf(graph, stage, partitions.length, env.network.now);
    stage.latestInfo = stageInfo;
    listenerBus.post({ type: "StageSubmitted", time: env.network.now, stageInfo });
    if (partitions.length === 0) return this.complete(stage);
    platform.journal.record(env, {
      type: "stage-submitted",
      stage: stageKey(stage.id, attempt),
      tasks: partitions.length,
      rddId: stage.rdd,
      writes: stage.writes?.id ?? null,
    });
    const preferences = this.cache.preferredLocations(stage.rdd, partitions);
    tasks.submitTasks({ stage, attempt, job, binary: this.binaryOf(stage), partitions, preferences });
    return [];
  }

  private missingPartitions({ rdd, writes, pending }: Stage): number[] {
    const { graph, mapOutputs } = this.driver;
    if (writes === null) return [...pending].sort((a, b) => a - b);
    return mapOutputs.findMissingPartitions(writes.id, graph.rdd(rdd).partitions);
  }

  private binaryOf({ rdd, writes, parents }: Stage): TaskBinary {
    const { graph, mapOutputs } = this.driver;
    const rdds = graph.pipeline(rdd);
    for (const each of rdds.values()) if (each.level !== null) graph.fatesOf(each.id);
    const mapCounts = new Map<number, number>();
    for (const parent of parents) if (parent.writes) mapCounts.set(parent.writes.id, graph.rdd(parent.rdd).partitions);
    const broadcasts = new Map(graph.state.broadcasts);
    return { rdd: graph.rdd(rdd), rdds, writes, mapCounts, broadcasts, epoch: mapOutputs.state.epoch };
  }
}
