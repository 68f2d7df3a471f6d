// Splits a line into words as bash would, so that a line means the same in a shell, at the prompt and in a script.
import { type BlockctlError, usageError } from "../../support/errors.ts";
import { innermostCommand } from "./traits.ts";
import type { Filler } from "./variables.ts";

export const MAX_LINE = 16 * 1024 * 1024;
const MAX_WORDS = 1_000_000;
const MAX_EXPANDED = 64 * 1024 * 1024;
const MAX_QUOTES = 10_000;

const PLAIN_LINE = /^[\w./:@+=,*?!<>%-]+(?: [\w./:@+=,*?!<>%-]+){0,40}$/;
const PLAIN_WORD = /^[\p{L}\p{M}\p{N}_./:@+=,%!-]+$/u;
// Escapes in double quotes are bounded by MAX_QUOTES, because each takes room on the stack of the matcher.
const PIECE = /(\s+)|(#[^]*)|'([^']*)'|"([^"\\]*(?:\\[^][^"\\]*){0,10000})"|\\([^])|([^\s#'"\\]+)/y;
const PIECE_AS_IN_BASH = /(\s+)|((?<!\S)#[^]*)|'([^']*)'|"([^"\\]*(?:\\[^][^"\\]*){0,10000})"|\\([^])|([^\s'"\\]+)/y;
const BRACES = /\{(?:(-?\d+)\.\.(-?\d+)(?:\.\.-?(\d+))?|([a-z])\.\.([a-z])|([^{},]*(?:,[^{},]*)+))\}/i;

/** A submission has words such as env.tar.gz#env, so there a comment starts only between words. */
const hasHashesInWords = (line: string): boolean => line.includes("#") && innermostCommand(line)?.dialect !== undefined;

/** The words of a line that has single spaces and nothing to unquote or expand, as nearly all in a large script do. */
export function plainWords(line: string): string[] | undefined {
  if (!PLAIN_LINE.test(line)) return undefined;
  // String.split takes twice as long on short lines.
  const words: string[] = [];
  let start = 0;
  for (let end; (end = line.indexOf(" ", start)) >= 0; start = end + 1) words.push(line.slice(start, end));
  words.push(line.slice(start));
  return words;
}

/** What a pair of braces stands for. Its size is known before any of it is made. */
interface Choice {
  readonly count: number;
  /** The length of the longest. */
  readonly width: number;
  values(): string[];
}

/** A word before expansion. */
type Pattern = (string | Choice)[];

/** How much a line comes to once it is expanded. */
export interface Extent {
  words: number;
  characters: number;
}

/** Without `filler`, ${NAME} is plain text. */
export const splitWords = (line: string, filler?: Filler): string[] => expandAll(patternsOf(line, filler));

/** Costs the same however large the ranges are. */
export const measure = (line: string, filler: Filler): Extent => extentOf(patternsOf(line, filler));

/** Bash's brace expansion, without nesting: e{1..3}, e{01..10}, e{0..8..2}, h{a..c}, e{1,4}. */
export const expand = (word: string): string[] => expandAll([withBraces([], word)]);

/** Words from a shell. One that does not expand braces, or was told not to, has left the ranges to us. */
export const expandArguments = (words: readonly string[]): string[] =>
  expandAll(words.map((word) => (/^[\w.{},-]+$/.test(word) ? withBraces([], word) : [word])));

/**
 * The line up to a backslash that continues it, if one does. As in bash, one in a comment or an escaped one does not.
 * Unlike bash, spaces and a comment may follow it, as they do in Spark's own manual. `before` is its earlier lines.
 */
export function continuedPart(line: string, before = ""): string | undefined {
  if (line.length > MAX_LINE || !line.includes("\\")) return undefined;
  for (const { 0: mark, 1: end, index } of line.matchAll(/(\\(?:\s*$|\s{2,}#|\s# ))|\\.|'[^']*'|"[^"]*"|#/gs)) {
    if (end !== undefined) return line.slice(0, index);
    if (mark !== "#") continue;
    const isInWord = /\S/.test(line.charAt(index - 1));
    if (!isInWord || !hasHashesInWords(before + line)) return undefined;
  }
  return undefined;
}

export function checkLength(line: string): void {
  if (line.length > MAX_LINE) throw usageError(`A line can have at most ${MAX_LINE} characters.`);
}

function patternsOf(line: string, filler: Filler | undefined): Pattern[] {
  checkLength(line);
  const fill = filler && line.includes("${") ? fillerOf(line, filler) : undefined;
  const patterns: Pattern[] = [];
  let current: Pattern | undefined;
  let marks = 0;
  const pieces = hasHashesInWords(line) ? PIECE_AS_IN_BASH : PIECE;
  for (let at = 0; at < line.length; at = pieces.lastIndex) {
    pieces.lastIndex = at;
    const [piece, space, comment, single, double, escaped, bare] = pieces.exec(line) ?? [];
    if (piece === undefined) throw unreadable(line.slice(at));
    if (space ?? comment) {
      [current, marks] = [undefined, 0];
      continue;
    }
    if (current === undefined) checkCount(patterns.push((current = [])));
    if (bare === undefined && ++marks > MAX_QUOTES) throw tooManyQuotes();
    if (bare !== undefined) appendBare(current, bare, fill);
    else if (double !== undefined) appendDoubleQuoted(current, double, fill);
    else append(current, single ?? escaped ?? "");
  }
  return patterns;
}

/** The value of a variable, for a word that has come as far as `before`. */
type Fill = (name: string, before: string) => string;

/** A pasted submission has its shell's variables, mostly in words that mean nothing here. */
function fillerOf(line: string, filler: Filler): Fill {
  const isPasted = innermostCommand(line)?.dialect !== undefined;
  return (name, before) => (isPasted && !filler.has(name) ? `\${${name}}` : filler.valueOf(name, before));
}

const VARIABLE = /\$\{([A-Za-z_]\w*)\}/g;
const ESCAPE_OR_VARIABLE = new RegExp(`\\\\(["\\\\$\`])|${VARIABLE.source}`, "g");

const textOf = (pattern: Pattern): string => pattern.map((part) => (typeof part === "string" ? part : "{}")).join("");

function appendDoubleQuoted(pattern: Pattern, text: string, fill: Fill | undefined): void {
  const replace = (written: string, escaped: string | undefined, name: string, at: number): string =>
    escaped ?? fill?.(name, at > 0 ? text.slice(0, at) : textOf(pattern)) ?? written;
  append(pattern, text.replace(ESCAPE_OR_VARIABLE, replace));
}

/** A value of letters and digits may be part of a range, as in e{1..${N}}. Any other is kept out of braces' way. */
function appendBare(pattern: Pattern, text: string, fill: Fill | undefined): void {
  let [pending, end] = ["", 0];
  for (const { 0: written, 1: name, index } of fill ? text.matchAll(VARIABLE) : []) {
    pending += text.slice(end, index);
    end = index + written.length;
    const value = fill?.(name as string, pending || textOf(pattern)) ?? written;
    if (/^\w{1,100}$/.test(value)) pending += value;
    else {
      append(withBraces(pattern, pending), value);
      pending = "";
    }
  }
  withBraces(pattern, pending + text.slice(end));
}

const tooManyQuotes = (): BlockctlError => usageError(`A word can have at most ${MAX_QUOTES} quotes and escapes.`);

function unreadable(rest: string): BlockctlError {
  if (rest === "\\") return usageError("The line ends in a backslash, and no line follows.", rest);
  if (rest.startsWith('"') && rest.split("\\", MAX_QUOTES + 2).length > MAX_QUOTES + 1) return tooManyQuotes();
  return usageError(`This ${rest[0]} is never closed.`, rest);
}

/** Text is joined to the text before it, so that it is not added to a million words a piece at a time. */
function append(pattern: Pattern, text: string): Pattern {
  pattern.push(typeof pattern.at(-1) === "string" ? (pattern.pop() as string) + text : text);
  return pattern;
}

function withBraces(pattern: Pattern, text: string): Pattern {
  if (!text.includes("{")) return append(pattern, text);
  if (text.length > 1000) throw usageError("A word with braces can have at most 1000 characters.", text);
  let rest = text;
  for (let match; (match = BRACES.exec(rest)); rest = rest.slice(match.index + match[0].length)) {
    const choice = choiceOf(match);
    append(pattern, rest.slice(0, match.index));
    if (choice.count === 1) append(pattern, choice.values().join(""));
    else pattern.push(choice);
  }
  return append(pattern, rest);
}

function choiceOf([braces, first = "", last = "", step, firstLetter, lastLetter, list]: RegExpExecArray): Choice {
  if (list !== undefined) {
    const items = list.split(",");
    return { count: items.length, width: Math.max(...items.map(({ length }) => length)), values: () => items };
  }
  const [from, to] =
    firstLetter && lastLetter ? [firstLetter.charCodeAt(0), lastLetter.charCodeAt(0)] : [Number(first), Number(last)];
  const stride = Number(step) || 1;
  if (![from, to, stride].every(Number.isSafeInteger))
    throw usageError("A number in this range is too large to count with.", braces);
  const count = Math.floor(Math.abs(to - from) / stride) + 1;
  const width = Math.max(1, first.length, last.length);
  const padded = /^-?0\d/.test(first) || /^-?0\d/.test(last) ? width : 0;
  const spell = (value: number): string => {
    if (firstLetter) return String.fromCharCode(value);
    return value < 0 ? `-${String(-value).padStart(padded - 1, "0")}` : String(value).padStart(padded, "0");
  };
  const values = (): string[] =>
    Array.from({ length: count }, (_, index) => spell(from + index * stride * (to < from ? -1 : 1)));
  return { count, width, values };
}

function checkCount(words: number): void {
  // A million ids leave room for their command and its flags.
  if (words > MAX_WORDS + 100) throw usageError(`A line can expand to at most ${MAX_WORDS} words.`);
}

function extentOf(patterns: readonly Pattern[]): Extent {
  const extent = { words: 0, characters: 0 };
  for (const pattern of patterns) {
    let [count, width] = [1, 0];
    for (const part of pattern) {
      width += typeof part === "string" ? part.length : part.width;
      if (typeof part !== "string") count *= part.count;
    }
    extent.words += count;
    extent.characters += count * width;
  }
  checkCount(extent.words);
  if (extent.characters > MAX_EXPANDED) throw usageError(`A line can expand to at most ${MAX_EXPANDED} characters.`);
  return extent;
}

function expandAll(patterns: readonly Pattern[]): string[] {
  extentOf(patterns);
  const all: string[] = [];
  for (const pattern of patterns) {
    let words = [""];
    for (const part of pattern) {
      const tails = typeof part === "string" ? [part] : part.values();
      const heads = words;
      words = [];
      for (const head of heads) for (const tail of tails) words.push(head + tail);
    }
    for (const word of words) all.push(word);
  }
  return all;
}

const quote = (word: string): string => (PLAIN_WORD.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** The reverse of splitWords. A run such as e1 e2 e3 e4, which a shell made of a range, becomes the range again. */
export function joinWords(words: readonly string[]): string {
  const parts: string[] = [];
  for (let at = 0; at < words.length; ) {
    const word = words[at] as string;
    const { text, length } = rangeAt(words, at) ?? { text: quote(word), length: 1 };
    parts.push(text);
    at += length;
  }
  return parts.join(" ");
}

const SHORTEST_RANGE = 4;

function rangeAt(words: readonly string[], at: number): { text: string; length: number } | undefined {
  const word = words[at] as string;
  if (at + SHORTEST_RANGE > words.length || !/^[\w.-]{1,200}$/.test(word)) return undefined;
  for (const { 0: digits, index } of word.matchAll(/0|[1-9]\d{0,8}/g)) {
    const [prefix, first, suffix] = [word.slice(0, index), Number(digits), word.slice(index + digits.length)];
    let length = 1;
    while (words[at + length] === `${prefix}${first + length}${suffix}`) length++;
    if (length >= SHORTEST_RANGE) return { text: `${prefix}{${first}..${first + length - 1}}${suffix}`, length };
  }
  return undefined;
}

export const isQuit = (words: readonly string[]): boolean =>
  words.length === 1 && (words[0] === "quit" || words[0] === "exit");

/** A line can list a million blocks, which no note or event should repeat. */
export const shortened = (line: string): string => (line.length > 200 ? `${line.slice(0, 200)}…` : line);
