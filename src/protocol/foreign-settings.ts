// Spark's settings that blockctl does not act on. Any that is not known to be harmless may change an answer.
import { CONCEALED } from "../support/secrets.ts";
import { findSetting } from "./settings.ts";

/** What follows `spark.` in the keys of names, paths, credentials, logs and monitoring. */
const HARMLESS_GROUPS =
  `app ui eventLog history metrics log logConf hadoop hive ssl acls admin modify authenticate security
  kerberos redaction jars files archives pyspark r executorEnv local.dir submit.pyFiles extraListeners databricks.clusterUsageTags
  driver.host driver.port driver.bindAddress driver.log executor.logs blockManager.port port shuffle.service.port
  sql.warehouse sql.catalog sql.catalogImplementation sql.hive.metastore sql.session.timeZone sql.extensions sql.ui
  yarn.queue yarn.tags yarn.jars yarn.jar yarn.archive yarn.dist yarn.appMasterEnv yarn.keytab yarn.principal yarn.stagingDir
  yarn.historyServer yarn.submit yarn.security yarn.access
  kubernetes.namespace kubernetes.context kubernetes.container kubernetes.authenticate kubernetes.file kubernetes.kerberos
  kubernetes.driverEnv kubernetes.driver.pod.name kubernetes.executor.podNamePrefix kubernetes.submission kubernetes.pyspark`
    .split(/\s+/)
    .map((group) => `spark.${group}.`);

const HARMLESS_FOR_EITHER_PROCESS =
  /^spark\.(?:kubernetes\.)?(?:driver|executor)\.(?:extraClassPath|extraLibraryPath|userClassPathFirst|(?:label|annotation|secrets|secretKeyRef|container)\..*)$/;

export const isJavaOptions = (key: string): boolean => key.endsWith("JavaOptions");

/** A plugin may keep map outputs off the executors, which is all that dynamic allocation asks. */
export const SHUFFLE_PLUGIN = "spark.shuffle.sort.io.plugin.class";

/** These decide whether Spark starts, so what is public of their values is kept. */
export const bearsOnStart = (key: string): boolean => key === SHUFFLE_PLUGIN || isJavaOptions(key);

/** Java options count as harmless unless something in them was worth keeping. */
export function isHarmless(key: string, publicValue: string): boolean {
  if (findSetting(key)) return false;
  if (isJavaOptions(key)) return publicValue === CONCEALED;
  return HARMLESS_FOR_EITHER_PROCESS.test(key) || HARMLESS_GROUPS.some((group) => `${key}.`.startsWith(group));
}
