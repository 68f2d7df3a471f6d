import { runInNewContext } from "node:vm";
import { HeapFull } from "../io/heap.ts";
import { BlockctlError, type Place } from "../support/errors.ts";
import { printable } from "../support/text.ts";
import { errorJson } from "./format.ts";
import { type Sink } from "./stream.ts";
import { wrap } from "./tables.ts";

const OUR_BUG = 70;
const EXCERPT = 160;

export const interrupted = (): BlockctlError =>
  new BlockctlError("interrupted", "Interrupted. The saved cluster is as it was.");

/** Lets Ctrl-C stop synchronous work, which no signal handler could. What it was changing must be thrown away. */
export function interruptible<T>(work: () => T): T {
  try {
    return runInNewContext("work()", { work }, { breakOnSigint: true, displayErrors: false }) as T;
  } catch (error) {
    throw (error as NodeJS.ErrnoException | undefined)?.code === "ERR_SCRIPT_EXECUTION_INTERRUPTED"
      ? interrupted()
      : error;
  }
}

function excerpt({ line, source, column, length }: Place, sink: Sink): string[] {
  const from = Math.max(0, column - EXCERPT / 2);
  const shown = (start: number, end: number): string =>
    printable(source.slice(start, Math.min(end, from + EXCERPT))).replaceAll("\t", " ");
  const margin = " ".repeat(String(line).length);
  const carets = "^".repeat(Math.max(1, shown(column, column + length).length));
  return [
    ` ${line} | ${shown(from, source.length)}`,
    ` ${margin} | ${" ".repeat(shown(from, column).length)}${sink.paint.red(carets)}`,
  ];
}

export function describeFailure({ place, message, details }: BlockctlError, sink: Sink): string[] {
  const where = place ? `${printable(place.file)}:${place.line}:${place.column + 1}: ` : "";
  return [
    wrap(`${where}error: ${printable(message)}`, sink.columns, 2).replace(/(?<=^|\s)error:/, (word) =>
      sink.paint.red.bold(word),
    ),
    ...(place ? excerpt(place, sink) : []),
    ...details.map((detail) => wrap(printable(detail), sink.columns)),
  ];
}

/** In a script, the command is the first word of the line that failed. */
function failureRecord(error: unknown, command: string): object {
  if (!(error instanceof BlockctlError)) return { line: 1, command, error: { code: "bug", message: String(error) } };
  const { line = 1, source = "" } = error.place ?? {};
  const [firstWord = ""] = source.trim().split(/\s/, 1);
  return { line, command: firstWord.slice(0, 100) || command, error: errorJson(error) };
}

/** Tells the user what went wrong, and returns the exit code. `jsonCommand` is set when results are JSON. */
export function reportFailure(thrown: unknown, out: Sink, err: Sink, jsonCommand?: string): number {
  const error = thrown instanceof HeapFull ? thrown.refusal : thrown;
  const known = error instanceof BlockctlError;
  if (jsonCommand !== undefined && !(known && error.shownAsJson))
    out.line(JSON.stringify(failureRecord(error, jsonCommand)));
  out.flush();
  const lines = known
    ? describeFailure(error, err)
    : [
        "This is a bug in blockctl. Please report it, with the commands that led here.",
        printable(error instanceof Error ? (error.stack ?? error.message) : String(error)),
      ];
  for (const line of lines) err.line(line);
  err.flush();
  return known ? error.exitCode : OUR_BUG;
}
