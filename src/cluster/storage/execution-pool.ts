import type { Procedure } from "../../support/future.ts";
import { Monitor } from "../rpc/lock.ts";
import type { RpcEnv } from "../rpc/rpc-env.ts";
import { executionFree, executionPoolSize, type MemoryPool, maxExecution } from "./memory-pool.ts";

/** The task of `acquire-execution-memory`. Only it can hold memory while nothing runs, so the pool's total saves it. */
export const MANUAL_TASK = -1;

/** Spark's ExecutionMemoryPool on the heap: each of N tasks gets at most 1/N, and waits until it can have 1/2N. */
export class ExecutionPool {
  private readonly memoryForTask = new Map<number, number>();
  /** Tasks that hold memory while they wait for a block that another task is computing. */
  private readonly stalled = new Set<number>();
  private readonly monitor: Monitor;

  constructor(
    env: RpcEnv,
    private readonly pool: MemoryPool,
    /** Takes the memory lock, and has storage give up what it must for a request of this size. */
    private readonly makeRoom: (bytes: number) => Procedure<void>,
  ) {
    this.monitor = new Monitor(env);
    if (pool.executionUsed > 0) this.memoryForTask.set(MANUAL_TASK, pool.executionUsed);
  }

  /** N: the tasks that have asked for memory, and have not given it back. */
  get activeTasks(): number {
    return this.memoryForTask.size;
  }

  get maxPerTask(): number {
    return Math.floor(maxExecution(this.pool) / this.activeTasks);
  }

  heldBy(task: number): number {
    return this.memoryForTask.get(task) ?? 0;
  }

  /** Counts a task among the N, which lowers what the waiting ones hold out for. */
  join(task: number): void {
    if (this.memoryForTask.has(task)) return;
    this.memoryForTask.set(task, 0);
    this.monitor.notifyAll();
  }

  /** ExecutionMemoryPool.acquireMemory. Returns the bytes granted. */
  *acquire(task: number, bytes: number): Procedure<number> {
    const { pool } = this;
    for (;;) {
      yield* this.makeRoom(bytes);
      this.join(task);
      const held = this.heldBy(task);
      const granted = Math.min(bytes, Math.max(0, this.maxPerTask - held), executionFree(pool));
      const minPerTask = Math.floor(executionPoolSize(pool) / (2 * this.activeTasks));
      const isStarved = granted < bytes && held + granted < minPerTask;
      // Spark would wait even for a holder that is waiting for this task's block, and so for ever.
      if (!isStarved || this.stalled.size > 0) {
        this.memoryForTask.set(task, held + granted);
        pool.executionUsed += granted;
        return granted;
      }
      yield* this.monitor.wait("execution memory, which other tasks hold");
    }
  }

  /** ExecutionMemoryPool.releaseAllMemoryForTask. Returns the bytes released. */
  release(task: number): number {
    const held = this.heldBy(task);
    this.memoryForTask.delete(task);
    this.pool.executionUsed -= held;
    this.monitor.notifyAll();
    return held;
  }

  /** Runs a task's wait for a block. */
  *whileStalled<T>(task: number, wait: Procedure<T>): Procedure<T> {
    this.stalled.add(task);
    this.monitor.notifyAll();
    try {
      return yield* wait;
    } finally {
      this.stalled.delete(task);
    }
  }
}
