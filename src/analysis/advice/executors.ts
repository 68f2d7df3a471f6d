// Executors that are paid for and not needed, and those whose loss has work done again.

import { SETTINGS } from "../../protocol/settings.ts";
import { sum } from "../../support/numbers.ts";
import { type Candidate, type Finding, UNKNOWN_SAVING } from "./finding.ts";
import { type Inquiry, slotsOf, whereabouts } from "./inquiry.ts";
import { taskTimesOf } from "./stage-times.ts";
import { type Change, REPEATED_WORK } from "./trials.ts";

/** Fewer executors must save this much of their time, and this share of it. */
const [LEAST_EXECUTOR_MS, LEAST_EXECUTOR_SHARE] = [20_000, 0.2];

/** How much longer the run may take for that. The first guess aims at half of it. */
const MOST_SLOWDOWN = 0.1;

export function idleExecutors(inquiry: Inquiry): Candidate[] {
  const { app, original, program, trials } = inquiry;
  const { size } = original.fleet;
  const isDynamic = app.conf.dynamicAllocation;
  const stages = program.stages.map(taskTimesOf);
  const idleMs = trials.before.executorMs - sum(stages.map(sum)) / slotsOf(inquiry, 1);
  if (size < 2 || idleMs < leastExecutorMs(inquiry)) return [];
  const executors = fewestExecutors(inquiry, stages);
  const attempt = (): Finding | undefined => {
    const variant = isDynamic ? { capacity: executors } : { executors };
    const isAllowed = executors < size && (!isDynamic || executors >= app.conf.minExecutors);
    const fewer = isAllowed ? tryFewer(inquiry, { variant }, executors) : undefined;
    const canIdle = !isDynamic && trials.before.durationMs > app.conf.idleTimeoutMs;
    return fewer ?? (canIdle ? tryFewer(inquiry, withDynamicAllocation(inquiry), null) : undefined);
  };
  return [{ promiseMs: idleMs * slotsOf(inquiry, 1), attempt }];
}

const leastExecutorMs = ({ trials }: Inquiry): number =>
  Math.max(LEAST_EXECUTOR_MS, LEAST_EXECUTOR_SHARE * trials.before.executorMs);

/** By a rule of thumb, which a replay then checks: a stage takes its share of the cores' time, or its longest task. */
function fewestExecutors(inquiry: Inquiry, stages: readonly (readonly number[])[]): number {
  const { size } = inquiry.original.fleet;
  const shapes = stages.map((timesMs) => ({
    workMs: sum(timesMs),
    longestMs: timesMs.reduce((most, ms) => Math.max(most, ms), 0),
    tasks: timesMs.length,
  }));
  const timeOn = (slots: number): number =>
    sum(
      shapes.map(({ workMs, longestMs, tasks }) =>
        Math.max(longestMs, (workMs / tasks) * Math.ceil(tasks / slots) || 0),
      ),
    );
  const mostMs = timeOn(slotsOf(inquiry)) + (MOST_SLOWDOWN / 2) * inquiry.trials.before.durationMs;
  let executors = size;
  while (executors > 1 && timeOn(slotsOf(inquiry, executors - 1)) <= mostMs) executors--;
  return executors;
}

function withDynamicAllocation({ original }: Inquiry): Change {
  const { size } = original.fleet;
  const settings = new Map(original.settings)
    .set(SETTINGS.dynamicAllocation.key, "true")
    .set(SETTINGS.shuffleTracking.key, "true")
    .set(SETTINGS.initialExecutors.key, String(size));
  return { original: { ...original, settings }, variant: { capacity: size } };
}

function tryFewer(inquiry: Inquiry, change: Change, executors: number | null): Finding | undefined {
  const { app, trials } = inquiry;
  const { before } = trials;
  const after = trials.run(change);
  const savesExecutorMs = Math.round(before.executorMs - after.executorMs);
  // The model gives no time to a spill, so it cannot say what more of them would cost.
  const isWorse = (["failedJobs", "spilledBlocks", "taskSpillBytes"] as const).some((it) => after[it] > before[it]);
  const isSlower = after.durationMs > (1 + MOST_SLOWDOWN) * before.durationMs;
  if (isWorse || isSlower || savesExecutorMs < leastExecutorMs(inquiry)) return undefined;
  return {
    kind: "idle-executors",
    executors,
    isDynamic: app.conf.dynamicAllocation,
    ...whereabouts(inquiry, null, []),
    ...UNKNOWN_SAVING,
    savesMs: Math.min(0, Math.round(before.durationMs - after.durationMs)),
    savesExecutorMs,
  };
}

export function executorLosses(inquiry: Inquiry): Candidate[] {
  const { app, original, trials } = inquiry;
  const executors = original.steps.flatMap((step) => (step.step === "lose" ? step.id : []));
  if (executors.length === 0) return [];
  const workMs = lostWorkMs(inquiry);
  const attempt = (): Finding | undefined => {
    const after = trials.run({ variant: { losses: false } });
    const saving = trials.timeSaved(after, REPEATED_WORK, workMs);
    const lost = app.driver.status.executors
      .all()
      .find(({ id, removeReason }) => executors.includes(id) && removeReason);
    const mistake = { kind: "executor-losses", executors, reason: lost?.removeReason ?? null } as const;
    return saving && { ...mistake, ...whereabouts(inquiry, null, []), ...saving };
  };
  return [{ promiseMs: workMs, attempt }];
}

/** The tasks that a loss cut short, and those that made again what it took. Only a log has the sum. */
function lostWorkMs({ app: { imported, driver } }: Inquiry): number {
  if (!imported?.findings) return Infinity;
  const redone = imported.findings.recomputation.filter(
    ({ cause }) => cause === "executor-lost" || cause === "fetch-failure",
  );
  const { reason, startMs, endMs } = driver.status.tasks.columns;
  const cutShort = reason.map((why, row) =>
    why === "ExecutorLostFailure" || why === "FetchFailed" ? (endMs[row] ?? 0) - (startMs[row] ?? 0) : 0,
  );
  return sum(redone.map(({ taskTimeMs }) => taskTimeMs)) + sum(cutShort);
}
