import { seededRandom } from "../../protocol/jvm.ts";
import type { TaskOutcome } from "../../protocol/lineage.ts";
import { count, some } from "../../support/text.ts";
import type { Driver } from "../driver.ts";
import { TURN } from "../rpc/turn.ts";
import type { Job, Stage } from "./job.ts";
import { ANY, type Level } from "./pending-tasks.ts";
import type { ExecutorData } from "./scheduler-backend.ts";
import type { ExecutorLoss, Task } from "./task.ts";
import { type TaskSet, TaskSetManager } from "./task-set-manager.ts";

/** Spark's WorkerOffer. */
interface Offer {
  readonly executorId: string;
  readonly host: string;
  readonly rack: string | null;
  readonly executor: ExecutorData;
}

const firstComeFirstServed = (a: TaskSetManager, b: TaskSetManager): number =>
  a.taskSet.job.id - b.taskSet.job.id || a.stage.id - b.stage.id;

/** Spark's TaskSchedulerImpl: matches queued tasks with free cores. */
export class TaskScheduler {
  readonly running = new Map<number, Task>();
  /** In the order in which they are served. */
  private sets: TaskSetManager[] = [];
  private offerWanted = false;

  constructor(private readonly driver: Driver) {
    driver.env.onTimer("revive-offers", () => {
      driver.state.reviving = false;
      this.offerAll();
    });
  }

  /** The tasks of submitted stages that are waiting for a core. */
  get pendingTasks(): number {
    return this.sets.reduce((sum, set) => sum + set.pendingTasks, 0);
  }

  submitTasks(taskSet: TaskSet): void {
    for (const earlier of this.setsOf(taskSet.stage)) earlier.isZombie = true;
    this.dropFinishedSets();
    this.sets = [...this.sets, new TaskSetManager(this.driver, taskSet)].sort(firstComeFirstServed);
    this.reviveOffers();
  }

  killAllTaskAttempts(stage: Stage, reason: string): void {
    for (const set of this.setsOf(stage)) {
      for (const { info } of set.running) this.driver.backend.killTask(info, reason);
      set.isZombie = true;
    }
    this.dropFinishedSets();
  }

  notifyPartitionCompletion(stage: Stage, partition: number): void {
    for (const set of this.setsOf(stage)) if (!set.isZombie) set.markPartitionCompleted(partition);
  }

  /** A task's last StatusUpdate. Its core is offered before anyone hears how it ended, as nearly always in Spark. */
  statusUpdate(taskId: number, { failure, mapStatus, uses, figures }: TaskOutcome): void {
    const task = this.running.get(taskId);
    if (task === undefined) return;
    const { set, info } = task;
    task.figures = figures;
    this.forget(task);
    this.driver.backend.freeCoresOf(task);
    this.offerExecutor(info.executorId);
    if (failure === null) set.handleSuccessfulTask(task, mapStatus, uses);
    else {
      set.handleFailedTask(task, failure, uses);
      if (!set.isZombie && !set.hasSucceeded(task)) this.reviveOffers();
    }
    if (set.isZombie) this.dropFinishedSets();
  }

  /** A task set with nothing in its queue does not hear of it. */
  executorAdded(executorId: string): void {
    for (const set of this.sets) if (set.isSchedulable) set.recomputeLocality();
    this.offerExecutor(executorId);
  }

  executorDecommission(): void {
    for (const set of this.sets) set.recomputeLocality();
    this.reviveOffers();
  }

  executorLost(loss: ExecutorLoss): void {
    for (const task of this.running.values()) if (task.info.executorId === loss.executorId) this.forget(task);
    for (const set of this.sets) set.executorLost(loss);
    this.dropFinishedSets();
    this.driver.dag.executorLost(loss);
    this.reviveOffers();
  }

  /** Called when the DAGScheduler has handled all its events. However many asked, all cores are offered once. */
  offerIfWanted(): void {
    if (!this.offerWanted) return;
    this.offerWanted = false;
    this.offerAll();
  }

