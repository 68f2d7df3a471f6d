import { cpSync, mkdirSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lines, ROOT, workspace } from "../support/cli.ts";
import { clusterAfter } from "../support/cluster.ts";

function checkout() {
  const space = workspace({ "repo/pods.txt": "pod node\n" });
  cpSync(join(ROOT, "examples", "logs", "ranking"), space.path("repo/logs/ranking"), { recursive: true });
  return space;
}

test("an import's paths are relative to the exported script, which runs from a checkout elsewhere", () => {
  const space = checkout();
  space.ok("import repo/logs/ranking --nodes=repo/pods.txt");
  expect(space.ok("export")).toContain("\nimport repo/logs/ranking --nodes=repo/pods.txt\n");
  space.ok("export repo/tests/a.blk");
  expect(space.read("repo/tests/a.blk")).toContain("\nimport ../logs/ranking --nodes=../pods.txt\n");
  renameSync(space.path("repo"), space.path("moved"));
  space.ok("run moved/tests/a.blk");
});

test("a script written through a link to a folder runs by either name", () => {
  const space = checkout();
  mkdirSync(space.path("repo/deep/tests"), { recursive: true });
  symlinkSync(space.path("repo/deep/tests"), space.path("link"));
  space.ok("import repo/logs/ranking");
  space.ok("export link/a.blk");
  expect(space.read("link/a.blk")).toContain("\nimport ../../logs/ranking\n");
  for (const folder of ["link", "repo/deep/tests"]) space.ok(`run ${folder}/a.blk`);
});

test("so are those in the script that explore writes", () => {
  const space = checkout();
  space.write(
    "repo/a.blk",
    lines(
      "import logs/ranking",
      "get-peers 0",
      "advance 0s",
      "reset",
      `source ${join(ROOT, "examples", "setup", "small-cluster.blk")}`,
      "advance 0s",
      "expect now == 0",
    ),
  );
  expect(space.run("explore repo/a.blk --out repo/found/a.blk").code).toBe(1);
  expect(space.read("repo/found/a.blk")).toContain("\nimport ../logs/ranking\n");
});

test.each([
  ["a word that is also a command", ["create-rdd 1 --partitions 1 --size 1m --name source", "expect rdd == 1"]],
  ["a command that stalls", ["hold", "pause e1", "! run-job 9", "expect failed == true"]],
])("export keeps an expectation after %s", (_, script) => {
  const cluster = clusterAfter("register-executor e1", "create-rdd 9 --partitions 1 --size 1m", ...script);
  expect(cluster.run("export").script).toContain(lines(...script));
});

test("export leaves out an expectation that a script could not repeat", () => {
  const cluster = clusterAfter("register-executor e1", "advance 1s", "undo", "expect commands == 1");
  expect(cluster.run("export").commands).toBe(1);
});
