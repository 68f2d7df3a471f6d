// Which partition each task worked on, and where that left the map outputs.

import type { OutputImage } from "../../cluster/cluster-image.ts";
import { isIndexFile } from "../../cluster/storage/shuffle-files.ts";
import { isShuffle, partitionOf } from "../../protocol/block-id.ts";
import { FALLBACK_ID } from "../../protocol/block-manager-id.ts";
import type { TaskClues } from "../../protocol/listener.ts";
import type { Conf } from "../../protocol/settings.ts";
import { AppStatus } from "../../status/app-status.ts";
import type { BlockChange } from "../../status/block-history.ts";
import type { ExecutorSummary } from "../../status/executor-table.ts";
import { type Instant, knownBy } from "../../status/instant.ts";
import type { TaskData } from "../../status/task-table.ts";
import { getOrInsert, pushTo } from "../../support/maps.ts";
import { beat } from "../../support/progress.ts";
import type { Lineage, LoggedStage, RddNode } from "./lineage.ts";
import { interleave, isGoneBy, type Milestone } from "./milestones.ts";

/** A task that succeeded. */
export interface Work extends Instant {
  readonly type: "work";
  /** Its place among the works. */
  readonly index: number;
  readonly stage: LoggedStage;
  readonly partition: number;
  readonly executor: ExecutorSummary;
  /** From launch to finish, like Task Time in the web UI. */
  readonly durationMs: number;
  readonly bytesRead: number;
  readonly recordsRead: number;
  readonly shuffleBytes: number;
  /** Null if the log does not have it. */
  readonly peakExecutionMemory: number | null;
  readonly spilledBytes: number;
  readonly clues: TaskClues | null;
  /** Who had the map output that it wrote again. */
  readonly replaces: ExecutorSummary | undefined;
}

/** A map output that was written, or that migrated. */
export interface OutputChange extends Omit<OutputImage, "executor"> {
  readonly seq: number;
  readonly executor: ExecutorSummary;
}

export interface FetchFailure {
  readonly type: "fetch-failure";
  readonly seq: number;
  readonly stage: LoggedStage;
}

export interface TaskTrace {
  /** In the order of their ends, as are the next two. */
  readonly works: readonly Work[];
  readonly outputs: readonly OutputChange[];
  readonly fetchFailures: readonly FetchFailure[];
  /** By job, the partitions of its result that finished while it ran. */
  readonly results: ReadonlyMap<number, ReadonlySet<number>>;
}

export interface TaskEnding {
  readonly type: "task";
  readonly seq: number;
  readonly row: number;
}

export const taskEndings = ({ tasks }: AppStatus): TaskEnding[] =>
  tasks.endedRows().map((row) => ({ type: "task", seq: tasks.columns.endSeq[row] as number, row }));

/** Where the log does not give a task's partition, this enters it in the status. */
export function traceTasks(
  status: AppStatus,
  milestones: readonly Milestone[],
  lineage: Lineage,
  conf: Conf,
): TaskTrace {
  const tracer = new Tracer(status, conf);
  const indexFiles = status.blocks.updates.filter(({ block }) => isShuffle(block) && isIndexFile(block));
  for (const each of interleave(indexFiles, interleave(milestones, taskEndings(status)))) {
    if (each.type === "task") tracer.taskEnded(each);
    else if (each.type === "block") tracer.indexReported(each);
    else if (each.type === "executor-added") tracer.executors.set(each.executor.id, each.executor);
    else if (each.type === "stage-submitted") tracer.stageSubmitted(lineage.stages.get(each.stage));
  }
  return tracer;
}

/** A shuffle service keeps the outputs of an executor that has gone. */
const isAvailable = (output: OutputChange | undefined, seq: number, { shuffleService }: Conf): boolean =>
  output !== undefined && (shuffleService || !isGoneBy(seq, output.executor));

