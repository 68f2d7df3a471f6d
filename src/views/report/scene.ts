// What the page tells its script. Moments go by their numbers, and a span is from `first` up to, not including, `after`.

export interface Scene {
  readonly moments: readonly {
    /** How far along the timeline it is, from 0 to 1. */
    readonly share: number;
    readonly name: string;
    /** A place in `commands`. */
    readonly command?: number;
  }[];
  readonly commands: readonly string[];
  readonly opensAt: number;
  readonly isInferred: boolean;
  readonly executors: readonly SceneExecutor[];
  readonly groups: readonly SceneGroup[];
  readonly holdings: readonly SceneHolding[];
  readonly jobs: readonly (readonly [first: number, after: number, name: string])[];
  readonly events: readonly (readonly [moment: number, text: string])[];
}

export interface SceneExecutor {
  readonly name: string;
  readonly host: string;
  readonly capacity: number;
  readonly first: number;
  readonly after: number;
}

/** An RDD, or the blocks that are of none. */
export interface SceneGroup {
  readonly rdd: number | null;
  readonly name: string;
  /** The class that gives it its colour. */
  readonly colour: string;
}

/** A tuple, since a page may have a hundred thousand. */
export type SceneHolding = readonly [
  first: number,
  after: number,
  executor: number,
  group: number,
  onDisk: boolean,
  bytes: number | null,
  blocks: readonly (number | string)[],
];
