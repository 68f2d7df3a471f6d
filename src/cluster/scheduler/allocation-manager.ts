import type { ListenerEvent } from "../../protocol/listener.ts";
import { hasDecommissioning } from "../../protocol/switches.ts";
import { attempt, type Procedure, RpcFailure } from "../../support/future.ts";
import { compareText } from "../../support/text.ts";
import type { Driver } from "../driver.ts";
import { tasksPerExecutor } from "../executor-shape.ts";
import { followsOld } from "../platform.ts";
import { TURN } from "../rpc/turn.ts";
import { AllocationListener } from "./allocation-listener.ts";
import { type Lease, leaseOf } from "./lease.ts";
import type { ExecutorData } from "./scheduler-backend.ts";

const REVIEW_INTERVAL_MS = 100;

export interface AllocationState {
  target: number;
  /** How many to ask for next; it doubles while tasks stay queued. */
  toAdd: number;
  /** When the backlog has lasted long enough to ask for more. */
  addAt: number;
  /** The target is not lowered before the first stage or the first idle timeout. */
  initializing: boolean;
  reviewAt: number;
}

export const newAllocation = (target: number): AllocationState => ({
  target,
  toAdd: 1,
  addAt: Infinity,
  initializing: true,
  reviewAt: Infinity,
});

interface Tenant {
  readonly id: string;
  readonly executor: ExecutorData;
  readonly lease: Lease;
}

/** Spark's ExecutorAllocationManager. Of its reviews every 100 ms, only those that can matter run. */
export class AllocationManager {
  private readonly listener = new AllocationListener(this);
  /** A review waits for the cluster manager's answers, and the next waits for it. */
  private reviewing = false;
  private reviewOverdue = false;

  constructor(
    private readonly driver: Driver,
    readonly state: AllocationState,
  ) {
    driver.env.onTimer("allocation-review", (_, dueAt) => dueAt === state.reviewAt && this.startReview());
  }

  /** How many executors it wants. */
  get target(): number {
    return this.state.target;
  }

  hear(event: ListenerEvent): void {
    if (event.type === "StageSubmitted") this.state.initializing = false;
    this.listener.hear(event);
    this.wake();
  }

  onSchedulerBacklogged(): void {
    const { env, platform } = this.driver;
    if (this.state.addAt === Infinity) this.state.addAt = env.network.now + platform.conf.backlogTimeoutMs;
  }

  onSchedulerQueueEmpty(): void {
    this.state.addAt = Infinity;
    this.state.toAdd = 1;
  }

  /** Asks for the next review, or for the first that is not before `time`. */
  wake(time = 0): void {
    const { env } = this.driver;
    const next = env.network.nextTurn(TURN.review, REVIEW_INTERVAL_MS);
    const at = Math.max(next, Math.ceil(time / REVIEW_INTERVAL_MS) * REVIEW_INTERVAL_MS);
    if (at >= this.state.reviewAt) return;
    this.state.reviewAt = at;
    env.setTimerAt("allocation-review", at);
  }

  private startReview(): void {
    this.state.reviewAt = Infinity;
    if (this.reviewing) this.reviewOverdue = true;
    else this.driver.env.spawn("reviewing how many executors it wants", this.schedule());
  }

  private *schedule(): Procedure<void> {
    const { state } = this;
    const { network } = this.driver.env;
    const began = network.now;
    this.reviewing = true;
    this.reviewOverdue = false;
    const tenants = this.idleTenants();
    const timedOut = tenants.filter(({ lease }) => lease.until <= began);
    if (timedOut.length > 0) state.initializing = false;
    if (!state.initializing) yield* this.updateAndSyncTarget();
    yield* this.removeExecutors(timedOut);
    this.reviewing = false;
    const deadlines = [state.addAt, ...tenants.map(({ lease }) => lease.until)].filter((time) => time > began);
    this.wake(this.reviewOverdue ? 0 : deadlines.reduce((a, b) => Math.min(a, b), Infinity));
  }

  private idleTenants(): Tenant[] {
    const { driver } = this;
    const tenants: Tenant[] = [];
    for (const [id, executor] of driver.backend.executors)
      if (this.isIdle(id, executor)) tenants.push({ id, executor, lease: leaseOf(driver, id, executor) });
    return tenants;
  }

