// The tables after a step: blocks, what the stores hold, and remaining memory.

import { total } from "../analysis/evidence.ts";
import { locationNames, sortedBy } from "../analysis/order.ts";
import { copiesOf, executorRow, listedBlocks } from "../analysis/storage.ts";
import type { Application } from "../cluster/cluster.ts";
import { listedAt, type Touched } from "../cluster/placement.ts";
import { BlockManager } from "../cluster/storage/block-manager.ts";
import { isIndexFile } from "../cluster/storage/shuffle-files.ts";
import { type BlockId, isShuffle, ownerOf, partitionOf } from "../protocol/block-id.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { compareNatural, count, some } from "../support/text.ts";
import { type Cell, type Change, left, type Output, onlyIf, right, type Table, table } from "./output.ts";
import { askedLevelOf, executorsTable } from "./storage.ts";

export interface StepTable extends Table {
  /** For each row, how much the step had to do with it: 0 for nothing. */
  readonly interest: readonly number[];
}

export interface StepTables {
  readonly blocks: StepTable;
  readonly stores: StepTable;
  readonly executors: StepTable;
  /** Whether the driver lists blocks that `blocks` neither has nor counts as omitted. */
  readonly hasOtherBlocks: boolean;
}

/** Everything if it fits in `most` rows a table, and otherwise only what the step touched. */
export function stepTables(
  app: Application,
  touched: readonly Touched[],
  nodes: ReadonlySet<string>,
  most: number,
  compact: boolean,
): StepTables {
  const { infos } = app.driver.directory;
  const changed = new Map(touched.filter((each) => each.app === app).map((each) => [each.block, each]));
  const candidates = blocksToShow(app, changed, most);
  const blocks = candidates.slice(0, most);
  const fits = infos.size <= most + 1;
  const ids = managersToShow(app, fits ? infos.keys() : nodes).slice(0, most);
  const rows = ids.flatMap((id) => infos.get(id) ?? []).map((info) => executorRow(app, info));
  const holders = fits ? [app.driver, ...app.executors.values()] : ids.flatMap((id) => app.executors.get(id) ?? []);
  const stores = sortedBy(holders, ({ env }) => env.node)
    .slice(0, most + 1)
    .map(({ blockManager }) => blockManager);
  const copies = candidates.reduce((sum, block) => sum + (isShuffle(block) ? 0 : listedAt(app, block).length), 0);
  return {
    blocks: {
      ...blockSummaries(app, blocks, changed, compact),
      omitted: candidates.length - blocks.length,
      interest: blocks.map((block) => interestOf(changed.get(block))),
    },
    stores: storeContents(stores, nodes, compact),
    executors: {
      ...executorsTable(rows, compact),
      omitted: fits ? 0 : infos.size - 1 - ids.filter((id) => id !== DRIVER).length,
      interest: ids.map((id) => Number(nodes.has(id))),
    },
    hasOtherBlocks: hasMoreCopiesThan(app, copies),
  };
}

/** At most `most` rows of each table, and one line for all that is left out. Rows that the step touched are kept first. */
export function abridged(tables: StepTables, most: number, withStores: boolean): Output[] {
  const { blocks, stores, executors, hasOtherBlocks } = tables;
  const hidden = ({ rows, omitted = 0 }: Table): number => omitted + Math.max(0, rows.length - most);
  const blocksText =
    hidden(blocks) > 0 ? `${hasOtherBlocks ? "over " : ""}${count(hidden(blocks), "block")}` : "other blocks";
  const leftOut = [
    ...onlyIf(hidden(blocks) > 0 || hasOtherBlocks, { what: blocksText, view: "blocks" }),
    ...onlyIf(hidden(executors) > 0, { what: count(hidden(executors), "executor"), view: "executors" }),
    ...onlyIf(withStores ? hidden(stores) > 0 : stores.rows.length > 0, { what: "stores", view: "state" }),
  ];
  const list = (key: "what" | "view"): string => leftOut.map((each) => each[key]).join(", ");
  return [
    ...[blocks, ...onlyIf(withStores, stores), executors].map((each) => keepRows(each, most)),
    ...onlyIf(leftOut.length > 0, { hint: `Not shown: ${list("what")}. See: ${list("view")}` }),
  ];
}

/** A new block is what the user asked for; the story has what became of the others. */
function interestOf(touched: Touched | undefined): number {
  if (touched === undefined) return 0;
  return touched.listedBefore === 0 ? 2 : 1;
}

function keepRows({ columns, rows, interest }: StepTable, most: number): Table {
  const byInterest = [...rows.keys()].sort((a, b) => Number(interest[b]) - Number(interest[a]));
  const kept = new Set(byInterest.slice(0, most));
  return { columns, rows: rows.filter((_, at) => kept.has(at)) };
}

