import { belowPeakNote, type Figure, RECORD_SIZES, statusOf, total } from "../../analysis/evidence.ts";
import { showSurvey, survey } from "../../analysis/survey.ts";
import type { Application } from "../../cluster/cluster.ts";
import type { Happening } from "../../cluster/happenings.ts";
import type { StorageSample } from "../../cluster/workload.ts";
import type { Context } from "../../commands/define/context.ts";
import { advice, recomputationTable } from "../../commands/import.ts";
import { describeFit, findFit } from "../../commands/replay.ts";
import { executorRows, rddRows, rddsTable } from "../../commands/views.ts";
import { SIGNATURE } from "../../io/files.ts";
import { isRdd, ownerOf } from "../../protocol/block-id.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import { BlockctlError } from "../../support/errors.ts";
import { compareNatural, count } from "../../support/text.ts";
import { formatDuration } from "../../support/units.ts";
import { rddLabel } from "../jobs.ts";
import { left, right, sizeText, table } from "../output.ts";
import { executorsTable } from "../storage.ts";
import { describeEvent } from "../story.ts";
import { countAxis, sizeAxis, timeAxis } from "./axis.ts";
import { lineChart, MOST_LINES } from "./chart.ts";
import { Html, html, htmlTable, paragraphs } from "./html.ts";

const MOST_MAP_ROWS = 40;
const MOST_MAP_COLUMNS = 40;
const MOST_SURVEYED_HOSTS = 50;
const MOST_SAMPLES = 200;

const STYLE = new Html(`
:root { color-scheme: light dark; --rule: #8884; --faint: #777; }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere; }
h1 { font-size: 1.6rem; margin-bottom: 0; } h2 { font-size: 1.2rem; margin-top: 2.5rem; border-bottom: 1px solid var(--rule); } h3 { font-size: 1rem; }
.scroll { overflow-x: auto; margin: 1rem 0; } table { border-collapse: collapse; font-variant-numeric: tabular-nums; overflow-wrap: normal; }
th, td { padding: .25rem .7rem; text-align: left; border-bottom: 1px solid var(--rule); } .n { text-align: right; white-space: nowrap; }
.note { color: var(--faint); } .legend span { margin-right: 1rem; white-space: nowrap; }
svg text { font-size: 12px; fill: currentColor; } .grid { stroke: var(--rule); } .mark { stroke: currentColor; stroke-dasharray: 2 3; } .line { fill: none; stroke-linecap: round; }
`);

/** An import has the log's own samples. A scripted cluster is built again, and sampled after its commands. */
function storageOverTime({ app, session, cluster }: Context): Html {
  const now = {
    timeMs: cluster.network.now,
    used: new Map(
      executorRows(app).map((row) => [row.executor, row.maxMemory - (row.remainingMemory ?? row.maxMemory)]),
    ),
  };
  let samples: StorageSample[] = app.imported?.storage?.read ?? [now];
  if (app.imported === null) {
    samples = [];
    session.retrace(MOST_SAMPLES, (past, commands) => {
      const executors = [...(past.apps.get(app.name)?.executors.values() ?? [])];
      samples.push({
        timeMs: commands,
        used: new Map(
          executors.map(({ id, state: { blockManager } }) => [
            id,
            blockManager.onHeap.storageUsed + blockManager.offHeap.storageUsed,
          ]),
        ),
      });
    });
  }
  const peaks = new Map<string, number>();
  for (const { used } of samples) for (const [id, bytes] of used) peaks.set(id, Math.max(bytes, peaks.get(id) ?? 0));
  if (peaks.size > 1) peaks.delete(DRIVER);
  if (samples.length < 2 || peaks.size === 0) return html`<p>There is no history to draw.</p>`;
  const shown = [...peaks]
    .sort(([, a], [, b]) => b - a)
    .slice(0, MOST_LINES)
    .map(([id]) => id)
    .sort(compareNatural);
  const lines = shown.map((id) => ({
    name: id === DRIVER ? id : `executor ${id}`,
    points: samples.flatMap(({ timeMs, used }, index) => {
      // An executor's last figure holds until the sample that finds it gone.
      const bytes = used.get(id) ?? samples[index - 1]?.used.get(id);
      return bytes === undefined ? [] : [[timeMs, bytes] as const];
    }),
  }));
  const { imported } = app;
  const chart = lineChart({
    title: "Storage memory in use",
    lines,
    across: imported ? timeAxis("Time since the application started") : countAxis("Commands run"),
    up: sizeAxis("Storage memory in use"),
    mark: imported && now.timeMs < imported.durationMs ? { at: now.timeMs, name: "this report" } : undefined,
    steps: true,
  });
  const notes = [
    ...(peaks.size > shown.length ? [`The ${shown.length} fullest of ${peaks.size} executors.`] : []),
    ...(imported?.cachedPartitions && !imported.blockUpdatesLogged ? ["These lines are inferred from tasks."] : []),
    ...(imported?.unsizedPartitions && !imported.blockUpdatesLogged
      ? ["Blocks of unknown size count as their RDD's mean, or as empty."]
      : []),
  ];
  return html`${chart}${paragraphs(notes)}`;
}

