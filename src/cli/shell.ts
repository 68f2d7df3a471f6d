// One command on the saved cluster, from a shell or from the prompt.
import { isatty } from "node:tty";
import type { Call } from "../commands/define/command.ts";
import type { LastResult } from "../commands/define/session.ts";
import { parseArguments } from "../session/language/script.ts";
import { mayChange, mayReadLast, onlyLooksAtLast } from "../session/language/traits.ts";
import type { StateFile } from "../session/saved/file.ts";
import { LastResultFile, type LastResults } from "../session/saved/last-result.ts";
import { Emulator } from "../session/session.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { interruptible } from "./failure.ts";
import { formatOf } from "./format.ts";
import { type Invocation, stateFileOf } from "./invocation.ts";
import { page } from "./pager.ts";
import { Presenter } from "./presenter.ts";
import { load, showingProgress } from "./progress.ts";
import { Sitting } from "./sitting.ts";

const mayPrompt = ({ options, err }: Invocation): boolean =>
  options.input && formatOf(options) !== "json" && isatty(0) && err.isTerminal;

/** Whether the words failed to parse only for want of a value, which the user is there to give. */
export async function mayAskFor(error: unknown, words: readonly string[], invocation: Invocation): Promise<boolean> {
  return mayPrompt(invocation) && (await import("./prompts.ts")).lacking(error, words) !== undefined;
}

export async function runShellCommand(words: string[], invocation: Invocation): Promise<void> {
  const state = stateFileOf(invocation);
  const results = new LastResultFile(state.path);
  let call: Call;
  try {
    call = parseArguments(words);
  } catch (error) {
    if (!(await mayAskFor(error, words, invocation))) throw error;
    call = await (await import("./prompts.ts")).askForMissing(words, state.open().cluster, invocation.err);
  }
  const { name } = call.command;
  if (call.command.forSitting)
    throw usageError(`${name} lasts for a prompt or a script, and here there is one line. Add --${name} to a command.`);
  // Loading is slow, and may be killed.
  if (!mayReadLast(call.command)) results.forget();
  await load(call, invocation.err);
  const mark = invocation.out.height;
  executeSaved(call, state, results, invocation, new Sitting());
  await page(invocation.out, mark);
}

/** Its output is left for the caller to flush or page. If this throws, the caller must forget the last result, unless the command only looks at it. */
export function executeSaved(
  call: Call,
  state: StateFile,
  results: LastResults,
  { options, out, err }: Invocation,
  sitting: Sitting,
): void {
  const { command } = call;
  const work = (emulator: Emulator): LastResult | undefined => {
    emulator.last = mayReadLast(command) ? results.read(state.stamp) : undefined;
    if (!onlyLooksAtLast(command)) results.forget();
    emulator.observer = new Presenter(out, err, options, false, sitting);
    interruptible(() => emulator.execute(call));
    return emulator.last;
  };
  out.held = true;
  try {
    const needsNoCluster = command.needsNoCluster === true || command.needsNoCluster?.(call.args);
    const last = showingProgress(err, () =>
      mayChange(call) ? state.update(work) : work(needsNoCluster ? new Emulator() : state.open()),
    );
    if (last && !onlyLooksAtLast(command)) results.write(state.stamp, last);
  } catch (error) {
    const known = error instanceof BlockctlError;
    // Output about a change that was not saved would be untrue.
    if (!known || error.code === "interrupted" || (error.code === "file" && !error.shownAsJson)) {
      out.take();
      sitting.said.clear();
      state.discard();
    }
    throw error;
  } finally {
    out.held = false;
  }
}
