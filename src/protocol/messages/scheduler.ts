import type { MapOutputStatuses } from "../lineage.ts";
import { answer, protocol } from "../message.ts";

const always = answer<true>("true");

export const driverEndpoint = protocol({
  endpoint: "CoarseGrainedScheduler",
  component: "DriverEndpoint",
  on: "driver",
  messages: {
    RegisterExecutor: {
      from: "a CoarseGrainedExecutorBackend, as it starts",
      doc: "Announces an executor and its cores.",
      fields: { executorId: "text", executorRef: "address", hostname: "text", cores: "int" },
      reply: answer<true>("true, or a failure if the id is in use"),
    },
    LaunchedExecutor: {
      from: "a CoarseGrainedExecutorBackend",
      doc: "Says that the executor's block manager is up, so its cores can take tasks.",
      fields: { executorId: "text" },
    },
    RemoveExecutor: {
      from: "the driver itself, or an executor about to exit",
      doc: "Sends StopExecutor to an executor, and forgets it with its tasks, blocks and map outputs.",
      fields: { executorId: "text", reason: "text", workerHost: "text?", causedByApp: "flag" },
    },
    RemoveWorker: {
      from: "the driver's ClientEndpoint",
      doc: "Forgets the map outputs on a lost worker's host.",
      fields: { workerId: "text", host: "text", message: "text" },
    },
    StatusUpdate: {
      from: "an executor's TaskRunner",
      doc: "Says that a task is RUNNING, or has FINISHED, FAILED or been KILLED. The last one frees the core, and carries a map task's output.",
      fields: { executorId: "text", taskId: "int", state: "text", outcome: "outcome?" },
    },
    IsExecutorAlive: {
      from: "the BlockManagerMasterEndpoint",
      doc: "Asks whether an executor is registered, and neither decommissioning nor being removed.",
      fields: { executorId: "text" },
      reply: answer<boolean>("whether it is"),
    },
  },
});

export const executorBackend = protocol({
  endpoint: "Executor",
  component: "CoarseGrainedExecutorBackend",
  on: "executor",
  messages: {
    RegisteredExecutor: {
      from: "the executor itself, once the driver has accepted it",
      doc: "Starts the block manager and the heartbeats.",
      fields: {},
    },
    LaunchTask: {
      from: "the DriverEndpoint",
      doc: "Has a TaskRunner compute one partition of a stage.",
      fields: { taskId: "int", stage: "text", partition: "int", attempt: "int", binary: "binary?" },
    },
    KillTask: {
      from: "the DriverEndpoint",
      doc: "Stops a task whose job has ended, or whose partition another attempt has finished.",
      fields: { taskId: "int", reason: "text" },
    },
    DecommissionExecutor: {
      from: "the DriverEndpoint",
      doc: "Starts migration. The executor exits once it is idle and a round has found nothing left.",
      fields: {},
    },
    StopExecutor: {
      from: "the DriverEndpoint",
      doc: "The first step of stopping: the executor sends itself Shutdown.",
      fields: {},
    },
    Shutdown: { from: "the executor itself", doc: "Ends the process.", fields: {} },
  },
});

export const heartbeatReceiver = protocol({
  endpoint: "HeartbeatReceiver",
  component: "HeartbeatReceiver",
  on: "driver",
  messages: {
    Heartbeat: {
      from: "each executor, every spark.executor.heartbeatInterval",
      doc: "Says that an executor is alive. The driver passes it on as BlockManagerHeartbeat.",
      fields: { executorId: "text", blockManagerId: "manager" },
      reply: answer<{ reregisterBlockManager: boolean }>("whether the block manager must register again"),
    },
    ExpireDeadHosts: {
      from: "the driver itself, every spark.network.timeoutInterval",
      doc: "Removes the executors that have been silent for longer than spark.network.timeout.",
      fields: {},
      reply: always,
    },
  },
});

export const mapOutputTracker = protocol({
  endpoint: "MapOutputTracker",
  component: "MapOutputTrackerMasterEndpoint",
  on: "driver",
  messages: {
    GetMapOutputStatuses: {
      from: "an executor whose task reads a shuffle",
      doc: "Asks where a shuffle's map outputs are. The executor keeps the answer until a task brings a higher epoch.",
      fields: { shuffleId: "int" },
      reply: answer<MapOutputStatuses>("the outputs at each location"),
    },
    RegisterMapOutput: {
      from: "an executor, on put-block of a shuffle block",
      doc: "Records where a map output is. This message is blockctl's own: in Spark, and in a job, a task's StatusUpdate carries the news.",
      fields: { shuffleId: "int", mapId: "int", location: "manager", size: "bytes" },
      reply: always,
    },
  },
});
