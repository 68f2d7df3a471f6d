// What the journal records: facts, which views/story.ts puts into words. A `reason` is text that Spark itself passes
// around, such as an exception's message, and nothing reads it back.

import type { BlockId } from "../protocol/block-id.ts";
import type { ListenerEvent } from "../protocol/listener.ts";
import type { BlockOrigin } from "../protocol/messages/transfer.ts";
import type { Trigger } from "../protocol/trigger.ts";
import type { OldBehaviour } from "../protocol/versions.ts";
import type { MigrationLoop } from "./storage/decommissioner.ts";
import type { Refusal } from "./storage/memory-store.ts";
import type { Shortfall } from "./storage/replicator.ts";
import type { SpillReason } from "./task/task-memory.ts";

/** The listener events that tell where blocks are. */
export type StorageEvent = ListenerEvent<
  "BlockManagerAdded" | "BlockManagerRemoved" | "BlockUpdated" | "ExecutorAdded" | "ExecutorRemoved" | "UnpersistRDD"
>;

/** What a process had when it died. */
export interface Holding {
  readonly memory: number;
  readonly disk: number;
  /** Whether a shuffle service looks after its files. */
  readonly filesStay: boolean;
}

/** Why one of a decommissioner's loops gave up. */
export type MigrationEnd =
  { readonly why: "no-peers" | "peers-failed" } | { readonly why: "failed"; readonly reason: string };

/** The map outputs that the driver forgot together. */
export type OutputsOf = { readonly executorId: string } | { readonly host: string } | { readonly readBy: number };

interface Facts {
  // Blocks
  stored: { block: BlockId; size: number; inMemory: boolean; origin: BlockOrigin };
  /** `by` is the block that needed the room; null for execution memory. */
  evicted: { block: BlockId; size: number; toDisk: boolean; by: BlockId | null; shortBy: number };
  refused: { block: BlockId; size: number | null; refusal: Refusal };
  spilled: { block: BlockId; refusal: Refusal };
  reloaded: { block: BlockId; size: number; refusal: Refusal | null };
  "under-replicated": { block: BlockId; shortfall: Shortfall };
  removed: { block: BlockId };
  "put-abandoned": { block: BlockId };
  "group-removed": { of: "rdd" | "broadcast" | "shuffle"; id: number; count: number };
  reregistered: { blocks: number };
  "output-written": { block: BlockId; size: number };
  "outputs-forgotten": { count: number; of: OutputsOf };
  "shuffle-forgotten": { shuffleId: number };

  // Decommissioning
  "decommission-ignored": { switchedOffBy: string };
  decommissioning: { switchedOffBy: string | null };
  "block-migrated": { block: BlockId };
  "output-migrated": { block: BlockId; size: number; to: string };
  "blocks-not-migrated": { count: number; retryMs: number };
  "output-not-migrated": { block: BlockId; attempts: number; most: number; reason: string };
  "migration-stopped": { loop: MigrationLoop; end: MigrationEnd };
  "force-kill": object;

  // Processes
  exited: { reason: string; holding: Holding | null };
  expired: { silentMs: number; timeoutMs: number };
  "expiry-abandoned": { reason: string };
  "endpoint-stopped": { endpoint: string };
  paused: object;
  resumed: { messages: number };
  "old-behaviour": { behaviour: OldBehaviour; sparkVersion: string };

  // Masters
  elected: { workers: number; apps: number };
  recovered: object;
  "worker-registered": { workerId: string; host: string; port: number; cores: number; memory: number };
  "worker-decommissioning": { workerId: string };
  "worker-removed": { workerId: string; reason: string };
  "app-registered": { appId: string };
  /** `failures` is null for one that finished. */
  "app-removed": { appId: string; failures: number | null };
  "driver-submitted": { appId: string };
  "driver-placed": { appId: string; workerId: string; cores: number; memory: number };
  "driver-removed": { appId: string; state: string };
  placed: { appId: string; execId: number; workerId: string; cores: number; memory: number };

