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

/** `afterTasks` places an executor's coming or going within the job before it; null is after that job. */
export type WorkloadStep =
  | { readonly step: "shape"; readonly shape: RddShape }
  | { readonly step: "unpersist"; readonly rdd: number }
  | { readonly step: "remove-broadcast"; readonly id: number; readonly fromDriver: boolean }
  | { readonly step: "job"; readonly rdd: number; partitions: number[] | null; writes: number | null }
  | { readonly step: "add"; readonly executor: ExecutorPlan; readonly afterTasks: number | null }
  | { readonly step: "lose"; readonly id: string; readonly afterTasks: number | null; graceful: boolean };
