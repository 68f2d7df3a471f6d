// Run time and cost in replay. Each figure follows by hand from the tasks' times.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { madeUpLog, rdd } from "../import/made-up-log.ts";
import { load } from "../import/recordings.ts";
import { ROOT } from "../support/cli.ts";
import { clusterAfter, failureOf, MiB } from "../support/cluster.ts";

const HOUR = 3_600_000;

/** Two executors of one core: 40 s to fill the cache, 5 s of driver, and 4 s to read it. */
const CACHING = [
  "register-executor e1 e2 --memory 100m",
  "create-rdd 1 --partitions 8 --size 10m --task-time 10s",
  "persist 1",
  "create-rdd 2 --from 1 --size 1k --task-time 1s",
  "run-job 1",
  "advance 5s",
  "run-job 2",
];

const timeOf = (cluster, flags = "") => cluster.run(`replay ${flags}`).durationMs;

describe("a scripted application", () => {
  test("takes as long again, with the driver's gaps", () => {
    expect(clusterAfter(...CACHING).run("replay")).toMatchObject({
      durationMs: 49_000,
      executorMs: 98_000,
      coreHours: 98_000 / HOUR,
      cost: null,
      fidelity: null,
      jobs: [
        { job: 0, startMs: 0, endMs: 40_000 },
        { job: 1, startMs: 45_000, endMs: 49_000 },
      ],
    });
  });

  test("has a case for each combination, and a price", () => {
    const { cases } = clusterAfter(...CACHING).run("replay --executors 1,4 --cores 1,2 --price 3600");
    expect(
      cases.map(({ executors, cores, durationMs, cost }) => [executors, cores, durationMs, Math.round(cost)]),
    ).toEqual([
      [1, 1, 93_000, 93],
      [1, 2, 49_000, 98],
      [4, 1, 27_000, 108],
      [4, 2, 16_000, 128],
    ]);
  });

  test("pays for memory by the container", () => {
    const { cost } = clusterAfter(...CACHING).run("replay --executor-memory 10g --price 0,3600");
    expect(cost).toBeCloseTo(98 * 11);
  });

  test.each([
    ["--uncache 1", 89_000],
    ["--unpersist 1@job:0", 89_000],
    ["--conf spark.executor.instances=4", 27_000],
    ["--conf spark.executor.cores=2", 27_000],
    ["--conf spark.task.cpus=2 --cores 2", 49_000],
  ])("under %s takes %i ms", (flags, ms) => expect(timeOf(clusterAfter(...CACHING), flags)).toBe(ms));

  test("counts its time from its own start, and waits for its first executors", () => {
    const cluster = clusterAfter("advance 1h", "submit-app a --master yarn", ...CACHING.slice(1));
    const { durationMs, executorMs } = cluster.run("replay");
    expect([durationMs, executorMs]).toEqual([5000 + 49_000, 98_000]);
  });

  test("gets no more executors than its master had for it", () => {
    const cluster = clusterAfter(
      "start-master m1",
      "register-worker w1 w2 --cores 1 --memory 4g",
      "submit-app a --executor-cores 1 --conf spark.dynamicAllocation.enabled=true",
      ...CACHING.slice(1),
    );
    const executorsUnder = (flags) => cluster.run(`replay ${flags}`).executors;
    expect(["", "--conf spark.cores.max=3"].map(executorsUnder)).toEqual([2, 3]);
  });

  test("keeps executors of any width within spark.cores.max", () => {
    const cluster = clusterAfter(
      "start-master m1",
      "register-worker w1 w2 --cores 1 --memory 4g",
      "submit-app a --executor-cores 1",
      ...CACHING.slice(1),
    );
    const { cases } = cluster.run("replay --conf spark.cores.max=8 --cores 1,2,4");
    expect(cases.map(({ executors }) => executors)).toEqual([8, 4, 2]);
    expect(failureOf(cluster, "replay --conf spark.cores.max=2 --cores 4").message).toContain("no executor of 4 cores");
  });

  test.each(["--conf spark.executor.cores=4", "--spot 10%/h"])("in local mode refuses %s", (flags) => {
    const cluster = clusterAfter("set spark.master local[2]", ...CACHING.slice(1));
    expect(failureOf(cluster, `replay ${flags}`).message).toMatch(/local mode/i);
  });

  test("gains from a cache that it lacked", () => {
    const cluster = clusterAfter(...CACHING.filter((line) => line !== "persist 1"));
    expect([timeOf(cluster), timeOf(cluster, "--cache 1")]).toEqual([89_000, 49_000]);
  });

  test("keeps its jobs side by side, and waits for the slower", () => {
    const cluster = clusterAfter(
      "register-executor e1",
      "create-rdd 1 --partitions 1 --size 1k --task-time 10s",
      "create-rdd 2 --partitions 1 --size 1k --task-time 3s",
      "run-job 1 --no-wait",
      "run-job 2 --no-wait",
      "wait",
      "advance 1s",
      "run-job 2",
    );
    expect([timeOf(cluster), timeOf(cluster, "--cores 2")]).toEqual([17_000, 14_000]);
  });
});

