import { answer, protocol } from "../message.ts";

export type WorkerState = "ALIVE" | "DEAD" | "DECOMMISSIONED" | "UNKNOWN";
export type ApplicationState = "WAITING" | "RUNNING" | "FINISHED" | "FAILED" | "UNKNOWN";
export type DriverStatus = "SUBMITTED" | "RUNNING" | "FINISHED" | "FAILED" | "KILLED" | "ERROR";

export interface ExecutorDescription {
  readonly appId: string;
  readonly execId: number;
  readonly cores: number;
  /** In MiB, like all memory in the master's messages. */
  readonly memory: number;
}

/** A driver in cluster deploy mode. Its id is its application's name. */
export interface DriverRow {
  app: string;
  state: DriverStatus;
  worker: string | null;
  cores: number;
  memory: number;
}

export interface DriverResponse {
  readonly success: boolean;
  readonly message: string;
}

export interface MasterStateResponse {
  readonly status: string;
  readonly workers: {
    worker: string;
    state: WorkerState;
    coresUsed: number;
    memoryUsed: number;
    host: string;
    port: number;
    cores: number;
    memory: number;
  }[];
  readonly applications: {
    app: string;
    state: ApplicationState;
    executors: { executor: string; worker: string; cores: number; memory: number }[];
  }[];
  readonly drivers: DriverRow[];
}

export const master = protocol({
  endpoint: "Master",
  component: "Master",
  on: "master",
  messages: {
    ElectedLeader: {
      from: "the master's leader election",
      doc: "Makes this master the leader. If the last one left workers or applications on record, it recovers them.",
      fields: {},
    },
    CompleteRecovery: {
      from: "the master itself, after spark.deploy.recoveryTimeout",
      doc: "Ends recovery, dropping the workers and applications that have not answered.",
      fields: {},
    },
    CheckForWorkerTimeOut: {
      from: "the master itself, every spark.worker.timeout",
      doc: "Removes the workers that have been silent for that long.",
      fields: {},
    },
    RegisterWorker: {
      from: "a worker, to every master",
      doc: "Offers a worker's cores and memory (in MiB). The answer is RegisteredWorker, RegisterWorkerFailed or MasterInStandby.",
      fields: { workerId: "text", host: "text", port: "int", worker: "address", cores: "int", memory: "int" },
    },
    Heartbeat: {
      from: "a worker, every quarter of spark.worker.timeout",
      doc: "Says that a worker is alive. One that the master has removed gets ReconnectWorker.",
      fields: { workerId: "text", worker: "address" },
    },
    WorkerLatestState: {
      from: "a worker that has registered",
      doc: "Lists its executors and drivers, so that the master can kill those it does not know.",
      fields: { workerId: "text", executors: "executors", driverIds: "texts" },
    },
    WorkerSchedulerStateResponse: {
      from: "a worker, after MasterChanged",
      doc: "Lists its executors and drivers for the new leader, which takes them over.",
      fields: { workerId: "text", executors: "executors", driverIds: "texts" },
    },
    WorkerDecommissioning: {
      from: "a worker that has been signalled",
      doc: "Takes the worker out of scheduling, and has each driver decommission its executors there.",
      fields: { workerId: "text", worker: "address" },
    },
    ExecutorStateChanged: {
      from: "a worker's ExecutorRunner",
      doc: "Says that an executor is RUNNING, or has EXITED, been KILLED or FAILED. The master tells the driver, and schedules again.",
      fields: { appId: "text", execId: "int", state: "text", message: "text?", exitStatus: "int?" },
      reply: answer<true>("true"),
    },
    RequestSubmitDriver: {
      from: "spark-submit in cluster mode, to every master",
      doc: "Asks for a driver of this size (in MiB) on a worker. It waits until one has room, and goes before any executor.",
      fields: { driverId: "text", cores: "int", memory: "int" },
      reply: answer<DriverResponse>("a SubmitDriverResponse; only a leader that has recovered accepts"),
    },
    RequestKillDriver: {
      from: "spark-submit --kill, to every master",
      doc: "Withdraws a driver that waits, or has its worker kill one that runs.",
      fields: { driverId: "text" },
      reply: answer<DriverResponse>("a KillDriverResponse"),
    },
    DriverStateChanged: {
      from: "a worker's DriverRunner",
      doc: "Says that a driver has FINISHED, FAILED, been KILLED or met an ERROR, which frees its cores and memory.",
      fields: { driverId: "text", state: "text" },
    },
    RegisterApplication: {
      from: "a driver's ClientEndpoint, to every master",
      doc: "Asks for executors of this size (in MiB). A standby master does not answer.",
      fields: {
        name: "text",
        memoryPerExecutor: "int",
        coresPerExecutor: "int?",
        maxCores: "int?",
        initialExecutorLimit: "int?",
        driver: "address",
      },
    },
    UnregisterApplication: {
      from: "a driver that is stopping",
      doc: "Finishes the application, and kills its executors.",
      fields: { appId: "text" },
    },
    MasterChangeAcknowledged: {
      from: "a driver, after MasterChanged",
      doc: "Says that the application is still there.",
      fields: { appId: "text" },
    },
    RequestExecutors: {
      from: "a driver",
      doc: "Sets how many executors the application may have. A lower total kills none.",
      fields: { appId: "text", total: "int" },
      reply: answer<boolean>("false for an unknown application"),
    },
    KillExecutors: {
      from: "a driver",
      doc: "Has executors killed. They are replaced unless the total has been lowered first.",
      fields: { appId: "text", executorIds: "texts" },
      reply: answer<boolean>("false for an unknown application"),
    },
    RequestMasterState: {
      from: "the master's web UI",
      doc: "Asks for the workers and applications.",
      fields: {},
      reply: answer<MasterStateResponse>("a MasterStateResponse"),
    },
  },
});

