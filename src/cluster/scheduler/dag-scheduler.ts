import { rddBlockId } from "../../protocol/block-id.ts";
import { type BlockManagerId, FALLBACK_ID } from "../../protocol/block-manager-id.ts";
import type { Rdd, TaskBinary, TaskFailure, TaskOutcome } from "../../protocol/lineage.ts";
import type { Trigger } from "../../protocol/trigger.ts";
import type { JobData, JobSummary } from "../../status/job-table.ts";
import { type Procedure, RpcFailure } from "../../support/future.ts";
import { count } from "../../support/text.ts";
import type { Driver } from "../driver.ts";
import type { Fact, OutputsOf } from "../happenings.ts";
import { CacheLocations } from "./cache-locations.ts";
import { Job, type Stage } from "./job.ts";
import { StageBuilder } from "./stage-builder.ts";
import { stageInfoOf } from "./stage-info.ts";
import { type RunningTask, TaskSetManager } from "./task-set-manager.ts";

const RESUBMIT_DELAY_MS = 200;

/** Spark's DAGScheduler: which stages must run, and what to do when their inputs are lost. */
export class DagScheduler {
  readonly jobs = new Set<Job>();
  private readonly builder: StageBuilder;
  private readonly cache: CacheLocations;
  private readonly waiting = new Set<Stage>();
  private readonly failed = new Set<Stage>();
  /** Its event loop handles one thing at a time, even when that has to wait for the block table. */
  private readonly events: (() => Procedure<void>)[] = [];
  private busy = false;

  constructor(private readonly driver: Driver) {
    this.builder = new StageBuilder(driver.graph, driver.state.nextIds);
    this.cache = new CacheLocations(driver);
    driver.env.onTimer("resubmit-stages", () => this.post(() => this.resubmitFailedStages()));
  }

  /** Spark races the next task against these decisions. Here no core is offered until they are made. */
  get isSettled(): boolean {
    return !this.busy && this.failed.size === 0;
  }

  runJob(rdd: number, partitions: Iterable<number> = Array(this.driver.graph.rdd(rdd).partitions).keys()): Job {
    return this.submitJob(rdd, partitions, this.driver.env.network.cause);
  }

  /** handleTaskCompletion. `outcome` is undefined for a task that was lost with its executor. */
  taskEnded(task: RunningTask, outcome: TaskOutcome | undefined): void {
    const { stage } = task.set;
    const { job, partition } = task;
    if (outcome?.failure?.kind === "FetchFailed") return this.fetchFailed(task, outcome.failure);
    if (outcome === undefined || outcome.failure) return;
    if (stage.writes && outcome.mapStatus)
      this.driver.mapOutputs.register(stage.writes.id, partition, outcome.mapStatus);
    if (!stage.pending.delete(partition) || stage.pending.size > 0) return;
    if (stage.writes === null) this.end(job, null);
    else if (stage.status === "running") this.post(() => this.mapStageEnded(stage));
  }

  /** handleExecutorLost. A shuffle service keeps the files, unless their host is gone too. */
  executorLost(executorId: string, filesLost: boolean, host: string | null): void {
    const { env, master } = this.driver;
    env.ask(master, "RemoveExecutor", { execId: executorId });
    if (host !== null) this.hostLost(host);
    else if (filesLost) this.loseOutputs((at) => at.executorId === executorId, { executorId });
    this.cache.clear();
  }

  hostLost(host: string): void {
    this.loseOutputs((at) => at.host === host, { host });
  }

  abort(stage: Stage, reason: string): void {
    for (const job of Array.from(stage.jobs)) this.end(job, reason);
  }

  abortAll(reason: string): void {
    for (const job of this.jobs) this.end(job, reason);
  }

  private submitJob(rdd: number, partitions: Iterable<number>, cause: Trigger): Job {
    const { env, graph, listenerBus, state, tasks } = this.driver;
    const job = new Job(state.nextIds.job++, rdd, cause, (waiting) => tasks.explainWait(waiting));
    const result = this.builder.build(job);
    result.pending = new Set(partitions);
    this.jobs.add(job);
    const stageInfos = Array.from(job.stages, (stage) => stageInfoOf(graph, stage, 0, graph.rdd(stage.rdd).partitions));
    listenerBus.post({ type: "JobStart", time: env.network.now, jobId: job.id, stageInfos });
    this.post(() => this.start(job, result));
    return job;
  }

  private post(event: () => Procedure<void>): void {
    this.events.push(event);
    if (this.busy) return;
    this.busy = true;
    this.driver.env.spawn("scheduling stages", this.loop());
  }