  private isIdle(id: string, { freeCores, totalCores }: ExecutorData): boolean {
    return freeCores === totalCores && this.driver.backend.isActive(id);
  }

  /** maxNumExecutorsNeededPerResourceProfile. */
  maxNeeded(): number {
    const { platform, state } = this.driver;
    const { allocationRatio, executorCores, taskCpus } = platform.conf;
    const cores = state.client?.description.coresPerExecutor ?? state.allocator?.shape.cores ?? executorCores ?? 1;
    const tasks = this.listener.pendingTasks + this.listener.runningTasks;
    return Math.ceil((tasks * allocationRatio) / tasksPerExecutor(cores, taskCpus));
  }

  /** updateAndSyncNumExecutorsTarget. */
  private *updateAndSyncTarget(): Procedure<void> {
    const { backend, env, platform } = this.driver;
    const { state } = this;
    const { minExecutors, maxExecutors = Infinity } = platform.conf;
    const before = state.target;
    const needed = this.maxNeeded();
    if (needed >= before && env.network.now < state.addAt) return;
    // Executors that are on their way out count among those there are.
    const wanted = Math.max(before, backend.executors.size) + state.toAdd;
    state.target = Math.max(Math.min(wanted, needed, maxExecutors), minExecutors);
    if (state.target <= before) state.toAdd = 1;
    if (state.target !== before) yield* this.doUpdateRequest(before);
  }

  private *doUpdateRequest(before: number): Procedure<void> {
    const { env, platform } = this.driver;
    const { state } = this;
    const askedAt = env.network.now;
    const answer = yield* this.requestTarget();
    if (answer !== true) {
      state.target = before;
      // Spark asks again at every review. With nobody to connect to, that is in vain until a new master calls.
      if (answer === false || answer.kind !== "unreachable") this.reviewOverdue = true;
      return;
    }
    platform.journal.record(env, { type: "target-changed", target: state.target });
    const added = state.target - before;
    // The backlog can have cleared while the answer was on its way.
    if (added < 0 || state.addAt > askedAt) return;
    state.toAdd = added === state.toAdd ? state.toAdd * 2 : 1;
    state.addAt = askedAt + (platform.conf.sustainedBacklogTimeoutMs ?? platform.conf.backlogTimeoutMs);
  }

  /** With no cluster manager there is nobody to refuse. */
  private *requestTarget(): Procedure<boolean | RpcFailure> {
    const { clusterManager } = this.driver;
    return clusterManager ? yield* attempt(clusterManager.requestTotal(this.state.target)) : true;
  }

  /** They go in the order of their ids as text, down to the target or the minimum. */
  private *removeExecutors(timedOut: readonly Tenant[]): Procedure<void> {
    const { backend, platform } = this.driver;
    if (timedOut.length === 0) return;
    const staying = [...backend.executors.values()].filter((each) => !each.pendingToRemove && !each.decommissioning);
    const surplus = staying.length - Math.max(platform.conf.minExecutors, this.state.target);
    const released = timedOut
      .filter(({ id, executor }) => this.isIdle(id, executor))
      .sort((a, b) => compareText(a.id, b.id))
      .slice(0, Math.max(0, surplus));
    if (released.length === 0) return;
    for (const tenant of released) this.recordRelease(tenant);
    const ids = released.map(({ id }) => id);
    if (platform.conf.decommission && hasDecommissioning(platform.conf)) backend.decommission(ids);
    else {
      const killed = backend.requestKill(ids);
      if (killed && (yield* attempt(killed)) instanceof RpcFailure) return;
    }
    yield* this.requestTarget();
  }

  private recordRelease({ id, executor, lease }: Tenant): void {
    const { env, platform } = this.driver;
    const { now } = env.network;
    if (leaseOf(this.driver, id, executor, false).until > now) followsOld(platform, env, "shortestTimeoutWins");
    platform.journal.record(env, { type: "released", idleMs: now - executor.idleSince, setting: lease.setting }, id);
  }
}
