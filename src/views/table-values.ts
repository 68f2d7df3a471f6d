// The values in Spark's tables and messages, as data and as briefly as they can be read.
import {
  isInstance,
  isMap,
  nameOf,
  type PathPart,
  type TableChange,
  type TableMap,
  type Tables,
  type TableValue,
} from "../cluster/rpc/table-changes.ts";
import { levelName, replicationOf, type StorageLevel, withReplication } from "../protocol/storage-level.ts";
import { Future } from "../support/future.ts";
import { some } from "../support/text.ts";
import { formatDuration, formatSize, GiB, KiB, MiB } from "../support/units.ts";
import { formatValue, toJson } from "./messages.ts";

const SIZE_FIELD = /^(size|memory|memoryUsed|memoryPerExecutor)$|(Mem|Size)$/;

const TIME_FIELD = /Ms$|^lastHeartbeat$/;

const WHOLE_UNITS = Object.entries({ GiB, MiB, KiB, B: 1 });

const MOST_ITEMS = 6;

function briefSize(bytes: number): string {
  const [name, unit = 1] = WHOLE_UNITS.find(([, each]) => Math.abs(bytes) >= each) ?? ["B"];
  return bytes % unit === 0 ? `${bytes / unit} ${name}` : formatSize(bytes);
}

/** A removal is reported as the block's level with no replicas, which has no name. */
const briefLevel = (level: StorageLevel): string =>
  replicationOf(level) === 0 ? `${levelName(withReplication(level, 1))} ×0` : levelName(level);

export const listed = (items: readonly string[]): string => some(items, MOST_ITEMS);

/** `field` is the name that it goes by, which tells its unit. */
export function briefValue(value: unknown, field = ""): string {
  if (typeof value === "number") {
    if (field === "storageLevel") return briefLevel(value as StorageLevel);
    if (SIZE_FIELD.test(field)) return briefSize(value);
    if (TIME_FIELD.test(field)) return formatDuration(value);
  }
  if (value === null && SIZE_FIELD.test(field)) return "unknown";
  if (isMap(value)) return `{${listed([...value.keys()])}}`;
  if (Array.isArray(value)) {
    const first = value.slice(0, MOST_ITEMS).map((item) => briefValue(item));
    return `[${some(first, MOST_ITEMS, value.length)}]`;
  }
  if (isInstance(value) && value.future instanceof Future) return briefFuture(value.future);
  const plain = toJson(value, field);
  return isInstance(plain) ? `(${briefFields(Object(value))})` : formatValue(plain);
}

/** The reply comes at once, and its value only after the messages that follow it. */
function briefFuture({ done, failure, value }: Future<unknown>): string {
  if (!done) return "a Future, not yet complete";
  return failure ? `a Future, which fails: ${failure.message}` : `a Future of ${briefValue(value)}`;
}

/** Their values say what they are. */
const UNLABELLED = new Set([
  "blockId",
  "blockIds",
  "storageLevel",
  "memSize",
  "maxOnHeapMemSize",
  "size",
  "state",
  "reason",
  "message",
]);

function isBlank(value: unknown, field: string): boolean {
  if (value === null || value === undefined) return !SIZE_FIELD.test(field);
  if (value === 0) return SIZE_FIELD.test(field);
  return (isMap(value) && value.size === 0) || (Array.isArray(value) && value.length === 0);
}

/** Leaves out the fields that hold nothing. */
export const briefFields = (fields: object): string =>
  Object.entries(fields)
    .filter(([field, value]) => !isBlank(value, field))
    .map(([field, value]) => `${UNLABELLED.has(field) ? "" : `${field}=`}${briefValue(value, field)}`)
    .join(", ");

export const describePath = (path: readonly PathPart[]): string =>
  path.map((part, index) => (typeof part === "string" ? `${index > 0 ? "." : ""}${part}` : `[${part.key}]`)).join("");

/** Rounding can hide a small change to a large size. */
export function describeShift({ path, before, after }: TableChange): string {
  const last = path.at(-1);
  const field = typeof last === "string" ? last : "";
  const [from, to] = [briefValue(before, field), briefValue(after, field)];
  const areSizes = SIZE_FIELD.test(field) && typeof before === "number" && typeof after === "number";
  if (!areSizes || formatSize(before) !== formatSize(after)) return `${from} → ${to}`;
  return `${from} → ${to} (${after > before ? "+" : ""}${briefSize(after - before)})`;
}

export const changeResult = ({ path, before, after }: TableChange) => ({
  path: path.map(nameOf),
  before: toJson(before, nameOf(path.at(-1))),
  after: toJson(after, nameOf(path.at(-1))),
});

const MOST_ENTRIES = 20;

/** A live object, with a line for each field and for each entry of its maps. */
export function showInstance(title: string, value: TableValue): string[] {
  if (!isMap(value) && !isInstance(value)) return [`${title}: ${briefValue(value)}`];
  const rows = isMap(value) ? entryRows(value, "") : Object.entries(value).flatMap(fieldRows);
  const width = Math.max(...rows.map(([name]) => name.length));
  return [`${title}:`, ...rows.map(([name, text]) => `  ${name.padEnd(width)}  ${text}`.trimEnd())];
}

type Row = [name: string, text: string];

function fieldRows([field, value]: [string, TableValue]): Row[] {
  if (!isMap(value)) return [[field, isInstance(value) ? allFields(value) : briefValue(value, field)]];
  return [[field, value.size === 0 ? "empty" : ""], ...entryRows(value, "  ")];
}

const allFields = (fields: Tables): string =>
  Object.entries(fields)
    .map(([field, value]) => `${field}=${briefValue(value, field)}`)
    .join(", ");

function entryRows(map: TableMap, indent: string): Row[] {
  const rows = [...map].slice(0, MOST_ENTRIES).map(([key, value]): Row => {
    const member = value === true ? "" : briefValue(value);
    return [indent + key, isInstance(value) ? allFields(value) : member];
  });
  const rest = map.size - rows.length;
  return rest > 0 ? [...rows, [`${indent}…`, `${rest} more; --json has all`]] : rows;
}
