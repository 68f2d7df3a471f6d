// why APP and why WORKER.
import { expect, test } from "vitest";
import { clusterAfter, failureOf, MiB, shownBy } from "../support/cluster.ts";

const MASTER = "start-master m1";
const WORKERS = `${MASTER}\nregister-worker w1 w2 --cores 4 --memory 8g`;
const QUEUE = "create-rdd 1 --partitions 50 --size 1m --task-time 1h\nrun-job 1 --no-wait";
const ALLOCATION = "--conf spark.dynamicAllocation.enabled=true";
const MOST = "spark.dynamicAllocation.maxExecutors";

const answer = (lines, subject) => {
  const { waitingFor, summary } = clusterAfter(...lines).run(`why ${subject}`);
  return [waitingFor, summary.join("\n")];
};

test.each([
  [[MASTER, "submit-app a"], "cores", "no live worker"],
  [[WORKERS, "submit-app hog", "submit-app a"], "cores", "hog holds 8 cores and 2.0 GiB for 2 executors, on w1, w2"],
  [[WORKERS, "submit-app hog", "submit-app a"], "cores", "None is set for hog"],
  [[WORKERS, "submit-app a --executor-cores 5"], "cores", "With --executor-cores 4, one would fit"],
  [[WORKERS, "submit-app hog", "submit-app a --executor-memory 9g"], "memory", "No worker is that large"],
  [
    [WORKERS, "submit-app hog --executor-memory 7g --executor-cores 1", "submit-app a --executor-memory 2g"],
    "memory",
    "--executor-memory 1024m",
  ],
  [[WORKERS, "submit-app a --total-executor-cores 12"], "cores", "One more executor needs"],
  [[WORKERS, "submit-app a"], null, "a is not waiting"],
  [[WORKERS, "submit-app a", QUEUE], "cores", "42 tasks queued"],
  [[WORKERS, "kill-worker w1 w2", "submit-app a"], "cores", "not counted: w1, w2"],
  [[WORKERS, "submit-app a --total-executor-cores 2 --executor-cores 3"], "limit", "spark.cores.max is 2"],
  [[WORKERS, "submit-app a --total-executor-cores 2"], null, "the 2 cores that spark.cores.max allows"],
  [["set spark.deploy.defaultCores 2", WORKERS, "submit-app a", QUEUE], "limit", "spark.deploy.defaultCores"],
  [[WORKERS, "submit-app a --initial-executors 0"], "limit", "request-executors"],
  [[WORKERS, "submit-app a --conf spark.task.cpus=5"], "cores", "none can run a task"],
  [[MASTER, "submit-app a", "kill-master m1"], "master", "No master leads"],
  [[MASTER, "submit-app a", "kill-master m1", MASTER], "master", "does not know it"],
  [[WORKERS, "drop RegisterApplication", "submit-app a --no-wait"], "master", "has not accepted"],
  [
    [WORKERS, "start-master m2", "pause w1", "submit-app a --initial-executors 0", "kill-master m1"],
    "master",
    "m2 is recovering",
  ],
  [[WORKERS, "submit-app a --total-executor-cores 1", "decommission-worker w2"], "master", "There is room"],
  [[WORKERS, "submit-app hog", "submit-app a --deploy-mode cluster"], "cores", "The driver needs 1 core"],
  [
    [
      WORKERS,
      "submit-app b --deploy-mode cluster --driver-cores 4 --no-wait",
      "submit-app a --deploy-mode cluster --driver-cores 4",
    ],
    "cores",
    "Drivers hold all",
  ],
  [
    [
      "set spark.deploy.maxDrivers 1",
      WORKERS,
      "submit-app b --deploy-mode cluster",
      "submit-app a --deploy-mode cluster",
    ],
    "limit",
    "maxDrivers",
  ],
  [[WORKERS, `submit-app a ${ALLOCATION}`], null, "asks for 0 executors"],
  [[WORKERS, `submit-app a ${ALLOCATION} --executor-cores 4`, QUEUE, "advance 1m"], "cores", "a holds 8 cores"],
  [["submit-app a --master yarn"], "master", "YARN is starting 2 containers. The first is up at 5s"],
  [["submit-app a --master yarn", "advance 5s"], null, "spark.executor.instances"],
  [["submit-app a --master k8s://api", "advance 5s", QUEUE], "limit", "spark.executor.instances"],
  [[`submit-app a --master yarn ${ALLOCATION}`, QUEUE], "limit", "for more at 1s"],
  [[`submit-app a --master yarn ${ALLOCATION} --conf ${MOST}=3`, QUEUE, "advance 1m"], "limit", MOST],
  [["submit-app a --master local[2]", QUEUE], "limit", "local[N]"],
  [[WORKERS, "submit-app a", "stop-app a"], null, "a has ended: it was stopped"],
])("after %j an application waits for %s", (lines, waitingFor, text) => {
  expect(answer(lines, "a")).toEqual([waitingFor, expect.stringContaining(text)]);
});

test.each([
  [[WORKERS], null, "No application asks"],
  [[WORKERS, "submit-app a"], null, "0 of 4 cores"],
  [[WORKERS, "submit-app hog", "submit-app a"], "cores", "hog holds 4 cores"],
  [[WORKERS, "submit-app a --executor-cores 3"], "cores", "needs 3 cores, which is more than is free"],
  [[WORKERS, "submit-app a --executor-memory 9g"], "memory", "more than this worker has in all"],
  [[WORKERS, "submit-app a --total-executor-cores 1"], "limit", "spark.cores.max"],
  [[WORKERS, "kill-master m1"], "master", "No master leads"],
  [[WORKERS, "pause w1", "advance 3m"], "master", "is paused, and no master lists it as alive. It was removed"],
  [[WORKERS, "decommission-worker w1", "submit-app a"], null, "is decommissioned"],
  [[WORKERS, "kill-worker w1"], null, "w1 is dead"],
])("after %j a worker waits for %s", (lines, waitingFor, text) => {
  expect(answer(lines, "w1")).toEqual([waitingFor, expect.stringContaining(text)]);
});

test("the result has what is needed and who holds it, the largest holder first", () => {
  const lines = [WORKERS, "submit-app small --total-executor-cores 2", "submit-app large", "submit-app a"];
  expect(clusterAfter(...lines).run("why a")).toMatchObject({
    needs: { cores: 1, memory: 1024 * MiB },
    holders: [
      { app: "large", cores: 6, uncapped: true },
      { app: "small", cores: 2, uncapped: false },
    ],
  });
  expect(shownBy(...lines, "why a")).toContain("m1  registered the application a");
});

test("a misspelt name gets a guess of any kind", () => {
  expect(failureOf(clusterAfter(WORKERS, "submit-app nightly"), "why nightli").message).toContain(
    "Did you mean nightly?",
  );
});
