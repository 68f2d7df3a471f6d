import { type Conf, findSetting, SETTINGS } from "../protocol/settings.ts";
import { isBefore } from "../protocol/versions.ts";
import { left, type Table, table, wide } from "./output.ts";

interface SettingRow {
  readonly key: string;
  readonly value: string | null;
  readonly isDefault: boolean;
  readonly doc: string;
}

export const settingsTable = (rows: readonly SettingRow[]): Table =>
  table(rows, [
    left("Setting", (it) => it.key),
    left("Value", (it) => `${it.value ?? ""}${it.isDefault ? "" : " (set)"}`),
    wide(left("Meaning", (it) => it.doc)),
  ]);

/** Why a setting that has just been made may not do what the user hopes. `late` is if some process has read it already. */
export function settingWarning(key: string, value: string, late: boolean, conf: Conf): string | undefined {
  const setting = findSetting(key);
  if (setting === undefined) return `blockctl does not emulate ${key}, so this has no effect.`;
  if (late) return `${key} applies only to processes that start from now on.`;
  const isUnknownRelease = setting === SETTINGS.sparkVersion && isBefore(`${setting.initial}.999`, conf.sparkVersion);
  return isUnknownRelease ? `blockctl knows Spark up to ${setting.initial}, and follows that for ${value}.` : undefined;
}
