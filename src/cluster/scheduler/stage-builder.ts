import type { NextIds } from "../driver.ts";
import { type Job, Stage } from "./job.ts";
import type { RddGraph } from "./rdd-graph.ts";

/** Cuts a job's lineage into stages at its shuffles, and numbers them as Spark does, since numbers decide turns. */
export class StageBuilder {
  /** The map stages of the running jobs, by shuffle. */
  readonly mapStages = new Map<number, Stage>();

  constructor(
    private readonly graph: RddGraph,
    private readonly nextIds: NextIds,
  ) {}

  /** Returns the result stage. */
  build(job: Job): Stage {
    const result = this.create(job.rdd, null);
    job.stages.add(result);
    for (const stage of job.stages) {
      stage.jobs.add(job);
      for (const parent of stage.parents) job.stages.add(parent);
    }
    return result;
  }

  /** Returns the stages that no other job needs. */
  release(job: Job): Stage[] {
    const unneeded = [...job.stages].filter(({ jobs }) => jobs.delete(job) && jobs.size === 0);
    for (const { writes } of unneeded) if (writes) this.mapStages.delete(writes.id);
    return unneeded;
  }

  private create(rdd: number, shuffleId: number | null): Stage {
    const parents = this.graph.shufflesReadBy(rdd).map((id) => this.mapStage(id));
    const stage = new Stage(
      this.nextIds.stage++,
      rdd,
      shuffleId === null ? null : this.graph.shuffle(shuffleId),
      parents,
    );
    if (shuffleId !== null) this.mapStages.set(shuffleId, stage);
    return stage;
  }

  /** getOrCreateShuffleMapStage. The oldest ancestors are made first, which keeps the recursion shallow. */
  private mapStage(shuffleId: number): Stage {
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
    for (const id of missing.reverse()) if (!this.mapStages.has(id)) this.create(graph.shuffle(id).parent, id);
    return this.create(graph.shuffle(shuffleId).parent, shuffleId);
  }
}
