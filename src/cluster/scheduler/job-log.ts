import { plainSection, type Section } from "../../support/snapshot.ts";
import type { Cause } from "./rdd-graph.ts";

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
  error: string | null;
}

export interface TaskRecord {
  readonly task: number;
  readonly executor: string;
  readonly job: number;
  readonly stage: string;
  readonly partition: number;
  readonly locality: string;
  readonly startMs: number;
  endMs: number | null;
  status: "RUNNING" | "FINISHED" | "FAILED";
}

const KEPT_JOBS = 1000;
const KEPT_TASKS = 5000;

export interface JobLogState {
  readonly jobs: Section<JobSummary[]>;
  readonly tasks: Section<TaskRecord[]>;
  nextJobId: number;
  nextStageId: number;
  nextTaskId: number;
}

export const emptyJobLog = (): JobLogState => ({
  jobs: plainSection([]),
  tasks: plainSection([]),
  nextJobId: 0,
  nextStageId: 0,
  nextTaskId: 0,
});

export function logJob(log: JobLogState, rdd: number, now: number): JobSummary {
  const summary: JobSummary = {
    job: log.nextJobId++,
    rdd,
    status: "RUNNING",
    submittedMs: now,
    durationMs: 0,
    stagesRun: 0,
    stagesSkipped: 0,
    tasks: 0,
    failedTasks: 0,
    computed: [],
    read: [],
    recomputed: [],
    recomputedPartitions: 0,
    error: null,
  };
  if (log.jobs.write.push(summary) > KEPT_JOBS) log.jobs.write.shift();
  return summary;
}

/** Old tasks go in batches, so that logging one stays cheap. */
export function logTask(log: JobLogState, task: TaskRecord): void {
  const tasks = log.tasks.write;
  if (tasks.push(task) > KEPT_TASKS * 1.2) tasks.splice(0, tasks.length - KEPT_TASKS);
}
