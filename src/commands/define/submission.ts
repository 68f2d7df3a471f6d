// From a submission's flags and settings to the application that Spark would start, or to why it would not.
import type { Cluster } from "../../cluster/cluster.ts";
import { type Launch, type Manager, managerWithoutMaster } from "../../cluster/launch.ts";
import { isPython } from "../../protocol/container.ts";
import { isHarmless } from "../../protocol/foreign-settings.ts";
import { parseMasterUrl } from "../../protocol/master-url.ts";
import { existsIn } from "../../protocol/setting.ts";
import {
  type Conf,
  findSetting,
  isClusterWide,
  readConf,
  SETTINGS,
  type SettingValues,
} from "../../protocol/settings.ts";
import { isBefore } from "../../protocol/versions.ts";
import { BlockctlError, usageError } from "../../support/errors.ts";
import { quoted } from "../../support/text.ts";
import type { Remark } from "../../views/submission.ts";
import { checkHasMaster, MAX_EXECUTORS, MAX_WORKER_CORES } from "./checks.ts";
import { anyNumber, flagName, type Kind, optional, type Values } from "./command.ts";
import * as kind from "./kinds.ts";
import { intendedKey, settingPairs } from "./setting-key.ts";
import { checkApplicationStarts, refuseToStart } from "./start-checks.ts";
import { splitPair } from "./submit-line.ts";

/** It is checked, and stays text: how Spark reads it depends on the rest of the line. */
const asWritten = (placeholder: string, check: (text: string) => unknown): Kind<string> => ({
  placeholder,
  parse(text) {
    check(text);
    return text;
  },
});

const heap = asWritten("SIZE", SETTINGS.executorMemory.parse);

const modes = kind.choice("client", "cluster");

const pair: Kind<[key: string, value: string]> = {
  placeholder: "KEY=VALUE",
  complete: (_, typed) => settingPairs(typed),
  parse(text) {
    if (!text.includes("=")) throw usageError("Write a setting as --conf KEY=VALUE, with no space in between.", text);
    return splitPair(text);
  },
};

export const SUBMIT_FLAGS = {
  master: optional(
    { ...asWritten("URL", parseMasterUrl), complete: () => ["yarn", "k8s://", "spark://", "local"] },
    "yarn, k8s://…, spark://… or local[N]; no address is contacted",
  ),
  deployMode: optional(
    { ...modes, ...asWritten(modes.placeholder, (text) => modes.parse(text)) },
    "In cluster mode the driver ends with its host",
  ),
  numExecutors: optional(kind.integer(0, MAX_EXECUTORS), "Executors on YARN or Kubernetes; the default is 2"),
  executorMemory: optional(heap, "Each executor's heap; the default is spark.executor.memory"),
  executorCores: optional(
    kind.integer(1, MAX_WORKER_CORES),
    "Each executor's cores; by default 1, or under a standalone master all that a worker gives",
  ),
  totalExecutorCores: optional(kind.integer(1), "The most cores in all, under a standalone master"),
  driverMemory: optional(heap, "The driver's heap; the default is spark.driver.memory"),
  driverCores: optional(kind.integer(1, MAX_WORKER_CORES), "The driver's cores in cluster mode"),
  conf: anyNumber(pair, "A setting for this application alone"),
  propertiesFile: optional(kind.file, "More of them, as in spark-defaults.conf"),
};

type Flags = Values<typeof SUBMIT_FLAGS>;

export interface Submission extends Flags {
  readonly name: string;
  readonly initialExecutors?: number;
  /** The jar or script of a spark-submit line. */
  readonly file?: string;
  readonly class?: string;
  readonly principal?: string;
  readonly proxyUser?: string;
}

const IN_CONTAINERS: readonly Manager[] = ["YARN", "Kubernetes", "unnamed"];

/** Each flag's setting, and the managers under which spark-submit passes it on. */
const SIZE_FLAGS: readonly [flag: keyof Flags, key: string, under: readonly Manager[]][] = [
  ["numExecutors", SETTINGS.executorInstances.key, IN_CONTAINERS],
  ["executorMemory", SETTINGS.executorMemory.key, [...IN_CONTAINERS, "standalone"]],
  ["executorCores", SETTINGS.executorCores.key, [...IN_CONTAINERS, "standalone"]],
  ["totalExecutorCores", SETTINGS.maxCores.key, ["standalone"]],
  ["driverMemory", SETTINGS.driverMemory.key, [...IN_CONTAINERS, "standalone", "local"]],
  ["driverCores", SETTINGS.driverCores.key, [...IN_CONTAINERS, "standalone", "local"]],
];

