// What a driver offers to the code around it, which no command shows directly.
import { describe, expect, test } from "vitest";
import { Cluster } from "../../src/cluster/cluster.ts";
import { parseScript } from "../../src/session/language/script.ts";
import { Emulator } from "../../src/session/session.ts";
import { Future } from "../../src/support/future.ts";

function clusterOf(...lines) {
  const emulator = new Emulator();
  for (const call of parseScript(lines.join("\n"), "")) emulator.execute(call);
  return emulator.cluster;
}

function finish({ network }, job) {
  for (network.settle(); !job.done; ) network.tick(Infinity);
  return job.value;
}

const TWO_SHUFFLES = [
  "register-executor e1 --cores 1",
  "create-rdd 1 --partitions 2 --size 1m --task-time 1s",
  "create-rdd 2 --shuffle 1 --partitions 3 --size 1m --task-time 1s",
  "create-rdd 3 --shuffle 2 --partitions 4 --size 1m --task-time 1s",
];

describe("a job that only runs a map stage", () => {
  test("writes its shuffle and those before it, which a later job then skips", () => {
    const cluster = clusterOf(...TWO_SHUFFLES);
    const { dag } = cluster.currentApp().driver;
    expect(finish(cluster, dag.submitMapStage(1))).toMatchObject({ rdd: 2, tasks: 5, stagesRun: 2, durationMs: 5000 });
    expect(finish(cluster, dag.runJob(3))).toMatchObject({ tasks: 4, stagesSkipped: 2 });
    expect(finish(cluster, dag.submitMapStage(1))).toMatchObject({ status: "SUCCEEDED", tasks: 0 });
  });

  test("shares its stage with a running job, and ends when that stage does", () => {
    const cluster = clusterOf(...TWO_SHUFFLES);
    const { dag } = cluster.currentApp().driver;
    const action = dag.runJob(3);
    expect(finish(cluster, dag.submitMapStage(0)).durationMs).toBe(2000);
    expect(finish(cluster, action)).toMatchObject({ tasks: 9, durationMs: 9000 });
  });
});

test("listeners hear of the task that takes a freed core before they hear of the one that freed it", () => {
  const cluster = clusterOf(...TWO_SHUFFLES);
  const { dag, listenerBus } = cluster.currentApp().driver;
  const heard = [];
  listenerBus.addListener(({ type, task }) => heard.push(task ? `${type} ${task.taskId}` : type));
  finish(cluster, dag.runJob(1));
  expect(heard.join(", ")).toBe(
    "JobStart, StageSubmitted, TaskStart 0, TaskStart 1, TaskEnd 0, TaskEnd 1, StageCompleted, JobEnd",
  );
});

test("a request that the cluster manager refuses leaves the target as it was, and is made again at each review", () => {
  const cluster = clusterOf("set spark.dynamicAllocation.enabled true", "create-rdd 1 --partitions 8 --size 1m");
  const { driver } = cluster.currentApp();
  const asked = [];
  const requestTotal = (total) => {
    const answer = new Future();
    asked.push([cluster.network.now, total]);
    answer.resolve(asked.length > 2);
    return answer;
  };
  driver.clusterManager = { requestTotal };
  driver.dag.runJob(1);
  cluster.network.advanceTo(1100);
  expect([driver.allocation.target, driver.tasks.pendingTasks]).toEqual([0, 8]);
  cluster.network.advanceTo(2200);
  expect(asked).toEqual([
    [1000, 1],
    [1100, 1],
    [1200, 1],
    [2200, 3],
  ]);
});

test("an executor's map statuses outlast a job and a snapshot, so a migrated output can still fail a fetch", () => {
  const before = clusterOf(
    "register-executor e1 e2 --cores 1",
    ...TWO_SHUFFLES.slice(1, 3),
    "run-job 2",
    // The driver does not hear that e2 has gone, so the epoch stays.
    "drop RemoveExecutor --from e2",
    "drop RemoteProcessDisconnected",
    "decommission e2",
    "advance 35s",
  );
  const cluster = new Cluster(before.snapshot());
  const summary = finish(cluster, cluster.currentApp().driver.dag.runJob(2));
  expect(summary).toMatchObject({ status: "SUCCEEDED", failedTasks: 2 });
});
