import { describe, expect, test } from "vitest";
import {
  clusterAfter,
  eventsOf,
  failureOf,
  holders,
  listed,
  MiB,
  now,
  problems,
  sent,
  shownBy,
} from "../support/cluster.ts";

const WORKERS = "register-worker w1 w2 --cores 2 --memory 4g";
const UP = ["start-master m1", WORKERS];
const CACHED = ["create-rdd 1 --partitions 4 --size 1m", "persist 1", "run-job 1"];
const states = (cluster) => cluster.run("master-state").workers.map(({ state }) => state);
const placed = (cluster, name = "demo") =>
  cluster
    .run("master-state")
    .applications.find(({ app }) => app === name)
    .executors.map(({ executor, worker }) => `${executor} ${worker}`);
const exits = (cluster) => eventsOf(cluster, "exited");

describe("a worker's registration", () => {
  test("a duplicate is accepted, and changes nothing", () => {
    const cluster = clusterAfter(...UP, "submit-app demo");
    const before = cluster.run("master-state");
    expect(cluster.run("register-worker w1")).toMatchObject({ registered: true, duplicate: true });
    expect(cluster.run("master-state")).toEqual(before);
  });

  test("before Spark 3.0 a duplicate is refused, and the worker exits", () => {
    const cluster = clusterAfter("set blockctl.sparkVersion 2.4", ...UP);
    expect(cluster.run("register-worker w1")).toMatchObject({ registered: false, reason: "Duplicate worker ID" });
    expect(exits(cluster)).toMatchObject([{ node: "w1" }]);
    expect(states(cluster)).toEqual(["DEAD", "ALIVE"]);
  });

  test("a second process with the id is refused each time, and the first lives on", () => {
    const cluster = clusterAfter("set blockctl.sparkVersion 2.4", ...UP);
    for (const host of ["x", "y"]) expect(cluster.run(`register-worker w1 --host ${host}`).registered).toBe(false);
    expect(exits(cluster)).toEqual([]);
  });

  test("a second process that gets no answer gives up", () => {
    expect(clusterAfter(...UP, "drop RegisterWorker").run("register-worker w1 --host x").registered).toBe(false);
  });

  test("a worker that the master has removed comes back with its own cores", () => {
    const cluster = clusterAfter(...UP, "drop Heartbeat --from w1", "advance 2m", "register-worker w1");
    expect(cluster.run("master-state").workers[0]).toMatchObject({ state: "ALIVE", cores: 2, memory: 4096 * MiB });
  });

  test("it is retried 6 times about 10 s apart and 10 times about 60 s apart, and then the worker exits", () => {
    const cluster = clusterAfter(
      "start-master m1",
      "drop RegisterWorker",
      "register-worker w1 --no-wait",
      "advance 20m",
    );
    const times = [0, ...sent(cluster, "RegisterWorker").map(({ time }) => time)];
    const gaps = times.slice(1).map((time, index) => time - times[index]);
    expect(gaps).toEqual([...Array(6).fill(gaps[0]), ...Array(10).fill(gaps[6])]);
    expect(Math.abs(gaps[0] - 10_000)).toBeLessThanOrEqual(5000);
    expect(Math.abs(gaps[6] - 6 * gaps[0])).toBeLessThanOrEqual(3000);
    expect(exits(cluster)).toMatchObject([{ node: "w1", time: times[16] + gaps[6] }]);
  });

  test("a retry succeeds after a lost message", () => {
    const cluster = clusterAfter("start-master m1", "drop RegisteredWorker --times 1");
    expect(cluster.run("register-worker w1")).toMatchObject({ registered: true, duplicate: true });
  });
});

describe("a silent worker", () => {
  test("heartbeats come at a quarter of the timeout", () => {
    const cluster = clusterAfter("set spark.worker.timeout 20", "start-master m1", "register-worker w1", "advance 15s");
    expect(sent(cluster, "Heartbeat").map(({ time }) => time)).toEqual([5000, 10_000, 15_000]);
  });

  test("is removed at the first check past the timeout, and unlisted after 16 timeouts", () => {
    const cluster = clusterAfter(...UP, "partition w1 m1", "advance 119s");
    expect(states(cluster)).toEqual(["ALIVE", "ALIVE"]);
    cluster.run("advance 1s");
    expect(states(cluster)).toEqual(["DEAD", "ALIVE"]);
    cluster.run("advance 14m");
    expect(states(cluster)).toHaveLength(2);
    cluster.run("advance 1m");
    expect(states(cluster)).toEqual(["ALIVE"]);
  });

  test("is told to reconnect when it is heard again, and gets a new executor", () => {
    const cluster = clusterAfter(...UP, "submit-app demo", "partition w1 m1", "advance 2m");
    expect(listed(cluster)).toEqual(["0"]);
    cluster.run("heal");
    expect(sent(cluster, "ReconnectWorker")).not.toEqual([]);
    expect(placed(cluster)).toEqual(["0 w2", "2 w1"]);
  });
});

