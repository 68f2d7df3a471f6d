import { spawnSync } from "node:child_process";
import { spawn } from "@lydell/node-pty";
import { describe, expect, onTestFinished, test, vi } from "vitest";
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
  ["blocks --output = j", "json"],
  ["blocks --limit ", ""],
  ["put-block --trace-m", "--trace-message"],
  ["put-block --trace-message UpdateBlockI", "UpdateBlockInfo"],
  ["--trace-message UpdateBlockI", "UpdateBlockInfo"],
  ["run a.blk --trace-message GetPeers,removerdd", "GetPeers,RemoveRdd"],
  ["run a.blk --va", "--var"],
  ["run a.blk --var ", ""],
  ["run a.blk --event-log d", "deep/"],
  ["test deep --junit = d", "deep/"],
  ["run a", "a.blk"],
  ["run d", "deep/"],
  ["test deep --ju", "--junit"],
  ["examples tou", "tour"],
  ["completion z", "zsh"],
  ["matching", "get-matching-block-ids"],
  ["put-block rdd_1_0 --level heap", "OFF_HEAP"],
  ["put-block rdd_1_0 --cord", "--records"],
  ["help faul", "faults"],
  ["run EEP", "deep/"],
  ["send GetLocations ", "blockId="],
  ["send UpdateBlockInfo memSize=1 size", "diskSize="],
  ["send UpdateBlockInfo storageLevel = heap", "OFF_HEAP"],
  ["set spark.storage.replication.proactive ", "true false"],
  ["set spark.deploy.recoveryMode zoo", "ZOOKEEPER"],
  ["set spark.memory.fraction ", "0.6"],
  ["replay --conf spark.memory.offHeap.enabled = t", "true"],
  ["import log --at ", "end peak job: stage:"],
])("bash completes `%s` to %s", (line, expected) => {
  expect(offers(workspace({ "a.blk": "", "deep/b.blk": "" }), line)).toBe(expected);
});

test("bash completes the ids of the cluster that the line names", () => {
  const space = workspace();
  space.ok("register-executor e1 e2");
  space.ok("put-block rdd_7_3 --size 1m");
  space.ok("register-executor elsewhere --state s");
  expect(offers(space, "get-block r")).toBe("rdd_7_3");
  expect(offers(space, "blocks --trace-process driver,e")).toBe("driver,e1 driver,e2");
  expect(offers(space, "get-block rdd_7_3 --on e")).toBe("e1 e2");
  expect(offers(space, "--state s kill-executor ")).toBe("elsewhere");
});

test("bash completes the last result's paths, and the moments of the run", () => {
  const space = workspace();
  const setup = ["register-executor e1", "create-rdd 1 --partitions 2 --size 1m", "run-job 1", "run-job 1"];
  space.ok("--state .blockctl/state", { input: lines(...setup) });
  space.ok("executors");
  expect(offers(space, "expect executors.")).toBe("executors.count executors.driver. executors.e1.");
  expect(offers(space, "expect executors.count == ")).toBe("2");
  expect(offers(space, "replay --at job :")).toBe("0 1");
  space.ok("expect executors.count == 2");
});

test("a damaged state puts no error into the line being typed", () => {
  expect(offers(workspace({ ".blockctl/state": "junk" }), "kill-executor ")).toBe("");
});

/** Each sets up completion as the manual says. */
const SHELLS = {
  bash: { flags: ["--norc"], setUp: 'eval "$(blockctl completion bash)"' },
  zsh: { flags: ["-f"], setUp: 'autoload -U compinit; compinit -u -D; eval "$(blockctl completion zsh)"' },
  fish: { flags: ["--no-config"], setUp: "blockctl completion fish | source" },
};

describe.each(Object.entries(SHELLS))("Tab in %s", (shell, { flags, setUp }) => {
  test.skipIf(spawnSync(shell, ["--version"]).error)("completes commands, live ids and paths", async () => {
    const space = workspace({ "my file.blk": "", "deep/b.blk": "", "../home/far.blk": "" });
    space.ok("register-executor first second");
    space.ok("put-block rdd_7_3 --size 1m");
    space.ok("register-executor elsewhere --state s");
    space.ok("register-executor at-home --state ../home/s");
    const pty = spawn(shell, flags, { cwd: space.dir, env: { ...space.env, LANG: "C.UTF-8" }, name: "xterm" });
    onTestFinished(() => pty.kill("SIGKILL"));
    pty.onData(() => {});

    /** Runs the line through printf, which shows its words as the command would get them. */
    async function wordsAfter(keys) {
      space.write("words", "");
      pty.write(`${keys}\x01printf '%s|' \x05 > words\r`);
      await vi.waitFor(() => expect(space.read("words")).toMatch(/\|$/), { timeout: 60_000, interval: 10 });
      return space.read("words").split("|").at(-2);
    }

    pty.write(`${setUp}; echo ready > ready\r`);
    await vi.waitFor(() => expect(space.has("ready")).toBe(true), { timeout: 60_000, interval: 10 });
    for (const [keys, word] of [
      ["put-b\t", "put-block"],
      ["get-block r\t", "rdd_7_3"],
      ["get-block rdd_7_3 --on s\t", "second"],
      ["get-block rdd_7_3 --on=s\t", "--on=second"],
      ["put-block rdd_1_0 --size=1m --le\t", "--level"],
      ["--state s kill-executor \t", "elsewhere"],
      ["--state=s kill-executor \t", "elsewhere"],
      ["--state ~/s kill-executor \t", "at-home"],
      ["explain updateblocki\t", "UpdateBlockInfo"],
      ["set proact\t", "spark.storage.replication.proactive"],
      ["send GetLocations blo\t\t", "blockId=rdd_7_3"],
      ["import log --at j\t3", "job:3"],
      ["run de\t\t", "deep/b.blk"],
      ["run my\t", "my file.blk"],
      ["run my\\ f\t", "my file.blk"],
      ["run ~/fa\t", `${space.env.HOME}/far.blk`],
    ])
      expect.soft(await wordsAfter(`blockctl ${keys}`), keys).toBe(word);
  });
});
