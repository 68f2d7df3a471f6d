// Where blocks are as a log goes by: read from block updates, or worked out with the emulator's own stores.
import type { Application, Cluster } from "../../cluster/cluster.ts";
import { KILLED } from "../../cluster/exit-codes.ts";
import type { Holdings, RecordedExecutor } from "../../cluster/recorded.ts";
import type { BlockManager } from "../../cluster/storage/block-manager.ts";
import {
  type BlockManagerInfo,
  forget,
  maxMem,
  newInfo,
  recordReport,
} from "../../cluster/storage/block-manager-info.ts";
import { closeRead, type LocalRead, readLocked } from "../../cluster/storage/block-reader.ts";
import { BlockInfo } from "../../cluster/storage/block-table.ts";
import type { BlockUpdate } from "../../io/event-log/json.ts";
import { type BlockId, isRdd, ownerOf } from "../../protocol/block-id.ts";
import { blockManagerId, DRIVER } from "../../protocol/block-manager-id.ts";
import type { BlockStatus, StorageLevel } from "../../protocol/storage-level.ts";
import type { Procedure } from "../../support/future.ts";
import { decommissionNow, quietCluster } from "../quiet-cluster.ts";

export interface Placement {
  add(executor: RecordedExecutor, timeMs: number): void;
  remove(id: string, graceful: boolean): void;
  unpersist(rdd: number): void;
  /** A copy that later events leave alone. */
  holdings(id: string): Holdings;
  memoryUsed(id: string): number;
  /** Bytes of RDD blocks, in memory and on disk. */
  readonly cachedBytes: number;
}

const bytesOf = (status: BlockStatus | undefined): number => (status ? status.memSize + status.diskSize : 0);

/** Keeps the driver's table as the driver did, drift included. */
export class ObservedPlacement implements Placement {
  cachedBytes = 0;
  private readonly infos = new Map<string, BlockManagerInfo>();
  private readonly byRdd = new Map<number, Map<BlockManagerInfo, BlockId[]>>();

  add({ id, host, port, onHeap, offHeap }: RecordedExecutor): void {
    this.remove(id);
    this.infos.set(id, newInfo(blockManagerId(id, host, port), "", onHeap, offHeap, 0));
  }

  remove(id: string): void {
    for (const [block, status] of this.infos.get(id)?.blocks.read ?? [])
      if (isRdd(block)) this.cachedBytes -= bytesOf(status);
    this.infos.get(id)?.blocks.write.clear();
    this.infos.delete(id);
  }

  status(id: string, block: BlockId): BlockStatus | undefined {
    return this.infos.get(id)?.blocks.read.get(block);
  }

  copies(block: BlockId): number {
    return [...this.infos.values()].filter(({ blocks }) => blocks.read.has(block)).length;
  }

  update(update: BlockUpdate): void {
    const { block } = update;
    const info = this.infos.get(update.executor);
    if (info === undefined) return;
    const before = info.blocks.read.get(block);
    const after = recordReport(info, block, update);
    if (!isRdd(block)) return;
    this.cachedBytes += bytesOf(after) - bytesOf(before);
    if (before || !after) return;
    const holders = this.byRdd.get(ownerOf(block)) ?? new Map<BlockManagerInfo, BlockId[]>();
    if (!holders.get(info)?.push(block)) this.byRdd.set(ownerOf(block), holders.set(info, [block]));
  }

  unpersist(rdd: number): void {
    for (const [info, blocks] of this.byRdd.get(rdd) ?? []) {
      for (const block of blocks) {
        this.cachedBytes -= bytesOf(info.blocks.read.get(block));
        forget(info, block);
      }
    }
    this.byRdd.delete(rdd);
  }

  holdings(id: string): Holdings {
    const info = this.infos.get(id);
    return { blocks: new Map(info?.blocks.read), remainingMem: info?.remainingMem };
  }

  memoryUsed(id: string): number {
    const info = this.infos.get(id);
    return info ? maxMem(info) - info.remainingMem : 0;
  }
}

export interface GuessedBlock {
  readonly block: BlockId;
  readonly level: StorageLevel;
  readonly size: number;
  readonly diskSize: number;
  readonly records: number;
}

/** The driver has its own block manager, so in local mode its tasks' blocks go to an executor that stands in for it. */
const standIn = (id: string): string => (id === DRIVER ? "local" : id);

