import type { Application, Cluster } from "../cluster/cluster.ts";
import { managerAt, realSizeAt } from "../cluster/placement.ts";
import { maxMem } from "../cluster/storage/block-manager-info.ts";
import { defineCommand } from "../commands/define/command.ts";
import { type BlockId, shuffleDataId } from "../protocol/block-id.ts";
import { locationName } from "../protocol/block-manager-id.ts";
import { compareNatural, count } from "../support/text.ts";
import { formatSize } from "../support/units.ts";
import { left, table } from "../views/output.ts";

export interface Problem {
  problem:
    | "ghost-executor"
    | "unknown-executor"
    | "drifted-memory"
    | "ghost-location"
    | "stranded-block"
    | "missing-replicas";
  executor: string;
  block: string | null;
  detail: string;
}

function* executorProblems(app: Application): Iterable<Problem> {
  const { directory } = app.driver;
  for (const [executor, info] of directory.infos) {
    const state = managerAt(app, info.id)?.state;
    if (state === undefined) {
      yield {
        problem: "ghost-executor",
        executor,
        block: null,
        detail: "the driver lists it, but its process is dead",
      };
      continue;
    }
    let real = maxMem(info);
    for (const { inMemory, tellMaster, size } of state.blocks.read.entries.values())
      if (inMemory && tellMaster) real -= size;
    if (real === info.remainingMem) continue;
    yield {
      problem: "drifted-memory",
      executor,
      block: null,
      detail: `the driver has ${formatSize(info.remainingMem)} remaining, the store ${formatSize(real)}: ${Math.abs(real - info.remainingMem)} bytes apart`,
    };
  }
  for (const [executor, { blockManager }] of app.executors) {
    if (!directory.infoOf(blockManager.state.id))
      yield {
        problem: "unknown-executor",
        executor,
        block: null,
        detail: "it is running, but the driver does not list it",
      };
  }
}

function* ghostLocations(cluster: Cluster, app: Application): Iterable<Problem> {
  const { directory, mapOutputs } = app.driver;
  const detail = "the driver lists a copy that is not there";
  for (const group of directory.locations.groupIds()) {
    for (const [block, locations] of directory.locations.group(group)) {
      for (const at of locations)
        if (realSizeAt(cluster, app, at, block) === undefined)
          yield { problem: "ghost-location", executor: locationName(at), block, detail };
    }
  }
  for (const shuffle of mapOutputs.shuffleIds()) {
    for (const [mapId, { location }] of mapOutputs.outputs(shuffle)) {
      const block = shuffleDataId(shuffle, mapId);
      if (location && realSizeAt(cluster, app, location, block) === undefined)
        yield { problem: "ghost-location", executor: locationName(location), block, detail };
    }
  }
}

function* storeProblems({ driver, executors }: Application): Iterable<Problem> {
  const replicated = new Map<BlockId, { executor: string; wanted: number; found: number }>();
  for (const {
    env,
    blockManager: { state },
  } of [driver, ...executors.values()]) {
    const listed = driver.directory.infoOf(state.id)?.blocks.read;
    for (const { id: block, copies, writing, tellMaster } of state.blocks.read.entries.values()) {
      if (!listed?.has(block) && !writing && tellMaster)
        yield {
          problem: "stranded-block",
          executor: env.node,
          block,
          detail: "the store has it, but the driver does not know",
        };
      if (copies === 1) continue;
      const tally = replicated.get(block) ?? { executor: env.node, wanted: copies, found: 0 };
      tally.found++;
      replicated.set(block, tally);
    }
  }
  for (const [block, { executor, wanted, found }] of replicated) {
    if (
      found >= wanted ||
      driver.directory.locations
        .of(block)
        .filter((at) => managerAt({ driver, executors }, at)?.state.blocks.read.entries.has(block)).length >= wanted
    )
      continue;
    yield {
      problem: "missing-replicas",
      executor,
      block,
      detail: `${count(found, "copy", "copies")} of the ${wanted} that its level asks for`,
    };
  }
}

export const check = defineCommand({
  name: "check",
  summary: "Compare the driver's tables with the real stores.",
  details:
    "It finds ghost locations and executors, stranded blocks, drifted memory and missing replicas. To fail on any: expect problems.count == 0",
  examples: ["check"],
  effect: "view",
  run(_, { cluster, app }) {
    const problems = [...executorProblems(app), ...ghostLocations(cluster, app), ...storeProblems(app)];
    return {
      problems: problems.sort(
        (a, b) => compareNatural(a.block ?? "", b.block ?? "") || compareNatural(a.executor, b.executor),
      ),
    };
  },
  show: ({ problems }) =>
    problems.length === 0
      ? ["The driver's tables agree with the stores."]
      : [
          table(problems, [
            left("Problem", (it) => it.problem),
            left("Executor", (it) => it.executor),
            left("Block", (it) => it.block),
            left("Detail", (it) => it.detail),
          ]),
        ],
});
