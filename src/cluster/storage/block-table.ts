import { type BlockId, groupOf } from "../../protocol/block-id.ts";
import type { BlockData, BlockOrigin, BlockStory } from "../../protocol/messages/transfer.ts";
import { replicationOf, type StorageLevel, useOffHeap } from "../../protocol/storage-level.ts";
import { getOrInsert } from "../../support/maps.ts";
import { Interned, sectionKind } from "../../support/snapshot.ts";

/** One block in one block manager: Spark's BlockInfo and MemoryEntry together. */
export class BlockInfo implements BlockData, BlockStory {
  readonly group: number;
  /** Its rank in the order of use, or 0 while it is not in memory. */
  usedAt = 0;
  older: BlockInfo | undefined = undefined;
  newer: BlockInfo | undefined = undefined;
  readers = 0;
  writing = false;
  /** A reader is bringing it back from disk. */
  reloading = false;

  constructor(
    readonly id: BlockId,
    /** The level that was asked for. */
    readonly level: StorageLevel,
    readonly size: number,
    readonly diskSize: number,
    readonly records: number,
    readonly origin: BlockOrigin,
    readonly moves = 0,
    readonly copies = replicationOf(level),
  ) {
    this.group = groupOf(id);
  }

  get tellMaster(): boolean {
    return this.origin.how !== "broadcast-value";
  }

  get inMemory(): boolean {
    return this.usedAt > 0;
  }
}

/** The blocks in one memory mode, from least to most recently used. */
export class EvictionOrder {
  oldest: BlockInfo | undefined = undefined;
  size = 0;
  bytes = 0;
  private newest: BlockInfo | undefined = undefined;
  /** Made at the first eviction, so that a store that never fills up does not pay for it. */
  private bytesByGroup: Map<number, number> | undefined = undefined;
  /** The end of a run of one RDD's blocks at the old end, which that RDD's puts need not walk again. */
  private lastOfRun: BlockInfo | undefined = undefined;

  append(info: BlockInfo): void {
    info.usedAt = (this.newest?.usedAt ?? 0) + 1;
    info.older = this.newest;
    if (this.newest) this.newest.newer = info;
    else this.oldest = info;
    this.newest = info;
    this.size++;
    this.count(info, info.size);
  }

  unlink(info: BlockInfo): void {
    const { older, newer } = info;
    if (older) older.newer = newer;
    else this.oldest = newer;
    if (newer) newer.older = older;
    else this.newest = older;
    if (this.lastOfRun === info) this.lastOfRun = older;
    info.older = info.newer = undefined;
    info.usedAt = 0;
    this.size--;
    this.count(info, -info.size);
  }

  touch(info: BlockInfo): void {
    if (info === this.newest) return;
    this.unlink(info);
    this.append(info);
  }

  bytesOf(group: number): number {
    if (this.bytesByGroup === undefined) {
      this.bytesByGroup = new Map();
      for (const info of this) this.bytesByGroup.set(info.group, this.bytesOf(info.group) + info.size);
    }
    return this.bytesByGroup.get(group) ?? 0;
  }

  /** The oldest block outside `group`. */
  oldestOutside(group: number | undefined): BlockInfo | undefined {
    let info = this.lastOfRun !== undefined && this.lastOfRun.group === group ? this.lastOfRun : this.oldest;
    for (; info !== undefined && info.group === group; info = info.newer) this.lastOfRun = info;
    return info;
  }

  *[Symbol.iterator](): Iterator<BlockInfo> {
    for (let info = this.oldest; info; info = info.newer) yield info;
  }

  private count(info: BlockInfo, bytes: number): void {
    this.bytes += bytes;
    if (this.bytesByGroup === undefined) return;
    const total = this.bytesOf(info.group) + bytes;
    if (total === 0) this.bytesByGroup.delete(info.group);
    else this.bytesByGroup.set(info.group, total);
  }
}

/** Every block that a block manager has, in memory or on disk. */
export class BlockTable {
  readonly entries = new Map<BlockId, BlockInfo>();
  readonly onHeap = new EvictionOrder();
  readonly offHeap = new EvictionOrder();
  /** Made at the first removal of an RDD or broadcast. */
  private byGroup: Map<number, Set<BlockInfo>> | undefined = undefined;

  orderOf(level: StorageLevel): EvictionOrder {
    return useOffHeap(level) ? this.offHeap : this.onHeap;
  }

  add(info: BlockInfo): void {
    this.entries.set(info.id, info);
    this.index(info);
  }

  delete(info: BlockInfo): void {
    this.entries.delete(info.id);
    const group = this.byGroup?.get(info.group);
    if (group?.delete(info) && group.size === 0) this.byGroup?.delete(info.group);
  }

  blocksOf(group: number): BlockId[] {
    if (this.byGroup === undefined) {
      this.byGroup = new Map();
      for (const info of this.entries.values()) this.index(info);
    }
    return Array.from(this.byGroup.get(group) ?? [], ({ id }) => id);
  }

  private index(info: BlockInfo): void {
    if (this.byGroup) getOrInsert(this.byGroup, info.group, () => new Set()).add(info);
  }
}

type Row = [
  id: BlockId,
  level: StorageLevel,
  size: number,
  diskSize: number,
  records: number,
  /** An index into `origins`. */
  origin: number,
  moves: number,
  copies: number,
  rank: number,
];

interface Packed {
  readonly origins: readonly BlockOrigin[];
  readonly rows: readonly Row[];
}

function pack(table: BlockTable): Packed {
  // Ranks count from 1 again, so that equal stores are saved as equal bytes.
  for (const order of [table.onHeap, table.offHeap]) {
    let rank = 0;
    for (let info = order.oldest; info; info = info.newer) info.usedAt = ++rank;
  }
  const origins = new Interned<BlockOrigin>();
  const rows: Row[] = [];
  for (const it of table.entries.values())
    rows.push([
      it.id,
      it.level,
      it.size,
      it.diskSize,
      it.records,
      origins.indexOf(it.origin),
      it.moves,
      it.copies,
      it.usedAt,
    ]);
  return { origins: origins.values, rows };
}

function unpack({ origins, rows }: Packed): BlockTable {
  const table = new BlockTable();
  const byRank: [BlockInfo[], BlockInfo[]] = [[], []];
  for (const [id, level, size, diskSize, records, origin, moves, copies, rank] of rows) {
    const info = new BlockInfo(id, level, size, diskSize, records, origins[origin] as BlockOrigin, moves, copies);
    table.add(info);
    if (rank > 0) byRank[useOffHeap(level) ? 1 : 0][rank - 1] = info;
  }
  for (const ranked of byRank) for (const info of ranked) if (info) table.orderOf(info.level).append(info);
  return table;
}

export const blockTable = sectionKind("store", { pack, unpack, copy: (table: BlockTable) => unpack(pack(table)) });
