// Spark's ExecutorSummary and RDDStorageInfo.

import { describeRdd, type SparkUi, sparkUiOf } from "../../analysis/spark-ui.ts";
import type { Application } from "../../cluster/cluster.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import { describeLevel, isDeserialized, storageLevel, useOffHeap } from "../../protocol/storage-level.ts";
import { elapsed } from "../../protocol/wall-clock.ts";
import type { UiExecutor } from "../../status/ui/executors.ts";
import type { ExecutorStorage, RddStorage, StorageState } from "../../status/ui/storage.ts";
import { compareText } from "../../support/text.ts";
import { dateOf } from "./api-values.ts";
import { unmeasured, unsampledPeaks } from "./api-work.ts";

export type ExecutorResource = ReturnType<typeof executorResource>;

const addressOf = ({ host, port }: UiExecutor): string | null => (port === null ? host : `${host}:${port}`);

const maxMemoryOf = ({ totalOnHeap, totalOffHeap }: ExecutorStorage): number => (totalOnHeap ?? 0) + totalOffHeap;

/** For how long the application has run. */
export function durationOf({ app, state }: SparkUi): number {
  const { status, env } = app.driver;
  return elapsed(state.startMs, status.state.ended?.timeMs ?? env.network.now);
}

export function executorSummaries(
  app: Application,
  which: "active" | "all",
  storage?: StorageState,
): ExecutorResource[] {
  const ui = sparkUiOf(app);
  const { executors } = storage ?? ui.storage;
  const all = [...ui.state.executors.read.values()].sort((a, b) => compareText(a.id, b.id));
  const listed = which === "all" ? all : all.filter(({ removed }) => removed === null).reverse();
  return listed.flatMap((executor) => {
    const held = executors.get(executor.id);
    return held ? executorResource(ui, executor, held) : [];
  });
}

function executorResource(ui: SparkUi, executor: UiExecutor, held: ExecutorStorage) {
  const { id, cores, removed, tasks, figures } = executor;
  const memoryMetrics = {
    usedOnHeapStorageMemory: held.onHeap,
    usedOffHeapStorageMemory: held.offHeap,
    totalOnHeapStorageMemory: held.totalOnHeap,
    totalOffHeapStorageMemory: held.totalOffHeap,
  };
  return {
    id,
    hostPort: addressOf(executor),
    isActive: removed === null,
    rddBlocks: held.rddBlocks,
    memoryUsed: held.memory,
    diskUsed: held.disk,
    totalCores: cores,
    maxTasks: Math.floor(cores / ui.app.conf.taskCpus),
    activeTasks: tasks.active,
    failedTasks: tasks.failed,
    completedTasks: tasks.completed,
    totalTasks: executor.startedTasks,
    totalDuration: id === DRIVER ? durationOf(ui) : executor.durationMs,
    totalGCTime: unmeasured(ui.app),
    totalInputBytes: figures.bytesRead,
    totalShuffleRead: figures.shuffleBytesRead,
    totalShuffleWrite: figures.shuffleBytesWritten,
    isBlacklisted: false,
    maxMemory: maxMemoryOf(held),
    addTime: dateOf(executor.addedMs),
    removeTime: dateOf(removed?.timeMs),
    removeReason: removed?.reason,
    executorLogs: {},
    memoryMetrics: held.totalOnHeap === null ? undefined : memoryMetrics,
    blacklistedInStages: [],
    peakMemoryMetrics: unsampledPeaks(ui.app, tasks),
    attributes: {},
    resources: {},
    resourceProfileId: 0,
    isExcluded: false,
    excludedInStages: [],
  };
}

export function rddResource(ui: SparkUi, { executors }: StorageState, rdd: RddStorage): object {
  const { id, name, partitions, level } = describeRdd(ui.app, rdd);
  const distribution = Array.from(rdd.byExecutor, ([executorId, share]) => {
    const held = executors.get(executorId) as ExecutorStorage;
    const { shownWithRdds: used, totalOnHeap, totalOffHeap } = held;
    const byPool = {
      onHeapMemoryUsed: share.onHeap,
      offHeapMemoryUsed: share.offHeap,
      onHeapMemoryRemaining: (totalOnHeap ?? 0) - used.onHeap,
      offHeapMemoryRemaining: totalOffHeap - used.offHeap,
    };
    return {
      address: addressOf(ui.state.executors.read.get(executorId) as UiExecutor),
      memoryUsed: share.memory,
      memoryRemaining: maxMemoryOf(held) - used.memory,
      diskUsed: share.disk,
      ...(totalOnHeap === null ? {} : byPool),
    };
  });
  return {
    id,
    name,
    numPartitions: partitions,
    numCachedPartitions: rdd.blocks.size,
    storageLevel: describeLevel(level),
    memoryUsed: rdd.memory,
    diskUsed: rdd.disk,
    dataDistribution: distribution.length > 0 ? distribution : undefined,
    partitions: Array.from(rdd.blocks, ([blockName, { memory, disk, executors: holders }]) => {
      const deserialized = memory > 0 && isDeserialized(level);
      const flags = { disk: disk > 0, memory: memory > 0, offHeap: useOffHeap(level), deserialized };
      const shown = storageLevel({ ...flags, replication: holders.length });
      return { blockName, storageLevel: describeLevel(shown), memoryUsed: memory, diskUsed: disk, executors: holders };
    }),
  };
}
