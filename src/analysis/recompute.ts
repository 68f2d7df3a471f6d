// What it would take to get lost data back.

import type { Application } from "../cluster/cluster.ts";
import type { Touched } from "../cluster/placement.ts";
import { type BlockId, isRdd, ownerOf, partitionOf, rddBlockId } from "../protocol/block-id.ts";
import { ofPartition, parentPartitions, type Rdd } from "../protocol/lineage.ts";
import { getOrInsert } from "../support/maps.ts";
import { isFromRest } from "./evidence.ts";

/** The task time to make a block or map output again; `fatal` if a job would fail; `unknown` if no RDD defines it. */
export type Cost = number | "fatal" | "unknown";

export type Readable = (app: Application, block: BlockId) => boolean;

/** Each lost partition is charged once, to the first block that needs it. Lost map outputs are charged to themselves. */
export function recomputeCosts(lost: readonly Touched[], isReadable: Readable): Map<Touched, Cost> {
  const lostNames = new Set(lost.map(({ app, block }) => `${app.name}/${block}`));
  const possible = new Map<string, boolean>();

  function canCompute(app: Application, rdd: Rdd, partition: number, charged: { ms: number }): boolean {
    if (rdd.checkpoint === "cut") return false;
    charged.ms += ofPartition(rdd.timesMs, partition);
    const parents = rdd.parents.map((id) => app.driver.graph.rdd(id));
    const obtained = parentPartitions(rdd, parents, partition).map(([parent, index]) =>
      canObtain(app, parent, index, charged),
    );
    return !obtained.includes(false);
  }

  function canObtain(app: Application, rdd: Rdd, partition: number, charged: { ms: number }): boolean {
    const block = rddBlockId(rdd.id, partition);
    if (isReadable(app, block)) return true;
    const name = `${app.name}/${block}`;
    return getOrInsert(possible, name, () =>
      canCompute(app, rdd, partition, lostNames.has(name) ? { ms: 0 } : charged),
    );
  }

  function costOf({ app, block }: Touched): Cost {
    const { graph } = app.driver;
    const partition = partitionOf(block);
    const shuffle = isRdd(block) ? undefined : graph.state.shuffles.read.get(ownerOf(block));
    const rddId = isRdd(block) ? ownerOf(block) : shuffle?.parent;
    const rdd = rddId === undefined ? undefined : graph.rdds.get(rddId);
    if (rdd === undefined || isFromRest(app) || partition >= rdd.partitions) return "unknown";
    const charged = { ms: shuffle ? ofPartition(shuffle.timesMs, partition) : 0 };
    const made = shuffle ? canObtain(app, rdd, partition, charged) : canCompute(app, rdd, partition, charged);
    return made ? charged.ms : "fatal";
  }

  return new Map(lost.map((touched) => [touched, costOf(touched)]));
}
