// Putting, reading, replicating and removing blocks.
import type { Driver } from "../cluster/driver.ts";
import type { Executor } from "../cluster/executor.ts";
import { PUT } from "../cluster/happenings.ts";
import type { BlockManager, PutOutcome } from "../cluster/storage/block-manager.ts";
import { closeRead, openRead } from "../cluster/storage/block-reader.ts";
import { BlockInfo } from "../cluster/storage/block-table.ts";
import { putShuffleBlock } from "../cluster/storage/shuffle-files.ts";
import { type BlockId, isBroadcast, isShuffle, partitionOf } from "../protocol/block-id.ts";
import { DRIVER, locationName, sameManager } from "../protocol/block-manager-id.ts";
import { refTo } from "../protocol/message.ts";
import { blockManagerStorage, type Eventually } from "../protocol/messages/storage.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import type { Future, Procedure } from "../support/future.ts";
import { count } from "../support/text.ts";
import { describeEvent } from "../views/story.ts";
import { anyNumber, defaulted, defineCommand, oneOrMore, optional, required, toggle } from "./define/command.ts";
import type { Context } from "./define/context.ts";
import * as kind from "./define/kinds.ts";

export interface PutResult {
  /** True only if every block was stored. */
  stored: boolean;
  refused: number;
  underReplicated: number;
  /** Why the first block that was refused, sent to disk or left short of replicas fared so. */
  reason?: string;
  /** The most recent ones. */
  evictions: readonly Eviction[];
}

interface Eviction {
  block: string;
  executor: string;
  size: number;
  toDisk: boolean;
  reason: string;
}

function putResult(outcomes: readonly PutOutcome[], context: Context): PutResult {
  const evicted = context.events("evicted");
  const refused = outcomes.filter(({ stored }) => !stored).length;
  const first = outcomes.find(({ refusal, underReplicated }) => refusal ?? underReplicated);
  const result: PutResult = {
    stored: refused === 0,
    refused,
    underReplicated: outcomes.filter(({ underReplicated }) => underReplicated).length,
    evictions: evicted.map((event) => {
      const { block, node, size, toDisk } = event.what;
      return { block, executor: node, size, toDisk, reason: describeEvent(event) };
    }),
  };
  if (first) result.reason = first.refusal?.reason ?? first.underReplicated;
  return result;
}

/** A range must come out as its blocks would on separate lines. */
function* inTurn(total: number, put: (index: number) => Future<PutOutcome>, context: Context): Procedure<PutResult> {
  const outcomes: PutOutcome[] = [];
  for (let index = 0; index < total; index++) {
    if (index > 0) yield* context.cluster.network.idle();
    outcomes.push(yield* put(index));
  }
  return putResult(outcomes, context);
}

function everyExecutor({ app }: Context): Executor[] {
  const running = [...app.executors.values()];
  if (running.length === 0)
    throw new BlockctlError(
      "not-found",
      "There is no executor to put a block on. Start one with: register-executor e1",
    );
  const staying = running.filter(({ state }) => state.decommissioningSince === null);
  return staying.length > 0 ? staying : running;
}

