// The cluster seen from outside. A view sends no message, so it works under any fault and changes nothing.

import { isFromRest } from "../analysis/evidence.ts";
import { recentJobs, recentTasks } from "../analysis/jobs.ts";
import { stageRows } from "../analysis/stages.ts";
import { appRows, workerRows } from "../analysis/standalone.ts";
import {
  blocksMatching,
  copiesOf,
  executorRows,
  listedBlocks,
  mapOutputRows,
  rddRows,
  unlistedExecutors,
} from "../analysis/storage.ts";
import { storageState, tablesOfDriver } from "../analysis/tables.ts";
import { endpointRows, processesOf, unhandledMessages } from "../analysis/traffic.ts";
import { isListenerEvent } from "../cluster/happenings.ts";
import { BlockctlError } from "../support/errors.ts";
import { noteOnFleet } from "../views/executors.ts";
import { showEvents } from "../views/history.ts";
import { describeFailedJobs, jobResult, jobsTable, showTimeline } from "../views/jobs.ts";
import { unhandledEntry } from "../views/messages.ts";
import { stageResult, stagesTable } from "../views/stages.ts";
import { appsTable, showWorkers } from "../views/standalone.ts";
import {
  mapOutputsTable,
  rddResult,
  rddsTable,
  showBlocks,
  showExecutors,
  withAskedRddLevel,
  withLevelText,
} from "../views/storage.ts";
import { eventRow } from "../views/story.ts";
import { driverTablesResult, showDriverTables, showState, stateResult } from "../views/tables.ts";
import { describeFaults, endpointsTable, showTraffic } from "../views/traffic.ts";
import { checkHadJob } from "./define/checks.ts";
import { anyNumber, defineCommand, defineWithFindings, optional, toggle } from "./define/command.ts";

import * as kind from "./define/kinds.ts";

export const blocks = defineWithFindings({
  name: "blocks",
  summary: "The driver's table of blocks, with a row for each copy.",
  args: { globs: anyNumber(kind.glob, "Only blocks that match") },
  flags: { on: optional(kind.holder, "Only the copies on this executor") },
  examples: ["blocks", "blocks 'rdd_1_*' --on e1"],
  effect: "view",
  find({ globs, on }, context) {
    const { app } = context;
    if (on !== undefined && !app.departed.has(on)) context.holder(on);
    return blocksMatching(app, globs).flatMap((block) => copiesOf(app, block, on));
  },
  publish: (rows) => ({ blocks: rows.map(withLevelText) }),
  show: (rows, { globs, on }, { app }) => showBlocks(rows, globs !== undefined || on !== undefined, app),
});

export const executors = defineCommand({
  name: "executors",
  summary: "The block managers that the driver knows, with their memory.",
  examples: ["executors", "executors -o wide"],
  effect: "view",
  run: (_, { app }) => ({ executors: executorRows(app) }),
  show(result, _, { app, session }) {
    const { ended } = app.driver.state;
    if (ended !== null && result.executors.length === 0) return [`${app.name} has ended: ${ended}.`];
    const note = noteOnFleet(app);
    if (note) session.note(note);
    return showExecutors(result.executors, unlistedExecutors(app));
  },
});

export const rdds = defineWithFindings({
  name: "rdds",
  summary: "How much of each RDD is cached, like the Storage tab of Spark's web UI.",
  examples: ["rdds"],
  effect: "view",
  find: (_, { app }) => rddRows(app),
  publish: (rows) => ({ rdds: rows.map(rddResult) }),
  show: (rows, _, { app }) => [
    rddsTable(
      rows.map((row) => withAskedRddLevel(app, row)),
      "No RDD is cached.",
    ),
  ],
});

export const mapOutputs = defineCommand({
  name: "map-outputs",
  summary: "The map outputs that the driver's MapOutputTracker knows.",
  examples: ["map-outputs"],
  effect: "view",
  run(_, { app }) {
    if (isFromRest(app))
      throw new BlockctlError(
        "failed",
        "The REST API does not show map outputs. For them, import the event log (spark.eventLog.enabled).",
      );
    return { mapOutputs: mapOutputRows(app) };
  },
  show: (result) => [
    mapOutputsTable(result.mapOutputs, "No map outputs. Write one with: put-block shuffle_0_0_0 --size 10m"),
  ],
});

export const workers = defineCommand({
  name: "workers",
  summary: "The workers that the leading master knows, and the masters.",
  examples: ["workers"],
  effect: "view",
  run: (_, { cluster }) => workerRows(cluster),
  show: (result, _, { cluster }) => showWorkers(result, cluster),
});

