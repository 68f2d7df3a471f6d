// The jobs and tasks that an application has run.
import { type Application, Cluster } from "../cluster/cluster.ts";
import { stageKey } from "../protocol/listener.ts";
import type { Place } from "../protocol/place.ts";
import type { JobSummary } from "../status/job-table.ts";
import type { TaskData } from "../status/task-table.ts";
import { placeOfJob } from "./places.ts";

export interface TaskRecord {
  readonly task: number;
  readonly executor: string;
  /** Null, like the next two, where a log does not show it. */
  readonly job: number | null;
  readonly stage: string | null;
  readonly partition: number | null;
  readonly locality: string;
  readonly startMs: number;
  readonly endMs: number | null;
  readonly status: "RUNNING" | "FINISHED" | "FAILED";
}

/** A log's ids have gaps, so the next id tells how many have been let go only once the status is full. */
function dropped({ driver }: Application, kind: "job" | "task", kept: number): number {
  const retained = driver.state.status.retained?.[`${kind}s`] ?? Infinity;
  return kept < retained ? 0 : driver.state.nextIds[kind] - kept;
}

/** Also those that are no longer kept. */
export function jobCount(app: Application): number {
  const { size } = app.driver.status.jobs.byId;
  return size + dropped(app, "job", size);
}

export function hasHadJob(app: Application, job: number): boolean {
  const { byId } = app.driver.status.jobs;
  return byId.has(job) || (job < app.driver.state.nextIds.job && dropped(app, "job", byId.size) > 0);
}

export interface JobRow extends JobSummary {
  readonly place: Place;
}

export const recentJobs = ({ driver: { status } }: Application): JobRow[] =>
  Array.from(status.jobs.byId, ([id, { summary }]) => ({ ...structuredClone(summary), place: placeOfJob(status, id) }));

function statusOf({ reason }: TaskData): TaskRecord["status"] {
  if (reason === null) return "RUNNING";
  return reason === "Success" ? "FINISHED" : "FAILED";
}

const recordOf = (task: TaskData): TaskRecord => ({
  task: task.taskId,
  executor: task.executorId,
  job: task.jobId,
  stage: task.stageId === null ? null : stageKey(task.stageId, task.stageAttempt),
  partition: task.partition,
  locality: task.locality,
  startMs: task.startMs,
  endMs: task.endMs,
  status: statusOf(task),
});

export function recentTasks(
  app: Application,
  job: number | undefined,
): { tasks: TaskRecord[]; olderTasksDropped: number } {
  const tasks = app.driver.status.tasks.all();
  return {
    tasks: tasks.filter(({ jobId }) => job === undefined || jobId === job).map(recordOf),
    olderTasksDropped: dropped(app, "task", tasks.length),
  };
}

export const isJobSummary = (result: object | undefined): result is JobSummary =>
  result !== undefined && "stagesRun" in result;

/** The application that ran a job. A summary that has been saved and loaded is only equal to the one in the log. */
export function appOfJob(cluster: Cluster, summary: JobSummary): Application {
  const latestFirst = [...cluster.apps.values()].reverse();
  const logged = (app: Application) => app.driver.status.jobs.byId.get(summary.job)?.summary;
  return (
    latestFirst.find((app) => logged(app) === summary) ??
    latestFirst.find((app) => JSON.stringify(logged(app)) === JSON.stringify(summary)) ??
    cluster.currentApp()
  );
}
