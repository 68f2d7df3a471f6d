// Holds back a replay's tasks, as a real driver and a cold executor do.

import type { Driver } from "../../cluster/driver.ts";
import type { JobCosts, Pace } from "../../cluster/workload.ts";
import type { ListenerEvent } from "../../protocol/listener.ts";

export class Pacer {
  /** Both are by the RDD that a stage ends in. */
  private readonly leadMs = new Map<number, number>();
  private readonly readyAt = new Map<number, number>();
  private readonly warm = new Set<string>();
  private dispatcherFreeAt = 0;

  constructor(
    { env: { network }, listenerBus }: Driver,
    private readonly pace: Pace,
  ) {
    listenerBus.addListener((event) => this.hear(event));
    network.taskDelay = (executorId, rddId) => this.delay(executorId, rddId, network.now);
  }

  expect({ stages }: JobCosts): void {
    for (const { rdd, leadMs } of stages.toReversed()) this.leadMs.set(rdd, leadMs);
  }

  private hear(event: ListenerEvent): void {
    if (event.type === "TaskEnd") this.warm.add(event.task.executorId);
    const rdd = event.type === "StageSubmitted" ? event.stageInfo.rddInfos[0]?.id : undefined;
    if (rdd !== undefined) this.readyAt.set(rdd, event.time + (this.leadMs.get(rdd) ?? 0));
  }

  private delay(executorId: string, rddId: number, now: number): number {
    const { coldMs, dispatchMs } = this.pace;
    const launchAt = Math.max(now, this.readyAt.get(rddId) ?? 0, this.dispatcherFreeAt);
    this.dispatcherFreeAt = launchAt + dispatchMs;
    return Math.round(launchAt - now + (this.warm.has(executorId) ? 0 : coldMs));
  }
}