  explainWait(job: Job): string {
    const { backend, dag, env, platform } = this.driver;
    if (env.state.paused) return "the driver, which is paused";
    const running = [...this.running.values()].filter((task) => task.job === job).map(({ info }) => info.executorId);
    if (running.length > 0)
      return `${count(running.length, "task")} of job ${job.id} on ${some([...new Set(running)])}`;
    if (!dag.isSettled) return `the driver to submit the stages of job ${job.id}`;
    const active = [...backend.executors].filter(([id]) => backend.isActive(id));
    if (active.length === 0) return `an executor to run job ${job.id}: the application has none that takes tasks`;
    const { taskCpus } = platform.conf;
    return active.some(([, { totalCores }]) => totalCores >= taskCpus)
      ? `a free core for job ${job.id}`
      : `an executor to run job ${job.id}: none has the ${taskCpus} cores that spark.task.cpus gives a task`;
  }

  private reviveOffers(): void {
    this.offerWanted = true;
    this.driver.dag.events.wake();
    // The DAGScheduler may be held up, which the offer of each second is not.
    this.reviveLater();
  }

  private offerAll(): void {
    const { backend, platform, state } = this.driver;
    if (!this.hasSchedulable()) return;
    const offers: Offer[] = [];
    for (const [id, executor] of backend.executors)
      if (this.hasRoom(executor) && backend.isActive(id)) offers.push(this.offerOf(id, executor));
    const random = seededRandom(platform.conf.seed, `offers before task ${state.nextIds.task}`);
    this.resourceOffers(random.shuffle(offers), true);
  }

  private offerExecutor(id: string): void {
    const { backend } = this.driver;
    const executor = backend.executors.get(id);
    if (executor && backend.isActive(id)) this.resourceOffers([this.offerOf(id, executor)], false);
  }

  private resourceOffers(offers: readonly Offer[], allFreeCores: boolean): void {
    for (const set of this.sets) if (set.isSchedulable) this.offerTo(set, offers, allFreeCores);
    if (offers.some(({ executor }) => this.hasRoom(executor))) this.reviveLater();
  }

  /** From the nearest level outwards, it goes round the offers, a task each, until none of them takes one. */
  private offerTo(set: TaskSetManager, offers: readonly Offer[], allFreeCores: boolean): void {
    let nearest: Level | undefined;
    let rejected = false;
    for (const maxLevel of set.delay.levels) {
      for (let launchedAny = true; launchedAny; ) {
        launchedAny = false;
        for (const offer of offers) {
          if (!this.hasRoom(offer.executor)) continue;
          const level = this.launchOn(offer, set, maxLevel);
          if (level === undefined) rejected ||= maxLevel === ANY && set.isSchedulable;
          else {
            launchedAny = true;
            if (nearest === undefined || level < nearest) nearest = level;
          }
        }
      }
    }
    set.delay.offerEnded(nearest, rejected, allFreeCores);
  }

  /** Returns the level of the task that it has launched, if any. */
  private launchOn(offer: Offer, set: TaskSetManager, maxLevel: Level): Level | undefined {
    const { backend, env } = this.driver;
    const taken = set.resourceOffer(offer, maxLevel);
    if (taken === undefined) return undefined;
    this.running.set(taken.task.info.taskId, taken.task);
    env.network.lastWorkAt = env.network.now;
    backend.launchTask(offer.executor, taken.task, taken.attempt);
    return taken.level;
  }

  /** Spark offers every second for ever. Only an offer of some free core to some task set can matter. */
  private reviveLater(): void {
    const { env, platform, state } = this.driver;
    if (state.reviving || !this.hasSchedulable()) return;
    state.reviving = true;
    env.setTimerAt("revive-offers", env.network.nextTurn(TURN.revive, platform.conf.reviveIntervalMs));
  }

  private offerOf(executorId: string, executor: ExecutorData): Offer {
    return { executorId, host: executor.host, rack: this.driver.backend.rackOf(executor.host), executor };
  }

  private hasRoom({ freeCores }: ExecutorData): boolean {
    return freeCores >= this.driver.platform.conf.taskCpus;
  }

  private hasSchedulable(): boolean {
    return this.sets.some((set) => set.isSchedulable);
  }

  private setsOf(stage: Stage): TaskSetManager[] {
    return this.sets.filter((set) => set.stage === stage);
  }

  private forget({ info }: Task): void {
    const { network } = this.driver.env;
    this.running.delete(info.taskId);
    network.lastWorkAt = network.now;
  }

  private dropFinishedSets(): void {
    this.sets = this.sets.filter((set) => !set.isZombie || set.running.size > 0);
  }
}
