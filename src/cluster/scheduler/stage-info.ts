import type { StageInfo } from "../../protocol/listener.ts";
import type { Stage } from "./job.ts";
import type { RddGraph } from "./rdd-graph.ts";

/** StageInfo.fromStage: a stage as listeners hear of it. */
export function stageInfoOf(graph: RddGraph, stage: Stage, numTasks: number): StageInfo {
  const rddInfos = Array.from(
    graph.pipeline(stage.rdd).values(),
    ({ id, name, partitions, level, parents, shuffles }) => ({
      id,
      name: name ?? "",
      parentIds: [...parents, ...shuffles.map((shuffle) => graph.shuffle(shuffle).parent)],
      partitions,
      level,
      callSite: null,
      scope: null,
      tableName: null,
      query: null,
    }),
  );
  return {
    stageId: stage.id,
    attempt: stage.latestAttempt,
    name: null,
    numTasks,
    parentIds: stage.parents.map(({ id }) => id),
    rddInfos,
  };
}
