import { ownSettingsOf, type SettingRow } from "../analysis/settings.ts";
import { type Application, Cluster } from "../cluster/cluster.ts";
import { bearsOnStart } from "../protocol/foreign-settings.ts";
import { existsIn, type Setting } from "../protocol/setting.ts";
import { findSetting, SETTINGS } from "../protocol/settings.ts";
import { isBefore } from "../protocol/versions.ts";
import { left, type Table, table, wide } from "./output.ts";

function originOf({ isDefault, isOwn }: SettingRow): string {
  if (isOwn) return " (submitted)";
  return isDefault ? "" : " (set)";
}

export const settingsTable = (rows: readonly SettingRow[]): Table =>
  table(rows, [
    left("Setting", (it) => it.key),
    left("Value", (it) => `${it.value ?? ""}${originOf(it)}`),
    wide(left("Meaning", (it) => it.doc)),
  ]);

export const describeTooNew = ({ key, since }: Setting<unknown>, sparkVersion: string): string =>
  `Spark ${sparkVersion} ignores ${key}, which came in ${since}.`;

/** Why a setting that has just been made may not do what the user hopes. `late` is if some process has read it already. */
export function settingWarning(
  key: string,
  value: string,
  late: boolean,
  cluster: Cluster,
  only: Application | undefined,
): string | undefined {
  const setting = findSetting(key);
  if (bearsOnStart(key)) return `blockctl does not emulate ${key}, and only checks that Spark would start with it.`;
  if (setting === undefined) return `blockctl does not emulate ${key}, so this has no effect.`;
  const { latestApp, shared } = cluster;
  const { conf } = only ?? cluster;
  if (!existsIn(setting, conf.sparkVersion)) return describeTooNew(setting, conf.sparkVersion);
  if (key !== setting.key && (only?.driver.state.settings ?? shared.settings).has(setting.key))
    return `Spark reads ${key} only if ${setting.key} is not set, and it is.`;
  if (!only && latestApp?.driver.env.alive && ownSettingsOf(latestApp).has(setting.key))
    return `${latestApp.name} keeps its own value of ${key}. To change that one, add --app ${latestApp.name}.`;
  if (late) return `${key} applies only to processes that start from now on.`;
  const isUnknownRelease = setting === SETTINGS.sparkVersion && isBefore(`${setting.initial}.999`, conf.sparkVersion);
  return isUnknownRelease ? `blockctl knows Spark up to ${setting.initial}, and follows that for ${value}.` : undefined;
}
