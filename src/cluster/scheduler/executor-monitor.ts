import { isShuffle, ownerOf } from "../../protocol/block-id.ts";
import type { ListenerEvent } from "../../protocol/listener.ts";
import type { Driver } from "../driver.ts";
import { isIndexFile } from "../storage/shuffle-files.ts";
import type { ExecutorData } from "./scheduler-backend.ts";

const holdsAny = ({ shuffleIds }: ExecutorData, shuffles: readonly number[]): boolean =>
  shuffles.some((shuffle) => shuffleIds.has(shuffle));

/** The shuffle tracking of Spark's ExecutorMonitor. The deadlines that follow from it are in lease.ts. */
export class ExecutorMonitor {
  /** For each running job, the shuffle of each of its map stages, skipped ones included. */
  private readonly jobs = new Map<number, ReadonlyMap<number, number>>();
  /** As in Spark, a job's end takes its stages out even if another job shares them. */
  private readonly stageToShuffle = new Map<number | null, number>();

  constructor(private readonly driver: Driver) {}

  /** The shuffles of the running jobs. */
  activeShuffles(): number[] {
    return [...this.jobs.values()].flatMap((shuffles) => [...shuffles.values()]);
  }

  hear(event: ListenerEvent): void {
    if (event.type === "JobStart") this.onJobStart(event);
    else if (event.type === "JobEnd") this.onJobEnd(event);
    else if (event.type === "TaskEnd") this.onTaskEnd(event);
    else if (event.type === "BlockUpdated") this.onBlockUpdated(event);
  }

  shuffleCleaned(shuffleId: number): void {
    for (const executor of this.driver.backend.executors.values())
      if (executor.shuffleIds.delete(shuffleId) && executor.shuffleIds.size === 0) executor.hasActiveShuffle = false;
  }

  private onJobStart({ jobId }: ListenerEvent<"JobStart">): void {
    const { backend, dag } = this.driver;
    const shuffles = new Map<number, number>();
    for (const { id, writes } of dag.jobs.find((job) => job.id === jobId)?.stages ?? [])
      if (writes) shuffles.set(id, writes.id);
    this.jobs.set(jobId, shuffles);
    for (const [stageId, shuffleId] of shuffles) this.stageToShuffle.set(stageId, shuffleId);
    const used = [...shuffles.values()];
    for (const executor of backend.executors.values()) executor.hasActiveShuffle ||= holdsAny(executor, used);
  }

  private onJobEnd({ jobId }: ListenerEvent<"JobEnd">): void {
    for (const stageId of this.jobs.get(jobId)?.keys() ?? []) this.stageToShuffle.delete(stageId);
    this.jobs.delete(jobId);
    const used = this.activeShuffles();
    for (const executor of this.driver.backend.executors.values())
      executor.hasActiveShuffle &&= holdsAny(executor, used);
  }

  private onTaskEnd({ task, reason }: ListenerEvent<"TaskEnd">): void {
    const shuffleId = this.stageToShuffle.get(task.stageId);
    if (reason === "Success" && shuffleId !== undefined) this.addShuffle(task.executorId, shuffleId);
  }

  private onBlockUpdated({ executorId, block }: ListenerEvent<"BlockUpdated">): void {
    if (isShuffle(block) && !isIndexFile(block) && this.driver.backend.isActive(executorId))
      this.addShuffle(executorId, ownerOf(block));
  }

  /** A shuffle that is new to it counts as active until some job ends, even if it has only migrated there. */
  private addShuffle(executorId: string, shuffleId: number): void {
    const executor = this.driver.backend.executors.get(executorId);
    if (executor === undefined || executor.shuffleIds.has(shuffleId)) return;
    executor.shuffleIds.add(shuffleId);
    executor.hasActiveShuffle = true;
  }
}
