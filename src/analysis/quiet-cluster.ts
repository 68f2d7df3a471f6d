import { type Application, Cluster } from "../cluster/cluster.ts";
import type { Executor } from "../cluster/executor.ts";
import { SETTINGS } from "../protocol/settings.ts";

export const NEVER = "3650d";

const PINNED = [
  [SETTINGS.heartbeatMs, NEVER],
  [SETTINGS.expiryCheckMs, NEVER],
  [SETTINGS.dynamicAllocation, "false"],
  [SETTINGS.latencyMs, "0"],
  [SETTINGS.bandwidth, "0"],
] as const;

/**
 * A scratch cluster with an application's settings, on which nothing fails and hours pass without a heartbeat.
 * It has no cluster manager, and is not asked whether Spark would start.
 */
export function quietCluster(settings: ReadonlyMap<string, string>): Cluster {
  const cluster = new Cluster();
  for (const [key, value] of [...settings, ...PINNED.map(([setting, pin]) => [setting.key, pin] as const)])
    if (key !== SETTINGS.master.key) cluster.set(key, value);
  return cluster;
}

/** Runs one round of migration, if the application's switches allow it. */
export function decommissionNow({ driver }: Application, executor: Executor): void {
  driver.backend.decommission([executor.id]);
  driver.env.network.settle();
}
