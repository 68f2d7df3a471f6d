// What to bear in mind about a report: each thing once, and nothing about what to type.

import type { Caveat } from "../../analysis/imported.ts";
import type { Report } from "../../analysis/report/report.ts";
import { count } from "../../support/text.ts";
import { describeLimits } from "../advice.ts";
import { describeCaveat, RECORD_SIZES } from "../notes.ts";
import { onlyIf } from "../output.ts";
import { describeObstacle } from "../sizing.ts";
import { type Html, html, NOTHING, section } from "./html.ts";

/** The page shows these in its own way, or another caveat has said them. */
const UNSAID: readonly Caveat["kind"][] = [
  "evictions",
  "unsized-blocks",
  "below-peak",
  "inferred-blocks",
  "inferred-sizes",
  "no-map-outputs",
];

/** For those whose usual words send the reader to a command. */
function wordingOf(caveat: Caveat): string {
  if (caveat.kind === "hosts-are-pods") return "On Kubernetes the hosts are pods, so each has one executor.";
  if (caveat.kind === "unmapped-hosts")
    return `The node of ${count(caveat.names.length, "executor")} is unknown, so each counts as a host of its own.`;
  if (caveat.kind === "assumed-records")
    return "For an RDD whose records were not counted, the curve of memory assumes that a block reserves nearly 1.5 times its size as it unrolls.";
  if (caveat.kind === "unfinished") return "A job that was still running is finished at the pace of its tasks so far.";
  if (caveat.kind === "losses-ignored") return "The curve of memory assumes that no executor comes late or is lost.";
  return describeCaveat(caveat);
}

function describeNoReplay({ advice: { obstacle } }: Report): string[] {
  // The REST API's own caveat covers the first, and the others are plain from the page.
  if (obstacle === undefined || ["no-lineage", "no-jobs", "no-executors"].includes(obstacle.kind)) return [];
  if (obstacle.kind === "changed-caching") return ["Caching has changed since the last job, so nothing is predicted."];
  return [describeObstacle(obstacle)];
}

export function notesSection(report: Report): Html {
  const { advice, caveats, memory, scaling, origin } = report;
  const said = new Set<string>();
  let hasRemedy = false;
  const worded = (some: readonly Caveat[]): string[] =>
    some.flatMap((caveat) => {
      const text = wordingOf(caveat);
      if (UNSAID.includes(caveat.kind) || said.has(text)) return [];
      said.add(text);
      const line = hasRemedy ? text.replace(RECORD_SIZES, "").trim() : text;
      hasRemedy ||= text.includes(RECORD_SIZES);
      return line;
    });
  const ofSource = worded(caveats);
  const ofModel = [
    ...describeNoReplay(report),
    ...(advice.obstacle ? [] : describeLimits(advice)),
    ...worded([
      ...onlyIf<Caveat>(scaling !== null && origin !== null, { kind: "logged-times" }),
      ...advice.caveats,
      ...(memory?.fit?.caveats ?? []),
    ]),
  ];
  if (ofSource.length + ofModel.length === 0) return NOTHING;
  const list = (title: string, lines: readonly string[]): Html =>
    lines.length > 0 ? html`<h3>${title}</h3><ul>${lines.map((line) => html`<li>${line}</li>`)}</ul>` : NOTHING;
  return section("notes", "Bear in mind", html`${list("The source", ofSource)}${list("The model", ofModel)}`);
}
