// One loss and its price.

import type { Application, Cluster } from "../cluster/cluster.ts";
import { Changes, readableSize, type Touched } from "../cluster/placement.ts";
import { isUnsized } from "../cluster/provenance.ts";
import { Alarm } from "../cluster/rpc/alarm.ts";
import { Envelope } from "../cluster/rpc/envelope.ts";
import { isRdd, isShuffle, isStream, ownerOf } from "../protocol/block-id.ts";
import type { Rdd } from "../protocol/lineage.ts";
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
  /** The applications that it has ended. Their blocks are unrecoverable. */
  readonly ended: readonly string[];
  /** They count among the lost and the unrecoverable blocks. */
  readonly lostStreamBlocks: Figure;
  /** Lost map outputs that no later job of the log, and no lost block, needs. */
  readonly unneededMapOutputs: Figure;
  readonly rdds: (Pick<Rdd, "name" | "origin"> & {
    app: string;
    rdd: number;
    lostBlocks: number;
    lostBytes: Figure;
    blocks: string[];
  } & Recovery)[];
  readonly shuffles: {
    app: string;
    shuffle: number;
    needed: boolean;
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
  unneededMapOutputs: null,
  ended: [],
  rdds: [],
  shuffles: [],
};

/** Runs `work`, lets its consequences settle, and reports what can no longer be read. */
export function* watchLosses(cluster: Cluster, work: () => Procedure<void> | void): Procedure<LossReport> {
  const changes = new Changes(cluster);
  const running = runningApps(cluster);
  try {
    const waiting = work();
    if (waiting) yield* waiting;
    yield* cluster.network.idle();
  } finally {
    changes.stop();
  }
  return reportLosses(cluster, changes.lost(), readableIn(cluster), endedAmong(running));
}

/** For processes whose death costs blocks only once others have heard of it. */
export function watchKnockOnLosses(cluster: Cluster, work: () => Procedure<void> | void): Procedure<LossReport> {
  return watchLosses(cluster, function* () {
    const { network } = cluster;
    const { cause } = network;
    const waiting = work();
    if (waiting) yield* waiting;
    for (;;) {
      yield* network.idle();
      // A message that a fault delays is left in flight, where the script wants it.
      const latest = Math.max(network.now + network.conf.latencyMs, network.lagUntil);
      const next = network
        .later()
        .find(({ at, job }) => job instanceof Envelope && job.cause === cause && at <= latest);
      if (next === undefined) return;
      yield* new Alarm(network, undefined, next.at - network.now);
    }
  });
}

export const runningApps = ({ apps }: Cluster): Application[] =>
  [...apps.values()].filter(({ driver }) => driver.env.alive);

export const endedAmong = (apps: readonly Application[]): string[] =>
  apps.flatMap(({ name, driver }) => (driver.env.alive ? [] : name));

export const readableIn =
  (cluster: Cluster): Readable =>
  (app, block) =>
    readableSize(cluster, app, block) !== undefined;

/** `isReadable` says what is left after the loss, if the cluster has not really suffered it. */
export function reportLosses(
  cluster: Cluster,
  lost: readonly Touched[],
  isReadable = readableIn(cluster),
  ended: readonly string[] = [],
): LossReport {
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
  const isUnneeded = (touched: Touched): boolean => costs.get(touched) === "unneeded";
  const blocks = lost.filter(({ block }) => !isShuffle(block));
  const outputs = lost.filter(({ block }) => isShuffle(block));
  return {
    lostBlocks: blocks.length,
    lostBytes: bytesOf(blocks),
    lostMapOutputs: fromRest ? null : outputs.length,
    lostShuffleBytes: fromRest ? null : bytesOf(outputs),
    ...recovery(lost),
    ended,
    lostStreamBlocks: blocks.filter(({ block }) => isStream(block)).length,
    unneededMapOutputs: fromRest ? null : outputs.filter(isUnneeded).length,
    rdds: byOwner(blocks.filter(({ block }) => isRdd(block))).map(({ app, id: rdd, touched }) => ({
      rdd,
      app,
      ...namesOf(cluster.apps.get(app)?.driver.graph.rdds.get(rdd)),
      lostBlocks: touched.length,
      lostBytes: bytesOf(touched),
      blocks: touched.map(({ block }) => block).sort(compareNatural),
      ...recovery(touched),
    })),
    shuffles: byOwner(outputs).map(({ app, id: shuffle, touched }) => ({
      shuffle,
      app,
      needed: !touched.every(isUnneeded),
      lostMapOutputs: touched.length,
      lostShuffleBytes: bytesOf(touched),
      recomputeMs: recovery(touched).recomputeMs,
    })),
  };
}

const namesOf = (rdd: Rdd | undefined): Pick<Rdd, "name" | "origin"> => ({
  name: rdd?.name ?? null,
  origin: rdd?.origin,
});

const bytesOf = (lost: readonly Touched[]): Figure =>
  total(lost.map(({ app, block, sizeBefore = 0 }) => (isUnsized(app, block) ? null : sizeBefore)));

/** Each application numbers its own RDDs and shuffles. */
function byOwner(lost: readonly Touched[]): { app: string; id: number; touched: Touched[] }[] {
  const owners = [...groupBy(lost, ({ app }) => app.name)].flatMap(([app, ofApp]) =>
    Array.from(
      groupBy(ofApp, ({ block }) => ownerOf(block)),
      ([id, touched]) => ({ app, id, touched }),
    ),
  );
  return owners.sort((a, b) => compareNatural(a.app, b.app) || a.id - b.id);
}
