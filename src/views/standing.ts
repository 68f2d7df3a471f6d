// What an application waits for, and what a worker lacks.

import type { Amount, Holder, Resource, Shortage } from "../analysis/room.ts";
import type { AppStanding, Limit, MasterTrouble, Obstacle, WaitingFor } from "../analysis/why-app.ts";
import type { Refusal, WorkerStanding } from "../analysis/why-worker.ts";
import type { ClusterEvent } from "../cluster/happenings.ts";
import { MIN_HEAP } from "../cluster/storage/memory-pool.ts";
import { SETTINGS } from "../protocol/settings.ts";
import { count, some } from "../support/text.ts";
import { formatDuration, formatSize, MiB } from "../support/units.ts";
import { onlyIf } from "./output.ts";
import { eventRow } from "./story.ts";

const MOST_LISTED = 5;

const WANTS: Record<NonNullable<WaitingFor>, string> = {
  cores: "is waiting for cores",
  memory: "is waiting for memory",
  limit: "is held back by a limit",
  master: "is waiting for its cluster manager",
};

const describeAmount = ({ cores, memory }: Amount): string => `${count(cores, "core")} and ${formatSize(memory)}`;

const describeOne = (amount: Amount, of: Resource): string =>
  of === "cores" ? count(amount.cores, "core") : formatSize(amount.memory);

/** The first few, and a count of the rest. */
const listed = <T>(items: readonly T[], describe: (item: T) => string): string[] => [
  ...items.slice(0, MOST_LISTED).map((item) => `  ${describe(item)}`),
  ...onlyIf(items.length > MOST_LISTED, `  And ${count(items.length - MOST_LISTED, "more application")}.`),
];

export function appStandingResult(standing: AppStanding, events: readonly ClusterEvent[]) {
  const { app, waitingFor, executors, pendingTasks, obstacle } = standing;
  const shortage = obstacle.kind === "shortage" ? obstacle.shortage : undefined;
  return {
    app,
    waitingFor,
    executors,
    pendingTasks,
    needs: shortage?.needs ?? null,
    holders: shortage?.holders ?? [],
    summary: [...describeHoldings(standing), ...describeObstacle(standing)],
    history: events.map(eventRow),
  };
}

function describeHoldings(standing: AppStanding): string[] {
  const { app, waitingFor, awaitsDriver, executors, cores, unregistered, pendingTasks, obstacle } = standing;
  if (obstacle.kind === "ended") return [];
  const has = executors === 0 ? "no executor" : `${count(executors, "executor")} with ${count(cores, "core")}`;
  const queue = pendingTasks > 0 ? `, and ${count(pendingTasks, "task")} queued` : "";
  const holdings = awaitsDriver ? "its driver has not started" : `it has ${has}${queue}`;
  return [
    `${app} ${waitingFor ? WANTS[waitingFor] : "is not waiting"}: ${holdings}.`,
    ...onlyIf(
      unregistered > 0,
      `The master has granted ${count(unregistered, "executor")} that the driver has not heard from.`,
    ),
  ];
}

function describeObstacle({ app, obstacle, awaitsDriver, executors, waitingFor }: AppStanding): string[] {
  switch (obstacle.kind) {
    case "ended":
      return [`${app} has ended: ${obstacle.why}.`];
    case "local":
      return ["In local mode the driver is the only executor, and local[N] gives its cores."];
    case "imported":
      return ["It was imported, and Spark does not record what else its cluster had room for."];
    case "by-hand":
      return ["It has no cluster manager, so its executors come from register-executor."];
    case "driver-starting":
      return ["A worker is starting its driver, which then asks for executors."];
    case "narrow-executors":
      return [
        `Its largest executor has ${count(obstacle.cores, "core")}, and ${SETTINGS.taskCpus.key} gives each task ${obstacle.taskCpus}, so none can run a task.`,
      ];
    case "containers-starting":
      return describeContainers(obstacle);
    case "shortage": {
      const executor = executors > 0 ? "One more executor" : "An executor";
      const { shortage, absentWorkers } = obstacle;
      return [
        `${awaitsDriver ? "The driver" : executor} needs ${describeAmount(shortage.needs)} on one worker. ${describeRoom(shortage)}`,
        ...onlyIf(absentWorkers.length > 0, `Dead or decommissioned, and so not counted: ${some(absentWorkers)}.`),
        ...(waitingFor ? [...listed(shortage.holders, describeHolder), ...remedies(shortage, app, awaitsDriver)] : []),
      ];
    }
    case "core-cap":
    case "executor-cap":
    case "target":
    case "driver-cap":
    case "no-leader":
    case "recovering":
    case "paused":
    case "unregistered":
    case "forgotten":
    case "unscheduled":
      return [describeBound(obstacle)];
  }
}

function describeContainers({ manager, containers, firstAt }: Obstacle & { kind: "containers-starting" }): string[] {
  const who = manager === "unnamed" ? "Its cluster manager" : manager;
  return [
    `${who} is starting ${count(containers, "container")}. The first is up at ${formatDuration(firstAt)} (${SETTINGS.executorStartupMs.key}).`,
    "Here it always has room. A real one also needs a node, and a queue or quota, with room for a whole container.",
  ];
}

function describeRoom({ of, never, workers, free, nearest }: Shortage): string {
  if (nearest === null) return "The master has no live worker.";
  const { worker, total } = nearest;
  if (never) return `No worker is that large: the nearest, ${worker}, has ${describeAmount(total)} in all.`;
  if (workers === 1) return `${worker} has ${describeAmount(nearest.free)} free.`;
  if (free[of] === 0) return `The ${workers} workers have no ${of} free.`;
  return `The ${workers} workers have ${describeOne(free, of)} free in all, but the nearest, ${worker}, has only ${describeAmount(nearest.free)}.`;
}

