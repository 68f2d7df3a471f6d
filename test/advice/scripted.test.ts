// Each kind of finding, on applications whose times and sizes are stated.
import { describe, expect, test } from "vitest";
import { clusterAfter, MiB, shownBy } from "../support/cluster.ts";

const ONE = "register-executor e1 --memory 100m --cores 2";
const findingsAfter = (...lines) => clusterAfter(...lines).run("advise").findings;
const costly = (id, size = "4m") => `create-rdd ${id} --partitions 2 --size ${size} --task-time 10s --name r${id}`;
const cached = (id, size) => [costly(id, size), `persist ${id} --level MEMORY_ONLY`];
const twice = (id) => [`run-job ${id}`, `run-job ${id}`];

describe("caches", () => {
  test("one that is read again is no mistake", () => {
    expect(shownBy(ONE, ...cached(1), ...twice(1), "advise")).toContain("Nothing to change.");
  });

  test("one that only its first job uses saves its bytes, and an unknown time", () => {
    expect(findingsAfter(ONE, ...cached(1), "run-job 1")).toMatchObject([
      { kind: "unused-cache", rdd: 1, savesBytes: 8 * MiB, savesMs: null, change: "do not cache r1" },
    ]);
  });

  test("one that two stages of its first job use is used", () => {
    const join = "create-rdd 4 --shuffle 2,3 --partitions 2 --size 1m";
    const sides = [2, 3].map((id) => `create-rdd ${id} --from 1 --size 1m`);
    expect(findingsAfter(ONE, ...cached(1), ...sides, join, "run-job 4")).toEqual([]);
  });

  test("the last RDD that jobs have in common is the one to cache", () => {
    const children = [3, 4].flatMap((id) => [`create-rdd ${id} --from 2 --size 1m`, `run-job ${id}`]);
    expect(findingsAfter(ONE, costly(1), "create-rdd 2 --from 1 --size 1m --task-time 1s", ...children)).toMatchObject([
      { kind: "missing-cache", rdd: 2, savesMs: 11_000, isUpperBound: false, jobs: [0, 1] },
    ]);
  });

  test("what is computed after an unpersist names the last job that needs it", () => {
    expect(findingsAfter(ONE, ...cached(1), ...twice(1), "unpersist 1", ...twice(1))).toMatchObject([
      { kind: "early-unpersist", rdd: 1, savesMs: 20_000, afterJob: 3 },
    ]);
  });

  test("one that is kept while the next is filled raises the peak", () => {
    const [first, second] = [
      [...cached(1), ...twice(1)],
      [...cached(2, "3m"), ...twice(2)],
    ];
    expect(findingsAfter(ONE, ...first, ...second)).toMatchObject([
      { kind: "late-unpersist", rdd: 1, afterJob: 1, savesBytes: 6 * MiB },
    ]);
    expect(findingsAfter(ONE, ...first, "unpersist 1", ...second)).toEqual([]);
  });
});

describe("an application's time", () => {
  const CLUSTER = ["start-master m1", "register-worker w1 w2 --host h --cores 2 --memory 4g", "advance 1m"];

  test.each([
    ["stopped", "submit-app etl --total-executor-cores 2", "stop-app etl"],
    ["killed", "submit-app etl --total-executor-cores 2 --deploy-mode cluster", "kill-host h"],
  ])("runs from its start until it was %s", (_, submit, ending) => {
    const cluster = clusterAfter(...CLUSTER, submit, costly(1), "run-job 1");
    const totalMs = cluster.run("advance 5s").now - 60_000;
    for (const line of [ending, "advance 5m"]) cluster.run(line);
    const { time, coreHours } = cluster.run("advise --app etl");
    expect(time).toMatchObject({ totalMs, jobsMs: 10_000, driverMs: totalMs - 10_000 });
    expect(coreHours).toBeCloseTo((2 * totalMs) / 3_600_000, 6);
  });
});

describe("memory", () => {
  test("a cache that does not fit costs its recomputation", () => {
    expect(findingsAfter(ONE, ...cached(1, "60m"), ...twice(1))).toMatchObject([
      { kind: "cache-too-small", rdd: 1, recomputedPartitions: 1, savesMs: 10_000 },
    ]);
  });

  test("a spill has bytes, and no known time", () => {
    const cluster = clusterAfter(ONE, `${costly(1)} --execution-memory 80m`);
    const { taskSpillBytes } = cluster.run("run-job 1");
    expect(cluster.run("advise").findings).toMatchObject([
      { kind: "task-spill", savesBytes: taskSpillBytes, savesMs: null },
    ]);
  });
});

describe("cores", () => {
  const stage = (partitions, times) => [
    `create-rdd 1 --partitions ${partitions} --size 1m --task-time ${times}`,
    "run-job 1",
  ];

  test("a long stage of one task could use both", () => {
    expect(findingsAfter(ONE, ...stage(1, "60s"))).toMatchObject([
      { kind: "too-few-tasks", savesMs: 30_000, isUpperBound: true, tasks: 1, slots: 2 },
    ]);
  });

  test("a short one is left alone", () => {
    expect(findingsAfter(ONE, ...stage(1, "4s"))).toEqual([]);
  });

  test("a straggler's work is shared out, and not done away with", () => {
    expect(findingsAfter(ONE, ...stage(4, "1s,1s,1s,57s"))).toMatchObject([
      { kind: "straggler", savesMs: 28_000, longestMs: 57_000, medianMs: 1000 },
    ]);
  });

  test("executors that no stage can fill are idle, and those that it fills are not", () => {
    const four = "register-executor e{1..4} --memory 100m --cores 1";
    const idle = findingsAfter(four, ...stage(2, "60s")).find(({ kind }) => kind === "idle-executors");
    expect(idle).toMatchObject({ change: "2 executors would do", savesExecutorMs: 120_000, savesMs: 0 });
    expect(findingsAfter(four, ...stage(4, "60s"))).toEqual([]);
  });
});
