import type { Eviction, Holdings } from "../../cluster/cluster-image.ts";
import { type BlockManagerInfo, forget, newInfo, recordReport } from "../../cluster/storage/block-manager-info.ts";
import type { ExecutorPlan } from "../../cluster/workload.ts";
import { type BlockId, isRdd, ownerOf } from "../../protocol/block-id.ts";
import { blockManagerId } from "../../protocol/block-manager-id.ts";
import type { BlockUpdate } from "../../protocol/listener.ts";
import { type BlockStatus, useDisk, useMemory } from "../../protocol/storage-level.ts";
import type { BlockChange } from "../../status/block-history.ts";
import { getOrInsert, pushTo } from "../../support/maps.ts";
import type { Placement } from "./placement.ts";

const bytesOf = (status: BlockStatus | undefined): number => (status ? status.memSize + status.diskSize : 0);

/** Keeps the driver's table as the driver did, drift included. */
export class ObservedPlacement implements Placement {
  cachedBytes = 0;
  private readonly infos = new Map<string, BlockManagerInfo>();
  private readonly byRdd = new Map<number, Map<BlockManagerInfo, BlockId[]>>();

  constructor(private readonly migrates: boolean) {}

  add({ id, host, port, onHeap, offHeap }: ExecutorPlan): void {
    this.remove(id);
    this.infos.set(id, newInfo(blockManagerId(id, host, port), "", onHeap, offHeap, 0));
  }

  remove(id: string): void {
    for (const [block, status] of this.infos.get(id)?.blocks.read ?? [])
      if (isRdd(block)) this.cachedBytes -= bytesOf(status);
    this.infos.get(id)?.blocks.write.clear();
    this.infos.delete(id);
  }

  /** The eviction that an update is about to show, if it is one. */
  evictionIn({ executorId, block, storageLevel, timeMs }: BlockChange): Eviction | undefined {
    if (!isRdd(block) || useMemory(storageLevel)) return undefined;
    const size = this.infos.get(executorId)?.blocks.read.get(block)?.memSize;
    if (!size) return undefined;
    const toDisk = useDisk(storageLevel);
    // Before Spark 3.5.4, giving up a block that has migrated looks the same as dropping it.
    if (this.migrates && !toDisk && this.copies(block) > 1) return undefined;
    return { timeMs, executor: executorId, block, size, toDisk };
  }

  private copies(block: BlockId): number {
    return [...this.infos.values()].filter(({ blocks }) => blocks.read.has(block)).length;
  }

  update(update: BlockUpdate): void {
    const { block } = update;
    const info = this.infos.get(update.executorId);
    if (info === undefined) return;
    const before = info.blocks.read.get(block);
    const after = recordReport(info, block, update);
    if (!isRdd(block)) return;
    this.cachedBytes += bytesOf(after) - bytesOf(before);
    if (before || !after) return;
    pushTo(
      getOrInsert(this.byRdd, ownerOf(block), () => new Map()),
      info,
      block,
    );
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
}
