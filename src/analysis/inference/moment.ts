import { usageError } from "../../support/errors.ts";
import { quoted } from "../../support/text.ts";
import { parseDuration, parseInteger } from "../../support/units.ts";

/** When to look at an application. `event` counts the events of a log, and is how a second reading finds the peak. */
export type Moment =
  | { kind: "end" }
  | { kind: "peak" }
  | { kind: "time"; ms: number }
  | { kind: "job" | "stage"; id: number }
  | { kind: "event"; number: number };

export function parseMoment(text: string): Moment {
  const [kind, id] = text.toLowerCase().split(":");
  if ((kind === "end" || kind === "peak") && id === undefined) return { kind };
  if ((kind === "job" || kind === "stage") && id !== undefined) return { kind, id: parseInteger(id) };
  if (/^\d/.test(text)) return { kind: "time", ms: parseDuration(text) };
  throw usageError(
    `${quoted(text)} is not a moment. Write a time since the start such as 12m, or job:7, stage:31, peak or end.`,
    text,
  );
}
