// Would the application's jobs have gone better with other memory, executors or storage level?

import { RECORD_SIZES } from "../analysis/evidence.ts";
import { type CurvePoint, Replayer } from "../analysis/fit.ts";
import { LOCAL } from "../analysis/replay.ts";
import type { Application } from "../cluster/cluster.ts";
import { heapFor, MIN_HEAP, unifiedMemory } from "../cluster/storage/memory-pool.ts";
import { isBefore } from "../protocol/versions.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { count } from "../support/text.ts";
import { formatSize, MiB } from "../support/units.ts";
import { rddLabel } from "../views/jobs.ts";
import { bytes, left, right, table } from "../views/output.ts";
import { defineCommand, optional, toggle } from "./define/command.ts";
import type { Context } from "./define/context.ts";
import * as kind from "./define/kinds.ts";
import { checkHeap, MAX_EXECUTORS } from "./executors.ts";
import { advice } from "./import.ts";

/** With more of the cache than this of unknown size, a figure would be a guess. */
const MOST_UNSIZED = 0.25;

function replayerOf({ app, cluster }: Context): Replayer {
  const { imported, workload } = app;
  const refuse = (why: string): BlockctlError => new BlockctlError("failed", why);
  if (imported?.source === "rest")
    throw refuse(
      "The REST API does not show the application's lineage, so its jobs cannot be run again. Set spark.eventLog.enabled to true, and import the log.",
    );
  if (imported && isBefore(cluster.conf.sparkVersion, "1.6"))
    throw refuse(
      `Spark ${cluster.conf.sparkVersion} had no unified memory, and blockctl does not emulate the older rules, so it declines to replay this application.`,
    );
  if (!workload.read.some(({ step }) => step === "job"))
    throw refuse("There is no job to run again. Import an event log, or use run-job first.");
  const replayer = new Replayer(cluster.shared.settings, cluster.conf.seed, app);
  if (replayer.fleet.typical === undefined) throw refuse("The application has no executor to run its jobs on.");
  return replayer;
}

const isGuesswork = ({ imported }: Application): boolean =>
  imported !== null && imported.unsizedPartitions > imported.cachedPartitions * MOST_UNSIZED;

function leftOut({ imported }: Application): string[] {
  if (imported === null) return ["It runs the jobs only: blocks put by hand, broadcasts and faults are left out."];
  const { unsizedPartitions, cachedPartitions, executionMemoryLogged, blockUpdatesLogged, finished } = imported;
  return [
    ...(unsizedPartitions > 0
      ? [
          `The sizes of ${unsizedPartitions} of its ${count(cachedPartitions, "cached partition")} are unknown; each counts as its RDD's mean, or as empty. ${blockUpdatesLogged ? "They never fitted, so only a run with more memory can show them." : RECORD_SIZES}`,
        ]
      : []),
    ...(!blockUpdatesLogged && unsizedPartitions === 0 && cachedPartitions > 0
      ? [`Sizes are inferred from what tasks read. ${RECORD_SIZES}`]
      : []),
    ...(finished ? [] : ["The log has no end, so later jobs are left out."]),
    executionMemoryLogged
      ? "It leaves out broadcasts and memory outside Spark's own pools, and gives each task its stage's mean execution memory."
      : "It leaves out broadcasts, and tasks' execution memory, which this log does not have.",
  ];
}

const memoryRatio = ({ imported }: Application): number => imported?.memoryRatio ?? 1;

/** The heap that gives this much unified memory, in whole MiB. */
const heapToSet = ({ app, cluster }: Context, memory: number): number =>
  Math.ceil(Math.max(MIN_HEAP, heapFor(memory / memoryRatio(app), cluster.conf.memoryFraction)) / MiB) * MiB;

const variantFlags = {
  executors: optional(kind.integer(1, MAX_EXECUTORS), "This many executors, there from the start"),
  level: optional(kind.level, "This level for every persisted RDD"),
};

