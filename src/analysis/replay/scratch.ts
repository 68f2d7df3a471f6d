// The cluster on which a replay runs.

import { type Application, type Cluster, DEFAULT_APP } from "../../cluster/cluster.ts";
import { driverStateFor } from "../../cluster/launch.ts";
import type { Listener } from "../../cluster/listener-bus.ts";
import { newAllocator } from "../../cluster/scheduler/container-allocator.ts";
import type { ExecutorPlan } from "../../cluster/workload.ts";
import { readConf, SETTINGS } from "../../protocol/settings.ts";
import { emptyStatus } from "../../status/app-status.ts";
import { NEVER, quietCluster } from "../quiet-cluster.ts";
import { type Supply, shapeUnder } from "./fleet.ts";
import type { Original } from "./original.ts";
import type { Variant } from "./variant.ts";

export interface Run {
  readonly seed: number;
  readonly supply: Supply;
  /** Whether each block is to be computed on a given executor, however long that takes. */
  readonly hasHomes: boolean;
  readonly listener: Listener | undefined;
}

function settingsFor({ settings, steps, pace }: Original, variant: Variant, { seed, supply, hasHomes }: Run) {
  const conf = readConf(settings);
  const startupMs = settings.has(SETTINGS.executorStartupMs.key) ? undefined : pace?.startupMs;
  // Here the log's losses strike other tasks than they did, and must not fail a job that survived them.
  const losses = steps.filter(({ step }) => step === "lose").length;
  const changed = new Map<keyof typeof SETTINGS, number | string | boolean>([
    ["seed", seed],
    ["maxTaskFailures", conf.maxTaskFailures + losses],
    ["maxStageAttempts", conf.maxStageAttempts + losses],
    ["dynamicAllocation", supply === "dynamic"],
    ["executorStartupMs", `${variant.timed ? (startupMs ?? conf.executorStartupMs) : 0}ms`],
    ["deployMode", "client"],
  ]);
  if (hasHomes) changed.set("processWaitMs", NEVER);
  if (variant.capacity !== undefined) changed.set("maxExecutors", variant.capacity);
  if (variant.strike?.isSilent)
    changed.set("heartbeatMs", `${conf.heartbeatMs}ms`).set("expiryCheckMs", `${conf.expiryCheckMs}ms`);
  return changed;
}

/** Its cluster manager has been asked for nothing yet, and never gives up. */
export function scratchCluster(original: Original, variant: Variant, run: Run): { cluster: Cluster; app: Application } {
  const cluster = quietCluster(original.settings);
  for (const [name, value] of settingsFor(original, variant, run)) cluster.set(SETTINGS[name].key, String(value));
  if (run.listener) cluster.journal.onListenerEvent = (_app, event) => run.listener?.(event);
  const state = driverStateFor(cluster, {
    name: DEFAULT_APP,
    manager: "none",
    settings: new Map(),
    initialExecutors: 0,
  });
  // Nobody will look at its past.
  state.ui = null;
  state.status = emptyStatus({ jobs: 0, stages: 100, tasks: 100, deadExecutors: 0 });
  const typical = original.fleet.typical as ExecutorPlan;
  state.allocator = newAllocator("unnamed", shapeUnder(variant, typical), 0);
  // A standalone master counts from 0, and the others from 1.
  if (original.fleet.places.has("0")) state.allocator.nextId = 0;
  const app = cluster.startApp(state);
  cluster.network.settle();
  return { cluster, app };
}
