// Why things are as they are, and what would happen if.

import { entriesNamed, explainableNames, termsNamed } from "../analysis/catalogue.ts";
import { findProblems } from "../analysis/check.ts";
import { isFromRest } from "../analysis/evidence.ts";
import type { Unit } from "../analysis/foresight.ts";
import { type Caveat, lossCaveats, timeCaveats } from "../analysis/imported.ts";
import { instancesOf } from "../analysis/instances.ts";
import { lineageOf } from "../analysis/lineage.ts";
import { type Survey, survey } from "../analysis/survey.ts";
import { catalogue } from "../protocol/catalogue.ts";
import { type GlossaryEntry, glossary } from "../protocol/glossary/glossary.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { describeEntry, describeTerm, listNames, showEntries } from "../views/catalogue.ts";
import { diagramOf, showDiagram } from "../views/diagram.ts";
import { lineageResult, showLineage } from "../views/lineage.ts";
import { headSwitchedOn, showAttempt, showSurvey, storyOfAttempt, type Tried, triedResult } from "../views/losses.ts";
import { toJson } from "../views/messages.ts";
import { describeCaveat } from "../views/notes.ts";
import { showInstance } from "../views/table-values.ts";
import { problemRow, showProblems } from "../views/tables.ts";
import { checkHasUnits } from "./define/checks.ts";
import { defineCommand, defineWithFindings, optional, required, toggle } from "./define/command.ts";
import { type Context, notFound } from "./define/context.ts";
import { type Copied, killerOf, ownOutputs, tryCall } from "./define/copies.ts";

import * as kind from "./define/kinds.ts";

type WhatIf = { caveats: Caveat[] } & (
  | { unit: Unit; survey: Survey }
  | { tried: Copied; switchedOn: Copied | undefined }
);

export const whatIf = defineWithFindings({
  name: "what-if",
  summary: "Run a command on a copy of the cluster, and report what would be lost.",
  details:
    "The copy runs on until the consequences have played out: messages land, and processes leave or expire. With --each, every figure of the result is the worst that any one case reaches, so `expect lostBlocks == 0` covers them all.",
  args: { command: optional(kind.command, "The command to try") },
  flags: { each: optional(kind.choice("executor", "host", "rack"), "Lose each of these in turn") },
  examples: ["what-if kill-executor e1", "what-if --each host", "what-if decommission e1 --deadline 2m"],
  effect: "session",
  nested: ({ command }) => (command ? [command] : []),
  check({ command, each }) {
    if ((command === undefined) === (each === undefined))
      throw usageError("Give what-if either a command or --each executor, host or rack.");
    if (command?.command.inWhatIf === "refused")
      throw usageError(`what-if cannot try ${command.command.name}.`, command.command.name);
  },
  find({ command, each: unit = "host" }, context): WhatIf {
    const { cluster, session } = context;
    if (command === undefined) {
      const { app } = context;
      const apps = context.call.options.app === undefined ? [...cluster.apps.values()] : [app];
      checkHasUnits(cluster, apps, unit);
      return { unit, survey: survey(cluster, apps, unit, killerOf(context, unit)), caveats: lossCaveats(app) };
    }
    const tried = tryCall(session, command);
    const { switchesToTry = [] } = tried.verdict;
    const allOn = new Map(switchesToTry.map((key) => [key, "true"]));
    return {
      tried,
      switchedOn: allOn.size > 0 ? tryCall(session, command, allOn) : undefined,
      caveats: [...lossCaveats(cluster.latestApp), ...(command.command.passesTime ? timeCaveats(cluster) : [])],
    };
  },
  publish(found): Tried | (Survey & { notes: string[] }) {
    const notes = found.caveats.map(describeCaveat);
    if ("survey" in found) return { ...found.survey, notes };
    const { tried, switchedOn } = found;
    return { ...triedResult(tried), ...(switchedOn && { withDecommissioning: triedResult(switchedOn) }), notes };
  },
  story(found) {
    if ("survey" in found) return [];
    const { context, result } = found.tried;
    return [...storyOfAttempt(found.tried), ...(context.call.command.story?.(result) ?? [])];
  },
  show(found) {
    const notes = found.caveats.map(describeCaveat);
    if ("survey" in found) return [...showSurvey(found.survey, found.unit), ...notes];
    const { tried, switchedOn } = found;
    const outputs = showAttempt(tried, ownOutputs(tried));
    if (switchedOn) outputs.push("", headSwitchedOn(tried.verdict), ...showAttempt(switchedOn, ownOutputs(switchedOn)));
    return [...outputs, ...notes, "That was a copy; the cluster is unchanged."];
  },
});

