// What all of Spark's REST resources have in common: dates, errors, and the reading of query parameters.

import { epochOf } from "../../protocol/wall-clock.ts";

/** Spark's errors are plain text. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    text: string,
  ) {
    super(text);
  }
}

export const dateOfEpoch = (epochMs: number): string => new Date(epochMs).toISOString().replace("Z", "GMT");

/** Spark leaves out what is absent. */
export const dateOf = (timeMs: number | null | undefined): string | undefined =>
  timeMs === null || timeMs === undefined ? undefined : dateOfEpoch(epochOf(timeMs));

/** Spark's framework answers any value that it cannot convert as it does an unknown path. */
export const notFound = (): ApiError => new ApiError(404, "Not Found");

/** A test for a parameter that lists statuses. With none given, all pass. */
export function statusFilter(
  query: URLSearchParams,
  name: string,
  known: readonly string[],
): (status: string) => boolean {
  const wanted = query.getAll(name).map((status) => status.toUpperCase());
  if (wanted.some((status) => !known.includes(status))) throw notFound();
  return (status) => wanted.length === 0 || wanted.includes(status);
}

export function integerIn(query: URLSearchParams, name: string, initial: number): number {
  const text = query.get(name);
  if (!text) return initial;
  if (!/^[-+]?\d{1,10}$/.test(text)) throw notFound();
  return Number(text);
}

export const flagIn = (query: URLSearchParams, name: string, initial: boolean): boolean =>
  query.has(name) ? query.get(name)?.toLowerCase() === "true" : initial;

/** Spark's SimpleDateParam: a day in GMT, or a time with its zone. */
export function dateIn(query: URLSearchParams, name: string, initial: number): number {
  const text = query.get(name);
  if (text === null) return initial;
  const [, time, zone = ""] = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3})(.+)$/.exec(text) ?? [];
  const epochMs = Date.parse(
    time ? time + (zone.replace(/^(?:GMT|UTC)/, "") || "Z") : (/^\d{4}-\d\d-\d\d/.exec(text)?.[0] ?? ""),
  );
  if (Number.isNaN(epochMs)) throw new ApiError(400, `Couldn't parse date: ${text}`);
  return epochMs;
}
