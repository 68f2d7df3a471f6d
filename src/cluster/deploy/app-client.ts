import { type Body, refTo } from "../../protocol/message.ts";
import { appClient, master } from "../../protocol/messages/deploy.ts";
import { driverEndpoint } from "../../protocol/messages/scheduler.ts";
import { Future, RpcFailure } from "../../support/future.ts";
import { SECOND } from "../../support/units.ts";
import type { Driver } from "../driver.ts";
import { INFRASTRUCTURE_EXIT_CODES } from "../exit-codes.ts";
import { followsOld } from "../platform.ts";
import type { Endpoint } from "../rpc/inbox.ts";
import type { ClusterManager } from "../scheduler/cluster-manager.ts";
import type { ApplicationDescription } from "./master-state.ts";

const ATTEMPTS = 3;
const ATTEMPT_TIMEOUT = 20 * SECOND;

export interface AppClientState {
  readonly description: ApplicationDescription;
  readonly masters: readonly string[];
  master: string | null;
}

/** Spark's StandaloneAppClient and its ClientEndpoint: the driver's line to the master. */
export class AppClient implements ClusterManager {
  readonly registered = new Future<void>("a master to accept the application");

  constructor(
    readonly driver: Driver,
    readonly state: AppClientState,
  ) {
    driver.env.setupEndpoint(endpoint, this);
    driver.env.onTimer("app-registration", (attempt) => this.register(Number(attempt)));
  }

  register(attempt: number): void {
    const { env } = this.driver;
    if (this.state.master !== null) return;
    if (attempt > ATTEMPTS) return this.driver.stop(1, `no master has answered ${ATTEMPTS} attempts to register`);
    for (const address of this.state.masters)
      env.send(refTo(master, address), "RegisterApplication", this.state.description);
    env.setTimer("app-registration", ATTEMPT_TIMEOUT, String(attempt + 1));
  }

  unregister(): void {
    const { env, app } = this.driver;
    if (this.state.master !== null) env.send(refTo(master, this.state.master), "UnregisterApplication", { appId: app });
  }

  requestTotal(total: number): Future<boolean> {
    return this.driver.env.ask(this.master, "RequestExecutors", { appId: this.driver.app, total });
  }

  kill(executorIds: readonly string[]): Future<boolean> {
    return this.driver.env.ask(this.master, "KillExecutors", { appId: this.driver.app, executorIds });
  }

  ended(why: string): void {
    this.registered.fail(new RpcFailure("unreachable", why));
  }

  private get master() {
    return refTo(master, this.state.master ?? "the master");
  }
}

function executorUpdated(
  { driver }: AppClient,
  { id, state, message, exitStatus, workerHost }: Body<typeof appClient, "ExecutorUpdated">,
): void {
  const executorId = String(id);
  if (state === "DECOMMISSIONED") driver.backend.decommission([executorId], workerHost);
  else if (state !== "RUNNING" && state !== "LAUNCHING") {
    const isBlameless = exitStatus === null ? workerHost !== null : INFRASTRUCTURE_EXIT_CODES.includes(exitStatus);
    const causedByApp = !isBlameless || followsOld(driver.platform, driver.env, "everyLossCounts");
    driver.env.send(refTo(driverEndpoint, driver.env.address), "RemoveExecutor", {
      executorId,
      reason: message ?? state,
      workerHost,
      causedByApp,
    });
  }
}

const endpoint: Endpoint<typeof appClient, AppClient> = {
  protocol: appClient,
  onStart: (self) => self.register(1),
  receive: {
    RegisteredApplication(self, body) {
      const { driver, state } = self;
      state.master = body.master;
      self.registered.resolve();
      driver.allocation?.wake();
    },
    ApplicationRemoved: ({ driver }, { message }) => driver.stop(1, `the master removed the application as ${message}`),
    ExecutorAdded() {},
    ExecutorUpdated: executorUpdated,
    WorkerRemoved: ({ driver: { env } }, body) => env.send(refTo(driverEndpoint, env.address), "RemoveWorker", body),
    MasterChanged({ driver, state, registered }, body) {
      state.master = body.master;
      registered.resolve();
      driver.env.send(refTo(master, body.master), "MasterChangeAcknowledged", { appId: driver.app });
      // The new leader knows only the first total. It hears another when the target next changes.
      driver.allocation?.wake();
    },
  },
};
