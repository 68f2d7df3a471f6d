// An RDD's ancestors, cut into the stages that a job on it has. Nothing here recurses, since a lineage can be very deep.
import type { Application } from "../cluster/cluster.ts";
import type { RddGraph } from "../cluster/scheduler/rdd-graph.ts";
import type { Rdd } from "../protocol/lineage.ts";
import { groupBy } from "../support/maps.ts";

export interface LineageRdd {
  readonly definition: Rdd;
  /** The parents that it reads through a shuffle. */
  readonly shuffled: readonly number[];
  /** As the driver lists them. */
  readonly cachedPartitions: number;
}

export interface LineageStage {
  /** The RDD that it ends in. */
  readonly rdd: number;
  /** The shuffle that it writes, or null for the result stage. */
  readonly shuffle: number | null;
  readonly partitions: number;
  /** Those of its map outputs that the driver has a place for. */
  readonly outputs: number | null;
  /** What a job would do with it now. `not-needed` lacks outputs, but whatever reads them is cached or skipped. */
  readonly next: "runs" | "skipped" | "not-needed";
  /** The id of the last stage of its kind that ended in this RDD, as far as the driver remembers. */
  readonly lastStage: number | null;
  /** Last first. An RDD that several stages compute is listed under the earliest. */
  readonly rdds: readonly number[];
}

export interface Lineage {
  /** In the order of their stages, so that each comes before its parents. */
  readonly rdds: readonly LineageRdd[];
  /** The result stage is first. */
  readonly stages: readonly LineageStage[];
  /** The local checkpoints that a job would read, and that have lost blocks. */
  readonly brokenCheckpoints: readonly number[];
}

export function lineageOf({ driver }: Application, target: number): Lineage {
  const { graph, directory, mapOutputs, status } = driver;
  const cachedOf = (id: number): number => directory.locations.group(id).size;
  const outputsOf = (shuffle: number): number =>
    [...mapOutputs.outputs(shuffle).values()].filter(({ location }) => location !== null).length;
  const isComplete = (shuffle: number): boolean => outputsOf(shuffle) >= graph.mapTasksOf(shuffle);
  const isCached = ({ id, level, partitions }: Rdd): boolean => level !== null && cachedOf(id) >= partitions;
  const { shuffles: needed, computed } = missingParts(graph, target, isCached, isComplete);
  const brokenCheckpoints = computed.filter((id) => graph.rdd(id).checkpoint === "cut");
  const lastStages = new Map(
    status.stages.attempts.map(({ rddId, wroteOutputs, stageId }) => [`${rddId} ${wroteOutputs}`, stageId]),
  );

  const order = parentsFirst(target, (id) => graph.allParents(graph.rdd(id)), new Set());
  const shuffles = new Set(order.flatMap((id) => graph.rdd(id).shuffles));
  const written = groupBy(shuffles, (shuffle) => graph.shuffle(shuffle).parent);
  const listed = new Set<number>();
  const stageOf = (rdd: number, shuffle: number | null): LineageStage => {
    const missing = shuffle === null || needed.has(shuffle) ? "runs" : "not-needed";
    return {
      rdd,
      shuffle,
      partitions: graph.rdd(rdd).partitions,
      outputs: shuffle === null ? null : outputsOf(shuffle),
      next: shuffle !== null && isComplete(shuffle) ? "skipped" : missing,
      lastStage: lastStages.get(`${rdd} ${shuffle !== null}`) ?? null,
      rdds: parentsFirst(rdd, (id) => graph.rdd(id).parents, listed).reverse(),
    };
  };
  const mapStages = order.flatMap((rdd) => (written.get(rdd) ?? []).map((shuffle) => stageOf(rdd, shuffle)));
  const stages = [...mapStages, stageOf(target, null)].reverse();
  const rdds = stages
    .flatMap((stage) => stage.rdds)
    .map((id) => ({
      definition: graph.rdd(id),
      shuffled: graph.shuffledParents(graph.rdd(id)),
      cachedPartitions: cachedOf(id),
    }));
  return { rdds, stages, brokenCheckpoints };
}

/** What a job would write and compute. Like the DAGScheduler, it does not look behind a fully cached RDD. */
function missingParts(
  graph: RddGraph,
  target: number,
  isCached: (rdd: Rdd) => boolean,
  isComplete: (shuffle: number) => boolean,
): { shuffles: Set<number>; computed: number[] } {
  const missing = new Set<number>();
  const reached = new Set([target]);
  for (const id of reached) {
    const rdd = graph.rdd(id);
    if (isCached(rdd)) continue;
    for (const parent of rdd.parents) reached.add(parent);
    for (const shuffle of rdd.shuffles.filter((each) => !isComplete(each))) {
      missing.add(shuffle);
      reached.add(graph.shuffle(shuffle).parent);
    }
  }
  return { shuffles: missing, computed: [...reached].filter((id) => !isCached(graph.rdd(id))) };
}

/** An RDD and those of its ancestors that are not yet in `seen`, each after all its parents. */
function parentsFirst(start: number, parentsOf: (id: number) => readonly number[], seen: Set<number>): number[] {
  const order: number[] = [];
  const stack = [{ id: start, opened: false }];
  for (let top; (top = stack.pop()); ) {
    if (top.opened) order.push(top.id);
    if (seen.has(top.id)) continue;
    seen.add(top.id);
    stack.push({ id: top.id, opened: true });
    for (const id of parentsOf(top.id).toReversed()) stack.push({ id, opened: false });
  }
  return order;
}
