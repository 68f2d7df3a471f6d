// The original, had its program cached otherwise.

import type { JobStep, RddShape, WorkloadStep } from "../../cluster/workload.ts";
import type { Rdd, Shuffle } from "../../protocol/lineage.ts";
import { parseLevel, type StorageLevel } from "../../protocol/storage-level.ts";
import { mean } from "../../support/numbers.ts";
import { bareShape } from "../inference/lineage.ts";
import type { Original } from "./original.ts";

const isShapeOf = (rdd: number, step: WorkloadStep): step is WorkloadStep & { step: "shape" } =>
  step.step === "shape" && step.shape.id === rdd;

/** A local checkpoint cannot do without its blocks. */
const withLevel = (shape: RddShape, level: StorageLevel | null): WorkloadStep => ({
  step: "shape",
  shape: shape.checkpoint === "none" ? { ...shape, level } : shape,
});

/** The last level that an RDD was given. Null if it was never persisted. */
export const levelOf = ({ steps }: Original, rdd: number): StorageLevel | null =>
  steps.flatMap((step) => (isShapeOf(rdd, step) ? (step.shape.level ?? []) : [])).at(-1) ?? null;

function uncached(original: Original, rdd: number): Original {
  const origin = original.rdds.get(rdd)?.origin;
  const isDataFrame = Boolean(origin?.query ?? origin?.table);
  const steps = original.steps.flatMap((step) => {
    // Adaptive execution fills a cache in a job of its own. Without the cache only the driver's time up to it is left.
    if (isDataFrame && step.step === "job" && step.rdd === rdd && step.writes === null)
      return { step: "end" as const, atMs: step.atMs };
    return isShapeOf(rdd, step) ? withLevel(step.shape, null) : step;
  });
  return { ...original, steps };
}

function unpersistedAfter(original: Original, rdd: number, job: number): Original {
  const end = 1 + original.steps.findLastIndex((step) => step.step === "await" && step.job === job);
  const before = original.steps.slice(0, end);
  const shape = before.findLast((step) => isShapeOf(rdd, step))?.shape ?? bareShape(rdd);
  const after = uncached({ ...original, steps: original.steps.slice(end) }, rdd).steps;
  return { ...original, steps: [...before, withLevel(shape, null), { step: "unpersist", rdd }, ...after] };
}

/** From its first use to the end. */
function cached(original: Original, rdd: number, level: StorageLevel): Original {
  const kept = original.steps.filter((step) => step.step !== "unpersist" || step.rdd !== rdd);
  const steps = kept.map((step) => (isShapeOf(rdd, step) ? withLevel(step.shape, level) : step));
  const changed = { ...original, steps: [withLevel(bareShape(rdd), level), ...steps] };
  return isUnmeasured(original, rdd) ? withOwnTime(changed, rdd) : changed;
}

/** A log has neither the size nor the time of an RDD that it never cached. */
export const isUnmeasured = (original: Original, rdd: number): boolean =>
  original.isOfLog && levelOf(original, rdd) === null;

/** It takes at most as long as the lightest stage that computes it, so that much moves from each such stage to it. */
function withOwnTime(original: Original, id: number): Original {
  const passesThrough = stagesComputing(original, id);
  const isJobOf = (step: WorkloadStep): step is JobStep =>
    step.step === "job" && step.writes === null && passesThrough.has(step.rdd);
  const shuffles = [...original.shuffles.values()].filter(({ parent }) => passesThrough.has(parent));
  const stageTimes = [...original.steps.filter(isJobOf).map(({ costs }) => costs), ...shuffles];
  const means = stageTimes.flatMap((stage) => mean(stage?.timesMs ?? []) || []);
  const movedMs = Math.floor(means.reduce((least, ms) => Math.min(least, ms), means[0] ?? 0));
  const less = (timesMs: readonly number[]): number[] => timesMs.map((ms) => Math.max(0, ms - movedMs));
  const lighter = shuffles.map((each): [number, Shuffle] => [each.id, { ...each, timesMs: less(each.timesMs) }]);
  return {
    ...original,
    rdds: new Map(original.rdds).set(id, { ...(original.rdds.get(id) as Rdd), timesMs: [movedMs] }),
    shuffles: new Map([...original.shuffles, ...lighter]),
    steps: original.steps.map((step) =>
      isJobOf(step) && step.costs ? { ...step, costs: { ...step.costs, timesMs: less(step.costs.timesMs) } } : step,
    ),
  };
}

/** The RDDs that a stage could end in, and compute this one in each of its tasks. */
function stagesComputing(original: Original, id: number): Set<number> {
  const found = new Set([id]);
  const shapes = original.steps.flatMap((step) => (step.step === "shape" ? step.shape : []));
  // An RDD is made after its parents.
  for (const shape of shapes.sort((a, b) => a.id - b.id))
    if (shape.level === null && shape.parents.some((parent) => found.has(parent))) found.add(shape.id);
  return found;
}

export interface CachingChanges {
  readonly uncache?: readonly number[];
  readonly cache?: readonly number[];
  readonly unpersist?: readonly { readonly rdd: number; readonly job: number }[];
}

const USUAL_LEVEL = parseLevel("MEMORY_AND_DISK");

export function withCaching(
  original: Original,
  { uncache = [], cache = [], unpersist = [] }: CachingChanges,
): Original {
  let changed = original;
  for (const rdd of uncache) changed = uncached(changed, rdd);
  for (const rdd of cache) changed = cached(changed, rdd, levelOf(original, rdd) ?? USUAL_LEVEL);
  for (const { rdd, job } of unpersist) changed = unpersistedAfter(changed, rdd, job);
  return changed;
}
