import type { Procedure } from "../../support/future.ts";
import type { BlockManager } from "../storage/block-manager.ts";
import type { ExecutionPool } from "../storage/execution-pool.ts";
import { awaitOtherTasks } from "./task-clock.ts";

/** A task that spills more often than this does several spills in one step, which bounds the work of emulating it. */
const MOST_SPILL_STEPS = 32;

/** How memory stood when a task first had to spill. */
export interface SpillReason {
  readonly heldBytes: number;
  /** The N of its 1/N. */
  readonly activeTasks: number;
  readonly shareBytes: number;
  readonly storageBytes: number;
}

/**
 * A task's sorters and hash maps, as one of Spark's MemoryConsumers. It takes what it can at the start, and fills that
 * as the task works. When it is full and gets no more, it spills all that it holds, gives that back, and asks again.
 */
export class TaskMemory {
  peakBytes = 0;
  spilledBytes = 0;
  /** What the task would hold if memory were plentiful, and how much of that it has asked for. */
  private wanted = 0;
  private askedFor = 0;
  /** The data that has come by the start of the current stretch of work, and by its end. */
  private dataBefore = 0;
  private dataAfter = 0;
  private reason: SpillReason | undefined = undefined;
  private readonly pool: ExecutionPool;

  constructor(
    private readonly manager: BlockManager,
    private readonly taskId: number,
  ) {
    this.pool = manager.memory.execution;
  }

  get heldBytes(): number {
    return this.pool.heldBy(this.taskId);
  }

  want(bytes: number): void {
    this.wanted += bytes;
  }

  /** This much of what is wanted fills up during the next stretch of work. */
  fill(bytes: number): void {
    this.dataAfter += bytes;
  }

  /** Whether the next stretch of work would take or fill any memory. */
  get isWanted(): boolean {
    return this.askedFor < this.wanted || this.dataBefore < this.dataAfter;
  }

  stretchEnded(): void {
    this.dataBefore = this.dataAfter;
  }

  /** The share of the current stretch at which it next asks for memory, if it does. */
  get due(): number | undefined {
    if (this.askedFor < this.wanted) return 0;
    if (this.dataAfter === this.dataBefore) return undefined;
    const room = this.spilledBytes + this.heldBytes;
    return room < this.dataAfter ? (room - this.dataBefore) / (this.dataAfter - this.dataBefore) : undefined;
  }

  *advance(): Procedure<void> {
    if (this.askedFor === this.wanted) {
      if ((yield* this.ask()) > 0) return;
      this.spill();
    }
    this.askedFor = this.wanted;
    // Real tasks grow side by side, so none has the pool to itself for being an instant ahead.
    this.pool.join(this.taskId);
    yield* awaitOtherTasks(this.manager.env);
    yield* this.ask();
  }

  /** At the task's end, however it ends. */
  release(): void {
    const { taskId, wanted, spilledBytes, reason } = this;
    this.pool.release(taskId);
    if (reason) this.manager.record({ type: "task-spilled", taskId, wantedBytes: wanted, spilledBytes, reason });
  }

  /** A real task asks page by page, so it evicts nothing for the sake of memory beyond its share. */
  private *ask(): Procedure<number> {
    const { memory, state } = this.manager;
    const forEveryShare = this.wanted * this.pool.activeTasks - state.onHeap.executionUsed;
    memory.noteDemand(Math.max(this.wanted - this.heldBytes, forEveryShare));
    const bytes = Math.min(this.wanted - this.spilledBytes, this.pool.maxPerTask) - this.heldBytes;
    if (bytes <= 0) return 0;
    const granted = yield* this.pool.acquire(this.taskId, bytes);
    this.peakBytes = Math.max(this.peakBytes, this.heldBytes);
    return granted;
  }

  private spill(): void {
    const { pool, heldBytes } = this;
    this.reason ??= {
      heldBytes,
      activeTasks: pool.activeTasks,
      shareBytes: pool.maxPerTask,
      storageBytes: this.manager.state.onHeap.storageUsed,
    };
    const left = this.dataAfter - this.spilledBytes;
    const leastStep = Math.ceil(this.wanted / MOST_SPILL_STEPS);
    if (heldBytes === 0) this.spilledBytes += Math.min(leastStep, left);
    else {
      // The last fill stays in memory.
      const fillsToSpill = Math.ceil(left / heldBytes) - 1;
      this.spilledBytes += heldBytes * Math.min(Math.ceil(leastStep / heldBytes), fillsToSpill);
    }
    pool.release(this.taskId);
  }
}
