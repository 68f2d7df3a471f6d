// Commands about the cluster as a whole and its history.

import { checkExpectation, OPERATORS, segmentsOf } from "../analysis/expectation.ts";
import { isLate, settingRows } from "../analysis/settings.ts";
import { Cluster } from "../cluster/cluster.ts";
import { DamagedFile } from "../io/files.ts";
import { folderOfOutput, SIGNATURE, sealed, writeOutput } from "../io/write-output.ts";
import { bearsOnStart } from "../protocol/foreign-settings.ts";
import { publicValue } from "../protocol/public-value.ts";
import { findSetting, isClusterWide, SETTINGS } from "../protocol/settings.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { CONCEALED } from "../support/secrets.ts";
import { count } from "../support/text.ts";
import { background, missError, unmet } from "../views/expectation.ts";
import { commandHelp, flagsHelp, listTopics, promptHelp, promptOverview } from "../views/help.ts";
import { formatValue } from "../views/messages.ts";
import { settingsTable, settingWarning } from "../views/settings.ts";
import { defineCommand, optional, required, type Topic } from "./define/command.ts";
import * as kind from "./define/kinds.ts";
import { resultPath, resultValue } from "./define/result-path.ts";
import { settingKey, settingValue } from "./define/setting-key.ts";
import { force } from "./define/shared-flags.ts";
import { COMMON_FLAGS, describeCommand, describeFlags } from "./define/usage.ts";

/** The driver and its executors must agree on these. */
const FIXED_WITH_DRIVER = new Set([SETTINGS.shuffleService.key, SETTINGS.shuffleServiceServesRdds.key]);

export const set = defineCommand({
  name: "set",
  summary: "Change a setting, by Spark's name for it.",
  details: "An application keeps the values that it was submitted with. With --app, it changes that application alone.",
  args: {
    key: required(settingKey, "The setting; `settings` lists them"),
    value: required(settingValue, "Its value, as in spark-defaults.conf"),
  },
  examples: ["set spark.storage.replication.proactive false", "set blockctl.network.latency 2ms"],
  effect: "change",
  inWhatIf: "latent",
  conceal(word, { key, value }) {
    if (typeof key !== "string") return word;
    // It may be the rest of an address that has a space in it, and no quotes.
    return typeof value === "string" && value.includes("://") ? CONCEALED : publicValue(key, word);
  },
  check: ({ key, value }) => void findSetting(key)?.parse(value),
  run({ key, value }, context): { warning?: string } {
    const { cluster, session, call } = context;
    const setting = findSetting(key);
    const only = call.options.app === undefined || isClusterWide(key) ? undefined : context.app;
    const late = isLate(cluster, key, value, only);
    if (late && FIXED_WITH_DRIVER.has(key) && (only ?? cluster.latestApp)?.driver.env.alive)
      throw new BlockctlError(
        "conflict",
        `It is too late to set ${key}: the driver has started. Set it before the first executor.`,
        { word: key },
      );
    context.leavesTrace = setting !== undefined || bearsOnStart(key);
    if (context.leavesTrace) cluster.set(key, value, only);
    // Spark reviews its executors ten times a second; here only a change prompts a review.
    for (const { driver } of cluster.apps.values()) if (setting && driver.env.alive) driver.allocation?.wake();
    const warning = settingWarning(key, value, late, cluster, only);
    if (warning) session.note(warning);
    return { warning };
  },
});

export const settings = defineCommand({
  name: "settings",
  summary: "The settings that blockctl acts on, with their values for the application.",
  examples: ["settings"],
  effect: "view",
  run(_, context) {
    const { cluster, call } = context;
    // Looking must not start the default application, which would then miss the settings still to come.
    const app = call.options.app === undefined ? cluster.latestApp : context.app;
    return { settings: settingRows(cluster, app) };
  },
  show: (result) => [settingsTable(result.settings)],
});

export const expect = defineCommand({
  name: "expect",
  summary: "Fail unless a field of the last result is as stated.",
  details:
    "In a path, a list's items go by their first field or by [INDEX], and `count` is its length. A list equals its items, in any order, with commas between. " +
    "In bash, write lt, le, gt and ge for < <= > >=.",
  args: {
    path: required(resultPath, "A field, such as stored, at.count or executors.e1.remainingMemory"),
    operator: required({ ...kind.choice(...OPERATORS), placeholder: "OP" }, "== != < <= > >= contains lacks"),
    value: required(resultValue, "A number, a size, a duration, text, true, false or null"),
  },
  examples: ["expect stored == true", "expect refused le 0"],
  effect: "session",
  result: "transparent",
  asserts: true,
  run(expectation, { session: { last }, cluster }) {
    const { path } = expectation;
    if (last === undefined)
      throw new BlockctlError("failed", "expect tests the result of the command before it, and there is none.");
    if (segmentsOf(path).length > 50) throw usageError("A path can have at most 50 parts.", path);
    try {
      const miss = checkExpectation(last.result, expectation, formatValue);
      if (miss) throw missError(miss, expectation);
      return { passed: true };
    } catch (error) {
      if (!(error instanceof BlockctlError)) throw error;
      error.word ??= path;
      error.details.push(...background(error, last.command, cluster));
      throw error;
    }
  },
});

