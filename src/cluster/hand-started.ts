// Executors that a user starts, in place of a cluster manager.

import type { Conf } from "../protocol/settings.ts";
import type { Procedure } from "../support/future.ts";
import type { Application, Cluster } from "./cluster.ts";
import type { Executor } from "./executor.ts";
import { type Layout, startExecutors } from "./fleet.ts";
import { unifiedMemory } from "./storage/memory-pool.ts";

/** What is left out comes from the settings. */
export interface Order extends Layout {
  readonly ids: readonly string[];
  readonly memory: number | undefined;
  readonly executorMemory: number | undefined;
  readonly offHeap: number | undefined;
  readonly cores: number | undefined;
}

export interface Registered {
  executors: { executor: string; host: string; port: number }[];
  maxMemory: number;
  heap: number | null;
}

/** Undefined when unified memory is given directly. */
export const heapOrdered = ({ memory, executorMemory }: Order, conf: Conf): number | undefined =>
  memory === undefined ? (executorMemory ?? conf.executorMemory) : undefined;

/** Waits until each has registered. `replaced` are the ended processes whose hosts and ports they take. */
export function* registerExecutors(
  cluster: Cluster,
  app: Application,
  order: Order,
  replaced: readonly Executor[],
): Procedure<Registered> {
  const { conf } = app;
  const heap = heapOrdered(order, conf) ?? null;
  const memory = order.memory ?? unifiedMemory(heap ?? 0, conf.memoryFraction);
  const offHeap = order.offHeap ?? conf.offHeapSize;
  const cores = order.cores ?? conf.executorCores ?? 1;
  const previous = new Map(replaced.map(({ id, state }) => [id, state.spec]));
  const started = startExecutors(cluster, order.ids, { app: app.name, cores, memory, offHeap, heap }, order, previous);
  for (const executor of started) yield* executor.launched;
  const executors = started.map(({ id, state: { spec } }) => ({ executor: id, host: spec.host, port: spec.port }));
  return { executors, maxMemory: memory + offHeap, heap };
}
