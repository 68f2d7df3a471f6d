// Runs an application's jobs again on a scratch cluster, through the same scheduler and stores as any other job.
import type { Application, Cluster } from "../cluster/cluster.ts";
import { KILLED } from "../cluster/exit-codes.ts";
import { makeBroadcast } from "../cluster/rdds.ts";
import type { ExecutorPlan, RddShape, WorkloadStep } from "../cluster/workload.ts";
import { isRdd } from "../protocol/block-id.ts";
import { SETTINGS } from "../protocol/settings.ts";
import type { StorageLevel } from "../protocol/storage-level.ts";
import type { JobData, JobSummary } from "../status/job-table.ts";
import { bareShape } from "./inference/lineage.ts";
import { decommissionNow, quietCluster } from "./quiet-cluster.ts";
import { fleetOf, stepsOf } from "./workload.ts";

export interface Variant {
  /** Each executor's unified memory on the heap. */
  readonly memory?: number;
  readonly executors?: number;
  /** For every persisted RDD. */
  readonly level?: StorageLevel;
  readonly losses: boolean;
}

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

type Arrival = Extract<WorkloadStep, { step: "add" | "lose" }>;

const isArrival = (step: WorkloadStep): step is Arrival => step.step === "add" || step.step === "lose";

export class Replay {
  readonly outcome: Outcome = {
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
  private readonly steps: WorkloadStep[];
  private readonly fleet: ReturnType<typeof fleetOf>;
  /** Whether the executors are all there from the start, in place of the ones that came and went. */
  private readonly fixed: boolean;
  private losses = 0;

  constructor(
    settings: ReadonlyMap<string, string>,
    original: Application,
    private readonly variant: Variant,
    seed: number,
  ) {
    this.cluster = quietCluster(new Map([...settings, [SETTINGS.seed.key, String(seed)]]));
    this.app = this.cluster.currentApp();
    this.steps = stepsOf(original);
    this.fleet = fleetOf(this.steps);
    this.fixed = variant.executors !== undefined || (!variant.losses && this.steps.some(({ step }) => step === "lose"));
    const { graph } = this.app.driver;
    const from = original.driver.graph;
    // A log gives each RDD's shape as it goes, and says nothing of one that has neither parents nor a level.
    for (const rdd of from.rdds.values()) graph.define({ ...rdd, ...bareShape(rdd.id) });
    for (const shuffle of from.state.shuffles.read.values()) graph.defineShuffle(shuffle);
    // A broadcast takes an executor's memory only once a task reads it, so it does not matter when it is made.
    for (const [id, { size }] of from.state.broadcasts) makeBroadcast(this.app.driver, id, size);
    this.cluster.network.settle();
    this.cluster.journal.tap = (what) => {
      const wentToDisk = what.type === "spilled" || (what.type === "evicted" && what.toDisk);
      if (wentToDisk && isRdd(what.block)) this.outcome.spilledBlocks++;
    };
  }

  /** `enough` lets a caller that only wants to know whether anything goes wrong stop at the first sign. */
  run(enough: (outcome: Outcome) => boolean = () => false): Outcome {
    const { steps, fleet, variant } = this;
    const { env, master } = this.app.driver;
    if (this.fixed && fleet.typical)
      for (let n = 0; n < (variant.executors ?? fleet.size); n++)
        this.start({ ...fleet.typical, id: String(n), host: `h${n}` });
    for (let step; !enough(this.outcome) && (step = steps.shift()); ) {
      if (isArrival(step)) this.arrive(step);
      else if (step.step === "shape") this.reshape(step.shape);
      else if (step.step === "job") this.runJob(step);
      else if (step.step === "remove-broadcast")
        env.ask(master, "RemoveBroadcast", { broadcastId: step.id, removeFromDriver: step.fromDriver });
      else env.ask(master, "RemoveRdd", { rddId: step.rdd });
      this.cluster.network.settle();
    }
    return this.outcome;
  }

  private start({ id, host, cores, onHeap, offHeap, port }: Omit<ExecutorPlan, "port"> & { port?: number }): void {
    const { cluster, app, variant } = this;
    if (!app.executors.has(id))
      cluster.startExecutor({
        app: app.name,
        id,
        host,
        port: port ?? cluster.freshPort(),
        cores,
        memory: variant.memory ?? onHeap,
        offHeap,
        heap: null,
      });
    cluster.network.settle();
  }

  private arrive(step: Arrival): void {
    const { app, cluster, variant, fixed } = this;
    if (step.step === "add") return fixed ? undefined : this.start(step.executor);
    const executor = fixed
      ? [...app.executors.values()][this.losses++ % app.executors.size]
      : app.executors.get(step.id);
    if (executor === undefined || !variant.losses) return;
    if (step.graceful) decommissionNow(app, executor);
    cluster.end([executor], KILLED, "was lost, as in the log");
    cluster.network.settle();
    if (fixed) this.start({ ...executor.state.spec, id: `${executor.id}+`, onHeap: executor.state.spec.memory });
  }

  private reshape(shape: RddShape): void {
    const { graph } = this.app.driver;
    const level =
      shape.level === null || shape.checkpoint !== "none" ? shape.level : (this.variant.level ?? shape.level);
    graph.define({ ...graph.rdd(shape.id), ...shape, level });
  }

  private runJob({ rdd, partitions, writes }: WorkloadStep & { step: "job" }): void {
    const { steps } = this;
    const { network } = this.cluster;
    const { dag, tasks, graph, status } = this.app.driver;
    if (partitions?.length === 0 || graph.rdd(rdd).partitions === 0) return;
    const job = writes === null ? dag.runJob(rdd, partitions ?? undefined) : dag.submitMapStage(writes);
    const { summary } = status.jobs.byId.get(job.id) as JobData;
    for (network.settle(); !job.done; ) {
      const next = steps.findIndex((step) => isArrival(step) || step.step === "job");
      const due = steps[next];
      const stranded = this.app.executors.size === 0;
      if (due && isArrival(due) && due.afterTasks !== null && due.afterTasks <= summary.tasks - tasks.running.size)
        this.arrive(steps.splice(next, 1)[0] as Arrival);
      else if (stranded) this.rescue();
      else network.tick(Infinity);
    }
    this.count(summary);
  }

  /** A job with no executor gets the next that the log has, or a new one. */
  private rescue(): void {
    const next = this.steps.findIndex(({ step }) => step === "add");
    if (next >= 0) this.arrive(this.steps.splice(next, 1)[0] as Arrival);
    else this.start({ ...(this.fleet.typical as ExecutorPlan), id: `${this.losses++}+` });
  }

  private count(summary: JobSummary): void {
    const { outcome } = this;
    const { graph } = this.app.driver;
    outcome.taskSpillBytes += summary.taskSpillBytes ?? 0;
    outcome.tasks += summary.tasks;
    outcome.failedJobs += Number(summary.status === "FAILED");
    for (const { rdd, cause, partitions } of summary.recomputed) {
      // Computing an RDD after it was unpersisted, or before it was persisted, is no fault of the cache.
      if (cause === "not-persisted" || cause === "removed" || graph.rdd(rdd).level === null) continue;
      outcome.recomputedPartitions += partitions;
      outcome.byRdd.set(rdd, (outcome.byRdd.get(rdd) ?? 0) + partitions);
    }
    for (const { blockManager } of this.app.executors.values())
      outcome.peakMemory = Math.max(outcome.peakMemory, blockManager.state.onHeap.storageUsed);
  }
}
