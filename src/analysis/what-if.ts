// One attempt on a copy of the cluster, and what it lost.

import { type Application, Cluster } from "../cluster/cluster.ts";
import { Executor } from "../cluster/executor.ts";
import type { ClusterEvent } from "../cluster/happenings.ts";
import { Changes, type Touched } from "../cluster/placement.ts";
import { isRdd } from "../protocol/block-id.ts";
import type { Conf } from "../protocol/settings.ts";
import { groupBy } from "../support/maps.ts";
import { compareNatural } from "../support/text.ts";
import type { Unmoved } from "./drain.ts";
import { endedAmong, type LossReport, readableIn, reportLosses, runningApps, UNKNOWN_LOSSES } from "./losses.ts";
import { isRestless, lostToJobs, lostWhileAdvancing, pendingIn, playOut } from "./play-out.ts";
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
  /** Another copy, which is left alone, to show what would have been lost anyway. */
  control(): Cluster;
  /** False if the user has asked not to wait. */
  readonly playsOut: boolean;
  /** Whether it only sets the terms for what follows, as a setting or a fault does. */
  readonly latent: boolean;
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
  /** Nothing came to pass that it could have affected, so its losses are unknown. */
  readonly untried: boolean;
  /** Blocks and map outputs that go in the same time with or without it. They are not among its losses. */
  readonly lostAnyway: number;
}

export function tryOn(copy: Cluster, trial: Trial): Attempt {
  const { network, journal } = copy;
  const executors = [...copy.apps.values()].flatMap((app) => [...app.executors.values()]);
  const before = { events: journal.total, now: network.now, faults: new Set(network.faults) };
  const running = runningApps(copy);
  const earlier = pendingIn(copy);
  const restless = isRestless(copy);
  const changes = new Changes(copy);
  const { result, verdict } = trial.run();
  const ended = network.now;
  const faults = network.faults.filter((fault) => !before.faults.has(fault));
  const atOnce = byKey(changes.lost());
  const remade = lostToJobs(copy, changes);
  const onTheWay = trial.playsOut ? playOut(copy, { earlier, patient: trial.latent }) : [];
  const all = byKey([...changes.stop().lost(), ...remade, ...onTheWay]);

  const { lost, lostAnyway, grew } = blameFor(all, atOnce, () =>
    restless ? lostBy(trial.control(), network.now) : new Map(),
  );
  const isReadable: Readable = (app, block) => !all.has(keyOf({ app, block })) && readableIn(copy)(app, block);

  // A fault counts down its `skip` with each message that it matches.
  const hasStruck = faults.some(({ skip }) => skip < 0) || network.stuck.length > 0;
  const endedApps = endedAmong(running);
  const untried = trial.latent && lost.length === 0 && endedApps.length === 0 && !hasStruck;
  const losses = verdict.lossesUnknown || untried ? UNKNOWN_LOSSES : reportLosses(copy, lost, isReadable, endedApps);
  const dead = executors.filter(({ env }) => !env.alive);
  const hasChanged = grew || lost.length !== atOnce.size || losses.ended.length > 0;
  return {
    // The command's own count was taken before the consequences.
    result: hasChanged && "lostBlocks" in result ? { ...result, ...losses } : result,
    verdict,
    losses,
    lucky: trial.kills ? luckyBlocks(copy, dead, changes.touched(), isReadable) : [],
    events: journal.since(before.events),
    elapsedMs: network.now - before.now,
    ranOnMs: network.now - ended,
    untried,
    lostAnyway,
  };
}

type Lost = ReadonlyMap<string, Touched>;

/** A trial is to blame for what goes at once, and for what goes later unless the same time without it loses that too. */
function blameFor(
  all: Lost,
  atOnce: Lost,
  without: () => Lost,
): { lost: Touched[]; lostAnyway: number; grew: boolean } {
  const later = [...all.keys()].filter((key) => !atOnce.has(key));
  const doomed = later.length > 0 ? without() : undefined;
  const anyway = new Set(later.filter((key) => doomed?.has(key)));
  const lost = [...all].flatMap(([key, touched]) => (anyway.has(key) ? [] : touched));
  return { lost, lostAnyway: anyway.size, grew: later.length > anyway.size };
}

const keyOf = ({ app, block }: Pick<Touched, "app" | "block">): string => `${app.name}/${block}`;

const byKey = (lost: readonly Touched[]): Map<string, Touched> => new Map(lost.map((each) => [keyOf(each), each]));

function lostBy(cluster: Cluster, time: number): Map<string, Touched> {
  const changes = new Changes(cluster);
  const onTheWay = lostWhileAdvancing(cluster, time);
  return byKey([...changes.stop().lost(), ...onTheWay]);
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
