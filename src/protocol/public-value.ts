// What may be kept and shown of a setting's value. Only the values that we have a use for are known to be no secret.
import { CONCEALED, valueWithoutCredentials } from "../support/secrets.ts";
import { isJavaOptions } from "./foreign-settings.ts";
import { findSetting, SETTINGS } from "./settings.ts";

export function publicValue(key: string, value: string): string {
  if (key === SETTINGS.master.key) return publicMaster(value);
  if (findSetting(key)) return valueWithoutCredentials(value);
  return isJavaOptions(key) ? publicJavaOptions(value) : CONCEALED;
}

/** It keeps the beginnings of the two options that Spark forbids. */
export const publicJavaOptions = (options: string): string =>
  ["-Xmx", "-Dspark"].filter((option) => options.includes(option)).join(CONCEALED) + CONCEALED;

/** Nothing beyond its scheme is used, so an address that is more than hosts and ports is left out. */
export function publicMaster(url: string): string {
  const [, scheme = "", place = ""] = /^(\w+:\/\/)?(.*)$/s.exec(url) ?? [];
  const isPlain = scheme ? /^(?:\w+:\/\/)?[\w.:,[\]-]*\/?$/.test(place) : /^[\w[\]*, ${}-]*$/.test(place);
  return isPlain ? url : `${scheme}${CONCEALED}`;
}
