import { describe, expect, test } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { lines, workspace } from "../support/cli.ts";

describe("the saved cluster", () => {
  test("carries over from one command to the next, in the working directory", () => {
    const space = workspace();
    space.ok("register-executor e1");
    space.ok("put-block rdd_1_0 --on e1 --size 1m");
    expect(space.result("get-locations rdd_1_0").at).toEqual(["e1"]);
    expect(space.has(".blockctl/state")).toBe(true);
  });

  test("is chosen by --state, then BLOCKCTL_STATE, then the default", () => {
    const space = workspace();
    const env = { BLOCKCTL_STATE: "env.state" };
    space.ok("--state deep/flag.state register-executor flag", { env });
    space.ok("register-executor env", { env });
    space.ok("register-executor default");
    expect(space.executors("--state deep/flag.state")).toEqual(["flag"]);
    expect(space.executors("--state=env.state")).toEqual(["env"]);
    expect(space.executors()).toEqual(["default"]);
  });

  test("is not created by a view, which names the command that makes one", () => {
    const space = workspace();
    expect(space.run("blocks")).toEqual({ code: 0, out: "", err: expect.stringContaining("register-executor") });
    expect(space.blocks()).toEqual([]);
    expect(space.has(".blockctl")).toBe(false);
  });

  test("is untouched by a typo or a wrong id", () => {
    const space = workspace();
    space.ok("register-executor e1");
    const before = space.bytes(".blockctl/state");
    expect(space.run("put-block rdd_1_0 --on e1 --sise 1m").code).toBe(2);
    expect(space.run("kill-executor e1 e9").code).toBe(3);
    expect(space.bytes(".blockctl/state")).toEqual(before);
  });

  test("keeps requests in flight between commands", () => {
    const space = workspace();
    space.ok("register-executor e1");
    space.ok("hold UpdateBlockInfo");
    expect(space.result("put-block rdd_1_0 --on e1 --size 1m --no-wait")).toEqual({ started: true, finished: false });
    expect(space.result("messages").messages).toMatchObject([{ message: "UpdateBlockInfo", fate: "held" }]);
    expect(space.blocks()).toEqual([]);
    space.ok("release");
    expect(space.result("wait").stored).toBe(true);
    expect(space.blocks()).toEqual(["rdd_1_0"]);
  });

  test("goes back one command with each undo", () => {
    const space = workspace();
    space.ok("register-executor e1");
    space.ok("reset");
    expect(space.executors()).toEqual([]);
    expect(space.result("undo").undone).toBe("reset");
    expect(space.executors()).toEqual(["e1"]);
    space.ok("undo");
    expect(space.run("undo")).toMatchObject({ code: 3, err: "error: There is nothing to undo.\n" });
  });
});

describe("expect in a shell", () => {
  test("tests the command before, as often as asked", () => {
    const space = workspace();
    space.ok("register-executor e1");
    space.ok("put-block rdd_1_0 --on e1 --size 1m");
    space.ok("expect stored == true");
    expect(space.run("expect stored == false")).toMatchObject({
      code: 1,
      err: expect.stringContaining("but it is true"),
    });
    space.ok("expect refused lt 1");
    space.ok("blocks");
    space.ok("expect blocks.count == 1");
  });

  test("does not reach past a command that failed", () => {
    const space = workspace();
    space.ok("register-executor e1");
    space.ok("put-block rdd_1_0 --on e1 --size 1m");
    expect(space.run("put-block rdd_1_1 --on e9 --size 1m").code).toBe(3);
    expect(space.run("expect stored == true").code).not.toBe(0);
  });
});

describe("run", () => {
  const files = { "a.blk": lines("register-executor e1", "register-executor e2") };

  test("starts empty and leaves the saved cluster alone", () => {
    const space = workspace({ "a.blk": lines("register-executor e1", "executors", "expect executors.count == 2") });
    space.ok("register-executor mine");
    space.ok("run a.blk", { env: { BLOCKCTL_STATE: ".blockctl/state" } });
    expect(space.executors()).toEqual(["mine"]);
  });

  test("with --state replaces that cluster, as one step that undo takes back", () => {
    const space = workspace(files);
    space.ok("register-executor old --state s");
    space.ok("run a.blk --state s");
    expect(space.executors("--state s")).toEqual(["e1", "e2"]);
    space.ok("undo --state s");
    expect(space.executors("--state s")).toEqual(["old"]);
  });

  test("with --state saves nothing if the script fails", () => {
    const space = workspace({ "a.blk": lines("register-executor e1", "kill-executor e9") });
    expect(space.run("run a.blk --state s").code).toBe(3);
    expect(space.has("s")).toBe(false);
  });

  test("takes piped input, with no banner and no saved state", () => {
    const space = workspace(files);
    const input = files["a.blk"];
    const expected = space.run("run a.blk");
    expect(space.run("", { input })).toEqual(expected);
    expect(space.run("run -", { input })).toEqual(expected);
    expect(space.has(".blockctl")).toBe(false);
  });

  test("rebuilds a cluster from its export", () => {
    const space = workspace();
    space.ok("register-executor e{1..3} --memory 8m");
    space.ok("put-block rdd_1_{0..4} --size 2m --level MEMORY_AND_DISK_2");
    space.ok("export again.blk");
    space.ok("run again.blk --state copy");
    expect(space.result("state --state copy")).toEqual(space.result("state"));
  });
});

describe("help", () => {
  test("opens with examples, and lists both kinds of command", () => {
    const space = workspace();
    const help = space.ok("--help");
    expect(help).toMatch(/^Try:\n[^]*\n {2}put-block [^]*\n {2}explore [^]*\n\nUsage: /);
    expect(space.ok("help")).toBe(help);
  });

  test.each(["put-block", "explore"])("for %s is the same however it is asked for", (name) => {
    const space = workspace();
    expect(space.ok(`help ${name}`)).toMatch(new RegExp(`Usage: (blockctl )?${name}`));
    expect(space.ok(`${name} --help`)).toBe(space.ok(`help ${name}`));
  });

  test("--version is the package's", () => expect(workspace().ok("--version")).toBe(`${manifest.version}\n`));

  test("examples are listed, and what is printed runs", () => {
    const space = workspace();
    expect(space.ok("examples")).toContain("tour");
    expect(space.ok("run -", { input: space.ok("examples tour --print") })).toBe(space.ok("examples tour"));
  });
});
