import type { Cause, PartitionUse } from "../protocol/lineage.ts";
import type { JobLabels, ListenerEvent, StageInfo } from "../protocol/listener.ts";
import { getOrInsert } from "../support/maps.ts";
import { plainSection, Section } from "../support/snapshot.ts";
import { roundMs } from "../support/units.ts";
import { type Instant, knownBy } from "./instant.ts";
import { TaskTable } from "./task-table.ts";

export interface JobSummary {
  readonly job: number;
  readonly rdd: number;
  status: "RUNNING" | "SUCCEEDED" | "FAILED";
  readonly submittedMs: number;
  durationMs: number;
  stagesRun: number;
  stagesSkipped: number;
  tasks: number;
  failedTasks: number;
  /** Every computation of a partition, failed attempts included. */
  readonly computed: { readonly rdd: number; partitions: number }[];
  readonly read: { readonly rdd: number; memory: number; disk: number; remote: number }[];
  /** Computations beyond the first of each partition. */
  readonly recomputed: { readonly rdd: number; readonly cause: Cause; partitions: number }[];
  /** Those of them that were of persisted RDDs. */
  recomputedPartitions: number;
  /** What its tasks spilled for want of execution memory. Null for an import that an earlier release saved. */
  taskSpillBytes: number | null;
  error: string | null;
}

export interface JobData {
  readonly summary: JobSummary;
  readonly labels: JobLabels;
  readonly started: Instant;
  ended: Instant | null;
}

export const emptyJobTable = (): Section<Map<number, JobData>> => plainSection(new Map());

/** What is kept only while a job runs. */
class ActiveJob {
  readonly ran = new Set<number>();
  private readonly computed = new Map<number, JobSummary["computed"][number]>();
  private readonly read = new Map<number, JobSummary["read"][number]>();
  private readonly recomputed = new Map<string, JobSummary["recomputed"][number]>();

  constructor(readonly stageIds: ReadonlySet<number>) {}

  tally(summary: JobSummary, { rdd, use, again: cause, unpersisted }: PartitionUse): void {
    if (use !== "computed" && use !== "refused") {
      rowFor(this.read, summary.read, rdd, () => ({ rdd, memory: 0, disk: 0, remote: 0 }))[use]++;
      return;
    }
    rowFor(this.computed, summary.computed, rdd, () => ({ rdd, partitions: 0 })).partitions++;
    if (cause === undefined) return;
    rowFor(this.recomputed, summary.recomputed, `${rdd} ${cause}`, () => ({ rdd, cause, partitions: 0 })).partitions++;
    if (!unpersisted) summary.recomputedPartitions++;
  }
}

function rowFor<Key, Row>(index: Map<Key, Row>, rows: Row[], key: Key, make: () => NoInfer<Row>): Row {
  return getOrInsert(index, key, () => {
    const row = make();
    rows.push(row);
    return row;
  });
}

function addSpill(summary: JobSummary, bytes: number): void {
  if (summary.taskSpillBytes !== null) summary.taskSpillBytes += bytes;
}

/** Stands for the RDD of a job that has no stage, as one on no partitions has. */
const NO_RDD = -1;

function finalStage(stageInfos: readonly StageInfo[]): StageInfo | undefined {
  const parents = new Set(stageInfos.flatMap(({ parentIds }) => parentIds));
  return stageInfos
    .filter(({ stageId }) => !parents.has(stageId))
    .sort((a, b) => a.stageId - b.stageId)
    .at(-1);
}

export class JobTable {
  private readonly active = new Map<number, ActiveJob>();
  /** Oldest first. A log that has lost its JobEnds has any number of running jobs. */
  private readonly activeByStage = new Map<number, Set<number>>();

  constructor(private readonly section: Section<Map<number, JobData>>) {}

  get byId(): ReadonlyMap<number, JobData> {
    return this.section.read;
  }

  /** The oldest running job that has this stage. */
  jobOf(stageId: number): number | null {
    return this.activeByStage.get(stageId)?.values().next().value ?? null;
  }

