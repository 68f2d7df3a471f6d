// advise on logs, folders and baselines; and Markdown.
import { describe, expect, test } from "vitest";
import { markdownOf } from "../../src/views/markdown.ts";
import { left, right, table } from "../../src/views/output.ts";
import { madeUpLog, rdd } from "../import/made-up-log.ts";
import { asLog } from "../import/recordings.ts";
import { workspace } from "../support/cli.ts";

/** A job for each action, which takes its time. */
function logOf(actions, gapMs = 0) {
  const log = madeUpLog();
  for (const [id, [action, ms]] of Object.entries(actions).entries()) {
    log.wait(gapMs);
    log.job({ ...rdd(id, { level: "NONE" }), action }, { ms });
  }
  return asLog(log.events);
}

describe("advise LOG", () => {
  test("divides the time, and leaves the saved cluster alone", () => {
    const space = workspace({ log: logOf({ count: 3000, collect: 5000 }, 1000) });
    space.ok("register-executor e1");
    const before = space.result("state");
    expect(space.result("advise log")).toMatchObject({
      time: { totalMs: 10_000, driverMs: 2000, waitingForExecutorsMs: 0, jobsMs: 8000 },
      busy: 0.8,
    });
    space.ok("report page.html --from log");
    expect(space.read("page.html")).toContain("made-up");
    expect(space.result("state")).toEqual(before);
  });

  test("gives a row for each log of a folder, and a bad one stops no other", () => {
    const space = workspace({
      "logs/a": logOf({ count: 1000 }),
      "logs/b": "not a log\n",
      "logs/c": logOf({ count: 2000 }),
    });
    const { logs, unreadable } = space.result("advise logs");
    expect(unreadable).toBe(1);
    expect(logs.map(({ log, time }) => [log, time?.totalMs])).toEqual([
      ["a", 1000],
      ["b", undefined],
      ["c", 2000],
    ]);
  });

  test("pairs jobs with the baseline's although their ids have shifted, so that a script can fail", () => {
    const space = workspace({
      old: logOf({ count: 3000, collect: 5000 }),
      new: logOf({ first: 1000, count: 3000, collect: 12_000 }),
      "gate.blk": "advise new --baseline old\nexpect baseline.ratio < 1.5\n",
    });
    expect(space.result("advise new --baseline old").baseline).toMatchObject({
      ratio: 2,
      slowerJobs: 1,
      newJobs: 1,
      jobs: [
        { job: 2, baselineJob: 1, changeMs: 7000 },
        { job: 0, baselineJob: null },
        { job: 1, changeMs: 0 },
      ],
    });
    expect(space.run("test gate.blk").code).toBe(1);
  });

  test("does not take a run that crashed for a faster one", () => {
    const space = workspace({
      old: `${logOf({ count: 3000, collect: 5000 }).trimEnd()}\n${JSON.stringify({ Event: "SparkListenerApplicationEnd", Timestamp: 1_700_000_008_000 })}\n`,
      new: logOf({ count: 3000 }),
      "gate.blk": "advise new --baseline old\nexpect baseline.ratio < 1.5\n",
    });
    expect(space.result("advise new --baseline old").baseline).toMatchObject({
      ratio: null,
      changeMs: null,
      goneJobs: 1,
    });
    expect(space.run("test gate.blk").code).not.toBe(0);
  });
});

describe("Markdown", () => {
  test("has a table as a table", () => {
    const rows = table([["rdd_1_0", 3]], [left("Block", (it) => it[0]), right("Copies", (it) => it[1])]);
    expect(markdownOf(["Two:", "  one", "  two", rows])).toEqual([
      "Two:",
      "- one\n- two",
      "| Block | Copies |\n| --- | --: |\n| rdd_1_0 | 3 |",
    ]);
  });

  test.each([
    ["a|b", "a\\|b"],
    ["<img src=x>", "\\<img src=x\\>"],
    ["[a](http://b)", "\\[a\\](http\\://b)"],
    ["_a_ *b* `c`", "\\_a\\_ \\*b\\* \\`c\\`"],
    ["# title", "\\# title"],
    ["1. one", "1\\. one"],
    ["@all", "@&NoBreak;all"],
  ])("keeps %s as text", (text, escaped) => expect(markdownOf([text])).toEqual([escaped]));

  test("fences a drawing, and nothing in it ends the fence", () => {
    expect(markdownOf(["a  ```", "b"])).toEqual(["````text\na  ```\nb\n````"]);
  });

  test("is a format of every command", () => {
    const space = workspace();
    space.ok("register-executor e1");
    expect(space.ok("executors -o markdown")).toMatch(/^\| Executor \|.*\n\| --- \|.*\n\| driver \|/m);
  });
});
