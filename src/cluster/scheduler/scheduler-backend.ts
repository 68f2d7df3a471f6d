import { type Body, nodeAt, refTo } from "../../protocol/message.ts";
import { driverEndpoint, executorBackend } from "../../protocol/messages/scheduler.ts";
import { type Future, RpcFailure } from "../../support/future.ts";
import { count } from "../../support/text.ts";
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

const FORCE_KILL_TIMER = "spark.executor.decommission.forceKillTimeout";
const LOSS_TIMER = "spark.standalone.executorRemoveDelayOnDisconnection";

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
    env.onTimer(FORCE_KILL_TIMER, (id) => {
      if (!executors.get(id)?.decommissioning) return;
      this.note(
        "decommissioning",
        id,
        `is still decommissioning at the force-kill timeout, so the driver asks for it to be killed${driver.client ? "" : "; with no master, nobody acts on that"}`,
      );
      this.requestKill([id]);
    });
    env.onTimer(
      LOSS_TIMER,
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
        env.setTimer(FORCE_KILL_TIMER, platform.conf.forceKillTimeoutMs, id);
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
    this.note("SparkListenerExecutorAdded", executorId, `joined from ${hostname} with ${count(cores, "core")}`);
    return true;
  }

  /** DriverEndpoint.removeExecutor. A loss that the driver itself asked for is not held against the tasks. */
  remove({ executorId, reason, workerHost, causedByApp }: Loss): void {
    const { env, master, state, dag, tasks, allocation } = this.driver;
    const executor = this.executors.get(executorId);
    if (executor === undefined) return void env.ask(master, "RemoveExecutor", { execId: executorId });
    this.executors.delete(executorId);
    this.note("SparkListenerExecutorRemoved", executorId, `the driver removed it: ${reason}`);
    dag.executorLost(executorId, !state.shuffleService, workerHost ?? executor.workerHost);
    tasks.executorLost(
      executorId,
      reason,
      causedByApp && !executor.decommissioning && !(executor.pendingToRemove && executor.lastSeenMs !== null),
    );
    allocation?.wake();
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
    LaunchedExecutor({ executors, driver: { tasks, allocation } }, { executorId }) {
      const executor = executors.get(executorId);
      if (executor === undefined) return;
      executor.freeCores =
        executor.totalCores - [...tasks.running.values()].filter(({ record }) => record.executor === executorId).length;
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
    env.setTimer(LOSS_TIMER, platform.conf.removeDelayMs, id);
  },
};
