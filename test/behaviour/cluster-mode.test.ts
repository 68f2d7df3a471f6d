// Drivers on a standalone master's workers.
import { expect, test } from "vitest";
import { lines, workspace } from "../support/cli.ts";
import { clusterAfter, failureOf, MiB } from "../support/cluster.ts";

const GiB = 1024 * MiB;
const workers = (ids, cores = 4) => `start-master m1\nregister-worker ${ids} --cores ${cores} --memory 8g`;
const submit = (name, flags = "") => `submit-app ${name} --deploy-mode cluster ${flags}`;
const drivers = (cluster) => cluster.run("master-state").drivers.map(({ app, state }) => `${app} ${state}`);
const states = (cluster) => cluster.run("apps").apps.map(({ state }) => state);

test("a driver takes its cores and memory from a worker, and runs on its host", () => {
  const cluster = clusterAfter(workers("w1"), submit("a", "--driver-cores 3 --driver-memory 2g"));
  expect(cluster.run("workers").workers).toMatchObject([{ coresUsed: 4, memoryUsed: 3 * GiB }]);
  expect(cluster.run("apps").apps[0].executors).toMatchObject([{ cores: 1 }]);
  expect(cluster.run("executors").executors.map(({ host }) => host)).toEqual(["h1", "h1"]);
  cluster.run("stop-app a");
  expect(cluster.run("workers").workers).toMatchObject([{ coresUsed: 0, memoryUsed: 0 }]);
  expect(drivers(cluster)).toEqual(["a FINISHED"]);
});

test("a driver with no room waits, and starts when there is some", () => {
  const cluster = clusterAfter(workers("w1"), submit("a"), submit("b"));
  expect(drivers(cluster)).toEqual(["a RUNNING", "b SUBMITTED"]);
  expect(states(cluster)).toEqual(["RUNNING", "WAITING"]);
  expect(failureOf(cluster, "create-rdd 1 --partitions 1 --size 1m").message).toContain("has not started");
  cluster.script("stop-app a\nadvance 1s\ncreate-rdd 1 --partitions 1 --size 1m");
  expect(cluster.run("run-job 1").status).toBe("SUCCEEDED");
});

test("one that is stopped while it waits never starts", () => {
  const cluster = clusterAfter(workers("w1"), submit("a"), submit("b"), "stop-app b", "stop-app a", "advance 1m");
  expect(drivers(cluster)).toEqual(["a FINISHED", "b KILLED"]);
  expect(cluster.run("workers").workers[0].coresUsed).toBe(0);
});

test.each(["kill-host h1", "kill-worker w1"])("%s ends the application, and its executors elsewhere", (loss) => {
  const cluster = clusterAfter(
    workers("w1", 1),
    submit("a"),
    "register-worker w2",
    "put-block rdd_1_0 --on 0 --size 1m",
  );
  expect(cluster.run(loss).lostBlocks).toBe(1);
  cluster.run("advance 1s");
  expect(drivers(cluster)).toEqual(["a ERROR"]);
  expect(cluster.run("workers").workers[1]).toMatchObject({ worker: "w2", coresUsed: 0 });
  expect(cluster.run("state").stores).toEqual([]);
  expect(failureOf(cluster, "get-locations rdd_1_0").message).toContain("has ended");
});

test.each([
  ["true", 2],
  ["false", 1],
])("with spreadOutDrivers %s, the first two drivers that wait together take %i workers", (spread, taken) => {
  const cluster = clusterAfter(`set spark.deploy.spreadOutDrivers ${spread}`, "set spark.deploy.maxDrivers 1");
  cluster.script(lines(workers("w1 w2"), ...["a", "b", "c"].map((app) => submit(app, "--initial-executors 0"))));
  cluster.script("set spark.deploy.maxDrivers 2\nstop-app a");
  const running = cluster.run("master-state").drivers.filter(({ state }) => state === "RUNNING");
  expect(running.length).toBe(2);
  expect(new Set(running.map(({ worker }) => worker)).size).toBe(taken);
});

test("a new leader keeps a driver that runs, and gives up one that waits", () => {
  const cluster = clusterAfter("start-master m0", workers("w1"), submit("a"), submit("b"), "kill-master m0");
  expect(drivers(cluster)).toEqual(["a RUNNING", "b ERROR"]);
  expect(states(cluster)).toEqual(["RUNNING", "FAILED"]);
  expect(cluster.run("workers").workers[0].coresUsed).toBe(4);
});

test("a master that has forgotten a driver has it killed", () => {
  const cluster = clusterAfter(workers("w1"), submit("a"), "kill-master m1", "start-master m1", "advance 1m");
  expect(cluster.run("why a").summary).toEqual(["a has ended: its driver was stopped by its worker."]);
});

test("a driver that waits in a saved cluster starts later", () => {
  const space = workspace();
  for (const line of ["start-master m1", submit("a").trim(), "register-worker w1", "advance 1s"]) space.ok(line);
  expect(space.result("apps").apps).toMatchObject([{ state: "RUNNING", executors: [{ cores: 3 }] }]);
});
