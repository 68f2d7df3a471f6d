import fc from "fast-check";
import { expect, test } from "vitest";
import { Presenter } from "../../src/cli/presenter.ts";
import { Transcript } from "../../src/cli/stream.ts";
import { parseLine } from "../../src/session/language/script.ts";
import { mayChange } from "../../src/session/language/traits.ts";
import { StateFile } from "../../src/session/saved/file.ts";
import { workspace } from "../support/cli.ts";
import { edited } from "../support/state-files.ts";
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
  else work(state.open());
}

function savedAfter(space, lines) {
  space.write("s", "");
  for (const line of lines) run(space.path("s"), line);
  return space.bytes("s");
}

/** Each spoils the parts of a file in a way that shows when they are decoded. */
const DAMAGE = {
  "a chunk that does not inflate": ({ packed }, choice) => {
    packed[choice % packed.length] = { bytes: Buffer.from([0xff, 0xff]), compressed: true };
  },
  "a chunk that is cut short": ({ index, texts }, choice) => {
    const parts = index.steps.flatMap(({ after }) => (after ? [after.core, ...after.sections] : []));
    const number = parts[choice % parts.length];
    texts[number] = texts[number].slice(0, -1);
  },
  "an index that names no chunk": ({ index }, choice) => {
    const { sections } = index.steps[0].after;
    sections[choice % sections.length] = [-1, 0.5, 1e6, null, "x"][choice % 5];
  },
  "an index that lacks a field": ({ index }, choice) => {
    delete index[["archive", "origin", "steps"][choice % 3]];
  },
  "commands that do not parse": ({ index, texts }, choice) => {
    texts[index.steps[choice % index.steps.length].script] = "'\0 {1..";
  },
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

test.each(Object.keys(DAMAGE))("a state with a true checksum and %s is used, or refused whole", (damage) => {
  const space = workspace();
  const files = [savedAfter(space, SETTLED), savedAfter(space, IN_FLIGHT)];
  let refusals = 0;
  fc.assert(
    fc.property(fc.nat(1), position, command, (which, choice, line) => {
      const spoiled = edited(files[which], (parts) => DAMAGE[damage](parts, choice));
      space.write("s", spoiled);
      if (refusalOf(() => run(space.path("s"), line))?.code !== "file") return;
      refusals++;
      expect(space.bytes("s").equals(spoiled)).toBe(true);
    }),
    settings,
  );
  expect(refusals > 0).toBe(damage !== "commands that do not parse");
});
