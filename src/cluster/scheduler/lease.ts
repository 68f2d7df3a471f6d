import { type BlockId, isRdd } from "../../protocol/block-id.ts";
import { SETTINGS, tracksShuffles } from "../../protocol/settings.ts";
import { useDisk } from "../../protocol/storage-level.ts";
import { hasOldBehaviour } from "../../protocol/versions.ts";
import type { Driver } from "../driver.ts";
import type { ExecutorData } from "./scheduler-backend.ts";

/** What keeps an executor, and until when. */
export interface Lease {
  readonly reason: string;
  /** The setting that sets the time, if it is idle. */
  readonly setting: string | null;
  readonly until: number;
}

const indefinite = (reason: string): Lease => ({ reason, setting: null, until: Infinity });

/** ExecutorMonitor's deadline: the longest of the timeouts that apply, counted from when it fell idle. */
export function leaseOf(
  driver: Driver,
  id: string,
  executor: ExecutorData,
  shortestWins = hasOldBehaviour(driver.platform.conf.sparkVersion, "shortestTimeoutWins"),
): Lease {
  const { conf } = driver.platform;
  if (executor.freeCores < executor.totalCores) return indefinite("it is running tasks, or starting");
  const isTracking = tracksShuffles(conf) && !driver.state.shuffleService;
  if (isTracking && executor.hasActiveShuffle) return indefinite(describeActiveShuffle(driver, executor));
  const lease = (reason: string, { key }: { key: string }, timeoutMs = Infinity): Lease => ({
    reason,
    setting: key,
    until: executor.idleSince + timeoutMs,
  });
  const holdings: Lease[] = [];
  const block = someCachedBlock(driver, id);
  if (block !== undefined)
    holdings.push(
      lease(`it holds cached blocks, such as ${block}`, SETTINGS.cachedIdleTimeoutMs, conf.cachedIdleTimeoutMs),
    );
  const [shuffle] = executor.shuffleIds;
  if (isTracking && shuffle !== undefined)
    holdings.push(
      lease(`it holds output of shuffle ${shuffle}`, SETTINGS.shuffleTrackingTimeoutMs, conf.shuffleTrackingTimeoutMs),
    );
  if (shortestWins && holdings.length > 0)
    return holdings.reduce((shortest, each) => (each.until < shortest.until ? each : shortest));
  const idle = lease("it is idle", SETTINGS.idleTimeoutMs, conf.idleTimeoutMs);
  return holdings.reduce((longest, each) => (each.until > longest.until ? each : longest), idle);
}

function describeActiveShuffle({ executorMonitor }: Driver, { shuffleIds }: ExecutorData): string {
  const used = executorMonitor.activeShuffles().find((shuffle) => shuffleIds.has(shuffle));
  return used === undefined
    ? "map outputs have migrated to it, and no job has ended since"
    : `a running job uses its output of shuffle ${used}`;
}

function someCachedBlock({ directory }: Driver, id: string): BlockId | undefined {
  for (const [block, { storageLevel }] of directory.infos.get(id)?.blocks.read ?? []) {
    // The shuffle service goes on serving a disk block after its executor has gone.
    const outlivesExecutor = directory.state.serviceServesRdds && useDisk(storageLevel);
    if (isRdd(block) && !outlivesExecutor) return block;
  }
  return undefined;
}
