// What `advise` suggests.

import type { Figure } from "../evidence.ts";

export type FindingKind =
  | "unused-cache"
  | "missing-cache"
  | "early-unpersist"
  | "late-unpersist"
  | "cache-too-small"
  | "task-spill"
  | "idle-executors"
  | "too-few-tasks"
  | "straggler"
  | "executor-losses";

/** What a replay with the change made saves, against one without it. */
export interface Saving {
  readonly savesMs: Figure;
  readonly savesExecutorMs: Figure;
  readonly savesBytes: Figure;
  /** Whether the log can show only that it saves no more than this. */
  readonly isUpperBound: boolean;
}

export interface Finding extends Saving {
  readonly kind: FindingKind;
  readonly rdd: number | null;
}
