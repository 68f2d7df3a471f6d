// How things stood at one moment of a scene.

import { getOrInsert } from "../../../support/maps.ts";
import { sum } from "../../../support/numbers.ts";
import { count, some } from "../../../support/text.ts";
import { formatSize } from "../../../support/units.ts";
import type { Scene, SceneExecutor, SceneGroup, SceneHolding } from "../scene.ts";

export interface Amount {
  /** Of the blocks whose sizes are known. */
  bytes: number;
  isSized: boolean;
}

export interface Holder extends SceneExecutor {
  readonly memory: Amount;
  readonly disk: Amount;
  readonly holdings: SceneHolding[];
}

/** An executor's blocks of one group, in memory or on disk. */
export interface Share extends Amount {
  readonly group: SceneGroup;
  readonly onDisk: boolean;
  readonly blocks: (number | string)[];
}

const nothing = (): Amount => ({ bytes: 0, isSized: true });

function add(amount: Amount, bytes: number | null): void {
  amount.bytes += bytes ?? 0;
  amount.isSized &&= bytes !== null;
}

export function holdersAt({ executors, holdings }: Scene, moment: number): Holder[] {
  const holders = executors.map(
    (executor): Holder => ({ ...executor, memory: nothing(), disk: nothing(), holdings: [] }),
  );
  for (const holding of holdings) {
    const [first, after, executor, , onDisk, bytes] = holding;
    const holder = holders[executor];
    if (moment < first || moment >= after || holder === undefined) continue;
    add(onDisk ? holder.disk : holder.memory, bytes);
    holder.holdings.push(holding);
  }
  return holders.filter(({ first, after }) => first <= moment && moment < after);
}

/** Only for those that are shown or searched, since all of them would slow a drag. */
export function sharesOf({ holdings }: Holder, groups: readonly SceneGroup[]): Share[] {
  const shares = new Map<number, Share>();
  for (const [, , , group, onDisk, bytes, blocks] of holdings) {
    const empty = (): Share => ({ ...nothing(), group: groups[group] as SceneGroup, onDisk, blocks: [] });
    const share = getOrInsert(shares, 2 * group + Number(onDisk), empty);
    add(share, bytes);
    for (const block of blocks) share.blocks.push(block);
  }
  return [...shares].sort(([a], [b]) => a - b).map(([, share]) => share);
}

export function describeSize(...amounts: Amount[]): string {
  const known = sum(amounts.map(({ bytes }) => bytes));
  if (amounts.every(({ isSized }) => isSized)) return formatSize(known);
  return known > 0 ? `over ${formatSize(known)}` : "an unknown amount";
}

export function describeTotals({ holdings, isInferred }: Scene, holders: readonly Holder[]): string {
  const executors = count(holders.length, "executor");
  if (holdings.length === 0 || holders.length === 0) return executors;
  const memory = describeSize(...holders.map((holder) => holder.memory));
  const capacity = formatSize(sum(holders.map((holder) => holder.capacity)));
  const disks = holders.map((holder) => holder.disk).filter(({ bytes, isSized }) => bytes > 0 || !isSized);
  const disk = disks.length > 0 ? `, ${describeSize(...disks)} on disk` : "";
  return `${executors} · ${memory} of ${capacity} in memory${disk}${isInferred ? " (inferred)" : ""}`;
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
