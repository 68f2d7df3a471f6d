import { Changes, countLosses, type Losses, type Touched } from "../cluster/changes.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { isRdd, ownerOf } from "../protocol/block-id.ts";
import type { Procedure } from "../protocol/future.ts";
import { compareNatural, count, some } from "../protocol/text.ts";
import { formatSize } from "../protocol/units.ts";
import { bytes, left, right, table } from "./columns.ts";
import type { Output } from "./command.ts";

export interface LossReport extends Losses {
  readonly rdds: { rdd: number; lostBlocks: number; lostBytes: number; blocks: string[] }[];
  readonly shuffles: { shuffle: number; lostMapOutputs: number; lostShuffleBytes: number }[];
}

export function reportLosses(lost: readonly Touched[]): LossReport {
  const byOwner = (touched: Touched[]): [number, Touched[]][] => {
    const groups = new Map<number, Touched[]>();
    for (const each of touched)
      if (!groups.get(ownerOf(each.block))?.push(each)) groups.set(ownerOf(each.block), [each]);
    return [...groups].sort(([a], [b]) => a - b);
  };
  const rdds = byOwner(lost.filter(({ block }) => isRdd(block))).map(([rdd, touched]) => {
    const { lostBlocks, lostBytes } = countLosses(touched);
    return { rdd, lostBlocks, lostBytes, blocks: touched.map(({ block }) => block).sort(compareNatural) };
  });
  const shuffles = byOwner(lost.filter(({ block }) => !isRdd(block))).map(([shuffle, touched]) => {
    const { lostMapOutputs, lostShuffleBytes } = countLosses(touched);
    return { shuffle, lostMapOutputs, lostShuffleBytes };
  });
  return { ...countLosses(lost), rdds, shuffles };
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
  return reportLosses(changes.lost());
}

export function describeLosses({ lostBlocks, lostBytes, lostMapOutputs, lostShuffleBytes }: Losses): string {
  const parts = [];
  if (lostBlocks > 0) parts.push(`${count(lostBlocks, "cached block")} (${formatSize(lostBytes)})`);
  if (lostMapOutputs > 0) parts.push(`${count(lostMapOutputs, "map output")} (${formatSize(lostShuffleBytes)})`);
  return parts.length === 0 ? "Nothing is lost." : `Lost: ${parts.join(" and ")}.`;
}

export function showLosses(report: LossReport): Output[] {
  return [
    describeLosses(report),
    table(report.rdds, [
      right("RDD", (it) => it.rdd),
      right("Lost Blocks", (it) => it.lostBlocks),
      bytes("Size", (it) => it.lostBytes),
      left("Blocks", (it) => some(it.blocks, 3)),
    ]),
    table(report.shuffles, [
      right("Shuffle", (it) => it.shuffle),
      right("Lost Map Outputs", (it) => it.lostMapOutputs),
      bytes("Size", (it) => it.lostShuffleBytes),
    ]),
  ];
}
