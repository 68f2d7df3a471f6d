// Where a log's jobs and RDDs come from in the user's program.

import type { RddInfo } from "../protocol/listener.ts";
import { type Place, type RddOrigin, readCallSite } from "../protocol/place.ts";
import type { AppStatus } from "../status/app-status.ts";

/** Spark's own descriptions of the jobs that it starts for a query. */
const SPARKS_DESCRIPTION = /^(?:broadcast exchange \(runId|Listing leaf files and directories|id = [\da-f-]{36} runId)/;

/** A query's jobs often start on Spark's own threads, and then only the query has the user's line. */
export function placeOfJob({ jobs, sql }: AppStatus, jobId: number): Place {
  const { callSite = null, description = null, sqlExecution = null } = jobs.byId.get(jobId)?.labels ?? {};
  const query = sql.byId.get(sqlExecution ?? -1);
  const ofQuery = (query && (sql.byId.get(query.rootId) ?? query).description) ?? null;
  const sites = [readCallSite(ofQuery), readCallSite(callSite)].filter((site) => site !== undefined);
  const site = sites.find(({ line }) => line !== null) ?? sites.find(({ operation }) => operation !== null);
  const isUsers = (text: string | null): boolean =>
    text !== null && readCallSite(text) === undefined && !SPARKS_DESCRIPTION.test(text);
  return {
    description: [description, ofQuery].find(isUsers) ?? null,
    operation: site?.operation ?? null,
    line: site?.line ?? null,
  };
}

/** Spark names an RDD after its class, unless it is given a name. */
const CLASS_NAME = /^(?:[A-Z]\w*RDD\w*|)$/;

function originOf(status: AppStatus, info: RddInfo, firstJob: number): RddOrigin {
  const { name, tableName: table, query, callSite } = info;
  const made = readCallSite(callSite);
  // A DataFrame's RDDs are made by its first action, and no event has the line of a cache().
  const byFirstUse = !made?.line || status.jobs.byId.get(firstJob)?.labels.sqlExecution !== null;
  return {
    table,
    query,
    givenName: table !== null || query !== null || CLASS_NAME.test(name) ? null : name,
    place: byFirstUse ? placeOfJob(status, firstJob) : { description: null, ...made },
    byFirstUse,
  };
}

export function originsOfRdds(status: AppStatus): Map<number, RddOrigin> {
  const origins = new Map<number, RddOrigin>();
  for (const { jobId, rddInfos } of status.stages.plans)
    for (const { id } of rddInfos)
      if (!origins.has(id)) origins.set(id, originOf(status, status.stages.latestInfo(id), jobId));
  return origins;
}
