import type { BlockId } from "../../protocol/block-id.ts";
import { type BlockManagerId, isShuffleService } from "../../protocol/block-manager-id.ts";
import { type EndpointRef, refTo, shuffleServiceAddress } from "../../protocol/message.ts";
import { type BlockData, type BlockServer, shuffleService, transferRef } from "../../protocol/messages/transfer.ts";
import { EMPTY_STATUS, isDeserialized, useMemory } from "../../protocol/storage-level.ts";
import { attempt, type Procedure, RpcFailure } from "../../support/future.ts";
import { compareText } from "../../support/text.ts";
import type { BlockManager } from "./block-manager.ts";
import type { BlockInfo } from "./block-table.ts";
import { retryTransfer } from "./retrying-transfer.ts";

export interface LocalRead {
  readonly source: "memory" | "disk";
  readonly info: BlockInfo;
  /** Unroll memory that a failed attempt to bring the block back keeps until the read ends. */
  readonly heldBytes: number;
}

export interface RemoteRead {
  readonly source: "remote";
  /** Undefined when the file was read straight from a disk of this host. */
  readonly from: BlockManagerId | undefined;
  readonly size: number;
}

/** What a read adds to its task's input. */
export function bytesOf(read: LocalRead | RemoteRead): number {
  if (read.source === "remote") return read.size;
  return read.source === "memory" ? read.info.size : read.info.diskSize;
}

/** BlockManager.get. A local read keeps the block locked until closeRead. */
export function* openRead(manager: BlockManager, block: BlockId): Procedure<LocalRead | RemoteRead | undefined> {
  const info = yield* manager.locks.lockForReading(block);
  return info ? yield* readLocked(manager, info) : yield* readRemote(manager, block);
}

/** BlockManager.getLocalValues, for a caller that holds the read lock. */
export function* readLocked(manager: BlockManager, info: BlockInfo): Procedure<LocalRead> {
  if (info.inMemory) {
    manager.memory.touch(info);
    return { source: "memory", info, heldBytes: 0 };
  }
  try {
    return { source: "disk", info, heldBytes: yield* bringBack(manager, info) };
  } catch (error) {
    manager.locks.unlockRead(info);
    throw error;
  }
}

export function closeRead(manager: BlockManager, { info, heldBytes }: LocalRead): void {
  manager.memory.release(info.level, heldBytes);
  manager.locks.unlockRead(info);
}

/** BlockManager.doGetLocalBytes: for sending, Spark prefers whichever copy is already serialized. */
export function* readBytes(manager: BlockManager, info: BlockInfo): Procedure<void> {
  if (isDeserialized(info.level) && manager.disk.contains(info.id)) return;
  if (info.inMemory) manager.memory.touch(info);
  else yield* bringBack(manager, info);
}

/** BlockManager.getLocalBlockData: answers another executor's OpenBlocks. */
export function* serve(manager: BlockManager, block: BlockId): Procedure<BlockData> {
  const info = yield* manager.locks.lockForReading(block);
  if (info === undefined) {
    yield* manager.report(block, EMPTY_STATUS);
    throw new RpcFailure("refused", `${manager.env.node} does not have ${block}`);
  }
  try {
    yield* readBytes(manager, info);
  } finally {
    manager.locks.unlockRead(info);
  }
  return { size: info.size, diskSize: info.diskSize, records: info.records };
}

/** Tries to cache a disk block in memory again. The driver is not told. Returns the unroll memory still held. */
function* bringBack(manager: BlockManager, info: BlockInfo): Procedure<number> {
  if (!useMemory(info.level)) return 0;
  // Two readers may try at once; Spark lets one in at a time.
  while (info.reloading) yield* manager.locks.awaitChange(`${info.id} to be read from disk`);
  if (info.inMemory) return 0;
  info.reloading = true;
  try {
    manager.beforeChange(info.id);
    const refusal = yield* isDeserialized(info.level) ? manager.memory.unroll(info) : manager.memory.putBytes(info);
    manager.record({ type: "reloaded", block: info.id, size: info.size, refusal: refusal ?? null });
    return refusal?.heldBytes ?? 0;
  } finally {
    info.reloading = false;
    manager.locks.notifyChange();
  }
}

/** BlockManager.getRemoteBlock. */
export function* readRemote(manager: BlockManager, blockId: BlockId): Procedure<RemoteRead | undefined> {
  const { env, master, platform, state } = manager;
  const found = yield* env.ask(master, "GetLocationsAndStatus", { blockId, requesterHost: state.id.host });
  if (found === null) return undefined;
  const fileSize = found.localDirs === null ? undefined : platform.disks.open(found.localDirs).sizeOf(blockId);
  if (fileSize !== undefined) return { source: "remote", from: undefined, size: fileSize };
  let untried = nearestFirst(state.id, found.locations);
  for (let failures = 1; failures <= found.locations.length && untried.length > 0; failures++) {
    const from = untried.shift() as BlockManagerId;
    const data = yield* attempt(openBlocks(manager, from, blockId));
    if (!(data instanceof RpcFailure)) return { source: "remote", from, size: data.diskSize };
    if (failures % platform.conf.failuresBeforeRefresh === 0 && failures < found.locations.length) {
      untried = nearestFirst(state.id, yield* env.ask(master, "GetLocations", { blockId }));
    }
  }
  return undefined;
}

/** fetchBlockSync, which is tried again like the fetch of a shuffle. */
function openBlocks(manager: BlockManager, at: BlockManagerId, blockId: BlockId): Procedure<BlockData> {
  const { env, app, platform } = manager;
  const body = { appId: app, execId: at.executorId, blockId };
  const again = () => env.ask(serverOf(app, at), "OpenBlocks", body, platform.conf.networkTimeoutMs);
  return retryTransfer(manager, again(), { again, holder: at.executorId });
}

/** The endpoint that serves the bytes of a location. */
export const serverOf = (app: string, at: BlockManagerId): EndpointRef<BlockServer> =>
  isShuffleService(at) ? refTo(shuffleService, shuffleServiceAddress(at.host)) : transferRef(app, at);

/** BlockManager.sortLocations. Spark shuffles within each group; here the lowest id goes first. */
function nearestFirst(self: BlockManagerId, locations: readonly BlockManagerId[]): BlockManagerId[] {
  if (locations.length < 2) return locations.slice();
  const rank = (at: BlockManagerId): number =>
    (at.host === self.host ? 0 : self.rack !== null && at.rack === self.rack ? 2 : 4) + Number(isShuffleService(at));
  return locations.toSorted((a, b) => rank(a) - rank(b) || compareText(a.executorId, b.executorId));
}
