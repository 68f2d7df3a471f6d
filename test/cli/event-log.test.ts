import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { createCluster } from "blockctl";
import { describe, expect, test } from "vitest";
import { logOf } from "../import/recordings.ts";
import { records, scriptsIn } from "../reference/answers.mjs";
import { lines, ROOT, workspace } from "../support/cli.ts";
import { getJson, served } from "../support/http.ts";

const JOB = [
  "register-executor e1 e2 --memory 64m",
  "create-rdd 1 --partitions 4 --size 3m --task-time 2s",
  "persist 1",
  "create-rdd 2 --shuffle 1 --partitions 2 --size 1m --task-time 1s",
  "run-job 2",
];

function logged(...script) {
  const space = workspace({ "a.blk": lines(...script) });
  const run = space.run("run a.blk -q --event-log logs");
  const files = readdirSync(space.path("logs"));
  const events = records(space.read(join("logs", files[0])));
  const ofType = (type) => events.filter(({ Event }) => Event === `SparkListener${type}`);
  return { space, run, files, ofType };
}

/** What the driver lists, by executor. A block manager that has registered again is listed last. */
const tableOf = ({ blockManagers }) =>
  Object.fromEntries(
    blockManagers.map(({ executor, host, maxMemory, blocks }) => [executor, { host, maxMemory, blocks }]),
  );

const outline = ({ jobs }) => jobs.map(({ job, status, tasks, failedTasks }) => ({ job, status, tasks, failedTasks }));

describe("importing a script's log gives back its cluster", () => {
  for (const script of scriptsIn(join(ROOT, "test", "cases", "history")))
    test(basename(script), async () => {
      const space = workspace({ "a.blk": readFileSync(script, "utf8") });
      space.run("run a.blk -q --keep-going --event-log logs --state s");
      const [file] = readdirSync(space.path("logs")).filter((name) => {
        const { apps } = space.result("apps --state s");
        return apps.find(({ app }) => app === name)?.state !== "FINISHED";
      });
      const original = (line) => space.result(`${line} --state s --app ${file.split(".")[0]}`);
      const imported = createCluster();
      await imported.runAsync(`import ${space.path(join("logs", file))}`);
      expect(tableOf(imported.run("state"))).toEqual(tableOf(original("state")));
      expect(outline(imported.run("jobs"))).toEqual(outline(original("jobs")));
    });

  test("with nothing cached, if every block was refused", () => {
    const { space } = logged(
      JOB[0],
      "create-rdd 1 --partitions 2 --size 90m",
      "persist 1 --level MEMORY_ONLY",
      "run-job 1",
    );
    expect(space.result("import logs/app").blockUpdatesLogged).toBe(true);
    expect(space.result("blocks").blocks).toEqual([]);
  });

  test("with its lineage, map outputs and times", () => {
    const { space } = logged(...JOB, "run-job 1");
    space.ok("source a.blk");
    const [outputs, loss] = ["map-outputs", "what-if kill-executor e1"].map((line) => space.result(line));
    space.ok("import logs/app");
    expect(space.result("map-outputs").mapOutputs).toEqual(outputs.mapOutputs);
    expect(space.result("what-if kill-executor e1").lostBlocks).toEqual(loss.lostBlocks);
    expect(space.result("replay").fidelity).toMatchObject({ loggedMs: 5000, replayedMs: 5000 });
  });
});

describe("the log of an imported application", () => {
  async function importsOf(...script) {
    const { space, files } = logged(...script);
    const [first, second] = [createCluster(), createCluster()];
    for (const line of script) await first.runAsync(line);
    await second.runAsync(`import ${space.path(join("logs", files[0]))}`);
    return [first, second];
  }

  const answersOf = (cluster) => ({
    table: tableOf(cluster.run("state")),
    evidence: cluster.run("executors").executors.map(({ evidence }) => evidence),
    findings: cluster.run("advise").findings.map(({ kind, rdd }) => [kind, rdd]),
    fitsFrom: cluster.run("fit").memory,
  });

  test.each(["shuffle", "memory-evictions", "disk-only-unpersist", "replicated-executor-crash", "default-rdd-chained"])(
    "leads to the same answers as its own log: %s",
    async (name) => {
      const [first, second] = await importsOf(`import ${logOf(name)}`);
      expect(answersOf(second)).toEqual(answersOf(first));
    },
  );

  test("has nothing from after the moment of the import, and has what was changed since", async () => {
    const [first, second] = await importsOf(
      `import ${logOf("disk-only-unpersist")} --at job:1`,
      "remove-block rdd_1_0",
      "unpersist 3",
      "advance 1m",
    );
    expect(tableOf(second.run("state"))).toEqual(tableOf(first.run("state")));
  });

  test("keeps the cores of a driver in local mode", () => {
    const { space } = logged("submit-app a --master local[3]", ...JOB.slice(1));
    space.run("import logs/a");
    expect(space.result("executors").executors).toMatchObject([{ executor: "driver", cores: 3 }]);
    const { ofType } = logged(`import ${space.path("logs/a")}`);
    expect(ofType("ExecutorAdded").map((event) => event["Executor Info"]["Total Cores"])).toEqual([3]);
  });
});