describe("several masters", () => {
  const HA = ["start-master m1 m2", WORKERS, "submit-app demo", ...CACHED];

  test.each(["0ms", "5ms"])("a standby recovers everything, and the blocks stay (latency %s)", (latency) => {
    const cluster = clusterAfter(`set blockctl.network.latency ${latency}`, ...HA.slice(0, 3), "advance 1s", ...CACHED);
    const before = cluster.run("master-state");
    expect(cluster.run("kill-master m1")).toMatchObject({ leader: "m2", lostBlocks: 0 });
    cluster.run("advance 5m");
    expect(cluster.run("master-state")).toEqual({ ...before, master: "m2" });
    expect(cluster.run("run-job 1").computed).toEqual([]);
  });

  test("a worker's late list of executors overcommits it", () => {
    const cluster = clusterAfter(...HA, "hold WorkerSchedulerStateResponse --from w1", "kill-master m1", "release");
    expect(cluster.run("master-state").workers.map(({ coresUsed }) => coresUsed)).toEqual([4, 2]);
  });

  test("a new leader counts on from the executors that it hears of, and so reuses an id", () => {
    const cluster = clusterAfter(...HA, "kill-worker w1", "kill-master m1", "register-worker w3");
    expect(placed(cluster)).toEqual(["0 w2", "1 w3"]);
  });

  test("an id that is reused while its executor runs costs both", () => {
    const cutOff = ["partition w1 m2", "kill-master m1", "advance 61s"];
    const cluster = clusterAfter("set spark.deploy.maxExecutorRetries 2", ...HA, ...cutOff, "register-worker w3");
    expect([placed(cluster), listed(cluster)]).toEqual([
      ["0 w2", "2 w3"],
      ["0", "2"],
    ]);
  });

  test("a restarted master stands by, and can lead again", () => {
    const cluster = clusterAfter(...HA, "kill-master m1", "start-master m1");
    expect(cluster.run("workers").masters.map(({ status }) => status)).toEqual(["STANDBY", "ALIVE"]);
    cluster.script("kill-master m2\nkill-executor 0");
    expect(placed(cluster)).toEqual(["1 w1", "2 w2"]);
  });

  test("with no leader master-state fails, jobs run, and a replacement waits for the next", () => {
    const cluster = clusterAfter(...HA, "kill-master m1 m2", "kill-executor 0");
    expect(failureOf(cluster, "master-state").message).toMatch(/No master is the leader/);
    expect(cluster.run("run-job 1").recomputedPartitions).toBe(2);
    cluster.run("advance 5s");
    expect(listed(cluster)).toEqual(["1"]);
    cluster.run("start-master m2");
    expect(listed(cluster)).toEqual(["1", "2"]);
  });

  test("workers that find no master in the end exit", () => {
    expect(
      exits(clusterAfter(...UP, "kill-master m1", "advance 20m"))
        .map(({ node }) => node)
        .sort(),
    ).toEqual(["m1", "w1", "w2"]);
  });

  test("a driver that does not answer the new leader is removed when recovery times out", () => {
    const cluster = clusterAfter(...HA, "drop MasterChangeAcknowledged", "kill-master m1", "advance 60s");
    expect(cluster.run("master-state").applications).toMatchObject([{ state: "FINISHED", executors: [] }]);
  });

  test("a driver gives up after three attempts of 20 s", () => {
    const cluster = clusterAfter(...UP, "kill-master m1");
    expect(failureOf(cluster, "submit-app demo").message).toMatch(/3 attempts/);
    expect(exits(cluster).at(-1)).toMatchObject({ node: "driver", time: 60_000 });
  });
});

