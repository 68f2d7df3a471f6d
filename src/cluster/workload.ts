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

/** The delays of a real cluster that belong to no one task. */
export interface Pace {
  /** From the request for an executor to its registration. */
  readonly startupMs: number;
  /** What each executor's first tasks take extra, to load classes, in the order in which they got any. */
  readonly coldMs: readonly number[];
  /** The driver launches one task at a time. */
  readonly dispatchMs: number;
}

/** Time in which no task of a stage is launched, once this many have been. */
export interface StageDelay {
  readonly afterTasks: number;
  readonly ms: number;
}

/** What a logged job took beyond computing partitions and writing map outputs. */
export interface JobCosts {
  /** By partition, what a task of its last stage took for itself. */
  readonly timesMs: readonly number[];
  readonly stages: readonly { readonly stage: number; readonly rdd: number; readonly delays: readonly StageDelay[] }[];
  /** The driver's time after its last task. */
  readonly tailMs: number;
}

/** A replay keeps only the gaps between these times. They are null in what was saved in format 2. */
interface Timed {
  readonly atMs: number | null;
}

/** Null partitions are all of them. With `writes`, it only runs the map stage of that shuffle. */
export interface JobStep extends Timed {
  readonly step: "job";
  readonly job: number;
  readonly rdd: number;
  readonly partitions: readonly number[] | null;
  readonly writes: number | null;
  readonly costs: JobCosts | null;
}

/** `afterTasks` places an executor's coming or going within the latest job; null is after that job. */
export type FleetStep = Timed & { readonly afterTasks: number | null } & (
    | { readonly step: "add"; readonly executor: ExecutorPlan }
    | { readonly step: "lose"; readonly id: string; readonly graceful: boolean }
    /** The driver let it go for being idle. Only with `withBlocks` may it take cached blocks with it. */
    | { readonly step: "release"; readonly id: string; readonly withBlocks: boolean }
  );

/** A job runs on while the next steps are taken, up to the step that awaits it. */
export type WorkloadStep =
  | FleetStep
  | JobStep
  | (Timed & { readonly step: "await"; readonly job: number })
  /** Of a stretch of the driver's own work that no job follows. */
  | (Timed & { readonly step: "end" })
  | { readonly step: "shape"; readonly shape: RddShape }
  | { readonly step: "unpersist"; readonly rdd: number }
  | { readonly step: "remove-broadcast"; readonly id: number; readonly fromDriver: boolean }
  /** A table that Spark SQL broadcast for a join. */
  | { readonly step: "broadcast-table"; readonly size: number };

export const isFleetStep = (step: WorkloadStep): step is FleetStep => "afterTasks" in step;

export const isDeparture = (step: WorkloadStep): step is Exclude<FleetStep, { step: "add" }> =>
  step.step === "lose" || step.step === "release";

export const startsJob = (step: WorkloadStep): step is JobStep => step.step === "job";
