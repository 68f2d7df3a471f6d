import { expect, test } from "vitest";
import { lines, workspace } from "../support/cli.ts";

/** What bash would offer for Tab at the end of `line`. */
function offers(space, line) {
  const words = line.split(" ").map((word) => `'${word}'`);
  const { out, err } = space.bash(
    lines(
      'eval "$(blockctl completion bash)"',
      `COMP_WORDS=(blockctl ${words.join(" ")}) COMP_CWORD=${words.length}`,
      "read -r _ _ handler _ < <(complete -p blockctl)",
      '"$handler"',
      'echo "${COMPREPLY[@]}"',
    ),
  );
  expect(err).toBe("");
  return out.trim();
}

test.each([
  ["put-b", "put-block"],
  ["explo", "explore"],
  ["--json put-b", "put-block"],
  ["--sta", "--state"],
  ["--state a", "a.blk"],
  ["put-block rdd_1_0 --si", "--size"],
  ["put-block rdd_1_0 --level OFF", "OFF_HEAP"],
  ["what-if kill-ho", "kill-host"],
  ["blocks -o j", "json"],
  ["run a", "a.blk"],
  ["run d", "deep/"],
  ["test deep --ju", "--junit"],
  ["examples tou", "tour"],
  ["completion z", "zsh"],
])("bash completes `%s` to %s", (line, expected) => {
  expect(offers(workspace({ "a.blk": "", "deep/b.blk": "" }), line)).toBe(expected);
});

test("bash completes the ids of the cluster that the line names", () => {
  const space = workspace();
  space.ok("register-executor e1 e2");
  space.ok("put-block rdd_7_3 --size 1m");
  space.ok("register-executor elsewhere --state s");
  expect(offers(space, "get-block r")).toBe("rdd_7_3");
  expect(offers(space, "get-block rdd_7_3 --on e")).toBe("e1 e2");
  expect(offers(space, "--state s kill-executor ")).toBe("elsewhere");
});

test("a damaged state puts no error into the line being typed", () => {
  expect(offers(workspace({ ".blockctl/state": "junk" }), "kill-executor ")).toBe("");
});
