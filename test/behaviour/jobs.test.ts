import { describe, expect, test } from "vitest";
import { clusterAfter, failureOf, holders, MiB, problems, sent, shownBy, stored } from "../support/cluster.ts";

const ONE = "register-executor e1 --cores 1 --memory 64m";
const TWO = "register-executor e1 e2 --cores 1 --memory 64m";
const CACHED = ["create-rdd 1 --partitions 2 --size 1m --task-time 1s", "persist 1", "run-job 1"];
const SHUFFLED = [
  "create-rdd 1 --partitions 2 --size 1m --task-time 1s",
  "create-rdd 2 --shuffle 1 --partitions 4 --size 1m --task-time 2s",
];
const tasks = (cluster, job = "") => cluster.run(`timeline ${job}`).tasks;
const jobs = (cluster) => cluster.run("jobs").jobs;
const stages = (cluster) => [...new Set(tasks(cluster).map(({ stage }) => stage))];

describe("scheduling", () => {
  test("tasks run in waves over all cores", () => {
    const cluster = clusterAfter(
      "register-executor e{1..3} --cores 2",
      "create-rdd 1 --partitions 13 --size 1m --task-time 2s",
    );
    expect(cluster.run("run-job 1")).toMatchObject({ tasks: 13, durationMs: 6000 });
  });

  test.each([
    ["another host", "--host h2", [], "ANY", 6000],
    ["the same host", "--host h1", [], "NODE_LOCAL", 3000],
    ["another host", "--host h2", ["set spark.locality.wait 0"], "ANY", 0],
    ["another host", "--host h2", ["set spark.locality.wait.node 1s"], "ANY", 4000],
  ])("a task waits for its block's executor before it goes to %s (%s %j)", (_, host, settings, locality, waitMs) => {
    const cluster = clusterAfter(
      ...settings,
      `${ONE} --host h1`,
      ...CACHED,
      `register-executor e2 --cores 1 ${host}`,
      "create-rdd 2 --from 1 --size 1m --task-time 1m",
    );
    expect(cluster.run("run-job 2").read).toEqual([{ rdd: 1, memory: 1, disk: 0, remote: 1 }]);
    expect(tasks(cluster, 1)).toMatchObject([
      { executor: "e1", locality: "PROCESS_LOCAL", startMs: 2000 },
      { executor: "e2", locality, startMs: 2000 + waitMs },
    ]);
  });

  test("a job with no executor stalls, and runs once one registers", () => {
    const cluster = clusterAfter(CACHED[0]);
    expect(failureOf(cluster, "run-job 1")).toMatchObject({
      code: "stalled",
      message: expect.stringMatching(/an executor/),
    });
    cluster.script(`run-job 1 --no-wait\n${ONE}\nwait`);
    expect(jobs(cluster)).toMatchObject([{ status: "SUCCEEDED" }]);
  });

  test("concurrent jobs take turns in order, and share a map stage", () => {
    const cluster = clusterAfter(TWO, ...SHUFFLED, "run-job 2 --no-wait", "run-job 2 --no-wait", "wait");
    expect(jobs(cluster)).toMatchObject([
      { tasks: 6, durationMs: 5000 },
      { tasks: 4, durationMs: 9000 },
    ]);
  });

  test("two tasks that want the same block on one executor compute it once", () => {
    const cluster = clusterAfter(
      "register-executor e1 --cores 4",
      ...CACHED.slice(0, 2),
      "run-job 1 --no-wait",
      "run-job 1 --no-wait",
      "wait",
    );
    expect(jobs(cluster)).toMatchObject([{ computed: [{ partitions: 2 }] }, { computed: [], read: [{ memory: 2 }] }]);
  });

  test("a lineage of 1,000 narrow RDDs runs, is cached and is priced, and one more is refused", () => {
    const chain = Array.from(
      { length: 999 },
      (_, id) => `create-rdd ${id + 1} --from ${id} --size 1k --task-time 1ms\npersist ${id + 1}`,
    );
    const cluster = clusterAfter(ONE, "create-rdd 0 --partitions 1 --size 1k", ...chain);
    expect(cluster.run("run-job 999").computed).toHaveLength(1000);
    expect(failureOf(cluster, "create-rdd 1000 --from 999 --size 1k").code).toBe("conflict");
    expect(cluster.run("kill-executor e1")).toMatchObject({ recomputableBlocks: 999, recomputeMs: 999 });
  });

  test("a lineage of 3,000 shuffles runs, and runs again after a loss", () => {
    const chain = Array.from({ length: 3000 }, (_, id) => `create-rdd ${id + 1} --shuffle ${id} --size 1k`);
    const cluster = clusterAfter(ONE, "create-rdd 0 --partitions 1 --size 1k", ...chain);
    expect(cluster.run("run-job 3000").stagesRun).toBe(3001);
    expect(cluster.run("run-job 3000").stagesSkipped).toBe(3000);
    cluster.script(`kill-executor e1\n${ONE}`);
    expect(cluster.run("run-job 3000").stagesRun).toBe(3001);
  });
});

