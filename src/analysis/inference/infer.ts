// Runs the passes over a log's status, and puts together what they found.

import { DEFAULT_APP } from "../../cluster/cluster.ts";
import type { ClusterImage } from "../../cluster/cluster-image.ts";
import type { Findings, ImportCaveat } from "../../cluster/provenance.ts";
import { type BlockId, ownerOf, partitionOf } from "../../protocol/block-id.ts";
import { settingsOf } from "../../protocol/environment.ts";
import { brief, type Rdd } from "../../protocol/lineage.ts";
import type { RddOrigin } from "../../protocol/place.ts";
import { type Conf, readConf } from "../../protocol/settings.ts";
import { AppStatus, type StatusState } from "../../status/app-status.ts";
import type { Instant } from "../../status/instant.ts";
import { sum } from "../../support/numbers.ts";
import { plainSection } from "../../support/snapshot.ts";
import { originsOfRdds } from "../places.ts";
import { findConditions } from "./conditions.ts";
import { estimateSizes } from "./estimates.ts";
import { ExecutionMemory } from "./execution-memory.ts";
import { shufflesReadAfter } from "./later-reads.ts";
import { bareShape, inferLineage, type Lineage, type LoggedRdd } from "./lineage.ts";
import { leftGracefully, milestonesOf } from "./milestones.ts";
import { instantOf, type Moment } from "./moment.ts";
import { findOverheads, type Overheads } from "./overheads.ts";
import { type Blocks, type PlacementInput, PlacementPass } from "./placement.ts";
import { computedAfter, traceReads } from "./reads.ts";
import { findRecomputation } from "./recomputation.ts";
import { atIntervals, bytesForCluster, bytesForPartitions, type CheckRoom } from "./room.ts";
import { workloadOf } from "./steps.ts";
import { TaskCosts } from "./task-costs.ts";
import { TaskTimes } from "./task-times.ts";
import { missingTasks, outputsAfter, traceTasks } from "./tasks.ts";

const MOST_ADVICE = 20;

/** What the passes have found, each from those before it. */
export interface Inferred extends PlacementInput {
  readonly conf: Conf;
  readonly lineage: Lineage;
  readonly costs: TaskCosts;
  readonly overheads: Overheads;
  readonly times: TaskTimes;
}

/** The application as it stood at a moment. This uses up the status, which is cut there. */
export function inferImage(
  status: AppStatus,
  moment: Moment,
  caveats: readonly ImportCaveat[],
  checkRoom: CheckRoom,
): ClusterImage {
  const { environment, state } = status;
  const settings = settingsOf(environment, state.sparkVersion);
  const conf = readConf(settings);
  const milestones = milestonesOf(status);
  const onStep = atIntervals(checkRoom);
  const lineage = inferLineage(milestones, onStep);
  checkRoom(bytesForPartitions(lineage));
  const tasks = traceTasks(status, milestones, lineage, conf);
  const reads = traceReads(status, milestones, lineage, tasks, conf, onStep);
  const estimates = estimateSizes(lineage, reads);
  const memory = new ExecutionMemory(status, tasks.works, conf);
  const costs = new TaskCosts(tasks, memory);
  const overheads = findOverheads(status, conf);
  const times = new TaskTimes(tasks, reads, overheads);
  const inferred = {
    status,
    settings,
    conf,
    milestones,
    lineage,
    tasks,
    reads,
    estimates,
    memory,
    costs,
    overheads,
    times,
    onStep,
  };
  const workload = workloadOf(inferred);

  const { at, blocks, pass } = placeBlocks(inferred, moment);
  checkRoom(bytesForCluster(blocks.executors));
  const unsized = unsizedAmong(
    blocks.executors.flatMap((executor) => [...executor.blocks.keys()]),
    inferred,
  );
  const provenance = {
    source: "log" as const,
    run: {
      app: state.application?.id ?? DEFAULT_APP,
      name: state.application?.name ?? "",
      sparkVersion: state.sparkVersion,
      durationMs: state.latest.timeMs,
      finished: state.ended !== null,
    },
    blockUpdatesLogged: status.blocks.hasUpdates,
    caveats: [...caveats, ...caveatsOf(inferred, blocks, unsized)],
    findings: findingsOf(inferred, pass, blocks, workload.length),
  };
  const origins = originsOfRdds(status);
  const outputs = outputsAfter(at.seq, tasks, conf);
  const history = {
    shufflesReadLater: shufflesReadAfter(at, status, lineage, { executors: blocks.executors, outputs }),
    status: statusAt(at, inferred),
    shuffles: lineage.shuffles.map(({ id, parent }) => {
      const { sizes, executionBytes } = costs.ofShuffle(id);
      return {
        id,
        parent,
        sizes: brief(sizes),
        timesMs: brief(times.ofShuffle(id)),
        executionBytes: brief(executionBytes),
      };
    }),
    outputs,
    computed: computedAfter(at.seq, milestones, reads),
    evictions: blocks.evictions,
    unsized,
    workload,
  };
  return {
    environment,
    timeMs: at.timeMs,
    executors: blocks.executors,
    rdds: rddsAt(at, inferred, origins),
    history,
    provenance,
  };
}

function placeBlocks(inferred: Inferred, moment: Moment): { at: Instant; blocks: Blocks; pass: PlacementPass } {
  const pass = new PlacementPass(inferred);
  const at = instantOf(moment.kind === "peak" ? { kind: "end" } : moment, inferred.status, inferred.milestones);
  const blocks = pass.blocksAfter(at.seq);
  pass.finish();
  if (moment.kind !== "peak" || pass.peak.bytes === 0) return { at, blocks, pass };
  // The peak is known only at the end.
  const { seq, timeMs } = pass.peak;
  return { at: { seq, timeMs }, blocks: new PlacementPass(inferred).blocksAfter(seq), pass };
}

