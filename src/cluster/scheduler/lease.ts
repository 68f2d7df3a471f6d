import { isRdd } from "../../protocol/block-id.ts";
import { SETTINGS } from "../../protocol/settings.ts";
import { useDisk } from "../../protocol/storage-level.ts";
import type { Driver } from "../driver.ts";
import type { ExecutorData } from "./scheduler-backend.ts";

/** What keeps an executor, and until when. */
export interface Lease {
  readonly reason: string;
  /** The setting that sets the time, if it is idle. */
  readonly setting: string | null;
  readonly until: number;
}

/** ExecutorMonitor's deadline: the longest of the timeouts that apply, counted from when it fell idle. */
export function leaseOf(driver: Driver, id: string, executor: ExecutorData): Lease {
  const { platform, directory, dag, mapOutputs, state } = driver;
  const { conf } = platform;
  if (executor.freeCores < executor.totalCores)
    return { reason: "it is running tasks, or starting", setting: null, until: Infinity };
  const shuffles =
    conf.shuffleTracking && !state.shuffleService
      ? [...executor.shuffleIds].filter((shuffle) => mapOutputs.state.shuffleStatuses.has(shuffle))
      : [];
  const inUse = shuffles.find((shuffle) =>
    [...dag.jobs].some(({ stages }) => [...stages].some(({ writes }) => writes?.id === shuffle)),
  );
  if (inUse !== undefined)
    return { reason: `a running job uses its output of shuffle ${inUse}`, setting: null, until: Infinity };
  let cached: string | undefined;
  for (const [block, { storageLevel }] of directory.infos.get(id)?.blocks.read ?? []) {
    // The shuffle service goes on serving a disk block after its executor has gone.
    if (!isRdd(block) || (directory.state.serviceServesRdds && useDisk(storageLevel))) continue;
    cached = block;
    break;
  }
  const lease = (reason: string, setting: { key: string }, timeoutMs = Infinity): Lease => ({
    reason,
    setting: setting.key,
    until: executor.idleSince + timeoutMs,
  });
  return [
    lease("it is idle", SETTINGS.idleTimeoutMs, conf.idleTimeoutMs),
    ...(cached === undefined
      ? []
      : [lease(`it holds cached blocks, such as ${cached}`, SETTINGS.cachedIdleTimeoutMs, conf.cachedIdleTimeoutMs)]),
    ...(shuffles.length === 0
      ? []
      : [
          lease(
            `it holds output of shuffle ${shuffles[0]}`,
            SETTINGS.shuffleTrackingTimeoutMs,
            conf.shuffleTrackingTimeoutMs,
          ),
        ]),
  ].reduce((longest, each) => (each.until > longest.until ? each : longest));
}
