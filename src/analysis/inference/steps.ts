// The steps that `replay` runs again, from a log.

import type { FleetStep, JobStep, WorkloadStep } from "../../cluster/workload.ts";
import type { ExecutorSummary } from "../../status/executor-table.ts";
import type { JobData } from "../../status/job-table.ts";
import { groupBy } from "../../support/maps.ts";
import { planOf } from "../workload.ts";
import type { Inferred } from "./infer.ts";
import { interleave, leftGracefully } from "./milestones.ts";
import { type TaskEnding, taskEndings, type Work } from "./tasks.ts";

/** Why an executor went when the driver let it go, in the scheduler's words and in YARN's. */
const RELEASED = /killed by driver|explicit termination request/i;

export function workloadOf(inferred: Inferred): WorkloadStep[] {
  const { status, milestones, lineage } = inferred;
  const writer = new StepWriter(inferred);
  const tables = status.sql.broadcasts.map((table) => ({ type: "broadcast" as const, ...table }));
  for (const each of interleave(interleave(lineage.reshapes, tables), interleave(milestones, taskEndings(status)))) {
    if (each.type === "task") writer.taskEnded(each);
    else if (each.type === "reshape") writer.steps.push({ step: "shape", shape: each.shape });
    else if (each.type === "broadcast") writer.steps.push({ step: "broadcast-table", size: each.size });
    else if (each.type === "unpersist") writer.steps.push({ step: "unpersist", rdd: each.rddId });
    else if (each.type === "job-started") writer.jobStarted(each.plan.jobId);
    else if (each.type === "job-ended") writer.jobEnded(each.jobId);
    else if (each.type === "executor-added") writer.executorAdded(each.executor);
    else if (each.type === "executor-removed") writer.executorRemoved(each.executor);
  }
  return writer.steps;
}

/** The job that started last, while it runs. */
interface LatestJob {
  readonly jobId: number;
  readonly step: WorkloadStep;
  endedTasks: number;
  /** The executors that have joined, or ended a task, since it began. */
  readonly involved: Set<string>;
}

class StepWriter {
  readonly steps: WorkloadStep[] = [];
  private latest: LatestJob | undefined = undefined;
  /** The jobs during which another started, and those of them that have a step to await. */
  private readonly overlapped = new Set<number>();
  private readonly started = new Set<number>();
  private readonly worksOfFailed: Map<number, Work[]>;
  private readonly cachers = new Set<ExecutorSummary>();

  constructor(private readonly inferred: Inferred) {
    const { status, tasks, reads } = inferred;
    const jobs = [...status.jobs.byId.values()];
    for (const [index, { summary, ended }] of jobs.entries())
      if (ended && (jobs[index + 1]?.started.seq ?? Infinity) < ended.seq) this.overlapped.add(summary.job);
    const hasFailed = ({ stage }: Work): boolean => status.jobs.byId.get(stage.data.jobId)?.summary.status === "FAILED";
    this.worksOfFailed = groupBy(tasks.works.filter(hasFailed), ({ stage }) => stage.data.jobId);
    for (const [{ executor }, { computes }] of reads.uses) if (computes.length > 0) this.cachers.add(executor);
  }

  jobStarted(jobId: number): void {
    const job = this.inferred.status.jobs.byId.get(jobId) as JobData;
    const runs = job.summary.status === "FAILED" ? this.finishedPartsOf(jobId) : this.wholeOf(job);
    const steps = runs.map((run, index): WorkloadStep => {
      if (index < runs.length - 1 || !this.overlapped.has(jobId)) return { step: "job", ...run };
      this.started.add(jobId);
      return { step: "start-job", id: jobId, ...run };
    });
    for (const step of steps) this.steps.push(step);
    this.latest = steps[0] && { jobId, step: steps[0], endedTasks: 0, involved: new Set() };
  }

  jobEnded(jobId: number): void {
    if (this.latest?.jobId === jobId) this.latest = undefined;
    if (this.started.delete(jobId)) this.steps.push({ step: "await-job", id: jobId });
  }

  taskEnded({ row }: TaskEnding): void {
    const { jobId, executorId } = this.inferred.status.tasks.columns;
    const { latest } = this;
    latest?.involved.add(executorId[row] as string);
    if (latest && latest.jobId === jobId[row]) latest.endedTasks++;
  }

  executorAdded(executor: ExecutorSummary): void {
    this.latest?.involved.add(executor.id);
    this.steps.push({ step: "add", executor: planOf(executor), afterTasks: this.latest?.endedTasks ?? null });
  }

  executorRemoved(executor: ExecutorSummary): void {
    const { latest, steps } = this;
    const { id, removeReason } = executor;
    const afterTasks = latest?.endedTasks ?? null;
    if (!RELEASED.test(removeReason ?? "") || leftGracefully(executor))
      return void steps.push({ step: "lose", id, afterTasks, graceful: leftGracefully(executor) });
    const release: FleetStep = { step: "release", id, afterTasks, withBlocks: this.cachers.has(executor) };
    // One that had not worked for the job goes before it, or a replay would give it work.
    if (latest && !latest.involved.has(id))
      steps.splice(steps.lastIndexOf(latest.step), 0, { ...release, afterTasks: null });
    else steps.push(release);
  }

  private wholeOf({ summary: { job, rdd }, ended }: JobData): JobStep[] {
    const { lineage, tasks } = this.inferred;
    const partitions = lineage.rdds.get(rdd)?.partitions;
    if (partitions === undefined) return [];
    const writes = lineage.mapStageJobs.get(job) ?? null;
    const done = [...(tasks.results.get(job) ?? [])];
    const isPartial = ended !== null && writes === null && done.length < partitions;
    return [{ rdd, partitions: isPartial ? done.sort((a, b) => a - b) : null, writes }];
  }

  /** What a failed job got done still fills the cache, and later jobs skip its map stages. */
  private finishedPartsOf(jobId: number): JobStep[] {
    const byStage = groupBy(this.worksOfFailed.get(jobId) ?? [], ({ stage }) => stage.data.stageId);
    return Array.from(byStage.values(), (works) => {
      const { top, writes } = (works[0] as Work).stage;
      const done = [...new Set(works.map(({ partition }) => partition))].sort((a, b) => a - b);
      return writes !== undefined && done.length === top.partitions
        ? { rdd: top.id, partitions: null, writes }
        : { rdd: top.id, partitions: done, writes: null };
    });
  }
}
