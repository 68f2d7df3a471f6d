import { type Body, refTo } from "../../protocol/message.ts";
import {
  appClient,
  type ExecutorDescription,
  type MasterStateResponse,
  master,
  worker as workerProtocol,
} from "../../protocol/messages/deploy.ts";
import { compareNatural } from "../../support/text.ts";
import { formatDuration, MiB } from "../../support/units.ts";
import type { Fact } from "../happenings.ts";
import { followsOld, type Platform, type Process } from "../platform.ts";
import { type EnvState, newEnvState, RpcEnv } from "../rpc/rpc-env.ts";
import { MasterDrivers } from "./master-drivers.ts";
import { masterEndpoint } from "./master-endpoint.ts";
import {
  type ApplicationDescription,
  type ApplicationInfo,
  type DriverInfo,
  executorKey,
  hasEnded,
  type PlacedExecutor,
  recovers,
  type StoredApplication,
  type WorkerInfo,
  type WorkerOffer,
} from "./master-state.ts";
import { placeExecutors } from "./placement.ts";
import { masterTables } from "./tables.ts";
import { WorkerIndex } from "./worker-index.ts";

export interface MasterState {
  readonly name: string;
  readonly host: string;
  readonly env: EnvState;
  status: "STANDBY" | "RECOVERING" | "ALIVE";
  /** By id. A dead worker stays listed for a while. */
  readonly workers: Map<string, WorkerInfo>;
  /** In order of submission, with those that have ended. */
  readonly apps: Map<string, ApplicationInfo>;
  readonly drivers: Map<string, DriverInfo>;
}

export const newMasterState = (name: string, host: string): MasterState => ({
  name,
  host,
  env: newEnvState(),
  status: "STANDBY",
  workers: new Map(),
  apps: new Map(),
  drivers: new Map(),
});

const toWorker = (address: string) => refTo(workerProtocol, address);
const toDriver = ({ description }: ApplicationInfo) => refTo(appClient, description.driver);

/** Spark's standalone Master. Its handlers are in master-endpoint.ts. */
export class Master implements Process {
  readonly env: RpcEnv;
  readonly index: WorkerIndex;
  readonly drivers: MasterDrivers;

  constructor(
    readonly platform: Platform,
    readonly state: MasterState,
  ) {
    this.index = new WorkerIndex(state.workers);
    const env = new RpcEnv(platform.network, state.name, state.host, state.env);
    this.env = env;
    this.drivers = new MasterDrivers(this, state.drivers);
    env.setupEndpoint(masterEndpoint, this);
    env.tables = () => masterTables(state);
    env.onTimer("worker-check", (_, dueAt) => {
      env.send(refTo(master, env.address), "CheckForWorkerTimeOut", {});
      this.checkWorkersAfter(dueAt);
    });
    env.onTimer(
      "recovery-timeout",
      () => state.status === "RECOVERING" && env.send(refTo(master, env.address), "CompleteRecovery", {}),
    );
  }

  connections(): string[] {
    return [
      ...this.liveWorkers().map(({ worker }) => worker),
      ...this.activeApps().map(({ description }) => description.driver),
    ];
  }

  beforeDeath(): null {
    if (this.platform.recovery.leader === this.state.name) this.forgetUnlessRecovering();
    return null;
  }

  start(): void {
    const { recovery, network } = this.platform;
    const hasCompany = recovery.masters.some((name) => name !== this.state.name && network.processes.has(name));
    if (hasCompany) recovery.implied = true;
    this.env.took("startsWorkerCheck");
    this.checkWorkersAfter(network.now);
  }

  checkWorkersAfter(time: number): void {
    this.env.setTimerAt("worker-check", time + this.platform.conf.workerTimeoutMs);
  }

  liveWorkers(): WorkerInfo[] {
    return [...this.state.workers.values()].filter(({ state }) => state !== "DEAD");
  }

  liveWorker(id: string): WorkerInfo | undefined {
    const worker = this.state.workers.get(id);
    return worker?.state === "DEAD" ? undefined : worker;
  }

  activeApps(): ApplicationInfo[] {
    return [...this.state.apps.values()].filter((app) => !hasEnded(app));
  }

  activeApp(id: string): ApplicationInfo | undefined {
    const app = this.state.apps.get(id);
    return app && !hasEnded(app) ? app : undefined;
  }

