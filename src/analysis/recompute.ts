// What it would take to get lost data back.

import type { Application } from "../cluster/cluster.ts";
import type { Touched } from "../cluster/placement.ts";
import { type BlockId, isRdd, isStream, ownerOf, partitionOf, rddBlockId } from "../protocol/block-id.ts";
import { ofPartition, parentPartitions, type Rdd } from "../protocol/lineage.ts";
import { getOrInsert } from "../support/maps.ts";
import { isFromRest } from "./evidence.ts";

/** The task time to make a block or map output again; `fatal` if a job would fail; `unknown` if no RDD defines it. */
export type Cost = number | "fatal" | "unknown";

export type Readable = (app: Application, block: BlockId) => boolean;

/** What is lost is charged to itself, and a partition that was never cached to the first of them that needs it. */
export function recomputeCosts(lost: readonly Touched[], isReadable: Readable): Map<Touched, Cost> {
  const accounts = new Map(lost.map(({ app, block }) => [`${app.name}/${block}`, { ms: 0 }]));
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
    return getOrInsert(possible, name, () => canCompute(app, rdd, partition, accounts.get(name) ?? charged));
  }

  function costOf({ app, block }: Touched): Cost {
    if (isStream(block)) return "fatal";
    const { graph } = app.driver;
    const partition = partitionOf(block);
    const shuffle = isRdd(block) ? undefined : graph.state.shuffles.read.get(ownerOf(block));
    const rddId = isRdd(block) ? ownerOf(block) : shuffle?.parent;
    const rdd = rddId === undefined ? undefined : graph.rdds.get(rddId);
    if (rdd === undefined || isFromRest(app) || partition >= rdd.partitions) return "unknown";
    const charged = accounts.get(`${app.name}/${block}`) as { ms: number };
    if (shuffle) charged.ms += ofPartition(shuffle.timesMs, partition);
    return canObtain(app, rdd, partition, charged) ? charged.ms : "fatal";
  }

  return new Map(lost.map((touched) => [touched, costOf(touched)]));
}
