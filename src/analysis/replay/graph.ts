// Gives a replay's driver the RDDs, shuffles and broadcasts of the original.

import type { Paging } from "../../cluster/conditions.ts";
import type { Driver } from "../../cluster/driver.ts";
import { makeBroadcast } from "../../cluster/rdds.ts";
import { pageSize, withPagesOf } from "../../cluster/storage/memory-pages.ts";
import { ofPartition, type Rdd } from "../../protocol/lineage.ts";
import { mean } from "../../support/numbers.ts";
import { bareShape } from "../inference/lineage.ts";
import type { Original } from "./original.ts";
import type { Variant } from "./variant.ts";

/** Spark looks at records 17 and 33, so this block reserves nearly 1.5 times its size, and holds that for a while. */
const WORST_RECORDS = 34;

export const lacksRecords = ({ records }: Rdd): boolean => records.every((count) => count === 0);

export const timesUnder = ({ inStep }: Variant, timesMs: readonly number[]): readonly number[] =>
  inStep ? [Math.round(mean(timesMs) ?? 0)] : timesMs;

export function defineGraph(driver: Driver, original: Original, variant: Variant): void {
  const { graph, platform } = driver;
  const { paging, fleet } = original;
  const { memory = fleet.typical?.onHeap ?? 0, cores = fleet.typical?.cores ?? 1 } = variant;
  const pageBytes = pageSize(memory, platform.conf.storageFraction, cores);
  const repaged = (needs: readonly number[], of: Paging | undefined): readonly number[] => {
    if (!paging || !of) return needs;
    const length = Math.max(needs.length, of.pages.length, of.dataBytes.length);
    return Array.from({ length }, (_, partition) =>
      withPagesOf(pageBytes, paging.pageBytes, {
        bytes: ofPartition(needs, partition),
        pages: ofPartition(of.pages, partition),
        dataBytes: ofPartition(of.dataBytes, partition),
      }),
    );
  };
  for (const rdd of original.rdds.values())
    graph.define({
      ...rdd,
      // A log gives each RDD's shape as it goes, and says nothing of one that has neither parents nor a level.
      ...bareShape(rdd.id),
      executionBytes: repaged(rdd.executionBytes, paging?.rdds.get(rdd.id)),
      records: variant.assumesRecords && lacksRecords(rdd) ? [WORST_RECORDS] : rdd.records,
      timesMs: timesUnder(variant, rdd.timesMs),
    });
  for (const shuffle of original.shuffles.values())
    graph.defineShuffle({
      ...shuffle,
      timesMs: timesUnder(variant, shuffle.timesMs),
      executionBytes: repaged(shuffle.executionBytes, paging?.shuffles.get(shuffle.id)),
    });
  // A broadcast takes an executor's memory only once a task reads it, so it does not matter when it is made.
  for (const [id, { size }] of original.broadcasts) makeBroadcast(driver, id, size);
  driver.env.network.settle();
}
