import { usageError } from "../support/errors.ts";
import { quoted } from "../support/text.ts";

/** Each way in which older Spark behaved differently. `since` is the release that changed it, then its backports. */
export const OLD_BEHAVIOURS = {
  duplicateWorkerFails: {
    since: ["3.0"],
    was: "a worker that registers an id the master already has gets RegisterWorkerFailed and exits",
  },
  noProactiveReplication: { since: ["3.2"], was: "proactive replication is off by default" },
  dataBlockMovesMapOutput: {
    since: ["3.2"],
    was: "the report of a shuffle data block, not of its index block, moves the map output",
  },
  removedExecutorRegisters: {
    since: ["3.4", "3.3.2", "3.2.4"],
    was: "a removed executor's block manager can register again",
  },
  removalReportedAsNone: {
    since: ["3.5.4"],
    was: "a removal is reported as level NONE, so a shuffle service stays listed for a deleted block",
  },
} as const;

export type OldBehaviour = keyof typeof OLD_BEHAVIOURS;

/** Vendors add to a release's number, as in 3.5.1-amzn-0. */
export const versionAtStartOf = (text: string): string | undefined =>
  /^\d{1,2}\.\d{1,2}(?:\.\d{1,3})?(?=$|[-.+])/.exec(text)?.[0];

export function parseVersion(text: string): string {
  const version = versionAtStartOf(text);
  if (version === undefined)
    throw usageError(`${quoted(text)} is not a Spark version. Write one like 3.1 or 3.5.4.`, text);
  return version;
}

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
