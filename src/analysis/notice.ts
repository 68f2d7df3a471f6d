import { type Executor, migrationSwitchedOffBy } from "../cluster/executor.ts";
import { KILLED } from "../cluster/exit-codes.ts";
import { Changes, listedAt, realSizeAt } from "../cluster/placement.ts";
import { Alarm } from "../cluster/rpc/alarm.ts";
import { storedMapOutputs } from "../cluster/storage/shuffle-files.ts";
import { isUnsized } from "../cluster/workload.ts";
import { defineCommand, oneOrMore, optional } from "../commands/define/command.ts";
import { Context } from "../commands/define/context.ts";
import * as kind from "../commands/define/kinds.ts";
import { type BlockId, isRdd } from "../protocol/block-id.ts";
import { isShuffleService } from "../protocol/block-manager-id.ts";
import { type Conf, SETTINGS } from "../protocol/settings.ts";
import type { Procedure } from "../support/future.ts";
import { count, some } from "../support/text.ts";
import { formatDuration, formatSize, roundMs } from "../support/units.ts";
import { type Output, sizeText } from "../views/output.ts";
import { type Figure, RECORD_SIZES } from "./evidence.ts";
import { type LossReport, showLosses, UNKNOWN_LOSSES, watchLosses } from "./losses.ts";

/** 1 Gbit/s. */
const ASSUMED_BANDWIDTH = 125_000_000;

/** Enough for a stale list of peers to have been replaced. */
const FRUITLESS_ROUNDS = 4;

export interface Moved {
  movedBlocks: number;
  movedMapOutputs: number;
  movedBytes: Figure;
  /** The setting that is false, so that nothing moves. */
  switchedOffBy?: string;
  /** The setting that is false, so that only cached blocks or only map outputs move. */
  limitedBy?: string;
}

