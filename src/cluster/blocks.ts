// Putting, reading and removing blocks by hand, as a task or the user's program would.

import { type BlockId, isRdd, isShuffle, partitionOf } from "../protocol/block-id.ts";
import { sameManager } from "../protocol/block-manager-id.ts";
import { refTo } from "../protocol/message.ts";
import { blockManagerStorage, type Eventually } from "../protocol/messages/storage.ts";
import type { BlockOrigin } from "../protocol/messages/transfer.ts";
import type { StorageLevel } from "../protocol/storage-level.ts";
import { Future, type Procedure } from "../support/future.ts";
import { sum } from "../support/numbers.ts";
import type { Application } from "./cluster.ts";
import { Driver } from "./driver.ts";
import { Executor } from "./executor.ts";
import { BlockManager, type PutOutcome } from "./storage/block-manager.ts";
import { closeRead, type LocalRead, openRead, type RemoteRead } from "./storage/block-reader.ts";
import { BlockInfo } from "./storage/block-table.ts";
import { putShuffleBlock } from "./storage/shuffle-files.ts";

const PUT: BlockOrigin = { how: "put" };

export interface Put {
  readonly blocks: readonly BlockId[];
  readonly size: number;
  readonly level: StorageLevel;
  readonly records: number;
  /** They take turns. */
  readonly holders: readonly (Executor | Driver)[];
  /** Whether a block's partition picks its holder, in place of its place in the list. */
  readonly byPartition: boolean;
}

/** The executors that take new blocks, or all of them if every one is leaving. */
export function defaultHolders({ driver, executors }: Application): Executor[] {
  if (driver.localExecutor) return [driver.localExecutor];
  const running = [...executors.values()];
  const staying = running.filter(({ state }) => state.decommissioningSince === null);
  return staying.length > 0 ? staying : running;
}

/** Gives what `summarize` makes of the outcomes, as soon as the last is in. */
export function putBlocks<Summary>(
  app: Application,
  put: Put,
  summarize: (outcomes: PutOutcome[]) => Summary,
): Future<Summary> | Procedure<Summary> {
  if (put.blocks.length > 1) return putInTurn(app, put, summarize);
  return putOne(app, put, 0).map((outcome) => summarize([outcome]));
}

/** A range must come out as its blocks would on separate lines. */
function* putInTurn<Summary>(
  app: Application,
  put: Put,
  summarize: (outcomes: PutOutcome[]) => Summary,
): Procedure<Summary> {
  const outcomes: PutOutcome[] = [];
  for (let index = 0; index < put.blocks.length; index++) {
    if (index > 0) yield* app.driver.env.network.idle();
    outcomes.push(yield* putOne(app, put, index));
  }
  return summarize(outcomes);
}

function putOne({ imported, driver }: Application, put: Put, index: number): Future<PutOutcome> {
  const { size, level, records, holders } = put;
  const block = put.blocks[index] as BlockId;
  // From here on it is the user's block, not the import's.
  if (imported && driver.directory.locations.of(block).length === 0) imported.blocks.write.delete(block);
  const turn = put.byPartition && (isRdd(block) || isShuffle(block)) ? partitionOf(block) : index;
  const { env, blockManager } = holders[turn % holders.length] as Executor | Driver;
  return env.spawn(
    "putting a block",
    isShuffle(block)
      ? putShuffleBlock(blockManager, block, size)
      : blockManager.put(new BlockInfo(block, level, size, size, records, PUT)),
  );
}

/** Opens a block and closes it at once. Undefined if no copy was found. */
export function* readBlock(manager: BlockManager, block: BlockId): Procedure<LocalRead | RemoteRead | undefined> {
  const found = yield* openRead(manager, block);
  if (found && found.source !== "remote") closeRead(manager, found);
  return found;
}

/** The driver looks up the other copies, and asks the holder for more. Gives whether there are enough. */
export function* requestReplicas(
  { env, master }: Driver,
  holder: Executor | Driver,
  blockId: BlockId,
  maxReplicas: number,
): Procedure<boolean> {
  const locations = yield* env.ask(master, "GetLocations", { blockId });
  const replicas = locations.filter((at) => !sameManager(at, holder.blockManager.state.id));
  return yield* env.ask(refTo(blockManagerStorage, holder.env.address), "ReplicateBlock", {
    blockId,
    replicas,
    maxReplicas,
  });
}

export const removeRddBlocks = ({ env, master }: Driver, rddId: number) =>
  removed(env.ask(master, "RemoveRdd", { rddId }));

export const removeBroadcastBlocks = ({ env, master }: Driver, broadcastId: number, removeFromDriver: boolean) =>
  removed(env.ask(master, "RemoveBroadcast", { broadcastId, removeFromDriver }));

function* removed(request: Future<Eventually<number[]>>): Procedure<{ removed: number }> {
  const counts = yield* (yield* request).future;
  return { removed: sum(counts) };
}
