import { type StorageLevel, useOffHeap } from "../../protocol/storage-level.ts";
import type { Procedure } from "../../support/future.ts";
import { Monitor } from "../rpc/lock.ts";
import type { BlockManager } from "./block-manager.ts";
import type { BlockInfo, EvictionOrder } from "./block-table.ts";
import { ExecutionPool, MANUAL_TASK } from "./execution-pool.ts";
import { executionFree, type MemoryPool, maxStorage, storageFree, takeStorage } from "./memory-pool.ts";
import { peakReservation, Unrolling } from "./unrolling.ts";

/** How memory stood when a block could not have what it asked for. */
export interface Shortage {
  readonly unrolling: boolean;
  readonly neededBytes: number;
  readonly offHeap: boolean;
  readonly maxBytes: number;
  readonly freeBytes: number;
  readonly executionBytes: number;
  /** What other blocks have reserved to unroll. */
  readonly unrollBytes: number;
  /** The blocks of its own RDD, which it may not evict. */
  readonly own: { readonly rddId: number; readonly bytes: number } | null;
  readonly otherBytes: number;
}

export interface Refusal {
  /** Null if it was refused because the executor is decommissioning. */
  readonly shortage: Shortage | null;
  /** Unroll memory that the caller still holds, and must release. */
  readonly heldBytes: number;
}

/** Spark's MemoryStore and UnifiedMemoryManager: who gets memory, and which blocks make way. */
export class MemoryStore {
  readonly execution: ExecutionPool;
  /** The most storage memory on the heap that this process has had in use since it was started or loaded. */
  peakStorageBytes = 0;
  /** With this much unified memory on the heap, nothing that it has asked for since then would have fallen short. */
  ampleBytes = 0;
  /** Spark holds the memory manager's lock through an eviction, including its reports to the driver. */
  private evicting = false;
  private readonly monitor: Monitor;

  constructor(private readonly manager: BlockManager) {
    this.monitor = new Monitor(manager.env);
    this.execution = new ExecutionPool(manager.env, manager.state.onHeap, (bytes) => this.growExecutionPool(bytes));
  }

  /** Spares the usual block a procedure. Does nothing, and returns false, if any of its reservations would evict. */
  putIfRoom(info: BlockInfo, exact: boolean): boolean {
    const peak = exact ? info.size : peakReservation(info, this.manager.platform.conf);
    const pool = this.poolOf(info.level);
    if (pool.storageUsed + peak > maxStorage(pool) || !this.take(info, peak)) return false;
    this.admit(info, peak);
    return true;
  }

  beginUnrolling(info: BlockInfo): Unrolling {
    return new Unrolling(this, info, this.manager.platform.conf);
  }

  /** For records that are all at hand. */
  unroll(info: BlockInfo): Procedure<Refusal | undefined> {
    return this.beginUnrolling(info).finish();
  }

  /** MemoryStore.putBytes: the size is known, so it asks for exactly that. */
  *putBytes(info: BlockInfo): Procedure<Refusal | undefined> {
    if (!this.take(info, info.size) && !(yield* this.evictAndTake(info, info.size))) {
      return this.refusal(info, info.size, null);
    }
    this.admit(info, info.size);
    return undefined;
  }

  touch(info: BlockInfo): void {
    this.manager.table.orderOf(info.level).touch(info);
  }

  remove(info: BlockInfo): void {
    if (!info.inMemory) return;
    this.manager.table.orderOf(info.level).unlink(info);
    this.release(info.level, info.size);
  }

  release(level: StorageLevel, bytes: number): void {
    this.poolOf(level).storageUsed -= bytes;
  }

  /** For the one task that commands stand for. Returns the bytes granted. */
  *acquireExecution(bytes: number): Procedure<number> {
    try {
      return yield* this.execution.acquire(MANUAL_TASK, bytes);
    } finally {
      // Saved state could not show that a task with nothing still counts.
      if (this.execution.heldBy(MANUAL_TASK) === 0) this.releaseExecution();
    }
  }

  releaseExecution(): number {
    return this.execution.release(MANUAL_TASK);
  }

  /** Turns a reservation into the block. */
  admit(info: BlockInfo, reserved: number): void {
    this.release(info.level, reserved - info.size);
    this.manager.table.orderOf(info.level).append(info);
  }

