// The options and commands of the program itself, which commander reads. Each command is loaded only when it is run.
import { type Command, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { FORMATS } from "../commands/define/command.ts";
import { COMMON_FLAGS, flagUsage, TRACE_FILTERS } from "../commands/define/usage.ts";
import { DEFAULT_STATE } from "../session/saved/file.ts";
import { oneOf, parseDuration, parseInteger } from "../support/units.ts";
import type { ExploreOptions } from "./explore.ts";
import { type Invocation, parseShard, parseSpeed } from "./invocation.ts";
import { type RunOptions, runScript } from "./run.ts";
import type { ServeFlags } from "./serve.ts";
import type { TestOptions } from "./test-runner.ts";

const SHELLS = ["bash", "zsh", "fish"] as const;

/** Tab offers paths for its value. */
export class PathOption extends Option {}

/** Makes an action for commander of one that returns its exit code. */
export type Act = (action: (invocation: Invocation) => Promise<number | void>) => () => Promise<void>;

export interface OwnCommand {
  readonly command: Command;
  /** What Tab offers as its argument. */
  offer(partial: string): Promise<readonly string[]>;
  /** What to try at the prompt, where it does not work. */
  readonly instead?: string;
}

export function declareOptions(program: Command): void {
  const doc = (flag: string): string => COMMON_FLAGS[flag]?.doc ?? "";
  program
    .exitOverride()
    .version(manifest.version, "-V, --version", "Print the version")
    .helpCommand(false)
    .addOption(new PathOption("--state <FILE>", `The saved cluster (default: $BLOCKCTL_STATE, else ${DEFAULT_STATE})`))
    .option("--json", doc("json"))
    .addOption(
      new Option("-o, --output <FORMAT>", FORMATS.join(", ")).argParser((text) =>
        // Commander leaves the = of -o=json in the value.
        oneOf(...FORMATS)(text.replace(/^=/, "")),
      ),
    )
    .option("-q, --quiet", doc("quiet").replace("; also -q", ""))
    .option("--trace", doc("trace"))
    .option("--limit <N>", doc("limit"), (text) => parseInteger(text, 1))
    .option("--no-color", "Print no colour")
    .option("--no-input", "Never ask for a missing argument");
  for (const [key, param] of Object.entries(TRACE_FILTERS)) {
    const option = new Option(flagUsage(key, param).replace(/ (.*)/, " <$1>"), param.doc);
    program.addOption(param.kind ? option.argParser((text) => param.kind?.parse(text)) : option);
  }
}

export function declareOwnCommands(program: Command, act: Act): OwnCommand[] {
  const variable = (flags: string, meaning: string): Option =>
    new Option(flags, meaning).argParser((text, earlier: string[] | undefined) => [...(earlier ?? []), text]);
  const oneValue = variable("--var <NAME=VALUE>", "Fills ${NAME} in the script");
  const run = program
    .command("run")
    .description("Run a script on an empty cluster; --state keeps the result")
    .argument("<FILE>", "The script, or - for standard input")
    .option("--keep-going", "Go on after a failure, and still exit with its code")
    .addOption(oneValue)
    .addOption(
      new PathOption("--event-log <DIR>", "Write each application as an event log that Spark's History Server opens"),
    );
  run.action(act((invocation) => runScript(run.args[0] ?? "-", run.opts<RunOptions>(), invocation)));

  const shard = new Option("--shard <I/N>", "Only the Ith of N equal parts").argParser(parseShard);
  const force = new Option("--force", "Replace an output file even if blockctl did not write it");
  const test = program
    .command("test")
    .description("Run scripts as tests, each on an empty cluster")
    .argument("<PATH...>", "Scripts, or folders of .blk files");
  test
    .addOption(variable("--var <NAME=VALUE,…>", "Fills ${NAME}; a script that has it runs once for each value"))
    .addOption(new PathOption("--junit <FILE>", "Write a JUnit report"))
    .option("--update", "Save each script's output as NAME.out, which later runs must match")
    .addOption(shard)
    .addOption(force);
  test.action(
    act(async (invocation) =>
      (await import("./test-runner.ts")).runTests(test.args, test.opts<TestOptions>(), invocation),
    ),
  );

  const explore = program
    .command("explore")
    .description("Look for an order of messages that breaks a script")
    .argument("<FILE>", "The script");
  explore
    .option("--seeds <N>", "How many orders to try", (text) => parseInteger(text, 1), 1000)
    .option(
      "--max-lag <DURATION>",
      "How late a message may be, in ms if no unit is given",
      (text) => parseInteger(String(Math.ceil(parseDuration(text, 1))), 1),
      50,
    )
    .addOption(oneValue)
    .addOption(new PathOption("--out <FILE>", "Where to write the failing script (default: NAME.seed-N.blk)"))
    .addOption(shard)
    .addOption(force)
    .action(
      act(async (invocation) =>
        (await import("./explore.ts")).runExplore(explore.args[0] ?? "", explore.opts<ExploreOptions>(), invocation),
      ),
    );

  const serve = program
    .command("serve")
    .description("Answer Spark's HTTP endpoints from the saved cluster")
    .option("--port <N>", "The port; 0 picks a free one", (text) => parseInteger(text, 0, 65_535), 4040)
    .option("--host <HOST>", "The address to listen on (default: 127.0.0.1)")
    .option("--speed <X>", "Run the clock of a copy, at X times real time", parseSpeed);
  serve.action(act(async (invocation) => (await import("./serve.ts")).runServe(serve.opts<ServeFlags>(), invocation)));

  const examples = program
    .command("examples")
    .description("List the bundled scripts, or run one")
    .argument("[NAME]", "The example")
    .option("--print", "Print the script instead of running it");
  examples.action(
    act(async (invocation) =>
      (await import("./examples.ts")).runExamples(examples.args[0], examples.opts().print === true, invocation),
    ),
  );

  const completion = program
    .command("completion")
    .description("Print the Tab completion script for bash, zsh or fish")
    .argument("<SHELL>", "bash, zsh or fish");
  completion.action(
    act(async ({ out }) =>
      out.line((await import("./shell-scripts.ts")).SHELL_SCRIPTS[oneOf(...SHELLS)(completion.args[0] ?? "")]),
    ),
  );

  const files: OwnCommand["offer"] = async (partial) => (await import("./completion.ts")).paths(partial);
  return [
    { command: run, offer: files, instead: "To run a script on this cluster: source FILE" },
    { command: test, offer: files },
    { command: explore, offer: files },
    { command: serve, offer: async () => [] },
    { command: examples, offer: async () => (await import("./examples.ts")).exampleNames() },
    { command: completion, offer: async () => SHELLS },
  ];
}