describe("a fault", () => {
  test("costs what it loses, and the executor is replaced", () => {
    const flags = "--conf blockctl.executorStartup=2s --conf spark.locality.wait=0 --at job:0 kill-executor e1";
    const found = clusterAfter(...CACHING).run(`replay ${flags}`);
    expect(found).toMatchObject({ recomputedPartitions: 4, executors: 2, executorMs: 2 * found.durationMs - 2000 });
    // e2 reads its own four, and then computes two of the lost ones.
    expect(found.durationMs).toBe(45_000 + 4000 + 2 * 11_000);
  });

  test.each(["20s", "stage:0", "job:0"])("strikes at %s", (moment) => {
    expect(clusterAfter(...CACHING).run(`replay --at ${moment} kill-host h1`).recomputedPartitions).toBeGreaterThan(0);
  });

  test("that is silent takes until the executor expires", () => {
    expect(timeOf(clusterAfter(...CACHING), "--at job:0 pause e1")).toBeGreaterThan(40_000 + 120_000);
  });

  test.each(["--conf spark.task.maxFailures=1 --at 5s kill-executor e1", "--at 5s drop StatusUpdate"])(
    "that keeps a job from finishing leaves no run time: %s",
    (flags) => {
      const found = clusterAfter(...CACHING).run(`replay ${flags}`);
      expect(found).toMatchObject({ durationMs: null, executorMs: null, jobs: null });
      expect(found.failedJobs).toBeGreaterThan(0);
    },
  );

  test("after the end is said not to have been tried", () => {
    expect(
      clusterAfter(...CACHING)
        .run("replay --at 1h kill-executor e1")
        .notes.join(),
    ).toContain("never tried");
  });
});

describe("spot hosts", () => {
  test("are reclaimed at their rate, and cost time", () => {
    const { durationMs, spot } = clusterAfter(...CACHING).run("replay --spot 3600%/h");
    // Each of two hosts goes once in 100 s.
    expect(spot.meanReclaims / ((2 * durationMs) / 100_000)).toBeCloseTo(1, 0);
    expect(durationMs).toBeGreaterThan(49_000);
    expect(spot.worst.durationMs).toBeGreaterThan(durationMs);
  });

  test("can fail a job", () => {
    const cluster = clusterAfter(
      ...CACHING,
      "create-rdd 3 --partitions 8 --shuffle 1 --size 1k --task-time 10s",
      "run-job 3",
    );
    const { spot } = cluster.run("replay --spot 3600%/h --conf spark.stage.maxConsecutiveAttempts=1");
    expect(spot.failedRuns).toBeGreaterThan(0);
  });

  test("lose less with notice", () => {
    const lost = (flags) => clusterAfter(...CACHING).run(`replay --spot 7200%/h ${flags}`).spot.worst.durationMs;
    expect(lost("--notice 30s")).toBeLessThan(lost(""));
  });
});

test("dynamic allocation really runs: it lets idle executors go, and asks for more", () => {
  const cluster = clusterAfter(...CACHING.toSpliced(5, 1, "advance 10m"));
  const under = (more) =>
    cluster.run(
      `replay --conf spark.dynamicAllocation.enabled=true --conf spark.dynamicAllocation.maxExecutors=2 ${more}`,
    );
  const [keeping, releasing] = [under(""), under("--conf spark.dynamicAllocation.cachedExecutorIdleTimeout=1m")];
  expect([keeping.recomputedPartitions, releasing.recomputedPartitions]).toEqual([0, 8]);
  expect(releasing.executorMs).toBeLessThan(keeping.executorMs / 3);
});

test.each([
  ["--conf spark.sql.shuffle.partitions=8", "cannot honour"],
  ["--conf spark.deploy.spreadOut=false", "cannot honour"],
  ["--conf spark.memory.fraction=2", "not a number from 0 to 1"],
  ["--conf spark.executor.memory=100m", "would not start"],
  ["--conf spark.task.cpus=2", "would not start"],
  ["--conf spark.task.cpus=2 --cores 1,2", "would not start"],
  ["--conf spark.memory.offHeap.enabled=true", "would not start"],
  ["--conf spark.network.timeout=1s", "would not start"],
  [
    "--conf spark.dynamicAllocation.enabled=true --conf spark.dynamicAllocation.shuffleTracking.enabled=false",
    "would not start",
  ],
  ["--conf spark.dynamicAllocation.enabled=true --executors 2", "would do nothing"],
  ["--cache 1 --uncache 1", "not both"],
  ["--at stage:9 kill-executor e1", "no stage"],
  ["--at job:0 pause driver", "never end"],
  ["--at job:0 stop-app app", "not a fault"],
  ["--at job:0 set spark.speculation true", "not a fault"],
  ["--at job:0 kill-executor e1 --price 1", "put it before kill-executor"],
  ["--uncache 2", "never persisted"],
  ["--cache 9", "no RDD"],
  ["--unpersist 1@job:7", "no job"],
  ["--at job:0", "needs a moment and a command"],
  ["--at job:0 blocks", "not a fault"],
  ["--at job:0 kill-executor e9", "failed in the replay"],
  ["--spot 10", "not a rate"],
  ["--notice 2m", "goes with --spot"],
])("replay %s is refused", (flags, why) => {
  expect(failureOf(clusterAfter(...CACHING), `replay ${flags}`).message).toContain(why);
});

