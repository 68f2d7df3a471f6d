// Jobs, executors and storage on one axis, and the panel that the script fills with the blocks of a moment.

import type { Report } from "../../analysis/report/report.ts";
import { type Lane, type Timeline, totalsOver } from "../../analysis/report/timeline.ts";
import type { Period } from "../../cluster/chronicle.ts";
import type { RddGraph } from "../../cluster/scheduler/rdd-graph.ts";
import { groupBy } from "../../support/maps.ts";
import { sum } from "../../support/numbers.ts";
import { count } from "../../support/text.ts";
import { onlyIf, shortened } from "../output.ts";
import { countAxis, ticksOf, timeAxis } from "./axis.ts";
import { type Html, html, INFERRED, jsonScript, NOTHING, section } from "./html.ts";
import { box, key, label, mark, plot, point, shape, sideLabel, titled } from "./plot.ts";
import type { SceneGroup } from "./scene.ts";
import { groupsOf, sceneOf } from "./scene-of.ts";
import { storageTrack } from "./storage-track.ts";

const [JOB_ROW, MOST_JOB_ROWS] = [20, 5];
const [LANE, MOST_LANES_HEIGHT, LEAST_NAMED_LANE] = [18, 200, 12];
/** A job's bar has room for its number, on a phone too, from this share of the width. */
const LEAST_NAMED_JOB = 0.06;
/** Between an executor and the one that takes its row, as a share of the width. */
const GAP = 0.002;
const SHADES = 4;

const CROSS = html`<path class="cross halo" d="M-4 -4l8 8M4 -4l-8 8"/><path class="cross" d="M-4 -4l8 8M4 -4l-8 8"/>`;

export function timelineSection(report: Report, graph: RddGraph): Html {
  const { timeline, origin } = report;
  const { lanes, jobs, holdings, end } = timeline;
  if (lanes.length + jobs.length === 0) return NOTHING;
  const groups = groupsOf(timeline, graph);
  const isInferred = origin?.isInferred === true && holdings.length > 0;
  const finder = html`<input id="find" type="search" placeholder="Executor, host or block" aria-label="Find an executor, a host or a block">`;
  const panel = html`<div class="held" id="held" hidden><div class="held-head"><h3>What each executor held${isInferred ? INFERRED : ""}</h3>${finder}</div><div id="holders"></div><button id="more" type="button"></button></div>`;
  const body = html`${end > 0 ? tracks(timeline, groups, isInferred) : ""}${holdings.length > 0 ? panel : ""}${jsonScript("scene", sceneOf(report, groups))}`;
  if (end > 0) return section("timeline", "Timeline", body);
  return holdings.length > 0 ? section("timeline", "Blocks", body) : NOTHING;
}

function tracks(timeline: Timeline, groups: readonly SceneGroup[], isInferred: boolean): Html {
  const { end, commands, moments } = timeline;
  const axis = commands ? countAxis : timeAxis;
  const ticks = ticksOf(axis, end).filter((tick) => tick <= end);
  const labels = ticks.map((tick) => label("middle", tick / end, 15, axis.label(tick)));
  const marks = ticks.map((tick) => `M${point(tick / end, 0)}v4`);
  return html`<div class="tracks" id="tracks">${jobsTrack(timeline)}${executorsTrack(timeline, isInferred)}${storageTrack(timeline, groups, isInferred)}
${plot(commands ? "Commands run" : "Time since the start", 20, [shape("rule", marks)], [...labels, sideLabel(11, commands ? "Command" : "")])}<div id="cursor" hidden></div></div>
<div id="controls" hidden><input id="moment" type="range" min="0" max="${moments.length - 1}" aria-label="Moment">
<div class="readout"><button id="earlier" type="button" aria-label="Earlier change">‹</button><button id="later" type="button" aria-label="Later change">›</button><div><b id="when"></b> <span id="totals"></span><p id="doing"></p></div></div></div>`;
}

/** Each goes in the first row that is free, or else over others in the last. */
function packed(periods: readonly Period[], mostRows = Infinity): { rows: number[]; rowCount: number } {
  const rows = periods.map(() => 0);
  const rowEnds: number[] = [];
  for (const [index, { from, to }] of [...periods.entries()].sort(([, a], [, b]) => a.from - b.from)) {
    const free = rowEnds.findIndex((rowEnd) => rowEnd <= from);
    const row = free >= 0 ? free : Math.min(rowEnds.length, mostRows - 1);
    rowEnds[row] = Math.max(rowEnds[row] ?? 0, to ?? Infinity);
    rows[index] = row;
  }
  return { rows, rowCount: rowEnds.length };
}

