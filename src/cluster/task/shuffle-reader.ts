import { FALLBACK_ID, isShuffleService, locationName, sameManager } from "../../protocol/block-manager-id.ts";
import type { FetchFailed, TaskBinary, TaskFigures } from "../../protocol/lineage.ts";
import { hasOldBehaviour } from "../../protocol/versions.ts";
import { attempt, Future, type Procedure, RpcFailure } from "../../support/future.ts";
import type { Request } from "../rpc/envelope.ts";
import type { BlockManager } from "../storage/block-manager.ts";
import { serverOf } from "../storage/block-reader.ts";
import { fallbackDir } from "../storage/disk-store.ts";
import { retryTransfer } from "../storage/retrying-transfer.ts";
import type { MapOutputCache } from "./map-output-cache.ts";
import { firstFileOf, type Holder, type ShuffleSources, sourcesOf } from "./shuffle-sources.ts";

export class FetchFailure extends RpcFailure {
  constructor(readonly reason: FetchFailed) {
    super("refused", reason.message);
  }
}

/** One reducer's fetches of one shuffle, which run side by side. The first to fail for good fails them all. */
class Fetches extends Future<void> {
  private readonly started: Future<unknown>[] = [];
  /** It counts one more until all have been added. */
  private left = 1;

  constructor(
    readonly shuffleId: number,
    readonly reducers: number,
  ) {
    super();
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

  oneMore(): void {
    this.left++;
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
    const sources = sourcesOf(yield* this.mapOutputs.getStatuses(shuffleId));
    if (sources.outputs < (binary.mapCounts.get(shuffleId) ?? 0)) {
      this.mapOutputs.clear();
      const message = `the driver has no location for an output of shuffle ${shuffleId}`;
      throw new FetchFailure({ kind: "FetchFailed", message, shuffleId, from: null });
    }
    const { app, platform, state } = this.manager;
    const { host } = state.id;
    const fetches = new Fetches(shuffleId, reducers);
    const hasRemote = sources.on(host).length < sources.holders.length;
    const asOne = hasRemote && sources.wouldAllAnswer(platform, app, shuffleId);
    for (const holder of asOne ? sources.on(host) : sources.holders) this.fetch(fetches, holder);
    if (asOne) this.fetchRemoteAsOne(fetches, sources);
    fetches.oneDone();
    yield* fetches;
    figures.shuffleBytesRead += Math.round(sources.bytes / reducers);
    figures.shuffleRemoteBytesRead += Math.round((sources.bytes - sources.bytesOn(host)) / reducers);
  }

  private fetch(fetches: Fetches, holder: Holder): void {
    const { env } = this.manager;
    if (this.canReadFiles(fetches.shuffleId, holder)) return;
    fetches.oneMore();
    if (this.isHostLocal(holder))
      return fetches.add(holder, env.spawn("reading map outputs on its host", this.askForDir(fetches, holder)));
    const first = this.request(fetches, holder);
    fetches.add(holder, first, () => env.spawn("fetching again", this.retry(fetches, holder, first)));
  }

  /**
   * A message to each holder would cost reducers times executors. These two steps take the places in the queue of all
   * the requests and all the replies, so whatever else is due happens in the same order.
   */
  private fetchRemoteAsOne(fetches: Fetches, sources: ShuffleSources): void {
    const { app, env, platform, state } = this.manager;
    const { network } = env;
    const onArrival = (): void => {
      if (!sources.wouldAllAnswer(platform, app, fetches.shuffleId))
        for (const holder of sources.holders) if (holder.location.host !== state.id.host) this.fetch(fetches, holder);
      network.enqueue(env.job(() => fetches.oneDone()));
    };
    fetches.oneMore();
    network.enqueue(env.job(onArrival));
  }

  /** Whether the files are in a folder that it knows: its own, the fallback storage, or a neighbour's. */
  private canReadFiles(shuffleId: number, holder: Holder): boolean {
    const dir = this.dirOf(holder);
    const file = dir === undefined ? undefined : firstFileOf(shuffleId, holder);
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
