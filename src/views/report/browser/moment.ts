// How things stood at one moment of a scene.

import { getOrInsert } from "../../../support/maps.ts";
import { sum } from "../../../support/numbers.ts";
import { count, some } from "../../../support/text.ts";
import { formatSize } from "../../../support/units.ts";
import type { Scene, SceneExecutor, SceneGroup } from "../scene.ts";

/** An executor's blocks of one group, in memory or on disk. */
export interface Share {
  readonly group: SceneGroup;
  readonly onDisk: boolean;
  /** Of those whose sizes are known. */
  bytes: number;
  isSized: boolean;
  readonly blocks: (number | string)[];
}

export interface Holder extends SceneExecutor {
  readonly shares: readonly Share[];
}

export function holdersAt({ executors, groups, holdings }: Scene, moment: number): Holder[] {
  const held = new Map<number, Map<number, Share>>();
  for (const [first, after, executor, group, onDisk, bytes, blocks] of holdings) {
    if (moment < first || moment >= after) continue;
    const shares = getOrInsert(held, executor, () => new Map());
    const empty = (): Share => ({ group: groups[group] as SceneGroup, onDisk, bytes: 0, isSized: true, blocks: [] });
    const share = getOrInsert(shares, 2 * group + Number(onDisk), empty);
    share.bytes += bytes ?? 0;
    share.isSized &&= bytes !== null;
    for (const block of blocks) share.blocks.push(block);
  }
  return executors.flatMap((executor, index) => {
    if (moment < executor.first || moment >= executor.after) return [];
    const shares = [...(held.get(index) ?? [])].sort(([a], [b]) => a - b).map(([, share]) => share);
    return { ...executor, shares };
  });
}

export const knownBytes = (shares: readonly Share[]): number => sum(shares.map(({ bytes }) => bytes));

export const inMemory = (shares: readonly Share[]): Share[] => shares.filter(({ onDisk }) => !onDisk);

export function describeSize(shares: readonly Share[]): string {
  const known = knownBytes(shares);
  if (shares.every(({ isSized }) => isSized)) return formatSize(known);
  return known > 0 ? `over ${formatSize(known)}` : "an unknown amount";
}

export function describeTotals({ holdings, isInferred }: Scene, holders: readonly Holder[]): string {
  const executors = count(holders.length, "executor");
  if (holdings.length === 0 || holders.length === 0) return executors;
  const shares = holders.flatMap((holder) => holder.shares);
  const onDisk = shares.filter((share) => share.onDisk);
  const capacity = formatSize(sum(holders.map((holder) => holder.capacity)));
  const disk = onDisk.length > 0 ? `, ${describeSize(onDisk)} on disk` : "";
  return `${executors} · ${describeSize(inMemory(shares))} of ${capacity} in memory${disk}${isInferred ? " (inferred)" : ""}`;
}

export function describeDoing({ moments, commands, jobs, events }: Scene, moment: number): string {
  const command = commands[moments[moment]?.command ?? -1];
  const running = jobs.filter(([first, after]) => first <= moment && moment < after).map(([, , name]) => name);
  const happened = events.filter(([at]) => at === moment).map(([, text]) => text);
  const parts = [command, running.length > 0 && `running ${some(running, 2)}`, ...happened];
  return parts.filter(Boolean).join(" · ") || "no job is running";
}

/** The moments that differ from the one before, in order, and both ends. */
export function changesIn({ moments, executors, holdings, jobs, events }: Scene): number[] {
  const changes = new Set([0, moments.length - 1, ...events.map(([at]) => at)]);
  for (const { first, after } of executors) changes.add(first).add(after);
  for (const [first, after] of [...holdings, ...jobs]) changes.add(first).add(after);
  return [...changes].filter((moment) => moment < moments.length).sort((a, b) => a - b);
}
