import type { Rdd } from "../../protocol/lineage.ts";
import { isDeserialized, LEVELS, type StorageLevel } from "../../protocol/storage-level.ts";
import { KiB } from "../../support/units.ts";
import type { Lineage, LoggedRdd } from "./lineage.ts";
import type { ReadTrace } from "./reads.ts";
import type { SizeBook } from "./sizes.ts";

export type Estimates = Pick<Rdd, "sizes" | "diskSizes" | "records">;

/** With this many records or more, the steps of unrolling hardly depend on their number. */
const ASSUMED_RECORD_BYTES = KiB;

/** A deserialized block is an array, which takes this much before its first record. */
const ARRAY_HEADER_BYTES = 16;

export function meanOf(values: Iterable<number>): number | undefined {
  let [sum, known] = [0, 0];
  for (const value of values) if (!Number.isNaN(value)) [sum, known] = [sum + value, known + 1];
  return known > 0 ? sum / known : undefined;
}

/** By id, for each RDD of which something is known. */
export function estimateSizes({ rdds, reshapes }: Lineage, { book }: ReadTrace): Map<number, Estimates> {
  const levels = new Map(
    reshapes.flatMap(({ shape: { id, level } }) => (level === null ? [] : [[id, level] as const])),
  );
  const known = [...rdds.values()].filter(({ id }) => book.has(id));
  return new Map(known.map((rdd) => [rdd.id, estimatesOf(book, rdd, levels.get(rdd.id) ?? LEVELS.NONE)]));
}

/**
 * A figure for every partition, since an emulated block needs one. A gap follows from the partition's records or its
 * other size, in the proportion of the RDD's other partitions; failing that it takes the RDD's mean, or 0.
 */
function estimatesOf(book: SizeBook, rdd: LoggedRdd, level: StorageLevel): Estimates {
  const known = book.of(rdd);
  const header = isDeserialized(level) ? ARRAY_HEADER_BYTES : 0;
  const payloads = known.sizes.map((size) => size - header);
  const [byRecords, byDisk] = [scaled(payloads, known.records), scaled(payloads, known.diskSizes)];
  const seen = Array.from(
    known.sizes,
    (size, partition) =>
      size ||
      (byRecords[partition] ?? 0) + header ||
      (byDisk[partition] ?? 0) + header ||
      book.size({ rdd, partition }),
  );
  const mean = Math.round(meanOf(seen) ?? 0);
  const sizes = seen.map((size) => Math.round(Number.isNaN(size) ? mean : size));
  const [diskByRecords, diskBySize, recordsBySize] = [
    scaled(known.diskSizes, known.records),
    scaled(known.diskSizes, sizes),
    scaled(known.records, sizes),
  ];
  const diskSizes = sizes.map((size, partition) =>
    Math.round(known.diskSizes[partition] || diskByRecords[partition] || diskBySize[partition] || size),
  );
  const records = sizes.map((size, partition) =>
    Math.round(known.records[partition] || recordsBySize[partition] || size / ASSUMED_RECORD_BYTES),
  );
  return { sizes, diskSizes: meanOf(known.diskSizes) === undefined ? null : diskSizes, records };
}

/** What `values` would be if they all kept their mean ratio to `by`. */
function scaled(values: Float64Array, by: ArrayLike<number>): number[] {
  const ratio = meanOf(values.map((value, partition) => value / (by[partition] || Number.NaN))) ?? Number.NaN;
  return Array.from(by, (each) => each * ratio);
}
