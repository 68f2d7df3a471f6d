// What Spark refuses to start with. An import never comes here: its application did start.
import { type Application, defaultLaunch } from "../../cluster/cluster.ts";
import { firstTarget, type Launch, localThreads } from "../../cluster/launch.ts";
import { MAX_EXECUTORS } from "../../cluster/scheduler/container-allocator.ts";
import { MIN_HEAP } from "../../cluster/storage/memory-pool.ts";
import { SHUFFLE_PLUGIN } from "../../protocol/foreign-settings.ts";
import { existsIn } from "../../protocol/setting.ts";
import {
  type Conf,
  executorTimeoutOf,
  readConf,
  SETTINGS,
  type SettingValues,
  tracksShuffles,
} from "../../protocol/settings.ts";
import { hasDecommissioning, switchesOf } from "../../protocol/switches.ts";
import { isBefore } from "../../protocol/versions.ts";
import { BlockctlError } from "../../support/errors.ts";
import { count } from "../../support/text.ts";
import { formatDuration, formatSize, MiB } from "../../support/units.ts";

/** Each completes the sentence "Spark would not start: …". */
type Reasons = Generator<string, void, undefined>;

const LARGEST_ARRAY_MIB = 2047;

const EXECUTOR_OPTIONS = ["spark.executor.extraJavaOptions", "spark.executor.defaultJavaOptions"];
const DRIVER_OPTIONS = ["spark.driver.extraJavaOptions", "spark.driver.defaultJavaOptions"];

/** Spark names only the first. The rest follow as details, to save a round each. */
export function refuseToStart(reasons: Iterable<string>, code: "failed" | "usage" = "failed"): void {
  const [first, ...others] = reasons;
  if (first === undefined) return;
  throw new BlockctlError(code, `Spark would not start: ${first}`, { details: others.map((each) => `Also, ${each}`) });
}

/** `values` is all that is set for the application. */
export function checkApplicationStarts(values: SettingValues, launch: Launch): void {
  const conf = readConf(values);
  const heaps = [...heapReasons(conf, values, launch)];
  refuseToStart(
    [
      ...heaps,
      ...placementReasons(conf, launch),
      ...javaOptionReasons(values),
      ...securityReasons(conf),
      ...bufferReasons(conf),
      ...overheadReasons(conf),
      ...processReasons(conf),
      ...coreReasons(conf, conf.executorCores ?? coresByDefault(launch)),
      ...(launch.manager === "local" ? coreReasons(conf, localThreads(conf)) : []),
      ...instanceReasons(conf, launch),
      ...(conf.dynamicAllocation && launch.manager !== "local" ? allocationReasons(conf, values) : []),
    ],
    heaps.length > 0 ? "usage" : "failed",
  );
}

/** For a replay under other settings, on executors with `cores`. What the application did start with is no obstacle. */
export function checkReplayStarts(before: SettingValues, values: SettingValues, cores: readonly number[]): void {
  const known = new Set(replayReasons(before));
  const conf = readConf(values);
  const reasons = [...replayReasons(values), ...cores.flatMap((each) => [...coreReasons(conf, each)])];
  refuseToStart(
    reasons.filter((reason) => !known.has(reason)),
    "usage",
  );
}

function* replayReasons(values: SettingValues): Reasons {
  const conf = readConf(values);
  const launch = defaultLaunch(conf);
  yield* heapReasons(conf, values, launch);
  yield* securityReasons(conf);
  yield* bufferReasons(conf);
  yield* overheadReasons(conf);
  yield* processReasons(conf);
  yield* instanceReasons(conf, launch);
  if (conf.dynamicAllocation) yield* allocationReasons(conf, values);
}

/** For one that is started by hand, perhaps after its application's settings have changed. */
export function checkExecutorStarts({ name, conf, driver, imported }: Application, cores: number | undefined): void {
  if (driver.awaitsLaunch)
    throw new BlockctlError("conflict", `The driver of ${name} has not started. See: why ${name}`);
  if (driver.localExecutor)
    throw new BlockctlError("conflict", `${name} runs in local mode, where the driver is the only executor.`);
  refuseToStart([...(imported ? [] : processReasons(conf)), ...coreReasons(conf, cores ?? conf.executorCores ?? 1)]);
}