  private *loop(): Procedure<void> {
    for (let event; (event = this.events.shift()); ) {
      try {
        yield* event();
      } catch (error) {
        if (!(error instanceof RpcFailure)) throw error;
        this.abortAll(`the scheduler could not read the block table: ${error.message}`);
      }
    }
    this.busy = false;
    this.driver.tasks.offerAll();
  }

  private *start(job: Job, result: Stage): Procedure<void> {
    if (job.ended) return;
    this.cache.clear();
    this.record({ type: "job-started", jobId: job.id, rddId: job.rdd, stages: job.stages.size });
    yield* this.submit([result]);
  }

  /** submitStage: a stage runs if the shuffles that it may have to read are whole, and otherwise waits for them. */
  private *submit(stages: readonly Stage[]): Procedure<void> {
    for (let toSubmit = stages.toReversed(), stage; (stage = toSubmit.pop()); ) {
      if (stage.status !== "idle" || stage.job === undefined) continue;
      const needed = new Set((yield* this.cache.uncached(stage.rdd)).flatMap(({ shuffles }) => shuffles));
      const missing = stage.parents.filter(
        (parent) => needed.has(parent.writes?.id ?? -1) && this.missingOutputs(parent).length > 0,
      );
      if (stage.job === undefined) continue;
      if (missing.length > 0) {
        stage.status = "waiting";
        this.waiting.add(stage);
        toSubmit.push(...missing.sort((a, b) => b.id - a.id));
      } else if (!this.submitMissingTasks(stage)) toSubmit.push(...this.wakeChildren(stage));
    }
  }

  /** Returns false if a map stage has nothing left to do. */
  private submitMissingTasks(stage: Stage): boolean {
    const { graph, mapOutputs, tasks } = this.driver;
    const job = stage.job as Job;
    if (stage.writes) stage.pending = new Set(this.missingOutputs(stage));
    if (stage.pending.size === 0 && stage.writes === null) this.end(job, null);
    if (stage.pending.size === 0) return false;
    const rdds = graph.pipeline(stage.rdd);
    const rdd = graph.rdd(stage.rdd);
    for (const each of rdds.values()) if (each.level !== null) graph.fatesOf(each.id);
    const mapCounts = new Map(
      stage.parents.map((parent) => [parent.writes?.id ?? -1, graph.rdd(parent.rdd).partitions]),
    );
    const binary: TaskBinary = {
      jobId: job.id,
      rdd,
      rdds,
      writes: stage.writes,
      mapCounts,
      broadcasts: new Map(graph.state.broadcasts),
      epoch: mapOutputs.state.epoch,
    };
    stage.status = "running";
    stage.taskSet = new TaskSetManager(this.driver, stage, stage.attempts++, binary, (partition) =>
      this.cache.preferred(rdd, partition),
    );
    const { name, attempt } = stage.taskSet;
    const stageInfo = stageInfoOf(graph, stage, attempt, stage.pending.size);
    this.driver.listenerBus.post({ type: "StageSubmitted", time: this.driver.env.network.now, stageInfo });
    this.record({
      type: "stage-submitted",
      stage: name,
      tasks: stage.pending.size,
      rddId: stage.rdd,
      writes: stage.writes?.id ?? null,
    });
    tasks.submit(stage.taskSet);
    return true;
  }

  private *mapStageEnded(stage: Stage): Procedure<void> {
    if (stage.status !== "running" || stage.pending.size > 0) return;
    this.stop(stage);
    stage.failures = 0;
    this.cache.clear();
    yield* this.submit(this.missingOutputs(stage).length > 0 ? [stage] : this.wakeChildren(stage));
  }

  private wakeChildren(parent: Stage): Stage[] {
    const children = [...this.waiting].filter(({ parents }) => parents.includes(parent));
    for (const child of children) this.stop(child);
    return children;
  }