/** The map outputs that could be read after an event. */
export function outputsAfter(seq: number, { outputs }: TaskTrace, conf: Conf): OutputImage[] {
  const latest = new Map<number, OutputChange[]>();
  for (const output of outputs)
    if (output.seq <= seq) getOrInsert(latest, output.shuffleId, () => [])[output.mapId] = output;
  return [...latest.values()].flat().filter((output) => isAvailable(output, seq, conf));
}

/** Whether a task was running when another ended. */
export const overlaps = (task: Work, earlier: Work): boolean => task.timeMs - task.durationMs < earlier.timeMs;

/** The tasks of stages that succeeded whose ends the log lacks, by stage. */
export function missingTasks({ jobs }: AppStatus, { stages }: Lineage): Map<LoggedStage, number> {
  const missing = new Map<LoggedStage, number>();
  for (const stage of stages.values()) {
    const { attempt, jobId, numTasks, totals, completed, failureReason } = stage.data;
    // A later attempt is spared the partitions that the stragglers of an earlier one finish.
    const wasRun = attempt === 0 && completed !== null && failureReason === null;
    if (wasRun && totals.tasks < numTasks && jobs.byId.get(jobId)?.summary.status !== "FAILED")
      missing.set(stage, numTasks - totals.tasks);
  }
  return missing;
}

/** The nearest persisted RDD that has the same partitions, or else the RDD itself. */
function cacheBehind(top: RddNode): number {
  let rdd: RddNode | undefined = top;
  while (rdd?.level === null) rdd = rdd.dependency === "one-to-one" ? rdd.parents[0] : undefined;
  return (rdd ?? top).id;
}

const FALLBACK: ExecutorSummary = {
  id: FALLBACK_ID.executorId,
  host: FALLBACK_ID.host,
  port: FALLBACK_ID.port,
  cores: 0,
  onHeap: 0,
  offHeap: 0,
  added: { seq: 0, timeMs: 0 },
  removed: null,
  removeReason: null,
};

interface Attempt {
  readonly stage: LoggedStage;
  /** The partition of each task, if it does not have one for each. */
  readonly partitions: readonly number[] | undefined;
}

class Tracer implements TaskTrace {
  readonly works: Work[] = [];
  readonly outputs: OutputChange[] = [];
  readonly fetchFailures: FetchFailure[] = [];
  readonly results = new Map<number, Set<number>>();
  /** The latest to have had each id. */
  readonly executors = new Map([[FALLBACK.id, FALLBACK]]);
  private readonly attempts = new Map<number | null, Attempt[]>();
  private readonly latestOutputs = new Map<number, (OutputChange | undefined)[]>();
  private readonly outputsByTask = new Map<number, OutputChange>();
  /** By RDD, how many partitions the scans of a `take` have covered. */
  private readonly scanned = new Map<number, number>();
  /** By RDD, what the last task of each partition read, and the partition of the last job that had one task. */
  private readonly bytesRead = new Map<number, number[]>();
  private readonly lastAlone = new Map<number, number>();

  constructor(
    private readonly status: AppStatus,
    private readonly conf: Conf,
  ) {}

  stageSubmitted(stage: LoggedStage | undefined): void {
    if (stage) pushTo(this.attempts, stage.data.stageId, { stage, partitions: this.partitionsOf(stage) });
  }

