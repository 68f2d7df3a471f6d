export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** The value that this share of them do not exceed. Undefined if there are none. */
export const quantile = (values: readonly number[], share: number): number | undefined =>
  values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * values.length) - 1)];

/** A typed array sorts several times faster than a list does with a comparison. */
export const ascending = (values: readonly number[]): Float64Array => new Float64Array(values).sort();

export const median = (values: readonly number[]): number | undefined => quantile(values, 0.5);

/** Of those that are known, since NaN stands for one that is not. Undefined if none is. */
export function mean(values: ArrayLike<number>): number | undefined {
  let [total, known] = [0, 0];
  for (let at = 0; at < values.length; at++) {
    const value = values[at] as number;
    if (Number.isNaN(value)) continue;
    total += value;
    known++;
  }
  return known > 0 ? total / known : undefined;
}

/** The place of the last of some sorted values that is not above `limit`; -1 if all are. */
export function latestIndexBy(limit: number, sorted: ArrayLike<number>): number {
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
