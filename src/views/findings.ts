// The wording of one finding.

import type { Finding, Work } from "../analysis/advice/finding.ts";
import type { Place } from "../protocol/place.ts";
import { count, some } from "../support/text.ts";
import { formatSize } from "../support/units.ts";
import { describePlace, describeQuery, whereIs } from "./names.ts";
import { shortened } from "./output.ts";
import { roughTime } from "./replay.ts";

const MOST_PLACES = 3;

/** Null if it is unknown. */
export function describeSaving(finding: Finding, atMost = "≤"): string | null {
  const { savesMs, savesExecutorMs, savesBytes, isUpperBound } = finding;
  const bound = isUpperBound ? `${atMost} ` : "";
  if (savesMs !== null && savesMs > 0) return bound + roughTime(savesMs);
  if (savesExecutorMs !== null && savesExecutorMs > 0) return `${bound}${roughTime(savesExecutorMs)} of executors`;
  return savesBytes === null ? null : bound + formatSize(savesBytes);
}

/** What the user knows the RDD by, in a form that can follow a verb. A place in the source is no such name. */
function subjectName({ name, origin }: NonNullable<Finding["subject"]>): string | null {
  if (origin === undefined) return name;
  if (origin.table !== null) return `table ${origin.table}`;
  if (origin.query === null) return origin.givenName;
  const { operator, sources } = origin.query;
  if (operator !== null) return `the ${describeQuery(origin.query)}`;
  return sources.length > 0 ? some(sources, 3) : null;
}

function nameOf({ rdd, subject }: Finding): string {
  const name = subject && subjectName(subject);
  return name ? shortened(name, 60) : `RDD ${rdd}`;
}

function describeWork({ operator, sources, names }: Work): string {
  const input = sources.length > 0 ? some(sources, 3) : undefined;
  const keys = names.length > 0 ? some(names, 3) : undefined;
  if (operator === "udf") return `the result of ${keys ?? "the UDF"}${input ? ` on ${input}` : ""}`;
  // Its two sides are enough to know a join by.
  const saysKeys = keys && (operator !== "join" || sources.length < 2);
  return `the ${operator}${input ? ` of ${input}` : ""}${saysKeys ? ` by ${keys}` : ""}`;
}

export function describeChange(finding: Finding): string {
  switch (finding.kind) {
    case "unused-cache":
      return `do not cache ${nameOf(finding)}`;
    case "missing-cache":
      if (finding.work) return `cache ${describeWork(finding.work)}`;
      return finding.isFused ? `cache any shared maps of ${nameOf(finding)}` : `cache ${nameOf(finding)}`;
    case "early-unpersist":
      return `keep ${nameOf(finding)} through job ${finding.afterJob}`;
    case "late-unpersist":
      return `unpersist ${nameOf(finding)} after job ${finding.afterJob}`;
    case "cache-too-small":
      return `more memory for ${finding.rdd === null ? "the cache" : nameOf(finding)}`;
    case "task-spill":
      return "more memory, or more partitions";
    case "idle-executors":
      if (finding.executors === null) return "switch on dynamic allocation";
      return finding.isDynamic
        ? `set maxExecutors to ${finding.executors}`
        : `${count(finding.executors, "executor")} would do`;
    case "too-few-tasks":
      return `use ${finding.slots} or more partitions, not ${finding.tasks}`;
    case "straggler":
      return "even out the partitions";
    case "executor-losses":
      return "keep executors from being lost";
  }
}

/** Without a line or a description, an action is known by its job. */
function describeAction({ job, place }: { job: number; place: Place }): string {
  const text = describePlace(place);
  if (place.line !== null || place.description !== null) return shortened(text as string, 100);
  return text === null ? `job ${job}` : `${text} (job ${job})`;
}

/** Such as `collect at etl.py:21, :22`. */
function describeActions({ actions }: Finding): string | null {
  const texts = new Map<string, string>();
  let file: string | undefined;
  for (const action of actions) {
    const { line, description } = action.place;
    const [, itsFile, number] = /^(.*)(:\d+)$/.exec(line ?? "") ?? [];
    const whole = describeAction(action);
    if (!texts.has(whole)) texts.set(whole, number && itsFile === file && description === null ? number : whole);
    file = itsFile;
  }
  return texts.size > 0 ? some([...texts.values()], MOST_PLACES) : null;
}

/** For the table, where the change has the RDD's name. */
export function placeOf(finding: Finding): string {
  if (finding.kind === "executor-losses")
    return `${finding.executors.length > 1 ? "executors" : "executor"} ${some(finding.executors, MOST_PLACES)}`;
  const origin = finding.subject?.origin;
  const made = origin ? describePlace(origin.place) : null;
  return describeActions(finding) ?? made ?? "the whole run";
}

/** All that helps to find it in the source. */
export function describeWhere(finding: Finding): string {
  const work = finding.kind === "missing-cache" && finding.work ? describeWork(finding.work) : null;
  const subject = work ?? (finding.subject && whereIs(finding.subject));
  const actions = describeActions(finding);
  if (subject === null) return placeOf(finding);
  return actions === null || subject.endsWith(actions) ? subject : `${subject}; ${actions}`;
}

/** What the row has no room for. */
export function describeEvidence(finding: Finding): string | undefined {
  const stage = finding.stages.length > 0 ? `stage ${finding.stages[0]}` : `job ${finding.actions[0]?.job}`;
  switch (finding.kind) {
    case "missing-cache":
      return finding.isFused
        ? `${finding.actions.length} actions run slow Python code on ${nameOf(finding)}. A log cannot show whether it is the same code.`
        : undefined;
    case "cache-too-small":
      return `${finding.isInferred ? "By the model" : "In this run"}, want of memory had ${count(finding.recomputedPartitions, "cached partition")} computed again, and ${finding.spilledBlocks} sent to disk.`;
    case "task-spill":
      return `Tasks spilled most in ${stage}. The time that this took is unknown.`;
    case "idle-executors":
      return finding.savesMs ? `With fewer executors, the run takes ${roughTime(-finding.savesMs)} longer.` : undefined;
    case "straggler":
      return `In ${stage}, one task took ${roughTime(finding.longestMs)}, and the median ${roughTime(finding.medianMs)}.`;
    case "executor-losses":
      return finding.reason === null ? undefined : `The first logged reason for a loss: ${finding.reason}`;
    case "unused-cache":
    case "early-unpersist":
    case "late-unpersist":
    case "too-few-tasks":
      return undefined;
  }
}
