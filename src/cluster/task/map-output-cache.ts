import type { MapOutputStatuses } from "../../protocol/lineage.ts";
import { refTo } from "../../protocol/message.ts";
import { mapOutputTracker } from "../../protocol/messages/scheduler.ts";
import type { Future, Procedure } from "../../support/future.ts";
import { plainSection, type Section } from "../../support/snapshot.ts";
import type { BlockManager } from "../storage/block-manager.ts";

export interface MapOutputCacheState {
  epoch: number;
  /** By shuffle. */
  readonly statuses: Map<number, Section<MapOutputStatuses>>;
}

export const emptyMapOutputCache = (): MapOutputCacheState => ({ epoch: 0, statuses: new Map() });

/** Executors that were given the same answer share one section, so it is saved once. */
const sharedAnswers = new WeakMap<MapOutputStatuses, Section<MapOutputStatuses>>();

/** Spark's MapOutputTrackerWorker. It keeps the driver's answers across jobs, so they can be stale. */
export class MapOutputCache {
  private readonly requests = new Map<number, Future<MapOutputStatuses>>();

  constructor(
    private readonly manager: BlockManager,
    private readonly state: MapOutputCacheState,
  ) {}

  /** Every task brings the epoch of its task set. */
  updateEpoch(epoch: number): void {
    if (epoch <= this.state.epoch) return;
    this.state.epoch = epoch;
    this.clear();
  }

  clear(): void {
    this.state.statuses.clear();
  }

  /** One task asks, and the others wait for its answer. */
  *getStatuses(shuffleId: number): Procedure<MapOutputStatuses> {
    return this.state.statuses.get(shuffleId)?.read ?? (yield* this.requests.get(shuffleId) ?? this.ask(shuffleId));
  }

  private ask(shuffleId: number): Future<MapOutputStatuses> {
    const { env, master } = this.manager;
    const request = env.ask(refTo(mapOutputTracker, master.address), "GetMapOutputStatuses", { shuffleId });
    this.requests.set(shuffleId, request);
    request.whenDone({
      wake: () => {
        this.requests.delete(shuffleId);
        if (request.failure === undefined) this.keep(shuffleId, request.value);
      },
    });
    return request;
  }

  private keep(shuffleId: number, statuses: MapOutputStatuses): void {
    const section = sharedAnswers.get(statuses) ?? plainSection(statuses);
    sharedAnswers.set(statuses, section);
    this.state.statuses.set(shuffleId, section);
  }
}
