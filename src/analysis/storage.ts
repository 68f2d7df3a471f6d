// Blocks, executors and RDDs as the driver lists them, beside what the stores really hold.

import type { Application } from "../cluster/cluster.ts";
import type { ExecutorSpec } from "../cluster/executor.ts";
import { managerAt } from "../cluster/placement.ts";
import { BlockManager } from "../cluster/storage/block-manager.ts";
import { type BlockManagerInfo, maxMem } from "../cluster/storage/block-manager-info.ts";
import { type BlockId, isRdd, isShuffle, ownerOf, partitionOf, shuffleDataId } from "../protocol/block-id.ts";
import { type BlockManagerId, DRIVER, isShuffleService, locationName } from "../protocol/block-manager-id.ts";
import type { RddOrigin } from "../protocol/place.ts";
import { EMPTY_STATUS, LEVELS, replicationOf, type StorageLevel } from "../protocol/storage-level.ts";
import { getOrInsert, groupBy } from "../support/maps.ts";
import { compareNatural, globMatcher } from "../support/text.ts";
import { blockEvidence, type Figure, isFromRest, knownTotal, memoryEvidence, statusOf, total } from "./evidence.ts";
import { sortedBy } from "./order.ts";

/** Every block in the driver's table, in natural order. */
export function listedBlocks({ driver: { directory } }: Application): BlockId[] {
  const groups = directory.locations.groupIds();
  const broadcasts = groups
    .filter((group) => group < 0)
    .flatMap((group) => [...directory.locations.group(group).keys()])
    .sort(compareNatural);
  const rddBlocks = groups
    .filter((group) => group >= 0)
    .flatMap((group) => [...directory.locations.group(group).keys()].sort((a, b) => partitionOf(a) - partitionOf(b)));
  return [...broadcasts, ...rddBlocks];
}

export function blocksMatching(app: Application, globs: readonly string[] | undefined): BlockId[] {
  if (globs === undefined) return listedBlocks(app);
  const exact = new Set(globs);
  const patterns = globs.filter((glob) => /[*?]/.test(glob)).map(globMatcher);
  return listedBlocks(app).filter((block) => exact.has(block) || patterns.some((matches) => matches(block)));
}

export interface BlockRow {
  block: string;
  executor: string;
  memory: Figure;
  disk: Figure;
  level: StorageLevel;
  /** For an imported block. */
  evidence?: "observed" | "inferred";
  /** What the holder really has, where that is not what the driver believes. */
  store?: { memory: number; disk: number };
}

export function storedSizes(manager: BlockManager | undefined, block: BlockId): { memory: number; disk: number } {
  const info = manager?.state.blocks.read.entries.get(block);
  return { memory: info?.inMemory ? info.size : 0, disk: (info && manager?.disk.sizeOf(block)) ?? 0 };
}

/**
 * A row for each copy, or for those that one executor wrote. A shuffle service gets a row of its own only once the
 * executor's has gone.
 */
export function copiesOf(app: Application, block: BlockId, executorId?: string): BlockRow[] {
  const locations = app.driver.directory.locations.of(block);
  const isOwnCopy = (at: BlockManagerId): boolean =>
    !isShuffleService(at) || !locations.some((other) => !isShuffleService(other) && other.executorId === at.executorId);
  const rows = locations
    .filter((at) => isOwnCopy(at) && (executorId === undefined || at.executorId === executorId))
    .map((at) => copyAt(app, block, at));
  return rows.length > 1 ? sortedBy(rows, ({ executor }) => executor) : rows;
}

function copyAt(app: Application, block: BlockId, at: BlockManagerId): BlockRow {
  const { level, memory, disk } = statusOf(app, block, app.driver.directory.statusAt(at, block) ?? EMPTY_STATUS);
  const row: BlockRow = { block, executor: locationName(at), memory, disk, level };
  const evidence = blockEvidence(app, block);
  if (evidence) row.evidence = evidence === "observed" ? evidence : "inferred";
  if (isShuffleService(at) || evidence === "unsized") return row;
  const store = storedSizes(managerAt(app, at), block);
  if (store.memory !== memory || store.disk !== disk) row.store = store;
  return row;
}

/** A replica's level says 1x, so the copy that names the most replicas speaks for the rest. */
export function levelOfCopies(copies: readonly BlockRow[]): StorageLevel {
  let most = copies[0]?.level ?? LEVELS.NONE;
  for (const { level } of copies) if (replicationOf(level) > replicationOf(most)) most = level;
  return most;
}

export interface ExecutorRow {
  executor: string;
  host: string;
  maxMemory: number;
  remainingMemory: Figure;
  /** What is left in the executor's own store; null if the process is dead. */
  storeRemainingMemory: number | null;
  port: number;
  rack: string | null;
  status: "Active" | "Decommissioning" | "Paused" | "Dead";
  blocks: number;
  diskUsed: Figure;
  maxOffHeapMemory: number;
  executionMemory: number;
  heap: number | null;
  cores: number;
  lastSeenMs: number;
  /** For an imported executor. */
  evidence?: "observed" | "inferred" | "unknown";
}

