import type { BlockId } from "../protocol/block-id.ts";
import type { StorageLevel } from "../protocol/storage-level.ts";

/** Spark's own listener events, other than block updates. */
type ListenerType =
  `SparkListener${"BlockManagerAdded" | "BlockManagerRemoved" | "ExecutorAdded" | "ExecutorRemoved" | "UnpersistRDD"}`;

type NoteType =
  | ListenerType
  | "refused"
  | "spilled"
  | "under-replicated"
  | "removed"
  | "reloaded"
  | "migrated"
  | "map-output"
  | "decommissioning"
  | "reregistered"
  | "expired"
  | "exited"
  | "deploy"
  | "placed"
  | "stage"
  | "task-failed"
  | "allocation"
  | "imported"
  | "fault"
  | "old-behaviour";

/** The frequent kinds keep their facts, and become text only if someone reads them. */
export type Happening =
  | { type: "stored"; node: string; block: BlockId; size: number; inMemory: boolean; origin: string }
  | { type: "evicted"; node: string; block: BlockId; size: number; toDisk: boolean; by: string; shortBy: number }
  | {
      type: "SparkListenerBlockUpdated";
      node: string;
      block: BlockId;
      level: StorageLevel;
      memSize: number;
      diskSize: number;
    }
  | { type: NoteType; node: string; block?: BlockId; text: string };

export type EventType = Happening["type"];

export interface ClusterEvent<Type extends EventType = EventType> {
  readonly time: number;
  readonly app: string | null;
  /** The command, timer or loss that led to it. */
  readonly cause: string;
  readonly what: Happening & { type: Type };
  /** Its block is an imported one, whose size here is only a stand-in. */
  readonly unsized?: true;
}

/** The origin of a copy that a command put there directly. */
export const PUT = "put";

export const isListenerEvent = ({ what }: ClusterEvent): boolean => what.type.startsWith("SparkListener");
