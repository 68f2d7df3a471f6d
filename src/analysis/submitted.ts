// What an application that has just been submitted asks for, and has.
import type { Application } from "../cluster/cluster.ts";
import { shapeOf } from "../cluster/executor-shape.ts";
import { firstTarget, type Launch, type Manager } from "../cluster/launch.ts";

export interface Submitted {
  app: string;
  executors: string[];
  /** These three are each executor's. */
  heap: number;
  maxMemory: number;
  containerMemory: number | null;
  /** Null if each takes what its worker has. */
  cores: number | null;
  manager: Manager;
  /** Null for as many as a standalone master will give. */
  targetExecutors: number | null;
  driverContainerMemory: number | null;
}

export function describeSubmitted({ name, conf, driver, executors }: Application, launch: Launch): Submitted {
  const { localExecutor, allocator, client, state } = driver;
  const { heap, memory, offHeap, cores, containerMemory } =
    localExecutor?.state.spec ?? allocator?.state.shape ?? shapeOf(conf);
  return {
    app: name,
    executors: localExecutor ? [localExecutor.id] : [...executors.keys()],
    heap: heap ?? conf.executorMemory,
    maxMemory: memory + offHeap,
    containerMemory: containerMemory ?? null,
    cores: client ? client.state.description.coresPerExecutor : cores,
    manager: launch.manager,
    targetExecutors: localExecutor ? null : firstTarget(conf, launch),
    driverContainerMemory: state.containerMemory,
  };
}
