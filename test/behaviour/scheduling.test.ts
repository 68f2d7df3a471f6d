import { describe, expect, test } from "vitest";
import { clusterAfter, failureOf, listed, now } from "../support/cluster.ts";

describe("delay scheduling", () => {
  /** Every block of RDD 1 is on e1, which has one core. */
  const cachedOnE1 = (partitions) => [
    "register-executor e1 --cores 1 --host h1 --rack /r1",
    `create-rdd 1 --partitions ${partitions} --size 1m --task-time 1s`,
    "persist 1",
    "run-job 1",
  ];

  /** Each task of the second job, as its executor, its locality and how long after the job it started. */
  function launches(cluster) {
    const { submittedMs } = cluster.run("jobs").jobs[1];
    return cluster.run("timeline 1").tasks.map((task) => [task.executor, task.locality, task.startMs - submittedMs]);
  }

  test.each([
    ["the default waits", [], 6000, 9000],
    ["a shorter wait for the rack", ["set spark.locality.wait.rack 1s"], 6000, 7000],
    ["a shorter wait for the host", ["set spark.locality.wait.node 1s"], 4000, 7000],
  ])("a task goes to its block's rack before any other, with %s", (_, settings, rackMs, anyMs) => {
    const cluster = clusterAfter(
      ...settings,
      ...cachedOnE1(3),
      "register-executor far --cores 1 --host h2 --rack /r2",
      "register-executor near --cores 1 --host h3 --rack /r1",
      "create-rdd 2 --from 1 --size 1m --task-time 1m",
      "run-job 2",
    );
    expect(launches(cluster)).toEqual([
      ["e1", "PROCESS_LOCAL", 0],
      ["near", "RACK_LOCAL", rackMs],
      ["far", "ANY", anyMs],
    ]);
  });

  test("an application's own wait goes before the cluster's", () => {
    const cluster = clusterAfter(
      "start-master m1",
      "register-worker w1 --cores 1 --memory 4g",
      "submit-app a --executor-cores 1 --conf spark.locality.wait=1s",
      ...cachedOnE1(2).slice(1),
      "register-worker w2 --cores 1 --memory 4g",
      "create-rdd 2 --from 1 --size 1m --task-time 1m",
      "run-job 2",
    );
    expect(launches(cluster)).toEqual([
      ["0", "PROCESS_LOCAL", 0],
      ["1", "ANY", 2000],
    ]);
  });

  const NO_RACK_WAIT = "set spark.locality.wait.rack 0";
  const FAR = "register-executor far --cores 1 --host h2 --rack /r2";
  const SHORT_TASKS = "create-rdd 2 --from 1 --size 1m --task-time 2400ms";
  const firstOnFar = (cluster) => launches(cluster).find(([executor]) => executor === "far");

  test("once a core has been turned down, local tasks do not start the wait afresh", () => {
    const cluster = clusterAfter(NO_RACK_WAIT, ...cachedOnE1(8), FAR, SHORT_TASKS, "run-job 2");
    expect(firstOnFar(cluster)).toEqual(["far", "ANY", 6000]);
  });

  test("until a core is turned down, each local task starts the wait afresh", () => {
    const cluster = clusterAfter(NO_RACK_WAIT, ...cachedOnE1(8), SHORT_TASKS, "run-job 2 --no-wait");
    cluster.script(`advance 8s\n${FAR}\nwait`);
    // The last task before it came started at 7.2 s. Two waits of 3 s follow, and then the next whole second's offer.
    expect(firstOnFar(cluster)).toEqual(["far", "ANY", 14_000]);
  });
});

describe("a stage's fetch failures", () => {
  /** Runs three stages of 10 s on one executor, which is replaced after each of these times, and so loses all outputs. */
  const losingAfter = (...times) =>
    clusterAfter(
      "register-executor e0 --cores 1",
      "create-rdd 1 --partitions 1 --size 1m --task-time 10s",
      "create-rdd 2 --shuffle 1 --size 1m --task-time 10s",
      "create-rdd 3 --shuffle 2 --size 1m --task-time 10s",
      "run-job 3 --no-wait",
      ...times.flatMap((time, n) => [
        `advance ${time}`,
        `kill-executor e${n}`,
        `register-executor e${n + 1} --cores 1`,
      ]),
    );
  const [IN_SECOND_STAGE, IN_THIRD_STAGE] = ["15s", "25s"];
  const THRICE = [IN_SECOND_STAGE, IN_SECOND_STAGE, IN_SECOND_STAGE];

  test("abort the job at the fourth in a row", () => {
    expect(failureOf(losingAfter(...THRICE, IN_SECOND_STAGE), "wait").message).toContain("stage 1 has failed 4 times");
  });

  test("count from zero again once it has succeeded", () => {
    const cluster = losingAfter(...THRICE, IN_THIRD_STAGE, ...THRICE);
    expect(cluster.run("wait").status).toBe("SUCCEEDED");
    expect(now(cluster)).toBe(145_200);
  });
});

test("dynamic allocation keeps an idle executor past every timeout while a running job uses its shuffle", () => {
  const cluster = clusterAfter(
    "set spark.dynamicAllocation.enabled true",
    "set spark.dynamicAllocation.shuffleTracking.timeout 90s",
    "start-master m1",
    "register-worker w1 w2 --cores 1",
    "submit-app demo --executor-cores 1 --executor-memory 1g",
    "create-rdd 1 --partitions 2 --size 1m --task-time 10s",
    "create-rdd 2 --shuffle 1 --partitions 1 --size 1m --task-time 5m",
    "run-job 2 --no-wait",
    "advance 5m",
  );
  expect(listed(cluster)).toEqual(["0", "1"]);
  cluster.script("wait\nadvance 10s");
  const reducer = cluster.run("timeline").tasks.at(-1).executor;
  expect(listed(cluster)).toEqual([reducer]);
});
