import type { ListenerEvent } from "../../protocol/listener.ts";
import { elapsed } from "../../protocol/wall-clock.ts";

export interface TaskCounts {
  active: number;
  completed: number;
  failed: number;
  killed: number;
}

export const noTasks = (): TaskCounts => ({ active: 0, completed: 0, failed: 0, killed: 0 });

export const wasKilled = (reason: string): boolean => reason === "TaskKilled" || reason === "TaskCommitDenied";

/** A task whose output is lost ends a second time, as Resubmitted, and so counts both as completed and as failed. */
export function countEnd(counts: TaskCounts, reason: string): void {
  if (reason !== "Resubmitted") counts.active--;
  if (reason === "Success") counts.completed++;
  else if (wasKilled(reason)) counts.killed++;
  else counts.failed++;
}

const FIGURES = [
  "bytesRead",
  "recordsRead",
  "bytesWritten",
  "shuffleBytesRead",
  "shuffleRemoteBytesRead",
  "shuffleBytesWritten",
  "peakExecutionMemory",
  "memoryBytesSpilled",
] as const;

/** Of one task, or sums over several. */
export type Figures = Record<(typeof FIGURES)[number] | "runTimeMs", number>;

export const noFigures = (): Figures => ({
  runTimeMs: 0,
  bytesRead: 0,
  recordsRead: 0,
  bytesWritten: 0,
  shuffleBytesRead: 0,
  shuffleRemoteBytesRead: 0,
  shuffleBytesWritten: 0,
  peakExecutionMemory: 0,
  memoryBytesSpilled: 0,
});

export const durationOf = ({ task, time }: ListenerEvent<"TaskEnd">): number =>
  Math.max(0, elapsed(task.launchTime, time));

/** Adds what a task has reported, which is nothing if it was lost with its executor. */
export function addFigures(sums: Figures, event: ListenerEvent<"TaskEnd">): Figures {
  const { metrics, reason } = event;
  if (metrics === null || reason === "Resubmitted") return sums;
  sums.runTimeMs += metrics.runTimeMs ?? durationOf(event);
  for (const figure of FIGURES) sums[figure] += metrics[figure] ?? 0;
  return sums;
}
