// Reads the expressions in the line that Spark prints for a node of a plan.

/** Splits at a separator that is outside all brackets. */
export function splitOutside(text: string, separator: string): string[] {
  const parts: string[] = [];
  let [depth, from] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const character = text[at];
    if (character === "(" || character === "[") depth++;
    else if (character === ")" || character === "]") depth--;
    else if (depth === 0 && character === separator[0] && text.startsWith(separator, at)) {
      parts.push(text.slice(from, at));
      from = at + separator.length;
    }
  }
  return [...parts, text.slice(from)].map((part) => part.trim()).filter((part) => part !== "");
}

/** The items of `[a, b]`. */
export const itemsOf = (list = ""): string[] => splitOutside(list.slice(1, -1), ",");

const MOST_CONDITIONS = 200;

/** The terms of `((a AND b) AND c)`. */
export function conjunctsOf(condition: string): string[] {
  const [waiting, found]: [string[], string[]] = [[condition], []];
  for (const text of waiting) {
    const isCompound = waiting.length < MOST_CONDITIONS && text.startsWith("(") && text.endsWith(")");
    const terms = isCompound ? splitOutside(text.slice(1, -1), " AND ") : [];
    if (terms.length > 1) waiting.push(...terms);
    else found.push(text);
  }
  return found;
}

/** Spark numbers every column, as in `amount#12L`. */
export const COLUMN_ID = /#\d+L?/g;

export const columnIdsIn = (text: string): string[] => text.match(COLUMN_ID) ?? [];

/** The column and the expression of `expression AS name#12`. */
export function aliasIn(item: string): { id: string; expression: string } | undefined {
  const at = item.lastIndexOf(" AS ");
  const id = at < 0 ? undefined : columnIdsIn(item.slice(at)).at(-1);
  return id === undefined ? undefined : { id, expression: item.slice(0, at) };
}
