import { expect, test } from "vitest";
import { records } from "../reference/answers.mjs";
import { lines, workspace } from "../support/cli.ts";

const expiry = (version) =>
  lines(
    `set blockctl.sparkVersion ${version}`,
    "register-executor e1",
    "pause e1",
    "advance 200s",
    "resume e1",
    "advance 20s",
    "executors",
    "expect executors.count == 1",
  );

test("a finding is written as a plain script that fails the same way", () => {
  const space = workspace({ "d/race.blk": expiry("3.1") });
  const { code, out } = space.run("explore d/race.blk");
  expect(code).toBe(1);
  const [, file] = /Wrote (race\.seed-\d+\.blk)/.exec(out);
  expect(space.read(file)).toMatch(/^lag /m);
  expect(space.run(`run ${file}`)).toMatchObject({
    code: 1,
    err: expect.stringContaining("Expected executors.count == 1"),
  });
});

test("--json and --out give the same finding every time", () => {
  const space = workspace({ "race.blk": expiry("3.1") });
  const { out } = space.run("explore race.blk --json --out found.blk");
  expect(records(out)).toMatchObject([{ result: { found: true, file: "found.blk", script: space.read("found.blk") } }]);
  expect(space.run("explore race.blk --json --out found.blk").out).toBe(out);
});

test("finding nothing is success, and shards share the seeds", () => {
  const space = workspace({ "a.blk": expiry("4.1") });
  expect(space.ok("explore a.blk --seeds 7 --max-lag 2s")).toBe(
    "No failure in 7 seeds, with messages up to 2s late.\n",
  );
  expect(space.result("explore a.blk --seeds 7 --shard 1/2")).toEqual({ found: false, seeds: 4 });
  expect(space.result("explore a.blk --seeds 7 --shard 2/2")).toEqual({ found: false, seeds: 3 });
});

test("a script that fails with nothing late is reported as such", () => {
  const { code, err } = workspace({ "a.blk": "kill-executor e9" }).run("explore a.blk");
  expect(code).toBe(3);
  expect(err).toContain("nothing to explore");
});

test.each(["--seeds 0", "--seeds many", "--max-lag soon"])("%s is bad usage", (flags) => {
  expect(workspace({ "a.blk": "blocks" }).run(`explore a.blk ${flags}`).code).toBe(2);
});

test("--out does not replace the user's script without --force", () => {
  const space = workspace({ "race.blk": expiry("3.1") });
  expect(space.run("explore race.blk --out race.blk").code).toBe(4);
  expect(space.read("race.blk")).toBe(expiry("3.1"));
  expect(space.run("explore race.blk --out race.blk --force").code).toBe(1);
  expect(space.read("race.blk")).toMatch(/^lag /m);
});
