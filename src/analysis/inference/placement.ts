// Where blocks are as a log goes by: read from block updates, or worked out with the emulator's own stores.

import type { Eviction, Holdings } from "../../cluster/cluster-image.ts";
import type { ExecutorPlan } from "../../cluster/workload.ts";
import { isShuffle } from "../../protocol/block-id.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import { readConf } from "../../protocol/settings.ts";
import { AppStatus } from "../../status/app-status.ts";
import type { BlockChange } from "../../status/block-history.ts";
import type { ExecutorSummary } from "../../status/executor-table.ts";
import type { Instant } from "../../status/instant.ts";
import { getOrInsert } from "../../support/maps.ts";
import { sum } from "../../support/numbers.ts";
import { beat } from "../../support/progress.ts";
import { MiB } from "../../support/units.ts";
import { Chronicler } from "../chronicler.ts";
import { planOf } from "../workload.ts";
import type { Estimates } from "./estimates.ts";
import type { ExecutionMemory } from "./execution-memory.ts";
import { InferredPlacement } from "./inferred-placement.ts";
import { interleave, isGoneBy, leftGracefully, type Milestone } from "./milestones.ts";
import { ObservedPlacement } from "./observed-placement.ts";
import type { ReadTrace } from "./reads.ts";
import { overlaps, type TaskTrace, type Work } from "./tasks.ts";

const KEPT_EVICTIONS = 500;

/** Every stage sends each executor a small broadcast, and together those would outnumber the cache's blocks. */
const LEAST_BROADCAST_BYTES = MiB;

export interface Placement {
  add(executor: ExecutorPlan, timeMs: number): void;
  remove(id: string, graceful: boolean): void;
  unpersist(rdd: number): void;
  /** A copy that later events leave alone. */
  holdings(id: string): Holdings;
  /** Bytes of RDD blocks, in memory and on disk. */
  readonly cachedBytes: number;
}

/** What the passes before this one have found. */
export interface PlacementInput {
  readonly status: AppStatus;
  readonly milestones: readonly Milestone[];
  readonly tasks: TaskTrace;
  readonly reads: ReadTrace;
  readonly memory: ExecutionMemory;
  readonly estimates: ReadonlyMap<number, Estimates>;
  readonly settings: ReadonlyMap<string, string>;
  readonly onStep: () => void;
}

/** The blocks after one event. */
export interface Blocks {
  /** The driver is among them. */
  readonly executors: (ExecutorPlan & Holdings)[];
  readonly cachedBytes: number;
  readonly evictions: Eviction[];
  readonly evictionCount: number;
}

type Step = Milestone | Work | BlockChange;

/** Follows the blocks through a log. It only moves forward. */
export class PlacementPass {
  readonly chronicler = new Chronicler(LEAST_BROADCAST_BYTES);
  peak = { bytes: 0, seq: 0, timeMs: 0 };
  private now: Instant = { seq: 0, timeMs: 0 };
  private readonly placement: ObservedPlacement | InferredPlacement;
  private readonly executors = new Map<string, ExecutorSummary>();
  /** By executor, the last tasks to have ended: one for each core. */
  private readonly latestTasks = new Map<ExecutorSummary, Work[]>();
  private readonly evictions: Eviction[] = [];
  private readonly steps: readonly Step[];
  private taken = 0;

  constructor(private readonly input: PlacementInput) {
    const { status, milestones, tasks, reads, estimates, settings } = input;
    const isInferred = !status.blocks.hasUpdates && reads.cached.size > 0;
    this.placement = isInferred
      ? new InferredPlacement(
          settings,
          status.environment.manager === "local",
          estimates,
          reads.book.straightToDisk,
          this.chronicler,
        )
      : new ObservedPlacement(readConf(settings).storageDecommission === true);
    this.steps = interleave<Step, Step>(milestones, isInferred ? tasks.works : status.blocks.updates);
  }

