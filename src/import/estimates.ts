import type { Rdd } from "../protocol/lineage.ts";
import { KiB } from "../protocol/units.ts";
import type { LoggedRdd } from "./logged-graph.ts";
import type { SizeBook } from "./task-reads.ts";

export type Estimates = Pick<Rdd, "sizes" | "diskSizes" | "records">;

/** With this many records or more, the steps of unrolling hardly depend on their number. */
const ASSUMED_RECORD_BYTES = KiB;

const cache = new WeakMap<LoggedRdd, Estimates>();

export function meanOf(values: Iterable<number>): number | undefined {
  let [sum, known] = [0, 0];
  for (const value of values) if (!Number.isNaN(value)) [sum, known] = [sum + value, known + 1];
  return known > 0 ? sum / known : undefined;
}

/** A figure for every partition, since an emulated block needs one: a gap takes the RDD's mean, or 0 if it has none. */
export function estimatesOf(book: SizeBook, rdd: LoggedRdd): Estimates {
  let estimates = cache.get(rdd);
  if (estimates) return estimates;
  const known = book.of(rdd);
  const seen = Array.from(known.sizes, (_, partition) => book.size({ rdd, partition }));
  const mean = Math.round(meanOf(seen) ?? 0);
  const sizes = seen.map((size) => (Number.isNaN(size) ? mean : size));
  const perByte = (values: Float64Array): number | undefined =>
    meanOf(Array.from(values, (value, partition) => value / (sizes[partition] || Number.NaN)));
  const scaled = (values: Float64Array, ratio: number): number[] =>
    sizes.map((size, partition) => values[partition] || Math.round(size * ratio));
  const diskRatio = perByte(known.diskSizes);
  estimates = {
    sizes,
    diskSizes: diskRatio === undefined ? null : scaled(known.diskSizes, diskRatio),
    records: scaled(known.records, perByte(known.records) || 1 / ASSUMED_RECORD_BYTES),
  };
  cache.set(rdd, estimates);
  return estimates;
}
