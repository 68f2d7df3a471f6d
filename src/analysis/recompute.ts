// What it would take to get lost data back.

import type { Application } from "../cluster/cluster.ts";
import type { Touched } from "../cluster/placement.ts";
import { type BlockId, isRdd, isShuffle, isStream, ownerOf, partitionOf, rddBlockId } from "../protocol/block-id.ts";
import { ofPartition, parentPartitions, type Rdd } from "../protocol/lineage.ts";
import { groupBy } from "../support/maps.ts";
import { isFromRest } from "./evidence.ts";

/**
 * The task time to make a block or map output again; `fatal` if a job would fail; `unknown` if no RDD defines it;
 * `unneeded` for a map output that nothing in its log will read.
 */
export type Cost = number | "fatal" | "unknown" | "unneeded";

export type Readable = (app: Application, block: BlockId) => boolean;

export function recomputeCosts(lost: readonly Touched[], isReadable: Readable): Map<Touched, Cost> {
  const costs = new Map<Touched, Cost>();
  for (const [app, ofApp] of groupBy(lost, (touched) => touched.app))
    for (const [touched, cost] of new Recomputation(app, ofApp, isReadable).costs()) costs.set(touched, cost);
  return costs;
}

interface Account {
  ms: number;
}

/** A partition whose parents are being obtained. */
interface Frame {
  readonly block: BlockId;
  readonly account: Account;
  readonly parents: Iterator<[Rdd, number]>;
}

/** What is lost is charged to itself, and a partition that was never cached to the first of them that needs it. */
class Recomputation {
  private readonly accounts: Map<BlockId, Account>;
  /** Whether each partition that has to be computed can be. */
  private readonly possible = new Map<BlockId, boolean>();
  /** Grows as computing one thing turns out to read another shuffle. Null if any shuffle may be read again. */
  private readonly neededShuffles: Set<number> | null;

  constructor(
    private readonly app: Application,
    private readonly lost: readonly Touched[],
    private readonly isReadable: Readable,
  ) {
    this.accounts = new Map(lost.map(({ block }) => [block, { ms: 0 }]));
    const readLater = app.imported?.shufflesReadLater;
    // A job that has been started since the import is not in the log.
    this.neededShuffles = readLater && app.driver.dag.jobs.length === 0 ? new Set(readLater) : null;
  }

  costs(): Map<Touched, Cost> {
    const { lost, neededShuffles } = this;
    if (neededShuffles === null) return new Map(lost.map((touched) => [touched, this.costOf(touched.block)]));
    const costs = new Map<Touched, Cost>(
      lost.map((touched) => [touched, isShuffle(touched.block) ? "unneeded" : this.costOf(touched.block)]),
    );
    const outputs = groupBy(
      lost.filter(({ block }) => isShuffle(block)),
      ({ block }) => ownerOf(block),
    );
    for (const shuffle of neededShuffles)
      for (const touched of outputs.get(shuffle) ?? []) costs.set(touched, this.costOf(touched.block));
    return costs;
  }

  private costOf(block: BlockId): Cost {
    if (isStream(block) || !this.app.driver.env.alive) return "fatal";
    const { graph } = this.app.driver;
    const partition = partitionOf(block);
    const shuffle = isRdd(block) ? undefined : graph.state.shuffles.read.get(ownerOf(block));
    const rddId = isRdd(block) ? ownerOf(block) : shuffle?.parent;
    const rdd = rddId === undefined ? undefined : graph.rdds.get(rddId);
    if (rdd === undefined || isFromRest(this.app) || partition >= rdd.partitions) return "unknown";
    const account = this.accounts.get(block) as Account;
    if (shuffle) account.ms += ofPartition(shuffle.timesMs, partition);
    return this.canObtain(rdd, partition, account) ? account.ms : "fatal";
  }

  /** With a stack of its own, since an iterative program's lineage is thousands of RDDs deep. */
  private canObtain(rdd: Rdd, partition: number, account: Account): boolean {
    const stack: Frame[] = [];
    let obtained = this.reach(rdd, partition, account, stack);
    for (let frame = stack.at(-1); frame; frame = stack.at(-1)) {
      if (!obtained) this.possible.set(frame.block, false);
      const next = frame.parents.next();
      if (next.done) stack.pop();
      obtained = next.done ? this.possible.get(frame.block) === true : this.reach(...next.value, frame.account, stack);
    }
    return obtained;
  }

  /** False if the partition is known to be out of reach. One that has yet to be computed goes on the stack. */
  private reach(rdd: Rdd, partition: number, payer: Account, stack: Frame[]): boolean {
    const block = rddBlockId(rdd.id, partition);
    if (this.isReadable(this.app, block)) return true;
    const known = this.possible.get(block);
    if (known !== undefined) return known;
    if (rdd.checkpoint === "cut") return false;
    const account = this.accounts.get(block) ?? payer;
    account.ms += ofPartition(rdd.timesMs, partition);
    for (const shuffle of rdd.shuffles) this.neededShuffles?.add(shuffle);
    const parents = rdd.parents.map((id) => this.app.driver.graph.rdd(id));
    this.possible.set(block, true);
    stack.push({ block, account, parents: parentPartitions(rdd, parents, partition).values() });
    return true;
  }
}
