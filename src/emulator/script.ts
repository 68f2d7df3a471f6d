import { resolve } from "node:path";
import type { Call } from "../commands/command.ts";
import { readText } from "../commands/files.ts";
import type { Progress } from "../import/log-reader.ts";
import { BlockctlError, usageError } from "../protocol/errors.ts";
import { type Origin, parseCall, withoutSecrets } from "./parser.ts";
import { expand, plainWords, splitWords } from "./words.ts";

const MAX_NESTING = 32;

export const isQuit = (words: readonly string[]): boolean =>
  words.length === 1 && (words[0] === "quit" || words[0] === "exit");

/** `within` lists the scripts that are being read already. */
export function readScript(path: string, within: readonly string[] = []): Call[] {
  if (within.includes(resolve(path))) throw usageError(`${path} is already being read, so this would never end.`);
  if (within.length > MAX_NESTING) throw usageError(`Scripts can source each other at most ${MAX_NESTING} deep.`);
  return parseScript(readText(path), path, [...within, resolve(path)]);
}

/** Checks every line, so that a mistake near the end stops the script before any of it has run. */
export function parseScript(text: string, file: string, within: readonly string[] = []): Call[] {
  const calls: Call[] = [];
  const lines = text.includes("\r") ? text.split(/\r\n?|\n/) : text.split("\n");
  const origin = { file, line: 0, source: "", include: (path: string) => readScript(path, within) };
  let comments: string[] | undefined;
  for (let index = 0; index < lines.length; index++) {
    origin.line = index + 1;
    origin.source = lines[index] as string;
    try {
      const plain = plainWords(origin.source);
      if (!plain) {
        const parts = [origin.source];
        while (index + 1 < lines.length && isContinued(parts.at(-1) as string))
          parts.push((parts.pop() as string).trimEnd().slice(0, -1), lines[++index] as string);
        origin.source = parts.join("");
      }
      const words = plain ?? splitWords(origin.source);
      if (isQuit(words)) break;
      if (words.length > 0) {
        const call = parseCall(words, origin, plain ? origin.source : undefined);
        call.comments = comments;
        comments = undefined;
        calls.push(call);
      } else if (origin.source.trim() !== "") (comments ??= []).push(origin.source.trim());
    } catch (error) {
      throw locate(error, origin);
    }
  }
  return calls;
}

/** As in bash, a backslash at the end of a comment continues nothing. */
const isContinued = (line: string): boolean =>
  line.trimEnd().endsWith("\\") && !line.replace(/'[^']*'|"[^"]*"/g, "").includes("#");

const typed = (source: string): Origin => ({ file: "", line: 1, source, include: readScript });

/** One line from the prompt or the library. Undefined if it is blank. */
export function parseLine(line: string): Call | undefined {
  const plain = plainWords(line);
  const words = plain ?? splitWords(line);
  return words.length === 0 ? undefined : parseCall(words, typed(line), plain && line);
}

export const parseWords = (words: readonly string[]): Call => parseCall(words, typed(""));

/** Words from a shell. One that does not expand braces, or was told not to, has left the ranges to us. */
export const parseArguments = (words: readonly string[]): Call =>
  parseWords(words.flatMap((word) => (/^[\w.{},-]+$/.test(word) ? expand(word) : word)));

/** Gives an error its place in a script, unless it has one from a script nested deeper. */
export function locate(error: unknown, origin: Pick<Origin, "file" | "line" | "source">): unknown {
  const { file, line } = origin;
  if (!(error instanceof BlockctlError) || error.place !== undefined || file === "") return error;
  const source = withoutSecrets(origin.source);
  const start = source.length - source.trimStart().length;
  const { word = "" } = error;
  const whole = word === "" ? -1 : ` ${source.replace(/\s/g, " ")} `.indexOf(` ${word} `);
  const found = whole >= 0 || word === "" ? whole : source.indexOf(word);
  error.place = {
    file,
    line,
    source,
    column: found < 0 ? start : found,
    length: found < 0 ? source.trim().length : word.length,
  };
  return error;
}

/** The calls within a call: the command after `!` or what-if, and the lines of a sourced script. */
export function nestedCalls({ command, args }: Call): readonly Call[] {
  if (command.effect !== "session") return [];
  const { command: inner, script } = args as { command?: Call; script?: Call[] };
  return inner ? [inner] : (script ?? []);
}

export const needsLoading = (call: Call): boolean =>
  (call.command.load !== undefined && call.loaded === undefined) ||
  (call.command.effect === "session" && nestedCalls(call).some(needsLoading));

/** Does a call's slow input. A failure is kept until the call runs, where `!` can expect it. */
export async function preload(call: Call, progress?: Progress): Promise<void> {
  for (const inner of nestedCalls(call)) await preload(inner, progress);
  if (call.command.load === undefined || call.loaded) return;
  call.loaded = await call.command.load(call.args as never, { app: call.options.app, progress }).then(
    (value) => ({ value }),
    (error: unknown) => ({ error }),
  );
}

/** Whether running it can change the cluster or its history. */
export function mayChange(call: Call): boolean {
  const { name, effect } = call.command;
  return (
    effect === "change" ||
    effect === "query" ||
    name === "undo" ||
    ((name === "!" || name === "source") && nestedCalls(call).some(mayChange))
  );
}
