// Runs recorded lines again. Another release may have recorded them, so they may fail or lead elsewhere. Neither is an error.

import type { Session } from "../commands/define/session.ts";
import { DamagedFile } from "../io/files.ts";
import { BlockctlError } from "../support/errors.ts";
import type { Snapshot } from "../support/snapshot.ts";
import { count } from "../support/text.ts";
import { History, isComment, linesInEffect } from "./history.ts";
import { parseLine } from "./language/script.ts";
import { actsOnCluster, commandOf, mayChange } from "./language/traits.ts";
import { shortened } from "./language/words.ts";
import { digestOf } from "./saved/digest.ts";
import type { Emulator } from "./session.ts";

/** Makes an emulator that stands at a snapshot, and whose results nobody sees. */
export type Restore = (snapshot: Snapshot | undefined) => Emulator;

/** How running a history's steps again departed from what they did the first time. */
export type Divergence =
  { readonly kind: "differs" } | { readonly kind: "stopped"; readonly why: string; readonly left: readonly string[] };

const LISTED_LINES = 20;

/** The cluster after the last step of a history. If a line now fails, it and those after it are marked as left out. */
export function rebuild(history: History, restore: Restore): { copy: Emulator; divergence: Divergence | undefined } {
  const { snapshot, steps } = history.route();
  const lines = linesInEffect(steps);
  const copy = restore(snapshot);
  for (const [index, line] of lines.entries()) {
    const why = runAgain(line, copy);
    if (why === undefined) continue;
    history.leaveAfter(index);
    // The line may have changed the cluster before it failed.
    return { copy: rebuild(history, restore).copy, divergence: { kind: "stopped", why, left: lines.slice(index) } };
  }
  const last = steps.at(-1);
  if (last?.digest === undefined || last.digest === digestOf(copy.cluster)) return { copy, divergence: undefined };
  last.digest = undefined;
  return { copy, divergence: { kind: "differs" } };
}

/** The history also holds the views and expectations that `export` wants, which need not run again. */
export function needsRunning(line: string): boolean {
  if (isComment(line)) return false;
  const command = commandOf(line);
  return command === undefined || actsOnCluster(command) || command.nesting !== undefined;
}

/** Returns why the line fails, if it does. */
export function runAgain(line: string, copy: Session): string | undefined {
  if (!needsRunning(line)) return undefined;
  try {
    const call = parseLine(line);
    if (call && mayChange(call)) copy.execute(call);
    return undefined;
  } catch (error) {
    if (error instanceof DamagedFile) throw error;
    // Not even a bug in one command may lock a user out of the file.
    return error instanceof BlockctlError ? error.message : `This is a bug in blockctl: ${String(error)}`;
  }
}

export function describeDivergence(divergence: Divergence): string[] {
  const cause = "Commands that were saved with work in flight have been run again";
  if (divergence.kind === "differs")
    return [`${cause}, and by this version's rules they lead to a different cluster than the one that was saved.`];
  const { why, left } = divergence;
  const unlisted = left.length - LISTED_LINES;
  return [
    `${cause}, and one now fails: ${why}`,
    "The cluster stands as it was before that command. These are left out, and `export` keeps them as comments:",
    ...left.slice(0, LISTED_LINES).map((line) => `  ${shortened(line)}`),
    ...(unlisted > 0 ? [`  and ${count(unlisted, "more line")}`] : []),
  ];
}
