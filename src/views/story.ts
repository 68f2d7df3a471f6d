// The wording of what has happened.

import {
  blockOf,
  type ClusterEvent,
  type EventName,
  type EventType,
  eventNameOf,
  type Happening,
  type Holding,
  type MigrationEnd,
  type OutputsOf,
} from "../cluster/happenings.ts";
import type { MigrationLoop } from "../cluster/storage/decommissioner.ts";
import type { Refusal, Shortage } from "../cluster/storage/memory-store.ts";
import type { Shortfall } from "../cluster/storage/replicator.ts";
import type { SpillReason } from "../cluster/task/task-memory.ts";
import { ownerOf, partitionOf } from "../protocol/block-id.ts";
import { DRIVER, FALLBACK_ID } from "../protocol/block-manager-id.ts";
import type { BlockOrigin } from "../protocol/messages/transfer.ts";
import { describeLevel, isValid, useDisk, useMemory } from "../protocol/storage-level.ts";
import type { TimerName, Trigger } from "../protocol/trigger.ts";
import { OLD_BEHAVIOURS } from "../protocol/versions.ts";
import { count } from "../support/text.ts";
import { formatDuration, formatSize, roundMs } from "../support/units.ts";

export const TIMERS: Record<TimerName, string> = {
  "allocation-review": "dynamic allocation",
  "app-registration": "a driver's attempt to register",
  "container-start": "blockctl.executorStartup",
  "decommission-check": "the end of decommissioning",
  "failure-expiry": "spark.executor.failuresValidityInterval",
  "executor-termination": "an ExecutorRunner's wait for its process to end",
  "expiry-check": "the driver's check for silent executors",
  "failed-start": "a failed start",
  "force-kill": "spark.executor.decommission.forceKillTimeout",
  heartbeat: "a heartbeat",
  "loss-reason": "spark.standalone.executorRemoveDelayOnDisconnection",
  "migration-round": "a round of migration",
  "recovery-timeout": "spark.deploy.recoveryTimeout",
  "resubmit-stages": "the resubmission of failed stages",
  "revive-offers": "ReviveOffers",
  "worker-check": "the master's check for silent workers",
  "worker-heartbeat": "a worker's heartbeat",
  "worker-registration": "a worker's retry of its registration",
};

function describeTrigger(trigger: Trigger): string {
  if (typeof trigger === "string") return trigger;
  switch (trigger.by) {
    case "timer":
      return TIMERS[trigger.timer];
    case "loss":
    case "decommissioning":
      return `the ${trigger.by} of ${trigger.executorId}`;
    case "import":
      return "the import";
    case "log":
      return "the application's own work";
  }
}

export function describeOrigin(origin: BlockOrigin): string {
  switch (origin.how) {
    case "put":
    case "imported":
      return origin.how;
    case "computed":
      return "computed by a task";
    case "broadcast":
      return "broadcast by the driver";
    case "inferred":
      return "inferred from the log's tasks";
    case "broadcast-value":
      return "a broadcast's whole value, which is never reported";
    case "replica":
    case "migrated":
    case "fetched":
      return `${origin.how} from ${origin.from ?? "this host"}`;
    case "uploaded":
      return `uploaded by ${origin.from}`;
    case "copied":
      return `copied from ${origin.from} after ${describeTrigger(origin.after)}`;
    case "note":
      return origin.text;
  }
}

function describeNeed({ unrolling, neededBytes }: Shortage, heldBytes: number): string {
  const needed = formatSize(neededBytes);
  if (!unrolling) return `it needs ${needed}`;
  if (heldBytes === 0) return `unrolling first reserves ${needed} (spark.storage.unrollMemoryThreshold)`;
  return `after reserving ${formatSize(heldBytes)}, unrolling needs ${needed} more`;
}

export function describeRefusal({ shortage, heldBytes }: Refusal): string {
  if (shortage === null) return "the executor is decommissioning, and takes only broadcast blocks";
  const { neededBytes, offHeap, maxBytes, freeBytes, executionBytes, unrollBytes, own, otherBytes } = shortage;
  const free = `${formatSize(freeBytes)} of ${formatSize(maxBytes)} ${offHeap ? "off-heap memory" : "memory"} is free`;
  const facts = [`${describeNeed(shortage, heldBytes)}, and ${free}`];
  if (executionBytes > 0) facts.push(`tasks hold ${formatSize(executionBytes)} for execution`);
  if (unrollBytes > 0) facts.push(`${formatSize(unrollBytes)} is reserved for unrolling other blocks`);
  if (own?.bytes) facts.push(`${formatSize(own.bytes)} holds RDD ${own.rddId}, which never evicts its own blocks`);
  if (otherBytes > 0)
    facts.push(
      freeBytes + otherBytes < neededBytes
        ? `evicting the other ${formatSize(otherBytes)} would not be enough`
        : `too much of the other ${formatSize(otherBytes)} is being read`,
    );
  return facts.join("; ");
}

