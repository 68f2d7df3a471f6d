// The report: one page that needs nothing else.

import type { Report } from "../../analysis/report/report.ts";
import type { RddGraph } from "../../cluster/scheduler/rdd-graph.ts";
import { describeApp, recomputationTable } from "../imported.ts";
import { showSurvey } from "../losses.ts";
import { left, millis, type Output, onlyIf, right, shortened, table } from "../output.ts";
import { roughTime } from "../replay.ts";
import { rddsTable } from "../storage.ts";
import { describeEvent } from "../story.ts";
import { memorySection, scalingSection } from "./curves.ts";
import { Html, html, htmlOutput, NOTHING, section } from "./html.ts";
import { notesSection } from "./notes.ts";
import { timelineSection } from "./timeline.ts";
import { verdictSection } from "./verdict.ts";

/** Each has the hash by which the page's policy admits it. */
export type Assets = Record<"script" | "style", { readonly text: string; readonly hash: string }>;

/** Its policy lets nothing load, and nothing run but its own script. `signature` marks it as ours. */
export function reportPage(report: Report, graph: RddGraph, { script, style }: Assets, signature: string): string {
  const title = report.advice.name || report.advice.app;
  const policy = `default-src 'none'; script-src '${script.hash}'; style-src '${style.hash}'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'`;
  return html`<!doctype html>
<!-- ${signature} report. -->
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${new Html(policy)}">
<title>${title}: blockctl report</title><style>${new Html(style.text)}</style></head><body>
<header><h1>${title}</h1><p class="note">${describeSource(report)}</p></header><main>
${verdictSection(report)}
${timelineSection(report, graph)}
${scalingSection(report)}
${memorySection(report)}
${tablesSection("troubles", "Losses and recomputation", troubles(report))}
${tablesSection("holdings", report.origin?.finished && !isCutShort(report) ? "At the end" : "As it stands", holdings(report))}
${notesSection(report)}
</main><script>${new Html(script.text)}</script></body></html>
`.markup;
}

/** Even an import of a whole log stops before its last few events. */
const WHOLE_SHARE = 0.95;

const isCutShort = ({ origin, advice, jobs, timeline }: Report): boolean =>
  (jobs.length < timeline.jobs.length && origin !== null) ||
  advice.time.totalMs < WHOLE_SHARE * (origin?.durationMs ?? 0);

function describeSource(report: Report): string {
  const { origin, advice } = report;
  if (origin === null) return "A scripted application, on an emulated cluster";
  const app = describeApp(origin.app, origin.sparkVersion);
  if (origin.source === "rest") return `${app}, from its driver's REST API`;
  const moment = `. Its totals and its cache are as of ${roughTime(advice.time.totalMs)}, of ${roughTime(origin.durationMs)}.`;
  return `${app}, from its event log${isCutShort(report) ? moment : ""}`;
}

type Titled = readonly [title: string, ...outputs: Output[]];

function tablesSection(id: string, title: string, parts: readonly Titled[]): Html {
  if (parts.length === 0) return NOTHING;
  return section(
    id,
    title,
    html`${parts.map(([name, ...outputs]) => html`<h3>${name}</h3>${outputs.map(htmlOutput)}`)}`,
  );
}

function troubles({ timeline, origin, shortages }: Report): Titled[] {
  const { lanes, commands } = timeline;
  const gone = lanes.filter(({ ending, lostBlocks }) => ending !== null && (ending !== "released" || lostBlocks > 0));
  const departures = table(gone, [
    left("Executor", (it) => it.executor),
    commands ? right("Command", (it) => Math.ceil(it.to ?? 0)) : millis("At", (it) => it.to),
    right(origin?.isInferred ? "Lost Blocks (Inferred)" : "Lost Blocks", (it) => it.lostBlocks),
    left("Reason", (it) => shortened(it.reason ?? "not given", 200)),
  ]);
  const recomputation = origin?.recomputation ?? [];
  const evictions = table(shortages, [
    millis("At", (it) => it.time),
    left("Executor", (it) => it.node),
    left("What Happened", describeEvent),
  ]);
  return [
    ...onlyIf<Titled>(gone.length > 0, ["Executors that went", departures]),
    ...onlyIf<Titled>(recomputation.length > 0, ["Computed more than once", recomputationTable(recomputation)]),
    ...onlyIf<Titled>(shortages.length > 0, ["The latest blocks that found no room", evictions]),
  ];
}

function holdings({ rdds, hostLosses }: Report): Titled[] {
  return [
    ...onlyIf<Titled>(rdds.length > 0, ["Cached RDDs", rddsTable(rdds)]),
    ...(hostLosses ? [["If a host were lost", ...showSurvey(hostLosses, "host")] as const] : []),
  ];
}
