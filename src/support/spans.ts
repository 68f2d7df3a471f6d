export type Span = readonly [start: number, end: number];

/** The time during which at least one of them lasts. */
export function coveredBy(spans: readonly Span[]): number {
  let [covered, reached] = [0, -Infinity];
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    covered += Math.max(0, end - Math.max(start, reached));
    reached = Math.max(reached, end);
  }
  return covered;
}
