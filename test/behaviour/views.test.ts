import { expect, test } from "vitest";
import { clusterAfter, failureOf, MiB, shownBy } from "../support/cluster.ts";

const SETUP = ["register-executor e{1..3} --memory 8m", "put-block rdd_1_0 --on e1 --size 2m"];

test("what-if leaves out a command's hint, which is about the real cluster", () => {
  expect(shownBy(...SETUP, "decommission e1")).toMatch(/so far\.\nAnything left.*advance 1m$/);
  const tried = shownBy(...SETUP, "what-if decommission e1");
  expect(tried).toContain("Moved 1 cached block and 0 map outputs so far.\nThe copy then ran on");
  expect(tried).not.toContain("advance 1m");
});

test.each(["import a.log", "report a.html"])("what-if refuses %s", (line) => {
  expect(failureOf(clusterAfter(...SETUP), `what-if ${line}`).message).toContain("what-if cannot try");
});

test("an RDD has the level of the copy that names the most replicas", () => {
  const cluster = clusterAfter(...SETUP, "put-block rdd_1_1 --on e3 --size 1m --level DISK_ONLY_3");
  expect(cluster.run("rdds").rdds[0].level).toBe("Disk Serialized 3x Replicated");
});

test("a paused executor releases execution memory only when it resumes", () => {
  const cluster = clusterAfter(...SETUP, "acquire-execution-memory 3m --on e2", "pause e2");
  const held = () => cluster.run("executors").executors.find(({ executor }) => executor === "e2").executionMemory;
  cluster.run("release-execution-memory --on e2 --no-wait");
  expect(held()).toBe(3 * MiB);
  cluster.run("resume e2");
  expect([cluster.run("wait").released, held()]).toEqual([3 * MiB, 0]);
});

test("wait names each job's RDDs as its own application does", () => {
  const start = (app) => [
    `submit-app ${app} --total-executor-cores 1`,
    `create-rdd 1 --partitions 1 --size 1m --task-time 1s --name of-${app}`,
    "run-job 1 --no-wait",
  ];
  expect(shownBy("start-master m1", "register-worker w1", ...start("a"), ...start("b"), "wait")).toMatch(
    /1 of-a [^]*1 of-b /,
  );
});
