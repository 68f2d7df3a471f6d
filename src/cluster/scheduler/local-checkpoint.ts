import { rddBlockId } from "../../protocol/block-id.ts";
import type { Rdd } from "../../protocol/lineage.ts";
import type { JobSummary } from "../../status/job-table.ts";
import type { Driver } from "../driver.ts";
import type { Job } from "./job.ts";

/** LocalRDDCheckpointData.doCheckpoint: before an action returns, a further job stores what no executor has. */
export function checkpointAndReturn(
  driver: Driver,
  job: Job,
  summary: JobSummary,
  marked: readonly Rdd[] = driver.graph.markedCheckpoints(job.finalStage.rdd),
): void {
  const { dag, directory, env, graph, platform } = driver;
  for (const [index, { id, partitions, level }] of marked.entries()) {
    const missing = [...Array(partitions).keys()].filter(
      (partition) => directory.locations.of(rddBlockId(id, partition)).length === 0,
    );
    if (level === null || missing.length === 0) continue;
    const filling = env.network.because(job.cause, () => dag.submitJob(id, missing));
    job.followUp = filling;
    return filling.whenDone({
      wake: () =>
        filling.failure
          ? job.fail(filling.failure)
          : checkpointAndReturn(driver, job, summary, marked.slice(index + 1)),
    });
  }
  for (const { id } of graph.cutCheckpoints(job.finalStage.rdd))
    platform.journal.record(env, { type: "checkpointed", rddId: id });
  job.resolve(summary);
}
