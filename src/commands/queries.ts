// Questions put to the driver as messages, so faults apply to them. views.ts looks at the cluster from outside.

import { entriesNamed } from "../analysis/catalogue.ts";
import { knownTotal, statusOf } from "../analysis/evidence.ts";
import { locationNames, sortedBy } from "../analysis/order.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { refTo } from "../protocol/message.ts";
import { Future } from "../support/future.ts";
import { compareNatural } from "../support/text.ts";
import { STATUS_COLUMNS } from "../views/blocks.ts";
import { toJson } from "../views/messages.ts";
import { bytes, left, right, table } from "../views/output.ts";
import { withLevelText } from "../views/storage.ts";
import { describeReply } from "../views/traffic.ts";
import { anyNumber, defineCommand, oneOrMore, optional, required, toggle } from "./define/command.ts";
import { bodyOf, entryFor, givenFields, messageField, wrongReceiver } from "./define/fields.ts";

import * as kind from "./define/kinds.ts";

const askExecutors = toggle("Ask each store, not the driver's table");

export const getLocations = defineCommand({
  name: "get-locations",
  summary: "Ask the driver who holds some blocks.",
  details: "With several blocks, `at` is everyone who holds any of them, and `locations` has a row for each.",
  args: { blocks: oneOrMore(kind.block, "Block ids") },
  examples: ["get-locations rdd_1_0", "get-locations rdd_1_{0..3}"],
  effect: "query",
  run({ blocks }, { driver: { env, master } }) {
    type Result = { at: string[]; locations?: { block: string; at: string[] }[] };
    if (blocks.length === 1)
      return env.ask(master, "GetLocations", { blockId: blocks[0] }).map((at): Result => ({ at: locationNames(at) }));
    return env
      .ask(master, "GetLocationsMultipleBlockIds", { blockIds: blocks })
      .map(
        (found): Result => ({
          at: [...new Set(locationNames(found.flat()))],
          locations: blocks.map((block, index) => ({ block, at: locationNames(found[index] ?? []) })),
        }),
      );
  },
  show: ({ at, locations }, { blocks }) => [
    table(locations ?? [{ block: blocks[0], at }], [
      left("Block", (it) => it.block),
      left("Locations", (it) => it.at.join(", ") || "none"),
    ]),
  ],
});

export const getLocationsAndStatus = defineCommand({
  name: "get-locations-and-status",
  summary: "Ask for a block's holders and status, as a reader on some host does.",
  args: { block: required(kind.block, "A block id") },
  flags: { host: required(kind.host, "The reader's host") },
  examples: ["get-locations-and-status rdd_1_0 --host h1"],
  effect: "query",
  run: ({ block, host }, { app, driver: { env, master } }) =>
    env
      .ask(master, "GetLocationsAndStatus", { blockId: block, requesterHost: host })
      .map((found) => ({
        at: locationNames(found?.locations ?? []),
        status: found && withLevelText(statusOf(app, block, found.status)),
        hostLocal: typeof found?.localDirs === "string",
      })),
  show: ({ at, status, hostLocal }, { block }) => [
    table(
      status ? [status] : [],
      [left("Locations", () => at.join(", ")), ...STATUS_COLUMNS, left("Host-Local", () => (hostLocal ? "yes" : "no"))],
      `The driver has no status for ${block}.`,
    ),
  ],
});

export const getBlockStatus = defineCommand({
  name: "get-block-status",
  summary: "Ask for a block's level and sizes at each holder.",
  details: "Asking the stores counts as a use of the block, as in Spark, and so changes the order of eviction.",
  args: { block: required(kind.block, "A block id") },
  flags: { askExecutors },
  examples: ["get-block-status rdd_1_0", "get-block-status rdd_1_0 --ask-executors"],
  effect: "query",
  *run({ block, askExecutors: askStorageEndpoints }, context) {
    const { env, master } = context.driver;
    context.leavesTrace = askStorageEndpoints;
    const found = yield* (yield* env.ask(master, "GetBlockStatus", { blockId: block, askStorageEndpoints })).future;
    return {
      statuses: sortedBy(
        found.map(({ blockManagerId, status }) => ({
          executor: blockManagerId.executorId,
          ...withLevelText(statusOf(context.app, block, status)),
        })),
        (it) => it.executor,
      ),
    };
  },
  show: ({ statuses }, { block }) => [
    table(statuses, [left("Executor", (it) => it.executor), ...STATUS_COLUMNS], `Nobody has ${block}.`),
  ],
});

export const getMatchingBlockIds = defineCommand({
  name: "get-matching-block-ids",
  summary: "Ask for the blocks whose ids match a pattern.",
  args: { glob: required(kind.glob, "A pattern, in which * stands for anything") },
  flags: { askExecutors },
  examples: ["get-matching-block-ids 'rdd_1_*'"],
  effect: "query",
  *run({ glob, askExecutors: askStorageEndpoints }, { driver: { env, master } }) {
    const found = yield* (yield* env.ask(master, "GetMatchingBlockIds", { filter: glob, askStorageEndpoints })).future;
    return { blocks: [...new Set<string>(found)].sort(compareNatural) };
  },
  show: ({ blocks }, { glob }) => [table(blocks, [left("Block", (block) => block)], `No block matches ${glob}.`)],
});

