import type { RddShape } from "../../cluster/workload.ts";
import type { RddInfo, StageInfo } from "../../io/event-log/json.ts";

/** What the tasks have shown of a persisted RDD, by partition. NaN stands for not known. */
export class Partitions {
  readonly sizes: Float64Array;
  readonly diskSizes: Float64Array;
  readonly records: Float64Array;
  readonly timesMs: Float64Array;

  constructor(count: number) {
    const unknown = (): Float64Array => new Float64Array(count).fill(Number.NaN);
    [this.sizes, this.diskSizes, this.records, this.timesMs] = [unknown(), unknown(), unknown(), unknown()];
  }
}

export interface LoggedRdd {
  readonly id: number;
  readonly partitions: number;
  name: string;
  /** Replaced whenever the log shows that it has been persisted, unpersisted or checkpointed. */
  shape: RddShape;
  parents: readonly LoggedRdd[];
  /** Whether its tasks report the bytes that they read from outside Spark. */
  readonly readsFiles: boolean;
  /** For a stage that ends in it: totals of the tasks that cached nothing, and the mean need for execution memory. */
  readonly own: { tasks: number; timeMs: number; allTasks: number; executionBytes: number };
}

export interface LoggedShuffle {
  readonly id: number;
  readonly parent: LoggedRdd;
  /** The RDD that reads it. Adaptive execution runs a map stage before there is one. */
  child: number | undefined;
}

/** Rebuilds the RDD graph from stages. A log names neither shuffles nor the kind of a dependency. */
export class LoggedGraph {
  readonly rdds = new Map<number, LoggedRdd>();
  readonly shuffles: LoggedShuffle[] = [];
  private readonly shufflesByParent = new Map<number, LoggedShuffle[]>();

  constructor(private readonly onShape: (shape: RddShape) => void) {}

  /** Returns the shuffle that each map stage writes. */
  addJob(stages: readonly StageInfo[]): Map<number, LoggedShuffle> {
    for (const { rdds } of stages) this.addRdds(rdds);
    const byId = new Map(stages.map((stage) => [stage.id, stage]));
    const written = new Map<number, LoggedShuffle>();
    // Spark numbers shuffles as the RDDs that read them are made.
    for (const stage of stages.toSorted((a, b) => (a.rdds[0]?.id ?? 0) - (b.rdds[0]?.id ?? 0))) {
      const unmatched = stage.parents.flatMap((id) => byId.get(id) ?? []).sort((a, b) => a.id - b.id);
      const inStage = new Map(stage.rdds.map((info) => [info.id, info]));
      for (const info of stage.rdds.toSorted((a, b) => a.id - b.id)) {
        const shuffles: number[] = [];
        const parents: number[] = [];
        for (const id of info.parents.filter((parent) => parent < info.id && this.rdds.has(parent))) {
          const index = unmatched.findIndex(({ rdds }) => rdds[0]?.id === id);
          if (inStage.has(id) && (index < 0 || !/^(Shuffled|CoGrouped|Subtracted)/.test(info.name))) {
            parents.push(id);
            continue;
          }
          const shuffle = this.shuffleInto(info, this.rdds.get(id) as LoggedRdd, shuffles);
          shuffles.push(shuffle.id);
          if (index >= 0) written.set(unmatched.splice(index, 1)[0]?.id ?? -1, shuffle);
        }
        // A checkpoint replaces an RDD's parents with one that is younger than it.
        const cut = info.parents.some((id) => id > info.id && inStage.get(id)?.name === "LocalCheckpointRDD");
        this.reshape(info.id, { level: info.level, parents, shuffles, checkpoint: cut ? "cut" : "none" });
      }
    }
    return written;
  }

  /** For a map stage that no stage of its job reads. */
  unreadShuffle(parent: LoggedRdd): LoggedShuffle {
    return this.shufflesByParent.get(parent.id)?.find(({ child }) => child === undefined) ?? this.newShuffle(parent);
  }

  reshape(id: number, change: Partial<RddShape>): void {
    const rdd = this.rdds.get(id);
    const shape = rdd && { ...rdd.shape, ...change };
    if (rdd === undefined || shape === undefined || JSON.stringify(shape) === JSON.stringify(rdd.shape)) return;
    rdd.shape = shape;
    rdd.parents = shape.parents.map((parent) => this.rdds.get(parent) as LoggedRdd);
    this.onShape(shape);
  }

  private addRdds(infos: readonly RddInfo[]): void {
    for (const { id, name, partitions, parents } of infos) {
      const known = this.rdds.get(id);
      if (known) known.name = name;
      else {
        const shape: RddShape = { id, level: null, parents: [], shuffles: [], checkpoint: "none" };
        const readsFiles = parents.length === 0 && name !== "ParallelCollectionRDD";
        this.rdds.set(id, {
          id,
          partitions,
          name,
          shape,
          parents: [],
          readsFiles,
          own: { tasks: 0, timeMs: 0, allTasks: 0, executionBytes: 0 },
        });
      }
    }
  }

  /** Spark SQL reads one exchange through as many RDDs as it likes. */
  private shuffleInto(child: RddInfo, parent: LoggedRdd, taken: readonly number[]): LoggedShuffle {
    const fits = (shuffle: LoggedShuffle): boolean =>
      child.name === "ShuffledRowRDD" || (!taken.includes(shuffle.id) && (shuffle.child ?? child.id) === child.id);
    const shuffle = this.shufflesByParent.get(parent.id)?.find(fits) ?? this.newShuffle(parent);
    shuffle.child ??= child.id;
    return shuffle;
  }

  private newShuffle(parent: LoggedRdd): LoggedShuffle {
    const shuffle = { id: this.shuffles.length, parent, child: undefined };
    this.shuffles.push(shuffle);
    this.shufflesByParent.set(parent.id, [...(this.shufflesByParent.get(parent.id) ?? []), shuffle]);
    return shuffle;
  }
}
