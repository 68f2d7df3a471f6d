import { type BlockId, rddBlockId, shuffleDataId } from "../../protocol/block-id.ts";
import {
  type MapOutput,
  ofPartition,
  type PartitionUse,
  parentPartitions,
  type Rdd,
  type Shuffle,
  type TaskBinary,
  type TaskFailure,
  type TaskFigures,
  type TaskOutcome,
} from "../../protocol/lineage.ts";
import type { BlockOrigin } from "../../protocol/messages/transfer.ts";
import { type StorageLevel, useMemory } from "../../protocol/storage-level.ts";
import { type Future, type Procedure, RpcFailure } from "../../support/future.ts";
import type { Executor } from "../executor.ts";
import { bytesOf, closeRead, type LocalRead, openRead, readLocked } from "../storage/block-reader.ts";
import { BlockInfo } from "../storage/block-table.ts";
import { addWriters, writeMapOutput } from "../storage/shuffle-files.ts";
import type { Unrolling } from "../storage/unrolling.ts";
import { readBroadcast } from "./broadcast.ts";
import { FetchFailure } from "./shuffle-reader.ts";
import { awaitOtherTasks, TaskClock } from "./task-clock.ts";
import { TaskMemory } from "./task-memory.ts";

/** Procedures within procedures take stack, so a long lineage goes on in a new one after this many. */
const MOST_NESTED = 250;

const COMPUTED: BlockOrigin = { how: "computed" };

/** Something that a task keeps until it has finished reading it: a block's read lock, or a refused block's reservation. */
type Held = LocalRead | { readonly level: StorageLevel; readonly heldBytes: number };

/** One task on an executor. What it holds open decides what its later puts can evict. */
export class TaskRunner {
  private readonly uses: PartitionUse[] = [];
  /** A partition's inputs come after all that was open before it, so closing them is cutting the list back. */
  private readonly held: Held[] = [];
  private readonly figures: TaskFigures = {
    peakExecutionMemory: 0,
    memoryBytesSpilled: 0,
    bytesRead: 0,
    shuffleBytesRead: 0,
    shuffleRemoteBytesRead: 0,
    shuffleBytesWritten: 0,
  };
  private readonly clock: TaskClock;
  private readonly memory: TaskMemory;
  /** Records stream through a pipeline, so a partition's time passes only as something takes them in. */
  private owedMs = 0;
  /** How many RDDs are open, each waiting for its parent. */
  private depth = 0;

  constructor(
    private readonly executor: Executor,
    private readonly taskId: number,
    private readonly binary: TaskBinary,
    private readonly partition: number,
    private readonly attempt: number,
  ) {
    this.clock = new TaskClock(executor.env);
    this.memory = new TaskMemory(executor.blockManager, taskId);
  }

  *run(): Procedure<TaskOutcome> {
    const { partition, memory } = this;
    const { rdd, writes } = this.binary;
    try {
      this.owedMs = this.executor.env.network.taskDelay?.(this.executor.id, rdd.id) ?? 0;
      const writerBytes = writes ? ofPartition(writes.executionBytes, partition) : 0;
      memory.want(writerBytes);
      yield* this.open(rdd, partition);
      this.owe(ofPartition(writes?.timesMs ?? rdd.actionTimesMs ?? [], partition), writerBytes);
      if (this.hasWorkToDo) yield* this.work();
      this.clock.throwIfKilled();
      return this.outcome(writes && this.writeOutput(writes), null);
    } catch (error) {
      if (!(error instanceof RpcFailure)) throw error;
      return this.outcome(null, this.failureOf(error));
    } finally {
      memory.release();
      this.closeDownTo(0);
    }
  }

  kill(reason: string): void {
    this.clock.kill(reason);
  }

  private writeOutput({ id, sizes }: Shuffle): MapOutput {
    const { blockManager } = this.executor;
    const size = ofPartition(sizes, this.partition);
    const file = shuffleDataId(id, this.partition);
    writeMapOutput(blockManager, file, size);
    addWriters(blockManager, file, [this.taskId]);
    return { location: blockManager.shuffleServerId, size };
  }

  private outcome(mapStatus: MapOutput | null, failure: TaskFailure | null): TaskOutcome {
    const { uses, figures, memory } = this;
    figures.peakExecutionMemory = memory.peakBytes;
    figures.memoryBytesSpilled = memory.spilledBytes;
    figures.shuffleBytesWritten = mapStatus?.size ?? 0;
    return { uses, mapStatus, failure, figures };
  }

  private failureOf(error: RpcFailure): TaskFailure {
    if (error instanceof FetchFailure) return error.reason;
    return { kind: this.clock.killedBecause === undefined ? "ExceptionFailure" : "TaskKilled", message: error.message };
  }

  /** RDD.iterator. */
  private open(rdd: Rdd, partition: number): Procedure<void> {
    return rdd.level === null
      ? this.compute(rdd, this.begin(rdd, partition))
      : this.getOrCompute(rdd, partition, rdd.level);
  }

  private openAfresh(rdd: Rdd, partition: number): Future<void> {
    const { env } = this.executor;
    return awaitOtherTasks(env).map(() => env.spawn("computing a long lineage", this.open(rdd, partition)));
  }

