import { DRIVER } from "../../protocol/block-manager-id.ts";
import { seededRandom } from "../../protocol/jvm.ts";
import { addressIn, type Body, type MessageName, refTo } from "../../protocol/message.ts";
import { type DriverStatus, type ExecutorDescription, master, worker } from "../../protocol/messages/deploy.ts";
import { askTimeoutOf } from "../../protocol/settings.ts";
import { attempt, Future, type Procedure, RpcFailure } from "../../support/future.ts";
import { SECOND } from "../../support/units.ts";
import type { Platform, Process } from "../platform.ts";
import type { Endpoint } from "../rpc/inbox.ts";
import { type EnvState, RpcEnv } from "../rpc/rpc-env.ts";
import { executorKey, type WorkerOffer } from "./master-state.ts";
import { workerTables } from "./tables.ts";

const TERMINATE_TIMEOUT = 10 * SECOND;
const MAX_SYNC_ATTEMPTS = 5;

export interface WorkerState {
  readonly offer: WorkerOffer;
  readonly env: EnvState;
  /** The masters that it was started with. */
  readonly masters: readonly string[];
  master: string | null;
  registered: boolean;
  connected: boolean;
  beating: boolean;
  decommissioned: boolean;
  /** The registration that is being retried. Its number tells its timer from that of an earlier one. */
  retry: { readonly round: number; attempts: number } | null;
  rounds: number;
  /** Spark's ExecutorRunners. */
  readonly executors: Map<string, ExecutorDescription & { killed: boolean }>;
  /** Its DriverRunners, by the address of the driver. */
  readonly drivers: Map<string, { readonly driverId: string; killed: boolean }>;
}

export const newWorkerState = (offer: WorkerOffer, masters: readonly string[], env: EnvState): WorkerState => ({
  offer,
  env,
  masters,
  master: null,
  registered: false,
  connected: false,
  beating: false,
  decommissioned: false,
  retry: null,
  rounds: 0,
  executors: new Map(),
  drivers: new Map(),
});

export interface Registration {
  readonly registered: boolean;
  readonly duplicate?: boolean;
  readonly reason?: string;
}

function endOfDriver(exitCode: number, killed: boolean): DriverStatus {
  if (exitCode === 0) return "FINISHED";
  return killed ? "KILLED" : "FAILED";
}

/** Spark's standalone Worker, with its ExecutorRunners and DriverRunners. */
export class Worker implements Process {
  readonly env: RpcEnv;
  /** For a command that waits to hear how a registration went. */
  private answer: Future<Registration> | undefined;

  constructor(
    readonly platform: Platform,
    readonly state: WorkerState,
  ) {
    const env = new RpcEnv(platform.network, state.offer.workerId, state.offer.host, state.env);
    this.env = env;
    env.setupEndpoint(endpoint, this);
    env.tables = () => workerTables(state);
    env.onTimer("worker-heartbeat", (_, dueAt) => {
      // At a fixed rate, so a worker that wakes sends all that it has missed at once.
      let next = dueAt;
      do {
        if (state.connected) this.tellMaster("Heartbeat", { workerId: env.node, worker: env.address });
        next += platform.conf.workerTimeoutMs / 4;
      } while (next < env.network.now);
      env.setTimerAt("worker-heartbeat", next);
    });
    env.onTimer(
      "worker-registration",
      (round) =>
        state.retry?.round === Number(round) && env.send(refTo(worker, env.address), "ReregisterWithMaster", {}),
    );
    env.onTimer("executor-termination", (key) => platform.signalChild(key, true));
  }

  connections(): string[] {
    const { master, executors, drivers } = this.state;
    return [...(master === null ? [] : [master]), ...executors.keys(), ...drivers.keys()];
  }

  beforeDeath(): null {
    this.answered({ registered: false, reason: "it exited before a master accepted it" });
    return null;
  }

  start(): void {
    const { env, platform } = this;
    if (!platform.conf.shuffleService || platform.hostShuffleService(env)) return this.register();
    const reason = `with spark.shuffle.service.enabled each worker runs a shuffle service, and ${env.host} has one`;
    env.network.enqueue(
      env.job(() => {
        this.answered({ registered: false, reason });
        platform.exit(this, 1, reason);
      }),
    );
  }

