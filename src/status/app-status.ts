import { isRdd } from "../protocol/block-id.ts";
import { readEnvironment } from "../protocol/environment.ts";
import { type ListenerEvent, type MemorySettings, type TaskClues, type TaskInfo, USER } from "../protocol/listener.ts";
import { Section } from "../support/snapshot.ts";
import { roundMs } from "../support/units.ts";
import { BlockHistory } from "./block-history.ts";
import type { Columns } from "./columns.ts";
import { ExecutorTable, type ExecutorTableState, emptyExecutorTable } from "./executor-table.ts";
import type { Instant } from "./instant.ts";
import { emptyJobTable, type JobData, JobTable } from "./job-table.ts";
import { emptySqlTable, type SqlExecution, SqlTable } from "./sql-table.ts";
import { emptyStageTable, StageTable, type StageTableState } from "./stage-table.ts";
import { addTask } from "./stage-totals.ts";
import { emptyTaskTable, outcomeOf, type TaskData, TaskTable } from "./task-table.ts";

/** How many of each a status keeps, after Spark's spark.ui.retained… settings. */
interface Retention {
  readonly jobs: number;
  readonly stages: number;
  readonly tasks: number;
  readonly deadExecutors: number;
}

const RETAINED: Retention = { jobs: 1000, stages: 1000, tasks: 5000, deadExecutors: 100 };

export interface StatusState {
  /** Null for a whole log, of which everything is kept. */
  readonly retained: Retention | null;
  latest: Instant;
  application: { readonly id: string; readonly name: string } | null;
  sparkVersion: string | null;
  ended: Instant | null;
  readonly executors: Section<ExecutorTableState>;
  readonly jobs: Section<Map<number, JobData>>;
  readonly stages: Section<StageTableState>;
  readonly tasks: Section<Columns<TaskData>>;
  readonly sql: Section<Map<number, SqlExecution>>;
}

export const emptyStatus = (retained: Retention | null = RETAINED): StatusState => ({
  retained,
  latest: { seq: 0, timeMs: 0 },
  application: null,
  sparkVersion: null,
  ended: null,
  executors: emptyExecutorTable(),
  jobs: emptyJobTable(),
  stages: emptyStageTable(),
  tasks: emptyTaskTable(),
  sql: emptySqlTable(),
});

/** Spark's AppStatusListener and its store: an application's listener events, folded into tables. */
export class AppStatus {
  readonly executors: ExecutorTable;
  readonly jobs: JobTable;
  readonly stages: StageTable;
  readonly tasks: TaskTable;
  readonly sql: SqlTable;
  /** The rest is not saved: an imported cluster has its outcome in its settings, its stores and its findings. */
  readonly blocks = new BlockHistory();
  environment = readEnvironment([]);
  memorySettings: MemorySettings = { legacyMode: false, fixedPageSize: false };
  /** By id, each task of a log that has ended. */
  readonly clues = new Map<number, TaskClues | null>();

  constructor(readonly state: StatusState) {
    this.executors = new ExecutorTable(state.executors, state.retained === null);
    this.jobs = new JobTable(state.jobs);
    this.stages = new StageTable(state.stages);
    this.tasks = new TaskTable(state.tasks);
    this.sql = new SqlTable(state.sql);
  }

