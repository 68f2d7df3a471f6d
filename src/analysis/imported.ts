// What an import adds to an answer: its own facts, and the limits of what its source shows.

import type { Chronicle } from "../cluster/chronicle.ts";
import { type Application, Cluster } from "../cluster/cluster.ts";
import type { Conditions } from "../cluster/conditions.ts";
import type { Findings, ImportCaveat, Provenance } from "../cluster/provenance.ts";
import { type Figure, isImport, total } from "./evidence.ts";
import { jobCount, recentJobs } from "./jobs.ts";
import { executorRows, rddRows } from "./storage.ts";

/** Something to bear in mind about an answer. */
export type Caveat =
  | ImportCaveat
  | { kind: "inferred-blocks" | "no-map-outputs" | "hosts-are-pods" | "no-allocation" }
  | { kind: "no-times" | "logged-times" | "untimed-spills" | "notice-unheeded" | "no-strike" }
  | { kind: "unmeasured-cache"; rdds: number[] }
  | { kind: "below-peak"; cachedBytes: Figure; peakBytes: Figure; peakMs: number }
  | { kind: "jobs-only" | "inferred-sizes" | "unfinished" | "logged-execution-memory" | "no-execution-memory" }
  | { kind: "unsized"; unsized: number; unfounded: number; cached: number; neverFitted: boolean }
  | { kind: "sized-on-disk"; count: number }
  | { kind: "local-mode" | "losses-ignored" | "assumed-records" }
  | { kind: "unavoidable"; recomputedPartitions: number; spilledBlocks: number }
  | { kind: "unsized-history" | "no-refusals-shown" | "no-chronicle" };

export type CachingAdvice = Pick<Findings, "cachedNeverRead" | "computedRepeatedly">;

export function cachingAdvice({ imported }: Application): CachingAdvice {
  const { cachedNeverRead = [], computedRepeatedly = [] } = imported?.findings ?? {};
  return { cachedNeverRead, computedRepeatedly };
}

/** An application that has just been imported. Only a log shows jobs and recomputation. */
export function importSummary(cluster: Cluster) {
  const app = cluster.currentApp();
  const imported = app.imported as Provenance;
  const { source, run, blockUpdatesLogged, heap, memoryRatio, hostsArePods, findings } = imported;
  const rdds = rddRows(app);
  return {
    source,
    ...run,
    blockUpdatesLogged,
    executionMemoryLogged: findings?.executionMemoryLogged ?? false,
    peak: knowsSizes(imported) ? (findings?.peak ?? null) : null,
    tasks: findings?.tasks ?? null,
    cachedBytes: total(rdds.flatMap(({ memory, disk }) => [memory, disk])),
    recomputedPartitions: findings?.recomputedPartitions ?? null,
    cachedPartitions: findings?.cachedPartitions ?? null,
    unsizedPartitions: findings?.unsizedPartitions ?? 0,
    ...cachingAdvice(app),
    heap,
    memoryRatio,
    hostsArePods,
    evidence: source === "rest" || blockUpdatesLogged ? ("observed" as const) : ("inferred" as const),
    now: cluster.network.now,
    executors: executorRows(app),
    rdds,
    goneExecutors: findings && app.departed.size,
    jobs: findings && jobCount(app),
    failedJobs: findings && recentJobs(app).filter(({ status }) => status === "FAILED"),
    recomputation: findings?.recomputation ?? null,
    caveats: [...imported.caveats, ...pods(imported), ...belowPeak(imported)],
  };
}

export type ImportSummary = ReturnType<typeof importSummary>;

/** Where an application came from. Null for a scripted one. */
export function originOf({ imported }: Application) {
  if (!imported) return null;
  const { source, run, findings, caveats, blockUpdatesLogged } = imported;
  const isInferred = source === "log" && !blockUpdatesLogged;
  return { ...run, source, isInferred, recomputation: findings?.recomputation ?? [], caveats };
}

/** Undefined unless the application is from a log that this release has read. */
export const loggedChronicle = ({ imported }: Application): Chronicle | undefined =>
  imported?.findings?.chronicle?.read;

