// Spark's JsonProtocol, for the listener events and fields that matter here. Nothing else of a log is kept.

import { DEFAULT_APP } from "../../cluster/cluster.ts";
import { type BlockId, isBlockId, isRdd } from "../../protocol/block-id.ts";
import { readEnvironment } from "../../protocol/environment.ts";
import { MAX_LOGGED_PARTITIONS } from "../../protocol/lineage.ts";
import type {
  BlockUpdate,
  JobLabels,
  ListenerEvent,
  RddInfo,
  StageInfo,
  TaskInfo,
  TaskMetrics,
} from "../../protocol/listener.ts";
import { isValid } from "../../protocol/storage-level.ts";
import {
  isId,
  isObject,
  items,
  type Json,
  label,
  level,
  list,
  MAX_ID,
  Malformed,
  metric,
  name,
  number,
  object,
  objects,
  part,
  string,
} from "../fields.ts";
import { callSite, description, failure, isLibraryCall, namingOf, scopeName } from "./labels.ts";
import { readSqlEvent } from "./sql-events.ts";
import { taskMetrics } from "./task-metrics.ts";

const ids = (value: unknown, field: string): number[] => list(value, field).map((id) => number(id, field, MAX_ID));

function rddInfo(rdd: Json): RddInfo {
  const asked = level(rdd["Storage Level"]);
  const naming = namingOf(rdd.Name);
  return {
    id: number(rdd["RDD ID"], "RDD ID", MAX_ID),
    name: naming.name,
    parentIds: ids(rdd["Parent IDs"], "Parent IDs"),
    partitions: number(rdd["Number of Partitions"], "Number of Partitions", MAX_LOGGED_PARTITIONS),
    level: isValid(asked) ? asked : null,
    callSite: callSite(rdd.Callsite),
    scope: scopeName(rdd.Scope),
    tableName: naming.tableName,
    query: naming.query,
  };
}

const timeIfGiven = (timestamp: unknown, clock: Clock): number | null =>
  timestamp === undefined ? null : clock(timestamp);

const stageInfo = (stage: Json, clock: Clock): StageInfo => ({
  stageId: number(stage["Stage ID"], "Stage ID"),
  attempt: metric(stage["Stage Attempt ID"]),
  name: callSite(stage["Stage Name"]),
  numTasks: number(stage["Number of Tasks"], "Number of Tasks", MAX_LOGGED_PARTITIONS),
  submissionTime: timeIfGiven(stage["Submission Time"], clock),
  completionTime: timeIfGiven(stage["Completion Time"], clock),
  parentIds: ids(stage["Parent IDs"], "Parent IDs"),
  rddInfos: objects(stage["RDD Info"], "RDD Info").map(rddInfo),
});

/** Its own stage, which is made last. */
const lastStage = (job: Json): Json =>
  items(job["Stage Infos"])
    .map(part)
    .reduce((last, stage) => (metric(stage["Stage ID"]) >= metric(last["Stage ID"]) ? stage : last), {});

function jobLabels(event: Json): JobLabels {
  const properties = part(event.Properties);
  const execution = properties["spark.sql.execution.id"];
  const sqlExecution = typeof execution === "string" ? Number.parseInt(execution, 10) : null;
  return {
    callSite: callSite(properties["callSite.short"]),
    description: description(properties["spark.job.description"]),
    group: description(properties["spark.jobGroup.id"]),
    sqlExecution: isId(sqlExecution) ? sqlExecution : null,
    byLibrary: isLibraryCall(lastStage(event).Details),
  };
}

/** Undefined for an RDD's block whose numbers cannot be read. */
function blockUpdate(executorId: string, id: unknown, status: Json): BlockUpdate | undefined {
  const block = string(id, "Block ID") as BlockId;
  const update = {
    executorId,
    block,
    storageLevel: level(status["Storage Level"]),
    memSize: number(status["Memory Size"], "Memory Size"),
    diskSize: number(status["Disk Size"], "Disk Size"),
  };
  return isRdd(block) && !isBlockId(block) ? undefined : update;
}

