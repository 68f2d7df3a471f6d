// Rebuilds the RDD graph from stages. A log names neither shuffles nor the kind of a dependency.

import type { RddShape } from "../../cluster/workload.ts";
import type { Dependency } from "../../protocol/lineage.ts";
import type { RddInfo } from "../../protocol/listener.ts";
import { READS_TABLE } from "../../protocol/plan.ts";
import type { JobPlan, PlannedStage, StageData } from "../../status/stage-table.ts";
import { pushTo, sameItems } from "../../support/maps.ts";
import type { Milestone } from "./milestones.ts";

export interface LoggedRdd {
  readonly id: number;
  readonly name: string;
  readonly partitions: number;
}

/** An RDD with its narrow ancestors, as the tasks of one stage attempt saw them. */
export interface RddNode extends LoggedRdd, Pick<RddShape, "level" | "dependency" | "shuffles"> {
  readonly parents: readonly RddNode[];
  /** Whether its tasks report the bytes that they read from outside Spark. */
  readonly readsFiles: boolean;
  /** Whether it or an ancestor is persisted. */
  readonly caches: boolean;
}

export interface LoggedShuffle {
  readonly id: number;
  readonly parent: number;
  /** The RDD that reads it. Adaptive execution runs a map stage before there is one. */
  child: number | undefined;
}

export interface LoggedStage {
  readonly data: StageData;
  readonly top: RddNode;
  readonly writes: number | undefined;
}

export interface Reshape {
  readonly type: "reshape";
  readonly seq: number;
  readonly shape: RddShape;
}

export interface Lineage {
  readonly rdds: ReadonlyMap<number, LoggedRdd>;
  readonly shuffles: readonly LoggedShuffle[];
  /** The RDDs that hold Spark SQL's cached tables. */
  readonly tables: ReadonlySet<number>;
  /** Each time that an RDD is first seen with parents, or is persisted, unpersisted or checkpointed. */
  readonly reshapes: readonly Reshape[];
  readonly stages: ReadonlyMap<StageData, LoggedStage>;
  /** The shuffle of each job that only runs a map stage. */
  readonly mapStageJobs: ReadonlyMap<number, number>;
}

/** The shuffles that a stage ending in this RDD may read. */
export function shufflesReadBy(top: RddNode): number[] {
  const reached = new Set([top]);
  for (const { parents } of reached) for (const parent of parents) reached.add(parent);
  return [...reached].flatMap(({ shuffles }) => shuffles);
}

export const bareShape = (id: number): RddShape => ({
  id,
  level: null,
  parents: [],
  dependency: "one-to-one",
  shuffles: [],
  checkpoint: "none",
});

const sameShape = (a: RddShape, b: RddShape): boolean =>
  a.level === b.level &&
  a.dependency === b.dependency &&
  a.checkpoint === b.checkpoint &&
  sameItems(a.parents, b.parents) &&
  sameItems(a.shuffles, b.shuffles);

export function inferLineage(milestones: readonly Milestone[], onStep: () => void): Lineage {
  const graph = new Graph();
  for (const each of milestones) {
    onStep();
    if (each.type === "job-started") graph.addJob(each.plan);
    else if (each.type === "unpersist") graph.unpersist(each.seq, each.rddId);
    else if (each.type === "stage-submitted") graph.addStage(each.stage);
  }
  return graph;
}

/** By the counts of partitions, since a program may rename an RDD. Only a 2 × 2 or a 1 × 1 product needs the name. */
function dependencyOf({ name, partitions }: LoggedRdd, parents: readonly LoggedRdd[]): Dependency {
  const counts = parents.map((parent) => parent.partitions);
  const isProduct = counts.length === 2 && counts.reduce((a, b) => a * b) === partitions;
  if (isProduct && name === "CartesianRDD") return "cartesian";
  if (counts.every((count) => count === partitions)) return "one-to-one";
  if (counts.reduce((a, b) => a + b) === partitions) return "union";
  return isProduct ? "cartesian" : "coalesce";
}

/** These can read one parent through a shuffle while the same stage also has it as a narrow ancestor. */
const READS_SHUFFLES = /^(Shuffled|CoGrouped|Subtracted)/;

class Graph implements Lineage {
  readonly rdds = new Map<number, RddInfo>();
  readonly shuffles: LoggedShuffle[] = [];
  readonly tables = new Set<number>();
  readonly reshapes: Reshape[] = [];
  readonly stages = new Map<StageData, LoggedStage>();
  readonly mapStageJobs = new Map<number, number>();
  private readonly shapes = new Map<number, RddShape>();
  private readonly sources = new Set<number>();
  private readonly shufflesByParent = new Map<number, LoggedShuffle[]>();
  /** By stage id. */
  private readonly written = new Map<number, number>();
  /** Stages share these until some RDD changes. */
  private readonly nodes = new Map<number, RddNode>();

