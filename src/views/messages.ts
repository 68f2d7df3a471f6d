import type { Unhandled } from "../analysis/traffic.ts";
import type { Envelope, EnvelopeKind } from "../cluster/rpc/envelope.ts";
import type { Fate } from "../cluster/rpc/network.ts";
import { type BlockManagerId, locationName } from "../protocol/block-manager-id.ts";
import type { TaskBinary } from "../protocol/lineage.ts";
import type { BlockOrigin } from "../protocol/messages/transfer.ts";
import { Peers } from "../protocol/peers.ts";
import { describeLevel, type StorageLevel } from "../protocol/storage-level.ts";
import { Future, RpcFailure } from "../support/future.ts";
import { some } from "../support/text.ts";
import { roundMs } from "../support/units.ts";
import { describeOrigin } from "./story.ts";

export interface TraceEntry {
  readonly message: string;
  readonly kind: EnvelopeKind;
  readonly from: string;
  readonly to: string;
  /** The endpoint that receives it, or that answers. */
  readonly endpoint: string;
  readonly body: unknown;
  readonly time: number;
  readonly fate: Fate | "in flight" | "waiting";
}

export type MessageListener = (envelope: Envelope, fate: Fate, time: number) => void;

export function traceEntry(envelope: Envelope, fate: TraceEntry["fate"], time = envelope.env.network.now): TraceEntry {
  const { name, kind, from, env, endpoint, body } = envelope;
  return {
    message: name,
    kind,
    from: from.node,
    to: env.node,
    endpoint,
    body: toJson(body),
    time: roundMs(time),
    fate,
  };
}

/** A body or a reply as plain data, with ids and levels spelt as in every other result. */
export function toJson(value: unknown, field = ""): unknown {
  if (field === "storageLevel" && typeof value === "number") return describeLevel(value as StorageLevel);
  if (typeof value !== "object" || value === null) return value ?? null;
  if (field === "binary") return `<RDD ${(value as TaskBinary).rdd.id}>`;
  if (field === "origin") return describeOrigin(value as BlockOrigin);
  if (value instanceof Peers) return value.list().map(locationName);
  if (value instanceof RpcFailure) return value.message;
  if (Array.isArray(value)) return value.map((item) => toJson(item));
  if (value instanceof Map) return Object.fromEntries(Array.from(value, ([key, item]) => [key, toJson(item)]));
  if ("hashCode" in value) return locationName(value as BlockManagerId);
  if ("future" in value && value.future instanceof Future)
    return value.future.done ? toJson(value.future.failure ?? value.future.value) : "Future(<not completed>)";
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, toJson(item, key)]));
}

/** Plain data on one line, with long lists cut. */
export function formatValue(value: unknown): string {
  if (value === null) return "None";
  if (Array.isArray(value)) return `[${some(value.slice(0, 8).map(formatValue), 8, value.length)}]`;
  if (typeof value === "object")
    return `(${Object.entries(value)
      .map(([key, item]) => `${key}=${formatValue(item)}`)
      .join(", ")})`;
  return typeof value === "string" ? value : JSON.stringify(value);
}

export const unhandledEntry = ({ envelope, fate, time }: Unhandled): TraceEntry => traceEntry(envelope, fate, time);

export const isAnswer = ({ kind }: TraceEntry): boolean => kind === "reply" || kind === "failure";

export function describeMessage(entry: TraceEntry): string {
  const body = formatValue(entry.body);
  if (!isAnswer(entry)) return body === "()" ? entry.message : `${entry.message}${body}`;
  return `${entry.message} ${entry.kind === "reply" ? "=" : "failed:"} ${body}`;
}

export const describeRoute = (entry: TraceEntry): string =>
  isAnswer(entry) ? `${entry.from}/${entry.endpoint} → ${entry.to}` : `${entry.from} → ${entry.to}/${entry.endpoint}`;
