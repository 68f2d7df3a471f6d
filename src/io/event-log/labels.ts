// The words in a log by which a user knows a job, a stage or an RDD. Each is one short line, without credentials.

import type { RddInfo } from "../../protocol/listener.ts";
import type { QueryOutline } from "../../protocol/place.ts";
import { getOrInsert } from "../../support/maps.ts";
import { CONCEALED } from "../../support/secrets.ts";
import { label } from "../fields.ts";

const MOST_READ = 20_000;
const MOST_REMEMBERED = 4096;

/** As SQL gives options: `password 'x'`, `"secret" = "x"` or `IDENTIFIED BY 'x'`. A cut may have taken the last quote. */
const QUOTED_SECRET =
  /((?:password|pwd|secret|token|key|sig|credential|identified by)\w{0,40}['"`]?\s?[=:,]?\s?)(?:'[^']*'?|"[^"]*"?)/gi;

const start = (value: unknown): string => (typeof value === "string" ? value.slice(0, MOST_READ) : "");

/** Text that the program chose, which may be a whole query over many lines. */
export const description = (value: unknown): string | null =>
  typeof value === "string"
    ? label(start(value).replace(/\s+/g, " ").slice(0, 1000).replace(QUOTED_SECRET, `$1${CONCEALED}`)) || null
    : null;

/** Every job lists its whole lineage again, so the same few texts come very often. */
function remembered<Found extends object | string | null>(read: (text: string) => Found): (text: string) => Found {
  const known = new Map<string, Found>();
  return (text) => {
    if (known.size >= MOST_REMEMBERED) known.clear();
    return getOrInsert(known, text, () => read(text));
  };
}

const unlessLong =
  (read: (text: string) => string | null) =>
  (value: unknown): string | null =>
    typeof value === "string" && value.length <= MOST_READ ? read(value) : null;

export const callSite = unlessLong(remembered(description));

const LIBRARY =
  /^(?:org\.apache\.spark\.(?:ml|mllib|graphx|sql\.delta)|org\.graphframes|io\.delta|com\.databricks\.sql|org\.apache\.(?:hudi|iceberg)|ml\.dmlc)\./;

/** A long call site is the method of Spark's that was called, and then its caller. */
export const isLibraryCall = (longCallSite: unknown): boolean =>
  start(longCallSite)
    .split("\n", 2)
    .some((frame) => LIBRARY.test(frame.replace(/^\S*\//, "")));

/** A scope is JSON within a string. Its own name comes before its parent's. */
export const scopeName = unlessLong(remembered((text) => description(/"name":"((?:[^"\\]|\\.)*)"/.exec(text)?.[1])));

/** CachedRDDBuilder names an RDD after its table, if it has one. */
const tableNameIn = (rddName: string): string | null => /^In-memory table (.+)/.exec(rddName)?.[1] ?? null;

/** The ids of the last attempt would push the cause out of the line. */
const LOST_TASK = /, most recent failure: Lost task \S+ in stage \S+ \(TID [^)]*\)(?: \([^)]*\))?/;

/** Why a job, a stage or a query failed: the first line, and for Python the exception that ends its traceback. */
export function failure(value: unknown): string | null {
  if (typeof value !== "string") return null;
  const [first = "", ...rest] = start(value).trim().split("\n");
  const [summary, ...cause] = first.split(LOST_TASK);
  const ofPython = first.includes("Traceback") ? rest.find((line) => /^[\w.]+(: |$)/.test(line)) : undefined;
  const parts = [summary, ofPython ?? cause.join("").replace(/^: /, "")];
  return parts.flatMap((part) => description(part) ?? []).join(": ") || null;
}

const OPERATORS = [
  ["join", /Join\b|CartesianProduct/],
  ["aggregation", /Aggregate\b/],
  ["window", /\bWindow\b/],
] as const;

/** A scan names its table, or else the first of its paths. */
const SCAN = /(?:File|Batch)?Scan \w+ ([\w.`]+) ?\[|Location: [^[\n]*\[([^\],]+)/g;

/** A cached DataFrame with no table is named by its physical plan, which is cut at about a thousand characters. */
export function queryOutlineIn(plan: string): QueryOutline | null {
  if (!/^(?:\*\(\d+\) |\*\w|AdaptiveSparkPlan|\w.*#\d+)/.test(plan)) return null;
  const sources = plan.split("\n").flatMap((line) => {
    const [found] = line.matchAll(SCAN);
    const name = found?.[1] ?? found?.[2]?.replace(/\/+$/, "").split("/").at(-1);
    return description(name?.replace(/^spark_catalog\./, "")) ?? [];
  });
  const operator = OPERATORS.find(([, pattern]) => pattern.test(plan))?.[0] ?? null;
  return { operator, sources: [...new Set(sources)].slice(0, 10) };
}

const namings = remembered((text) => {
  const name = label(text);
  return { name, tableName: tableNameIn(name), query: queryOutlineIn(text) };
});

/** What an RDD's name says of it. */
export const namingOf = (rddName: unknown): Pick<RddInfo, "name" | "tableName" | "query"> => namings(start(rddName));
