// How the run went, and what to change.

import type { Advice } from "../../analysis/advice/advise.ts";
import type { Finding } from "../../analysis/advice/finding.ts";
import type { Report } from "../../analysis/report/report.ts";
import { sum } from "../../support/numbers.ts";
import { count } from "../../support/text.ts";
import { describeChange, describeEvidence, describeSaving, placeOf } from "../findings.ts";
import { describeFailedJobs } from "../jobs.ts";
import { onlyIf, shortened, sizeText } from "../output.ts";
import { roughFigure, roughTime } from "../replay.ts";
import { type Html, html, NOTHING, paragraphs } from "./html.ts";
import { box, key, plot, shape } from "./plot.ts";

export function verdictSection(report: Report): Html {
  const { findings } = report.advice;
  const { tone, text } = verdictOf(report);
  const failures = describeFailedJobs(report.jobs).map((line) => shortened(line, 400));
  const list = findings?.length ? html`<ol class="findings">${findings.map(findingItem)}</ol>` : "";
  return html`<section id="verdict"><p class="verdict ${tone}">${text}</p>${paragraphs(failures, "failure")}${list}${figures(report)}${timeSpent(report)}</section>`;
}

function verdictOf(report: Report): { tone: "bad" | "fair" | "good" | "plain"; text: string } {
  const { advice, jobs, timeline } = report;
  // A timeline has jobs that fail after the moment of an import, and lacks those that ran on it later.
  const failures = [...jobs.filter(({ status }) => status === "FAILED"), ...timeline.jobs.filter((job) => job.failed)];
  const failed = new Set(failures.map(({ job }) => job)).size;
  const lost = timeline.lanes.filter(({ ending }) => ending === "lost").length;
  const running = jobs.filter(({ status }) => status === "RUNNING").length;
  const news = [
    ...onlyIf(running > 0, `${count(running, "job has", "jobs have")} not ended.`),
    ...onlyIf(failed > 0, `${failed} of ${count(Math.max(jobs.length, timeline.jobs.length), "job")} failed.`),
    ...onlyIf(lost > 0, `${count(lost, "executor was", "executors were")} lost.`),
    advice.findings === null ? describeContents(report) : describeChanges(advice),
  ].filter((sentence) => sentence !== undefined);
  if (failed + lost + running > 0 || advice.findings?.length)
    return { tone: failed > 0 ? "bad" : "fair", text: news.join(" ") };
  if (advice.findings === null) return { tone: "plain", text: describeContents(report) };
  if (report.memory?.fit?.needsMore && !report.memory.fit.guesswork)
    return { tone: "fair", text: "The cache is short of memory, but no change that was tried saves much." };
  const isWhole = advice.sawAllActions && advice.untried === 0 && report.origin?.finished !== false;
  return isWhole
    ? { tone: "good", text: "Nothing to change in its caching or executors." }
    : { tone: "plain", text: "Nothing to change, in the part that could be looked at." };
}

function describeChanges({ findings }: Advice): string | undefined {
  const [first, ...rest] = findings ?? [];
  if (first === undefined) return undefined;
  const saving = describeSaving(first, "up to");
  const changes = `${count(rest.length + 1, "change")} would help.`;
  return saving === null ? changes : `${changes} ${rest.length > 0 ? "The first" : "It"} saves ${saving}.`;
}

/** Where there is no run to judge. */
function describeContents({ timeline, rdds }: Report): string {
  const running = timeline.lanes.filter(({ to }) => to === null).length;
  if (running + rdds.length === 0) return "No executor is running, and nothing is cached.";
  const partitions = sum(rdds.map(({ cachedPartitions }) => cachedPartitions));
  const cached =
    partitions > 0 ? `${count(partitions, "cached partition")} of ${count(rdds.length, "RDD")}` : "no cached partition";
  return `${count(running, "executor")} ${running === 1 ? "holds" : "hold"} ${cached}.`;
}

function findingItem(finding: Finding): Html {
  const change = describeChange(finding);
  const [saving, evidence] = [describeSaving(finding), describeEvidence(finding)];
  return html`<li><div><b>${change.charAt(0).toUpperCase()}${change.slice(1)}</b><p class="where">${placeOf(finding)}</p>${evidence ? html`<p>${shortened(evidence, 400)}</p>` : ""}</div>
<span class="saving">${saving === null ? html`<small>saving unknown</small>` : html`<small>saves</small> ${saving}`}</span></li>`;
}

function figures({ advice, jobs, timeline, origin }: Report): Html {
  if (jobs.length === 0) return NOTHING;
  const { time, executors, coreHours, busy } = advice;
  const { totals, peak, holdings } = timeline;
  const isSized = holdings.every((it) => it.isSized || it.first > peak || it.after <= peak);
  const held = isSized ? (totals.memory[peak] ?? 0) + (totals.disk[peak] ?? 0) : null;
  const isTimed = time.totalMs > 0;
  const all = [
    ...onlyIf(isTimed, ["Run time", roughTime(time.totalMs)]),
    ["Jobs", String(jobs.length)],
    ["Most executors", String(executors)],
    ...onlyIf(isTimed, ["Core-hours", roughFigure(coreHours)]),
    ...onlyIf(Boolean(busy), ["Cores busy", `${Math.round(100 * (busy ?? 0))}%`]),
    ...onlyIf(timeline.end > 0 && holdings.length > 0 && held !== null, [
      origin?.isInferred ? "Inferred peak" : "Peak storage",
      sizeText(held),
    ]),
  ];
  return html`<dl class="tiles">${all.map(([name = "", value = ""]) => html`<div><dt>${name}</dt><dd>${value}</dd></div>`)}</dl>`;
}

function timeSpent({ advice: { time }, jobs }: Report): Html {
  if (jobs.length === 0 || time.totalMs === 0) return NOTHING;
  const parts = [
    { kind: "job", name: "in jobs", ms: time.jobsMs },
    { kind: "waiting", name: "waiting for executors", ms: time.waitingForExecutorsMs },
    { kind: "life", name: "in the driver alone", ms: time.driverMs },
  ].filter(({ ms }) => ms > 0);
  let reached = 0;
  const bars = parts.map(({ kind, ms }) => shape(kind, [box(reached, (reached += ms / time.totalMs), 0, 8)]));
  return html`<div class="spent">${plot("Where the time went", 8, bars, [])}<div class="track-head">${parts.map(({ kind, name, ms }) => key(kind, `${roughTime(ms)} ${name}`))}</div></div>`;
}
