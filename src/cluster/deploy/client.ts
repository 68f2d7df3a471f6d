// Spark's deploy Client: the process of spark-submit in cluster mode, which hands a driver to the master.
import { type EndpointRef, refTo } from "../../protocol/message.ts";
import { type DriverResponse, master } from "../../protocol/messages/deploy.ts";
import { attempt, type Future, type Procedure, RpcFailure } from "../../support/future.ts";
import { MiB } from "../../support/units.ts";
import type { Application, Cluster } from "../cluster.ts";
import { newEnvState, RpcEnv } from "../rpc/rpc-env.ts";

type Request = (from: RpcEnv, to: EndpointRef<typeof master>) => Future<DriverResponse>;

const HOST = "spark-submit";

/** Returns once the leader has placed the driver, or has found no room for it. */
export function* submitDriver(cluster: Cluster, app: Application): Procedure<void> {
  const body = { driverId: app.name, cores: app.conf.driverCores, memory: app.conf.driverMemory / MiB };
  const refusal = yield* askMasters(cluster, app, (from, to) => from.ask(to, "RequestSubmitDriver", body));
  if (refusal === undefined) return;
  withdraw(app, 1, `no master took its driver: ${refusal}`);
  throw new RpcFailure("unreachable", `no master took the driver of ${app.name}: ${refusal}`);
}

/** spark-submit --kill, for a driver that has no process yet. One that no master knows will never have one. */
export function* withdrawDriver(cluster: Cluster, app: Application): Procedure<void> {
  withdraw(app, 0, "it was stopped before its driver had started");
  yield* askMasters(cluster, app, (from, to) => from.ask(to, "RequestKillDriver", { driverId: app.name }));
}

function withdraw({ driver }: Application, exitCode: number, why: string): void {
  if (!driver.state.client?.awaitsLaunch) return;
  driver.state.client.awaitsLaunch = false;
  driver.giveUp(exitCode, why);
}

/** Gives the masters' reasons, if none accepts. */
function* askMasters(cluster: Cluster, { name }: Application, request: Request): Procedure<string | undefined> {
  const env = new RpcEnv(cluster.network, `${HOST}@${name}`, HOST, newEnvState());
  const answers = cluster.recovery.masters.map((address) => request(env, refTo(master, address)));
  try {
    return yield* refusalIn(answers);
  } finally {
    env.bury();
  }
}

function* refusalIn(answers: readonly Future<DriverResponse>[]): Procedure<string | undefined> {
  const reasons: string[] = [];
  for (const answer of answers) {
    const response = yield* attempt(answer);
    if (!(response instanceof RpcFailure) && response.success) return undefined;
    reasons.push(response.message);
  }
  return reasons.join("; ");
}
