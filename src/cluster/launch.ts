// A new application's driver, set up for whoever will start its executors.
import { blockManagerId, DRIVER } from "../protocol/block-manager-id.ts";
import { driverContainer } from "../protocol/container.ts";
import { addressIn } from "../protocol/message.ts";
import { type Conf, initialTargetOf, SETTINGS, type SettingValues } from "../protocol/settings.ts";
import { MiB } from "../support/units.ts";
import type { Cluster } from "./cluster.ts";
import { newAppClient } from "./deploy/app-client.ts";
import { DRIVER_PORT, type Driver, type DriverState, newDriverState } from "./driver.ts";
import { newExecutorState } from "./executor.ts";
import { inContainer, shapeOf } from "./executor-shape.ts";
import type { Platform } from "./platform.ts";
import type { RpcEnv } from "./rpc/rpc-env.ts";
import { newAllocation } from "./scheduler/allocation-manager.ts";
import { type AllocatorState, newAllocator } from "./scheduler/container-allocator.ts";

const DEFAULT_INSTANCES = 2;

/** With `none`, executors are started by hand. */
export type Manager = AllocatorState["manager"] | "standalone" | "local" | "none";

export interface Launch {
  readonly name: string;
  readonly manager: Manager;
  /** Those that it does not share with the cluster. */
  readonly settings: SettingValues;
  readonly initialExecutors: number | undefined;
}

/** The manager of an application that no standalone master runs. */
export function managerWithoutMaster({ master, dynamicAllocation }: Conf): Manager {
  if (master && master.manager !== "standalone") return master.manager;
  return dynamicAllocation ? "unnamed" : "none";
}

export const localThreads = ({ master, machineCores }: Conf): number =>
  (master?.manager === "local" ? master.threads : null) ?? machineCores;

/** How many executors it asks for first. Null is as many as a standalone master will give. */
export function firstTarget(conf: Conf, { manager, initialExecutors }: Launch): number | null {
  if (conf.dynamicAllocation) return Math.max(initialTargetOf(conf), initialExecutors ?? 0);
  return initialExecutors ?? (manager === "standalone" ? null : (conf.executorInstances ?? DEFAULT_INSTANCES));
}

export function driverStateFor(cluster: Cluster, launch: Launch): DriverState {
  const { name, manager, settings } = launch;
  const platform = cluster.platformWith(settings);
  const { conf, recovery } = platform;
  const target = firstTarget(conf, launch);
  const inCluster = conf.deployMode === "cluster" && manager !== "standalone";
  const id = blockManagerId(DRIVER, inCluster ? freeDriverHost(cluster) : DRIVER, DRIVER_PORT);
  const state = newDriverState(platform, name, settings, id);
  state.diesWithHost = inCluster;
  state.containerMemory = inCluster ? driverContainer(conf) : null;
  if (conf.dynamicAllocation && manager !== "local") state.allocation = newAllocation(target ?? 0);
  if (manager === "local") addLocalExecutor(platform, state);
  else if (manager === "standalone")
    state.client = newAppClient(descriptionOf(conf, name, target), recovery.masters, conf.deployMode === "cluster");
  else if (manager !== "none") state.allocator = newAllocator(manager, inContainer(conf, shapeOf(conf)), target ?? 0);
  return state;
}

/** A driver's host is part of its block manager's id, so it is made anew once a worker has been chosen. */
export function driverStateOn(worker: RpcEnv, { platform, state }: Driver): DriverState {
  const { app, settings, client, allocation } = state;
  platform.disks.deleteLeftovers(app, DRIVER);
  return {
    ...newDriverState(platform, app, settings, blockManagerId(DRIVER, worker.host, DRIVER_PORT)),
    diesWithHost: true,
    client: client && { ...client, worker: worker.address, awaitsLaunch: false },
    allocation,
  };
}

const descriptionOf = (conf: Conf, name: string, initialExecutorLimit: number | null) => ({
  name,
  memoryPerExecutor: conf.executorMemory / MiB,
  coresPerExecutor: conf.executorCores ?? null,
  maxCores: conf.maxCores ?? null,
  initialExecutorLimit,
  driver: addressIn(name, DRIVER),
});

/** Each driver in cluster mode has a host of its own: driver, driver-2 and so on. */
function freeDriverHost({ racks }: Cluster): string {
  let host = DRIVER;
  for (let number = 2; racks.has(host); number++) host = `${DRIVER}-${number}`;
  return host;
}

/** In local mode the master's URL, and no setting, says how often a task may fail. */
function addLocalExecutor(platform: Platform, state: DriverState): void {
  const { conf } = platform;
  const { host, port } = state.blockManager.id;
  const shape = shapeOf(conf, conf.driverMemory, localThreads(conf));
  state.localExecutor = newExecutorState(platform, { app: state.app, id: DRIVER, host, port, ...shape });
  if (conf.master?.manager === "local")
    state.settings.set(SETTINGS.maxTaskFailures.key, String(conf.master.maxFailures));
}
