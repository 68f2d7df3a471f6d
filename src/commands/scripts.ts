// Commands about the cluster as a whole and its history.
import { Cluster } from "../cluster/cluster.ts";
import { SIGNATURE, sealed, writeOutput } from "../io/files.ts";
import { findSetting, SETTINGS, settingKeys } from "../protocol/settings.ts";
import { isBefore } from "../protocol/versions.ts";
import { BlockctlError, usageError } from "../support/errors.ts";
import { closest, count, didYouMean, quoted } from "../support/text.ts";
import { left, table, wide } from "../views/output.ts";
import { defineCommand, type Kind, optional, required, toggle } from "./define/command.ts";
import * as kind from "./define/kinds.ts";
import { aligned, COMMON_FLAGS, describeCommand, describeFlags, overview } from "./define/usage.ts";

/** Real settings that are a slip of the pen away from one of ours, and must not be taken for typos. */
const NEIGHBOURS = new Set([
  "spark.rpc.lookupTimeout",
  "spark.shuffle.service.db.enabled",
  "spark.shuffle.service.port",
  "spark.executor.vcores",
]);

const settingKey: Kind<string> = {
  placeholder: "KEY",
  parse(key) {
    if (findSetting(key)) return key;
    const typoOf = NEIGHBOURS.has(key) ? undefined : closest(key, settingKeys(), 3);
    if (typoOf === undefined && /^spark\.[\w.-]+$/.test(key)) return key;
    const guess = typoOf ?? settingKeys().find((each) => each.endsWith(`.${key}`));
    const advice = key.includes("=")
      ? " Put a space between the key and the value."
      : guess
        ? ` Did you mean ${guess}?`
        : didYouMean(key, settingKeys()) || " `settings` lists them.";
    throw usageError(`${quoted(key.split("=")[0] ?? "")} is not a setting.${advice}`, key);
  },
  complete: settingKeys,
};

/** The driver and its executors must agree on these. */
const FIXED_WITH_DRIVER = new Set([SETTINGS.shuffleService.key, SETTINGS.shuffleServiceServesRdds.key]);

export const set = defineCommand({
  name: "set",
  summary: "Change a setting, by Spark's name for it.",
  args: {
    key: required(settingKey, "The setting; `settings` lists them"),
    value: required(kind.text("VALUE"), "Its value, as in spark-defaults.conf"),
  },
  examples: ["set spark.storage.replication.proactive false", "set blockctl.network.latency 2ms"],
  effect: "change",
  check: ({ key, value }) => void findSetting(key)?.parse(value),
  run({ key, value }, context): { warning?: string } {
    const { cluster, session } = context;
    const setting = findSetting(key);
    const before = cluster.shared.settings.get(key) ?? setting?.initial;
    const late =
      setting?.atStart &&
      cluster.network.processes.size > 0 &&
      (before === undefined || setting.parse(value) !== setting.parse(before));
    if (late && FIXED_WITH_DRIVER.has(key) && cluster.latestApp?.driver.env.alive)
      throw new BlockctlError(
        "conflict",
        `It is too late to set ${key}: the driver has started. Set it before the first executor.`,
        { word: key },
      );
    // The value of a setting that we have no use for may be a secret, so it is kept nowhere.
    context.leavesTrace = setting !== undefined;
    if (setting) cluster.set(key, value);
    // Spark reviews its executors ten times a second; here only a change prompts a review.
    for (const { driver } of cluster.apps.values()) if (setting && driver.env.alive) driver.allocation?.wake();
    const warning = !setting
      ? `blockctl does not emulate ${key}, so this has no effect.`
      : late
        ? `${key} applies only to processes that start from now on.`
        : setting.key === SETTINGS.sparkVersion.key && isBefore(`${setting.initial}.999`, cluster.conf.sparkVersion)
          ? `blockctl knows Spark up to ${setting.initial}, and follows that for ${value}.`
          : undefined;
    if (warning) session.note(warning);
    return { warning };
  },
});

