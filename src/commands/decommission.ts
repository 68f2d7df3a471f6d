import { Changes, listedAt, realSizeAt } from "../cluster/changes.ts";
import { KILLED } from "../cluster/exit-codes.ts";
import { type Executor, migrationSwitchedOffBy } from "../cluster/executor.ts";
import { Alarm } from "../cluster/rpc/alarm.ts";
import { storedMapOutputs } from "../cluster/storage/shuffle-files.ts";
import { type BlockId, isRdd } from "../protocol/block-id.ts";
import { isShuffleService } from "../protocol/block-manager-id.ts";
import type { Procedure } from "../protocol/future.ts";
import { type Conf, SETTINGS } from "../protocol/settings.ts";
import { count, some } from "../protocol/text.ts";
import { formatDuration, formatSize, roundMs } from "../protocol/units.ts";
import { defineCommand, type Output, oneOrMore, optional } from "./command.ts";
import { Context } from "./context.ts";
import * as kind from "./kinds.ts";
import { type LossReport, showLosses, watchLosses } from "./losses.ts";

/** 1 Gbit/s. */
const ASSUMED_BANDWIDTH = 125_000_000;

/** Enough for a stale list of peers to have been replaced. */
const FRUITLESS_ROUNDS = 4;

export interface Moved {
  movedBlocks: number;
  movedMapOutputs: number;
  movedBytes: number;
  /** The setting that is false, so that nothing moves. */
  switchedOffBy?: string;
  /** The setting that is false, so that only cached blocks or only map outputs move. */
  limitedBy?: string;
}

export interface Drained extends Moved, LossReport {
  outcome: "drained" | "lost-blocks";
  elapsedMs: number;
  /** Those that were still running at the deadline. */
  killed: string[];
  bandwidth: number;
  bandwidthAssumed: boolean;
  /** Null if no notice would have been enough. */
  shortestNoticeMs: number | null;
}

function* begin({ driver }: Context, executors: readonly Executor[], bandwidth: number | undefined): Procedure<void> {
  for (const { env } of executors) env.state.bandwidth = bandwidth ?? env.state.bandwidth;
  yield* driver.env.run("decommissioning executors", () => driver.backend.decommission(executors.map(({ id }) => id)));
}

function migrationLimitedBy({ migrateRddBlocks, migrateShuffleBlocks }: Conf): string | undefined {
  if (migrateRddBlocks === migrateShuffleBlocks) return undefined;
  return (migrateRddBlocks ? SETTINGS.migrateShuffleBlocks : SETTINGS.migrateRddBlocks).key;
}

function moved({ cluster }: Context, executors: readonly Executor[]): Moved {
  const total = (figure: "movedBlocks" | "movedMapOutputs" | "movedBytes"): number =>
    executors.reduce((sum, { blockManager }) => sum + (blockManager.state.migration?.[figure] ?? 0), 0);
  const switchedOffBy = migrationSwitchedOffBy(cluster.conf);
  return {
    movedBlocks: total("movedBlocks"),
    movedMapOutputs: total("movedMapOutputs"),
    movedBytes: total("movedBytes"),
    switchedOffBy,
    limitedBy: switchedOffBy ? undefined : migrationLimitedBy(cluster.conf),
  };
}

function* drain(
  context: Context,
  ids: readonly string[],
  deadline: number,
  given: number | undefined,
): Procedure<Drained> {
  const { cluster, session, call } = context;
  const { network } = cluster;
  const executors = ids.map((id) => context.executor(id));
  const bandwidth = given ?? (executors[0]?.env.bandwidth || ASSUMED_BANDWIDTH);
  const bandwidthAssumed = given === undefined && executors[0]?.env.bandwidth === 0;
  const twin = session.replaying && !call.options.noWait ? undefined : new Context(session.fork(), call);
  const start = network.now;
  const running = (): Executor[] => executors.filter(({ env }) => env.alive);
  let killed: string[] = [];
  const losses = yield* watchLosses(cluster, function* () {
    const end = new Alarm(network, undefined, deadline);
    let left = executors.length;
    for (const { env } of executors) env.exited.whenDone({ wake: () => --left === 0 && end.resolve() });
    yield* begin(context, executors, bandwidth);
    yield* end;
    yield* network.idle();
    killed = running().map(({ id }) => id);
    cluster.end(running(), KILLED, "was killed at the deadline");
  });
  const outcome = losses.lostBlocks + losses.lostMapOutputs === 0 ? "drained" : "lost-blocks";
  const shortestNoticeMs = twin ? shortestNotice(twin, ids, bandwidth) : null;
  return {
    outcome,
    ...moved(context, executors),
    ...losses,
    elapsedMs: roundMs(network.now - start),
    killed,
    bandwidth,
    bandwidthAssumed,
    shortestNoticeMs,
  };
}