  // Jobs
  "job-started": { jobId: number; rddId: number; stages: number };
  "stage-submitted": { stage: string; tasks: number; rddId: number; writes: number | null };
  "stage-failed": { stage: string; reason: string };
  /** `failures` is null if this one does not count. */
  "task-failed": { stage: string; partition: number; failures: number | null; most: number; reason: string };
  "task-spilled": { taskId: number; wantedBytes: number; spilledBytes: number; reason: SpillReason };
  checkpointed: { rddId: number };
  "target-changed": { target: number };
  released: { idleMs: number; setting: string | null };

  // Imports
  "logged-eviction": { block: BlockId; size: number; toDisk: boolean };
  "imported-blocks": { blocks: number; memory: number | null };

  /** From a file of format 2, which kept only an event's name and its words. */
  note: { event: EventName; text: string; block?: BlockId };
}

export type Fact = { [Type in keyof Facts]: { readonly type: Type } & Readonly<Facts[Type]> }[keyof Facts];

export type Happening = Fact | StorageEvent;

export type EventType = Happening["type"];

export interface ClusterEvent<Type extends EventType = EventType> {
  readonly time: number;
  readonly app: string | null;
  /** The process that it is about. */
  readonly node: string;
  readonly cause: Trigger;
  readonly what: Happening & { type: Type };
  /** Its block is an imported one, whose size here is only a stand-in. */
  readonly unsized?: true;
}

/** The broader names under which `events` lists them. */
const EVENT_NAMES = {
  BlockManagerAdded: "SparkListenerBlockManagerAdded",
  BlockManagerRemoved: "SparkListenerBlockManagerRemoved",
  BlockUpdated: "SparkListenerBlockUpdated",
  ExecutorAdded: "SparkListenerExecutorAdded",
  ExecutorRemoved: "SparkListenerExecutorRemoved",
  UnpersistRDD: "SparkListenerUnpersistRDD",
  stored: "stored",
  evicted: "evicted",
  refused: "refused",
  spilled: "spilled",
  reloaded: "reloaded",
  "under-replicated": "under-replicated",
  removed: "removed",
  "put-abandoned": "removed",
  "group-removed": "removed",
  reregistered: "reregistered",
  "output-written": "map-output",
  "outputs-forgotten": "map-output",
  "shuffle-forgotten": "map-output",
  "decommission-ignored": "decommissioning",
  decommissioning: "decommissioning",
  "block-migrated": "migrated",
  "output-migrated": "migrated",
  "blocks-not-migrated": "decommissioning",
  "output-not-migrated": "decommissioning",
  "migration-stopped": "decommissioning",
  "force-kill": "decommissioning",
  exited: "exited",
  expired: "expired",
  "expiry-abandoned": "expired",
  "endpoint-stopped": "exited",
  paused: "fault",
  resumed: "fault",
  "old-behaviour": "old-behaviour",
  elected: "deploy",
  recovered: "deploy",
  "worker-registered": "deploy",
  "worker-decommissioning": "deploy",
  "worker-removed": "deploy",
  "app-registered": "deploy",
  "app-removed": "deploy",
  "driver-submitted": "deploy",
  "driver-placed": "deploy",
  "driver-removed": "deploy",
  placed: "placed",
  "job-started": "stage",
  "stage-submitted": "stage",
  "stage-failed": "task-failed",
  "task-failed": "task-failed",
  "task-spilled": "task-spilled",
  checkpointed: "stage",
  "target-changed": "allocation",
  released: "allocation",
  "logged-eviction": "imported",
  "imported-blocks": "imported",
} as const;

export type EventName = (typeof EVENT_NAMES)[keyof typeof EVENT_NAMES];

export const eventNameOf = (what: Happening): EventName => (what.type === "note" ? what.event : EVENT_NAMES[what.type]);

export const isListenerEvent = ({ what }: ClusterEvent): boolean => eventNameOf(what).startsWith("SparkListener");

export const blockOf = (what: Happening): BlockId | undefined => ("block" in what ? what.block : undefined);
