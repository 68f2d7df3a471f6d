// The past of the cluster, of a block and of an executor.

import type { BlockHistory, Copy, ExecutorHistory, RunningExecutor, Tenure } from "../analysis/why.ts";
import { withLevelNames } from "../protocol/storage-level.ts";
import { groupBy } from "../support/maps.ts";
import { count, some } from "../support/text.ts";
import { formatDuration, formatSize } from "../support/units.ts";
import { describeCaveat } from "./notes.ts";
import { left, millis, type Output, onlyIf, table, wide } from "./output.ts";
import { describeOrigin, eventRow, LOOP_NAMES } from "./story.ts";

const SHOWN_EVENTS = 30;
const SHOWN_WAITS = 5;

type EventRow = ReturnType<typeof eventRow>;

export const showEvents = ({
  events,
  olderEventsDropped,
}: {
  events: readonly EventRow[];
  olderEventsDropped: number;
}): Output[] => [
  ...onlyIf(olderEventsDropped > 0, `The ${olderEventsDropped} events before these are no longer kept.`),
  table(
    events,
    [
      millis("Time", (it) => it.time),
      left("Event", (it) => it.event),
      left("Node", (it) => it.node),
      left("What", (it) => withLevelNames(it.text)),
      wide(left("Cause", (it) => it.cause)),
    ],
    "Nothing has happened yet.",
  ),
];

export function showWhy(told: {
  summary: readonly string[];
  history?: readonly EventRow[];
  historyCut: boolean;
}): string[] {
  if (told.history === undefined) return told.summary.map(withLevelNames);
  const shown = told.history.slice(-SHOWN_EVENTS);
  const earlier = told.history.length - shown.length;
  const lines = [...told.summary.map(withLevelNames), ""];
  if (earlier > 0) lines.push(`(${count(earlier, "earlier event")} left out; --json has them.)`);
  else if (told.historyCut) lines.push("(Only recent events are kept, so the story may begin earlier.)");
  if (shown.length === 0) lines.push("No kept event mentions it.");
  for (const [index, { time, node, text, cause }] of shown.entries()) {
    const before = shown[index - 1];
    if (cause !== before?.cause) lines.push(`At ${formatDuration(time)}, because of ${cause}`);
    else if (time !== before.time) lines.push(`At ${formatDuration(time)}`);
    lines.push(`  ${node}  ${withLevelNames(text)}`);
  }
  return lines;
}

export function blockHistoryResult(found: BlockHistory) {
  const { events, ...facts } = found;
  const summary = [
    describeReadability(found),
    ...found.copies.map(describeCopy),
    ...onlyIf(found.moves > 0, `Decommissioning has moved it ${count(found.moves, "time")}.`),
  ];
  const copies = found.copies.map((copy) => ({ ...copy, origin: describeOrigin(copy.origin) }));
  return { ...facts, copies, summary, history: events.map(eventRow) };
}

function describeReadability({ block, readable, at }: BlockHistory): string {
  if (readable) return `${block} is readable at ${some(at)}.`;
  return at.length > 0
    ? `${block} is listed at ${some(at)}, but is not there.`
    : `The driver knows of no copy of ${block}.`;
}

function describeCopy({ executor, where, size, origin }: Copy): string {
  const place = where === "disk" ? "on disk" : "in memory";
  return `  ${executor} has it ${place} (${size === null ? "size unknown" : formatSize(size)}): ${origin.how === "put" ? "put there" : describeOrigin(origin)}`;
}

export function executorHistoryResult(found: ExecutorHistory) {
  const { executor, listed, process, lease, events } = found;
  return {
    executor,
    running: process.kind !== "gone",
    listed,
    exitCode: process.kind === "gone" ? process.departure.exitCode : null,
    keptBecause: lease?.reason ?? null,
    keptUntilMs: lease && lease.until < Infinity ? lease.until : null,
    summary: describeProcess(found),
    history: events.map(eventRow),
  };
}

function describeProcess({ executor: id, listed, process }: ExecutorHistory): string[] {
  if (process.kind === "driver") return ["The driver runs for as long as its application."];
  if (process.kind === "gone") {
    const { time, why } = process.departure;
    // A reason from a log may bring its own full stop.
    return [
      `${id} is not running: at ${formatDuration(time)} it ${why.replace(/\.$/, "")}.`,
      ...onlyIf(listed, "The driver still lists its block manager."),
    ];
  }
  const { host, paused, heard } = process;
  return [
    `${id} is ${paused ? "paused" : "running"} on ${host}${listed ? "" : ", but the driver does not list its block manager"}.`,
    heard
      ? `The driver last heard from it at ${formatDuration(heard.lastSeenMs)}, and expires it at the first check after ${formatDuration(heard.expiresAfterMs)} unless it hears again.`
      : "The driver has removed it.",
    ...describeDecommissioning(process),
    ...describeTenure(process.tenure),
    ...describeWaits(process),
  ];
}

function describeDecommissioning({ decommissioning }: RunningExecutor): string[] {
  if (decommissioning === null) return [];
  const { sinceMs, loops } = decommissioning;
  const next =
    loops.length > 0
      ? `stays until a round finds no ${loops.map((loop) => LOOP_NAMES[loop]).join(" or ")} left to move`
      : "exits at its next check";
  return [`It has been decommissioning since ${formatDuration(sinceMs)}, and ${next}.`];
}

function describeTenure(tenure: Tenure): string[] {
  switch (tenure.kind) {
    case "unmanaged":
      return [];
    case "static":
      return ["Dynamic allocation is off, so it stays for as long as its application."];
    case "kill-requested":
      return ["The driver has asked for it to be killed."];
    case "leased":
      return describeLease(tenure);
  }
}

function describeLease({ lease, timedOut, imported }: Tenure & { kind: "leased" }): string[] {
  const { reason, setting, until } = lease;
  if (setting === null) return [`Dynamic allocation keeps it, because ${reason}.`];
  if (until === Infinity) return [`Dynamic allocation never releases it, because ${reason}, and ${setting} is unset.`];
  if (imported)
    return [
      `Unless it gets a task, it times out by ${formatDuration(until)}: ${reason} (${setting}).`,
      describeCaveat({ kind: "no-allocation" }),
    ];
  if (timedOut) return ["It has timed out, but dynamic allocation still wants this many executors."];
  return [`Dynamic allocation releases it at ${formatDuration(until)}: ${reason} (${setting}).`];
}

function describeWaits({ waits }: RunningExecutor): string[] {
  const alike = groupBy(waits, ({ doing, awaited }) => `It is ${doing}, and waits for ${awaited}`);
  return [...alike]
    .slice(0, SHOWN_WAITS)
    .map(([wait, { length }]) => (length > 1 ? `${wait} (${length} at once).` : `${wait}.`));
}
