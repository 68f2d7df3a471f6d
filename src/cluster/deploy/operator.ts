// What an operator does to a standalone cluster: start workers and submit applications.
import type { Procedure } from "../../support/future.ts";
import { MiB } from "../../support/units.ts";
import { type Application, Cluster } from "../cluster.ts";
import { driverStateFor, type Launch } from "../launch.ts";
import { submitDriver, withdrawDriver } from "./client.ts";
import { Master } from "./master.ts";
import type { Registration } from "./worker.ts";

const FIRST_WORKER_PORT = 7078;

export function leaderOf({ masters, recovery }: Cluster): Master | undefined {
  const leader = recovery.leader === null ? undefined : masters.get(recovery.leader);
  return leader?.state.status === "STANDBY" ? undefined : leader;
}

export interface WorkerPlan {
  readonly cores: number;
  readonly memory: number;
  readonly host: string | undefined;
  readonly port: number | undefined;
  readonly rack: string | undefined;
}

/** Starts workers, and has those that are running register again. Gives each one's answer. */
export function* registerWorkers(
  cluster: Cluster,
  ids: readonly string[],
  plan: WorkerPlan,
): Procedure<Registration[]> {
  const answers = ids.map((workerId, index) => {
    const running = cluster.workers.get(workerId);
    const before = running?.state.offer;
    const host = plan.host ?? before?.host ?? cluster.freshHost();
    const port = givenPort(plan, index) ?? before?.port ?? freePort(cluster, plan.host);
    // A running worker has the cores and memory that it was started with, whatever the plan says.
    const { cores, memory } = before ?? { cores: plan.cores, memory: Math.floor(plan.memory / MiB) };
    const offer = { workerId, host, port, worker: workerId, cores, memory };
    if (plan.rack !== undefined) cluster.racks.set(host, plan.rack);
    running?.env.run("registering again", () => running.register(offer));
    return (running ?? cluster.startWorker(offer)).nextAnswer();
  });
  const results: Registration[] = [];
  for (const answer of answers) results.push(yield* answer);
  return results;
}

/** Workers that share a host count up from the port. */
function givenPort({ host, port }: WorkerPlan, index: number): number | undefined {
  return port === undefined || host === undefined ? port : port + index;
}

/** With no host named, the worker gets a new one. */
function freePort({ workers }: Cluster, host: string | undefined): number {
  let port = FIRST_WORKER_PORT;
  if (host === undefined) return port;
  for (const { state } of workers.values()) if (state.offer.host === host) port = Math.max(port, state.offer.port + 1);
  return port;
}

/** Starts a driver. Under a standalone master, it waits until that has accepted it and granted what it can. */
export function* submitApplication(cluster: Cluster, launch: Launch): Procedure<Application> {
  const app = cluster.startApp(driverStateFor(cluster, launch));
  if (app.driver.awaitsLaunch) yield* submitDriver(cluster, app);
  const hasNoRoom = leaderOf(cluster)?.drivers.byId.get(app.name)?.state === "SUBMITTED";
  if (app.driver.client && !hasNoRoom) yield* app.driver.client.registered;
  yield* cluster.network.idle();
  return app;
}

export function* stopApplication(cluster: Cluster, app: Application): Procedure<void> {
  const { driver } = app;
  if (driver.awaitsLaunch) yield* withdrawDriver(cluster, app);
  else yield* driver.env.run("stopping", () => driver.stop(0, "it was stopped"));
}
