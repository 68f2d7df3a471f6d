// Splits a line into words as bash would, so that a line means the same in a shell, at the prompt and in a script.
import { usageError } from "../protocol/errors.ts";

export const MAX_LINE = 16 * 1024 * 1024;
export const MAX_WORDS = 1_000_000;

const PLAIN_LINE = /^[\w./:@+=,*?!<>%-]+(?: [\w./:@+=,*?!<>%-]+){0,40}$/;
const PLAIN_WORD = /^[\p{L}\p{M}\p{N}_./:@+=,%!-]+$/u;
const PIECE = /(\s+)|(#[^]*)|'([^']*)'|"([^"\\]*(?:\\[^][^"\\]*)*)"|\\([^])|([^\s#'"\\]+)/y;
const BRACES = /\{(?:(-?\d+)\.\.(-?\d+)(?:\.\.-?(\d+))?|([a-z])\.\.([a-z])|([^{},]*(?:,[^{},]*)+))\}/i;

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

export function splitWords(line: string): string[] {
  if (line.length > MAX_LINE) throw usageError(`A line can have at most ${MAX_LINE} characters.`);
  const words: string[] = [];
  let current: string[] | undefined;
  const flush = (): void => {
    for (const word of current ?? []) words.push(word);
    current = undefined;
  };
  for (let at = 0; at < line.length; at = PIECE.lastIndex) {
    PIECE.lastIndex = at;
    const [piece, space, comment, single, double, escaped, bare] = PIECE.exec(line) ?? [];
    if (piece === undefined)
      throw usageError(
        line[at] === "\\" ? "The line ends in a backslash, and no line follows." : `This ${line[at]} is never closed.`,
        line.slice(at),
      );
    if (space ?? comment) flush();
    else
      current = product(
        current ?? [""],
        bare === undefined ? [single ?? escaped ?? double?.replace(/\\(["\\$`])/g, "$1") ?? ""] : expand(bare),
        words.length,
      );
  }
  flush();
  return words;
}

function product(heads: readonly string[], tails: readonly string[], wordsSoFar: number): string[] {
  checkCount(wordsSoFar + heads.length * tails.length);
  return heads.flatMap((head) => tails.map((tail) => head + tail));
}

function checkCount(words: number): void {
  if (words > MAX_WORDS + 100) throw usageError(`A line can expand to at most ${MAX_WORDS} words.`);
}

/** Bash's brace expansion, without nesting: e{1..3}, e{01..10}, e{0..8..2}, h{a..c}, e{1,4}. */
export function expand(word: string): string[] {
  let words = [""];
  let rest = word;
  if (word.length > 1000 && word.includes("{"))
    throw usageError("A word with braces can have at most 1000 characters.", word);
  for (let match; (match = BRACES.exec(rest)); rest = rest.slice(match.index + match[0].length)) {
    const prefix = rest.slice(0, match.index);
    words = product(
      words,
      alternatives(match).map((each) => prefix + each),
      0,
    );
  }
  return rest === "" ? words : words.map((each) => each + rest);
}

function alternatives([, first, last, step, firstLetter, lastLetter, list]: RegExpExecArray): string[] {
  if (list !== undefined) return list.split(",");
  const [from, to] =
    firstLetter && lastLetter ? [firstLetter.charCodeAt(0), lastLetter.charCodeAt(0)] : [Number(first), Number(last)];
  const stride = Number(step) || 1;
  const length = Math.floor(Math.abs(to - from) / stride) + 1;
  checkCount(length);
  const width = [first, last].some((end) => /^0\d/.test(end ?? ""))
    ? Math.max(first?.length ?? 0, last?.length ?? 0)
    : 0;
  const values = Array.from({ length }, (_, index) => from + index * stride * (to < from ? -1 : 1));
  return values.map((value) => (firstLetter ? String.fromCharCode(value) : String(value).padStart(width, "0")));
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