  /** BlockManager.getOrElseUpdate. */
  private *getOrCompute(rdd: Rdd, partition: number, level: StorageLevel): Procedure<void> {
    const manager = this.executor.blockManager;
    const block = rddBlockId(rdd.id, partition);
    const found = yield* this.withLock(block, openRead(manager, block));
    if (found) {
      this.note(rdd, partition, found.source);
      this.figures.bytesRead += bytesOf(found);
      if (found.source !== "remote") this.held.push(found);
      return;
    }
    if (manager.refuseIfDecommissioning(block))
      throw new RpcFailure(
        "refused",
        `${block} cannot be stored: the executor is decommissioning, and takes only broadcast blocks`,
      );
    const size = ofPartition(rdd.sizes, partition);
    const info = new BlockInfo(
      block,
      level,
      size,
      ofPartition(rdd.diskSizes ?? rdd.sizes, partition),
      ofPartition(rdd.records, partition),
      COMPUTED,
    );
    const locked = manager.locks.tryLockNew(info)
      ? info
      : yield* this.withLock(block, manager.locks.lockNewOrExisting(info));
    if (locked === info) {
      const inputs = this.held.length;
      let use: PartitionUse;
      let unrolling: Unrolling | undefined;
      try {
        use = this.begin(rdd, partition);
        yield* this.compute(rdd, use);
        // A block of one step that takes no time competes with no other.
        if (this.hasWorkToDo || info.records > 0) {
          if (useMemory(level)) unrolling = manager.memory.beginUnrolling(info);
          yield* this.work(unrolling);
        }
      } catch (error) {
        unrolling?.abandon();
        manager.locks.remove(info);
        throw error;
      }
      const { stored, refusal } = yield* manager.write(info, false, unrolling);
      if (!stored) {
        // A refused block is streamed to its reader, so its inputs and its reservation stay until that has finished.
        use.use = "refused";
        this.held.push({ level, heldBytes: refusal?.heldBytes ?? 0 });
        return;
      }
      info.readers++;
      manager.locks.unlockWrite(info);
      this.closeDownTo(inputs);
    } else this.note(rdd, partition, locked.inMemory ? "memory" : "disk");
    const read = yield* readLocked(manager, locked);
    if (locked !== info) this.figures.bytesRead += bytesOf(read);
    this.held.push(read);
  }

  /** Tells the execution pool if taking this block's lock means waiting with memory in hand. */
  private withLock<T>(block: BlockId, locking: Procedure<T>): Procedure<T> {
    const { table, memory } = this.executor.blockManager;
    const stalls = this.memory.heldBytes > 0 && table.entries.get(block)?.writing;
    return stalls ? memory.execution.whileStalled(this.taskId, locking) : locking;
  }

  /** Opens a partition's inputs. Its own work is left owing. */
  private *compute(rdd: Rdd, { partition }: PartitionUse): Procedure<void> {
    const { binary, executor } = this;
    const executionBytes = ofPartition(rdd.executionBytes, partition);
    this.memory.want(executionBytes);
    if (rdd.parents.length > 0) {
      const parents = rdd.parents.map((id) => binary.rdds.get(id) as Rdd);
      for (const [parent, index] of parentPartitions(rdd, parents, partition)) {
        if (this.owedMs > 0) yield* this.work();
        this.depth++;
        yield* this.depth % MOST_NESTED === 0 ? this.openAfresh(parent, index) : this.open(parent, index);
        this.depth--;
      }
    }
    for (const shuffleId of rdd.shuffles) {
      if (this.owedMs > 0) yield* this.work();
      yield* executor.shuffleReader.read(binary, shuffleId, rdd.partitions, this.figures);
    }
    for (const id of rdd.broadcasts) yield* readBroadcast(executor.blockManager, id, binary.broadcasts.get(id));
    this.clock.throwIfKilled();
    this.owe(ofPartition(rdd.timesMs, partition), executionBytes);
    if (rdd.failing?.partitions.includes(partition) && this.attempt < rdd.failing.attempts) {
      if (this.hasWorkToDo) yield* this.work();
      throw new RpcFailure("refused", `partition ${partition} of RDD ${rdd.id} threw an exception`);
    }
  }

  private owe(timeMs: number, executionBytes: number): void {
    this.owedMs += timeMs;
    this.memory.fill(executionBytes);
  }

  private get hasWorkToDo(): boolean {
    return this.owedMs > 0 || this.memory.isWanted;
  }

  /** Does the work that is owed, during which the task's execution memory fills and a block's reservation grows. */
  private *work(unrolling?: Unrolling): Procedure<void> {
    const { owedMs, memory } = this;
    this.owedMs = 0;
    yield* this.clock.work(owedMs, unrolling ? [unrolling, memory] : [memory]);
    memory.stretchEnded();
  }

  /** Counts a computation, unless there is nothing left to compute from. */
  private begin(rdd: Rdd, partition: number): PartitionUse {
    if (rdd.checkpoint !== "cut") return this.note(rdd, partition, "computed");
    throw new RpcFailure(
      "refused",
      `checkpoint block ${rddBlockId(rdd.id, partition)} is gone, and a local checkpoint has no lineage to compute it from`,
    );
  }

  private note({ id }: Rdd, partition: number, use: PartitionUse["use"]): PartitionUse {
    const entry = { rdd: id, partition, use };
    this.uses.push(entry);
    return entry;
  }

  private closeDownTo(length: number): void {
    const { blockManager } = this.executor;
    while (this.held.length > length) {
      const held = this.held.pop() as Held;
      if ("info" in held) closeRead(blockManager, held);
      else blockManager.memory.release(held.level, held.heldBytes);
    }
  }
}
