// What has become of an RDD, and who uses it.

import type { Application, Cluster } from "../cluster/cluster.ts";
import { blockOf, type ClusterEvent } from "../cluster/happenings.ts";
import { isRdd, ownerOf } from "../protocol/block-id.ts";
import type { Cause, Rdd } from "../protocol/lineage.ts";
import type { Place } from "../protocol/place.ts";
import { groupBy } from "../support/maps.ts";
import { sum } from "../support/numbers.ts";
import { placeOfJob } from "./places.ts";
import { holdingsByRdd, type RddRow, rddRows } from "./storage.ts";
import { eventsOf } from "./why.ts";

export interface RddAccount {
  rdd: number;
  /** Undefined for one whose blocks were put by hand. */
  definition: Rdd | undefined;
  /** Undefined if none of it is cached. */
  cached: RddRow | undefined;
  holders: string[];
  /** The RDDs whose map outputs it reads. */
  shuffledFrom: number[];
  /** Those with it in a stage that ran. Such a stage may have read a cached descendant instead. */
  jobs: { job: number; place: Place }[];
  /** Null for a log, which shows recomputation only by job. */
  recomputed: { cause: Cause; partitions: number }[] | null;
  events: ClusterEvent[];
}

function concerns(id: number, { what }: ClusterEvent): boolean {
  if ("rddId" in what) return what.rddId === id;
  const block = what.type === "BlockUpdated" ? undefined : blockOf(what);
  return block !== undefined && isRdd(block) && ownerOf(block) === id;
}

export function whyRdd(cluster: Cluster, app: Application, id: number): RddAccount {
  const { graph, status } = app.driver;
  const definition = graph.rdds.get(id);
  const ran = new Set(status.stages.attempts.map(({ jobId, stageId }) => `${jobId} ${stageId}`));
  const jobs = status.stages.plans
    .filter(({ jobId, stages }) =>
      stages.some((each) => each.rddIds.includes(id) && ran.has(`${jobId} ${each.stageId}`)),
    )
    .map(({ jobId }) => ({ job: jobId, place: placeOfJob(status, jobId) }));
  const again = [...status.jobs.byId.values()].flatMap(({ summary }) => summary.recomputed);
  const byCause = groupBy(
    again.filter(({ rdd }) => rdd === id),
    ({ cause }) => cause,
  );
  return {
    rdd: id,
    definition,
    cached: rddRows(app).find(({ rdd }) => rdd === id),
    holders: [...(holdingsByRdd(app).get(id)?.keys() ?? [])],
    shuffledFrom: definition ? graph.shuffledParents(definition) : [],
    jobs,
    recomputed: app.imported
      ? null
      : Array.from(byCause, ([cause, rows]) => ({ cause, partitions: sum(rows.map(({ partitions }) => partitions)) })),
    events: eventsOf(cluster, app).filter((event) => concerns(id, event)),
  };
}