describe("a worker's children", () => {
  const SERVICE = ["enabled", "fetch.rdd.enabled"].map((key) => `set spark.shuffle.service.${key} true`);
  const ON_DISK = [...SERVICE, ...UP, "submit-app demo", "put-block rdd_1_0 --on 1 --size 1m --level DISK_ONLY"];

  test("an executor exits with its worker, though no master tells the driver", () => {
    const cluster = clusterAfter(...UP, "submit-app demo", ...CACHED, "kill-master m1");
    expect(cluster.run("kill-worker w1").lostBlocks).toBe(2);
    expect(cluster.run("why 1").exitCode).toBe(255);
  });

  test("so a worker that gives up on its master takes its executors along", () => {
    expect(listed(clusterAfter(...UP, "submit-app demo", "kill-master m1", "advance 20m"))).toEqual([]);
  });

  test("the shuffle service outlives an executor, but not the worker, and a new worker's knows no old file", () => {
    const cluster = clusterAfter(...ON_DISK, "put-block shuffle_0_0_0 --on 1 --size 1m");
    expect(cluster.run("kill-executor 1")).toMatchObject({ lostBlocks: 0, lostMapOutputs: 0 });
    expect(cluster.run("kill-worker w1")).toMatchObject({ lostBlocks: 1, lostMapOutputs: 1 });
    cluster.run("register-worker w1 --host h1");
    expect(cluster.run("why rdd_1_0").readable).toBe(false);
  });

  test("a service that was switched on after the worker had started dies with it too", () => {
    expect(clusterAfter(...UP, ...SERVICE, ...ON_DISK.slice(-2)).run("kill-worker w1").lostBlocks).toBe(1);
  });

  test("the service freezes and wakes with its worker", () => {
    const cluster = clusterAfter(...ON_DISK, "kill-executor 1", "pause w1");
    expect(cluster.run("get-block rdd_1_0 --on 0 --no-wait").finished).toBe(false);
    cluster.run("resume w1");
    cluster.run("wait");
    expect(now(cluster)).toBe(0);
  });

  test("a second worker on a host cannot start a second service, and leaves the first alone", () => {
    const cluster = clusterAfter(...ON_DISK, "kill-executor 1");
    expect(cluster.run("register-worker w3 --host h1")).toMatchObject({ registered: false, refused: 1 });
    expect(cluster.run("why rdd_1_0").readable).toBe(true);
  });
});

describe("a lone master that restarts", () => {
  const RUNNING = [...UP, "submit-app demo", ...CACHED];
  const RESTART = ["kill-master m1", "start-master m1", "advance 1m"];
  const recovery = (mode) => `set spark.deploy.recoveryMode ${mode}`;

  test("knows no application, which lives on with no executor while a new one gets the workers", () => {
    const cluster = clusterAfter(...RUNNING, ...RESTART);
    expect([listed(cluster), states(cluster)]).toEqual([[], ["ALIVE", "ALIVE"]]);
    expect(cluster.run("request-executors 2").accepted).toBe(false);
    expect(cluster.run("submit-app next").executors).toEqual(["0", "1"]);
  });

  test.each(["FILESYSTEM", "ROCKSDB", "ZOOKEEPER"])("keeps everything with %s", (mode) => {
    expect(clusterAfter(recovery(mode), ...RUNNING, ...RESTART).run("run-job 1").computed).toEqual([]);
  });

  test.each([
    ["recovery comes after its death", [...RUNNING, "kill-master m1", recovery("FILESYSTEM"), "start-master m1"]],
    [
      "recovery ends before its start",
      [recovery("ROCKSDB"), ...RUNNING, "kill-master m1", recovery("NONE"), RESTART[1]],
    ],
    ["a standby comes after its death", [...RUNNING, "kill-master m1", "start-master m1 m2"]],
  ])("has nothing to recover if %s", (_, lines) => {
    expect(clusterAfter(...lines, "advance 1m").run("master-state").applications).toEqual([]);
  });
});