  started({ jobId, stageInfos, labels, time }: ListenerEvent<"JobStart">, started: Instant): void {
    const last = finalStage(stageInfos);
    const summary: JobSummary = {
      job: jobId,
      rdd: last?.rddInfos[0]?.id ?? NO_RDD,
      status: "RUNNING",
      submittedMs: time,
      durationMs: 0,
      stagesRun: 0,
      stagesSkipped: 0,
      tasks: 0,
      failedTasks: 0,
      computed: [],
      read: [],
      recomputed: [],
      recomputedPartitions: 0,
      taskSpillBytes: 0,
      error: null,
    };
    // Only PySpark and SQL put the call site among a job's properties.
    const callSite = labels.callSite ?? last?.name ?? null;
    this.section.write.set(jobId, { summary, labels: { ...labels, callSite }, started, ended: null });
    const stageIds = new Set(stageInfos.map(({ stageId }) => stageId));
    this.active.set(jobId, new ActiveJob(stageIds));
    for (const stageId of stageIds) getOrInsert(this.activeByStage, stageId, () => new Set()).add(jobId);
  }

  taskStarted(jobId: number, stageId: number): void {
    const job = this.running(jobId);
    if (job === undefined) return;
    job.active.ran.add(stageId);
    job.data.summary.tasks++;
  }

  taskEnded(jobId: number, { reason, metrics, uses }: ListenerEvent<"TaskEnd">): void {
    const job = this.running(jobId);
    if (job === undefined) return;
    if (reason !== "Success") job.data.summary.failedTasks++;
    addSpill(job.data.summary, metrics?.memoryBytesSpilled ?? 0);
    for (const use of uses ?? []) job.active.tally(job.data.summary, use);
  }

  ended({ jobId, succeeded, error, time }: ListenerEvent<"JobEnd">, at: Instant): void {
    const job = this.running(jobId);
    if (job === undefined) return;
    const { summary } = job.data;
    const { ran, stageIds } = job.active;
    this.active.delete(jobId);
    for (const stageId of stageIds) {
      const jobs = this.activeByStage.get(stageId);
      if (jobs?.delete(jobId) && jobs.size === 0) this.activeByStage.delete(stageId);
    }
    job.data.ended = at;
    summary.status = succeeded ? "SUCCEEDED" : "FAILED";
    summary.error = error;
    summary.durationMs = roundMs(Math.max(0, time - summary.submittedMs));
    summary.stagesRun = ran.size;
    summary.stagesSkipped = stageIds.size - ran.size;
    for (const rows of [summary.computed, summary.read, summary.recomputed]) rows.sort((a, b) => a.rdd - b.rdd);
  }

  /** For a log, whose tasks do not say what they computed. */
  addRecomputed(jobId: number, partitions: number): void {
    const job = this.section.write.get(jobId);
    if (job) job.summary.recomputedPartitions += partitions;
  }

  trim(retained: number): void {
    const jobs = this.section.write;
    for (const jobId of jobs.keys()) {
      if (jobs.size <= retained) return;
      if (!this.active.has(jobId)) jobs.delete(jobId);
    }
  }

  /** `tasks` have been cut already. */
  cutAfter(seq: number, tasks: TaskTable): void {
    const jobs = this.section.write;
    const reopened = new Map<number | null, JobSummary>();
    for (const [jobId, job] of jobs) {
      if (job.started.seq > seq) jobs.delete(jobId);
      else if (!knownBy(seq, job.ended)) {
        job.ended = null;
        const counts = { durationMs: 0, stagesRun: 0, stagesSkipped: 0, tasks: 0, failedTasks: 0, taskSpillBytes: 0 };
        reopened.set(jobId, Object.assign(job.summary, { status: "RUNNING", error: null, ...counts }));
      }
    }
    if (reopened.size === 0) return;
    const { jobId, reason, memoryBytesSpilled } = tasks.columns;
    for (const [row, id] of jobId.entries()) {
      const summary = reopened.get(id);
      if (summary === undefined) continue;
      summary.tasks++;
      addSpill(summary, memoryBytesSpilled[row] ?? 0);
      if (reason[row] !== null && reason[row] !== "Success") summary.failedTasks++;
    }
  }

  private running(jobId: number): { active: ActiveJob; data: JobData } | undefined {
    const active = this.active.get(jobId);
    const data = active && this.section.write.get(jobId);
    return active && data && { active, data };
  }
}
