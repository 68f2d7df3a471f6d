import { roundMs } from "../support/units.ts";
import type { TaskOutcomeData } from "./task-table.ts";

type Bytes = "bytesRead" | "bytesWritten" | "shuffleBytesRead" | "shuffleBytesWritten" | "memoryBytesSpilled";

/** Over the tasks of a stage attempt that have ended. Bytes are null while no task has reported them. */
export interface StageTotals extends Record<Bytes, number | null> {
  tasks: number;
  failedTasks: number;
  /** From launch to finish, like Task Time in the web UI. */
  taskTimeMs: number;
  longestTaskMs: number;
}

export const noTotals = (): StageTotals => ({
  tasks: 0,
  failedTasks: 0,
  taskTimeMs: 0,
  longestTaskMs: 0,
  bytesRead: null,
  bytesWritten: null,
  shuffleBytesRead: null,
  shuffleBytesWritten: null,
  memoryBytesSpilled: null,
});

const plus = (total: number | null, bytes: number | null): number | null =>
  bytes === null ? total : (total ?? 0) + bytes;

export function addTask(totals: StageTotals, startMs: number, task: TaskOutcomeData): void {
  const timeMs = roundMs((task.endMs ?? startMs) - startMs);
  totals.tasks++;
  if (task.reason !== "Success") totals.failedTasks++;
  totals.taskTimeMs = roundMs(totals.taskTimeMs + timeMs);
  totals.longestTaskMs = Math.max(totals.longestTaskMs, timeMs);
  totals.bytesRead = plus(totals.bytesRead, task.bytesRead);
  totals.bytesWritten = plus(totals.bytesWritten, task.bytesWritten);
  totals.shuffleBytesRead = plus(totals.shuffleBytesRead, task.shuffleBytesRead);
  totals.shuffleBytesWritten = plus(totals.shuffleBytesWritten, task.shuffleBytesWritten);
  totals.memoryBytesSpilled = plus(totals.memoryBytesSpilled, task.memoryBytesSpilled);
}
