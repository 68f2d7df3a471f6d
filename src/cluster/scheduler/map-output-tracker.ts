import { shuffleDataId } from "../../protocol/block-id.ts";
import { type BlockManagerId, DRIVER, locationName, sameManager } from "../../protocol/block-manager-id.ts";
import type { Cause, MapOutput, MapOutputStatuses } from "../../protocol/lineage.ts";
import { mapOutputTracker } from "../../protocol/messages/scheduler.ts";
import { getOrInsert } from "../../support/maps.ts";
import { plainSection, type Section } from "../../support/snapshot.ts";
import type { Driver } from "../driver.ts";
import type { OutputsOf } from "../happenings.ts";
import type { Endpoint } from "../rpc/inbox.ts";
import { entriesOf, type Tables } from "../rpc/table-changes.ts";

export interface MapStatus {
  /** Null once it is lost. The entry stays, because a late report of a migration can bring it back. */
  readonly location: BlockManagerId | null;
  readonly size: number;
  /** The task that wrote it, unless it was imported or put by hand. */
  readonly mapTaskId?: number;
  readonly lostTo?: Cause;
}

type Outputs = Map<number, MapStatus>;

const NO_OUTPUTS: ReadonlyMap<number, MapStatus> = new Map();

export interface TrackerState {
  readonly shuffleStatuses: Map<number, Section<Outputs>>;
  /** Goes up whenever executors should ask again where the outputs are. A migration does not raise it. */
  epoch: number;
}

/** Spark's MapOutputTrackerMaster: where the driver believes each map output is. */
export class MapOutputTracker {
  /** The answer for each shuffle, until it changes. The executors that ask then share one copy. */
  private readonly answers = new Map<number, MapOutputStatuses>();

  constructor(
    readonly driver: Driver,
    readonly state: TrackerState,
  ) {
    driver.env.setupEndpoint(endpoint, this);
  }

  shuffleIds(): number[] {
    return [...this.state.shuffleStatuses.keys()].sort((a, b) => a - b);
  }

  outputs(shuffleId: number): ReadonlyMap<number, MapStatus> {
    return this.state.shuffleStatuses.get(shuffleId)?.read ?? NO_OUTPUTS;
  }

  findMissingPartitions(shuffleId: number, partitions: number): number[] {
    const outputs = this.outputs(shuffleId);
    return [...Array(partitions).keys()].filter((partition) => !outputs.get(partition)?.location);
  }

  statuses(shuffleId: number): MapOutputStatuses {
    return getOrInsert(this.answers, shuffleId, () => byLocation(this.outputs(shuffleId)));
  }

  /** Under Spark's names. Either list stands for all if it is left out. */
  tables(shuffleIds?: readonly number[], mapIndexes?: readonly number[]): Tables {
    const place = ({ location }: MapStatus): string => (location ? locationName(location) : "null");
    const shuffleStatus = (outputs: Section<Outputs>) => ({ mapStatuses: entriesOf(outputs.read, place, mapIndexes) });
    return {
      shuffleStatuses: entriesOf(this.state.shuffleStatuses, shuffleStatus, shuffleIds),
      epoch: this.state.epoch,
    };
  }

  incrementEpoch(): void {
    if (this.driver.env.network.probe) this.watch([]);
    this.state.epoch++;
  }

  registerMapOutput(shuffleId: number, mapIndex: number, status: MapStatus): void {
    const { env, platform } = this.driver;
    platform.journal.beforeChange(env, shuffleDataId(shuffleId, mapIndex));
    if (env.network.probe) this.watch([shuffleId], [mapIndex]);
    getOrInsert(this.state.shuffleStatuses, shuffleId, () => plainSection(new Map())).write.set(mapIndex, status);
    this.answers.delete(shuffleId);
  }

  /** For an output that no task of this driver wrote, and of which its listeners have therefore not heard. */
  register(shuffleId: number, mapIndex: number, output: MapOutput): void {
    this.registerMapOutput(shuffleId, mapIndex, output);
    this.driver.backend.executors.get(output.location.executorId)?.shuffleIds.add(shuffleId);
  }

