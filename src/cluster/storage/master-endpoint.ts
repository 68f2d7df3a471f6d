// Spark's BlockManagerMasterEndpoint and its heartbeat endpoint, over the tables in block-directory.ts.
import {
  type BlockId,
  blockHash,
  isRdd,
  isShuffle,
  ownerOf,
  partitionOf,
  shuffleDataId,
  shuffleIndexId,
} from "../../protocol/block-id.ts";
import {
  type BlockManagerId,
  blockManagerId,
  DRIVER,
  FALLBACK_ID,
  INVALID_EXECUTOR_ID,
  isShuffleService,
  sameManager,
} from "../../protocol/block-manager-id.ts";
import { JavaRandom } from "../../protocol/jvm.ts";
import { type Body, refTo, shuffleServiceAddress } from "../../protocol/message.ts";
import { driverEndpoint } from "../../protocol/messages/scheduler.ts";
import {
  type BlockReport,
  blockManagerMaster,
  blockManagerMasterHeartbeat,
  blockManagerStorage,
  type Eventually,
  type MemoryStatus,
} from "../../protocol/messages/storage.ts";
import { shuffleService } from "../../protocol/messages/transfer.ts";
import { hasOldBehaviour } from "../../protocol/versions.ts";
import { all, attempt, type Future, type Procedure, RpcFailure } from "../../support/future.ts";
import { globMatcher } from "../../support/text.ts";
import type { Driver } from "../driver.ts";
import { followsOld } from "../platform.ts";
import type { Endpoint } from "../rpc/inbox.ts";
import { type BlockManagerInfo, maxMem } from "./block-manager-info.ts";
import { fallbackDir } from "./disk-store.ts";

type Protocol = typeof blockManagerMaster;

export const masterEndpoint: Endpoint<Protocol, Driver> = {
  protocol: blockManagerMaster,
  receive: {
    RegisterBlockManager: register,
    UpdateBlockInfo: updateBlockInfo,
    GetLocations: ({ directory }, { blockId }) => directory.locations.of(blockId),
    GetLocationsAndStatus: ({ directory }, { blockId, requesterHost }) =>
      directory.locationsAndStatus(blockId, requesterHost),
    GetLocationsMultipleBlockIds: ({ directory }, { blockIds }) =>
      blockIds.map((block) => directory.locations.of(block)),
    GetPeers: ({ directory }, body) => directory.peersOf(body.blockManagerId),
    GetExecutorEndpointRef: ({ directory }, { executorId }) => directory.infos.get(executorId)?.address ?? null,
    GetBlockStatus: (self, body) => eventually(self, blockStatuses(self, body)),
    GetMatchingBlockIds: (self, body) => eventually(self, matchingBlockIds(self, body)),
    GetReplicateInfoForRDDBlocks: ({ directory }, { blockManagerId: id }) =>
      [...(directory.infoOf(id)?.blocks.read.keys() ?? [])]
        .filter(isRdd)
        .map((block) => directory.replicateInfo(block, id)),
    GetMemoryStatus: (self) => managers(self).map(memoryStatus),
    GetStorageStatus: (self) =>
      managers(self).map((info) => ({
        ...memoryStatus(info),
        maxOnHeapMem: info.maxOnHeapMem,
        maxOffHeapMem: info.maxOffHeapMem,
        blocks: Array.from(info.blocks.read, ([blockId, status]) => ({ blockId, ...status })),
      })),
    RemoveBlock({ directory, env }, body) {
      const holders = directory.locations.of(body.blockId);
      env.took(holders.length > 0 ? "holdersReport" : "noHolders");
      for (const at of holders) {
        const info = directory.infoOf(at);
        if (info) env.ask(storageOf(info), "RemoveBlock", body);
      }
      return true;
    },
    RemoveRdd: (self, body) => eventually(self, removeRdd(self, body)),
    RemoveShuffle: (self, body) => eventually(self, removeShuffle(self, body)),
    RemoveBroadcast(self, body) {
      const targets = managers(self).filter(({ id }) => body.removeFromDriver || id.executorId !== DRIVER);
      return eventually(
        self,
        removals(self, targets, (info) => self.env.ask(storageOf(info), "RemoveBroadcast", body), 0),
      );
    },
    RemoveExecutor: (self, { execId }) => removeExecutor(self, execId),
    DecommissionBlockManagers({ directory }, { executorIds }) {
      for (const id of executorIds) directory.markDecommissioning(id);
      return true;
    },
    IsExecutorAlive: ({ directory }, { executorId }) => directory.infos.has(executorId),
    StopBlockManagerMaster({ env }) {
      env.stopEndpoint(blockManagerMaster);
      return true;
    },
  },
  onStop: ({ env, platform }) =>
    platform.journal.record(env, { type: "endpoint-stopped", endpoint: blockManagerMaster.endpoint }),
};

