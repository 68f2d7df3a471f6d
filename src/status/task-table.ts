import type { ListenerEvent, TaskInfo } from "../protocol/listener.ts";
import { Section } from "../support/snapshot.ts";
import { roundMs } from "../support/units.ts";
import { type Columns, columnSection, dropRows } from "./columns.ts";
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

function setOutcome(columns: Columns<TaskData>, row: number, outcome: TaskOutcomeData): void {
  columns.endSeq[row] = outcome.endSeq;
  columns.endMs[row] = outcome.endMs;
  columns.reason[row] = outcome.reason;
  columns.error[row] = outcome.error;
  columns.runTimeMs[row] = outcome.runTimeMs;
  columns.bytesRead[row] = outcome.bytesRead;
  columns.recordsRead[row] = outcome.recordsRead;
  columns.bytesWritten[row] = outcome.bytesWritten;
  columns.shuffleBytesRead[row] = outcome.shuffleBytesRead;
  columns.shuffleRemoteBytesRead[row] = outcome.shuffleRemoteBytesRead;
  columns.shuffleBytesWritten[row] = outcome.shuffleBytesWritten;
  columns.peakExecutionMemory[row] = outcome.peakExecutionMemory;
  columns.memoryBytesSpilled[row] = outcome.memoryBytesSpilled;
}

/** Tasks in order of their start. Rows are read and written field by field, since a loop over names is ten times slower. */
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
    const { columns } = this;
    return {
      taskId: columns.taskId[row] as number,
      jobId: columns.jobId[row] ?? null,
      stageId: columns.stageId[row] ?? null,
      stageAttempt: columns.stageAttempt[row] as number,
      index: columns.index[row] as number,
      attempt: columns.attempt[row] as number,
      partition: columns.partition[row] ?? null,
      executorId: columns.executorId[row] as string,
      locality: columns.locality[row] as string,
      startSeq: columns.startSeq[row] as number,
      startMs: columns.startMs[row] as number,
      endSeq: columns.endSeq[row] ?? null,
      endMs: columns.endMs[row] ?? null,
      reason: columns.reason[row] ?? null,
      error: columns.error[row] ?? null,
      runTimeMs: columns.runTimeMs[row] ?? null,
      bytesRead: columns.bytesRead[row] ?? null,
      recordsRead: columns.recordsRead[row] ?? null,
      bytesWritten: columns.bytesWritten[row] ?? null,
      shuffleBytesRead: columns.shuffleBytesRead[row] ?? null,
      shuffleRemoteBytesRead: columns.shuffleRemoteBytesRead[row] ?? null,
      shuffleBytesWritten: columns.shuffleBytesWritten[row] ?? null,
      peakExecutionMemory: columns.peakExecutionMemory[row] ?? null,
      memoryBytesSpilled: columns.memoryBytesSpilled[row] ?? null,
    };
  }

  all(): TaskData[] {
    return Array.from({ length: this.size }, (_, row) => this.at(row));
  }

  /** The rows of those that have ended, in the order in which they did. */
  endedRows(): number[] {
    const { endSeq } = this.columns;
    const rows: number[] = [];
    for (let row = 0; row < endSeq.length; row++) if (endSeq[row] !== null) rows.push(row);
    return rows.sort((a, b) => (endSeq[a] as number) - (endSeq[b] as number));
  }

  /** By executor, when the last of its tasks ended. */
  latestEnds(): Map<string, number> {
    const { executorId, endMs } = this.columns;
    const ends = new Map<string, number>();
    for (const row of this.endedRows()) ends.set(executorId[row] as string, endMs[row] as number);
    return ends;
  }

  isRunning(taskId: number): boolean {
    return this.running.has(taskId);
  }

  started(task: TaskInfo, jobId: number | null, startSeq: number): void {
    const columns = this.section.write;
    const row = columns.taskId.length;
    this.running.set(task.taskId, { row: this.trimmed + row, jobId });
    columns.taskId.push(task.taskId);
    columns.jobId.push(jobId);
    columns.stageId.push(task.stageId);
    columns.stageAttempt.push(task.stageAttempt);
    columns.index.push(task.index);
    columns.attempt.push(task.attempt);
    columns.partition.push(task.partition);
    columns.executorId.push(task.executorId);
    columns.locality.push(task.locality);
    columns.startSeq.push(startSeq);
    columns.startMs.push(roundMs(task.launchTime));
    setOutcome(columns, row, UNFINISHED);
  }

  /** Returns its job. */
  ended(taskId: number, outcome: TaskOutcomeData): number | null {
    const running = this.running.get(taskId);
    if (running === undefined) return null;
    this.running.delete(taskId);
    const row = running.row - this.trimmed;
    if (row >= 0) setOutcome(this.section.write, row, outcome);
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
    const { startSeq, endSeq } = columns;
    dropRows(columns, startSeq.findLastIndex((each) => each <= seq) + 1, Infinity);
    for (let row = 0; row < endSeq.length; row++) if ((endSeq[row] ?? 0) > seq) setOutcome(columns, row, UNFINISHED);
  }
}
