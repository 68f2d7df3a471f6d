// What a user sees on a terminal of 80 by 24.
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { lines, ROOT, widest, workspace } from "../support/cli.ts";
import { CTRL_C, CTRL_G, CTRL_R, DOWN, ENTER, repl, TAB, terminal } from "../support/terminal.ts";

const SMALL = { cols: 80, rows: 24 };
const MARKING_PAGER = { PAGER: "sed s/^/paged:/" };
const PUT = "put-block rdd_2_0 --on e1 --size 3m --level MEMORY_ONLY_2";
const THREE = ["register-executor e{1..3} --memory 8m", "put-block rdd_1_{0..1} --on e1 --size 3m"];

function withCluster(setup) {
  const space = workspace();
  space.ok("--state .blockctl/state", { input: lines(...setup) });
  return space;
}

const promptOn = (setup, options = {}) => repl(withCluster(setup), [], { ...SMALL, env: MARKING_PAGER, ...options });

/** Readline takes a Tab that arrives with other keys for pasted text. */
async function tabAfter(screen, text) {
  screen.type(text);
  await screen.see(text.slice(-2));
  screen.type(TAB);
}

describe("one screen", () => {
  test("has a put, its reasons, and all three tables", async () => {
    const seen = await (await promptOn(THREE)).screenAfter(PUT);
    expect(seen).toContain(`blockctl> ${PUT}`);
    expect(seen).toMatch(/evicted rdd_1_0[^]*│ \+ rdd_2_0 │ MEMORY_ONLY_2 [^]*│ Location [^]*│ Remaining │/);
    expect(seen).not.toMatch(/Not shown|more event|paged:/);
  });

  test("has each step of a large cluster, and says what it leaves out", async () => {
    const screen = await promptOn([]);
    for (const [line, total] of [
      ["register-executor e{1..200} --memory 8m", { executor: 200 }],
      ["put-block rdd_1_{0..999} --size 3m --level MEMORY_AND_DISK_SER_2", { executor: 200, block: 1000 }],
      ["kill-executor e{1..20}", { executor: 180 }],
    ]) {
      const seen = await screen.screenAfter(line);
      expect(seen).toContain(`blockctl> ${line.slice(0, 40)}`);
      const step = seen.slice(seen.lastIndexOf(line.slice(0, 40)));
      const hidden = (noun) => Number(new RegExp(`Not shown: .*?(\\d+) ${noun}s`).exec(step)?.[1]);
      expect(step.match(/^│ e\d+ .*B \/ /gm).length + hidden("executor")).toBe(total.executor);
      if (total.block) expect(step.match(/^│ \+ rdd/gm).length + hidden("block")).toBe(total.block);
      expect(step).toMatch(/more events; see: events --all[^]*See: .*executors/);
    }
  });

  test("keeps the rows that the step touched", async () => {
    const screen = await promptOn(["register-executor e{1..9}", "put-block rdd_1_{0..11} --size 1m"]);
    expect(await screen.screenAfter("put-block rdd_9_0 --on e9 --size 1m")).toMatch(/│ \+ rdd_9_0 [^]*│ e9 .*MiB \/ /);
  });

  test("allows for a command that takes two rows", async () => {
    const line = `${PUT}${" ".repeat(30)}--records 1`;
    expect(await (await promptOn(THREE)).screenAfter(line)).toContain(`blockctl> ${PUT}`);
  });

  test("grows with the terminal", async () => {
    const screen = await promptOn(["register-executor e{1..3}"], { rows: 100 });
    const seen = await screen.screenAfter("put-block rdd_1_{0..29} --size 1m");
    expect(seen.match(/stored rdd_1_|│ \+ rdd_1_/g)).toHaveLength(60);
    expect(seen).not.toContain("Not shown");
  });

  test("is not imposed on --limit", async () => {
    const screen = await promptOn(["register-executor e1"]);
    expect((await screen.enter("put-block rdd_1_{0..29} --size 1m --limit 30")).match(/│ \+ rdd/g)).toHaveLength(30);
  });
});

