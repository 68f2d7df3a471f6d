// Why an application has the executors that it has, and no more.

import type { Application, Cluster } from "../cluster/cluster.ts";
import type { Master } from "../cluster/deploy/master.ts";
import type { ApplicationInfo } from "../cluster/deploy/master-state.ts";
import { leaderOf } from "../cluster/deploy/operator.ts";
import { coreCapOf, leastExecutor, type Size } from "../cluster/deploy/placement.ts";
import type { ClusterEvent } from "../cluster/happenings.ts";
import type { AllocatorState } from "../cluster/scheduler/container-allocator.ts";
import { SETTINGS } from "../protocol/settings.ts";
import { isImport } from "./evidence.ts";
import { type Resource, type Shortage, shortageOn } from "./room.ts";

export type WaitingFor = Resource | "limit" | "master" | null;

/** What keeps a master from granting anything to this application or on this worker. */
export type MasterTrouble =
  | { readonly kind: "no-leader" }
  | { readonly kind: "recovering" | "paused" | "unregistered" | "forgotten" | "unscheduled"; readonly master: string };

/** A bound that the application has reached. */
export type Limit =
  | {
      readonly kind: "core-cap";
      readonly setting: string;
      readonly cap: number;
      readonly granted: number;
      readonly step: number;
    }
  /** `setting` is null if a command or a flag of blockctl's gave the total. */
  | { readonly kind: "executor-cap"; readonly setting: string | null; readonly cap: number }
  /** Dynamic allocation's. `raisedAt` is null if its tasks need no more. */
  | { readonly kind: "target"; readonly target: number; readonly raisedAt: number | null }
  | { readonly kind: "driver-cap"; readonly cap: number };

/** What stands between an application and one more executor. */
export type Obstacle =
  | MasterTrouble
  | Limit
  | { readonly kind: "ended"; readonly why: string }
  | { readonly kind: "local" | "imported" | "by-hand" | "driver-starting" }
  | { readonly kind: "shortage"; readonly shortage: Shortage; readonly absentWorkers: string[] }
  | {
      readonly kind: "containers-starting";
      readonly manager: AllocatorState["manager"];
      readonly containers: number;
      readonly firstAt: number;
    }
  | { readonly kind: "narrow-executors"; readonly cores: number; readonly taskCpus: number };

export interface AppStanding {
  readonly app: string;
  readonly waitingFor: WaitingFor;
  /** Whether it is the driver, and not an executor, that the obstacle keeps from starting. */
  readonly awaitsDriver: boolean;
  /** Those that have registered with the driver, and their cores. */
  readonly executors: number;
  readonly cores: number;
  /** Those that a master has granted, and that have not registered. */
  readonly unregistered: number;
  readonly pendingTasks: number;
  readonly obstacle: Obstacle;
}

export function standingOf(cluster: Cluster, app: Application): AppStanding {
  const { name, driver } = app;
  const registered = driver.env.alive
    ? driver.backend.launchedExecutors().filter(([id]) => driver.backend.isActive(id))
    : [];
  const granted = [...(leaderOf(cluster)?.activeApp(name)?.executors.keys() ?? [])];
  const facts = {
    app: name,
    awaitsDriver: driver.awaitsLaunch,
    executors: registered.length,
    cores: registered.reduce((sum, [, { totalCores }]) => sum + totalCores, 0),
    unregistered: granted.filter((id) => !driver.backend.executors.get(String(id))?.launched).length,
    pendingTasks: driver.env.alive ? driver.tasks.pendingTasks : 0,
  };
  const widest = registered.reduce((most, [, { totalCores }]) => Math.max(most, totalCores), 0);
  const { taskCpus } = app.conf;
  const isTooNarrow = registered.length > 0 && widest < taskCpus;
  const obstacle: Obstacle = isTooNarrow
    ? { kind: "narrow-executors", cores: widest, taskCpus }
    : obstacleOf(cluster, app);
  const isStarved = facts.executors + facts.unregistered === 0 || facts.pendingTasks > 0;
  return {
    ...facts,
    obstacle,
    waitingFor: waitingFor(obstacle, facts.pendingTasks > 0, isStarved, asksForMore(cluster, app)),
  };
}

/** An application that has executors, no queue and all that it named waits for nothing, though it may take more. */
function waitingFor(obstacle: Obstacle, hasQueue: boolean, isStarved: boolean, asksForMore: boolean): WaitingFor {
  switch (obstacle.kind) {
    case "ended":
    case "imported":
    case "driver-starting":
      return null;
    case "narrow-executors":
      return "cores";
    case "containers-starting":
      return "master";
    case "shortage":
      return isStarved || asksForMore ? obstacle.shortage.of : null;
    case "local":
    case "target":
      return hasQueue ? "limit" : null;
    case "core-cap":
    case "executor-cap":
    case "driver-cap":
      return isStarved ? "limit" : null;
    case "by-hand":
    case "no-leader":
    case "recovering":
    case "paused":
    case "unregistered":
    case "forgotten":
    case "unscheduled":
      return isStarved || asksForMore ? "master" : null;
  }
}

