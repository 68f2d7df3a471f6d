// Logs that are too deep for the call stack, or too long for the heap.
import { expect, test } from "vitest";
import { workspace } from "../support/cli.ts";
import { madeUpLog, rdd } from "./made-up-log.ts";
import { asLog } from "./recordings.ts";

const STEPS = 10_000;

function deepLog() {
  const steps = Array.from({ length: STEPS + 1 }, (_, id) => {
    const from = id === 0 ? [] : [{ id: id - 1, lineage: [] }];
    return rdd(id, { from, partitions: 2, level: id === STEPS ? "MEMORY_ONLY" : "NONE" }).lineage[0];
  });
  const log = madeUpLog({ executors: 2 });
  const top = { lineage: steps.reverse() };
  log.job(top, { on: 0 }, { on: 1 });
  log.job(top, { on: 0, read: 8000 }, { on: 1, read: 16_000 });
  return log;
}

test("a cache at the end of 10,000 narrow steps is imported, and its loss is priced", async () => {
  const { cluster } = await deepLog().load();
  const loss = { lostBlocks: 1, lostBytes: 16_000, recomputableBlocks: 1 };
  expect(cluster.run(`why rdd_${STEPS}_1`)).toMatchObject({ readable: true, at: ["1"] });
  expect(cluster.run("what-if kill-executor 1").result).toMatchObject(loss);
  expect(cluster.run("kill-executor 1")).toMatchObject(loss);
});

/** Each of its tasks computes a block of each of `rdds` RDDs. */
function longLog(partitions, rdds, tasks = partitions) {
  let top = rdd(0, { partitions });
  for (let id = 1; id < rdds; id++) top = rdd(id, { from: [top], partitions });
  const log = madeUpLog();
  log.job(top, ...Array(tasks).fill({}));
  return asLog(log.events);
}

const heapOf = (mib) => ({ env: { NODE_OPTIONS: `--max-old-space-size=${mib}` } });

test.each([
  ["many tasks", () => longLog(60_000, 1)],
  ["few tasks that cache many blocks", () => longLog(2000, 200)],
  ["many executors", () => asLog(madeUpLog({ executors: 8000 }).events)],
  ["one task of an RDD with many partitions", () => longLog(5_000_000, 1, 1)],
])("a log of %s is refused in a heap that is too small, and the cluster stays", (_, log) => {
  const space = workspace({ log: log() });
  space.ok("register-executor e1");
  const before = space.bytes(".blockctl/state");
  const { code, err } = space.run("import log", heapOf(48));
  expect(err).toMatch(/heap limit of 48 MiB.*NODE_OPTIONS=--max-old-space-size=192/s);
  expect(code).toBe(4);
  expect(space.bytes(".blockctl/state").equals(before)).toBe(true);
});

test("the heap that a refusal suggests is enough for a log that was not far over", () => {
  const space = workspace({ log: longLog(30_000, 1) });
  expect(space.run("import log", heapOf(48)).code).toBe(4);
  expect(JSON.parse(space.ok("import log --json", heapOf(192))).result.tasks).toBe(30_000);
});
