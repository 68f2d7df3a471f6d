// An application's history, under the names of Spark's SparkListenerEvents. An emulated driver posts these, and a log
// is read into them. A field that only one of the two can give is null in the other.

import type { BlockId } from "./block-id.ts";
import type { Environment } from "./environment.ts";
import type { PartitionUse, TaskFailedReason, TaskFigures } from "./lineage.ts";
import type { QueryOutline } from "./place.ts";
import type { PlanOutline } from "./plan.ts";
import type { BlockStatus, StorageLevel } from "./storage-level.ts";

export interface RddInfo {
  readonly id: number;
  readonly name: string;
  /** Through narrow dependencies and shuffles alike. */
  readonly parentIds: readonly number[];
  readonly partitions: number;
  readonly level: StorageLevel | null;
  /** Where the program made it, such as `map at etl.py:12`. For a DataFrame that is the action which first ran it. */
  readonly callSite: string | null;
  /** The operation that made it, such as `reduceByKey` or `Scan parquet`. */
  readonly scope: string | null;
  /** The table or view that it caches. */
  readonly tableName: string | null;
  readonly query: QueryOutline | null;
}

export interface StageInfo {
  readonly stageId: number;
  readonly attempt: number;
  /** The call site of its last operation. */
  readonly name: string | null;
  readonly numTasks: number;
  /** A job also lists the stages that it shares with another, which may have begun or ended. */
  readonly submissionTime: number | null;
  readonly completionTime: number | null;
  readonly parentIds: readonly number[];
  /** The RDD that its tasks compute, then that one's narrow ancestors. */
  readonly rddInfos: readonly RddInfo[];
}

/** An attempt of a stage, as Spark writes it. */
export const stageKey = (stageId: number | null, attempt: number): string => `${stageId}.${attempt}`;

/** What a user knows a job by. */
export interface JobLabels {
  readonly callSite: string | null;
  readonly description: string | null;
  readonly group: string | null;
  readonly sqlExecution: number | null;
  /** Whether MLlib or the like started it. */
  readonly byLibrary: boolean;
}

export const UNLABELLED: JobLabels = {
  callSite: null,
  description: null,
  group: null,
  sqlExecution: null,
  byLibrary: false,
};

export interface TaskInfo {
  readonly taskId: number;
  /** Null for a task that outlived the driver's record of its stage. */
  readonly stageId: number | null;
  readonly stageAttempt: number;
  /** Its place among the tasks of its stage attempt. */
  readonly index: number;
  /** How many tasks of that stage attempt had this index before it. */
  readonly attempt: number;
  /** Logged since Spark 3.3. */
  readonly partition: number | null;
  readonly executorId: string;
  readonly locality: string;
  readonly launchTime: number;
}

export interface TaskMetrics {
  /** Null for an emulated task, which runs from its launch to its end. */
  readonly runTimeMs: number | null;
  readonly bytesRead: number | null;
  readonly recordsRead: number | null;
  readonly bytesWritten: number | null;
  readonly shuffleBytesRead: number | null;
  readonly shuffleRemoteBytesRead: number | null;
  readonly shuffleBytesWritten: number | null;
  /** Null if this release does not log it. */
  readonly peakExecutionMemory: number | null;
  readonly memoryBytesSpilled: number;
  /** Spark 1 and early 2 list a task's block updates with it. */
  readonly updatedBlocks: readonly BlockUpdate[];
  readonly clues: TaskClues | null;
}

/** What a logged task shows that only inference has a use for. */
export interface TaskClues {
  /** Null if the log leaves shuffle reads out. */
  readonly shuffleRecordsRead: number | null;
  readonly shuffleRecordsWritten: number;
  readonly shuffleWriteMs: number;
  /** The size of the rows that Spark SQL shuffled, before compression. */
  readonly shuffleDataSize: number;
  /** Before Spark 4 the peak is what operators reported: broadcast tables are in it, and an aggregate's first page is not. */
  readonly isPeakMeasured: boolean;
  /** The sum of the peaks of Spark SQL's sorts and aggregates. */
  readonly operatorMemory: number;
  readonly sorts: boolean;
  readonly aggregates: boolean;
  /** The most storage memory on the heap that its executor was seen to use meanwhile; 0 if nothing sampled it. */
  readonly storageMemory: number;
}

