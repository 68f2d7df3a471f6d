// The skimmer stands in for JSON.parse, so the two must give the same events and refuse the same lines.
import fc from "fast-check";
import { expect, test } from "vitest";
import { readEvent } from "../../src/io/event-log/json.ts";
import { Skimmer, WANTED_FIELDS } from "../../src/io/event-log/skim.ts";
import { workspace } from "../support/cli.ts";
import { errorOf, NAMES, textOf } from "./recordings.ts";

const isFrequent = (line) => /^\{"Event":"SparkListener(TaskStart|TaskEnd|BlockUpdated)"/.test(line);
const logs = await Promise.all(NAMES.map(async (name) => (await textOf(name)).split("\n").slice(0, -1)));
const frequent = logs.map((lines) => lines.filter(isFrequent));

function eventIn(json) {
  try {
    return readEvent(json, (timestamp) => timestamp);
  } catch (error) {
    return error.message;
  }
}

function taught(lines) {
  const skimmer = new Skimmer();
  for (const line of lines)
    for (let times = 0; times < 20 && !skimmer.read(line); times++) skimmer.learn(line, JSON.parse(line));
  return skimmer;
}

test("it reads nearly all frequent events of the recordings, as JSON.parse does", () => {
  let skimmed = 0;
  for (const lines of frequent) {
    const skimmer = taught(lines);
    for (const line of lines) {
      const json = skimmer.read(line);
      if (json === undefined) continue;
      skimmed++;
      expect(eventIn(json)).toEqual(eventIn(JSON.parse(line)));
    }
  }
  expect(skimmed).toBeGreaterThan(0.95 * frequent.flat().length);
});

test("the readers look at no field that it leaves out", () => {
  const looked = new Set();
  const watched = (value) =>
    typeof value !== "object" || value === null
      ? value
      : new Proxy(value, {
          get(target, field) {
            if (!Array.isArray(target)) looked.add(field);
            return watched(target[field]);
          },
        });
  for (const line of frequent.flat()) eventIn(watched(JSON.parse(line)));
  expect(looked).toContain("Bytes Read");
  expect([...looked].filter((field) => !WANTED_FIELDS.has(field))).toEqual([]);
});

const sqlTask = frequent.flat().find((line) => line.includes('"Name":"data size"'));

test.each([
  "data size total (min, med, max)",
  "peak memory",
  "sort time",
  "time in aggregation build",
  "peakExecutionMemory",
  "internal.metrics.peakExecutionMemory",
])("it keeps the accumulable %s", (name) => {
  const event = JSON.parse(sqlTask);
  event["Task Metrics"] = {};
  const lineWith = (Name) => {
    event["Task Info"].Accumulables = [{ ID: 1, Name, Update: "9000000", Value: "9000000" }];
    return JSON.stringify(event);
  };
  const skimmer = taught([lineWith("other")]);
  const skimmed = eventIn(skimmer.read(lineWith(name)));
  expect(skimmed).toEqual(eventIn(JSON.parse(lineWith(name))));
  expect(skimmed).not.toEqual(eventIn(JSON.parse(lineWith("other"))));
});

test("a changed line that it accepts is JSON, and says what JSON.parse finds in it", () => {
  const lines = [
    sqlTask,
    ...["TaskStart", "BlockUpdated"].map((kind) => frequent.flat().find((line) => line.includes(kind))),
  ];
  const skimmer = taught(lines);
  const insertion = fc.constantFrom("", ...'0179-.e"\\,:{}[] \t\0xé'.split(""));
  let accepted = 0;
  fc.assert(
    fc.property(fc.constantFrom(...lines), fc.nat(), fc.nat(2), insertion, (line, place, removed, inserted) => {
      const at = place % line.length;
      const changed = line.slice(0, at) + inserted + line.slice(at + removed);
      const json = skimmer.read(changed);
      if (json === undefined) return;
      accepted++;
      expect(eventIn(json)).toEqual(eventIn(JSON.parse(changed)));
    }),
    { numRuns: 20_000 },
  );
  expect(accepted).toBeGreaterThan(500);
});

test("damage in a field that nothing reads is reported with its line", async () => {
  const lines = [...logs.find((each) => each.includes(sqlTask)).slice(0, 10), ...Array(100).fill(sqlTask)];
  lines[90] = sqlTask.replace('"JVM GC Time":', '"JVM GC Time":0');
  expect(await errorOf(workspace({ log: `${lines.join("\n")}\n` }).path("log"))).toContain("line 91:");
});
