import type { BlockId } from "../protocol/block-id.ts";
import { type BlockManagerId, DRIVER, isShuffleService } from "../protocol/block-manager-id.ts";
import { nodeAt, refTo } from "../protocol/message.ts";
import { type ExecutorDescription, master as masterProtocol } from "../protocol/messages/deploy.ts";
import { type Conf, readConf, type SettingValues, underCurrentNames } from "../protocol/settings.ts";
import { restoreSnapshot, type Section, type Snapshot, takeSnapshot } from "../support/snapshot.ts";
import { MiB } from "../support/units.ts";
import { withConf } from "./app-platform.ts";
import { type ClusterState, emptyRecords, emptyState, type Shared } from "./cluster-state.ts";
import { Master, newMasterState } from "./deploy/master.ts";
import { type RecoveryStore, type WorkerOffer } from "./deploy/master-state.ts";
import { newWorkerState, Worker } from "./deploy/worker.ts";
import { DRIVER_PORT, Driver, type DriverState } from "./driver.ts";
import { endProcesses, killProcesses } from "./endings.ts";
import { Executor, type ExecutorSpec, newExecutorState } from "./executor.ts";
import { type ExecutorShape, shapeOf } from "./executor-shape.ts";
import { TERMINATED } from "./exit-codes.ts";
import { Journal } from "./journal.ts";
import { driverStateFor, driverStateOn, type Launch, managerWithoutMaster } from "./launch.ts";
import type { LaunchOutcome, Platform, Process } from "./platform.ts";
import { isUnsized, type Provenance } from "./provenance.ts";
import { Network, type NetworkState } from "./rpc/network.ts";
import { newEnvState, type RpcEnv } from "./rpc/rpc-env.ts";
import { serverOf } from "./storage/block-reader.ts";
import { Disks } from "./storage/disk-store.ts";
import { ShuffleService } from "./storage/shuffle-service.ts";
import type { WorkloadStep } from "./workload.ts";

/** The application that `register-executor` starts when there is none. */
export const DEFAULT_APP = "app";

export const defaultLaunch = (conf: Conf): Launch => ({
  name: DEFAULT_APP,
  manager: managerWithoutMaster(conf),
  settings: new Map(),
  initialExecutors: undefined,
});

export interface Departure {
  readonly time: number;
  readonly host: string;
  readonly exitCode: number;
  readonly why: string;
}

export interface Application {
  readonly name: string;
  /** The cluster's settings, under those that it was submitted with. */
  readonly conf: Conf;
  /** In cluster mode under a standalone master, it is replaced when a worker gives it a process. */
  driver: Driver;
  /** The processes that are running, whether or not the driver knows them. */
  readonly executors: Map<string, Executor>;
  readonly departed: Map<string, Departure>;
  workload: Section<WorkloadStep[]>;
  imported: Provenance | null;
}

/** All the emulated processes. Only commands see them together; they see each other through the network alone. */
export class Cluster implements Platform {
  readonly shared: Shared;
  readonly conf: Conf;
  readonly network: Network;
  readonly journal: Journal;
  readonly disks: Disks;
  readonly racks: Map<string, string | null>;
  readonly apps = new Map<string, Application>();
  /** By host. */
  readonly services = new Map<string, ShuffleService>();
  readonly masters = new Map<string, Master>();
  readonly workers = new Map<string, Worker>();
  readonly recovery: RecoveryStore;
  latestApp: Application | undefined = undefined;

  constructor(snapshot?: Snapshot) {
    const state = snapshot ? (restoreSnapshot(snapshot) as ClusterState) : emptyState();
    this.shared = state.shared;
    this.conf = readConf(state.shared.settings);
    this.network = new Network(this.conf, state.network);
    this.journal = new Journal(state.shared.journal, (app, block) => isUnsized(this.apps.get(app ?? ""), block));
    this.disks = new Disks(state.shared.disks);
    this.racks = state.shared.racks;
    this.recovery = state.shared.recovery;
    for (const master of state.masters) this.masters.set(master.name, new Master(this, master));
    for (const worker of state.workers) this.workers.set(worker.offer.workerId, new Worker(this, worker));
    for (const service of state.services) this.services.set(service.host, new ShuffleService(this, service));
    for (const { driver, executors, ...records } of state.apps) {
      const app = this.addApp(driver, { ...emptyRecords(), ...records });
      for (const executor of executors)
        app.executors.set(executor.spec.id, new Executor(app.driver.platform, executor));
    }
    this.network.restoreTimers(state.network);
  }

  /** Undefined while something is under way. */
  snapshot(): Snapshot | undefined {
    const network = this.network.save();
    return network && takeSnapshot(this.state(network));
  }

