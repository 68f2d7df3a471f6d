// A trace: each message, with what its handler changed and why.
import type { Envelope } from "../cluster/rpc/envelope.ts";
import type { Activity, Step } from "../cluster/rpc/probe.ts";
import { isInstance, nameOf, type TableChange } from "../cluster/rpc/table-changes.ts";
import { type BlockManagerId, locationName } from "../protocol/block-manager-id.ts";
import { describeBranch } from "../protocol/branches.ts";
import { groupBy } from "../support/maps.ts";
import { count, printable } from "../support/text.ts";
import { formatDuration, MiB, roundMs } from "../support/units.ts";
import { describeMessage, describeRoute, traceEntry } from "./messages.ts";
import { onlyIf } from "./output.ts";
import { briefFields, briefValue, changeResult, describePath, describeShift, listed } from "./table-values.ts";

export interface TraceLine {
  readonly text: string;
  /** The column at which it continues, if it is too long. */
  readonly hang: number;
  readonly tone?: "dim" | "red";
}

const INDENT = "    ";

/** Paths up to this long share a column. */
const PATH_COLUMNS = 38;

/** The changes of one field in one step, beyond which the rest are counted. */
const MOST_ALIKE = 6;

/** A step as --json gives it. What is not a message has the same fields, and goes from a process to itself. */
export function traceRecord({ env, time, activity, changes, branches }: Step) {
  const inside = {
    changes: changes.map(changeResult),
    branches: branches.map((branch) => ({ branch, why: describeBranch(branch) })),
  };
  if (activity.kind === "message") return { ...traceEntry(activity.envelope, activity.fate, time), ...inside };
  const { kind } = activity;
  if (kind === "resume") return { ...traceEntry(activity.envelope, "delivered", time), kind, ...inside };
  const [message, endpoint] = kind === "lifecycle" ? [activity.hook, activity.endpoint] : [workOf(activity), null];
  const { node } = env;
  return { message, kind, from: node, to: node, endpoint, body: {}, time: roundMs(time), fate: "delivered", ...inside };
}

const workOf = ({ procedure, timer }: Activity & { kind: "local" }): string =>
  procedure ?? (timer ? `its ${timer} timer` : "outside any handler");

/** Lays out the steps of one command. `wide` gives every field of every message, and every change. */
export class TraceLayout {
  constructor(
    private time: number,
    private readonly wide: boolean,
  ) {}

  /** Steps of one instant. A reply that a handler gave at once goes under its request. */
  lines(steps: readonly Step[]): TraceLine[] {
    const replies = this.wide ? new Map<Step, Step>() : promptReplies(steps);
    const placed = new Set(replies.values());
    const lines: TraceLine[] = [];
    let together: Step[] = [];
    for (const [index, step] of steps.entries()) {
      if (placed.has(step)) continue;
      together.push(step);
      if (sharesLine(step, steps[index + 1])) continue;
      if (step.time !== this.time) lines.push(dim(`── ${formatDuration(step.time)} ──`));
      this.time = step.time;
      lines.push(this.heading(step, together));
      for (const each of together) for (const line of this.inside(each)) lines.push(line);
      together = [];
      const reply = messageOf(replies.get(step));
      if (reply) lines.push({ text: `${INDENT}← ${briefAnswer(reply)}`, hang: INDENT.length + 2 });
    }
    return lines.map((line) => ({ ...line, text: printable(line.text) }));
  }

