import { formatSize } from "../support/units.ts";

export interface Column {
  readonly header: string;
  readonly right?: true;
  /** Shown only under `-o wide`. */
  readonly wide?: true;
  /** What a narrow screen may do to it: leave it out, or shorten each cell. */
  readonly tight?: "drop" | ((cell: string) => string);
}

export interface Table {
  readonly columns: readonly Column[];
  readonly rows: readonly (readonly string[])[];
  /** What to say in place of a table with no rows. */
  readonly empty?: string;
  /** Rows that were left out. */
  readonly omitted?: number;
}

/** A result as people read it: lines and tables, with no colour or borders yet. */
export type Output = string | Table;

type Cell = string | number | boolean | null | undefined;

export interface ColumnOf<Row> extends Column {
  readonly cell: (row: Row) => Cell;
}

export const left = <Row>(header: string, cell: (row: Row) => Cell): ColumnOf<Row> => ({ header, cell });

export const right = <Row>(header: string, cell: (row: Row) => Cell): ColumnOf<Row> => ({ header, cell, right: true });

/** Null is a figure that nobody recorded, which must never read as 0. */
export const sizeText = (size: number | null): string => (size === null ? "unknown" : formatSize(size));

export const bytes = <Row>(header: string, size: (row: Row) => number | null): ColumnOf<Row> =>
  right(header, (row) => sizeText(size(row)));

export const wide = <Row>(column: ColumnOf<Row>): ColumnOf<Row> => ({ ...column, wide: true });

export const spare = <Row>(column: ColumnOf<Row>): ColumnOf<Row> => ({ ...column, tight: "drop" });

export const shortLevel = (level: string): string =>
  level.replace("Deserialized", "Deser.").replace("Serialized", "Ser.").replace(" Replicated", "");

export const levelColumn = <Row extends { level: string }>(): ColumnOf<Row> => ({
  ...left<Row>("Storage Level", (it) => it.level),
  tight: shortLevel,
});

export function table<Row>(rows: readonly Row[], columns: readonly ColumnOf<Row>[], empty?: string): Table {
  return { columns, rows: rows.map((row) => columns.map(({ cell }) => String(cell(row) ?? ""))), empty };
}

/** Ten cells, filled in eighths. */
export function bar(used: number, total: number): string {
  const eighths = total === 0 ? 0 : Math.max(0, Math.min(80, Math.round((used / total) * 80)));
  return ("█".repeat(eighths >> 3) + (eighths % 8 === 0 ? "" : "▏▎▍▌▋▊▉"[(eighths % 8) - 1])).padEnd(10, "·");
}
