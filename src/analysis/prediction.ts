// How long an application would take, and what it would cost, under other executors, settings or caching.

import type { Application, Cluster } from "../cluster/cluster.ts";
import { executorContainer } from "../protocol/container.ts";
import { type Conf, readConf, type SettingValues } from "../protocol/settings.ts";
import type { StorageLevel } from "../protocol/storage-level.ts";
import { decommissioningSwitchedOffBy } from "../protocol/switches.ts";
import { mean, quantile } from "../support/numbers.ts";
import { GiB, HOUR } from "../support/units.ts";
import { changedSettings, currentSettings, heapToSet, memoryOfHeap, shapeFromSettings } from "./changes.ts";
import { type Figure, isImport } from "./evidence.ts";
import { type Caveat, conditionsOf, loggedRun, replayCaveats } from "./imported.ts";
import type { Suffering } from "./log-check.ts";
import { type CachingChanges, isUnmeasured, withCaching } from "./replay/caching.ts";
import { type Original, originalOf } from "./replay/original.ts";
import type { JobTimes, Outcome } from "./replay/outcome.ts";
import { type Measured, Replayer } from "./replay/replayer.ts";
import type { Spot, Strike, Variant } from "./replay/variant.ts";
import { isGuesswork } from "./sizing.ts";
import { type StageRow, stageRows } from "./stages.ts";

export interface Price {
  readonly perCoreHour: number;
  readonly perGibHour: number;
}

/** Each combination of the four lists is one case. */
export interface Question extends CachingChanges {
  readonly executors?: readonly number[];
  readonly cores?: readonly number[];
  readonly memory?: readonly number[];
  /** Heaps, in place of `memory`. */
  readonly executorMemory?: readonly number[];
  readonly level?: StorageLevel;
  readonly settings?: SettingValues;
  readonly losses: boolean;
  readonly strike?: Strike;
  readonly spot?: Spot;
  readonly price?: Price;
}

export interface Bill {
  /** Null, like the rest, if the times are unknown or a job fails. */
  durationMs: Figure;
  /** The sum of the executors' lifetimes. */
  executorMs: Figure;
  coreHours: Figure;
  /** Null without a price. */
  cost: Figure;
}

export interface SpotRuns {
  runs: number;
  /** Those in which a job failed. The figures leave them out. */
  failedRuns: number;
  meanReclaims: number;
  /** What all but a twentieth of the runs stay within. */
  worst: Bill;
}

export interface Case extends Bill {
  /** The most that run at once. */
  executors: number;
  cores: number;
  memory: number;
  executorMemory: number;
  /** Whether it has the application's own executors. */
  isOriginal: boolean;
  /** Null if too many sizes are unknown; `atLeast` then has what the known ones cause. */
  recomputedPartitions: Figure;
  spilledBlocks: Figure;
  /** Null also if the log has no execution memory. */
  taskSpillBytes: Figure;
  atLeast: Suffering | undefined;
  range: [number, number] | null;
  runs: number;
  tasks: number;
  failedJobs: number;
  rdds: { rdd: number; recomputedPartitions: number }[];
  jobs: JobTimes[] | null;
  spot: SpotRuns | undefined;
}

/** The model's answer under the logged settings, beside the log's own. */
export interface Fidelity {
  logged: Figure;
  replayed: number;
  loggedTasks: number;
  replayedTasks: number;
  loggedMs: number;
  replayedMs: Figure;
}

/** Its own figures are those of the first case. */
export interface Prediction extends Case {
  cases: Case[];
  fidelity: Fidelity | null;
  /** The longest stage that has too few tasks to gain from the largest case's cores. */
  narrowStage: Pick<StageRow, "stage" | "tasks" | "durationMs"> | null;
  caveats: Caveat[];
}

/** Runs of one application, with what is needed to put a figure on them. */
export class Predictor {
  readonly original: Original;
  private readonly conf: Conf;

  constructor(
    private readonly app: Application,
    settings: SettingValues,
    stepCount?: number,
  ) {
    this.original = originalOf(app, settings, stepCount);
    this.conf = readConf(settings);
  }

  /** What the settings make of the executors. A flag goes before a setting. */
  variant(given: Partial<Variant>): Variant {
    const { app, conf, original } = this;
    const flags = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
    const variant: Variant = { losses: true, timed: original.hasTimes, ...shapeFromSettings(app, conf), ...flags };
    return { ...variant, capacity: this.capacityFor(variant) };
  }

  measure(variant: Variant, original = this.original): Measured {
    // The logged times would have the same executor fall behind in every run.
    const alsoInStep = isImport(this.app) && (variant.executors ?? original.fleet.size) > 1;
    return new Replayer(original).measure(variant, { alsoInStep });
  }