  private heading({ env, activity, time }: Step, together: readonly Step[]): TraceLine {
    const endpoints = together.flatMap((each) => (each.activity.kind === "lifecycle" ? each.activity.endpoint : []));
    const hang = 2 * INDENT.length;
    if (activity.kind === "lifecycle")
      return { text: `${env.node}  ${activity.hook} of ${endpoints.join(", ")}`, hang };
    if (activity.kind === "local") return { text: `${env.node}  (${workOf(activity)})`, hang };
    const { envelope } = activity;
    if (activity.kind === "resume")
      return { text: `${env.node}  (back to ${envelope.name} from ${envelope.from.node})`, hang };
    const { fate } = activity;
    const entry = this.wide ? traceEntry(envelope, fate, time) : undefined;
    const text = entry ? `${entry.kind} ${describeRoute(entry)}  ${describeMessage(entry)}` : briefMessage(envelope);
    return fate === "delivered" ? { text, hang } : { text: `${text} [${fate}]`, hang, tone: "red" };
  }

  private inside({ branches, changes }: Step): TraceLine[] {
    const rows = changeRows(changes, this.wide);
    const width = Math.max(0, ...rows.map(([path]) => path.length).filter((length) => length <= PATH_COLUMNS));
    return [
      ...branches.map((branch) => dim(`${INDENT}# ${describeBranch(branch)}`, INDENT.length + 2)),
      ...rows.map(([path, what]) => ({
        text: `${INDENT}${path.padEnd(width)}  ${what}`,
        hang: INDENT.length + width + 4,
      })),
    ];
  }
}

const dim = (text: string, hang = 0): TraceLine => ({ text, hang, tone: "dim" });

export const foldedLine = (rounds: number): TraceLine =>
  dim(`⋯ ${count(rounds, "routine heartbeat or check", "routine heartbeats and checks")}; see --trace-heartbeats`);

const messageOf = (step: Step | undefined): Envelope | undefined =>
  step?.activity.kind === "message" && step.activity.fate === "delivered" ? step.activity.envelope : undefined;

const isBare = ({ changes, branches }: Step): boolean => changes.length + branches.length === 0;

/** By the step of the request. */
function promptReplies(steps: readonly Step[]): Map<Step, Step> {
  const requests = new Map<unknown, Step>();
  const replies = new Map<Step, Step>();
  for (const step of steps) {
    const envelope = messageOf(step);
    if (envelope?.kind === "ask" && step.answered) requests.set(envelope.request, step);
    const request = envelope?.isAnswer && isBare(step) ? requests.get(envelope.request) : undefined;
    if (request) replies.set(request, step);
  }
  return replies;
}

/** The endpoints of a process that start or stop together. */
function sharesLine(step: Step, next: Step | undefined): boolean {
  if (step.activity.kind !== "lifecycle" || next?.activity.kind !== "lifecycle") return false;
  return step.env === next.env && step.activity.hook === next.activity.hook;
}

function briefMessage(envelope: Envelope): string {
  const { name, from, env: to, endpoint, isAnswer } = envelope;
  if (isAnswer) return `${to.node} ← ${from.node}  ${name}: ${briefAnswer(envelope)}`;
  // Within one process, only the endpoint tells where a message goes.
  const receiver = from === to && endpoint !== "*" ? `${to.node}/${endpoint}` : to.node;
  const fields = briefFields(tellingFields(envelope));
  return `${from.node} → ${receiver}  ${name}${fields && `(${fields})`}`;
}

function briefAnswer({ kind, name, body }: Envelope): string {
  if (kind === "failure") return `failed: ${briefValue(body)}`;
  return name === "RegisterBlockManager" ? describeId(body as BlockManagerId) : briefValue(body);
}

const describeId = ({ executorId, host, port, rack }: Omit<BlockManagerId, "hashCode">): string =>
  `BlockManagerId(${executorId}, ${host}, ${port}, ${rack ?? "None"})`;

/** What only the emulator needs, and what the tables will show. */
const DULL_FIELDS = new Set(["records", "origin", "moves", "copies", "mapTaskIds", "localDirs", "binary", "outcome"]);

const SENDER_FIELDS = new Set([
  "blockManagerId",
  "sender",
  "executorId",
  "executorRef",
  "workerId",
  "worker",
  "master",
  "driver",
]);

