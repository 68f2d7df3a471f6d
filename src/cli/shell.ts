// One command on the saved cluster, from a shell or from the prompt.
import { isatty } from "node:tty";
import type { Call } from "../commands/define/command.ts";
import { MissingArgument } from "../session/language/parser.ts";
import { mayChange, parseArguments } from "../session/language/script.ts";
import type { StateFile } from "../session/saved/file.ts";
import { Emulator } from "../session/session.ts";
import { BlockctlError } from "../support/errors.ts";
import { interruptible } from "./failure.ts";
import { type Invocation, stateFileOf } from "./invocation.ts";
import { formatOf, Presenter } from "./presenter.ts";
import { load } from "./progress.ts";
import type { Stream } from "./stream.ts";

/** These work even when the state file does not. */
const NEED_NO_CLUSTER = new Set(["help", "explain"]);

const USE_LAST_RESULT = new Set(["expect", "diagram", "source", "!"]);

export const mayPrompt = ({ options, err }: Invocation): boolean =>
  options.input && formatOf(options) !== "json" && isatty(0) && err.isTerminal;

export async function runShellCommand(words: string[], invocation: Invocation): Promise<void> {
  const state = stateFileOf(invocation.options);
  let call: Call;
  try {
    call = parseArguments(words);
  } catch (error) {
    if (!(error instanceof MissingArgument) || !mayPrompt(invocation)) throw error;
    call = await (await import("./prompts.ts")).askForMissing(words, state.open().cluster, invocation.err);
  }
  await load(call, invocation.err);
  await executeSaved(call, state, invocation, true);
}

/** `keepsLast` is for a process that ends with this command, and must leave its result for the next one's `expect`. */
export async function executeSaved(
  call: Call,
  state: StateFile,
  { options, out, err }: Invocation,
  keepsLast: boolean,
): Promise<void> {
  let used: Emulator | undefined;
  let unchanged: object | undefined;
  const work = (emulator: Emulator): void => {
    used = emulator;
    if (keepsLast && USE_LAST_RESULT.has(call.command.name)) unchanged = (emulator.last = state.readLast())?.result;
    emulator.observer = new Presenter(out, err, options, false);
    interruptible(() => emulator.execute(call));
  };
  out.held = true;
  try {
    if (mayChange(call)) state.update(work);
    else if (NEED_NO_CLUSTER.has(call.command.name)) work(new Emulator());
    else state.view(work);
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
    if (keepsLast && used && (unchanged === undefined || used.last?.result !== unchanged)) state.writeLast(used.last);
  }
  await show(out, call.command.effect === "view");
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