/**
 * Plays each task's reads and puts on emulated executors with the real ones' addresses and memory, so that eviction,
 * refusal and the choice of replicas follow Spark's rules. Where a task proves them wrong, the task wins.
 */
export class InferredPlacement implements Placement {
  private readonly cluster: Cluster;
  private readonly app: Application;

  constructor(
    settings: ReadonlyMap<string, string>,
    private readonly isLocal: boolean,
  ) {
    this.cluster = quietCluster(settings);
    this.app = this.cluster.currentApp();
  }

  get cachedBytes(): number {
    let total = 0;
    for (const info of this.app.driver.directory.infos.values())
      total += maxMem(info) - info.remainingMem + info.diskUsed;
    return total;
  }

  add({ id, host, port, cores, onHeap, offHeap }: RecordedExecutor, timeMs: number): void {
    if (id === DRIVER && !this.isLocal) return;
    this.remove(id, false);
    this.cluster.network.advanceTo(timeMs);
    this.cluster.startExecutor({
      app: this.app.name,
      id: standIn(id),
      host,
      port,
      cores,
      memory: onHeap,
      offHeap,
      heap: null,
    });
    this.cluster.network.settle();
  }

  remove(id: string, graceful: boolean): void {
    const executor = this.app.executors.get(standIn(id));
    if (executor && graceful) decommissionNow(this.app, executor);
    if (executor) this.cluster.end([executor], KILLED, "was lost");
    this.cluster.network.settle();
  }

  unpersist(rddId: number): void {
    const { env, master } = this.app.driver;
    env.ask(master, "RemoveRdd", { rddId });
    this.cluster.network.settle();
  }

  drop(blocks: readonly BlockId[]): void {
    const { env, master, directory } = this.app.driver;
    for (const blockId of blocks)
      if (directory.locations.of(blockId).length > 0) env.ask(master, "RemoveBlock", { blockId });
    this.cluster.network.settle();
  }

  task(executorId: string, timeMs: number, reads: readonly GuessedBlock[], computes: readonly GuessedBlock[]): void {
    const { network } = this.cluster;
    const executor = this.app.executors.get(standIn(executorId));
    if (executor === undefined) return;
    network.advanceTo(timeMs);
    // The task found no copy of these, so any that we believe in had gone.
    this.drop(computes.map(({ block }) => block));
    executor.env.spawn("playing a logged task", this.play(executor.blockManager, reads, computes));
    network.settle();
  }

  holdings(id: string): Holdings {
    return { blocks: new Map(this.app.driver.directory.infos.get(standIn(id))?.blocks.read), remainingMem: undefined };
  }

  memoryUsed(id: string): number {
    const info = this.app.driver.directory.infos.get(standIn(id));
    return info ? maxMem(info) - info.remainingMem : 0;
  }

  private *play(
    manager: BlockManager,
    reads: readonly GuessedBlock[],
    computes: readonly GuessedBlock[],
  ): Procedure<void> {
    const open: LocalRead[] = [];
    const read = function* (block: BlockId): Procedure<void> {
      const info = yield* manager.locks.lockForReading(block);
      if (info) open.push(yield* readLocked(manager, info));
    };
    const closeAll = (): void => open.splice(0).forEach((each) => closeRead(manager, each));
    for (const each of reads) {
      if (
        this.app.driver.directory.locations.of(each.block).length === 0 &&
        !computes.some(({ block }) => block === each.block)
      )
        yield* this.restore(manager, each);
      yield* read(each.block);
    }
    for (const { block, level, size, diskSize, records } of computes) {
      if (!(yield* manager.put(new BlockInfo(block, level, size, diskSize, records, ""))).stored) continue;
      closeAll();
      yield* read(block);
    }
    closeAll();
  }

  /** The task read a block that we had evicted or refused. It was there, so something older was not. */
  private *restore(manager: BlockManager, { block, level, size, diskSize }: GuessedBlock): Procedure<void> {
    while (!(yield* manager.put(new BlockInfo(block, level, size, diskSize, 0, ""))).stored) {
      const oldest = [...manager.table.orderOf(level)].find(({ readers }) => readers === 0);
      if (oldest === undefined) return;
      yield* manager.removeBlock(oldest.id, true);
    }
  }
}
