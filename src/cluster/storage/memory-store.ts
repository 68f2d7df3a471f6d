import { type StorageLevel, useOffHeap } from "../../protocol/storage-level.ts";
import type { Procedure } from "../../support/future.ts";
import { Monitor } from "../rpc/lock.ts";
import type { BlockManager } from "./block-manager.ts";
import type { BlockInfo, EvictionOrder } from "./block-table.ts";
import { executionFree, type MemoryPool, maxStorage, storageFree, takeStorage } from "./memory-pool.ts";

/** How memory stood when a block could not have what it asked for. */
export interface Shortage {
  readonly unrolling: boolean;
  readonly neededBytes: number;
  readonly offHeap: boolean;
  readonly maxBytes: number;
  readonly freeBytes: number;
  readonly executionBytes: number;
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
  /** Spark holds the memory manager's lock through an eviction, including its reports to the driver. */
  private evicting = false;
  private readonly monitor: Monitor;

  constructor(private readonly manager: BlockManager) {
    this.monitor = new Monitor(manager.env);
  }

  /** Spares the usual block a procedure. Does nothing, and returns false, if any of its reservations would evict. */
  putIfRoom(info: BlockInfo, exact: boolean): boolean {
    let peak = exact ? info.size : this.manager.platform.conf.unrollThreshold;
    for (let next; !exact && (next = this.nextReservation(info, peak)) > peak; ) peak = next;
    const pool = this.poolOf(info.level);
    if (pool.storageUsed + peak > maxStorage(pool) || !this.take(info, peak)) return false;
    this.admit(info, peak);
    return true;
  }

  /** MemoryStore.putIterator: reserves a little, then more as the records come. Evictions stay if a later step fails. */
  *unroll(info: BlockInfo): Procedure<Refusal | undefined> {
    let reserved = 0;
    let target = this.manager.platform.conf.unrollThreshold;
    try {
      do {
        const bytes = target - reserved;
        if (!this.take(info, bytes) && !(yield* this.evictAndTake(info, bytes))) {
          return { shortage: this.shortage(info, bytes, true), heldBytes: reserved };
        }
        reserved = target;
        target = this.nextReservation(info, reserved);
      } while (target > reserved);
    } catch (error) {
      this.release(info.level, reserved);
      throw error;
    }
    this.admit(info, reserved);
    return undefined;
  }

  /** MemoryStore.putBytes: the size is known, so it asks for exactly that. */
  *putBytes(info: BlockInfo): Procedure<Refusal | undefined> {
    if (!this.take(info, info.size) && !(yield* this.evictAndTake(info, info.size))) {
      return { shortage: this.shortage(info, info.size, false), heldBytes: 0 };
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

  /** UnifiedMemoryManager.acquireExecutionMemory, for one task on the heap. Returns the bytes granted. */
  *acquireExecution(bytes: number): Procedure<number> {
    yield* this.awaitLock();
    const pool = this.manager.state.onHeap;
    const reclaimable = Math.max(storageFree(pool), pool.storagePoolSize - pool.storageRegion);
    const wanted = Math.min(bytes - executionFree(pool), reclaimable);
    if (wanted > 0) {
      const unused = Math.min(wanted, storageFree(pool));
      const evicted = wanted > unused ? yield* this.evict(this.manager.table.onHeap, wanted - unused, undefined) : 0;
      pool.storagePoolSize -= unused + evicted;
    }
    const ceiling = pool.max - Math.min(pool.storageUsed, pool.storageRegion);
    const granted = Math.min(bytes, Math.max(0, ceiling - pool.executionUsed), executionFree(pool));
    pool.executionUsed += granted;
    return granted;
  }

  private admit(info: BlockInfo, reserved: number): void {
    this.release(info.level, reserved - info.size);
    this.manager.table.orderOf(info.level).append(info);
  }

  private poolOf(level: StorageLevel): MemoryPool {
    return useOffHeap(level) ? this.manager.state.offHeap : this.manager.state.onHeap;
  }

  /** The total to hold next. Spark looks at the size after records 1, 17, 33…, and once more at the end. */
  private nextReservation({ size, records }: BlockInfo, reserved: number): number {
    if (records === 0 || size === 0) return size;
    const { unrollCheckPeriod: period, unrollGrowthFactor } = this.manager.platform.conf;
    const reaching = Math.max(1, Math.ceil((reserved * records) / size));
    for (let seen = Math.ceil((reaching - 1) / period) * period + 1; seen <= records; seen += period) {
      const grown = Math.floor(Math.floor((size * seen) / records) * unrollGrowthFactor);
      if (grown > reserved) return grown;
    }
    return size;
  }

  private take(info: BlockInfo, bytes: number): boolean {
    return !this.evicting && takeStorage(this.poolOf(info.level), bytes);
  }

  private *evictAndTake(info: BlockInfo, bytes: number): Procedure<boolean> {
    if (this.evicting) yield* this.awaitLock();
    const pool = this.poolOf(info.level);
    if (takeStorage(pool, bytes)) return true;
    if (bytes > maxStorage(pool)) return false;
    yield* this.evict(this.manager.table.orderOf(info.level), bytes - storageFree(pool), info);
    return takeStorage(pool, bytes);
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

  private shortage(info: BlockInfo, neededBytes: number, unrolling: boolean): Shortage {
    const pool = this.poolOf(info.level);
    const order = this.manager.table.orderOf(info.level);
    const rddId = sparedGroup(info);
    const own = rddId === undefined ? null : { rddId, bytes: order.bytesOf(rddId) };
    return {
      unrolling,
      neededBytes,
      offHeap: useOffHeap(info.level),
      maxBytes: pool.max,
      freeBytes: maxStorage(pool) - pool.storageUsed,
      executionBytes: pool.executionUsed,
      own,
      otherBytes: order.bytes - (own?.bytes ?? 0),
    };
  }
}

/** An RDD never evicts its own blocks, which would only cycle them. A broadcast may. */
const sparedGroup = (incoming: BlockInfo | undefined): number | undefined =>
  incoming !== undefined && incoming.group >= 0 ? incoming.group : undefined;
