// Holds blockctl's answers against those recorded from Spark.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const scriptsIn = (dir) =>
  readdirSync(dir)
    .filter((file) => file.endsWith(".blk"))
    .map((file) => join(dir, file));

export const records = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Where `ours`, the records that --json prints for `script`, first depart from Spark's. Undefined if they match. */
export function firstDifference(script, ours) {
  const recorded = records(readFileSync(script.replace(/\.blk$/, ".expected.jsonl"), "utf8"));
  if (recorded.length === 0) return "the recording is empty";
  const byLine = new Map(ours.map((record) => [record.line, record]));
  return recorded
    .map((spark) => difference(spark, byLine.get(spark.line), `line ${spark.line} ${spark.command}`))
    .find(Boolean);
}

/** Objects may carry more keys than Spark's answer; lists must hold the same items, in any order. */
export function difference(spark, ours, path) {
  if (Array.isArray(spark) && Array.isArray(ours)) {
    const key = Object.keys(Object(spark[0]))[0]; // An object's first field names it.
    const name = (item) => String(typeof item === "object" ? item?.[key] : item);
    const [a, b] = [spark, ours].map((list) => list.toSorted((x, y) => (name(x) < name(y) ? -1 : 1)));
    const [wanted, found] = [a, b].map((list) => list.map(name).join());
    if (a.length !== b.length || wanted !== found)
      return `${path}: Spark has [${wanted}], got ${a.length > 0 ? `[${found}]` : JSON.stringify(b)}`;
    return a.map((item, index) => difference(item, b[index], `${path}[${name(item)}]`)).find(Boolean);
  }
  if (spark && ours && typeof spark === "object" && !Array.isArray(spark))
    return Object.keys(spark)
      .map((key) => difference(spark[key], ours[key], `${path}.${key}`))
      .find(Boolean);
  return spark === ours ? undefined : `${path}: Spark has ${JSON.stringify(spark)}, got ${JSON.stringify(ours)}`;
}
