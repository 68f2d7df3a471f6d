// The jobs and tasks that an application has run.
import { type Application, Cluster } from "../cluster/cluster.ts";
import type { JobSummary } from "../status/job-table.ts";
import type { TaskData } from "../status/task-table.ts";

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

/** Also those that are no longer kept. */
export const jobCount = ({ driver }: Application): number => driver.state.nextIds.job;

export const recentJobs = ({ driver }: Application): JobSummary[] =>
  Array.from(driver.status.jobs.byId.values(), ({ summary }) => structuredClone(summary));

function statusOf({ reason }: TaskData): TaskRecord["status"] {
  if (reason === null) return "RUNNING";
  return reason === "Success" ? "FINISHED" : "FAILED";
}

const recordOf = (task: TaskData): TaskRecord => ({
  task: task.taskId,
  executor: task.executorId,
  job: task.jobId,
  stage: task.stageId === null ? null : `${task.stageId}.${task.stageAttempt}`,
  partition: task.partition,
  locality: task.locality,
  startMs: task.startMs,
  endMs: task.endMs,
  status: statusOf(task),
});

export function recentTasks(
  { driver }: Application,
  job: number | undefined,
): { tasks: TaskRecord[]; olderTasksDropped: number } {
  const tasks = driver.status.tasks.all();
  return {
    tasks: tasks.filter(({ jobId }) => job === undefined || jobId === job).map(recordOf),
    olderTasksDropped: Math.max(0, driver.state.nextIds.task - tasks.length),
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
