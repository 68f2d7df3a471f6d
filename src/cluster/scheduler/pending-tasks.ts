import { getOrInsert } from "../../support/maps.ts";
import { beat } from "../../support/progress.ts";

export const LOCALITIES = ["PROCESS_LOCAL", "NODE_LOCAL", "NO_PREF", "RACK_LOCAL", "ANY"] as const;

/** An index into LOCALITIES; the higher, the further away. */
export type Level = 0 | 1 | 2 | 3 | 4;

export const [PROCESS_LOCAL, NODE_LOCAL, NO_PREF, RACK_LOCAL, ANY] = [0, 1, 2, 3, 4] as const;

/** A place that a task prefers, or that offers a core. A task that prefers only a host has no executor. */
export interface TaskLocation {
  readonly executorId: string | null;
  readonly host: string;
  readonly rack: string | null;
}

/** The queues of one level, by executor, host or rack. Each is a stack that keeps a started task until it surfaces. */
class Queues {
  private readonly byKey = new Map<string, { readonly stack: number[]; waiting: number }>();
  /** Those in which no task waits. Counting spares a search of every queue at each offer. */
  private readonly spent = new Set<string>();

  get isEmpty(): boolean {
    return this.byKey.size === 0;
  }

  has(key: string | null): boolean {
    return key !== null && this.byKey.has(key);
  }

  stackOf(key: string | null): number[] | undefined {
    return key === null ? undefined : this.byKey.get(key)?.stack;
  }

  push(key: string | null, index: number): void {
    if (key === null) return;
    getOrInsert(this.byKey, key, () => ({ stack: [], waiting: 0 })).stack.push(index);
    this.count(key, 0);
  }

  count(key: string | null, change: number): void {
    const queue = key === null ? undefined : this.byKey.get(key);
    if (key === null || queue === undefined) return;
    queue.waiting += change;
    if (queue.waiting === 0) this.spent.add(key);
    else this.spent.delete(key);
  }

  /** moreTasksToRunIn. Looking drops the spent queues, which shows when the levels are next worked out. */
  hasWaiting(): boolean {
    if (this.spent.size > 0) {
      for (const key of this.spent) this.byKey.delete(key);
      this.spent.clear();
    }
    return !this.isEmpty;
  }
}

/** Spark's PendingTasksByLocality. A task is known by its index in its task set. */
export class PendingTasks {
  readonly forExecutor = new Queues();
  readonly forHost = new Queues();
  readonly forRack = new Queues();
  readonly noPrefs: number[] = [];
  readonly all: number[] = [];
  /** How many tasks have neither succeeded nor a running copy. */
  waitingCount = 0;
  private readonly waiting: Uint8Array;

  constructor(private readonly preferences: readonly (readonly TaskLocation[])[]) {
    this.waiting = new Uint8Array(preferences.length);
    for (let index = preferences.length - 1; index >= 0; index--) {
      beat();
      this.add(index);
      this.setWaiting(index, true);
    }
  }

  /** addPendingTask. The last one added is the first to start. */
  add(index: number): void {
    const locations = this.preferences[index] ?? [];
    for (const { executorId, host, rack } of locations) {
      this.forExecutor.push(executorId, index);
      this.forHost.push(host, index);
      this.forRack.push(rack, index);
    }
    if (locations.length === 0) this.noPrefs.push(index);
    this.all.push(index);
  }

  /** The entries of a task that is not waiting are stale. One that waits again must have been added again. */
  setWaiting(index: number, waiting: boolean): void {
    if (this.waiting[index] === Number(waiting)) return;
    this.waiting[index] = Number(waiting);
    const change = waiting ? 1 : -1;
    this.waitingCount += change;
    for (const { executorId, host, rack } of this.preferences[index] ?? []) {
      this.forExecutor.count(executorId, change);
      this.forHost.count(host, change);
      this.forRack.count(rack, change);
    }
  }

  /** dequeueTask: the nearest task for this place that is no further away than `allowed`. */
  dequeue(place: TaskLocation, allowed: Level): { index: number; level: Level } | undefined {
    for (let level: Level = PROCESS_LOCAL; level <= allowed; level++) {
      const stack = this.stackAt(level as Level, place);
      for (let index; (index = stack?.pop()) !== undefined; ) {
        // Spark counts a task with no preference as being where it wants to be.
        if (this.waiting[index]) return { index, level: level === NO_PREF ? PROCESS_LOCAL : (level as Level) };
      }
    }
    return undefined;
  }

  /** As in Spark, stale entries count among the tasks with no preference. */
  hasMoreAt(level: Level): boolean {
    if (level === PROCESS_LOCAL) return this.forExecutor.hasWaiting();
    if (level === NODE_LOCAL) return this.forHost.hasWaiting();
    if (level === RACK_LOCAL) return this.forRack.hasWaiting();
    return (level === NO_PREF ? this.noPrefs : this.all).length > 0;
  }

  private stackAt(level: Level, { executorId, host, rack }: TaskLocation): number[] | undefined {
    if (level === PROCESS_LOCAL) return this.forExecutor.stackOf(executorId);
    if (level === NODE_LOCAL) return this.forHost.stackOf(host);
    if (level === RACK_LOCAL) return this.forRack.stackOf(rack);
    return level === NO_PREF ? this.noPrefs : this.all;
  }
}
