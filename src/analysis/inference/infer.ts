import type { Recorded, RecordedExecutor } from "../../cluster/recorded.ts";
import type { LogFiles } from "../../io/event-log/find.ts";
import type { LogEvent } from "../../io/event-log/json.ts";
import { readEvents } from "../../io/event-log/read.ts";
import { isRdd, ownerOf, partitionOf } from "../../protocol/block-id.ts";
import type { Rdd } from "../../protocol/lineage.ts";
import { BlockctlError, fileError } from "../../support/errors.ts";
import type { Progress } from "../../support/progress.ts";
import { plainSection } from "../../support/snapshot.ts";
import { count } from "../../support/text.ts";
import { formatDuration } from "../../support/units.ts";
import { estimatesOf, meanOf } from "./estimates.ts";
import type { LoggedRdd } from "./lineage.ts";
import { type Captured, LoggedApp } from "./logged-app.ts";
import type { Moment } from "./moment.ts";
import { leftGracefully } from "./tasks.ts";

/** Up to this many events are kept for a second reading. A longer log is read again from its files. */
const MOST_KEPT_EVENTS = 300_000;

const MOST_ADVICE = 20;

export async function readEventLog({ files, notes }: LogFiles, moment: Moment, progress?: Progress): Promise<Recorded> {
  const first = new LoggedApp(moment);
  let kept: LogEvent[] | undefined = [];
  const take = (event: LogEvent): void => {
    first.take(event);
    if (kept && (kept.push(event) > MOST_KEPT_EVENTS || (first.blockUpdatesLogged && moment.kind !== "peak")))
      kept = undefined;
  };
  const cutAt = await readEvents(files, take, progress);
  first.end();
  const name = files[0]?.name;
  if (first.everyExecutor.length === 0) {
    throw fileError(
      first.events === 0
        ? `${name} has no events of a Spark application.`
        : `${name} lacks the start of the application. If it is one part of a rolling log, import the whole folder.`,
    );
  }
  const again = async (at: Moment): Promise<LoggedApp> => {
    const app = new LoggedApp(at, first);
    // A log that is still being written may have grown meanwhile.
    const takeAgain = (event: LogEvent): void => (app.events < first.events ? app.take(event) : undefined);
    if (kept) kept.forEach(takeAgain);
    else await readEvents(files, takeAgain, progress);
    app.end();
    return app;
  };
  let app = first.blockUpdatesLogged || first.tasks.cached.size === 0 ? first : await again(moment);
  if (moment.kind === "peak" && app.peak.bytes > 0) app = await again({ kind: "event", number: app.peak.event });
  if (app.captured === undefined) {
    const wanted =
      moment.kind === "time"
        ? `The log ends at ${formatDuration(app.now)}, before that moment.`
        : `The log has no ${moment.kind} ${"id" in moment ? moment.id : ""} that ended.`;
    throw new BlockctlError("not-found", wanted);
  }
  const ending = cutAt
    ? [`The log breaks off at ${cutAt}; it is loaded up to there.`]
    : app.finished
      ? []
      : ["The log has no end, so the application was still running or has crashed."];
  return describe(app, app.captured, [...notes, ...ending]);
}

/** One value stands for a list of equal ones. */
const brief = (values: readonly number[]): readonly number[] =>
  values.every((value) => value === values[0]) ? [values[0] ?? 0] : values;

function define({ book }: LoggedApp, rdd: LoggedRdd, { shapes }: Captured): Rdd {
  const { id, name, partitions, own } = rdd;
  const { sizes, diskSizes, records } = book.has(id)
    ? estimatesOf(book, rdd)
    : { sizes: [0], diskSizes: null, records: [0] };
  const times = book.has(id) ? book.of(rdd).timesMs : [];
  const meanMs = meanOf(times) ?? own.timeMs / Math.max(1, own.tasks);
  return {
    ...(shapes.get(id) ?? { ...rdd.shape, level: null }),
    name,
    partitions,
    sizes: brief(sizes),
    diskSizes: diskSizes && brief(diskSizes),
    records: brief(records),
    timesMs: brief(Array.from(times.length > 0 ? times : [meanMs], (ms) => Math.round(Number.isNaN(ms) ? meanMs : ms))),
    executionBytes: Math.round(own.executionBytes / Math.max(1, own.allTasks)),
    broadcasts: [],
    failing: null,
  };
}

