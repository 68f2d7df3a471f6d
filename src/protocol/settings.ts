import { usageError } from "./errors.ts";
import { didYouMean, quoted } from "./text.ts";
import { MiB, parseBoolean, parseDuration, parseInteger, parseSize, SECOND } from "./units.ts";
import { parseVersion } from "./versions.ts";

interface Setting<T> {
  readonly key: string;
  /** As a user would write it; undefined when the setting is unset by default. */
  readonly initial: string | undefined;
  readonly doc: string;
  readonly parse: (text: string) => T;
  /** A process reads it once, when it starts. All others take effect at once. */
  readonly atStart?: true;
}

const setting = <T>(key: string, parse: (text: string) => T, initial: string, doc: string): Setting<T> => ({
  key,
  parse,
  initial,
  doc,
});
const unset = <T>(key: string, parse: (text: string) => T, doc: string): Setting<T | undefined> => ({
  key,
  parse,
  initial: undefined,
  doc,
});
const atStart = <T>(of: Setting<T>): Setting<T> => ({ ...of, atStart: true });

const size = (text: string): number => parseSize(text);
const mebibytes = (text: string): number => parseSize(text, MiB);
const whole = (text: string): number => parseInteger(text);
const positive = (text: string): number => parseInteger(text, 1);
const seconds = (text: string): number => parseDuration(text, SECOND);
const millis = (text: string): number => parseDuration(text, 1);

/** A period of zero would fire its timer forever. */
const period =
  (parse: (text: string) => number) =>
  (text: string): number => {
    if (parse(text) < 1) throw usageError("This setting must be at least 1ms.", text);
    return parse(text);
  };

const decimal =
  (min: number, max: number) =>
  (text: string): number => {
    if (/^\d*\.?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw usageError(`${quoted(text)} is not a number from ${min} to ${max}.`, text);
  };

export const oneOf =
  <const T extends string>(...choices: T[]) =>
  (text: string): T => {
    const found = choices.find((choice) => choice.toLowerCase() === text.toLowerCase());
    if (found !== undefined) return found;
    throw usageError(`${quoted(text)} is not one of ${choices.join(", ")}.${didYouMean(text, choices)}`, text);
  };

const policy = (text: string) =>
  oneOf("RandomBlockReplicationPolicy", "BasicBlockReplicationPolicy")(text.replace("org.apache.spark.storage.", ""));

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

  executorMemory: atStart(setting("spark.executor.memory", mebibytes, "1g", "An executor's heap.")),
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
  offHeapEnabled: atStart(
    setting("spark.memory.offHeap.enabled", parseBoolean, "false", "Whether executors have off-heap memory."),
  ),
  offHeapSize: atStart(setting("spark.memory.offHeap.size", size, "0", "An executor's off-heap memory.")),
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
  shuffleServiceServesRdds: atStart(
    setting(
      "spark.shuffle.service.fetch.rdd.enabled",
      parseBoolean,
      "false",
      "Whether that service also serves RDD blocks on disk.",
    ),
  ),

  networkTimeoutMs: setting(
    "spark.network.timeout",
    period(seconds),
    "120s",
    "The silence after which an executor expires or a transfer fails.",
  ),
  expiryCheckMs: atStart(
    setting("spark.network.timeoutInterval", period(millis), "60s", "How often the driver looks for silent executors."),
  ),
  executorTimeoutMs: unset(
    "spark.storage.blockManagerHeartbeatTimeoutMs",
    period(millis),
    "Replaces spark.network.timeout for the expiry of executors.",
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

  decommission: setting(
    "spark.decommission.enabled",
    parseBoolean,
    "true",
    "Whether executors and workers decommission. Spark's own default is false.",
  ),
  storageDecommission: setting(
    "spark.storage.decommission.enabled",
    parseBoolean,
    "true",
    "Whether blocks migrate when they do. Spark's own default is false.",
  ),
  migrateRddBlocks: setting(
    "spark.storage.decommission.rddBlocks.enabled",
    parseBoolean,
    "true",
    "Whether cached blocks migrate.",
  ),
  migrateShuffleBlocks: setting(
    "spark.storage.decommission.shuffleBlocks.enabled",
    parseBoolean,
    "true",
    "Whether map outputs migrate.",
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
  forceKillTimeoutMs: unset(
    "spark.executor.decommission.forceKillTimeout",
    seconds,
    "The driver asks for an executor to be killed if it is still decommissioning by then.",
  ),
};

type Settings = typeof SETTINGS;

/** Parsed settings; sizes are bytes and durations milliseconds. */
export type Conf = { -readonly [Name in keyof Settings]: ReturnType<Settings[Name]["parse"]> };

const BY_KEY = new Map(Object.entries(SETTINGS).map(([name, each]) => [each.key, { name, ...each }]));

export const settingKeys = (): string[] => [...BY_KEY.keys()];

export const findSetting = (key: string): Setting<unknown> | undefined => BY_KEY.get(key);

const DEFAULTS = Object.fromEntries(
  [...BY_KEY.values()].map(({ name, initial, parse }) => [name, initial === undefined ? undefined : parse(initial)]),
) as Conf;

/** Spark's defaults, overridden by the keys that a user has set. */
export function readConf(values: ReadonlyMap<string, string>): Conf {
  const conf = { ...DEFAULTS };
  for (const [key, text] of values) {
    const known = BY_KEY.get(key);
    if (known) Object.assign(conf, { [known.name]: known.parse(text) });
  }
  return conf;
}
