// Stages, and the accounts of a job and of an RDD.

import type { StageRow } from "../analysis/stages.ts";
import type { JobAccount } from "../analysis/why-job.ts";
import type { RddAccount } from "../analysis/why-rdd.ts";
import type { RddGraph } from "../cluster/scheduler/rdd-graph.ts";
import { describeLevel } from "../protocol/storage-level.ts";
import { compareNatural, count, some } from "../support/text.ts";
import { formatDuration } from "../support/units.ts";
import { CAUSE_TEXT, describeTaskSpill } from "./jobs.ts";
import { describePlace, describeRdd, jobLabel, rddLabel, whereIs } from "./names.ts";
import { type ColumnOf, left, millis, onlyIf, right, sizeText, spare, type Table, table, wide } from "./output.ts";
import { eventRow } from "./story.ts";

export const stageResult = ({ place, ...row }: StageRow) => ({ ...row, where: describePlace(place) });

const stageName = ({ stage, attempt }: StageRow): string => (attempt === 0 ? String(stage) : `${stage}.${attempt}`);

export function stagesTable(rows: readonly StageRow[], graph: RddGraph): Table {
  const ifAny = (header: string, size: (row: StageRow) => number | null): ColumnOf<StageRow>[] =>
    onlyIf(rows.some(size), spare(right(header, (row: StageRow) => (size(row) ? { bytes: size(row) } : null))));
  return table(
    rows,
    [
      right("Stage", stageName),
      right("Job", (it) => it.job),
      left("Where", (it) => describePlace(it.place) ?? `RDD ${rddLabel(graph, it.rdd)}`),
      ...onlyIf(
        rows.some(({ status }) => status !== "COMPLETE"),
        left<StageRow>("Status", (it) => it.status),
      ),
      wide(millis("Submitted", (it) => it.submittedMs)),
      right("Duration", (it) => (it.durationMs === null ? null : { ms: it.durationMs })),
      right("Tasks", (it) => (it.failedTasks > 0 ? `${it.tasks} (${it.failedTasks} failed)` : it.tasks)),
      millis("Task Time", (it) => it.taskTimeMs),
      spare(millis("Longest", (it) => it.longestTaskMs)),
      ...ifAny("Spilled", (it) => it.memoryBytesSpilled),
      ...ifAny("Input", (it) => it.bytesRead),
      ...ifAny("Shuffle Read", (it) => it.shuffleBytesRead).map(wide),
      ...ifAny("Shuffle Write", (it) => it.shuffleBytesWritten).map(wide),
      wide(left("Error", (it) => it.error)),
    ],
    "No stage is on record.",
  );
}

export function jobAccountResult(account: JobAccount) {
  const { place, stages, slowestStage, ...facts } = account;
  return {
    ...facts,
    where: describePlace(place),
    stages: stages.map(stageResult),
    slowestStage: slowestStage?.stage ?? null,
    summary: describeJob(account),
  };
}

function describeJob(account: JobAccount): string[] {
  const { job, place, status, submittedMs, durationMs, error, idleMs, alongside, recomputedPartitions } = account;
  const ending = {
    RUNNING: `is still running${account.waitingFor === null ? "" : `: it waits for ${account.waitingFor}`}`,
    SUCCEEDED: `took ${formatDuration(durationMs)}`,
    FAILED: `failed after ${formatDuration(durationMs)}${error === null ? "" : `: ${error}`}`,
  }[status];
  return [
    `Job ${jobLabel(job, place)} started at ${formatDuration(submittedMs)} and ${ending.replace(/\.$/, "")}.`,
    ...describeSlowest(account.slowestStage),
    ...onlyIf(Boolean(idleMs), `For ${formatDuration(idleMs ?? 0)} none of its tasks ran.`),
    ...onlyIf(account.stagesSkipped > 0, `It skipped ${count(account.stagesSkipped, "stage")}, whose output it had.`),
    ...onlyIf(alongside.length > 0, `It shared the cores with job ${some(alongside.map(String))}.`),
    ...account.lostExecutors.slice(0, 5).map(({ executor, timeMs, reason }) => {
      return `Executor ${executor} went at ${formatDuration(timeMs)}${reason === null ? "" : `: ${reason}`}.`;
    }),
    ...account.stages
      .filter((stage) => stage.error !== null && stage.error !== error)
      .map((stage) => `Stage ${stageName(stage)} failed: ${stage.error}`),
    ...onlyIf(recomputedPartitions > 0, `It computed ${count(recomputedPartitions, "cached partition")} again.`),
    ...describeTaskSpill(account.taskSpillBytes),
  ];
}

function describeSlowest(stage: StageRow | null): string[] {
  if (!stage?.durationMs) return [];
  const { durationMs, tasks, taskTimeMs, longestTaskMs } = stage;
  const spread = `${formatDuration(Math.round(taskTimeMs / Math.max(1, tasks)))} on average and ${formatDuration(longestTaskMs)} at most`;
  return [
    `Its slowest stage, ${stageName(stage)}, took ${formatDuration(durationMs)}: ${count(tasks, "task")} of ${tasks === 1 ? formatDuration(longestTaskMs) : spread}.`,
  ];
}

export function rddAccountResult(account: RddAccount, graph: RddGraph) {
  const { rdd, definition, cached, holders, jobs, recomputed, events } = account;
  const asked = definition?.level ?? cached?.level ?? null;
  const level = asked === null ? null : describeLevel(asked);
  return {
    rdd,
    where: definition ? whereIs(definition) : null,
    level,
    partitions: definition?.partitions ?? null,
    cachedPartitions: cached?.cachedPartitions ?? 0,
    holders,
    jobs: jobs.map(({ job }) => job),
    recomputed,
    summary: [
      describeDefinition(account, graph),
      describeCache(account, level),
      ...describeUsers(account),
      ...(recomputed ?? []).map(
        ({ cause, partitions }) => `${count(partitions, "partition")} had to be computed again: ${CAUSE_TEXT[cause]}.`,
      ),
    ],
    history: events.map(eventRow),
  };
}

function describeDefinition({ rdd, definition, shuffledFrom }: RddAccount, graph: RddGraph): string {
  if (definition === undefined) return `RDD ${rdd} has no lineage: its blocks were put by hand.`;
  const inputs = [
    ...definition.parents.map((id) => `RDD ${id}`),
    ...shuffledFrom.map((id) => `a shuffle of RDD ${id}`),
  ];
  const from = inputs.length > 0 ? `, made from ${some(inputs, 4)}` : "";
  const cut = definition.checkpoint === "cut" ? " A checkpoint has cut its lineage." : "";
  return `${describeRdd(graph, rdd)} has ${count(definition.partitions, "partition")}${from}.${cut}`;
}

function describeCache({ cached, holders }: RddAccount, level: string | null): string {
  if (level === null) return "It is not persisted, so each job that needs it computes it.";
  if (cached === undefined) return `It is persisted as ${level}, and none of it is cached.`;
  const { cachedPartitions, memory, disk } = cached;
  return `It is persisted as ${level}. ${count(cachedPartitions, "partition is", "partitions are")} cached on ${some(holders.toSorted(compareNatural))}: ${sizeText(memory)} in memory and ${sizeText(disk)} on disk.`;
}

function describeUsers({ jobs }: RddAccount): string[] {
  const named = jobs.map(({ job, place }) => jobLabel(job, place));
  return onlyIf(jobs.length > 0, `It is in the lineage of ${jobs.length === 1 ? "job" : "jobs"} ${some(named, 4)}.`);
}
