// Why things are as they are, and what would happen if.

import { componentsNamed, entriesNamed, explainableNames } from "../analysis/catalogue.ts";
import { findProblems } from "../analysis/check.ts";
import type { Unit } from "../analysis/foresight.ts";
import { type Caveat, lossCaveats, timeCaveats } from "../analysis/imported.ts";
import { type Survey, survey } from "../analysis/survey.ts";
import { catalogue } from "../protocol/catalogue.ts";
import { usageError } from "../support/errors.ts";
import { describeEntry, listComponents, showEntries } from "../views/catalogue.ts";
import { diagramOf, showDiagram } from "../views/diagram.ts";
import { headSwitchedOn, showAttempt, showSurvey, storyOfAttempt, type Tried, triedResult } from "../views/losses.ts";
import { describeCaveat } from "../views/notes.ts";
import { problemRow, showProblems } from "../views/tables.ts";
import { checkHasUnits } from "./define/checks.ts";
import { defineCommand, defineWithFindings, optional, toggle } from "./define/command.ts";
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
  run: ({ script }, { session }) => diagramOf(session.messagesOf(script)),
  show: (result, { mermaid }) => showDiagram(result, mermaid),
});

export const explain = defineCommand({
  name: "explain",
  needsNoCluster: true,
  summary: "Describe a message or one of Spark's components; alone, list them.",
  args: {
    name: optional(kind.named("NAME", "a message or a component", explainableNames), "A message or a component"),
  },
  examples: ["explain UpdateBlockInfo", "explain BlockManagerMasterEndpoint"],
  effect: "view",
  run: ({ name }) => ({
    messages: (name === undefined ? catalogue() : entriesNamed(name)).map(describeEntry),
    components: componentsNamed(name),
  }),
  show: ({ messages, components }, { name }) =>
    name === undefined ? listComponents(components) : showEntries(messages, components),
});
