// What a log shows of the past, as events with their own times, for `events`, `why` and the report.

import { DRIVER } from "../protocol/block-manager-id.ts";
import type { ListenerEvent } from "../protocol/listener.ts";
import type { ExecutorSummary } from "../status/executor-table.ts";
import type { Application, Cluster } from "./cluster.ts";
import type { Eviction } from "./cluster-image.ts";
import type { Happening } from "./happenings.ts";

interface Logged {
  readonly time: number;
  readonly node: string;
  readonly what: Happening;
}

export function* lifeOf(executor: ExecutorSummary): Iterable<Extract<Happening, ListenerEvent>> {
  const { id: executorId, host, port, cores, onHeap, offHeap, added, removed, removeReason } = executor;
  const arrival = { time: added.timeMs, executorId, host };
  if (executorId !== DRIVER) yield { type: "ExecutorAdded", ...arrival, totalCores: cores };
  yield { type: "BlockManagerAdded", ...arrival, port, rack: null, maxOnHeapMem: onHeap, maxOffHeapMem: offHeap };
  if (removed === null) return;
  const departure = { time: removed.timeMs, executorId };
  if (removeReason !== null) yield { type: "ExecutorRemoved", ...departure, reason: removeReason };
  yield { type: "BlockManagerRemoved", ...departure, held: null };
}

/** A log does not say what needed the room of an evicted block. */
export function recordLoggedEvents(cluster: Cluster, { driver }: Application, evictions: readonly Eviction[]): void {
  const { network, journal } = cluster;
  const events: Logged[] = [
    ...driver.status.executors
      .all()
      .flatMap((executor) => Array.from(lifeOf(executor), (what) => ({ time: what.time, node: executor.id, what }))),
    ...evictions.map(({ timeMs: time, executor: node, block, size, toDisk }): Logged => {
      return { time, node, what: { type: "logged-eviction", block, size, toDisk } };
    }),
  ];
  const { now } = network;
  for (const { time, node, what } of events.sort((a, b) => a.time - b.time)) {
    network.now = time;
    network.because({ by: "log" }, () => journal.record(driver.env, what, node));
  }
  network.now = now;
}