  addJob({ seq, stages, rddInfos }: JobPlan): void {
    for (const info of rddInfos) {
      const known = this.rdds.get(info.id);
      if (known === undefined && info.parentIds.length === 0 && info.name !== "ParallelCollectionRDD")
        this.sources.add(info.id);
      if (READS_TABLE.test(info.scope ?? "")) for (const parent of info.parentIds) this.tables.add(parent);
      const isResized = known !== undefined && known.partitions !== info.partitions;
      this.rdds.set(info.id, isResized ? { ...info, partitions: known.partitions } : info);
    }
    const byId = new Map(stages.map((stage) => [stage.stageId, stage]));
    // Spark numbers shuffles as the RDDs that read them are made.
    for (const stage of stages.toSorted((a, b) => (a.rddIds[0] ?? 0) - (b.rddIds[0] ?? 0))) {
      const unmatched = stage.parentIds.toSorted((a, b) => a - b).flatMap((id) => byId.get(id) ?? []);
      const inStage = new Set(stage.rddIds);
      for (const id of stage.rddIds.toSorted((a, b) => a - b))
        this.reshape(seq, this.shapeIn(inStage, unmatched, this.rdd(id)));
    }
  }

  addStage(data: StageData): void {
    if (!this.rdds.has(data.rddId)) return;
    if (data.wroteOutputs && !this.written.has(data.stageId)) {
      const unread = this.shufflesByParent.get(data.rddId)?.find(({ child }) => child === undefined);
      const { id } = unread ?? this.newShuffle(data.rddId);
      this.written.set(data.stageId, id);
      this.mapStageJobs.set(data.jobId, id);
    }
    this.stages.set(data, { data, top: this.nodeOf(data.rddId), writes: this.written.get(data.stageId) });
  }

  unpersist(seq: number, id: number): void {
    const { parents, dependency, shuffles, checkpoint } = this.shape(id);
    this.reshape(seq, { id, level: null, parents, dependency, shuffles, checkpoint });
  }

  private reshape(seq: number, shape: RddShape): void {
    if (sameShape(shape, this.shape(shape.id))) return;
    this.shapes.set(shape.id, shape);
    this.reshapes.push({ type: "reshape", seq, shape });
    this.nodes.clear();
  }

  private rdd(id: number): RddInfo {
    return this.rdds.get(id) as RddInfo;
  }

  private shape(id: number): RddShape {
    return this.shapes.get(id) ?? bareShape(id);
  }

  /** `unmatched` are the stage's parents that no RDD has been found to read yet. */
  private shapeIn(inStage: ReadonlySet<number>, unmatched: PlannedStage[], info: RddInfo): RddShape {
    const parents: number[] = [];
    const shuffles: number[] = [];
    for (const id of info.parentIds.filter((parent) => parent < info.id && this.rdds.has(parent))) {
      const writer = unmatched.find(({ rddIds }) => rddIds[0] === id);
      const isShuffle = !inStage.has(id) || (writer !== undefined && READS_SHUFFLES.test(info.name));
      if (!isShuffle) {
        parents.push(id);
        continue;
      }
      const shuffle = this.shuffleInto(info, id, shuffles);
      shuffles.push(shuffle);
      if (writer === undefined) continue;
      unmatched.splice(unmatched.indexOf(writer), 1);
      this.written.set(writer.stageId, shuffle);
    }
    // A checkpoint replaces an RDD's parents with one that is younger than it.
    const isCut = info.parentIds.some(
      (id) => id > info.id && inStage.has(id) && this.rdd(id).name === "LocalCheckpointRDD",
    );
    const dependency = dependencyOf(
      info,
      parents.map((id) => this.rdd(id)),
    );
    return { id: info.id, level: info.level, parents, dependency, shuffles, checkpoint: isCut ? "cut" : "none" };
  }

  /** Spark SQL reads one exchange through as many RDDs as it likes. */
  private shuffleInto(child: RddInfo, parent: number, taken: readonly number[]): number {
    const fits = (shuffle: LoggedShuffle): boolean =>
      child.name === "ShuffledRowRDD" || (!taken.includes(shuffle.id) && (shuffle.child ?? child.id) === child.id);
    const shuffle = this.shufflesByParent.get(parent)?.find(fits) ?? this.newShuffle(parent);
    shuffle.child ??= child.id;
    return shuffle.id;
  }

  private newShuffle(parent: number): LoggedShuffle {
    const shuffle = { id: this.shuffles.length, parent, child: undefined };
    this.shuffles.push(shuffle);
    pushTo(this.shufflesByParent, parent, shuffle);
    return shuffle;
  }

  /** Parents are older than their children, so making them in order of id needs no recursion. */
  private nodeOf(top: number): RddNode {
    const { nodes } = this;
    const reached = new Set([top]);
    for (const id of reached) if (!nodes.has(id)) for (const parent of this.shape(id).parents) reached.add(parent);
    for (const id of [...reached].filter((each) => !nodes.has(each)).sort((a, b) => a - b)) {
      const { name, partitions } = this.rdd(id);
      const { level, dependency, shuffles, parents: parentIds } = this.shape(id);
      const parents = parentIds.map((parent) => nodes.get(parent) as RddNode);
      const caches = level !== null || parents.some((parent) => parent.caches);
      nodes.set(id, {
        id,
        name,
        partitions,
        level,
        dependency,
        shuffles,
        parents,
        readsFiles: this.sources.has(id),
        caches,
      });
    }
    return nodes.get(top) as RddNode;
  }
}
