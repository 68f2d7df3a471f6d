// The executors of a replay, as they come and go.

import type { Application, Cluster } from "../cluster/cluster.ts";
import type { Executor } from "../cluster/executor.ts";
import { KILLED } from "../cluster/exit-codes.ts";
import type { ExecutorPlan, FleetStep } from "../cluster/workload.ts";
import { isRdd } from "../protocol/block-id.ts";
import { decommissionNow } from "./quiet-cluster.ts";
import type { Variant } from "./replay.ts";
import type { Fleet } from "./workload.ts";

type Release = Extract<FleetStep, { step: "release" }>;

export class ReplayFleet {
  private peakOfGone = 0;
  private losses = 0;
  /** Releases that found no executor idle. */
  private putOff: Release[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly app: Application,
    private readonly fleet: Fleet,
    private readonly variant: Variant,
    /** Whether they are all there from the start, in place of the ones that came and went. */
    private readonly isFixed: boolean,
  ) {
    const { typical, size } = fleet;
    if (isFixed && typical)
      for (let n = 0; n < (variant.executors ?? size); n++) this.start({ ...typical, id: String(n), host: `h${n}` });
  }

  /** The most storage memory that any of them has had in use. */
  get peakStorageBytes(): number {
    let peak = this.peakOfGone;
    for (const { blockManager } of this.app.executors.values())
      peak = Math.max(peak, blockManager.memory.peakStorageBytes);
    return peak;
  }

  /** Of the executors, by their places. */
  get ids(): string[] {
    const { places, size } = this.fleet;
    return this.isFixed
      ? Array.from({ length: this.variant.executors ?? size }, (_, n) => String(n))
      : [...places.keys()];
  }

  take(step: FleetStep): void {
    const { app, variant, isFixed } = this;
    if (step.step === "add") return isFixed ? undefined : this.start(step.executor);
    if (step.step === "release") return isFixed || this.release(step) ? undefined : void this.putOff.push(step);
    const executor = isFixed
      ? [...app.executors.values()][this.losses++ % app.executors.size]
      : app.executors.get(step.id);
    if (executor === undefined || !variant.losses) return;
    if (step.graceful) decommissionNow(app, executor);
    this.end(executor, "was lost, as in the log");
    if (isFixed) this.start({ ...executor.state.spec, id: `${executor.id}+`, onHeap: executor.state.spec.memory });
  }

  jobEnded(): void {
    this.putOff = this.putOff.filter((step) => !this.release(step));
  }

  /** For a job that has no executor, and no other to come. */
  startSpare(): void {
    this.start({ ...(this.fleet.typical as ExecutorPlan), id: `${this.losses++}+` });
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
    this.peakOfGone = Math.max(this.peakOfGone, executor.blockManager.memory.peakStorageBytes);
    this.cluster.end([executor], KILLED, why);
    this.cluster.network.settle();
  }

  private start({ id, host, cores, onHeap, offHeap, port }: Omit<ExecutorPlan, "port"> & { port?: number }): void {
    const { cluster, app, variant } = this;
    if (!app.executors.has(id))
      cluster.startExecutor({
        app: app.name,
        id,
        host,
        port: port ?? cluster.freshPort(),
        cores: variant.cores ?? cores,
        memory: variant.memory ?? onHeap,
        offHeap: variant.offHeap ?? offHeap,
        heap: null,
      });
    cluster.network.settle();
  }
}
