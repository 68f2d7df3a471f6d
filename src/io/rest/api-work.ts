// Spark's JobData, StageData and TaskData.

import { endOfTask } from "../../analysis/retelling.ts";
import type { SparkUi } from "../../analysis/spark-ui.ts";
import type { Application } from "../../cluster/cluster.ts";
import { elapsed } from "../../protocol/wall-clock.ts";
import type { TaskData } from "../../status/task-table.ts";
import { PUT_STAGE } from "../../status/ui/names.ts";
import {
  addFigures,
  countEnd,
  durationOf,
  type Figures,
  noFigures,
  noTasks,
  type TaskCounts,
  wasKilled,
} from "../../status/ui/task-counts.ts";
import { newStage, type UiJob, type UiStage } from "../../status/ui/work.ts";
import { groupBy } from "../../support/maps.ts";
import { dateOf } from "./api-values.ts";

/** An emulated task has no garbage collection, serialization or waiting. A logged one had, and an import does not keep them. */
export const unmeasured = ({ imported }: Application): 0 | null => (imported ? null : 0);

const each = <Value>(fields: string, value: Value): Record<string, Value> =>
  Object.fromEntries(fields.split(" ").map((field) => [field, value]));

const EXECUTOR_METRICS = [
  "JVMHeapMemory JVMOffHeapMemory OnHeapExecutionMemory OffHeapExecutionMemory OnHeapStorageMemory OffHeapStorageMemory",
  "OnHeapUnifiedMemory OffHeapUnifiedMemory DirectPoolMemory MappedPoolMemory ProcessTreeJVMVMemory",
  "ProcessTreeJVMRSSMemory ProcessTreePythonVMemory ProcessTreePythonRSSMemory ProcessTreeOtherVMemory",
  "ProcessTreeOtherRSSMemory MinorGCCount MinorGCTime MajorGCCount MajorGCTime TotalGCTime ConcurrentGCCount",
  "ConcurrentGCTime",
].join(" ");

/** Once a task has ended, Spark shows these as 0 if nothing has sampled them. */
export const unsampledPeaks = (app: Application, { completed, failed, killed }: TaskCounts) =>
  app.imported || completed + failed + killed === 0 ? undefined : each(EXECUTOR_METRICS, 0);

export const jobResource = (job: UiJob): object => ({
  jobId: job.jobId,
  name: job.name,
  description: job.labels.description ?? undefined,
  submissionTime: dateOf(job.submittedMs),
  completionTime: dateOf(job.completedMs),
  stageIds: job.stageIds,
  jobGroup: job.labels.group ?? undefined,
  jobTags: [],
  status: job.status,
  numTasks: job.numTasks,
  numActiveTasks: job.tasks.active,
  numCompletedTasks: job.tasks.completed,
  numSkippedTasks: job.skippedTasks,
  numFailedTasks: job.tasks.failed,
  numKilledTasks: job.tasks.killed,
  numCompletedIndices: job.completedIndices,
  numActiveStages: job.activeStages,
  numCompletedStages: job.completedStages.size,
  numSkippedStages: job.skippedStages.size,
  numFailedStages: job.failedStages,
  killedTasksSummary: Object.fromEntries(job.killedBecause),
});

/** In order of id and attempt. */
export function stagesOf({ state, storage }: SparkUi): UiStage[] {
  const stages = [...state.work.read.stages.values()].sort((a, b) => a.stageId - b.stageId || a.attempt - b.attempt);
  if (storage.hasPutStage) stages.push({ ...newStage(PUT_STAGE.stageId, 0), ...PUT_STAGE, status: "SKIPPED" });
  return stages;
}

const TIMES =
  "executorDeserializeTime executorDeserializeCpuTime executorCpuTime resultSize jvmGcTime resultSerializationTime";

const UNMEASURED_IN_STAGES = [
  TIMES,
  "diskBytesSpilled outputRecords shuffleRemoteBlocksFetched shuffleLocalBlocksFetched shuffleFetchWaitTime",
  "shuffleRemoteBytesReadToDisk shuffleReadRecords shuffleCorruptMergedBlockChunks shuffleMergedFetchFallbackCount",
  "shuffleMergedRemoteBlocksFetched shuffleMergedLocalBlocksFetched shuffleMergedRemoteChunksFetched",
  "shuffleMergedLocalChunksFetched shuffleMergedRemoteBytesRead shuffleMergedLocalBytesRead shuffleRemoteReqsDuration",
  "shuffleMergedRemoteReqsDuration shuffleWriteTime shuffleWriteRecords",
].join(" ");

