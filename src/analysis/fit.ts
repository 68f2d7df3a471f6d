import type { Application } from "../cluster/cluster.ts";
import { GiB, KiB, MiB } from "../support/units.ts";
import { type Outcome, Replay, type Variant } from "./replay.ts";
import { fleetOf, stepsOf } from "./workload.ts";

/** With several executors, Spark's own counts vary from run to run with where tasks land. Small applications get this many runs. */
const MOST_RUNS = 5;
const TASKS_FOR_REPEATS = 20_000;

const CURVE_POINTS = 12;
const TASKS_FOR_CURVE = 180_000;

/** The search stops when its bounds are this close, as a share of the answer. */
const PRECISION = 0.005;

const UNLIMITED = 1024 * 1024 * GiB;

export interface Measured {
  /** Means over the runs, rounded up, so that 0 means none in any run. */
  readonly recomputedPartitions: number;
  readonly spilledBlocks: number;
  readonly taskSpillBytes: number;
  readonly range: [number, number];
  readonly runs: number;
  readonly first: Outcome;
}

export interface CurvePoint {
  readonly memory: number;
  readonly recomputedPartitions: number;
  readonly spilledBlocks: number;
}

/** Replays one application under any number of variants. */
export class Replayer {
  readonly fleet: ReturnType<typeof fleetOf>;
  private tasks: number | undefined;

  constructor(
    private readonly settings: ReadonlyMap<string, string>,
    private readonly seed: number,
    private readonly app: Application,
  ) {
    this.fleet = fleetOf(stepsOf(app));
  }

  measure(variant: Variant, enough?: (outcome: Outcome) => boolean): Measured {
    const run = (n: number): Outcome => new Replay(this.settings, this.app, variant, this.seed + n).run(enough);
    const first = run(0);
    // Only a whole run tells how large the application is.
    this.tasks ??= enough ? undefined : first.tasks;
    const varies = (variant.executors ?? this.fleet.size) > 1;
    const runs = varies
      ? Math.max(1, Math.min(MOST_RUNS, Math.floor(TASKS_FOR_REPEATS / Math.max(1, this.tasks ?? 0))))
      : 1;
    const outcomes = [first];
    while (outcomes.length < runs && !enough?.(outcomes.at(-1) as Outcome)) outcomes.push(run(outcomes.length));
    const mean = (figure: "recomputedPartitions" | "spilledBlocks" | "taskSpillBytes"): number =>
      Math.ceil(outcomes.reduce((sum, each) => sum + each[figure], 0) / outcomes.length);
    const counts = outcomes.map(({ recomputedPartitions }) => recomputedPartitions);
    return {
      recomputedPartitions: mean("recomputedPartitions"),
      spilledBlocks: mean("spilledBlocks"),
      taskSpillBytes: mean("taskSpillBytes"),
      range: [Math.min(...counts), Math.max(...counts)],
      runs,
      first,
    };
  }

  /** The least memory at which nothing is recomputed or spilled that would not be with all the memory in the world. */
  fit(variant: Omit<Variant, "memory" | "losses">): { memory: number; curve: CurvePoint[]; unavoidable: CurvePoint } {
    const at = (memory: number, enough?: (outcome: Outcome) => boolean): Measured =>
      this.measure({ ...variant, losses: false, memory }, enough);
    const point = (memory: number, { recomputedPartitions, spilledBlocks }: Measured): CurvePoint => ({
      memory,
      recomputedPartitions,
      spilledBlocks,
    });
    const best = at(UNLIMITED);
    const suffers = ({ recomputedPartitions, spilledBlocks }: Outcome | Measured): boolean =>
      recomputedPartitions > best.range[1] || spilledBlocks > best.spilledBlocks;
    const fits = (memory: number): boolean => !suffers(at(memory, suffers));
    const rounded = (memory: number): number => Math.ceil(memory / KiB) * KiB;

    // What was in use at the peak is nearly always close, so the search widens from there.
    let [low, high] = [0, rounded(Math.max(MiB, best.first.peakMemory * 1.05))];
    while (!fits(high) && high < UNLIMITED) [low, high] = [high, rounded(high * 1.3)];
    // A run that suffers stops early, so guessing low is cheaper than halving.
    for (
      let guess = rounded(high * 0.9);
      high - low > Math.max(2 * KiB, high * PRECISION);
      guess = rounded(low + (high - low) / 3)
    ) {
      if (guess <= low) continue;
      if (fits(guess)) high = guess;
      else low = guess;
    }
    const memory = low === 0 && high <= 4 * KiB ? 0 : high;
    const points =
      memory === 0
        ? 0
        : Math.max(3, Math.min(CURVE_POINTS, Math.floor(TASKS_FOR_CURVE / Math.max(1, best.first.tasks))));
    const below = Array.from({ length: Math.max(0, points - 1) }, (_, n) => rounded((memory * (n + 1)) / points));
    return {
      memory,
      curve: [...below.map((each) => point(each, at(each))), point(memory, best)],
      unavoidable: point(UNLIMITED, best),
    };
  }
}