describe("a log", () => {
  const tasks = (length, task) => Array.from({ length }, () => task);

  /** One core. The first action computes the cache, 4 s a partition, and each action then takes 1 s a partition. */
  async function iterating() {
    const log = madeUpLog();
    const cached = rdd(1, { partitions: 4 });
    log.wait(7000);
    log.job(rdd(2, { from: [cached], partitions: 4, level: "NONE" }), ...tasks(4, { ms: 5000 }));
    for (const id of [3, 4]) {
      log.wait(2000);
      log.job(rdd(id, { from: [cached], partitions: 4, level: "NONE" }), ...tasks(4, { read: MiB }));
    }
    return (await log.load()).cluster;
  }

  test("is checked against its own run time", async () => {
    expect((await iterating()).run("replay --cores 4")).toMatchObject({
      durationMs: 7000 + 5000 + 2 * 3000,
      fidelity: { loggedMs: 39_000, replayedMs: 39_000 },
    });
  });

  test("has a recomputation cost what the partition did, and not the whole of its task", async () => {
    expect(timeOf(await iterating(), "--uncache 1")).toBe(39_000 + 2 * 4 * 4000);
  });

  test("has an action after the import take as long as one that read the cache", async () => {
    expect((await iterating()).run("run-job 1").durationMs).toBe(4000);
  });

  test("has each new executor's first task pay for being cold", async () => {
    const log = madeUpLog();
    log.job(rdd(1, { partitions: 4, level: "NONE" }), { ms: 3000 }, ...tasks(3, {}));
    log.job(rdd(2, { partitions: 4, level: "NONE" }), ...tasks(4, {}));
    const { cluster } = await log.load();
    expect([timeOf(cluster), timeOf(cluster, "--executors 2")]).toEqual([10_000, 4000 + 2000]);
  });

  test.each([
    [1, 2, 5000],
    [2, 1, 7000],
  ])("runs the two sides of a join in the logged order, RDD %i and then RDD %i", async (first, second, ms) => {
    const log = madeUpLog({ cores: 2 });
    const sides = { 1: { partitions: 1, ms: 4000 }, 2: { partitions: 4, ms: 1000 } };
    const [one, two] = [1, 2].map((id) => rdd(id, { partitions: sides[id].partitions, level: "NONE" }));
    const joined = rdd(3, { from: [one, two], level: "NONE", name: "CoGroupedRDD" });
    log.join(
      joined,
      [first, second].map((id) => [id === 1 ? one : two, tasks(sides[id].partitions, sides[id].ms)]),
    );
    expect((await log.load()).cluster.run("replay").fidelity).toMatchObject({ loggedMs: ms, replayedMs: ms });
  });

  test("bounds what an RDD that it never cached would save", async () => {
    const log = madeUpLog();
    const shared = rdd(1, { level: "NONE" });
    for (const [id, ms] of [
      [2, 5000],
      [3, 3000],
      [4, 4000],
    ])
      log.job(rdd(id, { from: [shared], level: "NONE" }), { ms });
    const found = (await log.load()).cluster.run("replay --cache 1");
    expect(found.durationMs).toBe(12_000 - 2 * 3000);
    expect(found.notes.join()).toContain("at most");
  });
});

test("without its cache, a DataFrame has no job that fills it", async () => {
  const { cluster } = await load(join(ROOT, "examples", "logs", "nightly"));
  const [{ rdd: clicks }] = cluster.run("advise").findings.filter(({ kind }) => kind === "unused-cache");
  const [asItWas, without] = [cluster.run("replay"), cluster.run(`replay --uncache ${clicks}`)];
  expect(without.jobs.length).toBe(asItWas.jobs.length - 1);
  // One action uses it, so it is computed once either way.
  expect(without.durationMs / asItWas.durationMs).toBeCloseTo(1, 1.7);
});

test("a map stage that ends in a cached RDD keeps only the time of its writing", async () => {
  const log = madeUpLog();
  log.job(rdd(1), { ms: 5000 });
  const end = log.events.find(({ Event }) => Event === "SparkListenerTaskEnd");
  end["Task Type"] = "ShuffleMapTask";
  end["Task Metrics"]["Shuffle Write Metrics"] = { "Shuffle Bytes Written": 1000, "Shuffle Write Time": 200e6 };
  const { rdds } = (await log.load()).cluster.run("what-if kill-executor 0");
  expect(rdds).toMatchObject([{ rdd: 1, recomputeMs: 4800 }]);
});
