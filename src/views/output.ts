// What views make: lines, hints and tables, with no colour, borders or markup yet.
import { levelName, type StorageLevel } from "../protocol/storage-level.ts";
import { count } from "../support/text.ts";
import { formatDuration, formatSize } from "../support/units.ts";

export type Output = string | Hint | Table;

/** Advice on what to type next. It is about the real cluster, so what-if leaves it out. */
export interface Hint {
  readonly hint: string;
}

export interface Table {
  readonly columns: readonly Column[];
  readonly rows: readonly (readonly Cell[])[];
  /** What to say in place of a table with no rows. */
  readonly empty?: string;
  /** Show at most this many of the rows. */
  readonly limit?: number;
  /** Rows that were left out. */
  readonly omitted?: number;
}

export interface Column {
  readonly header: string;
  readonly right?: true;
  /** Shown only under `-o wide`. */
  readonly wide?: true;
  /** A narrow screen may drop it. */
  readonly spare?: true;
}

export type Change = "added" | "removed" | "changed";

/** A cell keeps its value, and the terminal and the report each format it. Within one, null is an unknown figure. */
export type Cell =
  | string
  | number
  | null
  /** `really` is the store's figure, beside the driver's. */
  | { readonly bytes: number | null; readonly really?: number | null }
  | { readonly ms: number | null }
  /** Bytes. */
  | { readonly used: number | null; readonly of: number }
  /** `most` is the largest that it is compared with, and `label` stands in place of the figure. */
  | { readonly count: number; readonly most: number; readonly label?: string }
  | { readonly level: StorageLevel }
  | { readonly name: string; readonly change: Change | null };

export const isHint = (output: Output): output is Hint => typeof output === "object" && "hint" in output;

export interface ColumnOf<Row> extends Column {
  readonly cell: (row: Row) => Cell | undefined;
}

export const left = <Row>(header: string, cell: (row: Row) => Cell | undefined): ColumnOf<Row> => ({ header, cell });

export const right = <Row>(header: string, cell: (row: Row) => Cell | undefined): ColumnOf<Row> => ({
  header,
  cell,
  right: true,
});

export const bytes = <Row>(header: string, size: (row: Row) => number | null): ColumnOf<Row> =>
  right(header, (row) => ({ bytes: size(row) }));

export const millis = <Row>(header: string, time: (row: Row) => number | null): ColumnOf<Row> =>
  right(header, (row) => ({ ms: time(row) }));

export const wide = <Row>(column: ColumnOf<Row>): ColumnOf<Row> => ({ ...column, wide: true });

export const wideIf = <Row>(dull: boolean, column: ColumnOf<Row>): ColumnOf<Row> => (dull ? wide(column) : column);

export const spare = <Row>(column: ColumnOf<Row>): ColumnOf<Row> => ({ ...column, spare: true });

/** For the lines and columns that only some results have. */
export const onlyIf = <Item>(wanted: boolean, item: Item): Item[] => (wanted ? [item] : []);

export function table<Row>(rows: readonly Row[], columns: readonly ColumnOf<Row>[], empty?: string): Table {
  return { columns, rows: rows.map((row) => columns.map(({ cell }) => cell(row) ?? null)), empty };
}

/** The rows within the table's own limit and the user's, and a line for any that are left out. */
export function rowsWithin(whole: Table, limit = Infinity): { rows: Table["rows"]; more: string | undefined } {
  const rows = whole.rows.slice(0, Math.min(limit, whole.limit ?? Infinity));
  const omitted = (whole.omitted ?? 0) + whole.rows.length - rows.length;
  return { rows, more: omitted > 0 ? `… and ${count(omitted, "more row")}` : undefined };
}

/** Null is a figure that nobody recorded, which must never read as 0. */
export const sizeText = (size: number | null): string => (size === null ? "unknown" : formatSize(size));

export const shortened = (text: string, most: number): string =>
  text.length > most ? `${text.slice(0, most - 1)}…` : text;

/** A cell's value in words and figures, with nothing drawn. */
export function cellText(cell: Cell): string {
  if (cell === null) return "";
  if (typeof cell !== "object") return String(cell);
  if ("bytes" in cell) {
    const agreed = cell.really === undefined || cell.really === cell.bytes;
    return agreed ? sizeText(cell.bytes) : `${sizeText(cell.bytes)} (really ${sizeText(cell.really)})`;
  }
  if ("level" in cell) return levelName(cell.level);
  if ("ms" in cell) return cell.ms === null ? "unknown" : formatDuration(cell.ms);
  if ("used" in cell) return `${sizeText(cell.used)} / ${formatSize(cell.of)}`;
  return "count" in cell ? (cell.label ?? String(cell.count)) : cell.name;
}