export function executorRow(app: Application, info: BlockManagerInfo): ExecutorRow {
  const { executorId, host, port, rack } = info.id;
  const manager = managerAt(app, info.id);
  const spec = specOf(app, executorId);
  // An imported driver runs no executor here, though in local mode it was one.
  const announcedCores = executorId === DRIVER ? app.driver.status.executors.coresOf(DRIVER) : undefined;
  const remainingMemory = knownTotal(app, info, info.remainingMem);
  const evidence = memoryEvidence(app, remainingMemory);
  return {
    executor: executorId,
    host,
    maxMemory: maxMem(info),
    remainingMemory,
    storeRemainingMemory: manager && remainingMemory !== null ? maxMem(info) - manager.storageUsed : null,
    port,
    rack,
    status: executorStatus(manager, info),
    blocks: info.blockCount,
    diskUsed: knownTotal(app, info, info.diskUsed, "disk"),
    maxOffHeapMemory: info.maxOffHeapMem,
    executionMemory: manager?.state.onHeap.executionUsed ?? 0,
    heap: executorId === DRIVER ? app.driver.state.heap : (spec?.heap ?? null),
    cores: spec?.cores ?? announcedCores ?? 0,
    lastSeenMs: info.lastSeenMs,
    ...(evidence && { evidence }),
  };
}

const specOf = ({ driver, executors }: Application, id: string): ExecutorSpec | undefined =>
  (id === DRIVER ? driver.localExecutor : executors.get(id))?.state.spec;

function executorStatus(manager: BlockManager | undefined, info: BlockManagerInfo): ExecutorRow["status"] {
  if (!manager?.env.alive) return "Dead";
  if (manager.env.state.paused) return "Paused";
  return info.decommissioning ? "Decommissioning" : "Active";
}

export const managersOf = ({ driver }: Application) =>
  sortedBy([...driver.directory.infos.values()], (info) => info.id.executorId);

/** What an executor takes of its host, beyond the blocks that the driver lists. */
export interface ExecutorLoad {
  /** Null if it runs in no container, or its heap is unknown. */
  containerMemory: number | null;
  /** Spark's Disk Used leaves these files out. */
  shuffleBytes: Figure;
  runningTasks: Figure;
}

export function executorRows(app: Application): (ExecutorRow & ExecutorLoad)[] {
  const { driver } = app;
  const running = groupBy([...driver.tasks.running.values()], ({ info }) => info.executorId);
  const isHidden = isFromRest(app);
  return managersOf(app).map((info) => {
    const id = info.id.executorId;
    return {
      ...executorRow(app, info),
      containerMemory: (id === DRIVER ? driver.state : specOf(app, id))?.containerMemory ?? null,
      shuffleBytes: isHidden ? null : shuffleBytesOf(managerAt(app, info.id)),
      runningTasks: isHidden ? null : (running.get(id)?.length ?? 0),
    };
  });
}

function shuffleBytesOf(manager: BlockManager | undefined): number {
  if (manager === undefined || manager.disk.dir.usedBytes === 0) return 0;
  let bytes = 0;
  for (const [file, size] of manager.disk.dir.files.read) if (isShuffle(file)) bytes += size;
  return bytes;
}

/** Executors that are running, and whose block managers the driver does not list. */
export const unlistedExecutors = ({ executors, driver }: Application): string[] =>
  [...executors.keys()].filter((id) => !driver.directory.infos.has(id));

export interface RddRow {
  rdd: number;
  name: string | null;
  origin: RddOrigin | undefined;
  level: StorageLevel;
  cachedPartitions: number;
  partitions: number | null;
  memory: Figure;
  disk: Figure;
}

export function rddRows(app: Application): RddRow[] {
  const { directory, graph } = app.driver;
  return directory.locations
    .groupIds()
    .filter((group) => group >= 0)
    .map((rdd) => {
      const blocks = [...directory.locations.group(rdd).keys()];
      const copies = blocks.flatMap((block) => copiesOf(app, block));
      const defined = graph.rdds.get(rdd);
      return {
        rdd,
        name: defined?.name ?? null,
        origin: defined?.origin,
        level: defined?.level ?? levelOfCopies(copies),
        cachedPartitions: blocks.length,
        partitions: defined?.partitions ?? null,
        memory: total(copies.map(({ memory }) => memory)),
        disk: total(copies.map(({ disk }) => disk)),
      };
    });
}

/** What one executor holds of one RDD. */
export interface Holding {
  blocks: number;
  bytes: Figure;
}

/** By RDD, and then by executor. */
export function holdingsByRdd(app: Application): Map<number, Map<string, Holding>> {
  const holdings = new Map<number, Map<string, Holding>>();
  for (const [executor, { blocks }] of app.driver.directory.infos) {
    for (const [block, status] of blocks.read) {
      if (!isRdd(block)) continue;
      const { memory, disk } = statusOf(app, block, status);
      const ofRdd = getOrInsert(holdings, ownerOf(block), () => new Map());
      const holding = getOrInsert(ofRdd, executor, () => ({ blocks: 0, bytes: 0 }));
      holding.blocks++;
      holding.bytes = total([holding.bytes, memory, disk]);
    }
  }
  return holdings;
}

export interface MapOutputRow {
  block: string;
  shuffle: number;
  map: number;
  at: string;
  size: number;
}

export function mapOutputRows({ driver: { mapOutputs: tracker } }: Application): MapOutputRow[] {
  const rows: MapOutputRow[] = [];
  for (const shuffle of tracker.shuffleIds()) {
    const outputs = [...tracker.outputs(shuffle)].sort(([a], [b]) => a - b);
    for (const [map, { location, size }] of outputs)
      if (location) rows.push({ block: shuffleDataId(shuffle, map), shuffle, map, at: locationName(location), size });
  }
  return rows;
}