describe("trace and quiet", () => {
  test("last until they are switched off, and show in the prompt", async () => {
    const screen = await promptOn(THREE);
    expect(await screen.enter("trace on")).toMatch(/\[0s trace\] blockctl> $/);
    for (const _ of [1, 2]) expect(await screen.enter("get-locations rdd_1_0")).toContain("GetLocations(");
    await screen.enter("trace off");
    expect(await screen.enter("get-locations rdd_1_0")).not.toContain("GetLocations(");
    expect(await screen.enter("quiet on")).toContain("[0s quiet]");
    expect(await screen.enter(PUT)).not.toMatch(/stored|│/);
    await screen.enter("quiet off");
    expect(await screen.enter("remove-block rdd_2_0")).toContain("│ Remaining │");
  });

  test("leave a put's messages and its story on one screen", async () => {
    const screen = await promptOn(["register-executor e{1..3} --memory 8m"]);
    await screen.enter("trace on");
    const seen = await screen.screenAfter("put-block rdd_1_0 --size 3m");
    expect(seen).toMatch(/blockctl> put-block[^]*UpdateBlockInfo[^]*stored rdd_1_0[^]*│ Remaining │/);
    expect(seen).not.toContain("paged:");
  });

  test("mean the same in a script, and are no part of its results or its export", () => {
    const ask = "get-locations rdd_1_0";
    const input = lines(...THREE, ask, "trace on", "expect at == e1", ask, "trace off", ask, "export");
    const records = workspace().json("run -", { input });
    expect(new Set(records.filter(({ trace }) => trace).map(({ line }) => line))).toEqual(new Set([6]));
    expect(records.at(-1).result.script).not.toContain("trace");
  });

  test("keep the trace's filters until the next `trace`", () => {
    const [put, other] = ["put-block rdd_1_0 --size 1m --level DISK_ONLY_2", "put-block rdd_1_1 --size 1m"];
    const input = lines(THREE[0], "trace on --trace-message GetPeers", put, "trace on", other);
    const records = workspace().json("run -", { input });
    const messagesOf = (at) =>
      new Set(records.filter(({ line, trace }) => line === at && trace).map(({ trace }) => trace.message));
    expect(messagesOf(3)).toEqual(new Set(["GetPeers"]));
    expect(messagesOf(5)).toContain("UpdateBlockInfo");
  });

  test("say once that a filter names no process", async () => {
    const screen = await promptOn(THREE);
    expect(await screen.enter("trace on --trace-process e2")).not.toContain("no process");
    expect(await screen.enter("trace on --trace-process e9")).toContain('no process "e9"');
    expect(await screen.enter("blocks")).not.toContain("no process");
  });

  test("override the program's flags", () => {
    expect(workspace().ok("-q", { input: lines("quiet off", "register-executor e1") })).toContain("│ e1 ");
  });

  test("are refused in a shell, where they could not last", () => {
    expect(workspace().run("trace on")).toMatchObject({ code: 2, err: expect.stringContaining("Add --trace") });
  });
});

test("the prompt shows the faults in force", async () => {
  const screen = await promptOn(THREE);
  expect(await screen.enter("drop Heartbeat --from e2")).toMatch(/\[0s, drop Heartbeat from e2\] blockctl> $/);
  expect(await screen.enter("pause e3")).toMatch(/\[0s, drop Heartbeat from e2 \+1\] blockctl> $/);
  expect(await screen.enter("heal")).toMatch(/\[0s\] blockctl> $/);
});

test("a caveat is said once, until it is asked for or another log is imported", async () => {
  const screen = await promptOn([], { cols: 200 });
  const [log, caveat] = [join(ROOT, "examples/logs/default-settings"), "These blocks are inferred"];
  expect(await screen.enter(`import ${log}`)).toContain("logBlockUpdates");
  const first = await screen.enter("what-if --each host");
  expect(first).toContain(caveat);
  expect(first).not.toContain("logBlockUpdates");
  const second = await screen.enter("what-if --each host");
  expect(second).not.toContain(caveat);
  expect(second).toContain("1 earlier caveat holds here too");
  expect(await screen.enter("what-if --each host -o wide")).toContain(caveat);
  await screen.enter(`import ${log}`);
  expect(await screen.enter("what-if --each host")).toContain(caveat);
});