/** Whether it has named a number of executors or cores, and has less. */
function asksForMore(cluster: Cluster, { name, conf, driver, executors }: Application): boolean {
  const description = driver.state.client?.description;
  if (description === undefined) return false;
  const listed = leaderOf(cluster)?.activeApp(name)?.executorLimit;
  const target = driver.allocation?.target ?? listed ?? description.initialExecutorLimit ?? Infinity;
  const cores = [...executors.values()].reduce((sum, { state }) => sum + state.spec.cores, 0);
  const cap = coreCapOf(description, conf);
  const isBelowBoth = executors.size < target && cores + leastExecutor(description).cores <= cap;
  return isBelowBoth && Math.min(target, cap) < Infinity;
}

function obstacleOf(cluster: Cluster, app: Application): Obstacle {
  const { state, localExecutor, client, allocator } = app.driver;
  if (state.ended !== null) return { kind: "ended", why: state.ended };
  if (isImport(app)) return { kind: "imported" };
  if (localExecutor) return { kind: "local" };
  if (allocator) return inContainers(app, allocator.state);
  if (client === undefined) return { kind: "by-hand" };
  const leader = leaderOf(cluster);
  if (leader === undefined) return { kind: "no-leader" };
  return troubleOf(leader) ?? (app.driver.awaitsLaunch ? beforeDriver(leader, app) : underMaster(leader, app));
}

export function troubleOf({ env, state }: Master): MasterTrouble | undefined {
  if (env.state.paused) return { kind: "paused", master: env.node };
  return state.status === "RECOVERING" ? { kind: "recovering", master: env.node } : undefined;
}

function inContainers(app: Application, { manager, pending, target }: AllocatorState): Obstacle {
  const [firstAt] = pending;
  if (firstAt !== undefined) return { kind: "containers-starting", manager, containers: pending.length, firstAt };
  const isSetting = target === (app.conf.executorInstances ?? target);
  return (
    allocationLimit(app) ?? {
      kind: "executor-cap",
      setting: isSetting ? SETTINGS.executorInstances.key : null,
      cap: target,
    }
  );
}

function beforeDriver(leader: Master, { name }: Application): Obstacle {
  const master = leader.env.node;
  const driver = leader.drivers.byId.get(name);
  if (driver?.state === "RUNNING") return { kind: "driver-starting" };
  if (driver?.state !== "SUBMITTED") return { kind: "forgotten", master };
  if (leader.drivers.isAtLimit) return { kind: "driver-cap", cap: leader.platform.conf.maxDrivers as number };
  return lackOfRoom(leader, driver);
}

function underMaster(leader: Master, app: Application): Obstacle {
  const master = leader.env.node;
  const info = leader.activeApp(app.name);
  if (info) return limitReached(app, info) ?? lackOfRoom(leader, leastExecutor(info.description));
  const { master: known, worker } = app.driver.state.client ?? {};
  if (known !== null) return { kind: "forgotten", master };
  return worker === null ? { kind: "unregistered", master } : { kind: "driver-starting" };
}

export function limitReached(
  app: Application,
  { description, coresGranted, executors, executorLimit }: ApplicationInfo,
): Limit | undefined {
  const cap = coreCapOf(description, app.conf);
  const step = leastExecutor(description).cores;
  const setting = (description.maxCores === null ? SETTINGS.defaultCores : SETTINGS.maxCores).key;
  if (coresGranted + step > cap) return { kind: "core-cap", setting, cap, granted: coresGranted, step };
  if (executors.size < executorLimit) return undefined;
  return allocationLimit(app) ?? { kind: "executor-cap", setting: null, cap: executorLimit };
}

function allocationLimit({ conf, driver: { allocation } }: Application): Limit | undefined {
  if (allocation === undefined) return undefined;
  const { target, addAt } = allocation.state;
  if (target >= (conf.maxExecutors ?? Infinity))
    return { kind: "executor-cap", setting: SETTINGS.maxExecutors.key, cap: target };
  return { kind: "target", target, raisedAt: allocation.maxNeeded() > target && addAt < Infinity ? addAt : null };
}

function lackOfRoom(leader: Master, size: Size): Obstacle {
  const workers = [...leader.state.workers.values()];
  const shortage = shortageOn(
    leader,
    workers.filter(({ state }) => state === "ALIVE"),
    size,
  );
  if (shortage === undefined) return { kind: "unscheduled", master: leader.env.node };
  const absentWorkers = workers.filter(({ state }) => state !== "ALIVE").map(({ workerId }) => workerId);
  return { kind: "shortage", shortage, absentWorkers };
}

/** What its master and its dynamic allocation have decided, and the comings and goings of its processes. */
export const eventsOfApp = ({ journal }: Cluster, { name }: Application): ClusterEvent[] =>
  journal.since(0).filter(({ app, what }) => {
    if (app === name) return ["target-changed", "released", "exited", "ExecutorAdded"].includes(what.type);
    return "appId" in what && what.appId === name;
  });