function blockMap({ app }: Context): Html {
  const cells = new Map<number, Map<string, Figure[]>>();
  for (const [executor, { blocks }] of app.driver.directory.infos) {
    for (const [block, status] of blocks.read) {
      if (!isRdd(block)) continue;
      const { memory, disk } = statusOf(app, block, status);
      const row = cells.get(ownerOf(block)) ?? new Map<string, Figure[]>();
      if (!row.get(executor)?.push(total([memory, disk])))
        cells.set(ownerOf(block), row.set(executor, [total([memory, disk])]));
    }
  }
  if (cells.size === 0) return html`<p>No RDD is cached.</p>`;
  const allExecutors = [...new Set([...cells.values()].flatMap((row) => [...row.keys()]))].sort(compareNatural);
  const [rdds, executors] = [
    [...cells.keys()].sort((a, b) => a - b).slice(0, MOST_MAP_ROWS),
    allExecutors.slice(0, MOST_MAP_COLUMNS),
  ];
  const most = Math.max(
    1,
    ...rdds.flatMap((rdd) => executors.map((executor) => total(cells.get(rdd)?.get(executor) ?? []) ?? 0)),
  );
  const cell = (sizes: readonly Figure[] | undefined): Html =>
    sizes
      ? html`<td class="n" style="background: rgb(0 114 178 / ${(0.08 + (0.45 * (total(sizes) ?? 0)) / most).toFixed(2)})">${sizeText(total(sizes))}<br><small>${count(sizes.length, "block")}</small></td>`
      : html`<td></td>`;
  const cut =
    rdds.length < cells.size || executors.length < allExecutors.length
      ? [
          `The first ${rdds.length} of ${cells.size} RDDs, on the first ${executors.length} of ${allExecutors.length} executors.`,
        ]
      : [];
  return html`<div class="scroll"><table><tr><th>RDD \\ Executor</th>${executors.map((executor) => html`<th class="n">${executor}</th>`)}</tr>
${rdds.map((rdd) => html`<tr><th>${rddLabel(app.driver.graph, rdd)}</th>${executors.map((executor) => cell(cells.get(rdd)?.get(executor)))}</tr>`)}</table></div>
${paragraphs(cut)}${htmlTable(rddsTable(rddRows(app)))}`;
}

/** An import's own events name a block only when the log shows its eviction. */
const isEviction = ({ type, block }: Happening): boolean =>
  ["evicted", "refused", "spilled"].includes(type) || (type === "imported" && block !== undefined);

/** What the source of a cluster cannot show, so that an empty table is not read as good news. */
function unrecorded({ imported }: Application): string[] {
  if (imported?.source === "rest") return ["The REST API does not show what has been lost or evicted."];
  if (!imported?.cachedPartitions) return [];
  return imported.blockUpdatesLogged
    ? ["A log does not show the blocks that were refused for want of memory."]
    : [`The log does not show evictions. ${RECORD_SIZES}`];
}

