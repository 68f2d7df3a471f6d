import { chmodSync, existsSync, lstatSync, mkdirSync, readdirSync, statSync, symlinkSync, watch } from "node:fs";
import { describe, expect, test } from "vitest";
import { workspace } from "../support/cli.ts";

describe("the state file", () => {
  test("loses no update to commands that run at once", async () => {
    const space = workspace();
    const ids = Array.from({ length: 8 }, (_, index) => `e${index}`);
    const ends = await Promise.all(ids.map((id) => space.start(`register-executor ${id}`).ended));
    expect(ends).toMatchObject(ids.map(() => ({ code: 0 })));
    expect(space.executors().sort((a, b) => a.localeCompare(b))).toEqual(ids);
  });

  test("is the old state or the new after kill -9 during a save, and is not left locked", async () => {
    const space = workspace();
    space.ok("register-executor e{1..4}");
    let count = 0;
    for (const rdd of [1, 2, 3]) {
      const { child, ended } = space.start(`put-block rdd_${rdd}_{0..4999} --size 1k -q`);
      // The first sign of a save, whichever file it goes to.
      const watcher = watch(space.path(".blockctl"), (_, name) => name !== "state.lock" && child.kill("SIGKILL"));
      await ended;
      watcher.close();
      const before = count;
      count = space.blocks().length;
      expect([before, before + 5000]).toContain(count);
    }
    space.ok("put-block rdd_9_0 --size 1k");
    expect(space.blocks()).toHaveLength(count + 1);
  });

  test.each(["state.lock", "state.tmp"])(
    "is the old state or the new after Ctrl-C at the sight of %s",
    async (sign) => {
      const space = workspace();
      space.ok("register-executor e{1..4} --state first");
      space.write(".blockctl/state", space.bytes("first"));
      const { child, ended } = space.start("put-block rdd_1_{0..19999} --size 1k -q");
      const watcher = watch(space.path(".blockctl"), (_, name) => name === sign && child.kill("SIGINT"));
      const { code } = await ended;
      watcher.close();
      // Only a process that the signal itself ended may have got to either side of the save.
      expect({ 0: [20_000], 130: [0], null: [0, 20_000] }[code]).toContain(space.blocks().length);
      space.ok("put-block rdd_9_0 --size 1k");
      expect(space.blocks()).toContain("rdd_9_0");
    },
  );

  test("is as it was, with no litter, when the disk fills during a save", () => {
    const space = workspace();
    space.ok("register-executor e1");
    const before = space.bytes(".blockctl/state");
    expect(space.bash("ulimit -f 4; blockctl put-block rdd_1_{0..999} --size 1k")).toEqual({
      code: 4,
      out: "",
      err: expect.stringContaining("Cannot write .blockctl/state"),
    });
    expect(space.bytes(".blockctl/state")).toEqual(before);
    expect(space.has(".blockctl/state.tmp")).toBe(false);
    expect(space.run("expect stored == true").err).toContain("there is none");
  });

  test("is unharmed by the half-written file that a killed save leaves", () => {
    const space = workspace();
    space.ok("register-executor e1");
    space.write(".blockctl/state.tmp", space.bytes(".blockctl/state").subarray(0, 60));
    space.ok("register-executor e2");
    expect(space.executors()).toEqual(["e1", "e2"]);
    expect(space.has(".blockctl/state.tmp")).toBe(false);
  });

  test.each([
    ["cut short", (good) => good.subarray(0, -10), "is damaged"],
    ["changed by one bit", (good) => good.map((byte, at) => (at === good.length - 20 ? byte ^ 1 : byte)), "is damaged"],
    ["another program's", () => Buffer.from('{"name":"mine"}\n'), "is not a blockctl state file"],
    [
      "a newer version's",
      (good) => Buffer.from(good.toString("latin1").replace(/\d+/, "999"), "latin1"),
      "newer blockctl",
    ],
  ])("is refused with 4 and left alone when it is %s", (_, spoil, message) => {
    const space = workspace({ "a.blk": "register-executor e3" });
    space.ok("register-executor e1 --state s");
    const spoiled = spoil(space.bytes("s"));
    space.write("s", spoiled);
    for (const line of ["blocks", "register-executor e2", "reset", "run a.blk"])
      expect(space.run(`${line} --state s`)).toEqual({ code: 4, out: "", err: expect.stringContaining(message) });
    expect(space.bytes("s")).toEqual(spoiled);
    expect(space.ok("help blocks --state s")).toContain("Usage: blocks");
  });

  test("cannot be a folder", () => {
    expect(workspace().run("register-executor e1 --state .")).toMatchObject({
      code: 4,
      err: expect.stringContaining("not a regular file"),
    });
  });

  test("that cannot be written leaves no report of a change", () => {
    const space = workspace();
    space.ok("register-executor e1 --state s");
    mkdirSync(space.path("s.tmp"));
    expect(space.run("register-executor e2 --state s")).toEqual({
      code: 4,
      out: "",
      err: expect.stringContaining("Cannot write s"),
    });
    expect(space.executors("--state s")).toEqual(["e1"]);
  });

  test("may start empty, and keeps its permissions and a link to it", () => {
    const space = workspace({ real: "" });
    chmodSync(space.path("real"), 0o600);
    symlinkSync("real", space.path("link"));
    space.ok("register-executor e1 --state link");
    expect(space.executors("--state real")).toEqual(["e1"]);
    expect(lstatSync(space.path("link")).isSymbolicLink()).toBe(true);
    expect(statSync(space.path("real")).mode & 0o777).toBe(0o600);
  });
});

