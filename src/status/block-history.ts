import type { BlockUpdate } from "../protocol/listener.ts";
import type { Instant } from "./instant.ts";

export interface BlockChange extends BlockUpdate, Instant {
  readonly type: "block";
}

export interface Unpersist extends Instant {
  readonly rddId: number;
}

/** Every change to a log's blocks. A running driver keeps none, since its block table has the outcome. */
export class BlockHistory {
  readonly unpersists: Unpersist[] = [];
  readonly updates: BlockChange[] = [];
  isEnabled = false;
  isEmulated = false;

  /** Spark's own log has its broadcasts' updates at least, unless they were taken out. An emulated one may have none. */
  get hasUpdates(): boolean {
    return this.updates.length > 0 || (this.isEnabled && this.isEmulated);
  }

  updated({ executorId, block, storageLevel, memSize, diskSize }: BlockUpdate, { seq, timeMs }: Instant): void {
    this.updates.push({ type: "block", seq, timeMs, executorId, block, storageLevel, memSize, diskSize });
  }

  unpersisted(rddId: number, { seq, timeMs }: Instant): void {
    this.unpersists.push({ seq, timeMs, rddId });
  }
}
