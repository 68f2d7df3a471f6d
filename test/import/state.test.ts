import { describe, expect, test } from "vitest";
import { workspace } from "../support/cli.ts";
import { failureOf, problems } from "../support/cluster.ts";
import {
  asLog,
  copies,
  eventsIn,
  expected,
  folderOf,
  load,
  loadEvents,
  logOf,
  NAMES,
  placeOf,
  trueCopies,
  withoutUpdates,
  withSettings,
} from "./recordings.ts";

const CRASH = "replicated-executor-crash";

test.each(NAMES.filter((name) => expected(name).blockUpdatesLogged))("%s is exactly the driver's", async (name) => {
  const { cluster, result } = await load(logOf(name));
  const { executors, spark } = expected(name);
  expect(result).toMatchObject({ evidence: "observed", sparkVersion: spark });
  expect(copies(cluster)).toEqual(trueCopies(name));
  const rows = cluster.run("executors").executors;
  expect(rows).toHaveLength(Object.keys(executors).length);
  for (const row of rows) {
    const { host, maxMemory, remainingMemory } = executors[row.executor];
    expect(row).toMatchObject({ host, maxMemory, remainingMemory });
  }
});

test("a task that ends after its job still counts", async () => {
  const events = await eventsIn(CRASH);
  const first = events.find(({ Event }) => Event === "SparkListenerTaskEnd");
  const late = { ...first, "Task Info": { ...first["Task Info"], "Task ID": 1000 } };
  const { tasks } = (await loadEvents(events)).result;
  expect((await loadEvents(events.toSpliced(-1, 0, late))).result.tasks).toBe(tasks + 1);
});

describe("without block updates", () => {
  test("at least 90% of blocks are right, and at most 4% invented", async () => {
    let [all, right, invented] = [0, 0, 0];
    for (const name of NAMES.filter((each) => !expected(each).blockUpdatesLogged)) {
      const { cluster, result } = await load(logOf(name));
      const [found, truth] = [copies(cluster), trueCopies(name)];
      all += truth.length;
      right += truth.filter((copy) => found.includes(copy)).length;
      invented += found.filter((copy) => !truth.map(placeOf).includes(placeOf(copy))).length;
      expect(new Set(cluster.run("blocks").blocks.map(({ evidence }) => evidence))).toEqual(new Set(["inferred"]));
      expect(result.notes.join()).toContain("spark.eventLog.logBlockUpdates.enabled");
    }
    expect(right / all).toBeGreaterThanOrEqual(0.9);
    expect(invented / all).toBeLessThanOrEqual(0.04);
  });

  test("a cartesian product's bytes are not taken for sizes", async () => {
    const events = await eventsIn("default-rdd-uneven");
    const before = (await loadEvents(events)).result;
    const [Job, Stage, Task] = ["JobStart", "StageSubmitted", "TaskEnd"].map((type) =>
      events.find(({ Event }) => Event === `SparkListener${type}`),
    );
    const [cached] = Stage["Stage Info"]["RDD Info"];
    const [id, count] = [cached["RDD ID"], cached["Number of Partitions"]];
    const product = { "RDD ID": 90, Name: "CartesianRDD", "Parent IDs": [id, id], "Number of Partitions": count ** 2 };
    const info = { "Stage ID": 90, "Number of Tasks": 1, "RDD Info": [product, ...Stage["Stage Info"]["RDD Info"]] };
    events.splice(
      events.findIndex(({ Event }) => Event === "SparkListenerJobEnd") + 1,
      0,
      { ...Job, "Job ID": 90, "Stage Infos": [info] },
      { ...Stage, "Stage Info": info },
      { ...Task, "Stage ID": 90, "Task Metrics": { "Input Metrics": { "Bytes Read": 2 ** 40 } } },
    );
    const { result } = await loadEvents(events);
    expect(result.peak.bytes).toBe(before.peak.bytes);
    expect(result.recomputedPartitions).toBe(0);
  });

  test("a size that no task shows is null, and so is every sum of it", async () => {
    const { cluster, result } = await loadEvents(withoutUpdates(await eventsIn(CRASH)));
    expect(result.cachedBytes).toBeNull();
    expect(cluster.run("blocks rdd_6_0").blocks).toMatchObject([{ memory: null, evidence: "inferred" }]);
    for (const [command, path] of [
      ["blocks rdd_6_0", "blocks.rdd_6_0.memory"],
      ["executors", "executors.0.remainingMemory"],
      ["what-if kill-executor 0", "lostBytes"],
      ["what-if --each host", "lostBytes"],
      ["fit", "memory"],
      ["replay", "recomputedPartitions"],
    ]) {
      cluster.run(command);
      for (const claim of ["== 0", "!= 0", ">= 0", "< 1t"])
        expect(failureOf(cluster, `expect ${path} ${claim}`).message).toContain("unknown");
    }
  });
});

