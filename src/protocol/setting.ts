// How a setting is declared, and the kinds of value that settings have.
import { usageError } from "../support/errors.ts";
import { quoted } from "../support/text.ts";
import { MiB, parseDuration, parseInteger, parseSize, SECOND } from "../support/units.ts";
import { isBefore } from "./versions.ts";

export interface Setting<T> {
  readonly key: string;
  /** As a user would write it; undefined when the setting is unset by default. */
  readonly initial: string | undefined;
  readonly doc: string;
  readonly parse: (text: string) => T;
  /** A process reads it once, when it starts. All others take effect at once. */
  readonly atStart?: true;
  /** Names that Spark still reads when `key` is absent, in its order of preference. */
  readonly olderKeys?: readonly string[];
  /** The release that brought it. An older one ignores it, as it does any key that it does not know. */
  readonly since?: string;
}

export const setting = <T>(key: string, parse: (text: string) => T, initial: string, doc: string): Setting<T> => ({
  key,
  parse,
  initial,
  doc,
});

export const unset = <T>(key: string, parse: (text: string) => T, doc: string): Setting<T | undefined> => ({
  key,
  parse,
  initial: undefined,
  doc,
});

export const atStart = <T>(of: Setting<T>): Setting<T> => ({ ...of, atStart: true });

export const formerly = <T>(olderKeys: readonly string[], of: Setting<T>): Setting<T> => ({ ...of, olderKeys });

export const since = <T>(release: string, of: Setting<T>): Setting<T> => ({ ...of, since: release });

/** Whether this release of Spark reads it. */
export const existsIn = ({ since }: Setting<unknown>, sparkVersion: string): boolean =>
  since === undefined || !isBefore(sparkVersion, since);

export const size = (text: string): number => parseSize(text);
export const mebibytes = (text: string): number => Math.floor(parseSize(text, MiB) / MiB) * MiB;
export const whole = (text: string): number => parseInteger(text);
export const positive = (text: string): number => parseInteger(text, 1);
export const millis = (text: string): number => parseDuration(text, 1);

/** Spark holds these in whole seconds, so 1900ms is 1s. */
export const seconds = (text: string): number => Math.floor(parseDuration(text, SECOND) / SECOND) * SECOND;

/** Spark takes a bare number now for MiB and now for bytes. No heap has this many MiB. */
const LEAST_BARE_BYTES = 2 ** 24;

export const heap = (text: string): number =>
  Number(text) >= LEAST_BARE_BYTES ? Math.floor(size(text) / MiB) * MiB : mebibytes(text);

/** A period of zero would fire its timer forever. */
export const period =
  (parse: (text: string) => number) =>
  (text: string): number => {
    if (parse(text) < 1) throw usageError(`This setting must be at least ${parse === seconds ? "1s" : "1ms"}.`, text);
    return parse(text);
  };

/** One that comes to 0 only by losing its fraction is taken, and then keeps an application from starting. */
export const timeoutInSeconds = (text: string): number => {
  period(millis)(text);
  return seconds(text);
};

export const decimal =
  (min: number, max: number) =>
  (text: string): number => {
    if (/^(?:\d+(?:\.\d*)?|\.\d+)(?:e-?\d+)?$/i.test(text) && Number(text) >= min && Number(text) <= max)
      return Number(text);
    throw usageError(`${quoted(text)} is not a number from ${min} to ${max}.`, text);
  };
