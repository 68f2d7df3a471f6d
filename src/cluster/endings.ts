// The death of processes, and who hears of it.
import { RpcFailure } from "../support/future.ts";
import type { Cluster } from "./cluster.ts";
import { Master } from "./deploy/master.ts";
import { Worker } from "./deploy/worker.ts";
import { Driver } from "./driver.ts";
import { Executor } from "./executor.ts";
import { KILLED } from "./exit-codes.ts";
import type { Process } from "./platform.ts";
import { ShuffleService } from "./storage/shuffle-service.ts";

interface Ending {
  readonly exitCode: number;
  readonly why: string;
  /** With its host, or at the end of a notice. */
  readonly reclaimed: boolean;
}

export function endProcesses(cluster: Cluster, processes: readonly Process[], ending: Ending): void {
  const alive = processes.filter(({ env }) => env.alive);
  const dying = new Set([...alive, ...alive.flatMap(({ env }) => cluster.serviceIn(env))]);
  for (const process of dying) {
    cluster.network.probe?.stopWatching(process.env);
    const holding = process.beforeDeath?.() ?? null;
    cluster.journal.record(process.env, { type: "exited", reason: ending.why, holding });
  }
  for (const process of dying) remove(cluster, process, ending);
  cluster.network.failRequestsOfDead();
  cluster.elect();
  for (const process of dying) {
    tellAllocator(cluster, process, ending);
    tellWatchers(cluster, process, ending);
  }
}

/** SIGKILL, which a driver's jobs do not outlive. */
export function killProcesses(cluster: Cluster, processes: readonly Process[], why: string, reclaimed: boolean): void {
  for (const process of processes) if (process instanceof Driver) process.giveUp(KILLED, `its driver ${why}`);
  endProcesses(cluster, processes, { exitCode: KILLED, why, reclaimed });
}

function remove(cluster: Cluster, process: Process, { exitCode, why }: Ending): void {
  const { env } = process;
  env.die(`${env.node} ${why}`);
  if (process instanceof ShuffleService) cluster.services.delete(env.host);
  if (process instanceof Master) cluster.masters.delete(env.address);
  if (process instanceof Worker) cluster.workers.delete(env.address);
  if (!(process instanceof Executor)) return;
  const app = cluster.apps.get(process.state.spec.app);
  app?.executors.delete(process.id);
  app?.departed.set(process.id, { time: cluster.network.now, host: env.host, exitCode, why });
  process.launched.fail(new RpcFailure("unreachable", `${env.node} ${why}`));
}

/** YARN and Kubernetes see a container end, and clear away those that outlast their driver. */
function tellAllocator(cluster: Cluster, process: Process, { exitCode, reclaimed }: Ending): void {
  const app = cluster.apps.get(process.env.app ?? "");
  const allocator = app?.driver.allocator;
  if (app === undefined || allocator === undefined) return;
  if (process instanceof Executor)
    cluster.network.enqueue(
      app.driver.env.job(() => allocator.containerExited({ executorId: process.id, exitCode, reclaimed })),
    );
  else cluster.network.idle().map(() => [...app.executors.keys()].forEach((id) => cluster.stopContainer(app.name, id)));
}

/** Those that it was connected to, and the worker whose child it was. */
function tellWatchers({ network, workers }: Cluster, process: Process, { exitCode }: Ending): void {
  for (const address of process.connections()) {
    const watcher = network.processes.get(address);
    if (watcher) network.notifyClosed(process.env, watcher);
  }
  const parent = workers.get(workerOf(process) ?? "");
  if (parent === undefined) return;
  const hear = (): void => parent.childExited(process.env.address, exitCode);
  network.enqueue(parent.env.job(() => parent.env.during({ kind: "local", procedure: "seeing its child exit" }, hear)));
}

function workerOf(process: Process): string | undefined {
  if (process instanceof Driver) return process.state.client?.worker ?? undefined;
  return process instanceof Executor ? process.state.spec.worker : undefined;
}
