// How a block or an executor came to be as it is.

import { type Application, Cluster, type Departure } from "../cluster/cluster.ts";
import { Executor } from "../cluster/executor.ts";
import { blockOf, type ClusterEvent, eventNameOf } from "../cluster/happenings.ts";
import { holderOf, listedAt, readableSize } from "../cluster/placement.ts";
import { isUnsized } from "../cluster/provenance.ts";
import { type Lease, leaseOf } from "../cluster/scheduler/lease.ts";
import { BlockInfo } from "../cluster/storage/block-table.ts";
import { isLoopDone, type MigrationLoop } from "../cluster/storage/decommissioner.ts";
import { dataFileOf } from "../cluster/storage/shuffle-files.ts";
import { type BlockId, isRdd, isShuffle, ownerOf } from "../protocol/block-id.ts";
import { executorTimeoutOf } from "../protocol/settings.ts";
import { type Figure, isImport } from "./evidence.ts";
import { locationNames } from "./order.ts";

export interface Copy {
  executor: string;
  where: string;
  size: Figure;
  origin: BlockInfo["origin"];
  moves: number;
}

export interface BlockHistory {
  block: string;
  readable: boolean;
  at: string[];
  copies: Copy[];
  /** How often decommissioning has moved it. */
  moves: number;
  events: ClusterEvent[];
}

export const eventsOf = ({ journal }: Cluster, app: Application): ClusterEvent[] =>
  journal.since(0).filter((event) => event.app === app.name);

export function whyBlock(cluster: Cluster, app: Application, id: BlockId): BlockHistory {
  const block = isShuffle(id) ? dataFileOf(id) : id;
  const at = locationNames(listedAt(app, block));
  const events = storyOf(block, eventsOf(cluster, app));
  // Looking in every store would decode them all, so only the holders that something points to are asked.
  const candidates = new Set([...at, ...events.map(({ node }) => node)]);
  const copies = [...candidates].flatMap((executor) => copyOn(app, executor, block) ?? []);
  const moves = isShuffle(block)
    ? events.filter(({ what }) => eventNameOf(what) === "migrated").length
    : Math.max(0, ...copies.map((copy) => copy.moves));
  return { block, readable: readableSize(cluster, app, block) !== undefined, at, copies, moves, events };
}

function copyOn(app: Application, executor: string, block: BlockId): Copy | undefined {
  const holder = holderOf(app, executor);
  const info = holder?.blockManager.state.blocks.read.entries.get(block);
  if (info === undefined) return undefined;
  const { inMemory, origin, moves } = info;
  const size = inMemory ? info.size : info.diskSize;
  return { executor, where: inMemory ? "memory" : "disk", size: isUnsized(app, block) ? null : size, origin, moves };
}

/** The events that name the block, and those that took it away along with others. */
function storyOf(block: BlockId, events: readonly ClusterEvent[]): ClusterEvent[] {
  const holders = new Set<string>();
  const stored = new Set<string>();
  return events.filter(({ node, what }) => {
    const name = eventNameOf(what);
    if (what.type === "BlockUpdated") {
      // Most reports only echo a store; one that does not is all there is to tell.
      if (what.block !== block || stored.has(node)) return false;
      holders.add(node);
      return true;
    }
    if (blockOf(what) === block) {
      stored.add(node);
      const dropped = name === "removed" || name === "migrated" || (what.type === "evicted" && !what.toDisk);
      if (dropped) holders.delete(node);
      else if (name === "stored" || name === "map-output") holders.add(node);
      return true;
    }
    if (what.type === "UnpersistRDD") {
      const tookCopies = isRdd(block) && what.rddId === ownerOf(block) && holders.size > 0;
      if (tookCopies) holders.clear();
      return tookCopies;
    }
    if (name === "exited") return holders.delete(node);
    return ["expired", "SparkListenerBlockManagerRemoved", "reregistered"].includes(name) && holders.has(node);
  });
}

/** What decides how long a running executor stays. */
export type Tenure =
  | { kind: "unmanaged" | "static" | "kill-requested" }
  | { kind: "leased"; lease: Lease; timedOut: boolean; imported: boolean };

export interface RunningExecutor {
  kind: "running";
  host: string;
  paused: boolean;
  /** Null once the driver has removed it. */
  heard: { lastSeenMs: number; expiresAfterMs: number } | null;
  /** With the migration loops that still keep it. */
  decommissioning: { sinceMs: number; loops: MigrationLoop[] } | null;
  tenure: Tenure;
  waits: { doing: string; awaited: string }[];
}

export interface ExecutorHistory {
  executor: string;
  listed: boolean;
  process: { kind: "driver" } | { kind: "gone"; departure: Departure } | RunningExecutor;
  lease: Lease | undefined;
  events: ClusterEvent[];
}

/** `id` is the driver's, or that of an executor that is running or has departed. */
export function whyExecutor(cluster: Cluster, app: Application, id: string): ExecutorHistory {
  const lease = currentLease(app, id);
  return {
    executor: id,
    listed: app.driver.directory.infos.has(id),
    process: processOf(cluster, app, id, lease),
    lease,
    events: eventsOf(cluster, app).filter(({ node, what }) => node === id && what.type !== "BlockUpdated"),
  };
}

function processOf(
  cluster: Cluster,
  app: Application,
  id: string,
  lease: Lease | undefined,
): ExecutorHistory["process"] {
  const departure = app.departed.get(id);
  if (departure) return { kind: "gone", departure };
  const executor = app.executors.get(id);
  if (executor === undefined) return { kind: "driver" };
  const { env, state } = executor;
  const lastSeenMs = app.driver.backend.executors.get(id)?.lastSeenMs ?? null;
  const sinceMs = state.decommissioningSince;
  return {
    kind: "running",
    host: env.host,
    paused: env.state.paused,
    heard: lastSeenMs === null ? null : { lastSeenMs, expiresAfterMs: lastSeenMs + executorTimeoutOf(app.conf) },
    decommissioning: sinceMs === null ? null : { sinceMs, loops: unfinishedLoops(executor) },
    tenure: tenureOf(cluster, app, id, lease),
    waits: env.fibers.map(({ name, awaited }) => ({ doing: name, awaited })),
  };
}

function unfinishedLoops({ state }: Executor): MigrationLoop[] {
  const loops = state.blockManager.migration?.loops;
  return (["rdd", "shuffle"] as const).filter((name) => loops && !isLoopDone(loops[name]));
}

function tenureOf({ network }: Cluster, app: Application, id: string, lease: Lease | undefined): Tenure {
  const { backend, clusterManager, allocation } = app.driver;
  if (backend.executors.get(id)?.pendingToRemove) return { kind: "kill-requested" };
  if (lease) return { kind: "leased", lease, timedOut: lease.until <= network.now, imported: isImport(app) };
  return { kind: clusterManager && !allocation ? "static" : "unmanaged" };
}

function currentLease(app: Application, id: string): Lease | undefined {
  const { conf, driver } = app;
  const executor = driver.backend.executors.get(id);
  const allocates = driver.allocation !== undefined || (isImport(app) && conf.dynamicAllocation);
  return allocates && executor && driver.backend.isActive(id) ? leaseOf(driver, id, executor) : undefined;
}