  nextAnswer(): Future<Registration> {
    this.answer ??= new Future(`a master to answer ${this.env.node}`);
    return this.answer;
  }

  /** registerWithMaster. It does nothing while an earlier attempt is being retried. */
  register(offer = this.state.offer): void {
    const { state } = this;
    if (state.retry) return this.env.took("alreadyRegistering");
    this.env.took("triesAllMasters");
    // An offer from another address stands for a second process with this id, whose fate is not ours.
    if (offer.host === state.offer.host && offer.port === state.offer.port) state.registered = false;
    state.retry = { round: ++state.rounds, attempts: 0 };
    for (const address of new Set([...state.masters, ...(state.master === null ? [] : [state.master])]))
      this.env.send(refTo(master, address), "RegisterWorker", offer);
    this.scheduleRetry();
  }

  /** reregisterWithMaster. Once it has had a master it tries only that one, and a new leader must find it. */
  retry(): void {
    const { env, platform, state } = this;
    if (state.retry === null) return;
    if (state.registered) {
      state.retry = null;
      this.answered({ registered: false, reason: "no master answered the duplicate" });
    } else if (++state.retry.attempts > platform.conf.maxRegistrationRetries) {
      env.took("givesUpRegistering");
      platform.exit(this, 1, `no master has answered ${state.retry.attempts} attempts to register`);
    } else {
      env.took(state.master === null ? "triesAllMasters" : "retriesLastMaster");
      for (const address of state.master === null ? state.masters : [state.master])
        env.send(refTo(master, address), "RegisterWorker", state.offer);
      this.scheduleRetry();
    }
  }

  accepted(by: string, duplicate: boolean): void {
    this.state.registered = true;
    this.changeMaster(by, "WorkerLatestState");
    if (!this.state.beating) this.env.setTimer("worker-heartbeat", 0);
    this.state.beating = true;
    this.answered({ registered: true, duplicate });
  }

  refused(reason: string): void {
    this.state.retry = null;
    this.answered({ registered: false, reason });
    if (this.state.registered) return;
    this.env.took("refusedWorkerExits");
    this.platform.exit(this, 1, `the master refused it: ${reason}`);
  }

  changeMaster(address: string, report: "WorkerLatestState" | "WorkerSchedulerStateResponse"): void {
    Object.assign(this.state, { master: address, connected: true, retry: null });
    const executors = Array.from(this.state.executors.values(), ({ appId, execId, cores, memory }) => ({
      appId,
      execId,
      cores,
      memory,
    }));
    const driverIds = Array.from(this.state.drivers.values(), ({ driverId }) => driverId);
    this.tellMaster(report, { workerId: this.env.node, executors, driverIds });
    if (report === "WorkerSchedulerStateResponse") this.answered({ registered: true });
  }

  decommission(): void {
    this.state.decommissioned = true;
    this.tellMaster("WorkerDecommissioning", { workerId: this.env.node, worker: this.env.address });
  }

  launch({ master: from, ...executor }: Body<typeof worker, "LaunchExecutor">): void {
    if (from !== this.state.master) return this.env.took("wrongMaster");
    if (this.state.decommissioned) return this.env.took("launchWhileLeaving");
    const launch = this.platform.launchExecutor(executor, this.env);
    if (launch === "no-application")
      return this.report(executor, "FAILED", `${executor.appId} is not an application`, null);
    this.report(executor, "RUNNING", null, null);
    // The driver refuses a second executor of one id. When it hears of this exit, it stops the first as well.
    if (launch === "duplicate") this.report(executor, "EXITED", "Command exited with code 1", 1);
    else this.state.executors.set(executorKey(executor), { ...executor, killed: false });
  }

  /** Unlike an executor, a driver starts whoever asks, and on a worker that is decommissioning too. */
  launchDriver(driverId: string): void {
    if (this.platform.launchDriver(driverId, this.env))
      this.state.drivers.set(addressIn(driverId, DRIVER), { driverId, killed: false });
    else this.tellMaster("DriverStateChanged", { driverId, state: "ERROR" });
  }

