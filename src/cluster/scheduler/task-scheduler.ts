import { seededRandom } from "../../protocol/jvm.ts";
import type { TaskOutcome } from "../../protocol/lineage.ts";
import type { TaskInfo } from "../../protocol/listener.ts";
import { refTo } from "../../protocol/message.ts";
import { executorBackend } from "../../protocol/messages/scheduler.ts";
import { count, some } from "../../support/text.ts";
import type { Driver } from "../driver.ts";
import type { Job, Stage } from "./job.ts";
import type { ExecutorData } from "./scheduler-backend.ts";
import { ANY, LOCALITY, type RunningTask, type TaskSetManager } from "./task-set-manager.ts";

/** Spark repeats a task for ever if its failures never count, but a command has to end. */
const MAX_UNCOUNTED_FAILURES = 100;

type Offer = readonly [id: string, executor: ExecutorData];

/** Spark's TaskSchedulerImpl: matches queued tasks with free cores, first come first served. */
export class TaskScheduler {
  readonly running = new Map<number, RunningTask>();
  private sets: TaskSetManager[] = [];
  private executorsChanged = false;

  constructor(private readonly driver: Driver) {
    driver.env.onTimer("revive-offers", () => {
      driver.state.reviving = false;
      this.offerAll();
    });
  }

  get queuedTasks(): number {
    return this.sets.reduce((sum, set) => sum + set.queuedTasks, 0);
  }

  submit(set: TaskSetManager): void {
    this.sets = [...this.sets, set].sort((a, b) => a.binary.jobId - b.binary.jobId || a.stage.id - b.stage.id);
    this.driver.allocation?.wake();
  }

  /** Its running tasks go on, but it starts no more. */
  withdraw(set: TaskSetManager): void {
    this.sets = this.sets.filter((each) => each !== set);
  }

  cancel(stage: Stage): void {
    const { env, backend } = this.driver;
    for (const [taskId, { set, info }] of this.running) {
      const executor = set.stage === stage ? backend.executors.get(info.executorId) : undefined;
      if (executor)
        env.send(refTo(executorBackend, executor.address), "KillTask", { taskId, reason: "its job has ended" });
    }
  }

  offerAll(): void {
    const { backend, platform, state } = this.driver;
    if (!this.canOffer()) return;
    const offers = [...backend.executors].filter(([id, { freeCores }]) => freeCores > 0 && backend.isActive(id));
    this.offer(seededRandom(platform.conf.seed, `offers before task ${state.nextIds.task}`).shuffle(offers), true);
  }

  offerExecutor(id: string): void {
    const { backend } = this.driver;
    if (this.canOffer() && backend.isActive(id)) this.offer([[id, backend.executors.get(id) as ExecutorData]], false);
  }

  noteExecutorsChanged(): void {
    this.executorsChanged = true;
  }

  /** A task's last StatusUpdate. */
  ended(taskId: number, outcome: TaskOutcome): void {
    const task = this.running.get(taskId);
    if (task === undefined) return;
    const { failure } = outcome;
    this.finish(task, failure?.kind === "ExceptionFailure" ? failure.message : undefined, true, outcome);
    this.offerExecutor(task.info.executorId);
  }

  executorLost(executorId: string, reason: string, causedByApp: boolean): void {
    this.executorsChanged = true;
    for (const task of this.running.values())
      if (task.info.executorId === executorId)
        this.finish(task, `its executor was lost: ${reason}`, causedByApp && task.started, undefined);
    this.offerAll();
  }

  explainWait(job: Job): string {
    const { backend, dag, env } = this.driver;
    if (env.state.paused) return "the driver, which is paused";
    const running = [...this.running.values()].filter((task) => task.job === job).map(({ info }) => info.executorId);
    if (running.length > 0)
      return `${count(running.length, "task")} of job ${job.id} on ${some([...new Set(running)])}`;
    if (!dag.isSettled) return `the driver to submit the stages of job ${job.id}`;
    const anyActive = [...backend.executors.keys()].some((id) => backend.isActive(id));
    return anyActive
      ? `a free core for job ${job.id}`
      : `an executor to run job ${job.id}: the application has none that takes tasks`;
  }

  private canOffer(): boolean {
    return this.sets.length > 0 && this.driver.dag.isSettled && this.driver.env.alive;
  }

