// Spark's LiveJob and LiveStage.

import {
  type JobLabels,
  type ListenerEvent,
  type StageInfo,
  stageKey,
  type TaskInfo,
} from "../../protocol/listener.ts";
import { getOrInsert, pushTo } from "../../support/maps.ts";
import { sum } from "../../support/numbers.ts";
import { plainSection, type Section } from "../../support/snapshot.ts";
import { stageNameOf } from "./names.ts";
import {
  addFigures,
  countEnd,
  durationOf,
  type Figures,
  noFigures,
  noTasks,
  type TaskCounts,
  wasKilled,
} from "./task-counts.ts";

/** spark.ui.retainedJobs and retainedStages. A tenth of them go at once. */
const RETAINED = 1000;

export interface Progress {
  readonly tasks: TaskCounts;
  /** Tasks that have succeeded, counting those that did so twice once. */
  completedIndices: number;
  readonly killedBecause: Map<string, number>;
}

export interface UiJob extends Progress {
  readonly jobId: number;
  readonly name: string;
  readonly labels: JobLabels;
  readonly stageIds: readonly number[];
  readonly numTasks: number;
  readonly submittedMs: number;
  completedMs: number | null;
  status: "RUNNING" | "SUCCEEDED" | "FAILED";
  skippedTasks: number;
  activeStages: number;
  failedStages: number;
  readonly completedStages: Set<number>;
  readonly skippedStages: Set<number>;
}

export interface UiStage extends Progress {
  readonly stageId: number;
  readonly attempt: number;
  status: "PENDING" | "ACTIVE" | "COMPLETE" | "FAILED" | "SKIPPED";
  name: string;
  description: string | null;
  numTasks: number;
  rddIds: readonly number[];
  submittedMs: number | null;
  firstLaunchMs: number | null;
  completedMs: number | null;
  failureReason: string | null;
  readonly figures: Figures;
  /** By executor, the tasks that have ended a second time, which the table of tasks does not show. */
  readonly resubmitted: Map<string, { tasks: number; durationMs: number }>;
}

export interface UiWorkState {
  readonly jobs: Map<number, UiJob>;
  readonly stages: Map<string, UiStage>;
}

export const emptyWork = (): Section<UiWorkState> => plainSection({ jobs: new Map(), stages: new Map() });

const noProgress = (): Progress => ({ tasks: noTasks(), completedIndices: 0, killedBecause: new Map() });

export const newStage = (stageId: number, attempt: number): UiStage => ({
  stageId,
  attempt,
  status: "PENDING",
  name: "",
  description: null,
  numTasks: 0,
  rddIds: [],
  submittedMs: null,
  firstLaunchMs: null,
  completedMs: null,
  failureReason: null,
  figures: noFigures(),
  resubmitted: new Map(),
  ...noProgress(),
});

/** While events can still change it. */
interface Live<Data extends Progress> {
  readonly data: Data;
  /** By stage, the indexes of its tasks that have succeeded. */
  readonly succeeded: Map<number | null, Set<number>>;
}

interface LiveStage extends Live<UiStage> {
  jobs: Live<UiJob>[];
}

function taskEnded({ data, succeeded }: Live<Progress>, { task, reason, error }: ListenerEvent<"TaskEnd">): void {
  countEnd(data.tasks, reason);
  if (wasKilled(reason)) data.killedBecause.set(error ?? "", (data.killedBecause.get(error ?? "") ?? 0) + 1);
  if (reason !== "Success") return;
  const indexes = getOrInsert(succeeded, task.stageId, () => new Set());
  if (!indexes.has(task.index)) data.completedIndices++;
  indexes.add(task.index);
}

function trim<Key, Data>(all: Map<Key, Data>, isOver: (data: Data) => boolean): void {
  if (all.size <= RETAINED) return;
  const kept = RETAINED + 1 - RETAINED / 10;
  for (const [key, data] of all) if (all.size > kept && isOver(data)) all.delete(key);
}

/** Nothing is live when a snapshot is taken, since none is while a job or a task runs. */
export class UiWork {
  private readonly liveJobs = new Map<number, Live<UiJob>>();
  /** By id. */
  private readonly liveStages = new Map<number | null, LiveStage[]>();

  constructor(private readonly section: Section<UiWorkState>) {}

  take(event: ListenerEvent): void {
    if (event.type === "TaskStart") this.taskStarted(event.task);
    else if (event.type === "TaskEnd") this.taskEnded(event);
    else if (event.type === "JobStart") this.jobStarted(event);
    else if (event.type === "JobEnd") this.jobEnded(event);
    else if (event.type === "StageSubmitted") this.stageSubmitted(event.stageInfo);
    else if (event.type === "StageCompleted") this.stageCompleted(event);
  }

