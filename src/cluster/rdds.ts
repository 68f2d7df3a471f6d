// What a user's program does on its driver: define RDDs, persist them, broadcast, and run jobs.
import type { Rdd } from "../protocol/lineage.ts";
import type { Conf } from "../protocol/settings.ts";
import { currentLevel, isDeserialized, type StorageLevel, useMemory } from "../protocol/storage-level.ts";
import type { JobSummary } from "../status/job-table.ts";
import { Future, type Procedure } from "../support/future.ts";
import { removeBroadcastBlocks, removeRddBlocks } from "./blocks.ts";
import type { Application } from "./cluster.ts";
import { Driver } from "./driver.ts";
import { writeBroadcast } from "./task/broadcast.ts";

/** The shuffles that a new RDD reads. With no sizes, each map output is as large as its partition. */
export function defineShuffles(
  { graph, mapOutputs }: Driver,
  parents: readonly number[],
  sizes?: readonly number[],
): number[] {
  return parents.map((parent) => {
    let id = graph.state.nextShuffleId;
    // Shuffle blocks that were put by hand keep their id.
    while (mapOutputs.state.shuffleStatuses.has(id)) id++;
    return graph.defineShuffle({
      id,
      parent,
      sizes: sizes ?? graph.rdd(parent).sizes,
      timesMs: [0],
      executionBytes: [0],
    });
  });
}

/** The sizes of partitions that are as equal as whole bytes can be. */
export function splitEvenly(total: number, partitions: number): number[] {
  const size = Math.floor(total / partitions);
  const larger = total % partitions;
  return larger === 0 ? [size] : Array.from({ length: partitions }, (_, index) => size + Number(index < larger));
}

/** Defines or changes an RDD, and keeps that as a step for `replay`. */
export function defineRdd({ driver, workload }: Application, rdd: Rdd): void {
  const { id, level, parents, dependency, shuffles, checkpoint } = rdd;
  driver.graph.define(rdd);
  workload.write.push({ step: "shape", shape: { id, level, parents, dependency, shuffles, checkpoint } });
}

/** A local checkpoint must be able to spill, since it cannot be computed again. */
export function levelToPersist({ checkpoint }: Rdd, asked: StorageLevel): StorageLevel {
  if (checkpoint === "none") return asked;
  return currentLevel(asked, useMemory(asked) || isDeserialized(asked), true);
}

export function unpersistRdd(app: Application, rdd: Rdd): Procedure<{ removed: number }> {
  defineRdd(app, { ...rdd, level: null });
  app.workload.write.push({ step: "unpersist", rdd: rdd.id });
  return removeRddBlocks(app.driver, rdd.id);
}

export const piecesOf = (size: number, conf: Conf): number => Math.ceil(size / conf.broadcastPieceSize);

export function makeBroadcast({ graph, env, blockManager, platform: { conf } }: Driver, id: number, size: number) {
  graph.state.broadcasts.set(id, { size, pieces: piecesOf(size, conf) });
  return env.spawn("writing a broadcast", writeBroadcast(blockManager, id, size, conf.broadcastPieceSize));
}

export function unpersistBroadcast({ driver, workload }: Application, id: number, fromDriver: boolean) {
  // Pieces that were put by hand are no part of a replay.
  if (driver.graph.state.broadcasts.has(id)) workload.write.push({ step: "remove-broadcast", id, fromDriver });
  return removeBroadcastBlocks(driver, id, fromDriver);
}

export function runAction({ driver, workload }: Application, rdd: number): Future<JobSummary> {
  const { network } = driver.env;
  const job = driver.dag.runJob(rdd);
  workload.write.push({
    step: "job",
    job: job.id,
    atMs: network.now,
    rdd,
    partitions: null,
    writes: null,
    costs: null,
  });
  job.whenDone({ wake: () => void workload.write.push({ step: "await", job: job.id, atMs: network.now }) });
  return job;
}
