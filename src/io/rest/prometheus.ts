// A driver's /metrics/executors/prometheus, as Spark's PrometheusResource writes it.
import type { Cluster } from "../../cluster/cluster.ts";
import { executorSummaries } from "./api.ts";

type Executor = ReturnType<typeof executorSummaries>[number];

/** Labels tell applications apart, so one page can hold what each driver that runs would serve. */
export function prometheusPage(cluster: Cluster): string {
  const running = [...cluster.apps.values()].filter(({ driver }) => driver.env.alive);
  const metrics = running.flatMap((app) =>
    executorSummaries(cluster, app, "active").flatMap((executor) =>
      metricsOf({ id: app.name, name: app.name }, executor),
    ),
  );
  const info = `spark_info${labelsOf({ version: "4.1.2", revision: "" })} 1.0`;
  return `${[info, ...metrics].join("\n")}\n`;
}

/** The peaks that a JVM samples are left out, as Spark leaves them out until it has a sample. */
export function metricsOf(app: { id: string; name: string }, executor: Executor): string[] {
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
    value === undefined ? [] : `metrics_executor_${name}${labels} ${value}`,
  );
}

/** Spark does not escape them, so there a quote in an application's name spoils the page. */
function labelsOf(labels: Readonly<Record<string, string>>): string {
  const escaped = (value: string): string => value.replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n");
  const pairs = Object.entries(labels).map(([name, value]) => `${name}="${escaped(value)}"`);
  return `{${pairs.join(", ")}}`;
}

/** As Java prints a double, which always has a fraction. */
function seconds(ms: number): string {
  const value = ms * 0.001;
  return Number.isInteger(value) ? value.toFixed(1) : String(value);
}
