// Measures the table of imported blocks in docs/spark.md, and fails if the page says otherwise.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/cli.ts";
import { copies, eventsIn, expected, loadEvents, NAMES, placeOf, trueCopies, withoutUpdates } from "./recordings.ts";

const page = readFileSync(join(ROOT, "docs", "spark.md"), "utf8");
const [withUpdates, without] = [true, false].map((logged) =>
  NAMES.filter((name) => expected(name).blockUpdatesLogged === logged),
);

test.each([
  ["With block updates", withUpdates, (events) => events],
  ["With Spark's defaults", without, (events) => events],
  ["With their block updates taken out", withUpdates, withoutUpdates],
])("the manual's figures for logs: %s", async (label, names, edit) => {
  const measured = { logs: names.length, copies: 0, placed: 0, exact: 0, invented: 0 };
  for (const name of names) {
    const found = copies((await loadEvents(edit(await eventsIn(name)))).cluster);
    const truth = trueCopies(name);
    const placed = found.filter((copy) => truth.map(placeOf).includes(placeOf(copy))).length;
    measured.copies += truth.length;
    measured.placed += placed;
    measured.exact += found.filter((copy) => truth.includes(copy)).length;
    measured.invented += found.length - placed;
  }
  const row = page.split("\n").find((line) => line.startsWith(`| ${label} `));
  expect(row.match(/\d+/g).map(Number)).toEqual(Object.values(measured));
});
