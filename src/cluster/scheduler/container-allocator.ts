import { isBefore } from "../../protocol/versions.ts";
import { Future } from "../../support/future.ts";
import { count } from "../../support/text.ts";
import { SECOND } from "../../support/units.ts";
import type { Driver } from "../driver.ts";
import type { ExecutorShape } from "../executor-shape.ts";
import { TERMINATED } from "../exit-codes.ts";
import type { ClusterManager } from "./cluster-manager.ts";

export const MAX_EXECUTORS = 50_000;

const FEWEST_FAILURES_ALLOWED = 3;
const TOO_MANY_FAILURES = 11;
const FAILED_TO_START = 1;

export interface AllocatorState {
  /** `unnamed` serves dynamic allocation when no master was given. */
  readonly manager: "YARN" | "Kubernetes" | "unnamed";
  shape: ExecutorShape;
  target: number;
  /** When each container that has been asked for will be up, oldest request first. */
  pending: number[];
  nextId: number;
  failures: number;
}

export const newAllocator = (
  manager: AllocatorState["manager"],
  shape: ExecutorShape,
  target: number,
): AllocatorState => ({ manager, shape, target, pending: [], nextId: 1, failures: 0 });

export interface ContainerExit {
  readonly executorId: string;
  readonly exitCode: number;
  /** As when a node is lost or preempted, which neither manager counts as a failure. */
  readonly reclaimed: boolean;
}

/** Stands for Spark's YarnAllocator and ExecutorPodsAllocator, on a cluster that always has room. */
export class ContainerAllocator implements ClusterManager {
  constructor(
    private readonly driver: Driver,
    readonly state: AllocatorState,
  ) {
    driver.env.onTimer("container-start", () => this.startDue());
    driver.env.onTimer("failure-expiry", () => {
      state.failures--;
    });
  }

  requestTotal(total: number): Future<boolean> {
    return this.driver.env.run("asking for containers", () => {
      this.state.target = total;
      this.updateRequests();
      return true;
    });
  }

  kill(executorIds: readonly string[]): Future<boolean> {
    const { app, env, platform } = this.driver;
    return env.run("releasing containers", () => {
      for (const id of executorIds) env.network.enqueue(env.job(() => platform.stopContainer(app, id)));
      return true;
    });
  }

  /** Asks for the containers that are missing, and withdraws the latest requests if there are too many. */
  updateRequests(delayMs = this.driver.platform.conf.executorStartupMs): void {
    const { env } = this.driver;
    const { pending } = this.state;
    const missing = this.missing();
    if (missing > pending.length) env.setTimer("container-start", delayMs);
    while (pending.length < missing) pending.push(env.network.now + delayMs);
    pending.length = missing;
  }

  /** The manager tells the driver why a container has ended, which decides whether its tasks are to blame. */
  containerExited({ executorId, exitCode, reclaimed }: ContainerExit): void {
    const { backend, platform } = this.driver;
    const failed = !reclaimed && exitCode !== 0 && exitCode !== TERMINATED;
    const reason = reclaimed ? "the cluster took its container back" : `its container exited with code ${exitCode}`;
    if (backend.executors.has(executorId))
      backend.remove({ executorId, reason, workerHost: null, causedByApp: !reclaimed && exitCode !== 0 });
    if (failed) this.countFailure();
    if (failed && this.wouldGiveUp(0))
      return this.driver.stop(
        TOO_MANY_FAILURES,
        `${count(this.state.failures, "executor")} failed, which is too many for spark.executor.maxNumFailures`,
      );
    // One that cannot start would otherwise be replaced endlessly in no time.
    this.updateRequests(Math.max(platform.conf.executorStartupMs, exitCode === FAILED_TO_START ? SECOND : 0));
  }

  /** Whether this many more failures would end the application. YARN does so at the limit, and Kubernetes past it. */
  wouldGiveUp(more: number): boolean {
    const { conf } = this.driver.platform;
    const { manager, failures } = this.state;
    const executors = this.driver.allocation ? (conf.maxExecutors ?? Infinity) : (conf.executorInstances ?? 0);
    const limit = conf.maxExecutorFailures ?? Math.max(FEWEST_FAILURES_ALLOWED, 2 * executors);
    if (manager === "YARN") return failures + more >= limit;
    return manager === "Kubernetes" && !isBefore(conf.sparkVersion, "3.5") && failures + more > limit;
  }

  /** ExecutorFailureTracker. A failure still counts at the very end of its interval. */
  private countFailure(): void {
    const { env, platform } = this.driver;
    const { failureValidityMs } = platform.conf;
    this.state.failures++;
    if (failureValidityMs) env.setTimer("failure-expiry", failureValidityMs + 1);
  }

  /** Executors that were started by hand count too. */
  private missing(): number {
    const { app, platform } = this.driver;
    return Math.max(0, Math.min(this.state.target, MAX_EXECUTORS) - platform.countContainers(app));
  }

  private startDue(): void {
    const { app, env, platform } = this.driver;
    const { state } = this;
    const wanted = state.pending.slice(0, this.missing());
    state.pending = wanted.filter((dueAt) => dueAt > env.network.now);
    for (let due = wanted.length - state.pending.length; due > 0; state.nextId++)
      if (platform.startContainer(app, String(state.nextId), state.shape)) due--;
  }
}
