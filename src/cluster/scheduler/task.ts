import type { MapOutput, PartitionUse, TaskFailedReason, TaskFigures } from "../../protocol/lineage.ts";
import type { TaskInfo } from "../../protocol/listener.ts";
import type { Job } from "./job.ts";
import type { TaskSetManager } from "./task-set-manager.ts";

/** One attempt of a task, as the driver knows it. */
export interface Task {
  /** Once its executor has reported its end. */
  figures?: TaskFigures;
  readonly set: TaskSetManager;
  readonly job: Job;
  readonly partition: number;
  readonly cpus: number;
  readonly info: TaskInfo;
  /** Whether its executor has said that it is running. */
  started: boolean;
  killedByOtherAttempt: boolean;
}

/** Resubmitted is said of a task that had ended, when its output is lost. */
export type TaskEndReason =
  TaskFailedReason | { readonly kind: "Success"; readonly output: MapOutput | null } | { readonly kind: "Resubmitted" };

export interface CompletionEvent {
  readonly task: Task;
  readonly reason: TaskEndReason;
  readonly uses: readonly PartitionUse[];
  readonly time: number;
}

/** Why the driver has lost an executor. Its own request outranks what anyone else says. */
export interface ExecutorLoss {
  readonly executorId: string;
  readonly host: string;
  readonly kind: "killed" | "decommissioned" | "lost";
  readonly message: string;
  readonly causedByApp: boolean;
  /** Set if its whole host has gone, or is going. */
  readonly workerHost: string | null;
}
