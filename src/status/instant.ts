/** Where an event stands in an application's history. */
export interface Instant {
  /** Its number, from 1. Many events have the same time, and logs give some of them none. */
  readonly seq: number;
  /** The latest time of any event up to it. */
  readonly timeMs: number;
}

/** Null for something that had not happened when event `seq` had. */
export const knownBy = <At extends Instant>(seq: number, at: At | null): At | null =>
  at !== null && at.seq <= seq ? at : null;

/** How many rows to let go from the start of a table. They go in batches, so that adding one stays cheap. */
export const surplus = (rows: number, retained: number): number => (rows > retained * 1.2 ? rows - retained : 0);
