// How a run would go on other executors and with other memory. The run as it was comes from advise's trials, and a
// large application gets only the points beside it.

import type { Application, Cluster } from "../../cluster/cluster.ts";
import { isDeparture } from "../../cluster/workload.ts";
import type { Trials } from "../advice/trials.ts";
import { type CurvePoint, inWholeKiB } from "../fit.ts";
import { suffers } from "../log-check.ts";
import { type Case, caseOf, type Price } from "../replay/case.ts";
import { type Measured, Replayer } from "../replay/replayer.ts";
import type { Variant } from "../replay/variant.ts";
import { type Fit, findFit, isGuesswork, obstacleToReplay } from "../sizing.ts";

/** A search for the least memory is some thirty trials, each of several runs. */
const MOST_TASKS_FOR_DETAIL = 2000;

/** The multiples of the run's executors to try. */
const FACTORS = { small: [1 / 8, 1 / 4, 1 / 2, 1, 2, 4], large: [1 / 2, 2] };

const sizeOf = ({ before }: Trials): keyof typeof FACTORS =>
  before.tasks <= MOST_TASKS_FOR_DETAIL ? "small" : "large";

const runOnce = ({ predictor }: Trials, variant: Variant): Measured =>
  new Replayer(predictor.original).measure(variant, { once: true });

export interface Scaling {
  readonly here: Case;
  /** With fixed numbers of executors, the fewest first. `here` is among them unless it had dynamic allocation. */
  readonly cases: readonly Case[];
}

/** Null if the run has no times to scale. */
export function scalingOf(app: Application, trials: Trials, price: Price | undefined): Scaling | null {
  const { predictor } = trials;
  const setting = { app, conf: app.conf, original: predictor.original, price };
  const size = sizeOf(trials);
  const measure = (variant: Variant) => (size === "small" ? predictor.measure(variant) : runOnce(trials, variant));
  const caseAt = (variant: Variant, measured = measure(variant)): Case =>
    caseOf(setting, { variant, heap: undefined, measured });
  const here = caseAt(trials.variant, trials.asItWas);
  if (!here.jobs?.some(({ startMs, endMs }) => endMs > startMs)) return null;
  const isFixed = !app.conf.dynamicAllocation;
  const counts = new Set(FACTORS[size].map((factor) => Math.max(1, Math.round(here.executors * factor))));
  const cases = [...(isFixed ? counts.add(here.executors) : counts)]
    .sort((a, b) => a - b)
    .map((executors) => (isFixed && executors === here.executors ? here : caseAt(predictor.variant({ executors }))))
    .filter(({ durationMs }) => durationMs !== null);
  return cases.some(({ executors }) => executors !== here.executors) ? { here, cases } : null;
}

export interface MemoryCurve {
  /** Each executor's unified memory. */
  readonly current: number;
  /** The least memory first. None if too many sizes are unknown. */
  readonly points: readonly CurvePoint[];
  /** Null for a large application. */
  readonly fit: Fit | null;
}

/** Null if nothing is cached, the cache needs no memory, or there is too little to learn for the replays it takes. */
export function memoryCurveOf(cluster: Cluster, app: Application, trials: Trials): MemoryCurve | null {
  const { original } = trials.predictor;
  const caches = original.steps.some((step) => step.step === "shape" && step.shape.level !== null);
  if (!caches || obstacleToReplay(app)) return null;
  const current = trials.variant.memory ?? original.fleet.typical?.onHeap ?? 0;
  if (sizeOf(trials) === "large")
    return isGuesswork(app) ? null : { current, points: pointsNear(current, trials), fit: null };
  const fit = findFit(cluster, app, {});
  if (fit.guesswork) return { current, points: [], fit };
  const enough = fit.curve.at(-1);
  if (fit.memory === 0 || enough === undefined) return null;
  return { current, points: current > fit.memory ? [...fit.curve, { ...enough, memory: current }] : fit.curve, fit };
}

/** Upwards if the cache suffers, and otherwise down to where it would. As with fit, no executor is lost. */
function pointsNear(current: number, trials: Trials): CurvePoint[] {
  const { predictor, asItWas } = trials;
  const pointOf = (memory: number, { recomputedPartitions, spilledBlocks }: Measured): CurvePoint => ({
    memory,
    recomputedPartitions,
    spilledBlocks,
  });
  const run = (memory: number): Measured => runOnce(trials, predictor.variant({ memory, losses: false }));
  const asNow = predictor.original.steps.some(isDeparture) ? run(current) : asItWas;
  const isAmple = (memory: number): boolean => memory <= current && memory >= (asNow.first.ampleMemory ?? Infinity);
  const at = (memory: number) => pointOf(memory, isAmple(memory) ? asNow : run(memory));
  const here = pointOf(current, asNow);
  if (suffers(here)) return [here, at(2 * current), at(4 * current)];
  const used = Math.min(current, asItWas.first.peakMemory);
  const lesser = [used / 2, used * 1.1].map(inWholeKiB).filter((memory) => memory > 0 && memory < current);
  return [...lesser.map(at), here];
}
