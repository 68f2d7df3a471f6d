// Holds `fit` to what it promises on real programs, and the table in docs/spark.md to what is measured.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { createCluster } from "../../src/session/library.ts";
import { ROOT } from "../support/cli.ts";
import { measure, summarize } from "./measure.mjs";

const page = readFileSync(join(ROOT, "docs", "spark.md"), "utf8").split("\n");
const header = page.findIndex((line) => /^\| Sizing +\| Tuned/.test(line));
const rows = page.slice(header + 2, page.indexOf("", header)).map((line) => line.split("|"));

test.each([
  ["tuned", 2],
  ["held-out", 3],
])("%s programs", async (set, column) => {
  const figures = summarize(await measure(createCluster, join(import.meta.dirname, set)));
  expect(figures).toMatchObject({ tooLow: 0, tightTooLow: 0, tightUnknown: 0 });
  expect(figures.medianExcessPercent).toBeLessThanOrEqual(15);
  expect(figures.unknown).toBeLessThanOrEqual(0.15 * figures.programs);
  expect(rows.flatMap((cells) => cells[column].match(/\d+/g).map(Number))).toEqual(Object.values(figures));
});
