// The cluster seen from outside. A view sends no message, so it works under any fault and changes nothing.

import { knownTotal, statusOf, total } from "../analysis/evidence.ts";
import type { Application } from "../cluster/cluster.ts";
import { isListenerEvent } from "../cluster/happenings.ts";
import { maxMem } from "../cluster/storage/block-manager-info.ts";
import { isUnsized } from "../cluster/workload.ts";
import { type BlockId, partitionOf, shuffleDataId } from "../protocol/block-id.ts";
import { locationName } from "../protocol/block-manager-id.ts";
import { type BlockStatus, describeLevel } from "../protocol/storage-level.ts";
import { BlockctlError } from "../support/errors.ts";
import { compareNatural, globMatcher, some } from "../support/text.ts";
import { formatDuration, roundMs } from "../support/units.ts";
import { bytes, left, levelColumn, type Output, right, type Table, table, wide } from "../views/output.ts";
import { blocksTable, copiesOf, executorRow, executorsTable, levelOfCopies, storedSizes } from "../views/storage.ts";
import { eventRow } from "../views/story.ts";
import { anyNumber, defineCommand, optional, toggle } from "./define/command.ts";
import * as kind from "./define/kinds.ts";
import { names, sortedBy } from "./queries.ts";

/** Every block in the driver's table, in natural order. */
export function listedBlocks({ driver: { directory } }: Application): BlockId[] {
  const groups = directory.locations.groupIds();
  const broadcasts = groups
    .filter((group) => group < 0)
    .flatMap((group) => [...directory.locations.group(group).keys()])
    .sort(compareNatural);
  const rddBlocks = groups
    .filter((group) => group >= 0)
    .flatMap((group) => [...directory.locations.group(group).keys()].sort((a, b) => partitionOf(a) - partitionOf(b)));
  return [...broadcasts, ...rddBlocks];
}

const managersOf = ({ driver }: Application) =>
  sortedBy([...driver.directory.infos.values()], (info) => info.id.executorId);

export const executorRows = (app: Application) => managersOf(app).map((info) => executorRow(app, info));

export const blocks = defineCommand({
  name: "blocks",
  summary: "The driver's table of blocks, with a row for each copy.",
  args: { globs: anyNumber(kind.glob, "Only blocks that match") },
  flags: { on: optional(kind.holder, "Only the copies on this executor") },
  examples: ["blocks", "blocks 'rdd_1_*' --on e1"],
  effect: "view",
  run({ globs, on }, context) {
    const { app } = context;
    if (on !== undefined && !app.departed.has(on)) context.holder(on);
    const exact = new Set(globs);
    const patterns = globs?.filter((glob) => /[*?]/.test(glob)).map(globMatcher);
    const ids = patterns
      ? listedBlocks(app).filter((block) => exact.has(block) || patterns.some((matches) => matches(block)))
      : listedBlocks(app);
    const rows = ids.flatMap((block) => copiesOf(app, block));
    return { blocks: on === undefined ? rows : rows.filter(({ executor }) => executor.split("/")[0] === on) };
  },
  show: (result, { globs, on }, { app }) => [
    blocksTable(
      result.blocks,
      globs || on
        ? "No block matches."
        : app.executors.size === 0
          ? "No blocks, and no executors yet. Start with: register-executor e1"
          : "No blocks. Store one with: put-block rdd_1_0 --size 64m",
    ),
  ],
});

export const executors = defineCommand({
  name: "executors",
  summary: "The block managers that the driver knows, with their memory.",
  examples: ["executors", "executors -o wide"],
  effect: "view",
  run: (_, { app }) => ({ executors: executorRows(app) }),
  show(result, _, { app, session }) {
    const forgotten = [...app.executors.keys()].filter((id) => !app.driver.directory.infos.has(id));
    if (app.executors.size + app.departed.size === 0)
      session.note("No executors yet. Start one with: register-executor e1");
    return [
      executorsTable(result.executors),
      ...(forgotten.length > 0 ? [`Running, but unknown to the driver: ${some(forgotten)}.`] : []),
    ];
  },
});

