// A log and an emulated driver fold into the same status.
import { describe, expect, test } from "vitest";
import { AppStatus, emptyStatus } from "../../src/status/app-status.ts";
import { clusterAfter, MiB } from "../support/cluster.ts";
import { madeUpLog, rdd } from "./made-up-log.ts";
import { eventsIn, load, loadEvents, logOf } from "./recordings.ts";

const isStart = ({ Event }) => Event === "SparkListenerTaskStart";
const isEnd = ({ Event }) => Event === "SparkListenerTaskEnd";
const idsOf = (events) => events.map((event) => event["Task Info"]["Task ID"]);

describe("an imported history", () => {
  test("has the tasks that were still running when the log broke off", async () => {
    const events = await eventsIn("in-progress-rolling");
    const ended = new Set(idsOf(events.filter(isEnd)));
    const running = idsOf(events.filter(isStart)).filter((id) => !ended.has(id));
    const { tasks } = (await loadEvents(events)).cluster.run("timeline");
    expect(running).toHaveLength(2);
    expect(tasks.filter(({ status }) => status === "RUNNING").map(({ task }) => task)).toEqual(running);
  });

  test("stops at its moment, with a job and its tasks as they then stood", async () => {
    const whole = (await load(logOf("shuffle"))).cluster;
    const { submittedMs, durationMs } = whole.run("jobs").jobs[1];
    const at = submittedMs + Math.floor(durationMs / 2);
    const started = whole.run("timeline").tasks.filter(({ startMs }) => startMs <= at);
    const { cluster } = await load(logOf("shuffle"), `--at ${at}ms`);
    const then = (task) => (task.endMs > at ? { ...task, endMs: null, status: "RUNNING" } : task);
    expect(cluster.run("timeline").tasks).toEqual(started.map(then));
    expect(cluster.run("jobs").jobs).toMatchObject([
      { status: "SUCCEEDED" },
      { status: "RUNNING", durationMs: 0, tasks: started.filter(({ job }) => job === 1).length },
    ]);
  });

  test("is the same when the log has no starts of tasks", async () => {
    const events = await eventsIn("shuffle");
    const answers = async (kept) => {
      const { cluster } = await loadEvents(kept);
      return [cluster.run("jobs"), cluster.run("timeline").tasks.sort((a, b) => a.task - b.task)];
    };
    expect(await answers(events.filter((event) => !isStart(event)))).toEqual(await answers(events));
  });

  test("is the same when the starts of tasks have lost their fields", async () => {
    const events = await eventsIn("shuffle");
    const emptied = events.map((event) => (isStart(event) ? { Event: event.Event } : event));
    expect((await loadEvents(emptied)).cluster.run("jobs")).toEqual((await loadEvents(events)).cluster.run("jobs"));
  });

  test("is refused when another follows it in the same file", async () => {
    const events = await eventsIn("shuffle");
    await expect(loadEvents([...events, ...events])).rejects.toThrow("holds several logs");
  });

  test("keeps every task, and goes on with the jobs that are run after it", async () => {
    const log = madeUpLog();
    log.job(rdd(0, { partitions: 7000, level: "NONE" }), ...Array.from({ length: 7000 }, () => ({})));
    const { cluster } = await log.load();
    cluster.run("create-rdd 1 --partitions 1 --size 1k");
    expect(cluster.run("run-job 1")).toMatchObject({ job: 1, tasks: 1 });
    const { tasks, olderTasksDropped } = cluster.run("timeline");
    expect([tasks.length, olderTasksDropped]).toEqual([7001, 0]);
    expect(tasks.at(-1)).toMatchObject({ task: 7000, job: 1, stage: "1.0" });
  });

  test("takes a product of two partitions by two for what it is, and not for a union", async () => {
    const log = madeUpLog();
    const sides = [0, 1].map((id) => rdd(id, { partitions: 2 }));
    log.job(rdd(2, { from: sides, partitions: 4, level: "NONE", name: "CartesianRDD" }), {}, {}, {}, {});
    const { cluster } = await log.load();
    cluster.run("register-executor e1 --memory 100m");
    const { computed, read } = cluster.run("run-job 2");
    expect(computed).toEqual([{ rdd: 2, partitions: 4 }]);
    expect(read.map(({ memory, remote }) => memory + remote)).toEqual([4, 4]);
  });
});

describe("an emulated history", () => {
  test("keeps the latest jobs and tasks", () => {
    const cluster = clusterAfter("register-executor e1", `create-rdd 1 --partitions 7 --size ${MiB}`);
    for (let job = 0; job < 1010; job++) cluster.run("run-job 1");
    const { jobs } = cluster.run("jobs");
    const { tasks, olderTasksDropped } = cluster.run("timeline");
    expect([jobs.length, jobs[0].job]).toEqual([1000, 10]);
    expect(tasks.length).toBeGreaterThanOrEqual(5000);
    expect(tasks.length).toBeLessThanOrEqual(6000);
    expect(tasks[0].task).toBe(olderTasksDropped);
    expect(tasks.every(({ status }) => status === "FINISHED")).toBe(true);
  });

  test("keeps few of the executors that have gone, and no block update", () => {
    const status = new AppStatus(emptyStatus());
    for (let time = 0; time < 1000; time++) {
      const executorId = String(time);
      status.take({
        type: "BlockManagerAdded",
        time,
        executorId,
        host: "h",
        port: 1,
        maxOnHeapMem: 1,
        maxOffHeapMem: 0,
      });
      status.take({ type: "BlockUpdated", time, executorId, block: "rdd_0_0" });
      status.take({ type: "ExecutorRemoved", time, executorId, reason: "lost" });
    }
    expect(status.executors.all().length).toBeLessThanOrEqual(120);
    expect(status.executors.all().at(-1)).toMatchObject({ id: "999", removeReason: "lost" });
    expect(status.blocks.hasUpdates).toBe(false);
  });
});
