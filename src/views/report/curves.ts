// Run time and cost by executors, and recomputation by memory.

import type { Case } from "../../analysis/replay/case.ts";
import type { MemoryCurve, Scaling } from "../../analysis/report/curves.ts";
import type { Report } from "../../analysis/report/report.ts";
import { count } from "../../support/text.ts";
import { formatSize } from "../../support/units.ts";
import { left, onlyIf, right, table } from "../output.ts";
import { describeFidelity, roughFigure, roughTime } from "../replay.ts";
import { describeSizing } from "../sizing.ts";
import { type Axis, countAxis, figureAxis, sizeAxis, ticksOf, timeAxis } from "./axis.ts";
import { type Html, html, htmlTable, NOTHING, paragraphs, section } from "./html.ts";
import { gridLines, key, label, mark, plot, point, shape, sideLabel, type Tick, titled } from "./plot.ts";

const [HEIGHT, TOP, FLOOR] = [190, 24, 168];
/** The share of the width that is left free at each end. */
const INSET = 0.05;

const HERE = html`<circle class="here" r="6"/>`;

type Point = readonly [x: number, y: number];

interface Curve {
  readonly title: string;
  /** What is along the bottom. That scale is logarithmic, since the choices are to halve and to double. */
  readonly across: string;
  readonly ticks: readonly Tick[];
  readonly up: Axis;
  readonly lines: readonly { readonly name: string; readonly colour: string; readonly points: readonly Point[] }[];
  /** Without a y, only a line marks the place. */
  readonly here: readonly [x: number, y?: number];
}

function curve({ title, across, ticks, up, lines, here: [hereX, hereY] }: Curve): Html {
  const points = lines.flatMap((line) => line.points);
  const xs = [hereX, ...points.map(([x]) => x)];
  const [least, most] = [Math.min(...xs), Math.max(...xs)];
  const rungs = ticksOf(up, Math.max(hereY ?? 0, ...points.map(([, y]) => y)));
  const x = (value: number): number => INSET + ((1 - 2 * INSET) * Math.log(value / least)) / Math.log(most / least);
  const y = (value: number): number => FLOOR - ((FLOOR - TOP) * value) / (rungs.at(-1) as number);
  const grid = rungs.map((rung) => ({ at: y(rung), label: up.label(rung) }));
  const shapes = lines.map((line) =>
    shape(
      `line ${line.colour}`,
      line.points.map(([px, py], index) => `${index === 0 ? "M" : "L"}${point(x(px), y(py))}`),
    ),
  );
  const dots = lines.flatMap((line) =>
    line.points.map(([px, py]) => mark(x(px), y(py), html`<circle class="dot ${line.colour}" r="3"/>`)),
  );
  const side = x(hereX) > 0.8 ? "end" : x(hereX) < 0.2 ? "start" : "middle";
  const marks = [
    ...grid.map((rung) => sideLabel(rung.at, rung.label)),
    ...ticks.map((tick) => label("middle", x(tick.at), FLOOR + 18, tick.label)),
    ...dots,
    label(`you ${side}`, x(hereX), 11, "you are here"),
    hereY === undefined ? NOTHING : mark(x(hereX), y(hereY), HERE),
  ];
  const pointer = shape("pointer", [`M${point(x(hereX), 16)}V${FLOOR}`]);
  const keys = lines.length > 1 ? lines.map(({ colour, name }) => key(colour, name)) : [];
  const chart = plot(`${title}, by ${across}`, HEIGHT, [gridLines(grid), pointer, ...shapes], marks);
  return html`<figure>${titled(title, keys, chart)}<figcaption>${across}</figcaption></figure>`;
}

