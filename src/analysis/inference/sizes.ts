// What tasks have shown of the sizes of blocks and of their inputs. The main clue is a task's Bytes Read: the sum of the
// sizes of the blocks that it found in the cache, and of what it read from files.

import { OBJECT_ALIGNMENT } from "../../protocol/jvm.ts";
import { isDeserialized, LEVELS, type StorageLevel, useDisk, useMemory } from "../../protocol/storage-level.ts";
import { getOrInsert } from "../../support/maps.ts";
import { sum } from "../../support/numbers.ts";
import type { LoggedRdd } from "./lineage.ts";
import type { Work } from "./tasks.ts";
import { inputCount, keyOf, type Read, type Reading, type Slice } from "./walk.ts";

/** What is known of a persisted RDD, by partition. NaN stands for not known. */
export interface Partitions {
  readonly sizes: Float64Array;
  readonly diskSizes: Float64Array;
  readonly records: Float64Array;
  /** How much went into it, in a unit that is the same for its siblings. */
  readonly inputs: Float64Array;
  /** Its even share of a sum that no task has split. */
  readonly shares: Float64Array;
}

export interface FileInput {
  readonly bytes: number;
  readonly records: number;
}

export const unknownFor = (partitions: number): Float64Array => new Float64Array(partitions).fill(Number.NaN);

export const levelOf = ({ rdd }: Slice): StorageLevel => rdd.level ?? LEVELS.NONE;

const keysOf = (slices: readonly Slice[]): number | string =>
  slices.length === 1 ? keyOf(slices[0] as Slice) : slices.map(keyOf).join();

/** Whether its own executor reads it at one size from memory, and at another if it went straight to disk. */
function hasTwoForms(read: Read): boolean {
  const level = levelOf(read);
  return !read.serialized && isDeserialized(level) && useMemory(level) && useDisk(level);
}

export class SizeBook {
  /** Whether some block is known to have been dropped or refused. */
  underPressure = false;
  /** The blocks that their own executors read at their size on disk. */
  readonly straightToDisk = new Map<number, Slice>();
  private canSpill = true;
  /** By persisted RDD, the most records that a task read from files to compute a partition of it. */
  readonly longestScans = new Map<number, FileInput>();
  /** The blocks whose files were only read along with other blocks, so that a second scan would pass for a read. */
  readonly ofUnknownFiles = new Set<number>();
  private readonly byRdd = new Map<number, Partitions>();
  private readonly files = new Map<number | string, FileInput>();
  private readonly fileSizes = new Set<number>();
  private readonly fetchedRecords = new Map<number | string, number>();
  /** Sums of several sizes that were all unknown at the time. */
  private readonly sums = new Map<number | string, { slices: Read[]; bytes: number }>();

  constructor(
    /** Whether block updates give the sizes. */
    readonly sizesLogged: boolean,
    readonly tables: ReadonlySet<number>,
  ) {}

