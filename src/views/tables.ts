// The driver's tables and the executors' stores, entry by entry.

import type { Problem } from "../analysis/check.ts";
import type { KnownStatus } from "../analysis/evidence.ts";
import type { BlockRow, ExecutorRow } from "../analysis/storage.ts";
import type { DriverTables, StorageState } from "../analysis/tables.ts";
import { count, some } from "../support/text.ts";
import { formatSize } from "../support/units.ts";
import { bytes, left, type Output, right, table } from "./output.ts";
import { blocksTable, executorsTable, type LevelAsText, mapOutputsTable, withLevelText } from "./storage.ts";

const withLevelTexts = <Owner extends { blocks: ({ block: string } & KnownStatus)[] }>(owner: Owner) =>
  ({ ...owner, blocks: owner.blocks.map(withLevelText) }) as Omit<Owner, "blocks"> & {
    blocks: LevelAsText<Owner["blocks"][number]>[];
  };

export const stateResult = (state: StorageState) => ({
  ...state,
  blockManagers: state.blockManagers.map(withLevelTexts),
});

export const showState = (
  executors: readonly ExecutorRow[],
  copies: readonly BlockRow[],
  stores: StorageState["stores"],
): Output[] => [
  "The driver believes:",
  executorsTable(executors),
  blocksTable(copies, "The driver lists no blocks."),
  "The stores hold:",
  table(
    stores.flatMap(({ executor, blocks }) => blocks.map((row) => ({ executor, ...row }))),
    [
      left("Executor", (it) => it.executor),
      left("Block", (it) => it.block),
      bytes("Size in Memory", (it) => it.memory),
      bytes("Size on Disk", (it) => it.disk),
    ],
    "The stores are empty.",
  ),
];

export const driverTablesResult = (tables: DriverTables) => ({
  ...tables,
  blockManagerInfo: tables.blockManagerInfo.map(withLevelTexts),
  blockStatusByShuffleService: tables.blockStatusByShuffleService.map(withLevelTexts),
});

const heading = (name: string, rows: readonly unknown[]): string => (rows.length > 0 ? name : `${name}: empty`);

export const showDriverTables = (it: ReturnType<typeof driverTablesResult>): Output[] => [
  "blockManagerInfo",
  table(it.blockManagerInfo, [
    left("Executor", (row) => row.executor),
    right("lastSeenMs", (row) => row.lastSeenMs),
    right("maxOnHeapMem", (row) => row.maxOnHeapMem),
    right("maxOffHeapMem", (row) => row.maxOffHeapMem),
    right("remainingMem", (row) => row.remainingMem ?? "unknown"),
    right("blocks", (row) => row.blocks.length),
  ]),
  "blockManagerIdByExecutor",
  table(it.blockManagerIdByExecutor, [
    left("Executor", (row) => row.executor),
    left(
      "BlockManagerId",
      (row) => `BlockManagerId(${row.executor}, ${row.host}, ${row.port}, ${row.topologyInfo ?? "None"})`,
    ),
  ]),
  "executorIdToLocalDirs",
  table(it.executorIdToLocalDirs, [
    left("Executor", (row) => row.executor),
    left("localDirs", (row) => row.localDirs.join(", ")),
  ]),
  `decommissioningBlockManagerSet: ${it.decommissioningBlockManagerSet.join(", ") || "empty"}`,
  heading("blockLocations", it.blockLocations),
  table(it.blockLocations, [left("Block", (row) => row.block), left("Locations", (row) => row.at.join(", "))]),
  heading("blockStatusByShuffleService", it.blockStatusByShuffleService),
  table(it.blockStatusByShuffleService, [
    left("Service", (row) => row.service),
    left("Blocks", (row) => some(row.blocks.map(({ block }) => block))),
  ]),
  heading("shuffleStatuses", it.shuffleStatuses),
  mapOutputsTable(it.shuffleStatuses),
];

export const problemRow = (found: Problem) => ({
  problem: found.problem,
  executor: found.executor,
  block: found.block,
  detail: describeProblem(found),
});

function describeProblem(found: Problem): string {
  switch (found.problem) {
    case "ghost-executor":
      return "the driver lists it, but its process is dead";
    case "unknown-executor":
      return "it is running, but the driver does not list it";
    case "ghost-location":
      return "the driver lists a copy that is not there";
    case "stranded-block":
      return "the store has it, but the driver does not know";
    case "drifted-memory": {
      const { believedRemaining: believed, realRemaining: real } = found;
      return `the driver has ${formatSize(believed)} remaining, the store ${formatSize(real)}: ${Math.abs(real - believed)} bytes apart`;
    }
    case "missing-replicas":
      return `${count(found.found, "copy", "copies")} of the ${found.wanted} that its level asks for`;
  }
}

export function showProblems(problems: readonly ReturnType<typeof problemRow>[]): Output[] {
  if (problems.length === 0) return ["The driver's tables agree with the stores."];
  return [
    table(problems, [
      left("Problem", (it) => it.problem),
      left("Executor", (it) => it.executor),
      left("Block", (it) => it.block),
      left("Detail", (it) => it.detail),
    ]),
  ];
}
