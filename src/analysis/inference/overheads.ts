// The time around a log's tasks: the driver's, an executor's start, and attempts that came to nothing.

import type { Pace } from "../../cluster/workload.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import type { Conf } from "../../protocol/settings.ts";
import type { AppStatus } from "../../status/app-status.ts";
import type { StageData } from "../../status/stage-table.ts";
import type { TaskData } from "../../status/task-table.ts";
import { groupBy } from "../../support/maps.ts";
import { mean, median } from "../../support/numbers.ts";

/** A core that stays free for longer is waiting for a task that suits it, and not for the driver. */
const LONGEST_HANDOVER_MS = 1000;

/** Launches that are further apart were not of one round of offers. */
const LONGEST_DISPATCH_MS = 100;

/** What a replay brings about by itself, when it repeats the loss of an executor. */
const FOLLOWS_FROM_LOSS = new Set(["ExecutorLostFailure", "FetchFailed", "Resubmitted"]);

export interface Overheads {
  readonly pace: Pace;
  /** By the number of the event that ended a task: how much longer it kept a core than it ran, when warm. */
  readonly extraMs: ReadonlyMap<number | null, number>;
  readonly leadMs: ReadonlyMap<StageData, number>;
  readonly tailMs: ReadonlyMap<number, number>;
}

const stageKey = ({ stageId, stageAttempt }: Pick<TaskData, "stageId" | "stageAttempt">): string =>
  `${stageId}.${stageAttempt}`;

const timeOf = ({ startMs, endMs }: TaskData): number => (endMs ?? startMs) - startMs;

const byStart = (a: TaskData, b: TaskData): number => a.startMs - b.startMs;

export function findOverheads(status: AppStatus, conf: Conf): Overheads {
  const tasks = status.tasks.all().sort(byStart);
  const byStage = groupBy(tasks, stageKey);
  const byExecutor = groupBy(tasks, ({ executorId }) => executorId);
  const extraMs = new Map<number | null, number>();
  const charge = ({ endSeq }: TaskData, ms: number): void => void extraMs.set(endSeq, (extraMs.get(endSeq) ?? 0) + ms);

  const coresOf = new Map(status.executors.all().map(({ id, cores }) => [id, cores]));
  for (const [id, own] of byExecutor) {
    const slots = Math.max(1, Math.floor((coresOf.get(id) ?? 1) / conf.taskCpus));
    for (const [task, ms] of handovers(own, slots, byStage)) charge(task, ms);
  }
  for (const ofStage of byStage.values()) for (const [task, ms] of wastedAttempts(ofStage)) charge(task, ms);

  const cold = new Set([...byExecutor.values()].flatMap(firstWave));
  const coldMs = coldCost(cold, byStage);
  for (const task of cold) charge(task, -Math.min(coldMs, timeOf(task)));

  const pace = { startupMs: startupOf(status, conf), coldMs, dispatchMs: dispatchCost(byStage) };
  return { pace, extraMs, leadMs: leadsOf(status, tasks, byStage), tailMs: tailsOf(status, tasks) };
}

/** From the end of a task to the launch of one that was waiting for its core. Spark can log them in either order. */
function* handovers(
  own: readonly TaskData[],
  slots: number,
  byStage: ReadonlyMap<string, TaskData[]>,
): Iterable<[TaskData, number]> {
  const ends = own.map(({ endMs }) => endMs ?? Infinity).sort((a, b) => a - b);
  for (const [at, task] of own.entries()) {
    const freedAt = ends[at - slots] ?? -Infinity;
    const wasWaiting = (byStage.get(stageKey(task))?.[0]?.startMs ?? Infinity) < freedAt;
    if (wasWaiting && Math.abs(task.startMs - freedAt) <= LONGEST_HANDOVER_MS) yield [task, task.startMs - freedAt];
  }
}

/** A replay runs each task once, so the attempt that succeeded bears the time of those before it. */
function* wastedAttempts(ofStage: readonly TaskData[]): Iterable<[TaskData, number]> {
  if (ofStage.every(({ reason }) => reason === "Success")) return;
  for (const attempts of groupBy(ofStage, ({ index }) => index).values()) {
    const success = attempts.find(({ reason }) => reason === "Success");
    if (success === undefined) continue;
    for (const { startMs, endMs, reason } of attempts)
      if (startMs < success.startMs && !FOLLOWS_FROM_LOSS.has(reason ?? ""))
        yield [success, Math.min(endMs ?? Infinity, success.startMs) - startMs];
  }
}