  taskEnded({ row, seq }: TaskEnding): void {
    beat();
    const task = this.status.tasks.at(row);
    const attempt = this.attempts.get(task.stageId)?.findLast(({ stage }) => stage.data.attempt === task.stageAttempt);
    if (attempt === undefined) return;
    const { stage } = attempt;
    const partition = task.partition ?? this.guessPartition(task, attempt);
    if (task.partition === null) this.status.tasks.setPartition(row, partition);
    if (task.reason === "FetchFailed") this.fetchFailures.push({ type: "fetch-failure", seq, stage });
    const executor = this.executors.get(task.executorId);
    if (task.reason !== "Success" || executor === undefined || partition >= stage.top.partitions) return;
    const timeMs = task.endMs as number;
    const size = task.shuffleBytesWritten ?? 0;
    const { writes: shuffleId } = stage;
    this.works.push({
      type: "work",
      index: this.works.length,
      seq,
      timeMs,
      stage,
      partition,
      executor,
      durationMs: timeMs - task.startMs,
      bytesRead: task.bytesRead ?? 0,
      recordsRead: task.recordsRead ?? 0,
      shuffleBytes: size,
      peakExecutionMemory: task.peakExecutionMemory,
      spilledBytes: task.memoryBytesSpilled ?? 0,
      clues: this.status.clues.get(task.taskId) ?? null,
      replaces: shuffleId === undefined ? undefined : this.outputsOf(shuffleId)[partition]?.executor,
    });
    if (shuffleId !== undefined) this.place(task.taskId, { seq, shuffleId, mapId: partition, executor, size });
    else if (!knownBy(seq, this.status.jobs.byId.get(stage.data.jobId)?.ended ?? null))
      getOrInsert(this.results, stage.data.jobId, () => new Set()).add(partition);
  }

  /** Since Spark 3 a shuffle file is named after the task that wrote it. The report of its index moves the output. */
  indexReported({ block, executorId, seq }: BlockChange): void {
    const taskId = partitionOf(block);
    const output = this.outputsByTask.get(taskId);
    const executor = this.executors.get(executorId);
    if (output && executor && this.outputsOf(output.shuffleId)[output.mapId] === output)
      this.place(taskId, { ...output, seq, executor });
  }

  /** A job of one task is a `first`, or one step of a `toLocalIterator` or a `lookup`. What it read tells which. */
  private guessPartition({ index, bytesRead }: TaskData, { stage, partitions }: Attempt): number {
    const { data, top, writes } = stage;
    const cache = cacheBehind(top);
    const seen = getOrInsert(this.bytesRead, cache, () => []);
    if (data.numTasks > 1 || data.attempt > 0 || writes !== undefined) {
      const partition = partitions?.[index] ?? index;
      if (partition < top.partitions) seen[partition] = bytesRead ?? 0;
      return partition;
    }
    const next = ((this.lastAlone.get(top.id) ?? -1) + 1) % Math.max(1, top.partitions);
    const likeliest = data.name?.startsWith("toLocalIterator") ? next : 0;
    const readsAsMuch = (partition: number): boolean => Boolean(bytesRead) && seen[partition] === bytesRead;
    const partition = [likeliest, next, seen.indexOf(bytesRead ?? 0)].find(readsAsMuch) ?? likeliest;
    this.lastAlone.set(top.id, partition);
    return partition;
  }

  private place(taskId: number, output: OutputChange): void {
    this.outputs.push(output);
    this.outputsOf(output.shuffleId)[output.mapId] = output;
    this.outputsByTask.set(taskId, output);
  }

  private outputsOf(shuffleId: number): (OutputChange | undefined)[] {
    return getOrInsert(this.latestOutputs, shuffleId, () => []);
  }

  /** A stage with fewer tasks than partitions redoes what is missing, or is one of the growing scans of a `take`. */
  private partitionsOf({ data, top, writes }: LoggedStage): number[] | undefined {
    const { numTasks, attempt, jobId, submitted } = data;
    if (numTasks >= top.partitions) return undefined;
    const all = [...Array(top.partitions).keys()];
    if (writes !== undefined)
      return all.filter((partition) => !isAvailable(this.outputsOf(writes)[partition], submitted.seq, this.conf));
    if (attempt > 0) return all.filter((partition) => !this.results.get(jobId)?.has(partition));
    const scanned = numTasks > 1 ? (this.scanned.get(top.id) ?? 0) : 0;
    this.scanned.set(top.id, scanned + numTasks);
    return all.slice(scanned + numTasks <= top.partitions ? scanned : 0);
  }
}
