// The tables of blocks, executors, RDDs and map outputs.

import type { Figure } from "../analysis/evidence.ts";
import {
  type BlockRow,
  copiesOf,
  type ExecutorLoad,
  type ExecutorRow,
  levelOfCopies,
  type MapOutputRow,
  type RddRow,
} from "../analysis/storage.ts";
import type { Application } from "../cluster/cluster.ts";
import type { BlockId } from "../protocol/block-id.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import {
  currentLevel,
  describeLevel,
  type StorageLevel,
  useDisk,
  useMemory,
  withReplication,
} from "../protocol/storage-level.ts";
import { some } from "../support/text.ts";
import { rddName, whereIs } from "./names.ts";
import {
  bytes,
  type ColumnOf,
  left,
  millis,
  type Output,
  onlyIf,
  right,
  shortened,
  spare,
  type Table,
  table,
  wide,
  wideIf,
} from "./output.ts";

export type LevelAsText<Row> = { [Key in keyof Row]: Key extends "level" ? string : Row[Key] };

/** As results have it: with its level in Spark's words. */
export const withLevelText = <Row extends { level: StorageLevel }>(row: Row) =>
  ({ ...row, level: describeLevel(row.level) }) as LevelAsText<Row>;

const levelColumn = <Row extends { level: StorageLevel }>(): ColumnOf<Row> =>
  left("Storage Level", ({ level }) => ({ level }));

/**
 * The driver hears only where a copy is now, so a replica of MEMORY_AND_DISK_2 reaches it as MEMORY_ONLY. This gives the
 * level that was asked for, unless the driver believes something that does not follow from it.
 */
function withAskedLevel({ driver, executors }: Application, row: BlockRow): BlockRow {
  const holder = row.executor === DRIVER ? driver : executors.get(row.executor);
  const info = holder?.blockManager.state.blocks.read.entries.get(row.block as BlockId);
  const agrees = info && currentLevel(info.level, useMemory(row.level), useDisk(row.level)) === row.level;
  return agrees && !row.store ? { ...row, level: withReplication(info.level, info.copies) } : row;
}

/** An RDD whose blocks were put by hand has only their level. */
export function withAskedRddLevel(app: Application, row: RddRow): RddRow {
  const { graph, directory } = app.driver;
  const [block] = graph.rdds.get(row.rdd)?.level ? [] : directory.locations.group(row.rdd).keys();
  return block ? { ...row, level: askedLevelOf(app, block) } : row;
}

export const askedLevelOf = (app: Application, block: BlockId): StorageLevel =>
  levelOfCopies(copiesOf(app, block).map((copy) => withAskedLevel(app, copy)));

export function blocksTable(rows: readonly BlockRow[], empty: string): Table {
  const imported = rows.some(({ evidence }) => evidence);
  return table(
    rows,
    [
      left("Block", (it) => it.block),
      left("Executor", (it) => it.executor),
      levelColumn(),
      right("Size in Memory", (it) => ({ bytes: it.memory, really: it.store?.memory })),
      right("Size on Disk", (it) => ({ bytes: it.disk, really: it.store?.disk })),
      ...onlyIf(
        imported,
        left<BlockRow>("Evidence", (it) => it.evidence),
      ),
    ],
    empty,
  );
}

export function showBlocks(copies: readonly BlockRow[], filtered: boolean, app: Application): Output[] {
  const rows = copies.map((copy) => withAskedLevel(app, copy));
  if (filtered) return [blocksTable(rows, "No block matches.")];
  if (app.executors.size === 0)
    return [blocksTable(rows, "No blocks, and no executors yet. Start with: register-executor e1")];
  return [blocksTable(rows, "No blocks. Store one with: put-block rdd_1_0 --size 64m")];
}