/** Throws if Spark would not start it. Nothing has changed by then. */
export function planLaunch(cluster: Cluster, submission: Submission): { launch: Launch; remarks: Remark[] } {
  const { name, initialExecutors, file, conf: pairs = [] } = submission;
  const given = new Map(pairs);
  const settings = ownSettings(given, submission);
  const confNow = (): Conf => readConf(cluster.settingsWith(settings));
  const remarks = [...remarksOnKeys(given, confNow())];
  const manager = chooseManager(cluster, confNow(), file !== undefined);
  if (manager === "local" && confNow().master === undefined) {
    settings.set(SETTINGS.master.key, "local[*]");
    remarks.push({ kind: "no-master" });
  }
  const ignored = applySizeFlags(settings, submission, manager, confNow());
  if (ignored.length > 0) remarks.push({ kind: "ignored", names: ignored, manager });
  if (file !== undefined) addLanguage(settings, file, confNow());
  const conf = confNow();
  const launch = { name, manager, settings, initialExecutors };
  refuseToStart(spellingReasons(file === undefined ? given : new Map([...given, ...settings]), conf));
  refuseToStart(submitReasons(submission, conf, manager));
  checkApplicationStarts(new Map([...given, ...cluster.settingsWith(settings)]), launch);
  return { launch, remarks: [...remarks, ...remarksOnManager(conf, manager)] };
}

function ownSettings(given: SettingValues, { master, deployMode, conf, file }: Submission): Map<string, string> {
  const settings = new Map([...given].filter(([key]) => findSetting(key) && !isClusterWide(key)));
  if (master !== undefined) settings.set(SETTINGS.master.key, master);
  if (deployMode !== undefined) settings.set(SETTINGS.deployMode.key, deployMode);
  if (conf !== undefined || file !== undefined) settings.set(SETTINGS.fromSpark.key, "true");
  for (const [key, value] of settings) checkValue(key, value);
  const url = readConf(settings).master;
  if (url?.manager === "YARN" && url.deployMode) settings.set(SETTINGS.deployMode.key, url.deployMode);
  return settings;
}

function checkValue(key: string, value: string): void {
  try {
    findSetting(key)?.parse(value);
  } catch (error) {
    if (!(error instanceof BlockctlError)) throw error;
    const advice = value.includes("#") ? " In a properties file, a comment needs a line of its own." : "";
    throw usageError(`${key}: ${error.message}${advice}`, key);
  }
}

/** With no URL, a standalone master that has been started gets it. Failing that, spark-submit runs it locally. */
function chooseManager(cluster: Cluster, conf: Conf, isSparkSubmit: boolean): Manager {
  const isStandalone = conf.master ? conf.master.manager === "standalone" : cluster.recovery.masters.length > 0;
  if (isStandalone) {
    checkHasMaster(cluster);
    return "standalone";
  }
  const manager = managerWithoutMaster(conf);
  if (manager !== "none") return manager;
  if (isSparkSubmit) return "local";
  throw new BlockctlError("not-found", "There is no master. Start one with: start-master m1", {
    details: ["Or name one that needs no workers: --master yarn, --master k8s://HOST or --master local[N]"],
  });
}

/** Returns the flags, and the settings that they stand for, that Spark ignores under this manager. */
function applySizeFlags(settings: Map<string, string>, flags: Flags, manager: Manager, conf: Conf): string[] {
  const ignored: string[] = [];
  for (const [flag, key, under] of SIZE_FLAGS) {
    const isRead = under.includes(manager);
    const isInitialTarget = flag === "numExecutors" && manager === "standalone" && conf.dynamicAllocation;
    if (settings.has(key) && !isRead && !isInitialTarget) ignored.push(key);
    if (flags[flag] === undefined) continue;
    const isYarnsAlone = flag === "numExecutors" && manager === "Kubernetes" && isBefore(conf.sparkVersion, "3.0");
    if (isRead && !isYarnsAlone) settings.set(key, String(flags[flag]));
    else ignored.push(flagName(flag));
  }
  return ignored;
}

function languageOf(file = ""): Conf["podLanguage"] {
  if (file.endsWith(".py")) return "python";
  return /\.[rR]$/.test(file) ? "r" : "java";
}

/** These bear on the size of containers. */
function addLanguage(settings: Map<string, string>, file: string, { master, deployMode }: Conf): void {
  const language = languageOf(file);
  if (master?.manager === "YARN" && language === "python") settings.set(SETTINGS.isPythonOnYarn.key, "true");
  if (master?.manager === "Kubernetes" && deployMode === "cluster") settings.set(SETTINGS.podLanguage.key, language);
}

