// Defining RDDs, and running jobs on them.
import type { Application } from "../cluster/cluster.ts";
import type { Driver } from "../cluster/driver.ts";
import { writeBroadcast } from "../cluster/task/broadcast.ts";
import type { Rdd } from "../protocol/lineage.ts";
import {
  currentLevel,
  isDeserialized,
  LEVELS,
  levelName,
  type StorageLevel,
  useMemory,
} from "../protocol/storage-level.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { count } from "../support/text.ts";
import { showJob } from "../views/jobs.ts";
import { showRemoved, unpersistBlocks } from "./blocks.ts";
import { defaulted, defineCommand, optional, required, toggle } from "./define/command.ts";
import { notFound } from "./define/context.ts";
import * as kind from "./define/kinds.ts";

const MAX_PARTITIONS = 1_000_000;
const MAX_PIECES = 100_000;

/** A task opens its narrow ancestors recursively. Spark's own stack overflows at a few hundred. */
export const MAX_PIPELINE = 1000;

const rddId = required(kind.rdd, "An RDD id");

function rddOf({ graph }: Driver, id: number): Rdd {
  const rdd = graph.rdds.get(id);
  if (rdd === undefined)
    throw notFound(
      "RDD",
      String(id),
      Array.from(graph.rdds.keys(), String),
      `Define it with: create-rdd ${id} --partitions 4 --size 64m`,
    );
  return rdd;
}

/** Defines or changes an RDD, and keeps that as a step for `replay`. */
function define({ driver, workload }: Application, rdd: Rdd): void {
  const { id, level, parents, shuffles, checkpoint } = rdd;
  driver.graph.define(rdd);
  workload.write.push({ step: "shape", shape: { id, level, parents, shuffles, checkpoint } });
}

/** A local checkpoint must be able to spill, since it cannot be computed again. */
const withDisk = (level: StorageLevel): StorageLevel =>
  currentLevel(level, useMemory(level) || isDeserialized(level), true);

