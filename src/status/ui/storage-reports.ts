// Few runs ever look at the storage page, so reports are only noted, and added up when someone does.

import { isBroadcast, isRdd } from "../../protocol/block-id.ts";
import type { ListenerEvent } from "../../protocol/listener.ts";
import { plainSection, restoreSnapshot, type Section, sectionKind, takeSnapshot } from "../../support/snapshot.ts";
import { emptyStorage, type StorageReport, type StorageState, UiStorage } from "./storage.ts";

const PAGE_REPORTS = 2000;
/** Beyond this many, and two for each copy that there is, the reports take more room than their outcome. */
const SPARE_REPORTS = 200_000;

const reportPage = sectionKind<StorageReport[], StorageReport[]>("storage-reports", {
  pack: (page) => page,
  unpack: (page) => page,
  copy: (page) => page.slice(),
});

export interface StorageReportsState {
  /** The outcome of those before `pages`. */
  earlier: Section<StorageState>;
  pages: Section<StorageReport[]>[];
}

export const emptyReports = (): StorageReportsState => ({ earlier: plainSection(emptyStorage()), pages: [] });

export function reportsOf(event: ListenerEvent, note: (report: StorageReport) => void): void {
  if (event.type === "BlockUpdated") {
    const { block, executorId, storageLevel, memSize, diskSize } = event;
    if (isRdd(block) || isBroadcast(block)) note([block, executorId, storageLevel, memSize, diskSize]);
  } else if (event.type === "BlockManagerAdded")
    note({ added: event.executorId, onHeap: event.maxOnHeapMem, offHeap: event.maxOffHeapMem });
  else if (event.type === "ExecutorAdded") note({ added: event.executorId, onHeap: null, offHeap: 0 });
  else if (event.type === "ExecutorRemoved") note({ removed: event.executorId });
  else if (event.type === "UnpersistRDD") note({ unpersisted: event.rddId });
  else if (event.type === "StageSubmitted")
    for (const { id, name, partitions, level } of event.stageInfo.rddInfos)
      if (level !== null) note({ staged: { id, name, partitions }, level });
}

export function storageAfter({ earlier, pages }: StorageReportsState): StorageState {
  const copy = restoreSnapshot(takeSnapshot(earlier)) as Section<StorageState>;
  const storage = new UiStorage(copy.write);
  for (const page of pages) for (const report of page.read) storage.take(report);
  return storage.state;
}

export class StorageReports {
  constructor(
    private readonly state: StorageReportsState,
    private readonly listedCopies: () => number,
  ) {}

  take(event: ListenerEvent): void {
    reportsOf(event, this.note);
  }

  private readonly note = (report: StorageReport): void => {
    const page = this.state.pages.at(-1);
    if (page && page.read.length < PAGE_REPORTS) page.write.push(report);
    else this.turnPage(report);
  };

  private turnPage(first: StorageReport): void {
    const { state } = this;
    const beyondSpare = state.pages.length * PAGE_REPORTS - SPARE_REPORTS;
    if (beyondSpare > 0 && beyondSpare > 2 * this.listedCopies()) {
      state.earlier = plainSection(storageAfter(state));
      state.pages = [];
    }
    state.pages.push(reportPage([first]));
  }
}
