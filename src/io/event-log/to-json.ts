// Listener events in Spark's JsonProtocol. What an emulated task does not have, such as garbage collection, is 0.

import { DRIVER } from "../../protocol/block-manager-id.ts";
import {
  type JobLabels,
  type ListenerEvent,
  type RddInfo,
  type StageInfo,
  stageKey,
  type TaskInfo,
} from "../../protocol/listener.ts";
import {
  isDeserialized,
  LEVELS,
  replicationOf,
  type StorageLevel,
  useDisk,
  useMemory,
  useOffHeap,
} from "../../protocol/storage-level.ts";
import { epochOf } from "../../protocol/wall-clock.ts";
import { rddNameOf, stageNameOf } from "../../status/ui/names.ts";
import { addFigures, durationOf, noFigures, wasKilled } from "../../status/ui/task-counts.ts";
import type { Json } from "../fields.ts";

const levelJson = (level: StorageLevel): Json => ({
  "Use Disk": useDisk(level),
  "Use Memory": useMemory(level),
  "Use Off Heap": useOffHeap(level),
  Deserialized: isDeserialized(level),
  Replication: replicationOf(level),
});

const managerJson = ({ executorId, host, port }: Address): Json => ({
  "Executor ID": executorId,
  Host: host,
  Port: port,
});

const rddJson = (rdd: RddInfo): Json => ({
  "RDD ID": rdd.id,
  Name: rddNameOf(rdd),
  Scope: rdd.scope === null ? undefined : JSON.stringify({ id: String(rdd.id), name: rdd.scope }),
  Callsite: rdd.callSite ?? "",
  "Parent IDs": rdd.parentIds,
  "Storage Level": levelJson(rdd.level ?? LEVELS.NONE),
  Barrier: false,
  DeterministicLevel: "DETERMINATE",
  "Number of Partitions": rdd.partitions,
  "Number of Cached Partitions": 0,
  "Memory Size": 0,
  "Disk Size": 0,
});

const timestamp = (timeMs: number | null): number | undefined => (timeMs === null ? undefined : epochOf(timeMs));

export const stageJson = (stage: StageInfo, failureReason: string | null = null): Json => ({
  "Stage ID": stage.stageId,
  "Stage Attempt ID": stage.attempt,
  "Stage Name": stageNameOf(stage),
  "Number of Tasks": stage.numTasks,
  "RDD Info": stage.rddInfos.map(rddJson),
  "Parent IDs": stage.parentIds,
  Details: "",
  "Submission Time": timestamp(stage.submissionTime),
  "Completion Time": timestamp(stage.completionTime),
  "Failure Reason": failureReason ?? undefined,
  Accumulables: [],
  "Resource Profile Id": 0,
  "Shuffle Push Enabled": false,
  "Shuffle Push Mergers Count": 0,
});

const propertiesJson = (labels: JobLabels | undefined): Json => ({
  "callSite.short": labels?.callSite ?? undefined,
  "spark.job.description": labels?.description ?? undefined,
  "spark.jobGroup.id": labels?.group ?? undefined,
});

function reasonJson({ reason, failure, error, task }: ListenerEvent<"TaskEnd">): Json {
  const message = failure?.message ?? error ?? "";
  if (wasKilled(reason)) return { Reason: "TaskKilled", "Kill Reason": message, "Accumulator Updates": [] };
  if (failure?.kind === "FetchFailed") {
    const { location, mapIndex = -1 } = failure.from ?? {};
    const ids = {
      "Shuffle ID": failure.shuffleId,
      "Map ID": mapIndex,
      "Map Index": mapIndex,
      "Reduce ID": task.partition,
    };
    return {
      Reason: reason,
      "Block Manager Address": location ? managerJson(location) : null,
      ...ids,
      Message: message,
    };
  }
  if (reason === "ExecutorLostFailure") {
    const causedByApp = failure?.kind === reason ? failure.causedByApp : undefined;
    return {
      Reason: reason,
      "Executor ID": task.executorId,
      "Exit Caused By App": causedByApp,
      "Loss Reason": message,
    };
  }
  // Of a logged fetch failure only the message is kept, which is too little for its own form.
  if (reason !== "ExceptionFailure" && reason !== "FetchFailed") return { Reason: reason };
  return {
    Reason: "ExceptionFailure",
    "Class Name": "org.apache.spark.SparkException",
    Description: message,
    "Stack Trace": [],
    "Full Stack Trace": message,
    "Accumulator Updates": [],
  };
}

function metricsJson(event: ListenerEvent<"TaskEnd">): Json {
  const figures = addFigures(noFigures(), event);
  return {
    "Executor Deserialize Time": 0,
    "Executor Run Time": figures.runTimeMs,
    "Peak Execution Memory": figures.peakExecutionMemory,
    "Peak On Heap Execution Memory": figures.peakExecutionMemory,
    "Result Size": 0,
    "JVM GC Time": 0,
    "Result Serialization Time": 0,
    "Memory Bytes Spilled": figures.memoryBytesSpilled,
    "Disk Bytes Spilled": 0,
    "Shuffle Read Metrics": {
      "Remote Blocks Fetched": 0,
      "Local Blocks Fetched": 0,
      "Fetch Wait Time": 0,
      "Remote Bytes Read": figures.shuffleRemoteBytesRead,
      "Local Bytes Read": figures.shuffleBytesRead - figures.shuffleRemoteBytesRead,
    },
    "Shuffle Write Metrics": { "Shuffle Bytes Written": figures.shuffleBytesWritten, "Shuffle Write Time": 0 },
    "Input Metrics": { "Bytes Read": figures.bytesRead, "Records Read": figures.recordsRead },
    "Output Metrics": { "Bytes Written": figures.bytesWritten, "Records Written": 0 },
    "Updated Blocks": [],
  };
}

