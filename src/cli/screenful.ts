// Chooses how much of a step to show, so that all of it is on the screen at once.
import { sum } from "../support/numbers.ts";
import { isHint, type Output, rowsWithin } from "../views/output.ts";

/** How much of a step is shown. */
export interface Layout {
  readonly events: number;
  /** Of each table. */
  readonly rows: number;
  /** Whether what the stores hold gets a table. Without it, the table of blocks still has their locations. */
  readonly stores: boolean;
  /** Whether tables go without the rule under their headers. */
  readonly dense: boolean;
}

/** A story needs its beginning and its end. */
const FEWEST_EVENTS = 2;

/** Below this, three tables say less than two longer ones. */
const FEWEST_ROWS_OF_THREE = 3;

/** A story gives way later than a table does, because it has the reasons. */
const eventsBeside = (rows: number): number => Math.max(FEWEST_EVENTS, rows + 1);

/** With no line wrapped and no border. Drawing is slow, and this rules out most layouts without it. */
export function leastHeightOf(outputs: readonly Output[]): number {
  const heights = outputs.map((output) => {
    if (typeof output === "string" || isHint(output)) return 1;
    return output.rows.length > 0 ? 1 + rowsWithin(output).rows.length : 0;
  });
  return sum(heights);
}

/**
 * The most generous layout that takes at most `room` rows, or undefined if none does. A trace has the tables' changes in
 * it, so beside one they may go altogether.
 */
export function layoutFor(room: number, fits: (layout: Layout) => boolean, traced: boolean): Layout | undefined {
  const largest = (least: number, layoutOf: (size: number) => Layout): Layout | undefined => {
    let best: Layout | undefined;
    // The top is tried first: it may need no line about what is left out, and so be shorter than the next.
    for (let [low, high, size] = [least, room, room]; low <= high; size = Math.ceil((low + high) / 2)) {
      if (fits(layoutOf(size))) [best, low] = [layoutOf(size), size + 1];
      else high = size - 1;
    }
    return best;
  };
  const whole: Layout = { events: room, rows: room, stores: true, dense: false };
  const cut = (rows: number, stores: boolean): Layout => ({ events: eventsBeside(rows), rows, stores, dense: true });
  if (fits(whole)) return whole;
  return (
    largest(FEWEST_ROWS_OF_THREE, (rows) => cut(rows, true)) ??
    largest(1, (rows) => cut(rows, false)) ??
    (traced ? largest(FEWEST_EVENTS, (events) => ({ ...cut(0, false), events })) : undefined)
  );
}