const masterChanged = {
  from: "a newly elected master",
  doc: "Announces the new leader, and asks whether the receiver is still there.",
  fields: { master: "address" },
} as const;

export const worker = protocol({
  endpoint: "Worker",
  component: "Worker",
  on: "worker",
  messages: {
    RegisteredWorker: {
      from: "the leading master",
      doc: "Accepts a worker, which starts its heartbeats.",
      fields: { master: "address", duplicate: "flag" },
    },
    RegisterWorkerFailed: {
      from: "the leading master",
      doc: "Refuses a worker, which exits unless it is registered already.",
      fields: { message: "text" },
    },
    MasterInStandby: {
      from: "a standby master",
      doc: "Says that this master does not lead. The worker ignores it.",
      fields: {},
    },
    ReconnectWorker: {
      from: "a master that has removed the worker",
      doc: "Has the worker register again.",
      fields: { master: "address" },
    },
    MasterChanged: masterChanged,
    ReregisterWithMaster: {
      from: "the worker itself",
      doc: "Tries to register again: 6 times about 10 s apart, then 10 times about 60 s apart, and then it exits.",
      fields: {},
    },
    LaunchExecutor: {
      from: "the leading master",
      doc: "Has an ExecutorRunner start an executor's process (memory in MiB).",
      fields: { master: "address", appId: "text", execId: "int", cores: "int", memory: "int" },
    },
    KillExecutor: {
      from: "the leading master",
      doc: "Has the ExecutorRunner end the process, by force after 10 s.",
      fields: { master: "address", appId: "text", execId: "int" },
    },
    LaunchDriver: {
      from: "the leading master",
      doc: "Has a DriverRunner start a driver's process (memory in MiB).",
      fields: { driverId: "text", cores: "int", memory: "int" },
    },
    KillDriver: {
      from: "the leading master",
      doc: "Has the DriverRunner end the process, and so the application.",
      fields: { driverId: "text" },
    },
    ApplicationFinished: {
      from: "the leading master",
      doc: "Has the worker delete the application's files.",
      fields: { appId: "text" },
    },
  },
});

export const appClient = protocol({
  endpoint: "AppClient",
  component: "ClientEndpoint",
  on: "driver",
  messages: {
    RegisteredApplication: {
      from: "the leading master",
      doc: "Accepts the application.",
      fields: { appId: "text", master: "address" },
    },
    ApplicationRemoved: {
      from: "the leading master",
      doc: "Says that the application has failed, so its driver stops.",
      fields: { message: "text" },
    },
    ExecutorAdded: {
      from: "the leading master",
      doc: "Says that an executor has been placed on a worker. It has yet to register.",
      fields: { id: "int", workerId: "text", cores: "int", memory: "int" },
    },
    ExecutorUpdated: {
      from: "the leading master",
      doc: "Passes on an executor's state. The driver removes one that has ended or is LOST, and decommissions one that is DECOMMISSIONED.",
      fields: { id: "int", state: "text", message: "text?", exitStatus: "int?", workerHost: "text?" },
    },
    WorkerRemoved: {
      from: "the leading master",
      doc: "Says that a worker is gone, and the map outputs on its host with it.",
      fields: { workerId: "text", host: "text", message: "text" },
    },
    MasterChanged: masterChanged,
  },
});
