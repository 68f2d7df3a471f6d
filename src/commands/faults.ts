// Time and faults.

import { unhandledMessages } from "../analysis/traffic.ts";
import { cutLink, liftFaults, pauseProcesses, resumeProcesses, stopHolding } from "../cluster/interference.ts";
import type { Fault, NodeFilter } from "../cluster/rpc/faults.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { attempt, RpcFailure } from "../support/future.ts";
import { count, didYouMean } from "../support/text.ts";
import { formatDuration, roundMs } from "../support/units.ts";
import { describeMessage, describeRoute, traceEntry, unhandledEntry } from "../views/messages.ts";
import { describeFault, showFinished } from "../views/traffic.ts";
import { MAX_ADVANCE } from "./define/checks.ts";
import { defaulted, defineCommand, oneOrMore, optional, required, toggle, type Values } from "./define/command.ts";
import { Context, nodeNames } from "./define/context.ts";

import * as kind from "./define/kinds.ts";

export const advance = defineCommand({
  name: "advance",
  summary: "Let time pass: timers fire, transfers progress, silent processes expire.",
  args: { duration: required(kind.duration, "How long") },
  examples: ["advance 30s", "advance 2m30s"],
  effect: "change",
  passesTime: true,
  check({ duration }) {
    if (duration > MAX_ADVANCE) throw usageError("One advance can be at most 30d.");
  },
  run({ duration }, { cluster: { network } }) {
    network.advanceTo(network.now + duration);
    return { now: roundMs(network.now) };
  },
  show: ({ now }) => [`The clock reads ${formatDuration(now)}.`],
});

const message = optional(kind.messageOrEvent, "Only this message; by default all that pass between processes");

const matching = {
  from: optional(kind.node, "Only from this process"),
  to: optional(kind.node, "Only to this process, or NODE/ENDPOINT"),
  times: optional(kind.integer(1), "Only this many messages"),
  skip: defaulted(kind.integer(), "0", "Let this many through first"),
  reply: toggle("The replies, not the requests"),
};

type Matching = Values<typeof matching & { message: typeof message }>;

function addFault(
  action: Fault["action"],
  delayMs: number,
  args: Matching,
  { cluster, call, session }: Context,
): { fault: string } {
  const filter = (end: Matching["from"]): NodeFilter | null => {
    if (end === undefined) return null;
    // A fault may lie in wait for a process that has yet to start, so an unknown name is not an error.
    const known = nodeNames(cluster);
    if (!known.has(end.node))
      session.note(`No process is named ${end.node} yet, so this fault waits for one.${didYouMean(end.node, known)}`);
    return { ...end, app: call.options.app ?? null };
  };
  const fault = {
    action,
    delayMs,
    message: args.message ?? null,
    replies: args.reply,
    from: filter(args.from),
    to: filter(args.to),
    skip: args.skip,
    times: args.times ?? Infinity,
  };
  cluster.network.faults.push(fault);
  return { fault: describeFault(fault) };
}

const showFault = ({ fault }: { fault: string }): string[] => [`The network will ${fault}.`];

export const hold = defineCommand({
  name: "hold",
  summary: "Hold matching messages until `release` or `step`. Later ones can overtake.",
  args: { message },
  flags: matching,
  examples: ["hold UpdateBlockInfo --from e1", "hold --to e2"],
  effect: "change",
  befallsReplay: true,
  inWhatIf: "latent",
  run: (args, context) => addFault("hold", 0, args, context),
  show: showFault,
});

export const drop = defineCommand({
  name: "drop",
  summary: "Lose matching messages silently.",
  args: { message },
  flags: matching,
  examples: ["drop Heartbeat --from e1", "drop UpdateBlockInfo --reply --times 1"],
  effect: "change",
  befallsReplay: true,
  inWhatIf: "latent",
  run: (args, context) => addFault("drop", 0, args, context),
  show: showFault,
});

export const delay = defineCommand({
  name: "delay",
  summary: "Deliver matching messages late. Later ones can overtake.",
  args: { duration: required(kind.duration, "How late"), message },
  flags: matching,
  examples: ["delay 5s RemoveRdd --to e1"],
  effect: "change",
  befallsReplay: true,
  inWhatIf: "latent",
  run: (args, context) => addFault("delay", args.duration, args, context),
  show: showFault,
});

