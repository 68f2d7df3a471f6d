// Few runs ever look at the storage page, so reports are only noted, and added up when someone does.

import { isBroadcast, isRdd } from "../../protocol/block-id.ts";
import type { BlockUpdate, ListenerEvent } from "../../protocol/listener.ts";
import { plainSection, restoreSnapshot, type Section, sectionKind, takeSnapshot } from "../../support/snapshot.ts";
import { emptyStorage, type StorageReport, type StorageState, UiStorage } from "./storage.ts";

/** An update of a block takes five cells in a row, and any other report one. As objects they would take twice the room. */
type Page = (string | number | StorageReport)[];

const UPDATE_CELLS = 5;
const PAGE_UPDATES = 2000;

/** Beyond this many, and two for each copy that there is, the reports take more room than their outcome. */
const SPARE_REPORTS = 200_000;

const reportPage = sectionKind<Page, Page>("storage-reports", {
  pack: (page) => page,
  unpack: (page) => page,
  copy: (page) => page.slice(),
});

function* reportsIn(page: Readonly<Page>): Iterable<StorageReport> {
  for (let at = 0; at < page.length; at++) {
    const first = page[at];
    if (typeof first === "object") yield first;
    else {
      const [block, executorId, storageLevel, memSize, diskSize] = page.slice(at, at + UPDATE_CELLS);
      yield { block, executorId, storageLevel, memSize, diskSize } as BlockUpdate;
      at += UPDATE_CELLS - 1;
    }
  }
}

export interface StorageReportsState {
  /** The outcome of those before `pages`. */
  earlier: Section<StorageState>;
  pages: Section<Page>[];
}

export const emptyReports = (): StorageReportsState => ({ earlier: plainSection(emptyStorage()), pages: [] });

export function reportsOf(event: ListenerEvent, note: (report: StorageReport) => void): void {
  if (event.type === "BlockUpdated") {
    if (isRdd(event.block) || isBroadcast(event.block)) note(event);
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
  for (const page of pages) for (const report of reportsIn(page.read)) storage.take(report);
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
    const last = this.state.pages.at(-1);
    const page = last && last.read.length < PAGE_UPDATES * UPDATE_CELLS ? last.write : this.turnPage();
    if ("block" in report)
      page.push(report.block, report.executorId, report.storageLevel, report.memSize, report.diskSize);
    else page.push(report);
  };

  private turnPage(): Page {
    const { state } = this;
    const beyondSpare = state.pages.length * PAGE_UPDATES - SPARE_REPORTS;
    if (beyondSpare > 0 && beyondSpare > 2 * this.listedCopies()) {
      state.earlier = plainSection(storageAfter(state));
      state.pages = [];
    }
    const page = reportPage([]);
    state.pages.push(page);
    return page.write;
  }
}
