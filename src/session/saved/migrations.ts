import type { Snapshot } from "../../support/snapshot.ts";

/** Brings a snapshot of an earlier format up to the current one. */
export const migrate = (snapshot: Snapshot, _fromFormat: number): Snapshot => snapshot;
