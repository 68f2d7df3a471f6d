// What Spark's web UI and REST API make of listener events. They count in their own way, and are sometimes wrong.

import type { ListenerEvent } from "../../protocol/listener.ts";
import type { Section } from "../../support/snapshot.ts";
import { emptyExecutors, type UiExecutor, UiExecutors } from "./executors.ts";
import { emptyReports, StorageReports, type StorageReportsState } from "./storage-reports.ts";
import { emptyWork, UiWork, type UiWorkState } from "./work.ts";

export interface UiState {
  startMs: number;
  readonly executors: Section<Map<string, UiExecutor>>;
  readonly work: Section<UiWorkState>;
  readonly storage: StorageReportsState;
}

export const emptyUi = (): UiState => ({
  startMs: 0,
  executors: emptyExecutors(),
  work: emptyWork(),
  storage: emptyReports(),
});

/** The part of Spark's AppStatusListener that only `serve` reads. */
export class UiListener {
  private readonly executors: UiExecutors;
  private readonly work: UiWork;
  private readonly storage: StorageReports;

  constructor(
    private readonly state: UiState,
    listedCopies: () => number,
  ) {
    this.executors = new UiExecutors(state.executors);
    this.work = new UiWork(state.work);
    this.storage = new StorageReports(state.storage, listedCopies);
  }

  take(event: ListenerEvent): void {
    if (event.type === "ApplicationStart") this.state.startMs = event.time;
    this.executors.take(event);
    this.work.take(event);
    this.storage.take(event);
  }
}