export function executorsTable(rows: readonly (ExecutorRow & Partial<ExecutorLoad>)[], compact = false): Table {
  const used = (row: ExecutorRow): Figure =>
    row.remainingMemory === null ? null : row.maxMemory - row.remainingMemory;
  const status = left<ExecutorRow>("Status", (it) => it.status);
  const allActive = rows.every((row) => row.status === "Active");
  const noRacks = rows.every(({ rack }) => rack === null);
  const noDisk = rows.every(({ diskUsed }) => diskUsed === 0);
  const noExecution = rows.every(({ executionMemory }) => executionMemory === 0);
  const noEvidence = rows.every(({ evidence }) => !evidence);
  return table(rows, [
    left("Executor", (it) => it.executor),
    wideIf(compact, spare(left("Address", (it) => `${it.host}:${it.port}`))),
    wideIf(
      compact || noRacks,
      left("Rack", (it) => it.rack),
    ),
    allActive ? wideIf(compact, spare(status)) : status,
    right("Blocks", (it) => it.blocks),
    left("Storage Memory", (it) => ({ used: used(it), of: it.maxMemory })),
    right("Remaining", (it) => ({ bytes: it.remainingMemory, really: it.storeRemainingMemory ?? undefined })),
    wideIf(
      compact || noDisk,
      bytes("Disk Used", (it) => it.diskUsed),
    ),
    wideIf(
      noExecution,
      bytes("Execution", (it) => it.executionMemory),
    ),
    wideIf(
      compact || noEvidence,
      left("Evidence", (it) => it.evidence),
    ),
    ...loadColumns(rows),
    wide(right("Heap", (it) => it.heap && { bytes: it.heap })),
    wide(bytes("Off Heap", (it) => it.maxOffHeapMemory)),
    wide(right("Cores", (it) => it.cores)),
    wide(millis("Last Seen", (it) => it.lastSeenMs)),
  ]);
}

/** A step's tables have none of these. */
function loadColumns(rows: readonly Partial<ExecutorLoad>[]): ColumnOf<Partial<ExecutorLoad>>[] {
  if (!rows.some((row) => "shuffleBytes" in row)) return [];
  const noShuffle = rows.every(({ shuffleBytes }) => !shuffleBytes);
  const noTasks = rows.every(({ runningTasks }) => !runningTasks);
  return [
    wideIf(
      noShuffle,
      bytes("Shuffle Files", (it) => it.shuffleBytes ?? null),
    ),
    wideIf(
      noTasks,
      right("Tasks", (it) => it.runningTasks),
    ),
    wide(right("Container", (it) => it.containerMemory && { bytes: it.containerMemory })),
  ];
}

export const showExecutors = (rows: readonly ExecutorRow[], unlisted: readonly string[]): Output[] => [
  executorsTable(rows),
  ...onlyIf(unlisted.length > 0, `Running, but unknown to the driver: ${some(unlisted)}.`),
];

const NAME_WIDTH = 16;

export function rddResult(row: RddRow) {
  const { origin: _origin, ...facts } = withLevelText(row);
  return { ...facts, where: whereIs(row) };
}

export function rddsTable(rows: readonly RddRow[], empty?: string): Table {
  const longestName = rows.reduce((most, row) => Math.max(most, rddName(row)?.length ?? 0), 0);
  return table(
    rows,
    [
      right("ID", (it) => it.rdd),
      wideIf(
        longestName === 0,
        left("RDD Name", (it) => shortened(rddName(it) ?? "", NAME_WIDTH)),
      ),
      levelColumn(),
      right("Cached Partitions", (it) =>
        it.partitions === null ? it.cachedPartitions : `${it.cachedPartitions} of ${it.partitions}`,
      ),
      bytes("Size in Memory", (it) => it.memory),
      bytes("Size on Disk", (it) => it.disk),
      ...onlyIf(longestName > NAME_WIDTH || rows.some(({ origin }) => origin), wide(left<RddRow>("Where", whereIs))),
    ],
    empty,
  );
}

export const mapOutputsTable = (rows: readonly MapOutputRow[], empty?: string): Output =>
  table(
    rows,
    [
      left("Map Output", (it) => it.block),
      right("Shuffle", (it) => it.shuffle),
      right("Map", (it) => it.map),
      left("Location", (it) => it.at),
      bytes("Size", (it) => it.size),
    ],
    empty,
  );
