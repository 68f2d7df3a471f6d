// A running driver's REST API gives exact placement, but no lineage, map outputs or history.

import type { ClusterImage, Holdings } from "../../cluster/cluster-image.ts";
import type { ExecutorPlan } from "../../cluster/workload.ts";
import { type BlockId, isBlockId } from "../../protocol/block-id.ts";
import { FALLBACK_ID } from "../../protocol/block-manager-id.ts";
import { readEnvironment } from "../../protocol/environment.ts";
import { MAX_LOGGED_PARTITIONS, type Rdd } from "../../protocol/lineage.ts";
import { USER } from "../../protocol/listener.ts";
import {
  type BlockStatus,
  currentLevel,
  replicationOf,
  type StorageLevel,
  storageLevel,
  useMemory,
  withReplication,
} from "../../protocol/storage-level.ts";
import { versionAtStartOf } from "../../protocol/versions.ts";
import type { Used } from "../../status/ui/storage.ts";
import { type Json, label, list, MAX_ID, Malformed, metric, name, number, object, objects, string } from "../fields.ts";
import type { Listed } from "./applications.ts";
import { orNotFound, type SparkApi } from "./client.ts";

function parseDescription(value: unknown): StorageLevel {
  const text = string(value, "storageLevel");
  const replication = Number(/(\d{1,3})x/.exec(text)?.[1] ?? 1);
  return storageLevel({
    disk: text.includes("Disk"),
    memory: text.includes("Memory"),
    offHeap: text.includes("off heap"),
    deserialized: text.includes("Deserialized"),
    replication,
  });
}

export async function readDriver(api: SparkApi, app: Listed): Promise<ClusterImage> {
  // `serve` can give the driver's own table, in place of figures that drift as Spark's do.
  const exact = app.attempt.sparkUser === USER ? "?exact=true" : "";
  const [environment, listed, stored] = await Promise.all(
    ["environment", `executors${exact}`, `storage/rdd${exact}`].map((part) => api.json(`${app.path}/${part}`)),
  );
  const executors = executorsIn(listed);
  const rdds: Rdd[] = [];
  for (const summary of objects(stored, "storage/rdd")) {
    const id = number(summary.id, "id", MAX_ID);
    const detail = summary.partitions ? summary : await api.json(`${app.path}/storage/rdd/${id}`).catch(orNotFound);
    if (detail === undefined) continue;
    const level = parseDescription(summary.storageLevel);
    placeBlocks(object(detail, "rdd"), level, executors);
    rdds.push(rddOf(id, level, summary));
  }
  const properties = list(object(environment, "environment").sparkProperties, "sparkProperties").map((pair) =>
    list(pair, "sparkProperties"),
  );
  const kept = readEnvironment(properties.map(([key, value]) => [string(key, "sparkProperties"), value]));
  const version = versionAtStartOf(label(app.attempt.appSparkVersion));
  const timeMs = metric(app.attempt.duration);
  const onDisk = [...executors.byId.values()].some(({ blocks }) =>
    [...blocks.values()].some(({ diskSize }) => diskSize > 0),
  );
  return {
    environment: kept,
    timeMs,
    executors: [...executors.byId.values()],
    rdds,
    history: null,
    provenance: {
      source: "rest",
      run: { app: app.id, name: app.name, sparkVersion: version ?? null, durationMs: timeMs, finished: false },
      blockUpdatesLogged: false,
      caveats: onDisk ? [{ kind: "rest" }, { kind: "rest-disk" }] : [{ kind: "rest" }],
      findings: null,
    },
  };
}

interface Holder extends ExecutorPlan, Holdings {
  readonly blocks: Map<BlockId, BlockStatus>;
}

/** Before Spark 2.3 a partition names its holders by address. */
type Executors = Record<"byId" | "byAddress", ReadonlyMap<string, Holder>>;

function executorsIn(listed: unknown): Executors {
  const holders = objects(listed, "executors")
    .filter(({ isActive, id }) => isActive !== false && id !== FALLBACK_ID.executorId)
    // Until its block manager registers, an executor has a host but no port, and can hold nothing.
    .filter(({ hostPort }) => typeof hostPort === "string" && /:\d+$/.test(hostPort))
    .map(holderOf);
  const byId = new Map(holders.map((holder) => [holder.id, holder]));
  return { byId, byAddress: new Map(Array.from(byId.values(), (holder) => [`${holder.host}:${holder.port}`, holder])) };
}

function holderOf(executor: Json): Holder {
  const [, host, port] = /^(.*):(\d+)$/.exec(string(executor.hostPort, "hostPort")) ?? [];
  const offHeap = metric(object(executor.memoryMetrics ?? {}, "memoryMetrics").totalOffHeapStorageMemory);
  return {
    id: name(executor.id, "id"),
    host: name(host, "hostPort"),
    port: Number(port),
    cores: Math.max(1, metric(executor.totalCores)),
    onHeap: number(executor.maxMemory, "maxMemory") - offHeap,
    offHeap,
    blocks: new Map(),
    remainingMem: undefined,
  };
}

function placeBlocks(
  { partitions, dataDistribution }: Json,
  level: StorageLevel,
  { byId, byAddress }: Executors,
): void {
  const usesDisk = new Set(
    objects(dataDistribution, "dataDistribution")
      .filter(({ diskUsed }) => metric(diskUsed) > 0)
      .map(({ address }) => byAddress.get(string(address, "address"))),
  );
  for (const partition of objects(partitions, "partitions")) {
    const block = string(partition.blockName, "blockName");
    if (!isBlockId(block)) throw new Malformed('its "blockName" is not a block id');
    const holders = list(partition.executors, "executors").flatMap(
      (holder) => byId.get(name(holder, "executors")) ?? byAddress.get(string(holder, "executors")) ?? [],
    );
    const [memory, disk] = [metric(partition.memoryUsed), metric(partition.diskUsed)];
    // Its sizes are sums over the replicas. If some are on disk, those are at the holders that use their disks.
    const sorted = holders.toSorted((a, b) => Number(usesDisk.has(b)) - Number(usesDisk.has(a)));
    const withDisks = holders.filter((each) => usesDisk.has(each)).length;
    const spilled = copiesOnDisk({ memory, disk }, level, holders.length, withDisks);
    for (const [index, holder] of sorted.entries()) {
      const onDisk = index < spilled;
      holder.blocks.set(block, {
        storageLevel: withReplication(currentLevel(level, !onDisk, onDisk), replicationOf(level)),
        memSize: onDisk ? 0 : Math.round(memory / (holders.length - spilled)),
        diskSize: onDisk ? Math.round(disk / spilled) : 0,
      });
    }
  }
}

function copiesOnDisk({ memory, disk }: Used, level: StorageLevel, copies: number, withDisks: number): number {
  if (memory === 0 && (disk > 0 || !useMemory(level))) return copies;
  return disk === 0 ? 0 : Math.max(1, Math.min(copies - 1, withDisks));
}

const rddOf = (id: number, level: StorageLevel, summary: Json): Rdd => ({
  id,
  name: label(summary.name),
  partitions: number(summary.numPartitions, "numPartitions", MAX_LOGGED_PARTITIONS),
  sizes: [0],
  diskSizes: null,
  records: [0],
  timesMs: [0],
  parents: [],
  dependency: "one-to-one",
  shuffles: [],
  executionBytes: [0],
  broadcasts: [],
  level,
  checkpoint: "none",
  failing: null,
});
