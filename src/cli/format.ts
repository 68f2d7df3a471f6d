import type { CommonOptions, Format } from "../commands/define/command.ts";
import type { BlockctlError } from "../support/errors.ts";

export const formatOf = ({ json, output }: CommonOptions): Format => (json ? "json" : (output ?? "table"));

export const errorJson = ({ code, message, details }: BlockctlError) => ({
  code,
  message,
  details: details.length > 0 ? details : undefined,
});