function describeHolder(holder: Holder): string {
  const { app, executors, driver, workers } = holder;
  const uses = [...onlyIf(driver, "its driver"), ...onlyIf(executors > 0, count(executors, "executor"))];
  return `${app} holds ${describeAmount(holder)} for ${uses.join(" and ")}, on ${some(workers, 4)}.`;
}

function remedies({ of, needs, never, nearest, holders }: Shortage, app: string, isDriver: boolean): string[] {
  if (nearest === null) return ["Start one with: register-worker ID"];
  const has = never ? nearest.total : nearest.free;
  const flag = isDriver ? "--driver" : "--executor";
  const smaller = [
    ...onlyIf(has.cores < needs.cores, `${flag}-cores ${has.cores}`),
    ...onlyIf(has.memory < needs.memory, `${flag}-memory ${has.memory / MiB}m`),
  ];
  const others = holders.filter((holder) => holder.app !== app);
  const greedy = others.filter(({ uncapped, executors }) => uncapped && executors > 0).map((holder) => holder.app);
  const onlyDrivers = holders.length > 0 && holders.every(({ executors }) => executors === 0);
  return [
    ...onlyIf(
      has.cores > 0 && has.memory >= MIN_HEAP,
      `With ${smaller.join(" ")}, one would fit on ${nearest.worker}.`,
    ),
    ...onlyIf(
      greedy.length > 0,
      `Without ${SETTINGS.maxCores.key} (--total-executor-cores), an application takes all that it can. None is set for ${some(greedy)}.`,
    ),
    ...onlyIf(
      onlyDrivers,
      `Drivers hold all the ${of} in use, and no application can finish without an executor. Stop one, or add a worker.`,
    ),
  ];
}

function describeBound(bound: Limit | MasterTrouble): string {
  switch (bound.kind) {
    case "core-cap": {
      const { setting, cap, granted, step } = bound;
      if (granted >= cap) return `It has the ${count(cap, "core")} that ${setting} allows.`;
      const left = granted === 0 ? "" : `, which leaves ${cap - granted}`;
      return `${setting} is ${cap}${left}, and an executor has ${count(step, "core")}.`;
    }
    case "executor-cap":
      return `It may have ${count(bound.cap, "executor")} (${bound.setting ?? "request-executors changes that"}).`;
    case "target": {
      const asks = `Dynamic allocation asks for ${count(bound.target, "executor")}`;
      return bound.raisedAt === null
        ? `${asks}, and wants no more for the tasks that there are.`
        : `${asks}, and for more at ${formatDuration(bound.raisedAt)} if tasks are still queued.`;
    }
    case "driver-cap":
      return `${SETTINGS.maxDrivers.key} lets ${count(bound.cap, "driver")} run at once, and that many do.`;
    case "no-leader":
      return "No master leads, so nothing is granted. Start one with start-master.";
    case "paused":
      return `${bound.master} leads, and is paused.`;
    case "recovering":
      return `${bound.master} is recovering, and grants nothing until every worker and driver has answered or timed out.`;
    case "unregistered":
      return `${bound.master} leads, and has not accepted its registration.`;
    case "forgotten":
      return `${bound.master} leads, and does not know it, so it gets nothing more. A new leader keeps only what it recovers (${SETTINGS.recoveryMode.key}).`;
    case "unscheduled":
      return `There is room, but ${bound.master} places nothing until a worker, an application or an executor next comes or goes.`;
  }
}

export function workerStandingResult(standing: WorkerStanding, events: readonly ClusterEvent[]) {
  const { worker, running, state, room, waitingFor, holders, trouble, refusals } = standing;
  const isUnwanted = state === "ALIVE" && trouble === null && refusals.length === 0;
  const summary = [
    describeWorker(standing),
    ...listed(holders, describeHolder),
    ...(trouble ? [describeBound(trouble)] : []),
    ...onlyIf(isUnwanted, "No application asks its master for executors."),
    ...onlyIf(refusals.length > 0, "Why nothing more starts on it:"),
    ...listed(refusals, describeRefusal),
  ];
  return {
    worker,
    running,
    state,
    waitingFor,
    free: room?.free ?? null,
    holders,
    summary,
    history: events.map(eventRow),
  };
}

function describeWorker({ worker, running, paused, state, room }: WorkerStanding): string {
  if (room === null) {
    if (!running) return `${worker} is dead.`;
    const unlisted = `${worker} is ${paused ? "paused" : "running"}, and no master lists it as alive.`;
    return state === "DEAD"
      ? `${unlisted} It was removed, and registers again once a heartbeat gets through.`
      : unlisted;
  }
  if (state === "DECOMMISSIONED") return `${worker} is decommissioned, so it gets no new executor.`;
  const { free, total } = room;
  return `${worker} has ${free.cores} of ${count(total.cores, "core")} and ${formatSize(free.memory)} of ${formatSize(total.memory)} free.`;
}

function describeRefusal({ app, awaitsDriver, obstacle }: Refusal): string {
  if (obstacle.kind !== "shortage") return `${app}: ${describeBound(obstacle)}`;
  const { of, needs, never } = obstacle.shortage;
  return `${app}: ${awaitsDriver ? "Its driver" : "An executor"} needs ${describeOne(needs, of)}, which is more than ${never ? "this worker has in all" : "is free"}.`;
}
