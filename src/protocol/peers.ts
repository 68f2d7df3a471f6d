import { type BlockManagerId, sameManager } from "./block-manager-id.ts";

/**
 * Block managers sorted by hash code, less a few. All executors share the one sorted list, because a copy for each
 * is quadratic in the size of the cluster.
 */
export class Peers {
  constructor(
    readonly sorted: readonly BlockManagerId[],
    /** Indexes into `sorted`, ascending. */
    readonly skipped: readonly number[] = [],
  ) {}

  get size(): number {
    return this.sorted.length - this.skipped.length;
  }

  at(index: number): BlockManagerId {
    let position = index;
    for (const skip of this.skipped) if (skip <= position) position++;
    return this.sorted[position] as BlockManagerId;
  }

  without(ids: readonly BlockManagerId[]): Peers {
    if (ids.length === 0) return this;
    const found = ids.map((id) => this.indexOf(id)).filter((index) => index >= 0);
    return new Peers(
      this.sorted,
      [...new Set([...this.skipped, ...found])].sort((a, b) => a - b),
    );
  }

  list(): BlockManagerId[] {
    return this.sorted.filter((_, index) => !this.skipped.includes(index));
  }

  private indexOf(id: BlockManagerId): number {
    const hashAt = (index: number): number | undefined => this.sorted[index]?.hashCode;
    let [low, high] = [0, this.sorted.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      if ((hashAt(middle) as number) < id.hashCode) low = middle + 1;
      else high = middle;
    }
    for (; hashAt(low) === id.hashCode; low++) if (sameManager(this.sorted[low] as BlockManagerId, id)) return low;
    return -1;
  }
}

export const NO_PEERS = new Peers([]);
