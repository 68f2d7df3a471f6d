// Runs an application's jobs again on a scratch cluster, through the same scheduler and stores as any other job.
import type { Application, Cluster } from "../cluster/cluster.ts";
import type { Paging } from "../cluster/conditions.ts";
import type { Happening } from "../cluster/happenings.ts";
import { makeBroadcast } from "../cluster/rdds.ts";
import type { Job } from "../cluster/scheduler/job.ts";
import { pageSize, withPagesOf } from "../cluster/storage/memory-pages.ts";
import { maxStorage } from "../cluster/storage/memory-pool.ts";
import { holdBroadcast } from "../cluster/task/broadcast.ts";
import {
  type FleetStep,
  isDeparture,
  isFleetStep,
  type JobStep,
  type RddShape,
  startsJob,
  type WorkloadStep,
} from "../cluster/workload.ts";
import { isRdd, ownerOf } from "../protocol/block-id.ts";
import { ofPartition, type Rdd } from "../protocol/lineage.ts";
import { readConf, SETTINGS, type SettingValues } from "../protocol/settings.ts";
import type { StorageLevel } from "../protocol/storage-level.ts";
import type { JobData, JobSummary } from "../status/job-table.ts";
import { getOrInsert } from "../support/maps.ts";
import { KiB } from "../support/units.ts";
import { conditionsOf } from "./imported.ts";
import { meanOf } from "./inference/estimates.ts";
import { bareShape } from "./inference/lineage.ts";
import { NEVER, quietCluster } from "./quiet-cluster.ts";
import { ReplayFleet } from "./replay-fleet.ts";
import type { Fleet } from "./workload.ts";

/** A log has the size of a broadcast table, and not of its pieces, which hold its rows compressed and without the index. */
const PIECES_SHARE = 0.5;

/** Spark looks at records 17 and 33, so this block reserves nearly 1.5 times its size, and holds that for a while. */
const WORST_RECORDS = 34;

/** A typical one. No log has the size of its value. */
const TASK_BINARY_BYTES = 16 * KiB;

export interface Variant {
  /** Each executor's unified memory on the heap. */
  readonly memory?: number;
  readonly offHeap?: number;
  readonly cores?: number;
  readonly executors?: number;
  /** For every persisted RDD. */
  readonly level?: StorageLevel;
  readonly losses: boolean;
  /** Whether a block whose records were not given unrolls as badly as one can. */
  readonly assumesRecords?: boolean;
  /** Whether the tasks of a stage all take the same time, so that they reach their peaks together. */
  readonly inStep?: boolean;
}

/** By persisted RDD, the executor that is to compute each partition, by its place in the fleet. */
export type Homes = ReadonlyMap<number, readonly (number | null)[]>;

export interface Outcome {
  recomputedPartitions: number;
  /** Cached blocks that went to disk for want of memory. */
  spilledBlocks: number;
  /** What tasks spilled for want of execution memory. */
  taskSpillBytes: number;
  tasks: number;
  failedJobs: number;
  /** The most storage memory that any executor had in use. */
  peakMemory: number;
  readonly byRdd: Map<number, number>;
}

/** What is replayed. */
export interface Original {
  readonly app: Application;
  readonly settings: SettingValues;
  readonly steps: readonly WorkloadStep[];
  readonly fleet: Fleet;
}

interface RunningJob {
  readonly job: Job;
  readonly summary: JobSummary;
}

function settingsFor(settings: SettingValues, steps: readonly WorkloadStep[], seed: number, homes?: Homes) {
  const { maxTaskFailures, maxStageAttempts } = readConf(settings);
  // Here the log's losses strike other tasks than they did, and must not fail a job that survived them.
  const losses = steps.filter(({ step }) => step === "lose").length;
  return new Map([
    ...settings,
    [SETTINGS.seed.key, String(seed)],
    [SETTINGS.maxTaskFailures.key, String(maxTaskFailures + losses)],
    [SETTINGS.maxStageAttempts.key, String(maxStageAttempts + losses)],
    ...(homes ? [[SETTINGS.processWaitMs.key, NEVER] as const] : []),
  ]);
}

