// What `advise` suggests.

import type { Rdd } from "../../protocol/lineage.ts";
import type { Place } from "../../protocol/place.ts";
import type { Operation } from "../../protocol/plan.ts";
import type { Figure } from "../evidence.ts";

/** What a replay with the change made saves, against one without it. */
export interface Saving {
  /** Below 0 if the run takes longer, for the sake of another saving. */
  readonly savesMs: Figure;
  readonly savesExecutorMs: Figure;
  readonly savesBytes: Figure;
  /** Whether the log can show only that it saves no more than this. */
  readonly isUpperBound: boolean;
}

export const UNKNOWN_SAVING: Saving = { savesMs: null, savesExecutorMs: null, savesBytes: null, isUpperBound: false };

export type Work = Pick<Operation, "operator" | "sources" | "names">;

/** What is amiss, with the facts that its kind has. */
export type Mistake =
  | { readonly kind: "unused-cache" }
  /** With `isFused`, only the source is known to be shared: PySpark makes one RDD of all the maps after it. */
  | { readonly kind: "missing-cache"; readonly work: Work | null; readonly isFused: boolean }
  /** `afterJob` is the last that needs it. */
  | { readonly kind: "early-unpersist" | "late-unpersist"; readonly afterJob: number }
  /** With `isInferred`, the counts are the model's, and the log cannot show them. */
  | {
      readonly kind: "cache-too-small";
      readonly isInferred: boolean;
      readonly recomputedPartitions: number;
      readonly spilledBlocks: number;
    }
  | { readonly kind: "task-spill" }
  /** `executors` is null if the change is to switch on dynamic allocation. */
  | { readonly kind: "idle-executors"; readonly executors: number | null; readonly isDynamic: boolean }
  | { readonly kind: "too-few-tasks"; readonly tasks: number; readonly slots: number }
  | { readonly kind: "straggler"; readonly longestMs: number; readonly medianMs: number }
  | { readonly kind: "executor-losses"; readonly executors: readonly string[]; readonly reason: string | null };

export interface Whereabouts {
  readonly rdd: number | null;
  /** The RDD's names. */
  readonly subject: Pick<Rdd, "name" | "origin"> | null;
  /** One for each action that is concerned. */
  readonly actions: readonly { readonly job: number; readonly place: Place }[];
  /** Under the log's ids. */
  readonly stages: readonly number[];
}

export type Finding = Mistake & Whereabouts & Saving;

/** A finding that has yet to be tried. */
export interface Candidate {
  /** About the most time that it could save, to decide which are worth a replay. Null if it stands without one. */
  readonly promiseMs: Figure;
  /** Undefined if it saves nothing that matters. */
  attempt(): Finding | undefined;
}
