// The wording of advise.

import type { Advice } from "../analysis/advice/advise.ts";
import type { Finding } from "../analysis/advice/finding.ts";
import { count } from "../support/text.ts";
import { describeChange, describeEvidence, describeSaving, describeWhere, placeOf } from "./findings.ts";
import { describeApp } from "./imported.ts";
import { describeCaveat } from "./notes.ts";
import { left, type Output, onlyIf, table } from "./output.ts";
import { describeFidelity, roughFigure, roughTime } from "./replay.ts";
import { describeObstacle } from "./sizing.ts";

function findingResult(finding: Finding) {
  const { kind, rdd, subject: _, actions, ...facts } = finding;
  const texts = { where: describeWhere(finding), change: describeChange(finding) };
  return { kind, rdd, ...texts, ...facts, jobs: actions.map(({ job }) => job) };
}

export function adviceResult(advice: Advice) {
  const { caveats, obstacle, findings, sawAllActions: _, ...rest } = advice;
  const notes = [...(obstacle ? [describeObstacle(obstacle)] : describeLimits(advice)), ...caveats.map(describeCaveat)];
  return { ...rest, findings: findings?.map(findingResult) ?? null, notes };
}

export const describeLimits = ({ untried, sawAllActions }: Advice): string[] => [
  ...onlyIf(!sawAllActions, "Caching was not looked at, because the import stops before the log's last job."),
  ...onlyIf(untried > 0, `The application is large, so ${count(untried, "lesser change")} went untried.`),
];

function describeRun({ app, name, sparkVersion, time, executors, coreHours, busy }: Advice): string[] {
  const share = busy === null ? "" : `, ${Math.round(100 * busy)}% busy`;
  const waiting =
    time.waitingForExecutorsMs > 0 ? `, waiting for executors ${roughTime(time.waitingForExecutorsMs)}` : "";
  return [
    `${describeApp(name || app, sparkVersion)}: ${roughTime(time.totalMs)} on ${count(executors, "executor")}, ${roughFigure(coreHours)} core-hours${share}.`,
    `Jobs took ${roughTime(time.jobsMs)}${waiting}, and the driver alone ${roughTime(time.driverMs)}.`,
  ];
}

/** These bear on whether the list is whole. The result's notes have the rest. */
const SHOWN_CAVEATS = ["unfinished", "compacted", "missing-tasks"];

export function showAdvice(advice: Advice): Output[] {
  const { obstacle, fidelity, findings, caveats } = advice;
  if (obstacle) return [...describeRun(advice), describeObstacle(obstacle)];
  return [
    ...describeRun(advice),
    ...showFindings(findings ?? []),
    ...describeLimits(advice),
    ...caveats.filter(({ kind }) => SHOWN_CAVEATS.includes(kind)).map(describeCaveat),
    ...(fidelity ? describeFidelity(fidelity) : []),
  ];
}

function showFindings(findings: readonly Finding[]): Output[] {
  if (findings.length === 0) return ["Nothing to change."];
  const needsMemory = findings.some(({ kind }) => kind === "cache-too-small" || kind === "task-spill");
  return [
    table(findings, [
      left("Saves", (it) => describeSaving(it) ?? "unknown"),
      left("Change", describeChange),
      left("Where", placeOf),
    ]),
    ...findings.flatMap((finding) => describeEvidence(finding) ?? []),
    ...onlyIf(needsMemory, { hint: "For how much memory, import the log and run: fit" }),
  ];
}
