// The wording of fit.

import type { CurvePoint } from "../analysis/fit.ts";
import type { CachingAdvice } from "../analysis/imported.ts";
import type { LogCheck, Suffering } from "../analysis/log-check.ts";
import type { Fit, Obstacle } from "../analysis/sizing.ts";
import { MIN_HEAP } from "../cluster/storage/memory-pool.ts";
import { some } from "../support/text.ts";
import { formatSize, MiB } from "../support/units.ts";
import { describeCaveat, hintAtAdvice } from "./notes.ts";
import { bytes, left, type Output, table } from "./output.ts";

export function describeObstacle(obstacle: Obstacle): string {
  switch (obstacle.kind) {
    case "no-lineage":
      return "The REST API does not show the application's lineage, so its jobs cannot be run again. Set spark.eventLog.enabled to true, and import the log.";
    case "no-unified-memory":
      return `Spark ${obstacle.sparkVersion} had no unified memory, and blockctl does not emulate the older rules, so it declines to replay this application.`;
    case "legacy-mode":
      return "The application ran with spark.memory.useLegacyMode, and blockctl does not emulate those rules, so it declines to replay it.";
    case "no-tasks":
      return "The log has no task events, so it shows neither what was cached nor how large that was.";
    case "changed-allocation":
      return `This is for a fixed number of executors, so it cannot honour ${some(obstacle.keys)}. Undo that change, or try it with replay.`;
    case "changed-caching":
      return `persist and unpersist act on later jobs, and no job has run since you changed RDD ${some(obstacle.rdds.map(String))}. Run one, or undo that change. To try the logged jobs with other caching, see replay --level, --cache and --uncache.`;
    case "no-jobs":
      return "There is no job to run again. Import an event log, or use run-job first.";
    case "no-executors":
      return "The application has no executor to run its jobs on.";
  }
}

export interface FitResult {
  /** Null if there is no telling; `atLeast` then has the least that could be enough. */
  memory: number | null;
  /** The part of `memory` that is for what a log does not show. */
  margin: number | null;
  memoryWithoutSpill: number | null;
  confident: boolean;
  curve: CurvePoint[];
  executorMemory: number | null;
  /** The line for spark-defaults.conf, if more memory is needed. */
  setting: string | null;
  atLeast?: number;
  currentMemory: number;
  executors: number;
  check: LogCheck | null;
  notes: string[];
}

const settingOf = ({ local, heap }: Fit): string =>
  `${local ? "spark.driver.memory" : "spark.executor.memory"} ${heap / MiB}m`;

export function fitResult(fit: Fit): FitResult {
  const { memory, margin, memoryWithoutSpill, confident, curve, currentMemory, executors, check } = fit;
  const notes = [...describeCheck(fit), ...fit.caveats.map(describeCaveat)];
  const common = { memoryWithoutSpill, confident, curve, currentMemory, executors, check, notes };
  if (fit.guesswork)
    return { memory: null, margin: null, ...common, executorMemory: null, setting: null, atLeast: memory };
  return { memory, margin, ...common, executorMemory: fit.heap, setting: fit.needsMore ? settingOf(fit) : null };
}

const describeHarm = ({ recomputedPartitions, spilledBlocks }: Suffering): string =>
  `${recomputedPartitions} recomputed and ${spilledBlocks} spilled`;

function describeCheck({ check }: Fit): string[] {
  if (check === null || check.verdict === "agrees") return [];
  const { logged, replayed } = check;
  return [
    `Under the logged settings the model has ${describeHarm(replayed)}, but the log shows ${describeHarm(logged)}.`,
  ];
}

function describeNeed(fit: Fit): string {
  const { memory, margin, executors, confident } = fit;
  const where = executors === 1 ? "its one executor, which has" : `each of ${executors} executors, which have`;
  const verdict = `The cache ${confident ? "fits" : "may fit"} from ${formatSize(memory)} of unified memory on ${where} ${formatSize(fit.currentMemory)}.`;
  return margin > 0
    ? `${verdict} That includes a margin of ${formatSize(margin)} for what a log does not show.`
    : verdict;
}

function describeRemedy(fit: Fit): string {
  const { memory, currentMemory, needsMore, heap, confident } = fit;
  if (needsMore) return `Set: ${settingOf(fit)}${heap === MIN_HEAP ? " (the least that Spark accepts)" : ""}`;
  if (memory > currentMemory)
    return "The logged run fitted all the same, so it needs no more, but has nothing to spare.";
  const spare = `That ${confident ? "leaves" : "would leave"} ${formatSize(currentMemory - memory)} to spare.`;
  return `${spare} Your own code may be using that part of the heap, so this is no reason to shrink it untried.`;
}

/** All but the caveats. */
export function describeSizing(fit: Fit): string[] {
  const { memory, memoryWithoutSpill } = fit;
  const check = describeCheck(fit);
  if (fit.guesswork)
    return [
      `The log does not show enough to tell how much memory it needs${memory > 0 ? `, only that it is more than ${formatSize(memory)}` : ""}.`,
      ...check,
    ];
  const spills =
    memoryWithoutSpill !== null && memoryWithoutSpill > memory
      ? [`Tasks stop spilling from ${formatSize(memoryWithoutSpill)}.`]
      : [];
  if (memory === 0)
    return ["No cached block is read twice or can spill, so the cache needs no memory.", ...spills, ...check];
  return [describeNeed(fit), describeRemedy(fit), ...spills, ...check];
}

export function showFit(fit: Fit, advice: CachingAdvice): Output[] {
  const most = Math.max(1, ...fit.curve.flatMap((point) => [point.recomputedPartitions, point.spilledBlocks]));
  const needsNone = fit.memory === 0 && !fit.guesswork;
  const isTooLarge = fit.memory > 0 && fit.curve.length < 2;
  return [
    table(needsNone || isTooLarge ? [] : fit.curve, [
      bytes("Memory", (it) => it.memory),
      left("Recomputed Partitions", (it) => ({ count: it.recomputedPartitions, most })),
      left("Spilled Blocks", (it) => ({ count: it.spilledBlocks, most })),
    ]),
    ...describeSizing(fit),
    ...fit.caveats.map(describeCaveat),
    ...(isTooLarge ? [{ hint: "To see what less memory would cost: replay --memory SIZE,SIZE" }] : []),
    ...hintAtAdvice(advice),
  ];
}
