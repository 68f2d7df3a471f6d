// Masters, workers and applications, seen from outside.

import { type Application, Cluster } from "../cluster/cluster.ts";
import type { MasterState } from "../cluster/deploy/master.ts";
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

/** As the leader lists them. One that it does not know is described by its own processes. */
export function appRows(cluster: Cluster): AppRow[] {
  const listed = leaderOf(cluster)?.describe().applications ?? [];
  const byName = new Map(listed.map((row) => [row.app, row]));
  return Array.from(cluster.apps.values(), (app) => byName.get(app.name) ?? ownRow(app));
}

const ownRow = ({ name, driver, executors }: Application): AppRow => ({
  app: name,
  state: driver.env.alive ? "RUNNING" : "FINISHED",
  executors: Array.from(executors.values(), ({ id, state: { spec } }) => ({
    executor: id,
    worker: spec.worker ?? "",
    cores: spec.cores,
    memory: spec.heap ?? spec.memory,
  })),
});