export class Replay {
  private readonly outcome: Outcome = {
    recomputedPartitions: 0,
    spilledBlocks: 0,
    taskSpillBytes: 0,
    tasks: 0,
    failedJobs: 0,
    peakMemory: 0,
    byRdd: new Map(),
  };
  private readonly cluster: Cluster;
  private readonly app: Application;
  /** Those still to come, the next one last. */
  private readonly steps: WorkloadStep[];
  private readonly executors: ReplayFleet;
  private readonly started = new Map<number, RunningJob>();
  private latest: RunningJob | undefined = undefined;
  /** By RDD. A block that is read back and evicted again is not written again. */
  private readonly onDisk = new Map<number, Set<string>>();
  private nextBroadcastId = 0;
  private readonly isOfLog: boolean;

  /** Without `homes`, the scheduler and the seed decide where blocks go. */
  constructor(
    { app: original, settings, steps, fleet }: Original,
    private readonly variant: Variant,
    seed: number,
    homes?: Homes,
  ) {
    this.cluster = quietCluster(settingsFor(settings, steps, seed, homes));
    this.app = this.cluster.currentApp();
    this.steps = steps.toReversed();
    this.isOfLog = original.imported !== null;
    this.defineGraph(original, fleet);
    const isFixed = variant.executors !== undefined || (!variant.losses && steps.some(isDeparture));
    this.executors = new ReplayFleet(this.cluster, this.app, fleet, variant, isFixed);
    const { ids } = this.executors;
    for (const [rdd, places] of homes ?? [])
      this.app.driver.dag.stages.cache.wishes.set(
        rdd,
        places.map((index) => (index === null ? null : (ids[index] ?? null))),
      );
    this.cluster.journal.tap = (what, node) => this.watch(what, node);
  }

  /** `enough` lets a caller that only wants to know whether anything goes wrong stop at the first sign. */
  run(enough: (outcome: Outcome) => boolean = () => false): Outcome {
    for (let step; !enough(this.outcome) && (step = this.steps.pop()); ) {
      this.take(step);
      this.cluster.network.settle();
    }
    this.outcome.peakMemory = this.executors.peakStorageBytes;
    return this.outcome;
  }

  private defineGraph(original: Application, { typical }: Fleet): void {
    const { variant, app } = this;
    const { graph } = app.driver;
    const from = original.driver.graph;
    const paging = conditionsOf(original)?.paging;
    const { memory = typical?.onHeap ?? 0, cores = typical?.cores ?? 1 } = variant;
    const pageBytes = pageSize(memory, app.conf.storageFraction, cores);
    const repaged = (needs: readonly number[], of: Paging | undefined): readonly number[] => {
      if (!paging || !of) return needs;
      const length = Math.max(needs.length, of.pages.length, of.dataBytes.length);
      return Array.from({ length }, (_, partition) =>
        withPagesOf(pageBytes, paging.pageBytes, {
          bytes: ofPartition(needs, partition),
          pages: ofPartition(of.pages, partition),
          dataBytes: ofPartition(of.dataBytes, partition),
        }),
      );
    };
    const timed = (timesMs: readonly number[]): readonly number[] =>
      variant.inStep ? [Math.round(meanOf(timesMs) ?? 0)] : timesMs;
    for (const rdd of from.rdds.values()) {
      const executionBytes = repaged(rdd.executionBytes, paging?.rdds.get(rdd.id));
      const records = variant.assumesRecords && lacksRecords(rdd) ? [WORST_RECORDS] : rdd.records;
      // A log gives each RDD's shape as it goes, and says nothing of one that has neither parents nor a level.
      graph.define({ ...rdd, ...bareShape(rdd.id), executionBytes, records, timesMs: timed(rdd.timesMs) });
    }
    for (const shuffle of from.state.shuffles.read.values())
      graph.defineShuffle({
        ...shuffle,
        timesMs: timed(shuffle.timesMs),
        executionBytes: repaged(shuffle.executionBytes, paging?.shuffles.get(shuffle.id)),
      });
    // A broadcast takes an executor's memory only once a task reads it, so it does not matter when it is made.
    for (const [id, { size }] of from.state.broadcasts) {
      makeBroadcast(app.driver, id, size);
      this.nextBroadcastId = Math.max(this.nextBroadcastId, id + 1);
    }
    this.cluster.network.settle();
  }

