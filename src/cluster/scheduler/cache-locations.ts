import { rddBlockId } from "../../protocol/block-id.ts";
import type { BlockManagerId } from "../../protocol/block-manager-id.ts";
import { parentPartitions, type Rdd } from "../../protocol/lineage.ts";
import type { Procedure } from "../../support/future.ts";
import type { Driver } from "../driver.ts";

type Locations = readonly BlockManagerId[];

/** The DAGScheduler's cacheLocs: its copy of the block table, which it fetches an RDD at a time and can be stale. */
export class CacheLocations {
  private readonly byRdd = new Map<number, readonly Locations[]>();

  constructor(private readonly driver: Driver) {}

  clear(): void {
    this.byRdd.clear();
  }

  /** The RDDs of a stage that may have to be computed. It does not look behind one that is fully cached. */
  *uncached(id: number): Procedure<Rdd[]> {
    const { env, master, graph } = this.driver;
    const found: Rdd[] = [];
    const reached = new Set([id]);
    for (const each of reached) {
      const rdd = graph.rdd(each);
      if (rdd.level !== null && !this.byRdd.has(each)) {
        const blockIds = Array.from({ length: rdd.partitions }, (_, partition) => rddBlockId(each, partition));
        this.byRdd.set(each, yield* env.ask(master, "GetLocationsMultipleBlockIds", { blockIds }));
      }
      if (this.byRdd.get(each)?.every((locations) => locations.length > 0)) continue;
      found.push(rdd);
      for (const parent of rdd.parents) reached.add(parent);
    }
    return found;
  }

  /** getPreferredLocs: where the partition is cached, or else the first of its narrow ancestors that is. */
  preferred(rdd: Rdd, partition: number, visited?: Set<string>): Locations {
    const cached = this.byRdd.get(rdd.id)?.[partition] ?? [];
    if (cached.length > 0 || rdd.parents.length === 0) return cached;
    const inputs = parentPartitions(
      rdd,
      rdd.parents.map((id) => this.driver.graph.rdd(id)),
      partition,
    );
    // Only a fork in the lineage can lead to the same ancestor twice.
    const seen = visited ?? (inputs.length > 1 ? new Set<string>() : undefined);
    for (const [parent, index] of inputs) {
      const key = seen && `${parent.id} ${index}`;
      if (key !== undefined && seen?.size === seen?.add(key).size) continue;
      const found = this.preferred(parent, index, seen);
      if (found.length > 0) return found;
    }
    return cached;
  }
}
