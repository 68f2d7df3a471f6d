import { RpcFailure } from "../../protocol/future.ts";
import { type Body, nodeAt, refTo } from "../../protocol/message.ts";
import { driverEndpoint, executorBackend } from "../../protocol/messages/scheduler.ts";
import { count } from "../../protocol/text.ts";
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
  /** The driver has asked the cluster manager to kill it. */
  pendingToRemove: boolean;
}

const FORCE_KILL_TIMER = "spark.executor.decommission.forceKillTimeout";

/** Spark's CoarseGrainedSchedulerBackend and its DriverEndpoint. */
export class SchedulerBackend {
  constructor(
    readonly driver: Driver,
    readonly executors: Map<string, ExecutorData>,
  ) {
    driver.env.setupEndpoint(endpoint, this);
    driver.env.onTimer(FORCE_KILL_TIMER, (id) => {
      if (!executors.get(id)?.decommissioning) return;
      this.note(
        "decommissioning",
        id,
        "is still decommissioning at the force-kill timeout, so the driver asks the cluster manager, if there is one, to kill it",
      );
      this.requestKill([id], { replace: true });
    });
  }

  isActive(executorId: string): boolean {
    const executor = this.executors.get(executorId);
    return executor !== undefined && !executor.decommissioning && !executor.pendingToRemove;
  }

  /** decommissionExecutors. Marking the block managers first keeps the leavers from choosing each other. */
  decommission(executorIds: readonly string[]): string[] {
    const { env, master, platform } = this.driver;
    const active = executorIds.filter((id) => this.isActive(id));
    if (active.length > 0) env.ask(master, "DecommissionBlockManagers", { executorIds: active });
    for (const id of active) {
      const executor = this.executors.get(id) as ExecutorData;
      executor.decommissioning = true;
      env.send(refTo(executorBackend, executor.address), "DecommissionExecutor", {});
      if (platform.conf.forceKillTimeoutMs !== undefined)
        env.setTimer(FORCE_KILL_TIMER, platform.conf.forceKillTimeoutMs, id);
    }
    return active;
  }

  /** killExecutors. With no master there is nobody to act on the request. */
  requestKill(executorIds: readonly string[], _options: { replace: boolean }): void {
    for (const id of executorIds) {
      const executor = this.executors.get(id);
      if (executor) executor.pendingToRemove = true;
    }
  }

  register({ executorId, executorRef, hostname, cores }: Body<typeof driverEndpoint, "RegisterExecutor">): true {
    if (this.executors.has(executorId)) throw new RpcFailure("refused", `Duplicate executor ID: ${executorId}`);
    const lastSeenMs = this.driver.env.network.now;
    this.executors.set(executorId, {
      address: executorRef,
      host: hostname,
      totalCores: cores,
      freeCores: 0,
      lastSeenMs,
      decommissioning: false,
      pendingToRemove: false,
    });
    this.note("SparkListenerExecutorAdded", executorId, `joined from ${hostname} with ${count(cores, "core")}`);
    return true;
  }

  /** DriverEndpoint.removeExecutor, and what the DAGScheduler does on hearing of it. */
  remove(executorId: string, reason: string): void {
    const { env, master, mapOutputs, state } = this.driver;
    const known = this.executors.delete(executorId);
    if (known) this.note("SparkListenerExecutorRemoved", executorId, `the driver removed it: ${reason}`);
    env.ask(master, "RemoveExecutor", { execId: executorId });
    if (known && !state.shuffleService) mapOutputs.unregister((at) => at.executorId === executorId, `of ${executorId}`);
  }

  private note(
    type: "SparkListenerExecutorAdded" | "SparkListenerExecutorRemoved" | "decommissioning",
    node: string,
    text: string,
  ): void {
    this.driver.platform.journal.record(this.driver.env, { type, node, text });
  }
}

const endpoint: Endpoint<typeof driverEndpoint, SchedulerBackend> = {
  protocol: driverEndpoint,
  receive: {
    RegisterExecutor: (self, body) => self.register(body),
    LaunchedExecutor(self, { executorId }) {
      const executor = self.executors.get(executorId);
      if (executor) executor.freeCores = executor.totalCores;
    },
    RemoveExecutor(self, { executorId, reason }) {
      const executor = self.executors.get(executorId);
      if (executor) self.driver.env.send(refTo(executorBackend, executor.address), "StopExecutor", {});
      self.remove(executorId, reason);
    },
    IsExecutorAlive: (self, { executorId }) => self.isActive(executorId),
  },
  onDisconnected(self, address) {
    if (self.executors.get(nodeAt(address))?.address === address) self.remove(nodeAt(address), "its connection closed");
  },
};
