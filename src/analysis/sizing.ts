// Whether an application's jobs can be run again, and how much memory its cache needs.

import { type Application, Cluster } from "../cluster/cluster.ts";
import { isDeparture, startsJob } from "../cluster/workload.ts";
import { useMemory } from "../protocol/storage-level.ts";
import { isBefore } from "../protocol/versions.ts";
import { KiB } from "../support/units.ts";
import {
  changedAllocation,
  changedSettings,
  currentSettings,
  hasLaterSteps,
  heapToSet,
  idleCachingChanges,
  isLocal,
  shapeFromSettings,
} from "./changes.ts";
import { type Figure, isFromRest, isImport } from "./evidence.ts";
import { type CurvePoint, FitSearch, inWholeKiB, SMALL_TASKS } from "./fit.ts";
import { sameHomes, unevenHomes } from "./homes.ts";
import { type Caveat, conditionsOf, loggedRun, replayCaveats } from "./imported.ts";
import { checkAgainstLog, type LogCheck, replayAsPlaced, suffers } from "./log-check.ts";
import { lacksRecords } from "./replay/graph.ts";
import { originalOf } from "./replay/original.ts";
import { Replayer } from "./replay/replayer.ts";
import type { Variant } from "./replay/variant.ts";
import { fleetOf, stepsOf } from "./workload.ts";

/** With more of the cache than this of unknown size, a figure would be a guess. */
const MOST_UNSIZED = 0.25;

/** A log shows neither how its blocks' records differ in size, nor how its tasks will line up next time. */
const MARGIN_SHARE = 0.05;

/** Nor the task binaries and Hadoop settings that Spark has broadcast, unless a sample caught them. */
const SMALL_BROADCASTS_BYTES = 512 * KiB;

/** Why an application's jobs cannot be run again. */
export type Obstacle =
  | { kind: "no-lineage" | "no-jobs" | "no-executors" | "no-tasks" | "legacy-mode" }
  | { kind: "no-unified-memory"; sparkVersion: string }
  | { kind: "changed-allocation"; keys: string[] }
  | { kind: "changed-caching"; rdds: number[] };

/** `timed` if the question lets time pass, so that dynamic allocation can run. */
export function obstacleToReplay(app: Application, timed = false): Obstacle | undefined {
  const { sparkVersion } = app.conf;
  if (isFromRest(app)) return { kind: "no-lineage" };
  if (isImport(app) && isBefore(sparkVersion, "1.6")) return { kind: "no-unified-memory", sparkVersion };
  if (conditionsOf(app)?.legacyMode) return { kind: "legacy-mode" };
  if (lacksTasks(app) && loggedRun(app)?.tasks === 0) return { kind: "no-tasks" };
  if (!app.workload.read.some(startsJob)) return { kind: "no-jobs" };
  const [keys, rdds] = [changedAllocation(app), idleCachingChanges(app)];
  if (keys.length > 0 && !timed) return { kind: "changed-allocation", keys };
  if (rdds.length > 0) return { kind: "changed-caching", rdds };
  return fleetOf(stepsOf(app)).typical === undefined ? { kind: "no-executors" } : undefined;
}

/** Whether it asks about the logged run itself, but for its memory and its losses. */
const isAsLogged = (app: Application, { executors, level }: Variant): boolean =>
  executors === undefined && level === undefined && changedSettings(app).length === 0;

export interface Fit {
  /** A size that fits, margin included. With `guesswork` there is no telling, and this is only the least that could. */
  memory: number;
  margin: number;
  /** At which tasks do not spill either. Null if the log has no execution memory. */
  memoryWithoutSpill: Figure;
  guesswork: boolean;
  /** False if the check against the log, or a caveat, leaves a doubt that the margin does not cover. */
  confident: boolean;
  /** Whether the executors have too little, as far as can be told. */
  needsMore: boolean;
  /** Null for a scripted application. */
  check: LogCheck | null;
  curve: CurvePoint[];
  heap: number;
  /** In local mode the heap is the driver's. */
  local: boolean;
  currentMemory: number;
  executors: number;
  caveats: Caveat[];
}

