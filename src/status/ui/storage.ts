// Spark's storage page. It adds up reports and never looks at the block table, so it drifts: a block that is reported
// twice counts twice, and since 3.5.4 a removal adds the block's size where it should take it away.

import { type BlockId, isRdd, ownerOf, partitionOf } from "../../protocol/block-id.ts";
import type { BlockUpdate, RddInfo } from "../../protocol/listener.ts";
import { isValid, type StorageLevel, useDisk, useMemory, useOffHeap } from "../../protocol/storage-level.ts";
import { getOrInsert } from "../../support/maps.ts";

/** A listener event, as far as it bears on storage. */
export type StorageReport =
  | BlockUpdate
  | { readonly added: string; readonly onHeap: number | null; readonly offHeap: number }
  | { readonly removed: string }
  | { readonly staged: Pick<RddInfo, "id" | "name" | "partitions">; readonly level: StorageLevel }
  | { readonly unpersisted: number };

export interface Used {
  memory: number;
  disk: number;
}

export interface Usage extends Used {
  onHeap: number;
  offHeap: number;
}

export interface ExecutorStorage extends Usage {
  isLive: boolean;
  rddBlocks: number;
  /** Null until its block manager registers. */
  totalOnHeap: number | null;
  totalOffHeap: number;
  /** An RDD's page shows what remained at the executor's last report of any RDD's block. */
  shownWithRdds: Usage;
}

export interface RddStorage extends Used {
  readonly id: number;
  name: string;
  partitions: number;
  level: StorageLevel;
  /** Whether only its blocks have made it known. */
  isPutByHand: boolean;
  readonly blocks: Map<BlockId, Used & { executors: string[] }>;
  readonly byExecutor: Map<string, Usage>;
}

export interface StorageState {
  readonly executors: Map<string, ExecutorStorage>;
  readonly rdds: Map<number, RddStorage>;
  /** Spark passes over the late blocks of such an RDD, once it has been unpersisted. */
  readonly everStaged: Set<number>;
  hasPutStage: boolean;
}

export const emptyStorage = (): StorageState => ({
  executors: new Map(),
  rdds: new Map(),
  everStaged: new Set(),
  hasPutStage: false,
});

const noUsage = (): Usage => ({ memory: 0, disk: 0, onHeap: 0, offHeap: 0 });

function add(used: Used, memory: number, disk: number): void {
  used.memory = Math.max(0, used.memory + memory);
  used.disk = Math.max(0, used.disk + disk);
}

function addAt(usage: Usage, level: StorageLevel, memory: number, disk: number): void {
  add(usage, memory, disk);
  const pool = useOffHeap(level) ? "offHeap" : "onHeap";
  usage[pool] = Math.max(0, usage[pool] + memory);
}

export class UiStorage {
  constructor(readonly state: StorageState) {}

  /** Returns the RDD that a block has just made known, if it has. */
  take(report: StorageReport): RddStorage | undefined {
    if ("block" in report) return this.blockUpdated(report);
    if ("added" in report) this.executorAdded(report.added, report.onHeap, report.offHeap);
    else if ("removed" in report) this.executorRemoved(report.removed);
    else if ("unpersisted" in report) this.unpersisted(report.unpersisted);
    else this.staged(report.staged, report.level);
    return undefined;
  }

  private live(id: string): ExecutorStorage | undefined {
    const executor = this.state.executors.get(id);
    return executor?.isLive ? executor : undefined;
  }

  private executorAdded(id: string, totalOnHeap: number | null, totalOffHeap: number): void {
    const fresh = { isLive: true, rddBlocks: 0, totalOnHeap, totalOffHeap, shownWithRdds: noUsage() };
    const executor = this.live(id) ?? { ...noUsage(), ...fresh };
    if (totalOnHeap !== null) Object.assign(executor, { totalOnHeap, totalOffHeap, onHeap: 0, offHeap: 0 });
    this.state.executors.set(id, executor);
  }