function taskInfo(event: Json, info: Json, launchTime: number): TaskInfo {
  // Spark writes -1 for what it does not know.
  const known = (value: unknown, field: string, max?: number): number | null =>
    value === -1 ? null : number(value, field, max);
  return {
    taskId: number(info["Task ID"], "Task ID"),
    stageId: known(event["Stage ID"], "Stage ID"),
    stageAttempt: metric(event["Stage Attempt ID"]),
    index: number(info.Index, "Index", MAX_LOGGED_PARTITIONS),
    attempt: metric(info.Attempt),
    partition: known(info["Partition ID"] ?? -1, "Partition ID", MAX_LOGGED_PARTITIONS),
    executorId: name(info["Executor ID"], "Executor ID"),
    locality: name(info.Locality ?? "ANY", "Locality"),
    launchTime,
  };
}

function metricsIn(event: Json, info: Json, executorId: string): TaskMetrics | null {
  const metrics = event["Task Metrics"];
  if (!isObject(metrics)) return null;
  const updatedBlocks: BlockUpdate[] = [];
  for (const each of objects(metrics["Updated Blocks"], "Updated Blocks")) {
    const update = blockUpdate(executorId, each["Block ID"], object(each.Status, "Status"));
    if (update) updatedBlocks.push(update);
  }
  return taskMetrics(event, info, metrics, updatedBlocks);
}

/** Each kind of TaskEndReason has its own name for it. */
const errorIn = (ending: Json): unknown =>
  ending.Description ?? ending["Kill Reason"] ?? ending["Loss Reason"] ?? ending.Message ?? ending.Reason;

const executorOf = (manager: unknown): string =>
  name(object(manager, "Block Manager ID")["Executor ID"], "Executor ID");

/** Gives the time of an event from its timestamp. One that has none comes at the latest time so far. */
export type Clock = (timestamp?: unknown) => number;

type Reader = (event: Json, clock: Clock) => ListenerEvent | undefined;

const logStart: Reader = (event, clock) => ({
  type: "LogStart",
  time: clock(),
  sparkVersion: label(event["Spark Version"]),
});

