import { defineCommand, optional, toggle } from "../commands/define/command.ts";
import * as kind from "../commands/define/kinds.ts";
import { count } from "../support/text.ts";
import { formatDuration } from "../support/units.ts";
import { formatValue, type TraceEntry } from "./messages.ts";

const MOST_MESSAGES = 400;
const MOST_LANES = 12;

const isAnswer = ({ kind: sort }: TraceEntry): boolean => sort === "reply" || sort === "failure";

/** A request by its name and first telling field, and a reply by its value. */
function label(entry: TraceEntry): string {
  const { blockId, rddId, executorId, execId } = Object(entry.body) as Record<string, unknown>;
  const subject = blockId ?? rddId ?? executorId ?? execId;
  const text = isAnswer(entry)
    ? `${entry.kind === "failure" ? "failed: " : ""}${formatValue(entry.body)}`
    : `${entry.message}${subject === undefined || subject === null ? "" : `(${formatValue(subject)})`}`;
  return `${text.length > 36 ? `${text.slice(0, 35)}…` : text}${entry.fate === "delivered" ? "" : ` [${entry.fate}]`}`;
}

function mermaid(entries: readonly TraceEntry[], lanes: readonly string[]): string {
  // Mermaid gives meaning to most punctuation, so users' text goes in as character codes.
  const literal = (text: string): string =>
    text.replace(/[^\p{L}\p{N} _.,()=[\]]/gu, (character) => `#${character.codePointAt(0)};`);
  const lines = entries.flatMap((entry, index) => {
    const arrow = `${isAnswer(entry) ? "--" : "-"}${entry.fate === "delivered" ? ">>" : "x"}`;
    const clock =
      index > 0 && entry.time !== entries[index - 1]?.time ? [`Note over p0: ${formatDuration(entry.time)}`] : [];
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
      row[to + (to > from ? -1 : 1)] = lost ? "×" : to > from ? "▶" : "◀";
    }
    const clock =
      index > 0 && entry.time !== entries[index - 1]?.time
        ? [`${lifelines.join("")} ── ${formatDuration(entry.time)} ──`]
        : [];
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

export const diagram = defineCommand({
  name: "diagram",
  summary: "Draw the messages of the last command, or of a script, as a sequence diagram.",
  args: { script: optional(kind.script, "A script, which runs on an empty cluster") },
  flags: { mermaid: toggle("Print Mermaid text") },
  examples: ["diagram", "diagram --mermaid"],
  effect: "session",
  result: "transparent",
  nested: ({ script }) => script ?? [],
  run({ script }, { session }) {
    const all = session.messagesOf(script);
    const lanes = [...new Set(all.flatMap(({ from, to }) => [from, to]))].slice(0, MOST_LANES);
    const entries = all.filter(({ from, to }) => lanes.includes(from) && lanes.includes(to)).slice(0, MOST_MESSAGES);
    return { messages: entries, omitted: all.length - entries.length, lanes, mermaid: mermaid(entries, lanes) };
  },
  show(result, args) {
    const cut =
      result.omitted > 0
        ? [
            `${args.mermaid ? "  %% " : ""}${count(result.omitted, "more message")} left out: a diagram has at most ${MOST_MESSAGES} messages and ${MOST_LANES} processes.`,
          ]
        : [];
    if (args.mermaid) return [result.mermaid, ...cut];
    return result.messages.length === 0
      ? ["No messages were sent."]
      : [...drawing(result.messages, result.lanes), ...cut];
  },
});
