// An RDD's lineage, from the RDD down to its sources.
import type { Lineage, LineageRdd, LineageStage } from "../analysis/lineage.ts";
import { describeLevel, levelName } from "../protocol/storage-level.ts";
import { groupBy } from "../support/maps.ts";
import { count, printable, some } from "../support/text.ts";
import { drawLanes, type Gutter } from "./lanes.ts";
import { rddName } from "./names.ts";
import { onlyIf, shortened } from "./output.ts";

const COLUMNS = 80;

const MOST_LANES = 6;

const MOST_RDDS = 40;

export const lineageResult = ({ rdds, stages, brokenCheckpoints }: Lineage) => ({
  rdds: rdds.map(({ definition, shuffled, cachedPartitions }) => ({
    rdd: definition.id,
    name: rddName(definition),
    partitions: definition.partitions,
    parents: definition.parents,
    shuffled,
    level: definition.level === null ? null : describeLevel(definition.level),
    cachedPartitions,
    checkpointed: definition.checkpoint === "cut",
  })),
  stages,
  brokenCheckpoints,
});

export function showLineage({ rdds, stages, brokenCheckpoints }: Lineage, all: boolean): string[] {
  const shown = all ? rdds : rdds.slice(0, MOST_RDDS);
  const nodes = shown.map((rdd) => ({
    id: rdd.definition.id,
    mark: markOf(rdd),
    parents: [...rdd.definition.parents, ...rdd.shuffled],
  }));
  const gutters =
    drawLanes(nodes, MOST_LANES) ?? nodes.map(({ mark }): Gutter => ({ above: "", node: mark, bend: undefined }));
  const width = gutters.reduce((most, { above, node }) => Math.max(most, above.length, node.length), 0) + 1;
  const headings = groupBy(stages, ({ rdd }) => rdd);
  const lines = shown.flatMap((rdd, index) => {
    const { above, node, bend } = gutters[index] as Gutter;
    return [
      ...(headings.get(rdd.definition.id) ?? []).map((stage) => above.padEnd(width) + describeStage(stage)),
      `${node.padEnd(width)}  ${describeNode(rdd, COLUMNS - width - 2)}`,
      ...(bend === undefined ? [] : [bend]),
    ];
  });
  const older = rdds.length - shown.length;
  return [
    ...lines.map((line) => shortened(line, COLUMNS)),
    ...onlyIf(older > 0, `… and ${count(older, "older RDD")}; --all draws them.`),
    `● cached  ◐ partly  ○ not. A job now would run ${stages.filter(({ next }) => next === "runs").length} of ${count(stages.length, "stage")}.`,
    ...brokenCheckpoints.map((id) => `It fails if it needs a lost block of RDD ${id}, a local checkpoint.`),
  ];
}

function markOf({ cachedPartitions, definition }: LineageRdd): string {
  if (cachedPartitions === 0) return "○";
  return cachedPartitions < definition.partitions ? "◐" : "●";
}

const NEXT = { runs: "would run", skipped: "skipped", "not-needed": "not needed" };

function describeStage({ shuffle, partitions, outputs, next, lastStage }: LineageStage): string {
  const ran = lastStage === null ? "" : ` (last: stage ${lastStage})`;
  if (shuffle === null) return `ResultStage${ran}: ${count(partitions, "task")}`;
  return `ShuffleMapStage${ran}: shuffle ${shuffle}, ${outputs}/${partitions} outputs, ${NEXT[next]}`;
}

/** The name takes the room that the facts leave. */
function describeNode({ definition, shuffled, cachedPartitions }: LineageRdd, room: number): string {
  const { id, level, partitions, parents, checkpoint } = definition;
  const ids = (list: readonly number[]): string => some(list.map(String), 3);
  const inputs = [
    ...onlyIf(parents.length > 0, ids(parents)),
    ...onlyIf(shuffled.length > 0, `shuffled ${ids(shuffled)}`),
  ];
  const isStored = level !== null || cachedPartitions > 0;
  const facts = [
    isStored ? `${cachedPartitions}/${partitions} cached` : count(partitions, "partition"),
    ...(level === null ? [] : [levelName(level)]),
    ...onlyIf(checkpoint === "cut", "checkpointed"),
  ];
  const tail = `${facts.join(", ")}${inputs.length > 0 ? `  ← ${inputs.join("; ")}` : ""}`;
  const name = rddName(definition);
  const label = name === null ? `RDD ${id}` : `RDD ${id} ${printable(name).replace(/\s+/g, " ")}`;
  return `${shortened(label, Math.max(room - tail.length - 2, `RDD ${id} …`.length))}  ${tail}`;
}