export const check = defineCommand({
  name: "check",
  summary: "Compare the driver's tables with the real stores.",
  details:
    "It finds ghost locations and executors, stranded blocks, drifted memory and missing replicas. To fail on any: expect problems.count == 0",
  examples: ["check"],
  effect: "view",
  run: (_, { cluster, app }) => ({ problems: findProblems(cluster, app).map(problemRow) }),
  show: ({ problems }) => showProblems(problems),
});

export const diagram = defineCommand({
  name: "diagram",
  summary: "Draw the messages of the last command, or of a script, as a sequence diagram.",
  args: { script: optional(kind.script, "A script, which runs on an empty cluster") },
  flags: { mermaid: toggle("Print Mermaid text") },
  examples: ["diagram", "diagram --mermaid"],
  effect: "session",
  result: "transparent",
  nested: ({ script }) => script ?? [],
  run: ({ script }, { session }) => diagramOf((hear) => session.listenTo(script, hear)),
  show: (result, { mermaid }) => showDiagram(result, mermaid),
});

export const explain = defineWithFindings({
  name: "explain",
  needsNoCluster: ({ id }) => id === undefined,
  summary: "Describe one of Spark's messages, classes or methods; alone, list them.",
  details:
    "It says which command shows the thing, and where older Spark differed. With an id, it shows the live object under Spark's field names.",
  args: {
    name: optional(kind.named("NAME", "a name that `explain` knows", explainableNames), "A name, in any letter case"),
    id: optional(kind.liveId, "An executor, block, worker or other id"),
  },
  examples: ["explain UpdateBlockInfo", "explain BlockManagerMasterEndpoint", "explain BlockManagerInfo e1"],
  effect: "view",
  find({ name, id }, context) {
    const terms = name === undefined ? glossary() : termsNamed(name);
    return {
      messages: (name === undefined ? catalogue() : entriesNamed(name)).map(describeEntry),
      components: terms.map(describeTerm),
      live: name === undefined || id === undefined ? undefined : liveObject(name, terms, id, context),
    };
  },
  publish: ({ messages, components, live }) => ({ messages, components, live: toJson(live?.value) }),
  show({ messages, components, live }, { name }) {
    if (live) return showInstance(live.title, live.value);
    return name === undefined ? listNames(components) : showEntries(messages, components);
  },
});

function liveObject(name: string, terms: readonly GlossaryEntry[], id: string, context: Context) {
  const instances = terms.map((term) => instancesOf(term.name)).find((each) => each !== undefined);
  if (instances === undefined)
    throw usageError(`${name} has no live object to show. Leave out the id, and it says what shows it.`, id);
  const all = instances.all(context);
  const key = all.has(id) ? id : [...all.keys()].find((each) => each.toLowerCase() === id.toLowerCase());
  if (key === undefined) throw notFound(`${name} for`, id, all.keys(), "There is none at all.");
  return { title: `${name} ${key}`, value: all.get(key) ?? null };
}

export const lineage = defineWithFindings({
  name: "lineage",
  summary: "Draw an RDD's ancestors, with their stages and what is cached.",
  details:
    "The RDD is at the top and its sources at the bottom. Each RDD is drawn once, under the earliest stage that computes it. A stage is skipped if its map outputs are all there, and not needed if whatever reads them is cached or skipped.",
  args: { rdd: required(kind.rdd, "The RDD") },
  flags: { all: toggle("Draw all of a long lineage") },
  examples: ["lineage 6"],
  effect: "view",
  find({ rdd }, context) {
    const { app } = context;
    if (isFromRest(app))
      throw new BlockctlError(
        "failed",
        "The REST API does not show lineage. For it, import the event log (spark.eventLog.enabled).",
      );
    if (!app.driver.graph.rdds.has(rdd)) context.rdd(rdd);
    return { drawn: lineageOf(app, rdd), notes: lossCaveats(app).filter(bearsOnLineage).map(describeCaveat) };
  },
  publish: ({ drawn, notes }) => ({ ...lineageResult(drawn), notes }),
  show: ({ drawn, notes }, { all }) => [...showLineage(drawn, all), ...notes],
});

const bearsOnLineage = ({ kind: caveat }: Caveat): boolean => caveat === "inferred-blocks";
