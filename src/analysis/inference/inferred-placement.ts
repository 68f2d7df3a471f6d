import { type Application, Cluster } from "../../cluster/cluster.ts";
import type { Holdings } from "../../cluster/cluster-image.ts";
import { KILLED } from "../../cluster/exit-codes.ts";
import { BlockManager } from "../../cluster/storage/block-manager.ts";
import { maxMem } from "../../cluster/storage/block-manager-info.ts";
import { closeRead, type LocalRead, readLocked } from "../../cluster/storage/block-reader.ts";
import { BlockInfo } from "../../cluster/storage/block-table.ts";
import type { ExecutorPlan } from "../../cluster/workload.ts";
import { type BlockId, rddBlockId } from "../../protocol/block-id.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import type { BlockUpdate } from "../../protocol/listener.ts";
import type { BlockOrigin } from "../../protocol/messages/transfer.ts";
import { LEVELS, type StorageLevel } from "../../protocol/storage-level.ts";
import type { Procedure } from "../../support/future.ts";
import type { Chronicler } from "../chronicler.ts";
import { decommissionNow, quietCluster } from "../quiet-cluster.ts";
import type { Estimates } from "./estimates.ts";
import type { Placement } from "./placement.ts";
import type { CacheUse } from "./reads.ts";
import { keyOf, type Slice } from "./walk.ts";

const INFERRED: BlockOrigin = { how: "inferred" };

interface GuessedBlock {
  readonly block: BlockId;
  readonly level: StorageLevel;
  readonly size: number;
  readonly diskSize: number;
  readonly records: number;
  readonly wentToDisk: boolean;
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
  private isMigrating = false;

  constructor(
    settings: ReadonlyMap<string, string>,
    private readonly isLocal: boolean,
    private readonly estimates: ReadonlyMap<number, Estimates>,
    private readonly straightToDisk: ReadonlyMap<number, Slice>,
    private readonly chronicler: Chronicler,
  ) {
    this.cluster = quietCluster(settings);
    this.app = this.cluster.currentApp();
    this.app.driver.listenerBus.addListener((event) => {
      if (event.type === "BlockUpdated") this.blockUpdated(event);
    });
  }

  get cachedBytes(): number {
    let total = 0;
    for (const info of this.app.driver.directory.infos.values())
      total += maxMem(info) - info.remainingMem + info.diskUsed;
    return total;
  }

  add({ id, host, port, cores, onHeap, offHeap }: ExecutorPlan, timeMs: number): void {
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
    this.isMigrating = graceful;
    if (executor && graceful) decommissionNow(this.app, executor);
    this.isMigrating = false;
    if (executor) this.cluster.end([executor], KILLED, "was lost");
    this.cluster.network.settle();
  }

  unpersist(rddId: number): void {
    const { env, master } = this.app.driver;
    env.ask(master, "RemoveRdd", { rddId });
    this.cluster.network.settle();
  }

  drop(slices: readonly Slice[]): void {
    const { env, master, directory } = this.app.driver;
    for (const blockId of slices.map(({ rdd, partition }) => rddBlockId(rdd.id, partition)))
      if (directory.locations.of(blockId).length > 0) env.ask(master, "RemoveBlock", { blockId });
    this.cluster.network.settle();
  }

  /** `executionBytes` is what it held, with the tasks that ran beside it. */
  task(executorId: string, timeMs: number, use: CacheUse | undefined, executionBytes: number): void {
    const { network } = this.cluster;
    const executor = this.app.executors.get(standIn(executorId));
    if (executor === undefined) return;
    const { env, blockManager } = executor;
    const { reads = [], computes = [], isDuplicate = false } = use ?? {};
    network.advanceTo(timeMs);
    // The task found no copy of these, so any that we believe in had gone.
    if (!isDuplicate) this.drop(computes);
    env.spawn(
      "playing a logged task",
      this.play(blockManager, reads.map(this.guess), computes.map(this.guess), executionBytes),
    );
    network.settle();
  }

  holdings(id: string): Holdings {
    return { blocks: new Map(this.app.driver.directory.infos.get(standIn(id))?.blocks.read), remainingMem: undefined };
  }

  private blockUpdated(update: BlockUpdate): void {
    const { chronicler } = this;
    const executorId = this.isLocal ? DRIVER : update.executorId;
    const wasInMemory = chronicler.isInMemory(executorId, update.block);
    chronicler.updated({ ...update, executorId });
    if (wasInMemory && !this.isMigrating && !chronicler.isInMemory(executorId, update.block))
      chronicler.evicted(executorId);
  }

  private readonly guess = ({ rdd, partition }: Slice): GuessedBlock => {
    const { sizes, diskSizes, records } = this.estimates.get(rdd.id) ?? {};
    const size = sizes?.[partition] ?? 0;
    return {
      block: rddBlockId(rdd.id, partition),
      level: rdd.level ?? LEVELS.MEMORY_ONLY,
      size,
      diskSize: diskSizes?.[partition] ?? size,
      records: records?.[partition] ?? 0,
      wentToDisk: this.straightToDisk.has(keyOf({ rdd, partition })),
    };
  };

  private *play(
    manager: BlockManager,
    reads: readonly GuessedBlock[],
    computes: readonly GuessedBlock[],
    executionBytes: number,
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
    if (executionBytes > 0) yield* manager.memory.acquireExecution(executionBytes);
    // The log does not say that it still held this while it stored a block, and the task's reads will show a miss.
    manager.memory.releaseExecution();
    for (const { block, level, size, diskSize, records, wentToDisk } of computes) {
      const info = new BlockInfo(block, level, size, diskSize, records, INFERRED);
      if (!(yield* manager.put(info)).stored) continue;
      if (wentToDisk && info.inMemory && (yield* manager.locks.lockForWriting(block)))
        yield* manager.dropFromMemory(info, null, 0);
      closeAll();
      yield* read(block);
    }
    closeAll();
  }

  /** The task read a block that we had evicted or refused. It was there, so something older was not. */
  private *restore(manager: BlockManager, { block, level, size, diskSize }: GuessedBlock): Procedure<void> {
    while (!(yield* manager.put(new BlockInfo(block, level, size, diskSize, 0, INFERRED))).stored) {
      const oldest = [...manager.table.orderOf(level)].find(({ readers }) => readers === 0);
      if (oldest === undefined) return;
      yield* manager.removeBlock(oldest.id, true);
    }
  }
}
