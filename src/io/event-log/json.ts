// The listener events that matter here, reduced to the fields that do. Nothing else of a log is kept.
import type { BlockId } from "../../protocol/block-id.ts";
import { type KeptSettings, keepSettings } from "../../protocol/environment.ts";
import { type BlockStatus, isValid, type StorageLevel } from "../../protocol/storage-level.ts";
import {
  isObject,
  type Json,
  label,
  level,
  list,
  MAX_ID,
  MAX_PARTITIONS,
  metric,
  name,
  number,
  object,
  objects,
  string,
} from "../fields.ts";

export interface RddInfo {
  readonly id: number;
  readonly name: string;
  readonly parents: readonly number[];
  readonly partitions: number;
  readonly level: StorageLevel | null;
}

export interface StageInfo {
  readonly id: number;
  readonly attempt: number;
  readonly tasks: number;
  readonly parents: readonly number[];
  /** The RDD that its tasks compute, then that one's narrow ancestors. */
  readonly rdds: readonly RddInfo[];
}

export interface BlockUpdate extends BlockStatus {
  readonly type: "block";
  readonly executor: string;
  readonly block: BlockId;
}

export interface TaskEnd {
  readonly type: "task";
  readonly id: number;
  readonly stage: number;
  readonly attempt: number;
  readonly index: number;
  /** Logged since Spark 3.3; -1 before. */
  readonly partition: number;
  readonly isMap: boolean;
  readonly executor: string;
  readonly locality: string;
  readonly outcome: string;
  readonly launchTime: number;
  readonly time: number;
  /** From launch to finish, like Task Time in the web UI. */
  readonly durationMs: number;
  readonly bytesRead: number;
  readonly recordsRead: number;
  readonly shuffleBytes: number;
  /** -1 if this release does not log it. */
  readonly executionBytes: number;
  /** Spark 1 and early 2 list a task's block updates with it. */
  readonly updates: readonly BlockUpdate[];
}

export type LogEvent =
  | BlockUpdate
  | TaskEnd
  | { readonly type: "version"; readonly version: string }
  | { readonly type: "settings"; readonly settings: KeptSettings }
  | { readonly type: "app-start"; readonly id: string; readonly name: string; readonly time: number }
  | { readonly type: "app-end"; readonly time: number }
  | { readonly type: "executor-added"; readonly executor: string; readonly cores: number; readonly time: number }
  | {
      readonly type: "manager-added";
      readonly executor: string;
      readonly host: string;
      readonly port: number;
      readonly onHeap: number;
      readonly offHeap: number;
      readonly time: number;
    }
  | {
      readonly type: "executor-removed";
      readonly executor: string;
      readonly reason: string | null;
      readonly time: number;
    }
  | { readonly type: "unpersist"; readonly rdd: number }
  | { readonly type: "job-start"; readonly job: number; readonly stages: readonly StageInfo[]; readonly time: number }
  | { readonly type: "job-end"; readonly job: number; readonly succeeded: boolean; readonly time: number }
  | { readonly type: "stage-start"; readonly stage: StageInfo }
  | { readonly type: "stage-end"; readonly stage: number; readonly time: number };

/** Below this, Spark's collections grow without asking the memory manager. */
const UNTRACKED_EXECUTION_BYTES = 5 * 1024 * 1024;

const NONE: Json = {};
const NO_UPDATES: readonly BlockUpdate[] = [];

const part = (value: unknown): Json => (isObject(value) ? value : NONE);

const ids = (value: unknown, field: string): number[] => list(value, field).map((id) => number(id, field, MAX_ID));

function stageInfo(stage: Json): StageInfo {
  const rdds = objects(stage["RDD Info"], "RDD Info").map((rdd) => {
    const asked = level(rdd["Storage Level"]);
    return {
      id: number(rdd["RDD ID"], "RDD ID", MAX_ID),
      name: label(rdd.Name),
      parents: ids(rdd["Parent IDs"], "Parent IDs"),
      partitions: number(rdd["Number of Partitions"], "Number of Partitions", MAX_PARTITIONS),
      level: isValid(asked) ? asked : null,
    };
  });
  const tasks = number(stage["Number of Tasks"], "Number of Tasks", MAX_PARTITIONS);
  return {
    id: number(stage["Stage ID"], "Stage ID"),
    attempt: metric(stage["Stage Attempt ID"]),
    tasks,
    parents: ids(stage["Parent IDs"], "Parent IDs"),
    rdds,
  };
}

const blockUpdate = (executor: string, block: unknown, status: Json): BlockUpdate => ({
  type: "block",
  executor,
  block: string(block, "Block ID") as BlockId,
  storageLevel: level(status["Storage Level"]),
  memSize: number(status["Memory Size"], "Memory Size"),
  diskSize: number(status["Disk Size"], "Disk Size"),
});

