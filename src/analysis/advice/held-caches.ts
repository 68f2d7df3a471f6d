// Caches that take memory for nothing: those that are used only once, and those that are kept after their last use.

import { sum } from "../../support/numbers.ts";
import { MiB } from "../../support/units.ts";
import type { Figure } from "../evidence.ts";
import { placeOfJob } from "../places.ts";
import { withCaching } from "../replay/caching.ts";
import { type Candidate, type Saving, UNKNOWN_SAVING } from "./finding.ts";
import { type Inquiry, lastJobOf, whereabouts } from "./inquiry.ts";
import type { Cache } from "./program.ts";
import { REPEATED_WORK } from "./trials.ts";

/** Of each kind. A loop can make any number, and one change mends them all. */
const MOST_FINDINGS = 5;

/** Caches that have had their last use matter if they are this much, and this share of the peak. */
const [LEAST_BYTES, LEAST_SHARE] = [MiB, 0.1];

/** GraphX caches these itself, and the user's action may be the first to fill them. */
const OF_GRAPHX = /^(?:Vertex|Edge)RDD/;

export const bytesOf = ({ fills }: Cache): number => sum(fills.map(({ bytes }) => bytes));

/** A checkpoint cannot do without its blocks. */
export function isUsersOwn({ app, program }: Inquiry, { rdd, first }: Cache): boolean {
  const isCheckpoint =
    program.checkpointed.has(rdd.id) ||
    /checkpoint/i.test(placeOfJob(app.driver.status, first.job.job).operation ?? "");
  return !isCheckpoint && !first.action.byLibrary && !OF_GRAPHX.test(rdd.name ?? "");
}

export function heldCaches(inquiry: Inquiry): Candidate[] {
  const { app, program } = inquiry;
  // What is still cached may be meant for jobs that the log does not have, or that a failure kept from running.
  const lastJob = [...app.driver.status.jobs.byId.values()].at(-1);
  const isWhole = app.imported?.run.finished !== false && lastJob?.summary.status === "SUCCEEDED";
  const settled = program.caches.filter((cache) => isWhole || cache.droppedAt < Infinity);
  const own = settled.filter((cache) => isUsersOwn(inquiry, cache)).sort((a, b) => bytesOf(b) - bytesOf(a));
  const used = own.filter((cache) => !isUnused(cache));
  return [
    ...own
      .filter(isUnused)
      .slice(0, MOST_FINDINGS)
      .map((cache) => unusedCache(inquiry, cache)),
    ...lateUnpersists(inquiry, used),
  ];
}

const isUnused = ({ uses, first, last }: Cache): boolean =>
  first.action === last.action && [...uses.values()].every((times) => times <= 1);

function knownBytes({ app: { imported } }: Inquiry, cache: Cache): Figure {
  const isShown = imported === null || imported.blockUpdatesLogged || cache.wasRead;
  return (isShown && bytesOf(cache)) || null;
}

/** The model gives no time to the writing of a block, so memory that is freed saves time only where some was short. */
function timeSavedByFreeing({ original, trials }: Inquiry, cache: Cache): Saving | undefined {
  if (trials.before.recomputedPartitions === 0 || trials.isSpent) return undefined;
  const unpersist = [{ rdd: cache.rdd.id, job: lastJobOf(cache.last) }];
  return trials.timeSaved(trials.run({ original: withCaching(original, { unpersist }) }), REPEATED_WORK);
}

const unusedCache = (inquiry: Inquiry, cache: Cache): Candidate => ({
  promiseMs: null,
  attempt: () => ({
    kind: "unused-cache",
    ...whereabouts(inquiry, cache.rdd.id, [cache.first]),
    ...(timeSavedByFreeing(inquiry, cache) ?? UNKNOWN_SAVING),
    savesBytes: knownBytes(inquiry, cache),
  }),
});

function lateUnpersists(inquiry: Inquiry, caches: readonly Cache[]): Candidate[] {
  const peakBytes = peakOf(inquiry);
  const fallsBy = (freed: readonly Cache[]): number => peakBytes - peakOf(inquiry, new Set(freed));
  if (fallsBy(caches) < Math.max(LEAST_BYTES, LEAST_SHARE * peakBytes)) return [];
  const late: Candidate[] = [];
  for (const cache of caches) {
    if (late.length === MOST_FINDINGS) break;
    const bytes = freedAt(inquiry, cache) < cache.droppedAt ? fallsBy([cache]) : 0;
    if (bytes < Math.min(LEAST_BYTES, LEAST_SHARE * peakBytes) / caches.length) continue;
    late.push({
      promiseMs: null,
      attempt: () => ({
        kind: "late-unpersist",
        afterJob: lastJobOf(cache.last),
        ...whereabouts(inquiry, cache.rdd.id, [cache.last]),
        ...(timeSavedByFreeing(inquiry, cache) ?? UNKNOWN_SAVING),
        savesBytes: knownBytes(inquiry, cache) && bytes,
      }),
    });
  }
  return late;
}

const freedAt = ({ program }: Inquiry, { last }: Cache): number => program.ends.get(lastJobOf(last)) ?? Infinity;

/** The most that is cached at once on all executors, if these go after the last action that uses them. */
export function peakOf(inquiry: Inquiry, freed: ReadonlySet<Cache> = new Set()): number {
  const { caches, ends } = inquiry.program;
  const changes = caches.flatMap((cache) => [
    ...cache.fills.map(({ stage, bytes }) => ({
      at: Math.min(ends.get(stage.job.job) ?? stage.at, cache.droppedAt),
      bytes,
    })),
    { at: Math.min(cache.droppedAt, freed.has(cache) ? freedAt(inquiry, cache) : Infinity), bytes: -bytesOf(cache) },
  ]);
  let [held, peak] = [0, 0];
  for (const { bytes } of changes.sort((a, b) => a.at - b.at || b.bytes - a.bytes))
    peak = Math.max(peak, (held += bytes));
  return peak;
}