function describe(app: LoggedApp, captured: Captured, notes: string[]): Recorded {
  const { book, graph, tasks, blockUpdatesLogged } = app;
  const isUnsized = (rdd: LoggedRdd | undefined, partition: number): boolean =>
    rdd === undefined || Number.isNaN(book.size({ rdd, partition }));
  const partitionsOf = (rdd: LoggedRdd): number[] =>
    [...book.of(rdd).timesMs.keys()].filter((partition) => !Number.isNaN(book.of(rdd).timesMs[partition]));
  const computed = Array.from(tasks.cached, (rdd) => ({ rdd, all: partitionsOf(rdd) })).map((each) => ({
    ...each,
    unsized: each.all.filter((partition) => isUnsized(each.rdd, partition)).length,
  }));
  const unsizedPartitions = computed.reduce((sum, { unsized }) => sum + unsized, 0);
  const blocks = blockUpdatesLogged ? [] : captured.executors.flatMap((executor) => [...executor.blocks.keys()]);
  const unknownSizes = new Set(
    blocks.filter((block) => isRdd(block) && isUnsized(graph.rdds.get(ownerOf(block)), partitionOf(block))),
  );
  if (!blockUpdatesLogged && tasks.cached.size > 0) {
    notes.push(
      "The log has no block updates, so its blocks are inferred from what tasks read. To record them, set spark.eventLog.logBlockUpdates.enabled to true.",
    );
    if (unknownSizes.size > 0)
      notes.push(
        `The size of ${count(unknownSizes.size, "block")} is unknown, because a size shows only when a task reads that block alone.`,
      );
  }
  if (captured.evictionCount > 0)
    notes.push(`Up to here, the log shows ${count(captured.evictionCount, "eviction")} of cached blocks from memory.`);
  if (!blockUpdatesLogged && tasks.outputs.size > 0 && app.everyExecutor.some(leftGracefully))
    notes.push("Only block updates show where a decommissioned executor's map outputs went, so they are left out.");
  return {
    settings: { ...app.settings, values: app.allSettings },
    timeMs: captured.timeMs,
    executors: captured.executors,
    departed: captured.departed.map(({ id, host, gone }) => ({
      id,
      host,
      timeMs: gone?.timeMs ?? 0,
      reason: gone?.reason ?? "the log gives no reason",
    })),
    evictions: captured.evictions,
    rdds: Array.from(graph.rdds.values(), (rdd) => define(app, rdd, captured)),
    computed: captured.computed,
    shuffles: graph.shuffles.map(({ id, parent }) => {
      const outputs = Array.from(tasks.outputs.get(id) ?? []);
      return {
        id,
        parent: parent.id,
        sizes: brief(outputs.map((output) => output?.size ?? 0)),
        timesMs: brief(outputs.map((output) => Math.round(output?.timeMs ?? 0))),
      };
    }),
    outputs: new Map(
      Array.from(captured.outputs, ([id, outputs]) => [
        id,
        outputs.flatMap((output, mapId) => (output ? [{ mapId, executor: output.executor, size: output.size }] : [])),
      ]),
    ),
    jobs: captured.jobs,
    tasks: captured.tasks,
    workload: app.workload.map((step) => (step.step === "add" ? { ...step, executor: planOf(step.executor) } : step)),
    unknownSizes,
    facts: {
      source: "log",
      app: app.started?.id ?? "app",
      name: app.started?.name ?? "",
      sparkVersion: app.version,
      durationMs: app.now,
      finished: app.finished,
      blockUpdatesLogged,
      executionMemoryLogged: app.jobs.executionMemoryLogged,
      peak:
        blockUpdatesLogged || unsizedPartitions === 0 || app.peak.bytes > 0
          ? { bytes: app.peak.bytes, timeMs: app.peak.timeMs }
          : null,
      tasks: app.taskCount,
      cachedBytes: captured.cachedBytes,
      recomputation: tasks.recomputation(),
      recomputedPartitions: tasks.recomputedPartitions,
      cachedPartitions: computed.reduce((sum, { all }) => sum + all.length, 0),
      unsizedPartitions,
      cachedNeverRead: computed
        .filter(({ rdd }) => !tasks.read.has(rdd))
        .slice(0, MOST_ADVICE)
        .map(({ rdd, all, unsized }) => ({
          rdd: rdd.id,
          name: rdd.name,
          size: unsized > 0 ? null : all.reduce((sum, partition) => sum + book.size({ rdd, partition }), 0),
        })),
      computedRepeatedly: Array.from(tasks.repeated, ([{ id, name, partitions }, total]) => ({
        rdd: id,
        name,
        times: 1 + Math.ceil(total.tasks / partitions),
        taskTimeMs: total.taskTimeMs,
      }))
        .sort((a, b) => b.taskTimeMs - a.taskTimeMs)
        .slice(0, MOST_ADVICE),
      storage: plainSection(app.history.samples),
      notes,
    },
  };
}

const planOf = ({ id, host, port, cores, onHeap, offHeap }: RecordedExecutor): RecordedExecutor => ({
  id,
  host,
  port,
  cores,
  onHeap,
  offHeap,
});
