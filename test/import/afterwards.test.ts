// What the views say of an imported application.
import { expect, test } from "vitest";
import { workspace } from "../support/cli.ts";
import { MiB } from "../support/cluster.ts";
import { madeUpLog, rdd } from "./made-up-log.ts";
import { asLog, eventsIn, load, loadEvents, logOf } from "./recordings.ts";

const CRASH = logOf("replicated-executor-crash");

test("events and why give the logged times", async () => {
  const { cluster } = await load(CRASH);
  const life = cluster.run("why 1").history.map(({ event, time }) => [event.replace("SparkListener", ""), time]);
  const [[, addedMs]] = life;
  expect(life).toEqual([
    ["ExecutorAdded", addedMs],
    ["BlockManagerAdded", addedMs],
    ["ExecutorRemoved", 5808],
    ["BlockManagerRemoved", 5808],
  ]);
  expect(addedMs).toBeLessThan(5808);
  const times = cluster.run("events").events.map(({ time }) => time);
  expect(times).toEqual(times.toSorted((a, b) => a - b));
  expect(times.at(-1)).toBeLessThan(10_000);
});

test("an application is listed as ended at its end, and as running before", async () => {
  const stateAt = async (moment) => (await load(CRASH, `--at ${moment}`)).cluster.run("apps").apps[0].state;
  expect([await stateAt("job:1"), await stateAt("end")]).toEqual(["RUNNING", "FINISHED"]);
});

test("gaps in a log's ids are not taken for jobs and tasks that are no longer kept", async () => {
  const events = await eventsIn("shuffle");
  for (const event of events) {
    if ("Job ID" in event) event["Job ID"] *= 3;
    if ("Task Info" in event) event["Task Info"]["Task ID"] *= 2;
  }
  const { cluster, result } = await loadEvents(events);
  expect(result.jobs).toBe(4);
  expect(cluster.run("timeline 9")).toMatchObject({ olderTasksDropped: 0, tasks: { length: 4 } });
  expect(() => cluster.run("timeline 1")).toThrow("job");
});

test("the summary counts the executors that had gone, and names a failed job", async () => {
  const events = await eventsIn("replicated-executor-crash");
  const end = events.find(({ Event }) => Event === "SparkListenerJobEnd");
  end["Job Result"] = { Result: "JobFailed", Exception: { Message: "No space left" } };
  const shown = workspace({ log: asLog(events) }).ok("import log");
  expect(shown).toContain("3 executors (and 1 that had gone)");
  expect(shown).toMatch(/Job 0 .*failed: No space left/);
});

test("with off-heap memory on, the peak of Spark 3's SQL operators is not taken from the heap", async () => {
  async function spilled(offHeap) {
    const settings = { "spark.memory.offHeap.enabled": String(offHeap), "spark.memory.offHeap.size": "1g" };
    const log = madeUpLog({ settings });
    log.job(rdd(1, { level: "NONE" }), { execution: 500 * MiB });
    const end = log.events.find(({ Event }) => Event === "SparkListenerTaskEnd");
    delete end["Task Metrics"]["Peak On Heap Execution Memory"];
    end["Task Info"].Accumulables = [{ Name: "peak memory", Update: String(500 * MiB) }];
    return (await log.load()).cluster.run("replay").taskSpillBytes > 0;
  }
  expect([await spilled(false), await spilled(true)]).toEqual([true, false]);
});
