// RDDs that several actions compute: for want of a cache, or after an unpersist.

import { ofPartition, type Rdd } from "../../protocol/lineage.ts";
import { getOrInsert, pushTo } from "../../support/maps.ts";
import { mean, sum } from "../../support/numbers.ts";
import { MiB } from "../../support/units.ts";
import { isUnmeasured, withCaching } from "../replay/caching.ts";
import type { Action } from "./actions.ts";
import type { Candidate } from "./finding.ts";
import { isUsersOwn } from "./held-caches.ts";
import { type Inquiry, lastJobOf, whereabouts } from "./inquiry.ts";
import type { Cache, StageRun } from "./program.ts";
import { computingMs, ownWorkMs, type Retime, retimed, taskTimesOf } from "./stage-times.ts";
import { REPEATED_WORK } from "./trials.ts";

/** What a Python task that does next to nothing takes at most: to start its worker, and for each byte. */
const [PLAIN_TASK_MS, PLAIN_BYTES_PER_MS] = [500, (5 * MiB) / 1000];

/** It takes this many slow passes over one source to suggest that they share their maps. */
const FEWEST_FUSED_ACTIONS = 3;

/** A stage that repeats a cached RDD's maps takes at least this share of their time, with its worker now warm. */
const LEAST_REPEAT_SHARE = 0.5;

const isPython = ({ name }: Rdd): boolean => name === "PythonRDD";

export function repeatedRdds(inquiry: Inquiry): Candidate[] {
  const { caches } = inquiry.program;
  const dropped = caches.filter((cache) => cache.droppedAt < Infinity && isUsersOwn(inquiry, cache));
  const piping = stagesPiping(inquiry);
  const early = dropped.flatMap((cache) => computedAgain(inquiry, cache) ?? fusedAgain(inquiry, cache, piping) ?? []);
  const explained = new Set(early.flatMap(({ stages }) => stages));
  const missing = Array.from(repeatsOf(inquiry, explained), ([id, repeats]) => missingCache(inquiry, id, repeats));
  return [...early, ...missing.filter((each) => each !== undefined)];
}

interface Repeats {
  readonly first: StageRun;
  readonly again: StageRun[];
}

/** By the last RDD that a stage has in common with an earlier action. */
function repeatsOf({ program }: Inquiry, explained: ReadonlySet<StageRun>): Map<number, Repeats> {
  const computed = new Map<number, { first: StageRun; by: Map<number, Action> }>();
  const everCached = new Set(program.caches.map(({ rdd }) => rdd.id));
  const repeats = new Map<number, Repeats>();
  for (const stage of program.stages) {
    if (stage.action.isSample || explained.has(stage)) continue;
    const covered = new Set<number>();
    for (const [rdd, partitions] of [...stage.computes].sort(([a], [b]) => b.id - a.id)) {
      const { first, by } = getOrInsert(computed, rdd.id, () => ({ first: stage, by: new Map() }));
      const isRepeat = partitions.some((partition) => (by.get(partition) ?? stage.action) !== stage.action);
      if (isRepeat && !covered.has(rdd.id) && !everCached.has(rdd.id) && !first.action.byLibrary)
        getOrInsert(repeats, rdd.id, () => ({ first, again: [] })).again.push(stage);
      if (isRepeat || covered.has(rdd.id)) for (const parent of rdd.parents) covered.add(parent);
      for (const partition of partitions) by.set(partition, stage.action);
    }
  }
  return repeats;
}

/** The RDD and those that the stage computed for it. */
function chainOf({ computes }: StageRun, id: number): Rdd[] {
  const ids = new Set([id]);
  const chain = [...computes.keys()].sort((a, b) => b.id - a.id);
  return chain.filter((rdd) => {
    if (ids.has(rdd.id)) for (const parent of rdd.parents) ids.add(parent);
    return ids.has(rdd.id);
  });
}

/** Whether it runs the user's code, and does not just read files or a shuffle. */
function doesWork({ app, original }: Inquiry, rdd: Rdd): boolean {
  if (!original.isOfLog) return rdd.timesMs.some((ms) => ms > 0);
  const { rdds } = app.driver.status.stages;
  const [own, parent] = [rdds.get(rdd.id), rdds.get(rdd.parents[0] ?? -1)];
  if (parent === undefined || /^(?:union|coalesce)$/.test(own?.scope ?? "")) return false;
  if (isPython(rdd)) return true;
  return rdd.origin?.byFirstUse === false && own?.callSite !== parent.callSite;
}

