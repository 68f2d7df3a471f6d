import { describe, expect, test } from "vitest";
import { lines, ROOT, workspace } from "../support/cli.ts";

const nameAfter = (word, value) => {
  const space = workspace({
    "a.blk": lines(
      "register-executor e1",
      `create-rdd 1 --partitions 1 --size 1m --name ${word}`,
      "persist 1",
      "run-job 1",
      "rdds",
    ),
  });
  const records = space.json(["run", "a.blk", "--var", `X=${value}`]);
  expect(records).toHaveLength(5);
  return records[4].result.rdds[0].name;
};

describe("a value stays text within its word", () => {
  for (const value of ["a b --size 9g", "x; reset", "a # b", 'it\'s "so"', "e{1..3}", "a,b", "${X}", "$& \\", "é"])
    test(value, () => {
      expect([nameAfter("${X}", value), nameAfter('"<${X}>"', value)]).toEqual([value, `<${value}>`]);
    });

  test("unless single quotes or a backslash keep it out", () => {
    expect(nameAfter(`'\${X}'"\\\${X}"\\\${X}\${X}`, "v")).toBe("${X}${X}${X}v");
  });
});

test("a number can bound a range, also in a sourced script, and the history has the values", () => {
  const space = workspace({ "a.blk": "source b.blk", "b.blk": "register-executor e{1..${N}} --memory=${M}" });
  space.ok("run a.blk --var N=3 --var M=8m --state s");
  expect(space.executors("--state s")).toEqual(["e1", "e2", "e3"]);
  expect(space.ok("export --state s")).toContain("register-executor e1 e2 e3 --memory=8m");
});

test("a path from a variable is relative to where it was typed, and any other to the script", () => {
  const space = workspace({
    "ci/a.blk": lines("source ${ONE}", "source ./${TWO}"),
    "x.blk": "register-executor e1",
    "ci/y.blk": "register-executor e2",
  });
  space.ok("run ci/a.blk --var ONE=x.blk --var TWO=y.blk --state s");
  expect(space.executors("--state s")).toEqual(["e1", "e2"]);
});

test("one script gates several logs", () => {
  const space = workspace({ "gate.blk": lines("import ${LOG}", "expect jobs < 15") });
  const logs = ["ranking", "nightly"].map((name) => `--var=LOG=${ROOT}/examples/logs/${name}`);
  const { code, out } = space.run(["test", "gate.blk", ...logs]);
  expect([code, out.match(/^(ok|FAIL) /gm)]).toEqual([1, ["ok ", "FAIL "]]);
});

describe("is refused before anything runs", () => {
  const cases = [
    ["", "a.blk:2:19: error: ${SIZE} has no value. Give it one with --var SIZE=VALUE."],
    ["--var SIZ=1", "Did you mean SIZ?"],
    ["--var SIZE=--json", "${SIZE} would be taken for a flag"],
    ["--var SIZE=a\nreset", "The value of SIZE has a line break."],
    ["--var SIZE", "Write a variable as --var NAME=VALUE."],
    ["--var SIZE=1 --var SIZE=2", "SIZE is given twice."],
  ];
  for (const [flags, message] of cases)
    test(message, () => {
      const { code, out, err } = workspace({ "a.blk": lines("register-executor e1", "register-executor ${SIZE}") }).run(
        `run a.blk ${flags}`,
      );
      expect([code, out]).toEqual([2, ""]);
      expect(err).toContain(message);
    });
});

test("a pasted line keeps the variables of its shell", () => {
  const space = workspace({
    "a.blk": lines("spark-submit --master yarn --num-executors ${N} ${APP_JAR} ${ARGS}", "advance 1m", "executors"),
  });
  expect(space.result("run a.blk --var N=3").executors).toHaveLength(4);
});

describe("test", () => {
  const FILES = {
    "fits.blk": lines(
      "register-executor e{1..${N}} --memory ${M}",
      "put-block rdd_1_{0..5} --size 3m",
      "expect refused == 0",
    ),
    "plain.blk": "register-executor e1",
  };

  test("runs each combination of what a script uses, and names only what varies", () => {
    const space = workspace(FILES);
    const records = space
      .run("test . --var N=1,2 --var M=8m,16m --var TOKEN=secret --json --junit out.xml")
      .out.trim()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(records.map(({ file, variables, passed }) => [file, variables, passed]).slice(0, -1)).toEqual([
      ["fits.blk", { N: "1", M: "8m" }, false],
      ["fits.blk", { N: "1", M: "16m" }, false],
      ["fits.blk", { N: "2", M: "8m" }, false],
      ["fits.blk", { N: "2", M: "16m" }, true],
      ["plain.blk", undefined, true],
    ]);
    expect(space.read("out.xml")).toContain('name="fits.blk [N=2 M=16m]"');
  });

  test("keeps an output for each", () => {
    const space = workspace(FILES);
    space.ok("test fits.blk --var N=2,3 --var M=16m --update");
    expect(space.read("fits.N=3.out")).toContain("e3");
    expect(space.read("fits.N=2.out")).not.toContain("e3");
    expect(space.run("test fits.blk --var N=2,3 --var M=17m").code).toBe(1);
  });
});

test("explore writes the values into the script that it finds", () => {
  const script = lines("register-executor ${E}", "put-block rdd_1_0 --size 1m --no-wait", "expect finished == true");
  const space = workspace({ "a.blk": script });
  expect(space.run("explore a.blk --var E=x7 --out found.blk").code).toBe(1);
  expect(space.read("found.blk")).toContain("register-executor x7");
});