/** The standalone cluster's messages count memory in MiB. */
const MEBIBYTE_FIELDS = new Set(["memory", "memoryPerExecutor"]);

/** Without those that only name the sender, or are switched off. */
function tellingFields({ body, from }: Envelope): object {
  const fields = body as Record<string, unknown>;
  const namesSender = (value: unknown): boolean =>
    typeof value === "string"
      ? value === from.address || value === from.node
      : isInstance(value) && "hashCode" in value && locationName(value as unknown as BlockManagerId) === from.node;
  const isDull = (field: string, value: unknown): boolean =>
    DULL_FIELDS.has(field) || value === false || (field === "diskSize" && value === fields.size);
  return Object.fromEntries(
    Object.entries(fields)
      .filter(([field, value]) => !isDull(field, value) && !(SENDER_FIELDS.has(field) && namesSender(value)))
      .map(inBytes),
  );
}

function inBytes([field, value]: [string, unknown]): [string, unknown] {
  if (field === "executors")
    return [field, (value as object[]).map((executor) => Object.fromEntries(Object.entries(executor).map(inBytes)))];
  return [field, MEBIBYTE_FIELDS.has(field) ? Number(value) * MiB : value];
}

type Row = readonly [path: string, what: string];

const isSet = ({ before, after }: TableChange): boolean => Array.isArray(before) || Array.isArray(after);

const signOf = ({ before, after }: TableChange): string =>
  before === undefined ? "+" : after === undefined ? "-" : "";

/** Entries that enter or leave one map share a row, and many changes of one kind are cut short. */
function changeRows(changes: readonly TableChange[], wide: boolean): Row[] {
  const byRow = groupBy(changes, (change) =>
    signOf(change) && !isSet(change) && !wide ? `${describePath(change.path.slice(0, -1))} ${signOf(change)}` : change,
  );
  const kindOf = ([first]: TableChange[]): string => describePath(anyKey(first as TableChange));
  const seen = new Map<string, number>();
  const totals = groupBy(byRow.values(), kindOf);
  return [...byRow.values()].flatMap((group): Row[] => {
    const kind = kindOf(group);
    const before = seen.get(kind) ?? 0;
    seen.set(kind, before + 1);
    if (wide || before < MOST_ALIKE) return [rowOf(group, wide)];
    const rest = (totals.get(kind)?.length ?? 0) - MOST_ALIKE;
    return onlyIf<Row>(before === MOST_ALIKE, [kind, `and ${rest} more; -o wide has all`]);
  });
}

const anyKey = ({ path }: TableChange) => path.map((part) => (typeof part === "string" ? part : { key: "…" }));

function rowOf(group: readonly TableChange[], wide: boolean): Row {
  const change = group[0] as TableChange;
  const { path, before, after } = change;
  const braced = (set: unknown): string => `{${listed((set ?? []) as string[])}}`;
  if (isSet(change)) return [describePath(path), `${braced(before)} → ${braced(after)}`];
  const sign = signOf(change);
  if (sign === "") return [describePath(path), describeShift(change)];
  const keys = listed(group.map((each) => nameOf(each.path.at(-1))));
  return [describePath(path.slice(0, -1)), `${sign} ${keys}${group.length === 1 ? detailOf(change, wide) : ""}`];
}

const SAID_ELSEWHERE = new Set([
  "executorId",
  "maxOnHeapMem",
  "nextExecutorId",
  "targetNumExecutorsPerResourceProfileId",
]);

/** Of a new entry. A block's status is left to the message that reports it. */
function detailOf({ after }: TableChange, wide: boolean): string {
  if (!isInstance(after)) return typeof after === "string" ? ` (${after})` : "";
  if ("storageLevel" in after && !wide) return "";
  const isNews = ([field, value]: [string, unknown]): boolean => wide || (value !== 0 && !SAID_ELSEWHERE.has(field));
  return ` (${briefFields(Object.fromEntries(Object.entries(after).filter(isNews)))})`;
}