function describeSpill({ heldBytes, activeTasks, shareBytes, storageBytes }: SpillReason): string {
  const facts = [`could hold only ${formatSize(heldBytes)}`];
  if (activeTasks > 1) facts.push(`each of ${activeTasks} tasks may have ${formatSize(shareBytes)}`);
  if (storageBytes > 0) facts.push(`blocks hold ${formatSize(storageBytes)}`);
  return facts.join("; ");
}

export const describeShortfall = ({ failures, peersLeft }: Shortfall): string =>
  [
    ...failures,
    peersLeft ? `it gives up after ${count(failures.length, "failure")}` : "it knows of no other peer",
  ].join("; ");

export const LOOP_NAMES: Record<MigrationLoop, string> = { rdd: "cached blocks", shuffle: "map outputs" };

function describeMigrationEnd(end: MigrationEnd): string {
  if (end.why === "failed") return end.reason;
  return end.why === "no-peers" ? "its list of peers is empty" : "no peer is left to take them";
}

function describeOutputs(of: OutputsOf): string {
  if ("executorId" in of) return `of ${of.executorId}`;
  return "host" in of ? `on ${of.host}` : `that RDD ${of.readBy} reads`;
}

const describeHolding = ({ memory, disk, filesStay }: Holding): string =>
  `with ${formatSize(memory)} in memory and ${formatSize(disk)} on disk${filesStay ? ", whose files stay on the host" : ""}`;

const destination = (toDisk: boolean): string => (toDisk ? "to disk" : "and dropped it");

/** `size` words the size of its own block, which may be unknown. */
type Wording<What> = (what: What, size: (bytes: number) => string) => string;

