import type { MapOutput, PartitionUse, TaskBinary, TaskFailedReason } from "../../protocol/lineage.ts";
import { stageKey } from "../../protocol/listener.ts";
import { pushTo } from "../../support/maps.ts";
import { beat } from "../../support/progress.ts";
import { count } from "../../support/text.ts";
import type { Driver } from "../driver.ts";
import { followsOld } from "../platform.ts";
import { DelayScheduling } from "./delay-scheduling.ts";
import type { Job, Stage } from "./job.ts";
import { type Level, LOCALITIES, PendingTasks, type TaskLocation } from "./pending-tasks.ts";
import type { ExecutorLoss, Task, TaskEndReason } from "./task.ts";

/** Spark repeats a task for ever if its failures never count, but a command has to end. */
const MAX_UNCOUNTED_FAILURES = 100;

/** What one attempt of a stage has to run. */
export interface TaskSet {
  readonly stage: Stage;
  readonly attempt: number;
  /** The job whose turn it takes. */
  readonly job: Job;
  readonly binary: TaskBinary;
  /** These two are by the task's index. */
  readonly partitions: readonly number[];
  readonly preferences: readonly (readonly TaskLocation[])[];
}

interface Progress {
  successful: boolean;
  /** As in Spark, a copy that has succeeded still counts. */
  copiesRunning: number;
  attempts: number;
  failures: number;
  uncountedFailures: number;
}

function noProgress(): Progress {
  beat();
  return { successful: false, copiesRunning: 0, attempts: 0, failures: 0, uncountedFailures: 0 };
}

const countsTowardsFailures = (reason: TaskFailedReason): boolean =>
  reason.kind === "ExecutorLostFailure" ? reason.causedByApp : reason.kind === "ExceptionFailure";

/** Spark's TaskSetManager: hands out the tasks of one stage attempt, and tries the failed ones again. */
export class TaskSetManager {
  readonly name: string;
  readonly stage: Stage;
  readonly attempt: number;
  readonly delay: DelayScheduling;
  /** In order of id. */
  readonly running = new Set<Task>();
  /** A zombie's running tasks go on, but it starts no more. */
  isZombie = false;
  private readonly pending: PendingTasks;
  private readonly progress: readonly Progress[];
  private successes = 0;
  /** Of a map stage, every attempt that each executor has been given. */
  private readonly mapTasksOn = new Map<string, Task[]>();
  private indexes: ReadonlyMap<number, number> | undefined = undefined;

  constructor(
    private readonly driver: Driver,
    readonly taskSet: TaskSet,
  ) {
    this.stage = taskSet.stage;
    this.attempt = taskSet.attempt;
    this.name = stageKey(this.stage.id, this.attempt);
    this.progress = taskSet.partitions.map(noProgress);
    this.pending = new PendingTasks(taskSet.preferences);
    this.delay = new DelayScheduling(driver, this.pending);
  }

  get pendingTasks(): number {
    return this.isZombie ? 0 : this.pending.waitingCount;
  }

  /** Stale entries count, so it takes part in offers until one of them has cleared its queue. */
  get isSchedulable(): boolean {
    return !this.isZombie && this.pending.all.length > 0;
  }

  /** Starts a task on a free core, if one may go there. */
  resourceOffer(
    place: TaskLocation & { readonly executorId: string },
    maxLevel: Level,
  ): { task: Task; level: Level; attempt: number } | undefined {
    const found = this.pending.dequeue(place, this.delay.allowedAt(maxLevel));
    if (found === undefined) return undefined;
    const { index, level } = found;
    this.delay.taskLaunched(level, maxLevel);
    const progress = this.progressOf(index);
    progress.copiesRunning++;
    this.pending.setWaiting(index, false);
    const task = this.newTask(index, place.executorId, level);
    this.running.add(task);
    if (this.stage.writes) pushTo(this.mapTasksOn, place.executorId, task);
    this.driver.dag.taskStarted(task);
    return { task, level, attempt: progress.attempts++ };
  }

  handleSuccessfulTask(task: Task, output: MapOutput | null, uses: readonly PartitionUse[]): void {
    const { index } = task.info;
    const progress = this.progressOf(index);
    if (progress.successful && task.killedByOtherAttempt)
      return this.handleFailedTask(task, { kind: "TaskKilled", message: "another attempt succeeded" }, uses);
    this.running.delete(task);
    if (progress.copiesRunning > 1) this.killOtherAttempts(index);
    this.markSuccessful(index);
    this.tellDag(task, { kind: "Success", output }, uses);
  }

  /** A task of an earlier attempt of the stage has finished this partition. */
  markPartitionCompleted(partition: number): void {
    this.indexes ??= new Map(this.taskSet.partitions.map((each, index) => [each, index]));
    const index = this.indexes.get(partition);
    if (index !== undefined) this.markSuccessful(index);
  }

  handleFailedTask(task: Task, reason: TaskFailedReason, uses: readonly PartitionUse[]): void {
    const { index } = task.info;
    const progress = this.progressOf(index);
    this.running.delete(task);
    progress.copiesRunning = Math.max(0, progress.copiesRunning - 1);
    // No attempt can succeed until the map outputs are back, which is for the DAGScheduler to see to.
    if (reason.kind === "FetchFailed") this.isZombie = true;
    this.tellDag(task, reason, uses);
    if (this.isZombie) return;
    if (reason.kind !== "TaskKilled") this.countFailure(task, reason);
    if (!this.isZombie && !progress.successful) this.requeue(index);
  }