  /** resourceOffers: each task set in turn, from its nearest locality level outwards, one task per executor per round. */
  private offer(offers: readonly Offer[], allFreeCores: boolean): void {
    if (this.executorsChanged) for (const set of this.sets) set.recomputeLocality();
    this.executorsChanged = false;
    for (const set of this.sets) {
      let nearest = Infinity;
      let rejected = false;
      for (const maxLevel of set.levels) {
        for (let open = offers; open.length > 0; ) {
          open = open.filter(([id, executor]) => {
            const taken = executor.freeCores > 0 ? set.take(id, executor.host, maxLevel) : undefined;
            if (taken) this.launch(set, id, executor, taken);
            nearest = Math.min(nearest, taken?.level ?? Infinity);
            rejected ||= !taken && executor.freeCores > 0 && maxLevel === ANY && set.queuedTasks > 0;
            return taken !== undefined && executor.freeCores > 0;
          });
        }
      }
      // The wait starts afresh only if no core has been turned down since it last did.
      if (rejected) set.noRejectsSinceReset = false;
      else if (nearest < Infinity && (allFreeCores || set.noRejectsSinceReset)) {
        set.resetWait(nearest);
        set.noRejectsSinceReset = true;
      }
    }
    this.reviveLater();
  }

  /** Spark offers every second for ever. Only the offers made while tasks are queued can matter. */
  private reviveLater(): void {
    const { env, platform, state } = this.driver;
    if (state.reviving || this.queuedTasks === 0) return;
    const { reviveIntervalMs } = platform.conf;
    state.reviving = true;
    env.setTimerAt("revive-offers", (Math.floor(env.network.now / reviveIntervalMs) + 1) * reviveIntervalMs);
  }

  private launch(
    set: TaskSetManager,
    executorId: string,
    executor: ExecutorData,
    { partition, level, attempt }: { partition: number; level: number; attempt: number },
  ): void {
    const { env, state } = this.driver;
    const { network } = env;
    const job = set.stage.job as Job;
    const taskId = state.nextIds.task++;
    const info: TaskInfo = {
      taskId,
      stageId: set.stage.id,
      stageAttempt: set.attempt,
      index: set.indexes.get(partition) as number,
      partition,
      executorId,
      locality: LOCALITY[level] as string,
      launchTime: network.now,
    };
    this.running.set(taskId, { set, job, partition, info, started: false });
    this.driver.listenerBus.post({ type: "TaskStart", time: network.now, task: info });
    executor.freeCores--;
    network.lastWorkAt = network.now;
    network.because(job.cause, () =>
      env.send(refTo(executorBackend, executor.address), "LaunchTask", {
        taskId,
        stage: set.name,
        partition,
        attempt,
        binary: set.binary,
      }),
    );
  }

  /** `error` is set for a failure that the task set itself retries; a fetch failure is for the DAGScheduler. */
  private finish(
    task: RunningTask,
    error: string | undefined,
    counts: boolean,
    outcome: TaskOutcome | undefined,
  ): void {
    const { env, backend, dag, graph, listenerBus, platform, allocation } = this.driver;
    const { set, job, partition, info } = task;
    this.running.delete(info.taskId);
    listenerBus.post({
      type: "TaskEnd",
      time: env.network.now,
      task: info,
      isMap: set.stage.writes !== null,
      reason: outcome === undefined ? "ExecutorLostFailure" : (outcome.failure?.kind ?? "Success"),
      metrics: null,
      uses: outcome && !job.ended ? graph.withCauses(outcome.uses, set.binary) : [],
    });
    env.network.lastWorkAt = env.network.now;
    const executor = backend.executors.get(info.executorId);
    if (executor && ++executor.freeCores === executor.totalCores) executor.idleSince = env.network.now;
    allocation?.wake();
    dag.taskEnded(task, outcome);
    if (error === undefined || set.stage.taskSet !== set) return;
    const { launched, failed: failures } = set.retry(partition, counts);
    const most = platform.conf.maxTaskFailures;
    platform.journal.record(
      env,
      { type: "task-failed", stage: set.name, partition, failures: counts ? failures : null, most, reason: error },
      info.executorId,
    );
    if (failures >= most)
      dag.abort(
        set.stage,
        `task ${partition} of stage ${set.name} failed ${count(failures, "time")}, the last on ${info.executorId}: ${error}`,
      );
    else if (launched - failures >= MAX_UNCOUNTED_FAILURES)
      dag.abort(
        set.stage,
        `task ${partition} of stage ${set.name} was lost ${launched - failures} times, and Spark would go on trying for ever: ${error}`,
      );
  }
}
