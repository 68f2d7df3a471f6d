// How long an application would take, and what it would cost, under other executors, settings or caching.

import type { Application, Cluster } from "../cluster/cluster.ts";
import { type Conf, readConf, type SettingValues } from "../protocol/settings.ts";
import type { StorageLevel } from "../protocol/storage-level.ts";
import { decommissioningSwitchedOffBy } from "../protocol/switches.ts";
import {
  changedSettings,
  currentSettings,
  executorsWithinMaxCores,
  hasLaterSteps,
  memoryOfHeap,
  shapeFromSettings,
} from "./changes.ts";
import { type Figure, isImport } from "./evidence.ts";
import { type Caveat, conditionsOf, loggedRun, replayCaveats } from "./imported.ts";
import { type CachingChanges, isUnmeasured, withCaching } from "./replay/caching.ts";
import { type Case, caseOf, type Price } from "./replay/case.ts";
import { type Original, originalOf } from "./replay/original.ts";
import type { Outcome } from "./replay/outcome.ts";
import { predictedLog } from "./replay/predicted-log.ts";
import { type Measured, Replayer } from "./replay/replayer.ts";
import type { Spot, Strike, Variant } from "./replay/variant.ts";
import type { Log } from "./spark-ui.ts";
import { type StageRow, stageRows } from "./stages.ts";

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
  /** Takes the log of each case's usual run, and says where it has put it. */
  readonly keepLog?: (log: Log) => string;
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
  /** One for each case, if they were asked for. */
  eventLogs: string[] | undefined;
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
    const shape = shapeFromSettings(app, original.fleet, conf, given.cores);
    const variant: Variant = { losses: true, timed: original.hasTimes, ...shape, ...flags };
    return { ...variant, capacity: this.capacityFor(variant) };
  }

  measure(variant: Variant, original = this.original): Measured {
    // The logged times would have the same executor fall behind in every run.
    const alsoInStep = isImport(this.app) && (variant.executors ?? original.fleet.size) > 1;
    return new Replayer(original).measure(variant, { alsoInStep });
  }

  /** A log under dynamic allocation shows no more of its cluster than the cores that it was once given, and a master's workers are finite. */
  private capacityFor({ cores }: Variant): number | undefined {
    const { app, conf, original } = this;
    const { size, typical } = original.fleet;
    const usualCores = typical?.cores ?? 1;
    const most = conf.maxExecutors ?? Infinity;
    const withinMaxCores = executorsWithinMaxCores(app, conf, cores ?? usualCores);
    if (withinMaxCores !== undefined) return Math.min(most, withinMaxCores);
    const isBounded = isImport(app)
      ? readConf(conditionsOf(app)?.settings ?? new Map()).dynamicAllocation
      : app.driver.client !== undefined;
    if (!isBounded || changedSettings(app, conf).includes("maxExecutors")) return undefined;
    const seen = Math.ceil(size * Math.max(1, usualCores / (cores ?? Infinity)));
    return Math.max(conf.minExecutors, Math.min(most, seen));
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
  const { keepLog } = question;
  const logOf = ({ variant, measured }: (typeof runs)[number], index: number): Log => {
    const number = runs.length > 1 ? index + 1 : undefined;
    return predictedLog(app, {
      original,
      settings,
      variant,
      seed: measured.usual.seed,
      figures: cases[index] as Case,
      number,
    });
  };
  return {
    ...(cases[0] as Case),
    cases,
    fidelity: check ? fidelityOf(app, check, original) : null,
    narrowStage: narrowStage(app, original, cases),
    caveats: [...replayCaveats(app), ...timeCaveats(predictor.original, question, conf, outcomes, check?.usual)],
    eventLogs: keepLog && runs.map((run, index) => keepLog(logOf(run, index))),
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

const isPlain = ({ executors, cores, memory, level, strike, spot, losses }: Variant): boolean =>
  losses && [executors, cores, memory, level, strike, spot].every((change) => change === undefined);

/** `settings` stand in for those of an import that an earlier release saved. */
function replayAsLogged(app: Application, settings: SettingValues): Measured {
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
