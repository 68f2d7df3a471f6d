import { type ListenerEvent, stageKey, type TaskInfo } from "../../protocol/listener.ts";

interface Backlog {
  onSchedulerBacklogged(): void;
  onSchedulerQueueEmpty(): void;
}

const keyOfTask = ({ stageId, stageAttempt }: TaskInfo): string => stageKey(stageId, stageAttempt);

/**
 * Spark's ExecutorAllocationListener. It counts tasks from events alone, so its figures can differ from the scheduler's:
 * a Resubmitted task, for one, is taken off the running ones a second time.
 */
export class AllocationListener {
  /** These two are by stage attempt. Tasks can go on running after their attempt has completed. */
  private readonly submitted = new Map<string, { readonly numTasks: number; readonly started: Set<number> }>();
  private readonly running = new Map<string, number>();

  constructor(private readonly backlog: Backlog) {}

  get pendingTasks(): number {
    let pending = 0;
    for (const { numTasks, started } of this.submitted.values()) pending += numTasks - started.size;
    return pending;
  }

  get runningTasks(): number {
    let running = 0;
    for (const tasks of this.running.values()) running += tasks;
    return running;
  }

  hear(event: ListenerEvent): void {
    if (event.type === "StageSubmitted") this.onStageSubmitted(event);
    else if (event.type === "StageCompleted") this.onStageCompleted(event);
    else if (event.type === "TaskStart") this.onTaskStart(event);
    else if (event.type === "TaskEnd") this.onTaskEnd(event);
  }

  private onStageSubmitted({ stageInfo: { stageId, attempt, numTasks } }: ListenerEvent<"StageSubmitted">): void {
    this.submitted.set(stageKey(stageId, attempt), { numTasks, started: new Set() });
    this.backlog.onSchedulerBacklogged();
  }

  private onStageCompleted({ stageId, attempt }: ListenerEvent<"StageCompleted">): void {
    this.submitted.delete(stageKey(stageId, attempt));
    if (this.submitted.size === 0) this.backlog.onSchedulerQueueEmpty();
  }

  private onTaskStart({ task }: ListenerEvent<"TaskStart">): void {
    const key = keyOfTask(task);
    this.running.set(key, (this.running.get(key) ?? 0) + 1);
    this.submitted.get(key)?.started.add(task.index);
    if (this.pendingTasks === 0) this.backlog.onSchedulerQueueEmpty();
  }

  private onTaskEnd({ task, reason }: ListenerEvent<"TaskEnd">): void {
    const key = keyOfTask(task);
    const left = (this.running.get(key) ?? 0) - 1;
    if (left > 0) this.running.set(key, left);
    else this.running.delete(key);
    if (reason === "Success" || reason === "TaskKilled") return;
    if (this.pendingTasks === 0) this.backlog.onSchedulerBacklogged();
    this.submitted.get(key)?.started.delete(task.index);
  }
}