interface Address {
  readonly executorId: string;
  readonly host: string;
  readonly port: number;
}

/** Spark's events repeat what earlier ones have said, where ours give only an id. */
export class EventFormatter {
  private readonly addresses = new Map<string, Address>();
  private readonly stages = new Map<string, StageInfo>();
  private readonly runningJobs = new Map<number, ListenerEvent<"JobStart">>();

  /** Undefined for the events that open a log, and for those of Spark SQL, which no emulated driver posts. */
  format(event: ListenerEvent): Json | undefined {
    const fields = this.fieldsOf(event);
    return fields && { Event: `SparkListener${event.type}`, ...fields };
  }

  private fieldsOf(event: ListenerEvent): Json | undefined {
    const Timestamp = epochOf(event.time);
    switch (event.type) {
      case "ApplicationEnd":
        return { Timestamp };
      case "ExecutorAdded": {
        const { executorId, host, totalCores } = event;
        const info = { Host: host, "Total Cores": totalCores, "Log Urls": {}, "Resource Profile Id": 0 };
        if (host !== null && !this.addresses.has(executorId))
          this.addresses.set(executorId, { executorId, host, port: 0 });
        return { Timestamp, "Executor ID": executorId, "Executor Info": info };
      }
      case "ExecutorRemoved":
        return { Timestamp, "Executor ID": event.executorId, "Removed Reason": event.reason };
      case "BlockManagerAdded":
        this.addresses.set(event.executorId, event);
        return {
          "Block Manager ID": managerJson(event),
          "Maximum Memory": event.maxOnHeapMem + event.maxOffHeapMem,
          Timestamp,
          "Maximum Onheap Memory": event.maxOnHeapMem,
          "Maximum Offheap Memory": event.maxOffHeapMem,
        };
      case "BlockManagerRemoved":
        return { "Block Manager ID": managerJson(this.addressOf(event.executorId)), Timestamp };
      case "BlockUpdated":
        return {
          "Block Updated Info": {
            "Block Manager ID": managerJson(this.addressOf(event.executorId)),
            "Block ID": event.block,
            "Storage Level": levelJson(event.storageLevel),
            "Memory Size": event.memSize,
            "Disk Size": event.diskSize,
          },
        };
      case "UnpersistRDD":
        return { "RDD ID": event.rddId };
      case "JobStart":
        this.runningJobs.set(event.jobId, event);
        return {
          "Job ID": event.jobId,
          "Submission Time": Timestamp,
          "Stage Infos": event.stageInfos.map((stage) => stageJson(stage)),
          "Stage IDs": event.stageInfos.map(({ stageId }) => stageId),
          Properties: propertiesJson(event.labels),
        };
      case "JobEnd": {
        this.runningJobs.delete(event.jobId);
        const failed = { Result: "JobFailed", Exception: { Message: event.error ?? "", "Stack Trace": [] } };
        const result = event.succeeded ? { Result: "JobSucceeded" } : failed;
        return { "Job ID": event.jobId, "Completion Time": Timestamp, "Job Result": result };
      }
      case "StageSubmitted":
        return this.submitted(event.stageInfo);
      case "StageCompleted": {
        const stage = this.stages.get(stageKey(event.stageId, event.attempt));
        return stage && { "Stage Info": stageJson({ ...stage, completionTime: event.time }, event.failureReason) };
      }
      case "TaskStart":
        return this.taskFields(event.task, undefined);
      case "TaskEnd":
        return {
          ...this.taskFields(event.task, event),
          "Task Type": event.isMap ? "ShuffleMapTask" : "ResultTask",
          "Task End Reason": reasonJson(event),
          "Task Metrics": event.metrics ? metricsJson(event) : undefined,
        };
      case "LogStart":
      case "EnvironmentUpdate":
      case "ApplicationStart":
      case "SQLExecutionStart":
      case "SQLAdaptiveExecutionUpdate":
      case "SQLExecutionEnd":
      case "DriverAccumUpdates":
        return undefined;
    }
  }

  /** The fallback storage, and the shuffle files of an executor that has gone, are reported without a registration. */
  private addressOf(executorId: string): Address {
    const known = this.addresses.get(executorId);
    return known?.port ? known : { executorId, host: known?.host ?? DRIVER, port: 1 };
  }

  private submitted(stage: StageInfo): Json {
    this.stages.set(stageKey(stage.stageId, stage.attempt), stage);
    const job = [...this.runningJobs.values()].find(({ stageInfos }) =>
      stageInfos.some(({ stageId }) => stageId === stage.stageId),
    );
    return { "Stage Info": stageJson(stage), Properties: propertiesJson(job?.labels) };
  }

  private taskFields(task: TaskInfo, end: ListenerEvent<"TaskEnd"> | undefined): Json {
    const launched = epochOf(task.launchTime);
    const isKilled = end !== undefined && wasKilled(end.reason);
    return {
      "Stage ID": task.stageId ?? -1,
      "Stage Attempt ID": task.stageAttempt,
      "Task Info": {
        "Task ID": task.taskId,
        Index: task.index,
        Attempt: task.attempt,
        "Partition ID": task.partition ?? -1,
        "Launch Time": launched,
        "Executor ID": task.executorId,
        Host: this.addressOf(task.executorId).host,
        Locality: task.locality,
        Speculative: false,
        "Getting Result Time": 0,
        "Finish Time": end ? launched + durationOf(end) : 0,
        Failed: end !== undefined && !isKilled && end.reason !== "Success" && end.reason !== "Resubmitted",
        Killed: isKilled,
        Accumulables: [],
      },
    };
  }
}
