import type { Holdings, RecordedEviction } from "../../cluster/recorded.ts";
import type { JobSummary, TaskRecord } from "../../cluster/scheduler/job-log.ts";
import type { RddShape, WorkloadStep } from "../../cluster/workload.ts";
import type { BlockUpdate, LogEvent, StageInfo, TaskEnd } from "../../io/event-log/json.ts";
import { isBlockId, isRdd, ownerOf, partitionOf, rddBlockId } from "../../protocol/block-id.ts";
import { DRIVER, FALLBACK_ID } from "../../protocol/block-manager-id.ts";
import { keepSettings } from "../../protocol/environment.ts";
import { readConf, SETTINGS } from "../../protocol/settings.ts";
import { LEVELS, useDisk, useMemory } from "../../protocol/storage-level.ts";
import { estimatesOf } from "./estimates.ts";
import { LoggedGraph } from "./lineage.ts";
import { LoggedJobs } from "./logged-jobs.ts";
import type { Moment } from "./moment.ts";
import { type GuessedBlock, InferredPlacement, ObservedPlacement, type Placement } from "./placement.ts";
import { SizeBook, type Slice } from "./sizes.ts";
import { StorageHistory } from "./storage-history.ts";
import { type LoggedExecutor, type LoggedOutput, LoggedTasks, leftGracefully } from "./tasks.ts";

/** Why an executor went, when dynamic allocation found it idle. */
const RELEASED = "Executor killed by driver";

/** The part of an application that is copied when the chosen moment comes. */
export interface Captured {
  readonly timeMs: number;
  readonly executors: (LoggedExecutor & Holdings)[];
  readonly departed: LoggedExecutor[];
  readonly evictions: RecordedEviction[];
  readonly evictionCount: number;
  readonly shapes: Map<number, RddShape>;
  readonly computed: Map<number, number[]>;
  readonly outputs: Map<number, (LoggedOutput | undefined)[]>;
  readonly jobs: JobSummary[];
  readonly tasks: TaskRecord[];
  readonly cachedBytes: number;
}

/**
 * One reading of a log, in memory that follows the application's state. A log without block updates is read twice:
 * the first time shows the sizes, and the second, which is given the first, where the blocks can have been.
 */
export class LoggedApp {
  version: string | null = null;
  settings = keepSettings([]);
  started: { id: string; name: string } | undefined;
  finished = false;
  /** Milliseconds since the application started. */
  now = 0;
  events = 0;
  taskCount = 0;
  blockUpdatesLogged = false;
  peak = { bytes: 0, timeMs: 0, event: 0 };
  captured: Captured | undefined;
  readonly workload: WorkloadStep[] = [];
  readonly graph = new LoggedGraph((shape) => this.workload.push({ step: "shape", shape }));
  readonly book: SizeBook;
  readonly tasks: LoggedTasks;
  readonly jobs: LoggedJobs;
  /** Every executor there has been, in order of arrival. */
  readonly everyExecutor: LoggedExecutor[] = [];
  readonly history = new StorageHistory();

  private epoch: number | undefined;
  private readonly executors = new Map<string, LoggedExecutor>();
  private readonly cores = new Map<string, number>();
  private readonly observed = new ObservedPlacement();
  private readonly inferred: InferredPlacement | undefined;
  private outputsByTask: Map<number, [shuffle: number, partition: number]> | undefined;

  constructor(
    private readonly moment: Moment,
    private readonly first?: LoggedApp,
  ) {
    this.book = first?.book ?? new SizeBook();
    this.tasks = new LoggedTasks(this.book);
    this.jobs = new LoggedJobs(this.graph, this.tasks, this.workload);
    this.epoch = first?.epoch;
    if (first && !first.blockUpdatesLogged)
      this.inferred = new InferredPlacement(first.allSettings, first.settings.manager === "local");
  }

  get allSettings(): Map<string, string> {
    const version = /^\d{1,2}\.\d{1,2}(\.\d{1,3})?/.exec(this.version ?? "")?.[0];
    return new Map([...this.settings.values, ...(version ? [[SETTINGS.sparkVersion.key, version] as const] : [])]);
  }

  take(event: LogEvent): void {
    if ("time" in event && event.time > 0) {
      this.epoch =
        event.type === "app-start" && this.first === undefined
          ? Math.min(this.epoch ?? Infinity, event.time)
          : (this.epoch ?? event.time);
      const time = event.time - this.epoch;
      if (this.moment.kind === "time" && time > this.moment.ms) this.capture(this.moment.ms);
      this.now = Math.max(this.now, time);
    }
    this.apply(event);
    this.events++;
    // Adding up the emulated stores takes a while, so that waits for the ends of stages and the eves of removals.
    if (this.inferred === undefined || event.type === "stage-end") this.watchPeak();
    if (this.moment.kind === "event" && this.events >= this.moment.number) this.capture();
  }

