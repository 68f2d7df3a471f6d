// The live objects that `explain` shows, under Spark's field names.
import type { Application, Cluster } from "../cluster/cluster.ts";
import {
  applicationInfoFields,
  driverInfoFields,
  masterTables,
  workerInfoFields,
  workerTables,
} from "../cluster/deploy/tables.ts";
import { isUnsized } from "../cluster/provenance.ts";
import { entriesOf, type TableMap, type Tables, type TableValue } from "../cluster/rpc/table-changes.ts";
import type { BlockManager } from "../cluster/storage/block-manager.ts";
import { directoryTables, idFields } from "../cluster/storage/directory-tables.ts";
import { executionPoolSize, type MemoryPool } from "../cluster/storage/memory-pool.ts";
import type { BlockId } from "../protocol/block-id.ts";
import { locationName } from "../protocol/block-manager-id.ts";
import { isDeserialized, LEVELS, replicationOf, useDisk, useMemory, useOffHeap } from "../protocol/storage-level.ts";
import { knownTotal, statusOf } from "./evidence.ts";
import { asKnown } from "./known-tables.ts";
import { stageRows } from "./stages.ts";
import { listedBlocks } from "./storage.ts";

/** `app` is read only by what belongs to an application, since reading it may start one. */
export interface Scope {
  readonly cluster: Cluster;
  readonly app: Application;
}

/** The instances of one of Spark's classes, or the entries of one of its maps. */
export interface Instances {
  /** What their ids are. */
  readonly id: string;
  all(scope: Scope): TableMap;
}

const ofDirectory = (table: string, id: string): Instances => ({
  id,
  all({ app }) {
    const { directory } = app.driver;
    const inDoubt = (executor: string): boolean => knownTotal(app, directory.infos.get(executor), 0) === null;
    return asKnown(app, [table], directoryTables(directory)[table] as TableMap, inDoubt) as TableMap;
  },
});

const ofBlockManager = (describe: (manager: BlockManager, app: Application) => Tables): Instances => ({
  id: "EXECUTOR",
  all({ app }) {
    const running = [app.driver, ...app.executors.values()].filter(({ env }) => env.alive);
    return new Map(running.map(({ env, blockManager }) => [env.node, describe(blockManager, app)]));
  },
});

const electedState = ({ masters, recovery }: Cluster) => masters.get(recovery.leader ?? "")?.state;

const sizeOf = (app: Application, block: BlockId, size: number): Tables => ({
  size: isUnsized(app, block) ? null : size,
});

function poolFields(mode: "onHeap" | "offHeap", pool: MemoryPool, isKnown: boolean): Tables {
  const known = (bytes: number): number | null => (isKnown ? bytes : null);
  return {
    [`${mode}StorageMemoryPool`]: { poolSize: known(pool.storagePoolSize), memoryUsed: known(pool.storageUsed) },
    [`${mode}ExecutionMemoryPool`]: { poolSize: known(executionPoolSize(pool)), memoryUsed: pool.executionUsed },
  };
}

function statusesOf(app: Application, block: BlockId): TableMap {
  const { directory } = app.driver;
  return new Map(
    directory.locations.of(block).flatMap((at): [string, TableValue][] => {
      const status = directory.statusAt(at, block);
      if (status === undefined) return [];
      const { level, memory, disk } = statusOf(app, block, status);
      return [[locationName(at), { storageLevel: level, memSize: memory, diskSize: disk }]];
    }),
  );
}

const managerInfos = ofDirectory("blockManagerInfo", "EXECUTOR");

const managerIds = ofDirectory("blockManagerIdByExecutor", "EXECUTOR");

const workerInfos: Instances = {
  id: "WORKER",
  all: ({ cluster }) => entriesOf(electedState(cluster)?.workers ?? new Map(), workerInfoFields),
};

