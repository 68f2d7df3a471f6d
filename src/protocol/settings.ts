import { KiB, oneOf, parseBoolean, parseInteger, parseSize } from "../support/units.ts";
import { LAUNCH_SETTINGS } from "./launch-settings.ts";
import {
  atStart,
  decimal,
  existsIn,
  formerly,
  heap,
  millis,
  period,
  positive,
  type Setting,
  seconds,
  setting,
  since,
  size,
  timeoutInSeconds,
  unset,
  whole,
} from "./setting.ts";
import { hasOldBehaviour, parseVersion } from "./versions.ts";

const policyName = oneOf("RandomBlockReplicationPolicy", "BasicBlockReplicationPolicy");
const policy = Object.assign((text: string) => policyName(text.replace("org.apache.spark.storage.", "")), {
  choices: policyName.choices,
});

/** Every setting that blockctl acts on. The left-hand names are for the code; users write the keys. */
export const SETTINGS = {
  sparkVersion: setting("blockctl.sparkVersion", parseVersion, "4.1", "The release of Spark to follow."),
  seed: setting(
    "blockctl.seed",
    whole,
    "0",
    "Seeds what Spark leaves to chance, such as the time of a first heartbeat.",
  ),
  latencyMs: setting("blockctl.network.latency", millis, "0", "The time a message takes between two processes."),
  bandwidth: setting(
    "blockctl.network.bandwidth",
    (text) => parseSize(text.replace(/\/s$/, "")),
    "0",
    "Bytes a second per sender for block transfers; 0 is unlimited.",
  ),

  ...LAUNCH_SETTINGS,

  executorMemory: atStart(setting("spark.executor.memory", heap, "1g", "An executor's heap.")),
  executorCores: atStart(unset("spark.executor.cores", positive, "An executor's cores.")),
  memoryFraction: atStart(
    setting(
      "spark.memory.fraction",
      decimal(0, 1),
      "0.6",
      "The share of the heap, less 300 MiB, that is unified memory.",
    ),
  ),
  storageFraction: atStart(
    setting(
      "spark.memory.storageFraction",
      decimal(0, 1),
      "0.5",
      "The share of unified memory that execution cannot take from storage.",
    ),
  ),
  offHeapEnabled: formerly(
    ["spark.unsafe.offHeap"],
    atStart(
      setting(
        "spark.memory.offHeap.enabled",
        parseBoolean,
        "false",
        "Whether containers are given room for off-heap memory.",
      ),
    ),
  ),
  offHeapSize: atStart(
    setting(
      "spark.memory.offHeap.size",
      size,
      "0",
      "Each process's off-heap memory. Blocks can use it even without that switch.",
    ),
  ),
  unrollThreshold: setting(
    "spark.storage.unrollMemoryThreshold",
    size,
    "1m",
    "What a put reserves before it knows the block's size.",
  ),
  unrollCheckPeriod: setting(
    "spark.storage.unrollMemoryCheckPeriod",
    positive,
    "16",
    "Records between two checks of an unrolling block's size.",
  ),
  unrollGrowthFactor: setting(
    "spark.storage.unrollMemoryGrowthFactor",
    decimal(1, 100),
    "1.5",
    "A reservation grows to this many times what is unrolled.",
  ),

  replicationPolicy: setting(
    "spark.storage.replication.policy",
    policy,
    "RandomBlockReplicationPolicy",
    "How peers are chosen; BasicBlockReplicationPolicy heeds racks.",
  ),
  proactiveReplication: unset(
    "spark.storage.replication.proactive",
    parseBoolean,
    "Whether a lost replica is made again. Unset, it is on since Spark 3.2.",
  ),
  maxReplicationFailures: setting(
    "spark.storage.maxReplicationFailures",
    whole,
    "1",
    "Failed peers tolerated when replicating a block.",
  ),
  cachedPeersTtlMs: setting(
    "spark.storage.cachedPeersTtl",
    millis,
    "60s",
    "How long a block manager reuses its list of peers.",
  ),
  failuresBeforeRefresh: setting(
    "spark.block.failures.beforeLocationRefresh",
    positive,
    "5",
    "Failed remote reads before locations are asked for again.",
  ),
  shuffleService: atStart(
    setting(
      "spark.shuffle.service.enabled",
      parseBoolean,
      "false",
      "Whether a service on each host serves executors' files, also after they exit.",
    ),
  ),
  shuffleServiceServesRdds: since(
    "3.0",
    atStart(
      setting(
        "spark.shuffle.service.fetch.rdd.enabled",
        parseBoolean,
        "false",
        "Whether that service also serves RDD blocks on disk.",
      ),
    ),
  ),

  networkTimeoutMs: setting(
    "spark.network.timeout",
    timeoutInSeconds,
    "120s",
    "The silence after which an executor expires or a transfer fails.",
  ),
  expiryCheckMs: atStart(
    setting("spark.network.timeoutInterval", period(millis), "60s", "How often the driver looks for silent executors."),
  ),
  executorTimeoutMs: formerly(
    ["spark.storage.blockManagerSlaveTimeoutMs"],
    unset(
      "spark.storage.blockManagerHeartbeatTimeoutMs",
      period(millis),
      "Replaces spark.network.timeout for the expiry of executors.",
    ),
  ),
  askTimeoutMs: unset(
    "spark.rpc.askTimeout",
    period(seconds),
    "How long a request waits. Unset, it is spark.network.timeout.",
  ),
  heartbeatMs: atStart(
    setting("spark.executor.heartbeatInterval", period(millis), "10s", "The time between an executor's heartbeats."),
  ),
  maxHeartbeatFailures: setting(
    "spark.executor.heartbeat.maxFailures",
    positive,
    "60",
    "Failed heartbeats in a row after which an executor exits.",
  ),

  decommission: unset(
    "spark.decommission.enabled",
    parseBoolean,
    "Whether executors and workers decommission. Spark's default is false, but the commands migrate until one of these four is set.",
  ),
  storageDecommission: unset(
    "spark.storage.decommission.enabled",
    parseBoolean,
    "Whether blocks migrate when they do. Spark's default is false.",
  ),
  migrateRddBlocks: unset(
    "spark.storage.decommission.rddBlocks.enabled",
    parseBoolean,
    "Whether cached blocks migrate. Unset, they do since Spark 3.4.",
  ),
  migrateShuffleBlocks: unset(
    "spark.storage.decommission.shuffleBlocks.enabled",
    parseBoolean,
    "Whether map outputs migrate. Unset, they do since Spark 3.4.",
  ),
  migrationIntervalMs: setting(
    "spark.storage.decommission.replicationReattemptInterval",
    period(millis),
    "30s",
    "The pause between rounds of migration.",
  ),
  maxMigrationFailures: setting(
    "spark.storage.decommission.maxReplicationFailuresPerBlock",
    whole,
    "3",
    "Attempts for a map output; failed peers per round for a cached block.",
  ),
  shuffleMigrationThreads: setting(
    "spark.storage.decommission.shuffleBlocks.maxThreads",
    positive,
    "8",
    "Peers that receive map outputs at once.",
  ),
  fallbackStorage: unset(
    "spark.storage.decommission.fallbackStorage.path",
    () => true,
    "If set, map outputs with no peer to go to are copied there.",
  ),
  forceKillTimeoutMs: since(
    "3.2",
    unset(
      "spark.executor.decommission.forceKillTimeout",
      seconds,
      "The driver asks for an executor to be killed if it is still decommissioning by then.",
    ),
  ),

  workerTimeoutMs: setting(
    "spark.worker.timeout",
    period(seconds),
    "60s",
    "The silence after which the master removes a worker. Heartbeats come four times as often.",
  ),
  initialRegistrationRetries: setting(
    "spark.worker.initialRegistrationRetries",
    whole,
    "6",
    "A worker's retries about 10 s apart; the rest are about 60 s apart.",
  ),
  maxRegistrationRetries: setting(
    "spark.worker.maxRegistrationRetries",
    whole,
    "16",
    "Retries after which a worker exits.",
  ),
  deadWorkerPersistence: setting(
    "spark.dead.worker.persistence",
    whole,
    "15",
    "Worker timeouts for which a dead worker stays listed.",
  ),
  recoveryMode: setting(
    "spark.deploy.recoveryMode",
    oneOf("NONE", "FILESYSTEM", "ROCKSDB", "ZOOKEEPER", "CUSTOM"),
    "NONE",
    "With NONE, a restarted master knows no application. A standby master implies recovery.",
  ),
  recoveryTimeoutMs: unset(
    "spark.deploy.recoveryTimeout",
    period(seconds),
    "How long a new leader waits for answers. Unset, it is spark.worker.timeout.",
  ),
  spreadOutApps: formerly(
    ["spark.deploy.spreadOut"],
    setting(
      "spark.deploy.spreadOutApps",
      parseBoolean,
      "true",
      "Whether an application is spread over workers, or packed onto few.",
    ),
  ),
  spreadOutDrivers: since(
    "4.0",
    setting("spark.deploy.spreadOutDrivers", parseBoolean, "true", "The same for drivers in cluster mode."),
  ),
  maxDrivers: since("4.0", unset("spark.deploy.maxDrivers", positive, "The most drivers that run on workers at once.")),
  workerSelectionPolicy: setting(
    "spark.deploy.workerSelectionPolicy",
    oneOf("CORES_FREE_ASC", "CORES_FREE_DESC", "MEMORY_FREE_ASC", "MEMORY_FREE_DESC", "WORKER_ID"),
    "CORES_FREE_DESC",
    "The order in which workers are tried.",
  ),
  defaultCores: unset("spark.deploy.defaultCores", positive, "The core cap of an application that sets none."),
  maxExecutorRetries: setting(
    "spark.deploy.maxExecutorRetries",
    (text) => parseInteger(text, -(2 ** 31)),
    "10",
    "Executor failures in a row that fail an application; negative for no limit.",
  ),
  maxCores: atStart(unset("spark.cores.max", positive, "An application's core cap.")),
  removeDelayMs: setting(
    "spark.standalone.executorRemoveDelayOnDisconnection",
    millis,
    "5s",
    "How long the driver waits for the master to say why an executor has gone.",
  ),

  taskCpus: setting("spark.task.cpus", positive, "1", "The cores that each task takes."),
  maxTaskFailures: setting("spark.task.maxFailures", positive, "4", "Failures of one task that fail its job."),
  maxStageAttempts: setting(
    "spark.stage.maxConsecutiveAttempts",
    positive,
    "4",
    "Fetch failures of one stage in a row that fail its job.",
  ),
  ignoreDecommissionFetchFailure: since(
    "3.4",
    unset(
      "spark.stage.ignoreDecommissionFetchFailure",
      parseBoolean,
      "Whether a fetch from a decommissioning executor can fail without counting. Unset, it can since Spark 4.0.",
    ),
  ),
  reviveIntervalMs: setting(
    "spark.scheduler.revive.interval",
    period(millis),
    "1s",
    "How often free cores are offered again.",
  ),
  localityWaitMs: setting(
    "spark.locality.wait",
    millis,
    "3s",
    "How long a task waits for a core near its input, at each level.",
  ),
  processWaitMs: unset("spark.locality.wait.process", millis, "Replaces that for the same executor."),
  nodeWaitMs: unset("spark.locality.wait.node", millis, "Replaces that for the same host."),
  rackWaitMs: unset("spark.locality.wait.rack", millis, "Replaces that for the same rack."),
  legacyLocalityReset: setting(
    "spark.locality.wait.legacyResetOnTaskLaunch",
    parseBoolean,
    "false",
    "Whether every launch starts that wait afresh, as before Spark 3.1.",
  ),
  reduceLocality: setting(
    "spark.shuffle.reduceLocality.enabled",
    parseBoolean,
    "true",
    "Whether a reduce task prefers the hosts of executors that hold a fifth of its input.",
  ),
  readHostLocalDisk: setting(
    "spark.shuffle.readHostLocalDisk",
    parseBoolean,
    "true",
    "Whether map outputs on the same host are read from disk, with no transfer.",
  ),
  maxFetchRetries: setting("spark.shuffle.io.maxRetries", whole, "3", "Retries of a shuffle fetch or a remote read."),
  fetchRetryWaitMs: setting("spark.shuffle.io.retryWait", seconds, "5s", "The pause before each."),
  broadcastPieceSize: setting(
    "spark.broadcast.blockSize",
    (text) => Math.max(1, parseSize(text, KiB)),
    "4m",
    "The size of a broadcast's pieces.",
  ),

  dynamicAllocation: atStart(
    setting(
      "spark.dynamicAllocation.enabled",
      parseBoolean,
      "false",
      "Whether an application asks for and releases executors by itself.",
    ),
  ),
  minExecutors: setting("spark.dynamicAllocation.minExecutors", whole, "0", "The fewest that it keeps."),
  maxExecutors: unset("spark.dynamicAllocation.maxExecutors", positive, "The most that it asks for."),
  initialExecutors: atStart(
    setting(
      "spark.dynamicAllocation.initialExecutors",
      whole,
      "0",
      "How many it starts with, if more than the fewest.",
    ),
  ),
  allocationRatio: since(
    "2.4",
    setting(
      "spark.dynamicAllocation.executorAllocationRatio",
      decimal(0.0001, 1),
      "1",
      "The share of its tasks that it wants cores for.",
    ),
  ),
  backlogTimeoutMs: setting(
    "spark.dynamicAllocation.schedulerBacklogTimeout",
    timeoutInSeconds,
    "1s",
    "How long tasks are queued before it asks for more.",
  ),
  sustainedBacklogTimeoutMs: unset(
    "spark.dynamicAllocation.sustainedSchedulerBacklogTimeout",
    timeoutInSeconds,
    "The time between its later requests. Unset, the same.",
  ),
  idleTimeoutMs: setting(
    "spark.dynamicAllocation.executorIdleTimeout",
    seconds,
    "60s",
    "How long an idle executor is kept.",
  ),
  cachedIdleTimeoutMs: unset(
    "spark.dynamicAllocation.cachedExecutorIdleTimeout",
    seconds,
    "The same for one with cached blocks. Unset, for ever.",
  ),
  shuffleTracking: since(
    "3.0",
    unset(
      "spark.dynamicAllocation.shuffleTracking.enabled",
      parseBoolean,
      "Whether map outputs keep an executor, when there is no shuffle service. Unset, they do since Spark 3.4.",
    ),
  ),
  shuffleTrackingTimeoutMs: unset(
    "spark.dynamicAllocation.shuffleTracking.timeout",
    millis,
    "How long they keep it. Unset, for ever.",
  ),
};

