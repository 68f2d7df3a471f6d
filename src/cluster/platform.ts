import type { BlockId } from "../protocol/block-id.ts";
import type { BlockManagerId } from "../protocol/block-manager-id.ts";
import type { ExecutorDescription } from "../protocol/messages/deploy.ts";
import type { Conf } from "../protocol/settings.ts";
import { hasOldBehaviour, type OldBehaviour } from "../protocol/versions.ts";
import type { RecoveryStore } from "./deploy/master-state.ts";
import type { ExecutorShape } from "./executor-shape.ts";
import type { Holding } from "./happenings.ts";
import type { Journal } from "./journal.ts";
import type { Network } from "./rpc/network.ts";
import type { RpcEnv } from "./rpc/rpc-env.ts";
import type { Disks } from "./storage/disk-store.ts";

export type LaunchOutcome = "started" | "duplicate" | "no-application";

/** What every process runs on. It offers no way to reach into another process. */
export interface Platform {
  /** For a driver or an executor, its application's. */
  readonly conf: Conf;
  readonly network: Network;
  readonly journal: Journal;
  readonly disks: Disks;
  /** Spark's TopologyMapper: the rack of each host. */
  readonly racks: ReadonlyMap<string, string | null>;
  readonly recovery: RecoveryStore;
  /** Starts an executor's process as a child of a worker. */
  launchExecutor(executor: ExecutorDescription, worker: RpcEnv): LaunchOutcome;
  /** The same for a driver in cluster deploy mode. False if no such driver waits for a process. */
  launchDriver(app: string, worker: RpcEnv): boolean;
  /** Starts its host's shuffle service inside a worker. False if another worker has the port. */
  hostShuffleService(worker: RpcEnv): boolean;
  /** SIGTERM, which a paused process cannot act on, or SIGKILL. Returns whether the process is gone. */
  signalChild(address: string, force: boolean): boolean;
  /** Starts an executor's process on a host of its own. Returns false if the application has had that id. */
  startContainer(app: string, id: string, shape: ExecutorShape): boolean;
  stopContainer(app: string, id: string): void;
  /** What a cluster manager can see for itself: how many of an application's executors have a process. */
  countContainers(app: string): number;
  /** Whether a fetch of this file would be answered at once. It only saves messages whose answers are all yes. */
  wouldServe(app: string, location: BlockManagerId, file: BlockId): boolean;
  /** System.exit. `why` completes the sentence "it exited: …". */
  exit(process: Process, code: number, why: string): void;
}

export interface Process {
  readonly env: RpcEnv;
  /** The addresses of the processes that notice when its connections close. */
  connections(): Iterable<string>;
  /** Called just before it dies. Returns what it was holding. */
  beforeDeath?(): Holding | null;
}

/** Whether the chosen release of Spark does this the old way. If so, the journal says that it mattered. */
export function followsOld({ conf, journal }: Platform, env: RpcEnv, behaviour: OldBehaviour): boolean {
  if (!hasOldBehaviour(conf.sparkVersion, behaviour)) return false;
  env.took(behaviour);
  journal.record(env, { type: "old-behaviour", behaviour, sparkVersion: conf.sparkVersion });
  return true;
}
