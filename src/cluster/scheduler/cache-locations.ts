import { rddBlockId } from "../../protocol/block-id.ts";
import type { BlockManagerId } from "../../protocol/block-manager-id.ts";
import { parentPartitions, type Rdd } from "../../protocol/lineage.ts";
import type { Procedure } from "../../support/future.ts";
import { getOrInsert } from "../../support/maps.ts";
import { beat } from "../../support/progress.ts";
import type { Driver } from "../driver.ts";
import type { TaskLocation } from "./pending-tasks.ts";
import { hostsWithLargestOutputs } from "./reduce-locality.ts";

type Locations = readonly BlockManagerId[];
type Preference = readonly TaskLocation[];

const ANYWHERE: Preference = [];

/** The DAGScheduler's cacheLocs: its copy of the block table, which it fetches an RDD at a time and can be stale. */
export class CacheLocations {
  /** By RDD, the executor that is to compute each partition for the first time. Only a replay has any. */
  readonly wishes = new Map<number, readonly (string | null)[]>();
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
        const blockIds = Array.from({ length: rdd.partitions }, (_, partition) => {
          beat();
          return rddBlockId(each, partition);
        });
        this.byRdd.set(each, yield* env.ask(master, "GetLocationsMultipleBlockIds", { blockIds }));
      }
      if (this.byRdd.get(each)?.every((locations) => locations.length > 0)) continue;
      found.push(rdd);
      for (const parent of rdd.parents) reached.add(parent);
    }
    return found;
  }

  /** getPreferredLocs, for each of these partitions of a stage whose RDDs `uncached` has just looked up. */
  preferredLocations(id: number, partitions: readonly number[]): Preference[] {
    const rdd = this.driver.graph.rdd(id);
    const byReducer = new Map<number, Preference>();
    return partitions.map((partition) => this.preferred(rdd, partition, byReducer));
  }

  /** Where the partition is cached, or else where its shuffle input is, or else what its first parent with a wish wants. */
  private preferred(top: Rdd, topPartition: number, byReducer: Map<number, Preference>): Preference {
    const { graph } = this.driver;
    const toVisit: [Rdd, number][] = [[top, topPartition]];
    let seen: Set<string> | undefined;
    for (let next; (next = toVisit.pop()); ) {
      beat();
      const [rdd, partition] = next;
      if (seen?.has(`${rdd.id} ${partition}`)) continue;
      seen?.add(`${rdd.id} ${partition}`);
      const own = this.holdersOf(rdd, partition) ?? this.wishOf(rdd, partition);
      if (own) return own;
      const ofReducer = rdd.parents.length === 0 && getOrInsert(byReducer, rdd.id, () => this.reducersPreference(rdd));
      if (ofReducer && ofReducer.length > 0) return ofReducer;
      const parents = rdd.parents.map((id) => graph.rdd(id));
      const inputs = parentPartitions(rdd, parents, partition);
      // Only a fork in the lineage can lead to the same ancestor twice.
      if (inputs.length > 1) seen ??= new Set();
      for (const input of inputs.reverse()) toVisit.push(input);
    }
    return ANYWHERE;
  }

  private holdersOf({ id }: Rdd, partition: number): Preference | undefined {
    const { backend } = this.driver;
    const cached = this.byRdd.get(id)?.[partition];
    if (!cached?.length) return undefined;
    return cached.map(({ executorId, host }) => ({ executorId, host, rack: backend.rackOf(host) }));
  }

  private wishOf({ id }: Rdd, partition: number): Preference | undefined {
    const { backend, graph } = this.driver;
    const executorId = this.wishes.get(id)?.[partition];
    if (!executorId || graph.wasComputed(id, partition)) return undefined;
    const host = backend.executors.get(executorId)?.host;
    return host === undefined ? undefined : [{ executorId, host, rack: backend.rackOf(host) }];
  }

  /** An RDD that reads one shuffle is a ShuffledRDD. One that reads several is a CoGroupedRDD, and prefers nothing. */
  private reducersPreference({ shuffles, partitions }: Rdd): Preference {
    const { backend, graph, mapOutputs, platform } = this.driver;
    const [shuffleId] = shuffles;
    if (shuffleId === undefined || shuffles.length > 1 || !platform.conf.reduceLocality) return ANYWHERE;
    const maps = graph.mapTasksOf(shuffleId);
    const hosts = hostsWithLargestOutputs(mapOutputs.outputs(shuffleId).values(), maps, partitions);
    return hosts.map((host) => ({ executorId: null, host, rack: backend.rackOf(host) }));
  }
}