  of({ id, partitions }: LoggedRdd): Partitions {
    return getOrInsert(this.byRdd, id, () => ({
      sizes: unknownFor(partitions),
      diskSizes: unknownFor(partitions),
      records: unknownFor(partitions),
      inputs: unknownFor(partitions),
      shares: unknownFor(partitions),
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

  /** What a read of it adds to Bytes Read. */
  bytesOf(read: Read): number {
    const { sizes, diskSizes } = this.of(read.rdd);
    const isOnDisk = !useMemory(levelOf(read)) || this.straightToDisk.has(keyOf(read));
    const isSerialized = read.serialized || (isOnDisk && Number.isNaN(sizes[read.partition]));
    return (isSerialized ? diskSizes : sizes)[read.partition] ?? Number.NaN;
  }

  /** What a task reads from these files. Undefined until one has read them and nothing else. */
  inputOf(files: readonly Slice[]): FileInput | undefined {
    const together = this.files.get(keysOf(files));
    if (together) return together;
    const each = files.map((file) => this.files.get(keyOf(file)));
    if (!each.every((input) => input !== undefined)) return undefined;
    return { bytes: sum(each.map(({ bytes }) => bytes)), records: sum(each.map(({ records }) => records)) };
  }

  isSizeOfFiles(bytes: number): boolean {
    return this.fileSizes.has(bytes);
  }

  recordsFetchedBy({ fetches }: Reading): number | undefined {
    return fetches.length === 0 ? 0 : this.fetchedRecords.get(keysOf(fetches));
  }

  /** Takes from a task what it shows of sizes and records. */
  learn(reading: Reading, task: Work): void {
    const { reads, files, rereads } = reading;
    if (rereads) return;
    this.learnInputs(reading, task);
    const [only] = reads;
    const isAlone = only !== undefined && reads.length === 1 && files.length === 0;
    if (isAlone) this.of(only.rdd).records[only.partition] = task.recordsRead;
    if (reads.length === 0 || (this.sizesLogged && !reads.some(({ serialized }) => serialized))) return;
    const bytes = task.bytesRead - (this.inputOf(files)?.bytes ?? Number.NaN);
    if (task.bytesRead === 0) for (const read of reads) this.note(read, 0);
    else if (Number.isNaN(bytes)) return;
    else if (this.solve(reads, bytes) > 1) this.sums.set(keysOf(reads), { slices: reads, bytes });
    // It is the block's other form, or else the earlier figure was an ancestor's.
    else if (isAlone && !only.serialized && !this.isSizeOf(only, bytes)) this.note(only, bytes);
  }

  isSizeOf(read: Read, bytes: number): boolean {
    return bytes === this.size(read) || bytes === this.of(read.rdd).diskSizes[read.partition];
  }

  /** For a run that had memory to spare. A class that reports its own size need not align it. */
  ruleOutSpills(): void {
    this.canSpill = false;
    for (const { rdd, partition } of this.straightToDisk.values()) {
      const { sizes, diskSizes } = this.of(rdd);
      [sizes[partition], diskSizes[partition]] = [diskSizes[partition] as number, Number.NaN];
    }
    this.straightToDisk.clear();
  }

  /** Splits each sum of which all but one part has since become known. */
  solveSums(): void {
    for (let before = Infinity; this.sums.size < before; ) {
      before = this.sums.size;
      for (const [key, { slices, bytes }] of this.sums) if (this.solve(slices, bytes) <= 1) this.sums.delete(key);
    }
    for (const { slices, bytes } of this.sums.values()) {
      const { unknown, rest } = this.unsolved(slices, bytes);
      if (rest > 0) for (const { rdd, partition } of unknown) this.of(rdd).shares[partition] = rest / unknown.length;
    }
  }

  private learnInputs(reading: Reading, { bytesRead, recordsRead, clues }: Work): void {
    const { reads, computes, files, fetches } = reading;
    const fetched = clues?.shuffleRecordsRead ?? null;
    if (fetches.length > 0 && fetched !== null) this.fetchedRecords.set(keysOf(fetches), fetched);
    if (reads.length === 0 && files.length > 0) {
      this.files.set(keysOf(files), { bytes: bytesRead, records: recordsRead });
      this.fileSizes.add(bytesRead);
      for (const { rdd } of computes)
        if (recordsRead > (this.longestScans.get(rdd.id)?.records ?? 0))
          this.longestScans.set(rdd.id, { bytes: bytesRead, records: recordsRead });
    }
    if (files.length > 0 && this.inputOf(files) === undefined)
      for (const block of computes) this.ofUnknownFiles.add(keyOf(block));
    for (const block of computes) {
      // A task's totals measure a block only if all of them went into it.
      const isSole = block.fetches > 0 ? block.fetches === fetches.length : block.inputs === inputCount(reading);
      const input = block.fetches > 0 ? fetched : this.rowsBehind(reads, recordsRead, bytesRead);
      const { inputs } = this.of(block.rdd);
      // A task that only fills the cache stops reading as soon as its block is refused.
      if (isSole && input) inputs[block.partition] = Math.max(inputs[block.partition] || 0, input);
    }
  }

  /** A block's own records may be batches, so one that was read stands for what went into it, or else for its size. */
  private rowsBehind(reads: readonly Read[], recordsRead: number, bytesRead: number): number {
    if (reads.length === 0) return recordsRead;
    return sum(reads.map(({ rdd, partition }) => this.of(rdd).inputs[partition] as number)) || bytesRead;
  }

  /** Returns how many different blocks have no known size. If that is one, it has now. */
  private solve(reads: readonly Read[], bytes: number): number {
    const { unknown, rest } = this.unsolved(reads, bytes);
    const distinct = new Set(unknown.map(keyOf)).size;
    const [read] = unknown;
    if (distinct === 1 && read && rest > 0) this.note(read, Math.round(rest / unknown.length));
    return distinct;
  }

  private unsolved(reads: readonly Read[], bytes: number): { unknown: Read[]; rest: number } {
    const unknown = reads.filter((read) => Number.isNaN(this.bytesOf(read)));
    return { unknown, rest: bytes - sum(reads.map((read) => this.bytesOf(read) || 0)) };
  }

  private note(read: Read, bytes: number): void {
    const { sizes, diskSizes } = this.of(read.rdd);
    const isFromDisk = this.canSpill && hasTwoForms(read) && bytes % OBJECT_ALIGNMENT !== 0;
    if (isFromDisk) this.straightToDisk.set(keyOf(read), read);
    (read.serialized || isFromDisk ? diskSizes : sizes)[read.partition] = bytes;
  }
}
