import { type Body, nodeAt, refTo } from "../../protocol/message.ts";
import { driverEndpoint, executorBackend } from "../../protocol/messages/scheduler.ts";
import { type Future, RpcFailure } from "../../support/future.ts";
import type { Driver } from "../driver.ts";
import type { Endpoint } from "../rpc/inbox.ts";

/** The driver's record of one executor. */
export interface ExecutorData {
  readonly address: string;
  readonly host: string;
  readonly totalCores: number;
  freeCores: number;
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
}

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
      driver.platform.journal.record(env, { type: "force-kill", hasMaster: driver.client !== undefined }, id);
      this.requestKill([id]);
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

  /** decommissionExecutors. Marking the block managers first keeps the leavers from choosing each other. */
  decommission(executorIds: readonly string[], workerHost: string | null = null): string[] {
    const { env, master, platform, tasks } = this.driver;
    const active = executorIds.filter((id) => this.isActive(id));
    if (active.length > 0) env.ask(master, "DecommissionBlockManagers", { executorIds: active });
    for (const id of active) {
      const executor = Object.assign(this.executors.get(id) as ExecutorData, { decommissioning: true, workerHost });
      env.send(refTo(executorBackend, executor.address), "DecommissionExecutor", {});
      if (platform.conf.forceKillTimeoutMs !== undefined)
        env.setTimer("force-kill", platform.conf.forceKillTimeoutMs, id);
      tasks.noteExecutorsChanged();
    }
    return active;
  }

  /** killExecutors. With no master there is nobody to act on the request. */
  requestKill(executorIds: readonly string[]): Future<boolean> | undefined {
    for (const id of executorIds) {
      const executor = this.executors.get(id);
      if (executor) executor.pendingToRemove = true;
    }
    return executorIds.length > 0 ? this.driver.client?.kill(executorIds) : undefined;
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
      lastSeenMs: now,
      decommissioning: false,
      workerHost: null,
      pendingToRemove: false,
      pendingLossReason: false,
      idleSince: now,
      shuffleIds: new Set(),
    });
    this.driver.listenerBus.post({ type: "ExecutorAdded", time: now, executorId, host: hostname, totalCores: cores });
    return true;
  }

  /** DriverEndpoint.removeExecutor. A loss that the driver itself asked for is not held against the tasks. */
  remove({ executorId, reason, workerHost, causedByApp }: Loss): void {
    const { env, master, state, dag, tasks, allocation } = this.driver;
    const executor = this.executors.get(executorId);
    if (executor === undefined) return void env.ask(master, "RemoveExecutor", { execId: executorId });
    this.executors.delete(executorId);
    this.driver.listenerBus.post({ type: "ExecutorRemoved", time: env.network.now, executorId, reason });
    dag.executorLost(executorId, !state.shuffleService, workerHost ?? executor.workerHost);
    tasks.executorLost(
      executorId,
      reason,
      causedByApp && !executor.decommissioning && !(executor.pendingToRemove && executor.lastSeenMs !== null),
    );
    allocation?.wake();
  }
}

const endpoint: Endpoint<typeof driverEndpoint, SchedulerBackend> = {
  protocol: driverEndpoint,
  receive: {
    RegisterExecutor: (self, body) => self.register(body),
    LaunchedExecutor({ executors, driver: { tasks, allocation } }, { executorId }) {
      const executor = executors.get(executorId);
      if (executor === undefined) return;
      executor.freeCores =
        executor.totalCores - [...tasks.running.values()].filter(({ info }) => info.executorId === executorId).length;
      allocation?.wake();
      tasks.noteExecutorsChanged();
      tasks.offerExecutor(executorId);
    },
    StatusUpdate({ driver: { tasks } }, { taskId, outcome }) {
      const task = tasks.running.get(taskId);
      if (outcome) tasks.ended(taskId, outcome);
      else if (task) task.started = true;
    },
    RemoveExecutor(self, loss) {
      const executor = self.executors.get(loss.executorId);
      if (executor) self.driver.env.send(refTo(executorBackend, executor.address), "StopExecutor", {});
      self.remove(loss);
    },
    RemoveWorker: ({ driver }, { host }) => driver.dag.hostLost(host),
    IsExecutorAlive: (self, { executorId }) => self.isActive(executorId),
  },
  onDisconnected(self, address) {
    const { env, platform, client } = self.driver;
    const id = nodeAt(address);
    const executor = self.executors.get(id);
    if (executor?.address !== address) return;
    if (client === undefined) return self.remove(disconnected(id));
    executor.pendingLossReason = true;
    env.setTimer("loss-reason", platform.conf.removeDelayMs, id);
  },
};
