import type { Snapshot } from "../../support/snapshot.ts";
import { fromFormat2 } from "./format-2/migrate.ts";

/** Each takes a snapshot of the format that is its key, and gives one of the next. */
const MIGRATIONS = new Map([[2, fromFormat2]]);

/** Brings a snapshot of an earlier format up to the current one. */
export function migrate(snapshot: Snapshot, format: number): Snapshot {
  const migration = MIGRATIONS.get(format);
  return migration ? migrate(migration(snapshot), format + 1) : snapshot;
}
