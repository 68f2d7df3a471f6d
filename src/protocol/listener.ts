// An application's history, under the names of Spark's SparkListenerEvents. An emulated driver posts these, and a log
// is read into them. A field that only one of the two can give is null in the other.

import type { BlockId } from "./block-id.ts";
import type { Environment } from "./environment.ts";
import type { MemoryUse, PartitionUse } from "./lineage.ts";
import type { BlockStatus, StorageLevel } from "./storage-level.ts";

export interface RddInfo {
  readonly id: number;
  readonly name: string;
  /** Through narrow dependencies and shuffles alike. */
  readonly parentIds: readonly number[];
  readonly partitions: number;
  readonly level: StorageLevel | null;
}

export interface StageInfo {
  readonly stageId: number;
  readonly attempt: number;
  readonly numTasks: number;
  readonly parentIds: readonly number[];
  /** The RDD that its tasks compute, then that one's narrow ancestors. */
  readonly rddInfos: readonly RddInfo[];
}

export interface TaskInfo {
  readonly taskId: number;
  /** Null for a task that outlived the driver's record of its stage. */
  readonly stageId: number | null;
  readonly stageAttempt: number;
  /** Its place among the tasks of its stage attempt. */
  readonly index: number;
  /** Logged since Spark 3.3. */
  readonly partition: number | null;
  readonly executorId: string;
  readonly locality: string;
  readonly launchTime: number;
}

export interface TaskMetrics {
  readonly bytesRead: number | null;
  readonly recordsRead: number | null;
  readonly shuffleBytesWritten: number | null;
  /** Null if this release does not log it. */
  readonly peakExecutionMemory: number | null;
  readonly memoryBytesSpilled: number;
  /** Spark 1 and early 2 list a task's block updates with it. */
  readonly updatedBlocks: readonly BlockUpdate[];
}

/** An emulated task measures only its memory. */
export const metricsOf = ({ peakExecutionMemory, memoryBytesSpilled }: MemoryUse): TaskMetrics => ({
  bytesRead: null,
  recordsRead: null,
  shuffleBytesWritten: null,
  peakExecutionMemory,
  memoryBytesSpilled,
  updatedBlocks: [],
});

export interface BlockUpdate extends BlockStatus {
  readonly executorId: string;
  readonly block: BlockId;
}

interface Events {
  LogStart: { sparkVersion: string };
  EnvironmentUpdate: { environment: Environment };
  ApplicationStart: { appId: string; appName: string };
  ApplicationEnd: object;
  ExecutorAdded: { executorId: string; host: string | null; totalCores: number };
  ExecutorRemoved: { executorId: string; reason: string };
  BlockManagerAdded: {
    executorId: string;
    host: string;
    port: number;
    rack: string | null;
    maxOnHeapMem: number;
    maxOffHeapMem: number;
  };
  BlockManagerRemoved: { executorId: string; held: { blocks: number; lastCopies: number } | null };
  BlockUpdated: BlockUpdate;
  UnpersistRDD: { rddId: number; blocks: number | null };
  JobStart: { jobId: number; stageInfos: readonly StageInfo[] };
  JobEnd: { jobId: number; succeeded: boolean; error: string | null };
  StageSubmitted: { stageInfo: StageInfo };
  StageCompleted: { stageId: number; attempt: number };
  TaskStart: { task: TaskInfo };
  TaskEnd: {
    task: TaskInfo;
    isMap: boolean;
    /** The name of Spark's TaskEndReason, such as Success or FetchFailed. */
    reason: string;
    metrics: TaskMetrics | null;
    /** What the task did with each partition. For a log, inference works it out from the metrics. */
    uses: readonly PartitionUse[] | null;
  };
}

/** `time` is in milliseconds since the application started. */
export type ListenerEvent<Type extends keyof Events = keyof Events> = {
  [Each in Type]: { readonly type: Each; readonly time: number } & Readonly<Events[Each]>;
}[Type];