  /** Call at the end of the log. */
  end(): void {
    this.watchPeak();
    this.sample();
    this.book.solveSums();
    if (this.moment.kind === "end" || this.moment.kind === "peak" || this.moment.kind === "event") this.capture();
  }

  private get placement(): Placement {
    return this.inferred ?? this.observed;
  }

  private apply(event: LogEvent): void {
    switch (event.type) {
      case "task":
        return this.taskEnded(event);
      case "block":
        return this.blockUpdated(event);
      case "version":
        this.version = event.version;
        return;
      case "settings":
        this.settings = event.settings;
        this.tasks.shuffleService = readConf(event.settings.values).shuffleService;
        return;
      case "app-start":
        this.started = event;
        return;
      case "app-end":
        this.finished = true;
        return this.moment.kind === "end" ? this.capture() : undefined;
      case "executor-added":
        this.cores.set(event.executor, event.cores);
        return void Object.assign(this.executors.get(event.executor) ?? {}, { cores: Math.max(1, event.cores) });
      case "manager-added":
        return this.executorAdded(event);
      case "executor-removed":
        return this.executorRemoved(event.executor, event.reason);
      case "unpersist":
        this.watchPeak();
        this.graph.reshape(event.rdd, { level: null });
        this.tasks.computedOn.delete(event.rdd);
        this.workload.push({ step: "unpersist", rdd: event.rdd });
        return this.placement.unpersist(event.rdd);
      case "job-start":
        return this.jobs.start(event.job, event.stages, this.now);
      case "job-end":
        this.jobs.end(event.job, event.succeeded, this.now);
        return this.moment.kind === "job" && this.moment.id === event.job ? this.capture() : undefined;
      case "stage-start":
        return this.stageStarted(event.stage);
      case "stage-end":
        this.jobs.endStage(event.stage);
        this.sample();
        return this.moment.kind === "stage" && this.moment.id === event.stage ? this.capture() : undefined;
    }
  }

  private executorAdded({ executor: id, host, port, onHeap, offHeap }: LogEvent & { type: "manager-added" }): void {
    if (id === FALLBACK_ID.executorId) return;
    this.executorRemoved(id, null);
    const executor: LoggedExecutor = {
      id,
      host,
      port,
      cores: Math.max(1, this.cores.get(id) ?? 1),
      onHeap,
      offHeap,
      gone: undefined,
      cachedBytes: 0,
    };
    this.executors.set(id, executor);
    this.everyExecutor.push(executor);
    this.placement.add(executor, this.now);
    this.workload.push({ step: "add", executor, afterTasks: this.jobs.tasksIntoLatest });
    this.sample();
  }

  /** Spark logs the loss of the executor, with its reason, and that of its block manager, in either order. */
  private executorRemoved(id: string, reason: string | null): void {
    const executor = this.executors.get(id);
    if (executor === undefined || this.finished) return;
    if (executor.gone === undefined) {
      this.watchPeak();
      executor.gone = {
        timeMs: this.now,
        reason: reason ?? this.first?.everyExecutor[this.everyExecutor.indexOf(executor)]?.gone?.reason ?? null,
      };
      this.placement.remove(id, leftGracefully(executor));
      this.workload.push({
        step: "lose",
        id,
        afterTasks: this.jobs.tasksIntoLatest,
        graceful: leftGracefully(executor),
      });
      this.sample();
    }
    executor.gone.reason ??= reason;
    if (reason?.startsWith(RELEASED)) this.jobs.released(id);
  }

  private blockUpdated(update: BlockUpdate): void {
    const { block, storageLevel, memSize, diskSize } = update;
    this.blockUpdatesLogged = this.tasks.sizesLogged = true;
    if (block.startsWith("shuffle_"))
      return block.endsWith(".index") ? this.outputMigrated(Number(block.split("_")[2]), update.executor) : undefined;
    if (isRdd(block) && !isBlockId(block)) return;
    if (!useMemory(storageLevel) && isRdd(block)) this.noteEviction(update);
    this.observed.update(update);
    if (this.history.isSampleDue(this.now)) this.sample();
    const rdd = isRdd(block) ? this.graph.rdds.get(ownerOf(block)) : undefined;
    if (rdd === undefined) return;
    // A size counts only when its flag is set: a report of an eviction keeps the old one.
    if (useMemory(storageLevel)) this.book.of(rdd).sizes[partitionOf(block)] = memSize;
    if (useDisk(storageLevel)) this.book.of(rdd).diskSizes[partitionOf(block)] = diskSize;
  }

