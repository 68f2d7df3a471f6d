import { usageError } from "./errors.ts";
import { didYouMean, quoted } from "./text.ts";

export const KiB = 1024;
export const MiB = KiB * 1024;
export const GiB = MiB * 1024;
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const SIZE = /^(\d+(?:\.\d+)?) ?(?:([kmgtp])(?:i?b|i)?|(b))?$/i;
const MAX_SIZE = 1024 ** 5;

/** Spark's sizes: every unit is a power of 1024. `bareUnit` is what a number with no unit counts. */
export function parseSize(text: string, bareUnit = 1): number {
  const [, digits, prefix, bytes] = SIZE.exec(text) ?? [];
  if (digits === undefined)
    throw usageError(`${quoted(text)} is not a size.${numberAdvice(text)} Write one like 512k, 64m or 1.5g.`, text);
  if (!prefix && digits.includes("."))
    throw usageError(`The size ${quoted(text)} has a fraction, so it needs a unit: k, m, g or t.`, text);
  const letter = prefix ?? bytes;
  const unit = letter ? 1024 ** "bkmgtp".indexOf(letter.toLowerCase()) : bareUnit;
  const size = Math.floor(Number(digits) * unit);
  if (size > MAX_SIZE) throw usageError(`The size ${quoted(text)} is above the limit of 1p.`, text);
  return size;
}

const SIZE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

/** Spark's Utils.bytesToString: one decimal, and the next unit only from twice its size. */
export function formatSize(bytes: number): string {
  let power = 0;
  let scaled = Math.abs(bytes);
  for (; power < SIZE_UNITS.length - 1 && scaled >= 2048; power++) scaled /= 1024;
  // Number.toFixed is several times slower.
  const tenths = Math.round(scaled * 10);
  return `${bytes < 0 ? "-" : ""}${Math.floor(tenths / 10)}.${tenths % 10} ${SIZE_UNITS[power]}`;
}

const DURATION_UNITS: Record<string, number> = { us: 0.001, ms: 1, s: SECOND, m: MINUTE, min: MINUTE, h: HOUR, d: DAY };
const DURATION_PART = /(\d+(?:\.\d+)?) ?(us|ms|min|s|m|h|d)/gi;
const DURATION = new RegExp(`^(?:${DURATION_PART.source})+$`, "i");
const MAX_DURATION = 3650 * DAY;

/** Milliseconds. A number with no unit counts `bareUnit`s, and is refused where there is no such custom. */
export function parseDuration(text: string, bareUnit?: number): number {
  const bare = /^\d+$/.test(text);
  if (bare && bareUnit === undefined && Number(text) !== 0)
    throw usageError(`The duration ${quoted(text)} needs a unit: ms, s, m, h or d.`, text);
  if (!bare && !DURATION.test(text))
    throw usageError(
      `${quoted(text)} is not a duration.${numberAdvice(text)} Write one like 500ms, 30s or 2m30s.`,
      text,
    );
  let ms = bare ? Number(text) * (bareUnit ?? 0) : 0;
  for (const [, digits, unit = ""] of text.matchAll(DURATION_PART))
    ms += Number(digits) * (DURATION_UNITS[unit.toLowerCase()] ?? 0);
  if (ms > MAX_DURATION) throw usageError(`The duration ${quoted(text)} is above the limit of 3650d.`, text);
  return roundMs(ms);
}

/** Transfers end at fractions of a millisecond; results keep microseconds. */
export const roundMs = (ms: number): number => Math.round(ms * 1000) / 1000;

/** Reads back through parseDuration. */
export function formatDuration(ms: number): string {
  if (ms > 0 && ms < SECOND) return `${roundMs(ms)}ms`;
  const whole = Math.round(ms);
  const parts = [
    [Math.floor(whole / HOUR), "h"],
    [Math.floor((whole % HOUR) / MINUTE), "m"],
    [(whole % MINUTE) / SECOND, "s"],
  ] as const;
  return parts.map(([n, unit]) => (n > 0 ? `${n}${unit}` : "")).join("") || "0s";
}

/** For a prediction: in tenths of a second under a minute, and otherwise in seconds. */
export function roughDuration(ms: number): string {
  if (ms < SECOND) return formatDuration(Math.round(ms));
  const unit = ms < MINUTE ? SECOND / 10 : SECOND;
  return formatDuration(Math.round(ms / unit) * unit);
}

export function parseInteger(text: string, min = 0, max = 2 ** 31 - 1): number {
  const value = /^-?\d+$/.test(text) ? Number(text) : Number.NaN;
  if (value >= min && value <= max) return value;
  throw usageError(`${quoted(text)} is not a whole number from ${min} to ${max}.${numberAdvice(text)}`, text);
}

export function parseBoolean(text: string): boolean {
  if (/^(true|false)$/i.test(text)) return text.toLowerCase() === "true";
  throw usageError(`${quoted(text)} is neither true nor false.`, text);
}

/** A parser that keeps its choices, for completion. */
export function oneOf<const T extends string>(...choices: T[]): ((text: string) => T) & { choices: readonly T[] } {
  const parse = (text: string): T => {
    const found = choices.find((choice) => choice.toLowerCase() === text.toLowerCase());
    if (found !== undefined) return found;
    throw usageError(`${quoted(text)} is not one of ${choices.join(", ")}.${didYouMean(text, choices)}`, text);
  };
  return Object.assign(parse, { choices });
}

const numberAdvice = (text: string): string =>
  /\d,\d/.test(text) ? " A comma could mark decimals or thousands: use a point, or leave it out." : "";
