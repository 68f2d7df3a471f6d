// The four settings that enable decommissioning, and what they come to in the chosen release of Spark.
import { type Conf, SETTINGS } from "./settings.ts";
import { hasOldBehaviour } from "./versions.ts";

const NAMES = ["decommission", "storageDecommission", "migrateRddBlocks", "migrateShuffleBlocks"] as const;

export type Switches = Record<(typeof NAMES)[number], boolean>;

export const hasDecommissioning = ({ sparkVersion }: Conf): boolean =>
  !hasOldBehaviour(sparkVersion, "noDecommissioning");

/** A script that decommissions, and says nothing of the switches, is taken to want them on. A real application's silence means off. */
export const areSwitchesAssumed = (conf: Conf): boolean =>
  hasDecommissioning(conf) && !conf.fromSpark && NAMES.every((name) => conf[name] === undefined);

export const assumedSwitches = (conf: Conf): string[] =>
  areSwitchesAssumed(conf) ? NAMES.map((name) => SETTINGS[name].key) : [];

export function switchesOf(conf: Conf): Switches {
  const assumed = areSwitchesAssumed(conf);
  const migratesByDefault = assumed || !hasOldBehaviour(conf.sparkVersion, "migrationOffByDefault");
  return {
    decommission: hasDecommissioning(conf) && (conf.decommission ?? assumed),
    storageDecommission: conf.storageDecommission ?? assumed,
    migrateRddBlocks: conf.migrateRddBlocks ?? migratesByDefault,
    migrateShuffleBlocks: conf.migrateShuffleBlocks ?? migratesByDefault,
  };
}

/** The setting that makes executors and workers ignore a notice, if there is one. */
export function decommissioningSwitchedOffBy(conf: Conf): string | undefined {
  if (!hasDecommissioning(conf)) return SETTINGS.sparkVersion.key;
  return switchesOf(conf).decommission ? undefined : SETTINGS.decommission.key;
}

/** The setting that keeps a decommissioning executor's blocks from moving, if there is one. */
export function migrationSwitchedOffBy(conf: Conf): string | undefined {
  const { decommission, storageDecommission, migrateRddBlocks, migrateShuffleBlocks } = switchesOf(conf);
  if (!decommission) return decommissioningSwitchedOffBy(conf);
  if (!storageDecommission) return SETTINGS.storageDecommission.key;
  return migrateRddBlocks || migrateShuffleBlocks ? undefined : SETTINGS.migrateRddBlocks.key;
}

/** The setting that is false, so that only cached blocks or only map outputs move. */
export function migrationLimitedBy(conf: Conf): string | undefined {
  const { migrateRddBlocks, migrateShuffleBlocks } = switchesOf(conf);
  if (migrationSwitchedOffBy(conf) || migrateRddBlocks === migrateShuffleBlocks) return undefined;
  return (migrateRddBlocks ? SETTINGS.migrateShuffleBlocks : SETTINGS.migrateRddBlocks).key;
}

/** The settings that must be true for blocks to move. None if they move already, or if nothing would make them. */
export function switchesToTurnOn(conf: Conf): string[] {
  if (!hasDecommissioning(conf) || migrationSwitchedOffBy(conf) === undefined) return [];
  const { migrateRddBlocks, migrateShuffleBlocks } = switchesOf(conf);
  const needed = migrateRddBlocks || migrateShuffleBlocks ? NAMES.slice(0, 2) : NAMES;
  return needed.map((name) => SETTINGS[name].key);
}

/** Whether blocks are to migrate, and the release's default decides if cached blocks or map outputs do. */
export const leavesKindToDefault = (conf: Conf): boolean =>
  conf.storageDecommission === true && (conf.migrateRddBlocks === undefined || conf.migrateShuffleBlocks === undefined);
