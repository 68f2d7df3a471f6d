// Work that several queries do. Each has RDDs of its own, so only their plans show it.

import type { Operation } from "../../protocol/plan.ts";
import { groupBy } from "../../support/maps.ts";
import { sum } from "../../support/numbers.ts";
import type { Original } from "../replay/original.ts";
import type { Action } from "./actions.ts";
import type { Candidate } from "./finding.ts";
import { isUsersOwn } from "./held-caches.ts";
import { type Inquiry, whereabouts } from "./inquiry.ts";
import type { Cache, StageRun } from "./program.ts";
import { earlyUnpersist } from "./repeated-rdds.ts";
import { ownWorkMs, retimed } from "./stage-times.ts";
import { REPEATED_WORK } from "./trials.ts";

/** An operation in one action's plan. */
interface Use {
  readonly operation: Operation;
  readonly action: Action;
  /** Alike for the same work on the same data. */
  readonly key: string;
  /** Those that ran it or its inputs. The last also does what follows it, so their time is an upper bound. */
  readonly stages: readonly StageRun[];
  readonly workMs: number;
}

/** Of the uses of one signature, the costliest few are tried as the one to cache. */
const MOST_BASES = 20;

export function repeatedQueries(inquiry: Inquiry): Candidate[] {
  const uses = usesOf(inquiry);
  const ran = groupBy(
    uses.filter(({ stages }) => stages.length > 0),
    ({ key }) => key,
  );
  const claimed = new Set<StageRun>();
  const isFree = ({ stages }: Use): boolean => !stages.some((stage) => claimed.has(stage));
  const found: Candidate[] = [];
  for (const [cache, cached] of plansOfCaches(inquiry, uses)) {
    const again = (ran.get(cached.key) ?? []).filter(
      (use) => isFree(use) && !fillsCache(use) && repeatsCache(use, cached, cache),
    );
    const stages = stagesOf(again);
    if (stages.length === 0 || !isUsersOwn(inquiry, cache)) continue;
    for (const stage of stages) claimed.add(stage);
    found.push(earlyUnpersist(inquiry, cache, stages, () => without(inquiry.original, stages), true));
  }
  // Of two that save as much, the later operation has the other among its inputs.
  const groups = [...ran.values()].toReversed().flatMap((alike) => bestGroup(alike) ?? []);
  for (const { base, others } of groups.sort((a, b) => b.workMs - a.workMs)) {
    const free = others.filter(isFree);
    if (free.length === 0) continue;
    for (const stage of stagesOf([base, ...free])) claimed.add(stage);
    found.push(missingCache(inquiry, base, free));
  }
  return found;
}

function usesOf({ program }: Inquiry): Use[] {
  const uses: Use[] = [];
  const versions = new Map<string | null, number>();
  for (const [action, ofAction] of groupBy(program.stages, (stage) => stage.action)) {
    for (const { operations } of action.queries)
      for (const { operation, stageIds } of operations) {
        const stages = ofAction.filter(({ id }) => id !== undefined && stageIds.includes(id));
        // A stream reads new data in each batch, and so does a query on a table that has been written since.
        const data = operation.sources.map((source) => versions.get(source) ?? 0);
        const key = [operation.signature, action.batch, ...data].join();
        uses.push({ operation, action, key, stages, workMs: sum(stages.map(ownWorkMs)) });
      }
    for (const { target } of action.queries) versions.set(target, 1 + (versions.get(target) ?? 0));
  }
  return uses;
}

const stagesOf = (uses: readonly Use[]): StageRun[] =>
  [...new Set(uses.flatMap(({ stages }) => stages))].sort((a, b) => a.at - b.at);

const without = (original: Original, stages: readonly StageRun[]): Original =>
  retimed(original, new Map(stages.map((stage) => [stage, () => [0]])));

const hasAll = (list: readonly string[], wanted: readonly string[]): boolean => wanted.every((it) => list.includes(it));
const hasAny = (list: readonly string[], wanted: readonly string[]): boolean => wanted.some((it) => list.includes(it));

