import fc from "fast-check";
import { expect, test } from "vitest";
import { describeFailure } from "../../src/cli/failure.ts";
import { Transcript } from "../../src/cli/stream.ts";
import { COMMANDS } from "../../src/commands/registry.ts";
import { parseScript } from "../../src/session/language/script.ts";
import { joinWords, splitWords } from "../../src/session/language/words.ts";
import { edits, editText, refusalOf, settings } from "./mutations.ts";

const EXAMPLES = [...COMMANDS.values()].flatMap(({ examples }) => examples);

const fragment = fc.oneof(
  fc.constantFrom(..."'\"\\#{},.=-!/*: \t\r\n\0\u00a0\ufeff\u2013\u201c\ud800".split("")),
  fc.constantFrom("\\\n", "{1..3}", "{a..c}", "{,}", "{01..-3..2}", "{0..9999999}", "..", "--", " -h ", "://"),
  fc.constantFrom("__proto__", "constructor", "toString", "blockctl ", "! ", "what-if ", "1e99", "9".repeat(400)),
  fc.constantFrom(...EXAMPLES.flatMap((line) => line.split(" "))).map((word) => ` ${word} `),
  fc.string({ unit: "binary", maxLength: 4 }),
);

const script = fc.oneof(
  fc
    .tuple(fc.array(fc.constantFrom(...EXAMPLES), { minLength: 1, maxLength: 3 }), edits(fragment))
    .map(([lines, changes]) => editText(lines.join("\n"), changes)),
  fc
    .tuple(fc.constantFrom(...COMMANDS.keys()), fc.array(fragment))
    .map(([name, fragments]) => `${name} ${fragments.join("")}`),
);

test("a script is refused at one of its lines, or parses to commands that can be saved and read again", () => {
  fc.assert(
    fc.property(script, (text) => {
      let calls = [];
      const refusal = refusalOf(() => (calls = parseScript(text, "a.blk")));
      if (refusal) expect(describeFailure(refusal, new Transcript())[0]).toMatch(/^a\.blk:\d+:\d+: error: \S/);
      for (const call of calls.filter(({ command }) => !command.load && command.effect !== "session"))
        expect(parseScript(call.text, "a.blk").map(({ args }) => args)).toEqual([call.args]);
    }),
    settings,
  );
});

test("words come back from the line that they were joined into", () => {
  const word = fc.oneof(
    fc.array(fragment, { maxLength: 3 }).map((parts) => parts.join("")),
    fc.constantFrom("e1", "e2", "e3", "e4"),
  );
  fc.assert(
    fc.property(fc.array(word), (words) => {
      expect(splitWords(joinWords(words))).toEqual(words);
    }),
    settings,
  );
});
