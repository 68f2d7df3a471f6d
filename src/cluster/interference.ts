// Laying and lifting faults from outside the cluster.
import { Cluster } from "./cluster.ts";
import type { Fault } from "./rpc/faults.ts";
import { Network } from "./rpc/network.ts";
import { RpcEnv } from "./rpc/rpc-env.ts";

const withServices = (cluster: Cluster, envs: Iterable<RpcEnv>): RpcEnv[] =>
  [...envs].flatMap((env) => [env, ...cluster.serviceIn(env).map((service) => service.env)]);

export function pauseProcesses(cluster: Cluster, envs: readonly RpcEnv[]): void {
  const { journal } = cluster;
  for (const env of withServices(cluster, envs)) {
    env.pause();
    journal.record(env, { type: "paused" });
  }
}

export function resumeProcesses(cluster: Cluster, envs: Iterable<RpcEnv>): void {
  const { journal, network } = cluster;
  for (const env of withServices(cluster, envs)) {
    if (env.state.paused) journal.record(env, { type: "resumed", messages: env.backlog.length });
    network.resume(env);
  }
}

export function cutLink({ network }: Cluster, a: RpcEnv, b: RpcEnv): void {
  if (!network.isPartitioned(a.address, b.address)) network.partitions.push([a.address, b.address]);
}

/** Returns how many held messages it delivered. */
export function stopHolding({ network }: Cluster): number {
  keepFaults(network, ({ action }) => action !== "hold");
  return network.release();
}

/** Returns how many held messages it delivered. */
export function liftFaults(cluster: Cluster): number {
  const { network } = cluster;
  // A counted lag is part of a schedule that `explore` found, and may be meant for a message that healing lets go.
  keepFaults(network, ({ action, times }) => action === "lag" && times < Infinity);
  network.mendPartitions();
  resumeProcesses(cluster, network.processes.values());
  return network.release();
}

function keepFaults({ faults }: Network, stays: (fault: Fault) => boolean): void {
  const kept = faults.filter(stays);
  faults.splice(0, faults.length, ...kept);
}
