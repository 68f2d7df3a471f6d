// Each script states one rule of Spark's that is easy to get wrong, and asserts it.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readScript } from "../src/session/language/script.ts";
import { Emulator } from "../src/session/session.ts";

const CLUSTER = join(import.meta.dirname, "faults", "cluster");

test.each(readdirSync(CLUSTER).filter((name) => name.endsWith(".blk")))("%s", (name) => {
  const emulator = new Emulator();
  const calls = readScript(join(CLUSTER, name));
  expect(["expect", "!"]).toContain(calls.at(-1).command.name);
  for (const call of calls) emulator.execute(call);
});
