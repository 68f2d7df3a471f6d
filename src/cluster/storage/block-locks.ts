import type { BlockId } from "../../protocol/block-id.ts";
import type { Future, Procedure } from "../../support/future.ts";
import { Monitor } from "../rpc/lock.ts";
import type { BlockManager } from "./block-manager.ts";
import type { BlockInfo } from "./block-table.ts";

/** Spark's BlockInfoManager: a reader-writer lock on each block. Each lock gives undefined for a block that is not there. */
export class BlockLocks {
  private readonly monitor: Monitor;

  constructor(private readonly manager: BlockManager) {
    this.monitor = new Monitor(manager.env);
  }

  *lockForReading(block: BlockId): Procedure<BlockInfo | undefined> {
    for (;;) {
      const info = this.manager.table.entries.get(block);
      if (info === undefined) return undefined;
      if (!info.writing) {
        info.readers++;
        return info;
      }
      yield* this.monitor.wait(`the lock on ${block}, which is being written`);
    }
  }

  *lockForWriting(block: BlockId): Procedure<BlockInfo | undefined> {
    for (;;) {
      const info = this.manager.table.entries.get(block);
      if (info === undefined) return undefined;
      if (!info.writing && info.readers === 0) {
        info.writing = true;
        return info;
      }
      yield* this.monitor.wait(`the lock on ${block}, which is in use`);
    }
  }

  /** Enters a new block, locked for writing. False if there is one with its id. */
  tryLockNew(info: BlockInfo): boolean {
    const { table } = this.manager;
    if (table.entries.has(info.id)) return false;
    this.manager.beforeChange(info.id);
    info.writing = true;
    table.add(info);
    return true;
  }

  /** Waits for whoever is writing a block with this id. Returns theirs, locked for reading, or enters the new one. */
  *lockNewOrExisting(info: BlockInfo): Procedure<BlockInfo> {
    while (!this.tryLockNew(info)) {
      const existing = yield* this.lockForReading(info.id);
      if (existing) return existing;
    }
    return info;
  }

  awaitChange(awaited: string): Future<void> {
    return this.monitor.wait(awaited);
  }

  notifyChange(): void {
    this.monitor.notifyAll();
  }

  unlockRead(info: BlockInfo): void {
    if (--info.readers === 0) this.monitor.notifyAll();
  }

  unlockWrite(info: BlockInfo): void {
    info.writing = false;
    this.monitor.notifyAll();
  }

  /** Forgets a block that the caller has locked for writing. */
  remove(info: BlockInfo): void {
    this.manager.table.delete(info);
    this.unlockWrite(info);
  }
}
