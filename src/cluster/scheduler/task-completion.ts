// What the DAGScheduler does when a task has ended.
import { FALLBACK_ID } from "../../protocol/block-manager-id.ts";
import type { Cause, FetchFailed, MapOutput } from "../../protocol/lineage.ts";
import { metricsOf } from "../../protocol/listener.ts";
import { errorOf } from "../../protocol/task-error.ts";
import type { Procedure } from "../../support/future.ts";
import { count } from "../../support/text.ts";
import type { Driver } from "../driver.ts";
import { followsOld } from "../platform.ts";
import type { CompletionEvent, Task } from "./task.ts";

/** Returns a procedure if there are stages to submit. Failures other than a fetch's are the task set's to handle. */
export function handleTaskCompletion(driver: Driver, event: CompletionEvent): Procedure<void> | undefined {
  const { task, reason, uses } = event;
  const { stage } = task.set;
  postTaskEnd(driver, event);
  if (stage.job === undefined) return undefined;
  if (reason.kind === "Success") return handleSuccess(driver, task, reason.output);
  if (reason.kind === "Resubmitted") {
    stage.pending.add(task.partition);
    stage.reruns.set(task.partition, "executor-lost");
  } else if (uses.length > 0) stage.reruns.set(task.partition, "retried");
  if (reason.kind === "FetchFailed") handleFetchFailed(driver, task, reason);
  return undefined;
}

function postTaskEnd(driver: Driver, { task, reason, uses, time }: CompletionEvent): void {
  const { set, job, info } = task;
  driver.listenerBus.post({
    type: "TaskEnd",
    time,
    task: info,
    isMap: set.stage.writes !== null,
    reason: reason.kind,
    failure: reason.kind === "Success" || reason.kind === "Resubmitted" ? null : reason,
    error: errorOf(reason, info),
    metrics: task.figures ? metricsOf(task.figures) : null,
    uses: job.ended ? [] : driver.graph.withCauses(uses, set.taskSet.binary, causeOfRerun(driver, task)),
  });
}

/** Undefined if the task does nothing that was done before. */
function causeOfRerun({ mapOutputs }: Driver, { set: { stage }, partition }: Task): Cause | undefined {
  const earlier = stage.writes && mapOutputs.outputs(stage.writes.id).get(partition);
  if (earlier?.location === null) return earlier.lostTo ?? "executor-lost";
  return stage.reruns.get(partition);
}

function handleSuccess(driver: Driver, task: Task, output: MapOutput | null): Procedure<void> | undefined {
  const { dag, mapOutputs, tasks } = driver;
  const { set, partition, info } = task;
  const { stage } = set;
  if (set.attempt < stage.latestAttempt) tasks.notifyPartitionCompletion(stage, partition);
  stage.pending.delete(partition);
  if (stage.writes && output) {
    if (dag.failures.hasFailedSince(info.executorId, set.taskSet.binary.epoch))
      stage.reruns.set(partition, "executor-lost");
    else mapOutputs.registerMapOutput(stage.writes.id, partition, { ...output, mapTaskId: info.taskId });
  }
  // A job is over with its last result, even if its stage has failed since that task began.
  const isComplete = stage.pending.size === 0 && (stage.writes === null || dag.stages.isRunning(stage));
  return isComplete ? dag.stages.submit(dag.stages.complete(stage)) : undefined;
}

function handleFetchFailed(driver: Driver, { set }: Task, { shuffleId, from, message }: FetchFailed): void {
  const { dag, env, mapOutputs, platform } = driver;
  const { stage } = set;
  // A straggler from an earlier attempt speaks of outputs that may be new since.
  if (set.attempt !== stage.latestAttempt) return;
  if (!isExcused(driver, from)) stage.failedAttempts.add(set.attempt);
  if (dag.stages.isRunning(stage)) {
    platform.journal.record(env, { type: "stage-failed", stage: set.name, reason: message });
    dag.stages.markAsFinished(stage, message);
  }
  if (from) mapOutputs.unregisterMapOutput(shuffleId, from.mapIndex, from.location);
  const failures = stage.failedAttempts.size;
  if (failures >= platform.conf.maxStageAttempts)
    dag.abortStage(stage, `stage ${stage.id} has failed ${count(failures, "time")} in a row: ${message}`);
  else {
    const mapStage = stage.parents.find(({ writes }) => writes?.id === shuffleId);
    dag.stages.resubmitLater(stage, mapStage);
  }
  if (from && from.location.executorId !== FALLBACK_ID.executorId)
    dag.failures.fetchFailed(from.location.executorId, set.taskSet.binary.epoch);
}

/** Only while the executor is decommissioning: by default Spark keeps no record of those that have finished. */
function isExcused({ backend, env, platform }: Driver, from: FetchFailed["from"]): boolean {
  if (!from || !backend.executors.get(from.location.executorId)?.decommissioning) return false;
  return platform.conf.ignoreDecommissionFetchFailure ?? !followsOld(platform, env, "leaversFetchFailuresCount");
}
