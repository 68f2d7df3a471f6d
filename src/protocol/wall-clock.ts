import { roundMs } from "../support/units.ts";

/** Spark's formats need dates. A fixed start, 2026-01-01 00:00 UTC, keeps the output of a script the same from run to run. */
const START = 1_767_225_600_000;

/** An emulated time in whole milliseconds since 1970. */
export const epochOf = (timeMs: number): number => START + Math.round(roundMs(timeMs));

/** As Spark measures it, between two of its timestamps. */
export const elapsed = (startMs: number, endMs: number): number => epochOf(endMs) - epochOf(startMs);
