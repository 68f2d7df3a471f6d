import { findSetting, settingKeys } from "../../protocol/settings.ts";
import { usageError } from "../../support/errors.ts";
import { closest, didYouMean, quoted } from "../../support/text.ts";
import { parseBoolean } from "../../support/units.ts";
import type { Kind } from "./command.ts";

/** Real settings that are a slip of the pen away from one of ours, and must not be taken for typos. */
const NEIGHBOURS = new Set([
  "spark.rpc.lookupTimeout",
  "spark.shuffle.service.db.enabled",
  "spark.shuffle.service.port",
  "spark.executor.vcores",
]);

/** Shorter keys have too many real neighbours at three edits. */
const SHORT_KEY = 20;

/** The setting of ours that a key is a slip of the pen for. */
export const intendedKey = (key: string): string | undefined =>
  NEIGHBOURS.has(key) ? undefined : closest(key, settingKeys(), key.length < SHORT_KEY ? 2 : 3);

/** All of a setting's values if they can be listed, and otherwise its default. */
function valuesOf(key: string): readonly string[] {
  const setting = findSetting(key);
  if (setting === undefined) return [];
  if (setting.parse === parseBoolean) return ["true", "false"];
  return (setting.parse as { choices?: readonly string[] }).choices ?? (setting.initial ? [setting.initial] : []);
}

/** What Tab offers after --conf. */
export function settingPairs(typed = ""): string[] {
  const [key = "", value] = typed.split("=");
  return value === undefined ? settingKeys().map((each) => `${each}=`) : valuesOf(key).map((each) => `${key}=${each}`);
}

/** Java's options begin with a dash, and so may a value. */
export const settingValue: Kind<string> = {
  placeholder: "VALUE",
  parse: (word) => word,
  complete: (_, __, line) => valuesOf(line?.args[0] ?? ""),
  claims: (word) => /^-[^-]|^--(?:add|enable|illegal)-|\s/.test(word) && !/^-[hoq](?:=|$)/.test(word),
};

export const settingKey: Kind<string> = {
  placeholder: "KEY",
  parse(key) {
    if (findSetting(key)) return key;
    const typoOf = intendedKey(key);
    if (typoOf === undefined && /^spark\.[\w.-]+$/.test(key)) return key;
    const guess = typoOf ?? settingKeys().find((each) => each.endsWith(`.${key}`));
    const [name = key, value] = key.split(/[=:\s]/);
    const advice = guess ? ` Did you mean ${guess}?` : didYouMean(key, settingKeys()) || " `settings` lists them.";
    throw usageError(
      `${quoted(name)} is not a setting.${value === undefined ? advice : " Put a space between the key and the value."}`,
      name,
    );
  },
  complete: settingKeys,
};