  /** Goes on to just after an event. */
  blocksAfter(seq: number): Blocks {
    this.advanceTo(seq);
    const { placement, evictions } = this;
    const present = [...this.executors.values()].filter(
      (executor) => executor.id === DRIVER || !isGoneBy(seq, executor),
    );
    // The driver is there from the start, though its block manager is announced a moment later.
    const driver = this.input.status.executors.all().find(({ id }) => id === DRIVER);
    if (driver && !this.executors.has(DRIVER)) present.unshift(driver);
    return {
      executors: present.map((executor) => ({ ...planOf(executor), ...placement.holdings(executor.id) })),
      cachedBytes: placement.cachedBytes,
      evictions: evictions.slice(-KEPT_EVICTIONS),
      evictionCount: evictions.length,
    };
  }

  /** Goes on to the end, after which `peak` and the chronicle are those of the whole log. */
  finish(): void {
    const { latest } = this.input.status.state;
    this.advanceTo(Infinity);
    this.now = latest;
    this.watchPeak(latest.seq);
  }

  private advanceTo(seq: number): void {
    for (let step; (step = this.steps[this.taken]) && step.seq <= seq; this.taken++) this.take(step);
  }

  private take(step: Step): void {
    beat();
    const { placement, input, chronicler } = this;
    this.now = { seq: step.seq, timeMs: Math.max(this.now.timeMs, step.timeMs) };
    chronicler.now = this.now.timeMs;
    input.onStep();
    switch (step.type) {
      case "block":
        if (placement instanceof ObservedPlacement) this.blockUpdated(placement, step);
        break;
      case "work":
        if (placement instanceof InferredPlacement) this.taskEnded(placement, step);
        break;
      case "stage-submitted":
        // What this stage will find missing is taken to be gone already, so that it keeps no other block out.
        if (placement instanceof InferredPlacement) placement.drop(input.reads.misses.get(step.stage.stageId) ?? []);
        break;
      // Adding up emulated stores takes a while, so the peak is sought at the ends of stages and the eves of removals.
      case "stage-completed":
        this.watchPeak(step.seq);
        break;
      case "unpersist":
        this.watchPeak(step.seq - 1);
        chronicler.unpersisted(step.rddId);
        placement.unpersist(step.rddId);
        break;
      case "executor-removed":
        this.watchPeak(step.seq - 1);
        placement.remove(step.executor.id, leftGracefully(step.executor));
        chronicler.left(step.executor.id, step.executor.removeReason);
        break;
      case "executor-added":
        this.executors.set(step.executor.id, step.executor);
        placement.add(step.executor, this.now.timeMs);
        chronicler.joined(step.executor);
        break;
      case "job-started":
        chronicler.jobStarted(step.plan.jobId);
        break;
      case "job-ended":
        chronicler.jobEnded(step.jobId, input.status.jobs.byId.get(step.jobId)?.summary.status === "FAILED");
        break;
    }
  }

  private taskEnded(placement: InferredPlacement, work: Work): void {
    const { reads, memory } = this.input;
    const { executor } = work;
    const use = reads.useOf(work);
    if (use === undefined && !work.peakExecutionMemory) return;
    const latest = getOrInsert(this.latestTasks, executor, () => []);
    if (latest.push(work) > executor.cores) latest.shift();
    const together = latest.filter((other) => other === work || overlaps(work, other));
    placement.task(executor.id, this.now.timeMs, use, sum(together.map((each) => memory.peakOf(each))));
  }

  private blockUpdated(placement: ObservedPlacement, change: BlockChange): void {
    if (isShuffle(change.block)) return;
    const eviction = placement.evictionIn(change);
    if (eviction) {
      this.evictions.push(eviction);
      this.chronicler.evicted(eviction.executor);
    }
    this.chronicler.updated(change);
    placement.update(change);
    this.watchPeak(change.seq);
  }

  private watchPeak(seq: number): void {
    const bytes = this.placement.cachedBytes;
    if (bytes > this.peak.bytes) this.peak = { bytes, seq, timeMs: this.now.timeMs };
  }
}
