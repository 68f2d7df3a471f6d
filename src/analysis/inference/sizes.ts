// Works out which cached blocks a task read and which it computed. The one clue is its Bytes Read: the sum of the
// sizes of the blocks that it found in the cache, and of what it read from files.

import type { TaskEnd } from "../../io/event-log/json.ts";
import { MAX_PARTITIONS } from "../../io/fields.ts";
import { parentPartitions } from "../../protocol/lineage.ts";
import { isDeserialized, LEVELS, useDisk, useMemory } from "../../protocol/storage-level.ts";
import { type LoggedRdd, Partitions } from "./lineage.ts";

const MOST_HYPOTHESES = 40;

/** Two scans of the same file can differ a little in what they count. */
const FILE_TOLERANCE = 0.02;

export interface Slice {
  readonly rdd: LoggedRdd;
  readonly partition: number;
}

export interface Read extends Slice {
  /** Spark counts a replica, a migrated block or a remote read at its serialized size. */
  readonly serialized: boolean;
}

/** Whether a block may be in the cache, and if so whether the task's own executor computed it. */
export type Whereabouts = (slice: Slice) => "here" | "elsewhere" | undefined;

export interface Reading {
  readonly reads: Read[];
  /** Persisted partitions, inputs before what is made of them. */
  readonly computes: Slice[];
  readonly files: Slice[];
  /** The blocks that it assumes were not in the cache after all. */
  readonly missed: readonly number[];
  /** A cartesian product reads its right side once for each record on its left, so its bytes say nothing. */
  rereads: boolean;
}

const keyOf = ({ rdd, partition }: Slice): number => rdd.id * MAX_PARTITIONS + partition;

/** What is known of block sizes. It is kept from one reading of the log to the next. */
export class SizeBook {
  /** Whether some block is known to have been dropped or refused. */
  underPressure = false;
  private readonly byRdd = new Map<number, Partitions>();
  private readonly fileBytes = new Map<number, number>();
  /** Sums of several sizes that were all unknown at the time. */
  private readonly sums = new Map<string, { slices: Read[]; bytes: number }>();

  of({ id, partitions }: LoggedRdd): Partitions {
    let known = this.byRdd.get(id);
    if (known === undefined) this.byRdd.set(id, (known = new Partitions(partitions)));
    return known;
  }

  has(id: number): boolean {
    return this.byRdd.has(id);
  }

  /** The size in memory, or on disk for a block that has only been seen there. */
  size({ rdd, partition }: Slice): number {
    const { sizes, diskSizes } = this.of(rdd);
    return (Number.isNaN(sizes[partition]) ? diskSizes[partition] : sizes[partition]) ?? Number.NaN;
  }

  /**
   * Every way in which some of the cached blocks could be missing is a hypothesis,
   * and the one with the fewest misses that explains the bytes wins.
   */
  explain(top: Slice, task: TaskEnd, whereabouts: Whereabouts, roomy: boolean): Reading {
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
  learn(reading: Reading, task: TaskEnd, sizesLogged: boolean): void {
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
      const twoForms = useDisk(only.rdd.shape.level ?? LEVELS.NONE);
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
    const onlyOnDisk = !useMemory(rdd.shape.level ?? LEVELS.NONE);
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
  private isOtherForm({ reads: [read, ...others] }: Reading, task: TaskEnd): boolean {
    return (
      read !== undefined &&
      others.length === 0 &&
      read.rdd.shape.level !== null &&
      useDisk(read.rdd.shape.level) &&
      this.of(read.rdd).records[read.partition] === task.recordsRead
    );
  }
}

const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** What a task does if exactly the blocks that `whereabouts` allows, less `missed`, are there. */
function walk(top: Slice, whereabouts: Whereabouts, missed: readonly number[]): Reading {
  const reading: Reading = { reads: [], computes: [], files: [], missed, rereads: false };
  let visits = 0;
  const visit = (slice: Slice): void => {
    const { rdd, partition } = slice;
    // Diamonds of unpersisted RDDs double the work at each level, for us as for Spark.
    if (partition >= rdd.partitions || ++visits > 100_000) return;
    const persisted = rdd.shape.level !== null;
    const justComputed =
      persisted && reading.computes.some((other) => other.rdd === rdd && other.partition === partition);
    const where = justComputed ? "here" : persisted && !missed.includes(keyOf(slice)) ? whereabouts(slice) : undefined;
    if (where)
      return void reading.reads.push({
        rdd,
        partition,
        serialized: where === "elsewhere" && isDeserialized(rdd.shape.level ?? LEVELS.NONE),
      });
    if (rdd.readsFiles) reading.files.push(slice);
    const [left, right] = rdd.parents;
    if (left && right && rdd.name === "CartesianRDD") {
      reading.rereads = true;
      visit({ rdd: left, partition: Math.floor(partition / right.partitions) });
      visit({ rdd: right, partition: partition % right.partitions });
    } else if (left)
      for (const [parent, index] of parentPartitions(rdd, rdd.parents, partition))
        visit({ rdd: parent, partition: index });
    if (persisted) reading.computes.push(slice);
  };
  visit(top);
  return reading;
}
