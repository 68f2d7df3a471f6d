import type { Cluster } from "../cluster/cluster.ts";
import { Changes, type Touched } from "../cluster/placement.ts";
import { isUnsized } from "../cluster/workload.ts";
import { isRdd, ownerOf } from "../protocol/block-id.ts";
import type { Procedure } from "../support/future.ts";
import { compareNatural, count, some } from "../support/text.ts";
import { formatDuration, formatSize, roundMs } from "../support/units.ts";
import { bytes, left, type Output, right, table } from "../views/output.ts";
import { type Figure, total } from "./evidence.ts";
import { recomputeCosts } from "./recompute.ts";

export interface Losses {
  readonly lostBlocks: Figure;
  readonly lostBytes: Figure;
  readonly lostMapOutputs: Figure;
  readonly lostShuffleBytes: Figure;
}

const bytesOf = (lost: readonly Touched[]): Figure =>
  total(lost.map(({ app, block, sizeBefore = 0 }) => (isUnsized(app, block) ? null : sizeBefore)));

export interface Recovery {
  /** Lost blocks that their lineage can make again, and those whose loss fails any job that needs them. */
  readonly recomputableBlocks: Figure;
  readonly unrecoverableBlocks: Figure;
  /** The task time to make again what can be; null if some of it has no known lineage. */
  readonly recomputeMs: number | null;
}

export interface LossReport extends Losses, Recovery {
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
  rdds: [],
  shuffles: [],
};

function byOwner(touched: readonly Touched[]): [number, Touched[]][] {
  const groups = new Map<number, Touched[]>();
  for (const each of touched) if (!groups.get(ownerOf(each.block))?.push(each)) groups.set(ownerOf(each.block), [each]);
  return [...groups].sort(([a], [b]) => a - b);
}

export function reportLosses(cluster: Cluster, lost: readonly Touched[]): LossReport {
  const costs = recomputeCosts(cluster, lost);
  const recovery = (touched: readonly Touched[]): Recovery => {
    const ofBlocks = touched.filter(({ block }) => isRdd(block)).map((each) => costs.get(each));
    // A block that was put by hand has no lineage and needs none, but the REST API only hides it.
    const known = !(cluster.latestApp?.imported?.source === "rest" && ofBlocks.includes("unknown"));
    const all = touched.map((each) => costs.get(each));
    return {
      recomputableBlocks: known ? ofBlocks.filter((cost) => typeof cost === "number").length : null,
      unrecoverableBlocks: known ? ofBlocks.filter((cost) => cost === "fatal").length : null,
      recomputeMs: all.includes("unknown")
        ? null
        : roundMs(all.reduce<number>((sum, cost) => sum + (typeof cost === "number" ? cost : 0), 0)),
    };
  };
  const [blocks, outputs] = [lost.filter(({ block }) => isRdd(block)), lost.filter(({ block }) => !isRdd(block))];
  const rdds = byOwner(blocks).map(([rdd, touched]) => ({
    rdd,
    lostBlocks: touched.length,
    lostBytes: bytesOf(touched),
    blocks: touched.map(({ block }) => block).sort(compareNatural),
    ...recovery(touched),
  }));
  const shuffles = byOwner(outputs).map(([shuffle, touched]) => ({
    shuffle,
    lostMapOutputs: touched.length,
    lostShuffleBytes: bytesOf(touched),
    recomputeMs: recovery(touched).recomputeMs,
  }));
  const outputsKnown = cluster.latestApp?.imported?.source !== "rest";
  return {
    lostBlocks: blocks.length,
    lostBytes: bytesOf(blocks),
    lostMapOutputs: outputsKnown ? outputs.length : null,
    lostShuffleBytes: outputsKnown ? bytesOf(outputs) : null,
    ...recovery(lost),
    rdds,
    shuffles,
  };
}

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

export function describeLosses({ lostBlocks, lostBytes, lostMapOutputs, lostShuffleBytes }: Losses): string {
  const size = (figure: Figure): string => (figure === null ? "size unknown" : formatSize(figure));
  const parts = [];
  if (lostBlocks) parts.push(`${count(lostBlocks, "cached block")} (${size(lostBytes)})`);
  if (lostMapOutputs) parts.push(`${count(lostMapOutputs, "map output")} (${size(lostShuffleBytes)})`);
  return parts.length > 0
    ? `Lost: ${parts.join(" and ")}.`
    : lostMapOutputs === null
      ? "No cached block is lost."
      : "Nothing is lost.";
}

function describeRecovery({ recomputeMs, unrecoverableBlocks }: Partial<Recovery>): string {
  if (unrecoverableBlocks) return `${unrecoverableBlocks} fail a job`;
  return typeof recomputeMs !== "number"
    ? ""
    : recomputeMs > 0
      ? `recomputed in ${formatDuration(recomputeMs)}`
      : "recomputed";
}

export function showLosses(report: LossReport): Output[] {
  const { rdds, shuffles, unrecoverableBlocks, recomputeMs } = report;
  const then = [...rdds, ...shuffles].some(describeRecovery)
    ? [left<Partial<Recovery>>("If Needed", describeRecovery)]
    : [];
  return [
    `${describeLosses(report)}${recomputeMs ? ` Making it again takes ${formatDuration(recomputeMs)} of task time.` : ""}`,
    table(rdds, [
      right("RDD", (it) => it.rdd),
      right("Lost Blocks", (it) => it.lostBlocks),
      bytes("Size", (it) => it.lostBytes),
      left("Blocks", (it) => some(it.blocks, then.length > 0 ? 1 : 3)),
      ...then,
    ]),
    table(shuffles, [
      right("Shuffle", (it) => it.shuffle),
      right("Lost Map Outputs", (it) => it.lostMapOutputs),
      bytes("Size", (it) => it.lostShuffleBytes),
      ...then,
    ]),
    ...(unrecoverableBlocks
      ? [
          `${count(unrecoverableBlocks, "block")} cannot be computed again, because a local checkpoint has cut the lineage: a job that needs one fails.`,
        ]
      : []),
  ];
}
