// An emulator as bytes, and back.

import { DamagedFile } from "../../io/files.ts";
import { BlockctlError } from "../../support/errors.ts";
import type { Step } from "../history.ts";
import type { Divergence } from "../rerun.ts";
import { Emulator } from "../session.ts";
import { digestOf, totalsOf } from "./digest.ts";
import { decodeState, encodeState } from "./format.ts";
import { snapshotLastQuietMoment } from "./quiet-moment.ts";

export function saveState(emulator: Emulator): Buffer {
  const { history } = emulator;
  if (!emulator.checkpoint()) {
    snapshotLastQuietMoment(history);
    (history.steps.at(-1) as Step).digest = digestOf(emulator.cluster);
  }
  history.compact();
  return encodeState(history);
}

/** Only what cannot be decoded is refused. `divergence` says if the commands that had to be run again led elsewhere. */
export function openState(path: string, file: Buffer): { emulator: Emulator; divergence: Divergence | undefined } {
  try {
    const { history, totals } = decodeState(path, file);
    const emulator = new Emulator(history);
    if (emulator.divergence || totals === undefined) return { emulator, divergence: emulator.divergence };
    return { emulator, divergence: totals === totalsOf(emulator.cluster) ? undefined : { kind: "differs" } };
  } catch (error) {
    if (error instanceof BlockctlError && error.code === "file") throw error;
    throw new DamagedFile(path, "its contents make no sense");
  }
}
