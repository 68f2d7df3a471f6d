// A chronicle as it stood at each of some evenly spaced moments, so that a page can hold a run of any length.

import type { Chronicle, JobRun, Life, Period } from "../../cluster/chronicle.ts";
import { type BlockId, isRdd, ownerOf, partitionOf } from "../../protocol/block-id.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import { getOrInsert, groupBy } from "../../support/maps.ts";
import { latestIndexBy } from "../../support/numbers.ts";
import { compareNatural } from "../../support/text.ts";
import { leftGracefully, wasReleased } from "../inference/milestones.ts";
import type { Past } from "./past.ts";

const MOST_STEPS = 1000;

/** From the moment numbered `first`, up to but not including `after`. */
export interface Moments {
  readonly first: number;
  readonly after: number;
}

export interface Lane extends Life, Moments {
  readonly ending: "lost" | "released" | "decommissioned" | null;
  /** The cached blocks whose last copy went with it. */
  lostBlocks: number;
}

/** Blocks of one RDD that one executor held over the same moments. */
export interface Holding extends Moments {
  readonly lane: number;
  /** Null for broadcast and stream blocks. */
  readonly rdd: number | null;
  readonly onDisk: boolean;
  /** Partitions of the RDD, or else whole ids. */
  readonly blocks: (number | BlockId)[];
  bytes: number;
  /** False if `bytes` is only a stand-in. */
  readonly isSized: boolean;
}

export interface Timeline extends Omit<Past, "chronicle"> {
  /** Their positions, in order. */
  readonly moments: readonly number[];
  readonly lanes: readonly Lane[];
  readonly jobs: readonly (JobRun & Moments)[];
  readonly holdings: readonly Holding[];
  /** Each is counted at the first moment that shows its effect. */
  readonly evictions: readonly { readonly moment: number; readonly lane: number; count: number }[];
  /** Over all executors, at each moment. */
  readonly totals: Record<"memory" | "disk" | "capacity", readonly number[]>;
  /** The first moment at which most was held, or else at which there was most room. */
  readonly peak: number;
}

export function timelineOf({ chronicle, end, commands }: Past): Timeline {
  const moments = commands ? momentsOfScript(end) : momentsOfLog(end, fullestAt(chronicle));
  const momentOf = (position: number): number => {
    const latest = latestIndexBy(position, moments);
    return moments[latest] === position ? latest : latest + 1;
  };
  const during = ({ from, to }: Period): Moments => ({
    first: momentOf(from),
    after: to === null ? moments.length : momentOf(to),
  });
  const shown = shownLives(chronicle);
  const laneOf = new Map(shown.map(([life], lane) => [life, lane]));
  const lanes = shown.map(([, life]) => ({ ...life, ...during(life), ending: endingOf(life), lostBlocks: 0 }));
  countLostBlocks(chronicle, (life) => lanes[laneOf.get(life) ?? -1]);
  const holdings = holdingsOf(chronicle, laneOf, during);
  const over = <Item extends Moments>(items: readonly Item[], size: (item: Item) => number): number[] =>
    totalsOver(moments.length, items, size);
  const totals = {
    memory: over(holdings, ({ onDisk, bytes }) => (onDisk ? 0 : bytes)),
    disk: over(holdings, ({ onDisk, bytes }) => (onDisk ? bytes : 0)),
    capacity: over(lanes, ({ capacity }) => capacity),
  };
  const weights = holdings.length > 0 ? over(holdings, ({ bytes, blocks }) => bytes + blocks.length) : totals.capacity;
  return {
    end,
    commands,
    moments,
    lanes,
    jobs: chronicle.jobs.map((job) => ({ ...job, ...during(job) })),
    holdings,
    evictions: evictionsOf(chronicle, laneOf, momentOf),
    totals,
    peak: weights.indexOf(Math.max(...weights)),
  };
}

/** The sum, at each of `count` moments, of the items that span it. */
export function totalsOver<Item extends Moments>(
  count: number,
  items: readonly Item[],
  size: (item: Item) => number,
): number[] {
  const changes = new Float64Array(count + 1);
  for (const item of items) {
    changes[item.first] = (changes[item.first] ?? 0) + size(item);
    changes[item.after] = (changes[item.after] ?? 0) - size(item);
  }
  let total = 0;
  return Array.from({ length: count }, (_, moment) => (total += changes[moment] ?? 0));
}

/** The end of every command is among them, unless there are too many. */
function momentsOfScript(commands: number): number[] {
  if (commands > MOST_STEPS) return momentsOfLog(commands);
  const parts = Math.floor(MOST_STEPS / commands);
  return Array.from({ length: commands * parts + 1 }, (_, step) => step / parts);
}

