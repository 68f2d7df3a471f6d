// Replays one application under any number of variants, each often enough to show what is left to chance.

import { readConf } from "../../protocol/settings.ts";
import { mean } from "../../support/numbers.ts";
import type { Fleet } from "../workload.ts";
import type { Original } from "./original.ts";
import type { Outcome } from "./outcome.ts";
import { Replay } from "./replay.ts";
import type { Homes, Variant } from "./variant.ts";

/** With several executors, Spark's own counts vary from run to run with where tasks land. Small applications get this many runs. */
const MOST_RUNS = 5;

/** The runs of one variant have about this many tasks together. */
const TASKS_FOR_REPEATS = 20_000;

/** It takes twenty to have a worst twentieth. */
const [FEWEST_SPOT_RUNS, MOST_SPOT_RUNS] = [20, 100];

export interface Measured {
  /** Medians of the runs, or on spot hosts means, except that 0 means none in any run. */
  readonly recomputedPartitions: number;
  readonly spilledBlocks: number;
  readonly taskSpillBytes: number;
  readonly range: [number, number];
  readonly runs: number;
  readonly first: Outcome;
  /** Of the runs whose tasks took their own times, the one of median duration. */
  readonly usual: Outcome;
  readonly all: readonly Outcome[];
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
  private readonly seed: number;
  private tasks: number | undefined;

  constructor(
    private readonly original: Original,
    private readonly tasksForRepeats = TASKS_FOR_REPEATS,
  ) {
    this.fleet = original.fleet;
    this.seed = readConf(original.settings).seed;
  }

  measure(variant: Variant, { homes, enough, alsoInStep = false, once }: Trial = {}): Measured {
    const isInStep = (n: number): boolean => alsoInStep && !variant.spot && n % 2 === 1;
    const run = (n: number): Outcome => {
      const timed = { ...variant, inStep: isInStep(n) };
      return new Replay(this.original, timed, this.seed + n, { homes: n < 2 ? homes : undefined }).run(enough);
    };
    const first = run(0);
    // Only a whole run tells how large the application is.
    this.tasks ??= enough ? undefined : first.tasks;
    const runs = this.runsFor(variant, { alsoInStep, once });
    const outcomes = [first];
    while (outcomes.length < runs && !enough?.(outcomes.at(-1) as Outcome)) outcomes.push(run(outcomes.length));
    const typical = (figure: "recomputedPartitions" | "spilledBlocks" | "taskSpillBytes"): number => {
      const sorted = outcomes.map((each) => each[figure]).sort((a, b) => a - b);
      if (variant.spot) return Math.ceil(mean(sorted) ?? 0);
      return (sorted[sorted.length >> 1] as number) || (sorted.find((count) => count > 0) ?? 0);
    };
    const byDuration = outcomes.filter((_, n) => !isInStep(n)).sort((a, b) => a.durationMs - b.durationMs);
    const counts = outcomes.map(({ recomputedPartitions }) => recomputedPartitions);
    return {
      recomputedPartitions: typical("recomputedPartitions"),
      spilledBlocks: typical("spilledBlocks"),
      taskSpillBytes: typical("taskSpillBytes"),
      range: [Math.min(...counts), Math.max(...counts)],
      runs,
      first,
      all: outcomes,
      usual: byDuration[(byDuration.length - 1) >> 1] as Outcome,
    };
  }

  private runsFor({ executors = this.fleet.size, spot }: Variant, { alsoInStep, once }: Trial): number {
    const affordable = Math.max(1, Math.floor(this.tasksForRepeats / Math.max(1, this.tasks ?? 0)));
    if (spot) return Math.min(MOST_SPOT_RUNS, Math.max(FEWEST_SPOT_RUNS, 5 * affordable));
    if (once) return 1;
    const isPlacedByChance = executors > 1;
    return Math.min(isPlacedByChance ? MOST_RUNS : 1 + Number(alsoInStep), affordable);
  }
}