export const getReplicateInfo = defineCommand({
  name: "get-replicate-info",
  summary: "Ask which cached blocks an executor would have to move if it left.",
  args: { id: required(kind.holder, "An executor id") },
  examples: ["get-replicate-info e1"],
  effect: "query",
  run({ id }, context) {
    const { env, master, state } = context.holder(id).blockManager;
    return env.ask(master, "GetReplicateInfoForRDDBlocks", { blockManagerId: state.id }).map((found) => ({
      blocks: sortedBy(
        found.map(({ blockId, replicas, maxReplicas }) => ({
          block: blockId as string,
          replicas: locationNames(replicas),
          maxReplicas,
        })),
        (it) => it.block,
      ),
    }));
  },
  show: ({ blocks }, { id }) => [
    table(
      blocks,
      [
        left("Block", (it) => it.block),
        left("Other Replicas", (it) => it.replicas.join(", ")),
        right("Max Replicas", (it) => it.maxReplicas),
      ],
      `The driver lists no cached block on ${id}.`,
    ),
  ],
});

export const getPeers = defineCommand({
  name: "get-peers",
  summary: "Ask whom an executor could replicate to. Its own cached list is untouched.",
  args: { id: required(kind.holder, "An executor id") },
  examples: ["get-peers e1"],
  effect: "query",
  run({ id }, context) {
    const { env, master, state } = context.holder(id).blockManager;
    return env
      .ask(master, "GetPeers", { blockManagerId: state.id })
      .map((peers) => ({ peers: locationNames(peers.list()) }));
  },
  show: ({ peers }, { id }) => [table(peers, [left("Peer", (peer) => peer)], `${id} has no peers.`)],
});

export const getMemoryStatus = defineCommand({
  name: "get-memory-status",
  summary: "Ask for each block manager's memory, as the driver reckons it.",
  examples: ["get-memory-status"],
  effect: "query",
  run: (_, { app, driver: { env, master, directory } }) =>
    env.ask(master, "GetMemoryStatus", {}).map((found) => ({
      executors: sortedBy(
        found.map(({ blockManagerId, maxMem, remainingMem }) => ({
          executor: blockManagerId.executorId,
          maxMemory: maxMem,
          remainingMemory: knownTotal(app, directory.infoOf(blockManagerId), remainingMem),
        })),
        (it) => it.executor,
      ),
    })),
  show: ({ executors }) => [
    table(executors, [
      left("Executor", (it) => it.executor),
      bytes("Max Memory", (it) => it.maxMemory),
      bytes("Remaining", (it) => it.remainingMemory),
    ]),
  ],
});

export const send = defineCommand({
  name: "send",
  summary: "Send any message of the catalogue, and show its reply.",
  details:
    "Fields that a real sender would know of itself are filled in; sizes default to 0, flags to false and lists to empty. " +
    "Write a list with commas, and a block manager as an executor id or as ID@HOST:PORT.",
  args: {
    message: required(kind.message, "The message; `explain` lists them"),
    fields: anyNumber(messageField, "Its fields"),
  },
  flags: {
    from: optional(kind.process, "The sender; the default is the driver"),
    to: optional(kind.node, "The receiver, or NODE/ENDPOINT; the default is the driver"),
  },
  examples: [
    "send GetLocations blockId=rdd_1_0",
    "send UpdateBlockInfo --from e1",
    "send RemoveRdd rddId=1 --to e1",
    "send TriggerThreadDump --to e1",
  ],
  effect: "change",
  check: ({ message, fields = [] }) => void givenFields(entriesNamed(message), fields),
  *run({ message, fields = [], from = DRIVER, to }, context) {
    const [sender, target] = [context.node(from), context.node(to?.node ?? DRIVER)];
    const entries = entriesNamed(message);
    const entry = entryFor(entries, target, to?.endpoint ?? null, fields);
    if (entry === undefined) throw wrongReceiver(message, entries, to?.node ?? message);
    const ref = refTo(entry.protocol, target.address);
    const body = bodyOf(entry, fields, sender, context) as never;
    if (entry.reply === undefined) {
      sender.send(ref, message, body);
      return { reply: null };
    }
    const reply: unknown = yield* sender.ask(ref, message as never, body);
    const later = (reply as { future?: unknown } | null)?.future;
    return { reply: toJson(later instanceof Future ? yield* later : reply) };
  },
  show: ({ reply }, { message }) => [
    entriesNamed(message).some((entry) => entry.reply) ? describeReply(reply) : `Sent ${message}.`,
  ],
});