  private noteEviction({ executor, block, storageLevel }: BlockUpdate): void {
    const size = this.observed.status(executor, block)?.memSize;
    const toDisk = useDisk(storageLevel);
    if (!size) return;
    // Before Spark 3.5.4, giving up a block that has migrated looks the same as dropping it.
    const migrates = this.settings.values.get(SETTINGS.storageDecommission.key)?.toLowerCase() === "true";
    if (migrates && !toDisk && this.observed.copies(block) > 1) return;
    this.history.evicted({ timeMs: this.now, executor, block, size, toDisk });
  }

  /** Since Spark 3 a shuffle file is named after the task that wrote it. */
  private outputMigrated(taskId: number, to: string): void {
    if (!this.outputsByTask?.has(taskId)) {
      this.outputsByTask = new Map([[taskId, [-1, -1]]]);
      for (const [shuffle, outputs] of this.tasks.outputs)
        outputs.forEach((output, partition) => output && this.outputsByTask?.set(output.taskId, [shuffle, partition]));
    }
    const [shuffle = -1, partition = -1] = this.outputsByTask.get(taskId) ?? [];
    const [outputs, executor] = [
      this.tasks.outputs.get(shuffle),
      to === FALLBACK_ID.executorId ? FALLBACK : this.executors.get(to),
    ];
    if (outputs?.[partition] && executor) outputs[partition] = { ...outputs[partition], executor };
  }

  private stageStarted(info: StageInfo): void {
    if (!this.jobs.startStage(info)) return;
    // What this stage will find missing is taken to be gone already, so that it keeps no other block out.
    this.inferred?.drop(
      (this.first?.tasks.misses.get(info.id) ?? []).map(({ rdd, partition }) => rddBlockId(rdd.id, partition)),
    );
  }

  private taskEnded(task: TaskEnd): void {
    for (const update of task.updates) if (isRdd(update.block) || this.blockUpdatesLogged) this.blockUpdated(update);
    // Spark reports a task as Resubmitted when its output is lost, long after it ended.
    if (task.outcome === "Resubmitted") return;
    this.taskCount++;
    const reading = this.jobs.endTask(task, this.executors.get(task.executor), this.epoch ?? 0);
    if (reading)
      this.inferred?.task(task.executor, this.now, reading.reads.map(this.guess), reading.computes.map(this.guess));
  }

  private readonly guess = ({ rdd, partition }: Slice): GuessedBlock => {
    const { sizes, diskSizes, records } = estimatesOf(this.book, rdd);
    const [size = 0, diskSize = size, count = 0] = [sizes[partition], diskSizes?.[partition], records[partition]];
    return {
      block: rddBlockId(rdd.id, partition),
      level: rdd.shape.level ?? LEVELS.MEMORY_ONLY,
      size,
      diskSize,
      records: count,
    };
  };

  private watchPeak(): void {
    const bytes = this.placement.cachedBytes;
    if (bytes > this.peak.bytes) this.peak = { bytes, timeMs: this.now, event: this.events };
  }

  private sample(): void {
    const running = [...this.executors.values()].filter(({ gone }) => gone === undefined);
    this.history.sample(this.now, new Map(running.map(({ id }) => [id, this.placement.memoryUsed(id)])));
  }

  private capture(timeMs = this.now): void {
    if (this.captured) return;
    const { placement, tasks } = this;
    const executors = [...this.executors.values()];
    this.captured = {
      timeMs,
      executors: executors
        .filter(({ id, gone }) => gone === undefined || id === DRIVER)
        .map((executor) => ({ ...executor, ...placement.holdings(executor.id) })),
      departed: executors.filter(({ id, gone }) => gone !== undefined && id !== DRIVER),
      evictions: this.history.latestEvictions,
      evictionCount: this.history.evictionCount,
      shapes: new Map(Array.from(this.graph.rdds, ([id, { shape }]) => [id, shape])),
      computed: new Map(
        Array.from(tasks.computedOn, ([id, holders]) => [
          id,
          [...holders.keys()].filter((partition) => holders[partition]),
        ]),
      ),
      outputs: new Map(
        Array.from(tasks.outputs, ([id, outputs]) => [
          id,
          outputs.map((output) => (tasks.isAvailable(output) ? output : undefined)),
        ]),
      ),
      jobs: structuredClone(this.jobs.log.jobs.read),
      tasks: this.jobs.log.tasks.read.slice(),
      cachedBytes: placement.cachedBytes,
    };
  }
}

const FALLBACK: LoggedExecutor = {
  id: FALLBACK_ID.executorId,
  host: FALLBACK_ID.host,
  port: FALLBACK_ID.port,
  cores: 0,
  onHeap: 0,
  offHeap: 0,
  gone: undefined,
  cachedBytes: 0,
};
