import { BlockctlError } from "../support/errors.ts";
import { CONCEALED } from "../support/secrets.ts";
import { findSetting, SETTINGS, underCurrentNames } from "./settings.ts";
import { versionAtStartOf } from "./versions.ts";

/** All that is kept of an application's environment, which is where logs carry secrets. */
export interface Environment {
  readonly values: ReadonlyMap<string, string>;
  /** Settings that we know, with a value that we cannot follow. */
  readonly unusable: readonly string[];
  readonly manager: "standalone" | "YARN" | "Kubernetes" | "Mesos" | "local" | "unknown";
  readonly deployMode: "client" | "cluster";
}

const MANAGERS = [
  [/^spark:|^local-cluster/, "standalone"],
  [/^yarn/, "YARN"],
  [/^k8s:/, "Kubernetes"],
  [/^mesos:/, "Mesos"],
  [/^local/, "local"],
] as const;

/** They are kept as `manager` and `deployMode`, which leaves out the master's address. */
const PLACEMENT = new Set([SETTINGS.master.key, SETTINGS.deployMode.key]);

const MASTER_URLS: Partial<Record<Environment["manager"], string>> = {
  standalone: `spark://${CONCEALED}`,
  YARN: "yarn",
  Kubernetes: `k8s://${CONCEALED}`,
  local: "local[*]",
};

function isUsable(key: string, value: string): boolean {
  try {
    findSetting(key)?.parse(value);
    return true;
  } catch (error) {
    if (error instanceof BlockctlError) return false;
    throw error;
  }
}

export function readEnvironment(properties: readonly (readonly [string, unknown])[]): Environment {
  const all = new Map(properties.map(([key, value]) => [key, typeof value === "string" ? value.trim() : ""]));
  // A log that does not name these two ran with them off.
  const values = new Map([
    [SETTINGS.decommission.key, "false"],
    [SETTINGS.storageDecommission.key, "false"],
  ]);
  const unusable: string[] = [];
  for (const [key, value] of all) {
    if (!key.startsWith("spark.") || findSetting(key) === undefined || PLACEMENT.has(key)) continue;
    // Only whether there is a path matters, and a path can hold credentials.
    if (key === SETTINGS.fallbackStorage.key) values.set(key, "set");
    else if (isUsable(key, value)) values.set(key, value);
    else unusable.push(key);
  }
  return {
    values: underCurrentNames(values),
    unusable,
    manager: MANAGERS.find(([pattern]) => pattern.test(all.get("spark.master") ?? ""))?.[1] ?? "unknown",
    deployMode: all.get(SETTINGS.deployMode.key) === "cluster" ? "cluster" : "client",
  };
}

/** The application's settings, and its release of Spark as the one to follow. */
export function settingsOf({ values }: Environment, sparkVersion: string | null): Map<string, string> {
  const version = sparkVersion === null ? undefined : versionAtStartOf(sparkVersion);
  return version === undefined ? new Map(values) : new Map(values).set(SETTINGS.sparkVersion.key, version);
}

/** Where the application ran. That holds for it alone, and not for others that are started beside it. */
export function placementOf({ manager, deployMode }: Environment): Map<string, string> {
  const master = MASTER_URLS[manager];
  if (master === undefined) return new Map();
  return new Map([
    [SETTINGS.master.key, master],
    [SETTINGS.deployMode.key, deployMode],
  ]);
}
