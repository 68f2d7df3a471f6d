// Files that people take for an event log, and what to do about each.
import { type BlockctlError, fileError } from "../../support/errors.ts";

const HOW_TO_GET_ONE =
  "Spark writes an event log to spark.eventLog.dir when spark.eventLog.enabled is true. The History Server's list has a Download button for it.";

const unreadable = (format: string): string =>
  `It is in ${format} format, which blockctl does not read: unpack it first.`;

/** Each pattern is for a file's head. */
const LOOKALIKES: readonly (readonly [RegExp, string])[] = [
  [/^(\xff\xfe|\xfe\xff|\0?\{\0"\0)/, "It is UTF-16, as PowerShell writes by default: save it as UTF-8."],
  [/^\xfd7zXZ/, unreadable("xz")],
  [/^BZh\d/, unreadable("bzip2")],
  [/^7z\xbc\xaf/, unreadable("7z")],
  [/^Rar!/, unreadable("RAR")],
  [/^\cD"M\cX/, unreadable("the lz4 tool's")],
  [/^\s*<(!doctype|html)/i, "It is a web page, perhaps a login page."],
  [/^\s*<(\?xml|Error>)/, "It is XML, perhaps an object store's refusal: download it again."],
  [/^version https:\/\/git-lfs/, "It is a Git LFS pointer: run `git lfs pull`."],
  [/^\s*\[\s*\{\s*"Event"/, "It is a JSON array, and a log has one event a line: convert it with `jq -c '.[]'`."],
  [/^\s*\{\s*\n\s*"Event"/, "It is indented JSON, and a log has one event a line: convert it with `jq -c .`."],
  [/\b(INFO|WARN|ERROR)[ "]/, "It looks like the text log of a driver or an executor, which has no events."],
];

export const lookalikeOf = (head: string): string | undefined => LOOKALIKES.find(([form]) => form.test(head))?.[1];

/** It never quotes the file, which may hold secrets. */
export function notALog(name: string, head: string): BlockctlError {
  const problem = `${name} is not a Spark event log: its first line is not an event.`;
  return fileError(`${problem} ${lookalikeOf(head) ?? ""}`.trim(), HOW_TO_GET_ONE);
}

export function noLogIn(within: string, files: readonly { name: string; head: string }[]): BlockctlError {
  const lookalike = files.find(({ head }) => lookalikeOf(head));
  const seen = lookalike ? [`${lookalike.name} is not one. ${lookalikeOf(lookalike.head)}`] : [];
  return fileError(`There is no event log in ${within}.`, ...seen, HOW_TO_GET_ONE);
}
