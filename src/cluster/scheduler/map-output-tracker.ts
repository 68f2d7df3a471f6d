import { shuffleDataId } from "../../protocol/block-id.ts";
import type { BlockManagerId } from "../../protocol/block-manager-id.ts";
import { mapOutputTracker } from "../../protocol/messages/scheduler.ts";
import { getOrInsert } from "../../support/maps.ts";
import { plainSection, type Section } from "../../support/snapshot.ts";
import type { OutputsOf } from "../happenings.ts";
import type { Platform } from "../platform.ts";
import type { Endpoint } from "../rpc/inbox.ts";
import type { RpcEnv } from "../rpc/rpc-env.ts";

export interface MapStatus {
  /** Null once it is lost. The entry stays, because a late report of a migration can bring it back. */
  readonly location: BlockManagerId | null;
  readonly size: number;
}

type Outputs = Map<number, MapStatus>;

export interface TrackerState {
  readonly shuffleStatuses: Map<number, Section<Outputs>>;
  /** Goes up with each loss of outputs. */
  epoch: number;
}

/** Spark's MapOutputTrackerMaster: where the driver believes each map output is. */
export class MapOutputTracker {
  constructor(
    private readonly platform: Platform,
    private readonly env: RpcEnv,
    readonly state: TrackerState,
    private readonly onRegistered: (executorId: string, shuffleId: number) => void,
  ) {
    env.setupEndpoint(endpoint, this);
  }

  shuffleIds(): number[] {
    return [...this.state.shuffleStatuses.keys()].sort((a, b) => a - b);
  }

  outputs(shuffleId: number): ReadonlyMap<number, MapStatus> {
    return this.state.shuffleStatuses.get(shuffleId)?.read ?? new Map();
  }

  register(shuffleId: number, mapId: number, status: MapStatus): void {
    const { shuffleStatuses } = this.state;
    this.platform.journal.beforeChange(this.env, shuffleDataId(shuffleId, mapId));
    getOrInsert(shuffleStatuses, shuffleId, () => plainSection(new Map())).write.set(mapId, status);
    if (status.location) this.onRegistered(status.location.executorId, shuffleId);
  }

  /** updateMapOutput. A report of an output that no task has registered is ignored. */
  move(shuffleId: number, mapId: number, location: BlockManagerId): void {
    const known = this.outputs(shuffleId).get(mapId);
    if (known) this.register(shuffleId, mapId, { location, size: known.size });
  }

  /** Marks outputs as lost. */
  unregister(isLost: (location: BlockManagerId) => boolean, of: OutputsOf, shuffleIds = this.shuffleIds()): number {
    let lost = 0;
    for (const shuffleId of shuffleIds) {
      for (const [mapId, { location, size }] of this.outputs(shuffleId)) {
        if (location === null || !isLost(location)) continue;
        this.register(shuffleId, mapId, { location: null, size });
        lost++;
      }
    }
    if (lost > 0) this.state.epoch++;
    if (lost > 0) this.platform.journal.record(this.env, { type: "outputs-forgotten", count: lost, of });
    return lost;
  }

  /** Forgets a whole shuffle, and returns what it had. */
  remove(shuffleId: number): ReadonlyMap<number, MapStatus> {
    const outputs = this.outputs(shuffleId);
    this.platform.journal.beforeChanges(this.env, () =>
      Array.from(outputs.keys(), (mapId) => shuffleDataId(shuffleId, mapId)),
    );
    this.state.epoch++;
    if (this.state.shuffleStatuses.delete(shuffleId))
      this.platform.journal.record(this.env, { type: "shuffle-forgotten", shuffleId });
    return outputs;
  }
}

const endpoint: Endpoint<typeof mapOutputTracker, MapOutputTracker> = {
  protocol: mapOutputTracker,
  receive: {
    GetMapOutputStatuses(self, { shuffleId }) {
      const byLocation = new Map<string, { location: BlockManagerId; mapIds: number[]; size: number }>();
      for (const [mapId, { location, size }] of self.outputs(shuffleId)) {
        if (location === null) continue;
        const key = `${location.executorId} ${location.host}`;
        const group = getOrInsert(byLocation, key, () => ({ location, mapIds: [], size: 0 }));
        group.mapIds.push(mapId);
        group.size += size;
      }
      return [...byLocation.values()];
    },
    RegisterMapOutput(self, { shuffleId, mapId, location, size }) {
      self.register(shuffleId, mapId, { location, size });
      return true;
    },
  },
};
