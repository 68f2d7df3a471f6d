// Which executor computes a block is a race, and the fullest executor decides what is needed. These say where a replay
// has them computed.

import type { Application } from "../cluster/cluster.ts";
import type { Conditions } from "../cluster/conditions.ts";
import { ofPartition } from "../protocol/lineage.ts";
import type { Homes, Variant } from "./replay/variant.ts";
import type { Fleet } from "./workload.ts";

export const loggedHomes = ({ homes }: Conditions, { places }: Fleet): Homes =>
  new Map(Array.from(homes, ([rdd, ids]) => [rdd, ids.map((id) => (id === null ? null : (places.get(id) ?? null)))]));

/**
 * A placement that another run may well have. If an RDD's tasks do not all start at once, an executor that is a little
 * ahead takes one more than its share, so the fullest gets that unless it has as many already.
 */
export function unevenHomes(
  app: Application,
  conditions: Conditions,
  fleet: Fleet,
  variant: Variant,
): Homes | undefined {
  const { executors = fleet.size, cores = fleet.typical?.cores ?? 1 } = variant;
  if (executors < 2) return undefined;
  const { graph } = app.driver;
  const homes = Array.from(loggedHomes(conditions, fleet), ([rdd, places]): [number, (number | null)[]] => [
    rdd,
    places.map((place, partition) => (place === null || executors === fleet.size ? place : partition % executors)),
  ]);
  const bytes = Array<number>(executors).fill(0);
  for (const [rdd, places] of homes)
    for (const [partition, place] of places.entries())
      if (place !== null) bytes[place] = (bytes[place] ?? 0) + ofPartition(graph.rdd(rdd).sizes, partition);
  const fullest = bytes.indexOf(bytes.reduce((a, b) => Math.max(a, b)));
  const slots = executors * Math.floor(cores / app.conf.taskCpus);
  for (const [, places] of homes) {
    const computed = places.filter((place) => place !== null);
    const hasMore = computed.filter((place) => place === fullest).length > computed.length / executors + 0.5;
    const last = places.findLastIndex((place) => place !== null && place !== fullest);
    if (computed.length > slots && !hasMore && last >= 0) places[last] = fullest;
  }
  return new Map(homes);
}

export const sameHomes = (a: Homes | undefined, b: Homes | undefined): boolean =>
  JSON.stringify([...(a ?? [])]) === JSON.stringify([...(b ?? [])]);
