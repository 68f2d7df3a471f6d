import { type BlockId, isBroadcast, isShuffle, ownerOf, partitionOf } from "../protocol/block-id.ts";
import {
  type BlockManagerId,
  DRIVER,
  FALLBACK_ID,
  isShuffleService,
  sameManager,
} from "../protocol/block-manager-id.ts";
import { getOrInsert } from "../support/maps.ts";
import type { Application, Cluster } from "./cluster.ts";
import { Driver } from "./driver.ts";
import { Executor } from "./executor.ts";
import type { BlockWatcher } from "./journal.ts";
import type { BlockManager } from "./storage/block-manager.ts";
import { fallbackDir } from "./storage/disk-store.ts";
import { dataFileOf } from "./storage/shuffle-files.ts";

/** The running process that has the block manager of an id. */
export const holderOf = (app: Pick<Application, "driver" | "executors">, id: string): Driver | Executor | undefined =>
  id === DRIVER ? app.driver : app.executors.get(id);

/** The running block manager that a location stands for. */
export function managerAt(
  app: Pick<Application, "driver" | "executors">,
  at: BlockManagerId,
): BlockManager | undefined {
  const manager = holderOf(app, at.executorId)?.blockManager;
  return manager?.state.id.host === at.host && manager.state.id.port === at.port ? manager : undefined;
}

/** The size of the copy that is really at a location, whatever the driver believes. */
export function realSizeAt(cluster: Cluster, app: Application, at: BlockManagerId, block: BlockId): number | undefined {
  if (sameManager(at, FALLBACK_ID)) return cluster.disks.open(fallbackDir(app.name)).sizeOf(block);
  if (isShuffleService(at)) return cluster.services.get(at.host)?.filesOf(app.name, at.executorId).sizeOf(block);
  const manager = managerAt(app, at);
  const info = manager?.state.blocks.read.entries.get(block);
  return info?.inMemory ? info.size : manager?.disk.sizeOf(block);
}

/** Where the driver would send a reader of a block or of a map output's data file. */
export function listedAt({ driver }: Application, block: BlockId): readonly BlockManagerId[] {
  if (!isShuffle(block)) return driver.directory.locations.of(block);
  const location = driver.mapOutputs.outputs(ownerOf(block)).get(partitionOf(block))?.location;
  return location ? [location] : [];
}

/** A block is readable if the driver lists a place that really has it. */
export function readableSize(cluster: Cluster, app: Application, block: BlockId): number | undefined {
  if (!app.driver.env.alive) return undefined;
  for (const at of listedAt(app, block)) {
    const size = realSizeAt(cluster, app, at, block);
    if (size !== undefined) return size;
  }
  return undefined;
}

export interface Touched {
  readonly app: Application;
  readonly block: BlockId;
  /** How many locations the driver listed. */
  readonly listedBefore: number;
  /** Undefined if it was not readable. */
  readonly sizeBefore: number | undefined;
}

/** Notes how each block stood when something first touched it, so the work follows the change and not the cluster. */
export class Changes {
  private readonly byApp = new Map<string, Map<BlockId, Touched>>();

  constructor(private readonly cluster: Cluster) {
    cluster.journal.watchers.add(this.watcher);
  }

  stop(): this {
    this.cluster.journal.watchers.delete(this.watcher);
    return this;
  }

  touched(): Touched[] {
    return [...this.byApp.values()].flatMap((blocks) => [...blocks.values()]);
  }

  /** The RDD blocks, stream blocks and map outputs that were readable and no longer are. */
  lost(): Touched[] {
    return this.touched().filter(
      ({ app, block, sizeBefore }) =>
        sizeBefore !== undefined && !isBroadcast(block) && readableSize(this.cluster, app, block) === undefined,
    );
  }

  private readonly watcher: BlockWatcher = (name, file) => {
    const block = isShuffle(file) ? dataFileOf(file) : file;
    const app = this.cluster.apps.get(name) as Application;
    const blocks = getOrInsert(this.byApp, name, () => new Map());
    if (blocks.has(block)) return;
    blocks.set(block, {
      app,
      block,
      listedBefore: listedAt(app, block).length,
      sizeBefore: readableSize(this.cluster, app, block),
    });
  };
}
