import type { JobSummary, TaskRecord } from "../cluster/scheduler/job-log.ts";
import type { Cause, RddGraph } from "../cluster/scheduler/rdd-graph.ts";
import { defineCommand, optional } from "../commands/define/command.ts";
import { notFound } from "../commands/define/context.ts";
import * as kind from "../commands/define/kinds.ts";
import { compareNatural, count } from "../support/text.ts";
import { formatDuration } from "../support/units.ts";
import { left, type Output, right, table, wide } from "./output.ts";

const CAUSE_TEXT: Record<Cause, string> = {
  retried: "a task was retried",
  refused: "did not fit",
  evicted: "evicted",
  "executor-lost": "executor lost",
  removed: "removed",
  "not-persisted": "not persisted",
};

export function rddLabel(graph: RddGraph, id: number): string {
  const name = graph.rdds.get(id)?.name;
  return name ? `${id} ${name.length > 24 ? `${name.slice(0, 23)}…` : name}` : String(id);
}

export function showJob(
  { job, durationMs, stagesRun, stagesSkipped, tasks, failedTasks, computed, read, recomputed }: JobSummary,
  graph: RddGraph,
): Output[] {
  const rdds = [...new Set([...computed, ...read].map(({ rdd }) => rdd))].sort((a, b) => a - b);
  const reads = (id: number): string => {
    const { memory = 0, disk = 0, remote = 0 } = read.find(({ rdd }) => rdd === id) ?? {};
    return Object.entries({ memory, disk, remote })
      .flatMap(([source, times]) => (times > 0 ? `${times} ${source}` : []))
      .join(", ");
  };
  return [
    `Job ${job} took ${formatDuration(durationMs)}: ${count(stagesRun, "stage")} run, ${stagesSkipped} skipped, ${count(tasks, "task")}${failedTasks > 0 ? `, ${failedTasks} failed` : ""}.`,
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

export const jobs = defineCommand({
  name: "jobs",
  summary: "The application's recent jobs.",
  examples: ["jobs"],
  effect: "view",
  run: (_, { app }) => ({ jobs: structuredClone(app.driver.state.jobLog.jobs.read) }),
  show: (result, _, { app }) => [
    table(
      result.jobs,
      [
        right("Job", (it) => it.job),
        left("RDD", (it) => rddLabel(app.driver.graph, it.rdd)),
        left("Status", (it) => it.status),
        wide(right("Submitted", (it) => formatDuration(it.submittedMs))),
        right("Duration", (it) => (it.status === "RUNNING" ? "" : formatDuration(it.durationMs))),
        right("Stages", (it) =>
          it.status === "RUNNING"
            ? ""
            : `${it.stagesRun}${it.stagesSkipped > 0 ? ` (${it.stagesSkipped} skipped)` : ""}`,
        ),
        right("Tasks", (it) => `${it.tasks}${it.failedTasks > 0 ? ` (${it.failedTasks} failed)` : ""}`),
        right("Recomputed", (it) => it.recomputedPartitions),
        wide(left("Error", (it) => it.error)),
      ],
      app.imported?.source === "rest"
        ? "An import from a driver does not read its jobs. For those, import the event log."
        : "No jobs. Define an RDD with create-rdd, then: run-job RDD",
    ),
  ],
});

const TIMELINE_CELLS = 40;

/** A row for each executor. A cell shows the last digit of the stage that ran then, or × where a task failed. */
function drawTimeline(tasks: readonly TaskRecord[], now: number): Output[] {
  const start = tasks[0]?.startMs ?? 0;
  const end = tasks.reduce((latest, { endMs }) => Math.max(latest, endMs ?? now), start);
  const cellOf = (time: number): number => (end === start ? 0 : ((time - start) / (end - start)) * TIMELINE_CELLS);
  const rows = new Map<string, { tasks: number; failed: number; cells: string[] }>();
  for (const { executor, stage, startMs, endMs, status } of tasks) {
    const row = rows.get(executor) ?? { tasks: 0, failed: 0, cells: Array<string>(TIMELINE_CELLS).fill("·") };
    rows.set(executor, row);
    const first = Math.min(Math.floor(cellOf(startMs)), TIMELINE_CELLS - 1);
    const last = Math.max(first, Math.ceil(cellOf(endMs ?? now)) - 1);
    for (let cell = first; cell <= last; cell++)
      if (row.cells[cell] !== "×") row.cells[cell] = String(Number.parseInt(stage, 10) % 10);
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

export const timeline = defineCommand({
  name: "timeline",
  summary: "The recent tasks of each executor, over time.",
  args: { job: optional(kind.integer(0, undefined, "JOB"), "Only this job's") },
  examples: ["timeline"],
  effect: "view",
  run({ job }, { app }) {
    const { tasks, jobs: log, nextJobId, nextTaskId } = app.driver.state.jobLog;
    if (job !== undefined && job >= nextJobId)
      throw notFound(
        "job",
        String(job),
        log.read.map((each) => String(each.job)),
      );
    return {
      tasks: structuredClone(tasks.read.filter((task) => job === undefined || task.job === job)),
      olderTasksDropped: nextTaskId - tasks.read.length,
    };
  },
  show: ({ tasks, olderTasksDropped }, _, { cluster }) => [
    ...(tasks.length === 0 ? ["No task is on record."] : drawTimeline(tasks, cluster.network.now)),
    ...(olderTasksDropped > 0 ? [`The application's first ${olderTasksDropped} tasks are no longer kept.`] : []),
  ],
});