export const masterHeartbeatEndpoint: Endpoint<typeof blockManagerMasterHeartbeat, Driver> = {
  protocol: blockManagerMasterHeartbeat,
  receive: {
    BlockManagerHeartbeat: (self, { blockManagerId: id }) => seen(self, id) !== undefined || id.executorId === DRIVER,
  },
};

const managers = ({ directory }: Driver): BlockManagerInfo[] => [...directory.infos.values()];

const storageOf = ({ address }: BlockManagerInfo) => refTo(blockManagerStorage, address);

const memoryStatus = (info: BlockManagerInfo): MemoryStatus => ({
  blockManagerId: info.id,
  maxMem: maxMem(info),
  remainingMem: info.remainingMem,
});

const eventually = <T>({ env }: Driver, procedure: Procedure<T>): Eventually<T> => ({
  future: env.spawn("collecting block managers' answers", procedure),
});

const isAlive = ({ env }: Driver, executorId: string): Future<boolean> =>
  env.ask(refTo(driverEndpoint, env.address), "IsExecutorAlive", { executorId });

function seen({ directory, env }: Driver, id: BlockManagerId): BlockManagerInfo | undefined {
  const info = directory.infoOf(id);
  if (info) directory.markSeen(info);
  else env.took(id.executorId === DRIVER ? "unlistedDriver" : "unknownManager");
  return info;
}

function* register(self: Driver, body: Body<Protocol, "RegisterBlockManager">): Procedure<BlockManagerId> {
  const { directory, platform, env } = self;
  const { executorId, host, port } = body.blockManagerId;
  const id = blockManagerId(executorId, host, port, platform.racks.get(host) ?? null);
  if (id.rack !== null) env.took("rackFound");
  if (body.isReRegister) {
    // Older releases do not ask, so the scheduler is looked at only to say when that mattered.
    const welcome = hasOldBehaviour(platform.conf.sparkVersion, "removedExecutorRegisters")
      ? self.backend.isActive(executorId) || followsOld(platform, env, "removedExecutorRegisters")
      : yield* isAlive(self, executorId);
    if (!welcome) {
      env.took("notWelcome");
      return blockManagerId(INVALID_EXECUTOR_ID, host, port, id.rack);
    }
  }
  if (directory.infoOf(id)) {
    env.took("alreadyRegistered");
    return id;
  }
  if (directory.infos.has(executorId)) {
    env.took("replacesManager");
    removeExecutor(self, executorId);
  }
  directory.add(id, body);
  return id;
}

function updateBlockInfo(self: Driver, report: BlockReport): boolean {
  const { blockManagerId: id, blockId: block, storageLevel, memSize, diskSize } = report;
  if (block !== null && isShuffle(block)) {
    if (!updateShuffleBlockInfo(self, id, block, report.mapTaskIds)) return false;
  } else {
    const info = seen(self, id);
    if (info === undefined) return id.executorId === DRIVER;
    if (block === null) {
      self.env.took("noBlock");
      return true;
    }
    self.directory.update(info, block, report);
  }
  const time = self.env.network.now;
  self.listenerBus.post({
    type: "BlockUpdated",
    time,
    executorId: id.executorId,
    block,
    storageLevel,
    memSize,
    diskSize,
  });
  return true;
}

/** Shuffle files never enter the block table; the report of one of the two moves the map output. */
function updateShuffleBlockInfo(
  { platform, env, mapOutputs }: Driver,
  at: BlockManagerId,
  block: BlockId,
  mapTaskIds: BlockReport["mapTaskIds"],
): boolean {
  const file = block.split(".")[1];
  const moves =
    file === "data"
      ? followsOld(platform, env, "dataBlockMovesMapOutput")
      : !hasOldBehaviour(platform.conf.sparkVersion, "dataBlockMovesMapOutput");
  if (file === undefined) {
    env.took("notShuffleFile");
    return false;
  }
  env.took(moves ? "shuffleFileMoves" : "shuffleFileIgnored");
  if (moves) mapOutputs.updateMapOutput(ownerOf(block), partitionOf(block), at, mapTaskIds);
  return true;
}

