// The executors of a replay, as they come and go, and the time for which they are paid.

import type { Application, Cluster } from "../../cluster/cluster.ts";
import type { Executor } from "../../cluster/executor.ts";
import type { ExecutorShape } from "../../cluster/executor-shape.ts";
import { KILLED } from "../../cluster/exit-codes.ts";
import type { ContainerAllocator } from "../../cluster/scheduler/container-allocator.ts";
import { type ExecutorPlan, type FleetStep, isDeparture } from "../../cluster/workload.ts";
import { isRdd } from "../../protocol/block-id.ts";
import type { ListenerEvent } from "../../protocol/listener.ts";
import { readConf } from "../../protocol/settings.ts";
import { decommissionNow } from "../quiet-cluster.ts";
import { LOCAL } from "../workload.ts";
import type { Original } from "./original.ts";
import type { Variant } from "./variant.ts";

/** `logged` executors come and go as they did, `fixed` ones stay, and `dynamic` ones are up to dynamic allocation. */
export type Supply = "logged" | "fixed" | "dynamic";

export function supplyOf({ settings, steps, fleet }: Original, { executors, losses, timed }: Variant): Supply {
  if (executors !== undefined) return "fixed";
  if (timed && readConf(settings).dynamicAllocation && fleet.typical?.id !== LOCAL) return "dynamic";
  return losses || !steps.some(isDeparture) ? "logged" : "fixed";
}

export const shapeUnder = (variant: Variant, { cores, onHeap, offHeap }: ExecutorPlan): ExecutorShape => ({
  cores: variant.cores ?? cores,
  memory: variant.memory ?? onHeap,
  offHeap: variant.offHeap ?? offHeap,
  heap: null,
});

export interface Usage {
  /** The sum of the executors' lifetimes, and of each one's times its cores. */
  executorMs: number;
  coreMs: number;
  /** The most that ran at once. */
  executors: number;
  /** The most storage memory that any had in use. */
  peakMemory: number;
  /** With this much memory, no executor would have been short of any. Null if one was. */
  ampleMemory: number | null;
}

type Release = Extract<FleetStep, { step: "release" }>;

export class ReplayFleet {
  private readonly allocator: ContainerAllocator;
  private readonly lives: { executor: Executor; fromMs: number; toMs: number }[] = [];
  private most = 0;
  private losses = 0;
  /** Releases that found no executor idle. */
  private putOff: Release[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly app: Application,
    private readonly original: Original,
    private readonly variant: Variant,
    private readonly supply: Supply,
  ) {
    this.allocator = app.driver.allocator as ContainerAllocator;
    app.driver.listenerBus.addListener((event) => this.hear(event));
  }

  /** Whether it has no executor, and its cluster manager will start none. */
  get isStranded(): boolean {
    return this.supply !== "dynamic" && this.app.executors.size + this.allocator.state.pending.length === 0;
  }

  get runsTasks(): boolean {
    for (const { tasks, env } of this.app.executors.values()) if (tasks.size > 0 && !env.state.paused) return true;
    return false;
  }

  usageBy(endMs: number): Usage {
    const usage: Usage = { executorMs: 0, coreMs: 0, executors: this.most, peakMemory: 0, ampleMemory: 0 };
    for (const { executor, fromMs, toMs } of this.lives) {
      const lifeMs = Math.max(0, Math.min(toMs, endMs) - fromMs);
      usage.executorMs += lifeMs;
      usage.coreMs += lifeMs * executor.state.spec.cores;
      const { memory, state } = executor.blockManager;
      usage.peakMemory = Math.max(usage.peakMemory, memory.peakStorageBytes);
      if (memory.ampleBytes > state.onHeap.max) usage.ampleMemory = null;
      if (usage.ampleMemory !== null) usage.ampleMemory = Math.max(usage.ampleMemory, memory.ampleBytes);
    }
    return usage;
  }

  /** Of the executors, by their places. */
  get ids(): string[] {
    return this.supply === "fixed" ? this.fixedPlans().map(({ id }) => id) : [...this.original.fleet.places.keys()];
  }

