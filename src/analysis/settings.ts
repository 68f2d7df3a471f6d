// The settings in force, for the cluster or for one application.
import type { Application, Cluster } from "../cluster/cluster.ts";
import { findSetting, SETTINGS, underCurrentNames } from "../protocol/settings.ts";

export interface SettingRow {
  readonly key: string;
  readonly value: string | null;
  readonly isDefault: boolean;
  /** Whether the value is the application's alone. */
  readonly isOwn: boolean;
  readonly doc: string;
}

export const ownSettingsOf = (app: Application | undefined): Map<string, string> =>
  underCurrentNames(app?.driver.state.settings ?? new Map());

export function settingRows(cluster: Cluster, app: Application | undefined): SettingRow[] {
  const own = ownSettingsOf(app);
  const values = cluster.settingsWith(own);
  return Object.values(SETTINGS).map(({ key, initial, doc }) => ({
    key,
    value: values.get(key) ?? initial ?? null,
    isDefault: !values.has(key),
    isOwn: own.has(key),
    doc,
  }));
}

/** Whether some process has already read another value of a setting that it reads only once. */
export function isLate(cluster: Cluster, key: string, value: string, only: Application | undefined): boolean {
  const setting = findSetting(key);
  if (!setting?.atStart || cluster.network.processes.size === 0) return false;
  const before = cluster.settingsWith(ownSettingsOf(only)).get(setting.key) ?? setting.initial;
  return before === undefined || JSON.stringify(setting.parse(value)) !== JSON.stringify(setting.parse(before));
}
