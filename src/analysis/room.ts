// What a standalone master's workers have free, and who holds the rest.

import type { Master } from "../cluster/deploy/master.ts";
import type { WorkerInfo } from "../cluster/deploy/master-state.ts";
import { coreCapOf, coresFree, memoryFree, type Size } from "../cluster/deploy/placement.ts";
import { getOrInsert } from "../support/maps.ts";
import { compareNatural } from "../support/text.ts";
import { MiB } from "../support/units.ts";

export type Resource = "cores" | "memory";

/** Unlike the master's own figures, its memory is in bytes. */
export type Amount = Record<Resource, number>;

const amountOf = ({ cores, memory }: Size): Amount => ({ cores, memory: memory * MiB });

export interface Room {
  readonly worker: string;
  readonly total: Amount;
  readonly free: Amount;
}

export const roomOn = (worker: WorkerInfo): Room => ({
  worker: worker.workerId,
  total: amountOf(worker),
  free: amountOf({ cores: Math.max(0, coresFree(worker)), memory: Math.max(0, memoryFree(worker)) }),
});

/** What one application holds on some workers. */
export interface Holder extends Amount {
  readonly app: string;
  executors: number;
  /** Whether its driver is counted in. */
  driver: boolean;
  readonly workers: string[];
  /** Whether nothing limits it, so that it takes every core that falls free. */
  readonly uncapped: boolean;
}

/** The one that holds most of `resource` comes first. */
export function holdersOn(leader: Master, workers: readonly WorkerInfo[], resource: Resource): Holder[] {
  const holders = new Map<string, Holder>();
  const add = (app: string, size: Size, worker: string): Holder => {
    const holder = getOrInsert(holders, app, () => newHolder(leader, app));
    const { cores, memory } = amountOf(size);
    holder.cores += cores;
    holder.memory += memory;
    if (holder.workers.at(-1) !== worker) holder.workers.push(worker);
    return holder;
  };
  for (const { workerId, executors } of workers.toSorted((a, b) => compareNatural(a.workerId, b.workerId))) {
    for (const executor of executors.values()) add(executor.appId, executor, workerId).executors++;
    for (const driver of leader.drivers.runningOn(workerId)) add(driver.driverId, driver, workerId).driver = true;
  }
  return [...holders.values()].sort((a, b) => b[resource] - a[resource]);
}

function newHolder(leader: Master, app: string): Holder {
  const info = leader.activeApp(app);
  const uncapped = info?.executorLimit === Infinity && coreCapOf(info.description, leader.platform.conf) === Infinity;
  return { app, cores: 0, memory: 0, executors: 0, driver: false, workers: [], uncapped };
}

/** Why no worker has room for one more process. */
export interface Shortage {
  readonly of: Resource;
  readonly needs: Amount;
  /** No worker is large enough, even when it is empty. */
  readonly never: boolean;
  /** The workers that were looked at. */
  readonly workers: number;
  readonly free: Amount;
  /** The worker that comes nearest to having room. Null if there is no worker. */
  readonly nearest: Room | null;
  /** Those that hold anything on the workers that are large enough. */
  readonly holders: Holder[];
}

const otherThan = (resource: Resource): Resource => (resource === "cores" ? "memory" : "cores");

const fits = (needs: Amount, has: Amount): boolean => has.cores >= needs.cores && has.memory >= needs.memory;

/** Undefined if one of the workers has room. */
export function shortageOn(leader: Master, workers: readonly WorkerInfo[], size: Size): Shortage | undefined {
  const needs = amountOf(size);
  const rooms = workers.map(roomOn);
  if (rooms.some(({ free }) => fits(needs, free))) return undefined;
  const large = workers.filter((worker) => fits(needs, amountOf(worker)));
  const never = large.length === 0;
  const candidates = never ? rooms : large.map(roomOn);
  const has = (room: Room): Amount => (never ? room.total : room.free);
  const of = candidates.some((room) => has(room).cores >= needs.cores) ? "memory" : "cores";
  const other = otherThan(of);
  const lacksOnlyThat = candidates.filter((room) => has(room)[other] >= needs[other]);
  const ranked = (lacksOnlyThat.length > 0 ? lacksOnlyThat : candidates).sort((a, b) => has(b)[of] - has(a)[of]);
  const sum = (resource: Resource): number => rooms.reduce((total, { free }) => total + free[resource], 0);
  return {
    of,
    needs,
    never,
    workers: workers.length,
    free: { cores: sum("cores"), memory: sum("memory") },
    nearest: ranked[0] ?? null,
    holders: holdersOn(leader, large, of),
  };
}