/** By the name of their term in the glossary. */
export const INSTANCES: Readonly<Record<string, Instances>> = {
  BlockManagerInfo: managerInfos,
  blockManagerInfo: managerInfos,
  BlockManagerId: managerIds,
  blockManagerIdByExecutor: managerIds,
  blockLocations: ofDirectory("blockLocations", "BLOCK"),
  executorIdToLocalDirs: ofDirectory("executorIdToLocalDirs", "EXECUTOR"),
  blockStatusByShuffleService: ofDirectory("blockStatusByShuffleService", "EXECUTOR@HOST"),
  decommissioningBlockManagerSet: {
    id: "EXECUTOR",
    all: ({ app }) => entriesOf(app.driver.directory.infos, ({ decommissioning }) => decommissioning),
  },
  shuffleStatuses: { id: "SHUFFLE", all: ({ app }) => app.driver.mapOutputs.tables().shuffleStatuses as TableMap },
  BlockStatus: {
    id: "BLOCK",
    all: ({ app }) => new Map(listedBlocks(app).map((block) => [block, statusesOf(app, block)])),
  },
  StorageLevel: {
    id: "LEVEL",
    all: () =>
      entriesOf(new Map(Object.entries(LEVELS)), (level) => ({
        useDisk: useDisk(level),
        useMemory: useMemory(level),
        useOffHeap: useOffHeap(level),
        deserialized: isDeserialized(level),
        replication: replicationOf(level),
      })),
  },
  TopologyMapper: { id: "HOST", all: ({ cluster }) => new Map(cluster.racks) },
  BlockManager: ofBlockManager(({ state }) => ({
    blockManagerId: idFields(state.id),
    externalShuffleServiceEnabled: state.usesShuffleService,
    blockInfoManager: entriesOf(state.blocks.read.entries, ({ level, readers, tellMaster }) => ({
      storageLevel: level,
      readerCount: readers,
      tellMaster,
    })),
  })),
  MemoryStore: ofBlockManager(({ state }, app) => {
    const { onHeap, offHeap } = state.blocks.read;
    return { entries: new Map([...onHeap, ...offHeap].map(({ id, size }) => [id, sizeOf(app, id, size)])) };
  }),
  DiskStore: ofBlockManager(({ disk }, app) => ({
    blockSizes: new Map(Array.from(disk.dir.files.read, ([block, size]) => [block, sizeOf(app, block, size)])),
  })),
  UnifiedMemoryManager: ofBlockManager(({ state: { onHeap, offHeap, blocks } }, app) => {
    const isKnown = ![...blocks.read.entries.keys()].some((block) => isUnsized(app, block));
    return {
      onHeapStorageRegionSize: onHeap.storageRegion,
      ...poolFields("onHeap", onHeap, isKnown),
      ...(offHeap.max > 0 && poolFields("offHeap", offHeap, isKnown)),
    };
  }),
  Master: { id: "MASTER", all: ({ cluster }) => entriesOf(cluster.masters, ({ state }) => masterTables(state)) },
  Worker: { id: "WORKER", all: ({ cluster }) => entriesOf(cluster.workers, ({ state }) => workerTables(state)) },
  WorkerInfo: workerInfos,
  idToWorker: {
    id: "WORKER",
    all: (scope) => new Map([...workerInfos.all(scope)].filter(([, info]) => (info as Tables).state !== "DEAD")),
  },
  ApplicationInfo: {
    id: "APP",
    all: ({ cluster }) => entriesOf(electedState(cluster)?.apps ?? new Map(), applicationInfoFields),
  },
  DriverInfo: {
    id: "APP",
    all: ({ cluster }) => entriesOf(electedState(cluster)?.drivers ?? new Map(), driverInfoFields),
  },
  DriverEndpoint: {
    id: "EXECUTOR",
    all: ({ app }) =>
      entriesOf(app.driver.state.executors, ({ host, totalCores, freeCores }) => ({
        executorHost: host,
        totalCores,
        freeCores,
      })),
  },
  RDD: {
    id: "RDD",
    all: ({ app: { driver } }) =>
      entriesOf(driver.graph.rdds, ({ name, partitions, level, parents, shuffles }) => ({
        name,
        partitions,
        storageLevel: level ?? LEVELS.NONE,
        dependencies: [
          ...parents.map((parent) => `narrow on ${parent}`),
          ...shuffles.map((shuffle) => `shuffle ${shuffle} of ${driver.graph.shuffle(shuffle).parent}`),
        ],
      })),
  },
  Stage: {
    id: "STAGE",
    all: ({ app }) =>
      new Map(
        stageRows(app).map(({ stage, rdd, attempt, tasks, status }) => [
          String(stage),
          { rdd, latestInfo: { attemptNumber: attempt, numTasks: tasks, status } },
        ]),
      ),
  },
  RpcEnv: {
    id: "PROCESS",
    all({ cluster, app }) {
      const visible = [...cluster.network.processes.values()].filter((env) => (env.app ?? app.name) === app.name);
      const endpointsOf = ({ inboxes }: (typeof visible)[number]): TableMap =>
        new Map(
          [...inboxes]
            .filter(([, { endpoint }]) => !endpoint.protocol.outsideRpc)
            .map(([name, { endpoint }]) => [name, endpoint.protocol.component]),
        );
      return new Map(visible.map((env) => [env.node, { host: env.host, endpoints: endpointsOf(env) }]));
    },
  },
};

export const instancesOf = (term: string): Instances | undefined => INSTANCES[term];
