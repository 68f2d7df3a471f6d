import { type BlockId, rankOf } from "../../protocol/block-id.ts";

/**
 * A Map by block id. Spark numbers RDDs and partitions upward, so a new block usually outranks all
 * before it, which proves it new. It then waits in a list until something is looked up, because a probe into one of
 * thousands of hash tables misses the processor's cache.
 */
export class BlockMap<T> implements Iterable<[BlockId, T]> {
  /** Ids and their values, in turn. */
  private readonly waiting: (BlockId | T)[] = [];

  constructor(
    private readonly hashed = new Map<BlockId, T>(),
    private highest = -Infinity,
  ) {}

  get size(): number {
    return this.hashed.size + this.waiting.length / 2;
  }

  get(block: BlockId): T | undefined {
    if (this.waiting.length === 0) return this.hashed.get(block);
    return rankOf(block) > this.highest ? undefined : this.all().get(block);
  }

  has(block: BlockId): boolean {
    return this.get(block) !== undefined;
  }

  set(block: BlockId, value: T): void {
    const rank = rankOf(block);
    if (rank > this.highest) {
      this.highest = rank;
      this.waiting.push(block, value);
    } else this.all().set(block, value);
  }

  delete(block: BlockId): boolean {
    return this.all().delete(block);
  }

  keys(): MapIterator<BlockId> {
    return this.all().keys();
  }

  values(): MapIterator<T> {
    return this.all().values();
  }

  [Symbol.iterator](): MapIterator<[BlockId, T]> {
    return this.all().entries();
  }

  copy(): BlockMap<T> {
    return new BlockMap(new Map(this.all()), this.highest);
  }

  all(): Map<BlockId, T> {
    const { hashed, waiting } = this;
    for (let at = 0; at < waiting.length; at += 2) hashed.set(waiting[at] as BlockId, waiting[at + 1] as T);
    while (waiting.length > 0) waiting.pop();
    return hashed;
  }
}
