import { groupBy } from "../../support/maps.ts";
import type { NextIds } from "../driver.ts";
import { type Job, Stage } from "./job.ts";
import type { RddGraph } from "./rdd-graph.ts";

/** Cuts a job's lineage into stages at its shuffles, and numbers them as Spark does, since numbers decide turns. */
export class StageBuilder {
  /** The map stages of the running jobs, by shuffle. */
  private readonly mapStages = new Map<number, Stage>();

  constructor(
    private readonly graph: RddGraph,
    private readonly nextIds: NextIds,
  ) {}

  /** Spark numbers sibling stages in the order of a HashSet, which only a log can tell. `order` has the RDDs that they end in. */
  resultStage(rdd: number, jobId: number, order: readonly number[] = []): Stage {
    const { graph } = this;
    const ancestors = new Set(order.length > 2 ? graph.shufflesReadBy(rdd) : []);
    for (const id of ancestors) for (const each of graph.shufflesReadBy(graph.shuffle(id).parent)) ancestors.add(each);
    const byParent = groupBy(ancestors, (id) => graph.shuffle(id).parent);
    for (const id of order.flatMap((parent) => byParent.get(parent) ?? [])) this.mapStage(id, jobId);
    return this.create(rdd, null, jobId);
  }

  /** updateJobIdStageIdMaps: a job has its final stage and every ancestor of it, needed or not. */
  enlist(job: Job): void {
    job.stages.add(job.finalStage);
    for (const stage of job.stages) {
      stage.jobs.add(job);
      for (const parent of stage.parents) job.stages.add(parent);
    }
  }

  /** Returns the stages that no other job needs. */
  release(job: Job): Stage[] {
    const unneeded = [...job.stages].filter(({ jobs }) => jobs.delete(job) && jobs.size === 0);
    for (const { writes } of unneeded) if (writes) this.mapStages.delete(writes.id);
    return unneeded;
  }

  /** getOrCreateShuffleMapStage. The oldest ancestors are made first, which keeps the recursion shallow. */
  mapStage(shuffleId: number, jobId: number): Stage {
    const known = this.mapStages.get(shuffleId);
    if (known) return known;
    const { graph } = this;
    const missing: number[] = [];
    const visited = new Set<number>();
    for (let toVisit = [shuffleId], next; (next = toVisit.pop()) !== undefined; visited.add(next)) {
      const unmade = visited.has(next)
        ? []
        : graph.shufflesReadBy(graph.shuffle(next).parent).filter((id) => !this.mapStages.has(id));
      missing.push(...unmade);
      toVisit.push(...unmade);
    }
    for (const id of missing.reverse()) if (!this.mapStages.has(id)) this.create(graph.shuffle(id).parent, id, jobId);
    return this.create(graph.shuffle(shuffleId).parent, shuffleId, jobId);
  }

  private create(rdd: number, shuffleId: number | null, jobId: number): Stage {
    const parents = this.graph.shufflesReadBy(rdd).map((id) => this.mapStage(id, jobId));
    const writes = shuffleId === null ? null : this.graph.shuffle(shuffleId);
    const stage = new Stage(this.nextIds.stage++, rdd, writes, parents, jobId);
    if (shuffleId !== null) this.mapStages.set(shuffleId, stage);
    return stage;
  }
}
