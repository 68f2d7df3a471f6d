// Masters, workers and applications, seen from outside.

import { type Application, Cluster } from "../cluster/cluster.ts";
import { Master, type MasterState } from "../cluster/deploy/master.ts";
import { leaderOf } from "../cluster/deploy/operator.ts";
import type { MasterStateResponse } from "../protocol/messages/deploy.ts";

export type WorkerRow = MasterStateResponse["workers"][number];
export type AppRow = MasterStateResponse["applications"][number];

export interface WorkerRows {
  workers: MasterStateResponse["workers"];
  masters: { master: string; status: MasterState["status"] | "DEAD" }[];
}

export const workerRows = (cluster: Cluster): WorkerRows => ({
  workers: leaderOf(cluster)?.describe().workers ?? [],
  masters: cluster.recovery.masters.map((master) => ({
    master,
    status: cluster.masters.get(master)?.state.status ?? "DEAD",
  })),
});

/** What an application is asking for. */
export interface Demand {
  pendingTasks: number;
  /** Null if it has set no number, or has ended. */
  targetExecutors: number | null;
}

/** As the leader lists them. One that it does not know is described by its own processes. */
export function appRows(cluster: Cluster): (AppRow & Demand)[] {
  const leader = leaderOf(cluster);
  const byName = new Map(leader?.describe().applications.map((row) => [row.app, row]));
  return Array.from(cluster.apps.values(), (app) => ({
    ...(byName.get(app.name) ?? ownRow(app, leader)),
    pendingTasks: app.driver.env.alive ? app.driver.tasks.pendingTasks : 0,
    targetExecutors: targetOf(app, leader),
  }));
}

function targetOf({ name, driver }: Application, leader: Master | undefined): number | null {
  if (!driver.env.alive) return null;
  const target =
    driver.allocation?.target ?? driver.allocator?.state.target ?? leader?.state.apps.get(name)?.executorLimit;
  return target === undefined || target === Infinity ? null : target;
}

function ownState({ name, driver, imported }: Application, leader: Master | undefined): AppRow["state"] {
  const { awaitsLaunch, env, state } = driver;
  if (state.ended !== null) return state.failed ? "FAILED" : "FINISHED";
  // The cluster of a finished log stands just before the end, so that there is something to ask about.
  if (imported?.run.finished && env.network.now === imported.run.durationMs) return "FINISHED";
  if (awaitsLaunch && leader?.drivers.byId.get(name)?.state === "ERROR") return "FAILED";
  return state.client?.master === null ? "WAITING" : "RUNNING";
}

function ownRow(app: Application, leader: Master | undefined): AppRow {
  const { name, driver, executors } = app;
  const { env, localExecutor } = driver;
  const running = localExecutor && env.alive ? [localExecutor] : [...executors.values()];
  return {
    app: name,
    state: ownState(app, leader),
    executors: running.map(({ id, state: { spec } }) => ({
      executor: id,
      worker: spec.worker ?? "",
      cores: spec.cores,
      memory: spec.heap ?? spec.memory,
    })),
  };
}
