// Searches for the least memory at which a replay suffers nothing.

import { GiB, KiB, MiB } from "../support/units.ts";
import type { Outcome } from "./replay/outcome.ts";
import type { Measured, Replayer, Trial } from "./replay/replayer.ts";
import type { Variant } from "./replay/variant.ts";

/** A search is dozens of trials, so beyond this many tasks it makes do with one run of each, and with fewer of them. */
export const SMALL_TASKS = 8000;

const CURVE_POINTS = 12;
const TASKS_FOR_CURVE = 16_000;

/** The search stops when its bounds are this close, as a share of the answer. It answers with the upper one. */
const PRECISION = { small: 0.005, large: 0.05 };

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
  /** Sizes at which the application is known to go as `best` does, without a replay. */
  private readonly ample: { readonly from: number; readonly to: number }[] = [];

  /** `known` is a trial of this very variant that has been run already. */
  constructor(
    private readonly replayer: Replayer,
    private readonly variant: Variant,
    private readonly trial: Trial,
    known?: { readonly memory: number; readonly measured: Measured },
  ) {
    if (known && known.measured.first.tasks > SMALL_TASKS) this.learn(known.memory, known.measured);
    this.best = known && this.ample.length > 0 ? known.measured : this.at(UNLIMITED);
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
    const points = memory === 0 ? 1 : Math.max(1, Math.min(CURVE_POINTS, affordable));
    return Array.from({ length: points }, (_, n) => {
      const each = n === points - 1 ? memory : inWholeKiB((memory * (n + 1)) / points);
      const { recomputedPartitions, spilledBlocks } = each === memory ? this.best : this.at(each);
      return { memory: each, recomputedPartitions, spilledBlocks };
    });
  }

  private at(memory: number, enough?: (outcome: Outcome) => boolean): Measured {
    if (this.ample.some(({ from, to }) => memory >= from && memory <= to)) return this.best;
    const measured = this.replayer.measure({ ...this.variant, memory }, { ...this.trial, enough });
    if (!measured.all.some((outcome) => enough?.(outcome))) this.learn(memory, measured);
    return measured;
  }

  /** A run that was never short would go the same way with any less that covers it. With more, pages may be larger. */
  private learn(memory: number, { all }: Measured): void {
    const from = Math.max(...all.map(({ ampleMemory }) => ampleMemory ?? Infinity));
    if (from <= memory) this.ample.push({ from: inWholeKiB(from), to: memory });
  }

  private cacheSuffers({ recomputedPartitions, spilledBlocks }: Harm): boolean {
    return recomputedPartitions > this.best.range[1] || spilledBlocks > this.best.spilledBlocks;
  }

  /** `low` is too little, and `guess` may be enough. */
  private least(suffers: (harm: Harm) => boolean, from: number, guess: number): number {
    const fits = (memory: number): boolean => !suffers(this.at(memory, suffers));
    const isSmall = this.best.first.tasks <= SMALL_TASKS;
    const [factors, precision] = isSmall ? [CHECKED_ABOVE, PRECISION.small] : [[], PRECISION.large];
    const leastAmple = (low: number, high: number): number =>
      Math.min(high, ...this.ample.map(({ from }) => from).filter((from) => from > low));
    for (let [low, high] = [from, inWholeKiB(guess)]; ; high = inWholeKiB(low * 1.1)) {
      while (!fits((high = leastAmple(low, high))) && high < UNLIMITED) [low, high] = [high, inWholeKiB(high * 1.3)];
      high = leastAmple(low, high);
      // A run that suffers stops early, so guessing low is cheaper than halving.
      for (
        let next = inWholeKiB(high * 0.9);
        high - low > Math.max(2 * KiB, high * precision);
        next = inWholeKiB(low + (high - low) / 3)
      ) {
        if (next <= low || next >= high) continue;
        if (fits(next)) high = leastAmple(low, next);
        else low = next;
      }
      const worse = factors.map((factor) => inWholeKiB(high * factor)).findLast((memory) => !fits(memory));
      if (worse === undefined || high >= UNLIMITED) return high;
      low = worse;
    }
  }
}
