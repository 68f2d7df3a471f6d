// Listener events made again from what a driver has kept, for an application whose own events are not at hand.

import type { Chronicle } from "../cluster/chronicle.ts";
import type { Application } from "../cluster/cluster.ts";
import { lifeOf } from "../cluster/logged-events.ts";
import { ownerOf } from "../protocol/block-id.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import type { ListenerEvent, RddInfo, StageInfo, TaskInfo } from "../protocol/listener.ts";
import type { AppStatus } from "../status/app-status.ts";
import type { PlannedStage } from "../status/stage-table.ts";
import type { TaskData } from "../status/task-table.ts";
import { loggedChronicle } from "./imported.ts";
import { type BlockChange, blockChanges, interleaved, listedAsUpdates, remainingUpdates } from "./retold-blocks.ts";
import { lifespanOf } from "./workload.ts";

type Numbered = readonly [seq: number, event: ListenerEvent];

/** Its history as far as the status has it, then the blocks that the driver lists now. */
export const retell = (app: Application): ListenerEvent[] => story(app, [], [...listedAsUpdates(app, endOf(app))]);

/** Blocks that were inferred stay out of a log, where they would pass for observed. */
export const logsBlockUpdates = ({ imported }: Application): boolean =>
  imported?.source !== "log" || imported.blockUpdatesLogged;

/** A reader takes a task that stores nothing for one whose block did not fit, so here each update is in its place. */
export function retellAsLog(app: Application): ListenerEvent[] {
  if (!logsBlockUpdates(app)) return story(app, [], []);
  const chronicle = loggedChronicle(app);
  const changes = chronicle ? blockChanges(app, chronicle, sharedUntil(app, chronicle)) : [];
  return story(app, changes, remainingUpdates(app, changes, endOf(app)));
}

/** A chronicle covers the whole log, and so may go on to jobs that an import at a moment has left out. */
function sharedUntil(app: Application, { jobs }: Chronicle): number {
  const { byId } = app.driver.status.jobs;
  const leftOut = jobs.find(({ job, from }) => byId.get(job)?.started.timeMs !== from);
  return Math.min(endOf(app), leftOut?.from ?? Infinity);
}

const endOf = (app: Application): number => lifespanOf(app)[1];

function story(app: Application, changes: readonly BlockChange[], last: readonly ListenerEvent[]): ListenerEvent[] {
  const { status, graph } = app.driver;
  const numbered = [...executorEvents(app), ...jobEvents(status), ...taskEvents(status)].sort(([a], [b]) => a - b);
  const history = numbered.map(([, event]) => event);
  const time = endOf(app);
  const latest = new Map(
    changes.map((change) => ["block" in change ? ownerOf(change.block) : change.rddId, change.type]),
  );
  const unpersisted = [...status.stages.rdds.values()].filter(
    ({ id, level }) => level !== null && graph.rdds.get(id)?.level === null && latest.get(id) !== "UnpersistRDD",
  );
  return [
    { type: "ApplicationStart", time: 0, appId: app.name, appName: app.imported?.run.name || app.name },
    ...interleaved(history, changes),
    ...unpersisted.map(({ id }): ListenerEvent => ({ type: "UnpersistRDD", time, rddId: id, blocks: null })),
    ...last,
    ...(status.state.ended ? [{ type: "ApplicationEnd", time } as const] : []),
  ];
}

function* executorEvents({ driver, conf }: Application): Iterable<Numbered> {
  for (const executor of driver.status.executors.all()) {
    const { id, added, removed } = executor;
    // With --nodes, the host is not the one in the log.
    const host = (removed ? undefined : driver.directory.infos.get(id)?.id.host) ?? executor.host;
    if (id === DRIVER && conf.master?.manager === "local")
      yield [
        added.seq,
        { type: "ExecutorAdded", time: added.timeMs, executorId: id, host, totalCores: executor.cores },
      ];
    for (const event of lifeOf({ ...executor, host })) {
      const isArrival = event.type === "ExecutorAdded" || event.type === "BlockManagerAdded";
      yield [isArrival ? added.seq : (removed?.seq ?? 0), event];
    }
  }
}

function* jobEvents({ jobs, stages }: AppStatus): Iterable<Numbered> {
  const rdds = new Map(stages.rdds);
  const infos = new Map<number, StageInfo>();
  const infoOf = ({ rddIds, ...stage }: PlannedStage): StageInfo => ({
    ...stage,
    rddInfos: rddIds.map((id) => rdds.get(id) as RddInfo),
  });
  for (const plan of stages.plans) {
    for (const info of plan.rddInfos) rdds.set(info.id, info);
    const stageInfos = plan.stages.map(infoOf);
    for (const info of stageInfos) if (!infos.has(info.stageId)) infos.set(info.stageId, info);
    const job = jobs.byId.get(plan.jobId);
    if (job === undefined) continue;
    const { job: jobId, submittedMs: time, durationMs, status, error } = job.summary;
    yield [plan.seq, { type: "JobStart", time, jobId, stageInfos, labels: job.labels }];
    const succeeded = status === "SUCCEEDED";
    if (job.ended) yield [job.ended.seq, { type: "JobEnd", time: time + durationMs, jobId, succeeded, error }];
  }
  for (const { stageId, attempt, numTasks, submitted, completed, failureReason } of stages.attempts) {
    const planned = infos.get(stageId);
    if (planned === undefined) continue;
    const time = submitted.timeMs;
    const stageInfo = { ...planned, attempt, numTasks, submissionTime: time, completionTime: null };
    yield [submitted.seq, { type: "StageSubmitted", time, stageInfo }];
    const ending = { stageId, attempt, failureReason, metricIds: [] };
    if (completed) yield [completed.seq, { type: "StageCompleted", time: completed.timeMs, ...ending }];
  }
}

function* taskEvents({ tasks, stages }: AppStatus): Iterable<Numbered> {
  const mapStages = new Set(stages.attempts.filter(({ wroteOutputs }) => wroteOutputs).map(({ stageId }) => stageId));
  for (let row = 0; row < tasks.size; row++) {
    const data = tasks.at(row);
    yield [data.startSeq, { type: "TaskStart", time: data.startMs, task: infoOfTask(data) }];
    const end = endOfTask(data, mapStages.has(data.stageId ?? -1));
    if (end) yield [data.endSeq ?? 0, end];
  }
}

function infoOfTask(data: TaskData): TaskInfo {
  const { taskId, stageId, stageAttempt, index, attempt, partition, executorId, locality, startMs } = data;
  return { taskId, stageId, stageAttempt, index, attempt, partition, executorId, locality, launchTime: startMs };
}

/** Undefined while it runs. */
export function endOfTask(data: TaskData, isMap: boolean): ListenerEvent<"TaskEnd"> | undefined {
  const { endMs: time, reason, error, memoryBytesSpilled } = data;
  if (time === null || reason === null) return undefined;
  const metrics = memoryBytesSpilled === null ? null : { ...data, memoryBytesSpilled, updatedBlocks: [], clues: null };
  return { type: "TaskEnd", time, task: infoOfTask(data), isMap, reason, failure: null, error, metrics, uses: null };
}
