// What a replay runs: an application's RDDs, steps and settings, apart from the cluster that they came from.

import type { Application } from "../../cluster/cluster.ts";
import type { Conditions } from "../../cluster/conditions.ts";
import type { GraphState } from "../../cluster/scheduler/rdd-graph.ts";
import type { Pace, WorkloadStep } from "../../cluster/workload.ts";
import type { Rdd, Shuffle } from "../../protocol/lineage.ts";
import type { SettingValues } from "../../protocol/settings.ts";
import { conditionsOf } from "../imported.ts";
import { type Fleet, fleetOf, stepsOf } from "../workload.ts";

export interface Original {
  readonly settings: SettingValues;
  readonly rdds: ReadonlyMap<number, Rdd>;
  readonly shuffles: ReadonlyMap<number, Shuffle>;
  readonly broadcasts: GraphState["broadcasts"];
  readonly paging: Conditions["paging"] | undefined;
  readonly steps: readonly WorkloadStep[];
  readonly fleet: Fleet;
  readonly isOfLog: boolean;
  /** Null for a scripted application, whose driver and executors take no time of their own. */
  readonly pace: Pace | null;
  /** False if an earlier release saved some of its jobs, without their times. */
  readonly hasTimes: boolean;
}

/** `stepCount` leaves out what was run after an import. */
export function originalOf(app: Application, settings: SettingValues, stepCount?: number): Original {
  const { rdds, shuffles, broadcasts } = app.driver.graph.state;
  const steps = stepsOf(app, stepCount);
  const conditions = conditionsOf(app);
  return {
    settings,
    rdds: rdds.read,
    shuffles: shuffles.read,
    broadcasts,
    paging: conditions?.paging,
    steps,
    fleet: fleetOf(steps),
    isOfLog: app.imported !== null,
    pace: conditions?.pace ?? null,
    hasTimes: steps.every((step) => step.step !== "job" || step.atMs !== null),
  };
}
