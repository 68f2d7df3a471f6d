import { blockManagerId, DRIVER } from "../protocol/block-manager-id.ts";
import { seededRandom } from "../protocol/jvm.ts";
import type { TaskOutcome } from "../protocol/lineage.ts";
import { addressIn, type Body, type EndpointRef, refTo } from "../protocol/message.ts";
import { driverEndpoint, executorBackend, heartbeatReceiver } from "../protocol/messages/scheduler.ts";
import { blockManagerStorage } from "../protocol/messages/storage.ts";
import { SETTINGS } from "../protocol/settings.ts";
import { leavesKindToDefault, migrationSwitchedOffBy, switchesOf } from "../protocol/switches.ts";
import { attempt, Future, type Procedure, RpcFailure } from "../support/future.ts";
import { SECOND } from "../support/units.ts";
import { exitWithWorker } from "./deploy/worker-watcher.ts";
import type { ExecutorShape } from "./executor-shape.ts";
import { HEARTBEAT_FAILURE } from "./exit-codes.ts";
import type { Holding } from "./happenings.ts";
import { followsOld, type Platform, type Process } from "./platform.ts";
import type { Endpoint } from "./rpc/inbox.ts";
import { type EnvState, newEnvState, RpcEnv } from "./rpc/rpc-env.ts";
import { TURN } from "./rpc/turn.ts";
import { BlockManager, type BlockManagerState, newBlockManagerState } from "./storage/block-manager.ts";
import { emptyMapOutputCache, MapOutputCache, type MapOutputCacheState } from "./task/map-output-cache.ts";
import { ShuffleReader } from "./task/shuffle-reader.ts";
import { TaskRunner } from "./task/task-runner.ts";

/** A JVM takes this long to start and fail, which keeps a master from relaunching it endlessly in no time. */
const FAILED_START_MS = 7 * SECOND;

export interface ExecutorSpec extends ExecutorShape {
  readonly app: string;
  readonly id: string;
  readonly host: string;
  readonly port: number;
  /** The worker whose child it is, if any. */
  readonly worker?: string;
}

export interface ExecutorState {
  readonly spec: ExecutorSpec;
  readonly env: EnvState;
  readonly blockManager: BlockManagerState;
  readonly mapOutputs: MapOutputCacheState;
  /** The folders of other executors on its host, as far as it has asked for them. */
  readonly hostLocalDirs: Map<string, string>;
  readonly heartbeatMs: number;
  heartbeatFailures: number;
  phase: "starting" | "running" | "stopping";
  decommissioningSince: number | null;
}

export const newExecutorState = (platform: Platform, spec: ExecutorSpec): ExecutorState => ({
  spec,
  env: newEnvState(),
  blockManager: newBlockManagerState(
    platform,
    spec.app,
    blockManagerId(spec.id, spec.host, spec.port),
    spec.memory,
    spec.offHeap,
  ),
  mapOutputs: emptyMapOutputCache(),
  hostLocalDirs: new Map(),
  heartbeatMs: platform.conf.heartbeatMs,
  heartbeatFailures: 0,
  phase: "starting",
  decommissioningSince: null,
});

function finalState({ failure }: TaskOutcome): string {
  if (failure === null) return "FINISHED";
  return failure.kind === "TaskKilled" ? "KILLED" : "FAILED";
}

/** An executor's process: Spark's CoarseGrainedExecutorBackend and Executor. */
export class Executor implements Process {
  readonly env: RpcEnv;
  readonly id: string;
  readonly blockManager: BlockManager;
  readonly mapOutputs: MapOutputCache;
  readonly shuffleReader: ShuffleReader;
  readonly tasks = new Map<number, TaskRunner>();
  readonly driver: EndpointRef<typeof driverEndpoint>;
  /** Resolves when its block manager has registered, and fails if it exits first. */
  readonly launched: Future<void>;
  private readonly heartbeatReceiver: EndpointRef<typeof heartbeatReceiver>;

  constructor(
    readonly platform: Platform,
    readonly state: ExecutorState,
    /** In local mode, the driver whose process it shares. */
    within?: { readonly env: RpcEnv; readonly blockManager: BlockManager },
  ) {
    const { app, id, host } = state.spec;
    this.id = id;
    this.env = within?.env ?? new RpcEnv(platform.network, addressIn(app, id), host, state.env);
    this.driver = refTo(driverEndpoint, addressIn(app, DRIVER));
    this.heartbeatReceiver = refTo(heartbeatReceiver, this.driver.address);
    this.launched = new Future(`${id} to register with the driver`);
    this.env.setupEndpoint(endpoint, this);
    this.blockManager = within?.blockManager ?? new BlockManager(platform, this, state.blockManager);
    this.env.onTimer("heartbeat", (_, dueAt) => this.beat(dueAt));
    this.mapOutputs = new MapOutputCache(this.blockManager, state.mapOutputs);
    this.shuffleReader = new ShuffleReader(this.blockManager, this.mapOutputs, state.hostLocalDirs);
    this.env.onTimer("failed-start", (why) => platform.exit(this, 1, why));
    this.env.onTimer("decommission-check", () => this.exitIfDecommissioned());
  }

  connections(): string[] {
    return [this.driver.address];
  }

  beforeDeath(): Holding | null {
    return this.blockManager.beforeDeath();
  }

  *register(): Procedure<void> {
    const { id, host, cores } = this.state.spec;
    const reply = yield* attempt(
      this.env.ask(this.driver, "RegisterExecutor", {
        executorId: id,
        executorRef: this.env.address,
        hostname: host,
        cores,
      }),
    );
    if (reply instanceof RpcFailure) this.failToStart(reply);
    else this.env.send(refTo(executorBackend, this.env.address), "RegisteredExecutor", {});
  }

