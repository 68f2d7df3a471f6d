import { resolve } from "node:path";
import type { Call } from "../../commands/define/command.ts";
import { readText } from "../../io/read-text.ts";
import { BlockctlError, usageError } from "../../support/errors.ts";
import { beat, headway, type Progress } from "../../support/progress.ts";
import { type Origin, parseCall } from "./parser.ts";
import { withoutSecrets } from "./secrets.ts";
import { innermostCommand, nestedCalls } from "./traits.ts";
import { Filler } from "./variables.ts";
import {
  checkLength,
  continuedPart,
  type Extent,
  expandArguments,
  isQuit,
  measure,
  plainWords,
  splitWords,
} from "./words.ts";

const MAX_NESTING = 32;
const MAX_SOURCED = 2000;
const MAX_LINES = 2_000_000;
const MAX_SCRIPT_WORDS = 2_000_000;
const MAX_SCRIPT_CHARACTERS = 256 * 1024 * 1024;

const NONE_GIVEN: readonly string[] = [];

const QUIT_LINE = /^\s*(?:quit|exit)\s*(?:#|$)/;

/** What a script and those that it sources have come to so far. */
interface Totals extends Extent {
  scripts: number;
  lines: number;
}

/** Where a script's text comes from, and how its calls are kept. */
interface Reading {
  /** The scripts that are being read already. */
  readonly within: readonly string[];
  readonly totals: Totals;
  /** Whether a plain line is parsed again when its turn comes, which leaves a long script's memory to its blocks. */
  readonly lazily: boolean;
  readonly filler: Filler;
}

/** A line that has passed its check: its call, or its text if that is to be parsed again. */
type Checked = Call | string | undefined;

const newReading = (lazily: boolean, filler = new Filler()): Reading => ({
  within: [],
  totals: { scripts: 0, lines: 0, words: 0, characters: 0 },
  lazily,
  filler,
});

function checkFile(path: string, reading: Reading): Iterable<Call> {
  const { within, totals } = reading;
  if (within.includes(resolve(path))) throw usageError(`${path} is already being read, so this would never end.`);
  if (within.length > MAX_NESTING) throw usageError(`Scripts can source each other at most ${MAX_NESTING} deep.`);
  if (totals.scripts++ > MAX_SOURCED) throw usageError(`A script can source at most ${MAX_SOURCED} others in all.`);
  return checkText(readText(path), path, { ...reading, within: [...within, resolve(path)] });
}

export const streamScript = (path: string, filler?: Filler): Iterable<Call> =>
  checkFile(path, newReading(true, filler));

export const readScript = (path: string, filler?: Filler): Call[] => [...checkFile(path, newReading(false, filler))];

export const parseScript = (text: string, file: string): Call[] => [...checkText(text, file, newReading(false))];

/**
 * Checks every line, so that a mistake near the end stops the script before any of it has run.
 * Text with no file is the history, which may have grown past the limits of one script.
 */
function checkText(text: string, file: string, reading: Reading): Iterable<Call> {
  const lines = text.split(text.includes("\r") ? /\r\n?|\n/ : "\n", file === "" ? undefined : MAX_LINES + 2);
  if (file !== "") checkSize(lines, file, reading);
  const filler = file === "" ? undefined : reading.filler;
  const include = (path: string): Call[] => [...checkFile(path, { ...reading, lazily: false })];
  const origin = { file, line: 0, source: "", include, given: NONE_GIVEN };
  const checked = lines.map((): Checked => undefined);
  let comments: string[] | undefined;
  for (let index = 0; index < lines.length; index++) {
    origin.line = index + 1;
    beat();
    origin.source = lines[index] as string;
    try {
      const plain = plainWords(origin.source);
      if (plain === undefined) [origin.source, index] = joinContinued(lines, index);
      const words = plain ?? splitWords(origin.source, filler);
      origin.given = filler?.takeLeading() ?? NONE_GIVEN;
      if (isQuit(words)) break;
      if (words.length > 0) {
        const call = parseCall(words, origin, plain && origin.source);
        const standsAlone = plain !== undefined && comments === undefined && call.command.effect !== "session";
        checked[index] = reading.lazily && standsAlone ? origin.source : call;
        call.comments = comments;
        comments = undefined;
      } else if (origin.source.trim() !== "") (comments ??= []).push(origin.source.trim());
    } catch (error) {
      throw locate(error, origin);
    }
  }
  return callsOf(checked, origin);
}

function* callsOf(checked: Checked[], { file, include }: Origin): Generator<Call> {
  for (let index = 0; index < checked.length; index++) {
    const entry = checked[index];
    checked[index] = undefined;
    headway("Running", index, checked.length);
    if (typeof entry === "string")
      yield parseCall(plainWords(entry) as string[], { file, line: index + 1, source: entry, include }, entry);
    else if (entry) yield entry;
  }
}

/** Refuses what is too large before the work of parsing it starts. */
function checkSize(lines: readonly string[], file: string, { totals, filler }: Reading): void {
  totals.lines += lines.length - Number(lines.at(-1) === "");
  if (totals.lines > MAX_LINES || lines.length > MAX_LINES + 1)
    throw usageError(`${file} is too long: a script, with those that it sources, can have at most ${MAX_LINES} lines.`);
  for (let index = 0; index < lines.length; index++) {
    let source = lines[index] as string;
    const line = index + 1;
    try {
      if (source.includes("\\")) [source, index] = joinContinued(lines, index);
      checkLength(source);
      if (QUIT_LINE.test(source)) return;
      totals.characters += source.length;
      if (source.includes("{")) {
        const { words, characters } = measure(source, filler);
        filler.takeLeading();
        totals.words += words;
        totals.characters += characters;
      }
      if (totals.words > MAX_SCRIPT_WORDS + 1000)
        throw usageError(`The ranges of a script can expand to at most ${MAX_SCRIPT_WORDS} words in all.`);
      if (totals.characters > MAX_SCRIPT_CHARACTERS)
        throw usageError(`A script can expand to at most ${MAX_SCRIPT_CHARACTERS} characters in all.`);
    } catch (error) {
      throw locate(error, { file, line, source });
    }
  }
}

/** The line that starts at `first`, and the index of its last part. */
function joinContinued(lines: readonly string[], first: number): [line: string, last: number] {
  let [joined, index] = ["", first];
  for (
    let part;
    index + 1 < lines.length && (part = continuedPart(lines[index] as string, joined)) !== undefined;
    index++
  )
    joined += part;
  return [joined + lines[index], index];
}

const typed = (source: string): Origin => ({ file: "", line: 1, source, include: readScript });

/** One line from the prompt or the library. Undefined if it is blank. */
export function parseLine(line: string): Call | undefined {
  checkLength(line);
  const plain = plainWords(line);
  const words = plain ?? splitWords(line);
  return words.length === 0 ? undefined : parseCall(words, typed(line), plain && line);
}

export const parseWords = (words: readonly string[]): Call => parseCall(words, typed(""));

export const parseArguments = (words: readonly string[]): Call => parseWords(expandArguments(words));

/** A call's text for a script in `folder`, which then finds its input from a checkout anywhere. */
export function relocated(text: string, folder: string): string {
  if (innermostCommand(text)?.load === undefined) return text;
  try {
    return parseCall(splitWords(text), { ...typed(text), relativeTo: folder }).text;
  } catch (error) {
    // An earlier release may have written it, and it must still be exported.
    if (error instanceof BlockctlError) return text;
    throw error;
  }
}

/** Gives an error its place in a script, unless it has one from a script nested deeper. */
export function locate(error: unknown, origin: Pick<Origin, "file" | "line" | "source">): unknown {
  const { file, line } = origin;
  if (!(error instanceof BlockctlError) || error.place !== undefined || file === "") return error;
  const source = withoutSecrets(origin.source);
  const start = source.length - source.trimStart().length;
  const { word = "" } = error;
  const found = word === "" ? -1 : columnOf(word, source);
  error.place = {
    file,
    line,
    source,
    column: found < 0 ? start : found,
    length: found < 0 ? source.trim().length : word.length,
  };
  return error;
}

/** Where it stands as a word of its own, else inside another, else -1. */
function columnOf(word: string, source: string): number {
  const whole = ` ${source.replace(/[^\S ]/g, " ")} `.indexOf(` ${word} `);
  return whole >= 0 ? whole : source.indexOf(word);
}

export const needsLoading = (call: Call): boolean =>
  call.command.load ? call.loaded === undefined : nestedCalls(call).some(needsLoading);

/** Does a call's slow input. A failure is kept until the call runs, where `!` can expect it. */
export async function preload(call: Call, progress?: Progress): Promise<void> {
  for (const inner of nestedCalls(call)) await preload(inner, progress);
  if (call.command.load === undefined || call.loaded) return;
  call.loaded = await call.command.load(call.args as never, { app: call.options.app, progress }).then(
    (value) => ({ value }),
    (error: unknown) => {
      if (error instanceof BlockctlError && error.code === "interrupted") throw error;
      return { error };
    },
  );
}
