// What a loss costs on a log.
import { expect, test } from "vitest";
import { load, logOf } from "./recordings.ts";

async function shufflesLostAt(moment) {
  const { cluster } = await load(logOf("shuffle"), `--at ${moment}`);
  return cluster.run("what-if kill-executor 0").shuffles;
}

test("a map output costs time if a lost block needs it, and none if nothing does", async () => {
  const shuffles = await shufflesLostAt("end");
  expect(shuffles.map(({ recomputeMs }) => recomputeMs > 0)).toEqual([true, true, false]);
  expect(shuffles).toMatchObject([
    { shuffle: 0, needed: true },
    { shuffle: 1, needed: true },
    { shuffle: 2, needed: false, recomputeMs: 0, lostMapOutputs: 2 },
  ]);
});

test("the same output costs time while the job that reads it is running", async () => {
  const [, , last] = await shufflesLostAt("stage:5");
  expect(last).toMatchObject({ shuffle: 2, needed: true });
  expect(last.recomputeMs).toBeGreaterThan(0);
});
