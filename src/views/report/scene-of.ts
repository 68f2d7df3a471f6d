// A timeline in the words and shapes that the page's script shows.

import type { Report } from "../../analysis/report/report.ts";
import type { Lane, Timeline } from "../../analysis/report/timeline.ts";
import type { RddGraph } from "../../cluster/scheduler/rdd-graph.ts";
import { DRIVER } from "../../protocol/block-manager-id.ts";
import { groupBy } from "../../support/maps.ts";
import { sum } from "../../support/numbers.ts";
import { count, some } from "../../support/text.ts";
import { formatDuration } from "../../support/units.ts";
import { describePlace, rddName } from "../names.ts";
import { shortened } from "../output.ts";
import type { Scene, SceneGroup } from "./scene.ts";

const COLOURS = ["c1", "c2", "c3", "c4", "c5"];
export const OTHER_COLOUR = "c0";

/** The largest first. Only the first few have colours of their own. */
export function groupsOf({ holdings }: Timeline, graph: RddGraph): SceneGroup[] {
  const sizes = Array.from(
    groupBy(holdings, ({ rdd }) => rdd),
    ([rdd, its]) => ({ rdd, weight: rdd === null ? -1 : sum(its.map((it) => it.bytes * (it.after - it.first))) }),
  );
  return sizes
    .sort((a, b) => b.weight - a.weight)
    .map(({ rdd }, rank) => {
      if (rdd === null) return { rdd, name: "Other blocks", colour: OTHER_COLOUR };
      const known = graph.rdds.get(rdd);
      const name = known && rddName(known);
      return { rdd, name: `RDD ${rdd}${name ? ` ${shortened(name, 40)}` : ""}`, colour: COLOURS[rank] ?? OTHER_COLOUR };
    });
}

export function sceneOf({ timeline, jobs, origin }: Report, groups: readonly SceneGroup[]): Scene {
  const isInferred = origin?.isInferred ?? false;
  const groupOf = new Map(groups.map(({ rdd }, group) => [rdd, group]));
  const places = new Map(jobs.map(({ job, place }) => [job, describePlace(place)]));
  return {
    ...momentsOf(timeline),
    opensAt: timeline.commands ? timeline.moments.length - 1 : timeline.peak,
    isInferred,
    executors: timeline.lanes.map(({ executor, host, capacity, first, after }) => ({
      name: executor === DRIVER ? "Driver" : `Executor ${executor}`,
      host,
      capacity,
      first,
      after,
    })),
    groups,
    holdings: timeline.holdings.map(({ first, after, lane, rdd, onDisk, bytes, isSized, blocks }) => [
      first,
      after,
      lane,
      groupOf.get(rdd) as number,
      onDisk,
      isSized ? bytes : null,
      blocks,
    ]),
    jobs: timeline.jobs.map(({ job, first, after }) => {
      const place = places.get(job);
      return [first, Math.max(after, first + 1), `job ${job}${place ? ` (${shortened(place, 80)})` : ""}`];
    }),
    events: eventsOf(timeline, isInferred),
  };
}

function momentsOf({ moments, end, commands }: Timeline): Pick<Scene, "moments" | "commands"> {
  const lines = new Map<number, string>();
  const named = moments.map((position) => {
    const share = end > 0 ? position / end : 0;
    if (commands === null) return { share, name: `At ${formatDuration(position)}` };
    const number = Math.ceil(position);
    const command = commands[number - 1];
    if (command === undefined) return { share, name: "At the start" };
    lines.set(number, shortened(command.line, 120));
    const name =
      number === position ? `After command ${number}, at ${formatDuration(command.endMs)}` : `During command ${number}`;
    return { share, name, command: lines.size - 1 };
  });
  return { moments: named, commands: [...lines.values()] };
}

const executorsNamed = (lanes: readonly (Lane | undefined)[]): string =>
  `${lanes.length > 1 ? "executors" : "executor"} ${some(
    lanes.map((lane) => lane?.executor ?? ""),
    4,
  )}`;

function eventsOf({ lanes, evictions, jobs }: Timeline, isInferred: boolean): Scene["events"] {
  const events: [number, string][] = [];
  const gone = lanes.filter(({ ending }) => ending !== null);
  for (const together of groupBy(gone, ({ after, ending }) => `${after} ${ending}`).values()) {
    const { after, ending } = together[0] as Lane;
    const blocks = sum(together.map(({ lostBlocks }) => lostBlocks));
    const held =
      blocks > 0 ? `, with the last copy of ${count(blocks, "block")}${isInferred ? " (inferred)" : ""}` : "";
    events.push([after, `${executorsNamed(together)} ${ending}${held}`]);
  }
  for (const [moment, together] of groupBy(evictions, (each) => each.moment)) {
    const evicted = count(sum(together.map((each) => each.count)), isInferred ? "inferred eviction" : "eviction");
    events.push([moment, `${evicted} on ${executorsNamed(together.map(({ lane }) => lanes[lane]))}`]);
  }
  for (const { job, failed, after } of jobs) if (failed) events.push([after, `job ${job} failed`]);
  return events;
}
