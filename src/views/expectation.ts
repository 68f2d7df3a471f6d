import type { Expectation, Miss } from "../analysis/expectation.ts";
import type { Cluster } from "../cluster/cluster.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { didYouMean, quoted, some } from "../support/text.ts";
import { formatSize, KiB } from "../support/units.ts";
import { formatValue } from "./messages.ts";
import { narrate } from "./story.ts";

const RECENT_EVENTS = 48;
const SHOWN_EVENTS = 10;

export const unmet = (message: string, word?: string): BlockctlError =>
  new BlockctlError("expectation-failed", message, { word });

/** A claim that is false fails the expectation. One that makes no sense is bad usage. */
export function missError(miss: Miss, { path, operator, value }: Expectation): BlockctlError {
  switch (miss.kind) {
    case "differs":
      return unmet(
        `Expected ${path} ${operator} ${value}, but it is ${describeActual(miss.actual, miss.field)}.`,
        value,
      );
    case "no-field": {
      const { walked, wanted, fields, actual } = miss;
      const instead = fields.length > 0 ? `It has ${some(fields, 20)}` : `It is ${formatValue(actual)}`;
      return unmet(
        `${walked || "The last result"} has no field ${quoted(wanted)}.${didYouMean(wanted, fields)} ${instead}.`,
      );
    }
    case "no-item": {
      const instead = miss.items.length > 0 ? `It has ${some(miss.items)}` : "It is empty";
      return unmet(`${miss.walked} has no item ${quoted(miss.wanted)}. ${instead}.`);
    }
    case "not-boolean":
      return usageError(`${miss.field} is true or false, never ${quoted(value)}.`, value);
    case "has-fields":
      return usageError(`${miss.field} has fields of its own: ${some(miss.fields, 20)}. Name one of them.`);
    case "needs-list":
      return usageError(`${miss.operator} needs a list or text, and ${miss.field} is neither.`, miss.operator);
    case "needs-number": {
      const advice = miss.isList ? ` Did you mean ${miss.field}.count?` : "";
      return usageError(`${miss.operator} needs a number, and ${miss.field} is not one.${advice}`);
    }
  }
}

function describeActual(actual: unknown, field: string): string {
  if (actual === null) return "null (absent or unknown)";
  const isSize =
    typeof actual === "number" && Math.abs(actual) >= 2 * KiB && /memory|bytes|size|disk|granted|used/i.test(field);
  return `${formatValue(actual)}${isSize ? ` (${formatSize(actual)})` : ""}`;
}

/** The details of an expectation's error: which command it tested, and the events before it. */
export function background({ code }: BlockctlError, command: string, { journal, network }: Cluster): string[] {
  const recent = code === "expectation-failed" ? journal.since(journal.total - RECENT_EVENTS) : [];
  const leading = [...new Set(narrate(recent, RECENT_EVENTS, network.now > 0))].slice(-SHOWN_EVENTS);
  return [`The result is that of: ${command}`, ...(leading.length > 0 ? ["What led here:", ...leading] : [])];
}
