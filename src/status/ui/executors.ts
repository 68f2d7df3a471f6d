import type { ListenerEvent } from "../../protocol/listener.ts";
import { plainSection, type Section } from "../../support/snapshot.ts";
import { addFigures, countEnd, durationOf, type Figures, noFigures, noTasks, type TaskCounts } from "./task-counts.ts";

/** spark.ui.retainedDeadExecutors. */
const RETAINED_DEAD = 100;

/** Spark's LiveExecutor, without its storage. Only ExecutorRemoved ends one: the loss of its block manager does not. */
export interface UiExecutor {
  readonly id: string;
  readonly addedMs: number;
  host: string | null;
  port: number | null;
  cores: number;
  removed: { readonly timeMs: number; readonly reason: string } | null;
  startedTasks: number;
  durationMs: number;
  readonly tasks: TaskCounts;
  readonly figures: Figures;
}

export const emptyExecutors = (): Section<Map<string, UiExecutor>> => plainSection(new Map());

export class UiExecutors {
  /** Counted when the first is removed. */
  private dead: string[] | undefined = undefined;

  constructor(private readonly section: Section<Map<string, UiExecutor>>) {}

  take(event: ListenerEvent): void {
    if (event.type === "ExecutorAdded") {
      const executor = this.present(event);
      executor.host ??= event.host;
      executor.cores = event.totalCores;
    } else if (event.type === "BlockManagerAdded") {
      Object.assign(this.present(event), { host: event.host, port: event.port });
    } else if (event.type === "ExecutorRemoved") this.remove(event);
    else if (event.type === "TaskStart") this.taskStarted(event);
    else if (event.type === "TaskEnd") this.taskEnded(event);
  }

  private live(id: string): UiExecutor | undefined {
    const executor = this.section.write.get(id);
    return executor?.removed === null ? executor : undefined;
  }

  /** One that comes back under the id of a dead one takes its place. */
  private present({ executorId: id, time: addedMs }: { executorId: string; time: number }): UiExecutor {
    const known = this.live(id);
    if (known) return known;
    const counts = { startedTasks: 0, durationMs: 0, tasks: noTasks(), figures: noFigures() };
    const executor = { id, addedMs, host: null, port: null, cores: 0, removed: null, ...counts };
    this.section.write.set(id, executor);
    this.dead &&= this.dead.filter((each) => each !== id);
    return executor;
  }

  private remove({ executorId, time: timeMs, reason }: ListenerEvent<"ExecutorRemoved">): void {
    const executor = this.live(executorId);
    if (executor === undefined) return;
    const all = this.section.write;
    this.dead ??= [...all.values()].filter(({ removed }) => removed).map(({ id }) => id);
    executor.removed = { timeMs, reason };
    if (this.dead.push(executorId) > RETAINED_DEAD) all.delete(this.dead.shift() as string);
  }

  private taskStarted({ task }: ListenerEvent<"TaskStart">): void {
    const executor = this.live(task.executorId);
    if (executor === undefined) return;
    executor.startedTasks++;
    executor.tasks.active++;
  }

  private taskEnded(event: ListenerEvent<"TaskEnd">): void {
    const executor = this.live(event.task.executorId);
    if (executor === undefined) return;
    countEnd(executor.tasks, event.reason);
    executor.durationMs += durationOf(event);
    addFigures(executor.figures, event);
  }
}
