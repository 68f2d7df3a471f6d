import {
  type BlockId,
  isBlockId,
  isRdd,
  ownerOf,
  partitionOf,
  shuffleDataId,
  shuffleIndexId,
} from "../protocol/block-id.ts";
import {
  type BlockManagerId,
  blockManagerId,
  DRIVER,
  FALLBACK_ID,
  shuffleServiceOf,
} from "../protocol/block-manager-id.ts";
import { driverContainer } from "../protocol/container.ts";
import { placementOf, settingsOf } from "../protocol/environment.ts";
import { ofPartition } from "../protocol/lineage.ts";
import { addressIn } from "../protocol/message.ts";
import type { BlockOrigin } from "../protocol/messages/transfer.ts";
import { type BlockStatus, replicationOf, useDisk, useOffHeap, withReplication } from "../protocol/storage-level.ts";
import { TaskTable } from "../status/task-table.ts";
import { getOrInsert } from "../support/maps.ts";
import { plainSection } from "../support/snapshot.ts";
import { type Application, Cluster } from "./cluster.ts";
import type { ClusterImage, HistoryImage, NodeOf } from "./cluster-image.ts";
import { newDriverState } from "./driver.ts";
import { inContainer } from "./executor-shape.ts";
import { recordLoggedEvents } from "./logged-events.ts";
import { holderOf } from "./placement.ts";
import type { Evidence, ImportCaveat } from "./provenance.ts";
import type { BlockManager } from "./storage/block-manager.ts";
import { BlockInfo } from "./storage/block-table.ts";
import { type DiskStore, fallbackDir } from "./storage/disk-store.ts";
import { unifiedMemory } from "./storage/memory-pool.ts";
import type { ExecutorPlan } from "./workload.ts";

type HostOf = (executor: { id: string; host: string }) => string;

/** An ordinary cluster that stands where the application stood. */
export function buildCluster(image: ClusterImage, nodeOf: NodeOf | undefined): Cluster {
  const { environment, history, provenance } = image;
  const cluster = new Cluster();
  for (const [key, value] of settingsOf(environment, provenance.run.sparkVersion)) cluster.set(key, value);
  cluster.network.now = image.timeMs;
  cluster.network.cause = { by: "import" };
  const hostOf: HostOf = (executor) => nodeOf?.(executor) ?? executor.host;
  const { heap, memoryRatio } = heapOf(cluster, image);
  const app = startProcesses(cluster, image, heap, hostOf);
  for (const rdd of image.rdds) app.driver.graph.define(rdd);
  // The real processes did not start at this moment.
  cluster.journal.clear();
  if (history) {
    addHistory(app, history, hostOf);
    recordLoggedEvents(cluster, app, history.evictions);
    addMapOutputs(cluster, app, history, hostOf);
  }
  app.imported = {
    ...provenance,
    blocks: plainSection(addBlocks(app, image)),
    heap,
    memoryRatio,
    shufflesReadLater: image.history?.shufflesReadLater ?? null,
    hostsArePods: !nodeOf && environment.manager === "Kubernetes",
    caveats: [...provenance.caveats, ...caveatsOf(image, nodeOf)],
  };
  return cluster;
}

function startProcesses(
  cluster: Cluster,
  { environment, executors, provenance }: ClusterImage,
  heap: number,
  hostOf: HostOf,
): Application {
  const driver = executors.find(({ id }) => id === DRIVER);
  const driverId = driver && blockManagerId(DRIVER, hostOf(driver), driver.port);
  const own = placementOf(environment);
  const platform = cluster.platformWith(own);
  const { conf } = platform;
  // It gets no cluster manager and no dynamic allocation, which would change what is being asked about.
  const state = newDriverState(platform, provenance.run.app, own, driverId, driver?.onHeap, driver?.offHeap);
  state.ui = null;
  state.diesWithHost = conf.deployMode === "cluster";
  if (state.diesWithHost && environment.manager !== "standalone") state.containerMemory = driverContainer(conf);
  const app = cluster.startApp(state);
  for (const executor of executors.filter(({ id }) => id !== DRIVER)) {
    const { id, port, cores, onHeap: memory, offHeap } = executor;
    const shape = { cores, memory, offHeap, heap };
    const sized = conf.master ? inContainer(conf, shape) : shape;
    cluster.startExecutor({ app: app.name, id, host: hostOf(executor), port, ...sized });
  }
  cluster.network.settle();
  return app;
}

function* caveatsOf({ executors, environment }: ClusterImage, nodeOf: NodeOf | undefined): Iterable<ImportCaveat> {
  const unmapped = executors.filter((executor) => executor.id !== DRIVER && nodeOf?.(executor) === undefined);
  if (nodeOf && unmapped.length > 0) yield { kind: "unmapped-hosts", names: unmapped.map(({ host }) => host) };
  if (environment.unusable.length > 0) yield { kind: "unusable-settings", names: environment.unusable };
}

/** A JVM keeps some of its heap for itself, so real executors have less unified memory than Spark's formula gives. */
function heapOf(
  { conf }: Cluster,
  { environment, history, executors }: ClusterImage,
): { heap: number; memoryRatio: number } {
  const isLocal = environment.manager === "local";
  const heap = isLocal ? conf.driverMemory : conf.executorMemory;
  const all = [
    ...executors,
    ...(history?.workload ?? []).flatMap((step) => (step.step === "add" ? step.executor : [])),
  ];
  const ratio =
    (all.find(({ id }) => (id === DRIVER) === isLocal)?.onHeap ?? 0) / unifiedMemory(heap, conf.memoryFraction);
  // Beyond this range the heap was set in a way that the settings do not show.
  return { heap, memoryRatio: ratio > 0.5 && ratio <= 1.001 ? ratio : 1 };
}