describe("failures", () => {
  const failing = (flags) => `create-rdd 1 --partitions 2 --size 1m --fail-partition 0 ${flags}`;

  test("a task may fail three times, or as the setting says", () => {
    expect(clusterAfter(TWO, failing("--fail-times 3")).run("run-job 1")).toMatchObject({ tasks: 5, failedTasks: 3 });
    expect(failureOf(clusterAfter(TWO, failing("--fail-times 4")), "run-job 1").message).toMatch(/failed 4 times/);
    expect(
      failureOf(clusterAfter("set spark.task.maxFailures 1", TWO, failing("--fail-times 1")), "run-job 1").code,
    ).toBe("failed");
  });

  test("a failed job's other tasks are killed, and their cores are free again", () => {
    const cluster = clusterAfter(TWO, failing("--task-time 1s,1h"));
    failureOf(cluster, "run-job 1");
    expect(sent(cluster, "KillTask")).toHaveLength(1);
    cluster.run("create-rdd 2 --partitions 2 --size 1m --task-time 1s");
    expect(cluster.run("run-job 2").durationMs).toBe(1000);
  });

  test("a lost executor counts against its task, and a lost worker does not", () => {
    const after = (loss) =>
      clusterAfter(
        "set spark.task.maxFailures 1",
        "start-master m1",
        "register-worker w1 w2 --cores 1",
        "submit-app demo",
        CACHED[0],
        "run-job 1 --no-wait",
        loss,
        "advance 1m",
      );
    expect(jobs(after("kill-executor 0"))[0].status).toBe("FAILED");
    expect(jobs(after("kill-worker w1"))[0].status).toBe("SUCCEEDED");
  });

  test("a task that is always lost before it is heard from ends its job at last", () => {
    const cluster = clusterAfter(
      "start-master m1",
      "register-worker w1",
      "submit-app demo",
      CACHED[0],
      "lag 4m StatusUpdate",
    );
    expect(failureOf(cluster, "run-job 1").message).toMatch(/lost 100 times/);
  });

  test("a running map stage redoes its lost outputs in the same attempt", () => {
    const cluster = clusterAfter(
      TWO,
      "create-rdd 1 --partitions 4 --size 1m --task-time 2s",
      SHUFFLED[1],
      "run-job 2 --no-wait",
      "advance 3s",
      "kill-executor e1",
      "wait",
    );
    expect(stages(cluster)).toEqual(["0.0", "1.0"]);
    expect(tasks(cluster).filter(({ stage }) => stage === "0.0")).toHaveLength(6);
  });

  test("a fetch failure resubmits both stages", () => {
    const cluster = clusterAfter(TWO, ...SHUFFLED, "run-job 2 --no-wait", "advance 2s", "kill-executor e1", "wait");
    expect(stages(cluster)).toEqual(["0.0", "1.0", "0.1", "1.1"]);
  });

  test("a shuffle service keeps the outputs of a dead executor, but not of a dead host", () => {
    const after = (loss) => clusterAfter("set spark.shuffle.service.enabled true", TWO, ...SHUFFLED, "run-job 2", loss);
    expect(after("kill-executor e1").run("run-job 2").stagesSkipped).toBe(1);
    expect(after("kill-host h1").run("run-job 2")).toMatchObject({ status: "SUCCEEDED", stagesSkipped: 0 });
  });

  test("a stage whose fetches always fail aborts the job at its fourth attempt", () => {
    const cluster = clusterAfter(
      "set spark.shuffle.service.enabled true",
      "register-executor e{1..8} --cores 1",
      "create-rdd 1 --partitions 8 --size 1m --task-time 1h",
      "create-rdd 2 --shuffle 1 --size 1m",
      "drop FetchShuffleBlocks",
    );
    expect(failureOf(cluster, "run-job 2").message).toMatch(/stage 1 has failed 4 times/);
  });

  test("a late fetch failure from an earlier attempt costs no output", () => {
    const cluster = clusterAfter(
      "set spark.shuffle.io.maxRetries 0",
      "register-executor e{1..3} --cores 1",
      "create-rdd 1 --partitions 3 --size 1m --task-time 1s",
      "create-rdd 2 --shuffle 1 --size 1m --task-time 10m",
      "drop FetchShuffleBlocks --from e1 --to e2 --times 1",
      "run-job 2 --no-wait",
      "advance 2s",
      "kill-executor e3",
      "register-executor e4 --cores 4",
      "advance 10s",
    );
    expect(stages(cluster)).toContain("1.1");
    cluster.run("wait");
    expect(cluster.run("map-outputs").mapOutputs.map(({ at }) => at)).toContain("e2");
  });

  test("a decommissioning executor finishes its task, takes no other, and hands over its output", () => {
    const cluster = clusterAfter(
      TWO,
      "create-rdd 1 --partitions 4 --size 1m --task-time 40s",
      SHUFFLED[1],
      "run-job 2 --no-wait",
      "advance 1s",
      "decommission e1",
      "wait",
      "advance 2m",
    );
    expect(tasks(cluster).filter(({ executor }) => executor === "e1")).toMatchObject([{ status: "FINISHED" }]);
    expect(jobs(cluster)).toMatchObject([{ tasks: 8, failedTasks: 0 }]);
    expect(cluster.run("why e1").exitCode).toBe(0);
  });

  test("a fetch failure at a decommissioning executor is not held against the stage", () => {
    const cluster = clusterAfter(
      "set spark.stage.maxConsecutiveAttempts 1",
      TWO,
      SHUFFLED[0],
      // A second task would take the freed core and fail after e1 has gone, which does count.
      "create-rdd 2 --shuffle 1 --partitions 1 --size 1m --task-time 2s",
      "run-job 2",
      "hold DecommissionExecutor",
      "decommission e1 --no-wait",
      "drop FetchShuffleBlocks --to e1",
    );
    expect(cluster.run("run-job 2")).toMatchObject({ status: "SUCCEEDED", failedTasks: 1 });
  });
});

