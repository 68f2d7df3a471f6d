// The steps of an application, which `replay` runs again.
import type { Rdd } from "../protocol/lineage.ts";

/** The part of an RDD's definition that can change while an application runs. */
export type RddShape = Pick<Rdd, "id" | "level" | "parents" | "dependency" | "shuffles" | "checkpoint">;

export interface ExecutorPlan {
  readonly id: string;
  readonly host: string;
  readonly port: number;
  readonly cores: number;
  readonly onHeap: number;
  readonly offHeap: number;
}

/** Null partitions are all of them. With `writes`, it only runs the map stage of that shuffle. */
export interface JobStep {
  readonly rdd: number;
  readonly partitions: readonly number[] | null;
  readonly writes: number | null;
}

/** `afterTasks` places an executor's coming or going within the job before it; null is after that job. */
export type FleetStep = { readonly afterTasks: number | null } & (
  | { readonly step: "add"; readonly executor: ExecutorPlan }
  | { readonly step: "lose"; readonly id: string; readonly graceful: boolean }
  /** The driver let it go for being idle. Only with `withBlocks` may it take cached blocks with it. */
  | { readonly step: "release"; readonly id: string; readonly withBlocks: boolean }
);

export type WorkloadStep =
  | FleetStep
  | { readonly step: "shape"; readonly shape: RddShape }
  | { readonly step: "unpersist"; readonly rdd: number }
  | { readonly step: "remove-broadcast"; readonly id: number; readonly fromDriver: boolean }
  /** A table that Spark SQL broadcast for a join. */
  | { readonly step: "broadcast-table"; readonly size: number }
  | ({ readonly step: "job" } & JobStep)
  /** A job that others run beside, until the step that awaits it. */
  | ({ readonly step: "start-job"; readonly id: number } & JobStep)
  | { readonly step: "await-job"; readonly id: number };

export const isFleetStep = (step: WorkloadStep): step is FleetStep => "afterTasks" in step;

export const isDeparture = (step: WorkloadStep): step is Exclude<FleetStep, { step: "add" }> =>
  step.step === "lose" || step.step === "release";

export const startsJob = ({ step }: WorkloadStep): boolean => step === "job" || step === "start-job";
