// One loss and its price.

import { Cluster } from "../cluster/cluster.ts";
import { Changes, readableSize, type Touched } from "../cluster/placement.ts";
import { isUnsized } from "../cluster/provenance.ts";
import { isRdd, isShuffle, isStream, ownerOf } from "../protocol/block-id.ts";
import type { Procedure } from "../support/future.ts";
import { groupBy } from "../support/maps.ts";
import { compareNatural } from "../support/text.ts";
import { roundMs } from "../support/units.ts";
import { type Figure, isFromRest, total } from "./evidence.ts";
import { type Readable, recomputeCosts } from "./recompute.ts";

export interface Losses {
  readonly lostBlocks: Figure;
  readonly lostBytes: Figure;
  readonly lostMapOutputs: Figure;
  readonly lostShuffleBytes: Figure;
}

export interface Recovery {
  /** Lost blocks that their lineage can make again, and those whose loss fails any job that needs them. */
  readonly recomputableBlocks: Figure;
  readonly unrecoverableBlocks: Figure;
  /** The task time to make again what can be; null if some of it has no known lineage. */
  readonly recomputeMs: number | null;
}

export interface LossReport extends Losses, Recovery {
  /** They count among the lost and the unrecoverable blocks. */
  readonly lostStreamBlocks: Figure;
  readonly rdds: ({ rdd: number; lostBlocks: number; lostBytes: Figure; blocks: string[] } & Recovery)[];
  readonly shuffles: {
    shuffle: number;
    lostMapOutputs: number;
    lostShuffleBytes: Figure;
    recomputeMs: number | null;
  }[];
}

export const UNKNOWN_LOSSES: LossReport = {
  lostBlocks: null,
  lostBytes: null,
  lostMapOutputs: null,
  lostShuffleBytes: null,
  recomputableBlocks: null,
  unrecoverableBlocks: null,
  recomputeMs: null,
  lostStreamBlocks: null,
  rdds: [],
  shuffles: [],
};

/** Runs `work`, lets its consequences settle, and reports what can no longer be read. */
export function* watchLosses(cluster: Cluster, work: () => Procedure<void> | void): Procedure<LossReport> {
  const changes = new Changes(cluster);
  try {
    const waiting = work();
    if (waiting) yield* waiting;
    yield* cluster.network.idle();
  } finally {
    changes.stop();
  }
  return reportLosses(cluster, changes.lost());
}

export const readableIn =
  (cluster: Cluster): Readable =>
  (app, block) =>
    readableSize(cluster, app, block) !== undefined;

/** `isReadable` says what is left after the loss, if the cluster has not really suffered it. */
export function reportLosses(cluster: Cluster, lost: readonly Touched[], isReadable = readableIn(cluster)): LossReport {
  const costs = recomputeCosts(lost, isReadable);
  const fromRest = isFromRest(cluster.latestApp);
  const recovery = (touched: readonly Touched[]): Recovery => {
    const ofBlocks = touched.filter(({ block }) => !isShuffle(block)).map((each) => costs.get(each));
    const ofAll = touched.map((each) => costs.get(each));
    // A block that was put by hand has no lineage and needs none, but the REST API only hides it.
    const hidden = fromRest && ofBlocks.includes("unknown");
    const taskTimeMs = ofAll.filter((cost) => typeof cost === "number").reduce((sum, ms) => sum + ms, 0);
    return {
      recomputableBlocks: hidden ? null : ofBlocks.filter((cost) => typeof cost === "number").length,
      unrecoverableBlocks: hidden ? null : ofBlocks.filter((cost) => cost === "fatal").length,
      recomputeMs: ofAll.includes("unknown") ? null : roundMs(taskTimeMs),
    };
  };
  const blocks = lost.filter(({ block }) => !isShuffle(block));
  const outputs = lost.filter(({ block }) => isShuffle(block));
  return {
    lostBlocks: blocks.length,
    lostBytes: bytesOf(blocks),
    lostMapOutputs: fromRest ? null : outputs.length,
    lostShuffleBytes: fromRest ? null : bytesOf(outputs),
    ...recovery(lost),
    lostStreamBlocks: blocks.filter(({ block }) => isStream(block)).length,
    rdds: byOwner(blocks.filter(({ block }) => isRdd(block))).map(([rdd, touched]) => ({
      rdd,
      lostBlocks: touched.length,
      lostBytes: bytesOf(touched),
      blocks: touched.map(({ block }) => block).sort(compareNatural),
      ...recovery(touched),
    })),
    shuffles: byOwner(outputs).map(([shuffle, touched]) => ({
      shuffle,
      lostMapOutputs: touched.length,
      lostShuffleBytes: bytesOf(touched),
      recomputeMs: recovery(touched).recomputeMs,
    })),
  };
}

const bytesOf = (lost: readonly Touched[]): Figure =>
  total(lost.map(({ app, block, sizeBefore = 0 }) => (isUnsized(app, block) ? null : sizeBefore)));

const byOwner = (touched: readonly Touched[]): [number, Touched[]][] =>
  [...groupBy(touched, ({ block }) => ownerOf(block))].sort(([a], [b]) => a - b);