test("levels read as they were typed, and results keep Spark's words", () => {
  const space = withCluster(["register-executor e1 e2"]);
  expect(space.ok("put-block rdd_1_0 --size 1m --level MEMORY_AND_DISK_2")).toContain("│ MEMORY_AND_DISK_2 │");
  expect(space.ok("blocks").match(/MEMORY_AND_DISK_2/g)).toHaveLength(2);
  expect(space.ok("rdds")).toContain("MEMORY_AND_DISK_2");
  // The driver hears only where each copy is.
  expect(space.ok("get-block-status rdd_1_0")).toMatch(/e1 .*MEMORY_ONLY_2 .*\n.*e2 .*MEMORY_ONLY /);
  expect(space.result("blocks").blocks[0].level).toBe("Memory Deserialized 2x Replicated");
  expect(space.ok("events --all")).toContain("heard of rdd_1_0: MEMORY_ONLY_2,");
  expect(space.ok("events --all --json")).toContain("heard of rdd_1_0: Memory Deserialized 2x Replicated,");
  expect(space.ok("why rdd:1") + space.ok("why rdd_1_0")).not.toContain("Replicated");
  space.ok("update-block-info rdd_1_0 --on e2 --level DISK_ONLY --disk 1m");
  expect(space.ok("blocks --on e2")).toContain("DISK_ONLY");
});

describe("help", () => {
  test.each([
    ["--help", ""],
    ["-q", "help"],
  ])("from `%s` %s fits 48 lines, with fifteen commands led by advise and import", (line, input) => {
    const space = workspace();
    const help = space.ok(line, { input, env: { COLUMNS: "80" } });
    expect(help.split("\n").length).toBeLessThanOrEqual(48);
    expect(widest(help)).toBeLessThanOrEqual(80);
    const main = /Main commands:\n([^]*?)\n\n/.exec(help)[1].match(/(?<=^ {2})\S+/gm);
    expect(main).toHaveLength(15);
    expect(main.slice(0, 2)).toEqual(["advise", "import"]);
    expect(space.result("help").commands.map(({ command }) => command)).toEqual(expect.arrayContaining(main));
  });

  test("reaches every command through the topics that it names, and through `help all`", () => {
    const space = workspace();
    const topics = /under topics.*\n([^]*?)\n\n/.exec(space.ok("help"))[1].match(/\w+/g);
    const pages = [space.ok("-q", { input: lines(...topics.map((topic) => `help ${topic}`)) }), space.ok("help all")];
    for (const { command } of space.result("help").commands)
      for (const page of pages) expect(page).toContain(`\n  ${command}  `);
    expect(space.result("help faults").commands.map(({ command }) => command)).toContain("drop");
    expect(space.ok("help flags")).toMatch(/--state FILE[^]*--no-wait/);
    expect(space.run("help falts")).toMatchObject({ code: 2, err: expect.stringContaining("Did you mean faults?") });
  });

  test("answers to ?, before or after a command", async () => {
    const screen = await promptOn([]);
    expect(await screen.enter("?")).toContain("Main commands:");
    expect(await screen.enter("? drop")).toContain("Usage: drop");
    expect(await screen.enter("drop ?")).toContain("Usage: drop");
    expect(await screen.enter("help clear")).toContain("Ctrl-R");
    expect(await screen.enter("ls")).toContain("`help` lists them");
  });
});

describe("the pager", () => {
  const setup = ["register-executor e1", "put-block rdd_1_{0..29} --size 1k"];

  test("takes what is longer than the screen, and nothing else", async () => {
    const screen = await promptOn(setup);
    expect(await screen.enter("blocks")).toMatch(/paged:│ rdd_1_29 /);
    expect(await screen.enter("blocks --limit 5")).not.toContain("paged:");
    await terminal(workspace(), ["--help"], { ...SMALL, env: MARKING_PAGER }).see("paged:Try:");
  });

  test.each(["no-such-pager", "false", ""])("loses nothing when PAGER is `%s`", async (PAGER) => {
    const screen = await promptOn(setup, { env: { PAGER } });
    expect((await screen.enter("blocks")).match(/rdd_1_/g)).toHaveLength(30);
  });

  test("does not hold up pasted lines", async () => {
    const screen = await promptOn(setup);
    screen.type(`blocks${ENTER}advance 1s${ENTER}`);
    expect(await screen.see("The clock reads 1s")).not.toContain("paged:");
  });
});

