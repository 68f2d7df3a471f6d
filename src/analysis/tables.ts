// The driver's tables and the executors' stores, entry by entry.

import type { Application } from "../cluster/cluster.ts";
import { isUnsized } from "../cluster/provenance.ts";
import { BlockManager } from "../cluster/storage/block-manager.ts";
import { maxMem } from "../cluster/storage/block-manager-info.ts";
import type { BlockId } from "../protocol/block-id.ts";
import type { BlockStatus } from "../protocol/storage-level.ts";
import { compareNatural } from "../support/text.ts";
import { roundMs } from "../support/units.ts";
import { knownTotal, statusOf } from "./evidence.ts";
import { locationNames, sortedBy } from "./order.ts";
import { listedBlocks, managersOf, mapOutputRows, storedSizes } from "./storage.ts";

const locationRows = (app: Application) =>
  listedBlocks(app).map((block) => ({
    block: block as string,
    at: locationNames(app.driver.directory.locations.of(block)),
  }));

const statusRows = (app: Application, statuses: Iterable<[BlockId, BlockStatus]>) =>
  sortedBy(
    Array.from(statuses, ([block, status]) => ({ block: block as string, ...statusOf(app, block, status) })),
    (it) => it.block,
  );

export function storageState(app: Application) {
  return {
    blockManagers: managersOf(app).map((info) => {
      const { executorId: executor, host, port, rack } = info.id;
      return {
        executor,
        host,
        port,
        rack,
        decommissioning: info.decommissioning,
        maxMemory: maxMem(info),
        remainingMemory: knownTotal(app, info, info.remainingMem),
        blocks: statusRows(app, info.blocks.read),
      };
    }),
    locations: locationRows(app),
    stores: sortedBy(
      [app.driver, ...app.executors.values()].filter(({ env }) => env.alive),
      ({ env }) => env.node,
    ).map(({ blockManager }) => storeOf(app, blockManager)),
  };
}

export type StorageState = ReturnType<typeof storageState>;

function storeOf(app: Application, manager: BlockManager) {
  const { env, state } = manager;
  const sizesOf = (block: BlockId) =>
    isUnsized(app, block) ? { memory: null, disk: null } : storedSizes(manager, block);
  return {
    executor: env.node,
    onHeapUsed: knownTotal(app, app.driver.directory.infos.get(env.node), state.onHeap.storageUsed),
    offHeapUsed: state.offHeap.storageUsed,
    blocks: [...state.blocks.read.entries.keys()]
      .sort(compareNatural)
      .map((block) => ({ block: block as string, ...sizesOf(block) })),
  };
}

/** Under Spark's names. */
export function tablesOfDriver(app: Application) {
  const { executorIdToLocalDirs, blockStatusByShuffleService } = app.driver.directory.state;
  const infos = managersOf(app);
  return {
    blockManagerInfo: infos.map((info) => ({
      executor: info.id.executorId,
      lastSeenMs: roundMs(info.lastSeenMs),
      maxOnHeapMem: info.maxOnHeapMem,
      maxOffHeapMem: info.maxOffHeapMem,
      remainingMem: knownTotal(app, info, info.remainingMem),
      blocks: statusRows(app, info.blocks.read),
    })),
    blockManagerIdByExecutor: infos.map(({ id }) => ({
      executor: id.executorId,
      host: id.host,
      port: id.port,
      topologyInfo: id.rack,
    })),
    decommissioningBlockManagerSet: infos.filter((info) => info.decommissioning).map(({ id }) => id.executorId),
    blockLocations: locationRows(app),
    executorIdToLocalDirs: Array.from(executorIdToLocalDirs, ([executor, dir]) => ({ executor, localDirs: [dir] })),
    blockStatusByShuffleService: Array.from(blockStatusByShuffleService, ([service, statuses]) => ({
      service,
      blocks: statusRows(app, statuses.read),
    })),
    shuffleStatuses: mapOutputRows(app),
  };
}

export type DriverTables = ReturnType<typeof tablesOfDriver>;