export function rddRows(app: Application) {
  const { directory, graph } = app.driver;
  return directory.locations
    .groupIds()
    .filter((group) => group >= 0)
    .map((rdd) => {
      const blocks = [...directory.locations.group(rdd).keys()];
      const copies = blocks.flatMap((block) => copiesOf(app, block));
      const defined = graph.rdds.get(rdd);
      return {
        rdd,
        name: defined?.name ?? null,
        level: defined?.level ? describeLevel(defined.level) : levelOfCopies(copies),
        cachedPartitions: blocks.length,
        partitions: defined?.partitions ?? null,
        memory: total(copies.map(({ memory }) => memory)),
        disk: total(copies.map(({ disk }) => disk)),
      };
    });
}

const NAME_WIDTH = 16;

export function rddsTable(rows: ReturnType<typeof rddRows>, empty?: string): Table {
  const name = left<(typeof rows)[0]>("RDD Name", (it) =>
    it.name && it.name.length > NAME_WIDTH ? `${it.name.slice(0, NAME_WIDTH - 1)}…` : it.name,
  );
  return table(
    rows,
    [
      right("ID", (it) => it.rdd),
      rows.some((row) => row.name) ? name : wide(name),
      levelColumn(),
      right(
        "Cached Partitions",
        (it) => `${it.cachedPartitions}${it.partitions === null ? "" : ` of ${it.partitions}`}`,
      ),
      bytes("Size in Memory", (it) => it.memory),
      bytes("Size on Disk", (it) => it.disk),
      ...(rows.some((row) => (row.name?.length ?? 0) > NAME_WIDTH)
        ? [wide(left<(typeof rows)[0]>("Full Name", (it) => it.name))]
        : []),
    ],
    empty,
  );
}

export const rdds = defineCommand({
  name: "rdds",
  summary: "How much of each RDD is cached, like the Storage tab of Spark's web UI.",
  examples: ["rdds"],
  effect: "view",
  run: (_, { app }) => ({ rdds: rddRows(app) }),
  show: (result) => [rddsTable(result.rdds, "No RDD is cached.")],
});

function mapOutputRows({ driver: { mapOutputs: tracker } }: Application) {
  return tracker
    .shuffleIds()
    .flatMap((shuffle) =>
      [...tracker.outputs(shuffle)]
        .sort(([a], [b]) => a - b)
        .flatMap(([map, { location, size }]) =>
          location
            ? [{ block: shuffleDataId(shuffle, map) as string, shuffle, map, at: locationName(location), size }]
            : [],
        ),
    );
}

const mapOutputsTable = (rows: ReturnType<typeof mapOutputRows>, empty?: string): Output =>
  table(
    rows,
    [
      left("Map Output", (it) => it.block),
      right("Shuffle", (it) => it.shuffle),
      right("Map", (it) => it.map),
      left("Location", (it) => it.at),
      bytes("Size", (it) => it.size),
    ],
    empty,
  );

export const mapOutputs = defineCommand({
  name: "map-outputs",
  summary: "The map outputs that the driver's MapOutputTracker knows.",
  examples: ["map-outputs"],
  effect: "view",
  run(_, { app }) {
    if (app.imported?.source === "rest")
      throw new BlockctlError(
        "failed",
        "The REST API does not show map outputs. For them, import the event log (spark.eventLog.enabled).",
      );
    return { mapOutputs: mapOutputRows(app) };
  },
  show: (result) => [
    mapOutputsTable(result.mapOutputs, "No map outputs. Write one with: put-block shuffle_0_0_0 --size 10m"),
  ],
});

export const events = defineCommand({
  name: "events",
  summary: "The recent listener events, as Spark would post them.",
  flags: { all: toggle("Also what only executors see: evictions, refusals, migrations, exits") },
  examples: ["events", "events --all"],
  effect: "view",
  run({ all }, { cluster: { journal }, app }) {
    const kept = journal
      .since(0)
      .filter((event) => (event.app === null || event.app === app.name) && (all || isListenerEvent(event)));
    return { events: kept.map(eventRow), olderEventsDropped: journal.forgotten };
  },
  show: (result) => [
    ...(result.olderEventsDropped > 0
      ? [`The ${result.olderEventsDropped} events before these are no longer kept.`]
      : []),
    table(
      result.events,
      [
        right("Time", (it) => formatDuration(it.time)),
        left("Event", (it) => it.event),
        left("Node", (it) => it.node),
        left("What", (it) => it.text),
        wide(left("Cause", (it) => it.cause)),
      ],
      "Nothing has happened yet.",
    ),
  ],
});

