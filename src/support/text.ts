import { distance } from "fastest-levenshtein";

/** The candidate that `word` is most likely a typo of. */
export function closest(
  word: string,
  candidates: Iterable<string>,
  // With as many edits as it has letters, any word would do.
  maxEdits = Math.min(word.length - 1, Math.max(2, Math.floor(word.length / 3))),
): string | undefined {
  if (word.length > 200) return undefined;
  let best: string | undefined;
  let bestEdits = maxEdits + 1;
  for (const candidate of candidates) {
    const edits = distance(word.toLowerCase(), candidate.toLowerCase());
    if (edits < bestEdits) [best, bestEdits] = [candidate, edits];
  }
  return best;
}

/** A sentence to append to an error, or nothing when no candidate is close. */
export function didYouMean(word: string, candidates: Iterable<string>): string {
  const all = [...candidates];
  const longer = word.length > 2 ? all.find((each) => each.startsWith(word)) : undefined;
  const guess = closest(word, all, 1) ?? longer ?? closest(word, all);
  return guess === undefined ? "" : ` Did you mean ${guess}?`;
}

export const quoted = (text: string): string => `"${text.length > 60 ? `${text.slice(0, 60)}…` : text}"`;

export const count = (n: number, noun: string, plural = `${noun}s`): string => `${n} ${n === 1 ? noun : plural}`;

/** Joins the first few items and counts the rest. */
export function some(items: readonly string[], most = 6, total = items.length): string {
  const shown = items.slice(0, most);
  return total > shown.length ? `${shown.join(", ")} and ${total - shown.length} more` : shown.join(", ");
}

/** Java's order of strings, which Spark uses wherever it sorts by id. */
export const compareText = (a: string, b: string): number => (a < b ? -1 : a > b ? 1 : 0);

export const isDigit = (code: number): boolean => code >= 48 && code <= 57;

/** Puts rdd_0_2 before rdd_0_10. Intl.Collator would be slower, and its order depends on the machine. */
export function compareNatural(a: string, b: string): number {
  let at = 0;
  while (at < a.length && a.charCodeAt(at) === b.charCodeAt(at)) at++;
  let end = at;
  while (isDigit(a.charCodeAt(end)) && isDigit(b.charCodeAt(end))) end++;
  const inNumber = end > at || isDigit(a.charCodeAt(at - 1));
  const longer = inNumber ? Number(isDigit(a.charCodeAt(end))) - Number(isDigit(b.charCodeAt(end))) : 0;
  return longer || compareText(a, b);
}

/** Matches whole names; `*` stands for any run of characters and `?` for one. */
export function globMatcher(glob: string): (name: string) => boolean {
  const escaped = glob.replace(/[^\w*?]/g, "\\$&");
  const pattern = new RegExp(`^${escaped.replace(/\*+/g, ".*").replaceAll("?", ".")}$`);
  return (name) => pattern.test(name);
}

/** Control characters and direction overrides in users' text must not act on a terminal or a page. */
// oxlint-disable-next-line no-control-regex
const UNPRINTABLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;

export const printable = (text: string): string =>
  text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