  private jobStarted({ jobId, time, stageInfos, labels }: ListenerEvent<"JobStart">): void {
    const last = stageInfos.toSorted((a, b) => a.stageId - b.stageId).at(-1);
    const data: UiJob = {
      jobId,
      name: last ? stageNameOf(last) : "",
      labels,
      stageIds: stageInfos.map(({ stageId }) => stageId),
      numTasks: sum(stageInfos.map(({ completionTime, numTasks }) => (completionTime === null ? numTasks : 0))),
      submittedMs: time,
      completedMs: null,
      status: "RUNNING",
      skippedTasks: 0,
      activeStages: 0,
      failedStages: 0,
      completedStages: new Set(),
      skippedStages: new Set(),
      ...noProgress(),
    };
    const job = { data, succeeded: new Map() };
    this.section.write.jobs.set(jobId, data);
    this.liveJobs.set(jobId, job);
    for (const info of stageInfos) this.stageOf(info).jobs.push(job);
  }

  private jobEnded({ jobId, time, succeeded }: ListenerEvent<"JobEnd">): void {
    const job = this.liveJobs.get(jobId)?.data;
    if (job === undefined) return;
    const { jobs, stages } = this.section.write;
    this.liveJobs.delete(jobId);
    for (const stage of job.stageIds.flatMap((id) => this.liveStages.get(id) ?? [])) {
      if (stage.data.status !== "PENDING") continue;
      stage.data.status = "SKIPPED";
      job.skippedStages.add(stage.data.stageId);
      job.skippedTasks += stage.data.numTasks;
      this.retire(stage);
    }
    job.status = succeeded ? "SUCCEEDED" : "FAILED";
    job.completedMs = time;
    trim(jobs, ({ status }) => status !== "RUNNING");
    trim(stages, ({ status }) => status !== "ACTIVE" && status !== "PENDING");
  }

  private stageSubmitted(info: StageInfo): void {
    const stage = this.stageOf(info);
    stage.data.status = "ACTIVE";
    stage.jobs = [...this.liveJobs.values()].filter(({ data }) => data.stageIds.includes(info.stageId));
    stage.data.description = stage.jobs[0]?.data.labels.description ?? null;
    for (const { data: job } of stage.jobs) {
      job.completedStages.delete(info.stageId);
      job.activeStages++;
    }
  }

  private stageCompleted({ stageId, attempt, time, failureReason }: ListenerEvent<"StageCompleted">): void {
    const stage = this.find(stageId, attempt);
    if (stage === undefined) return;
    const status = failureReason === null ? "COMPLETE" : "FAILED";
    Object.assign(stage.data, { status, completedMs: time, failureReason });
    for (const { data: job } of stage.jobs) {
      if (failureReason === null) job.completedStages.add(stageId);
      else job.failedStages++;
      job.activeStages--;
    }
    if (stage.data.tasks.active === 0) this.retire(stage);
  }

  private taskStarted({ stageId, stageAttempt, launchTime }: TaskInfo): void {
    const stage = this.find(stageId, stageAttempt);
    if (stage === undefined) return;
    stage.data.tasks.active++;
    stage.data.firstLaunchMs = Math.min(stage.data.firstLaunchMs ?? Infinity, launchTime);
    for (const { data } of stage.jobs) data.tasks.active++;
  }

  private taskEnded(event: ListenerEvent<"TaskEnd">): void {
    const stage = this.find(event.task.stageId, event.task.stageAttempt);
    if (stage === undefined) return;
    const { data } = stage;
    addFigures(data.figures, event);
    if (event.reason === "Resubmitted") {
      const again = getOrInsert(data.resubmitted, event.task.executorId, () => ({ tasks: 0, durationMs: 0 }));
      again.tasks++;
      again.durationMs += durationOf(event);
    }
    taskEnded(stage, event);
    for (const job of stage.jobs) taskEnded(job, event);
    if (data.tasks.active === 0 && (data.status === "COMPLETE" || data.status === "FAILED")) this.retire(stage);
  }

  private find(stageId: number | null, attempt: number): LiveStage | undefined {
    return this.liveStages.get(stageId)?.find(({ data }) => data.attempt === attempt);
  }

  /** As in Spark, an attempt that is listed again after it has ended counts from nothing, though it keeps its tasks. */
  private stageOf(info: StageInfo): LiveStage {
    const { stageId, attempt } = info;
    let stage = this.find(stageId, attempt);
    if (stage === undefined) {
      const { stages } = this.section.write;
      const { resubmitted = new Map() } = stages.get(stageKey(stageId, attempt)) ?? {};
      stage = { data: { ...newStage(stageId, attempt), resubmitted }, succeeded: new Map(), jobs: [] };
      pushTo(this.liveStages, stageId, stage);
      stages.set(stageKey(stageId, attempt), stage.data);
    }
    Object.assign(stage.data, {
      name: stageNameOf(info),
      numTasks: info.numTasks,
      rddIds: info.rddInfos.map(({ id }) => id),
      submittedMs: info.submissionTime,
      completedMs: info.completionTime,
      failureReason: null,
    });
    return stage;
  }

  private retire(stage: LiveStage): void {
    const { stageId } = stage.data;
    const others = this.liveStages.get(stageId)?.filter((each) => each !== stage) ?? [];
    if (others.length > 0) this.liveStages.set(stageId, others);
    else this.liveStages.delete(stageId);
  }
}
