export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** The value that this share of them do not exceed. Undefined if there are none. */
export const quantile = (values: readonly number[], share: number): number | undefined =>
  values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * values.length) - 1)];

export const median = (values: readonly number[]): number | undefined => quantile(values, 0.5);

export const mean = (values: readonly number[]): number | undefined =>
  values.length > 0 ? sum(values) / values.length : undefined;

/** The place of the last of some sorted values that is not above `limit`; -1 if all are. */
export function latestIndexBy(limit: number, sorted: readonly number[]): number {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((sorted[middle] as number) <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** The first id that comes after all of these. */
export const nextAfter = (ids: Iterable<number>): number => [...ids].reduce((next, id) => Math.max(next, id + 1), 0);
