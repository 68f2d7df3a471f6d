import { AppStatus } from "../../status/app-status.ts";
import type { Instant } from "../../status/instant.ts";
import { BlockctlError, usageError } from "../../support/errors.ts";
import { quoted } from "../../support/text.ts";
import { formatDuration, parseDuration, parseInteger } from "../../support/units.ts";
import type { Milestone } from "./milestones.ts";

/** When to look at an application. */
export type Moment =
  { kind: "end" } | { kind: "peak" } | { kind: "time"; ms: number } | { kind: "job" | "stage"; id: number };

export function parseMoment(text: string): Moment {
  const [kind, id] = text.toLowerCase().split(":");
  if ((kind === "end" || kind === "peak") && id === undefined) return { kind };
  if ((kind === "job" || kind === "stage") && id !== undefined) return { kind, id: parseInteger(id) };
  if (/^\d/.test(text)) return { kind: "time", ms: parseDuration(text) };
  throw usageError(
    `${quoted(text)} is not a moment. Write a time since the start such as 12m, or job:7, stage:31, peak or end.`,
    text,
  );
}

/** The last event that counts for a moment, and the time at which the cluster stands. */
export function instantOf(
  moment: Exclude<Moment, { kind: "peak" }>,
  status: AppStatus,
  milestones: readonly Milestone[],
): Instant {
  const { ended, latest } = status.state;
  if (moment.kind === "end") return ended ?? latest;
  if (moment.kind === "time") {
    if (moment.ms < latest.timeMs)
      return { seq: firstEventAfter(moment.ms, status, milestones) - 1, timeMs: moment.ms };
    throw new BlockctlError("not-found", `The log ends at ${formatDuration(latest.timeMs)}, before that moment.`);
  }
  const found =
    moment.kind === "job"
      ? status.jobs.byId.get(moment.id)?.ended
      : status.stages.attempts.find(({ stageId, completed }) => stageId === moment.id && completed)?.completed;
  if (found) return found;
  throw new BlockctlError("not-found", `The log has no ${moment.kind} ${moment.id} that ended.`);
}

function firstEventAfter(ms: number, { state, tasks }: AppStatus, milestones: readonly Milestone[]): number {
  const { startSeq, startMs, endSeq, endMs } = tasks.columns;
  let first = milestones.find(({ timeMs }) => timeMs > ms)?.seq ?? state.latest.seq;
  for (const [row, seq] of startSeq.entries()) {
    if (Number(startMs[row]) > ms) first = Math.min(first, seq);
    else if (Number(endMs[row]) > ms) first = Math.min(first, Number(endSeq[row]));
  }
  return first;
}
