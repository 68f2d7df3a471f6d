import { BlockctlError, usageError } from "../support/errors.ts";
import { compareNatural, didYouMean, quoted, some } from "../support/text.ts";
import { formatSize, KiB, parseDuration, parseSize } from "../support/units.ts";
import { formatValue } from "../views/messages.ts";
import { narrate } from "../views/story.ts";
import { defineCommand, required } from "./define/command.ts";
import * as kind from "./define/kinds.ts";

const OPERATORS = ["==", "!=", "<", "<=", ">", ">=", "contains", "lacks", "eq", "ne", "lt", "le", "gt", "ge"] as const;
const SPELT_OUT: Partial<Record<Operator, Operator>> = { eq: "==", ne: "!=", lt: "<", le: "<=", gt: ">", ge: ">=" };

type Operator = (typeof OPERATORS)[number];

const unmet = (message: string, word?: string): BlockctlError =>
  new BlockctlError("expectation-failed", message, { word });

const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** A list's items go by their first field. */
const nameOf = (item: unknown): string => formatValue(isRecord(item) ? Object.values(item)[0] : item);

/** Follows a path. Ids can contain dots, so each step takes the longest run of segments that names something. */
function select(value: unknown, segments: readonly string[], walked: string): unknown {
  const [first] = segments;
  if (first === undefined) return value;
  const next = (found: unknown, taken: number): unknown =>
    select(found, segments.slice(taken), `${walked}${walked && "."}${segments.slice(0, taken).join(".")}`);
  if (isRecord(value) && Object.hasOwn(value, first) && value[first] !== undefined) return next(value[first], 1);
  if (!Array.isArray(value)) {
    if (first === "count" && isRecord(value) && walked) return next(1, 1);
    const fields = isRecord(value) ? Object.keys(value).filter((key) => value[key] !== undefined) : [];
    throw unmet(
      `${walked || "The last result"} has no field ${quoted(first)}.${didYouMean(first, fields)} ${fields.length > 0 ? `It has ${some(fields, 20)}` : `It is ${formatValue(value)}`}.`,
    );
  }
  if (first === "count") return next(value.length, 1);
  const index = /^\[(-?\d+)\]$/.exec(first)?.[1];
  if (index !== undefined && value.at(Number(index)) !== undefined) return next(value.at(Number(index)), 1);
  for (let taken = Math.min(segments.length, 12); taken > 0; taken--) {
    const name = segments.slice(0, taken).join(".");
    const items = value.filter((item) => nameOf(item) === name);
    if (items.length > 0) return next(items.length === 1 ? items[0] : items, taken);
  }
  if (isRecord(value[0]) && Object.hasOwn(value[0], first))
    return next(
      value.map((item: Record<string, unknown>) => item[first]),
      1,
    );
  if (segments.length === 2 && segments[1] === "count") return 0;
  throw unmet(
    `${walked} has no item ${quoted(first)}. ${value.length > 0 ? `It has ${some(value.map(nameOf))}` : "It is empty"}.`,
  );
}

