import { stripVTControlCharacters } from "node:util";
import stringWidth from "string-width";
import { describe, expect, test } from "vitest";
import { lines, widest, workspace } from "../support/cli.ts";
import { terminal } from "../support/terminal.ts";

const PUT = "put-block rdd_1_0 --on e1 --size 3m --level MEMORY_ONLY_2";
const SCRIPT = lines("register-executor e{1..2} --memory 8m", PUT);
const ESC = "\x1b";

function withBlock() {
  const space = workspace({ "a.blk": SCRIPT });
  space.ok("run a.blk --state .blockctl/state");
  return space;
}

describe("formats", () => {
  test("a step tells what happened, then shows blocks, locations and memory", () => {
    const out = workspace().ok("", { input: SCRIPT });
    expect(out).toMatch(
      /blockctl> put-block .*\n.*stored rdd_1_0[^]*│ \+ rdd_1_0 .*│ e1, e2 [^]*│ Location [^]*5\.0 MiB │/,
    );
  });

  test("--json prints a record for each command, with its line and raw bytes", () => {
    expect(workspace().json("run -", { input: `# first\n${SCRIPT}\nblocks --on e1` })).toMatchObject([
      { line: 2, command: "register-executor" },
      { line: 3, command: "put-block", result: { stored: true } },
      {
        line: 5,
        command: "blocks",
        result: { blocks: [{ block: "rdd_1_0", executor: "e1", memory: 3 * 2 ** 20, disk: 0 }] },
      },
    ]);
  });

  test("JSON can be asked for in every spelling", () => {
    const space = withBlock();
    for (const line of ["--json blocks", "blocks -o json", "blocks -o=json", "blocks --output=json"])
      expect(JSON.parse(space.ok(line)).result.blocks).toHaveLength(2);
  });

  test("--quiet leaves out the steps, but not an answer", () => {
    const out = workspace().ok("--quiet", { input: `${SCRIPT}blocks` });
    expect(out).not.toMatch(/│|blockctl>|stored/);
    expect(out).toMatch(/^rdd_1_0 +e2 /m);
  });

  test("--quiet leaves out what happened on what-if's copy, but not what is lost", () => {
    const space = withBlock();
    expect(space.ok("what-if kill-executor e1")).toContain("forgot its block manager");
    expect(space.ok("what-if kill-executor e1 -q")).toMatch(/^(Nothing is lost|Lost).*\n[^]*That was a copy/);
  });

  test("a what-if inside a what-if tells what happened on the inner copy", () => {
    expect(withBlock().ok("what-if what-if kill-executor e1")).toContain("forgot its block manager");
  });

  test("-o plain drops the borders, -o wide adds columns, and --limit counts what it leaves out", () => {
    const space = withBlock();
    expect(space.ok("executors -o plain")).toMatch(/^Executor +Address[^│]*$/);
    expect(space.ok("executors")).not.toContain("Cores");
    expect(space.ok("executors -o wide")).toContain("│ Cores │");
    expect(space.ok("executors --limit 1")).toContain("and 2 more rows");
  });

  test("a flag on one line of a script holds for that line alone", () => {
    const out = workspace().ok("", { input: lines("register-executor e1 --json", "register-executor e2") });
    expect(out.match(/^\{.*/gm)).toHaveLength(1);
    expect(out).toContain("blockctl> register-executor e2");
  });

  test("--trace shows the messages, as text or as a record each", () => {
    const space = withBlock();
    expect(space.ok("get-locations rdd_1_0 --trace")).toMatch(/ GetLocations\(rdd_1_0\)\n +← \[e\d/);
    expect(space.json("get-locations rdd_1_0 --trace")).toMatchObject([
      { trace: { message: "GetLocations", kind: "ask" } },
      { trace: { message: "GetLocations", kind: "reply" } },
      { command: "get-locations" },
    ]);
  });

  test("a table of some hundred rows has borders, and no rule between rows", () => {
    const input = lines("register-executor e1", "put-block rdd_1_{0..149} --size 1k", "blocks -o table");
    expect(workspace().ok("-q", { input })).toMatch(/┤\n(│ rdd_1_.*│\n){150}└/);
  });

  test("thousands of rows come whole and in natural order", () => {
    const input = lines("register-executor e1", "put-block rdd_1_{0..4999} --size 1k", "blocks -o table");
    const ids = workspace()
      .ok("-q", { input })
      .match(/^rdd_1_\d+/gm);
    expect(ids).toEqual(Array.from({ length: 5000 }, (_, index) => `rdd_1_${index}`));
  });
});

describe("colour", () => {
  test("is off in a pipe unless forced, and changes no text", () => {
    const space = workspace({ "a.blk": SCRIPT });
    const [plain, forced] = [space.ok("run a.blk"), space.ok("run a.blk", { env: { FORCE_COLOR: "1" } })];
    expect(plain).not.toContain(ESC);
    expect(forced).toContain(ESC);
    expect(stripVTControlCharacters(forced)).toBe(plain);
    expect(space.ok("run a.blk --json", { env: { FORCE_COLOR: "1" } })).not.toContain(ESC);
  });

  test.each([
    [{}, [], true],
    [{ NO_COLOR: "" }, [], true],
    [{ NO_COLOR: "1" }, [], false],
    [{ FORCE_COLOR: "0" }, [], false],
    [{ TERM: "dumb" }, [], false],
    [{}, ["--no-color"], false],
  ])("on a terminal with %j %j is %s", async (env, flags, coloured) => {
    const screen = terminal(workspace({ "a.blk": SCRIPT }), ["run", "a.blk", ...flags], { env });
    await screen.see("To keep it, add --state");
    expect(screen.raw().includes(ESC)).toBe(coloured);
  });
});

describe("a narrow terminal", () => {
  test("of 80 columns still has a row for each block", () => {
    const out = withBlock().ok("blocks", { env: { COLUMNS: "80" } });
    expect(out).toMatch(/^│ rdd_1_0 │ e1 +│ MEMORY_ONLY_2 │ +3\.0 MiB/m);
    expect(widest(out)).toBeLessThanOrEqual(80);
  });

  test("gets a block for each record, with no id cut", () => {
    const space = workspace();
    const id = "an-executor-with-a-very-long-name";
    space.ok(`register-executor ${id}`);
    expect(space.ok("executors", { env: { COLUMNS: "30" } })).toMatch(new RegExp(`^Executor +${id}\nAddress `, "m"));
  });

  test.each(["examples tour --trace", "--help", "help put-block", "put-block rdd_x", "decommission"])(
    "is not overrun by `%s`",
    (line) => {
      const { out, err } = workspace().run(line, { env: { COLUMNS: "80" } });
      expect(widest(out + err)).toBeGreaterThan(40);
      expect(widest(out + err)).toBeLessThanOrEqual(80);
    },
  );

  test("gets the same words as a wide one", () => {
    const input = lines(
      "register-executor e1 -q",
      "advance 6100m -q",
      "advance 1m --trace-heartbeats -q",
      "help put-block",
    );
    const words = (env) => workspace().ok("", { input, env }).split(/\s+/);
    expect(words({ COLUMNS: "60" })).toEqual(words({}));
  });

  test("is measured when COLUMNS is not set", async () => {
    const screen = terminal(withBlock(), ["blocks"], { cols: 40 });
    await screen.see("Executor        e2");
    expect(widest(screen.text())).toBeLessThanOrEqual(40);
  });
});

test("only a long view on a terminal goes through the pager", async () => {
  const space = withBlock();
  space.ok("put-block rdd_2_{0..299} --size 1k");
  const env = { PAGER: "sed s/^/paged:/" };
  expect(space.ok("blocks", { env })).not.toContain("paged:");
  expect(await terminal(space, ["blocks"], { env }).see("rdd_2_299")).toContain("paged:");
  expect(await terminal(space, ["executors"], { env }).see("e2")).not.toContain("paged:");
});

describe("a closed pipe", () => {
  const big = lines("register-executor e{1..9}", "put-block rdd_1_{0..2999} --size 1k --trace");

  test("ends quietly, and the change is still saved", () => {
    const space = workspace({ "big.blk": big });
    const { code, out, err } = space.bash("set -o pipefail; blockctl source big.blk | head -n 2");
    expect({ code, err }).toEqual({ code: 0, err: "" });
    expect(out).toContain("register-executor");
    expect(space.blocks()).toHaveLength(3000);
  });

  test("does not hide a later failure", () => {
    const space = workspace({ "big.blk": `${big}expect stored == false` });
    expect(space.bash("set -o pipefail; blockctl run big.blk | head -n 1").code).toBe(1);
  });
});

describe("control characters are shown, not sent to the terminal,", () => {
  const RED = `${ESC}[31m`;

  test.each([
    ["a command", [RED]],
    ["an id", ["register-executor", RED]],
    ["a path", ["run", RED]],
    ["an option of the program", ["run", `--${RED}`, "a.blk"]],
    ["a comment", ["run", "a.blk"]],
    ["a line with a mistake", ["run", "b.blk"]],
    ["the name of a test", ["test", "suite"]],
  ])("in %s", (_, words) => {
    const space = workspace({ "a.blk": `# ${RED}\nblocks`, "b.blk": `blocks ${RED}`, [`suite/${RED}.blk`]: "blocks" });
    const { out, err } = space.run(words);
    expect(out + err).not.toContain(ESC);
    expect(out + err).toContain("\\u001b[31m");
  });
});

test.each(["table", "plain"])("wide characters keep the columns of a %s in line", (format) => {
  const folder = workspace();
  folder.ok("register-executor 執行器 e1");
  const rows = folder
    .ok(`executors -o ${format}`)
    .split("\n")
    .filter((line) => line.includes("Active"));
  expect(new Set(rows.map((row) => stringWidth(row.slice(0, row.indexOf("Active")))))).toHaveLength(1);
  expect(rows).toHaveLength(3);
});

test("at 80 columns, the views keep to a line for each row", () => {
  const folder = workspace();
  folder.ok("register-executor e1 e2 --memory 8m");
  folder.ok("put-block rdd_1_0 rdd_1_1 --size 3m --level MEMORY_AND_DISK_2");
  for (const [view, row] of [
    ["executors", /e1 .*8\.0 MiB/],
    ["rdds", /1 .*MEMORY_AND_DISK_2.* MiB/],
  ]) {
    const text = folder.ok(view, { env: { COLUMNS: "80" } });
    expect(text).toMatch(row);
    expect(widest(text)).toBeLessThanOrEqual(80);
  }
});

test("--trace shows the messages of what-if", () => {
  const folder = workspace();
  folder.ok("register-executor e1");
  expect(folder.ok("what-if kill-executor e1 --trace")).toContain("RemoveExecutor(");
});

test("export replaces its own script only while that is unedited", () => {
  const folder = workspace();
  folder.ok("register-executor e1");
  folder.ok("export a.blk");
  folder.ok("export a.blk");
  const edited = `${folder.read("a.blk")}check\n`;
  folder.write("a.blk", edited);
  expect(folder.run("export a.blk")).toMatchObject({ code: 4, err: expect.stringContaining("edited") });
  expect(folder.read("a.blk")).toBe(edited);
  folder.ok("export a.blk --force");
  expect(folder.read("a.blk")).not.toContain("check\n");
});