describe("recomputation", () => {
  test("is put down to a lost executor, with or without block updates", async () => {
    const events = await eventsIn(CRASH);
    for (const log of [events, withoutUpdates(events)])
      expect((await loadEvents(log)).result.recomputation).toEqual([
        {
          cause: "executor-lost",
          executor: "1",
          reason: "Command exited with code 137",
          partitions: 2,
          mapTasks: 0,
          taskTimeMs: 275,
        },
      ]);
  });

  test("is put down to a fetch failure when a living executor's files have gone", async () => {
    expect((await load(folderOf("fetch-failure.gz"))).result.recomputation).toMatchObject([
      { cause: "fetch-failure", partitions: 0, mapTasks: 3 },
    ]);
  });

  test("is put down to eviction when memory is tight", async () => {
    expect((await load(logOf("default-tight-memory"))).result.recomputation).toMatchObject([{ cause: "eviction" }]);
  });

  test("logged evictions are counted, and `why` tells of them", async () => {
    const { cluster, result } = await load(logOf("memory-evictions"));
    expect(result.notes.join()).toContain("5 evictions");
    expect(JSON.stringify(cluster.run("why rdd_1_8"))).toContain("evicted rdd_1_8");
  });

  test("points out what was cached in vain, and what should have been", async () => {
    expect((await load(logOf(CRASH))).result.cachedNeverRead).toMatchObject([{ rdd: 6, name: "later" }]);
    const events = withoutUpdates(await eventsIn("default-rdd-uneven"));
    const { result } = await loadEvents(
      JSON.parse(JSON.stringify(events).replace(/"Use (Memory|Disk)":true/g, '"Use $1":false')),
    );
    expect(result.recomputation).toMatchObject([{ cause: "never-cached" }]);
    expect(result.computedRepeatedly[0].times).toBeGreaterThan(1);
  });
});

describe("--at", () => {
  const running = ({ executors }) => executors.map(({ executor }) => executor).sort();

  test("stops at a job, a stage or a time", async () => {
    const { cluster, result } = await load(logOf(CRASH), "--at job:0");
    expect(running(result)).toEqual(["0", "1", "2", "driver"]);
    expect(result).toMatchObject({ jobs: 1, rdds: [{ rdd: 1, cachedPartitions: 6 }] });
    for (const at of ["stage:0", `${result.now}ms`])
      expect(copies((await load(logOf(CRASH), `--at ${at}`)).cluster)).toEqual(copies(cluster));
    expect(copies((await load(logOf(CRASH), "--at 1ms")).cluster)).toEqual([]);
  });

  test.each([
    ["job:99", "no job 99"],
    ["stage:99", "no stage 99"],
    ["2h", "The log ends at"],
    ["noon", "not a moment"],
  ])("refuses %s", (at, message) => expect(load(logOf(CRASH), `--at ${at}`)).rejects.toThrow(message));

  test.each(["dynamic-allocation", "default-tight-memory"])("%s says that it is below its peak", async (name) => {
    const end = await load(logOf(name));
    expect(end.result.notes.join()).toContain("--at peak");
    expect(end.cluster.run("what-if --each host").notes.join()).toContain("--at peak");
    const peak = await load(logOf(name), "--at peak");
    expect(peak.result.notes.join()).not.toContain("--at peak");
    expect(peak.result.peak).toEqual(end.result.peak);
  });
});

describe("on Kubernetes", () => {
  const pods = async () => asLog(withSettings(await eventsIn("shuffle"), { "spark.master": "k8s://https://api" }));
  const hosts = Object.entries(expected("shuffle").executors).filter(([id]) => id !== "driver");

  test("says that hosts are pods", async () => {
    const space = workspace({ log: await pods() });
    expect(space.ok("import log")).toContain("--nodes");
    expect(space.ok("what-if --each host")).toContain("pods");
  });

  test.each([
    ["addresses", hosts.map(([, { host }]) => `${host} node-a\r\n`).join("")],
    [
      "kubectl's table",
      `NAME   RESTARTS   IP   NODE   NOMINATED NODE\n${hosts.map(([id]) => `a-exec-${id}   1 (5m ago)   10.0.0.${id}   node-a   <none>\n`).join("")}`,
    ],
  ])("--nodes reads %s", async (_, nodes) => {
    const space = workspace({ log: await pods(), nodes });
    expect(space.ok("import log --nodes nodes")).not.toContain("--nodes");
    expect(space.result("what-if kill-host node-a").lostBlocks).toBe(trueCopies("shuffle").length);
  });

  test("--nodes names what it leaves out or cannot read", async () => {
    const space = workspace({ log: await pods(), few: "a-exec-0 node-a\n", bad: "a b\nc\n" });
    expect(space.ok("import log --nodes few")).toContain("names no node");
    expect(space.run("import log --nodes bad").err).toContain("bad, line 2");
  });
});

