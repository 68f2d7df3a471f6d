// Blocks in memory and on disk over time, against the executors' capacity.

import { type Timeline, totalsOver } from "../../analysis/report/timeline.ts";
import { groupBy } from "../../support/maps.ts";
import { onlyIf } from "../output.ts";
import { sizeAxis, ticksOf } from "./axis.ts";
import { type Html, html, INFERRED, NOTHING } from "./html.ts";
import { area, gridLines, key, plot, shape, sideLabel, steps, titled } from "./plot.ts";
import type { SceneGroup } from "./scene.ts";
import { OTHER_COLOUR } from "./scene-of.ts";

const [HEIGHT, LOW_HEIGHT] = [150, 72];
const LEAST_TICK_GAP = 24;

/** Below this share of the capacity, blocks are a sliver, and get a second chart on a scale of their own. */
const SLIVER = 0.15;

/** Each stands on those before it, and `tops` includes them. */
interface Layer {
  readonly colour: string;
  readonly name: string;
  readonly tops: readonly number[];
}

function layersOf({ holdings, moments }: Timeline, groups: readonly SceneGroup[]): Layer[] {
  const colourOf = new Map(groups.map(({ rdd, colour }) => [rdd, colour]));
  const byColour = groupBy(
    holdings.filter(({ onDisk }) => !onDisk),
    ({ rdd }) => colourOf.get(rdd),
  );
  const layers: Layer[] = [];
  for (const [colour, name] of new Map(groups.map((group) => [group.colour, group.name]))) {
    const [its, below] = [byColour.get(colour), layers.at(-1)?.tops];
    if (its === undefined) continue;
    const tops = totalsOver(moments.length, its, ({ bytes }) => bytes).map((bytes, at) => bytes + (below?.[at] ?? 0));
    layers.push({ colour, name: colour === OTHER_COLOUR ? "others" : name, tops });
  }
  return layers;
}

export function storageTrack(timeline: Timeline, groups: readonly SceneGroup[], isInferred: boolean): Html {
  const { totals, moments, end } = timeline;
  const [held, capacity] = [Math.max(...totals.memory, ...totals.disk), Math.max(...totals.capacity)];
  if (held === 0) return NOTHING;
  const hasDisk = totals.disk.some(Boolean);
  const layers = layersOf(timeline, groups);
  const xs = moments.map((position) => position / end);
  const chart = (title: string, height: number, most: number): Html => {
    const y = (bytes: number): number => height * (1 - bytes / (1.05 * most));
    const all = ticksOf(sizeAxis, most).filter((tick) => tick <= most);
    const every = Math.ceil((LEAST_TICK_GAP * all.length) / height);
    const ticks = all.flatMap((tick, index) =>
      index % every === 0 ? { at: y(tick), label: sizeAxis.label(tick) } : [],
    );
    const shapes = [
      gridLines(ticks),
      ...layers.map(({ colour, tops }) => shape(colour, [area(xs, tops.map(y), height)])).reverse(),
      ...onlyIf(most >= capacity, shape("capacity", [steps(xs, totals.capacity.map(y))])),
      ...onlyIf(hasDisk, shape("disk", [steps(xs, totals.disk.map(y))])),
    ];
    return plot(
      title,
      height,
      shapes,
      ticks.map((tick) => sideLabel(tick.at, tick.label)),
    );
  };
  const heading = html`Storage${isInferred ? INFERRED : ""}`;
  const title = "Blocks in memory and on disk, against the executors' unified memory";
  const capacityKey = key("capacity", "unified memory");
  const keys = [...layers.map(({ colour, name }) => key(colour, name)), ...onlyIf(hasDisk, key("disk", "on disk"))];
  if (held >= SLIVER * capacity)
    return titled(heading, [capacityKey, ...keys], chart(title, HEIGHT, Math.max(held, capacity)));
  const closeUp = titled("Magnified", keys, chart("The same blocks, on a scale of their own", LOW_HEIGHT, held));
  return html`${titled(heading, [capacityKey], chart(title, LOW_HEIGHT, capacity))}${closeUp}`;
}
