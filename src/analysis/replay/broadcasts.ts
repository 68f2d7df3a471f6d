// The broadcasts that Spark makes by itself, which a log does not show as blocks.

import type { Application } from "../../cluster/cluster.ts";
import type { Executor } from "../../cluster/executor.ts";
import { maxStorage } from "../../cluster/storage/memory-pool.ts";
import { holdBroadcast } from "../../cluster/task/broadcast.ts";
import { nextAfter } from "../../support/numbers.ts";
import { KiB } from "../../support/units.ts";

/** A log has the size of a broadcast table, and not of its pieces, which hold its rows compressed and without the index. */
const PIECES_SHARE = 0.5;

/** A typical one. No log has the size of its value. */
const TASK_BINARY_BYTES = 16 * KiB;

export class SparksBroadcasts {
  private nextId: number;

  constructor(
    private readonly app: Application,
    isOfLog: boolean,
  ) {
    if (isOfLog) app.driver.listenerBus.addListener(({ type }) => type === "StageSubmitted" && this.sendTaskBinary());
    this.nextId = nextAfter(app.driver.graph.state.broadcasts.keys());
  }

  /** It stays until it is evicted. Spark may clean it up sooner, but only when the driver happens to collect garbage. */
  sendTable(size: number): void {
    this.send([...this.app.executors.values()], size);
  }

  /** A stage's code is small, but it too reserves the first step of unrolling, which can evict. */
  private sendTaskBinary(): void {
    const isNearlyFull = ({ blockManager: { state } }: Executor): boolean =>
      maxStorage(state.onHeap) - state.onHeap.storageUsed < this.app.conf.unrollThreshold;
    this.send([...this.app.executors.values()].filter(isNearlyFull), TASK_BINARY_BYTES);
  }

  private send(executors: readonly Executor[], size: number): void {
    const id = this.nextId++;
    for (const { env, blockManager } of executors)
      env.spawn("reading a broadcast", holdBroadcast(blockManager, id, size, Math.ceil(size * PIECES_SHARE)));
  }
}