const WORDING: { readonly [Type in EventType]: Wording<Extract<Happening, { type: Type }>> } = {
  BlockManagerAdded: ({ host, port, rack, maxOnHeapMem, maxOffHeapMem }) =>
    `registered its block manager at ${host}:${port}${rack === null ? "" : ` in rack ${rack}`} with ${formatSize(maxOnHeapMem + maxOffHeapMem)}`,
  BlockManagerRemoved: ({ held }) =>
    `the driver forgot its block manager${held?.blocks ? ` and its ${count(held.blocks, "block")}, ${held.lastCopies} with no other copy` : ""}`,
  BlockUpdated: ({ block, storageLevel: level, memSize, diskSize }, size) => {
    if (!isValid(level)) return `the driver heard that ${block} is gone`;
    const memory = useMemory(level) ? `, ${size(memSize)} in memory` : "";
    const disk = useDisk(level) ? `, ${size(diskSize)} on disk` : "";
    return `the driver heard of ${block}: ${describeLevel(level)}${memory}${disk}`;
  },
  ExecutorAdded: (it) => `joined from ${it.host} with ${count(it.totalCores, "core")}`,
  ExecutorRemoved: (it) => `the driver removed it: ${it.reason}`,
  UnpersistRDD: ({ rddId, blocks }) =>
    `cleared RDD ${rddId} from its tables${blocks === null ? "" : `: ${count(blocks, "block")}`}`,

  stored: (it, size) =>
    `stored ${it.block} ${it.inMemory ? "in memory" : "on disk"} (${size(it.size)}${it.origin.how === "put" ? "" : `, ${describeOrigin(it.origin)}`})`,
  evicted: (it, size) =>
    `evicted ${it.block} (${size(it.size)}, least recently used) ${destination(it.toDisk)}: ${it.by ?? "execution memory"} was ${formatSize(it.shortBy)} short`,
  refused: (it, size) =>
    `refused ${it.block}${it.size === null ? "" : ` (${size(it.size)})`}: ${describeRefusal(it.refusal)}`,
  spilled: (it) => `had no memory for ${it.block}: ${describeRefusal(it.refusal)}`,
  reloaded: (it, size) =>
    it.refusal
      ? `left ${it.block} on disk: ${describeRefusal(it.refusal)}`
      : `brought ${it.block} (${size(it.size)}) back into memory, without telling the driver`,
  "under-replicated": ({ block, shortfall }) =>
    `found ${shortfall.found} of the ${count(shortfall.wanted, "peer")} wanted for ${block}: ${describeShortfall(shortfall)}`,
  removed: (it) => `removed ${it.block}`,
  "put-abandoned": (it) => `gave up ${it.block}, because a request failed while it was being put`,
  "group-removed": (it) =>
    it.of === "shuffle"
      ? `deleted its ${count(it.count, "output")} of shuffle ${it.id}`
      : `removed its ${count(it.count, "block")} of ${it.of === "rdd" ? "RDD" : "broadcast"} ${it.id}`,
  reregistered: (it) =>
    `registered again, because the driver did not know it, and is reporting its ${count(it.blocks, "block")}`,
  "output-written": (it) =>
    `wrote output ${partitionOf(it.block)} of shuffle ${ownerOf(it.block)} to disk (${formatSize(it.size)})`,
  "outputs-forgotten": (it) => `forgot the ${count(it.count, "map output")} ${describeOutputs(it.of)}`,
  "shuffle-forgotten": (it) => `forgot shuffle ${it.shuffleId}`,

  "decommission-ignored": (it) => `ignored the request to decommission, because ${it.switchedOffBy} is false`,
  decommissioning: ({ switchedOffBy }) =>
    switchedOffBy
      ? `is decommissioning, but moves nothing because ${switchedOffBy} is false`
      : "is decommissioning: it takes no new blocks, and moves those it has",
  "block-migrated": (it) => `dropped its own copy of ${it.block}, which has moved`,
  "output-migrated": (it) =>
    `moved ${it.block} (${formatSize(it.size)}) to ${it.to === FALLBACK_ID.executorId ? "fallback storage" : it.to}`,
  "blocks-not-migrated": (it) =>
    `could not move ${count(it.count, "cached block")}; it tries again in ${formatDuration(it.retryMs)}`,
  "output-not-migrated": (it) =>
    `could not move ${it.block} (${count(it.attempts, "attempt")} of ${it.most}): ${it.reason}`,
  "migration-stopped": (it) => `stopped migrating ${LOOP_NAMES[it.loop]} for good: ${describeMigrationEnd(it.end)}`,
  "force-kill": () => "is still decommissioning at the force-kill timeout, so the driver asks for it to be killed",

  exited: ({ reason, holding }) => (holding ? `${reason}, ${describeHolding(holding)}` : reason),
  expired: (it) =>
    `has been silent for ${formatDuration(it.silentMs)}, past the timeout of ${formatDuration(it.timeoutMs)}`,
  "expiry-abandoned": (it) => `stays listed, because the request to kill it failed: ${it.reason}`,
  "endpoint-stopped": (it) => `stopped its ${it.endpoint} endpoint`,
  paused: () => "is paused",
  resumed: (it) => `resumes, with ${count(it.messages, "message")} to read`,
  "old-behaviour": ({ behaviour, sparkVersion }) =>
    `as in Spark ${sparkVersion}: before ${OLD_BEHAVIOURS[behaviour].since[0]}, ${OLD_BEHAVIOURS[behaviour].was}`,

  elected: ({ workers, apps }) =>
    workers + apps === 0
      ? "is the leader"
      : `is the leader, and is recovering ${count(workers, "worker")} and ${count(apps, "application")}`,
  recovered: () => "has completed its recovery",
  "worker-registered": (it) =>
    `registered ${it.workerId} at ${it.host}:${it.port} with ${count(it.cores, "core")} and ${formatSize(it.memory)}`,
  "worker-decommissioning": (it) => `is decommissioning ${it.workerId}`,
  "worker-removed": (it) => `removed ${it.workerId}: ${it.reason}`,
  "app-registered": (it) => `registered the application ${it.appId}`,
  "app-removed": ({ appId, failures }) =>
    `removed the application ${appId} as ${failures === null ? "FINISHED" : `FAILED, after ${count(failures, "executor failure")} in a row`}`,
  "driver-submitted": (it) => `was handed the driver of ${it.appId}`,
  "driver-placed": (it) =>
    `placed the driver of ${it.appId} on ${it.workerId}, with ${count(it.cores, "core")} and ${formatSize(it.memory)}`,
  "driver-removed": (it) => `removed the driver of ${it.appId} as ${it.state}`,
  placed: (it) =>
    `placed executor ${it.execId} of ${it.appId} on ${it.workerId}, with ${count(it.cores, "core")} and ${formatSize(it.memory)}`,

  "job-started": (it) => `started job ${it.jobId} on RDD ${it.rddId}, which has ${count(it.stages, "stage")}`,
  "stage-submitted": ({ stage, tasks, writes, rddId }) =>
    `submitted stage ${stage}: ${count(tasks, "task")} to ${writes === null ? "compute" : `write shuffle ${writes} from`} RDD ${rddId}`,
  "stage-failed": (it) => `stage ${it.stage} failed: ${it.reason}`,
  "task-failed": ({ partition, stage, failures, most, reason }) =>
    `task ${partition} of stage ${stage} failed${failures === null ? "" : ` (${failures} of ${most})`}: ${reason}`,
  "task-spilled": (it) =>
    `task ${it.taskId} spilled ${formatSize(it.spilledBytes)}: it needed ${formatSize(it.wantedBytes)} of execution memory and ${describeSpill(it.reason)}`,
  checkpointed: (it) => `cut the lineage of RDD ${it.rddId} at its local checkpoint`,
  "target-changed": (it) => `now wants ${count(it.target, "executor")}`,
  released: (it) => `is released after ${formatDuration(it.idleMs)} idle (${it.setting})`,

  "logged-eviction": (it) => `evicted ${it.block} (${formatSize(it.size)}) ${destination(it.toDisk)}, as the log shows`,
  "imported-blocks": ({ blocks, memory }) =>
    `held ${count(blocks, "block")}, with ${memory === null ? "an unknown amount" : formatSize(memory)} in memory`,

  note: (it) => it.text,
};