describe("run --event-log", () => {
  test("names a standalone master, so that an import knows that the driver ends with its host", () => {
    const cluster = ["start-master m1", "register-worker w1 w2 --cores 2 --memory 4g"];
    const { space } = logged(...cluster, "submit-app a --deploy-mode cluster", ...JOB.slice(1));
    space.ok("import logs/a");
    expect(space.result("what-if --each host").endedApps).toBe(1);
  });

  test("gives the heap of executors that were sized by hand", () => {
    const { space } = logged("register-executor e1 --executor-memory 4g");
    space.ok("import logs/app");
    expect(space.result("executors").executors.find(({ executor }) => executor === "e1").heap).toBe(2 ** 32);
  });

  test("gives tasks the bytes that they read and wrote", () => {
    const { ofType } = logged(...JOB, "run-job 1");
    const metrics = ofType("TaskEnd").map((event) => event["Task Metrics"]);
    const MiB = 2 ** 20;
    expect(metrics.map((each) => each["Input Metrics"]["Bytes Read"] / MiB)).toEqual([0, 0, 0, 0, 0, 0, 3, 3, 3, 3]);
    expect(metrics[0]["Shuffle Write Metrics"]["Shuffle Bytes Written"]).toBe(3 * MiB);
    expect(metrics[4]["Shuffle Read Metrics"]).toMatchObject({
      "Remote Bytes Read": 3 * MiB,
      "Local Bytes Read": 3 * MiB,
    });
  });

  test("leaves out what was undone, reset, or only tried", () => {
    const { ofType } = logged(
      "register-executor old",
      "reset",
      ...JOB,
      "kill-executor e1",
      "undo",
      "what-if kill-executor e2",
      "run-job 1",
    );
    expect(ofType("ExecutorAdded").map((event) => event["Executor ID"])).toEqual(["e1", "e2"]);
    expect(ofType("ExecutorRemoved")).toEqual([]);
    expect(ofType("JobEnd")).toHaveLength(2);
  });

  test("has the past that an undone reset brings back", () => {
    const { ofType } = logged(...JOB, "reset", "register-executor other", "undo", "undo");
    expect(ofType("ExecutorAdded").map((event) => event["Executor ID"])).toEqual(["e1", "e2"]);
    expect(ofType("JobEnd")).toHaveLength(1);
  });

  test("writes the log of a script that fails", () => {
    const { run, ofType } = logged(...JOB, "expect tasks == 0");
    expect(run.code).toBe(1);
    expect(ofType("JobEnd")).toHaveLength(1);
  });

  test("marks a log as in progress while a job runs, in place of its own earlier one", () => {
    const { space, files } = logged(...JOB);
    expect(files).toEqual(["app"]);
    space.write("b.blk", lines(...JOB.slice(0, -1), "run-job 2 --no-wait"));
    space.ok("run b.blk --event-log logs");
    expect(readdirSync(space.path("logs"))).toEqual(["app.inprogress"]);
  });

  test("writes one for each application, under a name that the History Server can read", () => {
    const { files } = logged("submit-app one --master yarn", "submit-app two.v2 --master yarn");
    expect(files).toEqual(["one", "two_2ev2"]);
  });

  test("never replaces a log that Spark wrote", () => {
    const real = '{"Event":"SparkListenerLogStart","Spark Version":"4.1.2"}\n';
    const space = workspace({ "a.blk": lines(...JOB), "logs/app": real });
    const { code, err } = space.run("run a.blk -q --event-log logs");
    expect([code, space.read("logs/app")]).toEqual([4, real]);
    expect(err).toContain("logs/app exists and was not written by blockctl");
    expect(err).not.toContain("--force");
  });

  test("keeps no secret", () => {
    const { space } = logged("submit-app a --master yarn --conf spark.hadoop.fs.s3a.secret.key=hunter2");
    expect(space.read("logs/a")).not.toContain("hunter2");
  });

  test("goes on from an import", () => {
    const log = join(ROOT, "examples", "logs", "ranking");
    const { space, files } = logged(`import ${log} --at job:2`, "kill-executor 1");
    space.ok("source a.blk");
    const [table, jobs] = [tableOf(space.result("state")), outline(space.result("jobs"))];
    space.ok(`import logs/${files[0]}`);
    expect([tableOf(space.result("state")), outline(space.result("jobs"))]).toEqual([table, jobs]);
    expect(jobs).toHaveLength(3);
  });
});