  hasSucceeded({ info }: Task): boolean {
    return this.progressOf(info.index).successful;
  }

  executorLost(loss: ExecutorLoss): void {
    const { env, platform, state } = this.driver;
    if (!this.isZombie && (loss.kind === "decommissioned" || !state.shuffleService)) this.resubmitOutputsOf(loss);
    for (const task of this.running) {
      if (task.info.executorId !== loss.executorId) continue;
      // A task that had not started cannot be what ended its executor.
      const causedByApp = loss.causedByApp && (task.started || followsOld(platform, env, "everyLossCounts"));
      const message = `its executor was lost: ${loss.message}`;
      this.handleFailedTask(task, { kind: "ExecutorLostFailure", message, causedByApp }, []);
    }
    this.recomputeLocality();
  }

  recomputeLocality(): void {
    if (!this.isZombie) this.delay.recompute();
  }

  /** Spark goes by every attempt that the executor ran, so even a failed one has its partition run again. */
  private resubmitOutputsOf(loss: ExecutorLoss): void {
    for (const task of this.mapTasksOn.get(loss.executorId) ?? []) {
      const progress = this.progressOf(task.info.index);
      if (!progress.successful || this.running.has(task) || task.killedByOtherAttempt) continue;
      if (loss.kind === "decommissioned" && this.hasMigrated(task, loss.host)) continue;
      progress.successful = false;
      progress.copiesRunning = Math.max(0, progress.copiesRunning - 1);
      this.successes--;
      this.requeue(task.info.index);
      this.tellDag(task, { kind: "Resubmitted" }, []);
    }
    this.mapTasksOn.delete(loss.executorId);
  }

  /** Spark compares hosts, so an output that has moved to a neighbour on the same host is made again. */
  private hasMigrated({ partition, info }: Task, fromHost: string): boolean {
    const { env, mapOutputs, platform } = this.driver;
    const status = this.stage.writes && mapOutputs.outputs(this.stage.writes.id).get(partition);
    if (!status?.location || status.mapTaskId !== info.taskId || status.location.host === fromHost) return false;
    return !followsOld(platform, env, "migratedOutputsRerun");
  }

  private countFailure({ partition, info }: Task, reason: TaskFailedReason): void {
    const { env, platform } = this.driver;
    const progress = this.progressOf(info.index);
    const counts = countsTowardsFailures(reason);
    if (counts) progress.failures++;
    else progress.uncountedFailures++;
    const { failures, uncountedFailures } = progress;
    const { message } = reason;
    const most = platform.conf.maxTaskFailures;
    platform.journal.record(
      env,
      { type: "task-failed", stage: this.name, partition, failures: counts ? failures : null, most, reason: message },
      info.executorId,
    );
    const which = `task ${partition} of stage ${this.name}`;
    if (counts && failures >= most)
      this.abort(`${which} failed ${count(failures, "time")}, the last on ${info.executorId}: ${message}`);
    else if (uncountedFailures >= MAX_UNCOUNTED_FAILURES)
      this.abort(`${which} was lost ${uncountedFailures} times, and Spark would go on trying for ever: ${message}`);
  }

  private abort(reason: string): void {
    this.driver.dag.taskSetFailed(this.stage, reason);
    this.isZombie = true;
  }

  private markSuccessful(index: number): void {
    const { env, platform } = this.driver;
    const progress = this.progressOf(index);
    if (progress.successful) return;
    progress.successful = true;
    if (progress.failures > 0 && !followsOld(platform, env, "successKeepsFailures")) progress.failures = 0;
    this.pending.setWaiting(index, false);
    if (++this.successes === this.progress.length) this.isZombie = true;
  }

  private killOtherAttempts(index: number): void {
    for (const other of this.running) {
      if (other.info.index !== index) continue;
      other.killedByOtherAttempt = true;
      this.driver.backend.killTask(other.info, "another attempt succeeded");
    }
  }

  private requeue(index: number): void {
    this.pending.add(index);
    this.pending.setWaiting(index, this.progressOf(index).copiesRunning === 0);
  }

  private newTask(index: number, executorId: string, level: Level): Task {
    const { env, platform, state } = this.driver;
    const partition = this.taskSet.partitions[index] as number;
    return {
      set: this,
      job: this.stage.job ?? this.taskSet.job,
      partition,
      cpus: platform.conf.taskCpus,
      info: {
        taskId: state.nextIds.task++,
        stageId: this.stage.id,
        stageAttempt: this.attempt,
        index,
        attempt: this.progressOf(index).attempts,
        partition,
        executorId,
        locality: LOCALITIES[level],
        launchTime: env.network.now,
      },
      started: false,
      killedByOtherAttempt: false,
    };
  }

  private tellDag(task: Task, reason: TaskEndReason, uses: readonly PartitionUse[]): void {
    this.driver.dag.taskEnded({ task, reason, uses, time: this.driver.env.network.now });
  }

  private progressOf(index: number): Progress {
    return this.progress[index] as Progress;
  }
}