  private fetchFailed({ set }: RunningTask, { shuffleId, at, message }: TaskFailure & { kind: "FetchFailed" }): void {
    const { env, platform, backend, mapOutputs } = this.driver;
    const { stage } = set;
    // A straggler from an earlier attempt, or from a job that has ended, speaks of outputs that may be new since.
    if (stage.job === undefined || set.attempt < stage.attempts - 1) return;
    const mapStage = this.builder.mapStages.get(shuffleId);
    if (stage.taskSet === set && mapStage) {
      this.stop(stage);
      this.record({ type: "stage-failed", stage: set.name, reason: message });
      // spark.stage.ignoreDecommissionFetchFailure, which is on by default.
      if (!(at && backend.executors.get(at.executorId)?.decommissioning)) stage.failures++;
      if (stage.failures >= platform.conf.maxStageAttempts)
        this.abort(stage, `stage ${stage.id} has failed ${count(stage.failures, "time")} in a row: ${message}`);
      else {
        if (this.failed.size === 0) env.setTimer("resubmit-stages", RESUBMIT_DELAY_MS);
        for (const each of [stage, mapStage]) {
          if (each.status === "idle") each.status = "failed";
          this.failed.add(each);
        }
      }
    }
    // Tasks of one attempt all fail on the same executor; only the first may condemn what it has written since.
    if (at === null || at.executorId === FALLBACK_ID.executorId || set.condemned.has(at.executorId)) return;
    set.condemned.add(at.executorId);
    if ([...mapOutputs.outputs(shuffleId).values()].some(({ location }) => location?.executorId === at.executorId))
      this.executorLost(at.executorId, true, null);
  }

  private *resubmitFailedStages(): Procedure<void> {
    const stages = [...this.failed];
    this.failed.clear();
    this.cache.clear();
    for (const stage of stages) if (stage.status === "failed") stage.status = "idle";
    yield* this.submit(stages);
  }

  /** A map stage that is still running does its lost tasks again within the same attempt. */
  private loseOutputs(isLost: (at: BlockManagerId) => boolean, of: OutputsOf): void {
    if (this.driver.mapOutputs.unregister(isLost, of) === 0) return;
    for (const stage of this.builder.mapStages.values()) {
      if (stage.pending.size > 0)
        for (const partition of this.missingOutputs(stage)) stage.taskSet?.resubmit(partition);
    }
    this.driver.tasks.offerAll();
  }

  private missingOutputs({ rdd, writes }: Stage): number[] {
    const outputs = this.driver.mapOutputs.outputs(writes?.id ?? -1);
    return [...Array(this.driver.graph.rdd(rdd).partitions).keys()].filter(
      (partition) => !outputs.get(partition)?.location,
    );
  }

  private stop(stage: Stage): void {
    const { env, listenerBus, tasks } = this.driver;
    if (stage.taskSet) {
      tasks.withdraw(stage.taskSet);
      listenerBus.post({
        type: "StageCompleted",
        time: env.network.now,
        stageId: stage.id,
        attempt: stage.taskSet.attempt,
      });
    }
    stage.taskSet = undefined;
    stage.status = "idle";
    this.waiting.delete(stage);
  }

  private end(job: Job, error: string | null): void {
    const { env, listenerBus, status, tasks, allocation } = this.driver;
    if (!this.jobs.delete(job)) return;
    for (const stage of this.builder.release(job)) {
      this.stop(stage);
      this.failed.delete(stage);
      tasks.cancel(stage);
    }
    job.ended = true;
    listenerBus.post({ type: "JobEnd", time: env.network.now, jobId: job.id, succeeded: error === null, error });
    const { summary } = status.jobs.byId.get(job.id) as JobData;
    allocation?.wake();
    tasks.offerAll();
    if (error !== null) job.fail(new RpcFailure("refused", `Job ${summary.job} failed: ${error}`));
    else if (job.fillsCheckpoint) job.resolve(summary);
    else this.checkpoint(job, summary, this.driver.graph.markedCheckpoints(summary.rdd));
  }

  /** LocalRDDCheckpointData.doCheckpoint: before the action returns, a further job stores what no executor has. */
  private checkpoint(job: Job, summary: JobSummary, marked: readonly Rdd[]): void {
    const { directory, graph } = this.driver;
    for (const [index, { id, partitions, level }] of marked.entries()) {
      const missing = [...Array(partitions).keys()].filter(
        (partition) => directory.locations.of(rddBlockId(id, partition)).length === 0,
      );
      if (level === null || missing.length === 0) continue;
      const filling = this.submitJob(id, missing, job.cause);
      filling.fillsCheckpoint = true;
      job.followUp = filling;
      return filling.whenDone({
        wake: () =>
          filling.failure ? job.fail(filling.failure) : this.checkpoint(job, summary, marked.slice(index + 1)),
      });
    }
    for (const { id } of graph.cutCheckpoints(job.rdd)) this.record({ type: "checkpointed", rddId: id });
    job.resolve(summary);
  }

  private record(what: Fact): void {
    this.driver.platform.journal.record(this.driver.env, what);
  }
}
