// The arguments of `expect`, which Tab completes from the last result.
import { namesOf, segmentsOf, select } from "../../analysis/expectation.ts";
import { formatValue } from "../../views/messages.ts";
import type { Kind } from "./command.ts";
import * as kind from "./kinds.ts";

function valueAt(result: object | undefined, path: string): unknown {
  const selected = select(result, path === "" ? [] : segmentsOf(path), "", formatValue);
  return selected.kind === "found" ? selected.actual : undefined;
}

const hasParts = (value: unknown): value is object => typeof value === "object" && value !== null;

/** What may follow a dot. One that must itself be followed ends in another. */
function stepsInto(value: unknown): string[] {
  if (Array.isArray(value)) {
    const items = hasParts(value[0]) ? namesOf(value, formatValue).map((name) => `${name}.`) : [];
    return ["count", ...new Set(items)];
  }
  const fields = Object.entries(hasParts(value) ? value : {}).filter(([, field]) => field !== undefined);
  return fields.map(([key, field]) => (hasParts(Array.isArray(field) ? field[0] : field) ? `${key}.` : key));
}

export const resultPath: Kind<string> = {
  ...kind.text("PATH"),
  complete(_, typed = "", line) {
    const walked = typed.slice(0, typed.lastIndexOf(".") + 1);
    return stepsInto(valueAt(line?.lastResult(), walked.slice(0, -1))).map((step) => walked + step);
  },
};

/** It offers the value that the path has now, if that needs no quotes. */
export const resultValue: Kind<string> = {
  ...kind.text("VALUE"),
  complete(_, __, line) {
    const value = valueAt(line?.lastResult(), line?.args[0] ?? "");
    const text = Array.isArray(value)
      ? namesOf(value, formatValue).join()
      : JSON.stringify(value)?.replace(/^"|"$/g, "");
    return text !== undefined && /^[\w.,:@+-]+$/.test(text) ? [text] : [];
  },
};
