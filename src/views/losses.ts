// What is lost, on the cluster or on a copy.

import type { Unmoved } from "../analysis/drain.ts";
import type { Figure } from "../analysis/evidence.ts";
import type { Unit } from "../analysis/foresight.ts";
import type { Losses, LossReport, Recovery } from "../analysis/losses.ts";
import type { Figures, Survey } from "../analysis/survey.ts";
import type { Attempt, Verdict } from "../analysis/what-if.ts";
import { SETTINGS } from "../protocol/settings.ts";
import { count, some } from "../support/text.ts";
import { formatDuration, formatSize, SECOND } from "../support/units.ts";
import { rddName } from "./names.ts";
import { bytes, isHint, left, millis, type Output, onlyIf, right, shortened, table, wideIf } from "./output.ts";
import { narrate } from "./story.ts";

function describeLosses({ lostBlocks, lostBytes, lostMapOutputs, lostShuffleBytes }: Losses): string {
  if (lostBlocks === null) return "What is lost is unknown.";
  const size = (figure: Figure): string => (figure === null ? "size unknown" : formatSize(figure));
  const parts = [];
  if (lostBlocks) parts.push(`${count(lostBlocks, "cached block")} (${size(lostBytes)})`);
  if (lostMapOutputs) parts.push(`${count(lostMapOutputs, "map output")} (${size(lostShuffleBytes)})`);
  if (parts.length > 0) return `Lost: ${parts.join(" and ")}.`;
  return lostMapOutputs === null ? "No cached block is lost." : "Nothing is lost.";
}

function describePrice(losses: Losses & Recovery): string {
  const { recomputeMs } = losses;
  return `${describeLosses(losses)}${recomputeMs ? ` Making it again takes ${formatDuration(recomputeMs)} of task time.` : ""}`;
}

type Row = Partial<Recovery> & { app: string; needed?: boolean };

function describeRecovery({ recomputeMs, unrecoverableBlocks, needed }: Row): string {
  if (needed === false) return "not needed again";
  if (unrecoverableBlocks) return `${unrecoverableBlocks} fail a job`;
  if (typeof recomputeMs !== "number") return "";
  return recomputeMs > 0 ? `recomputed in ${formatDuration(recomputeMs)}` : "recomputed";
}

export function showLosses(report: LossReport): Output[] {
  const { ended, lostBlocks, lostMapOutputs } = report;
  if (ended.length === 0) return showLostData(report);
  const headline = `${some(ended)} ${ended.length === 1 ? "has" : "have"} ended, and must be submitted again.`;
  return [headline, ...onlyIf(Boolean(lostBlocks || lostMapOutputs), describeLosses(report))];
}

function showLostData(report: LossReport): Output[] {
  const { rdds, shuffles } = report;
  const unneeded = report.unneededMapOutputs ?? 0;
  const ofStreams = report.lostStreamBlocks ?? 0;
  const ofCheckpoints = (report.unrecoverableBlocks ?? 0) - ofStreams;
  const then = [...rdds, ...shuffles].some(describeRecovery) ? [left<Row>("If Needed", describeRecovery)] : [];
  const areNamed = rdds.some(({ origin }) => origin);
  const apps = new Set([...rdds, ...shuffles].map(({ app }) => app));
  const whose = onlyIf(
    apps.size > 1,
    left<Row>("App", ({ app }) => app),
  );
  return [
    describePrice(report),
    table(rdds, [
      ...whose,
      right("RDD", (it) => it.rdd),
      ...onlyIf(
        areNamed,
        left<LossReport["rdds"][number]>("Name", (it) => shortened(rddName(it) ?? "", 24)),
      ),
      right("Lost Blocks", (it) => it.lostBlocks),
      bytes("Size", (it) => it.lostBytes),
      wideIf(
        areNamed,
        left("Blocks", (it) => some(it.blocks, then.length > 0 ? 1 : 3)),
      ),
      ...then,
    ]),
    table(shuffles, [
      ...whose,
      right("Shuffle", (it) => it.shuffle),
      right("Lost Map Outputs", (it) => it.lostMapOutputs),
      bytes("Size", (it) => it.lostShuffleBytes),
      ...then,
    ]),
    ...onlyIf(
      unneeded > 0,
      `No later job in the log, and no lost block, needs ${count(unneeded, "map output")} of these, so that costs no time.`,
    ),
    ...onlyIf(ofStreams > 0, `${count(ofStreams, "block")} came from a stream, and cannot be computed again.`),
    ...(ofCheckpoints > 0
      ? [
          `${count(ofCheckpoints, "block")} cannot be computed again, because a local checkpoint has cut the lineage: a job that needs one fails.`,
        ]
      : []),
  ];
}

