import fc from "fast-check";
import { expect, test } from "vitest";
import { parseLine, parseScript, parseWords } from "../../src/session/language/script.ts";
import { Emulator } from "../../src/session/session.ts";
import { position, refusalOf, settings } from "./mutations.ts";

const emulator = new Emulator();
for (const call of parseScript(
  [
    "register-executor e1 e.2 count --memory 8m",
    "put-block rdd_1_{0..5} --size 3m --level MEMORY_AND_DISK_2",
    "create-rdd 2 --partitions 2 --size 1m",
    "run-job 2",
  ].join("\n"),
  "",
))
  emulator.execute(call);

const RESULTS = [
  "executors",
  "blocks",
  "state",
  "driver-tables",
  "events --all",
  "jobs",
  "check",
  "get-locations rdd_1_5",
  "what-if kill-executor e1",
  "! kill-executor e9",
].map((line) => {
  emulator.execute(parseLine(line));
  return emulator.last;
});

const odd = fc.oneof(
  fc.constantFrom("count", "", "[0]", "[-1]", "[99]", "[", "e1", "e.2", "length", "__proto__", "constructor", "size"),
  fc.string({ unit: "binary", maxLength: 4 }),
);

/** A number picks one of the fields or items that are really there, so that paths go deep. */
function pathInto(result, steps) {
  let value = result;
  return steps
    .map((step) => {
      const keys = typeof value === "object" && value !== null ? Object.keys(value) : [];
      if (typeof step === "string") return step;
      const key = keys[step % keys.length];
      if (key === undefined) return undefined;
      const segment = Array.isArray(value) ? `[${key}]` : key;
      value = value[key];
      return segment;
    })
    .filter((segment) => segment !== undefined)
    .join(".");
}

const steps = fc.array(fc.oneof({ weight: 5, arbitrary: position }, odd), { minLength: 1, maxLength: 6 });
const opposites = fc.constantFrom(["==", "!="], ["<", "ge"], ["le", ">"], ["contains", "lacks"]);
const value = fc.oneof(
  fc.constantFrom("0", "1", "-1", "3m", "-3m", "1.5g", "2s", "true", "FALSE", "null", "e1,e.2", "[]", "9".repeat(400)),
  odd,
);

test("an expectation passes, fails or is bad usage, and never passes together with its opposite", () => {
  fc.assert(
    fc.property(fc.constantFrom(...RESULTS), steps, opposites, value, (last, walk, operators, expected) => {
      const outcomes = operators.map((operator) => {
        emulator.last = last;
        emulator.history.steps.length = 0;
        const words = ["expect", pathInto(last.result, walk), operator, expected];
        return refusalOf(() => emulator.execute(parseWords(words)))?.code ?? "passed";
      });
      for (const outcome of outcomes) expect(["passed", "expectation-failed", "usage"]).toContain(outcome);
      if (expected !== "-h") expect(outcomes).not.toEqual(["passed", "passed"]);
    }),
    settings,
  );
});
