import type { ListenerEvent, TaskInfo } from "../protocol/listener.ts";
import { Section } from "../support/snapshot.ts";
import { roundMs } from "../support/units.ts";
import { type Columns, columnSection, dropRows, rowAt, setFields, setRow } from "./columns.ts";
import { surplus } from "./instant.ts";

/** The fields from `endSeq` on are null while it runs, and its metrics also if it has reported none. */
export interface TaskData {
  readonly taskId: number;
  /** The oldest job that needed it. */
  readonly jobId: number | null;
  readonly stageId: number | null;
  readonly stageAttempt: number;
  readonly index: number;
  readonly attempt: number;
  readonly partition: number | null;
  readonly executorId: string;
  readonly locality: string;
  readonly startSeq: number;
  readonly startMs: number;
  readonly endSeq: number | null;
  readonly endMs: number | null;
  readonly reason: string | null;
  readonly error: string | null;
  readonly runTimeMs: number | null;
  readonly bytesRead: number | null;
  readonly recordsRead: number | null;
  readonly bytesWritten: number | null;
  readonly shuffleBytesRead: number | null;
  readonly shuffleRemoteBytesRead: number | null;
  readonly shuffleBytesWritten: number | null;
  readonly peakExecutionMemory: number | null;
  readonly memoryBytesSpilled: number | null;
}

export const emptyTaskTable = (): Section<Columns<TaskData>> =>
  columnSection<TaskData>({
    taskId: [],
    jobId: [],
    stageId: [],
    stageAttempt: [],
    index: [],
    attempt: [],
    partition: [],
    executorId: [],
    locality: [],
    startSeq: [],
    startMs: [],
    endSeq: [],
    endMs: [],
    reason: [],
    error: [],
    runTimeMs: [],
    bytesRead: [],
    recordsRead: [],
    bytesWritten: [],
    shuffleBytesRead: [],
    shuffleRemoteBytesRead: [],
    shuffleBytesWritten: [],
    peakExecutionMemory: [],
    memoryBytesSpilled: [],
  });

const UNFINISHED = {
  endSeq: null,
  endMs: null,
  reason: null,
  error: null,
  runTimeMs: null,
  bytesRead: null,
  recordsRead: null,
  bytesWritten: null,
  shuffleBytesRead: null,
  shuffleRemoteBytesRead: null,
  shuffleBytesWritten: null,
  peakExecutionMemory: null,
  memoryBytesSpilled: null,
};

/** The fields that a task's end fills. */
export type TaskOutcomeData = Pick<TaskData, keyof typeof UNFINISHED>;

export const outcomeOf = (
  { task, time, reason, error, metrics }: ListenerEvent<"TaskEnd">,
  endSeq: number,
): TaskOutcomeData => ({
  endSeq,
  endMs: roundMs(Math.max(time, task.launchTime)),
  reason,
  error,
  runTimeMs: metrics?.runTimeMs ?? null,
  bytesRead: metrics?.bytesRead ?? null,
  recordsRead: metrics?.recordsRead ?? null,
  bytesWritten: metrics?.bytesWritten ?? null,
  shuffleBytesRead: metrics?.shuffleBytesRead ?? null,
  shuffleRemoteBytesRead: metrics?.shuffleRemoteBytesRead ?? null,
  shuffleBytesWritten: metrics?.shuffleBytesWritten ?? null,
  peakExecutionMemory: metrics?.peakExecutionMemory ?? null,
  memoryBytesSpilled: metrics?.memoryBytesSpilled ?? null,
});

/** Tasks in order of their start. */
export class TaskTable {
  /** By task id. A row counts from the first there ever was, so it outlasts a trim. */
  private readonly running = new Map<number, { row: number; jobId: number | null }>();
  private trimmed = 0;

  constructor(private readonly section: Section<Columns<TaskData>>) {}

  get columns(): Readonly<Columns<TaskData>> {
    return this.section.read;
  }

  get size(): number {
    return this.columns.taskId.length;
  }

  at(row: number): TaskData {
    return rowAt<TaskData>(this.columns, row);
  }

  all(): TaskData[] {
    return Array.from({ length: this.size }, (_, row) => this.at(row));
  }

  /** The rows of those that have ended, in the order in which they did. */
  endedRows(): number[] {
    const { endSeq } = this.columns;
    return [...endSeq.keys()]
      .filter((row) => endSeq[row] !== null)
      .sort((a, b) => Number(endSeq[a]) - Number(endSeq[b]));
  }

  isRunning(taskId: number): boolean {
    return this.running.has(taskId);
  }

  started(task: TaskInfo, jobId: number | null, startSeq: number): void {
    const { taskId, stageId, stageAttempt, index, attempt, partition, executorId, locality, launchTime } = task;
    this.running.set(taskId, { row: this.trimmed + this.size, jobId });
    setRow<TaskData>(this.section.write, this.size, {
      taskId,
      jobId,
      stageId,
      stageAttempt,
      index,
      attempt,
      partition,
      executorId,
      locality,
      startSeq,
      startMs: roundMs(launchTime),
      ...UNFINISHED,
    });
  }

  /** Returns its job. */
  ended(taskId: number, outcome: TaskOutcomeData): number | null {
    const running = this.running.get(taskId);
    if (running === undefined) return null;
    this.running.delete(taskId);
    const row = running.row - this.trimmed;
    if (row >= 0) setFields<TaskOutcomeData>(this.section.write, row, outcome);
    return running.jobId;
  }

  /** For a log that does not give it. */
  setPartition(row: number, partition: number): void {
    this.section.write.partition[row] = partition;
  }

  trim(retained: number): void {
    const count = surplus(this.size, retained);
    if (count > 0) dropRows(this.section.write, 0, count);
    this.trimmed += count;
  }

  cutAfter(seq: number): void {
    const columns = this.section.write;
    dropRows(columns, columns.startSeq.findLastIndex((each) => each <= seq) + 1, Infinity);
    for (const [row, endSeq] of columns.endSeq.entries())
      if (endSeq !== null && endSeq > seq) setFields<TaskOutcomeData>(columns, row, UNFINISHED);
  }
}