export function findFit(cluster: Cluster, app: Application, question: Pick<Variant, "executors" | "level">): Fit {
  const replayer = new Replayer(originalOf(app, currentSettings(cluster, app)), SMALL_TASKS);
  const { fleet } = replayer;
  const shape = shapeFromSettings(app, fleet);
  const { executors = shape.executors, level } = question;
  const variant = { ...shape, executors, level, losses: false, assumesRecords: true };
  const conditions = conditionsOf(app);
  const loggedMemory = fleet.typical?.onHeap ?? 0;
  const asLogged = isAsLogged(app, variant);
  const logged = conditions && replayAsPlaced(app, conditions);
  const check = conditions && logged ? checkAgainstLog(conditions, logged.measured) : null;
  const homes = conditions && unevenHomes(app, conditions, fleet, variant);
  const isSameRun = asLogged && !hasLaterSteps(app) && !assumesRecords(app, 0) && sameHomes(homes, logged?.homes);
  const known = logged && isSameRun ? { memory: loggedMemory, measured: logged.measured } : undefined;
  const search = new FitSearch(replayer, variant, { homes, alsoInStep: isImport(app) }, known);
  const least = search.leastForCache();
  // Whatever the model says, a size at which Spark has failed is too little, unless no heap would have helped.
  const floor = asLogged && check?.fitted === false && !suffers(search.best) ? loggedMemory : 0;
  const marginOn = (memory: number): number =>
    isImport(app) && memory > 0
      ? inWholeKiB(memory * MARGIN_SHARE + Math.max(SMALL_BROADCASTS_BYTES, check?.unexplainedBytes ?? 0))
      : 0;
  const isUnexplained = check?.verdict === "kinder" && (!asLogged || least + marginOn(least) < loggedMemory);
  const guesswork = isGuesswork(app) || (asLogged && isUnexplained);
  const need = Math.max(least, floor);
  const margin = guesswork ? 0 : marginOn(need);
  const memory = need + margin;
  const withoutSpill = (): number => {
    const spilled = asLogged ? conditions?.pressure.taskSpillBytes : undefined;
    const modelled = Math.max(search.leastWithoutSpill(need), spilled ? loggedMemory : 0);
    // Here too the log outranks the model: a size at which no task spilled is enough.
    return Math.min(modelled + marginOn(modelled), spilled === 0 ? Math.max(memory, loggedMemory) : Infinity);
  };
  const currentMemory = variant.memory ?? loggedMemory;
  const local = isLocal(app, fleet) && variant.executors === undefined;
  const caveats = [...fitCaveats(app, search, local), ...replayCaveats(app)];
  return {
    memory,
    margin,
    memoryWithoutSpill: guesswork || loggedRun(app)?.executionMemoryLogged === false ? null : withoutSpill(),
    guesswork,
    confident: !guesswork && !isUnexplained && check?.verdict !== "differs" && !caveats.some(leavesDoubt),
    needsMore: memory > currentMemory && !(asLogged && check?.fitted),
    check,
    curve: search.curveUpTo(guesswork ? least : memory),
    heap: heapToSet(app, memory),
    local,
    currentMemory,
    executors: variant.executors ?? fleet.size,
    caveats,
  };
}

const leavesDoubt = (caveat: Caveat): boolean =>
  ["sized-on-disk", "compacted", "missing-tasks", "unclear-tasks"].includes(caveat.kind) ||
  (caveat.kind === "unsized" && caveat.unfounded > 0);

function* fitCaveats(app: Application, { best }: FitSearch, local: boolean): Iterable<Caveat> {
  const { recomputedPartitions, spilledBlocks } = best;
  const steps = app.workload.read;
  if (local) yield { kind: "local-mode" };
  if (suffers(best)) yield { kind: "unavoidable", recomputedPartitions, spilledBlocks };
  if (steps.some(isDeparture)) yield { kind: "losses-ignored" };
  if (assumesRecords(app, isImport(app) ? (conditionsOf(app)?.steps ?? Infinity) : 0))
    yield { kind: "assumed-records" };
}

/** Whether some RDD that is kept in memory from this step on has no count of its records. */
const assumesRecords = ({ workload, driver }: Application, firstStep: number): boolean =>
  workload.read
    .slice(firstStep)
    .some(
      (step) =>
        step.step === "shape" &&
        step.shape.level !== null &&
        useMemory(step.shape.level) &&
        lacksRecords(driver.graph.rdd(step.shape.id)),
    );

const lacksTasks = ({ imported }: Application): boolean =>
  imported?.caveats.some(({ kind }) => kind === "missing-tasks") === true;

export function isGuesswork(app: Application): boolean {
  const logged = loggedRun(app);
  if (logged === null) return false;
  const unfounded = conditionsOf(app)?.guesses.unfounded ?? logged.unsizedPartitions;
  const hasHoles = lacksTasks(app) && logged.recomputedPartitions === null;
  return hasHoles || unfounded > logged.cachedPartitions * MOST_UNSIZED;
}