const NO_UPDATES: readonly BlockUpdate[] = [];

export const metricsOf = (figures: TaskFigures): TaskMetrics => ({
  runTimeMs: null,
  bytesRead: figures.bytesRead,
  recordsRead: null,
  bytesWritten: null,
  shuffleBytesRead: figures.shuffleBytesRead,
  shuffleRemoteBytesRead: figures.shuffleRemoteBytesRead,
  shuffleBytesWritten: figures.shuffleBytesWritten,
  peakExecutionMemory: figures.peakExecutionMemory,
  memoryBytesSpilled: figures.memoryBytesSpilled,
  updatedBlocks: NO_UPDATES,
  clues: null,
});

/** What is kept of a query's plan. */
export interface PlanInfo {
  /** The accumulators in which the driver reports the size of each table that it broadcasts. */
  readonly broadcastSizeIds: readonly number[];
  /** Null if the event has only metrics. */
  readonly outline: PlanOutline | null;
}

export interface BlockUpdate extends BlockStatus {
  readonly executorId: string;
  readonly block: BlockId;
}

/** Settings that the emulator does not follow, and that bear on whether and how a log can be replayed. */
export interface MemorySettings {
  /** spark.memory.useLegacyMode, which Spark 3 ignores. */
  readonly legacyMode: boolean;
  /** Whether spark.buffer.pageSize keeps pages from growing with memory. */
  readonly fixedPageSize: boolean;
}

/** Spark names whoever ran an application. This is who runs an emulated one. */
export const USER = "blockctl";

interface Events {
  LogStart: { sparkVersion: string };
  EnvironmentUpdate: { environment: Environment; memorySettings: MemorySettings; logsBlockUpdates: boolean };
  ApplicationStart: { appId: string; appName: string; user?: string };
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
  JobStart: { jobId: number; stageInfos: readonly StageInfo[]; labels: JobLabels };
  JobEnd: { jobId: number; succeeded: boolean; error: string | null };
  StageSubmitted: { stageInfo: StageInfo };
  StageCompleted: {
    stageId: number;
    attempt: number;
    failureReason: string | null;
    /** The accumulators that its tasks updated, which tell the nodes of a plan that it ran. */
    metricIds: readonly number[];
  };
  TaskStart: { task: TaskInfo };
  TaskEnd: {
    task: TaskInfo;
    isMap: boolean;
    /** The name of Spark's TaskEndReason, such as Success or FetchFailed. */
    reason: string;
    /** Of a task that failed or was killed. A log gives only the first line of `error`. */
    failure: TaskFailedReason | null;
    error: string | null;
    metrics: TaskMetrics | null;
    /** What the task did with each partition. For a log, inference works it out from the metrics. */
    uses: readonly PartitionUse[] | null;
  };
  SQLExecutionStart: {
    executionId: number;
    rootExecutionId: number;
    description: string | null;
    byLibrary: boolean;
    plan: PlanInfo;
  };
  SQLAdaptiveExecutionUpdate: { executionId: number; plan: PlanInfo };
  SQLExecutionEnd: { executionId: number; error: string | null };
  DriverAccumUpdates: { executionId: number; updates: readonly (readonly [accumulatorId: number, value: number])[] };
}

/** `time` is in milliseconds since the application started. */
export type ListenerEvent<Type extends keyof Events = keyof Events> = {
  [Each in Type]: { readonly type: Each; readonly time: number } & Readonly<Events[Each]>;
}[Type];
