// What is saved of a cluster.
import type { RpcFailure } from "../support/future.ts";
import { plainSection } from "../support/snapshot.ts";
import type { Application } from "./cluster.ts";
import type { MasterState } from "./deploy/master.ts";
import { emptyRecoveryStore, type RecoveryStore } from "./deploy/master-state.ts";
import type { WorkerState } from "./deploy/worker.ts";
import type { DriverState } from "./driver.ts";
import type { ExecutorState } from "./executor.ts";
import { emptyJournal, type JournalState } from "./journal.ts";
import { emptyNetwork, type NetworkState } from "./rpc/network.ts";
import type { DisksState } from "./storage/disk-store.ts";
import type { ShuffleServiceState } from "./storage/shuffle-service.ts";

/** What is kept beside an application's processes. */
type Records = Pick<Application, "departed" | "workload" | "imported">;

export const emptyRecords = (): Records => ({ departed: new Map(), workload: plainSection([]), imported: null });

/** A command that was started with --no-wait, and has ended but not been collected. */
export interface Finished {
  readonly command: string;
  readonly result?: object;
  readonly error?: { readonly kind: RpcFailure["kind"]; readonly message: string };
}

/** What belongs to the cluster as a whole. */
export interface Shared {
  readonly settings: Map<string, string>;
  /** Every host there has been, with its rack. */
  readonly racks: Map<string, string | null>;
  readonly journal: JournalState;
  readonly disks: DisksState;
  readonly finished: Finished[];
  readonly recovery: RecoveryStore;
  /** Counters behind default host names and ports. */
  hostsNamed: number;
  portsGiven: number;
}

export interface ClusterState {
  readonly shared: Shared;
  readonly network: NetworkState;
  readonly apps: ({ driver: DriverState; executors: ExecutorState[] } & Records)[];
  readonly services: ShuffleServiceState[];
  readonly masters: MasterState[];
  readonly workers: WorkerState[];
}

export const emptyState = (): ClusterState => ({
  shared: {
    settings: new Map(),
    racks: new Map(),
    journal: emptyJournal(),
    disks: { made: 0, dirs: new Map() },
    finished: [],
    recovery: emptyRecoveryStore(),
    hostsNamed: 0,
    portsGiven: 0,
  },
  network: emptyNetwork(),
  apps: [],
  services: [],
  masters: [],
  workers: [],
});
