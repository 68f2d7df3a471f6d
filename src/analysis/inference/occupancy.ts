// When a log's executors had a core to spare.

import { type ExecutorSummary, withoutIdleDriver } from "../../status/executor-table.ts";
import type { TaskData } from "../../status/task-table.ts";
import { latestIndexBy } from "../../support/numbers.ts";

export const slotsOf = ({ cores }: ExecutorSummary, taskCpus: number): number =>
  Math.max(1, Math.floor(cores / taskCpus));

export class Occupancy {
  /** Each time that it changed, with how many tasks could run from then, and when the last of those slots came free. */
  private readonly times: number[] = [];
  private readonly slots: number[] = [];
  private readonly freeSinceMs: number[] = [];

  constructor(executors: readonly ExecutorSummary[], tasks: readonly TaskData[], taskCpus: number) {
    const changes: { timeMs: number; slots: number; busy: number }[] = [];
    for (const executor of withoutIdleDriver(executors)) {
      const slots = slotsOf(executor, taskCpus);
      changes.push({ timeMs: executor.added.timeMs, slots, busy: 0 });
      if (executor.removed) changes.push({ timeMs: executor.removed.timeMs, slots: -slots, busy: 0 });
    }
    for (const { startMs, endMs } of tasks) {
      changes.push({ timeMs: startMs, slots: 0, busy: 1 });
      if (endMs !== null) changes.push({ timeMs: endMs, slots: 0, busy: -1 });
    }
    let [slots, busy, freeSinceMs] = [0, 0, Infinity];
    for (const change of changes.sort((a, b) => a.timeMs - b.timeMs)) {
      [slots, busy] = [slots + change.slots, busy + change.busy];
      freeSinceMs = busy < slots ? Math.min(freeSinceMs, change.timeMs) : Infinity;
      this.times.push(change.timeMs);
      this.slots.push(slots);
      this.freeSinceMs.push(freeSinceMs);
    }
  }

  slotsAt(timeMs: number): number {
    return this.slots[latestIndexBy(timeMs, this.times)] ?? 0;
  }

  /** For how long some core had been free, just before this time. */
  freeForMs(timeMs: number): number {
    return Math.max(0, timeMs - (this.freeSinceMs[latestIndexBy(timeMs - 1, this.times)] ?? Infinity));
  }
}
