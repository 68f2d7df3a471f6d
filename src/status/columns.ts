// A long table as a list for each field, which takes a fraction of the memory of objects and is saved as it is.
import { Section, sectionKind } from "../support/snapshot.ts";

export type Columns<Row> = { readonly [Field in keyof Row]: Row[Field][] };

export const columnSection = sectionKind<unknown, unknown>("columns", {
  pack: (columns) => columns,
  unpack: (columns) => columns,
}) as <Row>(columns: Columns<Row>) => Section<Columns<Row>>;

export function setRow<Row>(columns: Columns<Row>, index: number, row: Row): void {
  for (const field in columns) columns[field][index] = row[field];
}

/** For some of a table's columns. */
export function setFields<Fields>(columns: Columns<Fields>, index: number, fields: Fields): void {
  for (const field in fields) columns[field][index] = fields[field];
}

export function rowAt<Row>(columns: Columns<Row>, index: number): Row {
  const row = {} as Row;
  for (const field in columns) row[field] = columns[field][index] as Row[typeof field];
  return row;
}

export function dropRows<Row>(columns: Columns<Row>, start: number, count: number): void {
  for (const field in columns) columns[field].splice(start, count);
}
