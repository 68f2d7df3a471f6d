import { shuffleDataId } from "../../protocol/block-id.ts";
import {
  type BlockManagerId,
  FALLBACK_ID,
  isShuffleService,
  locationName,
  sameManager,
} from "../../protocol/block-manager-id.ts";
import type { MapOutputStatuses, TaskBinary } from "../../protocol/lineage.ts";
import { refTo } from "../../protocol/message.ts";
import { mapOutputTracker } from "../../protocol/messages/scheduler.ts";
import { attempt, type Future, type Procedure, RpcFailure } from "../../support/future.ts";
import type { BlockManager } from "../storage/block-manager.ts";
import { serverOf } from "../storage/block-reader.ts";
import { fallbackDir } from "../storage/disk-store.ts";

export class FetchFailure extends RpcFailure {
  constructor(
    readonly shuffleId: number,
    /** Null when the driver has no location for some output. */
    readonly at: BlockManagerId | null,
    message: string,
  ) {
    super("refused", message);
  }
}

/** An executor's MapOutputTrackerWorker, and the fetching of a reduce task's input. */
export class ShuffleReader {
  /** Spark keeps these until the epoch changes. Here a new job asks again too, so that they need not be saved. */
  private readonly statuses = new Map<number, Future<MapOutputStatuses>>();
  private validFor = { jobId: -1, epoch: -1 };

  constructor(private readonly manager: BlockManager) {}

  *read(binary: TaskBinary, shuffleId: number, reducers: number): Procedure<void> {
    const { env, master, shuffleServerId, disk, platform, app } = this.manager;
    if (binary.jobId !== this.validFor.jobId || binary.epoch > this.validFor.epoch) {
      this.statuses.clear();
      this.validFor = binary;
    }
    const request =
      this.statuses.get(shuffleId) ??
      env.ask(refTo(mapOutputTracker, master.address), "GetMapOutputStatuses", { shuffleId });
    this.statuses.set(shuffleId, request);
    const statuses = yield* attempt(request);
    if (
      statuses instanceof RpcFailure ||
      statuses.reduce((sum, { mapIds }) => sum + mapIds.length, 0) < (binary.mapCounts.get(shuffleId) ?? 0)
    ) {
      this.statuses.clear();
      throw statuses instanceof RpcFailure
        ? statuses
        : new FetchFailure(shuffleId, null, `the driver has no location for an output of shuffle ${shuffleId}`);
    }
    // As in Spark, an empty output is never fetched, and so never missed.
    const fetches = statuses
      .filter(({ size }) => size > 0)
      .flatMap(({ location: at, mapIds, size }) => {
        const own = sameManager(at, shuffleServerId)
          ? disk
          : sameManager(at, FALLBACK_ID)
            ? platform.disks.open(fallbackDir(app))
            : undefined;
        if (own?.contains(shuffleDataId(shuffleId, mapIds[0] ?? 0))) return [];
        const body = { appId: app, execId: at.executorId, shuffleId, mapIds, size: Math.ceil(size / reducers) };
        const fetch = () => env.ask(serverOf(app, at), "FetchShuffleBlocks", body, platform.conf.networkTimeoutMs);
        return [{ at, fetch, first: fetch() }];
      });
    for (const { at, fetch, first } of fetches) {
      if (!first.done || first.failure) yield* this.finish(shuffleId, at, first, fetch);
    }
  }

  /** RetryingBlockTransferor. It gives up at once on an executor that the driver knows to be dead. */
  private *finish(
    shuffleId: number,
    at: BlockManagerId,
    first: Future<unknown>,
    again: () => Future<unknown>,
  ): Procedure<void> {
    const { env, master, platform } = this.manager;
    for (let retries = 0, request = first; ; retries++, request = again()) {
      const failure = yield* attempt(request);
      if (!(failure instanceof RpcFailure)) return;
      const hopeless =
        failure.kind === "refused" ||
        (!isShuffleService(at) &&
          (yield* attempt(env.ask(master, "IsExecutorAlive", { executorId: at.executorId }))) === false);
      if (hopeless || retries >= platform.conf.maxFetchRetries) {
        this.statuses.clear();
        throw new FetchFailure(
          shuffleId,
          at,
          `could not fetch shuffle ${shuffleId} from ${locationName(at)}: ${failure.message}`,
        );
      }
      yield* env.sleep(platform.conf.fetchRetryWaitMs);
    }
  }
}