export interface Drained extends Moved, LossReport {
  /** Null, like the losses, if it depends on the size of an imported block that nothing shows. */
  outcome: "drained" | "lost-blocks" | null;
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

/** Whether a block of unknown size is among those that these executors will try to move. */
const movesUnsized = ({ app, cluster }: Context, executors: readonly Executor[]): boolean =>
  app.imported !== null &&
  !migrationSwitchedOffBy(cluster.conf) &&
  executors.some(({ blockManager }) =>
    [...blockManager.state.blocks.read.entries.keys()].some((block) => isUnsized(app, block)),
  );

function moved({ cluster }: Context, executors: readonly Executor[], unsized: boolean): Moved {
  const total = (figure: "movedBlocks" | "movedMapOutputs" | "movedBytes"): number =>
    executors.reduce((sum, { blockManager }) => sum + (blockManager.state.migration?.[figure] ?? 0), 0);
  const switchedOffBy = migrationSwitchedOffBy(cluster.conf);
  return {
    movedBlocks: total("movedBlocks"),
    movedMapOutputs: total("movedMapOutputs"),
    movedBytes: unsized ? null : total("movedBytes"),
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
  const unsized = movesUnsized(context, executors);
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
  const outcome = losses.lostBlocks === 0 && !losses.lostMapOutputs ? "drained" : "lost-blocks";
  const shortestNoticeMs = twin && !unsized ? shortestNotice(twin, ids, bandwidth) : null;
  return {
    outcome: unsized ? null : outcome,
    ...moved(context, executors, unsized),
    ...(unsized ? UNKNOWN_LOSSES : losses),
    elapsedMs: roundMs(network.now - start),
    killed,
    bandwidth,
    bandwidthAssumed,
    shortestNoticeMs,
  };
}

/** One decommissioning on a copy of the cluster, which can be cut short to see what that loses. */
class Rehearsal {
  private readonly context: Context;
  private readonly executors: Executor[];
  private readonly changes: Changes;
  private readonly start: number;

  constructor({ session, call }: Context, ids: readonly string[], bandwidth: number) {
    this.context = new Context(session.fork(), call);
    this.executors = ids.map((id) => this.context.executor(id));
    this.changes = new Changes(this.context.cluster);
    const { network } = this.context.cluster;
    this.start = network.now;
    this.context.driver.env.spawn("decommissioning", begin(this.context, this.executors, bandwidth));
    network.settle();
  }

  /** Runs until no block has `all` its copies, or `any`, on the leavers. Null if progress ends before that. */
  runUntilNoBlockHas(share: "all" | "any"): number | null {
    const { cluster, app } = this.context;
    const { network, journal } = cluster;
    const leaving = new Set(this.executors.map(({ id }) => id));
    const isPending = (block: BlockId): boolean => {
      const copies = listedAt(app, block).filter((at) => realSizeAt(cluster, app, at, block) !== undefined);
      const doomed = copies.filter((at) => !isShuffleService(at) && leaving.has(at.executorId)).length;
      return doomed > 0 && (share === "any" || doomed === copies.length);
    };
    const held = new Set(
      this.executors.flatMap(({ blockManager }) =>
        [...blockManager.state.blocks.read.entries.keys()].filter(isRdd).concat(storedMapOutputs(blockManager)),
      ),
    );
    const pending = new Set([...held].filter(isPending));
    const touched: BlockId[] = [];
    journal.watchers.add((_, block) => held.has(block) && touched.push(block));
    const giveUpAt = new Map<object, number>();
    let fewest = pending.size;
    do {
      // A block that was safe is pending again if what moves evicts its other copy.
      for (const block of touched.splice(0))
        if (isPending(block)) pending.add(block);
        else pending.delete(block);
      if (pending.size < fewest) giveUpAt.clear();
      fewest = Math.min(fewest, pending.size);
    } while (pending.size > 0 && this.executors.some((each) => this.hasHope(each, giveUpAt)) && network.tick(Infinity));
    return pending.size === 0 ? Math.ceil(roundMs(network.now - this.start)) : null;
  }

  losesAt(deadline: number): boolean {
    const { cluster } = this.context;
    cluster.network.advanceTo(this.start + deadline);
    cluster.end(this.executors, KILLED, "was killed at the deadline");
    cluster.network.settle();
    return this.changes.lost().length > 0;
  }

  /** `giveUpAt` has the round of each loop by which something must have moved. */
  private hasHope({ env, blockManager }: Executor, giveUpAt: Map<object, number>): boolean {
    const { migration } = blockManager.state;
    if (!env.alive || env.state.paused) return false;
    if (migration === null) return env.network.now - this.start < env.network.conf.networkTimeoutMs;
    const loops = Object.values(migration.loops).filter(({ stopped }) => !stopped);
    for (const loop of loops) if (!giveUpAt.has(loop)) giveUpAt.set(loop, loop.rounds + FRUITLESS_ROUNDS);
    return migration.senders.some(({ busy }) => busy) || loops.some((loop) => loop.rounds < (giveUpAt.get(loop) ?? 0));
  }
}

/** `before` is a copy of the cluster as it stood before the command. */
function shortestNotice(before: Context, ids: readonly string[], bandwidth: number): number | null {
  const rehearse = (): Rehearsal => new Rehearsal(before, ids, bandwidth);
  const first = rehearse();
  let tooShort = first.runUntilNoBlockHas("all");
  if (tooShort === null || !first.losesAt(tooShort)) return tooShort;
  // Killing the holder of a replica sets off a new copy, which can evict another block. A longer notice may avoid that.
  const whole = rehearse();
  let enough = whole.runUntilNoBlockHas("any");
  if (enough === null || whole.losesAt(enough)) return null;
  while (enough - tooShort > 1) {
    const middle: number = Math.floor((tooShort + enough) / 2);
    if (rehearse().losesAt(middle)) tooShort = middle;
    else enough = middle;
  }
  return enough;
}

/** Spark's own ids are numbers, which alone would read as counts. */
const executorNames = (ids: readonly string[]): string =>
  /^\d/.test(ids[0] ?? "") ? `executor${ids.length > 1 ? "s" : ""} ${some(ids)}` : some(ids);

function showDrained(result: Drained, deadline: number): Output[] {
  const { killed, elapsedMs, bandwidth, bandwidthAssumed, shortestNoticeMs: notice } = result;
  const rate = bandwidthAssumed ? "an assumed 1 Gbit/s; give --bandwidth for your own" : `${formatSize(bandwidth)}/s`;
  if (result.outcome === null)
    return [
      `Whether they would leave in time is unknown, because the log lacks the sizes of some of their blocks. ${RECORD_SIZES}`,
    ];
  const setting = result.switchedOffBy ?? result.limitedBy;
  const never = setting
    ? `No notice would be enough while ${setting} is false.`
    : "No notice would have been enough: something is lost even with no deadline. For the cause: why BLOCK";
  return [
    `Moved ${count(result.movedBlocks, "cached block")} and ${count(result.movedMapOutputs, "map output")} (${sizeText(result.movedBytes)}) at ${rate}.`,
    killed.length > 0
      ? `Killed at the deadline of ${formatDuration(deadline)}: ${executorNames(killed)}.`
      : `Exited after ${formatDuration(elapsedMs)}, within the deadline of ${formatDuration(deadline)}.`,
    ...showLosses(result),
    notice === null
      ? never
      : result.lostMapOutputs === null
        ? `Cached blocks alone need a notice of ${formatDuration(notice)}; map outputs need an unknown time more.`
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
    const unsized = movesUnsized(context, executors);
    yield* begin(context, executors, bandwidth);
    yield* context.cluster.network.idle();
    return moved(context, executors, unsized);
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
