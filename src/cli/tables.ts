import CliTable from "cli-table3";
import type { Format, Table } from "../commands/command.ts";
import { count, printable } from "../protocol/text.ts";
import { type Sink } from "./stream.ts";

/** Beyond these, borders cost more time than they are worth: cli-table3 is quadratic in rows and in a cell's length. */
const MOST_BORDERED_ROWS = 200;
const MOST_BORDERED_WIDTH = 400;

interface Column {
  /** The first line of a header that takes two. */
  readonly above?: string;
  readonly header: string;
  readonly right: boolean;
  readonly cells: string[];
  readonly width: number;
}

/** With borders if it fits, and otherwise as one block for each record. An id is never cut. */
export function drawTable(table: Table, sink: Sink, format: Format, limit = Infinity): void {
  const rows = table.rows.length > limit ? table.rows.slice(0, limit) : table.rows;
  const columns = table.columns.flatMap(({ header, right = false, wide }, index): Column[] => {
    if (wide && format !== "wide") return [];
    const cells = rows.map((row) => printable(row[index] ?? "").replace(/[\n\t]/g, " "));
    return [{ header, right, cells, width: cells.reduce((most, cell) => Math.max(most, cell.length), header.length) }];
  });
  const width = columns.reduce((sum, column) => sum + column.width, 0);
  const bordered =
    format !== "plain" &&
    rows.length <= MOST_BORDERED_ROWS &&
    width + 3 * columns.length + 1 <= Math.min(sink.columns, MOST_BORDERED_WIDTH);
  const fits = (shown: readonly Column[]): boolean =>
    shown.reduce((sum, column) => sum + column.width + 2, -2) <= sink.columns;
  if (bordered) withBorders(columns, rows.length, sink);
  else if (format === "plain" || fits(columns)) padded(columns, rows.length, sink);
  else if (fits(columns.map(stacked))) padded(columns.map(stacked), rows.length, sink);
  else asRecords(columns, rows.length, sink);
  const omitted = (table.omitted ?? 0) + table.rows.length - rows.length;
  if (omitted > 0) sink.line(sink.paint.dim(`… and ${count(omitted, "more row")}`));
}

/** Puts a header that is wider than its cells on two lines. */
function stacked(column: Column): Column {
  const cellWidth = column.cells.reduce((most, cell) => Math.max(most, cell.length), 0);
  const at = column.header.lastIndexOf(" ");
  if (at < 0 || cellWidth === column.width) return column;
  const [above, header] = [column.header.slice(0, at), column.header.slice(at + 1)];
  return { ...column, above, header, width: Math.max(cellWidth, above.length, header.length) };
}

const MARKS = { "+": "green", "-": "red", "~": "yellow" } as const;

function withBorders(columns: readonly Column[], rows: number, sink: Sink): void {
  const { paint } = sink;
  const drawn = new CliTable({
    head: columns.map(({ header }) => header),
    colAligns: columns.map(({ right }) => (right ? "right" : "left")),
    style: { head: [], border: [], compact: true },
  });
  for (let row = 0; row < rows; row++) drawn.push(columns.map(({ cells }) => cells[row]));
  if (paint.level === 0) return sink.line(drawn.toString());
  for (const [index, line] of drawn.toString().split("\n").entries()) {
    const color = line[3] === " " ? MARKS[line[2] as keyof typeof MARKS] : undefined;
    const style = index === 1 ? paint.bold : color ? paint[color] : String;
    sink.line(
      line.replace(/([│┌├└].*?(?:[┐┤┘]|(?= )|$))|[^│]+/g, (part, border) => (border ? paint.dim(part) : style(part))),
    );
  }
}

function padded(columns: readonly Column[], rows: number, sink: Sink): void {
  const line = (cellOf: (column: Column) => string): string =>
    columns
      .map((column) => (column.right ? cellOf(column).padStart(column.width) : cellOf(column).padEnd(column.width)))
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