function jobsTrack({ jobs, end }: Timeline): Html {
  if (jobs.length === 0) return NOTHING;
  const { rows, rowCount } = packed(jobs, MOST_JOB_ROWS);
  const bars = jobs.map(({ job, from, to, failed }, index) => {
    // Neighbours differ in shade, since there may be no gap between them.
    const kind = failed ? "failed" : index % 2 === 0 ? "job" : "job odd";
    return { job, kind, from: from / end, to: (to ?? end) / end, y: (rows[index] ?? 0) * JOB_ROW };
  });
  const shapes = Array.from(
    groupBy(bars, ({ kind }) => kind),
    ([kind, its]) =>
      shape(
        kind,
        its.map(({ from, to, y }) => box(from, to, y, JOB_ROW - 2)),
      ),
  );
  const numbers = bars
    .filter(({ from, to }) => to - from >= LEAST_NAMED_JOB)
    .map(({ job, from, to, y }) => label("middle on-bar", (from + to) / 2, y + 13, String(job)));
  const failed = jobs.filter((job) => job.failed).length;
  const chart = plot(count(jobs.length, "job"), rowCount * JOB_ROW, shapes, numbers);
  return titled("Jobs", onlyIf(failed > 0, key("failed", `${failed} failed`)), chart);
}

interface LaneLayout {
  readonly height: number;
  readonly thickness: number;
  readonly topOf: (lane: number) => number;
  readonly labels: readonly Html[];
}

/** A few executors have a named row each. Of many, one takes the row of another that has gone, and rows are counted. */
function layOut(lanes: readonly Lane[]): LaneLayout {
  const isNamed = lanes.length * LEAST_NAMED_LANE <= MOST_LANES_HEIGHT;
  const { rows, rowCount } = isNamed ? { rows: [...lanes.keys()], rowCount: lanes.length } : packed(lanes);
  const pitch = Math.min(LANE, MOST_LANES_HEIGHT / rowCount);
  const [height, thickness] = [Math.ceil(rowCount * pitch), pitch > 4 ? pitch - 2 : pitch];
  if (isNamed) {
    const labels = lanes.map(({ executor }, lane) => sideLabel(lane * pitch + thickness / 2, shortened(executor, 7)));
    return { height, thickness, labels, topOf: (lane) => lane * pitch };
  }
  const counts = ticksOf(countAxis, rowCount).filter((tick) => tick > 0 && tick <= rowCount);
  const labels = counts.map((tick) => sideLabel((rowCount - tick) * pitch + thickness / 2, String(tick)));
  return { height, thickness, labels, topOf: (lane) => (rowCount - 1 - (rows[lane] ?? 0)) * pitch };
}

/** An idle executor that the driver let go is no loss, unless blocks went with it. */
const isLoss = ({ ending, lostBlocks }: Lane): boolean => ending === "lost" || lostBlocks > 0;

function executorsTrack(timeline: Timeline, isInferred: boolean): Html {
  const { lanes, end, evictions, moments, totals } = timeline;
  if (lanes.length === 0) return NOTHING;
  const layout = layOut(lanes);
  const { height, thickness, topOf, labels } = layout;
  const lives = lanes.map(({ from, to }, lane) =>
    box(from / end, to === null ? 1 : to / end - GAP, topOf(lane), thickness),
  );
  const evicted = evictions.map(
    ({ moment, lane }) =>
      `M${point((moments[moment] ?? end) / end, Math.floor(topOf(lane)))}v${Math.max(2, Math.round(thickness))}`,
  );
  const losses = lanes.flatMap((lane, index) =>
    isLoss(lane) ? { x: (lane.to ?? end) / end, y: topOf(index) + thickness / 2 } : [],
  );
  // Crosses that would lie on one another are drawn once.
  const crosses = new Map(losses.map(({ x, y }) => [`${Math.round(x * 100)} ${Math.round(y / 8)}`, mark(x, y, CROSS)]));
  const evictionCount = sum(evictions.map((each) => each.count));
  const keys = [
    ...onlyIf(totals.memory.some(Boolean), key("fullness", `memory, empty to full${isInferred ? " (inferred)" : ""}`)),
    ...onlyIf(evictionCount > 0, key("eviction", count(evictionCount, isInferred ? "inferred eviction" : "eviction"))),
    ...onlyIf(losses.length > 0, key("loss", count(losses.length, "loss", "losses"))),
  ];
  const shapes = [
    shape("life", lives),
    ...fullness(timeline, layout),
    ...["halo", "eviction"].map((kind) => shape(kind, [...new Set(evicted)])),
  ];
  return titled(
    "Executors",
    keys,
    plot(count(lanes.length, "executor"), height, shapes, [...labels, ...crosses.values()]),
  );
}

/** Each lane is shaded by the share of its memory that blocks take. */
function fullness({ lanes, holdings, moments, end }: Timeline, { topOf, thickness }: LaneLayout): Html[] {
  const boxes = Array.from({ length: SHADES }, (): string[] => []);
  const x = (moment: number): number => (moments[moment] ?? end) / end;
  const inMemory = holdings.filter(({ onDisk }) => !onDisk);
  for (const [lane, its] of groupBy(inMemory, (holding) => holding.lane)) {
    const capacity = lanes[lane]?.capacity || 1;
    const shades = totalsOver(moments.length, its, ({ bytes }) => bytes).map((used) =>
      Math.min(SHADES, Math.ceil((SHADES * used) / capacity)),
    );
    let since = 0;
    for (const [moment, shade] of shades.entries()) {
      if (shade === shades[moment + 1]) continue;
      boxes[shade - 1]?.push(box(x(since), x(moment + 1), topOf(lane), thickness));
      since = moment + 1;
    }
  }
  return boxes.map((parts, shade) => shape(`full${shade + 1}`, parts));
}
