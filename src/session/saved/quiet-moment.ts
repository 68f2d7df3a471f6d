// Finds the last moment at which nothing was in flight. Looking for it after every line would slow every script, so the
// lines are run again, and only when they have ended with work in flight.

import type { Snapshot } from "../../support/snapshot.ts";
import { History, linesInEffect, type Step } from "../history.ts";
import { runAgain } from "../rerun.ts";
import { type Emulator, restore } from "../session.ts";

/** Asking whether a cluster is quiet costs a visit to each process, so the search starts with the last few lines. */
const FIRST_WINDOW = 256;
const WINDOW_GROWTH = 16;

/** Gives a snapshot to the last line that can have one, in a history that ends with work in flight. */
export function snapshotLastQuietMoment(history: History): void {
  const { snapshot } = history.route();
  const steps = history.unfold();
  const lines = linesInEffect(steps);
  // The search has been made before for a step that has a digest.
  const searched = steps.findLastIndex(({ digest }) => digest !== undefined) + 1;
  let end = lines.length - 1;
  for (let width = FIRST_WINDOW; end > searched; width *= WINDOW_GROWTH) {
    const start = Math.max(searched, end - width);
    const copy = after(lines.slice(0, start), snapshot);
    const atStart = isQuiet(copy) ? copy.cluster.snapshot() : undefined;
    let found: number | undefined;
    for (let index = start; index < end; index++) {
      runAgain(lines[index] as string, copy);
      if (isQuiet(copy)) found = index;
    }
    if (found !== undefined) {
      const quiet = after(lines.slice(atStart ? start : 0, found + 1), atStart ?? snapshot);
      (steps[found] as Step).after = quiet.cluster.snapshot();
      return;
    }
    end = start;
  }
}

const isQuiet = ({ started, cluster }: Emulator): boolean =>
  started.length === 0 && cluster.network.save() !== undefined;

function after(lines: readonly string[], snapshot: Snapshot | undefined): Emulator {
  const copy = restore(snapshot);
  for (const line of lines) runAgain(line, copy);
  return copy;
}
