import type { BlockManagerId } from "../../protocol/block-manager-id.ts";
import type { TaskBinary } from "../../protocol/lineage.ts";
import type { TaskInfo } from "../../protocol/listener.ts";
import { pushTo } from "../../support/maps.ts";
import type { Driver } from "../driver.ts";
import type { Job, Stage } from "./job.ts";

export const LOCALITY = ["PROCESS_LOCAL", "NODE_LOCAL", "NO_PREF", "RACK_LOCAL", "ANY"] as const;
const [PROCESS_LOCAL, NODE_LOCAL, NO_PREF, RACK_LOCAL] = [0, 1, 2, 3];
export const ANY = 4;

export interface RunningTask {
  readonly set: TaskSetManager;
  readonly job: Job;
  readonly partition: number;
  readonly info: TaskInfo;
  /** Whether its executor has said that it is running. */
  started: boolean;
}

/** Partitions by executor, host or rack. Each list is a stack, from which stale entries are dropped when they surface. */
type Queues = Map<string, number[]>;

/** The tasks of one stage attempt, and Spark's delay scheduling among them. */
export class TaskSetManager {
  readonly name: string;
  /** The locality levels that some of its tasks can reach. */
  levels: number[] = [];
  /** Executors whose map outputs one of its tasks has failed to fetch. */
  readonly condemned = new Set<string>();
  noRejectsSinceReset = true;
  private readonly queues: Queues[] = LOCALITY.map(() => new Map());
  private readonly preferences = new Map<number, readonly BlockManagerId[]>();
  /** Each partition's place among the tasks. */
  readonly indexes: ReadonlyMap<number, number>;
  private readonly queued = new Set<number>();
  private readonly attempts = new Map<number, { launched: number; failed: number }>();
  private levelIndex = 0;
  private waitingSince: number;

  constructor(
    private readonly driver: Driver,
    readonly stage: Stage,
    readonly attempt: number,
    readonly binary: TaskBinary,
    preferred: (partition: number) => readonly BlockManagerId[],
  ) {
    this.name = `${stage.id}.${attempt}`;
    this.waitingSince = driver.env.network.now;
    const partitions = [...stage.pending].sort((a, b) => a - b);
    this.indexes = new Map(partitions.map((partition, index) => [partition, index]));
    for (const partition of partitions.reverse()) {
      this.preferences.set(partition, preferred(partition));
      this.enqueue(partition);
    }
    this.recomputeLocality();
  }

  get queuedTasks(): number {
    return this.queued.size;
  }

  /** resourceOffer: a partition for this executor that is no further away than `maxLevel` and the waits allow. */
  take(
    executorId: string,
    host: string,
    maxLevel: number,
  ): { partition: number; level: number; attempt: number } | undefined {
    const allowed = maxLevel === NO_PREF ? NO_PREF : Math.min(maxLevel, this.allowedLevel());
    for (let level = 0; level <= allowed; level++) {
      const key =
        level === PROCESS_LOCAL
          ? executorId
          : level === NODE_LOCAL
            ? host
            : level === RACK_LOCAL
              ? this.driver.platform.racks.get(host)
              : "";
      const partition = typeof key === "string" ? this.peek(this.queues[level] as Queues, key) : undefined;
      if (partition === undefined) continue;
      this.queued.delete(partition);
      const attempts = this.attempts.get(partition) ?? { launched: 0, failed: 0 };
      this.attempts.set(partition, attempts);
      // Spark counts a task with no preference as being where it wants to be.
      return { partition, level: level === NO_PREF ? PROCESS_LOCAL : level, attempt: attempts.launched++ };
    }
    return undefined;
  }

  /** Queues a failed task again. Returns how often it has been launched, and how many failures have counted. */
  retry(partition: number, counts: boolean): { launched: number; failed: number } {
    const attempts = this.attempts.get(partition) ?? { launched: 0, failed: 0 };
    if (this.stage.pending.has(partition)) this.enqueue(partition);
    attempts.failed += Number(counts);
    return attempts;
  }

  /** Runs one of its own finished tasks again, because its output is lost. */
  resubmit(partition: number): void {
    if (!this.preferences.has(partition) || this.stage.pending.has(partition)) return;
    this.stage.pending.add(partition);
    this.enqueue(partition);
  }

  resetWait(level: number): void {
    this.waitingSince = this.driver.env.network.now;
    this.levelIndex = Math.max(
      0,
      this.levels.findIndex((each) => each >= level),
    );
  }

  /** After executors have come or gone. */
  recomputeLocality(): void {
    const { backend, platform } = this.driver;
    const alive = [...backend.executors].filter(([id]) => backend.isActive(id));
    const keys = [
      alive.map(([id]) => id),
      alive.map(([, { host }]) => host),
      [""],
      alive.map(([, { host }]) => platform.racks.get(host) ?? ""),
      [""],
    ];
    const before = this.levels;
    this.levels = keys.flatMap((live, level) =>
      level === ANY || live.some((key) => this.queues[level]?.has(key)) ? [level] : [],
    );
    const current = before[this.levelIndex] ?? 0;
    const gained = this.levels.findIndex((level) => !before.includes(level));
    const index = this.levels.findIndex((level) => level >= current);
    this.levelIndex = gained >= 0 ? Math.min(gained, index) : index;
  }

  private enqueue(partition: number): void {
    const add = (level: number, key: string | null | undefined): void => {
      const queues = this.queues[level] as Queues;
      if (typeof key === "string") pushTo(queues, key, partition);
    };
    const preferred = this.preferences.get(partition) ?? [];
    for (const { executorId, host } of preferred) {
      add(PROCESS_LOCAL, executorId);
      add(NODE_LOCAL, host);
      add(RACK_LOCAL, this.driver.platform.racks.get(host));
    }
    if (preferred.length === 0) add(NO_PREF, "");
    add(ANY, "");
    this.queued.add(partition);
  }

  private peek(queues: Queues, key: string): number | undefined {
    const stack = queues.get(key);
    if (stack === undefined) return undefined;
    for (let top; (top = stack.at(-1)) !== undefined; stack.pop()) {
      // A task of an earlier attempt may have finished it meanwhile.
      if (!this.stage.pending.has(top)) this.queued.delete(top);
      else if (this.queued.has(top)) return top;
    }
    queues.delete(key);
    return undefined;
  }

  /** getAllowedLocalityLevel: it moves on from a level that has no tasks left, or has been waited for long enough. */
  private allowedLevel(): number {
    const { now, conf } = this.driver.env.network;
    for (; this.levelIndex < this.levels.length - 1; this.levelIndex++) {
      const level = this.levels[this.levelIndex] as number;
      const own =
        level === PROCESS_LOCAL
          ? conf.processWaitMs
          : level === NODE_LOCAL
            ? conf.nodeWaitMs
            : level === RACK_LOCAL
              ? conf.rackWaitMs
              : 0;
      const waitMs = own ?? conf.localityWaitMs;
      if (!this.hasTasksAt(level)) this.waitingSince = now;
      else if (now - this.waitingSince >= waitMs) this.waitingSince += waitMs;
      else return level;
    }
    return ANY;
  }

  private hasTasksAt(level: number): boolean {
    const queues = this.queues[level] as Queues;
    for (const key of queues.keys()) if (this.peek(queues, key) !== undefined) return true;
    return false;
  }
}
