import type { Conf } from "../../protocol/settings.ts";
import type { Driver } from "../driver.ts";
import { followsOld } from "../platform.ts";
import { ANY, type Level, NO_PREF, NODE_LOCAL, type PendingTasks, PROCESS_LOCAL, RACK_LOCAL } from "./pending-tasks.ts";

function waitAt(level: Level, conf: Conf): number {
  if (level === PROCESS_LOCAL) return conf.processWaitMs ?? conf.localityWaitMs;
  if (level === NODE_LOCAL) return conf.nodeWaitMs ?? conf.localityWaitMs;
  if (level === RACK_LOCAL) return conf.rackWaitMs ?? conf.localityWaitMs;
  return 0;
}

/** The part of a TaskSetManager that decides how far from its data a task may start, and when. */
export class DelayScheduling {
  /** The levels that some of its tasks can reach, nearest first. */
  levels: readonly Level[];
  private current = 0;
  private lastResetMs: number;
  private noRejectsSinceReset = true;
  private readonly resetsOnLaunch: boolean;

  constructor(
    private readonly driver: Driver,
    private readonly pending: PendingTasks,
  ) {
    const { env, platform } = driver;
    this.levels = this.validLevels();
    this.lastResetMs = env.network.now;
    this.resetsOnLaunch =
      platform.conf.legacyLocalityReset || (!pending.forHost.isEmpty && followsOld(platform, env, "launchResetsWait"));
  }

  /** The furthest that a task may be from a core which is offered at `maxLevel`. */
  allowedAt(maxLevel: Level): Level {
    return maxLevel === NO_PREF ? NO_PREF : (Math.min(maxLevel, this.allowedLevel()) as Level);
  }

  taskLaunched(level: Level, maxLevel: Level): void {
    if (this.resetsOnLaunch && maxLevel !== NO_PREF) this.reset(level);
  }

  /** The wait starts afresh only if every core was on offer, or none has been turned down since it last did. */
  offerEnded(nearestLaunched: Level | undefined, rejected: boolean, allFreeCores: boolean): void {
    if (this.resetsOnLaunch) return;
    if (rejected) this.noRejectsSinceReset = false;
    else if (nearestLaunched !== undefined && (allFreeCores || this.noRejectsSinceReset)) {
      this.reset(nearestLaunched);
      this.noRejectsSinceReset = true;
    }
  }

  /** recomputeLocality. It goes back to a level that it has gained only if that has pushed its own further down. */
  recompute(): void {
    const { levels: before, current: previous } = this;
    this.levels = this.validLevels();
    this.current = this.indexOf(before[previous] as Level);
    if (this.current > previous) this.current = this.levels.findIndex((level) => !before.includes(level));
  }

  private reset(level: Level): void {
    this.lastResetMs = this.driver.env.network.now;
    this.current = this.indexOf(level);
  }

  private indexOf(level: Level): number {
    return this.levels.findIndex((each) => each >= level);
  }

  /** getAllowedLocalityLevel: it moves on from a level that has no tasks left, or has been waited for long enough. */
  private allowedLevel(): Level {
    const { now } = this.driver.env.network;
    const { conf } = this.driver.platform;
    for (; this.current < this.levels.length - 1; this.current++) {
      const level = this.levels[this.current] as Level;
      const waitMs = waitAt(level, conf);
      if (!this.pending.hasMoreAt(level)) this.lastResetMs = now;
      else if (now - this.lastResetMs >= waitMs) this.lastResetMs += waitMs;
      else return level;
    }
    return ANY;
  }

  /** computeValidLocalityLevels. An executor that is being killed still counts; one that is decommissioning does not. */
  private validLevels(): Level[] {
    const { backend } = this.driver;
    const { forExecutor, forHost, forRack, noPrefs } = this.pending;
    const known = forHost.isEmpty && forExecutor.isEmpty && forRack.isEmpty ? [] : backend.launchedExecutors();
    const alive = known.filter(([, { decommissioning }]) => !decommissioning);
    const leavingHosts = new Set(known.map(([, { workerHost }]) => workerHost));
    const levels: Level[] = [];
    if (alive.some(([id]) => forExecutor.has(id))) levels.push(PROCESS_LOCAL);
    if (alive.some(([, { host }]) => forHost.has(host))) levels.push(NODE_LOCAL);
    if (noPrefs.length > 0) levels.push(NO_PREF);
    if (known.some(([, { host }]) => !leavingHosts.has(host) && forRack.has(backend.rackOf(host))))
      levels.push(RACK_LOCAL);
    return [...levels, ANY];
  }
}
