// Reads JSON that someone else wrote. A field of the wrong type is damage, and text is made safe to keep.
import { LEVELS, type StorageLevel, storageLevel } from "../protocol/storage-level.ts";
import { withoutCredentials } from "../support/secrets.ts";

export type Json = { readonly [field: string]: unknown };

export class Malformed extends Error {}

const wrong = (field: string, kind: string): Malformed => new Malformed(`its "${field}" is not ${kind}`);

export const isObject = (value: unknown): value is Json =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Each reader takes the value and, for the message, the name of its field. */
export function object(value: unknown, field: string): Json {
  if (isObject(value)) return value;
  throw wrong(field, "an object");
}

export function number(value: unknown, field: string, max = Number.MAX_SAFE_INTEGER): number {
  if (Number.isInteger(value) && (value as number) >= 0 && (value as number) <= max) return value as number;
  throw wrong(field, `a whole number from 0 to ${max}`);
}

/** For a metric, which older releases leave out and a few have written as negative. */
export const metric = (value: unknown): number => (typeof value === "number" && value > 0 ? value : 0);

export function string(value: unknown, field: string): string {
  if (typeof value === "string") return value;
  throw wrong(field, "text");
}

export function list(value: unknown, field: string): readonly unknown[] {
  if (value === undefined || value === null || Array.isArray(value)) return value ?? [];
  throw wrong(field, "a list");
}

export const objects = (value: unknown, field: string): Json[] => list(value, field).map((item) => object(item, field));

const NONE: Json = {};

/** For an object that older releases leave out. */
export const part = (value: unknown): Json => (isObject(value) ? value : NONE);

export const isId = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;

/** For a list that may be anything else, which counts as empty. */
export const items = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);

export const MAX_ID = 999_999_999;

/** An id or a host as a name that commands accept. Anything else in it becomes an underscore. */
export function name(value: unknown, field: string): string {
  const text = string(value, field);
  if (/^\w[\w.:-]{0,199}$/.test(text)) return text;
  return text === "<driver>"
    ? "driver"
    : text
        .normalize()
        .slice(0, 200)
        .replace(/[^\p{L}\p{N}_.:@+-]/gu, "_")
        .replace(/^[.:@+-]|^$/, "_");
}

/** A name or a reason: one short line, without the credentials that paths and JDBC URLs can carry. */
export function label(value: unknown): string {
  const line =
    (typeof value === "string" ? value : "")
      .slice(0, 1000)
      .trim()
      .split(/[\r\n]/, 1)[0] ?? "";
  return withoutCredentials(line)
    .replace(/((?:password|pwd|secret|token|key|sig|credential)\w*\s*[=:]\s*)[^\s;&,]+/gi, "$1…")
    .slice(0, 200);
}

export function level(value: unknown): StorageLevel {
  if (!isObject(value)) return LEVELS.NONE;
  return storageLevel({
    disk: value["Use Disk"] === true,
    memory: value["Use Memory"] === true,
    offHeap: value["Use Off Heap"] === true,
    deserialized: value.Deserialized === true,
    replication: number(value.Replication, "Replication", 1000),
  });
}
