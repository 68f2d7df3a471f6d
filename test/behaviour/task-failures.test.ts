import { describe, expect, test } from "vitest";
import { clusterAfter, failureOf, now, sent } from "../support/cluster.ts";

const stagesOf = (cluster, job) => cluster.run(`timeline ${job}`).tasks.map(({ stage }) => stage);

describe("a task that failed, succeeded, lost its output and failed again", () => {
  const onSpark = (version) =>
    clusterAfter(
      `set blockctl.sparkVersion ${version}`,
      "set spark.task.maxFailures 2",
      "register-executor e1 --cores 1",
      "create-rdd 1 --partitions 2 --size 1m --task-time 1s,100s --fail-partition 0 --fail-times 1",
      "create-rdd 2 --shuffle 1 --partitions 1 --size 1m",
      "run-job 2 --no-wait",
      "register-executor e2 --cores 1",
      "advance 3s",
      "kill-executor e1",
      "register-executor e3 --cores 1",
      "advance 500ms",
      "kill-executor e3",
    );

  test("has failed once", () => {
    expect(onSpark("3.3").run("wait")).toMatchObject({ status: "SUCCEEDED", failedTasks: 2 });
  });

  test("has failed twice before Spark 3.3", () => {
    expect(failureOf(onSpark("3.2"), "wait").message).toContain("task 0 of stage 0.0 failed 2 times");
  });
});

test("a map output is ignored if a fetch from its executor has failed since its task set began", () => {
  const cluster = clusterAfter(
    "set spark.shuffle.io.maxRetries 0",
    "set spark.locality.wait 0",
    "register-executor e1 --cores 1",
    "create-rdd 1 --partitions 1 --size 1m",
    "create-rdd 2 --shuffle 1 --size 1m",
    "run-job 2",
    "create-rdd 3 --partitions 1 --size 1m --task-time 200s",
    "create-rdd 4 --shuffle 3 --size 1m",
    "run-job 4 --no-wait",
    "register-executor e2 --cores 1",
    "drop FetchShuffleBlocks --times 1",
    "run-job 2",
    "wait",
  );
  expect(stagesOf(cluster, 1)).toEqual(["2.0", "2.1", "3.0"]);
  expect(cluster.run("jobs").jobs[1].recomputed).toEqual([{ rdd: 3, cause: "executor-lost", partitions: 1 }]);
});

describe("a read asks the driver whether its holder is dead", () => {
  // Heartbeats would fill the diagram.
  const HELD = [
    "set spark.executor.heartbeatInterval 1m",
    "register-executor e1 e2",
    "put-block rdd_1_0 --on e1 --size 1m",
  ];
  const questions = (fault) => sent(clusterAfter(...HELD, fault, "get-block rdd_1_0 --on e2"), "IsExecutorAlive");

  test("at each attempt that cannot connect", () => {
    expect(questions("partition e1 e2").map(({ time }) => time)).toEqual([120_000, 245_000, 370_000, 495_000]);
  });

  test("never while the holder is only silent", () => expect(questions("drop OpenBlocks")).toEqual([]));

  test("and so does a fetch, which waits out a holder that the driver has forgotten", () => {
    const cluster = clusterAfter(
      "set spark.locality.wait 0",
      "register-executor e1 --cores 1",
      "create-rdd 1 --partitions 1 --size 1m",
      "create-rdd 2 --shuffle 1 --partitions 2 --size 1m --task-time 1h",
      "drop FetchShuffleBlocks --times 1",
      "drop Heartbeat --from e1",
      "run-job 2 --no-wait",
      "register-executor e2 --cores 1",
      "remove-executor e1",
      "advance 130s",
    );
    expect(cluster.run("jobs").jobs[0].failedTasks).toBe(0);
    expect(sent(cluster, "FetchShuffleBlocks").map(({ time }) => time)).toEqual([125_000]);
  });
});

describe("a failed fetch from a decommissioning executor", () => {
  const withSetting = (setting) =>
    clusterAfter(
      setting,
      "set spark.stage.maxConsecutiveAttempts 1",
      "register-executor e1 e2 --cores 1",
      "create-rdd 1 --partitions 2 --size 1m --task-time 1s",
      "create-rdd 2 --shuffle 1 --partitions 1 --size 1m",
      "run-job 2",
      "hold DecommissionExecutor",
      "decommission e1 --no-wait",
      "drop FetchShuffleBlocks --to e1",
    );

  test.each(["set blockctl.sparkVersion 3.5.5", "set spark.stage.ignoreDecommissionFetchFailure false"])(
    "counts against its stage after: %s",
    (setting) => expect(failureOf(withSetting(setting), "run-job 2").message).toContain("has failed 1 time"),
  );
});

test.each([
  ["3.4", 5],
  ["3.3", 8],
])(
  "on Spark %s, a map stage whose outputs migrate to another host while it runs makes a job of %i tasks",
  (version, tasks) => {
    const cluster = clusterAfter(
      `set blockctl.sparkVersion ${version}`,
      "register-executor e1 --cores 1",
      "create-rdd 1 --partitions 4 --size 1m --task-time 1s,100s,1s,1s",
      "create-rdd 2 --shuffle 1 --partitions 1 --size 1m",
      "run-job 2 --no-wait",
      "register-executor e2 --cores 1",
      "advance 10s",
      "decommission e1",
    );
    expect(cluster.run("wait").tasks).toBe(tasks);
  },
);

test.each([
  ["4.1", "false", "true", 0],
  ["4.1", "true", "true", 0],
  ["4.1", "false", "false", 5000],
  ["3.0", "true", "true", 0],
  ["3.0", "false", "true", 5000],
  ["2.4", "true", "true", 10_000],
])(
  "on Spark %s, with the shuffle service %s and host-local reads %s, neighbours' outputs take %i ms",
  (version, service, local, ms) => {
    const cluster = clusterAfter(
      `set blockctl.sparkVersion ${version}`,
      `set spark.shuffle.service.enabled ${service}`,
      `set spark.shuffle.readHostLocalDisk ${local}`,
      "set blockctl.network.bandwidth 10m",
      "register-executor e1 e2 --host h1 --cores 1",
      "create-rdd 1 --partitions 2 --size 100m",
      "create-rdd 2 --shuffle 1 --partitions 2 --size 1m",
      "run-job 2",
    );
    expect(now(cluster)).toBe(ms);
  },
);

test("a retried task is the cause of what it computes again, persisted or not", () => {
  const cluster = clusterAfter(
    "register-executor e1",
    "create-rdd 1 --partitions 1 --size 1m --fail-partition 0 --fail-times 1",
  );
  expect(cluster.run("run-job 1")).toMatchObject({
    recomputed: [{ rdd: 1, cause: "retried", partitions: 1 }],
    recomputedPartitions: 0,
  });
});
