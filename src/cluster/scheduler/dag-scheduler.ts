import { UNLABELLED } from "../../protocol/listener.ts";
import type { JobData, JobSummary } from "../../status/job-table.ts";
import { type Procedure, RpcFailure } from "../../support/future.ts";
import type { Driver } from "../driver.ts";
import { EventLoop } from "./event-loop.ts";
import { ExecutorFailures } from "./executor-failures.ts";
import { Job, type Stage } from "./job.ts";
import { checkpointAndReturn } from "./local-checkpoint.ts";
import { StageBuilder } from "./stage-builder.ts";
import { plannedInfoOf } from "./stage-info.ts";
import { StageQueue } from "./stage-queue.ts";
import type { CompletionEvent, ExecutorLoss, Task } from "./task.ts";
import { handleTaskCompletion } from "./task-completion.ts";

type OnSuccess = (job: Job, summary: JobSummary) => void;

const returnAtOnce: OnSuccess = (job, summary) => job.resolve(summary);

/** Spark's DAGScheduler: its jobs, and the events that it hears. Stages run in stage-queue.ts. */
export class DagScheduler {
  readonly events: EventLoop;
  readonly stages: StageQueue;
  readonly failures: ExecutorFailures;
  private readonly activeJobs = new Map<Job, OnSuccess>();
  private readonly builder: StageBuilder;

  constructor(private readonly driver: Driver) {
    const { env, graph, state } = driver;
    this.builder = new StageBuilder(graph, state.nextIds);
    this.stages = new StageQueue(driver);
    this.failures = new ExecutorFailures(driver, state.failureEpochs, () => this.stages.cache.clear());
    this.events = new EventLoop(env, {
      onIdle: () => driver.tasks.offerIfWanted(),
      onFailure: ({ message }) => this.abortAll(`the scheduler could not read the block table: ${message}`),
    });
    env.onTimer("resubmit-stages", () => this.events.post(() => this.stages.resubmitFailed()));
  }

  get jobs(): Job[] {
    return [...this.activeJobs.keys()];
  }

  /** Whether it has no decision left to make. */
  get isSettled(): boolean {
    return this.events.isIdle && !this.stages.hasFailed;
  }

  /** SparkContext.runJob: an action, which also makes the local checkpoints of its lineage. */
  runJob(
    rdd: number,
    partitions: Iterable<number> = Array(this.driver.graph.rdd(rdd).partitions).keys(),
    stageOrder?: readonly number[],
  ): Job {
    return this.submitJob(
      rdd,
      partitions,
      (job, summary) => checkpointAndReturn(this.driver, job, summary),
      stageOrder,
    );
  }

  submitJob(rdd: number, partitions: Iterable<number>, onSuccess = returnAtOnce, stageOrder?: readonly number[]): Job {
    const jobId = this.driver.state.nextIds.job++;
    const stage = this.builder.resultStage(rdd, jobId, stageOrder);
    stage.pending = new Set(partitions);
    return this.start(jobId, stage, onSuccess);
  }

  /** A job that only writes a shuffle, as adaptive execution submits. It ends once all the outputs are there. */
  submitMapStage(shuffleId: number): Job {
    const jobId = this.driver.state.nextIds.job++;
    return this.start(jobId, this.builder.mapStage(shuffleId, jobId), returnAtOnce);
  }

  taskStarted({ info }: Task): void {
    this.events.post(() => this.driver.listenerBus.post({ type: "TaskStart", time: info.launchTime, task: info }));
  }

  taskEnded(event: CompletionEvent): void {
    this.events.post(() => handleTaskCompletion(this.driver, event));
  }

  taskSetFailed(stage: Stage, reason: string): void {
    this.events.post(() => this.abortStage(stage, reason));
  }

  executorAdded(executorId: string): void {
    this.events.post(() => this.failures.executorAdded(executorId));
  }

  executorLost(loss: ExecutorLoss): void {
    this.events.post(() => this.failures.executorLost(loss));
  }

  workerRemoved(host: string): void {
    this.events.post(() => {
      this.driver.mapOutputs.removeOutputsOnHost(host);
      this.stages.cache.clear();
    });
  }

  /** Ends the jobs whose final stage this is. */
  finishJobsOf(stage: Stage): void {
    for (const job of Array.from(stage.jobs)) if (job.finalStage === stage) this.end(job, null);
  }

  abortStage(stage: Stage, reason: string): void {
    if (stage.job === undefined) return;
    for (const job of this.jobs.filter(({ finalStage }) => this.dependsOn(finalStage, stage))) this.end(job, reason);
  }

  abortAll(reason: string): void {
    for (const job of this.jobs) this.end(job, reason);
  }

  private start(jobId: number, finalStage: Stage, onSuccess: OnSuccess): Job {
    const { env, graph, listenerBus, tasks } = this.driver;
    const job = new Job(jobId, finalStage, env.network.cause, (waiting) => tasks.explainWait(waiting));
    this.builder.enlist(job);
    this.activeJobs.set(job, onSuccess);
    const stageInfos = Array.from(job.stages, (stage) => plannedInfoOf(graph, stage));
    listenerBus.post({ type: "JobStart", time: env.network.now, jobId, stageInfos, labels: UNLABELLED });
    this.events.post(() => this.handleJobSubmitted(job));
    return job;
  }

  private *handleJobSubmitted({ id, ended, finalStage, stages }: Job): Procedure<void> {
    const { env, platform } = this.driver;
    if (ended) return;
    this.stages.cache.clear();
    platform.journal.record(env, { type: "job-started", jobId: id, rddId: finalStage.rdd, stages: stages.size });
    yield* this.stages.submit([finalStage]);
    if (finalStage.writes && this.stages.isAvailable(finalStage)) this.finishJobsOf(finalStage);
  }

  /** stageDependsOn. Spark compares RDDs, so a job that computes the same RDD in a stage of its own fails too. */
  private dependsOn(finalStage: Stage, target: Stage): boolean {
    const needed = new Set([finalStage]);
    for (const stage of needed) {
      if (this.driver.graph.pipeline(stage.rdd).has(target.rdd)) return true;
      for (const parent of stage.parents) if (!this.stages.isAvailable(parent)) needed.add(parent);
    }
    return false;
  }

  private end(job: Job, error: string | null): void {
    const { env, listenerBus, status } = this.driver;
    const onSuccess = this.activeJobs.get(job);
    if (onSuccess === undefined) return;
    this.activeJobs.delete(job);
    for (const stage of this.builder.release(job)) this.stages.cancel(stage, error);
    job.ended = true;
    listenerBus.post({ type: "JobEnd", time: env.network.now, jobId: job.id, succeeded: error === null, error });
    const { summary } = status.jobs.byId.get(job.id) as JobData;
    if (error === null) onSuccess(job, summary);
    else job.fail(new RpcFailure("refused", `Job ${job.id} failed: ${error}`));
  }
}
