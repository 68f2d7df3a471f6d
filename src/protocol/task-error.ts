import type { TaskFailedReason } from "./lineage.ts";
import type { TaskInfo } from "./listener.ts";

/** What Spark's UI shows as a task's error. Tools match on these forms. */
export function errorOf(
  reason: TaskFailedReason | { readonly kind: "Success" | "Resubmitted" },
  { executorId, partition }: Pick<TaskInfo, "executorId" | "partition">,
): string | null {
  if (!("message" in reason)) return null;
  if (reason.kind === "ExecutorLostFailure") {
    const blame = reason.causedByApp ? "caused by one of" : "unrelated to";
    return `ExecutorLostFailure (executor ${executorId} exited ${blame} the running tasks) Reason: ${reason.message}`;
  }
  if (reason.kind !== "FetchFailed") return reason.message;
  const { location: at, mapIndex = -1 } = reason.from ?? {};
  const rack = at?.rack ? `Some(${at.rack})` : "None";
  const address = at ? `BlockManagerId(${at.executorId}, ${at.host}, ${at.port}, ${rack})` : "null";
  const ids = `shuffleId=${reason.shuffleId}, mapIndex=${mapIndex}, mapId=${mapIndex}, reduceId=${partition}`;
  return `FetchFailed(${address}, ${ids}, message=\n${reason.message}\n)`;
}
