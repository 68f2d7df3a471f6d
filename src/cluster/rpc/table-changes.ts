// A process's tables under Spark's names, and the difference between two readings of them.

/** A Map is one of Spark's maps, and an object is an instance with its fields. Lists are compared whole. */
export type TableValue = string | number | boolean | null | readonly string[] | TableMap | Tables;

export type TableMap = ReadonlyMap<string, TableValue>;

export interface Tables {
  readonly [field: string]: TableValue;
}

/** A field by its name, or an entry of a map by its key. */
export type PathPart = string | { readonly key: string };

export interface TableChange {
  readonly path: readonly PathPart[];
  /** Undefined where the map has no such entry. */
  readonly before: TableValue | undefined;
  readonly after: TableValue | undefined;
}

export const nameOf = (part: PathPart | undefined): string => (typeof part === "object" ? part.key : (part ?? ""));

export const isMap = (value: unknown): value is TableMap => value instanceof Map;

export const isInstance = (value: unknown): value is Tables =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !isMap(value);

export function changesBetween(
  before: TableValue | undefined,
  after: TableValue | undefined,
  path: readonly PathPart[] = [],
): TableChange[] {
  if (before === after) return [];
  if (isMap(before) && isMap(after))
    return [...new Set([...before.keys(), ...after.keys()])].flatMap((key) =>
      changesBetween(before.get(key), after.get(key), [...path, { key }]),
    );
  if (isInstance(before) && isInstance(after))
    return Object.keys(after).flatMap((field) => changesBetween(before[field], after[field], [...path, field]));
  const isSameList = Array.isArray(before) && Array.isArray(after) && before.join() === after.join();
  return isSameList ? [] : [{ path, before, after }];
}

/** The entries that a map has for these keys, or else all of them. */
export function entriesOf<Key extends string | number, Value>(
  map: ReadonlyMap<Key, Value>,
  describe: (value: Value) => TableValue,
  keys: Iterable<Key> = map.keys(),
): TableMap {
  const present = [...keys].filter((key) => map.has(key));
  return new Map(present.map((key) => [String(key), describe(map.get(key) as Value)]));
}