/** The nearest moment moves to `wanted`, since a peak may be brief. */
function momentsOfLog(end: number, wanted?: number): number[] {
  const steps = Math.min(MOST_STEPS, Math.ceil(end));
  if (steps === 0) return [0];
  const moments = Array.from({ length: steps + 1 }, (_, step) => Math.min(end, Math.round((end * step) / steps)));
  if (wanted !== undefined && wanted > 0 && wanted < end && steps > 1)
    moments[Math.min(steps - 1, Math.max(1, Math.round((wanted / end) * steps)))] = wanted;
  return moments;
}

function fullestAt({ stays }: Chronicle): number | undefined {
  const changes = new Map<number, number>();
  const change = (at: number, by: number) => changes.set(at, (changes.get(at) ?? 0) + by);
  for (const [row, bytes] of stays.bytes.entries()) {
    change(stays.from[row] as number, bytes);
    change(stays.to[row] ?? Infinity, -bytes);
  }
  let [held, most] = [0, 0];
  let fullest: number | undefined;
  for (const [at, by] of [...changes].sort(([a], [b]) => a - b)) if ((held += by) > most) [most, fullest] = [held, at];
  return fullest;
}

/** In order of id. The driver is one of them only if it does an executor's work. */
function shownLives({ lives, stays, jobs }: Chronicle): [number, Life][] {
  const executors = [...lives.entries()].filter(([, { executor }]) => executor !== DRIVER);
  const driverWorks =
    (executors.length === 0 && jobs.length + stays.life.length > 0) ||
    stays.life.some((life, row) => lives[life]?.executor === DRIVER && isRdd(stays.block[row] as BlockId));
  return (driverWorks ? [...lives.entries()] : executors).sort(([, a], [, b]) =>
    compareNatural(a.executor, b.executor),
  );
}

function endingOf({ to, reason: removeReason }: Life): Lane["ending"] {
  if (to === null) return null;
  if (leftGracefully({ removeReason })) return "decommissioned";
  return wasReleased({ removeReason }) ? "released" : "lost";
}

function countLostBlocks({ stays }: Chronicle, laneOf: (life: number) => Lane | undefined): void {
  const laneAt = (row: number) => laneOf(stays.life[row] as number);
  const cutShort = [...stays.to.keys()].filter((row) => stays.to[row] !== null && stays.to[row] === laneAt(row)?.to);
  const atRisk = new Set(cutShort.map((row) => stays.block[row] as BlockId).filter(isRdd));
  const copies = groupBy(
    [...stays.block.keys()].filter((row) => atRisk.has(stays.block[row] as BlockId)),
    (row) => stays.block[row],
  );
  const counted = new Set<string>();
  for (const row of cutShort) {
    const [block, at] = [stays.block[row] as BlockId, stays.to[row] as number];
    const outlives = (other: number) => (stays.from[other] as number) <= at && (stays.to[other] ?? Infinity) > at;
    if (!atRisk.has(block) || copies.get(block)?.some(outlives) || counted.has(`${block} ${at}`)) continue;
    counted.add(`${block} ${at}`);
    (laneAt(row) as Lane).lostBlocks++;
  }
}

function holdingsOf(
  { stays, unsized }: Chronicle,
  laneOf: ReadonlyMap<number, number>,
  during: (period: Period) => Moments,
): Holding[] {
  const lacksSize = new Set(unsized);
  const holdings = new Map<string, Holding>();
  for (const [row, block] of stays.block.entries()) {
    const lane = laneOf.get(stays.life[row] as number);
    const { first, after } = during({ from: stays.from[row] as number, to: stays.to[row] ?? null });
    if (lane === undefined || first >= after) continue;
    const [rdd, onDisk] = [isRdd(block) ? ownerOf(block) : null, stays.onDisk[row] as boolean];
    const isSized = !lacksSize.has(block);
    const empty = (): Holding => ({ lane, rdd, onDisk, first, after, blocks: [], bytes: 0, isSized });
    const holding = getOrInsert(holdings, `${lane} ${rdd} ${onDisk} ${first} ${after} ${isSized}`, empty);
    holding.blocks.push(rdd === null ? block : partitionOf(block));
    holding.bytes += stays.bytes[row] as number;
  }
  return [...holdings.values()];
}

function evictionsOf(
  { evictions }: Chronicle,
  laneOf: ReadonlyMap<number, number>,
  momentOf: (position: number) => number,
): Timeline["evictions"] {
  const counts = new Map<string, Timeline["evictions"][number]>();
  for (const [row, at] of evictions.at.entries()) {
    const [moment, lane] = [momentOf(at), laneOf.get(evictions.life[row] as number)];
    if (lane !== undefined) getOrInsert(counts, `${moment} ${lane}`, () => ({ moment, lane, count: 0 })).count++;
  }
  return [...counts.values()];
}
