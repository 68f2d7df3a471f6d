// What an operator or a cluster manager does to executors.

import { Future, type Procedure } from "../support/future.ts";
import { type Application, Cluster, DEFAULT_APP } from "./cluster.ts";
import { Driver } from "./driver.ts";
import { Executor, type ExecutorSpec } from "./executor.ts";
import { inContainer } from "./executor-shape.ts";

/** Where new executors go. Whatever is left out is made up, or kept from an earlier process of the same id. */
export interface Layout {
  readonly host: string | undefined;
  readonly port: number | undefined;
  readonly rack: string | undefined;
  readonly perHost: number | undefined;
  readonly perRack: number | undefined;
}

export function startExecutors(
  cluster: Cluster,
  ids: readonly string[],
  common: Omit<ExecutorSpec, "id" | "host" | "port">,
  layout: Layout,
  previous: ReadonlyMap<string, ExecutorSpec>,
): Executor[] {
  const { app, ...given } = common;
  const { conf, driver } = cluster.apps.get(app) as Application;
  const shape = inContainer(conf, given);
  // With no submission to say what executors are like, those that dynamic allocation adds are like these.
  if (app === DEFAULT_APP && driver.state.allocator?.manager === "unnamed") driver.state.allocator.shape = shape;
  const { perHost = 1, perRack } = layout;
  let host: string | undefined;
  return ids.map((id, index) => {
    const kept = layout.perHost === undefined ? previous.get(id) : undefined;
    if (host === undefined || index % perHost === 0) host = layout.host ?? kept?.host ?? cluster.freshHost();
    const rack = perRack === undefined ? layout.rack : `/r${Math.floor(index / perHost / perRack) + 1}`;
    if (rack !== undefined) cluster.racks.set(host, rack);
    const port = layout.port === undefined ? (kept?.port ?? cluster.freshPort()) : layout.port + index;
    return cluster.startExecutor({ app, id, host, port, ...shape });
  });
}

export const hostsInRack = ({ racks }: Cluster, rack: string): string[] =>
  [...racks].filter(([, each]) => each === rack).map(([host]) => host);

export function* beginDecommissioning(
  { env, backend }: Driver,
  executors: readonly Executor[],
  bandwidth: number | undefined,
): Procedure<void> {
  if (bandwidth !== undefined) for (const executor of executors) executor.env.limitBandwidth(bandwidth);
  yield* env.run("decommissioning executors", () => backend.decommission(executors.map(({ id }) => id)));
}

/** Gives the bytes released. The process does it itself, so a paused one does not until it resumes. */
export function releaseExecution({ env, blockManager }: Executor | Driver): Future<number> {
  return env.run("releasing execution memory", () => blockManager.memory.releaseExecution());
}
