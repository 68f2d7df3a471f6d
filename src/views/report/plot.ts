// Charts as SVG that takes any width. Shapes stretch, and text and marks keep their size, so a page needs no script to
// be read on a phone or on paper. An x is a share of the width, and a y is in pixels.

import { type Html, html } from "./html.ts";

const UNITS = 1000;

const rounded = (value: number): number => Math.round(value * 100) / 100;

const percent = (x: number): string => `${rounded(100 * x)}%`;

export interface Tick {
  readonly at: number;
  readonly label: string;
}

export const plot = (title: string, height: number, shapes: readonly Html[], marks: readonly Html[]): Html =>
  html`<svg class="plot" height="${height}" role="img" aria-label="${title}"><svg viewBox="0 0 ${UNITS} ${height}" preserveAspectRatio="none">${shapes}</svg>${marks}</svg>`;

/** For `shapes`, as are the three that make its `parts`. */
export const shape = (kind: string, parts: readonly string[]): Html =>
  parts.length > 0 ? html`<path class="${kind}" d="${parts.join("")}"/>` : html``;

export const point = (x: number, y: number): string => `${rounded(x * UNITS)} ${rounded(y)}`;

/** Never too narrow to see. */
export const box = (from: number, to: number, y: number, height: number): string =>
  `M${point(from, y)}H${rounded(Math.max(to * UNITS, from * UNITS + 1))}v${rounded(height)}H${rounded(from * UNITS)}z`;

/** Each value holds until the next. */
export function steps(xs: readonly number[], ys: readonly number[]): string {
  const changes = ys.flatMap((y, index) =>
    index > 0 && y !== ys[index - 1] ? `H${rounded((xs[index] ?? 0) * UNITS)}V${rounded(y)}` : [],
  );
  return `M${point(0, ys[0] ?? 0)}${changes.join("")}H${UNITS}`;
}

export const area = (xs: readonly number[], ys: readonly number[], floor: number): string =>
  `${steps(xs, ys)}V${floor}H0z`;

export const label = (kind: string, x: number, y: number, text: string): Html =>
  html`<text class="${kind}" x="${percent(x)}" y="${rounded(y)}">${text}</text>`;

/** `drawing` is in pixels around the place. */
export const mark = (x: number, y: number, drawing: Html): Html =>
  html`<svg x="${percent(x)}" y="${rounded(y)}">${drawing}</svg>`;

export const sideLabel = (y: number, text: string): Html =>
  html`<text class="side" x="-8" y="${rounded(y + 4)}">${text}</text>`;

export const gridLines = (ticks: readonly Tick[]): Html =>
  shape(
    "grid",
    ticks.map(({ at }) => `M${point(0, at)}H${UNITS}`),
  );

export const key = (kind: string, name: string): Html => html`<span class="key"><i class="${kind}"></i>${name}</span>`;

export const titled = (title: Html | string, keys: readonly Html[], chart: Html): Html =>
  html`<div class="track-head"><h3>${title}</h3>${keys}</div>${chart}`;
