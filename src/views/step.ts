// What a step shows: what happened and why, then blocks, locations and remaining memory.

import { total } from "../analysis/evidence.ts";
import type { Application } from "../cluster/cluster.ts";
import { listedAt, type Touched } from "../cluster/placement.ts";
import type { BlockManager } from "../cluster/storage/block-manager.ts";
import { names, sortedBy } from "../commands/queries.ts";
import { listedBlocks } from "../commands/views.ts";
import { type BlockId, isShuffle, ownerOf, partitionOf } from "../protocol/block-id.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { compareNatural, count, some } from "../support/text.ts";
import { left, type Output, right, shortLevel, type Table, table } from "./output.ts";
import { type BlockRow, believed, copiesOf, executorRow, executorsTable, levelOfCopies } from "./storage.ts";

/** Everything if it fits in `most` rows a table, and otherwise only what the step touched. */
export function stepTables(
  app: Application,
  touched: readonly Touched[],
  nodes: ReadonlySet<string>,
  most: number,
  compact: boolean,
): Output[] {
  const { infos } = app.driver.directory;
  const changed = new Map(touched.filter((each) => each.app === app).map((each) => [each.block, each]));
  let copies = 0;
  for (const info of infos.values()) if ((copies += info.blockCount) > 2 * most) break;
  const everything = copies > 2 * most ? undefined : [...new Set([...listedBlocks(app), ...changed.keys()])];
  const candidates = (everything && everything.length <= most ? everything : [...changed.keys()]).filter(
    (block) => changed.get(block)?.listedBefore || listedAt(app, block).length > 0,
  );
  const blocks = candidates.sort(compareNatural).slice(0, most);

  const fits = infos.size <= most + 1;
  const relevant = (id: string): boolean => id !== DRIVER || (infos.get(id)?.blockCount ?? 0) > 0 || infos.size === 1;
  const ids = (fits ? [...infos.keys()] : [...nodes].filter((id) => infos.has(id)))
    .filter(relevant)
    .sort(compareNatural)
    .slice(0, most);
  const rows = ids.flatMap((id) => infos.get(id) ?? []).map((info) => executorRow(app, info));
  const managers = sortedBy(
    fits ? [app.driver, ...app.executors.values()] : ids.flatMap((id) => app.executors.get(id) ?? []),
    ({ env }) => env.node,
  ).slice(0, most + 1);
  return [
    { ...blockSummaries(app, blocks, changed, compact), omitted: candidates.length - blocks.length },
    storeContents(
      managers.map(({ blockManager }) => blockManager),
      compact ? 3 : 5,
    ),
    { ...executorsTable(rows, compact), omitted: fits ? 0 : infos.size - 1 - ids.length },
  ];
}

function blockSummaries(
  app: Application,
  blocks: readonly BlockId[],
  changed: ReadonlyMap<BlockId, Touched>,
  compact: boolean,
): Table {
  const rows = blocks.map((block) => {
    const at = listedAt(app, block);
    const before = changed.get(block)?.listedBefore;
    const mark = before === undefined ? " " : at.length === 0 ? "-" : before === 0 ? "+" : "~";
    return {
      name: `${mark} ${block}`,
      at: names(at),
      copies: at.length === 0 ? [] : isShuffle(block) ? [mapOutputCopy(app, block)] : copiesOf(app, block),
    };
  });
  const sizes = (copies: BlockRow[], of: "memory" | "disk"): string =>
    copies.length === 0
      ? ""
      : believed(total(copies.map((copy) => copy[of])), total(copies.map((copy) => (copy.store ?? copy)[of])));
  const level = (copies: BlockRow[]): string => (compact ? shortLevel(levelOfCopies(copies)) : levelOfCopies(copies));
  return table(rows, [
    left("Block", (it) => it.name),
    left("Storage Level", (it) => level(it.copies)),
    right(compact ? "Memory" : "Size in Memory", (it) => sizes(it.copies, "memory")),
    right(compact ? "Disk" : "Size on Disk", (it) => sizes(it.copies, "disk")),
    left("Locations", (it) => some(it.at, 4)),
  ]);
}

function mapOutputCopy({ driver }: Application, block: BlockId): BlockRow {
  return {
    block,
    executor: "",
    memory: 0,
    disk: driver.mapOutputs.outputs(ownerOf(block)).get(partitionOf(block))?.size ?? 0,
    level: "Map output",
  };
}

/** What each executor really holds, with the next block to be evicted first. */
function storeContents(managers: readonly BlockManager[], most: number): Table {
  const rows = managers.map(({ env, state, disk }) => {
    const { onHeap, offHeap } = state.blocks.read;
    const inMemory = [...take(onHeap, most), ...take(offHeap, most)].map(({ id }) => id);
    const files = disk.dir.files.read;
    const onDisk = take(files.keys(), 2 * most).filter((file) => !file.endsWith(".index"));
    const unseenFiles = files.size > 2 * most ? `, … (${count(files.size, "file")})` : "";
    return {
      id: env.node,
      inMemory: some(inMemory, most, onHeap.size + offHeap.size),
      onDisk: unseenFiles ? onDisk.slice(0, 2).join(", ") + unseenFiles : some(onDisk, 2),
    };
  });
  const holding = rows.filter(({ inMemory, onDisk }) => inMemory || onDisk);
  const columns = [
    left<(typeof rows)[0]>("Location", (it) => it.id),
    left<(typeof rows)[0]>("In Memory (evicted first to last)", (it) => it.inMemory),
  ];
  return table(
    holding,
    holding.some(({ onDisk }) => onDisk) ? [...columns, left("On Disk", (it) => it.onDisk)] : columns,
  );
}

function take<T>(items: Iterable<T>, most: number): T[] {
  const taken: T[] = [];
  for (const item of items) if (taken.push(item) === most) break;
  return taken;
}