function removeExecutor({ directory, platform, env }: Driver, executorId: string): true {
  const info = directory.infos.get(executorId);
  if (info === undefined) {
    env.took("unknownExecutor");
    return true;
  }
  const surviving = directory.remove(info);
  if (surviving.length === 0) return true;
  const replicates = platform.conf.proactiveReplication ?? !followsOld(platform, env, "noProactiveReplication");
  env.took(replicates ? "proactiveCopies" : "noProactiveCopies");
  if (!replicates) return true;
  env.network.because({ by: "loss", executorId }, () => {
    for (const block of surviving) {
      const locations = directory.locations.of(block);
      const survivor = directory.infoOf(
        locations[new JavaRandom(blockHash(block)).nextInt(locations.length)] as BlockManagerId,
      );
      if (survivor) env.ask(storageOf(survivor), "ReplicateBlock", directory.replicateInfo(block, survivor.id));
    }
  });
  return true;
}

function* blockStatuses(self: Driver, { blockId, askStorageEndpoints }: Body<Protocol, "GetBlockStatus">) {
  const infos = managers(self);
  const statuses = askStorageEndpoints
    ? yield* all(infos.map((info) => self.env.ask(storageOf(info), "GetBlockStatus", { blockId })))
    : infos.map((info) => info.blocks.read.get(blockId));
  return infos.flatMap(({ id }, index) => (statuses[index] ? [{ blockManagerId: id, status: statuses[index] }] : []));
}

function* matchingBlockIds(
  self: Driver,
  { filter, askStorageEndpoints }: Body<Protocol, "GetMatchingBlockIds">,
): Procedure<BlockId[]> {
  if (!askStorageEndpoints)
    return managers(self).flatMap((info) => [...info.blocks.read.keys()].filter(globMatcher(filter)));
  return (yield* all(
    managers(self).map((info) => self.env.ask(storageOf(info), "GetMatchingBlockIds", { filter })),
  )).flat();
}

function* removeRdd(self: Driver, body: Body<Protocol, "RemoveRdd">): Procedure<number[]> {
  self.env.took("rddForgottenFirst");
  const atServices = self.directory
    .removeRdd(body.rddId)
    .map(({ service, blockIds }) => removeFiles(self, service, blockIds));
  const atExecutors = yield* removals(
    self,
    managers(self),
    (info) => self.env.ask(storageOf(info), "RemoveRdd", body),
    0,
  );
  return [...atExecutors, ...(yield* all(atServices))];
}

function* removeShuffle(self: Driver, body: Body<Protocol, "RemoveShuffle">): Procedure<boolean[]> {
  const { shuffleId } = body;
  self.executorMonitor.shuffleCleaned(shuffleId);
  self.allocation?.wake();
  for (const [mapId, { location }] of self.mapOutputs.remove(shuffleId)) {
    if (location === null || !isShuffleService(location) || self.directory.infos.has(location.executorId)) continue;
    const files = [shuffleDataId(shuffleId, mapId), shuffleIndexId(shuffleId, mapId)];
    if (sameManager(location, FALLBACK_ID))
      for (const file of files) self.platform.disks.open(fallbackDir(self.app)).remove(file);
    else removeFiles(self, location, files);
  }
  return yield* removals(self, managers(self), (info) => self.env.ask(storageOf(info), "RemoveShuffle", body), false);
}

function removeFiles({ env, app }: Driver, { host, executorId }: BlockManagerId, blockIds: BlockId[]): Future<number> {
  env.took("serviceDeletes");
  return env.ask(refTo(shuffleService, shuffleServiceAddress(host)), "RemoveBlocks", {
    appId: app,
    execId: executorId,
    blockIds,
  });
}

/** handleBlockRemovalFailure: an executor that is gone has removed nothing, but one that is only silent fails the caller. */
function* removals<T>(
  self: Driver,
  targets: BlockManagerInfo[],
  ask: (info: BlockManagerInfo) => Future<T>,
  nothing: T,
): Procedure<T[]> {
  const replies: T[] = [];
  for (const [{ id }, request] of targets.map((info) => [info, ask(info)] as const)) {
    const reply = yield* attempt(request);
    if (!(reply instanceof RpcFailure)) replies.push(reply);
    else if (reply.kind === "unreachable") replies.push(nothing);
    else if (reply.kind === "timeout" && (yield* attempt(isAlive(self, id.executorId))) !== true) replies.push(nothing);
    else throw reply;
  }
  return replies;
}
