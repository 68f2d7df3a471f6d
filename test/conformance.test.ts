import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import { readScript } from "../src/session/language/script.ts";
import { decodeState, encodeState } from "../src/session/saved/format.ts";
import { Emulator } from "../src/session/session.ts";
import { difference, firstDifference, scriptsIn } from "./reference/answers.mjs";

const CASES = join(import.meta.dirname, "cases");

const hasScripts = (entry) =>
  entry.isDirectory() && entry.name !== "history" && scriptsIn(join(CASES, entry.name)).length > 0;

/** Each result goes through JSON at once, as with --json, so that a later command cannot change it. */
function answers(script, between = (emulator) => emulator) {
  let emulator = new Emulator();
  return readScript(script).map((call) => {
    const result = JSON.parse(JSON.stringify(emulator.execute(call)));
    emulator = between(emulator);
    return { line: call.line, command: call.command.name, result };
  });
}

for (const layer of readdirSync(CASES, { withFileTypes: true }).filter(hasScripts))
  describe(`${layer.name} answers as Spark did`, () => {
    for (const script of scriptsIn(join(CASES, layer.name)))
      test(basename(script), () => expect(firstDifference(script, answers(script))).toBeUndefined());
  });

describe("the scheduler's answers survive saving and loading after every command", () => {
  const reloaded = (emulator) => {
    emulator.checkpoint();
    emulator.history.compact();
    return new Emulator(decodeState("state", encodeState(emulator.history, null)).history);
  };
  for (const script of scriptsIn(join(CASES, "scheduler")))
    test(basename(script), () => expect(firstDifference(script, answers(script, reloaded))).toBeUndefined());
});

describe("the comparison", () => {
  const spark = {
    blocks: [
      { block: "a", memory: 1 },
      { block: "b", memory: 2 },
    ],
  };
  const [a, b] = spark.blocks;

  test("allows more keys, and lists in another order", () => {
    expect(difference(spark, { more: 1, blocks: [{ ...b, disk: 0 }, a] }, "")).toBeUndefined();
  });

  test.each([
    [{ blocks: [a, { ...b, memory: 3 }] }, ".blocks[b].memory: Spark has 2, got 3"],
    [{ blocks: [a, { block: "b" }] }, ".blocks[b].memory: Spark has 2, got undefined"],
    [{ blocks: [a] }, ".blocks: Spark has [a,b], got [a]"],
    [{ blocks: [a, b, b] }, ".blocks: Spark has [a,b], got [a,b,b]"],
  ])("rejects %j", (ours, message) => expect(difference(spark, ours, "")).toBe(message));

  test("rejects a run that stops early", () => {
    const script = join(CASES, "storage", "executor-lost.blk");
    expect(firstDifference(script, answers(script).slice(0, -1))).toMatch(/^line \d+ .*got undefined$/);
  });
});
