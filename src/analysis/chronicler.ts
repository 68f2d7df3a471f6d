// Writes a chronicle, from a log's passes or an emulated driver's events.

import type { Chronicle, JobRun, Life } from "../cluster/chronicle.ts";
import type { ExecutorPlan } from "../cluster/workload.ts";
import { type BlockId, isRdd, isShuffle, ownerOf } from "../protocol/block-id.ts";
import type { BlockUpdate } from "../protocol/listener.ts";
import { isValid, LEVELS, useDisk, useMemory } from "../protocol/storage-level.ts";
import { pushTo } from "../support/maps.ts";

/** The rows of a block manager's latest stays. */
interface Holder {
  readonly life: number;
  readonly memory: Map<BlockId, number>;
  readonly disk: Map<BlockId, number>;
}

export class Chronicler {
  readonly chronicle: Chronicle = {
    lives: [],
    jobs: [],
    stays: { life: [], block: [], onDisk: [], bytes: [], from: [], to: [] },
    evictions: { at: [], life: [] },
    unsized: [],
  };
  /** The position of what it is told next. */
  now = 0;
  private readonly holders = new Map<string, Holder>();
  private readonly rowsByRdd = new Map<number, number[]>();
  private readonly running = new Map<number, JobRun>();

  /** Broadcast and stream blocks below `leastBytes` are left out. */
  constructor(private readonly leastBytes = 0) {}

  joined({ id, host, onHeap, offHeap }: Pick<ExecutorPlan, "id" | "host" | "onHeap" | "offHeap">): void {
    this.left(id, null);
    const { lives } = this.chronicle;
    this.holders.set(id, { life: lives.length, memory: new Map(), disk: new Map() });
    lives.push({ executor: id, host, capacity: onHeap + offHeap, from: this.now, to: null, reason: null });
  }

  /** A driver tells of this twice, once with the reason. */
  left(id: string, reason: string | null): void {
    const holder = this.holders.get(id);
    const life = holder && this.chronicle.lives[holder.life];
    if (!life) return;
    life.to ??= this.now;
    life.reason ??= reason;
    for (const rows of [holder.memory, holder.disk]) {
      for (const row of rows.values()) this.end(row);
      rows.clear();
    }
  }

  updated({ executorId, block, storageLevel, memSize, diskSize }: BlockUpdate): void {
    const holder = this.holders.get(executorId);
    if (holder === undefined || this.chronicle.lives[holder.life]?.to !== null || isShuffle(block)) return;
    // The report of an eviction keeps the old size, and that of a removal keeps the flags too.
    const level = isValid(storageLevel) ? storageLevel : LEVELS.NONE;
    this.place(holder, block, false, useMemory(level) ? memSize : undefined);
    this.place(holder, block, true, useDisk(level) ? diskSize : undefined);
  }

  isInMemory(executorId: string, block: BlockId): boolean {
    return this.chronicle.stays.to[this.holders.get(executorId)?.memory.get(block) ?? -1] === null;
  }

  evicted(executorId: string): void {
    const { evictions } = this.chronicle;
    const holder = this.holders.get(executorId);
    if (holder === undefined) return;
    evictions.at.push(this.now);
    evictions.life.push(holder.life);
  }

  unpersisted(rdd: number): void {
    const { lives, stays } = this.chronicle;
    for (const row of this.rowsByRdd.get(rdd) ?? []) {
      this.end(row);
      const holder = this.holders.get((lives[stays.life[row] as number] as Life).executor);
      holder?.[stays.onDisk[row] ? "disk" : "memory"].delete(stays.block[row] as BlockId);
    }
    this.rowsByRdd.delete(rdd);
  }

  jobStarted(job: number): void {
    const run = { job, from: this.now, to: null, failed: false };
    this.chronicle.jobs.push(run);
    this.running.set(job, run);
  }

  jobEnded(job: number, failed: boolean): void {
    const run = this.running.get(job);
    if (run) Object.assign(run, { to: this.now, failed });
    this.running.delete(job);
  }

  /** `bytes` is undefined if the block is not there. */
  private place(holder: Holder, block: BlockId, onDisk: boolean, bytes: number | undefined): void {
    const { stays } = this.chronicle;
    const rows = onDisk ? holder.disk : holder.memory;
    const before = rows.get(block);
    if (before !== undefined) {
      if (stays.to[before] === null && stays.bytes[before] === bytes) return;
      this.end(before);
      rows.delete(block);
    }
    if (bytes === undefined || (bytes < this.leastBytes && !isRdd(block))) return;
    const row = stays.life.length;
    stays.life.push(holder.life);
    stays.block.push(block);
    stays.onDisk.push(onDisk);
    stays.bytes.push(bytes);
    stays.from.push(this.now);
    stays.to.push(null);
    rows.set(block, row);
    if (isRdd(block)) pushTo(this.rowsByRdd, ownerOf(block), row);
  }

  private end(row: number): void {
    this.chronicle.stays.to[row] ??= this.now;
  }
}
