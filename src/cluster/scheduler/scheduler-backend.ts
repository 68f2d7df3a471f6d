import type { TaskInfo } from "../../protocol/listener.ts";
import { type Body, nodeAt, refTo } from "../../protocol/message.ts";
import { driverEndpoint, executorBackend } from "../../protocol/messages/scheduler.ts";
import { type Future, RpcFailure } from "../../support/future.ts";
import type { Driver } from "../driver.ts";
import { followsOld } from "../platform.ts";
import type { Endpoint } from "../rpc/inbox.ts";
import type { ExecutorLoss, Task } from "./task.ts";

/** The driver's record of one executor. */
export interface ExecutorData {
  readonly address: string;
  readonly host: string;
  readonly totalCores: number;
  freeCores: number;
  /** Whether its block manager is up, and its cores have been offered. */
  launched: boolean;
  /** The HeartbeatReceiver's figure; null once it has given up on the executor. */
  lastSeenMs: number | null;
  decommissioning: boolean;
  /** Set when its whole host is being decommissioned. */
  workerHost: string | null;
  /** The driver has asked the cluster manager to kill it. */
  pendingToRemove: boolean;
  /** Its connection has closed, and the master has yet to say why. */
  pendingLossReason: boolean;
  /** When its last task ended, and the shuffles that it has written to; for dynamic allocation. */
  idleSince: number;
  readonly shuffleIds: Set<number>;
  /** Whether one of those shuffles counts as in use. */
  hasActiveShuffle: boolean;
}

/** Where YARN puts a host that has been given no rack. */
const DEFAULT_RACK = "/default-rack";

type Loss = Body<typeof driverEndpoint, "RemoveExecutor">;

const disconnected = (executorId: string): Loss => ({
  executorId,
  reason: "its connection closed",
  workerHost: null,
  causedByApp: true,
});

/** Spark's CoarseGrainedSchedulerBackend and its DriverEndpoint. */
export class SchedulerBackend {
  constructor(
    readonly driver: Driver,
    readonly executors: Map<string, ExecutorData>,
  ) {
    const { env } = driver;
    env.setupEndpoint(endpoint, this);
    env.onTimer("force-kill", (id) => {
      if (!executors.get(id)?.decommissioning) return;
      driver.platform.journal.record(env, { type: "force-kill" }, id);
      // One that was started by hand stands for a container, which its manager would kill.
      if (this.requestKill([id]) === undefined) driver.platform.stopContainer(driver.app, id);
    });
    env.onTimer(
      "loss-reason",
      (id) =>
        executors.get(id)?.pendingLossReason &&
        env.send(refTo(driverEndpoint, env.address), "RemoveExecutor", disconnected(id)),
    );
  }

  isActive(executorId: string): boolean {
    const executor = this.executors.get(executorId);
    return (
      executor !== undefined && !executor.decommissioning && !executor.pendingToRemove && !executor.pendingLossReason
    );
  }

  /** Those that the task scheduler knows, whether or not they still take tasks. */
  launchedExecutors(): [string, ExecutorData][] {
    return [...this.executors].filter(([, { launched }]) => launched);
  }

  /** Only YARN's scheduler knows racks, though block managers may anywhere. Executors started by hand stand for YARN's. */
  rackOf(host: string): string | null {
    const { client, platform, state } = this.driver;
    const manager = state.allocator?.manager;
    if (client || manager === "Kubernetes") return null;
    return platform.racks.get(host) ?? (manager === "YARN" ? DEFAULT_RACK : null);
  }

  launchTask(executor: ExecutorData, { set, job, partition, cpus, info }: Task, attempt: number): void {
    const { env } = this.driver;
    executor.freeCores -= cpus;
    const body = { taskId: info.taskId, stage: set.name, partition, attempt, binary: set.taskSet.binary };
    env.network.because(job.cause, () => env.send(refTo(executorBackend, executor.address), "LaunchTask", body));
  }

  killTask({ taskId, executorId }: TaskInfo, reason: string): void {
    const executor = this.executors.get(executorId);
    if (executor) this.driver.env.send(refTo(executorBackend, executor.address), "KillTask", { taskId, reason });
  }

  freeCoresOf({ cpus, info }: Task): void {
    const executor = this.executors.get(info.executorId);
    if (executor === undefined) return;
    executor.freeCores += cpus;
    if (executor.freeCores === executor.totalCores) executor.idleSince = this.driver.env.network.now;
  }

