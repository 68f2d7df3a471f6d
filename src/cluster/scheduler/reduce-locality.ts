// MapOutputTrackerMaster.getPreferredLocationsForShuffle. Every reducer's share is equal here, so all prefer the same.
import type { MapStatus } from "./map-output-tracker.ts";

/** From this many map or reduce tasks on, Spark finds it too costly to work out. */
const MAX_TASKS = 1000;
const PREFERRED_FRACTION = 0.2;
const LOG_BASE = 1.1;

/** A MapStatus keeps a size in one byte, as a power of 1.1. */
function recordedSize(bytes: number): number {
  if (bytes === 0) return 0;
  const exponent = bytes <= 1 ? 1 : Math.min(255, Math.ceil(Math.log(bytes) / Math.log(LOG_BASE)));
  return Math.floor(LOG_BASE ** exponent);
}

/** The hosts of the executors that each hold a fifth of a reducer's input. */
export function hostsWithLargestOutputs(outputs: Iterable<MapStatus>, maps: number, reducers: number): string[] {
  if (maps >= MAX_TASKS || reducers >= MAX_TASKS) return [];
  const holders = new Map<string, { host: string; bytes: number }>();
  let total = 0;
  for (const { location, size } of outputs) {
    if (location === null || size === 0) continue;
    const bytes = recordedSize(Math.ceil(size / reducers));
    const key = `${location.executorId} ${location.host}`;
    holders.set(key, { host: location.host, bytes: bytes + (holders.get(key)?.bytes ?? 0) });
    total += bytes;
  }
  const largest = [...holders.values()].filter(({ bytes }) => bytes / total >= PREFERRED_FRACTION);
  return [...new Set(largest.map(({ host }) => host))];
}