  /** The steps that start the first executors, in place of the log's. They take as long to come as those did. */
  firstSteps(): FleetStep[] {
    const { supply, original, allocator, app } = this;
    const { firstArrivalsMs } = original.fleet;
    if (supply === "dynamic") {
      allocator.state.target = app.driver.allocation?.target ?? 0;
      allocator.updateRequests(original.pace ? firstArrivalsMs[0] : undefined);
    }
    return (supply === "fixed" ? this.fixedPlans() : []).map((executor, index, { length }) => ({
      step: "add",
      executor,
      afterTasks: null,
      atMs: firstArrivalsMs[Math.floor((index * firstArrivalsMs.length) / length)] ?? 0,
    }));
  }

  /** Whether a step of the log applies to these executors. */
  heeds({ step }: FleetStep): boolean {
    return step === "lose" ? this.variant.losses : this.supply === "logged";
  }

  take(step: FleetStep): void {
    if (step.step === "add") this.start(step.executor);
    else if (step.step === "lose") this.lose(step);
    else if (!this.release(step)) this.putOff.push(step);
  }

  jobEnded(): void {
    this.putOff = this.putOff.filter((step) => !this.release(step));
  }

  /** For a job that has no executor, and no other to come. */
  startSpare(): void {
    this.allocator.requestTotal(1);
  }

  /** A timed replay keeps the log's ids and hosts as far as they go, so that a fault can name them. */
  private fixedPlans(): ExecutorPlan[] {
    const { typical, plans, size } = this.original.fleet;
    const { executors = size, timed } = this.variant;
    const highestId = plans.slice(0, size).reduce((most, { id }) => Math.max(most, Number(id) || 0), 0);
    return Array.from({ length: executors }, (_, index) => {
      const plan = { ...(typical as ExecutorPlan), port: this.cluster.freshPort() };
      if (!timed) return { ...plan, id: String(index), host: `h${index}` };
      const { id, host } = plans[index % size] as ExecutorPlan;
      if (index < size) return { ...plan, id, host };
      return { ...plan, id: String(highestId + 1 + index - size), host: `${host}-${Math.floor(index / size) + 1}` };
    });
  }

  /** Where the executors are not the log's, its losses fall on each in turn, and the cluster manager replaces them. */
  private lose({ id, graceful }: FleetStep & { step: "lose" }): void {
    const { executors } = this.app;
    const executor =
      this.supply === "logged" ? executors.get(id) : [...executors.values()][this.losses++ % executors.size];
    if (executor === undefined) return;
    if (graceful) decommissionNow(this.app, executor);
    this.end(executor, "was lost, as in the log");
  }

  /** Tasks land elsewhere than in the log, so another executor may be the idle one. Returns whether any went. */
  private release({ id, withBlocks }: Release): boolean {
    const { executors, driver, conf } = this.app;
    // A running job may need its map outputs, and dynamic allocation waits for that.
    if (!conf.shuffleService && driver.dag.jobs.length > 0) return false;
    const busy = new Set(Array.from(driver.tasks.running.values(), ({ info }) => info.executorId));
    const isSpare = ({ id: each, blockManager }: Executor): boolean =>
      !busy.has(each) && ((withBlocks && each === id) || ![...blockManager.table.entries.keys()].some(isRdd));
    const named = executors.get(id);
    const idle = named && (withBlocks || isSpare(named)) ? named : [...executors.values()].find(isSpare);
    if (idle === undefined || !isSpare(idle)) return false;
    this.end(idle, "was released, as in the log");
    return true;
  }

  private end(executor: Executor, why: string): void {
    // The log has its replacement, if there was one.
    if (this.supply === "logged") this.allocator.state.target--;
    this.cluster.end([executor], KILLED, why);
    this.cluster.network.settle();
  }

  private start(plan: ExecutorPlan): void {
    const { cluster, app, variant, allocator } = this;
    const { id, host, port } = plan;
    if (app.executors.has(id)) return;
    allocator.state.target++;
    cluster.startExecutor({ app: app.name, id, host, port, ...shapeUnder(variant, plan) });
  }

  private hear(event: ListenerEvent): void {
    const { lives, app } = this;
    const executor = event.type === "ExecutorAdded" ? app.executors.get(event.executorId) : undefined;
    if (executor === undefined) return;
    const life = { executor, fromMs: event.time, toMs: Infinity };
    lives.push(life);
    executor.env.exited.whenDone({ wake: () => void (life.toMs = executor.env.diedAt) });
    this.most = Math.max(this.most, app.executors.size);
  }
}
