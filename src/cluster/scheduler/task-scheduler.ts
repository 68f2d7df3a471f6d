import { seededRandom } from "../../protocol/jvm.ts";
import type { TaskOutcome } from "../../protocol/lineage.ts";
import { refTo } from "../../protocol/message.ts";
import { executorBackend } from "../../protocol/messages/scheduler.ts";
import { count, some } from "../../support/text.ts";
import { roundMs } from "../../support/units.ts";
import type { Driver } from "../driver.ts";
import type { Job, Stage } from "./job.ts";
import { logTask, type TaskRecord } from "./job-log.ts";
import type { ExecutorData } from "./scheduler-backend.ts";
import { ANY, LOCALITY, type RunningTask, type TaskSetManager } from "./task-set-manager.ts";

const REVIVE_TIMER = "ReviveOffers";

/** Spark repeats a task for ever if its failures never count, but a command has to end. */
const MAX_UNCOUNTED_FAILURES = 100;

type Offer = readonly [id: string, executor: ExecutorData];

/** Spark's TaskSchedulerImpl: matches queued tasks with free cores, first come first served. */
export class TaskScheduler {
  readonly running = new Map<number, RunningTask>();
  private sets: TaskSetManager[] = [];
  private executorsChanged = false;

  constructor(private readonly driver: Driver) {
    driver.env.onTimer(REVIVE_TIMER, () => {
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
    for (const [taskId, { set, record }] of this.running) {
      const executor = set.stage === stage ? backend.executors.get(record.executor) : undefined;
      if (executor)
        env.send(refTo(executorBackend, executor.address), "KillTask", { taskId, reason: "its job has ended" });
    }
  }

  offerAll(): void {
    const { backend, platform, state } = this.driver;
    if (!this.canOffer()) return;
    const offers = [...backend.executors].filter(([id, { freeCores }]) => freeCores > 0 && backend.isActive(id));
    this.offer(seededRandom(platform.conf.seed, `offers before task ${state.jobLog.nextTaskId}`).shuffle(offers), true);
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
    this.offerExecutor(task.record.executor);
  }

  executorLost(executorId: string, reason: string, causedByApp: boolean): void {
    this.executorsChanged = true;
    for (const task of this.running.values())
      if (task.record.executor === executorId)
        this.finish(task, `its executor was lost: ${reason}`, causedByApp && task.started, undefined);
    this.offerAll();
  }

  explainWait(job: Job): string {
    const { backend, dag, env } = this.driver;
    if (env.state.paused) return "the driver, which is paused";
    const running = [...this.running.values()].filter((task) => task.job === job).map(({ record }) => record.executor);
    if (running.length > 0)
      return `${count(running.length, "task")} of job ${job.summary.job} on ${some([...new Set(running)])}`;
    if (!dag.isSettled) return `the driver to submit the stages of job ${job.summary.job}`;
    const anyActive = [...backend.executors.keys()].some((id) => backend.isActive(id));
    return anyActive
      ? `a free core for job ${job.summary.job}`
      : `an executor to run job ${job.summary.job}: the application has none that takes tasks`;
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
    env.setTimerAt(REVIVE_TIMER, (Math.floor(env.network.now / reviveIntervalMs) + 1) * reviveIntervalMs);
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
    const taskId = state.jobLog.nextTaskId++;
    const record: TaskRecord = {
      task: taskId,
      executor: executorId,
      job: job.summary.job,
      stage: set.name,
      partition,
      locality: LOCALITY[level] as string,
      startMs: roundMs(network.now),
      endMs: null,
      status: "RUNNING",
    };
    logTask(state.jobLog, record);
    this.running.set(taskId, { set, job, partition, record, started: false });
    job.launched.add(set.stage);
    job.summary.tasks++;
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
    const { env, backend, dag, platform, state, allocation } = this.driver;
    const { set, job, partition, record } = task;
    const failed = outcome === undefined || outcome.failure !== null;
    this.running.delete(record.task);
    record.endMs = roundMs(env.network.now);
    record.status = failed ? "FAILED" : "FINISHED";
    state.jobLog.tasks.touch();
    env.network.lastWorkAt = env.network.now;
    const executor = backend.executors.get(record.executor);
    if (executor && ++executor.freeCores === executor.totalCores) executor.idleSince = env.network.now;
    allocation?.wake();
    if (failed && !job.ended) job.summary.failedTasks++;
    dag.taskEnded(task, outcome);
    if (error === undefined || set.stage.taskSet !== set) return;
    const { launched, failed: failures } = set.retry(partition, counts);
    platform.journal.record(env, {
      type: "task-failed",
      node: record.executor,
      text: `task ${partition} of stage ${set.name} failed${counts ? ` (${failures} of ${platform.conf.maxTaskFailures})` : ""}: ${error}`,
    });
    if (failures >= platform.conf.maxTaskFailures)
      dag.abort(
        set.stage,
        `task ${partition} of stage ${set.name} failed ${count(failures, "time")}, the last on ${record.executor}: ${error}`,
      );
    else if (launched - failures >= MAX_UNCOUNTED_FAILURES)
      dag.abort(
        set.stage,
        `task ${partition} of stage ${set.name} was lost ${launched - failures} times, and Spark would go on trying for ever: ${error}`,
      );
  }
}
