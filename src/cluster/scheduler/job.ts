// Jobs and stages live only while a command waits for them, so no snapshot ever holds one.

import type { PartitionUse, Shuffle, TaskBinary } from "../../protocol/lineage.ts";
import { Future } from "../../support/future.ts";
import type { JobSummary } from "./job-log.ts";
import type { RddGraph } from "./rdd-graph.ts";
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

/** The row for an RDD, made if need be. */
function rowFor<Row>(index: Map<string | number, Row>, rows: Row[], key: string | number, make: () => Row): Row {
  let row = index.get(key);
  if (row === undefined) {
    row = make();
    index.set(key, row);
    rows.push(row);
  }
  return row;
}

export class Job extends Future<JobSummary> {
  readonly stages = new Set<Stage>();
  readonly launched = new Set<Stage>();
  /** Whether it only stores the partitions that another job's local checkpoint lacks. */
  fillsCheckpoint = false;
  /** Such a job, for which this one's action is waiting. */
  followUp: Job | undefined = undefined;
  private readonly computed = new Map<number, JobSummary["computed"][number]>();
  private readonly read = new Map<number, JobSummary["read"][number]>();
  private readonly recomputed = new Map<string, JobSummary["recomputed"][number]>();

  constructor(
    readonly summary: JobSummary,
    readonly cause: string,
    private readonly explainWait: (job: Job) => string,
  ) {
    super();
  }

  override get awaited(): string {
    return this.explainWait(this.followUp ?? this);
  }

  get ended(): boolean {
    return this.summary.status !== "RUNNING";
  }

  /** Adds what one task did to the summary. */
  tally(uses: readonly PartitionUse[], binary: TaskBinary, graph: RddGraph): void {
    const { summary } = this;
    for (const each of uses) {
      const { rdd, use } = each;
      if (use !== "computed" && use !== "refused") {
        rowFor(this.read, summary.read, rdd, () => ({ rdd, memory: 0, disk: 0, remote: 0 }))[use]++;
        continue;
      }
      rowFor(this.computed, summary.computed, rdd, () => ({ rdd, partitions: 0 })).partitions++;
      const persisted = typeof binary.rdds.get(rdd)?.level === "number";
      const cause = graph.computed(each, persisted);
      if (cause === undefined) continue;
      rowFor(this.recomputed, summary.recomputed, `${rdd} ${cause}`, () => ({ rdd, cause, partitions: 0 }))
        .partitions++;
      if (persisted && cause !== "not-persisted") summary.recomputedPartitions++;
    }
  }
}