function addHistory(app: Application, { status, shuffles, computed, workload }: HistoryImage, hostOf: HostOf): void {
  const { driver } = app;
  driver.continueFrom(status);
  for (const shuffle of shuffles) driver.graph.defineShuffle(shuffle);
  for (const [rdd, partitions] of computed)
    for (const partition of partitions) driver.graph.computed({ rdd, partition, use: "computed" }, true);
  for (const executor of driver.status.executors.all()) {
    const { id, removed, removeReason } = executor;
    if (removed === null || id === DRIVER || app.executors.has(id)) continue;
    const why = `was removed: ${removeReason ?? "the log gives no reason"}`;
    app.departed.set(id, { time: removed.timeMs, host: hostOf(executor), exitCode: -1, why });
  }
  for (const [id, endMs] of new TaskTable(status.tasks).latestEnds()) {
    const data = driver.backend.executors.get(id);
    if (data) data.idleSince = endMs;
  }
  app.workload = plainSection(
    workload.map((step) =>
      step.step === "add" ? { ...step, executor: { ...step.executor, host: hostOf(step.executor) } } : step,
    ),
  );
}

function addBlocks(app: Application, { executors, provenance, history }: ClusterImage): Map<BlockId, Evidence> {
  const { driver } = app;
  const evidence = new Map<BlockId, Evidence>();
  const observed = provenance.source === "rest" || provenance.blockUpdatesLogged;
  const origin: BlockOrigin = { how: observed ? "imported" : "inferred" };
  const lacksSize = (block: BlockId): boolean => history?.unsized.has(block) === true;
  for (const { id, blocks, remainingMem } of executors) {
    const manager = holderOf(app, id)?.blockManager;
    const info = driver.directory.infos.get(id);
    if (manager === undefined || info === undefined) continue;
    for (const [block, status] of blocks) {
      if (!isBlockId(block)) continue;
      store(manager, app, block, status, origin);
      driver.directory.update(info, block, status);
      evidence.set(block, lacksSize(block) ? "unsized" : observed ? "observed" : "inferred");
    }
    info.remainingMem = remainingMem ?? info.remainingMem;
    const memory = [...blocks.keys()].some(lacksSize) ? null : manager.storageUsed;
    if (blocks.size > 0) manager.record({ type: "imported-blocks", blocks: blocks.size, memory });
  }
  return evidence;
}

/** Straight into the store: it was there, whatever the rules of a put would say now. */
function store(
  { table, state, disk }: BlockManager,
  { driver }: Application,
  block: BlockId,
  { storageLevel, memSize, diskSize }: BlockStatus,
  origin: BlockOrigin,
): void {
  const rdd = isRdd(block) ? driver.graph.rdds.get(ownerOf(block)) : undefined;
  const onDisk = useDisk(storageLevel);
  const asked = rdd?.level && (!onDisk || useDisk(rdd.level)) ? rdd.level : storageLevel;
  const known = (values: readonly number[] | null | undefined): number =>
    ofPartition(values ?? [], rdd ? partitionOf(block) : 0);
  const size = onDisk ? known(rdd?.sizes) || diskSize : memSize;
  const info = new BlockInfo(
    block,
    withReplication(asked, replicationOf(storageLevel)),
    size,
    onDisk ? diskSize : known(rdd?.diskSizes) || size,
    known(rdd?.records),
    origin,
    0,
    replicationOf(asked),
  );
  table.add(info);
  if (onDisk) return disk.put(block, diskSize);
  const pool = useOffHeap(asked) ? state.offHeap : state.onHeap;
  table.orderOf(info.level).append(info);
  pool.storageUsed += size;
  pool.storagePoolSize = Math.max(pool.storagePoolSize, pool.storageUsed);
}

function addMapOutputs(cluster: Cluster, app: Application, { outputs }: HistoryImage, hostOf: HostOf): void {
  const places = new Map<ExecutorPlan, { location: BlockManagerId; disk: DiskStore }>();
  const placeOf = (executor: ExecutorPlan): { location: BlockManagerId; disk: DiskStore } => {
    const { id, port } = executor;
    const manager = holderOf(app, id)?.blockManager;
    if (manager) return { location: manager.shuffleServerId, disk: manager.disk };
    if (id === FALLBACK_ID.executorId)
      return {
        location: FALLBACK_ID,
        disk: cluster.disks.open(cluster.disks.create(app.name, FALLBACK_ID.host, fallbackDir(app.name))),
      };
    // Its executor has gone, and the host's shuffle service has the files.
    const host = hostOf(executor);
    const dir = cluster.disks.create(app.name, host);
    cluster.serviceOn(host).state.localDirs.set(addressIn(app.name, id), dir);
    return { location: shuffleServiceOf(blockManagerId(id, host, port)), disk: cluster.disks.open(dir) };
  };
  for (const { shuffleId, mapId, executor, size } of outputs) {
    const { disk, location } = getOrInsert(places, executor, () => placeOf(executor));
    disk.put(shuffleDataId(shuffleId, mapId), size);
    disk.put(shuffleIndexId(shuffleId, mapId), 0);
    app.driver.mapOutputs.register(shuffleId, mapId, { location, size });
  }
}