  *launch(): Procedure<void> {
    if (this.state.phase !== "starting") return;
    const failure = yield* attempt(this.blockManager.initialize());
    if (failure instanceof RpcFailure) return this.failToStart(failure);
    this.startHeartbeats();
    this.env.send(this.driver, "LaunchedExecutor", { executorId: this.id });
    this.launched.resolve();
  }

  /** The first comes after one to two intervals, so that executors do not beat in step. */
  startHeartbeats(): void {
    const { heartbeatMs } = this.state;
    this.state.phase = "running";
    this.env.setTimer(
      "heartbeat",
      heartbeatMs +
        seededRandom(this.platform.conf.seed, `heartbeat of ${this.id}`).nextInt(
          Math.min(Math.ceil(heartbeatMs), 2 ** 30),
        ),
    );
  }

  /** Executor.reportHeartBeat. Gives whether the driver had it register again. */
  heartbeat(): Future<boolean> {
    const body = { executorId: this.id, blockManagerId: this.state.blockManager.id };
    return this.env
      .ask(this.heartbeatReceiver, "Heartbeat", body, this.state.heartbeatMs)
      .map(({ reregisterBlockManager }) =>
        reregisterBlockManager
          ? this.env.spawn("registering again", this.blockManager.reregister()).map(() => true)
          : false,
      );
  }

  *runTask({
    taskId,
    partition,
    attempt: attemptNumber,
    binary,
  }: Body<typeof executorBackend, "LaunchTask">): Procedure<void> {
    if (binary === null) return;
    const { env, driver, id: executorId } = this;
    const runner = new TaskRunner(this, taskId, binary, partition, attemptNumber);
    this.tasks.set(taskId, runner);
    yield* env.awaitTurn(TURN.launch, taskId);
    env.send(driver, "StatusUpdate", { executorId, taskId, state: "RUNNING", outcome: null });
    this.mapOutputs.updateEpoch(binary.epoch);
    const outcome = yield* runner.run();
    yield* env.awaitTurn(TURN.report, taskId);
    this.tasks.delete(taskId);
    this.blockManager.decommissioner.taskEnded();
    env.send(driver, "StatusUpdate", { executorId, taskId, state: finalState(outcome), outcome });
  }

  decommissionSelf(): void {
    const { platform, env } = this;
    const { conf } = platform;
    if (this.state.decommissioningSince !== null || followsOld(platform, env, "noDecommissioning")) return;
    const off = migrationSwitchedOffBy(conf);
    if (!switchesOf(conf).decommission)
      return this.blockManager.record({ type: "decommission-ignored", switchedOffBy: SETTINGS.decommission.key });
    this.state.decommissioningSince = this.env.network.now;
    this.blockManager.record({ type: "decommissioning", switchedOffBy: off ?? null });
    if (leavesKindToDefault(conf)) followsOld(platform, env, "migrationOffByDefault");
    if (!off) this.env.ask(refTo(blockManagerStorage, this.env.address), "DecommissionBlockManager", {});
    this.env.setTimer("decommission-check", SECOND);
  }

  private failToStart(failure: RpcFailure): void {
    const why = `it could not register: ${failure.message}`;
    if (this.state.spec.worker === undefined) this.platform.exit(this, 1, why);
    else this.env.setTimer("failed-start", FAILED_START_MS, why);
  }

  /** At a fixed rate, as in Spark: one that is late does not push back the next. */
  private beat(dueAt: number): void {
    const sent = this.heartbeat();
    sent.whenDone({ wake: () => this.env.alive && this.afterBeat(dueAt, sent.failure !== undefined) });
  }

  private afterBeat(dueAt: number, failed: boolean): void {
    const { state, platform } = this;
    state.heartbeatFailures = failed ? state.heartbeatFailures + 1 : 0;
    if (state.heartbeatFailures >= platform.conf.maxHeartbeatFailures)
      platform.exit(this, HEARTBEAT_FAILURE, `${state.heartbeatFailures} heartbeats in a row have failed`);
    else this.env.setTimerAt("heartbeat", dueAt + state.heartbeatMs);
  }

  private exitIfDecommissioned(): void {
    const migrated =
      this.blockManager.decommissioner.isDone ||
      (this.state.blockManager.migration === null && migrationSwitchedOffBy(this.platform.conf));
    if (this.tasks.size > 0 || !migrated) return this.env.setTimer("decommission-check", SECOND);
    this.env.send(this.driver, "RemoveExecutor", {
      executorId: this.id,
      reason: "Finished decommissioning",
      workerHost: null,
      causedByApp: false,
    });
    this.platform.exit(this, 0, "it has finished decommissioning");
  }
}

const endpoint: Endpoint<typeof executorBackend, Executor> = {
  protocol: executorBackend,
  onStart(self) {
    self.env.took("registersExecutor");
    self.env.spawn("registering with the driver", self.register());
  },
  receive: {
    RegisteredExecutor: (self) => self.launch(),
    LaunchTask: (self, body) => void self.env.spawn("running a task", self.runTask(body)),
    KillTask: (self, { taskId, reason }) => self.tasks.get(taskId)?.kill(reason),
    DecommissionExecutor: (self) => self.decommissionSelf(),
    StopExecutor(self) {
      self.state.phase = "stopping";
      self.env.send(refTo(executorBackend, self.env.address), "Shutdown", {});
    },
    Shutdown(self) {
      self.env.shutdown();
      self.platform.exit(self, 0, "the driver told it to stop");
    },
  },
  onDisconnected(self, address) {
    const { platform, state, driver } = self;
    if (state.phase === "stopping") return;
    if (address === driver.address) platform.exit(self, 1, "its connection to the driver closed");
    else if (address === state.spec.worker) exitWithWorker(self.env, (code, why) => platform.exit(self, code, why));
  },
};
