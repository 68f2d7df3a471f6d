// Would the application's jobs have gone better with other memory, executors or storage level?

import { type Application, Cluster } from "../cluster/cluster.ts";
import { heapFor, MIN_HEAP, unifiedMemory } from "../cluster/storage/memory-pool.ts";
import { isBefore } from "../protocol/versions.ts";
import { MiB } from "../support/units.ts";
import { type Figure, isFromRest, isImport } from "./evidence.ts";
import { type CurvePoint, Replayer } from "./fit.ts";
import { type Caveat, loggedRun, replayCaveats } from "./imported.ts";
import type { Variant } from "./replay.ts";
import { fleetOf, LOCAL, stepsOf } from "./workload.ts";

/** With more of the cache than this of unknown size, a figure would be a guess. */
const MOST_UNSIZED = 0.25;

/** Why an application's jobs cannot be run again. */
export type Obstacle =
  { kind: "no-lineage" | "no-jobs" | "no-executors" } | { kind: "no-unified-memory"; sparkVersion: string };

export function obstacleToReplay(app: Application): Obstacle | undefined {
  const { sparkVersion } = app.conf;
  if (isFromRest(app)) return { kind: "no-lineage" };
  if (isImport(app) && isBefore(sparkVersion, "1.6")) return { kind: "no-unified-memory", sparkVersion };
  if (!app.workload.read.some(({ step }) => step === "job")) return { kind: "no-jobs" };
  return fleetOf(stepsOf(app)).typical === undefined ? { kind: "no-executors" } : undefined;
}

export interface ReplayQuestion extends Variant {
  /** A heap, in place of `memory`. */
  readonly executorMemory?: number;
}

interface Suffering {
  recomputedPartitions: number;
  spilledBlocks: number;
}

export interface Replayed {
  /** Null if too many sizes are unknown; `atLeast` then has what the known ones cause. */
  recomputedPartitions: Figure;
  spilledBlocks: Figure;
  /** Null also if the log has no execution memory. */
  taskSpillBytes: Figure;
  atLeast: Suffering | undefined;
  range: [number, number];
  runs: number;
  memory: number;
  executorMemory: number;
  executors: number;
  tasks: number;
  failedJobs: number;
  rdds: { rdd: number; recomputedPartitions: number }[];
  /** For an import, the model's answer under the logged settings beside the log's own. */
  fidelity: { logged: number; replayed: number; loggedTasks: number; replayedTasks: number } | null;
  caveats: Caveat[];
}

export function replayUnder(cluster: Cluster, app: Application, question: ReplayQuestion): Replayed {
  const { executorMemory, executors, level, losses } = question;
  const replayer = replayerOf(cluster, app);
  const logged = loggedRun(app);
  const memory = executorMemory === undefined ? question.memory : memoryOfHeap(app, executorMemory);
  const asLogged = replayer.measure({ losses: true });
  const differs = memory !== undefined || executors !== undefined || level !== undefined || !losses;
  const { recomputedPartitions, spilledBlocks, taskSpillBytes, range, runs, first } = differs
    ? replayer.measure({ memory, executors, level, losses })
    : asLogged;
  const used = memory ?? replayer.fleet.typical?.onHeap ?? 0;
  const loggedHeap = memory === undefined ? logged?.heap : undefined;
  const guesswork = isGuesswork(app);
  return {
    recomputedPartitions: guesswork ? null : recomputedPartitions,
    spilledBlocks: guesswork ? null : spilledBlocks,
    taskSpillBytes: guesswork || logged?.executionMemoryLogged === false ? null : taskSpillBytes,
    atLeast: guesswork ? { recomputedPartitions, spilledBlocks } : undefined,
    range,
    runs,
    memory: used,
    executorMemory: executorMemory ?? loggedHeap ?? heapToSet(app, used),
    executors: executors ?? replayer.fleet.size,
    tasks: first.tasks,
    failedJobs: first.failedJobs,
    rdds: Array.from(first.byRdd, ([rdd, partitions]) => ({ rdd, recomputedPartitions: partitions })).sort(
      (a, b) => a.rdd - b.rdd,
    ),
    fidelity: logged && {
      logged: logged.recomputedPartitions,
      replayed: asLogged.recomputedPartitions,
      loggedTasks: logged.tasks,
      replayedTasks: asLogged.first.tasks,
    },
    caveats: replayCaveats(app),
  };
}

export interface Fit {
  /** The least that fits. With `guesswork`, too many sizes are unknown, and this is what the known ones need. */
  memory: number;
  guesswork: boolean;
  curve: CurvePoint[];
  heap: number;
  /** In local mode the heap is the driver's. */
  local: boolean;
  currentMemory: number;
  executors: number;
  caveats: Caveat[];
}

export function findFit(cluster: Cluster, app: Application, variant: Pick<Variant, "executors" | "level">): Fit {
  const replayer = replayerOf(cluster, app);
  const { typical, size } = replayer.fleet;
  const { memory, curve, unavoidable } = replayer.fit(variant);
  const { recomputedPartitions, spilledBlocks } = unavoidable;
  const local =
    (isImport(app) || app.driver.localExecutor !== undefined) &&
    typical?.id === LOCAL &&
    variant.executors === undefined;
  const caveats: Caveat[] = [];
  if (local) caveats.push({ kind: "local-mode" });
  if (recomputedPartitions + spilledBlocks > 0)
    caveats.push({ kind: "unavoidable", recomputedPartitions, spilledBlocks });
  if (app.workload.read.some(({ step }) => step === "lose")) caveats.push({ kind: "losses-ignored" });
  return {
    memory,
    guesswork: isGuesswork(app),
    curve,
    heap: heapToSet(app, memory),
    local,
    currentMemory: typical?.onHeap ?? 0,
    executors: variant.executors ?? size,
    caveats: [...caveats, ...replayCaveats(app)],
  };
}

const replayerOf = (cluster: Cluster, app: Application): Replayer =>
  new Replayer(cluster.settingsWith(app.driver.state.settings), app.conf.seed, app);

function isGuesswork(app: Application): boolean {
  const logged = loggedRun(app);
  return logged !== null && logged.unsizedPartitions > logged.cachedPartitions * MOST_UNSIZED;
}

const memoryRatio = (app: Application): number => loggedRun(app)?.memoryRatio ?? 1;

const memoryOfHeap = (app: Application, heap: number): number =>
  Math.round(unifiedMemory(heap, app.conf.memoryFraction) * memoryRatio(app));

/** The heap that gives this much unified memory, in whole MiB. */
const heapToSet = (app: Application, memory: number): number =>
  Math.ceil(Math.max(MIN_HEAP, heapFor(memory / memoryRatio(app), app.conf.memoryFraction)) / MiB) * MiB;
