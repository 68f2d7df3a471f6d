// Whether the model, under the logged settings and placement, fares as the logged run did.

import type { Application } from "../cluster/cluster.ts";
import type { Conditions } from "../cluster/conditions.ts";
import { loggedHomes } from "./homes.ts";
import { originalOf } from "./replay/original.ts";
import { type Measured, Replayer } from "./replay/replayer.ts";
import type { Homes } from "./replay/variant.ts";

/** Counts of recomputed partitions agree if they differ by no more than this many, or this share of the larger. */
const CLOSE_COUNT = 2;
const CLOSE_SHARE = 0.25;

export interface Suffering {
  readonly recomputedPartitions: number;
  readonly spilledBlocks: number;
}

export interface LogCheck {
  readonly logged: Suffering;
  readonly replayed: Suffering;
  /** Undefined if the log cannot tell. */
  readonly fitted: boolean | undefined;
  /** The model is `kinder` if it fits where Spark did not. */
  readonly verdict: "agrees" | "kinder" | "differs";
  /** What an executor was seen to store beyond the model's peak: the program's own broadcasts, and Spark's. */
  readonly unexplainedBytes: number;
}

export const suffers = ({ recomputedPartitions, spilledBlocks }: Suffering): boolean =>
  recomputedPartitions + spilledBlocks > 0;

export interface LoggedReplay {
  readonly homes: Homes | undefined;
  readonly measured: Measured;
}

export function replayAsPlaced(app: Application, conditions: Conditions): LoggedReplay {
  const replayer = new Replayer(originalOf(app, conditions.settings, conditions.steps));
  const homes = replayer.fleet.size > 1 ? loggedHomes(conditions, replayer.fleet) : undefined;
  return { homes, measured: replayer.measure({ losses: false }, { homes, once: true }) };
}

export function checkAgainstLog({ pressure, sampledStorageBytes }: Conditions, measured: Measured): LogCheck {
  const { recomputedPartitions, spilledBlocks, first } = measured;
  const replayed = { recomputedPartitions, spilledBlocks };
  const logged = { recomputedPartitions: pressure.recomputedPartitions, spilledBlocks: pressure.spilledBlocks };
  const fitted = suffers(logged) ? false : pressure.isComplete || undefined;
  const counts = [logged.recomputedPartitions, recomputedPartitions] as const;
  const isClose = Math.abs(counts[0] - counts[1]) <= Math.max(CLOSE_COUNT, CLOSE_SHARE * Math.max(...counts));
  let verdict: LogCheck["verdict"] = isClose && !(fitted && suffers(replayed)) ? "agrees" : "differs";
  if (fitted === false && !suffers(replayed)) verdict = "kinder";
  return { logged, replayed, fitted, verdict, unexplainedBytes: Math.max(0, sampledStorageBytes - first.peakMemory) };
}
