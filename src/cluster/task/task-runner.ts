import { rddBlockId, shuffleDataId } from "../../protocol/block-id.ts";
import {
  ofPartition,
  type PartitionUse,
  parentPartitions,
  type Rdd,
  type TaskBinary,
  type TaskFailure,
  type TaskOutcome,
} from "../../protocol/lineage.ts";
import type { BlockOrigin } from "../../protocol/messages/transfer.ts";
import type { StorageLevel } from "../../protocol/storage-level.ts";
import { type Future, type Procedure, RpcFailure } from "../../support/future.ts";
import type { Executor } from "../executor.ts";
import { closeRead, type LocalRead, openRead, readLocked } from "../storage/block-reader.ts";
import { BlockInfo } from "../storage/block-table.ts";
import { addWriters, writeMapOutput } from "../storage/shuffle-files.ts";
import { readBroadcast } from "./broadcast.ts";
import { FetchFailure } from "./shuffle-reader.ts";

const COMPUTED: BlockOrigin = { how: "computed" };

/** Something that a task keeps until it has finished reading it: a block's read lock, or a refused block's reservation. */
type Held = LocalRead | { readonly level: StorageLevel; readonly heldBytes: number };

/** One task on an executor. What it holds open decides what its later puts can evict. */
export class TaskRunner {
  private readonly uses: PartitionUse[] = [];
  /** A partition's inputs come after all that was open before it, so closing them is cutting the list back. */
  private readonly held: Held[] = [];
  private killedBecause: string | undefined = undefined;
  private nap: Future<void> | undefined = undefined;

  constructor(
    private readonly executor: Executor,
    private readonly taskId: number,
    private readonly binary: TaskBinary,
    private readonly partition: number,
    private readonly attempt: number,
  ) {}

  *run(): Procedure<TaskOutcome> {
    const { binary, partition, uses } = this;
    const { blockManager } = this.executor;
    const { writes } = binary;
    let execution = 0;
    try {
      yield* this.open(binary.rdd, partition);
      if (binary.rdd.executionBytes) execution = yield* blockManager.memory.acquireExecution(binary.rdd.executionBytes);
      this.throwIfKilled();
      if (writes === null) return { uses, mapStatus: null, failure: null };
      yield* this.work(ofPartition(writes.timesMs, partition));
      const size = ofPartition(writes.sizes, partition);
      const file = shuffleDataId(writes.id, partition);
      writeMapOutput(blockManager, file, size);
      addWriters(blockManager, file, [this.taskId]);
      return { uses, mapStatus: { location: blockManager.shuffleServerId, size }, failure: null };
    } catch (error) {
      if (!(error instanceof RpcFailure)) throw error;
      return { uses, mapStatus: null, failure: this.failureOf(error) };
    } finally {
      blockManager.state.onHeap.executionUsed = Math.max(0, blockManager.state.onHeap.executionUsed - execution);
      this.closeDownTo(0);
    }
  }

  /** Spark does not interrupt the thread, so a task that waits for a lock or a retry notices only afterwards. */
  kill(reason: string): void {
    this.killedBecause = reason;
    this.nap?.resolve();
  }

  private failureOf(error: RpcFailure): TaskFailure {
    if (error instanceof FetchFailure) return error.reason;
    return { kind: this.killedBecause === undefined ? "ExceptionFailure" : "TaskKilled", message: error.message };
  }

  /** RDD.iterator. */
  private open(rdd: Rdd, partition: number): Procedure<void> {
    return rdd.level === null
      ? this.compute(rdd, this.begin(rdd, partition))
      : this.getOrCompute(rdd, partition, rdd.level);
  }

  /** BlockManager.getOrElseUpdate. */
  private *getOrCompute(rdd: Rdd, partition: number, level: StorageLevel): Procedure<void> {
    const manager = this.executor.blockManager;
    const block = rddBlockId(rdd.id, partition);
    const found = yield* openRead(manager, block);
    if (found) {
      this.note(rdd, partition, found.source);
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
    const locked = manager.locks.tryLockNew(info) ? info : yield* manager.locks.lockNewOrExisting(info);
    if (locked === info) {
      const inputs = this.held.length;
      let use: PartitionUse;
      try {
        use = this.begin(rdd, partition);
        yield* this.compute(rdd, use);
      } catch (error) {
        manager.locks.remove(info);
        throw error;
      }
      const { stored, refusal } = yield* manager.write(info, false);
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
    this.held.push(yield* readLocked(manager, locked));
  }

  private *compute(rdd: Rdd, { partition }: PartitionUse): Procedure<void> {
    const { binary, executor } = this;
    if (rdd.parents.length > 0) {
      for (const [parent, index] of parentPartitions(
        rdd,
        rdd.parents.map((id) => binary.rdds.get(id) as Rdd),
        partition,
      ))
        yield* this.open(parent, index);
    }
    for (const shuffleId of rdd.shuffles) yield* executor.shuffleReader.read(binary, shuffleId, rdd.partitions);
    for (const id of rdd.broadcasts) yield* readBroadcast(executor.blockManager, id, binary.broadcasts.get(id));
    const timeMs = ofPartition(rdd.timesMs, partition);
    if (timeMs > 0 || this.killedBecause !== undefined) yield* this.work(timeMs);
    if (rdd.failing?.partitions.includes(partition) && this.attempt < rdd.failing.attempts)
      throw new RpcFailure("refused", `partition ${partition} of RDD ${rdd.id} threw an exception`);
  }

  private *work(timeMs: number): Procedure<void> {
    if (timeMs > 0 && this.killedBecause === undefined) yield* (this.nap = this.executor.env.sleep(timeMs));
    this.throwIfKilled();
  }

  private throwIfKilled(): void {
    if (this.killedBecause !== undefined) throw new RpcFailure("refused", `it was killed: ${this.killedBecause}`);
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