  /** For one application, or for all that have no value of their own. */
  set(key: string, value: string, only?: Application): void {
    (only?.driver.state.settings ?? this.shared.settings).set(key, value);
    Object.assign(this.conf, readConf(this.shared.settings));
    for (const { conf, driver } of this.apps.values())
      Object.assign(conf, readConf(this.settingsWith(driver.state.settings)));
  }

  /** All that is set for an application that has these settings of its own. */
  settingsWith(own: SettingValues = new Map()): Map<string, string> {
    return new Map([...underCurrentNames(this.shared.settings), ...underCurrentNames(own)]);
  }

  platformWith(own: SettingValues): Platform {
    return withConf(this, readConf(this.settingsWith(own)));
  }

  startApp(state: DriverState): Application {
    const app = this.addApp(state);
    if (!app.driver.awaitsLaunch) app.driver.start();
    return app;
  }

  /** The application that commands act on unless they name another. It starts on first use, after any settings. */
  currentApp(): Application {
    if (this.latestApp) return this.latestApp;
    const app = this.addApp(driverStateFor(this, defaultLaunch(this.conf)));
    app.driver.announce();
    // Its own block manager is there from the first, so no fault can strike its registration.
    app.driver.directory.add(app.driver.state.blockManager.id, app.driver.blockManager.registration(false));
    return app;
  }

  startExecutor(spec: ExecutorSpec): Executor {
    const { host } = spec;
    this.noteHost(host);
    const app = this.apps.get(spec.app) as Application;
    const { platform } = app.driver;
    if (app.conf.shuffleService) this.serviceOn(host).state.worker ??= spec.worker ?? null;
    const executor = new Executor(platform, newExecutorState(platform, spec));
    app.executors.set(spec.id, executor);
    app.departed.delete(spec.id);
    executor.env.start();
    return executor;
  }

  /** The shuffle service of a host, which starts when it is first needed. */
  serviceOn(host: string): ShuffleService {
    const service =
      this.services.get(host) ??
      new ShuffleService(this, { host, env: newEnvState(), localDirs: new Map(), worker: null });
    this.services.set(host, service);
    this.noteHost(host);
    return service;
  }

  hostShuffleService({ host, address }: RpcEnv): boolean {
    const { state } = this.serviceOn(host);
    state.worker ??= address;
    return state.worker === address;
  }

  /** The shuffle service that runs inside this process, if there is one. */
  serviceIn({ host, address }: RpcEnv): ShuffleService[] {
    const service = this.services.get(host);
    return service?.state.worker === address ? [service] : [];
  }

  freshHost(): string {
    while (this.racks.has(`h${++this.shared.hostsNamed}`));
    return `h${this.shared.hostsNamed}`;
  }

  freshPort(): number {
    return DRIVER_PORT + 1 + (this.shared.portsGiven++ % 25_000);
  }

  startMaster(name: string, host: string): Master {
    const master = new Master(this, newMasterState(name, host));
    this.masters.set(name, master);
    if (!this.recovery.masters.includes(name)) this.recovery.masters.push(name);
    this.noteHost(host);
    master.env.start();
    this.elect();
    return master;
  }

  startWorker(offer: WorkerOffer): Worker {
    const worker = new Worker(this, newWorkerState(offer, this.recovery.masters.slice(), newEnvState()));
    this.workers.set(offer.workerId, worker);
    this.noteHost(offer.host);
    worker.env.start();
    return worker;
  }

  launchExecutor({ appId: app, execId, cores, memory }: ExecutorDescription, worker: RpcEnv): LaunchOutcome {
    const id = String(execId);
    const owner = this.apps.get(app);
    if (owner === undefined) return "no-application";
    if (owner.executors.has(id)) return "duplicate";
    const shape = shapeOf(owner.conf, memory * MiB, cores);
    this.startExecutor({ app, id, host: worker.host, port: this.freshPort(), ...shape, worker: worker.address });
    return "started";
  }

  launchDriver(name: string, worker: RpcEnv): boolean {
    const app = this.apps.get(name);
    if (!app?.driver.awaitsLaunch) return false;
    const waiting = app.driver;
    app.driver = new Driver(waiting.platform, driverStateOn(worker, waiting));
    if (waiting.client) app.driver.client?.takeOverFrom(waiting.client);
    app.driver.start();
    return true;
  }

