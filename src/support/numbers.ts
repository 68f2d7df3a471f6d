export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** The value that this share of them do not exceed. Undefined if there are none. */
export const quantile = (values: readonly number[], share: number): number | undefined =>
  values.toSorted((a, b) => a - b)[Math.max(0, Math.ceil(share * values.length) - 1)];

export const median = (values: readonly number[]): number | undefined => quantile(values, 0.5);

export const mean = (values: readonly number[]): number | undefined =>
  values.length > 0 ? sum(values) / values.length : undefined;
