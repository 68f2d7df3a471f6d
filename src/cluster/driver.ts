import { blockManagerId, DRIVER } from "../protocol/block-manager-id.ts";
import { addressIn, type EndpointRef } from "../protocol/message.ts";
import type { blockManagerMaster } from "../protocol/messages/storage.ts";
import type { SettingValues } from "../protocol/settings.ts";
import { AppStatus, emptyStatus, type StatusState } from "../status/app-status.ts";
import { emptyUi, UiListener, type UiState } from "../status/ui/listener.ts";
import { nextAfter, sum } from "../support/numbers.ts";
import { restoreSnapshot, takeSnapshot } from "../support/snapshot.ts";
import { AppClient, type AppClientState } from "./deploy/app-client.ts";
import { Executor, type ExecutorState } from "./executor.ts";
import { shapeOf } from "./executor-shape.ts";
import type { Holding } from "./happenings.ts";
import { ListenerBus } from "./listener-bus.ts";
import type { Platform, Process } from "./platform.ts";
import { type EnvState, newEnvState, RpcEnv } from "./rpc/rpc-env.ts";
import { AllocationManager, type AllocationState } from "./scheduler/allocation-manager.ts";
import type { ClusterManager } from "./scheduler/cluster-manager.ts";
import { type AllocatorState, ContainerAllocator } from "./scheduler/container-allocator.ts";
import { DagScheduler } from "./scheduler/dag-scheduler.ts";
import { type FailureEpochs, noFailures } from "./scheduler/executor-failures.ts";
import { ExecutorMonitor } from "./scheduler/executor-monitor.ts";
import { setUpHeartbeatReceiver } from "./scheduler/heartbeat-receiver.ts";
import { MapOutputTracker, type TrackerState } from "./scheduler/map-output-tracker.ts";
import { emptyGraph, type GraphState, RddGraph } from "./scheduler/rdd-graph.ts";
import { type ExecutorData, SchedulerBackend } from "./scheduler/scheduler-backend.ts";
import { TaskScheduler } from "./scheduler/task-scheduler.ts";
import { BlockDirectory, type DirectoryState, emptyDirectory } from "./storage/block-directory.ts";
import { BlockManager, type BlockManagerState, newBlockManagerState } from "./storage/block-manager.ts";
import { masterEndpoint, masterHeartbeatEndpoint } from "./storage/master-endpoint.ts";

export const DRIVER_PORT = 40000;

export interface NextIds {
  job: number;
  stage: number;
  task: number;
}

export interface DriverState {
  readonly app: string;
  /** The application's own, which go before the cluster's. */
  readonly settings: Map<string, string>;
  readonly env: EnvState;
  readonly heap: number;
  /** Null unless it runs in a container. */
  containerMemory: number | null;
  /** As in cluster deploy mode. Any other driver is spared, so that there is still someone to ask. */
  diesWithHost: boolean;
  readonly shuffleService: boolean;
  readonly blockManager: BlockManagerState;
  readonly directory: DirectoryState;
  readonly tracker: TrackerState;
  readonly failureEpochs: FailureEpochs;
  readonly executors: Map<string, ExecutorData>;
  readonly graph: GraphState;
  status: StatusState;
  /** Null if it has not heard all of its own history, as after an import. */
  ui: UiState | null;
  readonly nextIds: NextIds;
  /** Whether the timer that offers cores again is set. */
  reviving: boolean;
  /** Null when it runs under no standalone master. */
  client: AppClientState | null;
  /** Null when it runs under neither YARN nor Kubernetes. */
  allocator: AllocatorState | null;
  /** Null except in local mode. */
  localExecutor: ExecutorState | null;
  allocation: AllocationState | null;
  /** Why its process has ended. */
  ended: string | null;
  endedMs: number | null;
  failed: boolean;
}

export function newDriverState(
  platform: Platform,
  app: string,
  settings: SettingValues,
  id = blockManagerId(DRIVER, DRIVER, DRIVER_PORT),
  memory = shapeOf(platform.conf, platform.conf.driverMemory).memory,
  offHeap = platform.conf.offHeapSize,
): DriverState {
  const { shuffleService, shuffleServiceServesRdds, driverMemory } = platform.conf;
  return {
    app,
    settings: new Map(settings),
    env: newEnvState(),
    heap: driverMemory,
    containerMemory: null,
    diesWithHost: false,
    shuffleService,
    blockManager: newBlockManagerState(platform, app, id, memory, offHeap),
    directory: emptyDirectory(shuffleService && shuffleServiceServesRdds),
    tracker: { shuffleStatuses: new Map(), epoch: 0 },
    failureEpochs: noFailures(),
    executors: new Map(),
    graph: emptyGraph(),
    status: emptyStatus(),
    ui: emptyUi(),
    nextIds: { job: 0, stage: 0, task: 0 },
    reviving: false,
    client: null,
    allocator: null,
    localExecutor: null,
    allocation: null,
    ended: null,
    endedMs: null,
    failed: false,
  };
}

/** An application's driver process. */
export class Driver implements Process {
  readonly env: RpcEnv;
  readonly app: string;
  readonly listenerBus = new ListenerBus();
  status: AppStatus;
  readonly directory: BlockDirectory;
  readonly mapOutputs: MapOutputTracker;
  readonly backend: SchedulerBackend;
  readonly blockManager: BlockManager;
  readonly graph: RddGraph;
  readonly dag: DagScheduler;
  readonly tasks: TaskScheduler;
  readonly client: AppClient | undefined;
  readonly allocator: ContainerAllocator | undefined;
  /** Spark's LocalEndpoint runs one executor in the driver's process, on the driver's block manager. */
  readonly localExecutor: Executor | undefined;
  /** Undefined in local mode, and when executors are started by hand. */
  readonly clusterManager: ClusterManager | undefined;
  readonly executorMonitor = new ExecutorMonitor(this);
  readonly allocation: AllocationManager | undefined;
  readonly master: EndpointRef<typeof blockManagerMaster>;

