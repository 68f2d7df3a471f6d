// What is known of block sizes, and which reading of a task fits them. The one clue is a task's Bytes Read: the sum
// of the sizes of the blocks that it found in the cache, and of what it read from files.
import { LEVELS, useDisk, useMemory } from "../../protocol/storage-level.ts";
import { getOrInsert } from "../../support/maps.ts";
import { sum } from "../../support/numbers.ts";
import type { LoggedRdd } from "./lineage.ts";
import type { Work } from "./tasks.ts";
import { keyOf, type Read, type Reading, type Slice, type Whereabouts, walk } from "./walk.ts";

const MOST_HYPOTHESES = 40;

/** Two scans of the same file can differ a little in what they count. */
const FILE_TOLERANCE = 0.02;

/** What is known of a persisted RDD, by partition. NaN stands for not known. */
export interface Partitions {
  readonly sizes: Float64Array;
  readonly diskSizes: Float64Array;
  readonly records: Float64Array;
}

export const unknownFor = (partitions: number): Float64Array => new Float64Array(partitions).fill(Number.NaN);

type TaskInput = Pick<Work, "bytesRead" | "recordsRead">;

export class SizeBook {
  /** Whether some block is known to have been dropped or refused. */
  underPressure = false;
  private readonly byRdd = new Map<number, Partitions>();
  private readonly fileBytes = new Map<number, number>();
  /** Sums of several sizes that were all unknown at the time. */
  private readonly sums = new Map<string, { slices: Read[]; bytes: number }>();

  of({ id, partitions }: LoggedRdd): Partitions {
    return getOrInsert(this.byRdd, id, () => ({
      sizes: unknownFor(partitions),
      diskSizes: unknownFor(partitions),
      records: unknownFor(partitions),
    }));
  }

  has(id: number): boolean {
    return this.byRdd.has(id);
  }

  /** The size in memory, or on disk for a block that has only been seen there. */
  size({ rdd, partition }: { rdd: LoggedRdd; partition: number }): number {
    const { sizes, diskSizes } = this.of(rdd);
    return (Number.isNaN(sizes[partition]) ? diskSizes[partition] : sizes[partition]) ?? Number.NaN;
  }

  /**
   * Every way in which some of the cached blocks could be missing is a hypothesis,
   * and the one with the fewest misses that explains the bytes wins.
   */
  explain(top: Slice, task: TaskInput, whereabouts: Whereabouts, roomy: boolean): Reading {
    if (task.bytesRead === 0) return walk(top, () => undefined, []);
    const first = walk(top, whereabouts, []);
    if (first.rereads) return first;
    const fit = this.fit(first, task.bytesRead);
    // With memory to spare a miss is far-fetched, even if an ancestor happens to have the very same size.
    if (fit === "exact" || (fit === "possible" && roomy && !this.underPressure)) return first;
    const hypotheses = [first];
    let possible = fit === "possible" ? first : undefined;
    for (const { reads, missed } of hypotheses) {
      for (const read of reads.slice(0, Math.max(0, MOST_HYPOTHESES - hypotheses.length))) {
        const next = walk(top, whereabouts, [...missed, keyOf(read)]);
        const nextFit = this.fit(next, task.bytesRead);
        if (nextFit === "exact") return next;
        if (nextFit === "possible" && !this.isOtherForm(first, task)) possible ??= next;
        hypotheses.push(next);
      }
    }
    return possible ?? first;
  }

  /** Takes from a task what it shows of sizes and records. `sizesLogged` says that block updates have given the sizes. */
  learn(reading: Reading, task: TaskInput, sizesLogged: boolean): void {
    const { reads, files, rereads } = reading;
    if (rereads) return;
    const [only] = reads;
    if (only && reads.length === 1 && files.length === 0) this.of(only.rdd).records[only.partition] = task.recordsRead;
    if (reads.length === 0 && files.length === 1) this.fileBytes.set(keyOf(files[0] as Slice), task.bytesRead);
    if (reads.length === 0 || (sizesLogged && !reads.some(({ serialized }) => serialized))) return;
    const bytes = task.bytesRead - sum(files.map((file) => this.fileBytes.get(keyOf(file)) ?? Number.NaN));
    if (Number.isNaN(bytes)) return;
    if (this.solve(reads, bytes) > 1) this.sums.set(reads.map(keyOf).join(), { slices: reads, bytes });
    else if (
      only &&
      reads.length === 1 &&
      bytes > 0 &&
      files.length === 0 &&
      this.fit(reading, bytes) === "no" &&
      !only.serialized
    ) {
      // A block that went straight to disk is read at its size there. Otherwise the earlier figure was an ancestor's.
      const { sizes, diskSizes } = this.of(only.rdd);
      const twoForms = useDisk(only.rdd.level ?? LEVELS.NONE);
      if (twoForms) diskSizes[only.partition] = Math.min(bytes, this.size(only));
      sizes[only.partition] = twoForms ? Math.max(bytes, this.size(only)) : bytes;
    }
  }

  /** Splits each sum of which all but one part has since become known. */
  solveSums(): void {
    for (let before = Infinity; this.sums.size < before; ) {
      before = this.sums.size;
      for (const [key, { slices, bytes }] of this.sums) if (this.solve(slices, bytes) <= 1) this.sums.delete(key);
    }
  }

  /** Returns how many different blocks have no known size. If that is one, it has now. */
  private solve(reads: readonly Read[], bytes: number): number {
    const unknown = reads.filter((read) => Number.isNaN(this.bytesOf(read)));
    const distinct = new Set(unknown.map(keyOf)).size;
    const rest = bytes - sum(reads.map((read) => this.bytesOf(read) || 0));
    const [read] = unknown;
    if (distinct === 1 && read && rest > 0)
      this.of(read.rdd)[read.serialized ? "diskSizes" : "sizes"][read.partition] = Math.round(rest / unknown.length);
    return distinct;
  }

  private bytesOf({ rdd, partition, serialized }: Read): number {
    const { sizes, diskSizes } = this.of(rdd);
    const onlyOnDisk = !useMemory(rdd.level ?? LEVELS.NONE);
    return (
      (serialized || (onlyOnDisk && Number.isNaN(sizes[partition])) ? diskSizes[partition] : sizes[partition]) ??
      Number.NaN
    );
  }

  private fit({ reads, files }: Reading, bytes: number): "exact" | "possible" | "no" {
    let [cached, filed, unknown] = [0, 0, false];
    for (const read of reads) {
      const size = this.bytesOf(read);
      if (
        reads.length === 1 &&
        files.length === 0 &&
        [this.size(read), this.of(read.rdd).diskSizes[read.partition]].includes(bytes)
      )
        return "exact";
      if (Number.isNaN(size)) unknown = true;
      else cached += size;
    }
    for (const file of files) {
      const size = this.fileBytes.get(keyOf(file));
      if (size === undefined) unknown = true;
      else filed += size;
    }
    if (unknown) return bytes > cached + filed ? "possible" : "no";
    return Math.abs(bytes - cached - filed) <= filed * FILE_TOLERANCE ? "exact" : "no";
  }

  /** The same records in another number of bytes: one block, read once from memory and once from disk. */
  private isOtherForm({ reads: [read, ...others] }: Reading, task: TaskInput): boolean {
    return (
      read !== undefined &&
      others.length === 0 &&
      read.rdd.level !== null &&
      useDisk(read.rdd.level) &&
      this.of(read.rdd).records[read.partition] === task.recordsRead
    );
  }
}
