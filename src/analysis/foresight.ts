// What killing some executors or hosts would lose, read off the copies of blocks with nothing run.
// A block is lost if all its readable copies die. Wherever more could happen than that, the answer is left to a copy.

import { type Application, Cluster } from "../cluster/cluster.ts";
import { leaderOf } from "../cluster/deploy/operator.ts";
import { Executor } from "../cluster/executor.ts";
import { hostsInRack } from "../cluster/fleet.ts";
import { listedAt, managerAt, readableSize, realSizeAt, type Touched } from "../cluster/placement.ts";
import type { ExecutorData } from "../cluster/scheduler/scheduler-backend.ts";
import type { BlockInfo } from "../cluster/storage/block-table.ts";
import type { LocalDir } from "../cluster/storage/disk-store.ts";
import { maxStorage } from "../cluster/storage/memory-pool.ts";
import { dataFileOf } from "../cluster/storage/shuffle-files.ts";
import { MOST_OVERESTIMATE } from "../cluster/storage/size-tracker.ts";
import { type BlockId, isRdd, isShuffle, isStream } from "../protocol/block-id.ts";
import { type BlockManagerId, isShuffleService } from "../protocol/block-manager-id.ts";
import { useMemory, useOffHeap } from "../protocol/storage-level.ts";
import { hasOldBehaviour } from "../protocol/versions.ts";
import { getOrInsert } from "../support/maps.ts";
import { reportLosses } from "./losses.ts";
import type { Readable } from "./recompute.ts";
import { type Damage, luckyBlocks } from "./what-if.ts";

export type Unit = "executor" | "host" | "rack";

/** The processes and disks that die together. */
interface Casualties {
  readonly executors: ReadonlySet<Executor>;
  readonly hosts: ReadonlySet<string>;
}

/** Gives undefined for a loss that has to be tried. Over all the units of a kind, it looks at each store once. */
export function foresight(cluster: Cluster, app: Application, unit: Unit): (lost: string) => Damage | undefined {
  if (!isQuiet(cluster) || !isDeploymentSteady(cluster)) return () => undefined;
  const seer = new Seer(cluster);
  return (lost) => {
    if (unit === "executor")
      return seer.damageOf({ executors: new Set([app.executors.get(lost) as Executor]), hosts: new Set() });
    return seer.damageOf(seer.onHosts(unit === "host" ? [lost] : hostsInRack(cluster, lost)));
  };
}

/** Nothing is under way, due or faulty, and nobody is tracing the messages that a kill would send. */
function isQuiet({ network, apps }: Cluster): boolean {
  if (!network.isCalm || network.probe) return false;
  const saved = network.save();
  if (saved === undefined || saved.timers.some(({ at }) => at <= network.now)) return false;
  if ([...network.processes.values()].some(({ state }) => state.paused)) return false;
  const isLeaving = ({ decommissioning, pendingToRemove, pendingLossReason }: ExecutorData): boolean =>
    decommissioning || pendingToRemove || pendingLossReason;
  return [...apps.values()].every(
    ({ driver }) => driver.dag.jobs.length === 0 && ![...driver.backend.executors.values()].some(isLeaving),
  );
}

/** A cluster manager then answers a loss only with new executors, which hold nothing that could be lost. */
function isDeploymentSteady(cluster: Cluster): boolean {
  const { masters, workers, apps } = cluster;
  // Dynamic allocation answers a loss with a review, which may release other executors.
  if ([...apps.values()].some(({ driver }) => driver.env.alive && driver.allocator && driver.allocation)) return false;
  if (masters.size + workers.size === 0) return true;
  const leader = leaderOf(cluster);
  if (leader?.state.status !== "ALIVE") return false;
  // A worker's loss takes the map outputs of the host that it is listed on.
  if (leader.liveWorkers().some(({ workerId, host }) => workers.get(workerId)?.env.host !== host)) return false;
  return [...apps.values()].every(({ name, driver, executors, departed }) => {
    const record = leader.activeApp(name);
    if (record === undefined) return true;
    const hasTakenNewId = [...executors.keys(), ...departed.keys()].some((id) => Number(id) >= record.nextExecutorId);
    return driver.allocation === undefined && !hasTakenNewId;
  });
}

class Seer {
  /** Both are in the order in which a kill comes to them, which decides the block that a shared parent is charged to. */
  private readonly executors: Executor[];
  private readonly dirs: LocalDir[];
  private readonly leastRoom = new Map<Application, { onHeap: number; offHeap: number }>();

  constructor(private readonly cluster: Cluster) {
    this.executors = [...cluster.apps.values()].flatMap((app) => [...app.executors.values()]);
    this.dirs = [...cluster.disks.state.dirs.values()];
  }

  onHosts(names: readonly string[]): Casualties {
    const hosts = new Set(names);
    return { executors: new Set(this.executors.filter(({ env }) => hosts.has(env.host))), hosts };
  }

