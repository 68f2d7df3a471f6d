// Limits, and the checks of arguments that go beyond one value.

import type { Unit } from "../../analysis/foresight.ts";
import { hasHadJob } from "../../analysis/jobs.ts";
import { obstacleToReplay } from "../../analysis/sizing.ts";
import { unitsOf } from "../../analysis/survey.ts";
import { type Application, Cluster } from "../../cluster/cluster.ts";
import { Driver } from "../../cluster/driver.ts";
import type { ClusterManager } from "../../cluster/scheduler/cluster-manager.ts";
import { RddGraph } from "../../cluster/scheduler/rdd-graph.ts";
import { MIN_HEAP } from "../../cluster/storage/memory-pool.ts";
import { type BlockId, isShuffle } from "../../protocol/block-id.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import { BlockctlError, usageError } from "../../support/errors.ts";
import { DAY, formatSize, MiB } from "../../support/units.ts";
import { describeObstacle } from "../../views/sizing.ts";
import { notFound } from "./context.ts";

export { MAX_EXECUTORS } from "../../cluster/scheduler/container-allocator.ts";

export const MAX_WORKERS = 10_000;
export const MAX_WORKER_CORES = 1024;
export const MAX_PARTITIONS = 1_000_000;
export const MAX_PIECES = 100_000;

/** A task opens its narrow ancestors recursively. Spark's own stack overflows at a few hundred. */
const MAX_PIPELINE = 1000;

/** Every heartbeat on the way is emulated, so time is not free. */
export const MAX_ADVANCE = 30 * DAY;

export function checkHeap(heap: number | undefined): void {
  if (heap === undefined || heap >= MIN_HEAP) return;
  const advice = heap < MiB ? " A size with no unit is in bytes." : "";
  throw usageError(`Spark needs a heap of at least ${formatSize(MIN_HEAP)}, and ${formatSize(heap)} is less.${advice}`);
}

export function checkOneMemory(memory: number | undefined, executorMemory: number | undefined): void {
  if (memory !== undefined && executorMemory !== undefined)
    throw usageError("Give --memory (unified memory) or --executor-memory (the heap), not both.");
}

export function checkDistinct(ids: readonly string[], what: string): void {
  if (new Set(ids).size < ids.length) throw usageError(`The same ${what} id is given twice.`);
}

export function refuseShuffleBlock(block: BlockId): void {
  if (isShuffle(block))
    throw usageError(
      "A shuffle block belongs to a map output, which is outside the block table. See map-outputs and remove-shuffle.",
      block,
    );
}

/** A NODE must name one process, whichever application is meant. */
export function checkNameIsFree(cluster: Cluster, name: string): void {
  const taken =
    name === DRIVER ||
    cluster.network.processes.has(name) ||
    [...cluster.apps.values()].some(({ executors }) => executors.has(name));
  if (taken) throw new BlockctlError("conflict", `${name} is already the name of a running process.`, { word: name });
}

export function checkHasMaster({ recovery }: Cluster): void {
  if (recovery.masters.length === 0)
    throw new BlockctlError("not-found", "There is no master. Start one with: start-master m1");
}

export function checkHasManager({ app, clusterManager, localExecutor }: Driver): ClusterManager {
  if (clusterManager) return clusterManager;
  const how = localExecutor
    ? "in local mode, where the driver is the only executor"
    : "under no master. Start one that does with submit-app";
  throw new BlockctlError("not-found", `The application ${app} runs ${how}.`);
}

export function findAll<T>(processes: ReadonlyMap<string, T>, what: string, names: readonly string[]): T[] {
  return [...new Set(names)].map((name) => {
    const found = processes.get(name);
    if (found === undefined) throw notFound(`running ${what}`, name, processes.keys());
    return found;
  });
}

/** An RDD that reads its parents one to one has their partitions, and is in their stage. */
export function checkOneToOne(graph: RddGraph, parents: readonly number[], partitions: number): void {
  const uneven = parents.map((id) => graph.rdd(id)).find((parent) => parent.partitions !== partitions);
  if (uneven)
    throw new BlockctlError(
      "conflict",
      `One to one needs equal partitions, but RDD ${uneven.id} has ${uneven.partitions}, not ${partitions}. Use --shuffle to change their number.`,
    );
  if (parents.some((parent) => graph.pipeline(parent).size >= MAX_PIPELINE))
    throw new BlockctlError(
      "conflict",
      `A stage can have at most ${MAX_PIPELINE} RDDs. Cut the lineage with --local-checkpoint or --shuffle.`,
    );
}

export function checkBroadcasts({ state: { broadcasts } }: RddGraph, ids: readonly number[]): void {
  const missing = ids.find((id) => !broadcasts.has(id));
  if (missing !== undefined)
    throw notFound(
      "broadcast",
      String(missing),
      Array.from(broadcasts.keys(), String),
      `Make it with: broadcast ${missing} --size 10m`,
    );
}

export function checkReplayable(app: Application, timed = false): void {
  const obstacle = obstacleToReplay(app, timed);
  if (obstacle) throw new BlockctlError("failed", describeObstacle(obstacle));
}

/** An empty survey would let `expect lostBlocks == 0` pass without having tested anything. */
export function checkHasUnits(cluster: Cluster, apps: readonly Application[], unit: Unit): void {
  if (unitsOf(cluster, apps, unit).length > 0) return;
  let advice = "";
  if (unit === "rack") advice = " Give executors one with --rack.";
  else if (cluster.apps.size > apps.length) advice = " Without --app, every application's are tried.";
  throw new BlockctlError("not-found", `There is no ${unit} to lose.${advice}`);
}

export function checkHadJob(app: Application, job: number): void {
  if (!hasHadJob(app, job)) throw notFound("job", String(job), Array.from(app.driver.status.jobs.byId.keys(), String));
}
