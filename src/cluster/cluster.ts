import { nodeAt, refTo } from "../protocol/message.ts";
import { type ExecutorDescription, master as masterProtocol } from "../protocol/messages/deploy.ts";
import { type Conf, readConf } from "../protocol/settings.ts";
import { RpcFailure } from "../support/future.ts";
import { plainSection, restoreSnapshot, type Section, type Snapshot, takeSnapshot } from "../support/snapshot.ts";
import { MiB } from "../support/units.ts";
import { Master, type MasterState } from "./deploy/master.ts";
import { emptyRecoveryStore, type RecoveryStore, type WorkerOffer } from "./deploy/master-state.ts";
import { newWorkerState, Worker, type WorkerState } from "./deploy/worker.ts";
import { DRIVER_PORT, Driver, type DriverState, newDriverState } from "./driver.ts";
import { Executor, type ExecutorSpec, type ExecutorState, newExecutorState } from "./executor.ts";
import { KILLED, TERMINATED } from "./exit-codes.ts";
import { emptyJournal, Journal, type JournalState } from "./journal.ts";
import type { Launch, Platform, Process } from "./platform.ts";
import { isUnsized, type Provenance } from "./provenance.ts";
import { emptyNetwork, Network, type NetworkState } from "./rpc/network.ts";
import { newEnvState, type RpcEnv } from "./rpc/rpc-env.ts";
import { Disks, type DisksState } from "./storage/disk-store.ts";
import { unifiedMemory } from "./storage/memory-pool.ts";
import { ShuffleService, type ShuffleServiceState } from "./storage/shuffle-service.ts";
import type { WorkloadStep } from "./workload.ts";

/** The application that `register-executor` starts when there is none. */
export const DEFAULT_APP = "app";

export interface Departure {
  readonly time: number;
  readonly host: string;
  readonly exitCode: number;
  readonly why: string;
}

export interface Application {
  readonly name: string;
  readonly driver: Driver;
  /** The processes that are running, whether or not the driver knows them. */
  readonly executors: Map<string, Executor>;
  readonly departed: Map<string, Departure>;
  workload: Section<WorkloadStep[]>;
  imported: Provenance | null;
}

/** What is kept beside an application's processes. */
type Records = Pick<Application, "departed" | "workload" | "imported">;

const emptyRecords = (): Records => ({ departed: new Map(), workload: plainSection([]), imported: null });

/** A command that was started with --no-wait, and has ended but not been collected. */
export interface Finished {
  readonly command: string;
  readonly result?: object;
  readonly error?: { readonly kind: RpcFailure["kind"]; readonly message: string };
}

/** What belongs to the cluster as a whole. */
interface Shared {
  readonly settings: Map<string, string>;
  /** Every host there has been, with its rack. */
  readonly racks: Map<string, string | null>;
  readonly journal: JournalState;
  readonly disks: DisksState;
  readonly finished: Finished[];
  readonly recovery: RecoveryStore;
  /** Counters behind default host names and ports. */
  hostsNamed: number;
  portsGiven: number;
}

export interface ClusterState {
  readonly shared: Shared;
  readonly network: NetworkState;
  readonly apps: ({ driver: DriverState; executors: ExecutorState[] } & Records)[];
  readonly services: ShuffleServiceState[];
  readonly masters: MasterState[];
  readonly workers: WorkerState[];
}

