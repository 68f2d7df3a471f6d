// An application, and how its jobs are run.
import type { Terms } from "./term.ts";

export const SCHEDULER_TERMS: Terms = {
  Application: {
    doc: "One SparkContext with its executors. Applications share a cluster, but never an executor or a cached block.",
    see: "apps",
  },
  Driver: {
    doc: "The process that runs the program and holds its SparkContext. It schedules the tasks, and keeps the tables of blocks and map outputs. In cluster deploy mode it runs inside the cluster.",
    see: "endpoints",
  },
  SparkContext: {
    doc: "A program's handle on Spark. Making one starts the driver's SparkEnv and its schedulers, and registers the application.",
    see: "stop-app demo; submit-app etl --executor-memory 1g --trace",
    also: ["SparkSession"],
  },
  SparkConf: { doc: "An application's settings, which are fixed once its SparkContext has started.", see: "settings" },
  SparkSubmit: {
    doc: "The class behind spark-submit. It turns flags into settings, and runs the program or has the cluster manager run it.",
    see: "help spark-submit",
  },
  Executor: {
    doc: "Runs an application's tasks on a pool of threads, and sends the driver heartbeats. It has one BlockManager.",
    see: "executors",
  },
  CoarseGrainedExecutorBackend: {
    doc: "An executor's process. It registers with the driver, starts tasks, and stops or decommissions on request.",
    see: "register-executor e3 --memory 8m --rack /r1 --trace",
    also: ["ExecutorBackend"],
  },
  SchedulerBackend: {
    doc: "The TaskScheduler's link to executors. Under every cluster manager it is a CoarseGrainedSchedulerBackend, which keeps executors between tasks and talks to them through its DriverEndpoint.",
    see: "stop-app demo; submit-app etl --executor-memory 1g --trace",
    also: ["CoarseGrainedSchedulerBackend"],
  },
  StandaloneSchedulerBackend: {
    doc: "The SchedulerBackend under a standalone Master. It describes the application, and registers it through a ClientEndpoint.",
    see: "stop-app demo; submit-app etl --executor-memory 1g --trace",
    also: ["SparkDeploySchedulerBackend"],
    older: "Before 2.0, it was the SparkDeploySchedulerBackend.",
    changed: ["disconnectionRemovesAtOnce"],
  },
  DriverEndpoint: {
    doc: "The driver's list of executors and their free cores. It launches tasks and hears of lost executors.",
    see: "run-job 6 --trace",
    also: ["ExecutorData", "executorDataMap", "makeOffers", "ReviveOffers"],
  },
  HeartbeatReceiver: {
    doc: "Takes executors' heartbeats in the driver, and removes those that fall silent.",
    see: "pause e1; advance 3m --trace",
    also: ["executorLastSeen"],
  },
  RDD: {
    doc: "A data set in partitions, with the way to compute each from its parents. Those links are its lineage.",
    see: "lineage 6",
    also: ["Lineage", "Partition"],
  },
  Dependency: {
    doc: "How an RDD reads a parent. A NarrowDependency reads a few partitions within the same task; a ShuffleDependency may read from all, and so ends a stage.",
    see: "lineage 6",
    also: ["NarrowDependency", "ShuffleDependency", "OneToOneDependency"],
  },
  Job: {
    doc: "The work of one action: a ResultStage, and the stages that it reads from.",
    see: "jobs",
    also: ["ActiveJob", "runJob"],
  },
  Stage: {
    doc: "The RDDs that can be computed in one pass, with a task for each partition. A ShuffleMapStage writes map outputs, and a ResultStage computes the action's result.",
    see: "stages",
    also: ["ShuffleMapStage", "ResultStage"],
    older: "Before 1.4, one class stood for both kinds.",
  },
  TaskSet: {
    doc: "The tasks of one attempt of a stage, for the partitions that are missing. The DAGScheduler hands it to the TaskScheduler.",
    see: "stages",
  },
  Task: {
    doc: "The work of one stage on one partition: a ShuffleMapTask or a ResultTask.",
    see: "timeline",
    also: ["ShuffleMapTask", "ResultTask"],
  },
  DAGScheduler: {
    doc: "Cuts a job into stages at its shuffles, skips those whose output exists, and resubmits those whose input is lost.",
    see: "lineage 6",
    also: ["submitStage", "submitMissingTasks", "getMissingParentStages", "cacheLocs"],
    changed: ["migratedOutputsRerun", "leaversFetchFailuresCount"],
  },
  TaskScheduler: {
    doc: "Offers free cores to the task sets: by default, oldest job and lowest stage first.",
    see: "timeline",
    also: ["TaskSchedulerImpl", "resourceOffers"],
  },
  TaskSetManager: {
    doc: "The tasks of one stage attempt. It waits spark.locality.wait for a core near a task's cached input, and retries failures.",
    see: "timeline",
    also: ["TaskLocality"],
    changed: ["launchResetsWait", "successKeepsFailures", "everyLossCounts"],
  },
  TaskRunner: {
    doc: "Runs one task in an executor: it reads or computes and caches each partition, and reports with StatusUpdate.",
    see: "run-job 6 --trace",
  },
  ExecutorAllocationManager: {
    doc: "Dynamic allocation: asks for executors while tasks are queued, and releases those that are idle and hold nothing of use.",
    see: "why demo",
    also: ["ExecutorMonitor"],
    changed: ["noShuffleTracking", "shortestTimeoutWins"],
  },
  LiveListenerBus: {
    doc: "Carries the driver's events, such as a block's update or a task's end, to the web UI, the event log and other listeners.",
    see: "events",
    also: ["SparkListener"],
  },
  ContextCleaner: {
    doc: "Removes the RDDs, shuffles and broadcasts that the driver's garbage collector finds unused. blockctl has no collector, so commands send its messages.",
    see: "remove-shuffle 0 --trace",
  },
};