/** With `tasks`, it has its details. */
export function stageResource(ui: SparkUi, stage: UiStage, tasks?: { all: TaskData[]; wanted: TaskData[] }): object {
  const { figures } = stage;
  return {
    status: stage.status,
    stageId: stage.stageId,
    attemptId: stage.attempt,
    numTasks: stage.numTasks,
    numActiveTasks: stage.tasks.active,
    numCompleteTasks: stage.tasks.completed,
    numFailedTasks: stage.tasks.failed,
    numKilledTasks: stage.tasks.killed,
    numCompletedIndices: stage.completedIndices,
    submissionTime: dateOf(stage.submittedMs),
    firstTaskLaunchedTime: dateOf(stage.firstLaunchMs),
    completionTime: dateOf(stage.completedMs),
    failureReason: stage.failureReason ?? undefined,
    executorRunTime: figures.runTimeMs,
    memoryBytesSpilled: figures.memoryBytesSpilled,
    peakExecutionMemory: figures.peakExecutionMemory,
    inputBytes: figures.bytesRead,
    inputRecords: figures.recordsRead,
    outputBytes: figures.bytesWritten,
    shuffleRemoteBytesRead: figures.shuffleRemoteBytesRead,
    shuffleLocalBytesRead: figures.shuffleBytesRead - figures.shuffleRemoteBytesRead,
    shuffleReadBytes: figures.shuffleBytesRead,
    shuffleWriteBytes: figures.shuffleBytesWritten,
    ...each(UNMEASURED_IN_STAGES, unmeasured(ui.app)),
    name: stage.name,
    description: stage.description ?? undefined,
    details: "",
    schedulingPool: "default",
    rddIds: stage.rddIds,
    accumulatorUpdates: [],
    tasks: tasks && Object.fromEntries(tasks.wanted.map((task) => [task.taskId, taskResource(ui, task)])),
    executorSummary: tasks && executorSummary(ui, stage, tasks.all),
    killedTasksSummary: Object.fromEntries(stage.killedBecause),
    resourceProfileId: 0,
    peakExecutorMetrics: unsampledPeaks(ui.app, stage.tasks),
    isShufflePushEnabled: false,
    shuffleMergersCount: 0,
  };
}

/** Undefined once some of its tasks are no longer kept. */
function executorSummary(ui: SparkUi, stage: UiStage, tasks: readonly TaskData[]): object | undefined {
  const ends = tasks.flatMap((task) => endOfTask(task, false) ?? []);
  if (ends.filter(({ reason }) => reason === "Success").length < stage.tasks.completed) return undefined;
  const byExecutor = Array.from(
    groupBy(ends, ({ task }) => task.executorId),
    ([id, own]) => {
      const [counts, figures] = [noTasks(), own.reduce(addFigures, noFigures())];
      for (const { reason } of own) countEnd(counts, reason);
      const again = stage.resubmitted.get(id);
      const summary = {
        taskTime: own.reduce((sum, end) => sum + durationOf(end), again?.durationMs ?? 0),
        failedTasks: counts.failed + (again?.tasks ?? 0),
        succeededTasks: counts.completed,
        killedTasks: counts.killed,
        inputBytes: figures.bytesRead,
        inputRecords: figures.recordsRead,
        outputBytes: figures.bytesWritten,
        shuffleRead: figures.shuffleBytesRead,
        shuffleWrite: figures.shuffleBytesWritten,
        memoryBytesSpilled: figures.memoryBytesSpilled,
        ...each("outputRecords shuffleReadRecords shuffleWriteRecords diskBytesSpilled", unmeasured(ui.app)),
        isBlacklistedForStage: false,
        peakMemoryMetrics: unsampledPeaks(ui.app, counts),
        isExcludedForStage: false,
      };
      return [id, summary];
    },
  );
  return Object.fromEntries(byExecutor);
}

export function statusOf({ reason }: TaskData): string {
  if (reason === null) return "RUNNING";
  if (reason === "Success") return "SUCCESS";
  return wasKilled(reason) ? "KILLED" : "FAILED";
}

/** All 0 while it runs. */
export function figuresOf(task: TaskData): Figures {
  const end = endOfTask(task, false);
  return end ? addFigures(noFigures(), end) : noFigures();
}

export function taskResource(ui: SparkUi, task: TaskData): object {
  const { env, status } = ui.app.driver;
  const { executorId, startSeq, endMs } = task;
  const duration = elapsed(task.startMs, endMs ?? env.network.now);
  const figures = figuresOf(task);
  return {
    taskId: task.taskId,
    index: task.index,
    attempt: task.attempt,
    partitionId: task.partition ?? -1,
    launchTime: dateOf(task.startMs),
    duration: duration || undefined,
    executorId,
    host: status.executors.hostAt(executorId, startSeq),
    status: statusOf(task),
    taskLocality: task.locality,
    speculative: false,
    accumulatorUpdates: [],
    errorMessage: task.error ?? undefined,
    taskMetrics: endMs === null ? undefined : metricsResource(figures, unmeasured(ui.app)),
    executorLogs: {},
    schedulerDelay: endMs === null ? 0 : ui.app.imported ? null : duration - figures.runTimeMs,
    gettingResultTime: 0,
  };
}

const PUSH_METRICS = [
  "corruptMergedBlockChunks mergedFetchFallbackCount remoteMergedBlocksFetched localMergedBlocksFetched",
  "remoteMergedChunksFetched localMergedChunksFetched remoteMergedBytesRead localMergedBytesRead remoteMergedReqsDuration",
].join(" ");

const metricsResource = (figures: Figures, other: 0 | null): object => ({
  ...each(TIMES, other),
  executorRunTime: figures.runTimeMs,
  memoryBytesSpilled: figures.memoryBytesSpilled,
  diskBytesSpilled: other,
  peakExecutionMemory: figures.peakExecutionMemory,
  inputMetrics: { bytesRead: figures.bytesRead, recordsRead: figures.recordsRead },
  outputMetrics: { bytesWritten: figures.bytesWritten, recordsWritten: other },
  shuffleReadMetrics: {
    ...each(
      "remoteBlocksFetched localBlocksFetched fetchWaitTime remoteBytesReadToDisk recordsRead remoteReqsDuration",
      other,
    ),
    remoteBytesRead: figures.shuffleRemoteBytesRead,
    localBytesRead: figures.shuffleBytesRead - figures.shuffleRemoteBytesRead,
    shufflePushReadMetrics: each(PUSH_METRICS, other),
  },
  shuffleWriteMetrics: { bytesWritten: figures.shuffleBytesWritten, writeTime: other, recordsWritten: other },
});