  signalChild(address: string, force: boolean): boolean {
    const env = this.network.processes.get(address);
    const app = this.apps.get(env?.app ?? "");
    const child = env?.node === DRIVER ? app?.driver : app?.executors.get(nodeAt(address));
    if (child === undefined) return true;
    if (child.env.state.paused && !force) return false;
    if (force) killProcesses(this, [child], "was killed by force by its worker", false);
    else if (child instanceof Driver) child.stop(TERMINATED, "its driver was stopped by its worker");
    else this.end([child], TERMINATED, "was stopped by its worker");
    return true;
  }

  startContainer(name: string, id: string, shape: ExecutorShape): boolean {
    const { executors, departed } = this.apps.get(name) as Application;
    if (executors.has(id) || departed.has(id)) return false;
    this.startExecutor({ app: name, id, host: this.freshHost(), port: this.freshPort(), ...shape });
    return true;
  }

  stopContainer(name: string, id: string): void {
    const executor = this.apps.get(name)?.executors.get(id);
    if (executor) this.end([executor], TERMINATED, "was stopped by the cluster manager");
  }

  countContainers(name: string): number {
    return this.apps.get(name)?.executors.size ?? 0;
  }

  wouldServe(app: string, location: BlockManagerId, file: BlockId): boolean {
    const { executorId, host } = location;
    const server = serverOf(app, location);
    const env = this.network.processAt(server);
    if (!env?.inboxes.has(server.protocol.endpoint) || env.state.paused || env.bandwidth > 0) return false;
    const files = isShuffleService(location)
      ? this.services.get(host)?.filesOf(app, executorId)
      : this.apps.get(app)?.executors.get(executorId)?.blockManager.disk;
    return files?.contains(file) === true;
  }

  processes(): Process[] {
    const ofApps = [...this.apps.values()].flatMap(({ driver, executors }) => [driver, ...executors.values()]);
    return [...this.masters.values(), ...this.workers.values(), ...ofApps, ...this.services.values()].filter(
      ({ env }) => env.alive,
    );
  }

  exit(process: Process, code: number, why: string): void {
    const driver = this.apps.get(process.env.app ?? "")?.driver;
    if (process === driver?.localExecutor) driver.stop(code, why);
    else this.end([process], code, `exited with code ${code}: ${why}`);
  }

  /** Ends processes at the same instant, so that none can react to another's death. */
  end(processes: readonly Process[], exitCode: number, why: string): void {
    endProcesses(this, processes, { exitCode, why, reclaimed: false });
  }

  /** Kills processes because the cluster wants their room back, which is no fault of their application's. */
  reclaim(processes: readonly Process[], why: string): void {
    killProcesses(this, processes, why, true);
  }

  /** A host takes its disks with it, so a shuffle service saves nothing. */
  killHosts(hosts: ReadonlySet<string>, why: string): void {
    const dirs = [...this.disks.state.dirs].filter(([, { host }]) => hosts.has(host));
    for (const [, { app, files }] of dirs) {
      const driver = this.apps.get(app)?.driver;
      if (driver) this.journal.beforeChanges(driver.env, () => files.read.keys());
    }
    const dying = this.processes().filter(
      (process) => hosts.has(process.env.host) && (!(process instanceof Driver) || process.state.diesWithHost),
    );
    this.reclaim(dying, why);
    for (const [name] of dirs) this.disks.delete(name);
  }

  /** Stands for ZooKeeper: when there is no leader, the master that has stood by longest is told that it leads. */
  elect(): void {
    if (this.masters.has(this.recovery.leader ?? "")) return;
    const [next] = this.masters.values();
    this.recovery.leader = next?.state.name ?? null;
    next?.env.send(refTo(masterProtocol, next.env.address), "ElectedLeader", {});
  }

  private noteHost(host: string): void {
    if (!this.racks.has(host)) this.racks.set(host, null);
  }

  private addApp(state: DriverState, records = emptyRecords()): Application {
    const platform = this.platformWith(state.settings);
    const { conf } = platform;
    this.network.appConfs.set(state.app, conf);
    const app = { name: state.app, conf, driver: new Driver(platform, state), executors: new Map(), ...records };
    if (state.diesWithHost) this.noteHost(app.driver.env.host);
    this.apps.set(app.name, app);
    this.latestApp = app;
    return app;
  }

  private state(network: NetworkState): ClusterState {
    const states = <State>(processes: Map<string, { state: State }>): State[] =>
      Array.from(processes.values(), ({ state }) => state);
    const apps = Array.from(this.apps.values(), ({ driver, executors, departed, workload, imported }) => ({
      driver: driver.state,
      executors: states(executors),
      departed,
      workload,
      imported,
    }));
    return {
      shared: this.shared,
      network,
      apps,
      services: states(this.services),
      masters: states(this.masters),
      workers: states(this.workers),
    };
  }
}
