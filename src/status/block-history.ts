import type { BlockUpdate } from "../protocol/listener.ts";
import { type Columns, rowAt, setRow } from "./columns.ts";
import type { Instant } from "./instant.ts";

export interface BlockChange extends BlockUpdate, Instant {}

export interface Unpersist extends Instant {
  readonly rddId: number;
}

/** Every change to a log's blocks. A running driver keeps none, since its block table has the outcome. */
export class BlockHistory {
  readonly unpersists: Unpersist[] = [];
  private readonly columns: Columns<BlockChange> = {
    seq: [],
    timeMs: [],
    executorId: [],
    block: [],
    storageLevel: [],
    memSize: [],
    diskSize: [],
  };

  get hasUpdates(): boolean {
    return this.columns.seq.length > 0;
  }

  *updates(): Iterable<BlockChange & { readonly type: "block" }> {
    const { columns } = this;
    for (let index = 0; index < columns.seq.length; index++)
      yield Object.assign(rowAt(columns, index), { type: "block" as const });
  }

  updated({ executorId, block, storageLevel, memSize, diskSize }: BlockUpdate, { seq, timeMs }: Instant): void {
    const { columns } = this;
    setRow(columns, columns.seq.length, { seq, timeMs, executorId, block, storageLevel, memSize, diskSize });
  }

  unpersisted(rddId: number, at: Instant): void {
    this.unpersists.push({ ...at, rddId });
  }
}