/** Under a standalone master an executor takes what its worker has, and one started by hand is checked then. */
const coresByDefault = ({ manager }: Launch): number | undefined =>
  manager === "YARN" || manager === "Kubernetes" ? 1 : undefined;

/** UnifiedMemoryManager.getMaxMemory, and the JVM's own reading of -Xmx. */
function* heapReasons(conf: Conf, values: SettingValues, { manager }: Launch): Reasons {
  const { driverMemory, executorMemory } = SETTINGS;
  const driverCountsMiB = conf.deployMode === "cluster" && manager !== "standalone";
  const heaps = [
    { key: driverMemory.key, heap: conf.driverMemory, countsMiB: driverCountsMiB },
    { key: executorMemory.key, heap: conf.executorMemory, countsMiB: false },
  ];
  for (const { key, heap, countsMiB } of heaps) {
    const text = values.get(key) ?? "";
    const needs = `it needs a heap of at least ${formatSize(MIN_HEAP)}, and ${key} is`;
    if (/^\d+$/.test(text) && Number(text) < MIN_HEAP && !countsMiB)
      yield `${needs} ${text}. A size with no unit is in bytes here; for MiB, write ${text}m.`;
    else if (heap < MIN_HEAP) yield `${needs} ${formatSize(heap)}.`;
  }
}

/** SparkSubmit.prepareSubmitEnvironment. */
function* placementReasons({ master, deployMode, sparkVersion }: Conf, { manager }: Launch): Reasons {
  if (manager === "local" && deployMode === "cluster")
    yield "local mode has no cluster to deploy the driver to. Name one with --master.";
  if (master?.manager === "YARN" && master.deployMode && !isBefore(sparkVersion, "3.0"))
    yield `yarn-${master.deployMode} is no master since Spark 3.0. Write --master yarn --deploy-mode ${master.deployMode}.`;
}

/** SparkConf.validateSettings for executors, and the launcher for the driver. */
function* javaOptionReasons(values: SettingValues): Reasons {
  const holding = (keys: string[], option: string): string[] => keys.filter((key) => values.get(key)?.includes(option));
  for (const key of holding(DRIVER_OPTIONS, "-Xmx"))
    yield `${key} may not set the heap. Use ${SETTINGS.driverMemory.key}.`;
  for (const key of holding(EXECUTOR_OPTIONS, "-Xmx"))
    yield `${key} may not set the heap. Use ${SETTINGS.executorMemory.key}.`;
  for (const key of holding(EXECUTOR_OPTIONS, "-Dspark")) yield `${key} may not hold Spark's settings. Use --conf.`;
}

/** SparkConf.validateSettings. */
function* securityReasons(conf: Conf): Reasons {
  for (const name of ["networkCrypto", "saslEncryption"] as const)
    if (conf[name] && !conf.authenticate) yield `${SETTINGS[name].key} needs ${SETTINGS.authenticate.key} to be true.`;
}

/** RpcUtils, and the KryoSerializer that every SerializerManager makes, whichever serializer is chosen. */
function* bufferReasons({ maxMessageMiB, maxKryoBuffer }: Conf): Reasons {
  if (maxMessageMiB > LARGEST_ARRAY_MIB) yield `${SETTINGS.maxMessageMiB.key} can be at most ${LARGEST_ARRAY_MIB}.`;
  if (maxKryoBuffer > LARGEST_ARRAY_MIB * MiB)
    yield `${SETTINGS.maxKryoBuffer.key} can be at most ${LARGEST_ARRAY_MIB}m.`;
}

/** Only a manager of containers reads these. */
function* overheadReasons(conf: Conf): Reasons {
  const inContainers = conf.master?.manager === "YARN" || conf.master?.manager === "Kubernetes";
  if (!inContainers) return;
  if (conf.executorOverheadFactor === 0) yield `${SETTINGS.executorOverheadFactor.key} must be above 0.`;
  if (conf.driverOverheadFactor === 0) yield `${SETTINGS.driverOverheadFactor.key} must be above 0.`;
}

/** The checks that hold for every process, whoever starts it. */
function* processReasons(conf: Conf): Reasons {
  yield* memoryReasons(conf);
  yield* timeoutReasons(conf);
}