  /** The files of another attempt of the task, or of an output that was never registered, move nothing. */
  updateMapOutput(shuffleId: number, mapIndex: number, location: BlockManagerId, mapTaskIds?: readonly number[]): void {
    const known = this.outputs(shuffleId).get(mapIndex);
    const ofOtherAttempt = mapTaskIds && known?.mapTaskId !== undefined && !mapTaskIds.includes(known.mapTaskId);
    if (known === undefined || ofOtherAttempt) return this.driver.env.took("unknownMapOutput");
    this.registerMapOutput(shuffleId, mapIndex, { ...known, location });
  }

  /** After a failed fetch. An output that has moved meanwhile stays. */
  unregisterMapOutput(shuffleId: number, mapIndex: number, at: BlockManagerId): void {
    const known = this.outputs(shuffleId).get(mapIndex);
    if (known?.location && sameManager(known.location, at)) {
      this.markLost(shuffleId, mapIndex, known, "executor-lost");
      this.recordLoss(1, { executorId: at.executorId });
    }
    this.incrementEpoch();
  }

  removeOutputsOnExecutor(executorId: string): void {
    this.unregister((at) => at.executorId === executorId, { executorId });
  }

  removeOutputsOnHost(host: string): void {
    this.unregister((at) => at.host === host, { host });
  }

  /** Marks outputs as lost, and returns how many. The epoch rises even if there were none. */
  unregister(isLost: (location: BlockManagerId) => boolean, of: OutputsOf, shuffleIds = this.shuffleIds()): number {
    let lost = 0;
    for (const shuffleId of shuffleIds) {
      for (const [mapIndex, status] of this.outputs(shuffleId)) {
        if (status.location === null || !isLost(status.location)) continue;
        this.markLost(shuffleId, mapIndex, status, "readBy" in of ? "removed" : "executor-lost");
        lost++;
      }
    }
    this.incrementEpoch();
    if (lost > 0) this.recordLoss(lost, of);
    return lost;
  }

  /** Forgets a whole shuffle, and returns what it had. Here a later job may write it again, so the epoch rises. */
  remove(shuffleId: number): ReadonlyMap<number, MapStatus> {
    const { env, platform } = this.driver;
    const outputs = this.outputs(shuffleId);
    platform.journal.beforeChanges(env, () => Array.from(outputs.keys(), (index) => shuffleDataId(shuffleId, index)));
    this.incrementEpoch();
    this.answers.delete(shuffleId);
    this.watch([shuffleId]);
    if (this.state.shuffleStatuses.delete(shuffleId))
      platform.journal.record(env, { type: "shuffle-forgotten", shuffleId });
    return outputs;
  }

  private watch(shuffleIds: readonly number[], mapIndexes?: readonly number[]): void {
    const { env } = this.driver;
    env.network.probe?.watch(env, () => this.tables(shuffleIds, mapIndexes));
  }

  private markLost(shuffleId: number, mapIndex: number, status: MapStatus, lostTo: Cause): void {
    this.registerMapOutput(shuffleId, mapIndex, { ...status, location: null, lostTo });
  }

  private recordLoss(count: number, of: OutputsOf): void {
    this.driver.platform.journal.record(this.driver.env, { type: "outputs-forgotten", count, of });
  }
}

function byLocation(outputs: ReadonlyMap<number, MapStatus>): MapOutputStatuses {
  const groups = new Map<string, { location: BlockManagerId; mapIds: number[]; size: number }>();
  for (const [mapIndex, { location, size }] of [...outputs].sort(([a], [b]) => a - b)) {
    if (location === null) continue;
    const key = `${location.executorId} ${location.host}`;
    const group = getOrInsert(groups, key, () => ({ location, mapIds: [], size: 0 }));
    group.mapIds.push(mapIndex);
    group.size += size;
  }
  return [...groups.values()];
}

const endpoint: Endpoint<typeof mapOutputTracker, MapOutputTracker> = {
  protocol: mapOutputTracker,
  receive: {
    GetMapOutputStatuses: (self, { shuffleId }) => self.statuses(shuffleId),
    RegisterMapOutput(self, { shuffleId, mapId, location, size }) {
      // Like a task's result, it is ignored if the driver has removed its executor.
      const { executorId } = location;
      if (executorId === DRIVER || self.driver.backend.executors.has(executorId))
        self.register(shuffleId, mapId, { location, size });
      return true;
    },
  },
};
