// A long table as a list for each field, which takes a fraction of the memory of objects and is saved as it is.
import { Section, sectionKind } from "../support/snapshot.ts";

export type Columns<Row> = { readonly [Field in keyof Row]: Row[Field][] };

export const columnSection = sectionKind<unknown, unknown>("columns", {
  pack: (columns) => columns,
  unpack: (columns) => columns,
}) as <Row>(columns: Columns<Row>) => Section<Columns<Row>>;

export function dropRows<Row>(columns: Columns<Row>, start: number, count: number): void {
  for (const field in columns) columns[field].splice(start, count);
}

export function rowAt<Row>(columns: Columns<Row>, row: number): Row {
  const fields = {} as Row;
  for (const field in columns) fields[field] = columns[field][row] as Row[typeof field];
  return fields;
}
