// What every search for findings has to go on.

import type { Application } from "../../cluster/cluster.ts";
import { tasksPerExecutor } from "../../cluster/executor-shape.ts";
import { placeOfJob } from "../places.ts";
import type { Original } from "../replay/original.ts";
import type { Action } from "./actions.ts";
import type { Whereabouts } from "./finding.ts";
import type { Program, StageRun } from "./program.ts";
import type { Trials } from "./trials.ts";

export interface Inquiry {
  readonly app: Application;
  readonly original: Original;
  readonly program: Program;
  readonly trials: Trials;
}

export function whereabouts({ app, original }: Inquiry, rdd: number | null, stages: readonly StageRun[]): Whereabouts {
  const jobs = new Map<Action, number>();
  for (const { action, job } of stages) if (!jobs.has(action)) jobs.set(action, job.job);
  const named = original.rdds.get(rdd ?? -1);
  return {
    rdd,
    subject: named ? { name: named.name, origin: named.origin } : null,
    actions: Array.from(jobs.values(), (job) => ({ job, place: placeOfJob(app.driver.status, job) })),
    stages: stages.flatMap(({ id }) => id ?? []),
  };
}

export const lastJobOf = ({ action, job }: StageRun): number => action.jobs.at(-1) ?? job.job;

/** How many tasks can run at once. */
export const slotsOf = ({ app, original: { fleet } }: Inquiry, executors = fleet.size): number =>
  executors * tasksPerExecutor(fleet.typical?.cores ?? 1, app.conf.taskCpus);
