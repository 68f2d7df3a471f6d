// Where the driver's tables and the real stores disagree.

import { type Application, Cluster } from "../cluster/cluster.ts";
import { managerAt, realSizeAt } from "../cluster/placement.ts";
import { maxMem } from "../cluster/storage/block-manager-info.ts";
import { type BlockId, shuffleDataId } from "../protocol/block-id.ts";
import { locationName } from "../protocol/block-manager-id.ts";
import { getOrInsert } from "../support/maps.ts";
import { compareNatural } from "../support/text.ts";

export type Problem = { executor: string; block: string | null } & (
  | { problem: "ghost-executor" | "unknown-executor" | "ghost-location" | "stranded-block" }
  | { problem: "drifted-memory"; believedRemaining: number; realRemaining: number }
  | { problem: "missing-replicas"; found: number; wanted: number }
);

export function findProblems(cluster: Cluster, app: Application): Problem[] {
  const problems = [
    ...executorProblems(app),
    ...ghostLocations(cluster, app),
    ...strandedBlocks(app),
    ...missingReplicas(app),
  ];
  return problems.sort((a, b) => compareBlocks(a.block, b.block) || compareNatural(a.executor, b.executor));
}

/** The problems of whole executors come first. */
function compareBlocks(a: string | null, b: string | null): number {
  if (a === null || b === null) return Number(a !== null) - Number(b !== null);
  return compareNatural(a, b);
}

function* executorProblems(app: Application): Iterable<Problem> {
  const { directory } = app.driver;
  for (const [executor, info] of directory.infos) {
    const state = managerAt(app, info.id)?.state;
    if (state === undefined) {
      yield { problem: "ghost-executor", executor, block: null };
      continue;
    }
    let realRemaining = maxMem(info);
    for (const { inMemory, tellMaster, size } of state.blocks.read.entries.values())
      if (inMemory && tellMaster) realRemaining -= size;
    if (realRemaining !== info.remainingMem)
      yield { problem: "drifted-memory", executor, block: null, believedRemaining: info.remainingMem, realRemaining };
  }
  for (const [executor, { blockManager }] of app.executors)
    if (!directory.infoOf(blockManager.state.id)) yield { problem: "unknown-executor", executor, block: null };
}

function* ghostLocations(cluster: Cluster, app: Application): Iterable<Problem> {
  const { directory, mapOutputs } = app.driver;

  for (const group of directory.locations.groupIds()) {
    for (const [block, locations] of directory.locations.group(group)) {
      for (const at of locations)
        if (realSizeAt(cluster, app, at, block) === undefined)
          yield { problem: "ghost-location", executor: locationName(at), block };
    }
  }
  for (const shuffle of mapOutputs.shuffleIds()) {
    for (const [mapId, { location }] of mapOutputs.outputs(shuffle)) {
      const block = shuffleDataId(shuffle, mapId);
      if (location && realSizeAt(cluster, app, location, block) === undefined)
        yield { problem: "ghost-location", executor: locationName(location), block };
    }
  }
}

function* strandedBlocks({ driver, executors }: Application): Iterable<Problem> {
  for (const { env, blockManager } of [driver, ...executors.values()]) {
    const listed = driver.directory.infoOf(blockManager.state.id)?.blocks.read;
    for (const { id: block, writing, tellMaster } of blockManager.state.blocks.read.entries.values())
      if (tellMaster && !writing && !listed?.has(block)) yield { problem: "stranded-block", executor: env.node, block };
  }
}

function* missingReplicas(app: Application): Iterable<Problem> {
  const tallies = new Map<BlockId, { executor: string; wanted: number; found: number }>();
  for (const { env, blockManager } of [app.driver, ...app.executors.values()])
    for (const { id, copies } of blockManager.state.blocks.read.entries.values())
      if (copies !== 1) getOrInsert(tallies, id, () => ({ executor: env.node, wanted: copies, found: 0 })).found++;
  // A copy that was put at a level with no replicas counts too.
  const listedCopies = (block: BlockId): number =>
    app.driver.directory.locations.of(block).filter((at) => managerAt(app, at)?.state.blocks.read.entries.has(block))
      .length;
  for (const [block, { executor, wanted, found }] of tallies)
    if (found < wanted && listedCopies(block) < wanted)
      yield { problem: "missing-replicas", executor, block, found, wanted };
}
