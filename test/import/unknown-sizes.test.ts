import { expect, test } from "vitest";
import { workspace } from "../support/cli.ts";
import { madeUpLog, rdd } from "./made-up-log.ts";
import { asLog } from "./recordings.ts";

test("a size that the log does not give is unknown in live objects and traces", () => {
  const log = madeUpLog();
  log.job(rdd(1), {});
  const space = workspace({ log: asLog(log.events) });
  space.ok("import log");
  const [{ executor }] = space.json("blocks")[0].result.blocks;
  const live = (name) => space.json(`explain ${name} ${executor}`)[0].result.live;
  expect(live("BlockManagerInfo")).toMatchObject({ _remainingMem: null, _blocks: { rdd_1_0: { memSize: null } } });
  expect(live("MemoryStore").entries).toEqual({ rdd_1_0: { size: null } });
  expect(space.ok(`put-block rdd_9_0 --on ${executor} --size 1m --trace`)).toMatch(/_remainingMem +unknown → unknown/);
  expect(space.json("remove-rdd 1 --trace")[0].trace.changes[0]).toMatchObject({ before: { memSize: null } });
});
