import { describe, expect, test } from "vitest";
import { records } from "../reference/answers.mjs";
import { lines, workspace } from "../support/cli.ts";

const PASSES = lines("register-executor e1", "executors", "expect executors.count == 2");
const FAILS = lines(
  "## sets up",
  "register-executor e1",
  "## a <b> & c",
  "executors",
  "expect executors.count == 9",
  "## later",
  "blocks",
);

test("each file gets a fresh cluster, and the saved one is left alone", () => {
  const space = workspace({
    "t/a.blk": PASSES.replace("e1", "e2"),
    "t/deep/b.blk": PASSES,
    "t/notes.txt": "no script",
  });
  space.ok("register-executor mine");
  expect(space.ok("test t")).toBe(
    lines("ok   t/a.blk (1 expectation)", "ok   t/deep/b.blk (1 expectation)", "2 passed, 0 failed"),
  );
  expect(space.executors()).toEqual(["mine"]);
});

test("a failure is shown in place, and the other files still run", () => {
  const { code, out } = workspace({ "a.blk": FAILS, "b.blk": PASSES }).run("test .");
  expect(code).toBe(1);
  expect(out).toMatch(/^FAIL a\.blk\n +a\.blk:5:[^]*ok +b\.blk.*\n1 passed, 1 failed\n$/);
});

test("--json prints a record for each file, and a summary", () => {
  const { code, out } = workspace({ "a.blk": "blokcs", "b.blk": PASSES }).run("test . --json");
  expect(code).toBe(2);
  expect(records(out)).toMatchObject([
    { file: "a.blk", passed: false, line: 1, error: { code: "usage" } },
    { file: "b.blk", passed: true },
    { result: { passed: 1, failed: 1 } },
  ]);
});

test.each([".", "missing"])("finding no script in %s is a failure", (path) => {
  expect(workspace().run(`test ${path}`).code).toBe(4);
});

test.each(["", "# Only a comment.\n"])("a script with no command fails: %j", (text) => {
  expect(workspace({ "a.blk": text }).run("test a.blk")).toMatchObject({
    code: 2,
    out: expect.stringMatching(/^FAIL a\.blk\n.*has no commands/),
  });
});

test("--junit has a suite for each file and a case for each section", () => {
  const space = workspace({ "a.blk": FAILS, "b.blk": PASSES });
  expect(space.run("test . --junit out/r.xml", { env: { FORCE_COLOR: "1" } }).code).toBe(1);
  const xml = space.read("out/r.xml");
  expect(xml).toMatch(/<testsuite name="a\.blk"[^>]* tests="3" failures="1" errors="0" skipped="1"/);
  expect(xml).toMatch(/<testsuite name="b\.blk"[^>]* tests="1" failures="0"/);
  expect(xml).toMatch(/name="a &lt;b(>|&gt;) &amp; c">\s*<failure message="Expected executors\.count == 9/);
  expect(xml).not.toContain("[31m");
});

describe("--shard", () => {
  test("gives each file to exactly one part", () => {
    const names = ["a.blk", "b.blk", "c.blk"];
    const space = workspace(Object.fromEntries(names.map((name) => [name, PASSES])));
    const part = (shard) => space.json(`test . --shard ${shard}`).flatMap(({ file }) => file ?? []);
    expect([part("1/2"), part("2/2"), part("4/4")]).toEqual([["a.blk", "c.blk"], ["b.blk"], []]);
  });

  test.each(["0/2", "3/2", "2"])("refuses %s", (shard) => {
    expect(workspace({ "a.blk": PASSES }).run(`test . --shard ${shard}`).code).toBe(2);
  });
});

describe("a transcript", () => {
  test("is saved by --update, and then holds the script to its output", () => {
    const space = workspace({ "a.blk": PASSES });
    space.ok("test a.blk --update");
    expect(space.read("a.out")).toContain("blockctl> register-executor e1");
    space.write("a.blk", PASSES.replace("e1", "e2"));
    expect(space.run("test a.blk")).toMatchObject({
      code: 1,
      out: expect.stringMatching(/- blockctl> register-executor e1\n +\+ blockctl> register-executor e2/),
    });
    space.ok("test a.blk --update");
    space.ok("test a.blk");
  });

  test("does not depend on width, colour or line ends", () => {
    const space = workspace({ "a.blk": PASSES });
    space.ok("test a.blk --update", { env: { COLUMNS: "30", FORCE_COLOR: "1" } });
    space.write("a.out", space.read("a.out").replaceAll("\n", "\r\n"));
    expect(space.ok("test a.blk")).toContain("1 passed");
  });

  test("is not saved for a script that fails", () => {
    const space = workspace({ "a.blk": FAILS });
    expect(space.run("test a.blk --update").code).toBe(1);
    expect(space.has("a.out")).toBe(false);
  });
});

test("a script that only sources an empty one fails", () => {
  const { code, out } = workspace({ "a.blk": "source empty.inc\n", "empty.inc": "# nothing\n" }).run("test a.blk");
  expect([code, out]).toEqual([2, expect.stringContaining("has no commands")]);
});
