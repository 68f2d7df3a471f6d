// Who held what, and when, over an application's whole life. Positions are times for a log, and count commands for a
// script, most of whose commands take no time.

import type { BlockId } from "../protocol/block-id.ts";
import type { Columns } from "../status/columns.ts";

export interface Period {
  readonly from: number;
  /** Null if it lasts to the end. */
  to: number | null;
}

/** One life of a block manager. */
export interface Life extends Period {
  readonly executor: string;
  readonly host: string;
  /** Unified memory, on and off the heap. */
  readonly capacity: number;
  reason: string | null;
}

export interface JobRun extends Period {
  readonly job: number;
  failed: boolean;
}

/** One copy of a block, in memory or on disk. `life` is a place in the chronicle's `lives`. */
export interface Stay extends Period {
  readonly life: number;
  readonly block: BlockId;
  readonly onDisk: boolean;
  readonly bytes: number;
}

export interface Chronicle {
  readonly lives: Life[];
  readonly jobs: JobRun[];
  readonly stays: Columns<Stay>;
  readonly evictions: Columns<{ readonly at: number; readonly life: number }>;
  /** Blocks whose `bytes` are only a stand-in. */
  readonly unsized: BlockId[];
}