  /** `bytes` are wanted on top of all that is in use. */
  noteDemand(bytes: number): void {
    const { storageUsed, executionUsed } = this.manager.state.onHeap;
    this.ampleBytes = Math.max(this.ampleBytes, storageUsed + executionUsed + bytes);
  }

  take(info: BlockInfo, bytes: number): boolean {
    if (!useOffHeap(info.level)) this.noteDemand(bytes);
    return !this.evicting && this.takeFrom(this.poolOf(info.level), bytes);
  }

  private takeFrom(pool: MemoryPool, bytes: number): boolean {
    if (!takeStorage(pool, bytes)) return false;
    this.peakStorageBytes = Math.max(this.peakStorageBytes, this.manager.state.onHeap.storageUsed);
    return true;
  }

  *evictAndTake(info: BlockInfo, bytes: number): Procedure<boolean> {
    if (this.evicting) yield* this.awaitLock();
    if (this.take(info, bytes)) return true;
    const pool = this.poolOf(info.level);
    if (bytes > maxStorage(pool)) return false;
    yield* this.evict(this.manager.table.orderOf(info.level), bytes - storageFree(pool), info);
    return this.takeFrom(pool, bytes);
  }

  /** `reserved` is null for a block that is not being unrolled. */
  refusal(info: BlockInfo, neededBytes: number, reserved: number | null): Refusal {
    const pool = this.poolOf(info.level);
    const order = this.manager.table.orderOf(info.level);
    const rddId = sparedGroup(info);
    const own = rddId === undefined ? null : { rddId, bytes: order.bytesOf(rddId) };
    const heldBytes = reserved ?? 0;
    const shortage = {
      unrolling: reserved !== null,
      neededBytes,
      offHeap: useOffHeap(info.level),
      maxBytes: pool.max,
      freeBytes: maxStorage(pool) - pool.storageUsed,
      executionBytes: pool.executionUsed,
      unrollBytes: pool.storageUsed - order.bytes - heldBytes,
      own,
      otherBytes: order.bytes - (own?.bytes ?? 0),
    };
    return { shortage, heldBytes };
  }

  private poolOf(level: StorageLevel): MemoryPool {
    return useOffHeap(level) ? this.manager.state.offHeap : this.manager.state.onHeap;
  }

  /** UnifiedMemoryManager's maybeGrowExecutionPool: takes what storage has free, and evicts down to its region. */
  private *growExecutionPool(request: number): Procedure<void> {
    yield* this.awaitLock();
    const pool = this.manager.state.onHeap;
    const reclaimable = Math.max(storageFree(pool), pool.storagePoolSize - pool.storageRegion);
    const wanted = Math.min(request - executionFree(pool), reclaimable);
    if (wanted <= 0) return;
    const unused = Math.min(wanted, storageFree(pool));
    const evicted = wanted > unused ? yield* this.evict(this.manager.table.onHeap, wanted - unused, undefined) : 0;
    pool.storagePoolSize -= unused + evicted;
  }

  private *awaitLock(): Procedure<void> {
    while (this.evicting) yield* this.monitor.wait("the memory lock, which an eviction holds");
  }

  /** MemoryStore.evictBlocksToFreeSpace: all that is needed or nothing. Returns the bytes freed. */
  private *evict(order: EvictionOrder, space: number, incoming: BlockInfo | undefined): Procedure<number> {
    const spared = sparedGroup(incoming);
    if (spared !== undefined && order.bytes - order.bytesOf(spared) < space) return 0;
    const victims: BlockInfo[] = [];
    let freed = 0;
    for (let info = order.oldestOutside(spared); info !== undefined && freed < space; info = info.newer) {
      if (info.group === spared || info.writing || info.readers > 0) continue;
      victims.push(info);
      freed += info.size;
    }
    if (freed < space) return 0;
    this.evicting = true;
    for (const victim of victims) victim.writing = true;
    let dropped = 0;
    try {
      for (const victim of victims) {
        dropped++;
        yield* this.manager.dropFromMemory(victim, incoming?.id ?? null, space);
      }
    } finally {
      for (; dropped < victims.length; dropped++) this.manager.locks.unlockWrite(victims[dropped] as BlockInfo);
      this.evicting = false;
      this.monitor.notifyAll();
    }
    return freed;
  }
}

/** An RDD never evicts its own blocks, which would only cycle them. A broadcast or a stream may. */
const sparedGroup = (incoming: BlockInfo | undefined): number | undefined =>
  incoming !== undefined && incoming.group >= 0 ? incoming.group : undefined;