  /** A partition's figures are sums over its copies, and each copy is taken to be an equal share. */
  private executorRemoved(id: string): void {
    const executor = this.live(id);
    if (executor === undefined) return;
    executor.isLive = false;
    for (const rdd of this.state.rdds.values()) {
      rdd.byExecutor.delete(id);
      for (const [block, partition] of rdd.blocks) {
        const copies = partition.executors.length;
        if (!partition.executors.includes(id)) continue;
        const [memory, disk] = [-Math.floor(partition.memory / copies), -Math.floor(partition.disk / copies)];
        add(rdd, memory, disk);
        add(partition, memory, disk);
        partition.executors = partition.executors.filter((each) => each !== id);
        if (copies === 1) rdd.blocks.delete(block);
      }
    }
  }

  private staged({ id, name, partitions }: Pick<RddInfo, "id" | "name" | "partitions">, level: StorageLevel): void {
    const rdd = this.state.rdds.get(id) ?? this.newRdd(id, level);
    if (rdd.isPutByHand) Object.assign(rdd, { name, partitions, level, isPutByHand: false });
    this.state.everStaged.add(id);
  }

  private newRdd(id: number, level: StorageLevel): RddStorage {
    const contents = { memory: 0, disk: 0, blocks: new Map(), byExecutor: new Map() };
    const rdd = { id, name: "", partitions: 0, level, isPutByHand: true, ...contents };
    this.state.rdds.set(id, rdd);
    return rdd;
  }

  private unpersisted(id: number): void {
    const rdd = this.state.rdds.get(id);
    if (rdd === undefined) return;
    this.state.rdds.delete(id);
    for (const { executors } of rdd.blocks.values())
      for (const executor of executors.flatMap((each) => this.live(each) ?? [])) executor.rddBlocks--;
    const pool = useOffHeap(rdd.level) ? "offHeap" : "onHeap";
    for (const [executorId, share] of rdd.byExecutor) {
      const executor = this.live(executorId) as ExecutorStorage;
      add(executor, -share.memory, -share.disk);
      executor[pool] = Math.max(0, executor[pool] - share[pool]);
    }
  }

  private blockUpdated({
    block,
    executorId,
    storageLevel: level,
    memSize,
    diskSize,
  }: BlockUpdate): RddStorage | undefined {
    const { rdds, everStaged } = this.state;
    const [memory, disk] = [useMemory(level) ? memSize : -memSize, useDisk(level) ? diskSize : -diskSize];
    const executor = this.live(executorId);
    if (executor) addAt(executor, level, memory, disk);
    if (!isRdd(block)) return undefined;
    const id = ownerOf(block);
    const isNew = !rdds.has(id) && !everStaged.has(id) && isValid(level);
    const rdd = isNew ? this.newRdd(id, level) : rdds.get(id);
    if (rdd === undefined) return undefined;
    this.state.hasPutStage ||= isNew;
    if (rdd.isPutByHand) rdd.partitions = Math.max(rdd.partitions, partitionOf(block) + 1);
    const partition = getOrInsert(rdd.blocks, block, () => ({ memory: 0, disk: 0, executors: [] }));
    const wasListed = partition.executors.includes(executorId);
    if (!isValid(level)) partition.executors = partition.executors.filter((each) => each !== executorId);
    else if (!wasListed) partition.executors.push(executorId);
    if (partition.executors.length === 0) rdd.blocks.delete(block);
    add(partition, memory, disk);
    add(rdd, memory, disk);
    if (executor) {
      executor.rddBlocks += isValid(level) ? Number(!wasListed) : -1;
      if (executor.rddBlocks > 0) addAt(getOrInsert(rdd.byExecutor, executorId, noUsage), level, memory, disk);
      else rdd.byExecutor.delete(executorId);
      const { shownWithRdds: shown } = executor;
      [shown.memory, shown.onHeap, shown.offHeap] = [executor.memory, executor.onHeap, executor.offHeap];
    }
    return isNew ? rdd : undefined;
  }
}
