// Runs commands again on a copy, to watch what the cluster does not keep: its messages, and its past.

import { Cluster } from "../cluster/cluster.ts";
import { Probe, type Step } from "../cluster/rpc/probe.ts";
import type { Call } from "../commands/define/command.ts";
import type { MessageListener } from "../views/messages.ts";
import { linesInEffect, linesOf } from "./history.ts";
import { commandOf } from "./language/traits.ts";
import { shortened } from "./language/words.ts";
import { needsRunning, runAgain } from "./rerun.ts";
import type { Emulator } from "./session.ts";

/** Any command may replace the cluster, and the probe is handed on. */
function listenDuring(copy: Emulator, hear: MessageListener, work: () => void): void {
  const passMessages = (steps: readonly Step[]): void => {
    for (const { activity, time } of steps)
      if (activity.kind === "message") hear(activity.envelope, activity.fate, time);
  };
  const probe = new Probe(passMessages, () => false);
  copy.cluster.network.probe = probe;
  work();
  probe.flush();
}

export const listenToScript = (script: readonly Call[], empty: Emulator, hear: MessageListener): void =>
  listenDuring(empty, hear, () => script.forEach((call) => empty.execute(call)));

export function listenToLast(emulator: Emulator, hear: MessageListener): void {
  const { copy, lines } = beforeLast(emulator);
  listenDuring(copy, hear, () => lines.every((line) => ranAgain(line, copy, emulator)));
}

/** A copy as it stood before the last command that sent messages, and that command's lines. */
function beforeLast(emulator: Emulator): { copy: Emulator; lines: string[] } {
  const { last, history } = emulator;
  const { undoPoint } = history;
  const lastStep = undoPoint < 0 ? [] : history.steps.slice(undoPoint);
  // An expectation makes a query count as recorded, though it starts no step of its own.
  const startsLastStep = last?.recorded && lastStep[0] && linesOf(lastStep[0])[0] === last.command;
  if (last && commandOf(last.command)?.effect === "query" && !startsLastStep)
    return { copy: emulator.fork(), lines: [last.command] };
  // What loads its input cannot be run again, and has a snapshot after it.
  const loaded = lastStep.findLastIndex((step) => linesOf(step).some(loadsInput));
  const steps = lastStep.slice(loaded + 1);
  return { copy: emulator.fork(history.steps.length - steps.length), lines: linesInEffect(steps) };
}

/** Builds an emulator's cluster again on an empty one, and shows that to `observe` after each command. */
export function retrace(emulator: Emulator, empty: Emulator, observe: (cluster: Cluster, line: string) => void): void {
  for (const line of emulator.history.lines().filter(needsRunning)) {
    if (loadsInput(line) || !ranAgain(line, empty, emulator)) return;
    observe(empty.cluster, line);
  }
}

const loadsInput = (line: string): boolean => commandOf(line)?.load !== undefined;

/** Tells the user of `original` if the line fails on the copy. */
function ranAgain(line: string, copy: Emulator, original: Emulator): boolean {
  const why = runAgain(line, copy);
  if (why !== undefined)
    original.note(`This shows only what came before \`${shortened(line)}\`, which fails when it is run again: ${why}`);
  return why === undefined;
}
