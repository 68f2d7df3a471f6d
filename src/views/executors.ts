// Executors that start, take memory and leave.

import type { Drained, Moved } from "../analysis/drain.ts";
import type { LossReport } from "../analysis/losses.ts";
import type { Application } from "../cluster/cluster.ts";
import type { MemoryPool } from "../cluster/storage/memory-pool.ts";
import { SETTINGS } from "../protocol/settings.ts";
import { count, some } from "../support/text.ts";
import { formatDuration, formatSize } from "../support/units.ts";
import { describeSparkDefaults, describeSwitchedOff, showLosses } from "./losses.ts";
import { RECORD_SIZES } from "./notes.ts";
import { type Output, sizeText } from "./output.ts";

export function showStarted(
  started: { executors: readonly { executor: string }[]; maxMemory: number; heap: number | null } & Partial<LossReport>,
): Output[] {
  const { executors, maxMemory, heap } = started;
  const ids = executors.map(({ executor }) => executor);
  const each = ids.length > 1 ? " each" : "";
  const from = heap === null ? "" : `, from a heap of ${formatSize(heap)}`;
  return [
    `Started ${some(ids)} with ${formatSize(maxMemory)} of unified memory${each}${from}.`,
    ...(started.rdds ? showLosses(started as LossReport) : []),
  ];
}

export function describeGrant(granted: number, asked: number, pool: MemoryPool): string {
  const grant = `Granted ${formatSize(granted)} of ${formatSize(asked)}.`;
  if (granted >= asked) return grant;
  return `${grant} Of ${formatSize(pool.max)}, execution now holds ${formatSize(pool.executionUsed)} and blocks ${formatSize(pool.storageUsed)}; blocks are safe up to ${formatSize(pool.storageRegion)} (spark.memory.storageFraction).`;
}

export function showDecommission(result: Moved | Drained, deadline: number): Output[] {
  const switches = describeSwitches(result);
  if ("outcome" in result) return [...switches, ...showDrained(result, deadline)];
  if (result.switchedOffBy) return switches;
  return [
    ...switches,
    `${describeMoved(result)} so far.`,
    { hint: "Anything left, and the exit, need time to pass: advance 1m" },
  ];
}

function describeSwitches({ switchedOffBy, limitedBy }: Moved): string[] {
  if (switchedOffBy) return [`Nothing moves, because ${describeSwitchedOff(switchedOffBy)}.`];
  if (limitedBy === undefined) return [];
  const staying = limitedBy === SETTINGS.migrateRddBlocks.key ? "Cached blocks" : "Map outputs";
  return [`${staying} do not move, because ${limitedBy} is false.`];
}

const describeMoved = ({ movedBlocks, movedMapOutputs }: Moved): string =>
  `Moved ${count(movedBlocks, "cached block")} and ${count(movedMapOutputs, "map output")}`;

function showDrained(result: Drained, deadline: number): Output[] {
  const { killed, elapsedMs, bandwidth, bandwidthAssumed } = result;
  const defaults = result.withSparkDefaults ? [describeSparkDefaults(result.withSparkDefaults)] : [];
  if (result.outcome === null)
    return [
      `Whether they would leave in time is unknown, because the log lacks the sizes of some of their blocks. ${RECORD_SIZES}`,
      ...defaults,
    ];
  const rate = bandwidthAssumed ? "an assumed 1 Gbit/s; give --bandwidth for your own" : `${formatSize(bandwidth)}/s`;
  return [
    `${describeMoved(result)} (${sizeText(result.movedBytes)}) at ${rate}.`,
    killed.length > 0
      ? `Killed at the deadline of ${formatDuration(deadline)}: ${executorNames(killed)}.`
      : `Exited after ${formatDuration(elapsedMs)}, within the deadline of ${formatDuration(deadline)}.`,
    ...showLosses(result),
    ...showNotice(result),
    ...defaults,
  ];
}

function showNotice({ shortestNoticeMs: notice, switchedOffBy, limitedBy, lostMapOutputs }: Drained): Output[] {
  if (notice === null) {
    const setting = switchedOffBy ?? limitedBy;
    if (setting) return [`No notice would be enough while ${describeSwitchedOff(setting)}.`];
    return [
      "No notice would have been enough: something is lost even with no deadline.",
      { hint: "For the cause: why BLOCK" },
    ];
  }
  if (lostMapOutputs === null)
    return [`Cached blocks alone need a notice of ${formatDuration(notice)}; map outputs need an unknown time more.`];
  return [
    notice === 0 ? "No notice was needed." : `The shortest notice that loses nothing is ${formatDuration(notice)}.`,
  ];
}

/** Spark's own ids are numbers, which alone would read as counts. */
function executorNames(ids: readonly string[]): string {
  const [first] = ids;
  if (first === undefined || !/^\d/.test(first)) return some(ids);
  return `${ids.length > 1 ? "executors" : "executor"} ${some(ids)}`;
}

/** Why a table of executors has fewer than its reader may expect. */
export function noteOnFleet({ driver, executors, departed }: Application): string | undefined {
  const { allocator, localExecutor, env } = driver;
  const pending = (env.alive && allocator?.state.pending) || [];
  const last = pending.at(-1);
  if (last !== undefined)
    return `Still starting: ${count(pending.length, "executor")}. To wait: advance ${formatDuration(Math.max(0, last - env.network.now))}`;
  if (executors.size + departed.size > 0 || localExecutor) return undefined;
  return allocator && driver.allocation
    ? "No executors yet. Dynamic allocation asks for them when a job runs."
    : "No executors yet. Start one with: register-executor e1";
}
