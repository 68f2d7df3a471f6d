// Nearly all of a log is three kinds of event, in a few layouts that depend on who wrote it, and most of their fields
// are of no use here. A regular expression made from one such line checks the next, and picks out what is wanted, in a
// quarter of the time that JSON.parse takes. A line that fits no layout is left to JSON.parse.

import { isObject, type Json } from "../fields.ts";
import { USEFUL_ACCUMULABLE } from "./task-metrics.ts";

const FREQUENT = new Set<unknown>(["SparkListenerTaskStart", "SparkListenerTaskEnd", "SparkListenerBlockUpdated"]);

/** Every field, at any depth, that the readers of those events look at. A test holds them to it. */
export const WANTED_FIELDS: ReadonlySet<string> = new Set(
  [
    ["Event", "Stage ID", "Stage Attempt ID", "Task Type"],
    ["Task End Reason", "Reason", "Description", "Kill Reason", "Loss Reason", "Message"],
    ["Task Info", "Task ID", "Index", "Attempt", "Partition ID", "Executor ID", "Locality"],
    ["Launch Time", "Finish Time", "Accumulables", "Name", "Update"],
    ["Task Executor Metrics", "OnHeapStorageMemory"],
    ["Task Metrics", "Executor Run Time", "Memory Bytes Spilled", "Updated Blocks", "Status"],
    ["Peak Execution Memory", "Peak On Heap Execution Memory"],
    ["Input Metrics", "Bytes Read", "Records Read", "Output Metrics", "Bytes Written"],
    ["Shuffle Read Metrics", "Remote Bytes Read", "Local Bytes Read", "Total Records Read"],
    ["Shuffle Write Metrics", "Shuffle Bytes Written", "Shuffle Write Time", "Shuffle Records Written"],
    ["Block Updated Info", "Block Manager ID", "Block ID", "Memory Size", "Disk Size"],
    ["Storage Level", "Use Disk", "Use Memory", "Use Off Heap", "Deserialized", "Replication"],
  ].flat(),
);

/** These bound the cost of lines that fit no layout, and the memory that a match can take. */
const MOST_LAYOUTS = 12;
const LEARNS_FROM_ONE_IN = 17;
const LONGEST_LINE = 100_000;
const MOST_DEPTH = 4;

/** Each matches only valid JSON. Text with an escape in it is left out, so every quote is a delimiter. */
const CHARACTERS = String.raw`[^"\\\0-\x1f]*`;
const TEXT = `"${CHARACTERS}"`;
const INTEGER = String.raw`-?(?:0|[1-9]\d*)`;
const FLAG = "(?:true|false)";
const FIGURE = `(?:${INTEGER}|${TEXT})`;

const accumulable = (name: string): string =>
  String.raw`\{"ID":${INTEGER},"Name":"${name}","Update":${FIGURE},"Value":${FIGURE}` +
  String.raw`(?:,"Internal":${FLAG})?(?:,"Count Failed Values":${FLAG})?(?:,"Metadata":${TEXT})?\}`;

const ACCUMULABLES = String.raw`\[(?:${accumulable(CHARACTERS)}(?:,(?!\])|(?=\])))*\]`;
const USEFUL = new RegExp(String.raw`"Name":"(${USEFUL_ACCUMULABLE}[^"]*)","Update":("[^"]*"|[^,]*)`, "g");

function usefulAccumulables(list: string): Json[] {
  const useful: Json[] = [];
  for (let found; (found = USEFUL.exec(list)); )
    useful.push({ Name: found[1], Update: JSON.parse(found[2] as string) });
  return useful;
}

interface Syntax {
  readonly pattern: string;
  readonly parse: (text: string) => unknown;
}

function syntaxOf(field: string, value: unknown): Syntax | undefined {
  if (field === "Accumulables") return { pattern: ACCUMULABLES, parse: usefulAccumulables };
  if (field === "Event" && FREQUENT.has(value)) return { pattern: JSON.stringify(value), parse: JSON.parse };
  if (Number.isInteger(value)) return { pattern: INTEGER, parse: Number };
  // JSON.parse makes a copy, where a slice would keep its whole line in memory.
  if (typeof value === "string") return { pattern: TEXT, parse: JSON.parse };
  if (typeof value === "boolean") return { pattern: FLAG, parse: JSON.parse };
  return Array.isArray(value) && value.length === 0 ? { pattern: String.raw`\[\]`, parse: JSON.parse } : undefined;
}

/** Where a captured value goes, and its text in the last line. */
interface Slot {
  readonly holder: Record<string, unknown>;
  readonly field: string;
  readonly parse: Syntax["parse"];
  text: string;
}

interface Layout {
  readonly pattern: RegExp;
  readonly slots: readonly Slot[];
  readonly event: Json;
}

/** Adds a slot for each wanted field. Undefined if the object has something that no pattern here is for. */
function patternOf(object: Json, slots: Slot[] | undefined, depth: number): string | undefined {
  const members: string[] = [];
  for (const [field, value] of Object.entries(object)) {
    const wanted = WANTED_FIELDS.has(field) ? slots : undefined;
    const syntax = syntaxOf(field, value);
    const pattern =
      isObject(value) && !syntax && depth < MOST_DEPTH ? patternOf(value, wanted, depth + 1) : syntax?.pattern;
    if (pattern === undefined || !/^[\w ]+$/.test(field)) return undefined;
    if (syntax) wanted?.push({ holder: object, field, parse: syntax.parse, text: "" });
    members.push(`"${field}":${syntax && wanted ? `(${pattern})` : pattern}`);
  }
  return String.raw`\{${members.join(",")}\}`;
}

export class Skimmer {
  private readonly layouts: Layout[] = [];
  private misses = 0;

  /** Only its wanted fields are this line's, and only until the next call. */
  read(line: string): Json | undefined {
    if (line.length > LONGEST_LINE) return undefined;
    for (const { pattern, slots, event } of this.layouts) {
      const found = pattern.exec(line);
      if (found === null) continue;
      for (let at = 0; at < slots.length; at++) {
        const slot = slots[at] as Slot;
        const text = found[at + 1] as string;
        if (text !== slot.text) slot.holder[slot.field] = slot.parse((slot.text = text));
      }
      return event;
    }
    return undefined;
  }

  /** Takes a line that it could not read, with the event in it, which it may keep and change. */
  learn(line: string, event: Json): void {
    if (!FREQUENT.has(event.Event) || line.length > LONGEST_LINE || this.layouts.length === MOST_LAYOUTS) return;
    if (++this.misses % LEARNS_FROM_ONE_IN !== 0) return;
    const slots: Slot[] = [];
    const source = patternOf(event, slots, 0);
    const pattern = source && new RegExp(`^${source}$`);
    if (pattern && pattern.test(line)) this.layouts.push({ pattern, slots, event });
  }
}
