// An application at one moment, as a log or a driver's REST API tells it. image.ts turns it into a cluster.

import type { BlockId } from "../protocol/block-id.ts";
import type { Environment } from "../protocol/environment.ts";
import type { Rdd, Shuffle } from "../protocol/lineage.ts";
import type { BlockStatus } from "../protocol/storage-level.ts";
import type { StatusState } from "../status/app-status.ts";
import type { Provenance } from "./provenance.ts";
import type { ExecutorPlan, WorkloadStep } from "./workload.ts";

/** The driver's record of one block manager. */
export interface Holdings {
  readonly blocks: ReadonlyMap<BlockId, BlockStatus>;
  /** Undefined where it only follows from the blocks. */
  readonly remainingMem: number | undefined;
}

export interface OutputImage {
  readonly shuffleId: number;
  readonly mapId: number;
  readonly executor: ExecutorPlan;
  readonly size: number;
}

/** A cached block that block updates show leaving memory. */
export interface Eviction {
  readonly timeMs: number;
  readonly executor: string;
  readonly block: BlockId;
  readonly size: number;
  readonly toDisk: boolean;
}

/** What only a log shows. */
export interface HistoryImage {
  readonly status: StatusState;
  readonly shuffles: readonly Shuffle[];
  readonly outputs: readonly OutputImage[];
  /** The partitions of each persisted RDD that have been computed. */
  readonly computed: ReadonlyMap<number, Iterable<number>>;
  /** The latest ones. */
  readonly evictions: readonly Eviction[];
  readonly unsized: ReadonlySet<BlockId>;
  readonly shufflesReadLater: readonly number[];
  readonly workload: readonly WorkloadStep[];
}

export interface ClusterImage {
  readonly environment: Environment;
  readonly timeMs: number;
  /** The driver is among them. */
  readonly executors: readonly (ExecutorPlan & Holdings)[];
  readonly rdds: readonly Rdd[];
  readonly history: HistoryImage | null;
  readonly provenance: Pick<Provenance, "source" | "run" | "blockUpdatesLogged" | "caveats" | "findings">;
}

/** The node of an executor's pod, which is known by its address, its name, or the executor's id. */
export type NodeOf = (executor: { id: string; host: string }) => string | undefined;
