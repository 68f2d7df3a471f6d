import { crc32, inflateRawSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Presenter } from "../../src/cli/presenter.ts";
import { Transcript } from "../../src/cli/stream.ts";
import { mayChange, parseLine } from "../../src/session/language/script.ts";
import { isSound } from "../../src/session/saved/check.ts";
import { StateFile } from "../../src/session/saved/file.ts";
import * as storage from "../properties/commands.ts";
import * as standalone from "../properties/standalone-commands.ts";
import { workspace } from "../support/cli.ts";
import { editBytes, edits, position, refusalOf, settings, someBytes } from "./mutations.ts";

const SETTLED = [
  "register-executor e1 e2 e3 --memory 8m",
  "put-block rdd_1_{0..199} --size 40k --level MEMORY_AND_DISK_2",
  "create-rdd 2 --partitions 3 --size 1m",
  "create-rdd 3 --shuffle 2 --size 1m",
  "run-job 3",
];
const IN_FLIGHT = [...SETTLED, "create-rdd 4 --from 3 --size 1m --task-time 5s", "run-job 4 --no-wait"];

const command = fc.constantFrom(
  ..."blocks executors state check export undo jobs events reset".split(" "),
  "put-block rdd_1_200 --size 7m",
  "get-block rdd_1_0 --on e3",
  "kill-executor e1",
  "run-job 3",
  "advance 3m",
);

function run(path, line) {
  const [state, call] = [new StateFile(path), parseLine(line)];
  const work = (emulator) => {
    emulator.observer = new Presenter(new Transcript(), new Transcript(), {}, false);
    emulator.execute(call);
  };
  if (mayChange(call)) state.update(work);
  else state.view(work);
}

function savedAfter(space, lines) {
  space.write("s", "");
  for (const line of lines) run(space.path("s"), line);
  return space.bytes("s");
}

const bodyOf = (file) => file.subarray(file.indexOf("\n") + 1);

const signed = (body) =>
  Buffer.concat([Buffer.from(`blockctl state 2 ${crc32(body).toString(16).padStart(8, "0")}\n`), body]);

/** Changes the text of one chunk, and leaves the index true. */
function withChunk(file, choice, change) {
  const body = bodyOf(file);
  let offset = body.indexOf("\n") + 1;
  const index = JSON.parse(body.toString("utf8", 0, offset));
  const chunks = index.chunks.map((length) => body.subarray(offset, (offset += Math.abs(length))));
  const at = choice % chunks.length;
  chunks[at] = change(index.chunks[at] > 0 ? inflateRawSync(chunks[at]) : chunks[at]);
  index.chunks[at] = -chunks[at].length;
  return signed(Buffer.concat([Buffer.from(`${JSON.stringify(index)}\n`), ...chunks]));
}

/** Replaces one name or value, so that JSON stays JSON. */
function withToken(bytes, choice, token) {
  const text = bytes.toString();
  const tokens = [...text.matchAll(/"[^"]*"|-?\d+(?:\.\d+)?|true|false|null|\[\]/g)];
  const { 0: old = "", index = 0 } = tokens[choice % tokens.length] ?? {};
  return Buffer.from(text.slice(0, index) + token + text.slice(index + old.length));
}

const token = fc.constantFrom("null", "0", "-1", "7", "0.5", '"x"', '"e2"', "[]", "{}", "true");

/** Each makes a function from a good file to a spoiled one. */
const DAMAGE = {
  "its bytes": edits(someBytes).map((changes) => (file) => signed(editBytes(bodyOf(file), changes))),
  "its index": fc.tuple(position, token).map(([choice, value]) => (file) => {
    const body = bodyOf(file);
    const end = body.indexOf("\n");
    return signed(Buffer.concat([withToken(body.subarray(0, end), choice, value), body.subarray(end)]));
  }),
  "the text of a chunk": fc.tuple(position, edits(someBytes)).map(
    ([chunk, changes]) =>
      (file) =>
        withChunk(file, chunk, (bytes) => editBytes(bytes, changes)),
  ),
  "a value in a chunk": fc.tuple(position, position, token).map(
    ([chunk, choice, value]) =>
      (file) =>
        withChunk(file, chunk, (bytes) => withToken(bytes, choice, value)),
  ),
};

test("a state with any change to its bytes is refused and left alone", () => {
  const space = workspace();
  const good = savedAfter(space, SETTLED);
  fc.assert(
    fc.property(edits(someBytes), command, (changes, line) => {
      const spoiled = editBytes(good, changes);
      // A change to the format number alone can give another that is valid.
      fc.pre(!spoiled.subarray(16).equals(good.subarray(16)));
      space.write("s", spoiled);
      expect(refusalOf(() => run(space.path("s"), line))?.code).toBe("file");
      expect(space.bytes("s").equals(spoiled)).toBe(true);
    }),
    settings,
  );
});

test.each(Object.keys(DAMAGE))("a state with a true checksum and damage to %s is used, or refused whole", (part) => {
  const space = workspace();
  const files = [savedAfter(space, SETTLED), savedAfter(space, IN_FLIGHT)];
  fc.assert(
    fc.property(fc.nat(1), DAMAGE[part], command, (which, spoil, line) => {
      const spoiled = spoil(files[which]);
      space.write("s", spoiled);
      const refusal = refusalOf(() => run(space.path("s"), line));
      if (refusal?.code === "file") expect(space.bytes("s").equals(spoiled)).toBe(true);
    }),
    settings,
  );
});

test.each([
  ["settled", SETTLED],
  ["with requests in flight", IN_FLIGHT],
  ["longer than undo reaches", [...SETTLED, "reset", ...SETTLED, ...Array(25).fill("advance 7s"), "undo"]],
])("a bug is not blamed on a sound state that is %s", (_, lines) => {
  const space = workspace();
  savedAfter(space, lines);
  const bug = () => {
    throw new TypeError("ours");
  };
  expect(() => new StateFile(space.path("s")).view(bug)).toThrow(TypeError);
  expect(() => new StateFile(space.path("s")).update(bug)).toThrow(TypeError);
});

test("whatever commands save is found sound", () => {
  const space = workspace();
  fc.assert(
    fc.property(fc.oneof(storage.script, standalone.script), (lines) => {
      space.write("s", "");
      for (const line of lines) refusalOf(() => run(space.path("s"), line));
      expect(isSound("s", space.bytes("s"))).toBe(true);
    }),
    { ...settings, numRuns: Math.ceil(settings.numRuns / 10) },
  );
});