/** Whether each of these stages pipes the RDD to Python, and takes far longer than that alone would. */
function areSlowInPython({ app }: Inquiry, id: number, stages: readonly StageRun[]): boolean {
  return stages.every((stage) => {
    const isPiped = [...stage.computes.keys()].some((rdd) => isPython(rdd) && rdd.parents.includes(id));
    const totals = app.driver.status.stages.attempts.find(({ stageId }) => stageId === stage.id)?.totals;
    const bytes = (totals?.bytesRead ?? 0) + (totals?.shuffleBytesRead ?? 0);
    const plainMs = PLAIN_TASK_MS + bytes / stage.partitions.length / PLAIN_BYTES_PER_MS;
    return isPiped && (mean(taskTimesOf(stage)) ?? 0) > plainMs;
  });
}

function missingCache(inquiry: Inquiry, id: number, { first, again }: Repeats): Candidate | undefined {
  const { original, trials } = inquiry;
  const stages = [first, ...again];
  const actions = new Set(stages.map(({ action }) => action)).size;
  const chain = chainOf(again[0] as StageRun, id);
  // createDataFrame sends a list through Python.
  const isLocalData = first.action.queries.size > 0 && chain.some(({ name }) => name === "ParallelCollectionRDD");
  const isFused = !chain.some((rdd) => doesWork(inquiry, rdd));
  const isTelling = !isFused || (actions >= FEWEST_FUSED_ACTIONS && areSlowInPython(inquiry, id, stages));
  if (isLocalData || !isTelling) return undefined;
  const workMs = sum(again.flatMap(taskTimesOf));
  return {
    promiseMs: workMs,
    attempt() {
      const after = trials.run({ original: withCaching(original, { cache: [id] }) });
      const saving = trials.timeSaved(after, REPEATED_WORK, workMs);
      const mistake = { kind: "missing-cache", work: null, isFused } as const;
      return (
        saving && {
          ...mistake,
          ...whereabouts(inquiry, id, stages),
          ...saving,
          isUpperBound: isUnmeasured(original, id),
        }
      );
    },
  };
}

type Early = Candidate & { readonly stages: readonly StageRun[] };

/** `changed` is the original with the cache kept. */
export function earlyUnpersist(
  inquiry: Inquiry,
  { rdd }: Cache,
  stages: readonly StageRun[],
  changed: () => Inquiry["original"],
  isUpperBound: boolean,
): Early {
  const { trials } = inquiry;
  const workMs = sum(stages.flatMap(taskTimesOf));
  return {
    stages,
    promiseMs: workMs,
    attempt() {
      const saving = trials.timeSaved(trials.run({ original: changed() }), REPEATED_WORK, workMs);
      const mistake = { kind: "early-unpersist", afterJob: lastJobOf(stages.at(-1) as StageRun) } as const;
      return saving && { ...mistake, ...whereabouts(inquiry, rdd.id, stages), ...saving, isUpperBound };
    },
  };
}

/** By RDD, the stages that compute an uncached PythonRDD of it. */
function stagesPiping({ program }: Inquiry): Map<number | undefined, StageRun[]> {
  const piping = new Map<number | undefined, StageRun[]>();
  for (const stage of program.stages) {
    const piped = [...stage.computes.keys()].filter((rdd) => isPython(rdd) && rdd.level === null);
    for (const parent of new Set(piped.map(({ parents }) => parents[0]))) pushTo(piping, parent, stage);
  }
  return piping;
}

function computedAgain(inquiry: Inquiry, cache: Cache): Early | undefined {
  const { original } = inquiry;
  const { id } = cache.rdd;
  const stages = (inquiry.program.computers.get(id) ?? []).filter(({ at }) => at > cache.droppedAt);
  if (stages.length === 0) return undefined;
  const isFirstDrop = inquiry.program.caches.find(({ rdd }) => rdd.id === id) === cache;
  if (!isFirstDrop) return undefined;
  const unpersist = [{ rdd: id, job: lastJobOf(stages.at(-1) as StageRun) }];
  return earlyUnpersist(inquiry, cache, stages, () => withCaching(original, { cache: [id], unpersist }), false);
}

/** PySpark fuses the maps of an RDD that is no longer cached with those that follow, into a new RDD on the same parent. */
function fusedAgain(inquiry: Inquiry, cache: Cache, piping: ReturnType<typeof stagesPiping>): Early | undefined {
  const { rdd } = cache;
  const [parent] = rdd.parents;
  if (parent === undefined || inquiry.app.driver.status.stages.rdds.get(rdd.id)?.scope !== null) return undefined;
  const stages = (piping.get(parent) ?? []).filter(
    (stage) =>
      stage.at > cache.droppedAt && ownWorkMs(stage) >= LEAST_REPEAT_SHARE * computingMs(rdd, stage.partitions),
  );
  if (stages.length === 0) return undefined;
  const spared: Retime = (timesMs) => timesMs.map((ms, at) => Math.max(0, ms - ofPartition(rdd.timesMs, at)));
  const changed = () => retimed(inquiry.original, new Map(stages.map((stage) => [stage, spared])));
  return earlyUnpersist(inquiry, cache, stages, changed, true);
}
