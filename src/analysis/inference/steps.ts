// The steps that `replay` runs again, from a log.

import type { FleetStep, JobCosts, JobStep, WorkloadStep } from "../../cluster/workload.ts";
import { brief } from "../../protocol/lineage.ts";
import type { AppStatus } from "../../status/app-status.ts";
import type { ExecutorSummary } from "../../status/executor-table.ts";
import type { JobData } from "../../status/job-table.ts";
import type { StageData } from "../../status/stage-table.ts";
import { groupBy } from "../../support/maps.ts";
import { planOf } from "../workload.ts";
import type { Inferred } from "./infer.ts";
import { interleave, leftGracefully, wasReleased } from "./milestones.ts";
import type { StageDelays } from "./overheads.ts";
import { type TaskEnding, taskEndings, type Work } from "./tasks.ts";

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
    else if (each.type === "job-ended") writer.jobEnded(each.jobId, each.timeMs);
    else if (each.type === "executor-added") writer.executorAdded(each.executor);
    else if (each.type === "executor-removed") writer.executorRemoved(each.executor);
  }
  return [...writer.steps, { step: "end", atMs: status.state.latest.timeMs }];
}

/** It failed, or its application ended without it. */
const isCutShort = ({ state }: AppStatus, job: JobData | undefined): boolean =>
  job?.summary.status === "FAILED" || (job?.ended === null && state.ended !== null);

/** What one job of a replay runs. */
type Part = Pick<JobStep, "rdd" | "partitions" | "writes"> & Pick<JobCosts, "timesMs">;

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
  private readonly started = new Set<number>();
  private readonly stagesByJob: Map<number, StageData[]>;
  private readonly worksOfFailed: Map<number, Work[]>;
  private readonly cachers = new Set<ExecutorSummary>();
  private readonly cacheReads = new Map<StageData, number>();

  constructor(private readonly inferred: Inferred) {
    const { status, tasks, reads } = inferred;
    this.stagesByJob = groupBy(status.stages.attempts, ({ jobId }) => jobId);
    const { byId } = status.jobs;
    const failed = new Set([...byId.keys()].filter((jobId) => isCutShort(status, byId.get(jobId))));
    const jobOf = ({ stage }: Work): number => stage.data.jobId;
    this.worksOfFailed = groupBy(
      tasks.works.filter((work) => failed.has(jobOf(work))),
      jobOf,
    );
    for (const use of reads.uses) {
      const { executor, stage } = use.work;
      if (use.computes.length > 0) this.cachers.add(executor);
      if (use.reads.length > 0) this.cacheReads.set(stage.data, 1 + (this.cacheReads.get(stage.data) ?? 0));
    }
  }

  jobStarted(jobId: number): void {
    const { status, lineage, overheads } = this.inferred;
    const job = status.jobs.byId.get(jobId) as JobData;
    const parts = isCutShort(status, job) ? this.finishedPartsOf(jobId) : this.wholeOf(job);
    const runs = parts.filter(({ rdd, partitions }) => (partitions?.length ?? lineage.rdds.get(rdd)?.partitions) !== 0);
    const atMs = job.started.timeMs;
    const stages = (this.stagesByJob.get(jobId) ?? []).map((data) => {
      const { lead, localityWaits } = overheads.delays.get(data) as StageDelays;
      return {
        stage: data.stageId,
        rdd: data.rddId,
        delays: [lead, ...(this.readsMostlyFiles(data) ? localityWaits : [])],
      };
    });
    const first = this.steps.length;
    for (const [index, { timesMs, ...run }] of runs.entries()) {
      const tailMs = index === runs.length - 1 ? (overheads.tailMs.get(jobId) as number) : 0;
      if (index > 0) this.steps.push({ step: "await", job: jobId, atMs });
      this.steps.push({ step: "job", job: jobId, atMs, ...run, costs: { timesMs: brief(timesMs), stages, tailMs } });
      this.started.add(jobId);
    }
    const step = this.steps[first];
    this.latest = step && { jobId, step, endedTasks: 0, involved: new Set() };
  }

  jobEnded(jobId: number, atMs: number): void {
    if (this.latest?.jobId === jobId) this.latest = undefined;
    if (this.started.delete(jobId)) this.steps.push({ step: "await", job: jobId, atMs });
  }

  taskEnded({ row }: TaskEnding): void {
    const { jobId, executorId } = this.inferred.status.tasks.columns;
    const { latest } = this;
    latest?.involved.add(executorId[row] as string);
    if (latest && latest.jobId === jobId[row]) latest.endedTasks++;
  }

  executorAdded(executor: ExecutorSummary): void {
    this.latest?.involved.add(executor.id);
    const afterTasks = this.latest?.endedTasks ?? null;
    this.steps.push({ step: "add", executor: planOf(executor), afterTasks, atMs: executor.added.timeMs });
  }

  executorRemoved(executor: ExecutorSummary): void {
    const { latest, steps } = this;
    const { id } = executor;
    const when = { afterTasks: latest?.endedTasks ?? null, atMs: executor.removed?.timeMs ?? null };
    if (!wasReleased(executor) || leftGracefully(executor))
      return void steps.push({ step: "lose", id, ...when, graceful: leftGracefully(executor) });
    const release: FleetStep = { step: "release", id, ...when, withBlocks: this.cachers.has(executor) };
    // One that had not worked for the job goes before it, or a replay would give it work.
    if (latest && !latest.involved.has(id))
      steps.splice(steps.lastIndexOf(latest.step), 0, { ...release, afterTasks: null });
    else steps.push(release);
  }

  private readsMostlyFiles(stage: StageData): boolean {
    return !stage.totals.shuffleBytesRead && (this.cacheReads.get(stage) ?? 0) < stage.numTasks / 2;
  }

  private wholeOf({ summary: { job, rdd }, ended }: JobData): Part[] {
    const { lineage, tasks, times } = this.inferred;
    const partitions = lineage.rdds.get(rdd)?.partitions;
    if (partitions === undefined) return [];
    const writes = lineage.mapStageJobs.get(job) ?? null;
    const done = [...(tasks.results.get(job) ?? [])];
    const isPartial = ended !== null && writes === null && done.length < partitions;
    return [{ rdd, partitions: isPartial ? done.sort((a, b) => a - b) : null, writes, timesMs: times.ofJob(job) }];
  }

  /** What a failed job got done still fills the cache, and later jobs skip its map stages. */
  private finishedPartsOf(jobId: number): Part[] {
    const byStage = groupBy(this.worksOfFailed.get(jobId) ?? [], ({ stage }) => stage.data.stageId);
    return Array.from(byStage.values(), (works) => {
      const { top, writes } = (works[0] as Work).stage;
      const done = [...new Set(works.map(({ partition }) => partition))].sort((a, b) => a - b);
      const { times } = this.inferred;
      const timesMs = writes === undefined ? times.ofJob(jobId) : times.ofShuffle(writes);
      return writes !== undefined && done.length === top.partitions
        ? { rdd: top.id, partitions: null, writes, timesMs }
        : { rdd: top.id, partitions: done, writes: null, timesMs };
    });
  }
}
