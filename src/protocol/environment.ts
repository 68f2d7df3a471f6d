import { BlockctlError } from "../support/errors.ts";
import { findSetting, SETTINGS } from "./settings.ts";
import { versionAtStartOf } from "./versions.ts";

/** All that is kept of an application's environment, which is where logs carry secrets. */
export interface Environment {
  readonly values: ReadonlyMap<string, string>;
  /** Settings that we know, with a value that we cannot follow. */
  readonly unusable: readonly string[];
  readonly manager: "standalone" | "YARN" | "Kubernetes" | "Mesos" | "local" | "unknown";
  readonly driverMemory: string | undefined;
}

const MANAGERS = [
  [/^spark:|^local-cluster/, "standalone"],
  [/^yarn/, "YARN"],
  [/^k8s:/, "Kubernetes"],
  [/^mesos:/, "Mesos"],
  [/^local/, "local"],
] as const;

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
  // Spark's default for both switches is off, though ours is on.
  const values = new Map([
    [SETTINGS.decommission.key, "false"],
    [SETTINGS.storageDecommission.key, "false"],
  ]);
  const unusable: string[] = [];
  for (const [key, value] of all) {
    if (!key.startsWith("spark.") || findSetting(key) === undefined) continue;
    // Only whether there is a path matters, and a path can hold credentials.
    if (key === SETTINGS.fallbackStorage.key) values.set(key, "set");
    else if (isUsable(key, value)) values.set(key, value);
    else unusable.push(key);
  }
  const driverMemory = all.get("spark.driver.memory");
  return {
    values,
    unusable,
    manager: MANAGERS.find(([pattern]) => pattern.test(all.get("spark.master") ?? ""))?.[1] ?? "unknown",
    driverMemory:
      driverMemory !== undefined && isUsable(SETTINGS.executorMemory.key, driverMemory) ? driverMemory : undefined,
  };
}

/** The application's settings, and its release of Spark as the one to follow. */
export function settingsOf({ values }: Environment, sparkVersion: string | null): Map<string, string> {
  const version = sparkVersion === null ? undefined : versionAtStartOf(sparkVersion);
  return version === undefined ? new Map(values) : new Map(values).set(SETTINGS.sparkVersion.key, version);
}
