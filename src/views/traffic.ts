// Faults, and the messages and commands that wait.

import { appOfJob, isJobSummary } from "../analysis/jobs.ts";
import type { EndpointRow } from "../analysis/traffic.ts";
import { Cluster } from "../cluster/cluster.ts";
import type { Finished } from "../cluster/cluster-state.ts";
import type { Fault, NodeFilter } from "../cluster/rpc/faults.ts";
import { Network } from "../cluster/rpc/network.ts";
import { nodeAt } from "../protocol/message.ts";
import { count } from "../support/text.ts";
import { formatDuration } from "../support/units.ts";
import { showJob } from "./jobs.ts";
import { describeMessage, describeRoute, formatValue, type TraceEntry } from "./messages.ts";
import { left, type Output, right, shortened, type Table, table } from "./output.ts";

export function describeFault({ action, delayMs, message, replies, from, to, skip, times }: Fault): string {
  let text = `${action} ${describeTarget(message, replies)}`;
  if (from) text += ` from ${describeEnd(from)}`;
  if (to) text += ` to ${describeEnd(to)}`;
  if (delayMs > 0) text += ` by ${formatDuration(delayMs)}`;
  if (skip > 0) text += `, after ${skip}`;
  if (times < Infinity) text += `, ${count(times, "time")}`;
  return text;
}

function describeTarget(message: string | null, replies: boolean): string {
  if (message === null) return replies ? "every reply" : "every message";
  return replies ? `the reply to ${message}` : message;
}

const describeEnd = ({ node, endpoint }: NodeFilter): string => (endpoint ? `${node}/${endpoint}` : node);

/** Every fault in force, with partitions and pauses. */
export function describeFaults({ faults, partitions, processes }: Network): string[] {
  const paused = [...processes.values()].filter(({ state }) => state.paused);
  return [
    ...faults.map(describeFault),
    ...partitions.map((link) => `partition ${link.map(nodeAt).join(" ")}`),
    ...paused.map(({ node }) => `pause ${node}`),
  ];
}

export const showTraffic = (traffic: {
  messages: readonly TraceEntry[];
  faults: readonly string[];
  started: readonly { command: string; waitingFor: string }[];
}): Output[] => [
  table(
    traffic.messages,
    [
      left("State", (it) => (it.fate === "in flight" ? `arrives at ${formatDuration(it.time)}` : it.fate)),
      left("Route", describeRoute),
      left("Message", describeMessage),
    ],
    "No message is in flight.",
  ),
  table(traffic.faults, [left("Fault", (fault) => fault)]),
  table(traffic.started, [left("Started", (it) => it.command), left("Waiting For", (it) => it.waitingFor)]),
];

export const endpointsTable = (rows: readonly EndpointRow[]): Table =>
  table(rows, [
    left("Endpoint", (it) => it.endpoint),
    left("Component", (it) => it.component),
    left("State", (it) => (it.paused ? "paused" : (it.handling ?? "idle"))),
    right("Inbox", (it) => it.inbox),
    right("Process Outbox", (it) => it.outbox),
  ]);

/** A row for each command that ran in the background, except that a job gets its usual summary. */
export function showFinished(finished: readonly Finished[], cluster: Cluster): Output[] {
  const jobs = finished.map(({ result }) => result).filter(isJobSummary);
  return [
    table(
      finished.filter(({ result }) => !isJobSummary(result)),
      [left("Command", (it) => it.command), left("Result", (it) => describeResult(it.result))],
      jobs.length > 0 ? undefined : "No command was started with --no-wait.",
    ),
    ...jobs.flatMap((job) => showJob(job, appOfJob(cluster, job).driver.graph)),
  ];
}

/** The fields that --json would print, cut to fit a cell. */
function describeResult(result: object = {}): string {
  const fields = Object.entries(JSON.parse(JSON.stringify(result)) as object);
  return shortened(fields.map(([key, value]) => `${key}=${formatValue(value)}`).join(", ") || "done", 200);
}

export function describeReply(reply: unknown): string {
  const isListOfRecords = Array.isArray(reply) && typeof reply[0] === "object";
  return `Reply: ${JSON.stringify(reply, null, isListOfRecords ? 2 : 0)}`;
}
