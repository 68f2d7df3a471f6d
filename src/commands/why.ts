// Why something is as it is.

import { whyBlock, whyExecutor } from "../analysis/why.ts";
import { eventsOfApp, standingOf } from "../analysis/why-app.ts";
import { whyJob } from "../analysis/why-job.ts";
import { whyRdd } from "../analysis/why-rdd.ts";
import { eventsOfWorker, isWorker, workerStandingOf } from "../analysis/why-worker.ts";
import { isBlockId } from "../protocol/block-id.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { BlockctlError } from "../support/errors.ts";
import { blockHistoryResult, executorHistoryResult, showWhy } from "../views/history.ts";
import { jobAccountResult, rddAccountResult } from "../views/stages.ts";
import { appStandingResult, workerStandingResult } from "../views/standing.ts";
import { defineCommand, required } from "./define/command.ts";
import { type Context, notFound } from "./define/context.ts";
import * as kind from "./define/kinds.ts";

function aboutJob({ app }: Context, id: number) {
  const { byId } = app.driver.status.jobs;
  if (!byId.has(id)) throw notFound("job", String(id), Array.from(byId.keys(), String));
  return jobAccountResult(whyJob(app, id));
}

function aboutRdd({ cluster, app }: Context, id: number) {
  const { graph } = app.driver;
  const account = whyRdd(cluster, app, id);
  if (!account.definition && !account.cached && account.events.length === 0)
    throw notFound("RDD", String(id), Array.from(graph.rdds.keys(), String));
  return rddAccountResult(account, graph);
}

function aboutNamed(context: Context, id: string) {
  const { cluster } = context;
  if (cluster.masters.has(id))
    throw new BlockctlError("not-found", `why takes no master. For ${id}, see: master-state`, { word: id });
  if (isWorker(cluster, id)) return workerStandingResult(workerStandingOf(cluster, id), eventsOfWorker(cluster, id));
  const { app } = context;
  if (id === DRIVER || app.executors.has(id) || app.departed.has(id))
    return executorHistoryResult(whyExecutor(cluster, app, id));
  const named = cluster.apps.get(id);
  if (named) return appStandingResult(standingOf(cluster, named), eventsOfApp(cluster, named));
  if (isBlockId(id)) return blockHistoryResult(whyBlock(cluster, app, id));
  const known = [...app.executors.keys(), ...cluster.apps.keys(), ...cluster.workers.keys()];
  throw notFound("executor, application or worker", id, known);
}

export const why = defineCommand({
  name: "why",
  summary: "Tell how a block, an RDD or an executor came to be as it is, where a job's time went, or what is awaited.",
  details:
    "For an application or a worker, waitingFor is cores, memory, limit, master or null. It is null for an application that has executors, no queued task and as much as it named.",
  args: { subject: required(kind.subject, "A block, rdd:N, job:N, an executor, an application or a worker") },
  examples: ["why rdd_1_0", "why rdd:1", "why e1"],
  effect: "view",
  run({ subject }, context) {
    const historyCut = context.cluster.journal.forgotten > 0;
    if (typeof subject === "string") return { ...aboutNamed(context, subject), historyCut };
    return { ...(subject.numbered === "job" ? aboutJob : aboutRdd)(context, subject.id), historyCut };
  },
  show: showWhy,
});