/** What a replay is checked against and scaled by. Null for a scripted application. */
export function loggedRun({ imported }: Application) {
  if (!imported?.findings) return null;
  const { heap, memoryRatio } = imported;
  const { recomputedPartitions, tasks, unsizedPartitions, cachedPartitions, executionMemoryLogged } = imported.findings;
  return { recomputedPartitions, tasks, heap, memoryRatio, unsizedPartitions, cachedPartitions, executionMemoryLogged };
}

/** Undefined unless the application is from a log that this release has read. */
export const conditionsOf = ({ imported }: Application): Conditions | undefined => imported?.findings?.conditions?.read;

/** With block updates, a block that has no size was never stored. */
const knowsSizes = ({ blockUpdatesLogged, findings }: Provenance): boolean =>
  blockUpdatesLogged || !findings?.unsizedPartitions;

const pods = ({ hostsArePods }: Provenance): Caveat[] => (hostsArePods ? [{ kind: "hosts-are-pods" }] : []);

/** A question about a cache that has since shrunk may not be the one that was meant. */
function belowPeak(imported: Provenance): Caveat[] {
  const { findings } = imported;
  if (!findings?.peak || findings.cachedBytes >= findings.peak.bytes) return [];
  const { cachedBytes, peak } = findings;
  const known = (bytes: number): Figure => (knowsSizes(imported) ? bytes : null);
  return [{ kind: "below-peak", cachedBytes: known(cachedBytes), peakBytes: known(peak.bytes), peakMs: peak.timeMs }];
}

/** For any loss. */
export function lossCaveats(app: Application | undefined): Caveat[] {
  const imported = app?.imported;
  if (!imported) return [];
  const caveats: Caveat[] = [];
  if (imported.source === "rest") caveats.push({ kind: "no-map-outputs" });
  else if (!imported.blockUpdatesLogged && imported.findings?.cachedPartitions)
    caveats.push({ kind: "inferred-blocks" });
  return [...caveats, ...pods(imported), ...belowPeak(imported)];
}

/** For an answer in which time passes. */
export const timeCaveats = ({ latestApp, conf }: Cluster): Caveat[] =>
  isImport(latestApp) && conf.dynamicAllocation ? [{ kind: "no-allocation" }] : [];

/** What a replay leaves out. */
export function replayCaveats({ imported }: Application): Caveat[] {
  if (!imported?.findings) return [{ kind: "jobs-only" }];
  const { blockUpdatesLogged, findings } = imported;
  const { unsizedPartitions: unsized, cachedPartitions: cached } = findings;
  const { unfounded = unsized, byDisk = 0 } = findings.conditions?.read.guesses ?? {};
  const caveats: Caveat[] = imported.caveats.filter(({ kind }) =>
    ["compacted", "missing-tasks", "unclear-tasks"].includes(kind),
  );
  if (Math.max(unsized, unfounded) > 0)
    caveats.push({
      kind: "unsized",
      unsized: Math.max(unsized, unfounded),
      unfounded,
      cached,
      neverFitted: blockUpdatesLogged,
    });
  else if (!blockUpdatesLogged && cached > 0) caveats.push({ kind: "inferred-sizes" });
  if (byDisk > 0) caveats.push({ kind: "sized-on-disk", count: byDisk });
  if (!imported.run.finished) caveats.push({ kind: "unfinished" });
  caveats.push({ kind: findings.executionMemoryLogged ? "logged-execution-memory" : "no-execution-memory" });
  return caveats;
}

/** For blocks over time. */
export function historyCaveats({ imported }: Application): Caveat[] {
  if (!imported?.findings) return [];
  const { chronicle, cachedPartitions, unsizedPartitions } = imported.findings;
  if (chronicle === null) return [{ kind: "no-chronicle" }];
  if (imported.blockUpdatesLogged) return cachedPartitions > 0 ? [{ kind: "no-refusals-shown" }] : [];
  return unsizedPartitions > 0 ? [{ kind: "unsized-history" }] : [];
}
