// The time around a log's tasks: the driver's, an executor's start, and attempts that came to nothing.

import type { Pace } from "../../cluster/workload.ts";
import type { Conf } from "../../protocol/settings.ts";
import type { AppStatus } from "../../status/app-status.ts";
import type { TaskData } from "../../status/task-table.ts";
import { getOrInsert, groupBy } from "../../support/maps.ts";
import { mean, median, sum } from "../../support/numbers.ts";

import { DriverTime } from "./driver-time.ts";
import { slotsOf } from "./occupancy.ts";

/** A core that stays free for longer is waiting for a task that suits it, and not for the driver. */
const LONGEST_HANDOVER_MS = 1000;

/** Launches that are further apart were not of one round of offers. */
const LONGEST_DISPATCH_MS = 100;

const LARGE_STAGE = 50;

/** A first task that is slower still is slow for a reason of its own. */
const LONGEST_WARM_UP_MS = 5000;

/** What a replay brings about by itself, when it repeats the loss of an executor. */
const FOLLOWS_FROM_LOSS = new Set(["ExecutorLostFailure", "FetchFailed", "Resubmitted"]);

export interface Overheads {
  readonly pace: Pace;
  /** By the number of the event that ended a task: how much longer it kept a core than it ran, when warm. */
  readonly extraMs: ReadonlyMap<number | null, number>;
  readonly driver: DriverTime;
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

  const slots = new Map(status.executors.all().map((executor) => [executor.id, slotsOf(executor, conf.taskCpus)]));
  for (const [id, own] of byExecutor)
    for (const [task, ms] of handovers(own, slots.get(id) ?? 1, byStage)) charge(task, ms);
  for (const ofStage of byStage.values()) for (const [task, ms] of wastedAttempts(ofStage)) charge(task, ms);

  const firstWaves = new Map(Array.from(byExecutor, ([id, own]) => [id, firstWave(own)]));
  const coldMs = coldCosts(firstWaves, byStage);
  for (const [id, ms] of coldMs) for (const task of firstWaves.get(id) ?? []) charge(task, -ms);

  const driver = new DriverTime(
    status,
    conf,
    tasks,
    ({ stageId, attempt }) => byStage.get(stageKey({ stageId, stageAttempt: attempt })) ?? [],
  );
  return {
    pace: { startupMs: driver.startupMs, coldMs: [...coldMs.values()], dispatchMs: dispatchCost(byStage) },
    extraMs,
    driver,
  };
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

/** A replay runs each task once, so one that succeeded bears the time of its earlier attempts. */
function wastedAttempts(ofStage: readonly TaskData[]): [TaskData, number][] {
  const successes = ofStage.filter(({ reason }) => reason === "Success");
  if (successes.length === ofStage.length) return [];
  const byIndex = new Map(successes.map((task) => [task.index, task]));
  const wasted = ofStage.flatMap(({ index, startMs, endMs, reason }): [TaskData, number][] => {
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
function firstWave(own: readonly TaskData[]): TaskData[] {
  const warmAt = own.reduce((first, { endMs }) => Math.min(first, endMs ?? Infinity), Infinity);
  // The next launch can be logged a moment before the end that made room for it.
  return own.filter(({ startMs }) => startMs < warmAt - (warmAt - (own[0]?.startMs ?? 0)) / 10);
}

/** By executor, the least that its first tasks took beyond warm ones of their stages. With none such, it stays in their own time. */
function coldCosts(
  firstWaves: ReadonlyMap<string, TaskData[]>,
  byStage: ReadonlyMap<string, TaskData[]>,
): Map<string, number> {
  const cold = new Set([...firstWaves.values()].flat());
  const usual = new Map<string, number | undefined>();
  const usualMs = (key: string): number | undefined =>
    getOrInsert(usual, key, () =>
      median((byStage.get(key) ?? []).filter((task) => task.reason === "Success" && !cold.has(task)).map(timeOf)),
    );
  const excessOf = (task: TaskData): number => timeOf(task) - (usualMs(stageKey(task)) ?? Infinity);
  return new Map(
    Array.from(firstWaves, ([id, first]) => [
      id,
      first.length > 0 ? Math.max(0, Math.min(LONGEST_WARM_UP_MS, ...first.map(excessOf))) : 0,
    ]),
  );
}

function dispatchCost(byStage: ReadonlyMap<string, TaskData[]>): number {
  const spacings = [...byStage.values()].flatMap((ofStage) => {
    const starts = firstWave(ofStage).map(({ startMs }) => startMs);
    return starts.slice(1).map((startMs, at) => startMs - (starts[at] as number));
  });
  const usualMs = mean(spacings.filter((ms) => ms <= LONGEST_DISPATCH_MS)) ?? 0;
  // No stage can have had its tasks launched faster than the driver does it. Times are logged in whole milliseconds.
  const rateOf = (own: readonly TaskData[]): number =>
    ((own.at(-1)?.startMs ?? 0) - (own[0]?.startMs ?? 0) + 1) / (own.length - 1);
  const large = [...byStage.values()].filter(({ length }) => length >= LARGE_STAGE);
  return large.reduce((least, own) => Math.min(least, rateOf(own)), usualMs);
}