export const putBlock = defineCommand({
  name: "put-block",
  summary: "Store blocks, report them to the driver and replicate them.",
  details: "A shuffle block, such as shuffle_0_3_0, is written to disk as part of a map output, whatever the level.",
  args: { blocks: oneOrMore(kind.block, "Block ids") },
  flags: {
    size: required(kind.size, "The size of each block"),
    on: anyNumber(
      kind.holder,
      "Where to put them, in turn; by default they are spread over the executors by partition",
    ),
    level: defaulted(kind.level, "MEMORY_ONLY", "The storage level"),
    records: optional(
      kind.integer(1),
      "Unroll in Spark's steps, as this many equal records, which reserves up to 1.5 times the size",
    ),
  },
  examples: [
    "put-block rdd_2_0 --on e1 --size 3m --level MEMORY_ONLY_2",
    "put-block rdd_3_{0..199} --size 64k",
    "put-block shuffle_0_{0..3}_0 --size 10m",
  ],
  effect: "change",
  run({ blocks, size, on, level, records = 0 }, context) {
    const holders = on ? on.map((id) => context.holder(id)) : everyExecutor(context);
    const { imported } = context.app;
    if (imported?.unsizedPartitions)
      context.session.note("Some imported blocks have an unknown size, so there may be less room than this assumes.");
    const put = (index: number): Future<PutOutcome> => {
      const block = blocks[index] as BlockId;
      // From here on it is the user's block, not the import's.
      if (imported && context.driver.directory.locations.of(block).length === 0) imported.blocks.write.delete(block);
      const turn = on || isBroadcast(block) ? index : partitionOf(block);
      const { env, blockManager } = holders[turn % holders.length] as Executor | Driver;
      return env.spawn(
        "putting a block",
        isShuffle(block)
          ? putShuffleBlock(blockManager, block, size)
          : blockManager.put(new BlockInfo(block, level, size, size, records, PUT)),
      );
    };
    return blocks.length === 1
      ? put(0).map((outcome) => putResult([outcome], context))
      : inTurn(blocks.length, put, context);
  },
  show({ refused, underReplicated }, { blocks }, { eventCount }) {
    if (blocks.length > 1)
      return [
        `Stored ${blocks.length - refused} of ${blocks.length} blocks: ${refused} refused, ${underReplicated} under-replicated.`,
      ];
    return eventCount === 0 ? [`${blocks[0]} is already there, so nothing changed.`] : [];
  },
});

function* read(
  manager: BlockManager,
  block: BlockId,
): Procedure<{ source: "memory" | "disk" | "remote" | "none"; from?: string }> {
  const found = yield* openRead(manager, block);
  if (found === undefined) return { source: "none" };
  if (found.source === "remote")
    return { source: "remote", from: found.from ? locationName(found.from) : "a disk of the same host" };
  closeRead(manager, found);
  return { source: found.source };
}

function refuseShuffleBlock({ block }: { block: BlockId }): void {
  if (isShuffle(block))
    throw usageError(
      "A shuffle block belongs to a map output, which is outside the block table. See map-outputs and remove-shuffle.",
      block,
    );
}

export const getBlock = defineCommand({
  name: "get-block",
  summary: "Read a block: locally if possible, else from a holder that the driver names.",
  args: { block: required(kind.block, "A block id") },
  flags: { on: defaulted(kind.holder, DRIVER, "Who reads it") },
  examples: ["get-block rdd_1_0 --on e2"],
  effect: "change",
  check: refuseShuffleBlock,
  run({ block, on }, context) {
    const { env, blockManager } = context.holder(on);
    return env.spawn("reading a block", read(blockManager, block));
  },
  show: ({ source, from }, { block, on }) => [
    source === "none"
      ? `${on} found no copy of ${block}; a task would compute it again.`
      : `${on} read ${block} from ${from ?? `its ${source}`}.`,
  ],
});

export const updateBlockInfo = defineCommand({
  name: "update-block-info",
  summary: "Send the driver a bare report of a block; the executor's store is untouched.",
  args: { block: required(kind.block, "A block id") },
  flags: {
    on: required(kind.holder, "Who reports"),
    level: defaulted(kind.anyLevel, "MEMORY_ONLY", "Where the block is said to be; NONE says that it is gone"),
    memory: defaulted(kind.size, "0", "Its size in memory"),
    disk: defaulted(kind.size, "0", "Its size on disk"),
  },
  examples: ["update-block-info rdd_9_0 --on e1 --level MEMORY_ONLY --memory 2m"],
  effect: "change",
  run({ block, on, level, memory, disk }, context) {
    const { env, master, state } = context.holder(on).blockManager;
    const report = { blockManagerId: state.id, blockId: block, storageLevel: level, memSize: memory, diskSize: disk };
    return env.ask(master, "UpdateBlockInfo", report).map((accepted) => ({ accepted }));
  },
  show: ({ accepted }, { on, block }) => [
    accepted
      ? "The driver accepted the report."
      : `The driver answered false: ${isShuffle(block) ? "it tracks only .data and .index shuffle blocks" : `it does not know ${on}'s block manager`}.`,
  ],
});

