// What it would take to get lost data back.

import type { Application, Cluster } from "../cluster/cluster.ts";
import { readableSize, type Touched } from "../cluster/placement.ts";
import { isRdd, ownerOf, partitionOf, rddBlockId } from "../protocol/block-id.ts";
import { ofPartition, parentPartitions, type Rdd } from "../protocol/lineage.ts";

/** The task time to make a block or map output again; `fatal` if a job would fail; `unknown` if no RDD defines it. */
export type Cost = number | "fatal" | "unknown";

/** Each lost partition is charged once, to the first block that needs it. Lost map outputs are charged to themselves. */
export function recomputeCosts(cluster: Cluster, lost: readonly Touched[]): Map<Touched, Cost> {
  const lostNames = new Set(lost.map(({ app, block }) => `${app.name}/${block}`));
  const fatal = new Map<string, boolean>();

  function compute(app: Application, rdd: Rdd, partition: number, charged: { ms: number }): boolean {
    if (rdd.checkpoint === "cut") return true;
    charged.ms += ofPartition(rdd.timesMs, partition);
    const parents = rdd.parents.map((id) => app.driver.graph.rdd(id));
    return (
      parentPartitions(rdd, parents, partition).filter(([parent, index]) => obtain(app, parent, index, charged))
        .length > 0
    );
  }

  /** Returns whether it is impossible. */
  function obtain(app: Application, rdd: Rdd, partition: number, charged: { ms: number }): boolean {
    const block = rddBlockId(rdd.id, partition);
    const name = `${app.name}/${block}`;
    if (readableSize(cluster, app, block) !== undefined) return false;
    if (!fatal.has(name)) fatal.set(name, compute(app, rdd, partition, lostNames.has(name) ? { ms: 0 } : charged));
    return fatal.get(name) === true;
  }

  return new Map(
    lost.map((touched): [Touched, Cost] => {
      const { app, block } = touched;
      const { graph } = app.driver;
      const partition = partitionOf(block);
      const shuffle = isRdd(block) ? undefined : graph.state.shuffles.read.get(ownerOf(block));
      const rdd = graph.rdds.get(isRdd(block) ? ownerOf(block) : (shuffle?.parent ?? -1));
      if (rdd === undefined || app.imported?.source === "rest" || partition >= rdd.partitions)
        return [touched, "unknown"];
      const charged = { ms: shuffle ? ofPartition(shuffle.timesMs, partition) : 0 };
      return [touched, (shuffle ? obtain : compute)(app, rdd, partition, charged) ? "fatal" : charged.ms];
    }),
  );
}
