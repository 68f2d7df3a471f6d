// Where a job's time went.

import type { Application } from "../cluster/cluster.ts";
import type { Place } from "../protocol/place.ts";
import type { JobData, JobSummary } from "../status/job-table.ts";
import { coveredBy, type Span } from "../support/spans.ts";
import { roundMs } from "../support/units.ts";
import { placeOfJob } from "./places.ts";
import { type StageRow, stageRows } from "./stages.ts";

export interface JobAccount extends JobSummary {
  place: Place;
  stages: StageRow[];
  /** The stage that ran for longest. */
  slowestStage: StageRow | null;
  /** How long none of its tasks ran. Null if they are no longer kept, or the log has none. */
  idleMs: number | null;
  /** Jobs that ran at the same time, and so shared its cores. */
  alongside: number[];
  /** Executors that were removed while it ran. */
  lostExecutors: { executor: string; timeMs: number; reason: string | null }[];
  waitingFor: string | null;
}

export function whyJob(app: Application, id: number): JobAccount {
  const { status, dag, env } = app.driver;
  const spanOf = ({ started, ended }: JobData): Span => [started.timeMs, ended?.timeMs ?? env.network.now];
  const job = status.jobs.byId.get(id) as JobData;
  const [from, to] = spanOf(job);
  const stages = stageRows(app, id);
  const tasks = status.tasks.all().filter(({ jobId }) => jobId === id);
  const busyMs = coveredBy(tasks.map(({ startMs, endMs }) => [Math.max(from, startMs), Math.min(to, endMs ?? to)]));
  const areTasksKept = tasks.length >= job.summary.tasks && (tasks.length > 0 || stages.length === 0);
  const overlaps = ([start, end]: Span): boolean => start < to && end > from;
  return {
    ...structuredClone(job.summary),
    place: placeOfJob(status, id),
    stages,
    slowestStage: stages.toSorted((a, b) => (b.durationMs ?? 0) - (a.durationMs ?? 0))[0] ?? null,
    idleMs: areTasksKept ? roundMs(Math.max(0, to - from - busyMs)) : null,
    alongside: [...status.jobs.byId]
      .filter(([other, data]) => other !== id && overlaps(spanOf(data)))
      .map(([at]) => at),
    lostExecutors: status.executors
      .all()
      .flatMap(({ id: executor, removed, removeReason: reason }) =>
        removed && removed.seq > job.started.seq && removed.seq < (job.ended?.seq ?? Infinity)
          ? { executor, timeMs: removed.timeMs, reason }
          : [],
      ),
    waitingFor: dag.jobs.find((each) => each.id === id)?.awaited ?? null,
  };
}
