// Each of these makes long scripts faster, and must give exactly what the plain way gives.
import fc from "fast-check";
import { expect, test } from "vitest";
import { BlockMap } from "../../src/cluster/storage/block-map.ts";
import { COMMANDS } from "../../src/commands/registry.ts";
import { parseScript } from "../../src/emulator/script.ts";
import { line } from "./commands.ts";

const settings = { numRuns: 300, seed: Number(process.env.PROPERTY_SEED ?? 1) };

test("a BlockMap has the entries of a Map, in the same order, and a copy goes its own way", () => {
  // The ranks of neighbours among the largest ids are rounded to one number.
  const number = fc.constantFrom(0, 1, 2, 9, 10, 999_999_998, 999_999_999);
  const block = fc.oneof({ weight: 5, arbitrary: line`rdd_${number}_${number}` }, line`broadcast_${number}_piece0`);
  const step = fc.tuple(fc.constantFrom("set", "set", "set", "get", "has", "delete", "copy"), block);
  fc.assert(
    fc.property(fc.array(step, { size: "medium" }), (steps) => {
      let [ours, plain] = [new BlockMap(), new Map()];
      const originals = [];
      for (const [value, [method, id]] of steps.entries()) {
        if (method === "copy") {
          originals.push([ours, plain]);
          [ours, plain] = [ours.copy(), new Map(plain)];
        } else if (method === "set") for (const map of [ours, plain]) map.set(id, value);
        else expect(ours[method](id)).toBe(plain[method](id));
        expect(ours.size).toBe(plain.size);
      }
      for (const [map, expected] of [...originals, [ours, plain]]) expect([...map]).toEqual([...expected]);
    }),
    settings,
  );
});

test("a line parses, or is refused, alike whether or not its shape has come before", () => {
  const models = [...COMMANDS.values()]
    .flatMap(({ examples }) => examples)
    .flatMap((example) => [example, `${example} --app a`, `${example} --json`])
    .filter((example) => example.includes(" ") && !/^(source|diagram)\b/.test(example));
  const odd = ["", "-q", "-1", "--help", "'e1'", "e{1..2}", "#", "\\", "k", "é", "rdd_1_07", "shuffle_0_0_0", "e1\te2"];
  const words = [...new Set([...models.map((model) => model.split(" ")[1]), ...odd])];
  const second = (first, text) => {
    try {
      return parseScript(`${first}\n${text}`, "a.blk")
        .filter((call) => call.line === 2)
        .map((call) => ({ ...call, command: call.command.name }));
    } catch ({ message, place }) {
      return { message, place };
    }
  };
  const written = (calls) => JSON.stringify(calls, (_, value) => value?.examples?.[0] ?? value);
  for (const model of models)
    for (const word of words) {
      const text = model.split(" ").with(1, word).join(" ");
      expect(written(second(model, text)), text).toBe(written(second("", text)));
    }
});

test("a comment belongs to the next line alone, whatever its shape", () => {
  const calls = parseScript("# first\nremove-rdd 1\nremove-rdd 2\n# third\n\nremove-rdd 3\nremove-rdd 4", "a.blk");
  expect(calls.map(({ line, args, comments }) => [line, args.rdd, comments])).toEqual([
    [2, 1, ["# first"]],
    [3, 2, undefined],
    [6, 3, ["# third"]],
    [7, 4, undefined],
  ]);
});
