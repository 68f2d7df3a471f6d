// The execution memory that each task would have taken if there had been enough, and how much of that was padding.

import { type PagedNeed, pageSize } from "../../cluster/storage/memory-pages.ts";
import type { TaskClues } from "../../protocol/listener.ts";
import type { Conf } from "../../protocol/settings.ts";
import type { AppStatus } from "../../status/app-status.ts";
import type { BroadcastTable } from "../../status/sql-table.ts";
import { getOrInsert, groupBy } from "../../support/maps.ts";
import { KiB } from "../../support/units.ts";
import { type LoggedStage, shufflesReadBy } from "./lineage.ts";
import type { Work } from "./tasks.ts";

/** Beyond a row itself, a page has its lengths, its link and the header of its key. */
const ROW_OVERHEAD_BYTES = 24;

/** A row's slots in an array that has just doubled, while the old one is still held. */
const MOST_ARRAY_BYTES_PER_ROW = 96;

/** A hash map's array before it first grows. A sorter's is smaller. */
const FIRST_ARRAY_BYTES = 256 * KiB;

/** With more pages than this, a task has filled some, and an array may pass for one. */
const MOST_EMPTY_PAGES = 2;

/** Spark takes an array's header off a page, so that it fits the collector's regions. */
const HEADER_ALLOWANCE = KiB;

const NO_NEED: PagedNeed = { bytes: 0, pages: 0, dataBytes: 0 };

export class ExecutionMemory {
  /** Of the first executor. */
  readonly pageBytes: number;
  private readonly broadcasts: Map<number | null, BroadcastTable[]>;
  /** By shuffle, its rows and their size before compression. */
  private readonly shuffled = new Map<number, { rows: number; bytes: number }>();
  private readonly rowWidths = new Map<LoggedStage, number>();

  constructor(
    private readonly status: AppStatus,
    works: readonly Work[],
    private readonly conf: Conf,
  ) {
    const { onHeap = 0, cores = 1 } = works[0]?.executor ?? {};
    this.pageBytes = pageSize(onHeap, conf.storageFraction, cores);
    const largestFirst = status.sql.broadcasts.toSorted((a, b) => b.size - a.size);
    this.broadcasts = groupBy(largestFirst, ({ executionId }): number | null => executionId);
    for (const { stage, clues } of works) {
      if (stage.writes === undefined || clues === null) continue;
      const totals = getOrInsert(this.shuffled, stage.writes, () => ({ rows: 0, bytes: 0 }));
      totals.rows += clues.shuffleRecordsWritten;
      totals.bytes += clues.shuffleDataSize;
    }
  }

  /** A task that spilled shows only the peak that it was left with. One that held nothing on the heap spilled off it. */
  needOf(work: Work): PagedNeed {
    const { clues, spilledBytes } = work;
    const peak = this.peakOf(work);
    if (peak === 0) return NO_NEED;
    const bytes = peak + spilledBytes;
    const isPaged = clues !== null && clues.operatorMemory + clues.shuffleDataSize > 0;
    if (!isPaged || this.status.memorySettings.fixedPageSize) return { bytes, pages: 0, dataBytes: bytes };
    const pages = Math.floor((peak + HEADER_ALLOWANCE) / this.pageBytes);
    const data = spilledBytes > 0 ? undefined : this.dataBound(work, clues, pages, peak);
    return { bytes, pages: Math.min(pages, MOST_EMPTY_PAGES), dataBytes: Math.min(bytes, data ?? bytes) };
  }

  /** The most that it held at once. */
  peakOf({ peakExecutionMemory, clues, stage, seq }: Work): number {
    if (!peakExecutionMemory || clues === null || clues.isPeakMeasured) return peakExecutionMemory ?? 0;
    const { operatorMemory, aggregates } = clues;
    // Spark SQL's operators then take their pages off the heap, and before Spark 4 the peak does not say so.
    if (this.conf.offHeapEnabled && operatorMemory > 0) return 0;
    let peak = peakExecutionMemory;
    const execution = this.status.jobs.byId.get(stage.data.jobId)?.labels.sqlExecution ?? null;
    for (const table of this.broadcasts.get(execution) ?? [])
      if (table.seq < seq && peak - table.size >= operatorMemory) peak -= table.size;
    const hasFastMap = aggregates && operatorMemory > 0 && stage.writes !== undefined;
    return hasFastMap ? peak + this.pageBytes : peak;
  }

  /** What a task sorts or aggregates came from a shuffle or goes to one. Undefined if there are signs of other rows. */
  private dataBound(work: Work, clues: TaskClues, pages: number, peak: number): number | undefined {
    const rowsIn = clues.shuffleRecordsRead ?? 0;
    const width = this.rowWidthIn(work.stage);
    const sortsItsInput = clues.sorts && (work.recordsRead > 0 || rowsIn === 0);
    if (pages > MOST_EMPTY_PAGES || sortsItsInput || (rowsIn > 0 && width === 0)) return undefined;
    const rows = rowsIn + clues.shuffleRecordsWritten;
    // A partial aggregate has an array, and perhaps no page yet.
    const mostArrays = rows * MOST_ARRAY_BYTES_PER_ROW + (pages + 1) * FIRST_ARRAY_BYTES;
    const besidePages = peak - pages * this.pageBytes;
    if (besidePages > mostArrays) return undefined;
    const arrays = mostArrays < this.pageBytes ? besidePages : mostArrays;
    return Math.ceil(rowsIn * width) + clues.shuffleDataSize + rows * ROW_OVERHEAD_BYTES + arrays;
  }

  /** Of the widest shuffle that a stage may read. */
  private rowWidthIn(stage: LoggedStage): number {
    return getOrInsert(this.rowWidths, stage, () => {
      const inputs = shufflesReadBy(stage.top).flatMap((id) => this.shuffled.get(id) ?? []);
      return inputs.reduce((widest, { rows, bytes }) => Math.max(widest, bytes / Math.max(1, rows)), 0);
    });
  }
}
