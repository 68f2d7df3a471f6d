// A task's figures, from its metrics, its accumulables and the samples of its executor.

import type { BlockUpdate, TaskClues, TaskMetrics } from "../../protocol/listener.ts";
import { items, type Json, metric, part } from "../fields.ts";

/** Below this, Spark's collections grow without asking the memory manager. */
const UNTRACKED_EXECUTION_BYTES = 5 * 1024 * 1024;

const NANOSECONDS_PER_MS = 1e6;

interface Accumulated extends Pick<TaskClues, "shuffleDataSize" | "operatorMemory" | "sorts" | "aggregates"> {
  /** Before Spark 3 the peak is only here, and only if it is not 0. */
  readonly peak: number | undefined;
}

/** How the name of each accumulable that is read below starts, as a pattern. */
export const USEFUL_ACCUMULABLE = String.raw`(?:data size|peak memory|sort time|time in aggregation build|(?:internal\.metrics\.)?peakExecutionMemory)`;

function accumulated(accumulables: unknown): Accumulated {
  let [shuffleDataSize, operatorMemory, sorts, aggregates] = [0, 0, false, false];
  let peak: number | undefined;
  for (const each of items(accumulables)) {
    const { Name: name, Update: update } = part(each);
    if (typeof name !== "string") continue;
    // Spark SQL writes its figures as text, and before 3.0 ends their names with "total (min, med, max)".
    if (name.startsWith("data size")) shuffleDataSize += wholeIn(update);
    else if (name.startsWith("peak memory")) operatorMemory += wholeIn(update);
    else if (name.startsWith("sort time")) sorts = true;
    else if (name === "time in aggregation build") aggregates = true;
    else if (name === "internal.metrics.peakExecutionMemory" || name === "peakExecutionMemory") peak = wholeIn(update);
  }
  return { shuffleDataSize, operatorMemory, sorts, aggregates, peak };
}

function wholeIn(update: unknown): number {
  const value = typeof update === "string" ? Number(update) : update;
  return Number.isSafeInteger(value) ? metric(value) : 0;
}

function executionMemory(metrics: Json, { peak: accumulatedPeak, operatorMemory }: Accumulated): number | null {
  const { "Peak On Heap Execution Memory": onHeap, "Peak Execution Memory": peak = accumulatedPeak } = metrics;
  if (onHeap !== undefined) return metric(onHeap);
  if (peak === undefined) return null;
  return metric(peak) > UNTRACKED_EXECUTION_BYTES || operatorMemory > 0 ? metric(peak) : 0;
}

export function taskMetrics(
  event: Json,
  info: Json,
  metrics: Json,
  updatedBlocks: readonly BlockUpdate[],
): TaskMetrics {
  const input = part(metrics["Input Metrics"]);
  const [fetched, written] = [part(metrics["Shuffle Read Metrics"]), part(metrics["Shuffle Write Metrics"])];
  const { "Total Records Read": recordsFetched } = fetched;
  const sums = accumulated(info.Accumulables);
  return {
    runTimeMs: metric(metrics["Executor Run Time"]),
    bytesRead: metric(input["Bytes Read"]),
    recordsRead: metric(input["Records Read"]),
    bytesWritten: metric(part(metrics["Output Metrics"])["Bytes Written"]),
    shuffleBytesRead: metric(fetched["Remote Bytes Read"]) + metric(fetched["Local Bytes Read"]),
    shuffleRemoteBytesRead: metric(fetched["Remote Bytes Read"]),
    shuffleBytesWritten: metric(written["Shuffle Bytes Written"]),
    peakExecutionMemory: executionMemory(metrics, sums),
    memoryBytesSpilled: metric(metrics["Memory Bytes Spilled"]),
    updatedBlocks,
    clues: {
      shuffleRecordsRead: recordsFetched === undefined ? null : metric(recordsFetched),
      shuffleRecordsWritten: metric(written["Shuffle Records Written"]),
      shuffleWriteMs: metric(written["Shuffle Write Time"]) / NANOSECONDS_PER_MS,
      shuffleDataSize: sums.shuffleDataSize,
      isPeakMeasured: metrics["Peak On Heap Execution Memory"] !== undefined,
      operatorMemory: sums.operatorMemory,
      sorts: sums.sorts,
      aggregates: sums.aggregates,
      storageMemory: metric(part(event["Task Executor Metrics"]).OnHeapStorageMemory),
    },
  };
}
