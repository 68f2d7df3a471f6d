// Putting, reading, replicating and removing blocks.

import { hasUnsizedBlocks } from "../analysis/evidence.ts";
import { defaultHolders, putBlocks, readBlock, removeRddBlocks, requestReplicas } from "../cluster/blocks.ts";
import { unpersistBroadcast } from "../cluster/rdds.ts";
import { isShuffle } from "../protocol/block-id.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { BlockctlError } from "../support/errors.ts";
import { putResult, readResult, showRemoved } from "../views/blocks.ts";
import { refuseShuffleBlock } from "./define/checks.ts";
import { anyNumber, defaulted, defineCommand, oneOrMore, required, toggle } from "./define/command.ts";

import * as kind from "./define/kinds.ts";
import { unrollRecords } from "./define/shared-flags.ts";

export const putBlock = defineCommand({
  name: "put-block",
  summary: "Store blocks, report them to the driver and replicate them.",
  details:
    "A shuffle block, such as shuffle_0_3_0, is written to disk as part of a map output, whatever the level. A stream block, such as input-0-7, belongs to no RDD, so it may evict others of its stream.",
  args: { blocks: oneOrMore(kind.newBlock, "Block ids") },
  flags: {
    size: required(kind.size, "The size of each block"),
    on: anyNumber(
      kind.holder,
      "Where to put them, in turn; by default they are spread over the executors by partition",
    ),
    level: defaulted(kind.level, "MEMORY_ONLY", "The storage level"),
    records: unrollRecords,
  },
  examples: [
    "put-block rdd_2_0 --on e1 --size 3m --level MEMORY_ONLY_2",
    "put-block rdd_3_{0..199} --size 64k",
    "put-block shuffle_0_{0..3}_0 --size 10m",
  ],
  effect: "change",
  run({ blocks, size, on, level, records = 0 }, context) {
    const { app, session } = context;
    const holders = on ? on.map((id) => context.holder(id)) : defaultHolders(app);
    if (holders.length === 0)
      throw new BlockctlError(
        "not-found",
        "There is no executor to put a block on. Start one with: register-executor e1",
      );
    if (hasUnsizedBlocks(app))
      session.note("Some imported blocks have an unknown size, so there may be less room than this assumes.");
    const put = { blocks, size, level, records, holders, byPartition: on === undefined };
    return putBlocks(app, put, (outcomes) => putResult(outcomes, context.events("evicted")));
  },
  show({ refused, underReplicated }, { blocks }, { eventCount }) {
    if (blocks.length > 1)
      return [
        `Stored ${blocks.length - refused} of ${blocks.length} blocks: ${refused} refused, ${underReplicated} under-replicated.`,
      ];
    return eventCount === 0 ? [`${blocks[0]} is already there, so nothing changed.`] : [];
  },
});

export const getBlock = defineCommand({
  name: "get-block",
  summary: "Read a block: locally if possible, else from a holder that the driver names.",
  args: { block: required(kind.block, "A block id") },
  flags: { on: defaulted(kind.holder, DRIVER, "Who reads it") },
  examples: ["get-block rdd_1_0 --on e2"],
  effect: "change",
  check: ({ block }) => refuseShuffleBlock(block),
  run({ block, on }, context) {
    const { env, blockManager } = context.holder(on);
    return env.spawn("reading a block", readBlock(blockManager, block)).map(readResult);
  },
  show: ({ source, from }, { block, on }) => [
    source === "none"
      ? `${on} found no copy of ${block}; a task would compute it again.`
      : `${on} read ${block} from ${from ?? `its ${source}`}.`,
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
  check: ({ block }) => refuseShuffleBlock(block),
  *run({ block, on, maxReplicas }, context) {
    return { replicated: yield* requestReplicas(context.driver, context.holder(on), block, maxReplicas) };
  },
  show: ({ replicated }, { block, on }, { eventCount }) =>
    replicated && eventCount === 0 ? [`Nothing to do: ${block} has enough copies, or ${on} does not hold it.`] : [],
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
  show({ accepted }, { on, block }) {
    if (accepted) return ["The driver accepted the report."];
    const why = isShuffle(block)
      ? "it tracks only .data and .index shuffle blocks"
      : `it does not know ${on}'s block manager`;
    return [`The driver answered false: ${why}.`];
  },
});

export const removeBlock = defineCommand({
  name: "remove-block",
  summary: "Remove blocks from every holder that the driver knows.",
  args: { blocks: oneOrMore(kind.block, "Block ids") },
  examples: ["remove-block rdd_1_0"],
  effect: "change",
  befallsReplay: true,
  check: ({ blocks }) => blocks.forEach(refuseShuffleBlock),
  *run({ blocks }, { driver: { env, master } }) {
    for (const blockId of blocks) yield* env.ask(master, "RemoveBlock", { blockId });
    return {};
  },
  show: (_, __, { eventCount }) => (eventCount === 0 ? ["No holder has removed anything."] : []),
});

export const removeRdd = defineCommand({
  name: "remove-rdd",
  summary: "Remove all blocks of an RDD, and wait for every block manager to answer.",
  args: { rdd: required(kind.rdd, "An RDD id") },
  examples: ["remove-rdd 1"],
  effect: "change",
  befallsReplay: true,
  run: ({ rdd }, { driver }) => removeRddBlocks(driver, rdd),
  show: showRemoved,
});

export const removeBroadcast = defineCommand({
  name: "remove-broadcast",
  summary: "Remove a broadcast's blocks from the executors.",
  args: { broadcast: required(kind.id("BROADCAST"), "A broadcast id") },
  flags: { fromDriver: toggle("Remove the driver's own copy too") },
  examples: ["remove-broadcast 0 --from-driver"],
  effect: "change",
  befallsReplay: true,
  run: ({ broadcast, fromDriver }, { app }) => unpersistBroadcast(app, broadcast, fromDriver),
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
  befallsReplay: true,
  *run({ shuffle }, { driver: { env, master } }) {
    yield* (yield* env.ask(master, "RemoveShuffle", { shuffleId: shuffle })).future;
    return {};
  },
  show: (_, { shuffle }, { eventCount }) => (eventCount === 0 ? [`Shuffle ${shuffle} had no map outputs.`] : []),
});
