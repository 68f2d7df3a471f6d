import { describe, expect, test } from "vitest";
import { records } from "../reference/answers.mjs";
import { lines, workspace } from "../support/cli.ts";

describe("exit codes", () => {
  test.each([
    [0, "put-block rdd_1_0 --on e1 --size 9m"],
    [0, "! kill-executor e9"],
    [1, "! executors"],
    [2, "put-block rdd_1_0 --size lots"],
    [3, "get-block rdd_1_0 --on e9"],
    [4, "source missing.blk"],
  ])("%i for `%s`, in a shell and in a script", (code, line) => {
    const space = workspace();
    const setup = "register-executor e1 --memory 8m";
    space.ok(setup);
    expect(space.run(line).code).toBe(code);
    expect(space.run("", { input: lines(setup, line) }).code).toBe(code);
  });

  test("130 for an interrupted script, which saves nothing", async () => {
    const busy = lines("register-executor e{1..200} --trace", "advance 30d --trace-heartbeats");
    const space = workspace({ "long.blk": busy });
    const { child, ended } = space.start("run long.blk --state s");
    child.stdout.once("data", () => child.kill("SIGINT"));
    expect(await ended).toMatchObject({ code: 130, err: expect.stringContaining("Interrupted") });
    expect(space.has("s")).toBe(false);
  });

  test("--keep-going runs the rest, and still fails", () => {
    const space = workspace({ "a.blk": lines("kill-executor e9", "register-executor e1") });
    const printed = (flags) => {
      const { code, out } = space.run(`run a.blk --json ${flags}`);
      return [code, ...records(out).map(({ error }) => error?.code ?? "ok")];
    };
    expect(printed("")).toEqual([3, "not-found"]);
    expect(printed("--keep-going")).toEqual([3, "not-found", "ok"]);
  });
});

describe("an error in a script", () => {
  test("has its file, line and column, and a caret under the word", () => {
    const space = workspace({ "a.blk": lines("register-executor e1", "", "get-block rdd_1_0 --on e11") });
    expect(space.run("run a.blk").err).toBe(
      lines(
        'a.blk:3:24: error: There is no executor "e11". Did you mean e1?',
        " 3 | get-block rdd_1_0 --on e11",
        "   |                        ^^^",
      ),
    );
  });

  test("on the last line stops the first from running", () => {
    const space = workspace({ "a.blk": lines("register-executor e1", "export out.blk", "blocks --bogus") });
    expect(space.run("run a.blk")).toEqual({ code: 2, out: "", err: expect.stringMatching(/^a\.blk:3:8: /) });
    expect(space.has("out.blk")).toBe(false);
  });

  test("is placed in the sourced file that has it", () => {
    const space = workspace({ "d/a.blk": lines("blocks", "source b.blk"), "d/b.blk": lines("", "", "blokcs") });
    expect(space.run("run d/a.blk")).toEqual({ code: 2, out: "", err: expect.stringMatching(/^d\/b\.blk:3:1: /) });
  });

  test("that sources itself is refused", () => {
    const space = workspace({ "a.blk": "source a.blk" });
    expect(space.run("run a.blk")).toMatchObject({ code: 2, err: expect.stringContaining("would never end") });
  });

  test("from an expectation shows the actual value and what led there", () => {
    const input = lines("register-executor e1 --memory 8m", "put-block rdd_1_0 --size 9m", "expect stored == true");
    const { code, err } = workspace().run("", { input });
    expect(code).toBe(1);
    expect(err).toMatch(/^<stdin>:3:\d+: error: Expected stored == true, but it is false[^]*refused rdd_1_0/);
  });
});

describe("bad usage", () => {
  test.each([
    ["put-blok", "Did you mean put-block?"],
    ["--jsno blocks", "Did you mean --json?"],
    ["put-block rdd_1_0 --sise 1m", "Did you mean --size?"],
    ["put-block rdd_1_0 --size 1m --level MEMORY_ONYL", "Did you mean MEMORY_ONLY?"],
    ["hold UpdateBlokInfo", "Did you mean UpdateBlockInfo?"],
    ["set spark.memory.fracton 0.5", "Did you mean spark.memory.fraction?"],
    ["test . --junt r.xml", "Did you mean --junit?"],
    ["examples tuor", "Did you mean tour?"],
    ["a.blk", "blockctl run a.blk"],
    ["put-block rdd_1_0", "put-block needs --size"],
    ["--app x", "--app needs"],
  ])("`%s` says: %s", (line, advice) => {
    expect(workspace().run(line)).toEqual({ code: 2, out: "", err: expect.stringContaining(advice) });
  });
});

test.each([
  ["kill-executor e9", "kill-executor", "not-found"],
  ["put-block", "put-block", "usage"],
  ["blocks --limit 0", "blocks", "usage"],
  ["explore", "explore", "usage"],
  ["run missing.blk", "run", "file"],
])("with --json, `%s` prints one record with its error", (line, command, code) => {
  const { out, err } = workspace().run(`${line} --json`);
  const printed = records(out);
  expect(printed).toMatchObject([{ line: 1, command, error: { code } }]);
  expect(err).toContain(printed[0].error.message);
});