  kill(address: string): void {
    const runner = this.state.executors.get(address) ?? this.state.drivers.get(address);
    if (runner === undefined) return this.env.took("noRunner");
    if (runner.killed) return;
    runner.killed = true;
    if (!this.platform.signalChild(address, false))
      this.env.setTimer("executor-termination", TERMINATE_TIMEOUT, address);
  }

  /** A runner hears this from the operating system, so no network fault can hide it. */
  childExited(address: string, exitCode: number): void {
    const { executors, drivers } = this.state;
    const [executor, driver] = [executors.get(address), drivers.get(address)];
    executors.delete(address);
    drivers.delete(address);
    if (executor)
      this.report(executor, executor.killed ? "KILLED" : "EXITED", `Command exited with code ${exitCode}`, exitCode);
    if (driver)
      this.tellMaster("DriverStateChanged", { driverId: driver.driverId, state: endOfDriver(exitCode, driver.killed) });
  }

  private report(
    { appId, execId }: ExecutorDescription,
    state: string,
    message: string | null,
    exitStatus: number | null,
  ): void {
    this.env.spawn("telling the master of an executor", this.sync({ appId, execId, state, message, exitStatus }));
  }

  /** syncExecutorStateWithMaster. */
  private *sync(change: Body<typeof master, "ExecutorStateChanged">): Procedure<void> {
    const { env, platform, state } = this;
    for (let attempts = 1; state.master !== null; attempts++) {
      const reply = yield* attempt(env.ask(refTo(master, state.master), "ExecutorStateChanged", change));
      if (!(reply instanceof RpcFailure)) return;
      if (attempts === MAX_SYNC_ATTEMPTS)
        return platform.exit(this, 1, "it could not tell any master of an executor's state");
      if (reply.kind !== "timeout") yield* env.sleep(askTimeoutOf(platform.conf));
    }
  }

  private tellMaster<Name extends MessageName<typeof master>>(name: Name, body: Body<typeof master, Name>): void {
    if (this.state.master !== null) this.env.send(refTo(master, this.state.master), name, body);
  }

  /** Each worker stretches the intervals by its own factor from 0.5 to 1.5, in whole seconds. */
  private scheduleRetry(): void {
    const { conf } = this.platform;
    const { round = 0, attempts = 0 } = this.state.retry ?? {};
    const factor = 0.5 + seededRandom(conf.seed, `retries of ${this.env.node}`).nextInt(1000) / 1000;
    this.env.setTimer(
      "worker-registration",
      Math.round(factor * (attempts < conf.initialRegistrationRetries ? 10 : 60)) * SECOND,
      String(round),
    );
  }

  private answered(registration: Registration): void {
    const { answer } = this;
    this.answer = undefined;
    answer?.resolve(registration);
  }
}

const endpoint: Endpoint<typeof worker, Worker> = {
  protocol: worker,
  onStart: (self) => self.start(),
  receive: {
    RegisteredWorker: (self, body) => self.accepted(body.master, body.duplicate),
    RegisterWorkerFailed: (self, { message }) => self.refused(message),
    MasterInStandby() {},
    ReconnectWorker: (self) => self.register(),
    MasterChanged: (self, body) => self.changeMaster(body.master, "WorkerSchedulerStateResponse"),
    ReregisterWithMaster: (self) => self.retry(),
    LaunchExecutor: (self, body) => self.launch(body),
    KillExecutor(self, body) {
      if (body.master === self.state.master) self.kill(executorKey(body));
      else self.env.took("wrongMaster");
    },
    LaunchDriver: (self, { driverId }) => self.launchDriver(driverId),
    KillDriver: (self, { driverId }) => self.kill(addressIn(driverId, DRIVER)),
    ApplicationFinished: ({ platform, env }, { appId }) => platform.disks.deleteLeftovers(appId, env.host),
  },
  onDisconnected(self, address) {
    if (address !== self.state.master) return;
    self.env.took("masterDisconnected");
    self.state.connected = false;
    self.register();
  },
};