const READERS: Readonly<Record<string, Reader>> = {
  SparkListenerLogStart: logStart,
  DBCEventLoggingListenerMetadata: logStart,
  SparkListenerEnvironmentUpdate(event, clock) {
    const properties = part(event["Spark Properties"]);
    return {
      type: "EnvironmentUpdate",
      time: clock(),
      environment: readEnvironment(Object.entries(properties)),
      memorySettings: {
        legacyMode: label(properties["spark.memory.useLegacyMode"]).toLowerCase() === "true",
        fixedPageSize: properties["spark.buffer.pageSize"] !== undefined,
      },
      logsBlockUpdates: properties["spark.eventLog.logBlockUpdates.enabled"] === "true",
    };
  },
  SparkListenerApplicationStart: (event, clock) => ({
    type: "ApplicationStart",
    time: clock(event.Timestamp),
    appId: name(event["App ID"] ?? DEFAULT_APP, "App ID"),
    appName: label(event["App Name"]),
    user: label(event.User),
  }),
  SparkListenerApplicationEnd: (event, clock) => ({ type: "ApplicationEnd", time: clock(event.Timestamp) }),
  SparkListenerExecutorAdded(event, clock) {
    const { Host: host, "Total Cores": cores } = part(event["Executor Info"]);
    return {
      type: "ExecutorAdded",
      time: clock(event.Timestamp),
      executorId: name(event["Executor ID"], "Executor ID"),
      host: typeof host === "string" ? name(host, "Host") : null,
      totalCores: metric(cores),
    };
  },
  SparkListenerExecutorRemoved: (event, clock) => ({
    type: "ExecutorRemoved",
    time: clock(event.Timestamp),
    executorId: name(event["Executor ID"], "Executor ID"),
    reason: label(event["Removed Reason"]),
  }),
  SparkListenerBlockManagerAdded(event, clock) {
    const manager = object(event["Block Manager ID"], "Block Manager ID");
    const maxOffHeapMem = metric(event["Maximum Offheap Memory"]);
    return {
      type: "BlockManagerAdded",
      time: clock(event.Timestamp),
      executorId: executorOf(manager),
      host: name(manager.Host, "Host"),
      port: number(manager.Port, "Port"),
      rack: null,
      maxOnHeapMem: number(event["Maximum Memory"], "Maximum Memory") - maxOffHeapMem,
      maxOffHeapMem,
    };
  },
  SparkListenerBlockManagerRemoved: (event, clock) => ({
    type: "BlockManagerRemoved",
    time: clock(event.Timestamp),
    executorId: executorOf(event["Block Manager ID"]),
    held: null,
  }),
  SparkListenerBlockUpdated(event, clock) {
    const info = object(event["Block Updated Info"], "Block Updated Info");
    const update = blockUpdate(executorOf(info["Block Manager ID"]), info["Block ID"], info);
    if (update === undefined) return undefined;
    const { executorId, block, storageLevel, memSize, diskSize } = update;
    return { type: "BlockUpdated", time: clock(), executorId, block, storageLevel, memSize, diskSize };
  },
  SparkListenerUnpersistRDD: (event, clock) => ({
    type: "UnpersistRDD",
    time: clock(),
    rddId: number(event["RDD ID"], "RDD ID", MAX_ID),
    blocks: null,
  }),
  SparkListenerJobStart: (event, clock) => ({
    type: "JobStart",
    time: clock(event["Submission Time"]),
    jobId: number(event["Job ID"], "Job ID"),
    stageInfos: objects(event["Stage Infos"], "Stage Infos").map((stage) => stageInfo(stage, clock)),
    labels: jobLabels(event),
  }),
  SparkListenerJobEnd: (event, clock) => ({
    type: "JobEnd",
    time: clock(event["Completion Time"]),
    jobId: number(event["Job ID"], "Job ID"),
    succeeded: part(event["Job Result"]).Result === "JobSucceeded",
    error: failure(part(part(event["Job Result"]).Exception).Message),
  }),
  SparkListenerStageSubmitted(event, clock) {
    const stage = object(event["Stage Info"], "Stage Info");
    return { type: "StageSubmitted", time: clock(stage["Submission Time"]), stageInfo: stageInfo(stage, clock) };
  },
  SparkListenerStageCompleted(event, clock) {
    const stage = object(event["Stage Info"], "Stage Info");
    return {
      type: "StageCompleted",
      time: clock(stage["Completion Time"]),
      stageId: number(stage["Stage ID"], "Stage ID"),
      attempt: metric(stage["Stage Attempt ID"]),
      failureReason: failure(stage["Failure Reason"]),
      metricIds: items(stage.Accumulables)
        .map((each) => part(each).ID)
        .filter(isId),
    };
  },
  SparkListenerTaskStart(event, clock) {
    try {
      const info = object(event["Task Info"], "Task Info");
      const time = clock(number(info["Launch Time"], "Launch Time"));
      return { type: "TaskStart", time, task: taskInfo(event, info, time) };
    } catch (error) {
      // Tools that shrink logs empty these, and the task's end says it all again.
      if (error instanceof Malformed) return undefined;
      throw error;
    }
  },
  SparkListenerTaskEnd(event, clock) {
    const info = object(event["Task Info"], "Task Info");
    const task = taskInfo(event, info, clock(number(info["Launch Time"], "Launch Time")));
    const ending = object(event["Task End Reason"], "Task End Reason");
    return {
      type: "TaskEnd",
      time: clock(info["Finish Time"]),
      task,
      isMap: event["Task Type"] === "ShuffleMapTask",
      reason: name(ending.Reason, "Reason"),
      failure: null,
      error: ending.Reason === "Success" ? null : failure(errorIn(ending)),
      metrics: metricsIn(event, info, task.executorId),
      uses: null,
    };
  },
};

/** Undefined for an event that is of no use here. */
export function readEvent(event: Json, clock: Clock): ListenerEvent | undefined {
  const type = string(event.Event, "Event");
  return Object.hasOwn(READERS, type) ? READERS[type]?.(event, clock) : readSqlEvent(type, event, clock);
}