  /** A log under dynamic allocation shows no more of its cluster than the cores that it was once given. */
  private capacityFor({ cores }: Variant): number | undefined {
    const { app, conf, original } = this;
    const { size, typical } = original.fleet;
    const wasDynamic = readConf(conditionsOf(app)?.settings ?? new Map()).dynamicAllocation;
    if (!wasDynamic || changedSettings(app, conf).includes("maxExecutors")) return undefined;
    const seen = Math.ceil(size * Math.max(1, (typical?.cores ?? 1) / (cores ?? Infinity)));
    return Math.max(conf.minExecutors, Math.min(conf.maxExecutors ?? Infinity, seen));
  }
}

export function predict(cluster: Cluster, app: Application, question: Question): Prediction {
  const settings = new Map([...currentSettings(cluster, app), ...(question.settings ?? [])]);
  const conf = readConf(settings);
  const predictor = new Predictor(app, settings);
  const original = withCaching(predictor.original, question);
  const { level, losses, strike, spot } = question;
  const runs = shapesIn(app, conf, question).map(({ heap, ...shape }) => {
    const variant = predictor.variant({ ...shape, level, losses, strike, spot });
    return { variant, heap, measured: predictor.measure(variant, original) };
  });
  const cases = runs.map((run) => caseOf({ app, conf, original, price: question.price }, run));
  const isUnchanged = original === predictor.original && changedSettings(app, conf).length === 0 && !hasLaterSteps(app);
  const asLogged = isUnchanged ? runs.find(({ variant }) => isPlain(variant))?.measured : undefined;
  const check = isImport(app) ? (asLogged ?? replayAsLogged(app, settings)) : undefined;
  const outcomes = runs.map(({ measured }) => measured.usual);
  return {
    ...(cases[0] as Case),
    cases,
    fidelity: check ? fidelityOf(app, check, original) : null,
    narrowStage: narrowStage(app, original, cases),
    caveats: [...replayCaveats(app), ...timeCaveats(predictor.original, question, conf, outcomes, check?.usual)],
  };
}

interface Shape extends Pick<Variant, "executors" | "cores" | "memory"> {
  readonly heap: number | undefined;
}

function shapesIn(app: Application, conf: Conf, question: Question): Shape[] {
  const { executors = [undefined], cores = [undefined], memory = [undefined], executorMemory } = question;
  const memories =
    executorMemory?.map((heap) => ({ heap, memory: memoryOfHeap(app, heap, conf) })) ??
    memory.map((each) => ({ heap: undefined, memory: each }));
  return executors.flatMap((count) =>
    cores.flatMap((each) => memories.map((sizes) => ({ executors: count, cores: each, ...sizes }))),
  );
}

const hasLaterSteps = (app: Application): boolean => app.workload.read.length > (conditionsOf(app)?.steps ?? Infinity);

const isPlain = ({ executors, cores, memory, level, strike, spot, losses }: Variant): boolean =>
  losses && [executors, cores, memory, level, strike, spot].every((change) => change === undefined);

/** `settings` stand in for those of an import that an earlier release saved. */
export function replayAsLogged(app: Application, settings: SettingValues): Measured {
  const conditions = conditionsOf(app);
  const predictor = new Predictor(app, conditions?.settings ?? settings, conditions?.steps);
  return predictor.measure(predictor.variant({}));
}

export function fidelityOf(app: Application, check: Measured, { hasTimes }: Original): Fidelity | null {
  const logged = loggedRun(app);
  return (
    logged && {
      logged: logged.recomputedPartitions,
      replayed: check.recomputedPartitions,
      loggedTasks: logged.tasks,
      replayedTasks: check.first.tasks,
      loggedMs: app.imported?.run.durationMs ?? 0,
      replayedMs: hasTimes ? Math.round(check.usual.durationMs) : null,
    }
  );
}

interface Setting {
  readonly app: Application;
  readonly conf: Conf;
  readonly original: Original;
  readonly price: Price | undefined;
}

const UNKNOWN_BILL: Bill = { durationMs: null, executorMs: null, coreHours: null, cost: null };

