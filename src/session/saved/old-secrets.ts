// Format 2 kept the values of settings as they were typed. They are taken out as a file is read, and so stay out of the next.

import { withoutCredentials } from "../../support/secrets.ts";
import { withoutSecrets } from "../language/secrets.ts";
import { innermostCommand } from "../language/traits.ts";

/** Where format 2 has the settings in a snapshot's core, and a command as the cause of an event. */
const SETTINGS_MAP = /"settings":\{"\$":"map","keys":\[[^\]]*\],"values":\[(?:"(?:[^"\\]|\\.)*",?)*\]/;
const CAUSE = /(?<="cause":)"(?:[^"\\]|\\.)*"/g;
const TEXT = /"(?:[^"\\]|\\.)*"/g;

export const scriptWithoutSecrets = (text: string): string => text.split("\n").map(lineWithoutSecrets).join("\n");

export function jsonWithoutSecrets(text: string): string {
  if (!text.includes("://")) return text;
  return text
    .replace(SETTINGS_MAP, (settings) => settings.replace(TEXT, inJson(withoutCredentials)))
    .replace(CAUSE, inJson(lineWithoutSecrets));
}

const lineWithoutSecrets = (line: string): string => (innermostCommand(line)?.conceal ? withoutSecrets(line) : line);

const inJson =
  (change: (text: string) => string) =>
  (json: string): string =>
    JSON.stringify(change(JSON.parse(json) as string));
