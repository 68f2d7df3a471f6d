import { type Axis, ticksOf } from "./axis.ts";
import { type Html, html } from "./html.ts";

export interface Line {
  readonly name: string;
  readonly points: readonly (readonly [x: number, y: number])[];
}

export interface Chart {
  readonly title: string;
  readonly lines: readonly Line[];
  readonly across: Axis;
  readonly up: Axis;
  /** A place on the horizontal axis to point out. */
  readonly mark?: { readonly at: number; readonly name: string };
  /** Whether a value holds until the next point. */
  readonly steps: boolean;
}

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [880, 330, 84, 44, 30, 48];

/** Told apart by most colour-blind readers too. Further lines repeat them, dashed. */
const COLORS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"];

export const MOST_LINES = 2 * COLORS.length;

export function lineChart({ title, lines, across, up, mark, steps }: Chart): Html {
  const points = lines.flatMap((line) => line.points);
  const xTicks = ticksOf(across, Math.max(mark?.at ?? 0, ...points.map(([px]) => px)));
  const yTicks = ticksOf(up, Math.max(...points.map(([, py]) => py)));
  const [maxX, maxY] = [Math.max(...xTicks), Math.max(...yTicks)];
  const x = (value: number): string => (LEFT + (value / maxX) * (WIDTH - LEFT - RIGHT)).toFixed(1);
  const y = (value: number): string => (HEIGHT - BOTTOM - (value / maxY) * (HEIGHT - TOP - BOTTOM)).toFixed(1);
  // Each line is thinner than the one under it, so that equal ones all show.
  const width = (index: number): string => (5 - (3.5 * index) / Math.max(1, lines.length - 1)).toFixed(1);
  const stroke = (index: number): Html =>
    html`stroke-width="${width(index)}" stroke="${COLORS[index % COLORS.length] ?? ""}"${index >= COLORS.length ? html` stroke-dasharray="6 3"` : ""}`;
  const segment = (px: number, py: number): string => (steps ? `H${x(px)}V${y(py)}` : `L${x(px)} ${y(py)}`);
  const path = ({ points: of }: Line): string =>
    of.map(([px, py], index) => (index === 0 ? `M${x(px)} ${y(py)}h0` : segment(px, py))).join("");
  return html`<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${title}">
<text y="14">${up.name}</text><text x="${x(maxX / 2)}" y="${HEIGHT - 6}" text-anchor="middle">${across.name}</text>
${yTicks.map((tick) => html`<path class="grid" d="M${LEFT} ${y(tick)}H${WIDTH - RIGHT}"/><text x="${LEFT - 8}" y="${y(tick)}" dy="4" text-anchor="end">${up.label(tick)}</text>`)}
${xTicks.map((tick) => html`<text class="tick" x="${x(tick)}" y="${HEIGHT - BOTTOM + 20}" text-anchor="middle">${across.label(tick)}</text>`)}
${mark ? html`<path class="mark" d="M${x(mark.at)} ${TOP}V${HEIGHT - BOTTOM}"/><text x="${x(mark.at)}" y="${TOP - 4}" text-anchor="middle">${mark.name}</text>` : ""}
${lines.map((line, index) => html`<path class="line" ${stroke(index)} d="${path(line)}"><title>${line.name}</title></path>`)}
</svg><p class="legend">${lines.map((line, index) => html`<span><svg viewBox="0 0 24 8" width="24" aria-hidden="true"><path class="line" ${stroke(index)} d="M0 4H24"/></svg> ${line.name}</span> `)}</p>`;
}
