// Defining RDDs, and running jobs on them.

import {
  defineRdd,
  defineShuffles,
  levelToPersist,
  makeBroadcast,
  piecesOf,
  runAction,
  splitEvenly,
  unpersistRdd,
} from "../cluster/rdds.ts";
import { LEVELS, levelName } from "../protocol/storage-level.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { count } from "../support/text.ts";
import { showRemoved } from "../views/blocks.ts";
import { showJob } from "../views/jobs.ts";
import { checkBroadcasts, checkOneToOne, MAX_PARTITIONS, MAX_PIECES } from "./define/checks.ts";
import { defaulted, defineCommand, optional, required, toggle } from "./define/command.ts";

import * as kind from "./define/kinds.ts";
import { unrollRecords } from "./define/shared-flags.ts";

const rddId = required(kind.rdd, "An RDD id");

export const createRdd = defineCommand({
  name: "create-rdd",
  summary: "Define an RDD: a source, a one-to-one child, or the result of shuffles.",
  details: "Lists of sizes and times are cycled over the partitions.",
  args: { id: required(kind.id("RDD"), "A new RDD id") },
  flags: {
    size: optional(kind.listOf(kind.size), "The size of each partition"),
    totalSize: optional(kind.size, "The size of the whole RDD, in place of --size"),
    partitions: optional(kind.integer(1, MAX_PARTITIONS), "How many partitions; a child has those of its parents"),
    from: optional(kind.listOf(kind.rdd), "Parents that it reads one to one"),
    shuffle: optional(kind.listOf(kind.rdd), "Parents that it reads through a new shuffle each"),
    name: optional(kind.label, "A name to show"),
    taskTime: defaulted(kind.listOf(kind.duration), "0", "The time to compute a partition from its inputs"),
    executionMemory: defaulted(
      kind.listOf(kind.size),
      "0",
      "What a task asks for to compute a partition, and holds until it ends; with less, it spills",
    ),
    shuffleSize: optional(
      kind.listOf(kind.size),
      "The size of each map task's output; the default is that of its partition",
    ),
    records: unrollRecords,
    broadcast: optional(kind.listOf(kind.id("BROADCAST")), "Broadcast variables that its tasks read"),
    localCheckpoint: toggle("Persist it to memory and disk, and cut its lineage after the first job"),
    failPartition: optional(kind.listOf(kind.integer()), "Partitions whose computation throws"),
    failTimes: optional(kind.integer(1), "Only in this many attempts of a task; by default always"),
  },
  examples: [
    "create-rdd 7 --partitions 8 --size 64m --name events --task-time 2s",
    "create-rdd 7 --from 5 --size 1m,2m",
    "create-rdd 7 --shuffle 5 --partitions 4 --size 1m",
    "create-rdd 7 --shuffle 5 --partitions 200 --total-size 10g --execution-memory 256m",
  ],
  effect: "change",
  inWhatIf: "latent",
  check({ size, totalSize, partitions, from, shuffle, shuffleSize, failPartition, failTimes }) {
    if (size === undefined && totalSize === undefined)
      throw usageError("An RDD needs --size, for each partition, or --total-size.");
    if (size !== undefined && totalSize !== undefined) throw usageError("Give --size or --total-size, not both.");
    if (from && shuffle) throw usageError("An RDD has either --from or --shuffle. For both, put an RDD between.");
    if (!from && !shuffle && partitions === undefined)
      throw usageError("A source RDD needs --partitions. A child needs --from or --shuffle.");
    if (shuffleSize && !shuffle) throw usageError("--shuffle-size belongs on the RDD that has --shuffle.");
    if (failTimes !== undefined && !failPartition) throw usageError("--fail-times needs --fail-partition.");
  },
  run(args, context) {
    const { app, driver } = context;
    const { graph } = driver;
    const { id, from = [], shuffle = [], broadcast: broadcasts = [], failPartition, localCheckpoint } = args;
    if (graph.rdds.has(id)) throw new BlockctlError("conflict", `RDD ${id} exists already.`, { word: String(id) });
    const parents = [...from, ...shuffle].map((parent) => context.rdd(parent));
    const partitions = args.partitions ?? Math.max(...parents.map((parent) => parent.partitions));
    checkOneToOne(graph, from, partitions);
    if (failPartition?.some((partition) => partition >= partitions))
      throw new BlockctlError("not-found", `RDD ${id} would have only the partitions 0 to ${partitions - 1}.`);
    checkBroadcasts(graph, broadcasts);
    const shuffles = defineShuffles(driver, shuffle, args.shuffleSize);
    defineRdd(app, {
      id,
      name: args.name ?? null,
      partitions,
      sizes: args.size ?? splitEvenly(args.totalSize as number, partitions),
      diskSizes: null,
      records: [args.records ?? 0],
      timesMs: args.taskTime,
      executionBytes: args.executionMemory,
      parents: from,
      dependency: "one-to-one",
      shuffles,
      broadcasts,
      level: localCheckpoint ? LEVELS.MEMORY_AND_DISK : null,
      checkpoint: localCheckpoint ? "marked" : "none",
      failing: failPartition ? { partitions: failPartition, attempts: args.failTimes ?? Infinity } : null,
    });
    return { rdd: id, partitions, shuffles };
  },
  show: ({ rdd, partitions, shuffles }) => [
    `RDD ${rdd} has ${count(partitions, "partition")}${shuffles.length > 0 ? `, and reads shuffle ${shuffles.join(" and ")}` : ""}.`,
  ],
});

