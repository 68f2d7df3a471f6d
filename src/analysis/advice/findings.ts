// Gathers the candidates, tries the most promising, and ranks what is left.

import type { Application } from "../../cluster/cluster.ts";
import { startsJob } from "../../cluster/workload.ts";
import type { Original } from "../replay/original.ts";
import { actionsOf } from "./actions.ts";
import { executorLosses, idleExecutors } from "./executors.ts";
import type { Finding } from "./finding.ts";
import { heldCaches } from "./held-caches.ts";
import { programOf } from "./program.ts";
import { repeatedQueries } from "./repeated-queries.ts";
import { repeatedRdds } from "./repeated-rdds.ts";
import { shortMemory } from "./short-memory.ts";
import { REPEATED_WORK, type Trials } from "./trials.ts";
import { unevenStages } from "./uneven-stages.ts";

export interface Search {
  readonly findings: Finding[];
  /** Candidates that were left without a replay, since the application is large. */
  readonly untried: number;
  /** False if the import stops before the log's last job, so that it does not have the later actions. */
  readonly sawAllActions: boolean;
}

export function searchForFindings(app: Application, original: Original, trials: Trials): Search {
  const { status } = app.driver;
  const inquiry = { app, original, trials, program: programOf(original, actionsOf(status)) };
  const sawAllActions =
    !original.isOfLog || original.steps.filter(startsJob).every(({ job }) => status.jobs.byId.has(job));
  const searches = [shortMemory, unevenStages, idleExecutors, executorLosses];
  if (sawAllActions) searches.push(repeatedRdds, repeatedQueries, heldCaches);
  const candidates = searches
    .flatMap((search) => search(inquiry))
    .filter(({ promiseMs }) => promiseMs === null || promiseMs >= trials.leastMs(REPEATED_WORK))
    .sort((a, b) => (b.promiseMs ?? 0) - (a.promiseMs ?? 0));
  const findings: Finding[] = [];
  let untried = 0;
  for (const candidate of candidates) {
    if (candidate.promiseMs !== null && trials.isSpent) untried++;
    else findings.push(...[candidate.attempt()].filter((finding) => finding !== undefined));
  }
  const executors = trials.before.executorMs / Math.max(1, trials.before.durationMs);
  const worth = ({ savesMs, savesExecutorMs }: Finding): number =>
    Math.max((savesMs ?? 0) * executors, savesExecutorMs ?? 0);
  findings.sort((a, b) => worth(b) - worth(a) || (b.savesBytes ?? 0) - (a.savesBytes ?? 0));
  return { findings, untried, sawAllActions };
}
