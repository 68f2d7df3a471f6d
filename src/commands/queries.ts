// Questions put to the driver as messages, so faults apply to them. views.ts looks at the cluster from outside.

import { knownTotal, statusOf } from "../analysis/evidence.ts";
import { type BlockManagerId, locationName } from "../protocol/block-manager-id.ts";
import { compareNatural } from "../support/text.ts";
import { bytes, type ColumnOf, left, right, table } from "../views/output.ts";
import { defineCommand, oneOrMore, required, toggle } from "./define/command.ts";
import * as kind from "./define/kinds.ts";

export const names = (ids: readonly BlockManagerId[]): string[] => ids.map(locationName).sort(compareNatural);

export const sortedBy = <Row>(rows: Row[], name: (row: Row) => string): Row[] =>
  rows.sort((a, b) => compareNatural(name(a), name(b)));

const STATUS_COLUMNS: ColumnOf<ReturnType<typeof statusOf>>[] = [
  left("Storage Level", (it) => it.level),
  bytes("Size in Memory", (it) => it.memory),
  bytes("Size on Disk", (it) => it.disk),
];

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
      return env.ask(master, "GetLocations", { blockId: blocks[0] }).map((at): Result => ({ at: names(at) }));
    return env
      .ask(master, "GetLocationsMultipleBlockIds", { blockIds: blocks })
      .map(
        (found): Result => ({
          at: [...new Set(names(found.flat()))],
          locations: blocks.map((block, index) => ({ block, at: names(found[index] ?? []) })),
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
        at: names(found?.locations ?? []),
        status: found && statusOf(app, block, found.status),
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
          ...statusOf(context.app, block, status),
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
          replicas: names(replicas),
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
    return env.ask(master, "GetPeers", { blockManagerId: state.id }).map((peers) => ({ peers: names(peers.list()) }));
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
