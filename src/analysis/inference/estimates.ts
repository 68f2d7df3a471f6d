import type { Guesses } from "../../cluster/conditions.ts";
import { ARRAY_HEADER_BYTES } from "../../protocol/jvm.ts";
import type { Rdd } from "../../protocol/lineage.ts";
import { isDeserialized, LEVELS, type StorageLevel } from "../../protocol/storage-level.ts";
import { mean } from "../../support/numbers.ts";
import { KiB } from "../../support/units.ts";
import type { Lineage } from "./lineage.ts";
import type { ReadTrace } from "./reads.ts";
import type { Partitions } from "./sizes.ts";

export interface Estimates extends Pick<Rdd, "sizes" | "diskSizes" | "records"> {
  /** By partition, what stands in for its size in memory, if that is not known. */
  readonly guesses: readonly (keyof Guesses | undefined)[];
}

/** With this many records or more, the steps of unrolling hardly depend on their number. */
const ASSUMED_RECORD_BYTES = KiB;

/** A table's records are batches, of which the last is part full. Below this many they are a poor measure of size. */
const ENOUGH_RECORDS = 100;

/** Partitions are alike if the largest is within this factor of the smallest. */
const ALIKE = 1.1;

/** By id, for each RDD of which something is known. */
export function estimateSizes({ rdds, reshapes, tables }: Lineage, { book }: ReadTrace): Map<number, Estimates> {
  const levels = new Map(
    reshapes.flatMap(({ shape: { id, level } }) => (level === null ? [] : [[id, level] as const])),
  );
  const known = [...rdds.values()].filter(({ id }) => book.has(id));
  return new Map(
    known.map((rdd) => [rdd.id, estimatesOf(book.of(rdd), levels.get(rdd.id) ?? LEVELS.NONE, tables.has(rdd.id))]),
  );
}

/** A figure for every partition, since an emulated block needs one. */
function estimatesOf(known: Partitions, level: StorageLevel, isTable: boolean): Estimates {
  const guessed = guessSizes(known, level, isTable);
  const sizes = guessed.map(({ size }) => Math.round(size));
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
  return {
    sizes,
    diskSizes: mean(known.diskSizes) === undefined ? null : diskSizes,
    records,
    guesses: guessed.map(({ guess }) => guess),
  };
}

/**
 * A gap follows from the partition's records, its size on disk or its input, in the proportion of the RDD's other
 * partitions. One that was only read with others takes its share. Failing that it takes the RDD's mean, or 0.
 */
function guessSizes(
  known: Partitions,
  level: StorageLevel,
  isTable: boolean,
): { size: number; guess?: keyof Guesses }[] {
  const { sizes, diskSizes, records, inputs, shares } = known;
  const header = isDeserialized(level) ? ARRAY_HEADER_BYTES : 0;
  const payloads = sizes.map((size) => size - header);
  const [byRecords, byDisk] = [scaled(payloads, records), scaled(payloads, diskSizes)];
  const measure = mean(inputs) === undefined ? records : inputs;
  const expansion = ratioOf(sizes, measure) / ratioOf(diskSizes, measure);
  const seen = Array.from(sizes, (size, partition): { size: number; guess?: keyof Guesses } => {
    const onDisk = diskSizes[partition] as number;
    if (!Number.isNaN(size)) return { size };
    if (Number.isNaN(onDisk)) return { size: shares[partition] as number, guess: "bySiblings" };
    if (!isDeserialized(level)) return { size: onDisk };
    const counted = (records[partition] as number) >= ENOUGH_RECORDS ? (byRecords[partition] as number) : Number.NaN;
    const inProportion = counted + header || (byDisk[partition] as number) + header || onDisk * Math.max(1, expansion);
    return inProportion
      ? { size: inProportion, guess: "bySiblings" }
      : { size: onDisk, guess: isTable ? "byDisk" : "unfounded" };
  });
  const found = Float64Array.from(seen, ({ size }) => size);
  const byInput = scaled(found, inputs);
  const [usual = 0, guess] = [mean(found), areAlike(found) ? ("bySiblings" as const) : ("unfounded" as const)];
  return seen.map((each, partition) => {
    if (!Number.isNaN(each.size)) return each;
    return byInput[partition] ? { size: byInput[partition], guess: "bySiblings" } : { size: usual, guess };
  });
}

function areAlike(sizes: Float64Array): boolean {
  const known = sizes.filter((size) => !Number.isNaN(size)).sort();
  return known.length > 1 && (known.at(-1) as number) <= (known[0] as number) * ALIKE;
}

/** Over the partitions that have both. Totals keep a nearly empty partition, which is all overhead, from counting much. */
function ratioOf(values: Float64Array, by: ArrayLike<number>): number {
  let [above, below] = [0, 0];
  for (let partition = 0; partition < values.length; partition++) {
    const value = values[partition] as number;
    if (Number.isNaN(value) || !by[partition]) continue;
    above += value;
    below += by[partition] as number;
  }
  return above / below;
}

/** What `values` would be if they all kept their ratio to `by`. */
function scaled(values: Float64Array, by: ArrayLike<number>): number[] {
  const ratio = ratioOf(values, by);
  return Array.from(by, (each) => each * ratio);
}