/** Whether a cache of the one could stand in for the other. */
const serves = (base: Operation, other: Operation): boolean =>
  hasAll(other.filters, base.filters) && (other.functions.length === 0 || hasAny(base.functions, other.functions));

const fillsCache = ({ operation }: Use): boolean => operation.cached !== null;

function bestGroup(alike: readonly Use[]): { base: Use; others: Use[]; workMs: number } | undefined {
  if (alike[0]?.operation.operator === null) return undefined;
  const bases = alike.toSorted((a, b) => b.workMs - a.workMs).slice(0, MOST_BASES);
  const groups = bases.map((base) => {
    const served = alike.filter(({ action, operation }) => action !== base.action && serves(base.operation, operation));
    // A cache has to be filled whole, which takes as long as the costliest use at least.
    const all = [base, ...served].sort((a, b) => b.workMs - a.workMs);
    const filler = all.find(fillsCache) ?? (all[0] as Use);
    const repeats = all.filter((use) => use.action !== filler.action && !fillsCache(use));
    return { base: filler, others: repeats, workMs: sum(stagesOf(repeats).map(ownWorkMs)) };
  });
  const ofUser = groups.filter(({ base, others }) => [base, ...others].some(({ action }) => !action.byLibrary));
  return ofUser.filter(({ others }) => others.length > 0).sort((a, b) => b.workMs - a.workMs)[0];
}

function missingCache(inquiry: Inquiry, base: Use, others: readonly Use[]): Candidate {
  const { original, trials } = inquiry;
  const { operator, sources, names } = base.operation;
  const spared = stagesOf(others);
  const workMs = sum(spared.map(ownWorkMs));
  return {
    promiseMs: workMs,
    attempt() {
      const saving = trials.timeSaved(trials.run({ original: without(original, spared) }), REPEATED_WORK, workMs);
      const where = whereabouts(inquiry, null, stagesOf([base, ...others]));
      const facts = { work: { operator, sources, names }, isFused: false };
      return saving && { kind: "missing-cache", ...facts, ...where, ...saving, isUpperBound: true };
    },
  };
}

/** No event ties a cached plan to its RDD, but both first appear in the same action, inputs first. */
function plansOfCaches({ program }: Inquiry, uses: readonly Use[]): Map<Cache, Use> {
  const identityOf = ({ key, operation: it }: Use): string =>
    JSON.stringify([key, it.filters, it.functions, it.laterFilters, it.laterColumns]);
  const results = groupBy(
    uses.filter(({ operation }) => operation.cached === "result"),
    ({ action }) => action,
  );
  const owners = new Map<string, Cache>();
  const plans = new Map<Cache, Use>();
  for (const cache of program.caches.toSorted((a, b) => a.rdd.id - b.rdd.id)) {
    const sources = cache.rdd.origin?.query?.sources ?? [];
    const isTaken = (use: Use): boolean => (owners.get(identityOf(use))?.droppedAt ?? -1) > cache.first.at;
    const open = results.get(cache.first.action)?.filter((use) => !isTaken(use)) ?? [];
    const plan =
      open.find(({ operation }) => hasAll(operation.sources, sources)) ?? (open.length === 1 ? open[0] : undefined);
    if (plan === undefined) continue;
    owners.set(identityOf(plan), cache);
    plans.set(cache, plan);
  }
  return plans;
}

/** A scan of the same table is not the cached DataFrame, unless it has that one's conditions and a column of it. */
function repeatsCache({ operation, stages }: Use, { operation: cached }: Use, { droppedAt }: Cache): boolean {
  const conditionsOf = ({ filters, laterFilters }: Operation): string[] => [...filters, ...laterFilters];
  const isPlain = cached.operator === null && conditionsOf(cached).length === 0 && cached.laterColumns.length > 0;
  return (
    stages.every(({ at }) => at > droppedAt) &&
    serves(cached, operation) &&
    hasAll(conditionsOf(operation), conditionsOf(cached)) &&
    (!isPlain || hasAny(operation.laterColumns, cached.laterColumns))
  );
}
