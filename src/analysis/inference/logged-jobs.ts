import { emptyJobLog, type JobSummary, logJob, logTask } from "../../cluster/scheduler/job-log.ts";
import type { WorkloadStep } from "../../cluster/workload.ts";
import type { StageInfo, TaskEnd } from "../../io/event-log/json.ts";
import type { LoggedGraph, LoggedShuffle } from "./lineage.ts";
import type { Reading } from "./sizes.ts";
import type { LoggedExecutor, LoggedStage, LoggedTasks } from "./tasks.ts";

interface RunningJob {
  readonly summary: JobSummary;
  readonly step: WorkloadStep & { step: "job" };
  readonly stages: Map<number, LoggedShuffle | undefined>;
  readonly ran: Set<number>;
  /** The partitions of its result that have finished. */
  readonly done: Set<number>;
}

type Attempt = LoggedStage & { job: RunningJob };

/** Follows a log's jobs and their stages, for the table of jobs and for the steps that `replay` runs. */
export class LoggedJobs {
  readonly log = emptyJobLog();
  executionMemoryLogged = false;
  private readonly running = new Map<number, RunningJob>();
  private latest: RunningJob | undefined;
  /** The executors that have ended a task since the latest job began. */
  private readonly busy = new Set<string>();
  private readonly stages = new Map<number, Map<number, Attempt>>();

  constructor(
    private readonly graph: LoggedGraph,
    private readonly tasks: LoggedTasks,
    private readonly workload: WorkloadStep[],
  ) {}

  /** Null once the latest job has ended. */
  get tasksIntoLatest(): number | null {
    return this.latest?.summary.status === "RUNNING" ? this.latest.summary.tasks : null;
  }

  start(id: number, stages: readonly StageInfo[], now: number): void {
    const written = this.graph.addJob(stages);
    const parents = new Set(stages.flatMap((stage) => stage.parents));
    const rdd =
      stages
        .filter((stage) => !parents.has(stage.id))
        .sort((a, b) => a.id - b.id)
        .at(-1)?.rdds[0]?.id ?? -1;
    this.log.nextJobId = id;
    const step: RunningJob["step"] = { step: "job", rdd, partitions: null, writes: null };
    this.latest = {
      summary: logJob(this.log, rdd, now),
      step,
      stages: new Map(stages.map((stage) => [stage.id, written.get(stage.id)])),
      ran: new Set(),
      done: new Set(),
    };
    this.running.set(id, this.latest);
    this.busy.clear();
    if (rdd >= 0) this.workload.push(step);
  }

  end(id: number, succeeded: boolean, now: number): void {
    const job = this.running.get(id);
    if (job === undefined) return;
    const { summary, step, stages, ran, done } = job;
    Object.assign(summary, {
      status: succeeded ? "SUCCEEDED" : "FAILED",
      durationMs: now - summary.submittedMs,
      stagesRun: ran.size,
      stagesSkipped: stages.size - ran.size,
    });
    if (step.writes === null && done.size < (this.graph.rdds.get(step.rdd)?.partitions ?? 0))
      step.partitions = [...done].sort((a, b) => a - b);
    this.running.delete(id);
    for (const stage of stages.keys()) if (this.jobOf(stage) === undefined) this.stages.delete(stage);
  }

  /** False for a stage of no running job. */
  startStage(info: StageInfo): boolean {
    const job = this.jobOf(info.id);
    const top = this.graph.rdds.get(info.rdds[0]?.id ?? -1);
    if (job === undefined || top === undefined) return false;
    const attempts = this.stages.get(info.id) ?? new Map<number, Attempt>();
    attempts.set(info.attempt, { ...this.tasks.beginStage(info, top, job.stages.get(info.id), job.done), job });
    this.stages.set(info.id, attempts);
    return true;
  }

  endStage(id: number): void {
    for (const attempt of this.stages.get(id)?.values() ?? []) this.tasks.endStage(attempt);
  }

  /** Returns what a successful task read from the cache and computed for it. `epoch` is the application's start. */
  endTask(task: TaskEnd, executor: LoggedExecutor | undefined, epoch: number): Reading | undefined {
    this.busy.add(task.executor);
    const stage = this.stages.get(task.stage)?.get(task.attempt);
    // A killed task can end after its job has.
    if (stage === undefined) return undefined;
    const { job } = stage;
    const partition = task.partition >= 0 ? task.partition : (stage.partitions?.[task.index] ?? task.index);
    const succeeded = task.outcome === "Success";
    const startMs = task.launchTime - epoch;
    logTask(this.log, {
      task: task.id,
      executor: task.executor,
      job: job.summary.job,
      stage: `${task.stage}.${task.attempt}`,
      partition,
      locality: task.locality,
      startMs,
      endMs: startMs + task.durationMs,
      status: succeeded ? "FINISHED" : "FAILED",
    });
    job.ran.add(task.stage);
    job.summary.tasks++;
    this.executionMemoryLogged ||= task.executionBytes >= 0;
    if (!succeeded) job.summary.failedTasks++;
    if (task.outcome === "FetchFailed") this.tasks.noteFetchFailure(stage);
    if (!succeeded || executor === undefined || partition >= stage.top.partitions) return undefined;
    if (task.isMap && stage.writes === undefined) {
      stage.writes = this.graph.unreadShuffle(stage.top);
      job.stages.set(task.stage, stage.writes);
      job.step.writes = stage.writes.id;
    }
    if (!task.isMap) job.done.add(partition);
    const { reading, again } = this.tasks.succeeded(stage, partition, task, executor);
    job.summary.recomputedPartitions += again;
    return reading;
  }

  /** An executor that was released without having worked for the latest job goes before it, or replay would use it. */
  released(id: string): void {
    const { workload, latest } = this;
    if (latest === undefined || this.tasksIntoLatest === null || this.busy.has(id)) return;
    const job = workload.lastIndexOf(latest.step);
    const added = workload.findLastIndex((each) => each.step === "add" && each.executor.id === id);
    const lost = workload.findLastIndex((each) => each.step === "lose" && each.id === id);
    if (added > job || lost < job) return;
    workload.splice(job, 0, ...workload.splice(lost, 1).map((step) => ({ ...step, afterTasks: null })));
  }

  private jobOf(stage: number): RunningJob | undefined {
    return [...this.running.values()].find(({ stages }) => stages.has(stage));
  }
}