/** `4m` is minutes for a field that holds a time, and mebibytes for any other. */
function parseNumber(text: string, field: string): number {
  if (/^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  if (/^(now|time)$|Ms$/.test(field)) return parseDuration(text);
  return text.startsWith("-") ? -parseSize(text.slice(1)) : parseSize(text);
}

/** What `nameOf` would call the item that the user means: in a list of numbers, `2m` is 2097152. */
const asItemOf = (list: readonly unknown[], text: string, field: string): string =>
  text !== "null" && list.some((item) => typeof item === "number")
    ? String(parseNumber(text, field))
    : text === "null" && list.includes(null)
      ? formatValue(null)
      : text.normalize();

function equals(actual: unknown, expected: string, field: string): boolean {
  if (expected === "null") return actual === null;
  if (typeof actual === "number") return actual === parseNumber(expected, field);
  if (typeof actual === "boolean" && !/^(true|false)$/i.test(expected))
    throw usageError(`${field} is true or false, never ${quoted(expected)}.`, expected);
  if (typeof actual === "boolean") return String(actual) === expected.toLowerCase();
  if (Array.isArray(actual)) {
    const items = expected
      .replace(/^\[|\]$/g, "")
      .split(/, */)
      .filter(Boolean);
    const sorted = (names: string[]): string => names.sort(compareNatural).join();
    return sorted(actual.map(nameOf)) === sorted(items.map((item) => asItemOf(actual, item, field)));
  }
  if (isRecord(actual))
    throw usageError(`${field} has fields of its own: ${some(Object.keys(actual), 20)}. Name one of them.`);
  return actual === expected.normalize();
}

function holds(actual: unknown, operator: Operator, expected: string, field: string): boolean {
  // Null is a figure that nobody knows, of which nothing can be claimed.
  if (actual === null) return operator === "==" && expected === "null";
  if (operator === "==" || operator === "!=") return equals(actual, expected, field) === (operator === "==");
  if (operator === "contains" || operator === "lacks") {
    if (typeof actual !== "string" && !Array.isArray(actual))
      throw usageError(`${operator} needs a list or text, and ${field} is neither.`, operator);
    const found =
      typeof actual === "string"
        ? actual.includes(expected)
        : actual.map(nameOf).includes(asItemOf(actual, expected, field));
    return found === (operator === "contains");
  }
  if (typeof actual !== "number")
    throw usageError(
      `${operator} needs a number, and ${field} is not one.${Array.isArray(actual) ? ` Did you mean ${field}.count?` : ""}`,
    );
  const limit = parseNumber(expected, field);
  return operator === "<"
    ? actual < limit
    : operator === "<="
      ? actual <= limit
      : operator === ">"
        ? actual > limit
        : actual >= limit;
}

function describeActual(actual: unknown, field: string): string {
  if (actual === null) return "null (absent or unknown)";
  const isSize =
    typeof actual === "number" && Math.abs(actual) >= 2 * KiB && /memory|bytes|size|disk|granted|used/i.test(field);
  return `${formatValue(Array.isArray(actual) ? actual.map(nameOf) : actual)}${isSize ? ` (${formatSize(actual)})` : ""}`;
}

export const expect = defineCommand({
  name: "expect",
  summary: "Fail unless a field of the last result is as stated.",
  details:
    "In a path, a list's items go by their first field or by [INDEX], and `count` is its length. A list equals its items, in any order, with commas between. " +
    "In bash, write lt, le, gt and ge for < <= > >=.",
  args: {
    path: required(kind.text("PATH"), "A field, such as stored, at.count or executors.e1.remainingMemory"),
    operator: required({ ...kind.choice(...OPERATORS), placeholder: "OP" }, "== != < <= > >= contains lacks"),
    value: required(kind.text("VALUE"), "A number, a size, a duration, text, true, false or null"),
  },
  examples: ["expect stored == true", "expect refused le 0"],
  effect: "session",
  run({ path, operator, value }, { session, cluster: { journal, network } }) {
    const { last } = session;
    if (last === undefined)
      throw new BlockctlError("failed", "expect tests the result of the command before it, and there is none.");
    const segments = path.replace(/(?<!^|\.)\[/g, ".[").split(".");
    if (segments.length > 50) throw usageError("A path can have at most 50 parts.", path);
    const field = segments.at(-1) ?? "";
    try {
      const actual = select(last.result, segments, "");
      if (holds(actual, SPELT_OUT[operator] ?? operator, value, field)) return { passed: true };
      throw unmet(`Expected ${path} ${operator} ${value}, but it is ${describeActual(actual, field)}.`, value);
    } catch (error) {
      if (!(error instanceof BlockctlError)) throw error;
      error.word ??= path;
      error.details.push(`The result is that of: ${last.command}`);
      const leading = [...new Set(narrate(journal.since(journal.total - 48), 48, network.now > 0))].slice(-10);
      if (error.code === "expectation-failed" && leading.length > 0) error.details.push("What led here:", ...leading);
      throw error;
    }
  },
});

export const mustFail = defineCommand({
  name: "!",
  summary: "Fail unless the command fails.",
  details:
    "A mistake in the command's syntax is still an error of the script, so that a typo cannot pass for the failure that was meant.",
  args: { command: required(kind.command, "The command that must fail") },
  examples: ["! kill-executor e9"],
  effect: "session",
  run({ command }, { session }) {
    try {
      session.perform(command);
    } catch (error) {
      if (!(error instanceof BlockctlError) || error.code === "interrupted") throw error;
      return { failed: true, error: { code: error.code as string, message: error.message } };
    }
    throw unmet(`Expected this to fail, but it succeeded: ${command.text}`);
  },
  show: ({ error }) => [`Failed, as expected: ${error.message}`],
});
