import type { NodeOf } from "../io/pod-nodes.ts";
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
import { ofPartition } from "../protocol/lineage.ts";
import { addressIn } from "../protocol/message.ts";
import { SETTINGS } from "../protocol/settings.ts";
import { type BlockStatus, replicationOf, useDisk, useOffHeap, withReplication } from "../protocol/storage-level.ts";
import { plainSection } from "../support/snapshot.ts";
import { count, some } from "../support/text.ts";
import { formatSize } from "../support/units.ts";
import { type Application, Cluster } from "./cluster.ts";
import { newDriverState } from "./driver.ts";
import type { Recorded, RecordedExecutor } from "./recorded.ts";
import type { BlockManager } from "./storage/block-manager.ts";
import { BlockInfo } from "./storage/block-table.ts";
import { type DiskStore, fallbackDir } from "./storage/disk-store.ts";
import { unifiedMemory } from "./storage/memory-pool.ts";
import type { Evidence } from "./workload.ts";

/** An ordinary cluster that stands where the application stood. */
export function buildCluster(recorded: Recorded, nodeOf: NodeOf | undefined): Cluster {
  const { facts, settings } = recorded;
  const cluster = new Cluster();
  for (const [key, value] of settings.values) cluster.set(key, value);
  cluster.network.now = recorded.timeMs;
  cluster.network.cause = "the import";
  const hostOf = (executor: { id: string; host: string }): string => nodeOf?.(executor) ?? executor.host;
  const driver = recorded.executors.find(({ id }) => id === DRIVER);
  const state = newDriverState(
    cluster,
    facts.app,
    driver && blockManagerId(DRIVER, hostOf(driver), driver.port),
    driver?.onHeap,
    driver?.offHeap,
  );
  // No cluster manager is there to act on it, and releasing executors would change what is being asked about.
  state.allocation = null;
  const app = cluster.startApp(state);
  const executors = recorded.executors.filter(({ id }) => id !== DRIVER);
  const { heap, memoryRatio } = heapOf(cluster, recorded);
  for (const executor of executors) {
    const { id, port, cores, onHeap: memory, offHeap } = executor;
    cluster.startExecutor({ app: app.name, id, host: hostOf(executor), port, cores, memory, offHeap, heap });
  }
  cluster.network.settle();
  for (const { id, host, timeMs, reason } of recorded.departed)
    app.departed.set(id, { time: timeMs, host: hostOf({ id, host }), exitCode: -1, why: `was removed: ${reason}` });

  addEvictions(cluster, app, recorded);
  addJobs(app, recorded);
  // An executor whose tasks are no longer kept counts as idle since the import, which is the latest it can be.
  for (const { executor, endMs } of recorded.tasks) {
    const data = app.driver.backend.executors.get(executor);
    if (data && endMs !== null) data.idleSince = endMs;
  }
  const evidence = addBlocks(app, recorded);
  addMapOutputs(cluster, app, recorded, hostOf);
  app.workload = plainSection(
    recorded.workload.map((step) =>
      step.step === "add" ? { ...step, executor: { ...step.executor, host: hostOf(step.executor) } } : step,
    ),
  );
  const unmapped = executors.filter((executor) => nodeOf?.(executor) === undefined);
  const notes = [...facts.notes];
  if (nodeOf && unmapped.length > 0)
    notes.push(
      `--nodes names no node for ${count(unmapped.length, "executor")} (${some(
        unmapped.map(({ host }) => host),
        3,
      )}), so each counts as a host of its own.`,
    );
  if (settings.unusable.length > 0)
    notes.push(`blockctl cannot follow the application's value of ${some(settings.unusable)}, and uses the default.`);
  app.imported = {
    ...facts,
    blocks: plainSection(evidence),
    heap,
    memoryRatio,
    notes,
    hostsArePods: !nodeOf && settings.manager === "Kubernetes",
  };
  return cluster;
}

/** A JVM keeps some of its heap for itself, so real executors have less unified memory than Spark's formula gives. */
function heapOf({ conf }: Cluster, { settings, workload, executors }: Recorded): { heap: number; memoryRatio: number } {
  const isLocal = settings.manager === "local";
  const heap = isLocal ? SETTINGS.executorMemory.parse(settings.driverMemory ?? "1g") : conf.executorMemory;
  const all = [...executors, ...workload.flatMap((step) => (step.step === "add" ? step.executor : []))];
  const ratio =
    (all.find(({ id }) => (id === DRIVER) === isLocal)?.onHeap ?? 0) / unifiedMemory(heap, conf.memoryFraction);
  // Beyond this range the heap was set in a way that the settings do not show.
  return { heap, memoryRatio: ratio > 0.5 && ratio <= 1.001 ? ratio : 1 };
}