export const apps = defineCommand({
  name: "apps",
  summary: "The applications, with their state and executors.",
  examples: ["apps"],
  effect: "view",
  run: (_, { cluster }) => ({ apps: appRows(cluster) }),
  show: (result) => [appsTable(result.apps)],
});

export const jobs = defineWithFindings({
  name: "jobs",
  summary: "The application's recent jobs.",
  details:
    "For a log's jobs, the lists `computed`, `read` and `recomputed` are not filled. Use `recomputedPartitions`.",
  examples: ["jobs"],
  effect: "view",
  find: (_, { app }) => recentJobs(app),
  publish: (rows) => ({ jobs: rows.map(jobResult) }),
  show: (rows, _, { app }) => [jobsTable(rows, app), ...describeFailedJobs(rows)],
});

const onlyJob = optional(kind.integer(0, undefined, "JOB"), "Only this job's");

export const stages = defineWithFindings({
  name: "stages",
  summary: "The attempts of the recent stages, with their task time and bytes.",
  args: { job: onlyJob },
  examples: ["stages"],
  effect: "view",
  find({ job }, { app }) {
    if (job !== undefined) checkHadJob(app, job);
    return stageRows(app, job);
  },
  publish: (rows) => ({ stages: rows.map(stageResult) }),
  show: (rows, _, { app }) => [stagesTable(rows, app.driver.graph)],
});

export const timeline = defineCommand({
  name: "timeline",
  summary: "The recent tasks of each executor, over time.",
  args: { job: onlyJob },
  examples: ["timeline"],
  effect: "view",
  run({ job }, { app }) {
    if (job !== undefined) checkHadJob(app, job);
    return recentTasks(app, job);
  },
  show: ({ tasks, olderTasksDropped }, _, { cluster }) => showTimeline(tasks, olderTasksDropped, cluster.network.now),
});

export const events = defineCommand({
  name: "events",
  summary: "The recent listener events, as Spark would post them.",
  flags: { all: toggle("Also what only executors see: evictions, refusals, migrations, exits") },
  examples: ["events", "events --all"],
  effect: "view",
  run({ all }, { cluster: { journal }, app }) {
    const kept = journal
      .since(0)
      .filter((event) => (event.app === null || event.app === app.name) && (all || isListenerEvent(event)));
    return { events: kept.map(eventRow), olderEventsDropped: journal.forgotten };
  },
  show: showEvents,
});

export const state = defineCommand({
  name: "state",
  summary: "The driver's tables beside the executors' real stores.",
  examples: ["state"],
  effect: "view",
  run: (_, { app }) => stateResult(storageState(app)),
  show({ stores }, _, { app }) {
    const copies = listedBlocks(app).flatMap((block) => copiesOf(app, block));
    return showState(executorRows(app), copies, stores);
  },
});

export const driverTables = defineCommand({
  name: "driver-tables",
  summary: "The maps of the BlockManagerMasterEndpoint and the MapOutputTracker, under Spark's names.",
  examples: ["driver-tables"],
  effect: "view",
  run: (_, { app }) => driverTablesResult(tablesOfDriver(app)),
  show: showDriverTables,
});

export const endpoints = defineCommand({
  name: "endpoints",
  summary: "Each process's endpoints, with the messages in their inboxes and outboxes.",
  args: { node: optional(kind.process, "Only this process") },
  examples: ["endpoints", "endpoints driver"],
  effect: "view",
  run({ node }, context) {
    const { cluster } = context;
    // Masters and workers can run with no application, and looking at them must not start one.
    const hasOnlyDaemons = cluster.latestApp === undefined && cluster.network.processes.size > 0;
    const app = hasOnlyDaemons ? null : context.app.name;
    return { endpoints: endpointRows(cluster, node === undefined ? processesOf(cluster, app) : [context.node(node)]) };
  },
  show: (result) => [endpointsTable(result.endpoints)],
});

export const messages = defineCommand({
  name: "messages",
  summary: "The messages that are held, in flight or waiting in an inbox, and the faults in force.",
  examples: ["messages"],
  effect: "view",
  run: (_, { cluster, session }) => ({
    messages: unhandledMessages(cluster).map(unhandledEntry),
    faults: describeFaults(cluster.network),
    started: session.started.map(({ command, future }) => ({ command, waitingFor: future.awaited })),
  }),
  show: showTraffic,
});
