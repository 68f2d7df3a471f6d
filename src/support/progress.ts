// Long work is synchronous, so it has to give whoever watches it a turn: to show progress, or to stop it in time.

/** Hears how far some slow input has come. */
export interface Progress {
  update(done: number, total: number): void;
  /** Runs the part of the input's work that never waits, so that it can be interrupted. */
  during<T>(work: () => T): T;
}

/** How far the work at hand has come, if it knows. */
export interface Headway {
  readonly doing: string;
  readonly done: number;
  readonly total: number;
}

type Watcher = (headway: Headway | undefined) => void;

/** A few milliseconds of work. */
const BEATS_BETWEEN_TURNS = 2000;

const watchers = new Set<Watcher>();
let beatsLeft = BEATS_BETWEEN_TURNS;
let latest: Headway | undefined;

/** For each small step of a loop that can be long. */
export function beat(): void {
  if (--beatsLeft > 0) return;
  beatsLeft = BEATS_BETWEEN_TURNS;
  for (const watcher of watchers) watcher(latest);
}

export function headway(doing: string, done: number, total: number): void {
  latest = { doing, done, total };
  beat();
}

/** Returns how to stop. */
export function watch(watcher: Watcher): () => void {
  latest = undefined;
  watchers.add(watcher);
  return () => void watchers.delete(watcher);
}
