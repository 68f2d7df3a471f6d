// How a run would go on other executors and with other memory. The run as it was comes from advise's trials, and a
// large application gets only the points beside it.

import type { Application, Cluster } from "../../cluster/cluster.ts";
import { isDeparture } from "../../cluster/workload.ts";
import type { Trials } from "../advice/trials.ts";
import { type CurvePoint, inWholeKiB } from "../fit.ts";
import { suffers } from "../log-check.ts";
import { type Case, caseOf, type Price } from "../replay/case.ts";
import type { Measured } from "../replay/replayer.ts";
import type { Variant } from "../replay/variant.ts";
import { type Fit, findFit, isGuesswork, obstacleToReplay } from "../sizing.ts";

/** A search for the least memory is some thirty trials. */
const MOST_TASKS_FOR_DETAIL = 2000;

const [MANY_FACTORS, FEW_FACTORS] = [
  [1 / 8, 1 / 4, 1 / 2, 2, 4],
  [1 / 2, 2],
];

export interface Scaling {
  readonly here: Case;
  /** With fixed numbers of executors, the fewest first. `here` is among them unless it had dynamic allocation. */
  readonly cases: readonly Case[];
}

const isSmall = ({ before }: Trials): boolean => before.tasks <= MOST_TASKS_FOR_DETAIL;

/** Null if the run has no times to scale. */
export function scalingOf(app: Application, trials: Trials, price: Price | undefined): Scaling | null {
  const { predictor } = trials;
  const setting = { app, conf: app.conf, original: predictor.original, price };
  const caseAt = (variant: Variant, measured = predictor.measure(variant)): Case =>
    caseOf(setting, { variant, heap: undefined, measured });
  const here = caseAt(trials.variant, trials.asItWas);
  if (!here.jobs?.some(({ startMs, endMs }) => endMs > startMs)) return null;
  const isFixed = !app.conf.dynamicAllocation;
  const factors = isSmall(trials) ? [...MANY_FACTORS, 1] : FEW_FACTORS;
  const counts = new Set(factors.map((factor) => Math.max(1, Math.round(here.executors * factor))));
  const cases = [...(isFixed ? counts.add(here.executors) : counts)]
    .sort((a, b) => a - b)
    .map((executors) => (isFixed && executors === here.executors ? here : caseAt(predictor.variant({ executors }))))
    .filter(({ durationMs }) => durationMs !== null);
  return cases.length > 1 ? { here, cases } : null;
}

export interface MemoryCurve {
  /** Each executor's unified memory. */
  readonly current: number;
  /** The least memory first. None if too many sizes are unknown. */
  readonly points: readonly CurvePoint[];
  /** Null for a large application. */
  readonly fit: Fit | null;
}

/** Null if nothing is cached, or the cache needs no memory. */
export function memoryCurveOf(cluster: Cluster, app: Application, trials: Trials): MemoryCurve | null {
  const { original } = trials.predictor;
  const caches = original.steps.some((step) => step.step === "shape" && step.shape.level !== null);
  if (!caches || obstacleToReplay(app)) return null;
  const current = trials.variant.memory ?? original.fleet.typical?.onHeap ?? 0;
  if (!isSmall(trials)) return isGuesswork(app) ? null : { current, points: pointsNear(current, trials), fit: null };
  const fit = findFit(cluster, app, {});
  if (fit.guesswork) return { current, points: [], fit };
  const enough = fit.curve.at(-1);
  if (fit.memory === 0 || enough === undefined) return null;
  return { current, points: current > fit.memory ? [...fit.curve, { ...enough, memory: current }] : fit.curve, fit };
}

/** Upwards if the cache suffers, and otherwise down to where it would. As with fit, no executor is lost. */
function pointsNear(current: number, { predictor, asItWas }: Trials): CurvePoint[] {
  const pointOf = (memory: number, { recomputedPartitions, spilledBlocks }: Measured): CurvePoint => ({
    memory,
    recomputedPartitions,
    spilledBlocks,
  });
  const at = (memory: number) => pointOf(memory, predictor.measure(predictor.variant({ memory, losses: false })));
  const here = predictor.original.steps.some(isDeparture) ? at(current) : pointOf(current, asItWas);
  if (suffers(here)) return [here, at(2 * current), at(4 * current)];
  const used = Math.min(current, asItWas.first.peakMemory);
  const lesser = [used / 2, used * 1.1].map(inWholeKiB).filter((memory) => memory > 0 && memory < current);
  return [...lesser.map(at), here];
}
