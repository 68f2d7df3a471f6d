import type { StageInfo } from "../../protocol/listener.ts";
import type { Stage } from "./job.ts";
import type { RddGraph } from "./rdd-graph.ts";

/** StageInfo.fromStage: a stage as listeners hear of it. */
export function stageInfoOf(graph: RddGraph, stage: Stage, numTasks: number, submissionTime: number | null): StageInfo {
  const rddInfos = Array.from(graph.pipeline(stage.rdd).values(), (rdd) => ({
    id: rdd.id,
    name: rdd.name ?? "",
    parentIds: graph.allParents(rdd),
    partitions: rdd.partitions,
    level: rdd.level,
    callSite: null,
    scope: null,
    tableName: null,
    query: null,
  }));
  return {
    stageId: stage.id,
    attempt: stage.latestAttempt,
    name: null,
    numTasks,
    submissionTime,
    completionTime: null,
    parentIds: stage.parents.map(({ id }) => id),
    rddInfos,
  };
}

/** A stage as a new job lists it. Its RDDs are as they are now, since one may have been persisted since it ran. */
export function plannedInfoOf(graph: RddGraph, stage: Stage): StageInfo {
  const { latestInfo: latest, writes, rdd, pending } = stage;
  if (latest === undefined) return stageInfoOf(graph, stage, writes ? graph.rdd(rdd).partitions : pending.size, null);
  return {
    ...stageInfoOf(graph, stage, latest.numTasks, latest.submissionTime),
    completionTime: latest.completionTime,
  };
}