  private take(step: WorkloadStep): void {
    const { env, master } = this.app.driver;
    switch (step.step) {
      case "shape":
        return this.reshape(step.shape);
      case "job":
        return this.finish(this.submit(step));
      case "start-job": {
        const running = this.submit(step);
        if (running) this.started.set(step.id, running);
        return;
      }
      case "await-job":
        return this.finish(this.started.get(step.id));
      case "broadcast-table":
        return this.broadcastTable(step.size);
      case "remove-broadcast":
        return void env.ask(master, "RemoveBroadcast", { broadcastId: step.id, removeFromDriver: step.fromDriver });
      case "unpersist":
        this.onDisk.delete(step.rdd);
        return void env.ask(master, "RemoveRdd", { rddId: step.rdd });
      case "add":
      case "lose":
      case "release":
        if (step.step !== "add" || this.app.executors.size > 0)
          this.runUntil(() => step.afterTasks === null || this.isDue(step));
        return this.executors.take(step);
    }
  }

  private reshape(shape: RddShape): void {
    const { graph } = this.app.driver;
    const level =
      shape.level === null || shape.checkpoint !== "none" ? shape.level : (this.variant.level ?? shape.level);
    graph.define({ ...graph.rdd(shape.id), ...shape, level });
  }

  /** It stays until it is evicted. Spark may clean it up sooner, but only when the driver happens to collect garbage. */
  private broadcastTable(size: number): void {
    const id = this.nextBroadcastId++;
    for (const { env, blockManager } of this.app.executors.values())
      env.spawn("reading a broadcast", holdBroadcast(blockManager, id, size, Math.ceil(size * PIECES_SHARE)));
  }

  /** Spark broadcasts a stage's code. That is small, but it too reserves the first step of unrolling, which can evict. */
  private sendTaskBinary(): void {
    const { executors, conf } = this.app;
    const id = this.nextBroadcastId++;
    for (const { env, blockManager } of executors.values()) {
      const pool = blockManager.state.onHeap;
      if (maxStorage(pool) - pool.storageUsed < conf.unrollThreshold)
        env.spawn(
          "reading a task binary",
          holdBroadcast(blockManager, id, TASK_BINARY_BYTES, TASK_BINARY_BYTES * PIECES_SHARE),
        );
    }
  }

  private submit({ rdd, partitions, writes }: JobStep): RunningJob | undefined {
    const { dag, graph, status } = this.app.driver;
    if (partitions?.length === 0 || graph.rdd(rdd).partitions === 0) return undefined;
    const job = writes === null ? dag.runJob(rdd, partitions ?? undefined) : dag.submitMapStage(writes);
    this.latest = { job, summary: (status.jobs.byId.get(job.id) as JobData).summary };
    return this.latest;
  }

  private finish(running: RunningJob | undefined): void {
    if (running === undefined) return;
    this.runUntil(() => running.job.done);
    this.count(running.summary);
    this.executors.jobEnded();
  }

  private isDue({ afterTasks }: FleetStep): boolean {
    const { latest, app } = this;
    if (afterTasks === null) return false;
    return !latest || latest.job.done || afterTasks <= latest.summary.tasks - app.driver.tasks.running.size;
  }

  /** Meanwhile executors come and go as they did during the latest job. */
  private runUntil(isOver: () => boolean): void {
    const { steps, executors } = this;
    const { network } = this.cluster;
    const takeAt = (index: number): void => executors.take(steps.splice(index, 1)[0] as FleetStep);
    for (network.settle(); !isOver(); ) {
      const next = steps.findLastIndex((step) => isFleetStep(step) || startsJob(step));
      const due = steps[next];
      if (due && isFleetStep(due) && this.isDue(due)) takeAt(next);
      else if (this.app.executors.size > 0) network.tick(Infinity);
      else {
        // A job with no executor gets the next that the log has, or a new one.
        const arrival = steps.findLastIndex(({ step }) => step === "add");
        if (arrival >= 0) takeAt(arrival);
        else executors.startSpare();
      }
    }
  }

  private watch(what: Happening, node: string): void {
    if (what.type === "stage-submitted" && this.isOfLog) this.sendTaskBinary();
    const wentToDisk = what.type === "spilled" || (what.type === "evicted" && what.toDisk);
    if (!wentToDisk || !isRdd(what.block)) return;
    const written = getOrInsert(this.onDisk, ownerOf(what.block), () => new Set());
    const copy = `${what.block} ${node}`;
    if (!written.has(copy)) this.outcome.spilledBlocks++;
    written.add(copy);
  }

  private count(summary: JobSummary): void {
    const { outcome } = this;
    const { graph } = this.app.driver;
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
}

export const lacksRecords = ({ records }: Rdd): boolean => records.every((count) => count === 0);