function taskEnd(event: Json): TaskEnd {
  const info = object(event["Task Info"], "Task Info");
  const metrics = part(event["Task Metrics"]);
  const input = part(metrics["Input Metrics"]);
  const executor = name(info["Executor ID"], "Executor ID");
  const [onHeap, peak, partition, updated] = [
    metrics["Peak On Heap Execution Memory"],
    metrics["Peak Execution Memory"],
    info["Partition ID"],
    list(metrics["Updated Blocks"], "Updated Blocks"),
  ];
  return {
    type: "task",
    id: number(info["Task ID"], "Task ID"),
    stage: event["Stage ID"] === -1 ? -1 : number(event["Stage ID"], "Stage ID"),
    attempt: metric(event["Stage Attempt ID"]),
    index: number(info.Index, "Index", MAX_PARTITIONS),
    partition: partition === undefined || partition === -1 ? -1 : number(partition, "Partition ID", MAX_PARTITIONS),
    isMap: event["Task Type"] === "ShuffleMapTask",
    executor,
    locality: name(info.Locality ?? "ANY", "Locality"),
    outcome: string(object(event["Task End Reason"], "Task End Reason").Reason, "Reason"),
    launchTime: number(info["Launch Time"], "Launch Time"),
    time: metric(info["Finish Time"]),
    durationMs: metric(metric(info["Finish Time"]) - metric(info["Launch Time"])),
    bytesRead: metric(input["Bytes Read"]),
    recordsRead: metric(input["Records Read"]),
    shuffleBytes: metric(part(metrics["Shuffle Write Metrics"])["Shuffle Bytes Written"]),
    executionBytes:
      onHeap !== undefined
        ? metric(onHeap)
        : peak === undefined
          ? -1
          : metric(peak) > UNTRACKED_EXECUTION_BYTES
            ? metric(peak)
            : 0,
    updates:
      updated.length === 0
        ? NO_UPDATES
        : objects(updated, "Updated Blocks").map((each) =>
            blockUpdate(executor, each["Block ID"], object(each.Status, "Status")),
          ),
  };
}

const PAIR = String.raw`"[\w. ]*":(?:0|[1-9]\d*|true|false|"[\w. ()-]*")`;
const FLAT = String.raw`\{${PAIR}(?:,${PAIR})*\}`;
const BULK = new RegExp(
  String.raw`,"(?:Accumulables":\[${FLAT}(?:,${FLAT})*\]|Task Executor Metrics":${FLAT}|Shuffle Read Metrics":\{(?:${PAIR},)*"[\w ]+":${FLAT}\})`,
  "g",
);

const TASK_START = new RegExp(
  String.raw`^\{"Event":"SparkListenerTaskStart",(?:${PAIR},)*"Task Info":\{(?:${PAIR},)*"Accumulables":\[\]\}\}$`,
);

/** Cuts the unused two thirds out of a task's lines before they are parsed. Only valid JSON matches, so damage stays in. */
export function withoutBulk(line: string): string {
  if (line.length <= 1000) return TASK_START.test(line) ? '{"Event":""}' : line;
  return line.length < 100_000 ? line.replace(BULK, "") : line;
}

const executorOf = (manager: unknown): string =>
  name(object(manager, "Block Manager ID")["Executor ID"], "Executor ID");

/** Undefined for an event that is of no use here. */
export function digest(event: Json): LogEvent | undefined {
  switch (string(event.Event, "Event")) {
    case "SparkListenerTaskEnd":
      return taskEnd(event);
    case "SparkListenerBlockUpdated": {
      const info = object(event["Block Updated Info"], "Block Updated Info");
      return blockUpdate(executorOf(info["Block Manager ID"]), info["Block ID"], info);
    }
    case "SparkListenerLogStart":
    case "DBCEventLoggingListenerMetadata":
      return { type: "version", version: label(event["Spark Version"]) };
    case "SparkListenerEnvironmentUpdate":
      return { type: "settings", settings: keepSettings(Object.entries(part(event["Spark Properties"]))) };
    case "SparkListenerApplicationStart":
      return {
        type: "app-start",
        id: name(event["App ID"] ?? "app", "App ID"),
        name: label(event["App Name"]),
        time: metric(event.Timestamp),
      };
    case "SparkListenerApplicationEnd":
      return { type: "app-end", time: metric(event.Timestamp) };
    case "SparkListenerExecutorAdded":
      return {
        type: "executor-added",
        executor: name(event["Executor ID"], "Executor ID"),
        cores: metric(part(event["Executor Info"])["Total Cores"]),
        time: metric(event.Timestamp),
      };
    case "SparkListenerBlockManagerAdded": {
      const manager = object(event["Block Manager ID"], "Block Manager ID");
      const offHeap = metric(event["Maximum Offheap Memory"]);
      const onHeap = number(event["Maximum Memory"], "Maximum Memory") - offHeap;
      return {
        type: "manager-added",
        executor: executorOf(manager),
        host: name(manager.Host, "Host"),
        port: number(manager.Port, "Port"),
        onHeap,
        offHeap,
        time: metric(event.Timestamp),
      };
    }
    case "SparkListenerBlockManagerRemoved":
      return {
        type: "executor-removed",
        executor: executorOf(event["Block Manager ID"]),
        reason: null,
        time: metric(event.Timestamp),
      };
    case "SparkListenerExecutorRemoved":
      return {
        type: "executor-removed",
        executor: name(event["Executor ID"], "Executor ID"),
        reason: label(event["Removed Reason"]),
        time: metric(event.Timestamp),
      };
    case "SparkListenerUnpersistRDD":
      return { type: "unpersist", rdd: number(event["RDD ID"], "RDD ID", MAX_ID) };
    case "SparkListenerJobStart":
      return {
        type: "job-start",
        job: number(event["Job ID"], "Job ID"),
        stages: objects(event["Stage Infos"], "Stage Infos").map(stageInfo),
        time: metric(event["Submission Time"]),
      };
    case "SparkListenerJobEnd":
      return {
        type: "job-end",
        job: number(event["Job ID"], "Job ID"),
        succeeded: part(event["Job Result"]).Result === "JobSucceeded",
        time: metric(event["Completion Time"]),
      };
    case "SparkListenerStageSubmitted":
      return { type: "stage-start", stage: stageInfo(object(event["Stage Info"], "Stage Info")) };
    case "SparkListenerStageCompleted": {
      const stage = object(event["Stage Info"], "Stage Info");
      return {
        type: "stage-end",
        stage: number(stage["Stage ID"], "Stage ID"),
        time: metric(stage["Completion Time"]),
      };
    }
    default:
      return undefined;
  }
}