function caseOf(setting: Setting, run: { variant: Variant; heap: number | undefined; measured: Measured }): Case {
  const { app, conf, original } = setting;
  const { variant, measured } = run;
  const { recomputedPartitions, spilledBlocks, taskSpillBytes, range, runs, first, usual, all } = measured;
  const { size, typical } = original.fleet;
  const logged = loggedRun(app);
  const { memory = typical?.onHeap ?? 0, cores = typical?.cores ?? 1, executors = size } = variant;
  const heap = run.heap ?? (variant.memory === undefined ? logged?.heap : undefined) ?? heapToSet(app, memory, conf);
  const guesswork = isGuesswork(app);
  // With the sizes unknown, nothing says what less memory would drop.
  const isTimed = original.hasTimes && !(guesswork && memory < (typical?.onHeap ?? 0));
  const paidMemory = executorContainer(conf, heap, variant.offHeap ?? typical?.offHeap ?? 0);
  const billOf = (outcomes: readonly Outcome[], pick: (figures: number[]) => number | undefined): Bill =>
    isTimed ? billFor(outcomes, pick, setting.price, paidMemory) : UNKNOWN_BILL;
  // The jobs after one that failed would not have run.
  const finished = (variant.spot ? all : [usual]).filter(({ failedJobs }) => failedJobs === 0 || !isImport(app));
  return {
    executors: variant.timed ? usual.executors : executors,
    cores,
    memory,
    executorMemory: heap,
    isOriginal: executors === size && cores === typical?.cores && memory === typical.onHeap,
    ...billOf(finished, mean),
    recomputedPartitions: guesswork ? null : recomputedPartitions,
    spilledBlocks: guesswork ? null : spilledBlocks,
    taskSpillBytes: guesswork || logged?.executionMemoryLogged === false ? null : taskSpillBytes,
    atLeast: guesswork ? { recomputedPartitions, spilledBlocks } : undefined,
    range: guesswork ? null : range,
    runs,
    tasks: first.tasks,
    failedJobs: usual.failedJobs,
    rdds: Array.from(first.byRdd, ([rdd, count]) => ({ rdd, recomputedPartitions: count })).sort(
      (a, b) => a.rdd - b.rdd,
    ),
    jobs: isTimed ? Array.from(usual.jobs.values(), inWholeMs).sort((a, b) => a.job - b.job) : null,
    spot: variant.spot && {
      runs,
      failedRuns: all.length - finished.length,
      meanReclaims: mean(all.map(({ reclaims }) => reclaims)) ?? 0,
      worst: billOf(finished, (figures) => quantile(figures, 0.95)),
    },
  };
}

const inWholeMs = ({ job, startMs, endMs }: JobTimes): JobTimes => ({
  job,
  startMs: Math.round(startMs),
  endMs: Math.round(endMs),
});

/** The driver's own machine is not on it. */
function billFor(
  outcomes: readonly Outcome[],
  pick: (figures: number[]) => number | undefined,
  price: Price | undefined,
  paidMemory: number,
): Bill {
  if (outcomes.length === 0) return UNKNOWN_BILL;
  const figure = (name: "durationMs" | "executorMs" | "coreMs"): number =>
    Math.round(pick(outcomes.map((outcome) => outcome[name])) ?? 0);
  const [executorMs, coreHours] = [figure("executorMs"), figure("coreMs") / HOUR];
  const gibHours = (executorMs / HOUR) * (paidMemory / GiB);
  const cost = price ? coreHours * price.perCoreHour + gibHours * price.perGibHour : null;
  return { durationMs: figure("durationMs"), executorMs, coreHours, cost };
}

/** It is worth a word only if it is a good part of the run. */
const NARROW_SHARE = 0.1;

function narrowStage(app: Application, { fleet }: Original, cases: readonly Case[]): Prediction["narrowStage"] {
  const cores = fleet.size * (fleet.typical?.cores ?? 1);
  const gains = cases.some((each) => each.executors * each.cores > cores);
  const narrow = gains ? stageRows(app).filter(({ tasks }) => tasks * app.conf.taskCpus <= cores) : [];
  const [longest] = narrow.sort((a, b) => (b.durationMs ?? 0) - (a.durationMs ?? 0));
  if (!longest?.durationMs || longest.durationMs < NARROW_SHARE * (cases[0]?.durationMs ?? Infinity)) return null;
  return { stage: longest.stage, tasks: longest.tasks, durationMs: longest.durationMs };
}

function* timeCaveats(
  original: Original,
  { cache = [], spot }: Question,
  conf: Conf,
  outcomes: readonly Outcome[],
  asLogged: Outcome | undefined,
): Iterable<Caveat> {
  if (!original.hasTimes) return yield { kind: "no-times" };
  if (original.pace) yield { kind: "logged-times" };
  const spillsOtherwise = ({ taskSpillBytes, spilledBlocks }: Outcome): boolean =>
    Math.sign(taskSpillBytes + spilledBlocks) !==
    Math.sign((asLogged?.taskSpillBytes ?? 0) + (asLogged?.spilledBlocks ?? 0));
  if (outcomes.some((outcome) => outcome.durationMs > 0 && spillsOtherwise(outcome))) yield { kind: "untimed-spills" };
  const unmeasured = cache.filter((rdd) => isUnmeasured(original, rdd));
  if (unmeasured.length > 0) yield { kind: "unmeasured-cache", rdds: unmeasured };
  if (spot?.noticeMs && decommissioningSwitchedOffBy(conf)) yield { kind: "notice-unheeded" };
  if (outcomes.some(({ hasStruck }) => !hasStruck)) yield { kind: "no-strike" };
}
