// Jobs, and their tasks over time.

import { isFromRest } from "../analysis/evidence.ts";
import type { JobRow, TaskRecord } from "../analysis/jobs.ts";
import type { Application } from "../cluster/cluster.ts";
import { RddGraph } from "../cluster/scheduler/rdd-graph.ts";
import type { Cause } from "../protocol/lineage.ts";
import type { JobSummary } from "../status/job-table.ts";
import { getOrInsert } from "../support/maps.ts";
import { compareNatural, count } from "../support/text.ts";
import { formatDuration, formatSize } from "../support/units.ts";
import { describePlace, jobLabel, rddLabel } from "./names.ts";
import {
  type Cell,
  type ColumnOf,
  left,
  millis,
  type Output,
  onlyIf,
  right,
  type Table,
  table,
  wide,
  wideIf,
} from "./output.ts";

export const CAUSE_TEXT: Record<Cause, string> = {
  retried: "a task was retried",
  refused: "did not fit",
  evicted: "evicted",
  "executor-lost": "executor lost",
  removed: "removed",
  "not-persisted": "not persisted",
};

export const describeTaskSpill = (bytes: number | null): string[] =>
  bytes ? [`Tasks spilled ${formatSize(bytes)} for want of execution memory.`] : [];

export function showJob(summary: JobSummary, graph: RddGraph): Output[] {
  const { job, durationMs, stagesRun, stagesSkipped, tasks, failedTasks, computed, read, recomputed } = summary;
  const rdds = [...new Set([...computed, ...read].map(({ rdd }) => rdd))].sort((a, b) => a - b);
  const reads = (id: number): string => {
    const { memory = 0, disk = 0, remote = 0 } = read.find(({ rdd }) => rdd === id) ?? {};
    return Object.entries({ memory, disk, remote })
      .flatMap(([source, times]) => (times > 0 ? `${times} ${source}` : []))
      .join(", ");
  };
  return [
    `Job ${job} took ${formatDuration(durationMs)}: ${count(stagesRun, "stage")} run, ${stagesSkipped} skipped, ${count(tasks, "task")}${failedTasks > 0 ? `, ${failedTasks} failed` : ""}.`,
    ...describeTaskSpill(summary.taskSpillBytes),
    table(rdds, [
      left("RDD", (id) => rddLabel(graph, id)),
      left("Read from Cache", reads),
      right("Computed", (id) => computed.find(({ rdd }) => rdd === id)?.partitions ?? 0),
      left("Of Which Again, and Why", (id) =>
        recomputed
          .filter(({ rdd }) => rdd === id)
          .map(({ partitions, cause }) => `${partitions} ${CAUSE_TEXT[cause]}`)
          .join(", "),
      ),
    ]),
  ];
}

export const jobResult = ({ place, ...job }: JobRow) => ({ ...job, where: describePlace(place) });

export function jobsTable(jobs: readonly JobRow[], app: Application): Table {
  const whenEnded =
    (cell: (job: JobSummary) => Cell) =>
    (job: JobSummary): Cell =>
      job.status === "RUNNING" ? null : cell(job);
  const hasPlaces = jobs.some(({ place }) => describePlace(place) !== null);
  const withAside = (figure: number, aside: number, what: string): Cell =>
    aside > 0 ? `${figure} (${aside} ${what})` : figure;
  return table(
    jobs,
    [
      right("Job", (it) => it.job),
      ...onlyIf<ColumnOf<JobRow>>(
        hasPlaces,
        left("Where", (it) => describePlace(it.place)),
      ),
      wideIf(
        hasPlaces,
        left("RDD", (it) => rddLabel(app.driver.graph, it.rdd)),
      ),
      left("Status", (it) => it.status),
      wide(millis("Submitted", (it) => it.submittedMs)),
      right(
        "Duration",
        whenEnded((it) => ({ ms: it.durationMs })),
      ),
      right(
        "Stages",
        whenEnded((it) => withAside(it.stagesRun, it.stagesSkipped, "skipped")),
      ),
      right("Tasks", (it) => withAside(it.tasks, it.failedTasks, "failed")),
      right("Recomputed", (it) => it.recomputedPartitions),
      wide(left("Error", (it) => it.error)),
    ],
    isFromRest(app)
      ? "An import from a driver does not read its jobs. For those, import the event log."
      : "No jobs. Define an RDD with create-rdd, then: run-job RDD",
  );
}

/** The table has room for an error only when it is wide. */
export const describeFailedJobs = (jobs: readonly JobRow[], most = 3): string[] => {
  const failed = jobs.filter(({ status }) => status === "FAILED");
  const lines = failed
    .slice(0, most)
    .map(({ job, place, error }) => `Job ${jobLabel(job, place)} failed${error === null ? "." : `: ${error}`}`);
  return [...lines, ...onlyIf(failed.length > most, `${count(failed.length - most, "more job")} failed.`)];
};

export const showTimeline = (tasks: readonly TaskRecord[], olderTasksDropped: number, now: number): Output[] => [
  ...(tasks.length === 0 ? ["No task is on record."] : drawTimeline(tasks, now)),
  ...onlyIf(olderTasksDropped > 0, `The application's first ${olderTasksDropped} tasks are no longer kept.`),
];

const TIMELINE_CELLS = 40;

/** A row for each executor. A cell shows the last digit of the stage that ran then, or × where a task failed. */
function drawTimeline(tasks: readonly TaskRecord[], now: number): Output[] {
  const start = tasks[0]?.startMs ?? 0;
  const end = tasks.reduce((latest, { endMs }) => Math.max(latest, endMs ?? now), start);
  const cellOf = (time: number): number => (end === start ? 0 : ((time - start) / (end - start)) * TIMELINE_CELLS);
  const rows = new Map<string, { tasks: number; failed: number; cells: string[] }>();
  for (const { executor, stage, startMs, endMs, status } of tasks) {
    const row = getOrInsert(rows, executor, () => ({
      tasks: 0,
      failed: 0,
      cells: Array<string>(TIMELINE_CELLS).fill("·"),
    }));
    const first = Math.min(Math.floor(cellOf(startMs)), TIMELINE_CELLS - 1);
    const last = Math.max(first, Math.ceil(cellOf(endMs ?? now)) - 1);
    for (let cell = first; cell <= last; cell++)
      if (row.cells[cell] !== "×") row.cells[cell] = stage === null ? "?" : String(Number.parseInt(stage, 10) % 10);
    if (status === "FAILED") row.cells[last] = "×";
    row.tasks++;
    row.failed += Number(status === "FAILED");
  }
  const axis = formatDuration(start) + formatDuration(end).padStart(TIMELINE_CELLS - formatDuration(start).length);
  return [
    table(
      [...rows].sort(([a], [b]) => compareNatural(a, b)),
      [
        left("Executor", ([id]) => id),
        right("Tasks", ([, it]) => it.tasks),
        right("Failed", ([, it]) => it.failed),
        left(axis, ([, it]) => it.cells.join("")),
      ],
    ),
    `A digit is the last of its stage's id, and × a failure.${end === start ? " Tasks take no time unless their RDDs have --task-time." : ""}`,
  ];
}