export function describeEvent({ what, unsized }: ClusterEvent): string {
  const say = WORDING[what.type] as Wording<Happening>;
  return say(what, unsized ? () => "size unknown" : formatSize);
}

export const eventRow = (event: ClusterEvent) => ({
  event: eventNameOf(event.what) as string,
  time: roundMs(event.time),
  node: event.node,
  block: (blockOf(event.what) ?? null) as string | null,
  text: describeEvent(event),
  cause: describeTrigger(event.cause),
});

/** These repeat what another event of the same step says. */
const isEcho = ({ what, node }: ClusterEvent): boolean =>
  ECHOES.has(eventNameOf(what)) || (eventNameOf(what) === "SparkListenerBlockManagerAdded" && node === DRIVER);

const ECHOES = new Set<EventName>(["SparkListenerBlockUpdated", "SparkListenerExecutorAdded"]);

/** When there are too many to show, these give way to the surprises. */
const ROUTINE = new Set<EventName>([
  "stored",
  "migrated",
  "map-output",
  "removed",
  "SparkListenerBlockManagerAdded",
  "placed",
  "stage",
]);

interface Circumstances {
  /** The journal has let the step's first events go. */
  readonly cut?: boolean;
  /** They happened on a copy, so `events` does not have them. */
  readonly onCopy?: boolean;
}

/** A line for each event. */
export function narrate(
  events: readonly ClusterEvent[],
  most: number,
  withTimes: boolean,
  { cut, onCopy }: Circumstances = {},
): string[] {
  const telling = events.filter((event) => !isEcho(event));
  const surprises = telling.filter(({ what }) => !ROUTINE.has(eventNameOf(what)));
  const pool = telling.length > most && surprises.length > 0 ? surprises : telling;
  const shown =
    pool.length > most ? [...pool.slice(0, Math.ceil(most / 2)), ...pool.slice(-Math.floor(most / 2))] : pool;
  const width = (of: (event: ClusterEvent) => string): number => Math.max(0, ...shown.map((event) => of(event).length));
  const [timeWidth, nodeWidth] = [width(({ time }) => formatDuration(time)), width(({ node }) => node)];
  const lines = shown.map(
    (event) =>
      `  ${withTimes ? `${formatDuration(event.time).padStart(timeWidth)}  ` : ""}${event.node.padEnd(nodeWidth)}  ${describeEvent(event)}`,
  );
  if (shown.length < telling.length)
    lines.push(
      `  … and ${cut ? "over " : ""}${count(telling.length - shown.length, "more event")}${onCopy ? "" : "; see: events --all"}`,
    );
  return lines;
}
