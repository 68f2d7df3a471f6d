// Searches for the least memory at which a replay suffers nothing.

import { GiB, KiB, MiB } from "../support/units.ts";
import type { Outcome } from "./replay/outcome.ts";
import type { Measured, Replayer, Trial } from "./replay/replayer.ts";
import type { Variant } from "./replay/variant.ts";

const CURVE_POINTS = 12;
const TASKS_FOR_CURVE = 180_000;

/** The search stops when its bounds are this close, as a share of the answer. */
const PRECISION = 0.005;

/** More memory can do worse: a task that no longer spills holds more, and pages double. So these multiples must fit too. */
const CHECKED_ABOVE = [1.03, 1.06, 1.12, 1.25, 1.5];

const UNLIMITED = 1024 * 1024 * GiB;

export interface CurvePoint {
  readonly memory: number;
  readonly recomputedPartitions: number;
  readonly spilledBlocks: number;
}

type Harm = Pick<Outcome, "recomputedPartitions" | "spilledBlocks" | "taskSpillBytes">;

export const inWholeKiB = (memory: number): number => Math.ceil(memory / KiB) * KiB;

export class FitSearch {
  /** With all the memory in the world. */
  readonly best: Measured;

  constructor(
    private readonly replayer: Replayer,
    private readonly variant: Variant,
    private readonly trial: Trial,
  ) {
    this.best = this.at(UNLIMITED);
  }

  /** The least at which no cached block is recomputed or spilled that would not be anyway. */
  leastForCache(): number {
    if (this.best.first.peakMemory === 0) return 0;
    // What was in use at the peak is nearly always close, so the search widens from there.
    const memory = this.least((harm) => this.cacheSuffers(harm), 0, Math.max(MiB, this.best.first.peakMemory * 1.05));
    return memory <= 4 * KiB ? 0 : memory;
  }

  /** The least, from `memory` up, at which tasks do not spill either. */
  leastWithoutSpill(memory: number): number {
    const suffers = (harm: Harm): boolean => this.cacheSuffers(harm) || harm.taskSpillBytes > this.best.taskSpillBytes;
    const start = Math.max(memory, 4 * KiB);
    return suffers(this.at(start, suffers)) ? this.least(suffers, start, Math.max(MiB, start * 1.3)) : memory;
  }

  curveUpTo(memory: number): CurvePoint[] {
    const affordable = Math.floor(TASKS_FOR_CURVE / Math.max(1, this.best.first.tasks));
    const points = memory === 0 ? 1 : Math.max(3, Math.min(CURVE_POINTS, affordable));
    return Array.from({ length: points }, (_, n) => {
      const each = n === points - 1 ? memory : inWholeKiB((memory * (n + 1)) / points);
      const { recomputedPartitions, spilledBlocks } = each === memory ? this.best : this.at(each);
      return { memory: each, recomputedPartitions, spilledBlocks };
    });
  }

  private at(memory: number, enough?: (outcome: Outcome) => boolean): Measured {
    return this.replayer.measure({ ...this.variant, memory }, { ...this.trial, enough });
  }

  private cacheSuffers({ recomputedPartitions, spilledBlocks }: Harm): boolean {
    return recomputedPartitions > this.best.range[1] || spilledBlocks > this.best.spilledBlocks;
  }

  /** `low` is too little, and `guess` may be enough. */
  private least(suffers: (harm: Harm) => boolean, from: number, guess: number): number {
    const fits = (memory: number): boolean => !suffers(this.at(memory, suffers));
    const factors = this.replayer.isSmall ? CHECKED_ABOVE : [];
    for (let [low, high] = [from, inWholeKiB(guess)]; ; high = inWholeKiB(low * 1.1)) {
      while (!fits(high) && high < UNLIMITED) [low, high] = [high, inWholeKiB(high * 1.3)];
      // A run that suffers stops early, so guessing low is cheaper than halving.
      for (
        let next = inWholeKiB(high * 0.9);
        high - low > Math.max(2 * KiB, high * PRECISION);
        next = inWholeKiB(low + (high - low) / 3)
      ) {
        if (next <= low || next >= high) continue;
        if (fits(next)) high = next;
        else low = next;
      }
      const worse = factors.map((factor) => inWholeKiB(high * factor)).findLast((memory) => !fits(memory));
      if (worse === undefined || high >= UNLIMITED) return high;
      low = worse;
    }
  }
}
