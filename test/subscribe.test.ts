import { join } from "node:path";
import { createCluster } from "blockctl";
import { expect, test } from "vitest";
import { ROOT, workspace } from "./support/cli.ts";

function listening(script = "register-executor e1 e2 --memory 8m") {
  const cluster = createCluster();
  cluster.script(script);
  const events = [];
  const stop = cluster.subscribe((event) => events.push(event));
  return { cluster, events, stop, types: () => events.splice(0).map(({ type }) => type) };
}

test("an event has its application, the cluster's time and Spark's fields", () => {
  const { cluster, events } = listening();
  cluster.script("advance 2s\nput-block rdd_1_0 --on e1 --size 1m");
  const block = { executorId: "e1", block: "rdd_1_0", memSize: 2 ** 20, diskSize: 0 };
  expect(events).toEqual([
    { type: "BlockUpdated", app: "app", time: 2000, ...block, storageLevel: "Memory Deserialized 1x Replicated" },
  ]);
});

test("a job is heard in order", () => {
  const { cluster, events, types } = listening("register-executor e1\ncreate-rdd 1 --partitions 1 --size 1m");
  cluster.run("run-job 1");
  expect(events.find(({ type }) => type === "TaskEnd")).toMatchObject({ executorId: "e1", reason: "Success" });
  const heard = types().filter((type) => type !== "BlockUpdated");
  expect(heard).toEqual(["JobStart", "StageSubmitted", "TaskStart", "TaskEnd", "StageCompleted", "JobEnd"]);
});

test("applications that start later are heard, in either deploy mode", () => {
  const { cluster, events } = listening("start-master m1\nregister-worker w1 --cores 8 --memory 8g");
  cluster.script("submit-app a --total-executor-cores 1\nsubmit-app b --deploy-mode cluster\nstop-app a");
  const lives = events.filter(({ type }) => type.startsWith("Application")).map(({ type, app }) => `${type} ${app}`);
  expect(lives).toEqual(["ApplicationStart a", "ApplicationStart b", "ApplicationEnd a"]);
});

test("copies and undo are silent, and the subscription outlasts undo, reset and import", async () => {
  const { cluster, types } = listening();
  cluster.run("what-if kill-executor e1");
  cluster.fork().run("kill-executor e1");
  expect(types()).toEqual([]);
  for (const line of ["undo", "reset", `import ${join(ROOT, "examples", "logs", "ranking")}`]) {
    await cluster.runAsync(line);
    expect(types()).toEqual([]);
    cluster.run("register-executor late");
    expect(types()).toContain("ExecutorAdded");
  }
});

test("what is taken back is not heard", () => {
  const empty = listening("");
  empty.cluster.run("get-locations rdd_1_0");
  expect(empty.types()).toEqual([]);

  const { cluster, types } = listening();
  const space = workspace({ "a.blk": "kill-executor e2\nkill-executor e9" });
  expect(() => cluster.run(`source ${space.path("a.blk")}`)).toThrow(/e9/);
  expect(types()).toEqual([]);

  cluster.script("create-rdd 1 --partitions 1 --size 1m\nhold LaunchTask");
  expect(() => cluster.run("run-job 1")).toThrow(expect.objectContaining({ code: "stalled" }));
  expect(types()).toEqual([]);
});

test("a listener that throws harms neither the cluster nor the others", () => {
  const cluster = createCluster();
  const heard = [];
  const stop = cluster.subscribe(({ type }) => {
    throw new Error(type);
  });
  cluster.subscribe((event) => event.type === "ExecutorAdded" && heard.push(event.executorId));
  expect(() => cluster.run("register-executor e1 e2")).toThrow("ApplicationStart");
  expect(heard).toEqual(["e1", "e2"]);
  stop();
  expect(cluster.run("get-peers e1").peers).toEqual(["e2"]);
});

test("a listener can run commands, whose events come after those that are waiting", () => {
  const { cluster, events } = listening();
  cluster.subscribe(
    (event) => event.type === "ExecutorRemoved" && cluster.run(`register-executor new-${event.executorId}`),
  );
  cluster.script("kill-executor e1 e2\nexpect lostBlocks == 0");
  const heard = events.filter(({ type }) => type.startsWith("Executor")).map(({ executorId }) => executorId);
  expect(heard).toEqual(["e1", "e2", "new-e1", "new-e2"]);
});

test("unsubscribing takes effect at once, and leaves the others", () => {
  const { cluster, types, stop: stopAll } = listening();
  let calls = 0;
  const stop = cluster.subscribe(() => (calls++, stop()));
  cluster.run("put-block rdd_1_{0..2} --size 1m");
  cluster.run("put-block rdd_1_3 --size 1m");
  expect([calls, types().length]).toEqual([1, 4]);
  stopAll();
  cluster.run("kill-executor e1");
  expect(types()).toEqual([]);
});
