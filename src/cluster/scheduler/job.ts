// Jobs and stages live only while a command waits for them, so no snapshot ever holds one.

import type { Cause, Shuffle } from "../../protocol/lineage.ts";
import type { StageInfo } from "../../protocol/listener.ts";
import type { Trigger } from "../../protocol/trigger.ts";
import type { JobSummary } from "../../status/job-table.ts";
import { Future } from "../../support/future.ts";

export class Stage {
  readonly jobs = new Set<Job>();
  /** The partitions that its current attempt, or for a result stage its job, still needs. */
  pending = new Set<number>();
  latestAttempt = 0;
  /** As its latest attempt was submitted, or has ended. */
  latestInfo: StageInfo | undefined = undefined;
  /** Attempts that have ended in a fetch failure since the last that succeeded. */
  readonly failedAttempts = new Set<number>();
  /** Why a partition's task has to run again. */
  readonly reruns = new Map<number, Cause>();
  private nextAttempt = 0;

  constructor(
    readonly id: number,
    readonly rdd: number,
    /** Null for a result stage. */
    readonly writes: Shuffle | null,
    readonly parents: readonly Stage[],
    readonly firstJobId: number,
  ) {}

  /** The oldest job that needs it, whose turn it takes. Undefined once the scheduler has forgotten it. */
  get job(): Job | undefined {
    return this.jobs.values().next().value;
  }

  makeNewAttempt(): number {
    this.latestAttempt = this.nextAttempt++;
    return this.latestAttempt;
  }

  /** Attempt 0 then stays on record as the skipped one. */
  increaseAttemptIdOnFirstSkip(): void {
    this.nextAttempt = Math.max(this.nextAttempt, 1);
  }
}

export class Job extends Future<JobSummary> {
  readonly stages = new Set<Stage>();
  ended = false;
  /** The job that stores what this one's local checkpoint lacks, and for which its action is waiting. */
  followUp: Job | undefined = undefined;

  constructor(
    readonly id: number,
    /** A result stage, or the map stage of a job that only writes a shuffle. */
    readonly finalStage: Stage,
    readonly cause: Trigger,
    private readonly explainWait: (job: Job) => string,
  ) {
    super();
  }

  override get awaited(): string {
    return this.followUp?.awaited ?? this.explainWait(this);
  }
}
