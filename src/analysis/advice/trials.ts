// Replays with a change made, against the run as it was.

import { readConf } from "../../protocol/settings.ts";
import type { Predictor } from "../prediction.ts";
import type { Original } from "../replay/original.ts";
import type { Outcome } from "../replay/outcome.ts";
import { Replay } from "../replay/replay.ts";
import type { Measured } from "../replay/replayer.ts";
import type { Variant } from "../replay/variant.ts";
import { type Saving, UNKNOWN_SAVING } from "./finding.ts";

/** A saving matters if it is this much more than this share of the run. */
export interface Bar {
  readonly ms: number;
  readonly share: number;
}

/** Work that is done twice is a mistake at any size of input, so it has only to be measurable. */
export const REPEATED_WORK: Bar = { ms: 100, share: 0.01 };

/** Any short run has uneven and narrow stages, which say nothing about a longer one. */
export const UNUSED_CORES: Bar = { ms: 2500, share: 0.1 };

/** All trials together run about this many tasks, unless that would be too few trials. */
const [TASKS_FOR_TRIALS, FEWEST_TRIALS, MOST_TRIALS] = [40_000, 4, 24];

export interface Change {
  readonly original?: Original;
  readonly variant?: Partial<Variant>;
}

export class Trials {
  readonly asItWas: Measured;
  /** Every trial has this run's seed. */
  readonly before: Outcome;
  /** How far runs differ by where their tasks land. */
  private readonly noiseMs: number;
  readonly variant: Variant;
  private left: number;

  constructor(readonly predictor: Predictor) {
    this.variant = predictor.variant({});
    this.asItWas = predictor.measure(this.variant);
    this.before = this.asItWas.first;
    // The others may have had their tasks in step.
    const durations = this.asItWas.all.filter((_, run) => run % 2 === 0).map(({ durationMs }) => durationMs);
    this.noiseMs = Math.max(...durations) - Math.min(...durations);
    this.left = Math.min(MOST_TRIALS, Math.max(FEWEST_TRIALS, TASKS_FOR_TRIALS / (this.before.tasks + 1)));
  }

  get isSpent(): boolean {
    return this.left < 1;
  }

  /** The least saving that matters, and stands clear of chance. */
  leastMs({ ms, share }: Bar): number {
    return Math.max(ms + share * this.before.durationMs, this.noiseMs);
  }

  run({ original = this.predictor.original, variant }: Change): Outcome {
    this.left--;
    return new Replay(original, { ...this.variant, ...variant }, readConf(original.settings).seed).run();
  }

  /** Undefined unless it clears the bar. `workMs` is the task time that the change does away with. */
  timeSaved(after: Outcome, bar: Bar, workMs = Infinity): Saving | undefined {
    const { before } = this;
    const replayedMs = before.durationMs - after.durationMs;
    const savesMs = Math.round(Math.min(workMs, replayedMs));
    if (savesMs < this.leastMs(bar) || after.failedJobs > before.failedJobs) return undefined;
    const savesExecutorMs = Math.round(((before.executorMs - after.executorMs) * savesMs) / replayedMs);
    return { ...UNKNOWN_SAVING, savesMs, savesExecutorMs };
  }
}