describe("applications", () => {
  test("storage memory follows from the heap", () => {
    expect(clusterAfter(...UP).run("submit-app demo --executor-memory 512m").maxMemory).toBe(133_378_867);
  });

  test("each has its own blocks, and commands act on the latest unless --app is given", () => {
    const cluster = clusterAfter(...UP, "submit-app a --total-executor-cores 2", ...CACHED, "submit-app b");
    expect(cluster.run("blocks").blocks).toEqual([]);
    expect(failureOf(cluster, "run-job 1").code).toBe("not-found");
    expect(cluster.run("kill-executor 0").lostBlocks).toBe(0);
    expect(cluster.run("run-job 1 --app a").computed).toEqual([]);
  });

  test("one that waits gets what another releases", () => {
    const cluster = clusterAfter(...UP, "submit-app a", "submit-app b", ...CACHED.slice(0, 2), "run-job 1 --no-wait");
    expect(cluster.run("apps").apps.map(({ state }) => state)).toEqual(["RUNNING", "WAITING"]);
    cluster.script("stop-app a\nwait");
    expect(cluster.run("jobs").jobs).toMatchObject([{ status: "SUCCEEDED" }]);
  });

  test("a second RegisterExecutor for a live id is refused", () => {
    const cluster = clusterAfter(...UP, "submit-app demo");
    const line = "send RegisterExecutor executorId=0 executorRef=0 hostname=h9 cores=1 --from 1";
    expect(failureOf(cluster, line).message).toMatch(/Duplicate executor ID: 0/);
  });

  test("with no word from the master, the driver removes a closed executor after 5 s", () => {
    const cluster = clusterAfter(...UP, "submit-app demo", "drop ExecutorUpdated", "kill-executor 0", "advance 1m");
    expect(eventsOf(cluster, "SparkListenerExecutorRemoved")).toMatchObject([{ node: "0", time: 5000 }]);
    expect(shownBy(...UP, "submit-app demo", "release-executor 0")).toMatch(/lists 0 for 5s more/);
  });

  test("too many failures with no executor left fail it, and stop its driver", () => {
    const cluster = clusterAfter(
      "set spark.deploy.maxExecutorRetries 1",
      ...UP,
      "submit-app demo",
      "kill-executor 0 1",
    );
    expect(cluster.run("apps").apps[0].state).toBe("FAILED");
    expect(failureOf(cluster, "create-rdd 1 --partitions 1 --size 1m").message).toMatch(/has ended/);
  });

  test("stopping it fails its running job", () => {
    const cluster = clusterAfter(
      ...UP,
      "submit-app demo",
      "create-rdd 1 --partitions 1 --size 1m --task-time 1m",
      "run-job 1 --no-wait",
      "stop-app demo",
    );
    expect(failureOf(cluster, "wait").message).toMatch(/Job 0 failed: it was stopped/);
  });

  test.each(["request-executors 1", "release-executor 0"])("stopping it fails a %s that is under way", (line) => {
    const cluster = clusterAfter(...UP, "submit-app demo", "hold --to m1", `${line} --no-wait`, "stop-app demo");
    expect(failureOf(cluster, "wait").code).toBe("unreachable");
  });

  test("send delivers the master's messages", () => {
    const cluster = clusterAfter(...UP, "submit-app demo");
    expect(cluster.run("send RequestMasterState --to m1").reply.workers).toHaveLength(2);
    expect(cluster.run("send RequestExecutors appId=other total=1 --to m1").reply).toBe(false);
    cluster.run("send KillExecutors appId=demo executorIds=0 --to m1");
    expect(placed(cluster)).toEqual(["1 w1", "2 w2"]);
    cluster.run("send KillExecutor master=m1 appId=demo execId=1 --from m1 --to w1");
    expect(placed(cluster)).toEqual(["2 w2", "3 w1"]);
  });

  test.each(["ClientEndpoint", "DriverEndpoint", "ExecutorRunner", "CoarseGrainedExecutorBackend", "TaskRunner"])(
    "explain knows %s",
    (name) => expect(shownBy(`explain ${name}`)).toContain(name),
  );
});

