// `expect` tests the command before it or nothing, never an earlier one.
import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { lines, PROGRAM, workspace } from "../support/cli.ts";
import { clusterAfter, failureOf } from "../support/cluster.ts";
import { repl } from "../support/terminal.ts";

const SETUP = ["register-executor e1", "put-block rdd_1_0 --size 1m"];
const EXPECT = "expect stored == true";
const FILES = { "fails.blk": lines("put-block rdd_1_1 --size 1m -q", "expect stored == false -q") };
const BETWEEN = [
  "put-block rdd_1_1 --sise 1m",
  "put-blok rdd_1_1",
  "put-block rdd_1_1 --size 1m --limit 0",
  "what-if kill-executor e9",
  "! blocks",
  "source absent.blk",
  "source fails.blk",
  "explain GetPeers",
];

test.each([...BETWEEN, "run fails.blk --state s", "run", "test --bogus", "examples a b"])(
  "in a shell, it does not reach past `%s`",
  (line) => {
    const space = workspace(FILES);
    for (const each of SETUP) space.ok(`${each} --state s`);
    space.run(`${line} --state=s`);
    expect(space.run(`${EXPECT} --state s`).code).not.toBe(0);
  },
);

test("at the prompt, it reaches past none of those, and a mistyped expect loses nothing", async () => {
  const screen = await repl(workspace(FILES));
  await screen.enter(SETUP[0]);
  for (const [index, line] of BETWEEN.entries()) {
    await screen.enter(`put-block rdd_2_${index} --size 1m`);
    await screen.enter("expect stored = true");
    expect(await screen.enter(EXPECT)).not.toContain("error");
    await screen.enter(line);
    expect.soft(await screen.enter(EXPECT), line).toContain("error");
  }
});

test("at the prompt, export has a view once however many expectations follow it", async () => {
  const screen = await repl(workspace());
  const script = [...SETUP, "blocks", "expect blocks.count == 1", "expect blocks.count != 2"];
  for (const line of script) await screen.enter(line);
  expect(await screen.enter("export")).toContain(lines(...script));
});

test("in the library, it does not reach past a line that does not parse", () => {
  const cluster = clusterAfter(...SETUP);
  failureOf(cluster, BETWEEN[0]);
  expect(failureOf(cluster, EXPECT).message).toContain("there is none");
});

test("in a shell, a mistyped expect loses nothing", () => {
  const space = workspace();
  for (const line of SETUP) space.ok(line);
  expect(space.run("expect stored = true").code).toBe(2);
  space.ok(EXPECT);
});

test("it does not reach past a command whose result could not be saved", ({ skip }) => {
  const space = workspace();
  for (const line of SETUP) space.ok(line);
  // Permissions do not bind root.
  const uid = process.getuid?.() === 0 ? 65534 : undefined;
  const run = (line) =>
    spawnSync(process.execPath, [PROGRAM, ...line.split(" ")], { cwd: space.dir, env: space.env, uid });
  chmodSync(space.path(".."), 0o755);
  chmodSync(space.path(".blockctl/state.last"), 0o444);
  chmodSync(space.path(".blockctl"), 0o555);
  const [viewed, expected] = [run("blocks"), run(EXPECT)];
  chmodSync(space.path(".blockctl"), 0o755);
  skip(uid !== undefined && viewed.status !== 0, "Only root can run this checkout.");
  expect([viewed.status, expected.status]).toEqual([0, 3]);
});
