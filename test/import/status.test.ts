// What the status keeps of a log so that things can be named as their user knows them.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { description, failure } from "../../src/io/event-log/labels.ts";
import { loadImage } from "../../src/io/load.ts";
import { AppStatus } from "../../src/status/app-status.ts";
import { ROOT, workspace } from "../support/cli.ts";
import { asLog, eventsIn, load, loadEvents, logOf } from "./recordings.ts";

async function statusOf(source, moment = { kind: "end" }) {
  const image = await loadImage({ source, moment, headers: [], timeoutMs: 1000 });
  return new AppStatus(image.history.status);
}

const statusAfter = (events) => statusOf(workspace({ log: asLog(events) }).path("log"));
const application = (name) => join(ROOT, "test", "accuracy", "tuned", name, "default.zstd");
const ofKind = (events, kind) => events.filter(({ Event }) => Event === `SparkListener${kind}`);

test("jobs, queries, stages and RDDs keep their call sites and scopes", async () => {
  const { jobs, sql, stages } = await statusOf(application("etl_join"));
  const callSite = "collect at /data/etl_join.py:20";
  expect(jobs.byId.get(1).labels).toEqual({
    callSite,
    description: null,
    group: null,
    sqlExecution: 2,
    byLibrary: false,
  });
  expect(jobs.byId.get(0).labels).toMatchObject({ callSite: expect.stringMatching(/^parquet at/), sqlExecution: null });
  expect(sql.byId.get(2)).toMatchObject({ rootId: 2, description: callSite, error: null });
  expect(stages.attempts[1].name).toBe(callSite);
  expect(stages.rdds.get(2)).toMatchObject({ callSite, scope: "Scan parquet", tableName: null });
});

test("descriptions are kept, and a nested query knows its root", async () => {
  const { jobs } = await statusOf(application("monthly_exports"));
  expect(Array.from(jobs.byId.values(), ({ labels }) => labels.description)).toContain("export month 2");
  const { sql } = await statusOf(application("stream_batches"));
  const nested = [...sql.byId.values()].find(({ id, rootId }) => id !== rootId);
  expect(sql.byId.get(nested.rootId).description).toMatch(/runId = .* batch = 0$/);
});

test("a table's name, a job's group and the reasons of failures are kept", async () => {
  const events = await eventsIn("shuffle");
  const [[start], [stage], [end]] = ["JobStart", "StageCompleted", "JobEnd"].map((kind) => ofKind(events, kind));
  const [cached] = start["Stage Infos"][0]["RDD Info"];
  cached.Name = "In-memory table orders";
  start.Properties = { "spark.jobGroup.id": "nightly" };
  stage["Stage Info"]["Failure Reason"] = "No route to jdbc:mysql://ann:hunter2@db/shop\n\tat Somewhere";
  end["Job Result"] = { Result: "JobFailed", Exception: { Message: "Job 0 cancelled" } };
  const { jobs, stages } = await statusAfter(events);
  expect(stages.plans[0].rddInfos.find(({ id }) => id === cached["RDD ID"]).tableName).toBe("orders");
  expect(jobs.byId.get(0)).toMatchObject({ labels: { group: "nightly" }, summary: { error: "Job 0 cancelled" } });
  expect(stages.attempts[0].failureReason).toBe("No route to jdbc:mysql://…@db/shop");
});

describe("texts", () => {
  const LOST =
    "Job aborted: Task 0 failed 4 times, most recent failure: Lost task 0.3 in stage 1.0 (TID 7) (h executor 1)";

  test.each([
    [`${LOST}: java.io.IOException: full\n\tat A`, "java.io.IOException: full"],
    [
      `${LOST}: PythonException: Traceback (most recent call last):\n  File "a.py"\nValueError: 'x'\n\tat A`,
      "ValueError: 'x'",
    ],
  ])("a failure keeps its cause: %#", (message, cause) => {
    expect(failure(message)).toBe(`Job aborted: Task 0 failed 4 times: ${cause}`);
  });

  test.each(["OPTIONS (user 'ann',\n password 'hunter 2')", `OPTIONS ("token" = "hunter 2")`, "secret=hunter2"])(
    "a description keeps no secret: %j",
    (text) => expect(description(text)).not.toMatch(/hunter|2/),
  );

  test("they are short", () => expect(description("SELECT a, ".repeat(1e5))).toHaveLength(200));
});

test("a stage's totals are those of its tasks that have ended by the moment", async () => {
  const totalsAt = async (moment) => (await statusOf(application("etl_join"), moment)).stages.attempts.at(-1).totals;
  expect(await totalsAt({ kind: "end" })).toMatchObject({
    tasks: 3,
    taskTimeMs: 3083 + 3206 + 661,
    longestTaskMs: 3206,
    shuffleBytesRead: 410_678 + 48_770_312,
  });
  expect(await totalsAt({ kind: "time", ms: 33_700 })).toMatchObject({ tasks: 1, taskTimeMs: 3083 });
});

describe("events that come twice or late change nothing", () => {
  const shown = async (events) => {
    const { cluster } = await loadEvents(events);
    return [cluster.run("jobs").jobs, cluster.run("timeline").tasks.map(({ task, status }) => [task, status])];
  };

  test.each([
    ["JobStart", "JobEnd"],
    ["TaskStart", "TaskStart"],
    ["TaskStart", "TaskEnd"],
    ["TaskEnd", "TaskEnd"],
  ])("a %s after the first %s", async (kind, after) => {
    const events = await eventsIn("shuffle");
    const [end] = ofKind(events, after);
    const again = ofKind(events, kind).find((it) => it["Task Info"]?.["Task ID"] === end["Task Info"]?.["Task ID"]);
    expect(await shown(events.toSpliced(events.indexOf(end) + 1, 0, again))).toEqual(await shown(events));
  });
});

test("the driver at 0s is the logged one", async () => {
  const driverAt = async (moment) =>
    (await load(logOf("default-tight-memory"), `--at ${moment}`)).result.executors.find(
      (it) => it.executor === "driver",
    );
  const { host, port, maxMemory } = await driverAt("end");
  expect(await driverAt("0s")).toMatchObject({ host, port, maxMemory });
});
