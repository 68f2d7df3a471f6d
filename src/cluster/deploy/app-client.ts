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
import { exitWithWorker } from "./worker-watcher.ts";

const ATTEMPTS = 3;
const ATTEMPT_TIMEOUT = 20 * SECOND;

/** A driver on a worker holds its cores while its JVM starts, so drivers that are submitted together go first. */
const DRIVER_START_MS = SECOND;

export interface AppClientState {
  readonly description: ApplicationDescription;
  readonly masters: readonly string[];
  master: string | null;
  /** In cluster deploy mode, the worker that has started the driver. */
  worker: string | null;
  /** In cluster deploy mode, whether the driver has yet to get a process. */
  awaitsLaunch: boolean;
}

export const newAppClient = (
  description: ApplicationDescription,
  masters: readonly string[],
  awaitsLaunch: boolean,
): AppClientState => ({ description, masters: masters.slice(), master: null, worker: null, awaitsLaunch });

/** Spark's StandaloneAppClient and its ClientEndpoint: the driver's line to the master. */
export class AppClient implements ClusterManager {
  registered = new Future<void>("a master to accept the application");

  constructor(
    readonly driver: Driver,
    readonly state: AppClientState,
  ) {
    driver.env.setupEndpoint(endpoint, this);
    driver.env.onTimer("app-registration", (attempt) => this.register(Number(attempt)));
  }

  /** Whoever waits for the driver that had no process now waits for this one. */
  takeOverFrom(waiting: AppClient): void {
    this.registered = waiting.registered;
  }

  register(attempt: number): void {
    const { env } = this.driver;
    if (this.state.master !== null) return;
    if (attempt > ATTEMPTS) return this.driver.stop(1, `no master has answered ${ATTEMPTS} attempts to register`);
    env.took("registersApplication");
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
  onStart(self) {
    if (self.state.worker === null) self.register(1);
    else self.driver.env.setTimer("app-registration", DRIVER_START_MS, "1");
  },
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
  onDisconnected({ driver, state }, address) {
    if (address === state.worker) exitWithWorker(driver.env, (code, why) => driver.stop(code, why));
  },
};
