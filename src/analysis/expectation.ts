// Tests one field of a result. What goes wrong is returned as data, which views/expectation.ts puts into words.
import { compareNatural } from "../support/text.ts";
import { parseDuration, parseSize } from "../support/units.ts";

export const OPERATORS = [
  "==",
  "!=",
  "<",
  "<=",
  ">",
  ">=",
  "contains",
  "lacks",
  "eq",
  "ne",
  "lt",
  "le",
  "gt",
  "ge",
] as const;

export type Operator = (typeof OPERATORS)[number];

const SPELT_OUT = { eq: "==", ne: "!=", lt: "<", le: "<=", gt: ">", ge: ">=" } as const;

type Symbolic = Exclude<Operator, keyof typeof SPELT_OUT>;

const ORDERS = {
  "<": (a: number, b: number) => a < b,
  "<=": (a: number, b: number) => a <= b,
  ">": (a: number, b: number) => a > b,
  ">=": (a: number, b: number) => a >= b,
};

/** Ids can contain dots, but no more than this many parts. */
const MOST_PARTS_OF_ID = 12;

export interface Expectation {
  readonly path: string;
  readonly operator: Operator;
  readonly value: string;
}

/** `walked` is the part of the path that led somewhere, and `field` the last part of the whole. */
export type Miss =
  | { kind: "no-field"; walked: string; wanted: string; fields: string[]; actual: unknown }
  | { kind: "no-item"; walked: string; wanted: string; items: string[] }
  | { kind: "differs"; field: string; actual: unknown }
  | { kind: "not-boolean"; field: string }
  | { kind: "has-fields"; field: string; fields: string[] }
  | { kind: "needs-list"; field: string; operator: Operator }
  | { kind: "needs-number"; field: string; operator: Operator; isList: boolean };

/** How a value is written, which is also how a user names it. */
type Spell = (value: unknown) => string;

type Selected = { kind: "found"; actual: unknown } | Miss;

export const segmentsOf = (path: string): string[] => path.replace(/(?<!^|\.)\[/g, ".[").split(".");

/** Undefined if the expectation is met. */
export function checkExpectation(
  result: object,
  { path, operator, value }: Expectation,
  spell: Spell,
): Miss | undefined {
  const segments = segmentsOf(path);
  const selected = select(result, segments, "", spell);
  if (selected.kind !== "found") return selected;
  const { actual } = selected;
  const field = segments.at(-1) as string;
  const symbol = operator in SPELT_OUT ? SPELT_OUT[operator as keyof typeof SPELT_OUT] : (operator as Symbolic);
  const verdict = compare(actual, symbol, { text: value, field, spell });
  if (typeof verdict !== "boolean") return verdict;
  if (verdict) return undefined;
  return { kind: "differs", field, actual: Array.isArray(actual) ? namesOf(actual, spell) : actual };
}

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A list's items go by their first field. */
export const namesOf = (list: readonly unknown[], spell: Spell): string[] =>
  list.map((item) => spell(isRecord(item) ? Object.values(item)[0] : item));

/** Follows a path. Ids can contain dots, so each step takes the longest run of segments that names something. */
export function select(value: unknown, segments: readonly string[], walked: string, spell: Spell): Selected {
  const [wanted] = segments;
  if (wanted === undefined) return { kind: "found", actual: value };
  const next = (found: unknown, taken = 1): Selected =>
    select(found, segments.slice(taken), `${walked}${walked && "."}${segments.slice(0, taken).join(".")}`, spell);
  if (!Array.isArray(value)) {
    if (!isRecord(value)) return { kind: "no-field", walked, wanted, fields: [], actual: value };
    const fields = Object.keys(value).filter((key) => value[key] !== undefined);
    if (fields.includes(wanted)) return next(value[wanted]);
    if (wanted === "count" && walked) return next(1);
    return { kind: "no-field", walked, wanted, fields, actual: value };
  }
  if (wanted === "count") return next(value.length);
  const index = /^\[(-?\d+)\]$/.exec(wanted)?.[1];
  if (index !== undefined && value.at(Number(index)) !== undefined) return next(value.at(Number(index)));
  const names = namesOf(value, spell);
  for (let taken = Math.min(segments.length, MOST_PARTS_OF_ID); taken > 0; taken--) {
    const name = segments.slice(0, taken).join(".");
    const items = value.filter((_, at) => names[at] === name);
    if (items.length > 0) return next(items.length === 1 ? items[0] : items, taken);
  }
  const isColumn = isRecord(value[0]) && Object.hasOwn(value[0], wanted);
  if (isColumn) return next(value.map((item: Record<string, unknown>) => item[wanted]));
  const countsAbsentItem = segments.length === 2 && segments[1] === "count";
  return countsAbsentItem ? { kind: "found", actual: 0 } : { kind: "no-item", walked, wanted, items: names };
}

/** The value as the user wrote it, with what is needed to read it. */
interface Expected {
  readonly text: string;
  readonly field: string;
  readonly spell: Spell;
}

function compare(actual: unknown, operator: Symbolic, expected: Expected): boolean | Miss {
  const { text, field, spell } = expected;
  // Null is a figure that nobody knows, of which nothing can be claimed.
  if (actual === null) return operator === "==" && text === "null";
  if (operator === "==" || operator === "!=") {
    const same = equals(actual, expected);
    return typeof same === "boolean" ? same === (operator === "==") : same;
  }
  if (operator === "contains" || operator === "lacks") {
    const wanted = operator === "contains";
    if (typeof actual === "string") return actual.includes(text) === wanted;
    if (Array.isArray(actual)) return namesOf(actual, spell).includes(asItemOf(actual, expected)) === wanted;
    return { kind: "needs-list", field, operator };
  }
  if (typeof actual !== "number") return { kind: "needs-number", field, operator, isList: Array.isArray(actual) };
  return ORDERS[operator](actual, asNumber(expected));
}

function equals(actual: unknown, expected: Expected): boolean | Miss {
  const { text, field, spell } = expected;
  if (text === "null") return false;
  if (typeof actual === "number") return actual === asNumber(expected);
  if (typeof actual === "boolean")
    return /^(true|false)$/i.test(text) ? String(actual) === text.toLowerCase() : { kind: "not-boolean", field };
  if (Array.isArray(actual)) {
    const items = text
      .replace(/^\[|\]$/g, "")
      .split(/, */)
      .filter(Boolean);
    const sorted = (names: string[]): string => names.sort(compareNatural).join();
    return (
      sorted(namesOf(actual, spell)) === sorted(items.map((item) => asItemOf(actual, { ...expected, text: item })))
    );
  }
  if (isRecord(actual)) return { kind: "has-fields", field, fields: Object.keys(actual) };
  return actual === text.normalize();
}

/** `4m` is minutes for a field that holds a time, and mebibytes for any other. */
function asNumber({ text, field }: Expected): number {
  if (/^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  if (/^(now|time)$|Ms$/.test(field)) return parseDuration(text);
  return text.startsWith("-") ? -parseSize(text.slice(1)) : parseSize(text);
}

/** What `namesOf` would call the item that the user means: in a list of numbers, `2m` is 2097152. */
function asItemOf(list: readonly unknown[], expected: Expected): string {
  const { text, spell } = expected;
  if (text === "null") return list.includes(null) ? spell(null) : text;
  return list.some((item) => typeof item === "number") ? String(asNumber(expected)) : text.normalize();
}