describe("what-if", () => {
  test("counts lost blocks and map outputs, with the time to make them again", async () => {
    const lost = (await load(logOf("shuffle"))).cluster.run("what-if kill-executor 0");
    expect(lost.lostBlocks).toBe(Object.keys(expected("shuffle").executors[0].blocks).length);
    expect(lost.lostMapOutputs).toBeGreaterThan(0);
    expect(lost.recomputeMs).toBeGreaterThan(0);
  });

  test("shows both outcomes when the application's switches are off", async () => {
    expect((await load(logOf(CRASH))).cluster.run("what-if decommission 0 --deadline 1m")).toMatchObject({
      lostBlocks: 6,
      result: { movedBlocks: 0, switchedOffBy: "spark.decommission.enabled" },
      withDecommissioning: { lostBlocks: 0, result: { outcome: "drained" } },
    });
  });

  test("shows one when they are on", async () => {
    const tried = (await load(logOf("decommission-migration"))).cluster.run("what-if decommission 0 --deadline 5m");
    expect(tried).toMatchObject({ lostBlocks: 0, lostMapOutputs: 0, result: { outcome: "drained" } });
    expect(tried).not.toHaveProperty("withDecommissioning");
  });
});

describe("an imported cluster is an ordinary one", () => {
  test.each(NAMES)("commands work on %s", async (name) => {
    const { cluster, result } = await load(logOf(name));
    const { executor, block } = cluster.run("blocks rdd_*").blocks[0];
    const { rdd } = result.rdds[0];
    const views = `blocks executors rdds map-outputs workers apps jobs timeline events state driver-tables endpoints
      messages settings get-memory-status export`.split(/\s+/);
    for (const line of [
      ...views,
      `why ${block}`,
      `why ${executor}`,
      `get-locations ${block}`,
      `get-block-status ${block}`,
      `get-replicate-info ${executor}`,
      "register-executor extra --memory 1g",
      `get-peers ${executor}`,
      `get-block ${block} --on extra`,
      `replicate-block ${block} --on ${executor}`,
      "put-block rdd_900_0 --size 1m --level MEMORY_AND_DISK",
      "advance 10m",
      `heartbeat ${executor}`,
      `kill-executor ${executor}`,
      "create-rdd 901 --partitions 2 --size 1m",
      "run-job 901",
      `run-job ${rdd}`,
      `unpersist ${rdd}`,
      ...views,
    ])
      expect(() => cluster.run(line), line).not.toThrow();
    expect(cluster.run("jobs").jobs.at(-1)?.status).toBe("SUCCEEDED");
    // Losing an executor can leave a block short of replicas, and nothing else wrong.
    expect(problems(cluster).filter((problem) => !problem.startsWith("missing-replicas"))).toEqual([]);
  });

  test("it is saved, undone and exported", async () => {
    const space = workspace({ "my log": asLog(withoutUpdates(await eventsIn(CRASH))) });
    space.ok("register-executor e1");
    space.ok(["import", "my log", "--at", "job:3"]);
    const imported = space.result("blocks");
    space.ok("kill-executor 0");
    space.ok("export again.blk");
    space.ok("run again.blk --state again.state");
    expect(space.result("state --state again.state")).toEqual(space.result("state"));
    // Saved state does not depend on the log any more.
    space.write("my log", "");
    space.ok("undo");
    expect(space.result("blocks")).toEqual(imported);
    space.ok("replay");
    space.ok("undo");
    expect(space.executors()).toEqual(["e1"]);
  });

  test("a failed import leaves the cluster alone", () => {
    const space = workspace({ log: "nonsense\n" });
    space.ok("register-executor e1");
    expect(space.run("import log").err).toContain("not a Spark event log");
    expect(space.executors()).toEqual(["e1"]);
  });
});

test("why says what would keep an imported executor under dynamic allocation", async () => {
  const { cluster } = await load(logOf("dynamic-allocation"), "--at job:0");
  expect(cluster.run("why 0")).toMatchObject({
    keptBecause: expect.stringMatching(/idle|cached blocks/),
    keptUntilMs: expect.any(Number),
    summary: expect.arrayContaining([expect.stringContaining("does not run on an import")]),
  });
  expect(cluster.run("what-if advance 1h").notes).toContainEqual(expect.stringContaining("does not run on an import"));
});
