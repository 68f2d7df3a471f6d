import { attempt, type Procedure, RpcFailure } from "../../support/future.ts";
import type { AppClient } from "../deploy/app-client.ts";
import type { Driver } from "../driver.ts";
import { leaseOf } from "./lease.ts";
import type { ExecutorData } from "./scheduler-backend.ts";

const REVIEW_INTERVAL_MS = 100;

export interface AllocationState {
  target: number;
  /** How many to ask for next; it doubles while tasks stay queued. */
  toAdd: number;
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

/** Spark's ExecutorAllocationManager and ExecutorMonitor. Of its reviews every 100 ms, only those that can matter run. */
export class AllocationManager {
  constructor(
    private readonly driver: Driver,
    readonly state: AllocationState,
  ) {
    driver.env.onTimer("allocation-review", (_, dueAt) => dueAt === state.reviewAt && this.review());
  }

  /** Asks for a review at the first tick after `time`, or at it if that is in the future. */
  wake(time = this.driver.env.network.now): void {
    const { env } = this.driver;
    const tick =
      Math.max(Math.ceil(time / REVIEW_INTERVAL_MS), Math.floor(env.network.now / REVIEW_INTERVAL_MS) + 1) *
      REVIEW_INTERVAL_MS;
    if (this.state.addAt === Infinity && this.driver.tasks.queuedTasks > 0)
      this.state.addAt = env.network.now + this.driver.platform.conf.backlogTimeoutMs;
    if (tick >= this.state.reviewAt) return;
    this.state.reviewAt = tick;
    env.setTimerAt("allocation-review", tick);
  }

  /** A new leader knows only the first total, and nothing of what was asked while there was none. */
  masterChanged(): void {
    const leaving = [...this.driver.backend.executors].filter(([, { pendingToRemove }]) => pendingToRemove);
    this.tellMaster(leaving.map(([id]) => id));
  }

  private tellMaster(toKill: readonly string[]): void {
    const { env, client } = this.driver;
    if (client?.state.master) env.spawn("telling the master how many executors it wants", this.sync(client, toKill));
  }

  /** The total goes first, or the master would replace what it kills. A dead master's successor is told anew. */
  private *sync(client: AppClient, toKill: readonly string[]): Procedure<void> {
    for (;;) {
      let reply = yield* attempt(client.requestTotal(this.state.target));
      if (reply === true && toKill.length > 0) reply = yield* attempt(client.kill(toKill));
      if (!(reply instanceof RpcFailure) || reply.kind !== "timeout") return;
    }
  }

  private review(): void {
    const { env, backend, platform, tasks } = this.driver;
    const { state } = this;
    const { now } = env.network;
    state.reviewAt = Infinity;
    const leases = [...backend.executors]
      .filter(([id]) => backend.isActive(id))
      .map(([id, executor]) => ({ id, idleMs: now - executor.idleSince, ...leaseOf(this.driver, id, executor) }));
    const expired = leases.filter(({ until }) => until <= now);
    if (expired.length > 0 || this.driver.state.nextIds.stage > 0) state.initializing = false;
    if (tasks.queuedTasks === 0) [state.addAt, state.toAdd] = [Infinity, 1];
    const before = state.target;
    if (!state.initializing) this.updateTarget(leases.length);
    const released = expired.slice(0, Math.max(0, leases.length - Math.max(platform.conf.minExecutors, state.target)));
    for (const { id, idleMs, setting } of released)
      platform.journal.record(env, { type: "released", idleMs, setting }, id);
    const ids = released.map(({ id }) => id);
    if (platform.conf.decommission) backend.decommission(ids);
    else for (const id of ids) (backend.executors.get(id) as ExecutorData).pendingToRemove = true;
    if (ids.length > 0 || state.target !== before) this.tellMaster(platform.conf.decommission ? [] : ids);
    const next = leases.reduce((soonest, { until }) => (until > now ? Math.min(soonest, until) : soonest), state.addAt);
    if (next < Infinity) this.wake(next);
  }

  /** updateAndSyncNumExecutorsTarget. */
  private updateTarget(executors: number): void {
    const { env, platform, tasks, client } = this.driver;
    const { conf } = platform;
    const { state } = this;
    const before = state.target;
    const needed = Math.ceil(
      ((tasks.queuedTasks + tasks.running.size) * conf.allocationRatio) /
        (client?.state.description.coresPerExecutor ?? conf.executorCores ?? 1),
    );
    const clamp = (target: number): number =>
      Math.max(Math.min(target, needed, conf.maxExecutors ?? Infinity), conf.minExecutors);
    const adding = env.network.now >= state.addAt;
    if (needed < before) [state.target, state.toAdd] = [clamp(needed), 1];
    else if (adding) {
      state.target = clamp(Math.max(before, executors) + state.toAdd);
      state.toAdd = state.target - before === state.toAdd ? state.toAdd * 2 : 1;
    }
    if (adding) state.addAt = env.network.now + (conf.sustainedBacklogTimeoutMs ?? conf.backlogTimeoutMs);
    if (state.target === before) return;
    platform.journal.record(env, { type: "target-changed", target: state.target });
  }
}
