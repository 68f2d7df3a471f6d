// The jobs and tasks that an application has run.
import { type Application, Cluster } from "../cluster/cluster.ts";
import type { JobSummary, TaskRecord } from "../cluster/scheduler/job-log.ts";

const logOf = ({ driver }: Application) => driver.state.jobLog;

/** Also those that are no longer kept. */
export const jobCount = (app: Application): number => logOf(app).nextJobId;

export const recentJobs = (app: Application): JobSummary[] => structuredClone(logOf(app).jobs.read);

export function recentTasks(
  app: Application,
  job: number | undefined,
): { tasks: TaskRecord[]; olderTasksDropped: number } {
  const { tasks, nextTaskId } = logOf(app);
  return {
    tasks: structuredClone(tasks.read.filter((task) => job === undefined || task.job === job)),
    olderTasksDropped: nextTaskId - tasks.read.length,
  };
}

export const isJobSummary = (result: object | undefined): result is JobSummary =>
  result !== undefined && "stagesRun" in result;

/** The application that ran a job. A summary that has been saved and loaded is only equal to the one in the log. */
export function appOfJob(cluster: Cluster, summary: JobSummary): Application {
  const latestFirst = [...cluster.apps.values()].reverse();
  const logged = (app: Application) => logOf(app).jobs.read.find(({ job }) => job === summary.job);
  return (
    latestFirst.find((app) => logged(app) === summary) ??
    latestFirst.find((app) => JSON.stringify(logged(app)) === JSON.stringify(summary)) ??
    cluster.currentApp()
  );
}