/** As events with their own times, for `why` and the report. A log does not say what needed the room. */
function addEvictions({ network, journal }: Cluster, { driver }: Application, recorded: Recorded): void {
  for (const { timeMs, executor: node, block, size, toDisk } of recorded.evictions) {
    network.now = timeMs;
    const text = `evicted ${block} (${formatSize(size)}) ${toDisk ? "to disk" : "and dropped it"}, as the log shows`;
    network.because("the application's own work", () =>
      journal.record(driver.env, { type: "imported", node, block, text }),
    );
  }
  network.now = recorded.timeMs;
}

function addJobs({ driver: { graph, state } }: Application, { rdds, shuffles, computed, jobs, tasks }: Recorded): void {
  for (const rdd of rdds) graph.define(rdd);
  for (const shuffle of shuffles) graph.defineShuffle(shuffle);
  for (const [rdd, partitions] of computed)
    for (const partition of partitions) graph.computed({ rdd, partition, use: "computed" }, true);
  const { jobLog } = state;
  for (const job of jobs) jobLog.jobs.write.push(job);
  for (const task of tasks) jobLog.tasks.write.push(task);
  jobLog.nextJobId = jobs.reduce((next, { job }) => Math.max(next, job + 1), 0);
  jobLog.nextTaskId = tasks.reduce((next, { task }) => Math.max(next, task + 1), 0);
  jobLog.nextStageId = tasks.reduce((next, { stage }) => Math.max(next, Number.parseInt(stage, 10) + 1), 0);
}

function addBlocks(app: Application, { executors, facts, unknownSizes }: Recorded): Map<BlockId, Evidence> {
  const { driver } = app;
  const evidence = new Map<BlockId, Evidence>();
  const observed = facts.source === "rest" || facts.blockUpdatesLogged;
  const origin = observed ? "imported" : "inferred from the log's tasks";
  for (const { id, blocks, remainingMem } of executors) {
    const manager = (id === DRIVER ? driver : app.executors.get(id))?.blockManager;
    const info = driver.directory.infos.get(id);
    if (manager === undefined || info === undefined) continue;
    for (const [block, status] of blocks) {
      if (!isBlockId(block)) continue;
      store(manager, app, block, status, origin);
      driver.directory.update(info, block, status);
      evidence.set(block, observed ? "observed" : unknownSizes.has(block) ? "unsized" : "inferred");
    }
    info.remainingMem = remainingMem ?? info.remainingMem;
    const used = [...blocks.keys()].some((block) => unknownSizes.has(block))
      ? "an unknown amount"
      : formatSize(manager.state.onHeap.storageUsed + manager.state.offHeap.storageUsed);
    if (blocks.size > 0) manager.note("imported", `held ${count(blocks.size, "block")}, with ${used} in memory`);
  }
  return evidence;
}

/** Straight into the store: it was there, whatever the rules of a put would say now. */
function store(
  { table, state, disk }: BlockManager,
  { driver }: Application,
  block: BlockId,
  { storageLevel, memSize, diskSize }: BlockStatus,
  origin: string,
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

function addMapOutputs(
  cluster: Cluster,
  app: Application,
  { outputs }: Recorded,
  hostOf: (executor: RecordedExecutor) => string,
): void {
  const places = new Map<RecordedExecutor, { location: BlockManagerId; disk: DiskStore }>();
  const placeOf = (executor: RecordedExecutor): { location: BlockManagerId; disk: DiskStore } => {
    const { id, port } = executor;
    const manager = (id === DRIVER ? app.driver : app.executors.get(id))?.blockManager;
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
  for (const [shuffleId, ofShuffle] of outputs) {
    for (const { mapId, executor, size } of ofShuffle) {
      const place = places.get(executor) ?? placeOf(executor);
      places.set(executor, place);
      place.disk.put(shuffleDataId(shuffleId, mapId), size);
      place.disk.put(shuffleIndexId(shuffleId, mapId), 0);
      app.driver.mapOutputs.register(shuffleId, mapId, { location: place.location, size });
    }
  }
}