  constructor(
    readonly platform: Platform,
    readonly state: DriverState,
  ) {
    this.app = state.app;
    this.env = new RpcEnv(platform.network, addressIn(state.app, DRIVER), state.blockManager.id.host, state.env);
    this.status = new AppStatus(state.status);
    this.listenerBus.addListener((event) => this.status.take(event));
    if (state.ui) {
      const listedCopies = (): number => sum(Array.from(this.directory.infos.values(), ({ blockCount }) => blockCount));
      const ui = new UiListener(state.ui, listedCopies);
      this.listenerBus.addListener((event) => ui.take(event));
    }
    this.listenerBus.addListener((event) => platform.journal.hear(this.env, event));
    this.graph = new RddGraph(state.graph);
    this.directory = new BlockDirectory(platform, this.env, this.listenerBus, state.directory, (block, cause) =>
      this.graph.lost(block, cause),
    );
    this.env.setupEndpoint(masterEndpoint, this);
    this.env.setupEndpoint(masterHeartbeatEndpoint, this);
    setUpHeartbeatReceiver(this);
    this.mapOutputs = new MapOutputTracker(this, state.tracker);
    this.backend = new SchedulerBackend(this, state.executors);
    this.blockManager = new BlockManager(platform, this, state.blockManager);
    this.master = this.blockManager.master;
    this.dag = new DagScheduler(this);
    this.tasks = new TaskScheduler(this);
    this.client = state.client ? new AppClient(this, state.client) : undefined;
    this.allocator = state.allocator ? new ContainerAllocator(this, state.allocator) : undefined;
    this.clusterManager = this.client ?? this.allocator;
    this.localExecutor = state.localExecutor ? this.adopt(state.localExecutor) : undefined;
    this.allocation = state.allocation ? new AllocationManager(this, state.allocation) : undefined;
    this.listenerBus.addListener((event) => this.executorMonitor.hear(event));
    this.listenerBus.addListener((event) => this.allocation?.hear(event));
    // A task can outlive its job, as on an executor whose loss the driver has yet to act on.
    this.env.isBusy = () => this.tasks.running.size > 0;
    if (state.ended !== null || this.awaitsLaunch) this.env.bury();
  }

  /** Whether it is yet to be given a process by a worker. */
  get awaitsLaunch(): boolean {
    return this.state.client?.awaitsLaunch === true;
  }

  /** Starts the process, but not its block manager. */
  announce(): void {
    this.listenerBus.post({ type: "ApplicationStart", time: this.env.network.now, appId: this.app, appName: this.app });
    this.env.start();
    this.allocator?.updateRequests();
    if (this.allocator) this.allocation?.wake();
  }

  start(): void {
    this.announce();
    // A local executor starts it as any executor does.
    if (this.localExecutor === undefined) this.env.spawn("starting the block manager", this.blockManager.initialize());
  }

  /** Takes a logged application's history for its own. */
  continueFrom(status: StatusState): void {
    // Copies of one image must not share what they change. This copy is decoded only when it is used.
    this.state.status = restoreSnapshot(takeSnapshot(status)) as StatusState;
    this.status = new AppStatus(this.state.status);
    const { jobs, stages, tasks } = new AppStatus(status);
    const { nextIds } = this.state;
    nextIds.job = nextAfter(jobs.byId.keys());
    nextIds.stage = nextAfter(stages.plans.flatMap((plan) => plan.stages.map(({ stageId }) => stageId)));
    nextIds.task = nextAfter(tasks.columns.taskId);
  }

  connections(): string[] {
    const master = this.state.client?.master ?? [];
    return Array.from(this.state.executors.values(), ({ address }) => address).concat(master);
  }

  /** SparkContext.stop. The master hears of it before any executor has exited, so it replaces none. */
  stop(exitCode: number, why: string): void {
    this.backend.stopExecutors();
    this.client?.unregister();
    this.giveUp(exitCode, why);
    this.listenerBus.post({ type: "ApplicationEnd", time: this.env.network.now });
    this.env.shutdown();
    this.platform.exit(this, exitCode, why);
  }

  /** Fails its jobs. When its process is killed, this is all that it still does. */
  giveUp(exitCode: number, why: string): void {
    this.state.ended = why;
    this.state.endedMs ??= this.env.network.now;
    this.state.failed = exitCode !== 0;
    this.dag.abortAll(why);
    this.client?.ended(why);
  }

  beforeDeath(): Holding | null {
    const { journal } = this.platform;
    const { directory, mapOutputs } = this;
    for (const info of directory.infos.values()) journal.beforeChanges(this.env, () => info.blocks.read.keys());
    for (const shuffleId of mapOutputs.shuffleIds()) mapOutputs.remove(shuffleId);
    directory.infos.clear();
    directory.state.blockLocations.clear();
    return this.blockManager.beforeDeath();
  }

  /** A snapshot has its own copies of what the two share. */
  private adopt(executor: ExecutorState): Executor {
    const { env, blockManager } = this.state;
    return new Executor(this.platform, Object.assign(executor, { env, blockManager }), this);
  }
}
