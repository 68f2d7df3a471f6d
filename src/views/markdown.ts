// Any command's output as Markdown, for a ticket. Nothing in a name can become markup, a link or a mention.

import { printable } from "../support/text.ts";
import { cellText, isHint, type Output, rowsWithin, type Table } from "./output.ts";

/** An underscore within a word marks nothing, and block ids are full of them. */
const MARKUP = /[\\`*[\]<>|~&$]|(?<![a-z\d])_|_(?![a-z\d])|:(?=\/\/|\w+:)|(?<=www)\./gi;

const BLOCK_MARKER = /^([#+=-])|^(\d+)([.)])(?= |$)/;

/** Trackers find mentions and references even when they are escaped, but not across a word joiner. */
const MENTION = /[@#](?=\w)/g;

const escaped = (text: string): string =>
  printable(text)
    .replace(/\s+/g, " ")
    .trim()
    .replace(MARKUP, "\\$&")
    .replace(MENTION, "$&&NoBreak;")
    .replace(BLOCK_MARKER, (_, mark?: string, number = "", stop?: string) => `${number}\\${mark ?? stop}`);

/** Its meaning is in where its characters stand. */
const isDrawn = (line: string): boolean => /[─-╿\n]|\S {2,}\S/.test(line);

export function fenced(lines: readonly string[]): string {
  const text = lines.map(printable).join("\n");
  const fence = "`".repeat(Math.max(3, ...(text.match(/`+/g) ?? []).map(({ length }) => length + 1)));
  return `${fence}text\n${text}\n${fence}`;
}

/** An indented line is a detail of the one before. */
function prose(lines: readonly string[]): string[] {
  if (lines.some(isDrawn)) return [fenced(lines)];
  const blocks: string[] = [];
  for (const [at, line] of lines.entries()) {
    if (!line.startsWith(" ")) blocks.push(escaped(line));
    else blocks.push(`${lines[at - 1]?.startsWith(" ") ? `${blocks.pop()}\n` : ""}- ${escaped(line)}`);
  }
  return blocks.filter((block) => block !== "");
}

function pipeTable(table: Table, limit: number): string[] {
  if (table.rows.length === 0) return table.empty ? [escaped(table.empty)] : [];
  const shown = table.columns.flatMap((column, index) => (column.wide ? [] : { ...column, index }));
  const { rows, more } = rowsWithin(table, limit);
  const lines = [
    shown.map(({ header }) => escaped(header)),
    shown.map(({ right }) => (right ? "--:" : "---")),
    ...rows.map((row) => shown.map(({ index }) => escaped(cellText(row[index] ?? null)))),
  ];
  const text = lines.map((cells) => `| ${cells.join(" | ")} |`).join("\n");
  return more ? [text, more] : [text];
}

/** Blocks, which need a blank line after each. */
export function markdownOf(outputs: readonly Output[], limit = Infinity): string[] {
  const blocks: string[] = [];
  let lines: string[] = [];
  for (const output of outputs) {
    if (typeof output === "string" || isHint(output)) lines.push(typeof output === "string" ? output : output.hint);
    else {
      blocks.push(...prose(lines), ...pipeTable(output, limit));
      lines = [];
    }
  }
  return [...blocks, ...prose(lines)];
}
