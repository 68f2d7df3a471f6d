// Where a run's time went.

import type { Application } from "../../cluster/cluster.ts";
import { withoutIdleDriver } from "../../status/executor-table.ts";
import { sum } from "../../support/numbers.ts";
import { coveredBy, type Span } from "../../support/spans.ts";
import { HOUR, roundMs } from "../../support/units.ts";
import { lifespanOf } from "../workload.ts";

/** The three parts add up to the whole. */
export interface TimeAccount {
  totalMs: number;
  /** No job was running. */
  driverMs: number;
  /** A job was running, and there was no executor. */
  waitingForExecutorsMs: number;
  jobsMs: number;
}

export interface Usage {
  /** The most that ran at once. */
  executors: number;
  executorMs: number;
  coreHours: number;
  /** The share of the cores' time in which they ran tasks. Null if there were none. */
  busy: number | null;
}

function livesOf(app: Application): { span: Span; cores: number }[] {
  const [, endMs] = lifespanOf(app);
  return withoutIdleDriver(app.driver.status.executors.all()).map(({ added, removed, cores }) => ({
    span: [added.timeMs, Math.min(removed?.timeMs ?? endMs, endMs)],
    cores,
  }));
}

export function timeOf(app: Application): TimeAccount {
  const [startMs, endMs] = lifespanOf(app);
  const jobs = Array.from(
    app.driver.status.jobs.byId.values(),
    ({ started, ended }): Span => [started.timeMs, ended?.timeMs ?? endMs],
  );
  const lives = livesOf(app).map(({ span }) => span);
  const inJobsMs = coveredBy(jobs);
  const waitingMs = coveredBy([...jobs, ...lives]) - coveredBy(lives);
  return {
    totalMs: roundMs(endMs - startMs),
    driverMs: roundMs(endMs - startMs - inJobsMs),
    waitingForExecutorsMs: roundMs(waitingMs),
    jobsMs: roundMs(inJobsMs - waitingMs),
  };
}

export function usageOf(app: Application): Usage {
  const lives = livesOf(app);
  const lengthOf = ([from, to]: Span): number => Math.max(0, to - from);
  const coreMs = sum(lives.map(({ span, cores }) => lengthOf(span) * cores));
  const taskMs = sum(app.driver.status.stages.attempts.map(({ totals }) => totals.taskTimeMs)) * app.conf.taskCpus;
  const changes = lives.flatMap(({ span: [from, to] }) => [
    { at: from, by: 1 },
    { at: to, by: -1 },
  ]);
  let [running, executors] = [0, Math.min(1, lives.length)];
  for (const { by } of changes.sort((a, b) => a.at - b.at || a.by - b.by))
    executors = Math.max(executors, (running += by));
  return {
    executors,
    executorMs: roundMs(sum(lives.map(({ span }) => lengthOf(span)))),
    coreHours: coreMs / HOUR,
    busy: coreMs > 0 ? Math.min(1, taskMs / coreMs) : null,
  };
}