type Settings = typeof SETTINGS;

/** Parsed settings; sizes are bytes and durations milliseconds. */
export type Conf = { -readonly [Name in keyof Settings]: ReturnType<Settings[Name]["parse"]> };

/** Left unset, these two follow spark.network.timeout. */
export const askTimeoutOf = (conf: Conf): number => conf.askTimeoutMs ?? conf.networkTimeoutMs;
export const executorTimeoutOf = (conf: Conf): number => conf.executorTimeoutMs ?? conf.networkTimeoutMs;

export const tracksShuffles = ({ shuffleTracking, sparkVersion }: Conf): boolean =>
  shuffleTracking ?? !hasOldBehaviour(sparkVersion, "noShuffleTracking");

/** Utils.getDynamicAllocationInitialExecutors. */
export const initialTargetOf = ({ minExecutors, initialExecutors, executorInstances = 0 }: Conf): number =>
  Math.max(minExecutors, initialExecutors, executorInstances);

/** Keys with their values, as users write them. */
export type SettingValues = ReadonlyMap<string, string>;

const ALL = Object.entries<Setting<unknown>>(SETTINGS);

const BY_KEY = new Map(ALL.flatMap(([, each]) => [each.key, ...(each.olderKeys ?? [])].map((key) => [key, each])));