describe("replay --event-log", () => {
  test("writes the run whose figures it gives, under the program's own names", () => {
    const space = workspace();
    space.ok(`import ${join(ROOT, "examples", "logs", "ranking")}`);
    const places = space.result("jobs").jobs.map(({ where }) => where);
    const { cases, eventLogs } = space.result("replay --executors 2,5 --event-log out");
    expect(eventLogs).toHaveLength(2);
    for (const [index, path] of eventLogs.entries()) {
      const imported = space.result(`import ${path}`);
      expect(imported.durationMs).toBe(cases[index].durationMs);
      expect(space.executors()).toHaveLength(cases[index].executors);
      expect(space.result("jobs").jobs.map(({ where }) => where)).toEqual(places);
    }
    expect(places[0]).toMatch(/ at /);
  });
});

describe("served storage", () => {
  const MIGRATED = lines(
    "register-executor e1 e2 --memory 64m",
    "put-block rdd_1_0 --on e1 --size 3m",
    "decommission e1",
  );

  test("drifts as Spark's does, unless it is asked to be exact", async () => {
    const { url } = await served(MIGRATED);
    const used = async (query) => (await getJson(`${url}/api/v1/applications/app/storage/rdd/1${query}`)).memoryUsed;
    expect([await used(""), await used("?exact=true")]).toEqual([9 * 2 ** 20, 3 * 2 ** 20]);
  });

  test("imports without the drift", async () => {
    const { cluster, url } = await served(MIGRATED);
    const imported = createCluster();
    await imported.runAsync(`import ${url}`);
    expect(tableOf(imported.run("state"))).toEqual(tableOf(cluster.run("state")));
  });

  test("imports an application that has ended", async () => {
    const { url } = await served(lines("submit-app etl --master yarn", "stop-app etl"));
    expect(await createCluster().runAsync(`import ${url} --app etl`)).toMatchObject({ source: "rest", app: "etl" });
  });

  test("is the same after its reports have been added up to save room", async () => {
    const { cluster, url } = await served("register-executor e1 --memory 64m");
    for (let round = 0; round < 23; round++) {
      cluster.run("put-block rdd_1_{0..9999} --on e1 --size 1k --level DISK_ONLY");
      cluster.run("remove-rdd 1");
    }
    cluster.run("put-block rdd_1_0 --on e1 --size 3m");
    const [e1] = await getJson(`${url}/api/v1/applications/app/executors`);
    expect(e1).toMatchObject({ id: "e1", rddBlocks: 1, memoryUsed: 3 * 2 ** 20, diskUsed: 0 });
    expect(cluster.emulator.cluster.latestApp.driver.state.ui.storage.pages.length).toBeLessThan(20);
  });
});

test("an import is served with its logged counts, and null for what it did not keep", async () => {
  const { cluster, url } = await served();
  await cluster.runAsync(`import ${join(ROOT, "examples", "logs", "ranking")}`);
  const [{ id }] = await getJson(`${url}/api/v1/applications`);
  const [jobs, stages] = await Promise.all(
    ["jobs", "stages"].map((page) => getJson(`${url}/api/v1/applications/${id}/${page}`)),
  );
  expect(jobs.map(({ numCompletedTasks }) => numCompletedTasks).reverse()).toEqual(
    cluster.run("jobs").jobs.map(({ tasks }) => tasks),
  );
  expect(stages[0]).toMatchObject({ status: "COMPLETE", jvmGcTime: null });
  expect(stages[0].executorRunTime).toBeGreaterThan(0);
});
