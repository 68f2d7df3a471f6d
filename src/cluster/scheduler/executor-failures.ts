import type { Driver } from "../driver.ts";
import type { ExecutorLoss } from "./task.ts";

/** By executor, the last epoch in which each of the two things was done about its failure. */
export interface FailureEpochs {
  readonly executorFailure: Map<string, number>;
  readonly shuffleFileLost: Map<string, number>;
}

export const noFailures = (): FailureEpochs => ({ executorFailure: new Map(), shuffleFileLost: new Map() });

/** Enters the epoch if it is later than the one on record, and returns whether it was. */
function advance(epochs: Map<string, number>, executorId: string, epoch: number): boolean {
  const known = epochs.get(executorId);
  if (known !== undefined && known >= epoch) return false;
  epochs.set(executorId, epoch);
  return true;
}

/**
 * The DAGScheduler's removeExecutorAndUnregisterOutputs. It acts on an executor once an epoch, so that the many tasks
 * which fail on one executor do not condemn what it has written since.
 */
export class ExecutorFailures {
  constructor(
    private readonly driver: Driver,
    private readonly epochs: FailureEpochs,
    private readonly onBlockManagerRemoved: () => void,
  ) {}

  executorAdded(executorId: string): void {
    this.epochs.executorFailure.delete(executorId);
    this.epochs.shuffleFileLost.delete(executorId);
  }

  /** Whether the output of a task of this epoch may be among those that were given up. */
  hasFailedSince(executorId: string, epoch: number): boolean {
    const failedIn = this.epochs.executorFailure.get(executorId);
    return failedIn !== undefined && epoch <= failedIn;
  }

  /** A shuffle service keeps the files, unless their host is gone too. */
  executorLost({ executorId, workerHost }: ExecutorLoss): void {
    const { mapOutputs, state } = this.driver;
    const { epoch } = mapOutputs.state;
    this.removeBlockManager(executorId, epoch);
    const filesLost = workerHost !== null || !state.shuffleService;
    if (!filesLost || !advance(this.epochs.shuffleFileLost, executorId, epoch)) return;
    if (workerHost === null) mapOutputs.removeOutputsOnExecutor(executorId);
    else mapOutputs.removeOutputsOnHost(workerHost);
  }

  /** `epoch` is that of the task that could not fetch from it. */
  fetchFailed(executorId: string, epoch: number): void {
    const { backend, mapOutputs } = this.driver;
    this.removeBlockManager(executorId, epoch);
    const hostIsLeaving = typeof backend.executors.get(executorId)?.workerHost === "string";
    if (hostIsLeaving || advance(this.epochs.shuffleFileLost, executorId, epoch))
      mapOutputs.removeOutputsOnExecutor(executorId);
  }

  private removeBlockManager(executorId: string, epoch: number): void {
    const { env, master } = this.driver;
    if (!advance(this.epochs.executorFailure, executorId, epoch)) return;
    env.ask(master, "RemoveExecutor", { execId: executorId });
    this.onBlockManagerRemoved();
  }
}
