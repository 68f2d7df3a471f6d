// What the views say of an imported application.
import { expect, test } from "vitest";
import { eventsIn, load, loadEvents, logOf } from "./recordings.ts";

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
