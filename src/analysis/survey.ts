import type { Application, Cluster } from "../cluster/cluster.ts";
import { Changes, readableSize } from "../cluster/placement.ts";
import { type Call, defineCommand, optional } from "../commands/define/command.ts";
import { Context } from "../commands/define/context.ts";
import * as kind from "../commands/define/kinds.ts";
import { isRdd } from "../protocol/block-id.ts";
import { executorTimeoutOf, SETTINGS } from "../protocol/settings.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { compareNatural, count, some } from "../support/text.ts";
import { formatDuration, MINUTE } from "../support/units.ts";
import { bytes, left, type Output, right, table } from "../views/output.ts";
import { narrate } from "../views/story.ts";
import { ALLOCATION_NOTE, lossCaveats } from "./evidence.ts";
import {
  describeLosses,
  type Losses,
  type LossReport,
  type Recovery,
  reportLosses,
  showLosses,
  UNKNOWN_LOSSES,
} from "./losses.ts";

export interface Tried extends LossReport {
  result: object;
  /** Blocks that survive only because a random draw put a replica elsewhere. */
  luckyBlocks: number;
  lucky: string[];
  /** What happened on the copy, in words. */
  story: string[];
  /** How long the copy ran after the command, for its consequences. */
  ranOnMs: number;
  /** When a switch keeps blocks from migrating: the same command with both switches on. */
  withDecommissioning?: Tried;
  notes?: string[];
}

export interface Surveyed extends Losses, Recovery {
  worst: string | null;
  luckyBlocks: number;
  cases: ({ lost: string; luckyBlocks: number } & Losses & Recovery)[];
  notes: string[];
}

/** With this many copies, the policy ensures that a block has one outside the executors that died on these hosts. */
function copiesThatProtect({ conf, racks }: Cluster, hosts: readonly string[]): number {
  const lostRacks = new Set(hosts.map((host) => racks.get(host) ?? null));
  if (conf.replicationPolicy !== "BasicBlockReplicationPolicy" || lostRacks.has(null)) return Infinity;
  return new Set(hosts).size === 1 ? 2 : lostRacks.size === 1 ? 3 : Infinity;
}

const LONGEST_DECOMMISSIONING = 20 * MINUTE;

/** These commands end before what they set off has lost anything, so the copy runs on until it has. */
function followThrough({ network, conf, apps }: Cluster, { command }: Call): void {
  if (command.name === "pause" || command.name === "partition")
    network.advanceTo(network.now + executorTimeoutOf(conf) + 2 * conf.expiryCheckMs);
  if (!command.name.startsWith("decommission")) return;
  const limit = network.now + LONGEST_DECOMMISSIONING;
  for (const { executors } of apps.values())
    for (const { env, state } of executors.values())
      while (env.alive && state.decommissioningSince !== null && network.tick(limit));
}

/** Advice to do something next is about the real cluster, where none of this happened. */
const withoutAdvice = (line: string): string =>
  line.replace(/; see: events --all| For the cause: why BLOCK| Anything left, and the exit,.*/, "");

