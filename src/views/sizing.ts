// The wording of replay and fit.

import type { CurvePoint } from "../analysis/fit.ts";
import type { CachingAdvice } from "../analysis/imported.ts";
import type { Fit, Obstacle, Replayed } from "../analysis/sizing.ts";
import { RddGraph } from "../cluster/scheduler/rdd-graph.ts";
import { MIN_HEAP } from "../cluster/storage/memory-pool.ts";
import { count } from "../support/text.ts";
import { formatSize, MiB } from "../support/units.ts";
import { describeTaskSpill } from "./jobs.ts";
import { rddLabel } from "./names.ts";
import { describeAdvice, describeCaveat } from "./notes.ts";
import { bytes, left, type Output, onlyIf, right, table } from "./output.ts";

export function describeObstacle(obstacle: Obstacle): string {
  switch (obstacle.kind) {
    case "no-lineage":
      return "The REST API does not show the application's lineage, so its jobs cannot be run again. Set spark.eventLog.enabled to true, and import the log.";
    case "no-unified-memory":
      return `Spark ${obstacle.sparkVersion} had no unified memory, and blockctl does not emulate the older rules, so it declines to replay this application.`;
    case "no-jobs":
      return "There is no job to run again. Import an event log, or use run-job first.";
    case "no-executors":
      return "The application has no executor to run its jobs on.";
  }
}

export function showReplay(replayed: Replayed, graph: RddGraph): Output[] {
  const { runs, memory, executorMemory, executors, failedJobs, fidelity } = replayed;
  const heap = `${executorMemory === MIN_HEAP ? "within Spark's least heap," : "a heap of"} ${formatSize(executorMemory)}`;
  const check =
    fidelity &&
    `As a check, under the logged settings it recomputes ${fidelity.replayed} in ${count(fidelity.replayedTasks, "task")}; the log shows ${fidelity.logged} in ${fidelity.loggedTasks}.`;
  return [
    `On ${count(executors, "executor")} with ${formatSize(memory)} of unified memory (${heap}):`,
    `  ${describeCounts(replayed)}.`,
    ...describeTaskSpill(replayed.taskSpillBytes).map((line) => `  ${line}`),
    ...onlyIf(failedJobs > 0, `  ${count(failedJobs, "job")} failed.`),
    table(replayed.rdds, [
      left("RDD", (it) => rddLabel(graph, it.rdd)),
      right(runs > 1 ? "Recomputed in the First Run" : "Recomputed", (it) => it.recomputedPartitions),
    ]),
    ...(check ? [check] : []),
    ...replayed.caveats.map(describeCaveat),
  ];
}

function describeCounts(replayed: Replayed): string {
  const { recomputedPartitions, spilledBlocks } = replayed.atLeast ?? replayed;
  const counts = `${count(recomputedPartitions ?? 0, "cached partition")} recomputed, ${spilledBlocks} spilled to disk`;
  if (replayed.atLeast) return `unknown, because the log lacks too many sizes; with the known ones alone, ${counts}`;
  const [low, high] = replayed.range;
  return low < high ? `${counts} (the mean of ${replayed.runs} runs, which recomputed ${low} to ${high})` : counts;
}

export interface FitResult {
  /** Null if too many sizes are unknown; `atLeast` then has what the known ones need. */
  memory: number | null;
  curve: CurvePoint[];
  executorMemory: number | null;
  /** The line for spark-defaults.conf. */
  setting: string | null;
  atLeast?: number;
  currentMemory: number;
  executors: number;
  notes: string[];
}

const settingOf = ({ local, heap }: Fit): string =>
  `${local ? "spark.driver.memory" : "spark.executor.memory"} ${heap / MiB}m`;

export function fitResult(fit: Fit): FitResult {
  const { memory, curve, currentMemory, executors } = fit;
  const common = { curve, currentMemory, executors, notes: fit.caveats.map(describeCaveat) };
  if (fit.guesswork) return { memory: null, ...common, executorMemory: null, setting: null, atLeast: memory };
  return { memory, ...common, executorMemory: fit.heap, setting: settingOf(fit) };
}

export function describeFit(fit: Fit): string[] {
  const { memory, executors } = fit;
  const notes = fit.caveats.map(describeCaveat);
  if (fit.guesswork)
    return [
      `The memory that it needs is unknown, because the log lacks too many sizes. The known ones alone need ${formatSize(memory)}.`,
      ...notes,
    ];
  if (memory === 0) return ["No cached block is read twice or can spill, so the cache needs no memory.", ...notes];
  const where = executors === 1 ? "its one executor, which has" : `each of ${executors} executors, which have`;
  return [
    `The cache fits from ${formatSize(memory)} of unified memory on ${where} ${formatSize(fit.currentMemory)}.`,
    `Set: ${settingOf(fit)}${fit.heap === MIN_HEAP ? " (the least that Spark accepts)" : ""}`,
    ...notes,
  ];
}

export function showFit(fit: Fit, advice: CachingAdvice): Output[] {
  const most = Math.max(1, ...fit.curve.flatMap((point) => [point.recomputedPartitions, point.spilledBlocks]));
  const needsNone = fit.memory === 0 && !fit.guesswork;
  return [
    table(needsNone ? [] : fit.curve, [
      bytes("Memory", (it) => it.memory),
      left("Recomputed Partitions", (it) => ({ count: it.recomputedPartitions, most })),
      left("Spilled Blocks", (it) => ({ count: it.spilledBlocks, most })),
    ]),
    ...describeFit(fit),
    ...describeAdvice(advice),
  ];
}
