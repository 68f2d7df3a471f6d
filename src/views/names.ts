// Jobs and RDDs, by the names that their user knows.

import type { RddGraph } from "../cluster/scheduler/rdd-graph.ts";
import type { Rdd } from "../protocol/lineage.ts";
import type { Place, QueryOutline } from "../protocol/place.ts";
import { some } from "../support/text.ts";
import { shortened } from "./output.ts";

export function describePlace({ description, operation, line }: Place): string | null {
  const site = line !== null && operation !== null ? `${operation} at ${line}` : (line ?? operation);
  if (description === null) return site;
  return line === null ? `"${description}"` : `"${shortened(description, 60)}", ${site}`;
}

export function jobLabel(job: number, place: Place): string {
  const where = describePlace(place);
  return where === null ? String(job) : `${job} (${where})`;
}

export function describeQuery({ operator, sources }: QueryOutline): string {
  if (sources.length === 0) return operator ?? "DataFrame";
  return `${operator ?? "scan"} of ${some(sources, 3)}`;
}

type Named = Pick<Rdd, "name" | "origin">;

/** What it is, if the log says. */
function natureOf({ name, origin }: Named): string | null {
  if (origin === undefined) return name;
  if (origin.table !== null) return `table ${origin.table}`;
  return origin.query ? describeQuery(origin.query) : origin.givenName;
}

/** A few words, for a cell. */
export const rddName = (rdd: Named): string | null =>
  natureOf(rdd) ?? rdd.origin?.place.line ?? (rdd.origin && describePlace(rdd.origin.place)) ?? rdd.name;

/** All that helps to find it in the source. */
export function whereIs(rdd: Named): string | null {
  const { origin } = rdd;
  const place = origin ? describePlace(origin.place) : null;
  const nature = natureOf(rdd);
  if (place === null) return nature ?? rdd.name;
  if (nature === null) return origin?.byFirstUse ? `first used by ${place}` : place;
  return `${nature}, ${origin?.byFirstUse ? "first used by" : "from"} ${place}`;
}

export function rddLabel(graph: RddGraph, id: number): string {
  const rdd = graph.rdds.get(id);
  const name = rdd && rddName(rdd);
  return name ? `${id} ${shortened(name, 32)}` : String(id);
}

/** For a sentence. */
export function describeRdd(graph: RddGraph, id: number): string {
  const rdd = graph.rdds.get(id);
  const where = rdd && whereIs(rdd);
  return where ? `RDD ${id} (${shortened(where, 100)})` : `RDD ${id}`;
}