function attempt({ session }: Context, call: Call, switchesOn = false): Tried {
  const copy = session.fork();
  if (switchesOn)
    for (const { key } of [SETTINGS.decommission, SETTINGS.storageDecommission])
      copy.execute(session.parse(["set", key, "true"]));
  const context = new Context(copy, call);
  const { cluster } = copy;
  const executors = [...cluster.apps.values()].flatMap((app) => [...app.executors.values()]);
  const start = cluster.network.now;
  const changes = new Changes(cluster);
  cluster.network.onMessage = session.cluster.network.onMessage;
  const result = copy.execute(call);
  const ended = cluster.network.now;
  if (!call.options.noWait) followThrough(cluster, call);
  if (copy.cluster !== cluster)
    throw new BlockctlError(
      "usage",
      `${call.command.name} replaces the whole cluster, so there is nothing to compare.`,
    );
  const mostCopiesAtRisk = (app: Application): number => {
    const hosts = executors.filter(({ env }) => !env.alive && env.app === app.name).map(({ env }) => env.host);
    return Math.min(hosts.length, copiesThatProtect(cluster, hosts) - 1);
  };
  const atRisk = new Map([...cluster.apps.values()].map((app) => [app, mostCopiesAtRisk(app)]));
  const lucky = changes
    .stop()
    .touched()
    .filter(({ app, block, listedBefore: copies }) => {
      const exposed =
        isRdd(block) &&
        copies > 1 &&
        copies <= (atRisk.get(app) ?? 0) &&
        call.command.name.startsWith("kill-") &&
        !cluster.conf.shuffleServiceServesRdds;
      return exposed && readableSize(cluster, app, block) !== undefined;
    });
  const story = narrate(context.events(), 12, cluster.network.now > start).map(withoutAdvice);
  const tried = {
    result,
    ...((result as Partial<Losses>).lostBlocks === null ? UNKNOWN_LOSSES : reportLosses(cluster, changes.lost())),
    luckyBlocks: lucky.length,
    lucky: lucky.map(({ block }) => block).sort(compareNatural),
    story,
    ranOnMs: cluster.network.now - ended,
  };
  innerOutputs.set(tried, () =>
    call.options.noWait ? [] : (call.command.show?.(result, call.args as never, context) ?? []),
  );
  return tried;
}

const FIGURES = [
  "lostBlocks",
  "lostBytes",
  "lostMapOutputs",
  "lostShuffleBytes",
  "recomputableBlocks",
  "unrecoverableBlocks",
  "recomputeMs",
  "luckyBlocks",
] as const;

const figures = (valueOf: (figure: (typeof FIGURES)[number]) => number | null) =>
  Object.fromEntries(FIGURES.map((figure) => [figure, valueOf(figure)])) as Pick<Tried, (typeof FIGURES)[number]>;

export function survey(context: Context, unit: "executor" | "host" | "rack"): Surveyed {
  const { app, cluster, session, call } = context;
  const hosts = new Set([...Array.from(app.executors.values(), ({ env }) => env.host), ...cluster.services.keys()]);
  const targets =
    unit === "executor"
      ? [...app.executors.keys()]
      : unit === "host"
        ? [...hosts]
        : [...new Set([...hosts].flatMap((host) => cluster.racks.get(host) ?? []))];
  // An empty survey would let `expect lostBlocks == 0` pass without having tested anything.
  if (targets.length === 0)
    throw new BlockctlError(
      "not-found",
      `There is no ${unit} to lose.${unit === "rack" ? " Give executors one with --rack." : cluster.apps.size > 1 ? ` That is for ${app.name}; choose another application with --app.` : ""}`,
    );
  const cases = targets.sort(compareNatural).map((lost) => {
    const kill = session.parse([
      `kill-${unit}`,
      lost,
      ...(call.options.app === undefined ? [] : ["--app", call.options.app]),
    ]);
    const tried = attempt(context, kill);
    return { lost, ...figures((figure) => tried[figure]) };
  });
  const weight = ({ lostBytes, lostShuffleBytes }: Losses): number =>
    (lostBytes ?? Number.MAX_SAFE_INTEGER) + (lostShuffleBytes ?? 0);
  const [worst] = cases.toSorted((a, b) => weight(b) - weight(a) || (b.lostBlocks ?? 0) - (a.lostBlocks ?? 0));
  return {
    ...figures((figure) =>
      cases.some((each) => each[figure] === null)
        ? null
        : cases.reduce((max, each) => Math.max(max, each[figure] ?? 0), 0),
    ),
    worst: worst?.lostBlocks || worst?.lostMapOutputs ? worst.lost : null,
    cases,
    notes: lossCaveats(app),
  };
}

const LUCK = "only by the luck of placement: the replication policy could have put every copy on what was lost.";

