// One command on the saved cluster, from a shell or from the prompt.
import { isatty } from "node:tty";
import type { Call } from "../commands/define/command.ts";
import type { LastResult } from "../commands/define/session.ts";
import { MissingArgument } from "../session/language/parser.ts";
import { parseArguments } from "../session/language/script.ts";
import { mayChange, mayReadLast, onlyLooksAtLast } from "../session/language/traits.ts";
import type { StateFile } from "../session/saved/file.ts";
import { LastResultFile, type LastResults } from "../session/saved/last-result.ts";
import { Emulator } from "../session/session.ts";
import { BlockctlError } from "../support/errors.ts";
import { interruptible } from "./failure.ts";
import { type Invocation, stateFileOf } from "./invocation.ts";
import { formatOf, Presenter } from "./presenter.ts";
import { load } from "./progress.ts";
import type { Stream } from "./stream.ts";

export const mayPrompt = ({ options, err }: Invocation): boolean =>
  options.input && formatOf(options) !== "json" && isatty(0) && err.isTerminal;

export async function runShellCommand(words: string[], invocation: Invocation): Promise<void> {
  const state = stateFileOf(invocation);
  const results = new LastResultFile(state.path);
  let call: Call;
  try {
    call = parseArguments(words);
  } catch (error) {
    if (!(error instanceof MissingArgument) || !mayPrompt(invocation)) throw error;
    call = await (await import("./prompts.ts")).askForMissing(words, state.open().cluster, invocation.err);
  }
  // Loading is slow, and may be killed.
  if (!mayReadLast(call.command)) results.forget();
  await load(call, invocation.err);
  await executeSaved(call, state, results, invocation);
}

/** If this throws, the caller must forget the last result, unless the command only looks at it. */
export async function executeSaved(
  call: Call,
  state: StateFile,
  results: LastResults,
  { options, out, err }: Invocation,
): Promise<void> {
  const { command } = call;
  const work = (emulator: Emulator): LastResult | undefined => {
    emulator.last = mayReadLast(command) ? results.read(state.stamp) : undefined;
    if (!onlyLooksAtLast(command)) results.forget();
    emulator.observer = new Presenter(out, err, options, false);
    interruptible(() => emulator.execute(call));
    return emulator.last;
  };
  out.held = true;
  try {
    const needsNoCluster = command.needsNoCluster === true || command.needsNoCluster?.(call.args);
    const last = mayChange(call) ? state.update(work) : work(needsNoCluster ? new Emulator() : state.open());
    if (last && !onlyLooksAtLast(command)) results.write(state.stamp, last);
  } catch (error) {
    const known = error instanceof BlockctlError;
    // Output about a change that was not saved would be untrue.
    if (!known || error.code === "interrupted" || (error.code === "file" && !error.shownAsJson)) {
      out.take();
      state.discard();
    }
    throw error;
  } finally {
    out.held = false;
  }
  await show(out, command.effect === "view");
}

/** A long view goes through the user's pager, on a terminal. */
async function show(out: Stream, mayPage: boolean): Promise<void> {
  const pager = process.env.PAGER ?? "less -FIRX";
  if (!mayPage || !out.isTerminal || pager === "" || out.linesPending() < Math.max(200, 3 * out.rows))
    return out.flush();
  const text = out.take();
  const { status } = (await import("node:child_process")).spawnSync(pager, {
    shell: true,
    input: text,
    stdio: ["pipe", "inherit", "ignore"],
  });
  if (status === 127) out.line(text.trimEnd());
  out.flush();
}
