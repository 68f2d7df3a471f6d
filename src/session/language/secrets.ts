// Secrets in a line as it was written. The line need not parse: an error quotes it too.

import type { Command } from "../../commands/define/command.ts";
import type { Dialect } from "../../commands/define/session.ts";
import { findCommand } from "../../commands/registry.ts";
import { publicMaster } from "../../protocol/public-value.ts";
import { findSetting, SETTINGS } from "../../protocol/settings.ts";
import { CONCEALED, valueWithoutCredentials, withoutCredentials } from "../../support/secrets.ts";
import { innermostCommand } from "./traits.ts";

const FROM_HEADER_FLAG = /(\s-+(?:hea\w*|H)\b).*/s;

/** A submission whose command is misspelt, or a line of one that has lost the backslash before it. */
const FROM_SUBMIT_FLAG = /(submit\S*|(?:^|\s)(?:--conf|--master|--driver-java-options|-c))[\s=].*/s;

/** In replay it comes before the command that the line ends in. */
const CONF_FLAG = /\s--conf[\s=]/;

/** As a shell would split it, except that a quote may be left open. */
const SPACED_WORD = /\s*(?:[^\s'"\\]+|\\.?|'[^']*'?|"[^"\\]*(?:\\.[^"\\]*){0,10000}"?){1,10000}/gs;

/** With the command misspelt or left out, only the key shows that this is a setting. */
const SPARK_KEY = /(?<=^|[\s'"])(spark\.[\w.-]+)/;

/** The command's first word that is no flag, whatever it looks like. */
const keyAfter = ({ name }: Command): RegExp =>
  new RegExp(String.raw`\b${name}['"]?(?:\s+(?:(?:--app|--limit|--output|-o)\s+|-)\S+){0,20}\s+['"]?([\w.][\w.-]*)`);

/** A shell's variable, as in AWS_SECRET_ACCESS_KEY=value. */
const VARIABLE = /^(\s*[A-Z_][A-Z\d_]*=).+/s;

/** A line as it may be echoed, quoted or remembered: without headers, credentials and the values of foreign settings. */
export function withoutSecrets(line: string): string {
  const source = withoutVariables(line);
  const command = innermostCommand(source);
  if (command?.dialect) return concealedBy(command.dialect, source);
  const shown = command && !CONF_FLAG.test(source) ? source : source.replace(FROM_SUBMIT_FLAG, `$1 ${CONCEALED}`);
  return withoutCredentials(withoutForeignValue(shown, command).replace(FROM_HEADER_FLAG, `$1 ${CONCEALED}`));
}

function withoutVariables(line: string): string {
  if (!/[A-Z\d_]=/.test(line)) return line;
  return line.replace(SPACED_WORD, (word) => word.replace(VARIABLE, `$1${CONCEALED}`));
}

/** Words that have no secret stay as they were written, with the spaces before them. */
function concealedBy(dialect: Dialect, source: string): string {
  const written = source.match(SPACED_WORD) ?? [];
  const words = written.map((word) => word.trimStart().replace(/['"\\]/g, ""));
  const start = words.findIndex((word) => findCommand(word.replace(/^!+/, ""))?.dialect) + 1;
  const comment = written.findIndex((word) => word.trimStart().startsWith("#"));
  const end = comment < 0 ? words.length : comment;
  const shown = dialect.conceal(words.slice(start, end));
  if (shown.join("\n") === words.slice(start, end).join("\n")) return source;
  const spelt = (word: string, at: number): string =>
    word === words[start + at] ? (written[start + at] as string) : ` ${word}`;
  return [...written.slice(0, start), ...shown.map(spelt)].join("");
}

function withoutForeignValue(source: string, command: Command | undefined): string {
  if (command && !command.conceal) return source;
  const key = (command ? keyAfter(command) : SPARK_KEY).exec(source);
  if (key?.[1] === undefined) return source;
  const end = key.index + key[0].length;
  const [separator = ""] = /^['"]?[=:\s]?/.exec(source.slice(end)) ?? [];
  const [kept, rest] = [source.slice(0, end + separator.length), source.slice(end + separator.length)];
  if (key[1] === SETTINGS.master.key) return kept + rest.replace(/[^\s'"]+(?:.*@[^\s'"]*)?/s, publicMaster);
  if (findSetting(key[1])) return kept + valueWithoutCredentials(rest);
  return rest.trim() === "" ? source : kept + CONCEALED;
}