export const lag = defineCommand({
  name: "lag",
  summary: "Make matching messages slow, as on a real link: nothing overtakes them, and commands wait for them.",
  details: "`explore` writes its findings with this command.",
  args: { duration: required(kind.duration, "How slow"), message },
  flags: matching,
  examples: ["lag 5ms Shutdown --from e1 --times 1"],
  effect: "change",
  befallsReplay: true,
  inWhatIf: "latent",
  run: (args, context) => addFault("lag", args.duration, args, context),
  show: showFault,
});

export const partition = defineCommand({
  name: "partition",
  summary: "Cut the link between two processes silently: nothing passes, and no connection closes.",
  details: "As with TCP, what was sent meanwhile arrives after `heal`. To lose it for good, use `drop`.",
  args: { a: required(kind.process, "One process"), b: required(kind.process, "The other") },
  examples: ["partition e1 driver"],
  effect: "change",
  befallsReplay: true,
  inWhatIf: "latent",
  check({ a, b }) {
    if (a === b) throw usageError("A partition needs two different processes.", b);
  },
  run({ a, b }, context) {
    cutLink(context.cluster, context.node(a), context.node(b));
    return {};
  },
  show: (_, { a, b }) => [`Nothing passes between ${a} and ${b} until: heal`],
});

const nodes = oneOrMore(kind.process, "Processes");

export const pause = defineCommand({
  name: "pause",
  summary: "Freeze processes, as a long garbage collection does. Their connections stay open.",
  args: { nodes },
  examples: ["pause e1"],
  effect: "change",
  befallsReplay: true,
  run(args, context) {
    pauseProcesses(
      context.cluster,
      args.nodes.map((name) => context.node(name)),
    );
    return {};
  },
});

export const resume = defineCommand({
  name: "resume",
  summary: "Wake paused processes. Each reads its inbox, then its overdue timers fire.",
  args: { nodes },
  examples: ["resume e1"],
  effect: "change",
  run(args, context) {
    resumeProcesses(
      context.cluster,
      args.nodes.map((name) => context.node(name)),
    );
    return {};
  },
});

export const release = defineCommand({
  name: "release",
  summary: "Stop holding messages, and deliver those that are held.",
  examples: ["release"],
  effect: "change",
  run: (_, { cluster }) => ({ released: stopHolding(cluster) }),
  show: ({ released }) => [`Released ${count(released, "message")}.`],
});

export const step = defineCommand({
  name: "step",
  summary: "Deliver one message: the oldest that is held, else the next in flight.",
  details: "After a bare `hold`, it walks through a command started with --no-wait one message at a time.",
  examples: ["step"],
  effect: "change",
  run(_, { cluster }) {
    const { network } = cluster;
    const [held] = network.held;
    const next = held ? undefined : unhandledMessages(cluster).find(({ fate }) => fate === "in flight");
    const delivered = held ? traceEntry(held, "delivered") : next && unhandledEntry(next);
    if (held) network.release(1);
    else if (next) network.advanceTo(next.time);
    return { delivered: delivered ?? null, now: roundMs(network.now) };
  },
  show: ({ delivered }) => [
    delivered
      ? `Delivered ${describeRoute(delivered)}  ${describeMessage(delivered)}`
      : "No message is held or in flight.",
  ],
});

export const heal = defineCommand({
  name: "heal",
  summary: "Lift every fault: deliver what is held, mend partitions, resume what is paused.",
  examples: ["heal"],
  effect: "change",
  run: (_, { cluster }) => ({ released: liftFaults(cluster) }),
  show: ({ released }, _, { cluster: { network } }) => [
    `Every fault is lifted${released > 0 ? `, and ${count(released, "held message")} delivered` : ""}.`,
    ...(network.faults.length > 0 ? ["Only a lag with --times stays, until it has struck that often."] : []),
  ],
});

export const wait = defineCommand({
  name: "wait",
  summary: "Wait for the commands started with --no-wait. It fails if one of them did.",
  details:
    "The fields of the last one's result are also at the top of this result, so `expect` works as it would have after that command.",
  examples: ["wait"],
  effect: "change",
  collects: true,
  *run(_, { session, cluster, call }) {
    if (call.options.noWait) throw new BlockctlError("usage", "wait cannot itself take --no-wait.");
    for (const { future } of session.started.slice()) yield* attempt(future);
    const finished = cluster.shared.finished.splice(0);
    const failed = finished.find(({ error }) => error);
    if (failed?.error) throw new RpcFailure(failed.error.kind, `${failed.command}: ${failed.error.message}`);
    return { ...finished.at(-1)?.result, finished, now: roundMs(cluster.network.now) };
  },
  show: ({ finished }, _, { cluster }) => showFinished(finished, cluster),
});
