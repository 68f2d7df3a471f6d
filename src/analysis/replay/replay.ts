// Runs an application's jobs again on a scratch cluster, through the same scheduler and stores as any other job.
import type { Application, Cluster } from "../../cluster/cluster.ts";
import { Alarm } from "../../cluster/rpc/alarm.ts";
import type { Job } from "../../cluster/scheduler/job.ts";
import { isFleetStep, type JobStep, type RddShape, type WorkloadStep } from "../../cluster/workload.ts";
import type { ListenerEvent } from "../../protocol/listener.ts";
import type { JobData, JobSummary } from "../../status/job-table.ts";
import { headway } from "../../support/progress.ts";
import { DAY, HOUR } from "../../support/units.ts";
import { SparksBroadcasts } from "./broadcasts.ts";
import { ReplayFleet, supplyOf } from "./fleet.ts";
import { defineGraph, timesUnder } from "./graph.ts";
import type { Original } from "./original.ts";
import { type Outcome, Tally } from "./outcome.ts";
import { Pacer } from "./pacer.ts";
import { scratchCluster } from "./scratch.ts";
import { SpotMarket } from "./spot.ts";
import { Timetable } from "./timetable.ts";
import type { Homes, Strike, Variant } from "./variant.ts";

/** A job never ends if no task starts or ends for this long: while none runs, and while one does. */
const [LONGEST_IDLE, LONGEST_TASK] = [HOUR, 60 * DAY];

interface RunningJob {
  readonly step: JobStep;
  readonly job: Job;
  readonly summary: JobSummary;
  /** Once the driver has finished with it too. */
  endMs: number | undefined;
}

interface Watch {
  /** Without them, the scheduler and the seed decide where blocks go. */
  readonly homes?: Homes;
  /** `job` is the original's id of the one that was submitted last. */
  readonly listener?: (event: ListenerEvent, job: number | null) => void;
}

export class Replay {
  private readonly cluster: Cluster;
  private readonly app: Application;
  private readonly executors: ReplayFleet;
  private readonly timetable: Timetable;
  private readonly tally: Tally;
  private readonly pacer: Pacer | undefined;
  private readonly market: SpotMarket | undefined;
  /** By the original's id. */
  private readonly running = new Map<number, RunningJob>();
  private latest: RunningJob | undefined = undefined;
  private submittedJob: number | null = null;
  /** The original's time of the driver's last step. */
  private loggedMs = 0;
  private readonly broadcasts: SparksBroadcasts;
  private strikeIsDue = false;
  private strike: Strike | undefined;

  constructor(
    private readonly original: Original,
    private readonly variant: Variant,
    private readonly seed: number,
    { homes, listener }: Watch = {},
  ) {
    const supply = supplyOf(original, variant);
    const hear = listener && ((event: ListenerEvent) => listener(event, this.submittedJob));
    const { cluster, app } = scratchCluster(original, variant, {
      seed,
      supply,
      hasHomes: homes !== undefined,
      listener: hear,
    });
    this.cluster = cluster;
    this.app = app;
    defineGraph(app.driver, original, variant);
    this.broadcasts = new SparksBroadcasts(app, original.isOfLog);
    this.tally = new Tally(cluster, app);
    this.executors = new ReplayFleet(cluster, app, original, variant, supply);
    this.timetable = new Timetable(cluster.network, variant.timed === true, (step) => this.executors.take(step));
    this.pacer = variant.timed && original.pace ? new Pacer(app.driver, original.pace) : undefined;
    this.market = variant.spot && new SpotMarket(cluster, app, variant.spot);
    const ids = homes ? this.executors.ids : [];
    for (const [rdd, places] of homes ?? [])
      app.driver.dag.stages.cache.wishes.set(
        rdd,
        places.map((index) => (index === null ? null : (ids[index] ?? null))),
      );
    this.strike = variant.strike;
    if (variant.strike) this.lieInWait(variant.strike);
  }

  /** `enough` lets a caller that only wants to know whether anything goes wrong stop at the first sign. */
  run(enough: (outcome: Outcome) => boolean = () => false): Outcome {
    const { timetable, executors, tally } = this;
    const { network } = this.cluster;
    this.anchor(0);
    for (const step of executors.firstSteps()) timetable.add(step);
    this.anchor(0);
    const { steps } = this.original;
    for (const [index, step] of steps.entries()) {
      headway("Replaying", index, steps.length);
      if (enough(tally.outcome)) break;
      this.take(step);
      network.settle();
    }
    // An unfinished log has jobs that nothing awaits.
    for (const id of this.running.keys()) if (!enough(tally.outcome)) this.finish(id);
    const ending = { durationMs: network.now, reclaims: this.market?.reclaims ?? 0, hasStruck: !this.strike };
    return Object.assign(tally.outcome, executors.usageBy(network.now), ending, { seed: this.seed });
  }

