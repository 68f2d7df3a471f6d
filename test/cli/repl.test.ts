import { describe, expect, test, vi } from "vitest";
import { lines, workspace } from "../support/cli.ts";
import { CTRL_C, CTRL_D, ENTER, repl, TAB, terminal, UP } from "../support/terminal.ts";

test.each([
  ["Ctrl-D", CTRL_D],
  ["quit", `quit${ENTER}`],
])("%s leaves with 0, and the cluster is saved", async (_, keys) => {
  const space = workspace();
  const screen = await repl(space);
  expect(await screen.enter("register-executor e1")).toContain("│ e1 ");
  screen.type(keys);
  expect(await screen.exited).toBe(0);
  expect(space.executors()).toEqual(["e1"]);
});

test("a mistake never ends it", async () => {
  const screen = await repl(workspace());
  for (const [line, answer] of [
    ["put-blok", "Did you mean put-block?"],
    ["blocks --bogus", "has no flag"],
    ["kill-executor e9", "no executor"],
    ["blocks 'open", "never closed"],
    ["source missing.blk", "Cannot read"],
    ["run a.blk", "source FILE"],
    ["put-block --help", "Examples:"],
    ["register-executor e1", "Started e1"],
    ["executors", "│ e1 "],
    ["expect executors.count == 9", "but it is 2"],
  ])
    expect(await screen.enter(line)).toContain(answer);
  screen.type(CTRL_D);
  expect(await screen.exited).toBe(0);
});

test("pasted and continued lines all run, in order", async () => {
  const space = workspace();
  const screen = await repl(space);
  screen.type(["register-executor \\", "e1", "put-block rdd_1_0 --size 1m", "quit", ""].join(ENTER));
  expect(await screen.exited).toBe(0);
  expect(space.blocks()).toEqual(["rdd_1_0"]);
});

test("a shell beside it works on the same cluster", async () => {
  const space = workspace();
  const screen = await repl(space);
  await screen.enter("register-executor e1");
  space.ok("register-executor e2");
  expect(await screen.enter("put-block rdd_1_0 --on e2 --size 1m")).toContain("stored rdd_1_0");
  expect(space.result("get-locations rdd_1_0").at).toEqual(["e2"]);
});

test("the prompt shows the cluster and its clock, even when a timeout moved it", async () => {
  const screen = await repl(workspace(), ["--state", "lab.state"]);
  expect(await screen.enter("advance 5s")).toContain("[lab.state 5s] blockctl> ");
  await screen.enter("register-executor e1");
  await screen.enter("drop UpdateBlockInfo --times 1");
  expect(await screen.enter("put-block rdd_1_0 --size 1m")).toMatch(/error:[^]*\[lab\.state 2m5s\] blockctl> $/);
});

describe("history", () => {
  test("survives a restart", async () => {
    const space = workspace();
    const first = await repl(space);
    await first.enter("advance 7s");
    first.type(CTRL_D);
    await first.exited;
    const second = await repl(space);
    second.type(UP);
    await second.see("advance 7s");
    expect(await second.enter()).toContain("The clock reads 14s");
  });

  test("goes to BLOCKCTL_HISTORY, without settings that may be secret", async () => {
    const space = workspace();
    const screen = await repl(space, [], { env: { BLOCKCTL_HISTORY: "h" } });
    await screen.enter("set spark.hadoop.fs.s3a.secret.key example");
    await screen.enter("blocks");
    expect(space.read("h")).toBe("blocks\n");
  });
});

test("Tab completes commands, flags and live ids, and a hint names what is missing", async () => {
  const screen = await repl(workspace());
  await screen.enter("register-executor exec-one");
  // Readline takes a Tab that arrives with other keys for pasted text.
  for (const [typed, completed] of [
    ["put-b", "lock "],
    ["rdd_1_0 --si", "ze "],
    ["1m --on ex", "ec-one "],
  ]) {
    screen.type(typed);
    await screen.see(typed.slice(-2));
    screen.type(TAB);
    await screen.see(completed);
    if (typed === "put-b") await screen.see("BLOCK --size SIZE");
  }
  expect(await screen.enter()).toContain("exec-one  stored rdd_1_0");
});

describe("a missing argument", () => {
  test("is asked for, checked, and kept out of the commands and the history", async () => {
    const space = workspace();
    const screen = await repl(space, [], { env: { BLOCKCTL_HISTORY: "h" } });
    await screen.enter("register-executor e1");
    screen.type(`put-block${ENTER}`);
    await screen.see("(BLOCK");
    screen.type(`rdd_1${ENTER}`);
    await screen.see("is not a block id");
    screen.type(`_0${ENTER}`);
    await screen.see("(--size SIZE");
    screen.type(`2m${ENTER}`);
    await screen.see("That is: put-block rdd_1_0 --size 2m");
    expect(await screen.prompt()).toContain("stored rdd_1_0");
    expect(await screen.enter("blocks")).toContain("│ rdd_1_0 ");
    expect(space.read("h")).toBe(lines("register-executor e1", "put-block", "blocks"));
  });

  test("is asked for by a shell command too", async () => {
    const space = workspace();
    const screen = terminal(space, ["register-executor"]);
    await screen.see("(EXECUTOR");
    screen.type(`e{1..2}${ENTER}`);
    expect(await screen.exited).toBe(0);
    expect(space.executors()).toEqual(["e1", "e2"]);
  });

  test.each(["--no-input", "--json", "--output=json"])("is an error with %s", async (flag) => {
    const screen = terminal(workspace(), ["register-executor", flag]);
    await screen.see("needs EXECUTOR");
    expect(await screen.exited).toBe(2);
  });
});

describe("Ctrl-C", () => {
  test.each([
    ["a line", "register-executor e1", "e1"],
    ["a continued line", `register-executor e1 \\${ENTER}`, "... "],
    ["a question", `register-executor${ENTER}`, "(EXECUTOR"],
  ])("abandons %s, and the prompt goes on", async (_, keys, shown) => {
    const space = workspace();
    const screen = await repl(space);
    screen.type(keys);
    await screen.see(shown);
    screen.type(CTRL_C);
    await screen.see("\n");
    await screen.prompt();
    screen.type(`register-executor e2${ENTER}`);
    await screen.see("Started e2");
    expect(space.executors()).toEqual(["e2"]);
  });

  test("at a shell command's question exits 130", async () => {
    const screen = terminal(workspace(), ["register-executor"]);
    await screen.see("(EXECUTOR");
    screen.type(CTRL_C);
    expect(await screen.exited).toBe(130);
  });

  test("stops a long command, and leaves the cluster as it was", async () => {
    // The export shows that the command has begun, which its held output cannot.
    const space = workspace({
      "long.blk": lines("register-executor x{1..500}", "export begun.blk", ...Array(100).fill("advance 30d")),
    });
    const screen = await repl(space);
    await screen.enter("register-executor e1");
    const before = space.bytes(".blockctl/state");
    screen.type(`source long.blk${ENTER}`);
    await vi.waitUntil(() => space.has("begun.blk"), { timeout: 60_000 });
    screen.type(CTRL_C);
    expect(await screen.see("Interrupted")).not.toContain("x1");
    await screen.prompt();
    expect(space.bytes(".blockctl/state")).toEqual(before);
    await screen.enter("register-executor e2");
    expect(space.executors()).toEqual(["e1", "e2"]);
  });
});
