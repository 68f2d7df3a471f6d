// To hunt for bugs: PROPERTY_RUNS=1500 PROPERTY_SEED=7 npx vitest run test/fuzz --testTimeout 0
import { runInNewContext } from "node:vm";
import fc from "fast-check";
import { BlockctlError } from "../../src/support/errors.ts";

export const settings = {
  numRuns: Number(process.env.PROPERTY_RUNS ?? 200),
  seed: Number(process.env.PROPERTY_SEED ?? 1),
};

/** Unlike fc.nat, it does not favour the ends of a file. */
export const position = fc.noBias(fc.nat());

/** A few edits, each of which takes some items out and puts others in. */
export const edits = (inserted) =>
  fc.array(fc.record({ at: position, removed: fc.constantFrom(0, 0, 1, 1, 1, 2, 4, 30), inserted }), {
    minLength: 1,
    maxLength: 3,
  });

export const editText = (text, changes) =>
  changes.reduce((edited, { at, removed, inserted }) => {
    const start = at % (edited.length + 1);
    return edited.slice(0, start) + inserted + edited.slice(start + removed);
  }, text);

export const editBytes = (bytes, changes) => Buffer.from(editText(bytes.toString("latin1"), changes), "latin1");

export const someBytes = fc.oneof(
  fc.uint8Array({ minLength: 1, maxLength: 1 }).map((bytes) => String.fromCharCode(...bytes)),
  fc.uint8Array({ maxLength: 8 }).map((bytes) => String.fromCharCode(...bytes)),
  fc.constantFrom("", "\0\0\0\0", "\xff\xff\xff\xff", "\x7f\xff\xff\xff", "\n"),
);

/** The error that `work` has for the user, if any. A bug is thrown on, and so is a loop, which vitest cannot stop. */
export function refusalOf(work) {
  try {
    runInNewContext("work()", { work }, { timeout: 30_000 });
    return undefined;
  } catch (error) {
    if (error instanceof BlockctlError) return error;
    throw error;
  }
}
