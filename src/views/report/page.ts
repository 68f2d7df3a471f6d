import { sortedBy } from "../../analysis/order.ts";
import type { Holding } from "../../analysis/storage.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import { count } from "../../support/text.ts";
import { formatDuration } from "../../support/units.ts";
import { describeApp, recomputationTable } from "../imported.ts";
import { showSurvey } from "../losses.ts";
import { describeCaveat, hintAtAdvice } from "../notes.ts";
import { left, millis, type Output, onlyIf, sizeText, table } from "../output.ts";
import { describeFit, describeObstacle } from "../sizing.ts";
import { executorsTable, rddsTable } from "../storage.ts";
import { describeEvent } from "../story.ts";
import { countAxis, sizeAxis, timeAxis } from "./axis.ts";
import { lineChart, MOST_LINES } from "./chart.ts";
import type { ReportData } from "./data.ts";
import { Html, html, htmlOutput, htmlTable, paragraphs } from "./html.ts";

const STYLE = new Html(`
:root { color-scheme: light dark; --rule: #8884; --faint: #777; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin-bottom: 0; } h2 { font-size: 1.2rem; margin-top: 2.5rem; border-bottom: 1px solid var(--rule); } h3 { font-size: 1rem; }
.scroll { overflow-x: auto; margin: 1rem 0; } table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: .25rem .7rem; text-align: left; border-bottom: 1px solid var(--rule); } .n { text-align: right; white-space: nowrap; }
.note { color: var(--faint); } .legend span { margin-right: 1rem; white-space: nowrap; }
svg text { font-size: 12px; fill: currentColor; } .grid { stroke: var(--rule); } .mark { stroke: currentColor; stroke-dasharray: 2 3; } .line { fill: none; stroke-linecap: round; }
`);

/** One page that needs nothing else, and whose policy lets nothing in it run or load. `signature` marks it as ours. */
export function reportPage(data: ReportData, signature: string): string {
  const { origin } = data;
  const title = origin?.name || data.app;
  const about = origin ? describeApp(origin.app, origin.sparkVersion) : "An emulated cluster";
  const notes = origin?.caveats.map(describeCaveat) ?? [];
  return html`<!doctype html>
<!-- ${signature} report. -->
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}: storage report</title><style>${STYLE}</style></head><body>
<h1>${title}</h1><p class="note">${about}, at ${formatDuration(data.nowMs)}, with ${count(data.runningExecutors, "executor")}.</p>
${paragraphs([...notes, ...hintAtAdvice(data.advice).map(({ hint }) => hint)])}
<h2>Storage per executor over time</h2>${storageOverTime(data)}${htmlTable(executorsTable(data.executors))}
<h2>Blocks by RDD and executor</h2>${blocksByRdd(data)}
<h2>Losses and evictions</h2>${lossesAndEvictions(data)}
<h3>If a host were lost now</h3>${hostLosses(data).map(htmlOutput)}
<h2>How much memory the cache needs</h2>${fitCurve(data)}
</body></html>
`.markup;
}

function storageOverTime({ usage, origin, nowMs }: ReportData): Html {
  const { executors, caveats } = usage;
  if (executors.length === 0) return html`<p>There is no history to draw.</p>`;
  const shown = sortedBy(executors.slice(0, MOST_LINES), ({ executor }) => executor);
  const chart = lineChart({
    title: "Storage memory in use",
    lines: shown.map(({ executor, points }) => ({
      name: executor === DRIVER ? executor : `executor ${executor}`,
      points,
    })),
    across: origin ? timeAxis("Time since the application started") : countAxis("Commands run"),
    up: sizeAxis("Storage memory in use"),
    mark: origin && nowMs < origin.durationMs ? { at: nowMs, name: "this report" } : undefined,
    steps: true,
  });
  const cut = onlyIf(executors.length > shown.length, `The ${shown.length} fullest of ${executors.length} executors.`);
  return html`${chart}${paragraphs([...cut, ...caveats.map(describeCaveat)])}`;
}

function blocksByRdd({ blockMap, rdds }: ReportData): Html {
  const { executors, rows, rddCount, executorCount } = blockMap;
  if (rddCount === 0) return html`<p>No RDD is cached.</p>`;
  const most = Math.max(1, ...rows.flatMap(({ cells }) => cells.map((holding) => holding?.bytes ?? 0)));
  const cell = (holding: Holding | null): Html => {
    if (holding === null) return html`<td></td>`;
    const shade = 0.08 + (0.45 * (holding.bytes ?? 0)) / most;
    return html`<td class="n" style="background: rgb(0 114 178 / ${shade.toFixed(2)})">${sizeText(holding.bytes)}<br><small>${count(holding.blocks, "block")}</small></td>`;
  };
  const cut = onlyIf(
    rows.length < rddCount || executors.length < executorCount,
    `The first ${rows.length} of ${rddCount} RDDs, on the first ${executors.length} of ${executorCount} executors.`,
  );
  return html`<div class="scroll"><table><tr><th>RDD \\ Executor</th>${executors.map((executor) => html`<th class="n">${executor}</th>`)}</tr>
${rows.map(({ label, cells }) => html`<tr><th>${label}</th>${cells.map(cell)}</tr>`)}</table></div>
${paragraphs(cut)}${htmlTable(rddsTable(rdds))}`;
}

function lossesAndEvictions({ past, origin }: ReportData): Html {
  const departed = table(past.departed, [
    left("Executor", (it) => it.executor),
    millis("At", (it) => it.time),
    left("What Happened", (it) => it.why),
  ]);
  const evictions = table(past.evictions, [
    millis("At", (it) => it.time),
    left("Executor", (it) => it.node),
    left("What Happened, Latest First", describeEvent),
  ]);
  const isQuiet = past.recorded && past.departed.length + past.evictions.length === 0;
  const notes = [...onlyIf(isQuiet, "No loss or eviction is on record."), ...past.caveats.map(describeCaveat)];
  const recomputation = origin?.recomputation ?? [];
  return html`${[departed, evictions].map(htmlTable)}${paragraphs(notes)}
${recomputation.length > 0 ? html`<h3>Computed more than once</h3>${htmlTable(recomputationTable(recomputation))}` : ""}`;
}

function hostLosses({ hosts }: ReportData): Output[] {
  if (hosts.survey) return [...showSurvey(hosts.survey, "host"), ...hosts.caveats.map(describeCaveat)];
  return [
    hosts.count === 0 ? "There is no host to lose." : `For each of the ${hosts.count} hosts, run: what-if --each host`,
  ];
}

function fitCurve({ fit }: ReportData): Html {
  if ("kind" in fit) return html`<p>${describeObstacle(fit)}</p>`;
  const verdict = paragraphs(describeFit(fit));
  if (fit.curve.length < 2) return html`${verdict}`;
  const line = (name: string, figure: "recomputedPartitions" | "spilledBlocks") => ({
    name,
    points: fit.curve.map((point) => [point.memory, point[figure]] as const),
  });
  const chart = lineChart({
    title: "Recomputation and spills by unified memory",
    lines: [line("Recomputed partitions", "recomputedPartitions"), line("Spilled blocks", "spilledBlocks")],
    across: sizeAxis("Unified memory of each executor"),
    up: countAxis("Partitions or blocks"),
    mark: fit.guesswork ? undefined : { at: fit.memory, name: "fits" },
    steps: false,
  });
  return html`${chart}${verdict}`;
}
