import { type BlockId, isRdd, ownerOf, partitionOf } from "../../protocol/block-id.ts";
import {
  CAUSES,
  type Cause,
  type PartitionUse,
  type Rdd,
  type Shuffle,
  type TaskBinary,
} from "../../protocol/lineage.ts";
import { getOrInsert } from "../../support/maps.ts";
import { plainSection, type Section, sectionKind } from "../../support/snapshot.ts";

const COMPUTED = 8;

/** For each partition, whether it has been computed, and in the low bits what last became of it. */
const fateTable = sectionKind<Uint8Array, number[]>("fates", {
  pack: (fates) => Array.from(fates),
  unpack: (fates) => Uint8Array.from(fates),
});

export interface GraphState {
  readonly rdds: Section<Map<number, Rdd>>;
  readonly shuffles: Section<Map<number, Shuffle>>;
  readonly broadcasts: Map<number, { readonly size: number; readonly pieces: number }>;
  readonly fates: Map<number, Section<Uint8Array>>;
  nextShuffleId: number;
}

export const emptyGraph = (): GraphState => ({
  rdds: plainSection(new Map()),
  shuffles: plainSection(new Map()),
  broadcasts: new Map(),
  fates: new Map(),
  nextShuffleId: 0,
});

/** The application's RDDs and shuffles, and what has become of each partition. */
export class RddGraph {
  constructor(readonly state: GraphState) {}

  get rdds(): ReadonlyMap<number, Rdd> {
    return this.state.rdds.read;
  }

  rdd(id: number): Rdd {
    return this.rdds.get(id) as Rdd;
  }

  shuffle(id: number): Shuffle {
    return this.state.shuffles.read.get(id) as Shuffle;
  }

  /** The RDDs that it reads through shuffles. */
  shuffledParents({ shuffles }: Rdd): number[] {
    return shuffles.map((id) => this.shuffle(id).parent);
  }

  /** Narrow ones first. */
  allParents(rdd: Rdd): number[] {
    return [...rdd.parents, ...this.shuffledParents(rdd)];
  }

  mapTasksOf(shuffleId: number): number {
    return this.rdd(this.shuffle(shuffleId).parent).partitions;
  }

  define(rdd: Rdd): void {
    this.state.rdds.write.set(rdd.id, rdd);
  }

  defineShuffle(shuffle: Shuffle): number {
    this.state.shuffles.write.set(shuffle.id, shuffle);
    this.state.nextShuffleId = Math.max(this.state.nextShuffleId, shuffle.id + 1);
    return shuffle.id;
  }

  /** An RDD and its narrow ancestors. */
  pipeline(id: number): Map<number, Rdd> {
    const found = new Map([[id, this.rdd(id)]]);
    for (const rdd of found.values()) for (const parent of rdd.parents) found.set(parent, this.rdd(parent));
    return found;
  }

  /** The shuffles that a stage ending in this RDD reads, oldest first. */
  shufflesReadBy(id: number): number[] {
    return [...new Set([...this.pipeline(id).values()].flatMap(({ shuffles }) => shuffles))].sort((a, b) => a - b);
  }

  /** The nearest RDDs of a lineage that are marked for a local checkpoint. */
  markedCheckpoints(id: number): Rdd[] {
    const marked: Rdd[] = [];
    const reached = new Set([id]);
    for (const each of reached) {
      const rdd = this.rdd(each);
      if (rdd.checkpoint === "marked") marked.push(rdd);
      else for (const parent of this.allParents(rdd)) reached.add(parent);
    }
    return marked;
  }

  /** RDD.doCheckpoint, at the end of a job: the nearest marked RDDs forget their parents. */
  cutCheckpoints(id: number): Rdd[] {
    const cut = this.markedCheckpoints(id).map(
      (rdd): Rdd => ({ ...rdd, checkpoint: "cut", parents: [], dependency: "one-to-one", shuffles: [] }),
    );
    for (const rdd of cut) this.define(rdd);
    return cut;
  }

  /** Notes that a task computed a partition. If that was not the first time, returns why it had to. */
  computed({ rdd: id, partition, use }: PartitionUse, persisted: boolean): Cause | undefined {
    const fates = this.fatesOf(id);
    const before = fates[partition] ?? 0;
    // The block may have been evicted again before the task's end was reported, so any other fate stands.
    const fate = persisted ? before & ~COMPUTED : CAUSES.indexOf("not-persisted");
    fates[partition] = COMPUTED | (use === "refused" ? CAUSES.indexOf("refused") : fate);
    return before & COMPUTED ? CAUSES[fate] : undefined;
  }

  /**
   * Notes what a task computed, and marks each partition for which that was not the first time. `rerun` is why the task
   * itself ran again, which is then the cause for all that is not persisted.
   */
  withCauses(uses: readonly PartitionUse[], binary: TaskBinary, rerun: Cause | undefined): PartitionUse[] {
    return uses.map((each) => {
      if (each.use !== "computed" && each.use !== "refused") return each;
      const persisted = typeof binary.rdds.get(each.rdd)?.level === "number";
      const again = this.computed(each, persisted);
      if (again === undefined) return each;
      if (persisted && again !== "not-persisted") return { ...each, again };
      return { ...each, again: rerun ?? again, unpersisted: true };
    });
  }

  /** Called when the driver hears that a block's last copy is gone. */
  lost(block: BlockId, cause: Cause): void {
    if (!isRdd(block) || !this.state.fates.has(ownerOf(block))) return;
    const fates = this.fatesOf(ownerOf(block));
    fates[partitionOf(block)] = ((fates[partitionOf(block)] ?? 0) & COMPUTED) | CAUSES.indexOf(cause);
  }

  wasComputed(id: number, partition: number): boolean {
    return ((this.state.fates.get(id)?.read[partition] ?? 0) & COMPUTED) !== 0;
  }

  fatesOf(id: number): Uint8Array {
    return getOrInsert(this.state.fates, id, () => fateTable(new Uint8Array(this.rdd(id).partitions))).write;
  }
}