  /** beginRecovery. Workers hear first, so that their executors are known before a driver's answer can end it. */
  becomeLeader(): void {
    const { env, platform, state } = this;
    const { workers, apps, drivers } = platform.recovery;
    if (state.status !== "STANDBY" || platform.recovery.leader !== state.name) return;
    this.forgetUnlessRecovering();
    state.status = "RECOVERING";
    env.took(workers.size + apps.size + drivers.size > 0 ? "beginsRecovery" : "nothingToRecover");
    this.record({ type: "elected", workers: workers.size, apps: apps.size });
    for (const offer of workers.values())
      env.send(toWorker(this.addWorker(offer, "UNKNOWN").worker), "MasterChanged", { master: env.address });
    for (const app of apps.values())
      env.send(toDriver(this.addApp(app, "UNKNOWN")), "MasterChanged", { master: env.address });
    for (const driver of drivers.values()) this.drivers.add(driver);
    if (workers.size + apps.size > 0)
      env.setTimer("recovery-timeout", platform.conf.recoveryTimeoutMs ?? platform.conf.workerTimeoutMs);
    else if (drivers.size > 0) this.completeRecovery();
    else state.status = "ALIVE";
  }

  completeRecoveryIfAllAnswered(): void {
    if (this.state.status !== "RECOVERING") return;
    if ([...this.liveWorkers(), ...this.activeApps()].some(({ state }) => state === "UNKNOWN")) return;
    this.env.took("allAnswered");
    this.completeRecovery();
  }

  completeRecovery(): void {
    if (this.state.status !== "RECOVERING") return this.env.took("notRecovering");
    for (const worker of this.liveWorkers())
      if (worker.state === "UNKNOWN") this.removeWorker(worker, "Not responding for recovery");
    for (const app of this.activeApps()) {
      if (app.state === "UNKNOWN") this.removeApplication(app, "FINISHED");
      else app.state = "RUNNING";
    }
    // A driver that no worker has claimed is given up, even if it was only waiting for room.
    for (const { driverId } of this.drivers.inState("SUBMITTED")) this.drivers.remove(driverId, "ERROR");
    this.state.status = "ALIVE";
    this.record({ type: "recovered" });
    this.schedule();
  }

  standBy(worker: string): void {
    this.env.took("standby");
    this.env.send(toWorker(worker), "MasterInStandby", {});
  }

  /** handleRegisterWorker. */
  registerWorker(offer: WorkerOffer): void {
    const { env, platform, state } = this;
    const { workerId, host, port } = offer;
    const reply = toWorker(offer.worker);
    if (state.status === "STANDBY") return this.standBy(offer.worker);
    const known = this.liveWorker(workerId);
    if (known) {
      env.took("duplicateWorker");
      if (followsOld(platform, env, "duplicateWorkerFails"))
        return env.send(reply, "RegisterWorkerFailed", { message: "Duplicate worker ID" });
      if (known.state === "UNKNOWN") known.state = "ALIVE";
      return env.send(reply, "RegisteredWorker", { master: env.address, duplicate: true });
    }
    for (const other of this.index.at(offer)) {
      env.took(other.state === "DEAD" || other.state === "UNKNOWN" ? "replacesWorker" : "addressTaken");
      if (other.state === "DEAD") state.workers.delete(other.workerId);
      else if (other.state === "UNKNOWN") this.removeWorker(other, "Worker replaced by a new worker with same address");
      else
        return env.send(reply, "RegisterWorkerFailed", {
          message: `${other.workerId} is already registered at ${host}:${port}`,
        });
    }
    this.addWorker(offer, "ALIVE");
    platform.recovery.workers.set(workerId, offer);
    this.record({ type: "worker-registered", workerId, host, port, cores: offer.cores, memory: offer.memory * MiB });
    env.send(reply, "RegisteredWorker", { master: env.address, duplicate: false });
    this.schedule();
  }

  /** Nothing is scheduled: replacements wait for whatever next makes the master schedule. */
  decommissionWorker(worker: WorkerInfo): void {
    if (worker.state === "DECOMMISSIONED") return this.env.took("alreadyDecommissioned");
    worker.state = "DECOMMISSIONED";
    this.record({ type: "worker-decommissioning", workerId: worker.workerId });
    this.abandonExecutors(worker, "DECOMMISSIONED", "worker decommissioned");
  }