test.each([
  ["export mine.blk", "mine.blk"],
  ["test a.blk --junit r.xml", "r.xml"],
  ["test a.blk --update", "a.out"],
])("`%s` replaces a user's file only with --force, and its own freely", (line, file) => {
  const space = workspace({ "a.blk": "register-executor e1", [file]: "my notes" });
  const { code, out, err } = space.run(line);
  expect(code).toBe(4);
  expect(out + err).toContain("--force");
  expect(space.read(file)).toBe("my notes");
  space.ok(`${line} --force`);
  expect(space.read(file)).toContain("Written by blockctl");
  space.ok(line);
});

test("a full disk leaves the earlier output whole", () => {
  const space = workspace();
  space.ok("register-executor e1");
  space.ok("export out/a.blk");
  const before = space.read("out/a.blk");
  space.ok("register-executor e2");
  expect(space.bash("ulimit -f 0; blockctl export out/a.blk")).toMatchObject({
    code: 4,
    err: expect.stringContaining("Cannot write out/a.blk"),
  });
  expect(space.read("out/a.blk")).toBe(before);
  expect(readdirSync(space.path("out"))).toEqual(["a.blk"]);
});

test.skipIf(!existsSync("/dev/full"))("output that cannot be written is an error, and the change is kept", () => {
  const space = workspace();
  expect(space.bash("blockctl register-executor e1 > /dev/full")).toMatchObject({
    code: 4,
    err: expect.stringContaining("Cannot write the output: no space left"),
  });
  expect(space.executors()).toEqual(["e1"]);
});

test("an output file keeps its permissions and a link to it", () => {
  const space = workspace({ real: "" });
  chmodSync(space.path("real"), 0o600);
  symlinkSync("real", space.path("link"));
  space.ok("export link");
  expect(space.read("real")).toContain("Written by blockctl");
  expect(statSync(space.path("real")).mode & 0o777).toBe(0o600);
});

test.each(["register-executor e1 --state link", "export link"])("`%s` writes through a dangling link", (line) => {
  const space = workspace();
  symlinkSync("next", space.path("link"));
  symlinkSync("deep/real", space.path("next"));
  space.ok(line);
  expect(lstatSync(space.path("link")).isSymbolicLink()).toBe(true);
  expect(space.read("deep/real")).toContain("blockctl");
});

test.each(["register-executor e1 --state loop", "export loop"])("`%s` refuses a link to itself", (line) => {
  const space = workspace();
  symlinkSync("loop", space.path("loop"));
  expect(space.run(line).code).toBe(4);
});

test("a stray NUL in a script is named", () => {
  expect(workspace({ "a.blk": "blocks\0" }).run("run a.blk")).toMatchObject({
    code: 4,
    err: expect.stringContaining("NUL character at byte 7"),
  });
});
