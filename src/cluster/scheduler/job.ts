// Jobs and stages live only while a command waits for them, so no snapshot ever holds one.

import type { Shuffle } from "../../protocol/lineage.ts";
import type { Trigger } from "../../protocol/trigger.ts";
import type { JobSummary } from "../../status/job-table.ts";
import { Future } from "../../support/future.ts";
import type { TaskSetManager } from "./task-set-manager.ts";

export class Stage {
  status: "idle" | "waiting" | "running" | "failed" = "idle";
  readonly jobs = new Set<Job>();
  /** The partitions that its current attempt, or for a result stage its job, still needs. */
  pending = new Set<number>();
  attempts = 0;
  /** Attempts that have ended in a fetch failure since the last that succeeded. */
  failures = 0;
  taskSet: TaskSetManager | undefined = undefined;

  constructor(
    readonly id: number,
    readonly rdd: number,
    /** Null for a job's result stage. */
    readonly writes: Shuffle | null,
    readonly parents: readonly Stage[],
  ) {}

  /** The oldest job that needs it, whose turn it takes. */
  get job(): Job | undefined {
    return this.jobs.values().next().value;
  }
}

export class Job extends Future<JobSummary> {
  readonly stages = new Set<Stage>();
  ended = false;
  /** Whether it only stores the partitions that another job's local checkpoint lacks. */
  fillsCheckpoint = false;
  /** Such a job, for which this one's action is waiting. */
  followUp: Job | undefined = undefined;

  constructor(
    readonly id: number,
    readonly rdd: number,
    readonly cause: Trigger,
    private readonly explainWait: (job: Job) => string,
  ) {
    super();
  }

  override get awaited(): string {
    return this.explainWait(this.followUp ?? this);
  }
}
