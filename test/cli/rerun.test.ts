// Work in flight is saved as commands, which the release that opens the file runs by its own rules.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lines, ROOT, workspace } from "../support/cli.ts";
import { edited, linesInFlight, withCommands } from "../support/state-files.ts";

const STATE = ".blockctl/state";
const QUIET = ["register-executor e1 e2 --memory 8m", "hold RemoveRdd"];
const START = "remove-rdd 9 --no-wait";
const [FIRST, SECOND, THIRD] = [
  "put-block rdd_1_0 --on e1 --size 1m",
  "put-block rdd_1_1 --on e2 --size 1m",
  "put-block rdd_1_2 --on e1 --size 2m",
];
const DIFFERS = "lead to a different cluster";

function savedAfter(...commands) {
  const space = workspace();
  for (const command of commands) space.ok(command);
  return space;
}

function rewrite(space, text, replacement) {
  space.write(STATE, withCommands(space.bytes(STATE), text, replacement));
  return space;
}

const inFlight = () => savedAfter(...QUIET, START, FIRST, SECOND, THIRD);

describe("commands that lead elsewhere", () => {
  test("are told from those that do not by each block's place, though every total is the same", () => {
    const space = inFlight();
    expect(space.run("blocks").err).toBe("");
    rewrite(space, /rdd_1_[01]/, (block) => (block === "rdd_1_0" ? "rdd_1_1" : "rdd_1_0"));
    expect(space.run("blocks rdd_1_0")).toEqual({
      code: 0,
      out: expect.stringContaining("e2"),
      err: expect.stringContaining(DIFFERS),
    });
    expect(space.run("advance 1s").err).toContain(DIFFERS);
    expect(space.run("blocks").err).toBe("");
  });

  test("are told by each map output's place", () => {
    const outputs = ["put-block shuffle_0_0_0 --on e1 --size 1m", "put-block shuffle_0_1_0 --on e2 --size 1m"];
    const space = savedAfter(...QUIET, START, ...outputs);
    rewrite(space, /_[01]_0 /, (map) => (map === "_0_0 " ? "_1_0 " : "_0_0 "));
    expect(space.run("map-outputs")).toMatchObject({ code: 0, err: expect.stringContaining(DIFFERS) });
  });

  test("are told by their totals in a file of format 2", () => {
    const file = readFileSync(join(ROOT, "test", "states", "format-2-in-flight.state"));
    const space = workspace({ [STATE]: edited(file, ({ index }) => (index.fingerprint = "2500 0 1")) });
    expect(space.run("jobs")).toMatchObject({ code: 0, err: expect.stringContaining(DIFFERS) });
  });

  test("are noted when undo returns to them", () => {
    const space = savedAfter(...QUIET, START, FIRST, "heal", "wait");
    rewrite(space, FIRST, SECOND);
    expect(space.run("undo").err + space.run("undo").err).toContain(DIFFERS);
  });
});

describe.each([
  ["is refused", "put-block rdd_1_1 --on e9 --size 1m"],
  ["no longer parses", "put-block rdd_1_1 --upon e2"],
  ["is no longer a command", "store-block rdd_1_1"],
  ["was recorded as failing and succeeds", `! ${SECOND}`],
  ["times out", "remove-rdd 1"],
])("a command that %s", (_, line) => {
  const stopped = () => rewrite(inFlight(), SECOND, line);

  test("leaves the cluster as it was before it, and is listed with the rest, also by export", () => {
    const space = stopped();
    expect(space.run("blocks")).toMatchObject({ code: 0, err: expect.stringContaining(`  ${line}\n  ${THIRD}\n`) });
    expect(space.result("state")).toEqual(savedAfter(...QUIET, START, FIRST).result("state"));
    space.ok("advance 1s");
    const script = lines(...QUIET, START, FIRST, `# Left out: ${line}`, `# Left out: ${THIRD}`, "advance 1s");
    expect(space.run("export")).toEqual({ code: 0, out: `# Written by blockctl export.\n${script}`, err: "" });
  });

  test("does not stand in the way of undo and reset", () => {
    const space = stopped();
    space.ok("reset");
    expect([1, 2, 3].map(() => space.result("undo").undone)).toEqual(["reset", THIRD, line]);
    expect(space.blocks()).toEqual(["rdd_1_0"]);
  });
});

test("a script whose middle line now fails keeps its first lines, and stays one step", () => {
  const space = savedAfter(...QUIET);
  space.write("a.blk", lines(START, FIRST, SECOND, THIRD));
  space.ok("source a.blk");
  rewrite(space, "--on e2", "--on e9");
  expect(space.blocks()).toEqual(["rdd_1_0"]);
  expect(space.ok("what-if kill-executor e1")).toContain("rdd_1_0");
  space.ok("advance 1s");
  space.ok("undo");
  expect(space.result("undo").undone).toBe(START);
});

describe("a command behind a snapshot that now fails", () => {
  const settled = () => {
    const space = savedAfter(...QUIET, START, FIRST, SECOND);
    space.write("a.blk", lines("heal", "wait"));
    space.ok("source a.blk");
    return rewrite(space, "--on e2", "--on e9");
  };

  test.each(["undo", "diagram", "report r.html"])("is noted by %s, which goes on", (command) => {
    const space = settled();
    expect(space.run("blocks").err).toBe("");
    expect(space.run(command)).toMatchObject({ code: 0, err: expect.stringContaining("--on e9") });
  });

  test("ends the diagram of its own step", () => {
    const space = rewrite(savedAfter(...QUIET, FIRST), "--on e1", "--on e9");
    expect(space.run("diagram")).toMatchObject({ code: 0, err: expect.stringContaining("--on e9") });
  });
});

describe.each(["source a.blk", `run a.blk --state ${STATE}`])("the snapshot after `%s`", (command) => {
  const puts = (rdd, count) => Array.from({ length: count }, (_, at) => `put-block rdd_${rdd}_${at} --size 1k`);

  test.each([0, 3, 700])("is the last quiet moment, %i lines before the end", (count) => {
    const flying = [START, ...puts(2, count)];
    const script = [...QUIET, ...puts(1, 300), START, "release", "wait", QUIET[1], ...flying];
    const space = workspace({ "a.blk": lines(...script) });
    space.ok(`${command} -q`);
    expect(linesInFlight(space.bytes(STATE))).toEqual(flying);
    expect(space.run("export")).toMatchObject({ out: expect.stringContaining(lines(...script)), err: "" });
    space.ok("undo");
    expect(space.executors()).toEqual([]);
  });
});

test("a decommissioning in the middle of a script's work in flight opens again", () => {
  const script = [...QUIET, START, "register-executor e3", "decommission e3 --deadline 1m --no-wait"];
  const space = workspace({ "a.blk": lines(...script) });
  space.ok("source a.blk");
  expect(space.run("executors")).toMatchObject({ code: 0, err: "" });
});

test("damage that a `!` comes upon is not the failure that it expects", () => {
  const space = savedAfter(...QUIET, FIRST);
  const spoiled = edited(space.bytes(STATE), ({ index, texts }) => {
    for (const section of index.steps.at(-1).after.sections) texts[section] = "{";
  });
  space.write(STATE, spoiled);
  expect(space.run("! get-block rdd_1_0 --on e2")).toMatchObject({ code: 4, err: expect.stringContaining("damaged") });
  expect(space.bytes(STATE)).toEqual(spoiled);
});