  removeWorker(worker: WorkerInfo, message: string): void {
    const { workerId, host } = worker;
    worker.state = "DEAD";
    this.record({ type: "worker-removed", workerId, reason: message });
    this.abandonExecutors(worker, "LOST", `worker lost: ${message}`);
    for (const { driverId } of this.drivers.runningOn(workerId)) this.drivers.remove(driverId, "ERROR");
    for (const app of this.activeApps()) this.env.send(toDriver(app), "WorkerRemoved", { workerId, host, message });
    this.schedule();
  }

  timeOutDeadWorkers(): void {
    const { workerTimeoutMs, deadWorkerPersistence } = this.platform.conf;
    for (const worker of this.state.workers.values()) {
      const silentMs = this.env.network.now - worker.lastHeartbeat;
      if (worker.state !== "DEAD" && silentMs > workerTimeoutMs) {
        this.env.took("workerTimedOut");
        this.removeWorker(worker, `no heartbeat for ${formatDuration(silentMs)}`);
      } else if (silentMs > (deadWorkerPersistence + 1) * workerTimeoutMs) {
        this.env.took("workerCulled");
        this.state.workers.delete(worker.workerId);
      }
    }
  }

  /** A driver that asks twice gets the same answer, since an application is known by its name. */
  registerApplication(description: ApplicationDescription): void {
    if (this.state.status === "STANDBY") return this.env.took("standby");
    const { name } = description;
    if (this.state.apps.has(name)) this.env.took("duplicateApplication");
    else {
      const stored = { description, startTime: this.env.network.now };
      this.addApp(stored, "WAITING");
      this.platform.recovery.apps.set(name, stored);
      this.record({ type: "app-registered", appId: name });
    }
    this.env.send(refTo(appClient, description.driver), "RegisteredApplication", {
      appId: name,
      master: this.env.address,
    });
    this.schedule();
  }

  removeApplication(app: ApplicationInfo, state: "FINISHED" | "FAILED"): void {
    const appId = app.description.name;
    app.state = state;
    app.endTime = this.env.network.now;
    this.index.applicationEnded(app);
    this.record({ type: "app-removed", appId, failures: state === "FAILED" ? app.retryCount : null });
    for (const executor of app.executors.values()) this.killExecutor(app, executor);
    if (state === "FAILED") this.env.send(toDriver(app), "ApplicationRemoved", { message: state });
    this.platform.recovery.apps.delete(appId);
    this.schedule();
    for (const { worker } of this.liveWorkers()) this.env.send(toWorker(worker), "ApplicationFinished", { appId });
  }

  executorStateChanged({
    appId,
    execId,
    state,
    message,
    exitStatus,
  }: Body<typeof master, "ExecutorStateChanged">): true {
    const app = this.activeApp(appId);
    const executor = app?.executors.get(execId);
    if (app === undefined || executor === undefined) {
      this.env.took("unknownPlacement");
      return true;
    }
    this.env.send(toDriver(app), "ExecutorUpdated", { id: execId, state, message, exitStatus, workerHost: null });
    if (state === "RUNNING") [executor.running, app.retryCount] = [true, 0];
    else {
      this.free(app, executor);
      const { maxExecutorRetries: most } = this.platform.conf;
      const exhausted = exitStatus !== 0 && ++app.retryCount >= most && most >= 0;
      if (exhausted && ![...app.executors.values()].some(({ running }) => running)) {
        this.env.took("retriesExhausted");
        this.removeApplication(app, "FAILED");
      }
    }
    this.schedule();
    return true;
  }

  killExecutor(app: ApplicationInfo, executor: PlacedExecutor): void {
    const { appId, execId, workerId } = executor;
    this.free(app, executor);
    const address = this.state.workers.get(workerId)?.worker;
    if (address !== undefined)
      this.env.send(toWorker(address), "KillExecutor", { master: this.env.address, appId, execId });
  }

  place(app: ApplicationInfo, worker: WorkerInfo, executor: ExecutorDescription, running: boolean): void {
    app.executors.set(executor.execId, { ...executor, workerId: worker.workerId, running });
    app.coresGranted += executor.cores;
    app.nextExecutorId = Math.max(app.nextExecutorId, executor.execId + 1);
    worker.executors.set(executorKey(executor), executor);
    worker.coresUsed += executor.cores;
    worker.memoryUsed += executor.memory;
  }

