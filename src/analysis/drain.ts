// Decommissioning executors, and what it moves and loses.

import { type Application, Cluster } from "../cluster/cluster.ts";
import { Driver } from "../cluster/driver.ts";
import { Executor } from "../cluster/executor.ts";
import { beginDecommissioning } from "../cluster/fleet.ts";
import { isUnsized } from "../cluster/provenance.ts";
import { Alarm } from "../cluster/rpc/alarm.ts";
import { type Conf, SETTINGS } from "../protocol/settings.ts";
import {
  areSwitchesAssumed,
  decommissioningSwitchedOffBy,
  migrationLimitedBy,
  migrationSwitchedOffBy,
  switchesToTurnOn,
} from "../protocol/switches.ts";
import type { Procedure } from "../support/future.ts";
import { roundMs } from "../support/units.ts";
import { type Figure, isImport } from "./evidence.ts";
import { type LossReport, reportLosses, UNKNOWN_LOSSES, watchLosses } from "./losses.ts";
import { type NoticePlan, Rehearsal, shortestNotice } from "./notice.ts";
import type { Verdict } from "./what-if.ts";

/** 1 Gbit/s. */
const ASSUMED_BANDWIDTH = 125_000_000;

export interface Moved {
  movedBlocks: number;
  movedMapOutputs: number;
  movedBytes: Figure;
  /** The setting that is false, so that nothing moves; or the version, if it has no decommissioning. */
  switchedOffBy?: string;
  /** The setting that is false, so that only cached blocks or only map outputs move. */
  limitedBy?: string;
}

export interface Drained extends Moved, LossReport {
  /** Null, like the losses, if it depends on the size of an imported block that nothing shows. */
  outcome: Outcome | null;
  elapsedMs: number;
  /** Those that were still running at the deadline. */
  killed: string[];
  bandwidth: number;
  bandwidthAssumed: boolean;
  /** Null if no notice would have been enough. */
  shortestNoticeMs: number | null;
  /** While the switches are only assumed to be on: the outcome with them off, as they are in Spark. */
  withSparkDefaults?: Unmoved;
}

export interface Unmoved extends Moved, LossReport {
  outcome: Outcome;
}

type Outcome = "drained" | "lost-blocks";

const outcomeOf = ({ lostBlocks, lostMapOutputs }: LossReport): Outcome =>
  lostBlocks === 0 && !lostMapOutputs ? "drained" : "lost-blocks";

export interface Leavers {
  readonly cluster: Cluster;
  readonly app: Application;
  readonly driver: Driver;
  readonly executors: readonly Executor[];
}

/** The first round of migration, which takes no time. */
export function* firstRound(leavers: Leavers, bandwidth: number | undefined): Procedure<Moved> {
  const unsized = movesUnsized(leavers);
  yield* beginDecommissioning(leavers.driver, leavers.executors, bandwidth);
  yield* leavers.cluster.network.idle();
  return moved(leavers, unsized);
}

/** Runs until they exit, or kills them at the deadline. Without a `fork` of the cluster before, it tries nothing else. */
export function* drain(
  leavers: Leavers,
  deadline: number,
  given: number | undefined,
  fork: (() => Cluster) | undefined,
): Procedure<Drained> {
  const { cluster, app, driver, executors } = leavers;
  const { network } = cluster;
  const bandwidth = given ?? (executors[0]?.env.bandwidth || ASSUMED_BANDWIDTH);
  const bandwidthAssumed = given === undefined && executors[0]?.env.bandwidth === 0;
  const unsized = movesUnsized(leavers);
  const assumed = areSwitchesAssumed(app.conf);
  const start = network.now;
  let late: Executor[] = [];
  const losses = yield* watchLosses(cluster, function* () {
    const end = new Alarm(network, undefined, deadline);
    let running = executors.length;
    const wake = (): void => {
      running--;
      if (running === 0) end.resolve();
    };
    for (const { env } of executors) env.exited.whenDone({ wake });
    yield* beginDecommissioning(driver, executors, bandwidth);
    yield* end;
    yield* network.idle();
    late = executors.filter(({ env }) => env.alive);
    cluster.reclaim(late, "was killed at the deadline");
  });
  const plan = { app: app.name, ids: executors.map(({ id }) => id), bandwidth };
  const shortestNoticeMs = fork && !unsized ? shortestNotice(fork, plan) : null;
  return {
    outcome: unsized ? null : outcomeOf(losses),
    ...moved(leavers, unsized),
    ...(unsized ? UNKNOWN_LOSSES : losses),
    elapsedMs: roundMs(network.now - start),
    killed: late.map(({ id }) => id),
    bandwidth,
    bandwidthAssumed,
    shortestNoticeMs,
    withSparkDefaults: fork && assumed ? withSwitchesOff(fork(), plan, deadline) : undefined,
  };
}

function withSwitchesOff(copy: Cluster, plan: NoticePlan, deadline: number): Unmoved {
  const { key } = SETTINGS.decommission;
  copy.set(key, "false");
  const rehearsal = new Rehearsal(copy, plan);
  const losses = reportLosses(copy, rehearsal.lostOnceIdle(deadline));
  const nothing = { movedBlocks: 0, movedMapOutputs: 0, movedBytes: 0 };
  return { outcome: outcomeOf(losses), ...nothing, switchedOffBy: key, ...losses };
}

/** Whether a block of unknown size is among those that these executors will try to move. */
const movesUnsized = ({ app, executors }: Leavers): boolean =>
  isImport(app) &&
  !migrationSwitchedOffBy(app.conf) &&
  executors.some(({ blockManager }) =>
    [...blockManager.state.blocks.read.entries.keys()].some((block) => isUnsized(app, block)),
  );

function moved({ app, executors }: Leavers, unsized: boolean): Moved {
  const total = (figure: "movedBlocks" | "movedMapOutputs" | "movedBytes"): number =>
    executors.reduce((sum, { blockManager }) => sum + (blockManager.state.migration?.[figure] ?? 0), 0);
  return {
    movedBlocks: total("movedBlocks"),
    movedMapOutputs: total("movedMapOutputs"),
    movedBytes: unsized ? null : total("movedBytes"),
    switchedOffBy: migrationSwitchedOffBy(app.conf),
    limitedBy: migrationLimitedBy(app.conf),
  };
}

const confsUnderMaster = ({ apps }: Cluster): Conf[] =>
  [...apps.values()].filter(({ driver }) => driver.client && driver.env.alive).map(({ conf }) => conf);

/** A worker reads the cluster's settings. Where those are silent, it is taken to share its applications' spark-defaults.conf. */
export function workersSwitchedOffBy(cluster: Cluster): string | undefined {
  const confs = areSwitchesAssumed(cluster.conf) ? confsUnderMaster(cluster) : [];
  const reasons = (confs.length > 0 ? confs : [cluster.conf]).map(decommissioningSwitchedOffBy);
  return reasons.includes(undefined) ? undefined : reasons[0];
}

export const verdictOnWorkers = (cluster: Cluster): Verdict => ({
  switchesToTry: [...new Set([cluster.conf, ...confsUnderMaster(cluster)].flatMap(switchesToTurnOn))],
});

export function verdictOn(result: Moved | Drained, conf: Conf): Verdict {
  const switchesToTry = switchesToTurnOn(conf);
  if (!("outcome" in result)) return { switchesToTry };
  return { switchesToTry, lossesUnknown: result.outcome === null, withSparkDefaults: result.withSparkDefaults };
}
