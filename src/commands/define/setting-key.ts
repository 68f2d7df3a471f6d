import { findSetting, settingKeys } from "../../protocol/settings.ts";
import { usageError } from "../../support/errors.ts";
import { closest, didYouMean, quoted } from "../../support/text.ts";
import type { Kind } from "./command.ts";

/** Real settings that are a slip of the pen away from one of ours, and must not be taken for typos. */
const NEIGHBOURS = new Set([
  "spark.rpc.lookupTimeout",
  "spark.shuffle.service.db.enabled",
  "spark.shuffle.service.port",
  "spark.executor.vcores",
]);

export const settingKey: Kind<string> = {
  placeholder: "KEY",
  parse(key) {
    if (findSetting(key)) return key;
    const typoOf = NEIGHBOURS.has(key) ? undefined : closest(key, settingKeys(), 3);
    if (typoOf === undefined && /^spark\.[\w.-]+$/.test(key)) return key;
    const guess = typoOf ?? settingKeys().find((each) => each.endsWith(`.${key}`));
    const [name = key, value] = key.split("=");
    const advice = guess ? ` Did you mean ${guess}?` : didYouMean(key, settingKeys()) || " `settings` lists them.";
    throw usageError(
      `${quoted(name)} is not a setting.${value === undefined ? advice : " Put a space between the key and the value."}`,
      name,
    );
  },
  complete: settingKeys,
};
