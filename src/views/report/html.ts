import { levelName } from "../../protocol/storage-level.ts";
import { count, printable } from "../../support/text.ts";
import { formatSize } from "../../support/units.ts";
import { type Cell, cellText, isHint, type Output, type Table } from "../output.ts";

/** Markup that we wrote. Anything else that goes into a template is escaped. */
export class Html {
  constructor(readonly markup: string) {}
}

type Part = Html | string | number | readonly Part[];

function render(part: Part): string {
  if (part instanceof Html) return part.markup;
  if (typeof part === "object") return part.map(render).join("");
  return printable(String(part)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

export const html = (strings: TemplateStringsArray, ...parts: Part[]): Html =>
  new Html(strings.reduce((markup, text, index) => markup + render(parts[index - 1] ?? "") + text));

export const NOTHING = html``;

export const INFERRED = html` <span class="badge">inferred from tasks</span>`;

export const section = (id: string, title: Html | string, body: Html): Html =>
  html`<section id="${id}"><h2>${title}</h2>${body}</section>`;

export const paragraphs = (lines: readonly string[], kind = ""): Html[] =>
  lines.map((line) => html`<p class="${kind}">${line}</p>`);

/** Data for the page's script. With no `<` in it, nothing in a name can end the element. */
export function jsonScript(id: string, data: object): Html {
  const json = JSON.stringify(data, (_, value: unknown) => (typeof value === "string" ? printable(value) : value));
  return html`<script type="application/json" id="${id}">${new Html(json.replaceAll("<", "\\u003c"))}</script>`;
}

const MOST_ROWS = 12;

/** A page has no prompt, so it leaves hints out. */
export function htmlOutput(output: Output): Html {
  if (typeof output === "string") return html`<p>${output}</p>`;
  return isHint(output) ? NOTHING : htmlTable(output);
}

/** Levels go by their short names, for a phone's sake. */
const textOf = (cell: Cell = null): string =>
  typeof cell === "object" && cell !== null && "level" in cell ? levelName(cell.level) : cellText(cell);

const isNothing = (cell: Cell = null): boolean => ["", "0", formatSize(0)].includes(textOf(cell));

/** A column of figures that are all zero is left out. */
export function htmlTable({ columns, rows }: Table): Html {
  if (rows.length === 0) return NOTHING;
  const shown = [...columns.entries()].filter(
    ([index, { wide, right }]) => !wide && (index === 0 || !right || !rows.every((row) => isNothing(row[index]))),
  );
  const cells = (tag: "th" | "td", values: readonly Cell[]): Html[] =>
    shown.map(([index, { right }]) => html`<${tag}${right ? html` class="n"` : ""}>${textOf(values[index])}</${tag}>`);
  const more =
    rows.length > MOST_ROWS ? html`<p class="note">… and ${count(rows.length - MOST_ROWS, "more row")}.</p>` : "";
  return html`<div class="scroll"><table><tr>${cells(
    "th",
    columns.map(({ header }) => header),
  )}</tr>${rows.slice(0, MOST_ROWS).map((row) => html`<tr>${cells("td", row)}</tr>`)}</table></div>${more}`;
}