export interface Tried extends LossReport {
  result: object;
  /** Blocks that survive only because a random draw put a replica elsewhere. */
  luckyBlocks: number;
  lucky: string[];
  /** What happened on the copy, in words. */
  story: string[];
  /** How long the copy ran after the command, for its consequences. */
  ranOnMs: number;
  /** Blocks and map outputs that go in that time with or without the command. */
  lostAnyway: number;
  /** When a switch keeps blocks from migrating: the same command with the switches on. */
  withDecommissioning?: Tried;
  withSparkDefaults?: Unmoved;
  notes?: string[];
}

export const storyOfAttempt = ({ events, elapsedMs }: Attempt): string[] =>
  narrate(events, 12, elapsedMs > 0, { onCopy: true });

export function triedResult(tried: Attempt): Tried {
  const { result, losses, lucky, ranOnMs, lostAnyway, verdict } = tried;
  const { withSparkDefaults } = verdict;
  const story = storyOfAttempt(tried);
  return { result, ...losses, luckyBlocks: lucky.length, lucky, story, ranOnMs, lostAnyway, withSparkDefaults };
}

export function headSwitchedOn({ switchesToTry: keys = [] }: Verdict): string {
  return `With ${keys.slice(0, -1).join(", ")} and ${keys.at(-1)} ${keys.length === 2 ? "both" : "all"} true:`;
}

/** Completes "because …". */
export const describeSwitchedOff = (key: string): string =>
  key === SETTINGS.sparkVersion.key ? "Spark has no decommissioning before 3.1" : `${key} is false`;

export const describeSparkDefaults = (unmoved: Unmoved): string =>
  `That takes decommissioning to be switched on. Under Spark's defaults it is off, and nothing moves. ${describeLosses(unmoved)}`;

const LUCK = "only by the luck of placement: the replication policy could have put every copy on what was lost.";

const UNTRIED = [
  "Nothing happened that this could affect, so what it would lose is unknown.",
  "To try it with the commands that should follow, put them all in a script: what-if source FILE",
];

/** `own` is how the tried command shows its result, which may tell the losses already. */
export function showAttempt(attempt: Attempt, own: readonly Output[]): Output[] {
  const { result, losses, lucky, ranOnMs, untried, lostAnyway } = attempt;
  const verdict = untried ? UNTRIED : showLosses(losses);
  return [
    ...own.filter((output) => !isHint(output)),
    ...onlyIf(ranOnMs >= SECOND, `The copy then ran on for ${formatDuration(ranOnMs)}.`),
    ...("lostBlocks" in result ? [] : verdict),
    ...onlyIf(
      lostAnyway > 0,
      `${count(lostAnyway, "other block or map output goes", "other blocks or map outputs go")} in that time, with or without this.`,
    ),
    ...onlyIf(
      lucky.length > 0,
      `${count(lucky.length, "block survives", "blocks survive")} (${some(lucky, 3)}) ${LUCK}`,
    ),
  ];
}

export function showSurvey(found: Survey, unit: Unit): Output[] {
  const { cases, luckyBlocks } = found;
  const takesTime = cases.some(({ recomputeMs }) => recomputeMs);
  return [
    table(cases, [
      left(`Lost ${unit.charAt(0).toUpperCase()}${unit.slice(1)}`, (it) => it.lost),
      right("Lost Blocks", (it) => it.lostBlocks),
      bytes("Size", (it) => it.lostBytes),
      right("Lost Map Outputs", (it) => it.lostMapOutputs ?? "unknown"),
      bytes("Shuffle Size", (it) => it.lostShuffleBytes),
      ...onlyIf(
        takesTime,
        millis<Figures>("To Recompute", (it) => it.recomputeMs),
      ),
      ...onlyIf(
        luckyBlocks > 0,
        right<Figures>("Lucky", (it) => it.luckyBlocks),
      ),
    ]),
    describeWorst(found, unit),
    ...onlyIf(luckyBlocks > 0, `Lucky blocks survive ${LUCK}`),
  ];
}

function describeWorst({ cases, worst }: Survey, unit: Unit): string {
  const worstCase = cases.find(({ lost }) => lost === worst);
  if (worstCase === undefined)
    return `No single ${unit} loses ${cases[0]?.lostMapOutputs === null ? "a cached block" : "anything"}.`;
  // A number alone would read as a count.
  const name = /^\d+$/.test(worstCase.lost) ? `${unit} ${worstCase.lost}` : worstCase.lost;
  if (worstCase.endedApps > 0) return `The worst is ${name}, which ends ${count(worstCase.endedApps, "application")}.`;
  return `The worst is ${name}. ${describePrice(worstCase)}`;
}