/** The tasks that an executor was given before it had finished any. */
function firstWave(own: readonly TaskData[]): TaskData[] {
  const warmAt = own.reduce((first, { endMs }) => Math.min(first, endMs ?? Infinity), Infinity);
  // The next launch can be logged a moment before the end that made room for it.
  return own.filter(({ startMs }) => startMs < warmAt - (warmAt - (own[0]?.startMs ?? 0)) / 10);
}

/** It shows only beside warm tasks of the same stage. Otherwise it stays in the first tasks' own time. */
function coldCost(cold: ReadonlySet<TaskData>, byStage: ReadonlyMap<string, TaskData[]>): number {
  const excesses = [...groupBy([...cold], stageKey)].flatMap(([key, first]) => {
    const warm = byStage.get(key)?.filter((task) => task.reason === "Success" && !cold.has(task)) ?? [];
    const usualMs = median(warm.map(timeOf));
    return usualMs === undefined ? [] : first.map((task) => timeOf(task) - usualMs);
  });
  const shortestMs = [...cold].reduce((least, task) => Math.min(least, timeOf(task) || Infinity), Infinity);
  // No cold task can have been shorter than what it is that makes it cold.
  return Math.max(0, Math.min(median(excesses) ?? 0, shortestMs));
}

function dispatchCost(byStage: ReadonlyMap<string, TaskData[]>): number {
  const spacings = [...byStage.values()].flatMap((ofStage) => {
    const starts = firstWave(ofStage).map(({ startMs }) => startMs);
    return starts.slice(1).map((startMs, at) => startMs - (starts[at] as number));
  });
  return mean(spacings.filter((ms) => ms <= LONGEST_DISPATCH_MS)) ?? 0;
}

/** The latest of some sorted times that is not after `time`. */
function latestBy(time: number, sorted: readonly number[]): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] as number) <= time) low = middle + 1;
    else high = middle;
  }
  return sorted[low - 1] ?? -Infinity;
}

/** A stage's first launch, less the last thing that it could have been waiting for: its job, a core or an executor. */
function leadsOf(
  { stages, jobs, executors }: AppStatus,
  tasks: readonly TaskData[],
  byStage: ReadonlyMap<string, TaskData[]>,
): Map<StageData, number> {
  const arrivals = executors.all().map(({ added }) => added.timeMs);
  const awaited = [...tasks.flatMap(({ endMs }) => endMs ?? []), ...arrivals].sort((a, b) => a - b);
  const leads = new Map<StageData, number>();
  for (const stage of stages.attempts) {
    const [first] = byStage.get(stageKey({ stageId: stage.stageId, stageAttempt: stage.attempt })) ?? [];
    const jobStartMs = jobs.byId.get(stage.jobId)?.started.timeMs ?? stage.submitted.timeMs;
    const since = (time: number): number => time - Math.max(jobStartMs, latestBy(time, awaited));
    // It may have had to wait for a core after all, and then only the time up to its submission shows.
    const hasWaited = first === undefined || latestBy(first.startMs, awaited) > stage.submitted.timeMs;
    leads.set(stage, Math.max(0, since(hasWaited ? stage.submitted.timeMs : first.startMs)));
  }
  return leads;
}

function tailsOf({ jobs }: AppStatus, tasks: readonly TaskData[]): Map<number, number> {
  const ends = tasks.flatMap(({ endMs, reason }) => (reason === "Success" ? (endMs as number) : []));
  ends.sort((a, b) => a - b);
  const tails = new Map<number, number>();
  for (const [id, { started, ended }] of jobs.byId)
    if (ended) tails.set(id, Math.max(0, ended.timeMs - Math.max(started.timeMs, latestBy(ended.timeMs, ends))));
  return tails;
}

/** Executors are asked for when the driver starts, when one is lost, and when tasks have queued for a while. */
function startupOf({ executors, stages }: AppStatus, conf: Conf): number {
  const all = executors.all();
  const arrivals = all.filter(({ id }) => id !== DRIVER).map(({ added }) => added.timeMs);
  const startedMs = all.find(({ id }) => id === DRIVER)?.added.timeMs ?? 0;
  const backlogs = conf.dynamicAllocation
    ? stages.attempts.map(({ submitted }) => submitted.timeMs + conf.backlogTimeoutMs)
    : all.flatMap(({ removed }) => removed?.timeMs ?? []);
  const requests = backlogs.sort((a, b) => a - b);
  // Only the first to answer each request counts, since the others may have been asked for later.
  const delays = arrivals.slice(1).flatMap((arrivalMs, at) => {
    const askedMs = latestBy(arrivalMs, requests);
    return askedMs > (arrivals[at] as number) ? arrivalMs - askedMs : [];
  });
  return median(delays) ?? Math.max(0, (arrivals[0] ?? 0) - startedMs);
}