/** MemoryManager. */
function* memoryReasons({ memoryFraction, storageFraction, offHeapEnabled, offHeapSize }: Conf): Reasons {
  if (memoryFraction === 0) yield `${SETTINGS.memoryFraction.key} is 0, which leaves tasks no memory.`;
  if (storageFraction === 1) yield `${SETTINGS.storageFraction.key} must be below 1, to leave tasks some memory.`;
  if (offHeapEnabled && offHeapSize === 0)
    yield `${SETTINGS.offHeapEnabled.key} is true, so ${SETTINGS.offHeapSize.key} must be above 0.`;
}

/** SparkConf.validateSettings since 2.3, and HeartbeatReceiver since 3.0. */
function* timeoutReasons(conf: Conf): Reasons {
  const { heartbeatMs, networkTimeoutMs, expiryCheckMs, sparkVersion } = conf;
  const shown = (name: "heartbeatMs" | "networkTimeoutMs" | "expiryCheckMs" | "executorTimeoutMs"): string =>
    `${SETTINGS[name].key} (${formatDuration(conf[name] ?? 0)})`;
  const isTooRare = heartbeatMs >= networkTimeoutMs;
  if (isTooRare && !isBefore(sparkVersion, "2.3"))
    yield `${shown("heartbeatMs")} must be shorter than ${shown("networkTimeoutMs")}.`;
  if (isBefore(sparkVersion, "3.0")) return;
  const timeout = shown(conf.executorTimeoutMs === undefined ? "networkTimeoutMs" : "executorTimeoutMs");
  if (expiryCheckMs > executorTimeoutOf(conf)) yield `${shown("expiryCheckMs")} may not be longer than ${timeout}.`;
  if (heartbeatMs > executorTimeoutOf(conf) && !isTooRare)
    yield `${shown("heartbeatMs")} may not be longer than ${timeout}.`;
}

/** ResourceUtils.validateTaskCpusLargeEnough. */
function* coreReasons({ taskCpus }: Conf, cores: number | undefined): Reasons {
  if (cores !== undefined && cores < taskCpus)
    yield `an executor has ${count(cores, "core")}, and ${SETTINGS.taskCpus.key} gives each task ${taskCpus}.`;
}

/** SparkSubmitArguments, and SchedulerBackendUtils.getInitialTargetExecutorNumber. */
function* instanceReasons(conf: Conf, launch: Launch): Reasons {
  const { dynamicAllocation, executorInstances, minExecutors, maxExecutors = Infinity } = conf;
  if (executorInstances === 0 && !dynamicAllocation && launch.manager !== "none")
    yield `without dynamic allocation, ${SETTINGS.executorInstances.key} must be at least 1.`;
  if (["standalone", "local", "none"].includes(launch.manager)) return;
  const first = firstTarget(conf, launch) ?? 0;
  if (dynamicAllocation && first > maxExecutors && minExecutors <= maxExecutors)
    yield `it would begin with ${count(first, "executor")}, and ${SETTINGS.maxExecutors.key} is ${maxExecutors}.`;
  if (first > MAX_EXECUTORS)
    throw new BlockctlError("conflict", `An application can have at most ${MAX_EXECUTORS} executors.`);
}

/** ExecutorAllocationManager.validateSettings. */
function* allocationReasons(conf: Conf, values: SettingValues): Reasons {
  const { minExecutors, maxExecutors = Infinity, sparkVersion } = conf;
  if (minExecutors > maxExecutors)
    yield `${SETTINGS.minExecutors.key} (${minExecutors}) is above ${SETTINGS.maxExecutors.key} (${maxExecutors}).`;
  for (const name of ["backlogTimeoutMs", "sustainedBacklogTimeoutMs"] as const)
    if (conf[name] === 0) yield `${SETTINGS[name].key} counts whole seconds, and must be at least 1s.`;
  const migratesOutputs = conf.decommission && hasDecommissioning(conf) && switchesOf(conf).migrateShuffleBlocks;
  if (conf.shuffleService || tracksShuffles(conf) || migratesOutputs || values.has(SHUFFLE_PLUGIN)) return;
  const switches = [
    SETTINGS.shuffleService.key,
    ...(existsIn(SETTINGS.shuffleTracking, sparkVersion) ? [SETTINGS.shuffleTracking.key] : []),
    ...(isBefore(sparkVersion, "3.1")
      ? []
      : [`${SETTINGS.decommission.key} with ${SETTINGS.migrateShuffleBlocks.key}`]),
  ];
  yield `dynamic allocation needs a way to keep map outputs. Turn on ${switches.join(", or ")}.`;
}
