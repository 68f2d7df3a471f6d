import { describe, expect, test } from "vitest";
import { workspace } from "../support/cli.ts";
import { failureOf } from "../support/cluster.ts";
import { eventsIn, expected, load, loadEvents, logOf, NAMES } from "./recordings.ts";

describe.each(NAMES.filter((name) => expected(name).whatIf))("%s", (name) => {
  test.each(expected(name).whatIf)("replay is within 10% of Spark at $storageMemory bytes", async (run) => {
    const counts = [run.recomputedPartitions, run.repeat];
    const [low, high] = [Math.min(...counts), Math.max(...counts)];
    const { recomputedPartitions } = (await load(logOf(name))).cluster.run(`replay --memory ${run.storageMemory}`);
    expect(recomputedPartitions).toBeGreaterThanOrEqual(low - Math.max(2, low / 10));
    expect(recomputedPartitions).toBeLessThanOrEqual(high + Math.max(2, high / 10));
  });

  test("replay is clean at fit's answer, which is above every size at which Spark recomputed", async () => {
    const { cluster } = await load(logOf(name));
    const { memory, margin, executorMemory, setting, curve, executors } = cluster.run("fit");
    const clean = { recomputedPartitions: 0, spilledBlocks: 0 };
    expect(cluster.run(`replay --memory ${memory}`)).toMatchObject(clean);
    expect(cluster.run(`replay --executor-memory ${executorMemory}`)).toMatchObject(clean);
    for (const run of expected(name).whatIf) expect(memory).toBeGreaterThan(run.storageMemory);
    // On several executors it also allows for a placement that these runs need not have.
    const tooLittle = Math.floor((memory - margin) * (executors === 1 ? 0.98 : 0.85));
    expect(cluster.run(`replay --memory ${tooLittle}`).recomputedPartitions).toBeGreaterThan(0);
    expect(setting).toBeNull();
    expect(curve.at(-1)).toEqual({ memory, ...clean });
  });
});

test("another level spills instead, and more executors need less each", async () => {
  const { cluster } = await load(logOf("whatif-regression"));
  const before = cluster.run("state");
  const spilling = cluster.run("replay --memory 32m --level MEMORY_AND_DISK");
  expect(spilling.recomputedPartitions).toBe(0);
  expect(spilling.spilledBlocks).toBeGreaterThan(0);
  expect(cluster.run("fit --executors 4").memory).toBeLessThan(Number(cluster.run("fit").memory) / 2);
  expect(cluster.run("state")).toEqual(before);
});

test("replay repeats the logged losses unless told not to, and compares itself with the log", async () => {
  const { cluster } = await load(logOf("replicated-executor-crash"));
  const { recomputedPartitions, fidelity } = cluster.run("replay");
  expect(recomputedPartitions).toBeGreaterThan(0);
  expect(fidelity).toMatchObject({ logged: 2, replayed: recomputedPartitions });
  expect(cluster.run("replay --no-losses").recomputedPartitions).toBe(0);
});

test("replay runs as many tasks as the log when adaptive execution makes jobs of map stages", async () => {
  const { cluster } = await load(logOf("default-dataframe-parquet"));
  const ended = (await eventsIn("default-dataframe-parquet")).filter(({ Event }) => Event === "SparkListenerTaskEnd");
  expect(cluster.run("replay").tasks).toBe(ended.length);
});

test.each([
  ["Executor killed by driver.", true],
  ["Command exited with code 137", false],
])("an idle executor that goes in a job with %j is spared its tasks: %s", async (reason, spared) => {
  const events = await eventsIn("default-rdd-chained");
  const indexOf = (name) => events.findIndex(({ Event }) => Event === `SparkListener${name}`);
  const added = events.findLast(({ Event }) => Event === "SparkListenerBlockManagerAdded");
  const idle = { ...added, "Block Manager ID": { "Executor ID": "idle", Host: "spare", Port: 1 } };
  const removed = { Event: "SparkListenerExecutorRemoved", "Executor ID": "idle", "Removed Reason": reason };
  const logged = (await loadEvents(events)).cluster.run("replay").tasks;
  events.splice(indexOf("JobStart") + 1, 0, { ...removed, Timestamp: events[indexOf("JobStart")]["Submission Time"] });
  events.splice(indexOf("JobStart"), 0, idle);
  expect((await loadEvents(events)).cluster.run("replay").tasks === logged).toBe(spared);
});

test("a log from before unified memory is imported, but not replayed", async () => {
  const events = await eventsIn("shuffle");
  events[0]["Spark Version"] = "1.5.2";
  const { cluster } = await loadEvents(events);
  for (const command of ["replay", "fit"]) expect(failureOf(cluster, command).message).toContain("declines");
});

test("fit draws both curves, and says what it leaves out", () => {
  const space = workspace();
  space.ok(["import", logOf("default-tight-memory")]);
  expect(space.ok("fit")).toMatch(/Recomputed.*Spilled.*█.*Set: spark.executor.memory \d+m.*leaves out/s);
});

test("in local mode, fit names the driver's memory", async () => {
  const events = await eventsIn("whatif-regression");
  const local = JSON.stringify(events).replaceAll('"Executor ID":"0"', '"Executor ID":"driver"');
  const { cluster } = await loadEvents(JSON.parse(local));
  cluster.run("set spark.memory.fraction 0.01");
  expect(cluster.run("fit").setting).toMatch(/^spark.driver.memory \d+m$/);
  expect(cluster.run("fit --executors 2").setting).toMatch(/^spark.executor.memory \d+m$/);
});