export const persist = defineCommand({
  name: "persist",
  summary: "Have tasks cache an RDD's partitions from now on.",
  args: { rdd: rddId },
  flags: { level: defaulted(kind.level, "MEMORY_ONLY", "The storage level") },
  examples: ["persist 5 --level MEMORY_AND_DISK"],
  effect: "change",
  inWhatIf: "latent",
  run({ rdd: id, level: asked }, context) {
    const rdd = context.rdd(id);
    const level = levelToPersist(rdd, asked);
    if (rdd.checkpoint === "none" && rdd.level !== null && rdd.level !== level) {
      throw new BlockctlError(
        "conflict",
        `RDD ${id} is persisted at ${levelName(rdd.level)}, and Spark cannot change that. First: unpersist ${id}`,
      );
    }
    defineRdd(context.app, { ...rdd, level });
    return { level: levelName(level) };
  },
  show: ({ level }, { rdd }) => [`RDD ${rdd} will be cached at ${level} when a job next computes it.`],
});

export const unpersist = defineCommand({
  name: "unpersist",
  summary: "Stop caching an RDD, and remove its blocks.",
  args: { rdd: rddId },
  examples: ["unpersist 5"],
  effect: "change",
  befallsReplay: true,
  run: ({ rdd }, context) => unpersistRdd(context.app, context.rdd(rdd)),
  show: showRemoved,
});

export const broadcast = defineCommand({
  name: "broadcast",
  summary: "Make a broadcast variable on the driver. Its pieces spread as tasks read it.",
  details: "The tasks of an RDD read it if that was created with --broadcast.",
  args: { id: required(kind.id("BROADCAST"), "A new broadcast id") },
  flags: { size: required(kind.positiveSize, "Its size") },
  examples: ["broadcast 1 --size 10m"],
  effect: "change",
  run({ id, size }, { app, driver }) {
    const pieces = piecesOf(size, app.conf);
    if (driver.graph.state.broadcasts.has(id))
      throw new BlockctlError("conflict", `Broadcast ${id} exists already.`, { word: String(id) });
    if (pieces > MAX_PIECES) throw new BlockctlError("conflict", `A broadcast can have at most ${MAX_PIECES} pieces.`);
    return makeBroadcast(driver, id, size).map(() => ({ pieces }));
  },
});

export const runJob = defineCommand({
  name: "run-job",
  summary: "Run an action on an RDD, and say what was read from cache and what was computed again.",
  details:
    "A job that Spark would abort fails the command. To strike it with a fault halfway, give its RDDs --task-time and add --no-wait.",
  args: { rdd: rddId },
  examples: ["run-job 5"],
  effect: "change",
  run: ({ rdd }, context) => runAction(context.app, context.rdd(rdd).id),
  show: (summary, _, { app }) => showJob(summary, app.driver.graph),
});

export const loseMapOutputs = defineCommand({
  name: "lose-map-outputs",
  summary: "Make the driver forget the outputs of the shuffles that an RDD itself reads.",
  args: { rdd: rddId },
  examples: ["lose-map-outputs 6"],
  effect: "change",
  befallsReplay: true,
  run({ rdd }, context) {
    const { shuffles } = context.rdd(rdd);
    return { forgotten: context.driver.mapOutputs.unregister(() => true, { readBy: rdd }, [...shuffles]) };
  },
  show: ({ forgotten }, { rdd }) =>
    forgotten === 0 ? [`The driver knew of no map output that RDD ${rdd} reads.`] : [],
});