describe("Tab", () => {
  test.each([
    ["explain updateblocki", "explain UpdateBlockInfo"],
    ["matching", "get-matching-block-ids"],
    ["set proact", "set spark.storage.replication.proactive"],
    ["send UpdateBlockInfo level", "send UpdateBlockInfo storageLevel="],
    ["persist 1 --level memory_a", "persist 1 --level MEMORY_AND_DISK"],
    ["examples OUR", "examples tour"],
  ])("makes `%s` into `%s`", async (typed, completed) => {
    const screen = await promptOn(THREE);
    await tabAfter(screen, typed);
    await screen.shows(new RegExp(`blockctl> ${completed}( [A-Z]*)?$`));
  });

  test("lists matches inside words without taking away what was typed", async () => {
    const screen = await promptOn([]);
    screen.type(`set overheadF${TAB}`);
    await screen.shows(/blockctl> set overheadF$/);
    screen.type(TAB);
    await screen.shows(/spark\.driver\.memoryOverheadFactor[^]*blockctl> set overheadF$/);
  });

  test("follows the last result's paths", async () => {
    const screen = await promptOn(THREE);
    await screen.enter("executors");
    await tabAfter(screen, "expect ex");
    await screen.see("ecutors.");
    await tabAfter(screen, "e2.remai");
    await screen.see("ningMemory ");
    await tabAfter(screen, "== 83");
    await screen.shows(/expect executors\.e2\.remainingMemory == 8388608 ?$/);
  });
});

describe("a list", () => {
  test("offers the ids that exist", async () => {
    const screen = await promptOn(THREE);
    screen.type(`kill-executor${ENTER}`);
    await screen.shows(/[❯>] e1\n +e2\n +e3/);
    screen.type(DOWN);
    await screen.shows(/[❯>] e2/);
    screen.type(ENTER);
    await screen.see("That is: kill-executor e2");
  });

  test("takes what is typed instead", async () => {
    const screen = await promptOn(THREE);
    screen.type(`kill-executor${ENTER}`);
    await screen.shows(/[❯>] e1/);
    screen.type("e{2..3}");
    await screen.shows(/[❯>] e\{2..3\}/);
    screen.type(ENTER);
    await screen.see("That is: kill-executor e2 e3");
  });

  test("offers the levels for a bare --level, and narrows as one types", async () => {
    const screen = await promptOn(THREE);
    screen.type(`put-block rdd_5_0 --size 1m --level${ENTER}`);
    expect(await screen.shows(/DISK_ONLY\n[^]*OFF_HEAP/)).not.toContain("NONE");
    screen.type("heap");
    await screen.shows(/[❯>] OFF_HEAP/);
    screen.type(ENTER);
    await screen.see("That is: put-block rdd_5_0 --size 1m --level OFF_HEAP");
  });
});

describe("Ctrl-R", () => {
  async function searching(keys) {
    const space = workspace({ h: lines("advance 3s", "advance 5s", "blocks") });
    const screen = await repl(space, [], { ...SMALL, env: { BLOCKCTL_HISTORY: "h" } });
    screen.type(keys);
    return screen;
  }

  test("finds the newest line, then older ones, and Enter runs it", async () => {
    const screen = await searching(`${CTRL_R}VANC`);
    await screen.shows(/\(search\) 'VANC': advance 5s$/);
    screen.type(CTRL_R);
    await screen.shows(/\(search\) 'VANC': advance 3s$/);
    screen.type(CTRL_R);
    await screen.shows(/\(failed search\) 'VANC': advance 3s$/);
    screen.type(ENTER);
    await screen.shows(/\[0s\] blockctl> advance 3s\nThe clock reads 3s/);
  });

  test.each([
    ["Ctrl-G goes back to the line", CTRL_G, /blockctl> why$/],
    ["Ctrl-C abandons it", CTRL_C, /blockctl> ?\n\[0s\] blockctl> ?$/],
    ["another key edits what was found", "\x05 -q", /blockctl> advance 5s -q$/],
  ])("%s", async (_, keys, after) => {
    const screen = await searching(`why${CTRL_R}adv`);
    await screen.shows(/'adv': advance 5s$/);
    screen.type(keys);
    await screen.shows(after);
  });
});

test("clear clears the screen", async () => {
  const screen = await promptOn(THREE);
  await screen.enter("blocks");
  expect(await screen.screenAfter("clear")).toBe("[0s] blockctl>");
});

test("examples run at the prompt, and leave its cluster alone", async () => {
  const space = workspace();
  space.ok("register-executor mine --state s");
  const screen = await repl(space, ["--state", "s"], { ...SMALL, env: MARKING_PAGER });
  expect(await screen.enter("examples")).toMatch(/tour[^]*Run one with: examples NAME/);
  screen.type(`examples tour${ENTER}`);
  await screen.see("paged:# A first look");
  await screen.see("[s 0s] blockctl> ");
  expect(space.executors("--state s")).toEqual(["mine"]);
});
