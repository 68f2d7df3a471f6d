// Spark's /api/v1: which resource a path names, with Spark's own errors.

import { identityOf, type SparkUi, sparkUiOf } from "../../analysis/spark-ui.ts";
import type { Application, Cluster } from "../../cluster/cluster.ts";
import { USER } from "../../protocol/listener.ts";
import { fullVersion } from "../../protocol/versions.ts";
import { epochOf } from "../../protocol/wall-clock.ts";
import type { TaskData } from "../../status/task-table.ts";
import type { UiStage } from "../../status/ui/work.ts";
import { durationOf, executorSummaries, rddResource } from "./api-storage.ts";
import { ApiError, dateIn, dateOfEpoch, flagIn, integerIn, notFound, statusFilter } from "./api-values.ts";
import { figuresOf, jobResource, stageResource, stagesOf, statusOf, taskResource } from "./api-work.ts";

export type ApiAnswer = { status: number; json: unknown } | { status: number; text: string };

/** `path` is what follows /api/v1. */
export function answerApi(cluster: Cluster, path: readonly string[], query: URLSearchParams): ApiAnswer {
  try {
    return { status: 200, json: resourceAt(cluster, path.filter(Boolean), query) };
  } catch (error) {
    if (error instanceof ApiError) return { status: error.status, text: error.message };
    throw error;
  }
}

/** One that still waits for a process has no UI. */
const hasStarted = ({ driver }: Application): boolean => !driver.awaitsLaunch;

function resourceAt(cluster: Cluster, [root, id, ...rest]: readonly string[], query: URLSearchParams): unknown {
  if (root === "version" && id === undefined) return { spark: fullVersion(cluster.conf.sparkVersion) };
  if (root !== "applications") throw notFound();
  if (id === undefined) return applications(cluster, query);
  const app = cluster.apps.get(id);
  if (app === undefined || !hasStarted(app))
    throw new ApiError(404, `${rest.length > 0 ? "no such" : "unknown"} app: ${id}`);
  if (rest.length === 0) return applicationResource(cluster, app);
  const page = rest.join("/");
  for (const [pattern, answer] of PAGES) {
    const ids = pattern.exec(page)?.slice(1).map(Number);
    if (ids) return answer({ cluster, ui: sparkUiOf(app), query }, ...ids);
  }
  // Spark takes an unknown word for the id of an attempt.
  if (rest.length === 1) throw new ApiError(404, `unknown app ${id}, attempt ${page}`);
  throw notFound();
}

function applicationResource(cluster: Cluster, app: Application) {
  const { id, name, sparkVersion } = identityOf(cluster, app);
  const ui = sparkUiOf(app);
  const { ended } = app.driver.status.state;
  const [start, end] = [epochOf(ui.state.startMs), ended ? epochOf(ended.timeMs) : -1];
  const updated = Math.max(start, end);
  const attempt = {
    startTime: dateOfEpoch(start),
    endTime: dateOfEpoch(end),
    lastUpdated: dateOfEpoch(updated),
    duration: durationOf(ui),
    sparkUser: USER,
    completed: ended !== null,
    appSparkVersion: sparkVersion,
    startTimeEpoch: start,
    endTimeEpoch: end,
    lastUpdatedEpoch: updated,
  };
  return { id, name, attempts: [attempt] as const };
}

/** The latest first. */
function applications(cluster: Cluster, query: URLSearchParams): object[] {
  const isWanted = statusFilter(query, "status", ["COMPLETED", "RUNNING"]);
  const [earliest, latest] = [dateIn(query, "minDate", 0), dateIn(query, "maxDate", Infinity)];
  const [earliestEnd, latestEnd] = [dateIn(query, "minEndDate", 0), dateIn(query, "maxEndDate", Infinity)];
  const listed = [...cluster.apps.values()].filter(hasStarted).map((app) => applicationResource(cluster, app));
  const matching = listed.filter(({ attempts: [{ completed, startTimeEpoch: start, endTimeEpoch: end }] }) => {
    const endsInRange = completed ? end >= earliestEnd && end <= latestEnd : latestEnd > epochOf(cluster.network.now);
    return isWanted(completed ? "COMPLETED" : "RUNNING") && start >= earliest && start <= latest && endsInRange;
  });
  return matching.reverse().slice(0, Math.max(0, integerIn(query, "limit", Infinity)));
}

interface Request {
  readonly cluster: Cluster;
  readonly ui: SparkUi;
  readonly query: URLSearchParams;
}

const JOB_STATUSES = ["RUNNING", "SUCCEEDED", "FAILED", "UNKNOWN"];
const STAGE_STATUSES = ["ACTIVE", "COMPLETE", "FAILED", "PENDING", "SKIPPED"];
const TASK_STATUSES = ["RUNNING", "KILLED", "FAILED", "SUCCESS", "UNKNOWN"];

/** With `exact`, which Spark ignores, storage is as the driver's table has it. */
const storageFor = ({ ui, query }: Request) => (flagIn(query, "exact", false) ? ui.exactStorage : ui.storage);

