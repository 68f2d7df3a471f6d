// Spark SQL takes execution memory in whole pages, whose size follows the executor's memory. So the same task holds
// less on a smaller executor, and more on a larger one.
import { MiB } from "../../support/units.ts";

const [LEAST_PAGE, MOST_PAGE] = [MiB, 64 * MiB];
const PAGES_PER_CORE = 16;

/** MemoryManager.defaultPageSizeBytes. */
export function pageSize(unifiedMemory: number, storageFraction: number, cores: number): number {
  const share = (unifiedMemory * (1 - storageFraction)) / Math.max(1, cores) / PAGES_PER_CORE;
  return Math.min(MOST_PAGE, Math.max(LEAST_PAGE, 2 ** Math.ceil(Math.log2(share))));
}

/** The execution memory of one task. */
export interface PagedNeed {
  /** With pages of the size that it had. */
  readonly bytes: number;
  /** How many of them may have been nearly empty. */
  readonly pages: number;
  /** The most that it can have had in them and beside them. */
  readonly dataBytes: number;
}

/** An upper bound, since a log does not say how full a last page was. */
export function withPagesOf(pageBytes: number, loggedPageBytes: number, need: PagedNeed): number {
  const { bytes, pages, dataBytes } = need;
  return Math.min(bytes + pages * Math.max(0, pageBytes - loggedPageBytes), dataBytes + pages * pageBytes);
}
