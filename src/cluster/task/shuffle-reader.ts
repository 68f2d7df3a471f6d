import { shuffleDataId } from "../../protocol/block-id.ts";
import { FALLBACK_ID, isShuffleService, locationName, sameManager } from "../../protocol/block-manager-id.ts";
import type { FetchFailed, MapOutputStatuses, TaskBinary, TaskFigures } from "../../protocol/lineage.ts";
import { hasOldBehaviour } from "../../protocol/versions.ts";
import { attempt, Future, type Procedure, RpcFailure } from "../../support/future.ts";
import type { Request } from "../rpc/envelope.ts";
import type { BlockManager } from "../storage/block-manager.ts";
import { serverOf } from "../storage/block-reader.ts";
import { fallbackDir } from "../storage/disk-store.ts";
import { retryTransfer } from "../storage/retrying-transfer.ts";
import type { MapOutputCache } from "./map-output-cache.ts";

type Holder = MapOutputStatuses[number];

export class FetchFailure extends RpcFailure {
  constructor(readonly reason: FetchFailed) {
    super("refused", reason.message);
  }
}

/** One reducer's fetches of one shuffle, which run side by side. The first to fail for good fails them all. */
class Fetches extends Future<void> {
  private readonly started: Future<unknown>[] = [];

  constructor(
    readonly shuffleId: number,
    readonly reducers: number,
    private left: number,
  ) {
    super();
    if (left === 0) this.resolve();
  }

  override get awaited(): string {
    return this.started.find(({ done }) => !done)?.awaited ?? super.awaited;
  }

  /** `recover` gives what follows if this fetch fails. */
  add(holder: Holder, fetch: Future<unknown>, recover?: () => Future<unknown>): void {
    this.started.push(fetch);
    fetch.whenDone({
      wake: () => {
        if (fetch.failure === undefined) this.oneDone();
        else if (recover && !this.done) this.add(holder, recover());
        else this.blame(holder, fetch.failure);
      },
    });
  }

  oneDone(): void {
    if (--this.left === 0) this.resolve();
  }

  private blame({ location, mapIds }: Holder, failure: RpcFailure): void {
    const { shuffleId } = this;
    const message = `could not fetch shuffle ${shuffleId} from ${locationName(location)}: ${failure.message}`;
    const from = { location, mapIndex: mapIds[0] as number };
    this.fail(new FetchFailure({ kind: "FetchFailed", message, shuffleId, from }));
  }
}

/** Spark's ShuffleBlockFetcherIterator: the fetching of a reduce task's input. */
export class ShuffleReader {
  constructor(
    private readonly manager: BlockManager,
    private readonly mapOutputs: MapOutputCache,
    /** The folders of other executors on this host, by executor. */
    private readonly hostLocalDirs: Map<string, string>,
  ) {}

  *read(binary: TaskBinary, shuffleId: number, reducers: number, figures: TaskFigures): Procedure<void> {
    const statuses = yield* this.mapOutputs.getStatuses(shuffleId);
    const located = statuses.reduce((sum, { mapIds }) => sum + mapIds.length, 0);
    if (located < (binary.mapCounts.get(shuffleId) ?? 0)) {
      this.mapOutputs.clear();
      const message = `the driver has no location for an output of shuffle ${shuffleId}`;
      throw new FetchFailure({ kind: "FetchFailed", message, shuffleId, from: null });
    }
    const fetches = new Fetches(shuffleId, reducers, statuses.length);
    for (const holder of statuses) {
      // As in Spark, an empty output is never fetched, and so never missed.
      if (holder.size === 0 || this.canReadFiles(shuffleId, holder)) fetches.oneDone();
      else if (this.isHostLocal(holder))
        fetches.add(holder, this.manager.env.spawn("reading map outputs on its host", this.askForDir(fetches, holder)));
      else {
        const first = this.request(fetches, holder);
        fetches.add(holder, first, () => this.manager.env.spawn("fetching again", this.retry(fetches, holder, first)));
      }
    }
    yield* fetches;
    const { host } = this.manager.state.id;
    let [bytes, remoteBytes] = [0, 0];
    for (const { location, size } of statuses) {
      bytes += size;
      if (location.host !== host) remoteBytes += size;
    }
    figures.shuffleBytesRead += Math.round(bytes / reducers);
    figures.shuffleRemoteBytesRead += Math.round(remoteBytes / reducers);
  }

  /** Whether the files are in a folder that it knows: its own, the fallback storage, or a neighbour's. */
  private canReadFiles(shuffleId: number, holder: Holder): boolean {
    const dir = this.dirOf(holder);
    const file = dir === undefined ? undefined : shuffleDataId(shuffleId, holder.mapIds[0] as number);
    return file !== undefined && this.manager.platform.disks.open(dir).contains(file);
  }

  private dirOf(holder: Holder): string | undefined {
    const { app, state } = this.manager;
    const { location } = holder;
    if (sameManager(location, FALLBACK_ID)) return fallbackDir(app);
    if (location.host !== state.id.host) return undefined;
    if (sameManager(location, this.manager.shuffleServerId)) return state.localDir;
    return this.isHostLocal(holder) ? this.hostLocalDirs.get(location.executorId) : undefined;
  }

  private isHostLocal({ location }: Holder): boolean {
    const { platform, state } = this.manager;
    const { readHostLocalDisk, sparkVersion } = platform.conf;
    if (location.host !== state.id.host || !readHostLocalDisk) return false;
    return !hasOldBehaviour(sparkVersion, isShuffleService(location) ? "noHostLocalReads" : "hostLocalNeedsService");
  }

  /** A neighbour that is dead, or has lost its files, fails the fetch as a remote one would. */
  private *askForDir(fetches: Fetches, holder: Holder): Procedure<unknown> {
    const { app, env, platform } = this.manager;
    const { location } = holder;
    const body = { appId: app, execId: location.executorId };
    const request = env.ask(serverOf(app, location), "GetLocalDirsForExecutors", body, platform.conf.networkTimeoutMs);
    const dir = yield* attempt(request);
    if (!(dir instanceof RpcFailure)) this.hostLocalDirs.set(location.executorId, dir);
    else if (dir.kind === "timeout") throw dir;
    if (this.canReadFiles(fetches.shuffleId, holder)) return undefined;
    return yield* this.retry(fetches, holder, this.request(fetches, holder));
  }

  private request({ shuffleId, reducers }: Fetches, { location, mapIds, size }: Holder): Request<unknown> {
    const { app, env, platform } = this.manager;
    const body = { appId: app, execId: location.executorId, shuffleId, mapIds, size: Math.ceil(size / reducers) };
    return env.ask(serverOf(app, location), "FetchShuffleBlocks", body, platform.conf.networkTimeoutMs);
  }

  private retry(fetches: Fetches, holder: Holder, first: Request<unknown>): Procedure<unknown> {
    const { location } = holder;
    return retryTransfer(this.manager, first, {
      again: () => this.request(fetches, holder),
      // The client of a shuffle service never asks, since the service outlives the executor.
      holder: isShuffleService(location) ? null : location.executorId,
      isWanted: () => !fetches.done,
    });
  }
}
