// The time around a log's tasks: the driver's, an executor's start, and attempts that came to nothing.

import { tasksPerExecutor } from "../../cluster/executor-shape.ts";
import type { Pace, StageDelay } from "../../cluster/workload.ts";
import type { Conf } from "../../protocol/settings.ts";
import type { AppStatus } from "../../status/app-status.ts";
import type { StageData } from "../../status/stage-table.ts";
import { getOrInsert, groupBy } from "../../support/maps.ts";
import { ascending, mean, median, sum } from "../../support/numbers.ts";
import { DriverTime } from "./driver-time.ts";
import { type Launch, Launches } from "./launches.ts";

/** A core that stays free for longer is waiting for a task that suits it, and not for the driver. */
const LONGEST_HANDOVER_MS = 1000;

/** Launches that are further apart were not of one round of offers. */
const LONGEST_DISPATCH_MS = 100;

const LARGE_STAGE = 50;

/** A first task that is slower still is slow for a reason of its own. */
const LONGEST_WARM_UP_MS = 5000;

/** What a replay brings about by itself, when it repeats the loss of an executor. */
const FOLLOWS_FROM_LOSS = new Set(["ExecutorLostFailure", "FetchFailed", "Resubmitted"]);

/** A stage's wait for its first launch, and those for a good place. */
export interface StageDelays {
  readonly lead: StageDelay;
  readonly localityWaits: readonly StageDelay[];
}

export interface Overheads {
  readonly pace: Pace;
  /** By the number of the event that ended a task: how much longer it kept a core than it ran, when warm. */
  readonly extraMs: Float64Array;
  readonly delays: ReadonlyMap<StageData, StageDelays>;
  /** By job, from its last task to its end. */
  readonly tailMs: ReadonlyMap<number, number>;
}

const timeOf = ({ startMs, endMs }: Launch): number => (endMs ?? startMs) - startMs;

export function findOverheads(status: AppStatus, conf: Conf): Overheads {
  const launches = new Launches(status.tasks);
  const { stages } = launches;
  const byExecutor = groupBy(launches.all, ({ executorId }) => executorId);
  const extraMs = new Float64Array(status.state.latest.seq + 1);
  const charge = ({ endSeq }: Launch, ms: number): void => {
    if (endSeq !== null) extraMs[endSeq] = (extraMs[endSeq] as number) + ms;
  };

  const slots = new Map(status.executors.all().map(({ id, cores }) => [id, tasksPerExecutor(cores, conf.taskCpus)]));
  for (const [id, own] of byExecutor) chargeHandovers(own, slots.get(id) ?? 1, charge);
  for (const ofStage of stages) for (const [task, ms] of wastedAttempts(ofStage)) charge(task, ms);

  const firstWaves = new Map(Array.from(byExecutor, ([id, own]) => [id, firstWave(own)]));
  const coldMs = coldCosts(firstWaves);
  for (const [id, ms] of coldMs) for (const task of firstWaves.get(id) ?? []) charge(task, -ms);

  const driver = new DriverTime(status, conf, launches);
  return {
    pace: { startupMs: driver.startupMs, coldMs: [...coldMs.values()], dispatchMs: dispatchCost(stages) },
    extraMs,
    delays: new Map(
      status.stages.attempts.map((stage) => [
        stage,
        { lead: driver.leadOf(stage), localityWaits: driver.localityWaitsOf(stage) },
      ]),
    ),
    tailMs: new Map(Array.from(status.jobs.byId.keys(), (jobId) => [jobId, driver.tailOf(jobId)])),
  };
}

/** From the end of a task to the launch of one that was waiting for its core. Spark can log them in either order. */
function chargeHandovers(own: readonly Launch[], slots: number, charge: (task: Launch, ms: number) => void): void {
  const ends = ascending(own.map(({ endMs }) => endMs ?? Infinity));
  for (let at = slots; at < own.length; at++) {
    const task = own[at] as Launch;
    const freedAt = ends[at - slots] as number;
    const wasWaiting = (task.siblings[0] as Launch).startMs < freedAt;
    if (wasWaiting && Math.abs(task.startMs - freedAt) <= LONGEST_HANDOVER_MS) charge(task, task.startMs - freedAt);
  }
}

/** A replay runs each task once, so one that succeeded bears the time of its earlier attempts. */
function wastedAttempts(ofStage: readonly Launch[]): [Launch, number][] {
  const successes = ofStage.filter(({ reason }) => reason === "Success");
  if (successes.length === ofStage.length) return [];
  const byIndex = new Map(successes.map((task) => [task.index, task]));
  const wasted = ofStage.flatMap(({ index, startMs, endMs, reason }): [Launch, number][] => {
    const success = byIndex.get(index);
    if (success === undefined || startMs >= success.startMs || FOLLOWS_FROM_LOSS.has(reason ?? "")) return [];
    return [[success, Math.min(endMs ?? Infinity, success.startMs) - startMs]];
  });
  if (wasted.length <= firstWave(ofStage).length) return wasted;
  // So many retries fill the cores as any other tasks do, and make no straggler.
  const shareMs = sum(wasted.map(([, ms]) => ms)) / successes.length;
  return successes.map((task) => [task, shareMs]);
}

/** The tasks that an executor was given before it had finished any. */
function firstWave(own: readonly Launch[]): Launch[] {
  const warmAt = own.reduce((first, { endMs }) => Math.min(first, endMs ?? Infinity), Infinity);
  // The next launch can be logged a moment before the end that made room for it.
  return own.filter(({ startMs }) => startMs < warmAt - (warmAt - (own[0]?.startMs ?? 0)) / 10);
}

/** By executor, the least that its first tasks took beyond warm ones of their stages. With none such, it stays in their own time. */
function coldCosts(firstWaves: ReadonlyMap<string, Launch[]>): Map<string, number> {
  const cold = new Set([...firstWaves.values()].flat());
  const usual = new Map<readonly Launch[], number>();
  const isWarm = (task: Launch): boolean => task.reason === "Success" && !cold.has(task);
  const usualMs = ({ siblings }: Launch): number =>
    getOrInsert(usual, siblings, () => median(siblings.filter(isWarm).map(timeOf)) ?? Infinity);
  const leastExcess = (first: readonly Launch[]): number =>
    first.reduce((least, task) => Math.min(least, timeOf(task) - usualMs(task)), LONGEST_WARM_UP_MS);
  return new Map(Array.from(firstWaves, ([id, first]) => [id, first.length > 0 ? Math.max(0, leastExcess(first)) : 0]));
}

function dispatchCost(stages: readonly Launch[][]): number {
  const spacings = stages.flatMap((ofStage) => {
    const starts = firstWave(ofStage).map(({ startMs }) => startMs);
    return starts.slice(1).map((startMs, at) => startMs - (starts[at] as number));
  });
  const usualMs = mean(spacings.filter((ms) => ms <= LONGEST_DISPATCH_MS)) ?? 0;
  // No stage can have had its tasks launched faster than the driver does it. Times are logged in whole milliseconds.
  const rateOf = (own: readonly Launch[]): number =>
    ((own.at(-1)?.startMs ?? 0) - (own[0]?.startMs ?? 0) + 1) / (own.length - 1);
  const large = stages.filter(({ length }) => length >= LARGE_STAGE);
  return large.reduce((least, own) => Math.min(least, rateOf(own)), usualMs);
}