const emptyState = (): ClusterState => ({
  shared: {
    settings: new Map(),
    racks: new Map(),
    journal: emptyJournal(),
    disks: { made: 0, dirs: new Map() },
    finished: [],
    recovery: emptyRecoveryStore(),
    hostsNamed: 0,
    portsGiven: 0,
  },
  network: emptyNetwork(),
  apps: [],
  services: [],
  masters: [],
  workers: [],
});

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
      for (const executor of executors) app.executors.set(executor.spec.id, new Executor(this, executor));
    }
    this.network.restoreTimers(state.network);
  }

  /** Undefined while something is under way. */
  snapshot(): Snapshot | undefined {
    const network = this.network.save();
    return network && takeSnapshot(this.state(network));
  }

  set(key: string, value: string): void {
    this.shared.settings.set(key, value);
    Object.assign(this.conf, readConf(this.shared.settings));
  }

  startApp(state: DriverState): Application {
    const app = this.addApp(state);
    app.driver.start();
    return app;
  }

  /** The application that commands act on unless they name another. It starts on first use, after any settings. */
  currentApp(): Application {
    if (this.latestApp) return this.latestApp;
    // Its own block manager is there from the first, so no fault can strike its registration.
    const app = this.addApp(newDriverState(this, DEFAULT_APP));
    app.driver.announce();
    app.driver.directory.add(app.driver.state.blockManager.id, app.driver.blockManager.registration(false));
    return app;
  }

  startExecutor(spec: ExecutorSpec): Executor {
    const { host } = spec;
    if (!this.racks.has(host)) this.racks.set(host, null);
    if (this.conf.shuffleService) this.serviceOn(host).state.worker ??= spec.worker ?? null;
    const executor = new Executor(this, newExecutorState(this, spec));
    const app = this.apps.get(spec.app) as Application;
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
    if (!this.racks.has(host)) this.racks.set(host, null);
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
    const master = new Master(this, {
      name,
      host,
      env: newEnvState(),
      status: "STANDBY",
      workers: new Map(),
      apps: new Map(),
    });
    this.masters.set(name, master);
    if (!this.recovery.masters.includes(name)) this.recovery.masters.push(name);
    if (!this.racks.has(host)) this.racks.set(host, null);
    master.env.start();
    this.elect();
    return master;
  }

  startWorker(offer: WorkerOffer): Worker {
    const worker = new Worker(this, newWorkerState(offer, this.recovery.masters.slice(), newEnvState()));
    this.workers.set(offer.workerId, worker);
    if (!this.racks.has(offer.host)) this.racks.set(offer.host, null);
    worker.env.start();
    return worker;
  }

  launchExecutor({ appId: app, execId, cores, memory }: ExecutorDescription, worker: RpcEnv): Launch {
    const { conf } = this;
    const id = String(execId);
    const running = this.apps.get(app)?.executors;
    if (running === undefined) return "no-application";
    if (running.has(id)) return "duplicate";
    const heap = memory * MiB;
    const offHeap = conf.offHeapEnabled ? conf.offHeapSize : 0;
    this.startExecutor({
      app,
      id,
      host: worker.host,
      port: this.freshPort(),
      cores,
      memory: Math.max(0, unifiedMemory(heap, conf.memoryFraction)),
      offHeap,
      heap,
      worker: worker.address,
    });
    return "started";
  }

  signalExecutor(address: string, force: boolean): boolean {
    const env = this.network.processes.get(address);
    const executor = this.apps.get(env?.app ?? "")?.executors.get(nodeAt(address));
    if (executor?.env.state.paused && !force) return false;
    if (executor)
      this.end([executor], force ? KILLED : TERMINATED, `was ${force ? "killed by force" : "stopped"} by its worker`);
    return true;
  }

  processes(): Process[] {
    const ofApps = [...this.apps.values()].flatMap(({ driver, executors }) => [driver, ...executors.values()]);
    return [...this.masters.values(), ...this.workers.values(), ...ofApps, ...this.services.values()].filter(
      ({ env }) => env.alive,
    );
  }

  exit(process: Process, code: number, why: string): void {
    this.end([process], code, `exited with code ${code}: ${why}`);
  }

  /** Ends processes at the same instant, so that none can react to another's death. */
  end(processes: readonly Process[], exitCode: number, why: string): void {
    const alive = processes.filter(({ env }) => env.alive);
    const dying = new Set([...alive, ...alive.flatMap(({ env }) => this.serviceIn(env))]);
    for (const process of dying)
      this.journal.record(process.env, { type: "exited", reason: why, holding: process.beforeDeath?.() ?? null });
    for (const process of dying) {
      const { env } = process;
      env.die(`${env.node} ${why}`);
      if (process instanceof ShuffleService) this.services.delete(env.host);
      if (process instanceof Master) this.masters.delete(env.address);
      if (process instanceof Worker) this.workers.delete(env.address);
      if (!(process instanceof Executor)) continue;
      const app = this.apps.get(process.state.spec.app);
      app?.executors.delete(process.id);
      app?.departed.set(process.id, { time: this.network.now, host: env.host, exitCode, why });
      process.launched.fail(new RpcFailure("unreachable", `${env.node} ${why}`));
    }
    this.network.failRequestsOfDead();
    this.elect();
    for (const process of dying) {
      for (const address of process.connections()) {
        const watcher = this.network.processes.get(address);
        if (watcher) this.network.notifyClosed(process.env, watcher);
      }
      const parent = process instanceof Executor ? this.workers.get(process.state.spec.worker ?? "") : undefined;
      if (parent) this.network.enqueue(parent.env.job(() => parent.childExited(process.env.address, exitCode)));
    }
  }

  /** A host takes its disks with it, so a shuffle service saves nothing. */
  killHosts(hosts: ReadonlySet<string>, why: string): void {
    const dirs = [...this.disks.state.dirs].filter(([, { host }]) => hosts.has(host));
    for (const [, { app, files }] of dirs) {
      const driver = this.apps.get(app)?.driver;
      if (driver) this.journal.beforeChanges(driver.env, () => files.read.keys());
    }
    this.end(
      this.processes().filter((process) => hosts.has(process.env.host) && !(process instanceof Driver)),
      KILLED,
      why,
    );
    for (const [name] of dirs) this.disks.delete(name);
  }

  /** Stands for ZooKeeper: when there is no leader, the master that has stood by longest is told that it leads. */
  private elect(): void {
    if (this.masters.has(this.recovery.leader ?? "")) return;
    const [next] = this.masters.values();
    this.recovery.leader = next?.state.name ?? null;
    next?.env.send(refTo(masterProtocol, next.env.address), "ElectedLeader", {});
  }

  private addApp(state: DriverState, records = emptyRecords()): Application {
    const app = { name: state.app, driver: new Driver(this, state), executors: new Map(), ...records };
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