const locationRows = (app: Application) =>
  listedBlocks(app).map((block) => ({ block: block as string, at: names(app.driver.directory.locations.of(block)) }));

const locationsTable = (rows: ReturnType<typeof locationRows>, empty?: string): Output =>
  table(rows, [left("Block", (it) => it.block), left("Locations", (it) => it.at.join(", "))], empty);

const statusRows = (app: Application, statuses: Iterable<[BlockId, BlockStatus]>) =>
  sortedBy(
    Array.from(statuses, ([block, status]) => ({ block: block as string, ...statusOf(app, block, status) })),
    (it) => it.block,
  );

export const state = defineCommand({
  name: "state",
  summary: "The driver's tables beside the executors' real stores.",
  examples: ["state"],
  effect: "view",
  run: (_, { app }) => ({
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
    stores: sortedBy([app.driver, ...app.executors.values()], ({ env }) => env.node).map(({ env, blockManager }) => ({
      executor: env.node,
      onHeapUsed: knownTotal(app, app.driver.directory.infos.get(env.node), blockManager.state.onHeap.storageUsed),
      offHeapUsed: blockManager.state.offHeap.storageUsed,
      blocks: [...blockManager.state.blocks.read.entries.keys()]
        .sort(compareNatural)
        .map((block) => ({
          block: block as string,
          ...(isUnsized(app, block) ? { memory: null, disk: null } : storedSizes(blockManager, block)),
        })),
    })),
  }),
  show: ({ stores }, _, { app }) => [
    "The driver believes:",
    executorsTable(executorRows(app)),
    blocksTable(
      listedBlocks(app).flatMap((block) => copiesOf(app, block)),
      "The driver lists no blocks.",
    ),
    "The stores hold:",
    table(
      stores.flatMap(({ executor, blocks: held }) => held.map((row) => ({ executor, ...row }))),
      [
        left("Executor", (it) => it.executor),
        left("Block", (it) => it.block),
        bytes("Size in Memory", (it) => it.memory),
        bytes("Size on Disk", (it) => it.disk),
      ],
      "The stores are empty.",
    ),
  ],
});

export const driverTables = defineCommand({
  name: "driver-tables",
  summary: "The maps of the BlockManagerMasterEndpoint and the MapOutputTracker, under Spark's names.",
  examples: ["driver-tables"],
  effect: "view",
  run(_, { app }) {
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
  },
  show: (it) => [
    "blockManagerInfo",
    table(it.blockManagerInfo, [
      left("Executor", (row) => row.executor),
      right("lastSeenMs", (row) => row.lastSeenMs),
      right("maxOnHeapMem", (row) => row.maxOnHeapMem),
      right("maxOffHeapMem", (row) => row.maxOffHeapMem),
      right("remainingMem", (row) => row.remainingMem ?? "unknown"),
      right("blocks", (row) => row.blocks.length),
    ]),
    "blockManagerIdByExecutor",
    table(it.blockManagerIdByExecutor, [
      left("Executor", (row) => row.executor),
      left(
        "BlockManagerId",
        (row) => `BlockManagerId(${row.executor}, ${row.host}, ${row.port}, ${row.topologyInfo ?? "None"})`,
      ),
    ]),
    "executorIdToLocalDirs",
    table(it.executorIdToLocalDirs, [
      left("Executor", (row) => row.executor),
      left("localDirs", (row) => row.localDirs.join(", ")),
    ]),
    `decommissioningBlockManagerSet: ${it.decommissioningBlockManagerSet.join(", ") || "empty"}`,
    `blockLocations${it.blockLocations.length > 0 ? "" : ": empty"}`,
    locationsTable(it.blockLocations),
    `blockStatusByShuffleService${it.blockStatusByShuffleService.length > 0 ? "" : ": empty"}`,
    table(it.blockStatusByShuffleService, [
      left("Service", (row) => row.service),
      left("Blocks", (row) => some(row.blocks.map(({ block }) => block))),
    ]),
    `shuffleStatuses${it.shuffleStatuses.length > 0 ? "" : ": empty"}`,
    mapOutputsTable(it.shuffleStatuses),
  ],
});
