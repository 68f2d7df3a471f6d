import { type Html, html } from "./html.ts";

export interface Line {
  readonly name: string;
  readonly points: readonly (readonly [x: number, y: number])[];
}

export interface Chart {
  readonly title: string;
  readonly lines: readonly Line[];
  readonly xLabel: (x: number) => string;
  readonly yLabel: (y: number) => string;
  /** Whether a value holds until the next point. */
  readonly steps: boolean;
}

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [880, 300, 84, 44, 14, 30];
const TICKS = [0, 0.25, 0.5, 0.75, 1];

/** Told apart by most colour-blind readers too. Further lines repeat them, dashed. */
const COLORS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"];

export const MOST_LINES = 2 * COLORS.length;

export function lineChart({ title, lines, xLabel, yLabel, steps }: Chart): Html {
  const points = lines.flatMap((line) => line.points);
  // A multiple of four puts whole numbers on the ticks.
  const [maxX, maxY] = [0, 1].map(
    (axis) => Math.ceil(Math.max(1, ...points.map((point) => point[axis] ?? 0)) / 4) * 4,
  ) as [number, number];
  const x = (value: number): string => (LEFT + (value / maxX) * (WIDTH - LEFT - RIGHT)).toFixed(1);
  const y = (value: number): string => (HEIGHT - BOTTOM - (value / maxY) * (HEIGHT - TOP - BOTTOM)).toFixed(1);
  const stroke = (index: number): Html =>
    html`stroke="${COLORS[index % COLORS.length] ?? ""}"${index >= COLORS.length ? html` stroke-dasharray="6 3"` : ""}`;
  const path = ({ points: of }: Line): string =>
    of
      .map(([px, py], index) =>
        index === 0 ? `M${x(px)} ${y(py)}h0` : steps ? `H${x(px)}V${y(py)}` : `L${x(px)} ${y(py)}`,
      )
      .join("");
  return html`<svg viewBox="0 0 ${WIDTH} ${HEIGHT}" role="img" aria-label="${title}">
${TICKS.map((share) => html`<path class="grid" d="M${LEFT} ${y(share * maxY)}H${WIDTH - RIGHT}"/><text x="${LEFT - 8}" y="${y(share * maxY)}" dy="4" text-anchor="end">${yLabel(share * maxY)}</text><text x="${x(share * maxX)}" y="${HEIGHT - 8}" text-anchor="middle">${xLabel(share * maxX)}</text>`)}
${lines.map((line, index) => html`<path class="line" ${stroke(index)} d="${path(line)}"><title>${line.name}</title></path>`)}
</svg><p class="legend">${lines.map((line, index) => html`<span><svg viewBox="0 0 24 8" width="24" aria-hidden="true"><path class="line" ${stroke(index)} d="M0 4H24"/></svg> ${line.name}</span> `)}</p>`;
}
