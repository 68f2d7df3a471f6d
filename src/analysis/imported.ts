// What an import adds to an answer: its own facts, and the limits of what its source shows.

import { type Application, Cluster } from "../cluster/cluster.ts";
import type { Imported, StorageSample } from "../cluster/workload.ts";
import { isImport, total } from "./evidence.ts";
import { jobCount } from "./jobs.ts";
import { executorRows, rddRows } from "./storage.ts";

/** Something to bear in mind about an answer. */
export type Caveat =
  | { kind: "inferred-blocks" | "no-map-outputs" | "hosts-are-pods" | "no-allocation" }
  | { kind: "below-peak"; cachedBytes: number; peakBytes: number; peakMs: number }
  | { kind: "jobs-only" | "inferred-sizes" | "unfinished" | "mean-execution-memory" | "no-execution-memory" }
  | { kind: "unsized"; unsized: number; cached: number; neverFitted: boolean }
  | { kind: "local-mode" | "losses-ignored" }
  | { kind: "unavoidable"; recomputedPartitions: number; spilledBlocks: number }
  | { kind: "inferred-history" | "unsized-history" | "no-losses-shown" | "no-refusals-shown" | "no-evictions-shown" };

export type CachingAdvice = Pick<Imported, "cachedNeverRead" | "computedRepeatedly">;

export function cachingAdvice({ imported }: Application): CachingAdvice {
  return { cachedNeverRead: imported?.cachedNeverRead ?? [], computedRepeatedly: imported?.computedRepeatedly ?? [] };
}

/** An application that has just been imported. Only a log shows jobs and recomputation. */
export function importSummary(cluster: Cluster) {
  const app = cluster.currentApp();
  const imported = app.imported as Imported;
  const { blocks: _blocks, storage: _storage, notes, recomputation, ...facts } = imported;
  const fromLog = imported.source === "log";
  const rdds = rddRows(app);
  return {
    ...facts,
    evidence: !fromLog || imported.blockUpdatesLogged ? ("observed" as const) : ("inferred" as const),
    now: cluster.network.now,
    executors: executorRows(app),
    rdds,
    cachedBytes: total(rdds.flatMap(({ memory, disk }) => [memory, disk])),
    jobs: fromLog ? jobCount(app) : null,
    recomputedPartitions: fromLog ? imported.recomputedPartitions : null,
    recomputation: fromLog ? recomputation : null,
    notes,
    caveats: [...pods(imported), ...belowPeak(imported)],
  };
}

export type ImportSummary = ReturnType<typeof importSummary>;

/** Where an application came from. Null for a scripted one. */
export function originOf({ imported }: Application) {
  if (!imported) return null;
  const { app, name, sparkVersion, durationMs, notes, recomputation } = imported;
  return { app, name, sparkVersion, durationMs, notes, recomputation, caveats: belowPeak(imported) };
}

/** Each executor's storage memory at some moments of the log. */
export const loggedSamples = ({ imported }: Application): StorageSample[] => imported?.storage?.read ?? [];

/** What a replay is checked against and scaled by. Null for a scripted application. */
export function loggedRun({ imported }: Application) {
  if (!imported) return null;
  const { recomputedPartitions, tasks, heap, memoryRatio, unsizedPartitions, cachedPartitions } = imported;
  return { recomputedPartitions, tasks, heap, memoryRatio, unsizedPartitions, cachedPartitions };
}

const pods = ({ hostsArePods }: Imported): Caveat[] => (hostsArePods ? [{ kind: "hosts-are-pods" }] : []);

/** A question about a cache that has since shrunk may not be the one that was meant. */
function belowPeak({ peak, cachedBytes }: Imported): Caveat[] {
  if (peak === null || cachedBytes >= peak.bytes) return [];
  return [{ kind: "below-peak", cachedBytes, peakBytes: peak.bytes, peakMs: peak.timeMs }];
}

/** For any loss. */
export function lossCaveats(app: Application | undefined): Caveat[] {
  const imported = app?.imported;
  if (!imported) return [];
  const caveats: Caveat[] = [];
  if (imported.source === "rest") caveats.push({ kind: "no-map-outputs" });
  else if (!imported.blockUpdatesLogged && imported.cachedPartitions > 0) caveats.push({ kind: "inferred-blocks" });
  return [...caveats, ...pods(imported), ...belowPeak(imported)];
}

/** For an answer in which time passes. */
export const timeCaveats = ({ latestApp, conf }: Cluster): Caveat[] =>
  isImport(latestApp) && conf.dynamicAllocation ? [{ kind: "no-allocation" }] : [];

/** What a replay leaves out. */
export function replayCaveats({ imported }: Application): Caveat[] {
  if (!imported) return [{ kind: "jobs-only" }];
  const { unsizedPartitions: unsized, cachedPartitions: cached, blockUpdatesLogged } = imported;
  const caveats: Caveat[] = [];
  if (unsized > 0) caveats.push({ kind: "unsized", unsized, cached, neverFitted: blockUpdatesLogged });
  else if (!blockUpdatesLogged && cached > 0) caveats.push({ kind: "inferred-sizes" });
  if (!imported.finished) caveats.push({ kind: "unfinished" });
  caveats.push({ kind: imported.executionMemoryLogged ? "mean-execution-memory" : "no-execution-memory" });
  return caveats;
}

/** For storage over time. */
export function historyCaveats({ imported }: Application): Caveat[] {
  if (!imported || imported.blockUpdatesLogged) return [];
  const caveats: Caveat[] = [];
  if (imported.cachedPartitions > 0) caveats.push({ kind: "inferred-history" });
  if (imported.unsizedPartitions > 0) caveats.push({ kind: "unsized-history" });
  return caveats;
}

/** For past losses and evictions, so that an empty table is not read as good news. */
export function evictionCaveats({ imported }: Application): Caveat[] {
  if (imported?.source === "rest") return [{ kind: "no-losses-shown" }];
  if (!imported?.cachedPartitions) return [];
  return [{ kind: imported.blockUpdatesLogged ? "no-refusals-shown" : "no-evictions-shown" }];
}