export const settings = defineCommand({
  name: "settings",
  summary: "The settings that blockctl acts on, with their values.",
  examples: ["settings"],
  effect: "view",
  run: (_, { cluster: { shared } }) => ({
    settings: Object.values(SETTINGS).map(({ key, initial, doc }) => ({
      key,
      value: shared.settings.get(key) ?? initial ?? null,
      isDefault: !shared.settings.has(key),
      doc,
    })),
  }),
  show: (result) => [
    table(result.settings, [
      left("Setting", (it) => it.key),
      left("Value", (it) => `${it.value ?? ""}${it.isDefault ? "" : " (set)"}`),
      wide(left("Meaning", (it) => it.doc)),
    ]),
  ],
});

export const source = defineCommand({
  name: "source",
  summary: "Run a script on the current cluster, as one step. If it fails, none of it stays.",
  args: { script: required(kind.script, "The script") },
  examples: ["source examples/setup/small-cluster.blk"],
  effect: "session",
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
  run(_, { session }) {
    const [undone = "", ...rest] = session.undo();
    // A step also holds the views and expectations that followed it, which changed nothing.
    const changes = session.topics.flatMap(({ commands }) => commands).filter(({ effect }) => effect === "change");
    const names = new Set(changes.map(({ name }) => name));
    return { undone, commands: 1 + rest.filter((line) => names.has(line.split(" ", 1)[0] ?? "")).length };
  },
  show: ({ undone, commands }) => [
    `Undid: ${undone}${commands > 1 ? ` (and ${count(commands - 1, "more command")})` : ""}`,
  ],
});

export const force = toggle("Replace the file even if blockctl did not write it");

export const exportScript = defineCommand({
  name: "export",
  summary: "Write the script that rebuilds this cluster.",
  details: "At the prompt it includes the expectations that have passed, so an exploration becomes a test.",
  args: { file: optional(kind.file, "Where to write it; by default it is printed") },
  flags: { force },
  examples: ["export"],
  effect: "view",
  run({ file, force: overwrite }, { session }): { commands: number; file?: string; script?: string } {
    const lines = session.script();
    const script = `# ${SIGNATURE} export.\n${lines.map((line) => `${line}\n`).join("")}`;
    if (file === undefined) return { commands: lines.length, script };
    writeOutput(file, sealed(script), overwrite);
    return { commands: lines.length, file };
  },
  show: ({ commands, file, script }) => [script?.trimEnd() ?? `Wrote ${count(commands, "command")} to ${file}.`],
});

export const help = defineCommand({
  name: "help",
  summary: "List the commands, or describe one.",
  args: { command: optional(kind.commandName, "A command") },
  examples: ["help put-block"],
  effect: "view",
  run({ command: name }, { session: { topics } }) {
    const all = topics.flatMap(({ title, commands }) =>
      commands.map((command) => ({ ...describeCommand(command), topic: title })),
    );
    return { commands: all.filter(({ command }) => name === undefined || command === name) };
  },
  show({ commands }, args, { session: { topics } }) {
    const [one] = commands;
    if (args.command !== undefined && one) {
      const parameters = one.parameters.length > 0 ? ["", ...aligned(one.parameters)] : [];
      return [
        one.summary,
        ...(one.details ? [one.details] : []),
        "",
        "Examples:",
        ...one.examples.map((line) => `  ${line}`),
        "",
        `Usage: ${one.usage}`,
        ...parameters,
      ];
    }
    return [
      "Try:",
      "  register-executor e{1..3} --memory 8m",
      "  put-block rdd_1_{0..3} --size 3m --level MEMORY_ONLY_2",
      "  what-if kill-executor e1",
      ...overview(topics),
      "",
      "Every command takes:",
      ...aligned(describeFlags(COMMON_FLAGS)),
      "",
      "For one command, with examples: help COMMAND",
    ];
  },
});
