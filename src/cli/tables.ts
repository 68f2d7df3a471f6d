import CliTable from "cli-table3";
import stringWidth from "string-width";
import type { Format } from "../commands/define/command.ts";
import { getOrInsert } from "../support/maps.ts";
import { printable } from "../support/text.ts";
import { type Change, rowsWithin, type Table } from "../views/output.ts";
import { changeOf, terminalCells } from "./cells.ts";
import type { Sink } from "./stream.ts";

/** A table beyond these is for a pager or grep, where borders only get in the way. */
const MOST_BORDERED_ROWS = 200;
const MOST_BORDERED_WIDTH = 400;

interface Column {
  /** The first line of a header that takes two. */
  readonly above?: string;
  readonly header: string;
  readonly right: boolean;
  readonly cells: string[];
  readonly width: number;
  /** Whether every cell is SIMPLE, which spares a long table from measuring each. */
  readonly simple: boolean;
}

/** Text that is safe as it is, and takes one column for each character: ASCII and the bars. */
const SIMPLE = /^[ -~·…█-▏]*$/;

const widthOf = (text: string, simple: boolean): number => (simple ? text.length : stringWidth(text));

const widest = (cells: readonly string[], simple: boolean): number =>
  cells.reduce((most, cell) => Math.max(most, widthOf(cell, simple)), 0);

function aligned({ width, right, simple }: Column, text: string): string {
  const length = width + text.length - widthOf(text, simple);
  return right ? text.padStart(length) : text.padEnd(length);
}

/** With borders if it fits, and otherwise as one block for each record. An id is never cut. `dense` saves the rule under the header. */
export function drawTable(table: Table, sink: Sink, format: Format, limit = Infinity, dense = false): void {
  const { rows, more } = rowsWithin(table, limit);
  const layOut = (narrow: boolean): Column[] =>
    table.columns.flatMap(({ header, right = false, wide, spare }, index): Column[] => {
      if ((wide && format !== "wide") || (narrow && spare)) return [];
      const given = terminalCells(table, index, rows.length);
      const simple = given.every((cell, row) => cell === given[row - 1] || SIMPLE.test(cell));
      const cells = simple ? given : given.map((cell) => printable(cell).replace(/[\n\t]/g, " "));
      return [{ header, right, cells, simple, width: Math.max(widest(cells, simple), header.length) }];
    });
  const fits = (shown: readonly Column[]): boolean =>
    shown.reduce((sum, column) => sum + column.width + 2, -2) <= sink.columns;
  const full = layOut(false);
  const columns = format !== "table" || fits(full.map(stacked)) ? full : layOut(true);
  const width = columns.reduce((sum, column) => sum + column.width, 0);
  const bordered =
    format !== "plain" &&
    rows.length <= MOST_BORDERED_ROWS &&
    width + 3 * columns.length + 1 <= Math.min(sink.columns, MOST_BORDERED_WIDTH);
  if (bordered) withBorders(columns, rows.map(changeOf), sink, dense);
  else if (format === "plain" || fits(columns)) padded(columns, rows.length, sink);
  else if (fits(columns.map(stacked))) padded(columns.map(stacked), rows.length, sink);
  else asRecords(full, rows.length, sink);
  if (more) sink.line(sink.paint.dim(more));
}

/** Puts a header that is wider than its cells on two lines. */
function stacked(column: Column): Column {
  const at = column.header.lastIndexOf(" ");
  if (at < 0 || column.header.length < column.width) return column;
  const cellWidth = widest(column.cells, column.simple);
  if (cellWidth === column.width) return column;
  const [above, header] = [column.header.slice(0, at), column.header.slice(at + 1)];
  return { ...column, above, header, width: Math.max(cellWidth, above.length, header.length) };
}

const COLORS = { added: "green", removed: "red", changed: "yellow" } as const;

const MOST_FRAMES = 1000;
const frames = new Map<string, string[]>();

/** The lines of a table with no rows. cli-table3 takes 30 µs a cell, and a script shows the same shapes at every step. */
function frameOf(columns: readonly Column[]): string[] {
  const head = columns.map((column) => aligned(column, column.header));
  const key = head.join("\n");
  if (frames.size >= MOST_FRAMES) frames.clear();
  return getOrInsert(frames, key, () => {
    const drawn = new CliTable({ head, style: { head: [], border: [], compact: true } });
    drawn.push(head);
    return drawn.toString().split("\n").toSpliced(3, 1);
  });
}

function withBorders(
  columns: readonly Column[],
  changes: readonly (Change | null)[],
  sink: Sink,
  dense: boolean,
): void {
  const { paint } = sink;
  const [top = "", , rule = "", bottom = ""] = frameOf(columns);
  const side = paint.dim("│");
  const line = (cells: readonly string[], style: (text: string) => string): void =>
    sink.line(
      `${side}${columns.map((column, at) => style(` ${aligned(column, cells[at] as string)} `)).join(side)}${side}`,
    );
  sink.line(paint.dim(top));
  line(
    columns.map(({ header }) => header),
    paint.bold,
  );
  if (!dense) sink.line(paint.dim(rule));
  for (const [row, change] of changes.entries()) {
    const cells = columns.map((column) => column.cells[row] as string);
    line(cells, change === null ? String : paint[COLORS[change]]);
  }
  sink.line(paint.dim(bottom));
}

function padded(columns: readonly Column[], rows: number, sink: Sink): void {
  const line = (cellOf: (column: Column) => string): string =>
    columns
      .map((column) => aligned(column, cellOf(column)))
      .join("  ")
      .trimEnd();
  if (columns.some(({ above }) => above)) sink.line(sink.paint.bold(line(({ above = "" }) => above)));
  sink.line(sink.paint.bold(line(({ header }) => header)));
  for (let row = 0; row < rows; row++) sink.line(line(({ cells }) => cells[row] as string));
}

function asRecords(columns: readonly Column[], rows: number, sink: Sink): void {
  const width = Math.max(...columns.map(({ header }) => header.length));
  for (let row = 0; row < rows; row++) {
    for (const { header, cells } of columns)
      if (cells[row]) sink.line(wrap(`${header.padEnd(width)}  ${cells[row]?.trim()}`, sink.columns, width + 2));
    sink.line("");
  }
}

/** Breaks a long line between words. Its continuations are indented to where its last column starts. */
export function wrap(line: string, columns: number, indent?: number): string {
  if (line.length <= columns || line.length > 10_000 || /[\n│]/.test(line)) return line;
  const hang = indent ?? /^.*\S {2,}|^ */.exec(line.slice(0, columns / 2))?.[0].length ?? 0;
  const room = Math.max(10, columns - hang);
  // The first piece keeps any spaces before it, since it goes on the same line.
  const pieces =
    line.slice(hang).match(new RegExp(`(?:^.|\\S)(?:.{0,${room - 2}}\\S)?(?= |$)|(?:^ +)?\\S+`, "g")) ?? [];
  return line.slice(0, hang) + pieces.join(`\n${" ".repeat(hang)}`);
}