  /** decommissionExecutors. Marking the block managers first keeps the leavers from choosing each other. */
  decommission(executorIds: readonly string[], workerHost: string | null = null): string[] {
    const { env, master, platform, tasks } = this.driver;
    if (followsOld(platform, env, "noDecommissioning")) return [];
    const active = executorIds.filter((id) => this.isActive(id));
    if (active.length > 0) env.ask(master, "DecommissionBlockManagers", { executorIds: active });
    for (const id of active) {
      const executor = Object.assign(this.executors.get(id) as ExecutorData, { decommissioning: true, workerHost });
      env.send(refTo(executorBackend, executor.address), "DecommissionExecutor", {});
      if (platform.conf.forceKillTimeoutMs !== undefined)
        env.setTimer("force-kill", platform.conf.forceKillTimeoutMs, id);
      tasks.executorDecommission();
    }
    return active;
  }

  /** killExecutors. With no cluster manager there is nobody to act on the request. */
  requestKill(executorIds: readonly string[]): Future<boolean> | undefined {
    for (const id of executorIds) {
      const executor = this.executors.get(id);
      if (executor) executor.pendingToRemove = true;
    }
    return executorIds.length > 0 ? this.driver.clusterManager?.kill(executorIds) : undefined;
  }

  stopExecutors(): void {
    for (const { address } of this.executors.values())
      this.driver.env.send(refTo(executorBackend, address), "StopExecutor", {});
  }

  register({ executorId, executorRef, hostname, cores }: Body<typeof driverEndpoint, "RegisterExecutor">): true {
    if (this.executors.has(executorId)) throw new RpcFailure("refused", `Duplicate executor ID: ${executorId}`);
    const { now } = this.driver.env.network;
    this.executors.set(executorId, {
      address: executorRef,
      host: hostname,
      totalCores: cores,
      freeCores: 0,
      launched: false,
      lastSeenMs: now,
      decommissioning: false,
      workerHost: null,
      pendingToRemove: false,
      pendingLossReason: false,
      idleSince: now,
      shuffleIds: new Set(),
      hasActiveShuffle: false,
    });
    this.driver.dag.executorAdded(executorId);
    this.driver.listenerBus.post({ type: "ExecutorAdded", time: now, executorId, host: hostname, totalCores: cores });
    return true;
  }

  /** DriverEndpoint.removeExecutor. */
  remove(report: Loss): void {
    const { env, listenerBus, master, tasks } = this.driver;
    const { executorId, reason } = report;
    const executor = this.executors.get(executorId);
    if (executor === undefined) return void env.ask(master, "RemoveExecutor", { execId: executorId });
    this.executors.delete(executorId);
    tasks.executorLost(lossOf(executor, report));
    listenerBus.post({ type: "ExecutorRemoved", time: env.network.now, executorId, reason });
  }
}

/** A loss that the driver itself asked for is not held against the tasks, unless it asked for want of heartbeats. */
function lossOf(executor: ExecutorData, { executorId, reason: message, workerHost, causedByApp }: Loss): ExecutorLoss {
  const which = { executorId, host: executor.host, message };
  if (executor.pendingToRemove && executor.lastSeenMs !== null)
    return { ...which, kind: "killed", causedByApp: false, workerHost: null };
  if (executor.decommissioning)
    return { ...which, kind: "decommissioned", causedByApp: false, workerHost: executor.workerHost };
  return { ...which, kind: "lost", causedByApp, workerHost };
}

const endpoint: Endpoint<typeof driverEndpoint, SchedulerBackend> = {
  protocol: driverEndpoint,
  receive: {
    RegisterExecutor: (self, body) => self.register(body),
    LaunchedExecutor({ executors, driver: { tasks, allocation } }, { executorId }) {
      const executor = executors.get(executorId);
      if (executor === undefined || executor.launched) return;
      executor.launched = true;
      executor.freeCores = executor.totalCores;
      allocation?.wake();
      tasks.executorAdded(executorId);
    },
    StatusUpdate({ driver: { tasks } }, { taskId, outcome }) {
      const task = tasks.running.get(taskId);
      if (outcome) tasks.statusUpdate(taskId, outcome);
      else if (task) task.started = true;
    },
    RemoveExecutor(self, loss) {
      const executor = self.executors.get(loss.executorId);
      if (executor) self.driver.env.send(refTo(executorBackend, executor.address), "StopExecutor", {});
      self.remove(loss);
    },
    RemoveWorker: ({ driver }, { host }) => driver.dag.workerRemoved(host),
    IsExecutorAlive: (self, { executorId }) => self.isActive(executorId),
  },
  onDisconnected(self, address) {
    const { env, platform, client } = self.driver;
    const id = nodeAt(address);
    const executor = self.executors.get(id);
    if (executor?.address !== address) return;
    if (client === undefined || followsOld(platform, env, "disconnectionRemovesAtOnce"))
      return self.remove(disconnected(id));
    executor.pendingLossReason = true;
    env.setTimer("loss-reason", platform.conf.removeDelayMs, id);
  },
};
