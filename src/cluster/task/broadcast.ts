// Spark's TorrentBroadcast: the value travels in pieces, and whoever has fetched a piece serves it to others.
import { type BlockId, broadcastPieceId } from "../../protocol/block-id.ts";
import { seededRandom } from "../../protocol/jvm.ts";
import type { BlockOrigin } from "../../protocol/messages/transfer.ts";
import { LEVELS } from "../../protocol/storage-level.ts";
import { type Procedure, RpcFailure } from "../../support/future.ts";
import type { BlockManager } from "../storage/block-manager.ts";
import { readRemote } from "../storage/block-reader.ts";
import { BlockInfo } from "../storage/block-table.ts";

/** Spark unrolls it as one record, so it first reserves half as much again. */
const valueOf = (id: number, size: number): BlockInfo =>
  new BlockInfo(`broadcast_${id}` as BlockId, LEVELS.MEMORY_AND_DISK, size, size, 1, { how: "broadcast-value" });

const putPiece = (manager: BlockManager, piece: BlockId, size: number, origin: BlockOrigin) =>
  manager.put(new BlockInfo(piece, LEVELS.MEMORY_AND_DISK_SER, size, size, 0, origin), true);

/** On the driver. */
export function* writeBroadcast(manager: BlockManager, id: number, size: number, pieceSize: number): Procedure<void> {
  yield* manager.put(valueOf(id, size));
  for (let piece = 0; piece * pieceSize < size; piece++)
    yield* putPiece(manager, broadcastPieceId(id, piece), Math.min(pieceSize, size - piece * pieceSize), {
      how: "broadcast",
    });
}

/**
 * The first task on an executor fetches the pieces and stores the value; the others wait for it. They take it from
 * BroadcastManager.cachedValues, so its block is neither renewed nor locked, nor brought back from disk.
 */
export function* readBroadcast(
  manager: BlockManager,
  id: number,
  { size, pieces } = { size: 0, pieces: 0 },
): Procedure<void> {
  const value = valueOf(id, size);
  const locked = yield* manager.locks.lockNewOrExisting(value);
  if (locked !== value) return manager.locks.unlockRead(locked);
  try {
    for (const index of seededRandom(manager.platform.conf.seed, `pieces for ${manager.env.node}`).shuffle([
      ...Array(pieces).keys(),
    ])) {
      const piece = broadcastPieceId(id, index);
      if (manager.table.entries.has(piece)) continue;
      const found = yield* readRemote(manager, piece);
      if (found === undefined) throw new RpcFailure("refused", `nobody has ${piece} any more`);
      yield* putPiece(manager, piece, found.size, { how: "fetched", from: found.from?.executorId ?? null });
    }
  } catch (error) {
    manager.locks.remove(value);
    throw error;
  }
  yield* manager.write(value, false);
  manager.locks.unlockWrite(value);
}

/** Stores what an executor has once it has read a broadcast, with no driver to fetch it from. */
export function* holdBroadcast(manager: BlockManager, id: number, size: number, piecesSize: number): Procedure<void> {
  yield* putPiece(manager, broadcastPieceId(id, 0), piecesSize, { how: "broadcast" });
  yield* manager.put(valueOf(id, size));
}
