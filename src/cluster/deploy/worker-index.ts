// Spark's master looks at every worker for each registration and each round of scheduling. These spare that.

import { getOrInsert } from "../../support/maps.ts";
import type { ApplicationInfo, WorkerInfo } from "./master-state.ts";
import { hasRoom, leastExecutor } from "./placement.ts";

const addressOf = ({ host, port }: Pick<WorkerInfo, "host" | "port">): string => `${host}:${port}`;

export class WorkerIndex {
  /** Made on first use. It may have workers that the table no longer has. */
  private byAddress: Map<string, Set<WorkerInfo>> | undefined = undefined;
  /** For each application, all workers but those found to have no room for it since they last gained some. */
  private readonly candidates = new Map<ApplicationInfo, Set<WorkerInfo>>();

  constructor(private readonly workers: ReadonlyMap<string, WorkerInfo>) {}

  at(place: Pick<WorkerInfo, "host" | "port">): WorkerInfo[] {
    if (this.byAddress === undefined) {
      this.byAddress = new Map();
      for (const worker of this.workers.values()) this.file(worker);
    }
    const known = this.byAddress.get(addressOf(place)) ?? new Set();
    for (const worker of known) if (this.workers.get(worker.workerId) !== worker) known.delete(worker);
    return [...known];
  }

  /** The live workers that could take one more of its executors, in any order. */
  withRoomFor(app: ApplicationInfo): WorkerInfo[] {
    const least = leastExecutor(app.description);
    const candidates = getOrInsert(this.candidates, app, () => new Set(this.workers.values()));
    for (const worker of candidates)
      if (this.workers.get(worker.workerId) !== worker || !hasRoom(worker, least)) candidates.delete(worker);
    return [...candidates].filter(({ state }) => state === "ALIVE");
  }

  added(worker: WorkerInfo): void {
    this.file(worker);
    this.gainedRoom(worker);
  }

  gainedRoom(worker: WorkerInfo): void {
    for (const candidates of this.candidates.values()) candidates.add(worker);
  }

  applicationEnded(app: ApplicationInfo): void {
    this.candidates.delete(app);
  }

  private file(worker: WorkerInfo): void {
    if (this.byAddress) getOrInsert(this.byAddress, addressOf(worker), () => new Set()).add(worker);
  }
}