export const replicateBlock = defineCommand({
  name: "replicate-block",
  summary: "Have a holder copy a block to peers, as the driver does after a loss.",
  args: { block: required(kind.block, "A block id") },
  flags: {
    on: required(kind.holder, "The holder"),
    maxReplicas: defaulted(kind.integer(1, 39), "2", "How many copies there should be"),
  },
  examples: ["replicate-block rdd_1_0 --on e1 --max-replicas 2"],
  effect: "change",
  check: refuseShuffleBlock,
  *run({ block: blockId, on, maxReplicas }, context) {
    const { env, master } = context.driver;
    const holder = context.holder(on);
    const replicas = (yield* env.ask(master, "GetLocations", { blockId })).filter(
      (at) => !sameManager(at, holder.blockManager.state.id),
    );
    return {
      replicated: yield* env.ask(refTo(blockManagerStorage, holder.env.address), "ReplicateBlock", {
        blockId,
        replicas,
        maxReplicas,
      }),
    };
  },
  show: ({ replicated }, { block, on }, { eventCount }) =>
    replicated && eventCount === 0 ? [`Nothing to do: ${block} has enough copies, or ${on} does not hold it.`] : [],
});

export const removeBlock = defineCommand({
  name: "remove-block",
  summary: "Remove blocks from every holder that the driver knows.",
  args: { blocks: oneOrMore(kind.block, "Block ids") },
  examples: ["remove-block rdd_1_0"],
  effect: "change",
  check: ({ blocks }) => blocks.forEach((block) => refuseShuffleBlock({ block })),
  *run({ blocks }, { driver: { env, master } }) {
    for (const blockId of blocks) yield* env.ask(master, "RemoveBlock", { blockId });
    return {};
  },
  show: (_, __, { eventCount }) => (eventCount === 0 ? ["No holder has removed anything."] : []),
});

function* removed(request: Future<Eventually<number[]>>): Procedure<{ removed: number }> {
  const counts = yield* (yield* request).future;
  return { removed: counts.reduce((sum, each) => sum + each, 0) };
}

export const unpersistBlocks = ({ env, master }: Driver, rddId: number) =>
  removed(env.ask(master, "RemoveRdd", { rddId }));

export const showRemoved = (result: { removed: number }): string[] => [
  `Removed ${count(result.removed, "copy", "copies")}.`,
];

export const removeRdd = defineCommand({
  name: "remove-rdd",
  summary: "Remove all blocks of an RDD, and wait for every block manager to answer.",
  args: { rdd: required(kind.rdd, "An RDD id") },
  examples: ["remove-rdd 1"],
  effect: "change",
  run: ({ rdd }, { driver }) => unpersistBlocks(driver, rdd),
  show: showRemoved,
});

export const removeBroadcast = defineCommand({
  name: "remove-broadcast",
  summary: "Remove a broadcast's blocks from the executors.",
  args: { broadcast: required(kind.id("BROADCAST"), "A broadcast id") },
  flags: { fromDriver: toggle("Remove the driver's own copy too") },
  examples: ["remove-broadcast 0 --from-driver"],
  effect: "change",
  run: ({ broadcast, fromDriver }, { driver: { env, master } }) =>
    removed(env.ask(master, "RemoveBroadcast", { broadcastId: broadcast, removeFromDriver: fromDriver })),
  show: showRemoved,
});

export const removeShuffle = defineCommand({
  name: "remove-shuffle",
  summary: "Delete a shuffle's files everywhere, and forget its map outputs.",
  args: {
    shuffle: required(
      kind.id("SHUFFLE", (cluster) => cluster.latestApp?.driver.mapOutputs.shuffleIds() ?? []),
      "A shuffle id",
    ),
  },
  examples: ["remove-shuffle 0"],
  effect: "change",
  *run({ shuffle }, { driver: { env, master } }) {
    yield* (yield* env.ask(master, "RemoveShuffle", { shuffleId: shuffle })).future;
    return {};
  },
  show: (_, { shuffle }, { eventCount }) => (eventCount === 0 ? [`Shuffle ${shuffle} had no map outputs.`] : []),
});