/** Decommissions on a copy with no deadline, until everything at risk has a copy elsewhere or progress has ended. */
function shortestNotice(context: Context, ids: readonly string[], bandwidth: number): number | null {
  const { cluster, app } = context;
  const { network, journal } = cluster;
  const executors = ids.map((id) => context.executor(id));
  const leaving = new Set(ids);
  const copies = (block: BlockId) =>
    listedAt(app, block).filter((at) => realSizeAt(cluster, app, at, block) !== undefined);
  const isSafe = (block: BlockId): boolean =>
    copies(block).some((at) => isShuffleService(at) || !leaving.has(at.executorId));
  const held = executors.flatMap(({ blockManager }) =>
    [...blockManager.state.blocks.read.entries.keys()].filter(isRdd).concat(storedMapOutputs(blockManager)),
  );
  const atRisk = new Set(held.filter((block) => copies(block).length > 0 && !isSafe(block)));
  if (atRisk.size === 0) return 0;
  if (migrationSwitchedOffBy(cluster.conf)) return null;

  const changes = new Changes(cluster);
  const touched: BlockId[] = [];
  journal.watchers.add((_, block) => touched.push(block));
  const start = network.now;
  context.driver.env.spawn("decommissioning", begin(context, executors, bandwidth));
  network.settle();
  const giveUpAt = new Map<object, number>();
  const hasHope = (executor: Executor): boolean => {
    const { migration } = executor.blockManager.state;
    if (!executor.env.alive || executor.env.state.paused) return false;
    if (migration === null) return network.now - start < cluster.conf.networkTimeoutMs;
    const loops = Object.values(migration.loops).filter(({ stopped }) => !stopped);
    for (const loop of loops) if (!giveUpAt.has(loop)) giveUpAt.set(loop, loop.rounds + FRUITLESS_ROUNDS);
    return migration.senders.some(({ busy }) => busy) || loops.some((loop) => loop.rounds < (giveUpAt.get(loop) ?? 0));
  };
  do {
    for (const block of touched.splice(0))
      if (atRisk.has(block) && isSafe(block) && atRisk.delete(block)) giveUpAt.clear();
  } while (atRisk.size > 0 && executors.some(hasHope) && network.tick(Infinity));
  // What moved may have evicted something else.
  return atRisk.size === 0 && changes.lost().length === 0 ? Math.ceil(roundMs(network.now - start)) : null;
}

function showDrained(result: Drained, deadline: number): Output[] {
  const { killed, elapsedMs, bandwidth, bandwidthAssumed, shortestNoticeMs: notice } = result;
  const rate = bandwidthAssumed ? "an assumed 1 Gbit/s; give --bandwidth for your own" : `${formatSize(bandwidth)}/s`;
  const setting = result.switchedOffBy ?? result.limitedBy;
  const never = setting
    ? `No notice would be enough while ${setting} is false.`
    : "No notice would have been enough: something is lost even with no deadline. For the cause: why BLOCK";
  return [
    `Moved ${count(result.movedBlocks, "cached block")} and ${count(result.movedMapOutputs, "map output")} (${formatSize(result.movedBytes)}) at ${rate}.`,
    killed.length > 0
      ? `Killed at the deadline of ${formatDuration(deadline)}: ${some(killed)}.`
      : `Exited after ${formatDuration(elapsedMs)}, within the deadline of ${formatDuration(deadline)}.`,
    ...showLosses(result),
    notice === null
      ? never
      : notice === 0
        ? "No notice was needed."
        : `The shortest notice that loses nothing is ${formatDuration(notice)}.`,
  ];
}

export const decommission = defineCommand({
  name: "decommission",
  summary: "Have executors move their blocks to peers and leave.",
  details: "Without --deadline it runs the first round of migration, and they stay up until time passes.",
  args: { ids: oneOrMore(kind.executor, "Executor ids") },
  flags: {
    deadline: optional(kind.duration, "Run until they exit, and kill them after this long, as a spot notice does"),
    bandwidth: optional(kind.positiveSize, "Bytes a second for each of them; with --deadline and none set, 1 Gbit/s"),
  },
  examples: ["decommission e1", "decommission e1 --deadline 2m --bandwidth 200m"],
  effect: "change",
  *run({ ids, deadline, bandwidth }, context): Procedure<Moved | Drained> {
    const distinct = [...new Set(ids)];
    if (deadline !== undefined) return yield* drain(context, distinct, deadline, bandwidth);
    const executors = distinct.map((id) => context.executor(id));
    yield* begin(context, executors, bandwidth);
    yield* context.cluster.network.idle();
    return moved(context, executors);
  },
  show(result, { deadline = 0 }) {
    const { switchedOffBy, limitedBy, movedBlocks, movedMapOutputs } = result;
    const staying = limitedBy === SETTINGS.migrateRddBlocks.key ? "Cached blocks" : "Map outputs";
    const switches = switchedOffBy
      ? [`Nothing moves, because ${switchedOffBy} is false.`]
      : limitedBy
        ? [`${staying} do not move, because ${limitedBy} is false.`]
        : [];
    if ("outcome" in result) return [...switches, ...showDrained(result, deadline)];
    if (switchedOffBy) return switches;
    return [
      ...switches,
      `Moved ${count(movedBlocks, "cached block")} and ${count(movedMapOutputs, "map output")} so far. Anything left, and the exit, need time to pass: advance 1m`,
    ];
  },
});
