import { roundMs } from "../support/units.ts";
import type { TaskOutcomeData } from "./task-table.ts";

const BYTES = ["bytesRead", "bytesWritten", "shuffleBytesRead", "shuffleBytesWritten", "memoryBytesSpilled"] as const;

/** Over the tasks of a stage attempt that have ended. Bytes are null while no task has reported them. */
export interface StageTotals extends Record<(typeof BYTES)[number], number | null> {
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

export function addTask(totals: StageTotals, startMs: number, task: TaskOutcomeData): void {
  const timeMs = roundMs((task.endMs ?? startMs) - startMs);
  totals.tasks++;
  if (task.reason !== "Success") totals.failedTasks++;
  totals.taskTimeMs = roundMs(totals.taskTimeMs + timeMs);
  totals.longestTaskMs = Math.max(totals.longestTaskMs, timeMs);
  for (const figure of BYTES) {
    const bytes = task[figure];
    if (bytes !== null) totals[figure] = (totals[figure] ?? 0) + bytes;
  }
}
