// A status keeps each kind of thing in a table of its own. A pass that follows time joins them again.

import { AppStatus } from "../../status/app-status.ts";
import type { ExecutorSummary } from "../../status/executor-table.ts";
import { type Instant, knownBy } from "../../status/instant.ts";
import type { JobPlan, StageData } from "../../status/stage-table.ts";

export type Milestone = Instant &
  (
    | { readonly type: "executor-added" | "executor-removed"; readonly executor: ExecutorSummary }
    | { readonly type: "job-started"; readonly plan: JobPlan }
    | { readonly type: "job-ended"; readonly jobId: number }
    | { readonly type: "stage-submitted" | "stage-completed"; readonly stage: StageData }
    | { readonly type: "unpersist"; readonly rddId: number }
  );

/** All but tasks and block updates, in order. */
export function milestonesOf({ executors, jobs, stages, blocks }: AppStatus): Milestone[] {
  const found: Milestone[] = [];
  // In order of arrival, so that an executor leaves before the one that takes its id at the same instant joins.
  for (const executor of executors.all()) {
    found.push({ type: "executor-added", ...executor.added, executor });
    if (executor.removed) found.push({ type: "executor-removed", ...executor.removed, executor });
  }
  for (const plan of stages.plans) found.push({ type: "job-started", seq: plan.seq, timeMs: plan.timeMs, plan });
  for (const [jobId, { ended }] of jobs.byId) if (ended) found.push({ type: "job-ended", ...ended, jobId });
  for (const stage of stages.attempts) {
    found.push({ type: "stage-submitted", ...stage.submitted, stage });
    if (stage.completed) found.push({ type: "stage-completed", ...stage.completed, stage });
  }
  for (const unpersist of blocks.unpersists) found.push({ type: "unpersist", ...unpersist });
  return found.sort((a, b) => a.seq - b.seq);
}

/** Joins two sequences that are each in order. Of two things from one event, that of `first` comes first. */
export function interleave<A extends { seq: number }, B extends { seq: number }>(
  first: readonly A[],
  second: readonly B[],
): readonly (A | B)[] {
  if (first.length === 0) return second;
  const joined = Array<A | B>(first.length + second.length);
  for (let a = 0, b = 0; a + b < joined.length; ) {
    const isFirst = b === second.length || (a < first.length && (first[a] as A).seq <= (second[b] as B).seq);
    joined[a + b] = isFirst ? (first[a++] as A) : (second[b++] as B);
  }
  return joined;
}

export const isGoneBy = (seq: number, { removed }: ExecutorSummary): boolean => knownBy(seq, removed) !== null;

type Departed = Pick<ExecutorSummary, "removeReason">;

export const leftGracefully = ({ removeReason }: Departed): boolean =>
  removeReason !== null && /decommission/i.test(removeReason);

/** Whether the driver let it go, in the scheduler's words or in YARN's. */
export const wasReleased = ({ removeReason }: Departed): boolean =>
  removeReason !== null && /killed by driver|explicit termination request/i.test(removeReason);
