// Several runs at once: one against its baseline, and a folder of them.

import type { Advice } from "../analysis/advice/advise.ts";
import type { Finding } from "../analysis/advice/finding.ts";
import type { Comparison } from "../analysis/baseline.ts";
import { count } from "../support/text.ts";
import { adviceResult } from "./advice.ts";
import { describePlace } from "./names.ts";
import { left, type Output, onlyIf, right, shortened, spare, table, wide } from "./output.ts";
import { roughFigure, roughTime } from "./replay.ts";

const SHOWN_JOBS = 8;
const SHOWN_ERRORS = 5;

export const comparisonResult = ({ jobs, ...totals }: Comparison) => ({
  ...totals,
  jobs: jobs.map(({ place, ...job }) => ({ ...job, where: describePlace(place) })),
});

const signed = (ms: number): string => `${ms < 0 ? "-" : "+"}${roughTime(Math.abs(ms))}`;

const percent = (ratio: number | null): string =>
  ratio === null ? "" : ` (${ratio < 1 ? "" : "+"}${Math.round(100 * (ratio - 1))}%)`;

export function showComparison(found: Comparison): Output[] {
  const { durationMs, changeMs, ratio, coreHours, coreHoursRatio, slowerJobs, newJobs, goneJobs } = found;
  const { moreFailedJobs, moreRecomputedPartitions: recomputed } = found;
  const changed = found.jobs.filter((job) => job.changeMs !== 0);
  return [
    changeMs === null
      ? "One of the logs has no end, so only the jobs that ended are compared."
      : `This run takes ${roughTime(Math.abs(changeMs))} ${changeMs < 0 ? "less" : "more"} than the baseline's ${roughTime(durationMs)}${percent(ratio)}.`,
    ...onlyIf(
      coreHoursRatio !== null,
      `It uses ${roughFigure(coreHoursRatio)} times the baseline's ${roughFigure(coreHours)} core-hours.`,
    ),
    `${count(slowerJobs, "job is", "jobs are")} markedly slower, ${newJobs} new and ${goneJobs} gone.`,
    ...onlyIf(moreFailedJobs > 0, `${count(moreFailedJobs, "more job")} failed.`),
    ...onlyIf((recomputed ?? 0) > 0, `${count(recomputed ?? 0, "more cached partition")} had to be computed again.`),
    {
      ...table(changed, [
        right("Job", (it) => it.job ?? "gone"),
        left("Where", (it) => shortened(describePlace(it.place) ?? "", 36)),
        right("Baseline", (it) => (it.baselineMs === null ? "new" : roughTime(it.baselineMs))),
        right("Now", (it) => (it.durationMs === null ? null : roughTime(it.durationMs))),
        right("Change", (it) => signed(it.changeMs)),
      ]),
      limit: SHOWN_JOBS,
    },
  ];
}

export type LogAdvice = { readonly log: string } & (
  | { readonly advice: Advice; readonly error: null }
  | { readonly advice: null; readonly error: string }
);

const bestOf = ({ advice }: LogAdvice): Finding | undefined => advice?.findings?.[0];

export function folderResult(logs: readonly LogAdvice[]) {
  return {
    logs: logs.map((each) => {
      const { log, advice, error } = each;
      const { savesMs = null, savesExecutorMs = null } = bestOf(each) ?? {};
      return { log, error, savesMs, savesExecutorMs, ...(advice && adviceResult(advice)) };
    }),
    unreadable: logs.filter(({ error }) => error !== null).length,
  };
}

function describeBest(each: LogAdvice): string {
  const findings = each.advice?.findings;
  if (!findings) return "no replay";
  return findings.length > 1 ? `${bestOf(each)?.kind} +${findings.length - 1}` : (bestOf(each)?.kind ?? "none");
}

export function showFolder(logs: readonly LogAdvice[]): Output[] {
  const read = logs.filter((each) => each.advice !== null);
  const unread = logs.filter((each) => each.advice === null);
  const saved = (figure: "savesMs" | "savesExecutorMs") => (each: LogAdvice) => {
    const best = bestOf(each);
    const ms = best?.[figure] ?? 0;
    return ms > 0 ? `${best?.isUpperBound ? "≤ " : ""}${roughTime(ms)}` : null;
  };
  return [
    table(read, [
      left("Log", (it) => it.log),
      wide(left("Name", (it) => it.advice.name)),
      right("Run Time", (it) => roughTime(it.advice.time.totalMs)),
      spare(right("Core-Hours", (it) => roughFigure(it.advice.coreHours))),
      right("Saves", saved("savesMs")),
      right("Saves on Executors", saved("savesExecutorMs")),
      left("Findings", describeBest),
    ]),
    ...unread.slice(0, SHOWN_ERRORS).map(({ error }) => `Not read: ${error}`),
    ...onlyIf(
      unread.length > SHOWN_ERRORS,
      `${unread.length - SHOWN_ERRORS} more were not read; --json has the reasons.`,
    ),
    ...onlyIf(read.length > 0, { hint: "For one log's changes, give advise that log." }),
  ];
}
