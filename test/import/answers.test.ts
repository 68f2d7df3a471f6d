// Each script imports a log whose truth is known, and asserts an answer that is easy to get wrong.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { preload, readScript } from "../../src/session/language/script.ts";
import { Emulator } from "../../src/session/session.ts";
import { ROOT } from "../support/cli.ts";

const ANSWERS = join(ROOT, "test", "faults", "answers");

test.each(readdirSync(ANSWERS))("%s", async (name) => {
  const emulator = new Emulator();
  const calls = readScript(join(ANSWERS, name));
  expect(["expect", "!"]).toContain(calls.at(-1).command.name);
  for (const call of calls) {
    await preload(call);
    emulator.execute(call);
  }
});
