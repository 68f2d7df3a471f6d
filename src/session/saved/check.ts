// The slow, whole check of a state file, for when a command has crashed on it.
import type { Snapshot } from "../../support/snapshot.ts";
import { History } from "../history.ts";
import { Emulator } from "../session.ts";
import { decodeState, FORMAT_VERSION, stampOf } from "./format.ts";

const textsOf = (snapshot: Snapshot | undefined): string[] =>
  snapshot ? [snapshot.core, ...snapshot.sections].map(({ text }) => text) : [];

/** Whether every chunk can be decoded, and each snapshot is what its commands make of the one before. */
export function isSound(path: string, file: Buffer): boolean {
  try {
    const { history } = decodeState(path, file);
    history.lines();
    // An earlier format held less, so its commands now lead to more.
    const comparable = stampOf(path, file).includes(` ${FORMAT_VERSION} `);
    for (const text of textsOf(history.origin)) JSON.parse(text);
    return history.steps.every(({ script, after }, index) => {
      const saved = textsOf(after);
      for (const text of saved) JSON.parse(text);
      if (after === undefined || !comparable || /^import /m.test(script.text)) return true;
      const { snapshot, steps } = history.route(index);
      const again = new Emulator(new History([], snapshot, [...steps, { script, joined: false, after: undefined }]));
      return textsOf(again.cluster.snapshot()).join("\n") === saved.join("\n");
    });
  } catch {
    return false;
  }
}