export const settingKeys = (): string[] => ALL.map(([, { key }]) => key);

/** Also by an older name. It is the entry of SETTINGS itself, so it can be compared with one. */
export const findSetting = (key: string): Setting<unknown> | undefined => BY_KEY.get(key);

/** Masters, workers and the network read these, so no application can have values of its own. */
export const isClusterWide = (key: string): boolean =>
  /^(?:spark\.(?:deploy|worker|dead\.worker)|blockctl\.network)\./.test(key);

/** The values that Spark would read, under today's names. The current name wins, whichever was given first. */
export function underCurrentNames(values: SettingValues): Map<string, string> {
  const current = new Map<string, string>();
  for (const given of values.keys()) {
    const { key = given, olderKeys = [] } = BY_KEY.get(given) ?? {};
    const read = [key, ...olderKeys].find((name) => values.has(name)) as string;
    current.set(key, values.get(read) as string);
  }
  return current;
}

const DEFAULTS = Object.fromEntries(
  ALL.map(([name, { initial, parse }]) => [name, initial === undefined ? undefined : parse(initial)]),
) as Conf;

/** Spark's defaults, overridden by the keys that a user has set and the chosen release reads. */
export function readConf(values: SettingValues): Conf {
  const conf = { ...DEFAULTS };
  const release = parseVersion(values.get(SETTINGS.sparkVersion.key) ?? DEFAULTS.sparkVersion);
  const current = underCurrentNames(values);
  for (const [name, each] of ALL) {
    const text = current.get(each.key);
    if (text !== undefined && existsIn(each, release)) Object.assign(conf, { [name]: each.parse(text) });
  }
  return conf;
}