  /** Drivers go first. Then applications take all they can, in order of submission. */
  schedule(): void {
    const { env, platform, state } = this;
    if (state.status !== "ALIVE") return env.took("notScheduling");
    this.drivers.schedule();
    for (const app of this.activeApps()) {
      const appId = app.description.name;
      for (const { worker, cores } of placeExecutors(app, this.index, platform.conf, env)) {
        const executor = { appId, execId: app.nextExecutorId, cores, memory: app.description.memoryPerExecutor };
        this.place(app, worker, executor, false);
        app.state = "RUNNING";
        this.record({ type: "placed", ...executor, workerId: worker.workerId, memory: executor.memory * MiB });
        env.send(toWorker(worker.worker), "LaunchExecutor", { master: env.address, ...executor });
        env.send(toDriver(app), "ExecutorAdded", {
          id: executor.execId,
          workerId: worker.workerId,
          cores,
          memory: executor.memory,
        });
      }
    }
  }

  describe(): MasterStateResponse {
    const workers = Array.from(
      this.state.workers.values(),
      ({ workerId, state, coresUsed, memoryUsed, host, port, cores, memory }) => ({
        worker: workerId,
        state,
        coresUsed,
        memoryUsed: memoryUsed * MiB,
        host,
        port,
        cores,
        memory: memory * MiB,
      }),
    );
    const applications = Array.from(this.state.apps, ([app, { state, executors }]) => ({
      app,
      state,
      executors: [...executors.values()]
        .sort((a, b) => a.execId - b.execId)
        .map(({ execId, workerId, cores, memory }) => ({
          executor: String(execId),
          worker: workerId,
          cores,
          memory: memory * MiB,
        })),
    }));
    return {
      status: this.state.status,
      workers: workers.sort((a, b) => compareNatural(a.worker, b.worker)),
      applications,
      drivers: this.drivers.describe(),
    };
  }

  record(what: Fact): void {
    this.platform.journal.record(this.env, what);
  }

  /** Spark's BlackHolePersistenceEngine: nothing that one master knew reaches the next. */
  private forgetUnlessRecovering(): void {
    const { recovery, conf } = this.platform;
    if (recovers(recovery, conf)) return;
    recovery.workers.clear();
    recovery.apps.clear();
    recovery.drivers.clear();
  }

  private addWorker(offer: WorkerOffer, state: "ALIVE" | "UNKNOWN"): WorkerInfo {
    const worker = {
      ...offer,
      state,
      lastHeartbeat: this.env.network.now,
      coresUsed: 0,
      memoryUsed: 0,
      executors: new Map(),
    };
    this.state.workers.set(offer.workerId, worker);
    this.index.added(worker);
    return worker;
  }

  private addApp({ description, startTime }: StoredApplication, state: "WAITING" | "UNKNOWN"): ApplicationInfo {
    const app = {
      description,
      startTime,
      state,
      endTime: null,
      executorLimit: description.initialExecutorLimit ?? Infinity,
      coresGranted: 0,
      nextExecutorId: 0,
      retryCount: 0,
      executors: new Map(),
    };
    this.state.apps.set(description.name, app);
    return app;
  }

  private free(app: ApplicationInfo, executor: PlacedExecutor): void {
    app.executors.delete(executor.execId);
    app.coresGranted -= executor.cores;
    const worker = this.state.workers.get(executor.workerId);
    if (!worker?.executors.delete(executorKey(executor))) return;
    worker.coresUsed -= executor.cores;
    worker.memoryUsed -= executor.memory;
    this.index.gainedRoom(worker);
  }

  /** The executors leave their applications at once, but the worker's own figures stay as they were. */
  private abandonExecutors(worker: WorkerInfo, state: "LOST" | "DECOMMISSIONED", message: string): void {
    for (const { appId, execId, cores } of worker.executors.values()) {
      const app = this.activeApp(appId);
      if (app?.executors.delete(execId)) app.coresGranted -= cores;
      if (app)
        this.env.send(toDriver(app), "ExecutorUpdated", {
          id: execId,
          state,
          message,
          exitStatus: null,
          workerHost: worker.host,
        });
    }
    this.platform.recovery.workers.delete(worker.workerId);
  }
}
