// V8 ends the process when its heap is full, so blockctl has to see that coming.

import { createRequire } from "node:module";
import { runInNewContext } from "node:vm";
import { BlockctlError, fileError } from "../support/errors.ts";
import { watch } from "../support/progress.ts";
import { MiB } from "../support/units.ts";

/** How much of the free heap each phase may fill. The rest is what the phases after it need. */
const SHARES = { reading: 0.35, inferring: 0.65 };

/** A collection is slow, so the next one waits until this much more of the heap seems to be in use. */
const COLLECTION_STEP = 0.05;

/** V8 lets a heap grow fourfold between collections. From this size, that is worth more collections. */
const LARGE_BYTES = 200 * MiB;

/** A cluster may fill this much of the heap. Beyond it, V8 does little but collect. */
const CLUSTER_SHARE = 0.85;

/** A small heap must leave room for one table of a million rows to grow. */
const LEAST_SPARE_BYTES = 64 * MiB;

/** Loaded on first use, which a quick command never comes to. */
const v8 = () => createRequire(import.meta.url)("node:v8") as typeof import("node:v8");

/** V8's own figure includes the young generation, which matters in a small heap and can keep nothing for long. */
function limitBytes(): number {
  const options = [process.env.NODE_OPTIONS, ...process.execArgv].join(" ");
  const mib = Number([...options.matchAll(/--max[-_]old[-_]space[-_]size=(\d+)/g)].at(-1)?.[1]);
  return Math.min(mib * MiB || Infinity, v8().getHeapStatistics().heap_size_limit);
}

const usedBytes = (): number => v8().getHeapStatistics().used_heap_size;

function liveBytes(): number {
  v8().setFlagsFromString("--expose-gc");
  runInNewContext("gc()");
  v8().setFlagsFromString("--no-expose-gc");
  return usedBytes();
}

class Heap {
  readonly limit = limitBytes();
  private collectedTo = 0;

  /** What seems to be in use may be garbage, so it looks closer before it says yes. */
  holdsMoreThan(most: number): boolean {
    if (usedBytes() <= Math.max(most, this.collectedTo + this.limit * COLLECTION_STEP)) return false;
    this.collectedTo = liveBytes();
    return this.collectedTo > most;
  }

  /** The message and the advice. */
  shortage(subject: string): [string, string] {
    const mib = Math.round(this.limit / MiB);
    return [
      `${subject} needs more memory than Node's heap limit of ${mib} MiB.`,
      `Raise the limit, as with NODE_OPTIONS=--max-old-space-size=${mib * 4}.`,
    ];
  }
}

/** It can come at any step, so nothing may catch it and go on: what was being changed must be thrown away. */
export class HeapFull extends Error {
  readonly refusal: BlockctlError;

  constructor([message, advice]: [string, string]) {
    super(message);
    this.refusal = new BlockctlError("failed", `${message} The cluster is as it was.`, { details: [advice] });
  }
}

/** Stops any work that fills the heap. Returns how to stop watching. */
export function watchHeap(): () => void {
  let heap: Heap | undefined;
  return watch(() => {
    heap ??= new Heap();
    const { limit } = heap;
    const most = Math.max(limit / 2, Math.min(limit * CLUSTER_SHARE, limit - LEAST_SPARE_BYTES));
    if (heap.holdsMoreThan(most)) throw new HeapFull(heap.shortage("This"));
  });
}

/** An import knows its phases, so it can refuse early. */
export class HeapGuard {
  private readonly heap = new Heap();
  /** What the session held before, such as another cluster. */
  private readonly base = usedBytes() > this.heap.limit * SHARES.reading ? liveBytes() : usedBytes();
  private isLarge = false;

  /** Refuses the log if it would not fit once `moreBytes` were taken. */
  check(phase: keyof typeof SHARES, moreBytes = 0): void {
    const { heap, base } = this;
    const isLarge = usedBytes() > LARGE_BYTES;
    if (isLarge && !this.isLarge) v8().setFlagsFromString("--heap-growing-percent=25");
    this.isLarge ||= isLarge;
    if (heap.holdsMoreThan(base + (heap.limit - base) * SHARES[phase] - moreBytes))
      throw fileError(...heap.shortage("Importing this log"));
  }

  end(): void {
    if (this.isLarge) v8().setFlagsFromString("--heap-growing-percent=0");
  }
}