function lossesAndEvictions(context: Context): Html {
  const { app, cluster } = context;
  const departed = table(
    [...app.departed],
    [
      left("Executor", ([id]) => id),
      right("At", ([, it]) => formatDuration(it.time)),
      left("What Happened", ([, it]) => it.why),
    ],
  );
  const dropped = cluster.journal.since(0).filter(({ app: of, what }) => of === app.name && isEviction(what));
  const evictions = table(dropped.toReversed(), [
    right("At", (it) => formatDuration(it.time)),
    left("Executor", (it) => it.what.node),
    left("What Happened, Latest First", describeEvent),
  ]);
  const recomputation = recomputationTable(app.imported?.recomputation ?? []);
  const hosts = new Set(Array.from(app.executors.values(), ({ env }) => env.host)).size;
  const surveyed =
    hosts === 0
      ? ["There is no host to lose."]
      : hosts > MOST_SURVEYED_HOSTS
        ? [`For each of the ${hosts} hosts, run: what-if --each host`]
        : showSurvey(survey(context, "host"), "host");
  const isQuiet = departed.rows.length + evictions.rows.length === 0 && app.imported?.source !== "rest";
  return html`${[departed, evictions].map(htmlTable)}${paragraphs([...(isQuiet ? ["No loss or eviction is on record."] : []), ...unrecorded(app)])}
${recomputation.rows.length > 0 ? html`<h3>Computed more than once</h3>${htmlTable(recomputation)}` : ""}
<h3>If a host were lost now</h3>${surveyed.map((output) => (typeof output === "string" ? paragraphs([output]) : htmlTable(output)))}`;
}

function fitCurve(context: Context): Html {
  try {
    const fit = findFit(context, {});
    const line = (name: string, figure: "recomputedPartitions" | "spilledBlocks") => ({
      name,
      points: fit.curve.map((point) => [point.memory, point[figure]] as const),
    });
    const lines = [line("Recomputed partitions", "recomputedPartitions"), line("Spilled blocks", "spilledBlocks")];
    const chart =
      fit.curve.length > 1
        ? lineChart({
            title: "Recomputation and spills by unified memory",
            lines,
            across: sizeAxis("Unified memory of each executor"),
            up: countAxis("Partitions or blocks"),
            mark: fit.memory === null ? undefined : { at: fit.memory, name: "fits" },
            steps: false,
          })
        : "";
    return html`${chart}${paragraphs(describeFit(fit))}`;
  } catch (error) {
    if (error instanceof BlockctlError) return html`<p>${error.message}</p>`;
    throw error;
  }
}

/** One page that needs nothing else, and whose policy lets nothing in it run or load. */
export function reportPage(context: Context): string {
  const { app, cluster } = context;
  const { imported } = app;
  const title = imported?.name || app.name;
  const about = imported
    ? `${imported.app} on Spark ${imported.sparkVersion ?? "of an unknown version"}`
    : "An emulated cluster";
  return html`<!doctype html>
<!-- ${SIGNATURE} report. -->
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>${title}: storage report</title><style>${STYLE}</style></head><body>
<h1>${title}</h1><p class="note">${about}, at ${formatDuration(cluster.network.now)}, with ${count(app.executors.size, "executor")}.</p>
${paragraphs(imported ? [...imported.notes, ...belowPeakNote(imported), ...advice(imported)] : [])}
<h2>Storage per executor over time</h2>${storageOverTime(context)}${htmlTable(executorsTable(executorRows(app)))}
<h2>Blocks by RDD and executor</h2>${blockMap(context)}
<h2>Losses and evictions</h2>${lossesAndEvictions(context)}
<h2>How much memory the cache needs</h2>${fitCurve(context)}
</body></html>
`.markup;
}
