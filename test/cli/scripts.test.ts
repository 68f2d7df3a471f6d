import { describe, expect, test } from "vitest";
import { joinWords, splitWords } from "../../src/session/language/words.ts";
import { createCluster } from "../../src/session/library.ts";
import { records } from "../reference/answers.mjs";
import { lines, workspace } from "../support/cli.ts";

const SCRIPT = lines("register-executor e1 --memory 64m", "put-block rdd_1_0 --on e1 --size 2m", "executors");
const MIB = 2 ** 20;

describe("a script means the same with", () => {
  test.each([
    ["CRLF", SCRIPT.replaceAll("\n", "\r\n")],
    ["a byte-order mark", `\ufeff${SCRIPT}`],
    ["no final newline", SCRIPT.trimEnd()],
    ["tabs and indentation", SCRIPT.replaceAll(" ", "\t").replaceAll("\n", " \n  ")],
    ["no-break spaces from a web page", SCRIPT.replaceAll(" ", "\u00a0")],
    ["quotes", SCRIPT.replaceAll("e1", '"e1"').replace("2m", "'2m'")],
    ["--flag=value", SCRIPT.replace(/(--\w+) /g, "$1=")],
    ["continued lines", SCRIPT.replaceAll(" --", " \\\n    --")],
    ["continued lines and CRLF", SCRIPT.replaceAll(" --", " \\\n    --").replaceAll("\n", "\r\n")],
    ["blockctl before each command", SCRIPT.replace(/^(?=.)/gm, "blockctl ")],
    ["comments that hold quotes and backslashes", `#!/bin/sh\n${SCRIPT.replaceAll("\n", " # it's C:\\\n")}`],
    ["64MB and 2MiB", SCRIPT.replace("64m", "64MB").replace("2m", "2MiB")],
    ["quit before the rest", `${SCRIPT}quit\nnot a command`],
  ])("%s", (_, text) => {
    const { executors } = workspace({ "a.blk": text }).result("run a.blk");
    expect(executors).toContainEqual(
      expect.objectContaining({ executor: "e1", maxMemory: 64 * MIB, remainingMemory: 62 * MIB }),
    );
  });
});

test("an accent is the same however it was typed, in a file with spaces in its name", () => {
  const space = workspace({
    "mes données.blk": lines(
      "register-executor caf\u00e9",
      "put-block rdd_1_0 --on cafe\u0301 --size 1m",
      "get-locations rdd_1_0",
    ),
  });
  expect(space.result(["run", "mes données.blk"]).at).toEqual(["caf\u00e9"]);
});

test("lines are counted past CRLF and continued lines", () => {
  const space = workspace({ "a.blk": "register-executor \\\r\n  e1\r\n\r\nblokcs\r\n" });
  expect(space.run("run a.blk").err).toMatch(/^a\.blk:4:1: /);
});

test("an empty script is pointed out", () => {
  expect(workspace({ "a.blk": "" }).run("run a.blk")).toEqual({ code: 0, out: "", err: "a.blk has no commands.\n" });
});

test.each([
  ["UTF-16", Buffer.from(`\ufeff${SCRIPT}`, "utf16le"), 4, "save it as UTF-8"],
  ["an open quote", 'register-executor "e1', 2, "never closed"],
  ["an open quote before much text", `register-executor "${"e".repeat(200)}`, 2, "never closed"],
  ["a last line that is continued", "register-executor e1 \\", 2, "no line follows"],
  ["a word processor's dash", "executors –json", 2, "typographic dash"],
  ["a range without end", "register-executor e{1..99999999999}", 2, "at most"],
])("%s is refused with its cause", (_, text, code, cause) => {
  expect(workspace({ "a.blk": text }).run("run a.blk")).toEqual({ code, out: "", err: expect.stringContaining(cause) });
});

describe("bash", () => {
  test("gets the same results from a script's lines", () => {
    const script = [
      "register-executor e{1..4} --per-host 2 --memory 8m",
      "put-block rdd_1_{0..5} --size=1m --level 'MEMORY_ONLY_2' # spread over all",
      "put-block rdd_2_{0,1} --on e{1,2} --size 1m",
      "get-matching-block-ids rdd_1_*",
      "expect blocks.count ge 6",
      "what-if kill-executor e{1..2}",
      "! kill-executor e9",
      "state",
    ];
    const space = workspace({ "a.blk": lines(...script) });
    const { code, out, err } = space.bash(lines("set -e", ...script.map((line) => `blockctl --json ${line}`)));
    expect(code, err).toBe(0);
    const results = (printed) => printed.map(({ result }) => result);
    expect(results(records(out))).toEqual(results(space.json("run a.blk")));
  });

  test.each([
    "e{1..3} e{3..1} e{08..11} e{0..8..4} h{a..c} e{1,4}x{a,b}",
    "'e{1..3}' \"e{1,2}\" e{1} e{} e\\{1,2\\}",
    `a\\ b "c \\"d\\" \\e" 'f\\g' '' h"i"'j' # k`,
  ])("splits %s into the same words", (line) => {
    const words = (text) => workspace().bash(`printf '%s\\n' ${text}`).out;
    expect(lines(...splitWords(line))).toBe(words(line));
    expect(words(joinWords(splitWords(line)))).toBe(words(line));
  });
});

test("a repeated list of flags means what it would on its own", () => {
  const script = [
    "register-executor e1 e2 --memory 64m",
    "put-block rdd_1_0 --on e1 --size 1m",
    "put-block rdd_1_1 rdd_1_2 --on e1 --size 1m",
    "put-block --size 2m rdd_2_0",
    "put-block rdd_2_1 --size 2m rdd_2_0",
    "get-block rdd_1_0 --on e2",
    "heartbeat e1",
    "get-block rdd_1_1 --on e2",
    "put-block rdd_3_0 --on e1 e2 --size 1m",
    "put-block rdd_3_1 rdd_3_2 --on e1 e2 --size 1m",
    "state",
  ];
  const alone = createCluster();
  expect(createCluster().script(script.join("\n"))).toEqual(script.map((line) => alone.run(line)));
  expect(() => alone.script("put-block rdd_4_0 --size 1m\nget-block rdd_4_0 --size 1m")).toThrow("no flag");
  expect(() => alone.script("put-block rdd_4_0 --size 1m\nput-block --size 1m")).toThrow("needs BLOCK");
});

test("a comment belongs to the next line alone", () => {
  const script = lines(
    "register-executor e1",
    "# first",
    "remove-rdd 1",
    "remove-rdd 2",
    "# third",
    "",
    "remove-rdd 3",
  );
  const echoed = workspace({ "a.blk": script })
    .ok("run a.blk")
    .match(/^(#.*|blockctl> remove.*)$/gm);
  expect(echoed).toEqual([
    "# first",
    "blockctl> remove-rdd 1",
    "blockctl> remove-rdd 2",
    "# third",
    "blockctl> remove-rdd 3",
  ]);
});
