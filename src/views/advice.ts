// The wording of advise.

import type { Advice } from "../analysis/advice/advise.ts";
import { count } from "../support/text.ts";
import { describeApp } from "./imported.ts";
import { describeCaveat } from "./notes.ts";
import type { Output } from "./output.ts";
import { describeFidelity, roughFigure, roughTime } from "./replay.ts";
import { describeObstacle } from "./sizing.ts";

export function adviceResult({ caveats, obstacle, ...advice }: Advice) {
  return { ...advice, notes: [...(obstacle ? [describeObstacle(obstacle)] : []), ...caveats.map(describeCaveat)] };
}

export function describeRun({ app, name, sparkVersion, time, executors, coreHours, busy }: Advice): string[] {
  const share = busy === null ? "" : `, ${Math.round(100 * busy)}% busy`;
  const waiting =
    time.waitingForExecutorsMs > 0 ? `, waiting for executors ${roughTime(time.waitingForExecutorsMs)}` : "";
  return [
    `${describeApp(name || app, sparkVersion)}: ${roughTime(time.totalMs)} on ${count(executors, "executor")}, ${roughFigure(coreHours)} core-hours${share}.`,
    `Jobs took ${roughTime(time.jobsMs)}${waiting}, and the driver alone ${roughTime(time.driverMs)}.`,
  ];
}

export function showAdvice(advice: Advice): Output[] {
  const { obstacle, fidelity } = advice;
  if (obstacle) return [...describeRun(advice), describeObstacle(obstacle)];
  return [...describeRun(advice), ...(fidelity ? describeFidelity(fidelity) : [])];
}
