// Replays one application under any number of variants, each often enough to show what is left to chance.

import type { Application } from "../cluster/cluster.ts";
import { readConf, type SettingValues } from "../protocol/settings.ts";
import { type Homes, type Original, type Outcome, Replay, type Variant } from "./replay.ts";
import { type Fleet, fleetOf, stepsOf } from "./workload.ts";

/** With several executors, Spark's own counts vary from run to run with where tasks land. Small applications get this many runs. */
const MOST_RUNS = 5;
const TASKS_FOR_REPEATS = 20_000;

export interface Measured {
  /** Medians of the runs, except that 0 means none in any run. */
  readonly recomputedPartitions: number;
  readonly spilledBlocks: number;
  readonly taskSpillBytes: number;
  readonly range: [number, number];
  readonly runs: number;
  readonly first: Outcome;
}

export interface Trial {
  /** Where blocks are computed in the first two runs. */
  readonly homes?: Homes;
  /** Ends the trial at the first sign of this. */
  readonly enough?: (outcome: Outcome) => boolean;
  /** Tasks line up otherwise in every real run. With this, every second run has them in step. */
  readonly alsoInStep?: boolean;
  readonly once?: boolean;
}

export class Replayer {
  readonly fleet: Fleet;
  private readonly original: Original;
  private readonly seed: number;
  private tasks: number | undefined;

  /** `stepCount` leaves out what was run after an import. */
  constructor(settings: SettingValues, app: Application, stepCount?: number) {
    const steps = stepsOf(app, stepCount);
    this.fleet = fleetOf(steps);
    this.original = { app, settings, steps, fleet: this.fleet };
    this.seed = readConf(settings).seed;
  }

  /** Whether a run has shown that more of them cost little. */
  get isSmall(): boolean {
    return (this.tasks ?? Infinity) <= TASKS_FOR_REPEATS;
  }

  measure(variant: Variant, { homes, enough, alsoInStep = false, once }: Trial = {}): Measured {
    const run = (n: number): Outcome => {
      const timed = { ...variant, inStep: alsoInStep && n % 2 === 1 };
      return new Replay(this.original, timed, this.seed + n, n < 2 ? homes : undefined).run(enough);
    };
    const first = run(0);
    // Only a whole run tells how large the application is.
    this.tasks ??= enough ? undefined : first.tasks;
    const isPlacedByChance = (variant.executors ?? this.fleet.size) > 1;
    const wanted = isPlacedByChance ? MOST_RUNS : 1 + Number(alsoInStep);
    const affordable = Math.max(1, Math.floor(TASKS_FOR_REPEATS / Math.max(1, this.tasks ?? 0)));
    const runs = once ? 1 : Math.min(wanted, affordable);
    const outcomes = [first];
    while (outcomes.length < runs && !enough?.(outcomes.at(-1) as Outcome)) outcomes.push(run(outcomes.length));
    const typical = (figure: "recomputedPartitions" | "spilledBlocks" | "taskSpillBytes"): number => {
      const sorted = outcomes.map((each) => each[figure]).sort((a, b) => a - b);
      return (sorted[sorted.length >> 1] as number) || (sorted.find((count) => count > 0) ?? 0);
    };
    const counts = outcomes.map(({ recomputedPartitions }) => recomputedPartitions);
    return {
      recomputedPartitions: typical("recomputedPartitions"),
      spilledBlocks: typical("spilledBlocks"),
      taskSpillBytes: typical("taskSpillBytes"),
      range: [Math.min(...counts), Math.max(...counts)],
      runs,
      first,
    };
  }
}
