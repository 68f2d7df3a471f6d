// V8 ends the process when its heap is full, so an import has to see that coming.

import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { fileError } from "../support/errors.ts";
import { MiB } from "../support/units.ts";

/** How much of the free heap each phase may fill. The rest is what the phases after it need. */
const SHARES = { reading: 0.35, inferring: 0.65 };

/** A collection is slow, so the next one waits until this much more of the heap seems to be in use. */
const COLLECTION_STEP = 0.05;

/** V8 lets a heap grow fourfold between collections. From this size, that is worth more collections. */
const LARGE_BYTES = 200 * MiB;

/** V8's own figure includes the young generation, which matters in a small heap and can keep nothing for long. */
function limitBytes(): number {
  const options = [process.env.NODE_OPTIONS, ...process.execArgv].join(" ");
  const mib = Number([...options.matchAll(/--max[-_]old[-_]space[-_]size=(\d+)/g)].at(-1)?.[1]);
  return Math.min(mib * MiB || Infinity, getHeapStatistics().heap_size_limit);
}

const usedBytes = (): number => getHeapStatistics().used_heap_size;

function liveBytes(): number {
  setFlagsFromString("--expose-gc");
  runInNewContext("gc()");
  setFlagsFromString("--no-expose-gc");
  return usedBytes();
}

export class HeapGuard {
  private readonly limit = limitBytes();
  /** What the session held before, such as another cluster. */
  private readonly base = usedBytes() > this.limit * SHARES.reading ? liveBytes() : usedBytes();
  private collectedTo = 0;
  private isLarge = false;

  /** Refuses the log if it would not fit once `moreBytes` were taken. */
  check(phase: keyof typeof SHARES, moreBytes = 0): void {
    const { limit, base } = this;
    const most = base + (limit - base) * SHARES[phase];
    const used = usedBytes();
    if (used > LARGE_BYTES && !this.isLarge) setFlagsFromString("--heap-growing-percent=25");
    this.isLarge ||= used > LARGE_BYTES;
    if (used + moreBytes <= Math.max(most, this.collectedTo + limit * COLLECTION_STEP)) return;
    this.collectedTo = liveBytes();
    if (this.collectedTo + moreBytes <= most) return;
    const mib = Math.round(limit / MiB);
    throw fileError(
      `Importing this log needs more memory than Node's heap limit of ${mib} MiB.`,
      `Raise the limit, as with NODE_OPTIONS=--max-old-space-size=${mib * 4}.`,
    );
  }

  end(): void {
    if (this.isLarge) setFlagsFromString("--heap-growing-percent=0");
  }
}
