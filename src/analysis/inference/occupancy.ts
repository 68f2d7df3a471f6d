// When a log's executors had a core to spare.

import { tasksPerExecutor } from "../../cluster/executor-shape.ts";
import { type ExecutorSummary, withoutIdleDriver } from "../../status/executor-table.ts";
import { ascending, latestIndexBy } from "../../support/numbers.ts";
import type { Launch } from "./launches.ts";

function slotChanges(executors: readonly ExecutorSummary[], taskCpus: number): { timeMs: number; slots: number }[] {
  const changes = withoutIdleDriver(executors).flatMap((executor) => {
    const { added, removed } = executor;
    const slots = tasksPerExecutor(executor.cores, taskCpus);
    return [{ timeMs: added.timeMs, slots }, ...(removed ? [{ timeMs: removed.timeMs, slots: -slots }] : [])];
  });
  return changes.sort((a, b) => a.timeMs - b.timeMs);
}

export class Occupancy {
  /** Each time that it changed, with how many tasks could run from then, and when the last of those slots came free. */
  private readonly times: number[] = [];
  private readonly slots: number[] = [];
  private readonly freeSinceMs: number[] = [];
  private busy = 0;

  /** At one instant, executors come and go first, then tasks end, and then others start. `tasks` are in order of launch. */
  constructor(executors: readonly ExecutorSummary[], tasks: readonly Launch[], taskCpus: number) {
    const changes = slotChanges(executors, taskCpus);
    const lasting = tasks.filter(({ startMs, endMs }) => endMs !== null && endMs !== startMs);
    const ends = ascending(lasting.map(({ endMs }) => endMs as number));
    let [changed, ended] = [0, 0];
    const passTo = (timeMs: number): void => {
      while (changed < changes.length || ended < ends.length) {
        const change = changes[changed];
        const endMs = ends[ended] ?? Infinity;
        if (Math.min(change?.timeMs ?? Infinity, endMs) > timeMs) return;
        if (change && change.timeMs <= endMs) {
          this.note(change.timeMs, change.slots, 0);
          changed++;
        } else {
          this.note(endMs, 0, -1);
          ended++;
        }
      }
    };
    for (const { startMs, endMs } of tasks) {
      passTo(startMs);
      this.note(startMs, 0, 1);
      if (endMs === startMs) this.note(endMs, 0, -1);
    }
    passTo(Infinity);
  }

  slotsAt(timeMs: number): number {
    return this.slots[latestIndexBy(timeMs, this.times)] ?? 0;
  }

  /** For how long some core had been free, just before this time. */
  freeForMs(timeMs: number): number {
    return Math.max(0, timeMs - (this.freeSinceMs[latestIndexBy(timeMs - 1, this.times)] ?? Infinity));
  }

  private note(timeMs: number, moreSlots: number, moreBusy: number): void {
    const { times, slots, freeSinceMs } = this;
    const last = times.length - 1;
    const slotsNow = (slots[last] ?? 0) + moreSlots;
    this.busy += moreBusy;
    const at = times[last] === timeMs ? last : last + 1;
    freeSinceMs[at] = this.busy < slotsNow ? Math.min(freeSinceMs[last] ?? Infinity, timeMs) : Infinity;
    slots[at] = slotsNow;
    times[at] = timeMs;
  }
}
