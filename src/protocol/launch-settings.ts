// The settings that say where an application runs, and how large its containers are.
import { oneOf, parseBoolean } from "../support/units.ts";
import { parseMasterUrl } from "./master-url.ts";
import {
  atStart,
  decimal,
  formerly,
  heap,
  mebibytes,
  millis,
  positive,
  setting,
  since,
  unset,
  whole,
} from "./setting.ts";

const factor = decimal(0, 1000);

export const LAUNCH_SETTINGS = {
  master: atStart(unset("spark.master", parseMasterUrl, "yarn, k8s://…, spark://… or local[N].")),
  deployMode: atStart(
    setting(
      "spark.submit.deployMode",
      oneOf("client", "cluster"),
      "client",
      "In cluster mode the driver runs on a host of the cluster, and ends with it.",
    ),
  ),
  fromSpark: setting(
    "blockctl.fromSpark",
    parseBoolean,
    "false",
    "Whether the settings are a real application's. --conf, --properties-file and spark-submit turn it on.",
  ),
  executorStartupMs: setting(
    "blockctl.executorStartup",
    millis,
    "5s",
    "The time that YARN or Kubernetes takes to start an executor.",
  ),
  machineCores: atStart(setting("blockctl.machineCores", positive, "8", "The cores that local[*] finds.")),
  executorInstances: atStart(
    unset(
      "spark.executor.instances",
      whole,
      "Executors on YARN and Kubernetes; unset, 2. Dynamic allocation starts with at least this many.",
    ),
  ),
  maxExecutorFailures: formerly(
    ["spark.yarn.max.executor.failures", "spark.yarn.max.worker.failures"],
    unset(
      "spark.executor.maxNumFailures",
      whole,
      "Executor failures that fail an application on YARN and Kubernetes. Unset, twice its executors, and at least 3.",
    ),
  ),
  failureValidityMs: formerly(
    ["spark.yarn.executor.failuresValidityInterval"],
    unset("spark.executor.failuresValidityInterval", millis, "How long such a failure counts. Unset, for ever."),
  ),
  authenticate: atStart(
    setting(
      "spark.authenticate",
      parseBoolean,
      "false",
      "Spark does not start with either of the next two and not this.",
    ),
  ),
  networkCrypto: atStart(setting("spark.network.crypto.enabled", parseBoolean, "false", "It is only checked.")),
  saslEncryption: atStart(
    setting("spark.authenticate.enableSaslEncryption", parseBoolean, "false", "It is only checked."),
  ),
  maxMessageMiB: atStart(setting("spark.rpc.message.maxSize", whole, "128", "In MiB. It is only checked.")),
  maxKryoBuffer: formerly(
    ["spark.kryoserializer.buffer.max.mb"],
    atStart(setting("spark.kryoserializer.buffer.max", mebibytes, "64m", "It is only checked.")),
  ),

  driverMemory: atStart(setting("spark.driver.memory", heap, "1g", "The driver's heap.")),
  driverCores: atStart(setting("spark.driver.cores", positive, "1", "The driver's cores in cluster mode.")),
  driverOverhead: formerly(
    ["spark.yarn.driver.memoryOverhead"],
    atStart(unset("spark.driver.memoryOverhead", mebibytes, "What the driver's container has beyond its heap.")),
  ),
  driverOverheadFactor: since(
    "3.3",
    atStart(unset("spark.driver.memoryOverheadFactor", factor, "Without that, this share of the heap. Unset, 0.1.")),
  ),
  driverMinOverhead: since(
    "4.0",
    atStart(setting("spark.driver.minMemoryOverhead", mebibytes, "384m", "The least that this share comes to.")),
  ),
  executorOverhead: formerly(
    ["spark.yarn.executor.memoryOverhead"],
    atStart(unset("spark.executor.memoryOverhead", mebibytes, "What an executor's container has beyond its heap.")),
  ),
  executorOverheadFactor: since(
    "3.3",
    atStart(unset("spark.executor.memoryOverheadFactor", factor, "Without that, this share of the heap. Unset, 0.1.")),
  ),
  executorMinOverhead: since(
    "4.0",
    atStart(setting("spark.executor.minMemoryOverhead", mebibytes, "384m", "The least that this share comes to.")),
  ),
  podOverheadFactor: atStart(
    unset(
      "spark.kubernetes.memoryOverheadFactor",
      factor,
      "Stands for either factor on Kubernetes. Unset, it is 0.4 for Python and R in cluster mode.",
    ),
  ),
  pysparkMemory: since(
    "2.4",
    atStart(
      unset("spark.executor.pyspark.memory", mebibytes, "What a Python application adds to an executor's container."),
    ),
  ),
  isPythonOnYarn: atStart(
    setting("spark.yarn.isPython", parseBoolean, "false", "spark-submit sets it for a .py file on YARN."),
  ),
  podLanguage: atStart(
    setting(
      "spark.kubernetes.resource.type",
      oneOf("java", "python", "r"),
      "java",
      "spark-submit sets it from the file's name, in cluster mode on Kubernetes.",
    ),
  ),
};