  private take(step: WorkloadStep): void {
    const { env, master } = this.app.driver;
    if (isFleetStep(step)) return this.executors.heeds(step) ? this.timetable.add(step) : undefined;
    switch (step.step) {
      case "shape":
        return this.reshape(step.shape);
      case "job":
        this.think(step.atMs);
        this.submit(step);
        return this.anchor(step.atMs);
      case "await":
        this.finish(step.job);
        return this.anchor(step.atMs);
      case "end":
        this.think(step.atMs);
        return this.anchor(step.atMs);
      case "broadcast-table":
        this.timetable.poll();
        return this.broadcasts.sendTable(step.size);
      case "remove-broadcast":
        return void env.ask(master, "RemoveBroadcast", { broadcastId: step.id, removeFromDriver: step.fromDriver });
      case "unpersist":
        this.tally.unpersisted(step.rdd);
        return void env.ask(master, "RemoveRdd", { rddId: step.rdd });
    }
  }

  /** The driver takes as long as it did since its last step, whenever that was taken here. */
  private think(untilMs: number | null): void {
    const gapMs = this.variant.timed ? (untilMs ?? 0) - this.loggedMs : 0;
    const gap = gapMs > 0 ? new Alarm(this.cluster.network, undefined, gapMs) : undefined;
    this.runUntil(() => gap?.done !== false, false);
  }

  private anchor(atMs: number | null): void {
    const { latest } = this;
    const { running } = this.app.driver.tasks;
    this.loggedMs = atMs ?? 0;
    this.timetable.anchor(this.loggedMs, () =>
      latest === undefined || latest.job.done ? Infinity : latest.summary.tasks - running.size,
    );
  }

  private reshape(shape: RddShape): void {
    const { graph } = this.app.driver;
    const level =
      shape.level === null || shape.checkpoint !== "none" ? shape.level : (this.variant.level ?? shape.level);
    graph.define({ ...graph.rdd(shape.id), ...shape, level });
  }

  private submit(step: JobStep): void {
    const { rdd, partitions, writes, costs } = step;
    const { dag, graph, status } = this.app.driver;
    const { network } = this.cluster;
    if (costs) {
      this.pacer?.expect(costs);
      graph.define({ ...graph.rdd(rdd), actionTimesMs: timesUnder(this.variant, costs.timesMs) });
    }
    const order = costs?.stages.toSorted((a, b) => a.stage - b.stage).map((stage) => stage.rdd);
    this.submittedJob = step.job;
    const job = writes === null ? dag.runJob(rdd, partitions ?? undefined, order) : dag.submitMapStage(writes);
    const { summary } = status.jobs.byId.get(job.id) as JobData;
    const running: RunningJob = { step, job, summary, endMs: undefined };
    const end = (): void => {
      running.endMs = network.now;
      if (this.strike?.moment.kind === "job" && this.strike.moment.id === step.job) this.strikeIsDue = true;
    };
    const tailMs = this.variant.timed ? (costs?.tailMs ?? 0) : 0;
    job.whenDone({ wake: () => (tailMs > 0 ? new Alarm(network, undefined, tailMs).whenDone({ wake: end }) : end()) });
    this.running.set(step.job, (this.latest = running));
  }

  private finish(id: number): void {
    const running = this.running.get(id);
    if (running === undefined) return;
    this.runUntil(() => running.endMs !== undefined, true);
    this.running.delete(id);
    this.tally.jobEnded(id, running.summary, running.endMs as number);
    this.executors.jobEnded();
  }

  /** Meanwhile executors come and go. */
  private runUntil(isOver: () => boolean, awaitsJob: boolean): void {
    const { timetable, executors } = this;
    const { network } = this.cluster;
    const { dag } = this.app.driver;
    const since = network.now;
    for (network.settle(); ; network.settle()) {
      timetable.poll();
      if (this.strikeIsDue) this.deliverStrike();
      if (isOver()) return;
      const needsTasks = awaitsJob && dag.jobs.length > 0;
      if (needsTasks && executors.isStranded && !timetable.isWaiting) {
        if (!timetable.hurry()) executors.startSpare();
        continue;
      }
      // The driver's own list would keep a task whose messages are lost.
      const patienceMs = executors.runsTasks || timetable.isWaiting ? LONGEST_TASK : LONGEST_IDLE;
      if (!network.tick(needsTasks ? Math.max(since, network.lastWorkAt) + patienceMs : Infinity))
        dag.abortAll("it would never end");
    }
  }

  private lieInWait({ moment }: Strike): void {
    const fallDue = (): void => void (this.strikeIsDue = true);
    if (moment.kind === "time") new Alarm(this.cluster.network, undefined, moment.ms).whenDone({ wake: fallDue });
    if (moment.kind !== "stage") return;
    const { listenerBus, status } = this.app.driver;
    listenerBus.addListener((event) => {
      if (event.type !== "StageCompleted") return;
      const ended = status.stages.find(event.stageId, event.attempt);
      const isWanted = ({ step }: RunningJob): boolean =>
        step.costs?.stages.some(({ stage, rdd }) => stage === moment.id && rdd === ended?.rddId) ??
        event.stageId === moment.id;
      if ([...this.running.values()].some(isWanted)) fallDue();
    });
  }

  private deliverStrike(): void {
    const { strike } = this;
    this.strike = undefined;
    this.strikeIsDue = false;
    strike?.act(this.cluster);
  }
}
