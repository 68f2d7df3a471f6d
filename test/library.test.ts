// The built package, imported by its own name as a user's test would import it.
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { BlockctlError, commandNames, createCluster } from "blockctl";
import { describe, expect, test } from "vitest";
import { ROOT, workspace } from "./support/cli.ts";

const MiB = 1024 * 1024;
const LOG = join(ROOT, "examples", "logs", "ranking");

function smallCluster() {
  const cluster = createCluster();
  cluster.script("register-executor e{1..3} --memory 8m\nput-block rdd_1_0 --on e1 --size 3m");
  return cluster;
}

const failure = (fields) => expect.objectContaining({ name: "BlockctlError", ...fields });

describe("run", () => {
  test("returns what --json prints", () => {
    const lines = ["register-executor e1 --memory 4m", "put-block rdd_{1..2}_0 --size 3m", "blocks", "executors"];
    const cluster = createCluster();
    const results = lines.map((line) => cluster.run(line));
    expect(results[1].evictions).toMatchObject([{ block: "rdd_1_0", executor: "e1", size: 3 * MiB }]);
    const printed = workspace({ "a.blk": lines.join("\n") }).json("run a.blk");
    expect(results).toEqual(printed.map(({ result }) => result));
  });

  test("leaves a command under way with --no-wait, until wait collects it", () => {
    const cluster = smallCluster();
    cluster.run("hold RemoveRdd --to e1");
    expect(cluster.run("remove-rdd 1 --no-wait")).toEqual({ started: true, finished: false });
    cluster.run("release");
    expect(cluster.run("wait").removed).toBe(1);
  });

  test.each([
    ["kill-executor e9", "not-found", 3],
    ["put-block rdd_1_1 --size lots", "usage", 2],
    ["expect stored == false", "expectation-failed", 1],
    ["# nothing", "usage", 2],
  ])("throws for %s, and changes nothing", (line, code, exitCode) => {
    const cluster = smallCluster();
    expect(() => cluster.run(line)).toThrow(BlockctlError);
    expect(() => cluster.run(line)).toThrow(failure({ code, exitCode }));
    expect(cluster.run("blocks").blocks).toMatchObject([{ block: "rdd_1_0", executor: "e1", memory: 3 * MiB }]);
  });
});

describe("call", () => {
  test("takes numbers, lists, ranges and camel-case flags", () => {
    const cluster = createCluster();
    cluster.call("register-executor", { ids: "e{1..4}", memory: 8 * MiB, perHost: 2 });
    cluster.call("put-block", { blocks: ["rdd_1_0", "rdd_1_1"], on: ["e2", "e3"], size: "1m" });
    expect(cluster.call("get-locations", { blocks: "rdd_1_{0..1}" }).at).toEqual(["e2", "e3"]);
    expect(cluster.call("what-if", { command: "kill-host h1" })).toMatchObject({ lostBlocks: 1, lostBytes: MiB });
  });

  test("needs no quoting", () => {
    const cluster = smallCluster();
    cluster.call("create-rdd", { id: 2, partitions: 1, size: 100, name: `it's #1, "really"` });
    cluster.script("persist 2\nrun-job 2");
    expect(cluster.call("rdds").rdds.at(-1).name).toBe(`it's #1, "really"`);
  });
});

describe("script", () => {
  test("returns a result for each command", () => {
    expect(smallCluster().script("# Who has it?\nget-locations rdd_1_0\n\nexpect at == e1")).toEqual([
      { at: ["e1"] },
      { passed: true },
    ]);
  });

  test("runs nothing if a later line is wrong, and says which", () => {
    const cluster = smallCluster();
    expect(() => cluster.script("remove-rdd 1\nblcks")).toThrow(
      failure({ code: "usage", place: expect.objectContaining({ line: 2, source: "blcks" }) }),
    );
    expect(cluster.run("get-locations rdd_1_0").at).toEqual(["e1"]);
  });
});

test("a fork and its original go their own ways", () => {
  const cluster = smallCluster();
  const copy = cluster.fork();
  copy.run("kill-executor e1");
  cluster.run("put-block rdd_1_0 --on e2 --size 3m");
  expect(copy.run("get-locations rdd_1_0").at).toEqual([]);
  expect(cluster.run("get-locations rdd_1_0").at).toEqual(["e1", "e2"]);
});

test("what one fork does to a table reaches no other, however many have read it", () => {
  const cluster = createCluster();
  cluster.script("register-executor e1 --memory 8m\nput-block rdd_1_{0..1} --size 3m --level MEMORY_AND_DISK");
  const evicted = (copy) => copy.run("put-block rdd_2_0 --size 3m").evictions.map(({ block }) => block);
  for (let round = 0; round < 3; round++) {
    const [reader, other] = [cluster.fork(), cluster.fork()];
    reader.run("get-block-status rdd_1_0 --ask-executors");
    expect(other.run("state")).toEqual(cluster.run("state"));
    expect([evicted(reader), evicted(other)]).toEqual([["rdd_1_1"], ["rdd_1_0"]]);
  }
});

test("runAsync imports an event log, and rejects when there is none", async () => {
  const cluster = createCluster();
  const { rdds } = await cluster.runAsync(`import '${LOG}'`);
  expect(rdds.map(({ name, cachedPartitions }) => `${name} ${cachedPartitions}`)).toEqual([
    "links 12",
    "weights 12",
    "pages 6",
  ]);
  await expect(cluster.runAsync(`import '${LOG}-missing'`)).rejects.toMatchObject({ code: "file", exitCode: 4 });
  expect(cluster.run("what-if --each host").lostBlocks).toBe(12);
});

test("commandNames lists the commands of help", () => {
  const { commands } = workspace().result("help");
  expect(commandNames()).toContain("put-block");
  expect(commandNames()).toEqual(commands.map(({ command }) => command));
});

test("results and arguments are typed", () => {
  const space = workspace({
    "package.json": '{ "type": "module" }',
    "use.ts": `
      import { type ArgumentsOf, createCluster, type ResultOf } from "blockctl";

      type Same<A, B> = (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
      declare function typeOf<Actual>(value: Actual): { is<Wanted>(same: Same<Actual, Wanted>): void };
      declare const anyLine: string;
      const cluster = createCluster();

      typeOf(cluster.run("put-block rdd_1_0 --size 1m").stored).is<boolean>(true);
      typeOf(cluster.run("get-locations rdd_1_0").at).is<string[]>(true);
      typeOf(cluster.run("remove-rdd 1 --no-wait").finished).is<boolean>(true);
      typeOf(cluster.run(anyLine)).is<Record<string, unknown>>(true);
      typeOf(cluster.call("advance", { duration: "1s" }).now).is<number>(true);
      typeOf(cluster.call("blocks")).is<ResultOf<"blocks">>(true);
      typeOf((await cluster.runAsync("import log")).evidence).is<"observed" | "inferred">(true);

      // @ts-expect-error A result has only its own fields.
      cluster.run("put-block rdd_1_0 --size 1m").at;
      // @ts-expect-error There is no such command.
      cluster.call("put-blocks");
      // @ts-expect-error There is no such flag.
      const args: ArgumentsOf<"put-block"> = { sise: "1m" };
    `,
  });
  mkdirSync(space.path("node_modules"));
  symlinkSync(ROOT, space.path("node_modules/blockctl"));
  const tsc = join(ROOT, "node_modules", "typescript", "bin", "tsc");
  const checked = space.node(tsc, "--noEmit", "--strict", "--module", "nodenext", "--target", "es2023", "use.ts");
  expect(checked).toEqual({ code: 0, out: "", err: "" });
});
