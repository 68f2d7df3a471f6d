/** One memory mode of Spark's UnifiedMemoryManager. Whatever is not in the storage pool is in the execution pool. */
export interface MemoryPool {
  readonly max: number;
  /** The part that execution cannot take from storage. */
  readonly storageRegion: number;
  storagePoolSize: number;
  /** Blocks and unroll reservations. */
  storageUsed: number;
  executionUsed: number;
}

export function memoryPool(max: number, storageFraction: number): MemoryPool {
  const storageRegion = Math.floor(max * storageFraction);
  return { max, storageRegion, storagePoolSize: storageRegion, storageUsed: 0, executionUsed: 0 };
}

export const storageFree = (pool: MemoryPool): number => pool.storagePoolSize - pool.storageUsed;

export const executionPoolSize = (pool: MemoryPool): number => pool.max - pool.storagePoolSize;

export const executionFree = (pool: MemoryPool): number => executionPoolSize(pool) - pool.executionUsed;

/** What the execution pool could grow to by evicting blocks. */
export const maxExecution = (pool: MemoryPool): number => pool.max - Math.min(pool.storageUsed, pool.storageRegion);

export const maxStorage = (pool: MemoryPool): number => pool.max - pool.executionUsed;

/** Takes storage memory if that needs no eviction. What it borrows from execution stays borrowed even if it fails. */
export function takeStorage(pool: MemoryPool, bytes: number): boolean {
  if (bytes > maxStorage(pool)) return false;
  if (bytes > storageFree(pool)) pool.storagePoolSize += Math.min(executionFree(pool), bytes - storageFree(pool));
  if (bytes > storageFree(pool)) return false;
  pool.storageUsed += bytes;
  return true;
}

const RESERVED_HEAP = 300 * 1024 * 1024;

/** Spark refuses to start with less. */
export const MIN_HEAP = RESERVED_HEAP * 1.5;

/** UnifiedMemoryManager.getMaxMemory. */
export const unifiedMemory = (heap: number, memoryFraction: number): number =>
  Math.floor((heap - RESERVED_HEAP) * memoryFraction);

export const heapFor = (unified: number, memoryFraction: number): number =>
  Math.ceil(unified / memoryFraction) + RESERVED_HEAP;
