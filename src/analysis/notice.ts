// The shortest notice with which decommissioning loses nothing.

import { type Application, Cluster } from "../cluster/cluster.ts";
import { Executor } from "../cluster/executor.ts";
import { beginDecommissioning } from "../cluster/fleet.ts";
import { Changes, listedAt, realSizeAt, type Touched } from "../cluster/placement.ts";
import { storedMapOutputs } from "../cluster/storage/shuffle-files.ts";
import { type BlockId, isRdd } from "../protocol/block-id.ts";
import { isShuffleService } from "../protocol/block-manager-id.ts";
import { roundMs } from "../support/units.ts";

/** Enough for a stale list of peers to have been replaced. */
const FRUITLESS_ROUNDS = 4;

export interface NoticePlan {
  readonly app: string;
  readonly ids: readonly string[];
  readonly bandwidth: number;
}

/** `fork` copies the cluster as it stood before the notice. Null if none is enough. */
export function shortestNotice(fork: () => Cluster, plan: NoticePlan): number | null {
  const rehearse = (): Rehearsal => new Rehearsal(fork(), plan);
  const first = rehearse();
  let tooShort = first.runUntilNoBlockHas("all");
  if (tooShort === null || !first.losesAt(tooShort)) return tooShort;
  // Killing the holder of a replica sets off a new copy, which can evict another block. A longer notice may avoid that.
  const whole = rehearse();
  let enough = whole.runUntilNoBlockHas("any");
  if (enough === null || whole.losesAt(enough)) return null;
  while (enough - tooShort > 1) {
    const middle: number = Math.floor((tooShort + enough) / 2);
    if (rehearse().losesAt(middle)) tooShort = middle;
    else enough = middle;
  }
  return enough;
}

/** One decommissioning on a copy of the cluster, which can be cut short to see what that loses. */
export class Rehearsal {
  private readonly app: Application;
  private readonly executors: Executor[];
  private readonly changes: Changes;
  private readonly start: number;

  constructor(
    private readonly cluster: Cluster,
    { app, ids, bandwidth }: NoticePlan,
  ) {
    this.app = cluster.apps.get(app) as Application;
    this.executors = ids.map((id) => this.app.executors.get(id) as Executor);
    this.changes = new Changes(cluster);
    this.start = cluster.network.now;
    const { driver } = this.app;
    driver.env.spawn("decommissioning", beginDecommissioning(driver, this.executors, bandwidth));
    cluster.network.settle();
  }

  /** Runs until no block has `all` its copies, or `any`, on the leavers. Null if progress ends before that. */
  runUntilNoBlockHas(share: "all" | "any"): number | null {
    const { cluster, app } = this;
    const { network, journal } = cluster;
    const leaving = new Set(this.executors.map(({ id }) => id));
    const isPending = (block: BlockId): boolean => {
      const copies = listedAt(app, block).filter((at) => realSizeAt(cluster, app, at, block) !== undefined);
      const doomed = copies.filter((at) => !isShuffleService(at) && leaving.has(at.executorId)).length;
      return doomed > 0 && (share === "any" || doomed === copies.length);
    };
    const held = new Set(
      this.executors.flatMap(({ blockManager }) =>
        [...blockManager.state.blocks.read.entries.keys()].filter(isRdd).concat(storedMapOutputs(blockManager)),
      ),
    );
    const pending = new Set([...held].filter(isPending));
    const touched: BlockId[] = [];
    journal.watchers.add((_, block) => {
      if (held.has(block)) touched.push(block);
    });
    let progress = { pending: pending.size, timeMs: network.now };
    let giveUpAt: Map<object, number> | undefined;
    // Counting every leaver's rounds takes a while, and progress mostly comes sooner than a round.
    const hasHope = (): boolean => {
      if (network.now - progress.timeMs >= app.conf.migrationIntervalMs) giveUpAt ??= this.roundsFromNow();
      return this.executors.some((each) => this.hasHope(each, giveUpAt));
    };
    do {
      // A block that was safe is pending again if what moves evicts its other copy.
      for (const block of touched.splice(0))
        if (isPending(block)) pending.add(block);
        else pending.delete(block);
      if (pending.size < progress.pending)
        [progress, giveUpAt] = [{ pending: pending.size, timeMs: network.now }, undefined];
    } while (pending.size > 0 && hasHope() && network.tick(Infinity));
    return pending.size === 0 ? Math.ceil(roundMs(network.now - this.start)) : null;
  }

  losesAt(deadline: number): boolean {
    this.cluster.network.advanceTo(this.start + deadline);
    return this.kill().length > 0;
  }

  /** For leavers that move nothing. Once no work is under way, waiting longer cannot change what they hold. */
  lostOnceIdle(deadline: number): Touched[] {
    const { network } = this.cluster;
    const { driver, executors } = this.app;
    const isBusy = (): boolean =>
      driver.dag.jobs.length > 0 || [...executors.values()].some(({ env }) => env.fibers.length > 0);
    while (isBusy() && network.tick(this.start + deadline));
    return this.kill();
  }

  private kill(): Touched[] {
    this.cluster.reclaim(this.executors, "was killed at the deadline");
    this.cluster.network.settle();
    return this.changes.lost();
  }

  /** By loop, the round by which something must have moved. */
  private roundsFromNow(): Map<object, number> {
    const loops = this.executors.flatMap(({ blockManager }) =>
      Object.values(blockManager.state.migration?.loops ?? {}),
    );
    return new Map(loops.map((loop) => [loop, loop.rounds + FRUITLESS_ROUNDS]));
  }

  private hasHope({ env, blockManager }: Executor, giveUpAt: Map<object, number> | undefined): boolean {
    const { migration } = blockManager.state;
    if (!env.alive || env.state.paused) return false;
    if (migration === null) return env.network.now - this.start < env.conf.networkTimeoutMs;
    const loops = Object.values(migration.loops).filter(({ stopped }) => !stopped);
    // A loop that has begun since, as when its notice was delayed, has all its rounds yet.
    const lastRoundOf = (loop: object): number => (giveUpAt ? (giveUpAt.get(loop) ?? FRUITLESS_ROUNDS) : Infinity);
    const trying = loops.filter((loop) => loop.rounds < lastRoundOf(loop));
    return trying.length > 0 || migration.senders.some(({ busy }) => busy);
  }
}
