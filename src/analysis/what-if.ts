// One attempt on a copy of the cluster, and what it lost.

import { type Application, Cluster } from "../cluster/cluster.ts";
import { Executor } from "../cluster/executor.ts";
import type { ClusterEvent } from "../cluster/happenings.ts";
import { Changes, type Touched } from "../cluster/placement.ts";
import { isRdd } from "../protocol/block-id.ts";
import { type Conf, executorTimeoutOf } from "../protocol/settings.ts";
import { groupBy } from "../support/maps.ts";
import { compareNatural } from "../support/text.ts";
import { MINUTE } from "../support/units.ts";
import type { Unmoved } from "./drain.ts";
import { type LossReport, readableIn, reportLosses, UNKNOWN_LOSSES } from "./losses.ts";
import type { Readable } from "./recompute.ts";

/** What a command says of its own trial. */
export interface Verdict {
  /** It acted on stand-in sizes, so what the copy has lost means nothing. */
  readonly lossesUnknown?: boolean;
  /** Settings that kept it from working, and are worth a second trial with each set to true. */
  readonly switchesToTry?: readonly string[];
  readonly withSparkDefaults?: Unmoved;
}

export interface Trial {
  /** Acts on the copy. */
  run(): { result: object; verdict: Verdict };
  /** Lets the copy run on, for consequences that come later. */
  readonly runOn: ((copy: Cluster) => void) | undefined;
  /** Whether processes die with no warning, so that what survives may be down to luck. */
  readonly kills: boolean;
}

/** What a loss costs. */
export interface Damage {
  readonly losses: LossReport;
  /** Blocks that survive only because a random draw put a replica elsewhere. */
  readonly lucky: string[];
}

export interface Attempt extends Damage {
  readonly result: object;
  readonly verdict: Verdict;
  readonly events: ClusterEvent[];
  /** How far the copy's clock moved, and how much of that was after the trial itself. */
  readonly elapsedMs: number;
  readonly ranOnMs: number;
}

export function tryOn(copy: Cluster, trial: Trial): Attempt {
  const { network, journal } = copy;
  const executors = [...copy.apps.values()].flatMap((app) => [...app.executors.values()]);
  const mark = journal.total;
  const start = network.now;
  const changes = new Changes(copy);
  const { result, verdict } = trial.run();
  const ended = network.now;
  trial.runOn?.(copy);
  changes.stop();
  const dead = executors.filter(({ env }) => !env.alive);
  return {
    result,
    verdict,
    losses: verdict.lossesUnknown ? UNKNOWN_LOSSES : reportLosses(copy, changes.lost()),
    lucky: trial.kills ? luckyBlocks(copy, dead, changes.touched(), readableIn(copy)) : [],
    events: journal.since(mark),
    elapsedMs: network.now - start,
    ranOnMs: network.now - ended,
  };
}

/** The blocks that are still readable, though the replication policy could have put every copy on the dead. */
export function luckyBlocks(
  cluster: Cluster,
  dead: readonly Executor[],
  touched: readonly Touched[],
  isReadable: Readable,
): string[] {
  const mostCopiesAtRisk = new Map<string, number>();
  for (const [app, executors] of groupBy(dead, ({ state }) => state.spec.app)) {
    const hosts = executors.map(({ env }) => env.host);
    const { conf } = cluster.apps.get(app) as Application;
    if (conf.shuffleServiceServesRdds) continue;
    mostCopiesAtRisk.set(app, Math.min(hosts.length, copiesThatProtect(cluster, conf, hosts) - 1));
  }
  const wasAtRisk = ({ app, block, listedBefore: copies }: Touched): boolean =>
    isRdd(block) && copies > 1 && copies <= (mostCopiesAtRisk.get(app.name) ?? 0);
  return touched
    .filter((each) => wasAtRisk(each) && isReadable(each.app, each.block))
    .map(({ block }) => block)
    .sort(compareNatural);
}

/** With this many copies, the policy ensures that a block has one outside the executors that died on these hosts. */
function copiesThatProtect({ racks }: Cluster, conf: Conf, hosts: readonly string[]): number {
  const lostRacks = new Set(hosts.map((host) => racks.get(host) ?? null));
  if (conf.replicationPolicy !== "BasicBlockReplicationPolicy" || lostRacks.has(null)) return Infinity;
  if (new Set(hosts).size === 1) return 2;
  return lostRacks.size === 1 ? 3 : Infinity;
}

/** Runs on until an executor that has just fallen silent has expired. */
export function untilExpired({ network }: Cluster): void {
  const confs = [network.conf, ...network.appConfs.values()];
  network.advanceTo(network.now + Math.max(...confs.map((conf) => executorTimeoutOf(conf) + 2 * conf.expiryCheckMs)));
}

const LONGEST_DECOMMISSIONING = 20 * MINUTE;

/** Runs on until the executors that are decommissioning have left. */
export function untilDecommissioned({ network, apps }: Cluster): void {
  const limit = network.now + LONGEST_DECOMMISSIONING;
  for (const { executors } of apps.values())
    for (const { env, state } of executors.values())
      while (env.alive && state.decommissioningSince !== null && network.tick(limit));
}
