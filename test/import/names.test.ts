// Jobs, stages and RDDs go by the names that their user knows.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { queryOutlineIn } from "../../src/io/event-log/labels.ts";
import { readCallSite } from "../../src/protocol/place.ts";
import { ROOT } from "../support/cli.ts";
import { clusterAfter, failureOf } from "../support/cluster.ts";
import { eventsIn, load, loadEvents, logOf } from "./recordings.ts";

const program = async (name) =>
  (await load(join(ROOT, "test", "accuracy", "tuned", name, "default.zstd"), "--at peak")).cluster;

test.each([
  ["collect at /jobs/etl.py:20", { operation: "collect", line: "etl.py:20" }],
  ["count at C:\\jobs\\my etl.py:3", { operation: "count", line: "my etl.py:3" }],
  ["count at NativeMethodAccessorImpl.java:0", { operation: "count", line: null }],
  ["$anonfun$withThreadLocalCaptured$2 at CompletableFuture.java:1768", { operation: null, line: null }],
  ["look at this", undefined],
])("the call site %s", (text, site) => expect(readCallSite(text)).toEqual(site));

test.each([
  [
    "*(1) Project [a#1]\n+- FileScan parquet [a#1] Location: InMemoryFileIndex(1 paths)[s3a://b/web/], X",
    null,
    ["web"],
  ],
  [
    "*(5) SortMergeJoin [a#1]\n:- FileScan orc spark_catalog.db.x[a#1]\n+- Scan hive db.y [a#2]",
    "join",
    ["db.x", "db.y"],
  ],
])("the plan %s", (plan, operator, sources) => expect(queryOutlineIn(plan)).toEqual({ operator, sources }));

describe("on a log", () => {
  test("a cached DataFrame is named by what it reads and by its first action", async () => {
    const { rdds } = (await program("two_caches")).run("rdds");
    expect(rdds.map(({ where }) => where)).toEqual([
      "scan of web, first used by collect at two_caches.py:17",
      "scan of shop, first used by collect at two_caches.py:17",
    ]);
  });

  test("a job that starts on one of Spark's threads is named by its query", async () => {
    const { jobs } = (await program("mistakes")).run("jobs");
    expect([jobs[1].where, jobs[4].where]).toEqual(["count", "collect at mistakes.py:16"]);
  });

  test("a job's description and failure are kept", async () => {
    const events = await eventsIn("shuffle");
    const of = (type) => events.find((event) => event.Event === type && event["Job ID"] === 1);
    of("SparkListenerJobStart").Properties["spark.job.description"] = "load orders";
    of("SparkListenerJobEnd")["Job Result"] = { Result: "JobFailed", Exception: { Message: "No space left" } };
    const { summary } = (await loadEvents(events)).cluster.run("why job:1");
    expect(summary[0]).toMatch(/^Job 1 \("load orders".*failed after 631ms: No space left\.$/);
  });

  test("stages add up their tasks", async () => {
    const { cluster } = await load(logOf("shuffle"));
    const { tasks } = cluster.run("timeline 0");
    const { stages } = cluster.run("stages 0");
    const timeIn = (id) =>
      tasks.filter(({ stage }) => stage === `${id}.0`).reduce((sum, task) => sum + task.endMs - task.startMs, 0);
    expect(stages).toMatchObject([
      { stage: 0, tasks: 6, status: "COMPLETE", taskTimeMs: timeIn(0) },
      { stage: 1, tasks: 5, shuffleBytesRead: stages[0].shuffleBytesWritten, taskTimeMs: timeIn(1) },
    ]);
  });
});

describe("on a scripted application", () => {
  const start = [
    "register-executor e1 --memory 5m",
    "create-rdd 1 --partitions 3 --size 2m --task-time 1s,4s,1s",
    "persist 1",
    "create-rdd 2 --shuffle 1 --partitions 1 --size 1k --task-time 1s",
    "run-job 2",
  ];

  test("why job:N finds the slowest stage", () => {
    expect(clusterAfter(...start).run("why job:0")).toMatchObject({
      slowestStage: 0,
      idleMs: 0,
      stages: [{ durationMs: 6000, longestTaskMs: 4000 }, { durationMs: 1000 }],
    });
  });

  test("why job:N counts the time with no executor, and names the lost one", () => {
    const lines = ["run-job 1 --no-wait", "kill-executor e1", "advance 7s", "register-executor e2", "wait"];
    const account = clusterAfter(...start, ...lines).run("why job:1");
    expect(account).toMatchObject({ idleMs: 7000, lostExecutors: [{ executor: "e1" }] });
  });

  test("why rdd:N gives the cause of its recomputation", () => {
    expect(clusterAfter(...start, "run-job 1").run("why rdd:1")).toMatchObject({
      cachedPartitions: 2,
      holders: ["e1"],
      jobs: [0, 1],
      recomputed: [{ cause: "refused", partitions: 1 }],
    });
  });

  test.each(["why job:7", "why rdd:7", "stages 7"])("%s is not found", (line) => {
    expect(failureOf(clusterAfter(...start), line).code).toBe("not-found");
  });
});
