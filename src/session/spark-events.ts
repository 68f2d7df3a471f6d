// Listener events as the library gives them: plain data that shares nothing with the cluster, and none of its codes.
import type { ListenerEvent, TaskInfo } from "../protocol/listener.ts";
import { describeLevel } from "../protocol/storage-level.ts";
import type { Heard } from "./hearing.ts";

interface Task {
  taskId: number;
  /** Null for a task that outlived the driver's record of its stage. */
  stageId: number | null;
  stageAttempt: number;
  partition: number | null;
  executorId: string;
  locality: string;
}

interface Fields {
  ApplicationStart: object;
  ApplicationEnd: object;
  ExecutorAdded: { executorId: string; host: string | null; totalCores: number };
  ExecutorRemoved: { executorId: string; reason: string };
  BlockManagerAdded: { executorId: string; host: string; port: number; maxOnHeapMem: number; maxOffHeapMem: number };
  BlockManagerRemoved: { executorId: string };
  BlockUpdated: { executorId: string; block: string; storageLevel: string; memSize: number; diskSize: number };
  UnpersistRDD: { rddId: number };
  JobStart: { jobId: number; stageIds: number[] };
  JobEnd: { jobId: number; succeeded: boolean; error: string | null };
  StageSubmitted: { stageId: number; attempt: number; numTasks: number };
  StageCompleted: { stageId: number; attempt: number; failureReason: string | null };
  TaskStart: Task;
  /** `reason` is the name of Spark's TaskEndReason, such as Success or FetchFailed. */
  TaskEnd: Task & { reason: string };
}

/** The name of a SparkListenerEvent, without its prefix. */
export type SparkEventType = keyof Fields;

/** `time` is the cluster's clock, in milliseconds. */
export type SparkEvent<Type extends SparkEventType = SparkEventType> = {
  [Each in Type]: Readonly<{ type: Each; app: string; time: number } & Fields[Each]>;
}[Type];

const taskOf = ({ taskId, stageId, stageAttempt, partition, executorId, locality }: TaskInfo): Task => ({
  taskId,
  stageId,
  stageAttempt,
  partition,
  executorId,
  locality,
});

const FIELDS: { [Type in SparkEventType]: (event: ListenerEvent<Type>) => Fields[Type] } = {
  ApplicationStart: () => ({}),
  ApplicationEnd: () => ({}),
  ExecutorAdded: ({ executorId, host, totalCores }) => ({ executorId, host, totalCores }),
  ExecutorRemoved: ({ executorId, reason }) => ({ executorId, reason }),
  BlockManagerAdded: ({ executorId, host, port, maxOnHeapMem, maxOffHeapMem }) => ({
    executorId,
    host,
    port,
    maxOnHeapMem,
    maxOffHeapMem,
  }),
  BlockManagerRemoved: ({ executorId }) => ({ executorId }),
  BlockUpdated: ({ executorId, block, storageLevel, memSize, diskSize }) => ({
    executorId,
    block,
    storageLevel: describeLevel(storageLevel),
    memSize,
    diskSize,
  }),
  UnpersistRDD: ({ rddId }) => ({ rddId }),
  JobStart: ({ jobId, stageInfos }) => ({ jobId, stageIds: stageInfos.map(({ stageId }) => stageId) }),
  JobEnd: ({ jobId, succeeded, error }) => ({ jobId, succeeded, error }),
  StageSubmitted: ({ stageInfo: { stageId, attempt, numTasks } }) => ({ stageId, attempt, numTasks }),
  StageCompleted: ({ stageId, attempt, failureReason }) => ({ stageId, attempt, failureReason }),
  TaskStart: ({ task }) => taskOf(task),
  TaskEnd: ({ task, reason }) => ({ ...taskOf(task), reason }),
};

const isPublic = (event: ListenerEvent): event is ListenerEvent<SparkEventType> => event.type in FIELDS;

const fieldsOf = <Type extends SparkEventType>(event: ListenerEvent<Type>): Fields[Type] => FIELDS[event.type](event);

/** Undefined for the kinds of event that only a log has. */
export const sparkEventOf = ({ app, event }: Heard): SparkEvent | undefined =>
  isPublic(event) ? ({ type: event.type, app, time: event.time, ...fieldsOf(event) } as SparkEvent) : undefined;