const AMOUNT = /^\d[\d. ]*[a-z][a-z\d. ]*$/i;
const SPARK_AMOUNT = /^\d+(?:b|[kmgtp]b?|us|ms|s|min|h|d)$/i;
const JVM_HEAP = /^\d+[kmgt]?$/i;

/** `set` takes 1.5g and 2m30s. What is meant for Spark itself must be spelt as Spark wants it. */
function* spellingReasons(values: SettingValues, { deployMode }: Conf): Iterable<string> {
  for (const [key, value] of values) {
    const setting = findSetting(key);
    if (setting === undefined || !key.startsWith("spark.") || isClusterWide(key)) continue;
    const is = `${key} is ${quoted(value)}`;
    if (setting === SETTINGS.fallbackStorage) {
      if (!value.endsWith("/")) yield `${key} must end in a slash.`;
    } else if (setting === SETTINGS.deployMode) {
      if (value !== deployMode) yield `${is}. Write it in lower case.`;
    } else if (setting === SETTINGS.unrollThreshold || setting === SETTINGS.cachedPeersTtlMs) {
      if (AMOUNT.test(value)) yield `${is}, and takes a number with no unit.`;
    } else if (AMOUNT.test(value) && !SPARK_AMOUNT.test(value))
      yield `${is}. Write a whole number and one unit, such as 1536m or 90s.`;
    else if (setting === SETTINGS.driverMemory && deployMode === "client" && !JVM_HEAP.test(value))
      yield `${is}, which goes to the JVM as it is. Write its unit as one letter: k, m, g or t.`;
  }
}

/** Spark's own interactive programs, whose driver must be where the user is. */
const CLIENT_ONLY_CLASS = /^org\.apache\.spark\.sql\..*\.(?:SparkSQLCLIDriver|HiveThriftServer2|SparkConnectServer)$/;

/** SparkSubmitArguments.validateSubmitArguments, and SparkSubmit's unsupported modes. */
function* submitReasons(submission: Submission, conf: Conf, manager: Manager): Iterable<string> {
  const { file, numExecutors, principal, proxyUser } = submission;
  if (principal !== undefined && proxyUser !== undefined) yield "it takes only one of --proxy-user and --principal.";
  if (conf.deployMode === "cluster" && CLIENT_ONLY_CLASS.test(submission.class ?? ""))
    yield "Spark's own SQL shell and servers cannot run in cluster mode. Use --deploy-mode client.";
  if (numExecutors === 0 && !conf.dynamicAllocation)
    yield "without dynamic allocation, --num-executors must be at least 1.";
  if (manager === "standalone" && conf.deployMode === "cluster" && languageOf(file) !== "java")
    yield "a standalone master cannot run the driver of a Python or R application. Use --deploy-mode client.";
}

function* remarksOnKeys(given: SettingValues, { sparkVersion }: Conf): Iterable<Remark> {
  const foreign = [...given].filter(([key, value]) => !findSetting(key) && !isHarmless(key, value)).map(([key]) => key);
  const notEmulated: string[] = [];
  for (const key of foreign) {
    const intended = intendedKey(key);
    if (intended || !key.startsWith("spark.")) yield { kind: "no-such-setting", key, intended };
    else notEmulated.push(key);
  }
  if (notEmulated.length > 0) yield { kind: "not-emulated", keys: notEmulated };
  const clusterWide = [...given.keys()].filter((key) => findSetting(key) && isClusterWide(key));
  if (clusterWide.length > 0) yield { kind: "cluster-wide", keys: clusterWide };
  for (const setting of Array.from(given.keys(), findSetting))
    if (setting && !existsIn(setting, sparkVersion)) yield { kind: "too-new", setting, sparkVersion };
}

function* remarksOnManager(conf: Conf, manager: Manager): Iterable<Remark> {
  const { master, machineCores, shuffleService, dynamicAllocation, pysparkMemory } = conf;
  if (pysparkMemory && IN_CONTAINERS.includes(manager) && !isPython(conf)) yield { kind: "python-not-counted" };
  if (master?.manager === "local" && master.threads === null) yield { kind: "assumed-cores", cores: machineCores };
  if (manager === "local" && dynamicAllocation) yield { kind: "local-allocation" };
  if (manager === "Kubernetes" && shuffleService) yield { kind: "service-on-kubernetes" };
}

const LONGEST_NAME = 190;

/** Spark lets applications share a name and put anything in it. Here a name is also an id. */
export function freeAppName({ apps }: Cluster, wanted: string): string {
  const words = wanted.normalize().match(/[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.+-]*/gu) ?? ["app"];
  const base = words.join("-").slice(0, LONGEST_NAME);
  let name = base;
  for (let number = 2; apps.has(name); number++) name = `${base}-${number}`;
  return name;
}