  take(event: ListenerEvent): void {
    const { state, executors, jobs, stages, sql } = this;
    const { retained, latest } = state;
    const at = { seq: latest.seq + 1, timeMs: Math.max(latest.timeMs, event.time) };
    state.latest = at;
    switch (event.type) {
      case "LogStart":
        state.sparkVersion = event.sparkVersion;
        break;
      case "EnvironmentUpdate":
        this.environment = event.environment;
        this.memorySettings = event.memorySettings;
        this.blocks.isEnabled = event.logsBlockUpdates;
        break;
      case "ApplicationStart":
        state.application = { id: event.appId, name: event.appName };
        this.blocks.isEmulated = event.user === USER;
        break;
      case "ApplicationEnd":
        state.ended ??= at;
        break;
      case "ExecutorAdded":
        executors.executorAdded(event, at);
        break;
      case "BlockManagerAdded":
        executors.blockManagerAdded(event, at);
        break;
      case "ExecutorRemoved":
      case "BlockManagerRemoved":
        // Executors that go because the application has ended are not losses.
        if (state.ended) break;
        executors.removed(event.executorId, event.type === "ExecutorRemoved" ? event.reason : null, at);
        if (retained) executors.trim(retained.deadExecutors);
        break;
      case "BlockUpdated":
        if (retained === null) this.blocks.updated(event, at);
        break;
      case "UnpersistRDD":
        if (retained === null) this.blocks.unpersisted(event.rddId, at);
        break;
      case "JobStart":
        // Logs that were joined or copied in parts can have events twice.
        if (jobs.byId.has(event.jobId)) break;
        jobs.started(event, at);
        stages.planned(event, at);
        if (retained) {
          jobs.trim(retained.jobs);
          stages.trim(retained.stages);
        }
        break;
      case "JobEnd":
        jobs.ended(event, at);
        break;
      case "StageSubmitted": {
        const jobId = jobs.jobOf(event.stageInfo.stageId);
        if (jobId !== null) stages.submitted(event.stageInfo, jobId, at);
        break;
      }
      case "StageCompleted": {
        stages.completed(event, at);
        const execution = jobs.byId.get(jobs.jobOf(event.stageId) ?? -1)?.labels.sqlExecution ?? null;
        if (execution !== null) sql.stageCompleted(execution, event);
        break;
      }
      case "TaskStart":
        if (!this.tasks.isRunning(event.task.taskId) && !this.clues.has(event.task.taskId))
          this.taskStarted(event.task, at);
        break;
      case "TaskEnd":
        this.taskEnded(event, at);
        break;
      case "SQLExecutionStart":
        sql.started(event, at);
        break;
      case "SQLAdaptiveExecutionUpdate":
        sql.planned(event.executionId, event.plan);
        break;
      case "SQLExecutionEnd":
        sql.ended(event, at);
        break;
      case "DriverAccumUpdates":
        sql.accumulated(event, at);
        break;
    }
  }

  /** Forgets all after an event of a log. Returns what is left, for a driver to go on from. */
  cutAfter(latest: Instant): StatusState {
    const { executors, jobs, stages, tasks } = this;
    executors.cutAfter(latest.seq);
    this.sql.cutAfter(latest.seq);
    tasks.cutAfter(latest.seq);
    stages.cutAfter(latest.seq, tasks);
    jobs.cutAfter(latest.seq, tasks);
    const retained = {
      jobs: RETAINED.jobs + jobs.byId.size,
      stages: RETAINED.stages + stages.plans.reduce((sum, plan) => sum + plan.stages.length, 0),
      tasks: RETAINED.tasks + tasks.size,
      deadExecutors: RETAINED.deadExecutors + executors.all().length,
    };
    return { ...this.state, retained, latest, ended: null };
  }

  private taskStarted(task: TaskInfo, at: Instant): void {
    const { jobs, tasks, state } = this;
    const { stageId } = task;
    const jobId = stageId === null ? null : jobs.jobOf(stageId);
    tasks.started(task, jobId, at.seq);
    if (stageId !== null && jobId !== null) jobs.taskStarted(jobId, stageId);
    if (state.retained) tasks.trim(state.retained.tasks);
  }

  private taskEnded(event: ListenerEvent<"TaskEnd">, at: Instant): void {
    const { blocks, jobs, stages, tasks } = this;
    const { task, isMap, reason, metrics } = event;
    for (const update of metrics?.updatedBlocks ?? [])
      if (isRdd(update.block) || blocks.hasUpdates) blocks.updated(update, at);
    // Spark reports a task as Resubmitted when its output is lost, long after it ended.
    if (reason === "Resubmitted" || this.clues.has(task.taskId)) return;
    if (this.state.retained === null) this.clues.set(task.taskId, metrics?.clues ?? null);
    // A busy driver drops events, and a trimmed log may have no starts at all.
    if (!tasks.isRunning(task.taskId)) this.taskStarted(task, at);
    const outcome = outcomeOf(event, at.seq);
    const jobId = tasks.ended(task.taskId, outcome);
    if (jobId !== null) jobs.taskEnded(jobId, event);
    const stage = task.stageId === null ? undefined : stages.find(task.stageId, task.stageAttempt);
    if (stage === undefined) return;
    addTask(stage.totals, roundMs(task.launchTime), outcome);
    if (isMap && reason === "Success") stage.wroteOutputs = true;
  }
}
