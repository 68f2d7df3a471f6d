import type { ImportSummary } from "../analysis/imported.ts";
import type { Recomputation } from "../cluster/provenance.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { sum } from "../support/numbers.ts";
import { count } from "../support/text.ts";
import { formatDuration } from "../support/units.ts";
import { describeFailedJobs } from "./jobs.ts";
import { describeCaveat, hintAtAdvice } from "./notes.ts";
import { left, millis, type Output, right, table } from "./output.ts";
import { executorsTable, rddResult, rddsTable } from "./storage.ts";

const SHOWN_ROWS = 10;

export function importResult({ caveats, failedJobs, ...summary }: ImportSummary) {
  return {
    ...summary,
    failedJobs: failedJobs?.length ?? null,
    rdds: summary.rdds.map(rddResult),
    notes: caveats.map(describeCaveat),
  };
}

export const describeApp = (app: string, sparkVersion: string | null): string =>
  `${app} on Spark ${sparkVersion ?? "of an unknown version"}`;

export function showImport(summary: ImportSummary): Output[] {
  const { name, app, sparkVersion, executors, rdds, jobs, evidence, goneExecutors: gone } = summary;
  const running = executors.filter(({ executor }) => executor !== DRIVER);
  const isLocal = running.length === 0 && app.startsWith("local-");
  const blocks = sum(rdds.map(({ cachedPartitions }) => cachedPartitions));
  const contents = [
    isLocal
      ? "The driver is the only executor"
      : `${count(running.length, "executor")}${gone ? ` (and ${gone} that had gone)` : ""}`,
    ...(jobs === null ? [] : [count(jobs, "job")]),
    count(blocks, "cached partition"),
  ];
  return [
    `${describeApp(name ? `${name} (${app})` : app, sparkVersion)}, ${describeMoment(summary)}.`,
    `${contents.join(", ")} (${evidence}).`,
    { ...executorsTable(running.length > 0 ? running : executors, true), limit: SHOWN_ROWS },
    { ...rddsTable(rdds), limit: SHOWN_ROWS },
    ...describeFailedJobs(summary.failedJobs ?? []),
    ...summary.caveats.map(describeCaveat),
    ...showRecomputation(summary),
    ...hintAtAdvice(summary),
  ];
}

function describeMoment({ now, durationMs, finished }: ImportSummary): string {
  if (now < durationMs) return `at ${formatDuration(now)} of ${formatDuration(durationMs)}`;
  return `${finished ? "just before it ended" : "as last seen"}, after ${formatDuration(now)}`;
}

function showRecomputation({ recomputation: rows, recomputedPartitions }: ImportSummary): Output[] {
  if (rows === null) return [];
  if (rows.length === 0)
    return [
      recomputedPartitions === null
        ? "The log cannot show whether anything was computed again."
        : "The log shows no recomputation.",
    ];
  return ["Computed more than once, over the whole log:", { ...recomputationTable(rows), limit: SHOWN_ROWS }];
}

const CAUSES: Record<Recomputation["cause"], string> = {
  "executor-lost": "executor lost",
  "fetch-failure": "fetch failure",
  eviction: "evicted or did not fit",
  "never-cached": "never cached",
};

export const recomputationTable = (rows: readonly Recomputation[]) =>
  table(rows, [
    left("Cause", (it) => (it.executor === null ? CAUSES[it.cause] : `executor ${it.executor} lost`)),
    right("Partitions", (it) => it.partitions),
    right("Map Tasks", (it) => it.mapTasks),
    millis("Task Time", (it) => it.taskTimeMs),
    ...(rows.some(({ reason }) => reason)
      ? [left<Recomputation>("Logged Reason", (it) => it.reason?.slice(0, 60))]
      : []),
  ]);
