import { type ClusterEvent, PUT } from "../cluster/happenings.ts";
import { listedAt, readableSize } from "../cluster/placement.ts";
import { type Lease, leaseOf } from "../cluster/scheduler/lease.ts";
import { dataFileOf } from "../cluster/storage/shuffle-files.ts";
import { isUnsized } from "../cluster/workload.ts";
import { defineCommand, type Kind, required } from "../commands/define/command.ts";
import type { Context } from "../commands/define/context.ts";
import * as kind from "../commands/define/kinds.ts";
import { names } from "../commands/queries.ts";
import { type BlockId, isBlockId, isRdd, isShuffle, ownerOf } from "../protocol/block-id.ts";
import { DRIVER } from "../protocol/block-manager-id.ts";
import { executorTimeoutOf } from "../protocol/settings.ts";
import { BlockctlError } from "../support/errors.ts";
import { count, some } from "../support/text.ts";
import { formatDuration, formatSize } from "../support/units.ts";
import { eventRow } from "../views/story.ts";
import { ALLOCATION_NOTE } from "./evidence.ts";

const SHOWN_EVENTS = 30;

const subject: Kind<string> = {
  placeholder: "BLOCK|EXECUTOR",
  parse: (text) => (/^(rdd|broadcast|shuffle)_/.test(text) ? kind.block.parse(text) : kind.executor.parse(text)),
  *complete(cluster, typed) {
    yield* kind.executor.complete?.(cluster) ?? [];
    yield* kind.block.complete(cluster, typed);
  },
};

/** The events that name the block, and those that took it away along with others. */
function storyOf(block: BlockId, events: readonly ClusterEvent[]): ClusterEvent[] {
  const holders = new Set<string>();
  const stored = new Set<string>();
  return events.filter(({ what }) => {
    if (what.type === "SparkListenerBlockUpdated") {
      // Most reports only echo a store; one that does not is all there is to tell.
      if (what.block !== block || stored.has(what.node)) return false;
      holders.add(what.node);
      return true;
    }
    if (what.block === block) {
      stored.add(what.node);
      const dropped = what.type === "removed" || what.type === "migrated" || (what.type === "evicted" && !what.toDisk);
      if (dropped) holders.delete(what.node);
      else if (what.type === "stored" || what.type === "map-output") holders.add(what.node);
      return true;
    }
    if (what.type === "SparkListenerUnpersistRDD")
      return (
        isRdd(block) &&
        holders.size > 0 &&
        what.text.startsWith(`cleared RDD ${ownerOf(block)} `) &&
        (holders.clear(), true)
      );
    if (what.type === "exited") return holders.delete(what.node);
    return (
      (what.type === "expired" || what.type === "SparkListenerBlockManagerRemoved" || what.type === "reregistered") &&
      holders.has(what.node)
    );
  });
}

function whyBlock({ cluster, app }: Context, id: BlockId, events: readonly ClusterEvent[]) {
  const block = isShuffle(id) ? dataFileOf(id) : id;
  const at = names(listedAt(app, block));
  const history = storyOf(block, events);
  // Looking in every store would decode them all, so only the holders that something points to are asked.
  const candidates = new Set([...at, ...history.map(({ what }) => what.node)]);
  const copies = [...candidates].flatMap((executor) => {
    const info = (
      executor === DRIVER ? app.driver : app.executors.get(executor)
    )?.blockManager.state.blocks.read.entries.get(block);
    return info
      ? [
          {
            executor,
            where: info.inMemory ? "memory" : "disk",
            size: isUnsized(app, block) ? null : info.inMemory ? info.size : info.diskSize,
            origin: info.origin,
            moves: info.moves,
          },
        ]
      : [];
  });
  const readable = readableSize(cluster, app, block) !== undefined;
  const moves = isShuffle(block)
    ? history.filter(({ what }) => what.type === "migrated").length
    : Math.max(0, ...copies.map((copy) => copy.moves));
  const summary = [
    readable
      ? `${block} is readable at ${some(at)}.`
      : at.length > 0
        ? `${block} is listed at ${some(at)}, but is not there.`
        : `The driver knows of no copy of ${block}.`,
    ...copies.map(
      ({ executor, where, size, origin }) =>
        `  ${executor} has it ${where === "disk" ? "on" : "in"} ${where} (${size === null ? "size unknown" : formatSize(size)}): ${origin === PUT ? "put there" : origin}`,
    ),
    ...(moves > 0 ? [`Decommissioning has moved it ${count(moves, "time")}.`] : []),
  ];
  return { block: block as string, readable, at, copies, moves, summary, history };
}

function currentLease({ app, cluster }: Context, id: string): Lease | undefined {
  const { driver } = app;
  const executor = driver.backend.executors.get(id);
  const allocates = driver.allocation || (app.imported && cluster.conf.dynamicAllocation);
  return allocates && executor && driver.backend.isActive(id) ? leaseOf(driver, id, executor) : undefined;
}

