// What a replay comes to.

import type { Application, Cluster } from "../../cluster/cluster.ts";
import type { Happening } from "../../cluster/happenings.ts";
import { isRdd, ownerOf } from "../../protocol/block-id.ts";
import type { JobSummary } from "../../status/job-table.ts";
import { getOrInsert } from "../../support/maps.ts";
import type { Usage } from "./fleet.ts";

export interface JobTimes {
  /** The original's id. */
  readonly job: number;
  readonly startMs: number;
  endMs: number;
}

export interface Outcome extends Usage {
  durationMs: number;
  readonly jobs: Map<number, JobTimes>;
  recomputedPartitions: number;
  /** Cached blocks that went to disk for want of memory. */
  spilledBlocks: number;
  /** What tasks spilled for want of execution memory. */
  taskSpillBytes: number;
  tasks: number;
  failedJobs: number;
  readonly byRdd: Map<number, number>;
  /** Of hosts, by their provider. */
  reclaims: number;
  /** False if the moment of its fault never came. */
  hasStruck: boolean;
  /** Under the same variant, it gives the same run again. */
  seed: number;
}

export class Tally {
  readonly outcome: Outcome = {
    durationMs: 0,
    executorMs: 0,
    coreMs: 0,
    executors: 0,
    peakMemory: 0,
    ampleMemory: null,
    jobs: new Map(),
    recomputedPartitions: 0,
    spilledBlocks: 0,
    taskSpillBytes: 0,
    tasks: 0,
    failedJobs: 0,
    byRdd: new Map(),
    reclaims: 0,
    hasStruck: true,
    seed: 0,
  };
  /** By RDD. A block that is read back and evicted again is not written again. */
  private readonly onDisk = new Map<number, Set<string>>();

  constructor(
    { journal }: Cluster,
    private readonly app: Application,
  ) {
    journal.tap = (what, node) => this.watch(what, node);
  }

  unpersisted(rdd: number): void {
    this.onDisk.delete(rdd);
  }

  /** A job that failed in the log is run in parts, which all have its id. */
  jobEnded(job: number, summary: JobSummary, endMs: number): void {
    const { outcome } = this;
    const { graph } = this.app.driver;
    getOrInsert(outcome.jobs, job, () => ({ job, startMs: summary.submittedMs, endMs })).endMs = endMs;
    outcome.taskSpillBytes += summary.taskSpillBytes ?? 0;
    outcome.tasks += summary.tasks;
    outcome.failedJobs += Number(summary.status === "FAILED");
    for (const { rdd, cause, partitions } of summary.recomputed) {
      // Computing an RDD after it was unpersisted, before it was persisted, or twice at once is no fault of the cache.
      if (cause === "not-persisted" || cause === "removed" || cause === "retried" || graph.rdd(rdd).level === null)
        continue;
      outcome.recomputedPartitions += partitions;
      outcome.byRdd.set(rdd, (outcome.byRdd.get(rdd) ?? 0) + partitions);
    }
  }

  private watch(what: Happening, node: string): void {
    const wentToDisk = what.type === "spilled" || (what.type === "evicted" && what.toDisk);
    if (!wentToDisk || !isRdd(what.block)) return;
    const written = getOrInsert(this.onDisk, ownerOf(what.block), () => new Set());
    const copy = `${what.block} ${node}`;
    if (!written.has(copy)) this.outcome.spilledBlocks++;
    written.add(copy);
  }
}
