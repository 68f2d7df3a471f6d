import type { Body } from "../../protocol/message.ts";
import type {
  ApplicationState,
  DriverStatus,
  ExecutorDescription,
  master,
  WorkerState,
} from "../../protocol/messages/deploy.ts";
import type { Conf } from "../../protocol/settings.ts";

export type WorkerOffer = Body<typeof master, "RegisterWorker">;
export type ApplicationDescription = Body<typeof master, "RegisterApplication">;
export type DriverDescription = Body<typeof master, "RequestSubmitDriver">;

/** What a master hands on to the next. `startTime` is when it was submitted, and null if format 2 saved it. */
export interface StoredApplication {
  readonly description: ApplicationDescription;
  readonly startTime: number | null;
}

export interface StoredDriver extends DriverDescription {
  readonly startTime: number;
}

export interface DriverInfo extends StoredDriver {
  state: DriverStatus;
  workerId: string | null;
}

export interface WorkerInfo extends WorkerOffer {
  state: WorkerState;
  lastHeartbeat: number;
  coresUsed: number;
  memoryUsed: number;
  /** By application and id. A dead or decommissioned worker keeps its list, and so its figures. */
  readonly executors: Map<string, ExecutorDescription>;
}

export interface PlacedExecutor extends ExecutorDescription {
  readonly workerId: string;
  running: boolean;
}

export interface ApplicationInfo extends StoredApplication {
  state: ApplicationState;
  endTime: number | null;
  executorLimit: number;
  coresGranted: number;
  /** A new leader counts on from the ids that workers report, so it can reuse that of an executor that has gone. */
  nextExecutorId: number;
  /** Abnormal exits since the last executor started. */
  retryCount: number;
  readonly executors: Map<number, PlacedExecutor>;
}

/** What masters share through ZooKeeper or a recovery folder. */
export interface RecoveryStore {
  leader: string | null;
  readonly workers: Map<string, WorkerOffer>;
  readonly apps: Map<string, StoredApplication>;
  readonly drivers: Map<string, StoredDriver>;
  /** Whether masters recover whatever spark.deploy.recoveryMode says, as they must for one to stand by. */
  implied: boolean;
  /** Every master that has been started, as in a spark://m1,m2 URL. */
  readonly masters: string[];
}

export const emptyRecoveryStore = (): RecoveryStore => ({
  leader: null,
  workers: new Map(),
  apps: new Map(),
  drivers: new Map(),
  implied: false,
  masters: [],
});

export const recovers = ({ implied }: RecoveryStore, { recoveryMode }: Conf): boolean =>
  implied || recoveryMode !== "NONE";

export const hasEnded = ({ state }: ApplicationInfo): boolean => state === "FINISHED" || state === "FAILED";

export const executorKey = ({ appId, execId }: Pick<ExecutorDescription, "appId" | "execId">): string =>
  `${appId}/${execId}`;
