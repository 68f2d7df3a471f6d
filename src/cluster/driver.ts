import { blockManagerId, DRIVER } from "../protocol/block-manager-id.ts";
import { addressIn, type EndpointRef } from "../protocol/message.ts";
import type { blockManagerMaster } from "../protocol/messages/storage.ts";
import { GiB } from "../protocol/units.ts";
import type { Platform, Process } from "./platform.ts";
import { type EnvState, newEnvState, RpcEnv } from "./rpc/rpc-env.ts";
import { setUpHeartbeatReceiver } from "./scheduler/heartbeat-receiver.ts";
import { MapOutputTracker, type TrackerState } from "./scheduler/map-output-tracker.ts";
import { type ExecutorData, SchedulerBackend } from "./scheduler/scheduler-backend.ts";
import { BlockDirectory, type DirectoryState, emptyDirectory } from "./storage/block-directory.ts";
import { BlockManager, type BlockManagerState, newBlockManagerState } from "./storage/block-manager.ts";
import { masterEndpoint, masterHeartbeatEndpoint } from "./storage/master-endpoint.ts";
import { unifiedMemory } from "./storage/memory-pool.ts";

export const DRIVER_PORT = 40000;

/** That of a default driver, whatever is set for executors. */
const DRIVER_MEMORY = unifiedMemory(GiB, 0.6);

export interface DriverState {
  readonly app: string;
  readonly env: EnvState;
  readonly shuffleService: boolean;
  readonly blockManager: BlockManagerState;
  readonly directory: DirectoryState;
  readonly tracker: TrackerState;
  readonly executors: Map<string, ExecutorData>;
}

export function newDriverState(
  platform: Platform,
  app: string,
  id = blockManagerId(DRIVER, DRIVER, DRIVER_PORT),
  memory = DRIVER_MEMORY,
  offHeap = 0,
): DriverState {
  const { shuffleService, shuffleServiceServesRdds } = platform.conf;
  return {
    app,
    env: newEnvState(),
    shuffleService,
    blockManager: newBlockManagerState(platform, app, id, memory, offHeap),
    directory: emptyDirectory(shuffleService && shuffleServiceServesRdds),
    tracker: { shuffleStatuses: new Map() },
    executors: new Map(),
  };
}

/** An application's driver process. */
export class Driver implements Process {
  readonly env: RpcEnv;
  readonly app: string;
  readonly directory: BlockDirectory;
  readonly mapOutputs: MapOutputTracker;
  readonly backend: SchedulerBackend;
  readonly blockManager: BlockManager;
  readonly master: EndpointRef<typeof blockManagerMaster>;

  constructor(
    readonly platform: Platform,
    readonly state: DriverState,
  ) {
    this.app = state.app;
    this.env = new RpcEnv(platform.network, addressIn(state.app, DRIVER), state.blockManager.id.host, state.env);
    this.directory = new BlockDirectory(platform, this.env, state.directory);
    this.env.setupEndpoint(masterEndpoint, this);
    this.env.setupEndpoint(masterHeartbeatEndpoint, this);
    setUpHeartbeatReceiver(this);
    this.mapOutputs = new MapOutputTracker(platform, this.env, state.tracker);
    this.backend = new SchedulerBackend(this, state.executors);
    this.blockManager = new BlockManager(platform, this, state.blockManager);
    this.master = this.blockManager.master;
  }

  start(): void {
    this.env.start();
    this.env.spawn("starting the block manager", this.blockManager.initialize());
  }

  connections(): string[] {
    return Array.from(this.state.executors.values(), ({ address }) => address);
  }

  beforeDeath(): string {
    return this.blockManager.beforeDeath();
  }
}
