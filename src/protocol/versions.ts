import { usageError } from "../support/errors.ts";
import { quoted } from "../support/text.ts";

/** Each way in which older Spark behaved differently. `since` is the release that changed it, then its backports. */
export const OLD_BEHAVIOURS = {
  duplicateWorkerFails: {
    since: ["3.0"],
    was: "a worker that registers an id the master already has gets RegisterWorkerFailed and exits",
  },
  noHostLocalReads: { since: ["3.0"], was: "map outputs on the same host are fetched over the network" },
  hostLocalNeedsService: {
    since: ["3.1"],
    was: "map outputs on the same host are read from disk only if a shuffle service has them",
  },
  launchResetsWait: { since: ["3.1"], was: "every launch of a task starts the locality wait afresh" },
  noDecommissioning: { since: ["3.1"], was: "executors and workers cannot be decommissioned" },
  noProactiveReplication: { since: ["3.2"], was: "proactive replication is off by default" },
  dataBlockMovesMapOutput: {
    since: ["3.2", "3.1.3"],
    was: "the report of a shuffle data block, not of its index block, moves the map output",
  },
  successKeepsFailures: {
    since: ["3.3"],
    was: "a task's failures still count after it has succeeded, should it have to run again",
  },
  removedExecutorRegisters: {
    since: ["3.4", "3.3.2", "3.2.4"],
    was: "a removed executor's block manager can register again",
  },
  disconnectionRemovesAtOnce: {
    since: ["3.4"],
    was: "the driver removes a disconnected executor at once, without waiting for the master to say why",
  },
  everyLossCounts: {
    since: ["3.4"],
    was: "a loss counts against an executor's tasks even if its worker was lost, or they had not started",
  },
  migratedOutputsRerun: {
    since: ["3.4"],
    was: "a running map stage makes a decommissioned executor's outputs again, even if they have migrated",
  },
  migrationOffByDefault: {
    since: ["3.4"],
    was: "cached blocks and map outputs each migrate only if their own switch is set to true",
  },
  noShuffleTracking: {
    since: ["3.4"],
    was: "shuffle tracking is off by default, so dynamic allocation does not start unless it or a shuffle service is on",
  },
  shortestTimeoutWins: {
    since: ["3.4.1", "3.3.3"],
    was: "an executor with cached blocks or map outputs is released after the shorter of their timeouts",
  },
  removalReportedAsNone: {
    since: ["3.5.4"],
    was: "a removal is reported as level NONE, so a shuffle service stays listed for a deleted block",
  },
  leavingPeerCostsAttempt: {
    since: ["4.0"],
    was: "the refusal of a peer that is decommissioning too costs a migrating map output an attempt",
  },
  leaversFetchFailuresCount: {
    since: ["4.0"],
    was: "a failed fetch from a decommissioning executor counts against its stage by default",
  },
} as const;

export type OldBehaviour = keyof typeof OLD_BEHAVIOURS;

/** Completes a sentence that starts with "before". */
export function describeOldBehaviour(behaviour: OldBehaviour): string {
  const { since, was } = OLD_BEHAVIOURS[behaviour];
  const [release, ...backports] = since;
  return `Spark ${release}${backports.length > 0 ? ` (and ${backports.join(", ")})` : ""}, ${was}`;
}

/** Vendors add to a release's number, as in 3.5.1-amzn-0. */
export const versionAtStartOf = (text: string): string | undefined =>
  /^\d{1,2}\.\d{1,2}(?:\.\d{1,3})?(?=$|[-.+])/.exec(text)?.[0];

export function parseVersion(text: string): string {
  const version = versionAtStartOf(text);
  if (version === undefined)
    throw usageError(`${quoted(text)} is not a Spark version. Write one like 3.1 or 3.5.4.`, text);
  return version;
}

/** Spark's formats always have three numbers. */
export const fullVersion = (version: string): string => (version.split(".").length > 2 ? version : `${version}.0`);

function rank(version: string): number {
  const [major = 0, minor = 0, patch = 0] = version.split(".").map(Number);
  return (major * 100 + minor) * 1000 + patch;
}

export const isBefore = (version: string, other: string): boolean => rank(version) < rank(other);

export function hasOldBehaviour(version: string, behaviour: OldBehaviour): boolean {
  const [release, ...backports] = OLD_BEHAVIOURS[behaviour].since;
  const line = (of: string): number => Math.floor(rank(of) / 1000);
  return isBefore(version, backports.find((patch) => line(patch) === line(version)) ?? release);
}
