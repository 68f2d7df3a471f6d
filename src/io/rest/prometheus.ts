// A driver's /metrics/executors/prometheus, as Spark's PrometheusResource writes it.
import { identityOf } from "../../analysis/spark-ui.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import { fullVersion } from "../../protocol/versions.ts";
import { type ExecutorResource, executorSummaries } from "./api-storage.ts";

/** Labels tell applications apart, so one page can hold what each driver that runs would serve. */
export function prometheusPage(cluster: Cluster): string {
  const running = [...cluster.apps.values()].filter(({ driver }) => driver.env.alive);
  const metrics = running.flatMap((app) => {
    const identity = identityOf(cluster, app);
    return executorSummaries(app, "active").flatMap((executor) => metricsOf(identity, executor));
  });
  const info = `spark_info${labelsOf({ version: fullVersion(cluster.conf.sparkVersion), revision: "" })} 1.0`;
  return `${[info, ...metrics].join("\n")}\n`;
}

/** What is not known is left out. So are the peaks that a JVM samples, as in Spark until it has a sample. */
export function metricsOf(app: { id: string; name: string }, executor: ExecutorResource): string[] {
  const labels = labelsOf({ application_id: app.id, application_name: app.name, executor_id: executor.id });
  const memory = executor.memoryMetrics;
  const values = {
    rddBlocks: executor.rddBlocks,
    memoryUsed_bytes: executor.memoryUsed,
    diskUsed_bytes: executor.diskUsed,
    totalCores: executor.totalCores,
    maxTasks: executor.maxTasks,
    activeTasks: executor.activeTasks,
    failedTasks_total: executor.failedTasks,
    completedTasks_total: executor.completedTasks,
    totalTasks_total: executor.totalTasks,
    totalDuration_seconds_total: seconds(executor.totalDuration),
    totalGCTime_seconds_total: seconds(executor.totalGCTime),
    totalInputBytes_bytes_total: executor.totalInputBytes,
    totalShuffleRead_bytes_total: executor.totalShuffleRead,
    totalShuffleWrite_bytes_total: executor.totalShuffleWrite,
    maxMemory_bytes: executor.maxMemory,
    usedOnHeapStorageMemory_bytes: memory?.usedOnHeapStorageMemory,
    usedOffHeapStorageMemory_bytes: memory?.usedOffHeapStorageMemory,
    totalOnHeapStorageMemory_bytes: memory?.totalOnHeapStorageMemory,
    totalOffHeapStorageMemory_bytes: memory?.totalOffHeapStorageMemory,
  };
  return Object.entries(values).flatMap(([name, value]) =>
    value === undefined || value === null ? [] : `metrics_executor_${name}${labels} ${value}`,
  );
}

/** Spark does not escape them, so there a quote in an application's name spoils the page. */
function labelsOf(labels: Readonly<Record<string, string>>): string {
  const escaped = (value: string): string => value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${escaped(value)}"`);
  return `{${pairs.join(", ")}}`;
}

/** As Java prints a double, which always has a fraction. */
function seconds(ms: number | null): string | null {
  if (ms === null) return null;
  const value = ms * 0.001;
  return Number.isInteger(value) ? value.toFixed(1) : String(value);
}
