import { expect, test } from "vitest";
import { lines, widest } from "../support/cli.ts";
import { clusterAfter, failureOf, shownBy } from "../support/cluster.ts";

const DIAMOND = [
  "register-executor e1 --memory 64m",
  "create-rdd 1 --partitions 4 --size 1m --name events",
  "create-rdd 2 --from 1 --size 1m",
  "create-rdd 3 --from 1 --size 1m",
  "create-rdd 4 --shuffle 2,3 --partitions 2 --size 1m",
];

test("a diamond is drawn with each RDD once, under its stages", () => {
  expect(`${shownBy(...DIAMOND, "persist 1", "run-job 4", "remove-block rdd_1_0", "lineage 4")}\n`).toBe(
    lines(
      "    ResultStage (last: stage 2): 2 tasks",
      "○     RDD 4  2 partitions  ← shuffled 2, 3",
      "├─╮",
      "│ │ ShuffleMapStage (last: stage 1): shuffle 1, 4/4 outputs, skipped",
      "│ ○   RDD 3  4 partitions  ← 1",
      "│ │ ShuffleMapStage (last: stage 0): shuffle 0, 4/4 outputs, skipped",
      "○ │   RDD 2  4 partitions  ← 1",
      "╰─┤",
      "  ◐   RDD 1 events  3/4 cached, MEMORY_ONLY",
      "● cached  ◐ partly  ○ not. A job now would run 1 of 3 stages.",
    ),
  );
});

test.each([
  [[], ["runs", "runs", "runs"]],
  [["run-job 4"], ["runs", "skipped", "skipped"]],
  [
    ["run-job 4", "lose-map-outputs 4"],
    ["runs", "runs", "runs"],
  ],
  [
    ["persist 4", "run-job 4", "lose-map-outputs 4"],
    ["runs", "not-needed", "not-needed"],
  ],
])("after %j, the stages that it says will run are those that a job runs", (script, next) => {
  const cluster = clusterAfter(...DIAMOND, ...script);
  expect(cluster.run("lineage 4").stages.map((stage) => stage.next)).toEqual(next);
  expect(cluster.run("run-job 4").stagesRun).toBe(next.filter((each) => each === "runs").length);
});

test("a lineage 6,000 deep, full of diamonds, is cut short unless all is asked for", () => {
  const inputs = (n) => [`--shuffle ${n - 1} --partitions 2`, `--from ${n - 1}`, `--from ${n - 1},${n - 2}`][n % 3];
  const script = [
    "create-rdd 0 --partitions 2 --size 1k",
    ...Array.from({ length: 6000 }, (_, n) => `create-rdd ${n + 1} ${inputs(n + 1)} --size 1k`),
  ];
  const { rdds, stages } = clusterAfter(...script).run("lineage 6000");
  expect([rdds.length, stages.length, stages.flatMap((stage) => stage.rdds).length]).toEqual([6001, 2001, 6001]);
  expect(shownBy(...script, "lineage 6000")).toContain("5961 older RDDs");
  expect(shownBy(...script, "lineage 6000 --all")).toMatch(/○ +RDD 0 /);
});

test("many parents and long names fit 80 columns", () => {
  const sources = Array.from(
    { length: 30 },
    (_, n) => `create-rdd ${n} --partitions 2 --size 1k --name ${"x".repeat(150)}`,
  );
  const text = shownBy(
    ...sources,
    `create-rdd 30 --from ${[...sources.keys()].join()} --size 1k`,
    "persist 0",
    "lineage 30",
  );
  expect(widest(text)).toBe(80);
  expect(text).toContain("← 0, 1, 2 and 27 more");
  expect(text).toContain("x…  0/2 cached, MEMORY_ONLY");
});

test("an import has its lineage, and says that its blocks are inferred", async () => {
  const cluster = clusterAfter();
  await cluster.runAsync("import test/recordings/default-rdd-chained");
  const { rdds, notes } = cluster.run("lineage 7");
  expect(rdds.map(({ rdd, cachedPartitions }) => [rdd, cachedPartitions])).toEqual([
    [7, 0],
    [1, 8],
    [0, 0],
  ]);
  expect(notes.join()).toContain("inferred");
  expect(failureOf(cluster, "lineage 700").code).toBe("not-found");
});

test("a stage is not given the id of one of the other kind", () => {
  const cluster = clusterAfter(...DIAMOND, "run-job 4");
  expect(cluster.run("lineage 2").stages.map(({ lastStage }) => lastStage)).toEqual([null]);
});

test("it warns of a local checkpoint that has lost blocks, unless a job would not read it", () => {
  const script = [
    "register-executor e1 --memory 64m",
    "create-rdd 1 --partitions 2 --size 1m --local-checkpoint",
    "create-rdd 2 --from 1 --size 1m",
    "persist 2",
    "run-job 1",
    "run-job 2",
    "remove-block rdd_1_0",
  ];
  const cluster = clusterAfter(...script);
  expect([1, 2].map((rdd) => cluster.run(`lineage ${rdd}`).brokenCheckpoints)).toEqual([[1], []]);
  expect(shownBy(...script, "lineage 1")).toContain("It fails if it needs a lost block of RDD 1");
});