export const mustFail = defineCommand({
  name: "!",
  summary: "Fail unless the command fails.",
  details:
    "A mistake in the command's syntax is still an error of the script, so that a typo cannot pass for the failure that was meant.",
  args: { command: required(kind.command, "The command that must fail") },
  examples: ["! kill-executor e9"],
  effect: "session",
  asserts: true,
  nested: ({ command }) => [command],
  nesting: "part",
  run({ command }, { session }) {
    try {
      session.perform(command);
    } catch (error) {
      if (!(error instanceof BlockctlError) || error.code === "interrupted" || error instanceof DamagedFile)
        throw error;
      return { failed: true, error: { code: error.code as string, message: error.message } };
    }
    throw unmet(`Expected this to fail, but it succeeded: ${command.text}`);
  },
  show: ({ error }) => [`Failed, as expected: ${error.message}`],
});

export const source = defineCommand({
  name: "source",
  summary: "Run a script on the current cluster, as one step. If it fails, none of it stays.",
  args: { script: required(kind.script, "The script") },
  examples: ["source examples/setup/small-cluster.blk"],
  effect: "session",
  result: "transparent",
  nested: ({ script }) => script,
  nesting: "lines",
  run({ script }, { session }) {
    session.asOneStep(() => script.forEach((call) => session.execute(call)));
    return { commands: script.length };
  },
});

export const reset = defineCommand({
  name: "reset",
  summary: "Start again with an empty cluster. `undo` brings the old one back.",
  examples: ["reset"],
  effect: "change",
  startsAfresh: true,
  inWhatIf: "refused",
  run(_, { session }) {
    session.replace(new Cluster());
    return {};
  },
  show: () => ["The cluster is empty. To get the old one back: undo"],
});

export const undo = defineCommand({
  name: "undo",
  summary: "Take back the last command that changed something.",
  examples: ["undo"],
  effect: "session",
  rewinds: true,
  unrepeatable: true,
  inWhatIf: "refused",
  run: (_, { session }) => session.undo(),
  show: ({ undone, commands }) => [
    `Undid: ${undone}${commands > 1 ? ` (and ${count(commands - 1, "more command")})` : ""}`,
  ],
});

export const exportScript = defineCommand({
  name: "export",
  summary: "Write the script that rebuilds this cluster.",
  details: "At the prompt it includes the expectations that have passed, so an exploration becomes a test.",
  args: { file: optional(kind.file, "Where to write it; by default it is printed") },
  flags: { force },
  examples: ["export"],
  effect: "view",
  unrepeatable: true,
  inWhatIf: "refused",
  run({ file, force: overwrite }, { session }): { commands: number; file?: string; script?: string } {
    const { lines, commands } = session.script(folderOfOutput(file));
    const script = `# ${SIGNATURE} export.\n${lines.map((line) => `${line}\n`).join("")}`;
    if (file === undefined) return { commands, script };
    writeOutput(file, sealed(script), overwrite);
    return { commands, file };
  },
  show: ({ commands, file, script }) => [script?.trimEnd() ?? `Wrote ${count(commands, "command")} to ${file}.`],
});

export const help = defineCommand({
  name: "help",
  summary: "Describe a command, or list those of a topic; `help all` lists every one.",
  args: { command: optional(kind.helpSubject, "A command or a topic") },
  examples: ["help put-block", "help faults"],
  effect: "view",
  needsNoCluster: true,
  run({ command: name }, { session: { topics } }) {
    const described = (some: readonly Topic[]) =>
      some.flatMap(({ title, commands }) => commands.map((command) => ({ ...describeCommand(command), topic: title })));
    const all = described(topics);
    const named = all.filter(({ command }) => command === name);
    const ofTopic = described(topics.filter((topic) => topic.name === name));
    return { commands: [named, ofTopic].find(({ length }) => length > 0) ?? all };
  },
  show({ commands: [first] }, { command: name }, { session: { topics } }) {
    if (name === undefined) return promptOverview(topics);
    if (name === "flags") return flagsHelp(describeFlags(COMMON_FLAGS));
    if (name === "prompt") return promptHelp();
    // Some topics have the name of a view.
    const list = listTopics(topics.filter((topic) => name === "all" || topic.name === name));
    return first?.command === name ? [...commandHelp(first), ...list] : list.slice(1);
  },
});
