// The steps that `replay` runs again: from a log's status, and from an application.

import type { Application } from "../cluster/cluster.ts";
import type { ExecutorPlan, WorkloadStep } from "../cluster/workload.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { AppStatus } from "../status/app-status.ts";
import type { JobData } from "../status/job-table.ts";
import type { Lineage } from "./inference/lineage.ts";
import { interleave, leftGracefully, type Milestone } from "./inference/milestones.ts";
import { type TaskTrace, taskEndings } from "./inference/tasks.ts";

/** Why an executor went, when dynamic allocation found it idle. */
const RELEASED = "Executor killed by driver";

/** The executor that stands for the driver of an application in local mode. */
export const LOCAL = "local";

export const planOf = ({ id, host, port, cores, onHeap, offHeap }: ExecutorPlan): ExecutorPlan => ({
  id,
  host,
  port,
  cores,
  onHeap,
  offHeap,
});

/** The job that started last, while it runs. */
interface LatestJob {
  readonly jobId: number;
  readonly step: WorkloadStep;
  endedTasks: number;
  /** The executors that have joined, or ended a task, since it began. */
  readonly involved: Set<string>;
}

export function workloadOf(
  status: AppStatus,
  milestones: readonly Milestone[],
  lineage: Lineage,
  trace: TaskTrace,
): WorkloadStep[] {
  const steps: WorkloadStep[] = [];
  const { jobId, executorId } = status.tasks.columns;
  let latest: LatestJob | undefined;
  for (const each of interleave(lineage.reshapes, interleave(milestones, taskEndings(status)))) {
    const afterTasks = latest?.endedTasks ?? null;
    switch (each.type) {
      case "reshape":
        steps.push({ step: "shape", shape: each.shape });
        break;
      case "unpersist":
        steps.push({ step: "unpersist", rdd: each.rddId });
        break;
      case "job-started": {
        const step = jobStep(status.jobs.byId.get(each.plan.jobId) as JobData, lineage, trace);
        latest = step && { jobId: each.plan.jobId, step, endedTasks: 0, involved: new Set() };
        if (step) steps.push(step);
        break;
      }
      case "task":
        latest?.involved.add(executorId[each.row] as string);
        if (latest && latest.jobId === jobId[each.row]) latest.endedTasks++;
        break;
      case "job-ended":
        if (latest?.jobId === each.jobId) latest = undefined;
        break;
      case "executor-added":
        latest?.involved.add(each.executor.id);
        steps.push({ step: "add", executor: planOf(each.executor), afterTasks });
        break;
      case "executor-removed": {
        const { id, removeReason } = each.executor;
        const loss = { step: "lose", id, afterTasks, graceful: leftGracefully(each.executor) } as const;
        // One that was released without having worked for the job goes before it, or a replay would give it work.
        if (latest && !latest.involved.has(id) && removeReason?.startsWith(RELEASED))
          steps.splice(steps.lastIndexOf(latest.step), 0, { ...loss, afterTasks: null });
        else steps.push(loss);
        break;
      }
      case "stage-submitted":
      case "stage-completed":
        break;
    }
  }
  return steps;
}

function jobStep(
  { summary: { job, rdd }, ended }: JobData,
  { rdds, mapStageJobs }: Lineage,
  { results }: TaskTrace,
): WorkloadStep | undefined {
  const partitions = rdds.get(rdd)?.partitions;
  if (partitions === undefined) return undefined;
  const writes = mapStageJobs.get(job) ?? null;
  const done = [...(results.get(job) ?? [])];
  const isPartial = ended !== null && writes === null && done.length < partitions;
  return { step: "job", rdd, partitions: isPartial ? done.sort((a, b) => a - b) : null, writes };
}

/** An application's steps, with the executors that they ran on. In local mode that is the driver. */
export function stepsOf(app: Application): WorkloadStep[] {
  const recorded = app.workload.read;
  if (app.imported === null) {
    const local = app.driver.localExecutor?.state.spec;
    const specs = local ? [{ ...local, id: LOCAL }] : Array.from(app.executors.values(), ({ state }) => state.spec);
    const running = specs.map((spec) => ({ ...spec, onHeap: spec.memory }));
    return [...running.map((executor): WorkloadStep => ({ step: "add", executor, afterTasks: null })), ...recorded];
  }
  const isDriver = (step: WorkloadStep): boolean => step.step === "add" && step.executor.id === DRIVER;
  if (recorded.some((step) => step.step === "add" && !isDriver(step)))
    return recorded.filter((step) => !isDriver(step));
  return recorded.map((step) => (step.step === "add" ? { ...step, executor: { ...step.executor, id: LOCAL } } : step));
}

/** The most executors that ran at once, and one that stands for them. */
export function fleetOf(steps: readonly WorkloadStep[]): { size: number; typical: ExecutorPlan | undefined } {
  let [running, size] = [0, 0];
  for (const { step } of steps) size = Math.max(size, (running += step === "add" ? 1 : step === "lose" ? -1 : 0));
  return { size, typical: steps.find((step) => step.step === "add")?.executor };
}
