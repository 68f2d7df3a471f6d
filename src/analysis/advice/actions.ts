// The user's actions, each of which may start many jobs.

import { SAMPLES } from "../../protocol/place.ts";
import type { AppStatus } from "../../status/app-status.ts";
import type { SqlExecution } from "../../status/sql-table.ts";
import { getOrInsert } from "../../support/maps.ts";

export interface Action {
  readonly jobs: number[];
  /** Empty for an action of the RDD API. */
  readonly queries: Set<SqlExecution>;
  /** The execution of the streaming batch that it is part of. */
  readonly batch: number | null;
  /** Whether MLlib or the like started it, in code that the user cannot change. */
  readonly byLibrary: boolean;
  /** Whether it only samples the input of a sort. */
  readonly isSample: boolean;
}

const STREAMING_BATCH = /runId = \S+ batch = /;

/** By job. A root execution is one action, unless it is a streaming batch, within which foreachBatch runs its own. */
export function actionsOf({ jobs, sql }: AppStatus): (job: number) => Action {
  const byKey = new Map<SqlExecution | number, Action>();
  return (job) => {
    const labels = jobs.byId.get(job)?.labels;
    const query = sql.byId.get(labels?.sqlExecution ?? -1);
    const root = query && (sql.byId.get(query.rootId) ?? query);
    const batch = root && STREAMING_BATCH.test(root.description ?? "") ? root.id : null;
    const own = batch === null ? root : query;
    const action = getOrInsert(byKey, own ?? job, () => ({
      jobs: [],
      queries: new Set<SqlExecution>(),
      batch,
      byLibrary: (own ?? labels)?.byLibrary ?? false,
      isSample: query === undefined && SAMPLES.test(labels?.callSite ?? ""),
    }));
    if (action.jobs.at(-1) !== job) action.jobs.push(job);
    if (query) action.queries.add(query);
    return action;
  };
}
