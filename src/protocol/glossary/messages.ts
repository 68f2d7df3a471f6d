// What `explain` adds to a message's declaration.
import type { OldBehaviour } from "../versions.ts";

/** Commands, written as a Term's are, and the messages that their trace shows. */
const SHOWN_BY: Readonly<Record<string, readonly string[]>> = {
  "register-executor e3 --memory 8m --rack /r1 --trace": [
    "RegisterExecutor",
    "RegisteredExecutor",
    "RegisterBlockManager",
    "LaunchedExecutor",
  ],
  "put-block rdd_2_0 --on e1 --size 2m --level MEMORY_ONLY_2 --trace": ["UpdateBlockInfo", "GetPeers", "UploadBlock"],
  "get-locations rdd_1_0 --trace": ["GetLocations"],
  "get-block rdd_1_0 --on e2 --trace": ["GetLocationsAndStatus", "OpenBlocks"],
  "persist 6; run-job 6 --trace": ["GetLocationsMultipleBlockIds"],
  "send GetExecutorEndpointRef executorId=e1 --trace": ["GetExecutorEndpointRef"],
  "get-block-status rdd_1_0 --trace": ["GetBlockStatus"],
  "get-matching-block-ids 'rdd_*' --trace": ["GetMatchingBlockIds"],
  "get-memory-status --trace": ["GetMemoryStatus"],
  "send GetStorageStatus --trace": ["GetStorageStatus"],
  "remove-block rdd_1_0 --trace": ["RemoveBlock"],
  "remove-rdd 1 --trace": ["RemoveRdd"],
  "remove-shuffle 0 --trace": ["RemoveShuffle"],
  "broadcast 0 --size 1m; remove-broadcast 0 --trace": ["RemoveBroadcast"],
  "kill-executor e1 --trace": ["RemoveExecutor"],
  "put-block rdd_2_0 --on e1 --size 1m --level MEMORY_ONLY_2; kill-executor e1 --trace": ["ReplicateBlock"],
  "decommission e1 --trace": ["DecommissionBlockManagers", "DecommissionExecutor", "GetReplicateInfoForRDDBlocks"],
  "send DecommissionBlockManager --to e1 --trace": ["DecommissionBlockManager"],
  "put-block shuffle_0_0_0 --on e1 --size 1m --trace": ["RegisterMapOutput"],
  "put-block shuffle_0_0_0 --on e1 --size 1m; decommission e1 --trace": ["UploadBlockStream"],
  "remove-executor e1; heartbeat e1 --trace": ["IsExecutorAlive"],
  "heartbeat e1 --trace": ["Heartbeat", "BlockManagerHeartbeat"],
  "advance 1m --trace-heartbeats": ["ExpireDeadHosts", "CheckForWorkerTimeOut"],
  "send StopBlockManagerMaster --trace": ["StopBlockManagerMaster"],
  "send TriggerThreadDump --to e1 --trace": ["TriggerThreadDump"],
  "create-rdd 7 --shuffle 5 --partitions 2 --size 1m; run-job 7 --trace": [
    "LaunchTask",
    "StatusUpdate",
    "GetMapOutputStatuses",
    "FetchShuffleBlocks",
  ],
  "send KillTask taskId=0 reason=test --to e1 --trace": ["KillTask"],
  "send GetLocalDirsForExecutors execId=e1 --to e1 --trace": ["GetLocalDirsForExecutors"],
  "reset; set spark.shuffle.service.enabled true; set spark.shuffle.service.fetch.rdd.enabled true; register-executor e1; put-block rdd_1_0 --on e1 --size 2m --level DISK_ONLY; kill-executor e1; remove-rdd 1 --trace":
    ["RemoveBlocks"],
  "start-master m1 --trace": ["ElectedLeader"],
  "register-worker w3 --cores 2 --memory 4g --trace": ["RegisterWorker", "RegisteredWorker", "WorkerLatestState"],
  "start-master m2; register-worker w3 --cores 2 --memory 4g --trace": ["MasterInStandby"],
  "set blockctl.sparkVersion 2.4; register-worker w1 --trace": ["RegisterWorkerFailed"],
  "drop RegisterWorker --times 1; register-worker w3 --cores 2 --memory 4g --trace": ["ReregisterWithMaster"],
  "pause w1; advance 3m; resume w1 --trace": ["ReconnectWorker"],
  "start-master m2; kill-master m1 --trace": [
    "MasterChanged",
    "MasterChangeAcknowledged",
    "WorkerSchedulerStateResponse",
  ],
  "start-master m2; pause w1; kill-master m1; advance 1m --trace": ["CompleteRecovery"],
  "set spark.decommission.enabled true; decommission-worker w1 --trace": ["WorkerDecommissioning"],
  "kill-worker w1 --trace": ["WorkerRemoved", "RemoveWorker"],
  "stop-app demo; submit-app etl --executor-memory 1g --trace": [
    "RegisterApplication",
    "RegisteredApplication",
    "LaunchExecutor",
    "ExecutorAdded",
    "ExecutorStateChanged",
    "ExecutorUpdated",
  ],
  "request-executors 1 --trace": ["RequestExecutors"],
  "release-executor 0 --trace": ["KillExecutors", "KillExecutor"],
  "stop-app demo --trace": ["UnregisterApplication", "StopExecutor", "Shutdown", "ApplicationFinished"],
  "set spark.deploy.maxExecutorRetries 1; kill-executor 0 1 --trace": ["ApplicationRemoved"],
  "stop-app demo; submit-app etl --deploy-mode cluster --trace": ["RequestSubmitDriver", "LaunchDriver"],
  "stop-app demo; submit-app etl --deploy-mode cluster; send RequestKillDriver driverId=etl --from w1 --to m1 --trace":
    ["RequestKillDriver", "KillDriver", "DriverStateChanged"],
  "master-state --trace": ["RequestMasterState"],
};

export const commandsShowing = (message: string): string | null =>
  Object.entries(SHOWN_BY).find(([, messages]) => messages.includes(message))?.[0] ?? null;

export const CHANGED_MESSAGES: Readonly<Record<string, readonly OldBehaviour[]>> = {
  RegisterBlockManager: ["removedExecutorRegisters"],
  UpdateBlockInfo: ["dataBlockMovesMapOutput", "removalReportedAsNone"],
  ReplicateBlock: ["noProactiveReplication"],
  DecommissionExecutor: ["noDecommissioning"],
  DecommissionBlockManagers: ["noDecommissioning"],
  WorkerDecommissioning: ["noDecommissioning"],
  RegisterWorker: ["duplicateWorkerFails"],
  RegisterWorkerFailed: ["duplicateWorkerFails"],
};