function describeLease(context: Context, id: string): string[] {
  const { app, cluster } = context;
  const lease = currentLease(context, id);
  if (app.driver.backend.executors.get(id)?.pendingToRemove)
    return [
      `The driver has asked for it to be killed${app.driver.client ? "" : "; with no master, nobody acts on that"}.`,
    ];
  if (lease === undefined)
    return app.driver.client && !app.driver.allocation
      ? ["Dynamic allocation is off, so it stays for as long as its application."]
      : [];
  const { reason, setting, until } = lease;
  if (setting === null) return [`Dynamic allocation keeps it, because ${reason}.`];
  if (until === Infinity) return [`Dynamic allocation never releases it, because ${reason}, and ${setting} is unset.`];
  if (app.imported)
    return [
      `Unless it gets a task, it times out by ${formatDuration(until)}: ${reason} (${setting}).`,
      ALLOCATION_NOTE,
    ];
  if (until <= cluster.network.now)
    return ["It has timed out, but dynamic allocation still wants this many executors."];
  return [`Dynamic allocation releases it at ${formatDuration(until)}: ${reason} (${setting}).`];
}

function whyExecutor(context: Context, id: string, events: readonly ClusterEvent[]) {
  const { app, cluster } = context;
  const gone = app.departed.get(id);
  const listed = app.driver.directory.infos.has(id);
  const summary: string[] = [];
  if (gone)
    summary.push(
      `${id} is not running: at ${formatDuration(gone.time)} it ${gone.why.replace(/\.$/, "")}.`,
      ...(listed ? ["The driver still lists its block manager."] : []),
    );
  else if (id === DRIVER) summary.push("The driver runs for as long as its application.");
  else {
    const { env, state } = context.executor(id);
    const lastSeenMs = app.driver.backend.executors.get(id)?.lastSeenMs ?? null;
    const timeoutMs = executorTimeoutOf(cluster.conf);
    summary.push(
      `${id} is ${env.state.paused ? "paused" : "running"} on ${env.host}${listed ? "" : ", but the driver does not list its block manager"}.`,
    );
    if (lastSeenMs === null) summary.push("The driver has removed it.");
    else
      summary.push(
        `The driver last heard from it at ${formatDuration(lastSeenMs)}, and expires it at the first check after ${formatDuration(lastSeenMs + timeoutMs)} unless it hears again.`,
      );
    const loops = Object.entries(state.blockManager.migration?.loops ?? {}).filter(
      ([, loop]) => !loop.stopped && (loop.blocksLeft || !loop.current),
    );
    if (state.decommissioningSince !== null) {
      const waiting =
        loops.length > 0
          ? `stays until a round finds no ${loops.map(([name]) => name).join(" or ")} left to move`
          : "exits at its next check";
      summary.push(`It has been decommissioning since ${formatDuration(state.decommissioningSince)}, and ${waiting}.`);
    }
    summary.push(...describeLease(context, id));
    const waits = env.fibers.map(({ name, awaited }) => `It is ${name}, and waits for ${awaited}`);
    for (const wait of [...new Set(waits)].slice(0, 5)) {
      const times = waits.filter((each) => each === wait).length;
      summary.push(`${wait}${times > 1 ? ` (${times} at once)` : ""}.`);
    }
  }
  const lease = currentLease(context, id);
  const history = events.filter(({ what }) => what.node === id && what.type !== "SparkListenerBlockUpdated");
  return {
    executor: id,
    running: gone === undefined,
    listed,
    exitCode: gone?.exitCode ?? null,
    keptBecause: lease?.reason ?? null,
    keptUntilMs: lease && lease.until < Infinity ? lease.until : null,
    summary,
    history,
  };
}

export const why = defineCommand({
  name: "why",
  summary: "Tell the history of a block or an executor, with the cause of each event.",
  args: { subject: required(subject, "A block id or an executor id") },
  examples: ["why rdd_1_0", "why e1"],
  effect: "view",
  run({ subject: id }, context) {
    const { cluster, app } = context;
    if (cluster.workers.has(id) || cluster.masters.has(id))
      throw new BlockctlError("not-found", `why takes a block or an executor. For ${id}, see: events --all`, {
        word: id,
      });
    const events = cluster.journal.since(0).filter((event) => event.app === app.name);
    const found = isBlockId(id) ? whyBlock(context, id, events) : whyExecutor(context, id, events);
    return { ...found, history: found.history.map(eventRow), historyCut: cluster.journal.forgotten > 0 };
  },
  show({ summary, history, historyCut }) {
    const shown = history.slice(-SHOWN_EVENTS);
    const lines = shown.flatMap(({ time, node, text, cause }, index) => [
      ...(cause === shown[index - 1]?.cause ? [] : [`At ${formatDuration(time)}, because of ${cause}`]),
      `  ${node}  ${text}`,
    ]);
    const cut =
      history.length > shown.length
        ? [`(${count(history.length - shown.length, "earlier event")} left out; --json has them.)`]
        : historyCut
          ? ["(Only recent events are kept, so the story may begin earlier.)"]
          : [];
    return [...summary, "", ...cut, ...(lines.length > 0 ? lines : ["No kept event mentions it."])];
  },
});