describe("--records", () => {
  /** The most that MemoryStore.putIterator holds of serialized records. Objects are sampled: see test/cases/memory. */
  function peak(size, records) {
    let held = MiB;
    for (let seen = 1; seen <= records; seen += 16) {
      const unrolled = Math.floor((size * seen) / records);
      if (unrolled >= held) held += Math.trunc(unrolled * 1.5 - held);
    }
    return Math.max(held, size);
  }

  test.each([1, 2, 17, 33, 100, 1000, 100_000])(
    "a serialized block of %i needs exactly the peak of its reservations",
    (records) => {
      const size = 10 * MiB + 7;
      const level = "--level MEMORY_ONLY_SER";
      for (const spare of [0, -1]) {
        const executor = `register-executor e1 --cores 1 --memory ${peak(size, records) + spare}`;
        const flags = `--size ${size} --records ${records}`;
        expect(clusterAfter(executor).run(`put-block rdd_1_0 --on e1 ${flags} ${level}`).stored).toBe(spare === 0);
        const cluster = clusterAfter(
          executor,
          `create-rdd 1 --partitions 1 ${flags}`,
          `persist 1 ${level}`,
          "run-job 1",
        );
        expect([holders(cluster, "rdd_1_0").length, problems(cluster)]).toEqual([1 + spare, []]);
      }
    },
  );
});

describe("broadcasts", () => {
  const READ = ["broadcast 1 --size 10m", "create-rdd 1 --partitions 4 --size 1m --broadcast 1"];

  test("each executor fetches each piece once, and then serves it", () => {
    const cluster = clusterAfter("register-executor e1 --cores 4", ...READ, "run-job 1");
    expect(sent(cluster, "OpenBlocks")).toHaveLength(3);
    expect(holders(cluster, "broadcast_1_piece2")).toEqual(["driver", "e1"]);
    expect(stored(cluster, "e1")).toContain("broadcast_1");
    expect(holders(cluster, "broadcast_1")).toEqual([]);
    expect(problems(cluster)).toEqual([]);
  });

  test("once removed from the executors it is fetched again, and once destroyed it fails the job", () => {
    const cluster = clusterAfter(ONE, ...READ, "run-job 1", "remove-broadcast 1", "run-job 1");
    expect(sent(cluster, "OpenBlocks")).toHaveLength(3);
    cluster.run("send RemoveBroadcast broadcastId=1 removeFromDriver=true");
    expect(failureOf(cluster, "run-job 1").message).toMatch(/broadcast_1_piece/);
  });
});

