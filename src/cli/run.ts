import { existsSync, statSync } from "node:fs";
import type { Log } from "../analysis/spark-ui.ts";
import type { Call } from "../commands/define/command.ts";
import { writeEventLog } from "../io/event-log/write.ts";
import { STDIN } from "../io/read-text.ts";
import { EventRecorder } from "../session/event-recorder.ts";
import { needsLoading, streamScript } from "../session/language/script.ts";
import { Filler, readVariables } from "../session/language/variables.ts";
import { joinWords } from "../session/language/words.ts";
import { LastResultFile } from "../session/saved/last-result.ts";
import { Emulator } from "../session/session.ts";
import { BlockctlError } from "../support/errors.ts";
import { MiB } from "../support/units.ts";
import { reportFailure } from "./failure.ts";
import { formatOf } from "./format.ts";
import { type Invocation, stateFileOf } from "./invocation.ts";
import { Presenter } from "./presenter.ts";
import { attended, load, showingProgress } from "./progress.ts";
import type { Stream } from "./stream.ts";

/** Runs calls in synchronous batches, which end only where a command must first load its input. Returns their number. */
export async function runCalls(calls: Iterable<Call>, err: Stream, execute: (call: Call) => void): Promise<number> {
  const iterator = calls[Symbol.iterator]();
  let count = 0;
  let next = iterator.next();
  while (!next.done) {
    await load(next.value, err);
    attended(err, () => {
      do {
        execute(next.value as Call);
        count++;
        next = iterator.next();
      } while (!next.done && !needsLoading(next.value));
    });
  }
  return count;
}

/** From this size a script can fill a heap, which V8 would let grow fourfold between collections. */
const HUGE_SCRIPT_BYTES = 16 * MiB;

async function readLarge(file: string, filler: Filler, err: Stream): Promise<Iterable<Call>> {
  const size = existsSync(file) ? statSync(file).size : 0;
  if (size > HUGE_SCRIPT_BYTES) (await import("node:v8")).setFlagsFromString("--heap-growing-percent=50");
  return attended(err, () => streamScript(file, filler));
}

function writeLogs(logs: readonly Log[], folder: string, presenter: Presenter): void {
  if (logs.length === 0) presenter.note("No application has started, so there is no event log.");
  for (const log of logs) presenter.note(`Wrote the event log ${writeEventLog(folder, log)}.`);
}

export interface RunOptions {
  readonly keepGoing?: boolean;
  readonly eventLog?: string;
  readonly var?: readonly string[];
}

export async function runScript(
  file: string,
  { keepGoing, eventLog, var: variables }: RunOptions,
  invocation: Invocation,
): Promise<number> {
  const { options, out, err } = invocation;
  const state = options.state ? stateFileOf(invocation) : undefined;
  // Whether or not the script gets to its end, a later `expect` must not test what came before it.
  if (state) new LastResultFile(state.path).forget();
  const calls = await readLarge(file === "-" ? STDIN : file, new Filler(readVariables(variables)), err);
  // A state file that cannot be opened should stop the run before it starts, not after.
  state?.open();
  const emulator = new Emulator();
  const presenter = new Presenter(out, err, options, true);
  emulator.observer = presenter;
  const recorder = eventLog === undefined ? undefined : new EventRecorder(emulator);
  let exitCode = 0;
  const count = await runCalls(calls, err, (call) => {
    try {
      emulator.execute(call);
      if (out.isTerminal) out.flush();
    } catch (error) {
      if (!keepGoing || !(error instanceof BlockctlError)) throw error;
      exitCode = Math.max(exitCode, reportFailure(error, out, err));
    }
  }).finally(() => {
    // The log of a script that has failed is the one that is wanted most.
    if (recorder) writeLogs(recorder.logs(), eventLog as string, presenter);
  });
  if (count === 0) presenter.note(`${file === "-" ? STDIN : file} has no commands.`);
  if (state) showingProgress(err, () => state.update((saved) => saved.continueFrom(emulator)));
  if (out.isTerminal && !options.quiet && formatOf(options) !== "json" && file !== "-") {
    const kept = joinWords(["--state", options.state ?? "cluster.state"]);
    presenter.note(
      state
        ? `\nSaved. To go on from here: blockctl ${kept}`
        : `\nThis cluster was not saved. To keep it, add ${kept}; then explore it with: blockctl ${kept}`,
    );
  }
  return exitCode;
}
