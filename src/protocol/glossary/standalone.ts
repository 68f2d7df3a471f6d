// Spark's standalone cluster.
import type { Terms } from "./term.ts";

export const STANDALONE_TERMS: Terms = {
  ClusterManager: {
    doc: "Whatever grants an application its executors: a standalone Master, YARN or Kubernetes. It knows nothing of tasks or blocks.",
    see: "workers",
    also: ["ExternalClusterManager"],
    older: "Before 4.0, Mesos was one too.",
  },
  Master: {
    doc: "Leads a standalone cluster: it knows the workers and applications, and places executors. Further masters stand by.",
    see: "master-state",
    changed: ["duplicateWorkerFails"],
  },
  Worker: {
    doc: "Offers one host's cores and memory to the master, and runs the executors placed there.",
    see: "workers",
  },
  DeployMessages: {
    doc: "The object that declares the messages between the Master, its workers, applications and clients.",
    see: "register-worker w3 --cores 2 --memory 4g --trace",
    also: ["DeployMessage"],
  },
  WorkerInfo: {
    doc: "The Master's record of a worker: what it offers, what is placed on it, and its last heartbeat. Its WorkerState is ALIVE, DECOMMISSIONED, DEAD, or during a recovery UNKNOWN.",
    see: "workers",
    also: ["WorkerState"],
  },
  idToWorker: {
    doc: "The Master's map from an id to a WorkerInfo. A dead worker leaves it at once, but stays in the set `workers` for a while.",
    see: "register-worker w3 --cores 2 --memory 4g --trace",
    also: ["addressToWorker"],
  },
  ApplicationInfo: {
    doc: "The Master's record of an application: its executors, the cores granted, and its ApplicationState, which goes from WAITING to RUNNING with its first executor.",
    see: "apps",
    also: ["ApplicationState", "idToApp", "waitingApps", "completedApps"],
  },
  ApplicationDescription: {
    doc: "What an application asks of the Master: a name, a cap on cores, the size of an executor, and the command that starts one.",
    see: "stop-app demo; submit-app etl --executor-memory 1g --trace",
    older: "Before 1.4, it could not set the cores of an executor.",
  },
  ExecutorDesc: {
    doc: "The Master's record of one executor: its application, worker, cores and memory. Its ExecutorState is LAUNCHING until the worker reports it RUNNING.",
    see: "master-state",
    also: ["ExecutorState"],
  },
  DriverInfo: {
    doc: "The Master's record of a driver in cluster deploy mode. It is SUBMITTED until a worker has room for it, and then RUNNING.",
    see: "stop-app demo; submit-app etl --deploy-mode cluster --trace",
    also: ["DriverDescription", "DriverState", "waitingDrivers", "completedDrivers", "launchDriver"],
  },
  tryRegisterAllMasters: {
    doc: "Sends a registration to every master in the URL at once, since only the leader will accept it. A Worker and an application's ClientEndpoint each have one, which registerWithMaster calls and retries.",
    see: "register-worker w3 --cores 2 --memory 4g --trace",
    also: ["registerWithMaster"],
  },
  handleRegisterWorker: {
    doc: "The Master's handler of RegisterWorker. It makes a WorkerInfo, stores it for recovery, answers RegisteredWorker and calls schedule.",
    see: "register-worker w3 --cores 2 --memory 4g --trace",
    changed: ["duplicateWorkerFails"],
  },
  schedule: {
    doc: "The Master's round of placement, after most changes to its workers or applications. Waiting drivers go first, and then startExecutorsOnWorkers.",
    see: "stop-app demo; submit-app etl --executor-memory 1g --trace",
  },
  startExecutorsOnWorkers: {
    doc: "Gives executors to applications in order of submission, each taking all that it may. It keeps the ALIVE workers with room for one, by default with most free cores first.",
    see: "stop-app demo; submit-app etl --executor-memory 1g --trace",
    also: ["allocateWorkerResourceToExecutors"],
    older: "Before 1.4, this was part of schedule, and an application had at most one executor on a worker.",
  },
  scheduleExecutorsOnWorkers: {
    doc: "Decides how many cores each worker gives an application, an executor's worth at a time: in turn under spark.deploy.spreadOutApps, and otherwise filling one worker before the next.",
    see: "stop-app demo; submit-app etl --executor-memory 1g --trace",
    also: ["spreadOutApps"],
    older: "It came in 1.5.",
  },
  timeOutDeadWorkers: {
    doc: "The Master's check, once every spark.worker.timeout, for workers that have been silent longer than that.",
    see: "pause w1; advance 3m --trace",
  },
  removeWorker: {
    doc: "Marks a worker DEAD, and tells each application that its executors there are LOST.",
    see: "kill-worker w1 --trace",
  },
  removeApplication: {
    doc: "Ends an application at the Master: its executors are killed, the workers are told, and its cores go to whoever waits.",
    see: "stop-app demo --trace",
    also: ["finishApplication"],
  },
  RecoveryState: {
    doc: "A Master starts in STANDBY. Once elected it is ALIVE, after a time RECOVERING if an earlier leader left records.",
    see: "start-master m2; kill-master m1 --trace",
    also: ["beginRecovery"],
  },
  PersistenceEngine: {
    doc: "Where a Master stores its workers, applications and drivers for the next leader, as spark.deploy.recoveryMode says. By default it stores nothing.",
    see: "start-master m2; kill-master m1 --trace",
    also: ["ZooKeeperPersistenceEngine", "FileSystemPersistenceEngine", "BlackHolePersistenceEngine"],
  },
  LeaderElectionAgent: {
    doc: "Tells a Master that it leads, with ElectedLeader. Without ZooKeeper it does so at once.",
    see: "start-master m2; kill-master m1 --trace",
    also: ["ZooKeeperLeaderElectionAgent", "MonarchyLeaderAgent"],
  },
  SendHeartbeat: {
    doc: "A Worker's reminder to itself, four times in each spark.worker.timeout, to send the Master a Heartbeat. In blockctl it is a timer.",
    see: "advance 15s --trace-heartbeats",
  },
  ExecutorRunner: {
    doc: "A worker's watch on one executor's process. It reports the start and the exit code, and kills on request.",
    see: "stop-app demo; submit-app etl --executor-memory 1g --trace",
  },
  DriverRunner: {
    doc: "A worker's watch on a driver's process in cluster deploy mode. It reports the end, and kills on request.",
    see: "stop-app demo; submit-app etl --deploy-mode cluster --trace",
    also: ["DriverWrapper"],
  },
  WorkerWatcher: {
    doc: "Makes an executor or a driver exit when the worker that started it has gone.",
    see: "kill-worker w1 --trace",
  },
  ClientEndpoint: {
    doc: "The driver's line to the master, also called the AppClient. It registers the application and hears of its executors.",
    see: "stop-app demo; submit-app etl --executor-memory 1g --trace",
    also: ["StandaloneAppClient"],
    older: "Before 2.0, the StandaloneAppClient that holds it was called AppClient.",
  },
};
