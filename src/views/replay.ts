// The wording of replay.

import type { Fidelity, Prediction } from "../analysis/prediction.ts";
import type { Bill, Case, SpotRuns } from "../analysis/replay/case.ts";
import type { RddGraph } from "../cluster/scheduler/rdd-graph.ts";
import { MIN_HEAP } from "../cluster/storage/memory-pool.ts";
import { count } from "../support/text.ts";
import { formatSize, roughDuration } from "../support/units.ts";
import { describeTaskSpill } from "./jobs.ts";
import { rddLabel } from "./names.ts";
import { describeCaveat } from "./notes.ts";
import { bytes, type ColumnOf, left, type Output, onlyIf, right, spare, type Table, table } from "./output.ts";

/** To three figures, since a prediction has no more. */
export const roughFigure = (figure: number | null): string =>
  figure === null ? "unknown" : String(Number(figure.toPrecision(3)));

export const roughTime = (ms: number | null): string => (ms === null ? "unknown" : roughDuration(ms));

export function showReplay(prediction: Prediction, graph: RddGraph): Output[] {
  const { cases, fidelity, narrowStage: narrow } = prediction;
  return [
    ...(cases.length > 1 ? [casesTable(cases, fidelity !== null)] : showCase(prediction, graph)),
    ...(narrow
      ? [
          `Stage ${narrow.stage} has ${count(narrow.tasks, "task")}, so more cores do not shorten its ${roughTime(narrow.durationMs)}.`,
        ]
      : []),
    ...(fidelity ? describeFidelity(fidelity) : []),
    ...prediction.caveats.map(describeCaveat),
    ...(prediction.eventLogs ?? []).map((path) => `Wrote the event log ${path}.`),
  ];
}

export function describeFidelity(fidelity: Fidelity): string[] {
  const { loggedMs, replayedMs, logged, replayed } = fidelity;
  const counts = `recomputes ${count(replayed, "partition")}, where the log shows ${logged ?? "an unknown number"}`;
  if (replayedMs === null) return [`As a check, under the logged settings the model ${counts}.`];
  const time = `As a check, the model gives ${roughTime(replayedMs)} for the logged run, which took ${roughTime(loggedMs)}.`;
  return [logged || replayed ? `${time} It ${counts}.` : time];
}

function casesTable(cases: readonly Case[], isLogged: boolean): Table {
  const varies = (figure: (each: Case) => unknown): boolean => new Set(cases.map(figure)).size > 1;
  const ifAny = (figure: (each: Case) => unknown, column: ColumnOf<Case>) => onlyIf(cases.some(figure), column);
  const longest = Math.max(...cases.map(({ durationMs }) => durationMs ?? 0));
  return table(cases, [
    left("Executors", (it) => `${it.executors}${it.isOriginal && isLogged ? " (logged)" : ""}`),
    ...onlyIf<ColumnOf<Case>>(
      varies(({ cores }) => cores),
      right("Cores", (it) => it.cores),
    ),
    ...onlyIf<ColumnOf<Case>>(
      varies(({ memory }) => memory),
      bytes("Memory", (it) => it.memory),
    ),
    ...onlyIf<ColumnOf<Case>>(
      varies(({ executorMemory }) => executorMemory),
      spare(bytes("Heap", (it) => it.executorMemory)),
    ),
    left("Run Time", (it) => (it.failedJobs > 0 && it.durationMs === null ? "fails" : runTimeCell(it, longest))),
    ...ifAny(
      ({ spot }) => spot,
      right("Worst 5%", (it) => roughTime(it.spot?.worst.durationMs ?? null)),
    ),
    right("Core-Hours", (it) => roughFigure(it.coreHours)),
    ...ifAny(
      ({ cost }) => cost !== null,
      right("Cost", (it) => roughFigure(it.cost)),
    ),
    right("Recomputed", (it) => it.recomputedPartitions ?? "unknown"),
    ...ifAny(({ spilledBlocks }) => spilledBlocks, spare(right("To Disk", (it) => it.spilledBlocks))),
    ...ifAny(({ taskSpillBytes }) => taskSpillBytes, spare(bytes("Task Spill", (it) => it.taskSpillBytes))),
  ]);
}

const runTimeCell = ({ durationMs }: Case, most: number) =>
  durationMs === null ? "unknown" : { count: durationMs, most, label: roughDuration(durationMs) };

function showCase(found: Case, graph: RddGraph): Output[] {
  const { runs, memory, executorMemory, executors, cores, failedJobs, spot } = found;
  const heap = `${executorMemory === MIN_HEAP ? "within Spark's least heap," : "a heap of"} ${formatSize(executorMemory)}`;
  const lines = [
    ...onlyIf(Boolean(found.durationMs), `${spot ? "On average, " : ""}${describeBill(found)}.`),
    ...(spot ? describeSpot(spot) : []),
    `${describeCounts(found)}.`,
    ...describeTaskSpill(found.taskSpillBytes),
    ...onlyIf(failedJobs > 0, `${count(failedJobs, "job")} failed.`),
  ];
  return [
    `On ${count(executors, "executor")} with ${count(cores, "core")} and ${formatSize(memory)} of unified memory (${heap}):`,
    ...lines.map((line) => `  ${line}`),
    table(found.rdds, [
      left("RDD", (it) => rddLabel(graph, it.rdd)),
      right(runs > 1 ? "Recomputed in the First Run" : "Recomputed", (it) => it.recomputedPartitions),
    ]),
  ];
}

const describeBill = ({ durationMs, coreHours, cost }: Bill): string =>
  `${roughTime(durationMs)} and ${roughFigure(coreHours)} core-hours${cost === null ? "" : `, which cost ${roughFigure(cost)}`}`;

const describeSpot = ({ runs, failedRuns, meanReclaims, worst }: SpotRuns): string[] => [
  ...onlyIf(worst.durationMs !== null, `In the worst twentieth of ${count(runs, "run")}, ${describeBill(worst)}.`),
  `A run has ${roughFigure(meanReclaims)} of its hosts reclaimed, on average.`,
  ...onlyIf(failedRuns > 0, `A job fails in ${failedRuns} of ${count(runs, "run")}.`),
];

function describeCounts(found: Case): string {
  const { recomputedPartitions, spilledBlocks } = found.atLeast ?? found;
  const counts = `${count(recomputedPartitions ?? 0, "cached partition")} recomputed, ${spilledBlocks} spilled to disk`;
  if (found.atLeast)
    return `What is recomputed is unknown, because the log lacks too many sizes; with the known ones alone, ${counts}`;
  const [low, high] = found.range ?? [0, 0];
  return low < high
    ? `${counts} (the ${found.spot ? "mean" : "median"} of ${found.runs} runs, which recomputed ${low} to ${high})`
    : counts;
}
