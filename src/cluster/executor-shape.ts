import { executorContainer } from "../protocol/container.ts";
import type { Conf } from "../protocol/settings.ts";
import { unifiedMemory } from "./storage/memory-pool.ts";

/** What the executors of one application have in common. */
export interface ExecutorShape {
  readonly cores: number;
  /** Unified memory on the heap. */
  readonly memory: number;
  readonly offHeap: number;
  readonly heap: number | null;
  /** Absent if it runs in no container, or its heap is unknown. */
  readonly containerMemory?: number;
}

/** The off-heap pool follows its size alone, whatever spark.memory.offHeap.enabled says. */
export const shapeOf = (conf: Conf, heap = conf.executorMemory, cores = conf.executorCores ?? 1): ExecutorShape => ({
  cores,
  memory: Math.max(0, unifiedMemory(heap, conf.memoryFraction)),
  offHeap: conf.offHeapSize,
  heap,
});

export function inContainer(conf: Conf, shape: ExecutorShape): ExecutorShape {
  const { heap, offHeap } = shape;
  const manager = conf.master?.manager;
  if (heap === null || manager === "standalone" || manager === "local") return shape;
  // A size that is not the setting's was given by hand, which stands for the switch too.
  const isEnabled = conf.offHeapEnabled || offHeap !== conf.offHeapSize;
  return { ...shape, containerMemory: executorContainer(conf, heap, isEnabled ? offHeap : 0) };
}

/** How many tasks an executor runs at once. One that is too narrow for any counts as having room for one. */
export const tasksPerExecutor = (cores: number, taskCpus: number): number => Math.max(1, Math.floor(cores / taskCpus));