describe("local checkpoints", () => {
  const MARKED = [TWO, CACHED[0], "create-rdd 2 --from 1 --size 1m --local-checkpoint"];

  test("a lost block fails the job, and is not counted as computed", () => {
    const cluster = clusterAfter(...MARKED, "run-job 2", "kill-executor e1");
    expect(failureOf(cluster, "run-job 2").message).toMatch(/checkpoint block rdd_2_\d is gone/);
    expect(jobs(cluster)[1]).toMatchObject({ failedTasks: 4, computed: [], recomputedPartitions: 0 });
  });

  test("a block lost before the first job ends is stored by a further job, before the lineage is cut", () => {
    const cluster = clusterAfter(
      TWO,
      "create-rdd 1 --partitions 4 --size 1m --task-time 2s --local-checkpoint",
      "run-job 1 --no-wait",
      "advance 3s",
      "kill-executor e1",
      "wait",
    );
    expect(jobs(cluster)).toMatchObject([{ status: "SUCCEEDED" }, { status: "SUCCEEDED", tasks: 1 }]);
    expect(cluster.run("run-job 1").computed).toEqual([]);
  });

  test("what-if tells what can be recomputed from what fails a job", () => {
    const cluster = clusterAfter(...MARKED, "persist 1", "create-rdd 3 --from 2 --size 1m", "persist 3", "run-job 3");
    expect(cluster.run("what-if kill-executor e1")).toMatchObject({
      recomputableBlocks: 1,
      unrecoverableBlocks: 2,
      recomputeMs: 1000,
    });
  });
});

describe("what a job reports", () => {
  test.each([
    ["evicted", [ONE, ...CACHED, "put-block rdd_9_0 --size 64m"], 2],
    ["executor-lost", [TWO, ...CACHED, "kill-executor e1"], 1],
    ["removed", [ONE, ...CACHED, "remove-block rdd_1_0"], 1],
    ["removed", [ONE, ...CACHED, "unpersist 1", "persist 1"], 2],
    ["refused", [ONE, "create-rdd 1 --partitions 2 --size 40m", "persist 1", "run-job 1"], 1],
    ["not-persisted", [ONE, CACHED[0], "run-job 1"], 2],
    ["retried", [ONE, "create-rdd 1 --partitions 1 --size 1m --fail-partition 0 --fail-times 1", "persist 1"], 1],
  ])("the cause %s", (cause, lines, partitions) => {
    expect(clusterAfter(...lines).run("run-job 1").recomputed).toEqual([{ rdd: 1, cause, partitions }]);
  });

  test("the summary, the list of jobs and the timeline", () => {
    const story = [TWO, `${CACHED[0]} --name events`, ...CACHED.slice(1), "kill-executor e1", "run-job 1"];
    expect(shownBy(...story)).toBe(
      "Job 1 took 1s: 1 stage run, 0 skipped, 2 tasks.\n1 events | 1 memory | 1 | 1 executor lost",
    );
    expect(shownBy(...story, "jobs")).toMatch(/^0 \| 1 events \| SUCCEEDED.*\n1 \| 1 events \| SUCCEEDED/);
    expect(shownBy(...story, "timeline")).toMatch(/^e1 \| 1 \| 0 \| 0{20}·{20}\ne2 \| 3 \| 0 \| 0{20}1{20}\n/);
  });
});

test("the price of a loss has an uncached ancestor once, whichever lost block is priced first", () => {
  for (const [source, parent, child] of [
    [1, 2, 3],
    [3, 2, 1],
  ]) {
    const cluster = clusterAfter(
      "register-executor e1",
      `create-rdd ${source} --partitions 1 --size 1m --task-time 100s`,
      `create-rdd ${parent} --from ${source} --size 1m --task-time 2s`,
      `create-rdd ${child} --from ${parent} --size 1m --task-time 1s`,
      `persist ${parent}`,
      `persist ${child}`,
      `run-job ${child}`,
    );
    const { recomputeMs, rdds } = cluster.run("kill-executor e1");
    expect(recomputeMs).toBe(103_000);
    expect(rdds.find(({ rdd }) => rdd === parent).recomputeMs).toBe(102_000);
  }
});
