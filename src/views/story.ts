// The wording of what has happened.

import { type ClusterEvent, PUT } from "../cluster/happenings.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { describeLevel, isValid, useDisk, useMemory } from "../protocol/storage-level.ts";
import { count } from "../support/text.ts";
import { formatSize as formatBytes, formatDuration, roundMs } from "../support/units.ts";

export function describeEvent({ what, unsized }: ClusterEvent): string {
  if ("text" in what) return what.text;
  const formatSize = unsized ? () => "size unknown" : formatBytes;
  switch (what.type) {
    case "stored":
      return `stored ${what.block} ${what.inMemory ? "in memory" : "on disk"} (${formatSize(what.size)}${what.origin === PUT ? "" : `, ${what.origin}`})`;
    case "evicted":
      return `evicted ${what.block} (${formatSize(what.size)}, least recently used) ${what.toDisk ? "to disk" : "and dropped it"}: ${what.by} was ${formatBytes(what.shortBy)} short`;
    case "SparkListenerBlockUpdated": {
      if (!isValid(what.level)) return `the driver heard that ${what.block} is gone`;
      const memory = useMemory(what.level) ? `, ${formatSize(what.memSize)} in memory` : "";
      return `the driver heard of ${what.block}: ${describeLevel(what.level)}${memory}${useDisk(what.level) ? `, ${formatSize(what.diskSize)} on disk` : ""}`;
    }
  }
}

export const eventRow = (event: ClusterEvent) => ({
  event: event.what.type as string,
  time: roundMs(event.time),
  node: event.what.node,
  block: (event.what.block ?? null) as string | null,
  text: describeEvent(event),
  cause: event.cause,
});

/** These repeat what another event of the same step says. */
const ECHOES = new Set(["SparkListenerBlockUpdated", "SparkListenerExecutorAdded"]);

/** When there are too many to show, these give way to the surprises. */
const ROUTINE = new Set([
  "stored",
  "migrated",
  "map-output",
  "removed",
  "SparkListenerBlockManagerAdded",
  "placed",
  "stage",
]);

/** A line for each event. `cut` says that the journal has let the step's first events go. */
export function narrate(events: readonly ClusterEvent[], most: number, withTimes: boolean, cut = false): string[] {
  const telling = events.filter(
    ({ what }) => !ECHOES.has(what.type) && !(what.type === "SparkListenerBlockManagerAdded" && what.node === DRIVER),
  );
  const surprises = telling.filter(({ what }) => !ROUTINE.has(what.type));
  const pool = telling.length > most && surprises.length > 0 ? surprises : telling;
  const shown =
    pool.length > most ? [...pool.slice(0, Math.ceil(most / 2)), ...pool.slice(-Math.floor(most / 2))] : pool;
  const width = (of: (event: ClusterEvent) => string): number => Math.max(0, ...shown.map((event) => of(event).length));
  const [timeWidth, nodeWidth] = [width(({ time }) => formatDuration(time)), width(({ what }) => what.node)];
  const lines = shown.map(
    (event) =>
      `  ${withTimes ? `${formatDuration(event.time).padStart(timeWidth)}  ` : ""}${event.what.node.padEnd(nodeWidth)}  ${describeEvent(event)}`,
  );
  if (shown.length < telling.length)
    lines.push(`  … and ${cut ? "over " : ""}${count(telling.length - shown.length, "more event")}; see: events --all`);
  return lines;
}
