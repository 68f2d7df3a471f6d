import { DAY, formatDuration, formatSize, HOUR, MINUTE, SECOND } from "../../support/units.ts";
import { roughFigure } from "../replay.ts";

export interface Axis {
  /** The first round distance between ticks that is at least this. */
  readonly step: (least: number) => number;
  readonly label: (value: number) => string;
}

const MOST_INTERVALS = 5;

const CLOCK_STEPS = [
  ...[SECOND, MINUTE].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((times) => times * unit)),
  ...[1, 2, 3, 6, 12].map((times) => times * HOUR),
];

function decimalStep(least: number): number {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((times) => times * power >= least) ?? 10);
}

export const countAxis: Axis = { step: (least) => decimalStep(Math.max(1, least)), label: String };

export const figureAxis: Axis = { step: (least) => decimalStep(least || 1), label: roughFigure };

export const sizeAxis: Axis = {
  step: (least) => 2 ** Math.ceil(Math.log2(Math.max(1, least))),
  label: (bytes) => formatSize(bytes).replace(".0 ", " "),
};

export const timeAxis: Axis = {
  step: (least) =>
    least < SECOND
      ? countAxis.step(least)
      : (CLOCK_STEPS.find((step) => step >= least) ?? DAY * decimalStep(Math.max(1, least / DAY))),
  label: formatDuration,
};

/** From zero to the first tick that is not below `most`. */
export function ticksOf(axis: Axis, most: number): number[] {
  const step = axis.step(most / MOST_INTERVALS);
  return Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, index) => index * step);
}
