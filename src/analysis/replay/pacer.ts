// Holds back a replay's tasks, as a real driver and a cold executor do.

import type { Driver } from "../../cluster/driver.ts";
import type { JobCosts, Pace, StageDelay } from "../../cluster/workload.ts";
import type { ListenerEvent } from "../../protocol/listener.ts";
import { getOrInsert } from "../../support/maps.ts";
import { median } from "../../support/numbers.ts";

interface Launches {
  count: number;
  /** The earliest that its next task can be launched. */
  readyAt: number;
}

export class Pacer {
  /** Both are by the RDD that a stage ends in. */
  private readonly delays = new Map<number, readonly StageDelay[]>();
  private readonly launches = new Map<number, Launches>();
  /** Of each executor that has had a task; 0 once it has finished one. */
  private readonly coldMs = new Map<string, number>();
  private readonly usualColdMs: number;
  private dispatcherFreeAt = 0;

  constructor(
    { env: { network }, listenerBus }: Driver,
    private readonly pace: Pace,
  ) {
    this.usualColdMs = median(pace.coldMs) ?? 0;
    listenerBus.addListener((event) => this.hear(event));
    network.taskDelay = (executorId, rddId) => Math.round(this.queueMs(rddId, network.now) + this.coldMsOf(executorId));
  }

  expect({ stages }: JobCosts): void {
    for (const { rdd, delays } of stages.toReversed()) this.delays.set(rdd, delays);
  }

  private hear(event: ListenerEvent): void {
    if (event.type === "TaskEnd") this.coldMs.set(event.task.executorId, 0);
    const rdd = event.type === "StageSubmitted" ? event.stageInfo.rddInfos[0]?.id : undefined;
    if (rdd !== undefined) this.launches.set(rdd, { count: 0, readyAt: event.time });
  }

  private queueMs(rddId: number, now: number): number {
    const launches = getOrInsert(this.launches, rddId, () => ({ count: 0, readyAt: now }));
    const delayMs = this.delays.get(rddId)?.find(({ afterTasks }) => afterTasks === launches.count)?.ms ?? 0;
    const dispatchedAt = Math.max(now, this.dispatcherFreeAt);
    // A stage that is held back holds back no other.
    this.dispatcherFreeAt = dispatchedAt + this.pace.dispatchMs;
    const afterLast = launches.readyAt + delayMs + (launches.count++ > 0 ? this.pace.dispatchMs : 0);
    launches.readyAt = Math.max(dispatchedAt, afterLast);
    return launches.readyAt - now;
  }

  private coldMsOf(executorId: string): number {
    return getOrInsert(this.coldMs, executorId, () => this.pace.coldMs[this.coldMs.size] ?? this.usualColdMs);
  }
}
