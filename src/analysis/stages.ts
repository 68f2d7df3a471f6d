// The stage attempts that an application has run.

import type { Application } from "../cluster/cluster.ts";
import { type Place, readCallSite } from "../protocol/place.ts";
import type { AppStatus } from "../status/app-status.ts";
import type { StageData } from "../status/stage-table.ts";
import type { StageTotals } from "../status/stage-totals.ts";
import { roundMs } from "../support/units.ts";
import { placeOfJob } from "./places.ts";

export interface StageRow extends Omit<StageTotals, "tasks"> {
  stage: number;
  attempt: number;
  job: number;
  rdd: number;
  place: Place;
  status: "ACTIVE" | "COMPLETE" | "FAILED";
  submittedMs: number;
  /** Null while it runs. */
  durationMs: number | null;
  tasks: number;
  error: string | null;
}

/** A map stage of the RDD API has the line of its own operation. */
function placeOfStage(status: AppStatus, { name, jobId }: StageData): Place {
  const own = readCallSite(name);
  const ofJob = placeOfJob(status, jobId);
  return own?.line ? { ...ofJob, ...own } : ofJob;
}

function rowOf(status: AppStatus, data: StageData): StageRow {
  const { stageId, attempt, jobId, rddId, numTasks, submitted, completed, failureReason, totals } = data;
  const ending = failureReason === null ? "COMPLETE" : "FAILED";
  return {
    stage: stageId,
    attempt,
    job: jobId,
    rdd: rddId,
    place: placeOfStage(status, data),
    status: completed === null ? "ACTIVE" : ending,
    submittedMs: submitted.timeMs,
    durationMs: completed && roundMs(Math.max(0, completed.timeMs - submitted.timeMs)),
    ...totals,
    tasks: numTasks,
    error: failureReason,
  };
}

export const stageRows = ({ driver: { status } }: Application, job?: number): StageRow[] =>
  status.stages.attempts.filter(({ jobId }) => job === undefined || jobId === job).map((data) => rowOf(status, data));
