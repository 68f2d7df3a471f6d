// Secrets in a line as it was written. The line need not parse: an error quotes it too.
import { findSetting } from "../../protocol/settings.ts";
import { CONCEALED, withoutCredentials } from "../../support/secrets.ts";
import { innermostCommand } from "./traits.ts";

const FROM_HEADER_FLAG = /(\s-+(?:hea\w*|H)\b).*/s;

/** The first word with a dot in it. */
const KEY = /(?<=^|[\s'"])[\w-]+\.[\w.-]+/;

/** A line as it may be echoed, quoted or remembered: without headers, credentials and the values of foreign settings. */
export const withoutSecrets = (source: string): string =>
  withoutCredentials(withoutForeignValue(source).replace(FROM_HEADER_FLAG, `$1 ${CONCEALED}`));

function withoutForeignValue(source: string): string {
  const command = innermostCommand(source);
  if (command && !command.conceal) return source;
  const key = KEY.exec(source);
  if (key === null || findSetting(key[0])) return source;
  // With the command misspelt or left out, only the key shows that this is a setting.
  if (command === undefined && !key[0].startsWith("spark.")) return source;
  const end = key.index + key[0].length;
  const [separator = ""] = /^['"]?[=\s]?/.exec(source.slice(end)) ?? [];
  const kept = source.slice(0, end + separator.length);
  return kept.trimEnd() === source.trimEnd() ? source : kept + CONCEALED;
}