  damageOf(casualties: Casualties): Damage | undefined {
    if (this.upsetsMaster(casualties) || this.endsApplication(casualties)) return undefined;
    const { cluster } = this;
    const touched: Touched[] = [];
    const lost: Touched[] = [];
    const lostByApp = new Map<Application, Set<BlockId>>();
    for (const [app, blocks] of this.blocksOn(casualties)) {
      const toRestore: BlockId[] = [];
      for (const block of blocks) {
        const listed = listedAt(app, block);
        const real = listed.filter((at) => realSizeAt(cluster, app, at, block) !== undefined);
        // The driver would ask a holder that has no copy to make more.
        if (isRdd(block) && real.length < listed.length) return undefined;
        const survivors = real.filter((at) => !dies(app, at, casualties));
        const each = { app, block, listedBefore: listed.length, sizeBefore: readableSize(cluster, app, block) };
        touched.push(each);
        if (real.length === survivors.length) continue;
        if (survivors.length > 0) toRestore.push(block);
        else {
          lost.push(each);
          getOrInsert(lostByApp, app, () => new Set()).add(block);
        }
      }
      if (this.mayEvict(app, toRestore)) return undefined;
    }
    const isReadable: Readable = (app, block) =>
      !lostByApp.get(app)?.has(block) && readableSize(cluster, app, block) !== undefined;
    return {
      losses: reportLosses(cluster, lost, isReadable),
      lucky: luckyBlocks(cluster, [...casualties.executors], touched, isReadable),
    };
  }

  /** A new leader, an application that runs out of retries, and a worker lost from a driver's own host. */
  private upsetsMaster({ executors, hosts }: Casualties): boolean {
    const { masters, apps, conf } = this.cluster;
    if ([...masters.values()].some(({ env }) => hosts.has(env.host))) return true;
    const managed = leaderOf(this.cluster)?.activeApps() ?? [];
    return managed.some(({ description, retryCount }) => {
      const driver = apps.get(description.name)?.driver;
      const mayFail = conf.maxExecutorRetries >= 0 && retryCount + executors.size >= conf.maxExecutorRetries;
      return mayFail || driver === undefined || hosts.has(driver.env.host);
    });
  }

  private endsApplication({ executors, hosts }: Casualties): boolean {
    return [...this.cluster.apps.values()].some(({ driver: { allocator, env, state } }) => {
      if (!env.alive) return false;
      return hosts.size > 0 ? state.diesWithHost && hosts.has(env.host) : allocator?.wouldGiveUp(executors.size);
    });
  }

  /** The RDD blocks, stream blocks and map outputs that the casualties hold, or are listed as holding. */
  private blocksOn({ executors, hosts }: Casualties): Map<Application, Set<BlockId>> {
    const found = new Map<Application, Set<BlockId>>();
    const add = (name: string, files: Iterable<BlockId>): void => {
      const app = this.cluster.apps.get(name);
      if (!app?.driver.env.alive) return;
      const blocks = getOrInsert(found, app, () => new Set());
      for (const file of files) {
        if (isRdd(file) || isStream(file)) blocks.add(file);
        else if (isShuffle(file)) blocks.add(dataFileOf(file));
      }
    };
    if (hosts.size > 0) for (const { app, host, files } of this.dirs) if (hosts.has(host)) add(app, files.read.keys());
    for (const { id, blockManager } of executors) {
      const { app, state, disk } = blockManager;
      add(app, state.blocks.read.entries.keys());
      add(app, disk.blocks());
      add(app, this.cluster.apps.get(app)?.driver.directory.infos.get(id)?.blocks.read.keys() ?? []);
    }
    return found;
  }

  /** Whether restoring these blocks' replicas could evict anything, even if all went to the fullest executor. */
  private mayEvict(app: Application, blocks: readonly BlockId[]): boolean {
    const { proactiveReplication, sparkVersion, unrollThreshold, unrollGrowthFactor } = app.conf;
    const restores = proactiveReplication ?? !hasOldBehaviour(sparkVersion, "noProactiveReplication");
    if (!restores) return false;
    // Copies of one block can differ in level and size, and any of them may be the one that is sent.
    const copiesOf = (block: BlockId, offHeap: boolean): BlockInfo[] =>
      listedAt(app, block)
        .flatMap((at) => managerAt(app, at)?.state.blocks.read.entries.get(block) ?? [])
        .filter(({ level }) => useMemory(level) && useOffHeap(level) === offHeap);
    // Unrolling a block reserves more than its size for a moment.
    const excessOf = ({ size, records }: BlockInfo): number =>
      records > 0 ? size * (MOST_OVERESTIMATE * unrollGrowthFactor - 1) : 0;
    const exceeds = (offHeap: boolean, room: number): boolean => {
      const all = blocks.map((block) => copiesOf(block, offHeap)).filter((copies) => copies.length > 0);
      const reserve = all.flat().reduce((most, copy) => Math.max(most, excessOf(copy)), unrollThreshold);
      const needed = all.reduce((sum, copies) => sum + Math.max(...copies.map(({ size }) => size)), reserve);
      return all.length > 0 && needed > room;
    };
    const room = getOrInsert(this.leastRoom, app, () => leastRoomIn(app));
    return exceeds(false, room.onHeap) || exceeds(true, room.offHeap);
  }
}

/** What is at a shuffle service, or in the fallback storage, lasts as long as its host. */
function dies(app: Application, at: BlockManagerId, { executors, hosts }: Casualties): boolean {
  if (isShuffleService(at)) return hosts.has(at.host);
  const executor = app.executors.get(at.executorId);
  return executor !== undefined && executors.has(executor);
}

/** The driver gets no replicas, but it may read a block of its own back into memory to send it. */
function leastRoomIn({ driver, executors }: Application): { onHeap: number; offHeap: number } {
  const holdsRdds = [...driver.blockManager.state.blocks.read.entries.keys()].some(isRdd);
  const holders = holdsRdds ? [driver, ...executors.values()] : [...executors.values()];
  const least = (mode: "onHeap" | "offHeap"): number =>
    holders.reduce(
      (room, { blockManager: { state } }) => Math.min(room, maxStorage(state[mode]) - state[mode].storageUsed),
      Infinity,
    );
  return { onHeap: least("onHeap"), offHeap: least("offHeap") };
}