export function showSurvey({ cases, worst, luckyBlocks, notes }: Surveyed, unit: string): Output[] {
  const worstCase = cases.find(({ lost }) => lost === worst);
  return [
    table(cases, [
      left(`Lost ${unit.charAt(0).toUpperCase()}${unit.slice(1)}`, (it) => it.lost),
      right("Lost Blocks", (it) => it.lostBlocks),
      bytes("Size", (it) => it.lostBytes),
      right("Lost Map Outputs", (it) => it.lostMapOutputs ?? "unknown"),
      bytes("Shuffle Size", (it) => it.lostShuffleBytes),
      ...(cases.some(({ recomputeMs }) => recomputeMs)
        ? [
            right<(typeof cases)[0]>("To Recompute", (it) =>
              it.recomputeMs === null ? "unknown" : formatDuration(it.recomputeMs),
            ),
          ]
        : []),
      ...(luckyBlocks > 0 ? [right<(typeof cases)[0]>("Lucky", (it) => it.luckyBlocks)] : []),
    ]),
    worstCase
      ? `The worst is ${/^\d+$/.test(worstCase.lost) ? `${unit} ` : ""}${worst}. ${describeLosses(worstCase)}`
      : `No single ${unit} loses ${cases[0]?.lostMapOutputs === null ? "a cached block" : "anything"}.`,
    ...(luckyBlocks > 0 ? [`Lucky blocks survive ${LUCK}`] : []),
    ...notes,
  ];
}

/** How the tried command would have shown its own result. It needs the copy, which the result does not carry. */
const innerOutputs = new WeakMap<object, () => Output[]>();

export const whatIf = defineCommand({
  name: "what-if",
  summary: "Run a command on a copy of the cluster, and report what would be lost.",
  details:
    "After decommission, pause or partition, the copy runs on until the executors have left or expired. With --each, every figure of the result is the worst that any one case reaches, so `expect lostBlocks == 0` covers them all.",
  args: { command: optional(kind.command, "The command to try") },
  flags: { each: optional(kind.choice("executor", "host", "rack"), "Lose each of these in turn") },
  examples: ["what-if kill-executor e1", "what-if --each host", "what-if decommission e1 --deadline 2m"],
  effect: "session",
  nested: ({ command }) => (command ? [command] : []),
  check({ command, each }) {
    if ((command === undefined) === (each === undefined))
      throw usageError("Give what-if either a command or --each executor, host or rack.");
    if (command && ["undo", "reset", "import", "export", "report"].includes(command.command.name))
      throw usageError(`what-if cannot try ${command.command.name}.`, command.command.name);
  },
  run({ command, each }, outer): Tried | Surveyed {
    if (command === undefined) return survey(outer, each ?? "host");
    const tried = attempt(outer, command);
    if ((tried.result as { switchedOffBy?: string }).switchedOffBy)
      tried.withDecommissioning = attempt(outer, command, true);
    const { latestApp, conf } = outer.cluster;
    const unreleased = command.command.name === "advance" && latestApp?.imported && conf.dynamicAllocation;
    return Object.assign(tried, { notes: [...lossCaveats(latestApp), ...(unreleased ? [ALLOCATION_NOTE] : [])] });
  },
  story: (result) => ("cases" in result ? [] : result.story),
  show(result, { each }) {
    if ("cases" in result) return showSurvey(result, each ?? "");
    const { withDecommissioning, notes = [] } = result;
    const switchedOn = withDecommissioning
      ? [
          "",
          `With ${SETTINGS.decommission.key} and ${SETTINGS.storageDecommission.key} both true:`,
          ...showTried(withDecommissioning),
        ]
      : [];
    return [...showTried(result), ...switchedOn, ...notes, "That was a copy; the cluster is unchanged."];
  },
});

function showTried(tried: Tried): Output[] {
  return [
    ...(innerOutputs.get(tried)?.() ?? []).map((each) => (typeof each === "string" ? withoutAdvice(each) : each)),
    ...(tried.ranOnMs > 0 ? [`The copy then ran on for ${formatDuration(tried.ranOnMs)}.`] : []),
    ...("lostBlocks" in tried.result ? [] : showLosses(tried)),
    ...(tried.luckyBlocks > 0
      ? [`${count(tried.luckyBlocks, "block survives", "blocks survive")} (${some(tried.lucky, 3)}) ${LUCK}`]
      : []),
  ];
}