export const createRdd = defineCommand({
  name: "create-rdd",
  summary: "Define an RDD: a source, a one-to-one child, or the result of shuffles.",
  details: "Lists of sizes and times are cycled over the partitions.",
  args: { id: required(kind.id("RDD"), "A new RDD id") },
  flags: {
    size: required(kind.listOf(kind.size), "The size of each partition"),
    partitions: optional(kind.integer(1, MAX_PARTITIONS), "How many partitions; a child has those of its parents"),
    from: optional(kind.listOf(kind.rdd), "Parents that it reads one to one"),
    shuffle: optional(kind.listOf(kind.rdd), "Parents that it reads through a new shuffle each"),
    name: optional(kind.label, "A name to show"),
    taskTime: defaulted(kind.listOf(kind.duration), "0", "The time to compute a partition from its inputs"),
    shuffleSize: optional(
      kind.listOf(kind.size),
      "The size of each map task's output; the default is that of its partition",
    ),
    records: optional(
      kind.integer(1),
      "Unroll in Spark's steps, as this many equal records, which reserves up to 1.5 times the size",
    ),
    broadcast: optional(kind.listOf(kind.id("BROADCAST")), "Broadcast variables that its tasks read"),
    localCheckpoint: toggle("Persist it to memory and disk, and cut its lineage after the first job"),
    failPartition: optional(kind.listOf(kind.integer()), "Partitions whose computation throws"),
    failTimes: optional(kind.integer(1), "Only in this many attempts of a task; by default always"),
  },
  examples: [
    "create-rdd 7 --partitions 8 --size 64m --name events --task-time 2s",
    "create-rdd 7 --from 5 --size 1m,2m",
    "create-rdd 7 --shuffle 5 --partitions 4 --size 1m",
  ],
  effect: "change",
  check({ partitions, from, shuffle, shuffleSize, failPartition, failTimes }) {
    if (from && shuffle) throw usageError("An RDD has either --from or --shuffle. For both, put an RDD between.");
    if (!from && !shuffle && partitions === undefined)
      throw usageError("A source RDD needs --partitions. A child needs --from or --shuffle.");
    if (shuffleSize && !shuffle) throw usageError("--shuffle-size belongs on the RDD that has --shuffle.");
    if (failTimes !== undefined && !failPartition) throw usageError("--fail-times needs --fail-partition.");
  },
  run(args, { app, driver }) {
    const { graph, mapOutputs } = driver;
    const { id, from = [], shuffle = [], broadcast: broadcasts = [], failPartition, localCheckpoint } = args;
    if (graph.rdds.has(id)) throw new BlockctlError("conflict", `RDD ${id} exists already.`, { word: String(id) });
    const parents = [...from, ...shuffle].map((parent) => rddOf(driver, parent));
    const partitions = args.partitions ?? Math.max(...parents.map((parent) => parent.partitions));
    const uneven = from.length > 0 ? parents.find((parent) => parent.partitions !== partitions) : undefined;
    if (uneven)
      throw new BlockctlError(
        "conflict",
        `One to one needs equal partitions, but RDD ${uneven.id} has ${uneven.partitions}, not ${partitions}. Use --shuffle to change their number.`,
      );
    if (failPartition?.some((partition) => partition >= partitions))
      throw new BlockctlError("not-found", `RDD ${id} would have only the partitions 0 to ${partitions - 1}.`);
    for (const each of broadcasts)
      if (!graph.state.broadcasts.has(each))
        throw notFound(
          "broadcast",
          String(each),
          Array.from(graph.state.broadcasts.keys(), String),
          `Make it with: broadcast ${each} --size 10m`,
        );
    if (from.some((parent) => graph.pipeline(parent).size >= MAX_PIPELINE))
      throw new BlockctlError(
        "conflict",
        `A stage can have at most ${MAX_PIPELINE} RDDs. Cut the lineage with --local-checkpoint or --shuffle.`,
      );
    const shuffles = shuffle.map((parent) => {
      // Shuffle blocks that were put by hand keep their id.
      while (mapOutputs.state.shuffleStatuses.has(graph.state.nextShuffleId)) graph.state.nextShuffleId++;
      return graph.defineShuffle({
        id: graph.state.nextShuffleId,
        parent,
        sizes: args.shuffleSize ?? graph.rdd(parent).sizes,
        timesMs: [0],
      });
    });
    define(app, {
      id,
      name: args.name ?? null,
      partitions,
      sizes: args.size,
      diskSizes: null,
      records: [args.records ?? 0],
      timesMs: args.taskTime,
      parents: from,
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
  run({ rdd: id, level: asked }, { app, driver }) {
    const rdd = rddOf(driver, id);
    const level = rdd.checkpoint === "none" ? asked : withDisk(asked);
    if (rdd.checkpoint === "none" && rdd.level !== null && rdd.level !== level) {
      throw new BlockctlError(
        "conflict",
        `RDD ${id} is persisted at ${levelName(rdd.level)}, and Spark cannot change that. First: unpersist ${id}`,
      );
    }
    define(app, { ...rdd, level });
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
  run({ rdd }, { app, driver }) {
    define(app, { ...rddOf(driver, rdd), level: null });
    app.workload.write.push({ step: "unpersist", rdd });
    return unpersistBlocks(driver, rdd);
  },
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
  run({ id, size }, { driver: { graph, env, blockManager }, cluster: { conf } }) {
    const pieces = Math.ceil(size / conf.broadcastPieceSize);
    if (graph.state.broadcasts.has(id))
      throw new BlockctlError("conflict", `Broadcast ${id} exists already.`, { word: String(id) });
    if (pieces > MAX_PIECES) throw new BlockctlError("conflict", `A broadcast can have at most ${MAX_PIECES} pieces.`);
    graph.state.broadcasts.set(id, { size, pieces });
    return env
      .spawn("writing a broadcast", writeBroadcast(blockManager, id, size, conf.broadcastPieceSize))
      .map(() => ({ pieces }));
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
  run({ rdd }, { app, driver }) {
    rddOf(driver, rdd);
    app.workload.write.push({ step: "job", rdd, partitions: null, writes: null });
    return driver.dag.runJob(rdd);
  },
  show: (summary, _, { app }) => showJob(summary, app.driver.graph),
});

export const loseMapOutputs = defineCommand({
  name: "lose-map-outputs",
  summary: "Make the driver forget the outputs of the shuffles that an RDD itself reads.",
  args: { rdd: rddId },
  examples: ["lose-map-outputs 6"],
  effect: "change",
  run: ({ rdd }, { driver }) => ({
    forgotten: driver.mapOutputs.unregister(() => true, `that RDD ${rdd} reads`, [...rddOf(driver, rdd).shuffles]),
  }),
  show: ({ forgotten }, { rdd }) =>
    forgotten === 0 ? [`The driver knew of no map output that RDD ${rdd} reads.`] : [],
});