export function scalingSection({ scaling, advice }: Report): Html {
  if (scaling === null) return NOTHING;
  const { here, cases } = scaling;
  const isPriced = here.cost !== null;
  const costOf = (each: Case): number => each.cost ?? each.coreHours ?? 0;
  const by = (title: string, up: Axis, figure: (each: Case) => number): Html =>
    curve({
      title,
      across: `executors of ${count(here.cores, "core")}`,
      ticks: cases.map(({ executors }) => ({ at: executors, label: String(executors) })),
      up,
      lines: [{ name: title, colour: "c1", points: cases.map((each) => [each.executors, figure(each)]) }],
      here: [here.executors, figure(here)],
    });
  const charts = [
    by("Run time", timeAxis, (each) => each.durationMs ?? 0),
    by(isPriced ? "Cost" : "Cost in core-hours", figureAxis, costOf),
  ];
  const notes = [
    ...onlyIf(!cases.includes(here), "The lines are for fixed numbers of executors; the run had dynamic allocation."),
    ...(advice.fidelity ? describeFidelity(advice.fidelity) : []),
    ...onlyIf(
      advice.fidelity !== null && isFarFrom(advice.coreHours, here.coreHours),
      `It gives ${roughFigure(here.coreHours)} core-hours, where the log shows ${roughFigure(advice.coreHours)}.`,
    ),
  ];
  return section(
    "scaling",
    html`With other executors ${PREDICTED}`,
    html`<div class="figures">${charts}</div>${htmlTable(casesTable(scaling))}${paragraphs(notes, "note")}`,
  );
}

/** Beyond this share, the reader must be told why two figures on the page differ. */
const CLOSE_SHARE = 0.1;

const isFarFrom = (logged: number, modelled: number | null): boolean =>
  modelled !== null && Math.abs(modelled - logged) > CLOSE_SHARE * logged;

const PREDICTED = html`<span class="badge">predicted</span>`;

function casesTable({ here, cases }: Scaling) {
  const isDynamic = !cases.includes(here);
  const nameOfHere = isDynamic ? `up to ${here.executors} (here)` : `${here.executors} (here)`;
  return table(isDynamic ? [here, ...cases] : cases, [
    left("Executors", (it) => (it === here ? nameOfHere : it.executors)),
    right("Run Time", (it) => roughTime(it.durationMs)),
    right("Core-Hours", (it) => roughFigure(it.coreHours)),
    right("Cost", (it) => (it.cost === null ? null : roughFigure(it.cost))),
    right("Recomputed", (it) => it.recomputedPartitions),
  ]);
}

export function memorySection({ memory }: Report): Html {
  if (memory === null) return NOTHING;
  const chart = memoryChart(memory);
  const words = paragraphs(memory.fit ? describeSizing(memory.fit) : []);
  if (chart === NOTHING && words.length === 0) return NOTHING;
  return section(
    "memory",
    html`With other memory ${PREDICTED}`,
    chart === NOTHING ? html`${words}` : html`<div class="figures">${chart}<div>${words}</div></div>`,
  );
}

function memoryChart({ points, current }: MemoryCurve): Html {
  const lines = (
    [
      ["recomputedPartitions", "recomputed", "c1"],
      ["spilledBlocks", "sent to disk", "c2"],
    ] as const
  )
    .map(([figure, name, colour]) => ({ name, colour, points: points.map((it): Point => [it.memory, it[figure]]) }))
    .filter((line) => line.points.some(([, y]) => y > 0));
  if (lines.length === 0 || points.length < 2) return NOTHING;
  const sizes = [current, ...points.map((it) => it.memory)];
  return curve({
    title: lines.length > 1 ? "Cached partitions" : `Cached partitions ${lines[0]?.name}`,
    across: `unified memory of each executor, now ${formatSize(current)}`,
    ticks: doublings(Math.min(...sizes), Math.max(...sizes)).map((at) => ({ at, label: sizeAxis.label(at) })),
    up: countAxis,
    lines,
    here: [current, lines[0]?.points.find(([x]) => x === current)?.[1]],
  });
}

const MOST_DOUBLINGS = 4;

/** A few powers of two within a range. */
function doublings(least: number, most: number): number[] {
  const [low, high] = [Math.ceil(Math.log2(least)), Math.floor(Math.log2(most))];
  const every = Math.max(1, Math.ceil((high - low + 1) / MOST_DOUBLINGS));
  return Array.from({ length: Math.floor((high - low) / every) + 1 }, (_, index) => 2 ** (low + index * every));
}