describe("dynamic allocation", () => {
  const dynamic = (settings, ...lines) =>
    clusterAfter(
      ...["enabled true", ...settings].map((setting) => `set spark.dynamicAllocation.${setting}`),
      "start-master m1",
      "register-worker w1 --cores 16 --memory 16g",
      "submit-app demo --executor-cores 1",
      ...lines,
    );
  const LONG = ["create-rdd 1 --partitions 10 --size 1m --task-time 1m", "run-job 1 --no-wait"];
  const ONE = "create-rdd 1 --partitions 1 --size 1m";
  const SHUFFLED = [ONE, "create-rdd 2 --shuffle 1 --size 1m", "run-job 2"];
  const totals = (cluster) => sent(cluster, "RequestExecutors").map(({ time, body }) => [time, body.total]);

  test("it asks for 1, 2, 4… more each second, up to the tasks that there are", () => {
    expect(totals(dynamic([], ...LONG, "advance 10s"))).toEqual([
      [1000, 1],
      [2000, 3],
      [3000, 7],
      [4000, 10],
    ]);
  });

  test.each([
    ["maxExecutors 4", 4],
    ["executorAllocationRatio 0.5", 5],
  ])("%s caps it", (setting, most) => expect(listed(dynamic([setting], ...LONG, "advance 10s"))).toHaveLength(most));

  test("idle executors go, down to the minimum, and are not replaced", () => {
    expect(listed(dynamic(["minExecutors 2"], ...LONG, "wait", "advance 1h"))).toHaveLength(2);
    expect(listed(dynamic(["initialExecutors 3"], "advance 70s"))).toEqual([]);
  });

  test.each([
    ["nothing", [], [ONE, "run-job 1"], /idle/, 61_000],
    ["a cached block", [], [ONE, "persist 1", "run-job 1"], /rdd_1_0/, null],
    ["a cached block", ["cachedExecutorIdleTimeout 5m"], [ONE, "persist 1", "run-job 1"], /rdd_1_0/, 301_000],
    ["shuffle output", [], SHUFFLED, /shuffle 0/, null],
    ["shuffle output", ["shuffleTracking.timeout 3m"], SHUFFLED, /shuffle 0/, 181_000],
  ])("why says how long one stays that holds %s, with %j", (_, settings, lines, reason, until) => {
    const cluster = dynamic(settings, ...lines);
    expect(cluster.run("why 0")).toMatchObject({ keptBecause: expect.stringMatching(reason), keptUntilMs: until });
    cluster.run("advance 1h");
    expect(exits(cluster).map(({ time }) => time)).toEqual(until === null ? [] : [until]);
  });

  test.each([
    [[ONE, "persist 1", "run-job 1"], "unpersist 1"],
    [[ONE, "persist 1", "run-job 1"], "remove-block rdd_1_0"],
    [SHUFFLED, "remove-shuffle 0"],
  ])("after %j, %s lets it go", (lines, removal) => {
    expect(listed(dynamic([], ...lines, "advance 1h", removal, "advance 6s"))).toEqual([]);
  });

  test("with decommissioning on, it leaves by that way", () => {
    const cluster = dynamic([], "set spark.decommission.enabled true", ONE, "run-job 1", "advance 5m");
    expect(cluster.run("why 0").exitCode).toBe(0);
    expect(listed(cluster)).toEqual([]);
  });

  test("a request that is lost is made again", () => {
    expect(dynamic([], ONE, "drop RequestExecutors --times 1").run("run-job 1").status).toBe("SUCCEEDED");
  });

  describe("after a failover", () => {
    const RECOVERY = "set spark.deploy.recoveryMode FILESYSTEM";

    test("a request that found no master is made again", () => {
      const cluster = dynamic([], RECOVERY, ...LONG, "kill-master m1", "advance 10s", "start-master m1", "advance 4s");
      expect(listed(cluster)).toHaveLength(10);
    });

    test("a kill that found no master is not, so those executors stay and get no task", () => {
      const lines = [RECOVERY, ONE, "run-job 1", "advance 1s", "kill-master m1", "advance 70s", "start-master m1"];
      const cluster = dynamic(["initialExecutors 3"], ...lines, "advance 10m");
      expect([listed(cluster).length, placed(cluster).length, problems(cluster)]).toEqual([3, 3, []]);
    });

    test("the leader goes by the first total, so it replaces no executor until the target changes", () => {
      const lines = [RECOVERY, ...LONG, "advance 10s", "kill-master m1", "start-master m1", "kill-executor 0"];
      expect(placed(dynamic([], ...lines, "advance 10s"))).toHaveLength(9);
    });
  });

  test("a cached block outlives its executor behind the shuffle service", () => {
    const service = ["enabled", "fetch.rdd.enabled"].map((key) => `set spark.shuffle.service.${key} true`);
    const cluster = dynamic(
      [],
      "stop-app demo",
      ...service,
      "submit-app served",
      ONE,
      "persist 1 --level DISK_ONLY",
      "run-job 1",
      "advance 2m",
    );
    expect([listed(cluster), holders(cluster, "rdd_1_0").length]).toEqual([[], 1]);
  });
});