export const replay = defineCommand({
  name: "replay",
  summary: "Run the application's jobs again on a copy, under other settings, and count what is recomputed.",
  details:
    "With several executors the count varies with where tasks land, in Spark too, so a small application is run five times for a mean and a range.",
  flags: {
    memory: optional(kind.size, "Each executor's unified memory"),
    executorMemory: optional(kind.size, "Each executor's heap; on an import it is scaled by the log's own ratio"),
    ...variantFlags,
    noLosses: toggle("Do not repeat the log's executor losses"),
  },
  examples: ["replay --memory 32m", "replay --executor-memory 2g --executors 4 --level MEMORY_AND_DISK"],
  effect: "view",
  check({ memory, executorMemory }) {
    if (memory !== undefined && executorMemory !== undefined)
      throw usageError("Give --memory (unified memory) or --executor-memory (the heap), not both.");
    checkHeap(executorMemory);
  },
  run({ executorMemory, executors, level, noLosses, ...args }, context) {
    const { app, cluster } = context;
    const replayer = replayerOf(context);
    const memory =
      executorMemory === undefined
        ? args.memory
        : Math.round(unifiedMemory(executorMemory, cluster.conf.memoryFraction) * memoryRatio(app));
    const asLogged = replayer.measure({ losses: true });
    const differs = memory !== undefined || executors !== undefined || level !== undefined || noLosses;
    const { recomputedPartitions, spilledBlocks, range, runs, first } = differs
      ? replayer.measure({ memory, executors, level, losses: !noLosses })
      : asLogged;
    const used = memory ?? replayer.fleet.typical?.onHeap ?? 0;
    const known = (figure: number): number | null => (isGuesswork(app) ? null : figure);
    return {
      recomputedPartitions: known(recomputedPartitions),
      spilledBlocks: known(spilledBlocks),
      atLeast: isGuesswork(app) ? { recomputedPartitions, spilledBlocks } : undefined,
      range,
      runs,
      memory: used,
      executorMemory:
        executorMemory ?? (memory === undefined && app.imported ? app.imported.heap : heapToSet(context, used)),
      executors: executors ?? replayer.fleet.size,
      tasks: first.tasks,
      failedJobs: first.failedJobs,
      rdds: Array.from(first.byRdd, ([rdd, partitions]) => ({ rdd, recomputedPartitions: partitions })).sort(
        (a, b) => a.rdd - b.rdd,
      ),
      fidelity: app.imported && {
        logged: app.imported.recomputedPartitions,
        replayed: asLogged.recomputedPartitions,
        loggedTasks: app.imported.tasks,
        replayedTasks: asLogged.first.tasks,
      },
      notes: leftOut(app),
    };
  },
  show(
    {
      recomputedPartitions,
      spilledBlocks,
      atLeast,
      range: [low, high],
      runs,
      memory,
      executorMemory,
      executors,
      failedJobs,
      rdds,
      fidelity,
      notes,
    },
    _,
    { app },
  ) {
    const counts = `${count(recomputedPartitions ?? atLeast?.recomputedPartitions ?? 0, "cached partition")} recomputed, ${spilledBlocks ?? atLeast?.spilledBlocks} spilled to disk`;
    return [
      `On ${count(executors, "executor")} with ${formatSize(memory)} of unified memory (${executorMemory === MIN_HEAP ? "within Spark's least heap," : "a heap of"} ${formatSize(executorMemory)}):`,
      atLeast
        ? `  unknown, because the log lacks too many sizes; with the known ones alone, ${counts}.`
        : `  ${counts}${low < high ? ` (the mean of ${runs} runs, which recomputed ${low} to ${high})` : ""}.`,
      ...(failedJobs > 0 ? [`  ${count(failedJobs, "job")} failed.`] : []),
      table(rdds, [
        left("RDD", (it) => rddLabel(app.driver.graph, it.rdd)),
        right(runs > 1 ? "Recomputed in the First Run" : "Recomputed", (it) => it.recomputedPartitions),
      ]),
      ...(fidelity
        ? [
            `As a check, under the logged settings it recomputes ${fidelity.replayed} in ${count(fidelity.replayedTasks, "task")}; the log shows ${fidelity.logged} in ${fidelity.loggedTasks}.`,
          ]
        : []),
      ...notes,
    ];
  },
});

export interface Fit {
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

export function findFit(context: Context, variant: Parameters<Replayer["fit"]>[0]): Fit {
  const { app } = context;
  const replayer = replayerOf(context);
  const { memory, curve, unavoidable } = replayer.fit(variant);
  const heap = heapToSet(context, memory);
  const { recomputedPartitions, spilledBlocks } = unavoidable;
  const local = app.imported !== null && replayer.fleet.typical?.id === LOCAL && variant.executors === undefined;
  const notes = [
    ...(local ? ["In local mode the driver runs the tasks. On a cluster, the setting is spark.executor.memory."] : []),
    ...(recomputedPartitions + spilledBlocks > 0
      ? [
          `Even with unlimited heap, ${recomputedPartitions} are recomputed and ${spilledBlocks} spilled, as off-heap blocks can be.`,
        ]
      : []),
    ...(app.workload.read.some(({ step }) => step === "lose")
      ? ["It assumes that every executor is there from the start and none is lost, since no memory prevents that."]
      : []),
    ...leftOut(app),
  ];
  const common = {
    curve,
    currentMemory: replayer.fleet.typical?.onHeap ?? 0,
    executors: variant.executors ?? replayer.fleet.size,
    notes,
  };
  if (isGuesswork(app)) return { memory: null, ...common, executorMemory: null, setting: null, atLeast: memory };
  const key = local ? "spark.driver.memory" : "spark.executor.memory";
  return { memory, ...common, executorMemory: heap, setting: `${key} ${heap / MiB}m` };
}

export function describeFit({
  memory,
  executorMemory,
  setting,
  atLeast = 0,
  currentMemory,
  executors,
  notes,
}: Fit): string[] {
  if (memory === null)
    return [
      `The memory that it needs is unknown, because the log lacks too many sizes. The known ones alone need ${formatSize(atLeast)}.`,
      ...notes,
    ];
  if (memory === 0) return ["No cached block is read twice or can spill, so the cache needs no memory.", ...notes];
  return [
    `The cache fits from ${formatSize(memory)} of unified memory on ${executors === 1 ? "its one executor, which has" : `each of ${executors} executors, which have`} ${formatSize(currentMemory)}.`,
    `Set: ${setting}${executorMemory === MIN_HEAP ? " (the least that Spark accepts)" : ""}`,
    ...notes,
  ];
}

const BAR_CELLS = 16;

export const fit = defineCommand({
  name: "fit",
  summary: "Find the least memory at which no cached block is recomputed or spilled.",
  flags: variantFlags,
  examples: ["fit", "fit --executors 4"],
  effect: "view",
  run: (variant, context) => findFit(context, variant),
  show(result, _, { app }) {
    const { curve, memory } = result;
    const most = Math.max(1, ...curve.flatMap((point) => [point.recomputedPartitions, point.spilledBlocks]));
    const bar = (value: number): string =>
      `${String(value).padStart(String(most).length)} ${"█".repeat(Math.ceil((value / most) * BAR_CELLS))}`;
    return [
      table(memory === 0 ? [] : curve, [
        bytes("Memory", (it) => it.memory),
        left("Recomputed Partitions", (it) => bar(it.recomputedPartitions)),
        left("Spilled Blocks", (it) => bar(it.spilledBlocks)),
      ]),
      ...describeFit(result),
      ...(app.imported ? advice(app.imported) : []),
    ];
  },
});
