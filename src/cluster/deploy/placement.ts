import type { Conf } from "../../protocol/settings.ts";
import { compareText } from "../../support/text.ts";
import type { RpcEnv } from "../rpc/rpc-env.ts";
import type { ApplicationDescription, ApplicationInfo, WorkerInfo } from "./master-state.ts";

export const coresFree = (worker: WorkerInfo): number => worker.cores - worker.coresUsed;
export const memoryFree = (worker: WorkerInfo): number => worker.memory - worker.memoryUsed;

/** Cores, and memory in MiB. */
export interface Size {
  readonly cores: number;
  readonly memory: number;
}

export const hasRoom = (worker: WorkerInfo, { cores, memory }: Size): boolean =>
  coresFree(worker) >= cores && memoryFree(worker) >= memory;

/** The least that one more executor needs. */
export const leastExecutor = ({ coresPerExecutor, memoryPerExecutor }: ApplicationDescription): Size => ({
  cores: coresPerExecutor ?? 1,
  memory: memoryPerExecutor,
});

export const coreCapOf = ({ maxCores }: ApplicationDescription, { defaultCores }: Conf): number =>
  maxCores ?? defaultCores ?? Infinity;

function inPolicyOrder(workers: WorkerInfo[], policy: Conf["workerSelectionPolicy"]): WorkerInfo[] {
  const free = policy === "WORKER_ID" ? () => 0 : policy.startsWith("CORES") ? coresFree : memoryFree;
  workers.sort((a, b) => free(a) - free(b) || compareText(a.workerId, b.workerId));
  return policy.endsWith("DESC") ? workers.reverse() : workers;
}

/** Master.scheduleExecutorsOnWorkers: the new executors for one application, in the order in which they are numbered. */
export function placeExecutors(
  app: ApplicationInfo,
  workers: { withRoomFor(app: ApplicationInfo): WorkerInfo[] },
  conf: Conf,
  /** The master, to tell its trace why. */
  env: RpcEnv,
): { worker: WorkerInfo; cores: number }[] {
  const { coresPerExecutor, memoryPerExecutor } = app.description;
  const step = leastExecutor(app.description).cores;
  let coresLeft = coreCapOf(app.description, conf) - app.coresGranted;
  let room = app.executorLimit - app.executors.size;
  if (coresLeft < step || room <= 0) {
    env.took(room <= 0 ? "executorLimitReached" : "coreCapReached");
    return [];
  }
  const usable = workers.withRoomFor(app);
  if (usable.length === 0) env.took("noRoomForExecutor");
  else if (usable.length > 1) env.took(conf.spreadOutApps ? "spreadsOut" : "consolidates");
  const plans = inPolicyOrder(usable, conf.workerSelectionPolicy).map((worker) => ({ worker, cores: 0, executors: 0 }));
  // With no fixed size, a worker's first step starts an executor and the later ones widen it.
  const grant = (plan: (typeof plans)[number]): boolean => {
    if (coresLeft < step || coresFree(plan.worker) - plan.cores < step) return false;
    if (coresPerExecutor !== null || plan.executors === 0) {
      if (room <= 0 || memoryFree(plan.worker) < (plan.executors + 1) * memoryPerExecutor) return false;
      plan.executors++;
      room--;
    }
    plan.cores += step;
    coresLeft -= step;
    return true;
  };
  if (conf.spreadOutApps) for (let open = plans; open.length > 0; ) open = open.filter(grant);
  else for (const plan of plans) while (grant(plan));
  return plans.flatMap(({ worker, cores, executors }) =>
    Array.from({ length: executors }, () => ({ worker, cores: cores / executors })),
  );
}
