// One run beside an earlier one, job by job.

import type { Application } from "../cluster/cluster.ts";
import type { Place } from "../protocol/place.ts";
import { groupBy } from "../support/maps.ts";
import { sum } from "../support/numbers.ts";
import { roundMs, SECOND } from "../support/units.ts";
import { timeOf, usageOf } from "./advice/time.ts";
import type { Figure } from "./evidence.ts";
import { loggedRun } from "./imported.ts";
import { type JobRow, recentJobs } from "./jobs.ts";

/** Two runs of one program differ by less than this: as a ratio, and in time. */
const [NOISE_RATIO, NOISE_MS] = [1.25, SECOND];

/** What a comparison needs of a run. */
export interface RunRecord {
  readonly hasEnd: boolean;
  readonly durationMs: number;
  readonly coreHours: number;
  readonly recomputedPartitions: Figure;
  readonly jobs: readonly JobRow[];
}

export function recordOf(app: Application): RunRecord {
  const jobs = recentJobs(app);
  const logged = loggedRun(app);
  return {
    hasEnd: app.imported?.run.finished ?? true,
    durationMs: timeOf(app).totalMs,
    coreHours: usageOf(app).coreHours,
    recomputedPartitions: logged ? logged.recomputedPartitions : sum(jobs.map((job) => job.recomputedPartitions)),
    jobs,
  };
}

export interface JobChange {
  /** Null for a job that only the other run has; likewise its time. */
  job: number | null;
  baselineJob: number | null;
  place: Place;
  durationMs: Figure;
  baselineMs: Figure;
  changeMs: number;
  ratio: Figure;
}

/** A ratio is this run's figure over the baseline's, and null if that is 0 or either is unknown. */
export interface Comparison {
  durationMs: number;
  changeMs: Figure;
  ratio: Figure;
  coreHours: number;
  coreHoursRatio: Figure;
  moreRecomputedPartitions: Figure;
  moreFailedJobs: number;
  slowerJobs: number;
  newJobs: number;
  goneJobs: number;
  /** The largest change first. */
  jobs: JobChange[];
}

const ratioOf = (now: Figure, before: Figure): Figure => (now !== null && before ? now / before : null);

const difference = (now: Figure, before: Figure): Figure =>
  now === null || before === null ? null : roundMs(now - before);

/** Ids and line numbers shift when a program is edited, so a job is known by its action, its file and its description. */
const kindOf = ({ place: { description, operation, line } }: JobRow): string =>
  JSON.stringify([description?.replace(/[\da-f-]*\d[\da-f-]*/gi, ""), operation, line?.replace(/:\d+$/, "")]);

function changeOf(now: JobRow | undefined, before: JobRow | undefined): JobChange {
  const [durationMs, baselineMs] = [now?.durationMs ?? null, before?.durationMs ?? null];
  return {
    job: now?.job ?? null,
    baselineJob: before?.job ?? null,
    place: ((now ?? before) as JobRow).place,
    durationMs,
    baselineMs,
    changeMs: roundMs((durationMs ?? 0) - (baselineMs ?? 0)),
    ratio: ratioOf(durationMs, baselineMs),
  };
}

/** Jobs of a kind pair off in order. If their number has changed, those on the same line go first. */
function pairOff(now: readonly JobRow[], before: readonly JobRow[]): JobChange[] {
  const byLine = groupBy(now.length === before.length ? [] : before, ({ place }) => place.line);
  const onSameLine = now.map(({ place }) => byLine.get(place.line)?.shift());
  const taken = new Set(onSameLine);
  const left = before.filter((job) => !taken.has(job));
  const pairs = now.map((job, at) => changeOf(job, onSameLine[at] ?? left.shift()));
  return [...pairs, ...left.map((job) => changeOf(undefined, job))];
}

export function compare(run: RunRecord, baseline: RunRecord): Comparison {
  const ended = ({ jobs }: RunRecord) =>
    groupBy(
      jobs.filter(({ status }) => status !== "RUNNING"),
      kindOf,
    );
  const [now, before] = [ended(run), ended(baseline)];
  const jobs = [...new Set([...now.keys(), ...before.keys()])]
    .flatMap((kind) => pairOff(now.get(kind) ?? [], before.get(kind) ?? []))
    .sort((a, b) => Math.abs(b.changeMs) - Math.abs(a.changeMs));
  const failed = (of: RunRecord): number => of.jobs.filter(({ status }) => status === "FAILED").length;
  // A run that crashed is not a faster one. Where no log ever has an end, as on a shared cluster, two are alike.
  const [durationMs, coreHours] = run.hasEnd === baseline.hasEnd ? [run.durationMs, run.coreHours] : [null, null];
  return {
    durationMs: baseline.durationMs,
    changeMs: difference(durationMs, baseline.durationMs),
    ratio: ratioOf(durationMs, baseline.durationMs),
    coreHours: baseline.coreHours,
    coreHoursRatio: ratioOf(coreHours, baseline.coreHours),
    moreRecomputedPartitions: difference(run.recomputedPartitions, baseline.recomputedPartitions),
    moreFailedJobs: failed(run) - failed(baseline),
    slowerJobs: jobs.filter(({ ratio, changeMs }) => (ratio ?? 0) > NOISE_RATIO && changeMs > NOISE_MS).length,
    newJobs: jobs.filter(({ baselineJob }) => baselineJob === null).length,
    goneJobs: jobs.filter(({ job }) => job === null).length,
    jobs,
  };
}