function unsizedAmong(blocks: readonly BlockId[], { status, lineage, reads }: Inferred): Set<BlockId> {
  if (status.blocks.hasUpdates) return new Set();
  const lacksSize = (block: BlockId): boolean => {
    const rdd = lineage.rdds.get(ownerOf(block));
    return rdd === undefined || Number.isNaN(reads.book.size({ rdd, partition: partitionOf(block) }));
  };
  return new Set(blocks.filter(lacksSize));
}

function* caveatsOf(
  { status, lineage, reads, tasks }: Inferred,
  { evictionCount }: Blocks,
  unsized: ReadonlySet<BlockId>,
): Iterable<ImportCaveat> {
  const { hasUpdates } = status.blocks;
  if (!hasUpdates && reads.cached.size > 0) yield { kind: "inferred" };
  if (unsized.size > 0) yield { kind: "unsized-blocks", count: unsized.size };
  const missing = sum([...missingTasks(status, lineage).values()]);
  if (missing > 0) yield { kind: "missing-tasks", count: missing };
  if (reads.unclearTasks > 0) yield { kind: "unclear-tasks", count: reads.unclearTasks };
  if (evictionCount > 0) yield { kind: "evictions", count: evictionCount };
  if (!hasUpdates && tasks.outputs.length > 0 && status.executors.all().some(leftGracefully))
    yield { kind: "migrated-outputs" };
}

function findingsOf(
  inferred: Inferred,
  { peak, chronicler: { chronicle } }: PlacementPass,
  { cachedBytes }: Blocks,
  steps: number,
): Findings {
  const { status, milestones, lineage, tasks, reads, times } = inferred;
  const cached = Array.from(reads.cached.values(), (rdd) => ({
    id: rdd.id,
    sizes: times.computedPartitions(rdd.id).map((partition) => reads.book.size({ rdd, partition })),
  }));
  const allSizes = cached.flatMap(({ sizes }) => sizes);
  const unsizedPartitions = allSizes.filter(Number.isNaN).length;
  const isPeakKnown = status.blocks.hasUpdates || unsizedPartitions === 0 || peak.bytes > 0;
  const { causes, neverCached } = findRecomputation(status, milestones, lineage, tasks, reads);
  const nameOf = (id: number): string => (lineage.rdds.get(id) as LoggedRdd).name;
  const recomputed = sum(reads.uses.map(({ computedBefore }) => computedBefore.length));
  const lacksTasks = [...missingTasks(status, lineage).keys()].some(({ top }) => top.caches);
  const isComplete = !lacksTasks && (recomputed > 0 || reads.unclearTasks === 0);
  return {
    tasks: status.tasks.columns.endSeq.filter((seq) => seq !== null).length,
    executionMemoryLogged: tasks.works.some(({ peakExecutionMemory }) => peakExecutionMemory !== null),
    peak: isPeakKnown ? { bytes: peak.bytes, timeMs: peak.timeMs } : null,
    cachedBytes,
    chronicle: plainSection({ ...chronicle, unsized: [...unsizedAmong(chronicle.stays.block, inferred)] }),
    cachedPartitions: allSizes.length,
    unsizedPartitions,
    recomputation: causes,
    recomputedPartitions: isComplete ? recomputed : null,
    conditions: plainSection(findConditions(inferred, steps, isComplete)),
    cachedNeverRead: cached
      .filter(({ id }) => !reads.read.has(id))
      .slice(0, MOST_ADVICE)
      .map(({ id, sizes }) => ({ rdd: id, name: nameOf(id), size: sizes.some(Number.isNaN) ? null : sum(sizes) })),
    computedRepeatedly: neverCached
      .slice(0, MOST_ADVICE)
      .map(({ rdd: { id, partitions }, tasks: repeats, taskTimeMs }) => ({
        rdd: id,
        name: nameOf(id),
        times: 1 + Math.ceil(repeats / partitions),
        taskTimeMs,
      })),
  };
}

/** The status up to a moment, with what the log itself does not say of its jobs. */
function statusAt(at: Instant, { status, reads }: Inferred): StatusState {
  for (const { work, computedBefore } of reads.uses)
    if (work.seq <= at.seq && computedBefore.length > 0)
      status.jobs.addRecomputed(work.stage.data.jobId, computedBefore.length);
  return status.cutAfter(at);
}

/** Every RDD of the log, since a replay needs them all. Those of later jobs have no parents and no level yet. */
function rddsAt(
  { seq }: Instant,
  { lineage, estimates, costs, times }: Inferred,
  origins: ReadonlyMap<number, RddOrigin>,
): Rdd[] {
  const shapes = new Map(lineage.reshapes.filter((each) => each.seq <= seq).map(({ shape }) => [shape.id, shape]));
  return Array.from(lineage.rdds.values(), ({ id, name, partitions }) => {
    const { sizes = [], diskSizes = null, records = [] } = estimates.get(id) ?? {};
    const { executionBytes } = costs.ofRdd(id);
    const { timesMs, actionTimesMs } = times.ofRdd(id);
    const { level, parents, dependency, shuffles, checkpoint } = shapes.get(id) ?? bareShape(id);
    return {
      id,
      level,
      parents,
      dependency,
      shuffles,
      checkpoint,
      name,
      origin: origins.get(id),
      partitions,
      sizes: brief(sizes),
      diskSizes: diskSizes && brief(diskSizes),
      records: brief(records),
      timesMs: brief(timesMs),
      actionTimesMs: brief(actionTimesMs),
      executionBytes: brief(executionBytes),
      broadcasts: [],
      failing: null,
    };
  });
}
