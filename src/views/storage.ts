// The rows and tables of blocks and executors, shared by the views and by what each step shows.

import { type Figure, knownTotal, statusOf } from "../analysis/evidence.ts";
import type { Application } from "../cluster/cluster.ts";
import { managerAt } from "../cluster/placement.ts";
import type { BlockManager } from "../cluster/storage/block-manager.ts";
import { type BlockManagerInfo, maxMem } from "../cluster/storage/block-manager-info.ts";
import type { BlockId } from "../protocol/block-id.ts";
import { isShuffleService, locationName } from "../protocol/block-manager-id.ts";
import { EMPTY_STATUS } from "../protocol/storage-level.ts";
import { compareNatural } from "../support/text.ts";
import { formatDuration, formatSize } from "../support/units.ts";
import { bar, bytes, left, levelColumn, right, sizeText, spare, type Table, table, wide } from "./output.ts";

export interface BlockRow {
  block: string;
  executor: string;
  memory: Figure;
  disk: Figure;
  level: string;
  /** For an imported block. */
  evidence?: "observed" | "inferred";
  /** What the holder really has, where that is not what the driver believes. */
  store?: { memory: number; disk: number };
}

export function storedSizes(manager: BlockManager | undefined, block: BlockId): { memory: number; disk: number } {
  const info = manager?.state.blocks.read.entries.get(block);
  return { memory: info?.inMemory ? info.size : 0, disk: (info && manager?.disk.sizeOf(block)) ?? 0 };
}

/** A row for each copy. A shuffle service gets a row of its own only once the executor's has gone. */
export function copiesOf(app: Application, block: BlockId): BlockRow[] {
  const { directory } = app.driver;
  const locations = directory.locations.of(block);
  const rows: BlockRow[] = [];
  for (const at of locations) {
    const service = isShuffleService(at);
    if (service && locations.some((other) => !isShuffleService(other) && other.executorId === at.executorId)) continue;
    const status = directory.statusAt(at, block) ?? EMPTY_STATUS;
    const { level, memory, disk } = statusOf(app, block, status);
    const row: BlockRow = { block, executor: locationName(at), memory, disk, level };
    const evidence = app.imported?.blocks.read.get(block);
    if (evidence) row.evidence = evidence === "observed" ? evidence : "inferred";
    const store = service || evidence === "unsized" ? undefined : storedSizes(managerAt(app, at), block);
    if (store && (store.memory !== memory || store.disk !== disk)) row.store = store;
    rows.push(row);
  }
  return rows.length > 1 ? rows.sort((a, b) => compareNatural(a.executor, b.executor)) : rows;
}

/** A replica's level says 1x, so the copy that names the most replicas speaks for the rest. */
export const levelOfCopies = (copies: readonly BlockRow[]): string =>
  copies.reduce((most, { level }) => (level.slice(-14) > most.slice(-14) ? level : most), "");

/** The driver's figure, and beside it the real one if they differ. */
export const believed = (driver: number | null, real: number | null | undefined): string =>
  real === undefined || real === driver ? sizeText(driver) : `${sizeText(driver)} (really ${sizeText(real)})`;

export function blocksTable(rows: readonly BlockRow[], empty: string): Table {
  const columns = [
    left<BlockRow>("Block", (it) => it.block),
    left<BlockRow>("Executor", (it) => it.executor),
    levelColumn<BlockRow>(),
    right<BlockRow>("Size in Memory", (it) => believed(it.memory, it.store?.memory)),
    right<BlockRow>("Size on Disk", (it) => believed(it.disk, it.store?.disk)),
  ];
  return table(
    rows,
    rows.some(({ evidence }) => evidence) ? [...columns, left("Evidence", (it) => it.evidence)] : columns,
    empty,
  );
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
  /** Of an imported executor's memory in use. Only block updates show its broadcasts. */
  evidence?: "observed" | "inferred" | "unknown";
}

export function executorRow(app: Application, info: BlockManagerInfo): ExecutorRow {
  const { executorId, host, port, rack } = info.id;
  const manager = managerAt(app, info.id);
  const spec = app.executors.get(executorId)?.state.spec;
  const remainingMemory = knownTotal(app, info, info.remainingMem);
  return {
    executor: executorId,
    host,
    maxMemory: maxMem(info),
    remainingMemory,
    storeRemainingMemory:
      manager && remainingMemory !== null
        ? maxMem(info) - manager.state.onHeap.storageUsed - manager.state.offHeap.storageUsed
        : null,
    port,
    rack,
    status: !manager?.env.alive
      ? "Dead"
      : manager.env.state.paused
        ? "Paused"
        : info.decommissioning
          ? "Decommissioning"
          : "Active",
    blocks: info.blockCount,
    diskUsed: knownTotal(app, info, info.diskUsed, "disk"),
    maxOffHeapMemory: info.maxOffHeapMem,
    executionMemory: manager?.state.onHeap.executionUsed ?? 0,
    heap: spec?.heap ?? null,
    cores: spec?.cores ?? 0,
    lastSeenMs: info.lastSeenMs,
    ...(app.imported && {
      evidence: remainingMemory === null ? "unknown" : app.imported.blockUpdatesLogged ? "observed" : "inferred",
    }),
  };
}

export function executorsTable(rows: readonly ExecutorRow[], compact = false): Table {
  const used = (row: ExecutorRow): Figure =>
    row.remainingMemory === null ? null : row.maxMemory - row.remainingMemory;
  const usage = (row: ExecutorRow): string => `${sizeText(used(row))} / ${formatSize(row.maxMemory)}`;
  const usageWidth = rows.reduce((most, row) => Math.max(most, usage(row).length), 0);
  const unless = <Column extends object>(dull: boolean, column: Column): Column =>
    dull ? { ...column, wide: true } : column;
  const status = left<ExecutorRow>("Status", (it) => it.status);
  const allActive = rows.every((row) => row.status === "Active");
  return table(rows, [
    left("Executor", (it) => it.executor),
    unless(compact, spare(left("Address", (it) => `${it.host}:${it.port}`))),
    unless(
      compact || rows.every(({ rack }) => rack === null),
      left("Rack", (it) => it.rack),
    ),
    unless(compact && allActive, allActive ? spare(status) : status),
    right("Blocks", (it) => it.blocks),
    left("Storage Memory", (it) => `${bar(used(it) ?? 0, it.maxMemory)} ${usage(it).padStart(usageWidth)}`),
    right("Remaining", (it) => believed(it.remainingMemory, it.storeRemainingMemory ?? undefined)),
    unless(
      compact || rows.every(({ diskUsed }) => diskUsed === 0),
      bytes("Disk Used", (it) => it.diskUsed),
    ),
    unless(
      rows.every(({ executionMemory }) => executionMemory === 0),
      bytes("Execution", (it) => it.executionMemory),
    ),
    unless(
      compact || rows.every(({ evidence }) => !evidence),
      left("Evidence", (it) => it.evidence),
    ),
    wide(right("Heap", (it) => it.heap && formatSize(it.heap))),
    wide(bytes("Off Heap", (it) => it.maxOffHeapMemory)),
    wide(right("Cores", (it) => it.cores)),
    wide(right("Last Seen", (it) => formatDuration(it.lastSeenMs))),
  ]);
}