const PAGES: readonly (readonly [RegExp, (request: Request, ...ids: number[]) => unknown])[] = [
  [/^jobs$/, jobs],
  [/^jobs\/(\d+)$/, oneJob],
  [/^stages$/, stages],
  [/^stages\/(\d+)$/, (request, id) => attemptsOf(request, id).map((stage) => withTasks(request, stage, true))],
  [/^stages\/(\d+)\/(\d+)$/, (request, id, attempt) => withTasks(request, oneAttempt(request, id, attempt), true)],
  [/^stages\/(\d+)\/(\d+)\/taskList$/, taskList],
  [/^executors$/, (request) => executorSummaries(request.ui.app, "active", storageFor(request))],
  [/^allexecutors$/, (request) => executorSummaries(request.ui.app, "all", storageFor(request))],
  [/^allmiscellaneousprocess$/, () => []],
  [/^storage\/rdd$/, rdds],
  [/^storage\/rdd\/(\d+)$/, oneRdd],
  [/^environment$/, environment],
];

function jobs({ ui, query }: Request): object[] {
  const isWanted = statusFilter(query, "status", JOB_STATUSES);
  const wanted = [...ui.state.work.read.jobs.values()].filter(({ status }) => isWanted(status));
  return wanted.sort((a, b) => b.jobId - a.jobId).map(jobResource);
}

function oneJob({ ui }: Request, id: number): object {
  const job = ui.state.work.read.jobs.get(id);
  if (job === undefined) throw new ApiError(404, `unknown job: ${id}`);
  return jobResource(job);
}

function stages(request: Request): object[] {
  const isWanted = statusFilter(request.query, "status", STAGE_STATUSES);
  const wanted = stagesOf(request.ui).filter(({ status }) => isWanted(status));
  const hasTaskStatus = statusFilter(request.query, "taskStatus", TASK_STATUSES);
  const needsTasks = flagIn(request.query, "details", false) && request.query.has("taskStatus");
  const listed = needsTasks ? wanted.filter((stage) => taskStatusesIn(stage).some(hasTaskStatus)) : wanted;
  return listed.reverse().map((stage) => withTasks(request, stage, false));
}

function taskStatusesIn({ numTasks, tasks: { active, killed, failed, completed } }: UiStage): string[] {
  const counts = [active, killed, failed, completed, numTasks - active - killed - failed - completed];
  return TASK_STATUSES.filter((_, index) => (counts[index] as number) > 0);
}

function attemptsOf({ ui }: Request, id: number): UiStage[] {
  const attempts = stagesOf(ui).filter(({ stageId }) => stageId === id);
  if (attempts.length === 0) throw new ApiError(404, `unknown stage: ${id}`);
  return attempts;
}

function oneAttempt(request: Request, id: number, wanted: number): UiStage {
  const attempts = attemptsOf(request, id);
  const stage = attempts.find(({ attempt }) => attempt === wanted);
  if (stage) return stage;
  throw new ApiError(
    404,
    `unknown attempt for stage ${id}.  Found attempts: [${attempts.map(({ attempt }) => attempt).join()}]`,
  );
}

/** `parameter` is the one that may list statuses. */
function tasksOf({ ui, query }: Request, stage: Pick<UiStage, "stageId" | "attempt">, parameter: string): TaskData[] {
  const isWanted = statusFilter(query, parameter, TASK_STATUSES);
  return ui.tasksOf(stage).filter((task) => isWanted(statusOf(task)));
}

function withTasks(request: Request, stage: UiStage, byDefault: boolean): object {
  const { ui, query } = request;
  if (!flagIn(query, "details", byDefault)) return stageResource(ui, stage);
  return stageResource(ui, stage, { all: ui.tasksOf(stage), wanted: tasksOf(request, stage, "taskStatus") });
}

const TASK_ORDERS = new Map([
  ["id", 0],
  ["runtime", 1],
  ["increasing_runtime", 1],
  ["-runtime", -1],
  ["decreasing_runtime", -1],
]);

function taskList(request: Request, stageId: number, attempt: number): object[] {
  const { ui, query } = request;
  const direction = TASK_ORDERS.get(query.get("sortBy")?.toLowerCase() ?? "id");
  if (direction === undefined) throw notFound();
  const offset = Math.max(0, integerIn(query, "offset", 0));
  const tasks = tasksOf(request, { stageId, attempt }, "status");
  if (direction !== 0) tasks.sort((a, b) => figuresOf(a).runTimeMs - figuresOf(b).runTimeMs);
  if (direction < 0) tasks.reverse();
  return tasks
    .slice(offset, offset + Math.max(0, integerIn(query, "length", 20)))
    .map((task) => taskResource(ui, task));
}

function rdds(request: Request): object[] {
  const storage = storageFor(request);
  const cached = [...storage.rdds.values()].filter(({ blocks }) => blocks.size > 0);
  return cached.sort((a, b) => a.id - b.id).map((rdd) => rddResource(request.ui, storage, rdd));
}

function oneRdd(request: Request, id: number): object {
  const storage = storageFor(request);
  const rdd = storage.rdds.get(id);
  if (rdd === undefined) throw new ApiError(404, `no rdd found w/ id ${id}`);
  return rddResource(request.ui, storage, rdd);
}

function environment({ cluster, ui }: Request): object {
  const { properties, executorResources, taskCpus } = identityOf(cluster, ui.app);
  const requests = Object.entries(executorResources).map(([resourceName, amount]) => [
    resourceName,
    { resourceName, amount, discoveryScript: "", vendor: "" },
  ]);
  const taskResources = { cpus: { resourceName: "cpus", amount: taskCpus } };
  return {
    runtime: {},
    sparkProperties: properties,
    hadoopProperties: [],
    systemProperties: [],
    metricsProperties: [],
    classpathEntries: [],
    resourceProfiles: [{ id: 0, executorResources: Object.fromEntries(requests), taskResources }],
  };
}
