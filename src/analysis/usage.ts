// Storage memory over time, and what has left it.

import { type Application, Cluster } from "../cluster/cluster.ts";
import { blockOf, type ClusterEvent, eventNameOf, type Happening } from "../cluster/happenings.ts";
import type { StorageSample } from "../cluster/provenance.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { isImport } from "./evidence.ts";
import { loggedSamples } from "./imported.ts";
import { storageUsed } from "./storage.ts";

const MOST_SAMPLES = 200;

/** Builds the cluster again from nothing, and shows it to `observe` up to `times` on the way. */
export type Retrace = (times: number, observe: (cluster: Cluster, commands: number) => void) => void;

export interface Usage {
  readonly executor: string;
  readonly peak: number;
  /** Against time for an import, and otherwise against the commands run. */
  readonly points: (readonly [at: number, bytes: number])[];
}

/** The fullest executor first. Empty if there is no history. */
export function usageOverTime(app: Application, retrace: Retrace): Usage[] {
  const samples = isImport(app) ? loggedSamples(app) : retracedSamples(app.name, retrace);
  if (samples.length < 2) return [];
  const executors = new Set(samples.flatMap(({ used }) => [...used.keys()]));
  if (executors.size > 1) executors.delete(DRIVER);
  return Array.from(executors, (executor) => usageIn(samples, executor)).sort((a, b) => b.peak - a.peak);
}

function retracedSamples(app: string, retrace: Retrace): StorageSample[] {
  const samples: StorageSample[] = [];
  retrace(MOST_SAMPLES, (past, commands) => {
    const executors = [...(past.apps.get(app)?.executors.values() ?? [])];
    samples.push({
      timeMs: commands,
      used: new Map(executors.map(({ id, state }) => [id, storageUsed(state.blockManager)])),
    });
  });
  return samples;
}

function usageIn(samples: readonly StorageSample[], executor: string): Usage {
  const points = samples.flatMap(({ timeMs, used }, index) => {
    // An executor's last figure holds until the sample that finds it gone.
    const bytes = used.get(executor) ?? samples[index - 1]?.used.get(executor);
    return bytes === undefined ? [] : [[timeMs, bytes] as const];
  });
  return { executor, peak: points.reduce((most, [, bytes]) => Math.max(most, bytes), 0), points };
}

/** The blocks that were evicted, refused or sent to disk, as far as the journal still has them. */
export const evictionsOf = ({ journal }: Cluster, { name }: Application): ClusterEvent[] =>
  journal.since(0).filter(({ app, what }) => app === name && isEviction(what));

function isEviction(what: Happening): boolean {
  const name = eventNameOf(what);
  // An import's own events name a block only when the log shows its eviction.
  return ["evicted", "refused", "spilled"].includes(name) || (name === "imported" && blockOf(what) !== undefined);
}
