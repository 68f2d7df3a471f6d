// What advise makes of logs.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createCluster } from "../../src/session/library.ts";
import { score } from "../accuracy/advice/score.mjs";
import { CRASHED, madeUpLog, rdd } from "../import/made-up-log.ts";
import { load, loadEvents } from "../import/recordings.ts";
import { ROOT } from "../support/cli.ts";
import { MiB } from "../support/cluster.ts";

const NIGHTLY = join(ROOT, "examples", "logs", "nightly");
const findingsOf = async (loading) => (await loading).cluster.run("advise").findings;
const file = rdd(0, { name: "HadoopRDD", level: "NONE" });

test.each(["tuned", "first", "held-out"])(
  "the programs in %s have their planted mistakes, and no others",
  async (set) => {
    const programs = await score(createCluster, join(ROOT, "test", "accuracy", "advice", set));
    expect(programs.length).toBeGreaterThan(6);
    expect(programs.filter(({ missed, falseAlarms }) => missed.length + falseAlarms.length > 0)).toEqual([]);
  },
);

test("a repeated join is named by its tables and its actions' lines", async () => {
  const [first] = await findingsOf(load(NIGHTLY));
  expect(first).toMatchObject({ kind: "missing-cache", rdd: null, isUpperBound: true });
  expect(first.where).toBe("the join of orders, users; collect at nightly.py:16, :17, :18");
});

test("an import that stops early says nothing of caches that later jobs may read", async () => {
  const { findings, notes } = (await load(NIGHTLY, "--at job:6")).cluster.run("advise");
  expect(findings).toEqual([]);
  expect(notes[0]).toContain("Caching was not looked at");
});

describe("a cache that one job uses", () => {
  function usedOnce() {
    const log = madeUpLog();
    log.job(rdd(1, { from: [file] }), { read: MiB });
    return log;
  }

  test("has no size in a default log", async () => {
    expect(await findingsOf(usedOnce().load())).toMatchObject([{ kind: "unused-cache", rdd: 1, savesBytes: null }]);
  });

  test("may yet be read, if the log has no end", async () => {
    expect(await findingsOf(loadEvents(usedOnce().events))).toEqual([]);
  });

  test("is not the user's, if MLlib made it", async () => {
    const log = usedOnce();
    const [stage] = log.events.find((event) => event["Stage Infos"])["Stage Infos"];
    stage.Details =
      "org.apache.spark.rdd.RDD.count(RDD.scala:1)\norg.apache.spark.ml.clustering.KMeans.fit(KMeans.scala:2)";
    expect(await findingsOf(log.load())).toEqual([]);
  });
});

test.each([
  ["count", [{ kind: "missing-cache", rdd: 1, savesMs: 1000, isUpperBound: true }]],
  ["sortByKey", []],
])("maps that a %s and a later job both run", async (action, findings) => {
  const log = madeUpLog();
  const maps = rdd(1, { from: [file], level: "NONE", name: "PythonRDD" });
  log.job({ ...maps, action }, { read: MiB });
  log.job(maps, { read: MiB });
  expect(await findingsOf(log.load())).toMatchObject(findings);
});

test.each([
  [400, []],
  [5000, [{ kind: "missing-cache", rdd: 0, isFused: true }]],
])("three Python passes over a file, of %i ms each", async (ms, findings) => {
  const log = madeUpLog();
  for (const id of [1, 2, 3]) log.job(rdd(id, { from: [file], level: "NONE", name: "PythonRDD" }), { read: MiB, ms });
  expect(await findingsOf(log.load())).toMatchObject(findings);
});

test("a lost executor costs what was computed again", async () => {
  const log = madeUpLog({ executors: 2 });
  const source = rdd(0, { name: "HadoopRDD", level: "NONE", partitions: 2 });
  const table = rdd(1, { from: [source], partitions: 2 });
  const computes = { read: MiB + 3, ms: 30_000 };
  log.job(table, computes, { ...computes, on: 1 });
  log.lose(1, CRASHED);
  log.job(table, { read: 2 * MiB, ms: 100 }, computes);
  const found = (await findingsOf(log.load())).find(({ kind }) => kind === "executor-losses");
  expect(found).toMatchObject({ executors: ["1"], reason: CRASHED, savesMs: 30_000 });
});