function blocksToShow(app: Application, changed: ReadonlyMap<BlockId, Touched>, most: number): BlockId[] {
  const everything = hasMoreCopiesThan(app, 2 * most) ? undefined : new Set([...listedBlocks(app), ...changed.keys()]);
  const blocks = everything && everything.size <= most ? [...everything] : [...changed.keys()];
  return blocks
    .filter((block) => changed.get(block)?.listedBefore || listedAt(app, block).length > 0)
    .sort(compareNatural);
}

/** Tells a large table without decoding it. */
function hasMoreCopiesThan({ driver }: Application, most: number): boolean {
  let copies = 0;
  for (const { blockCount } of driver.directory.infos.values()) {
    copies += blockCount;
    if (copies > most) return true;
  }
  return false;
}

/** The driver's own block manager is of interest only if it holds something or is alone. */
function managersToShow({ driver: { directory } }: Application, ids: Iterable<string>): string[] {
  const isOfInterest = (id: string): boolean => {
    const info = directory.infos.get(id);
    return info !== undefined && (id !== DRIVER || info.blockCount > 0 || directory.infos.size === 1);
  };
  return [...ids].filter(isOfInterest).sort(compareNatural);
}

function blockSummaries(
  app: Application,
  blocks: readonly BlockId[],
  changed: ReadonlyMap<BlockId, Touched>,
  compact: boolean,
): Table {
  const rows = blocks.map((block) => {
    const at = locationNames(listedAt(app, block));
    const change = changeBetween(changed.get(block)?.listedBefore, at.length);
    return { name: { name: block, change }, at, cells: at.length > 0 ? storageCells(app, block) : undefined };
  });
  return table(rows, [
    left("Block", (it) => it.name),
    left("Storage Level", (it) => it.cells?.level),
    right(compact ? "Memory" : "Size in Memory", (it) => it.cells?.memory),
    right(compact ? "Disk" : "Size on Disk", (it) => it.cells?.disk),
    left("Locations", (it) => some(it.at, 4)),
  ]);
}

/** From the number of locations. `before` is undefined for a block that the step did not touch. */
function changeBetween(before: number | undefined, after: number): Change | null {
  if (before === undefined) return null;
  if (after === 0) return "removed";
  return before === 0 ? "added" : "changed";
}

/** A block's level, and its sizes over all its copies. */
function storageCells(app: Application, block: BlockId): Record<"level" | "memory" | "disk", Cell> {
  if (isShuffle(block)) {
    const output = app.driver.mapOutputs.outputs(ownerOf(block)).get(partitionOf(block));
    return { level: "Map output", memory: { bytes: 0 }, disk: { bytes: output?.size ?? 0 } };
  }
  const copies = copiesOf(app, block);
  const size = (where: "memory" | "disk"): Cell => ({
    bytes: total(copies.map((copy) => copy[where])),
    really: total(copies.map((copy) => (copy.store ?? copy)[where])),
  });
  return { level: { level: askedLevelOf(app, block) }, memory: size("memory"), disk: size("disk") };
}

/** What each executor really holds, with the next block to be evicted first. */
function storeContents(managers: readonly BlockManager[], nodes: ReadonlySet<string>, compact: boolean): StepTable {
  const most = compact ? 3 : 5;
  // With a third column, a narrow screen has room for fewer ids in each.
  const crowded = compact && managers.some(({ disk }) => disk.dir.files.read.size > 0);
  const [mostInMemory, mostOnDisk] = crowded ? [2, 1] : [most, 2];
  const rows = managers.map(({ env, state, disk }) => {
    const { onHeap, offHeap } = state.blocks.read;
    const inMemory = [...take(onHeap, most), ...take(offHeap, most)].map(({ id }) => id);
    const files = disk.dir.files.read;
    const onDisk = take(files.keys(), 2 * most).filter((file) => !isIndexFile(file));
    const unseenFiles = files.size > 2 * most ? `, … (${count(files.size, "file")})` : "";
    return {
      id: env.node,
      inMemory: some(inMemory, mostInMemory, onHeap.size + offHeap.size),
      onDisk: unseenFiles ? onDisk.slice(0, mostOnDisk).join(", ") + unseenFiles : some(onDisk, mostOnDisk),
    };
  });
  const holding = rows.filter(({ inMemory, onDisk }) => inMemory || onDisk);
  const columns = [
    left<(typeof rows)[0]>("Location", (it) => it.id),
    left<(typeof rows)[0]>("In Memory (evicted first to last)", (it) => it.inMemory),
  ];
  if (holding.some(({ onDisk }) => onDisk)) columns.push(left("On Disk", (it) => it.onDisk));
  return { ...table(holding, columns), interest: holding.map(({ id }) => Number(nodes.has(id))) };
}

function take<T>(items: Iterable<T>, most: number): T[] {
  const taken: T[] = [];
  for (const item of items) {
    if (taken.length === most) break;
    taken.push(item);
  }
  return taken;
}
