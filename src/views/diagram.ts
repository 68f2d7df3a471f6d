// Messages as a sequence diagram.
import { count } from "../support/text.ts";
import { formatDuration } from "../support/units.ts";
import { formatValue, isAnswer, type MessageListener, type TraceEntry, traceEntry } from "./messages.ts";
import { onlyIf, shortened } from "./output.ts";

const MOST_MESSAGES = 400;

const MOST_LANES = 12;

export interface Diagram {
  messages: TraceEntry[];
  omitted: number;
  lanes: string[];
  mermaid: string;
}

/** A job can send millions of messages, so it keeps only those that it will draw. */
export function diagramOf(listen: (hear: MessageListener) => void): Diagram {
  const nodes = new Set<string>();
  const messages: TraceEntry[] = [];
  let omitted = 0;
  listen((envelope, fate, time) => {
    const [from, to] = [envelope.from.node, envelope.env.node];
    if (nodes.size < MOST_LANES) nodes.add(from);
    if (nodes.size < MOST_LANES) nodes.add(to);
    if (nodes.has(from) && nodes.has(to) && messages.length < MOST_MESSAGES)
      messages.push(traceEntry(envelope, fate, time));
    else omitted++;
  });
  const lanes = [...nodes];
  return { messages, omitted, lanes, mermaid: mermaid(messages, lanes) };
}

export function showDiagram(diagram: Diagram, asMermaid: boolean): string[] {
  const { messages, omitted, lanes } = diagram;
  const cut = `${count(omitted, "more message")} left out: a diagram has at most ${MOST_MESSAGES} messages and ${MOST_LANES} processes.`;
  if (asMermaid) return [diagram.mermaid, ...onlyIf(omitted > 0, `  %% ${cut}`)];
  if (messages.length === 0) return ["No messages were sent."];
  return [...drawing(messages, lanes), ...onlyIf(omitted > 0, cut)];
}

/** A request by its name and first telling field, and a reply by its value. */
function gist(entry: TraceEntry): string {
  if (isAnswer(entry)) return `${entry.kind === "failure" ? "failed: " : ""}${formatValue(entry.body)}`;
  const { blockId, rddId, executorId, execId } = Object(entry.body) as Record<string, unknown>;
  const subject = blockId ?? rddId ?? executorId ?? execId ?? null;
  return subject === null ? entry.message : `${entry.message}(${formatValue(subject)})`;
}

const label = (entry: TraceEntry): string =>
  `${shortened(gist(entry), 36)}${entry.fate === "delivered" ? "" : ` [${entry.fate}]`}`;

/** The time of a message, if the clock has moved since the one before. */
function newTimeAt(entries: readonly TraceEntry[], index: number): string[] {
  const [before, entry] = [entries[index - 1], entries[index]];
  return before && entry && entry.time !== before.time ? [formatDuration(entry.time)] : [];
}

function mermaid(entries: readonly TraceEntry[], lanes: readonly string[]): string {
  // Mermaid gives meaning to most punctuation, so users' text goes in as character codes.
  const literal = (text: string): string =>
    text.replace(/[^\p{L}\p{N} _.,()=[\]]/gu, (character) => `#${character.codePointAt(0)};`);
  const lines = entries.flatMap((entry, index) => {
    const arrow = `${isAnswer(entry) ? "--" : "-"}${entry.fate === "delivered" ? ">>" : "x"}`;
    const clock = newTimeAt(entries, index).map((time) => `Note over p0: ${time}`);
    return [...clock, `p${lanes.indexOf(entry.from)}${arrow}p${lanes.indexOf(entry.to)}: ${literal(label(entry))}`];
  });
  return ["sequenceDiagram", ...lanes.map((lane, index) => `participant p${index} as ${literal(lane)}`), ...lines].join(
    "\n  ",
  );
}

/** Arrows between the lanes, and each label to their right, so that the width grows slowly with the lanes. */
function drawing(entries: readonly TraceEntry[], lanes: readonly string[]): string[] {
  const gap = Math.max(8, ...lanes.map((lane) => lane.length + 2));
  const lifelines = Array.from(
    lanes
      .map(() => "│")
      .join(" ".repeat(gap - 1))
      .padEnd(gap * (lanes.length - 1) + 3),
  );
  const rows = entries.flatMap((entry, index) => {
    const row = [...lifelines];
    const [from, to] = [lanes.indexOf(entry.from) * gap, lanes.indexOf(entry.to) * gap];
    const lost = entry.fate !== "delivered";
    if (from === to) row[from + 1] = lost ? "×" : "↺";
    else {
      row.fill(isAnswer(entry) ? "╌" : "─", Math.min(from, to) + 1, Math.max(from, to));
      const [tip, head] = to > from ? [to - 1, "▶"] : [to + 1, "◀"];
      row[tip] = lost ? "×" : head;
    }
    const clock = newTimeAt(entries, index).map((time) => `${lifelines.join("")} ── ${time} ──`);
    return [...clock, `${row.join("")} ${isAnswer(entry) ? "  = " : ""}${label(entry)}`];
  });
  return [
    lanes
      .map((lane) => lane.padEnd(gap))
      .join("")
      .trimEnd(),
    ...rows,
  ];
}
