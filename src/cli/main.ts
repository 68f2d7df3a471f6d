import { isatty } from "node:tty";
import { Command, CommanderError, Option } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { FORMATS } from "../commands/define/command.ts";
import { COMMON_FLAGS, describeFlags, flagUsage, TRACE_FILTERS } from "../commands/define/usage.ts";
import { COMMANDS, findCommand, TOPICS } from "../commands/registry.ts";
import { help, mustFail } from "../commands/scripts.ts";
import { commandOf, onlyLooksAtLast } from "../session/language/traits.ts";
import { DEFAULT_STATE, StateFile } from "../session/saved/file.ts";
import { LastResultFile } from "../session/saved/last-result.ts";
import { usageError } from "../support/errors.ts";
import { didYouMean, quoted } from "../support/text.ts";
import { oneOf, parseDuration, parseInteger } from "../support/units.ts";
import { aligned, listOwn, listTopics, programOverview } from "../views/help.ts";
import type { ExploreOptions } from "./explore.ts";
import { reportFailure } from "./failure.ts";
import { type GlobalOptions, type Invocation, parseShard, parseSpeed, statePathOf } from "./invocation.ts";
import { paged } from "./pager.ts";
import { formatOf } from "./presenter.ts";
import { type RunOptions, runScript } from "./run.ts";
import type { ServeFlags } from "./serve.ts";
import { runShellCommand } from "./shell.ts";
import { Stream } from "./stream.ts";
import { wrap } from "./tables.ts";
import type { TestOptions } from "./test-runner.ts";

const SHELLS = ["bash", "zsh", "fish"] as const;

/** Runs the program and returns its exit code. */
export async function main(commandLine: readonly string[]): Promise<number> {
  const [argv, foreign] = splitAtArguments(commandLine);
  const color = !argv.includes("--no-color");
  const [out, err] = [new Stream(1, color), new Stream(2, color)];
  const program = new Command("blockctl");
  let exitCode = 0;
  const act = (action: (invocation: Invocation) => Promise<number | void>) => async (): Promise<void> => {
    exitCode = (await action({ options: program.opts<GlobalOptions>(), out, err })) ?? 0;
  };
  try {
    program.configureOutput({
      writeOut(text) {
        for (const line of text.replace(/\n$/, "").split("\n")) out.line(wrap(line, out.columns));
      },
      // Its errors are thrown too, and reported like any other.
      outputError: () => {},
      getOutHelpWidth: () => out.columns,
      getOutHasColors: () => false,
    });
    declare(program, act, foreign);
    await program.parseAsync(argv, { from: "user" });
    out.flush();
  } catch (error) {
    if (!(error instanceof CommanderError && error.exitCode === 0)) {
      forgetLastResult(program, argv);
      const asJson = formatOf(program.opts()) === "json" || argv.includes("--json");
      exitCode = reportFailure(
        error instanceof CommanderError ? usageError(error.message.replace(/^error: /, "").replace("\n", " ")) : error,
        out,
        err,
        asJson ? commandIn(program, argv) : undefined,
      );
    }
    out.flush();
  }
  err.flush();
  return exitCode;
}

/** What follows the file of a pasted line is that application's, and commander must not see it. */
function splitAtArguments(argv: readonly string[]): [ours: readonly string[], foreign: readonly string[]] {
  const start = argv.findIndex((word, at) => argv[at - 1] !== "--state" && findCommand(word)?.dialect?.hasArguments);
  const dialect = findCommand(argv[start] ?? "")?.dialect;
  if (dialect === undefined || argv[0] === "complete-words") return [argv, []];
  let at = start + 1;
  for (let word; (word = argv[at])?.startsWith("-"); ) at += word === "--state" || dialect.takesValue(word) ? 2 : 1;
  return [argv.slice(0, at + 1), argv.slice(at + 1)];
}

/** After any command has failed, at whatever stage, `expect` must not test the one before it. */
function forgetLastResult(program: Command, argv: readonly string[]): void {
  const { words, state } = withoutOptions(program, argv);
  const line = (words[0] === "--app" ? words.slice(2) : words).slice(0, 2).join(" ");
  if (!onlyLooksAtLast(commandOf(line))) new LastResultFile(statePathOf(state)).forget();
}

/** Commander has no arguments to offer if it stopped at a bad option. */
const commandIn = (program: Command, argv: readonly string[]): string =>
  program.args[0] ?? withoutOptions(program, argv).words[0] ?? "run";

/** Passes over the program's own options without checking their values. */
function withoutOptions(program: Command, argv: readonly string[]): { words: string[]; state: string | undefined } {
  const words: string[] = [];
  let state: string | undefined;
  for (let at = 0; at < argv.length; at++) {
    const word = argv[at] as string;
    const [, name = word, attached] = /^(--[\w-]+)=(.*)/s.exec(word) ?? [];
    const option = program.options.find(({ long, short }) => name === long || name === short);
    if (option === undefined) words.push(word);
    const value = option?.required ? (attached ?? argv[++at]) : undefined;
    if (name === "--state") state = value;
  }
  return { words, state };
}

type Act = (action: (invocation: Invocation) => Promise<number | void>) => () => Promise<void>;

/** Commander takes the program's own options and commands. A cluster command goes on to the parser that scripts use. */
function declare(program: Command, act: Act, foreign: readonly string[]): void {
  const doc = (flag: string): string => COMMON_FLAGS[flag]?.doc ?? "";
  program
    .exitOverride()
    .version(manifest.version, "-V, --version", "Print the version")
    .helpCommand(false)
    .option("--state <FILE>", `The saved cluster (default: $BLOCKCTL_STATE, else ${DEFAULT_STATE})`)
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

  const variable = (flags: string, meaning: string): Option =>
    new Option(flags, meaning).argParser((text, earlier: string[] | undefined) => [...(earlier ?? []), text]);
  const oneValue = variable("--var <NAME=VALUE>", "Fills ${NAME} in the script");
  const run = program
    .command("run")
    .description("Run a script on an empty cluster; --state keeps the result")
    .argument("<FILE>", "The script, or - for standard input")
    .option("--keep-going", "Go on after a failure, and still exit with its code")
    .addOption(oneValue)
    .option("--event-log <DIR>", "Write each application as an event log that Spark's History Server opens");
  run.action(act((invocation) => runScript(run.args[0] ?? "-", run.opts<RunOptions>(), invocation)));

  const shard = new Option("--shard <I/N>", "Only the Ith of N equal parts").argParser(parseShard);
  const force = new Option("--force", "Replace an output file even if blockctl did not write it");
  const test = program
    .command("test")
    .description("Run scripts as tests, each on an empty cluster")
    .argument("<PATH...>", "Scripts, or folders of .blk files");
  test
    .addOption(variable("--var <NAME=VALUE,…>", "Fills ${NAME}; a script that has it runs once for each value"))
    .option("--junit <FILE>", "Write a JUnit report")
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
    .option("--out <FILE>", "Where to write the failing script (default: NAME.seed-N.blk)")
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

  const own = new Map(program.commands.map((command) => [command.name(), ""]));
  own.set(run.name(), " To run a script on this cluster: source FILE");
  const files: Offer = async (partial) => (await import("./completion.ts")).paths(partial);
  const offers = new Map<Command, Offer>([
    [run, files],
    [test, files],
    [explore, files],
    [serve, async () => []],
    [examples, async () => (await import("./examples.ts")).exampleNames()],
    [completion, async () => SHELLS],
  ]);
  const words = program.command("complete-words", { hidden: true }).argument("[WORD...]");
  words.action(act((invocation) => completeWords(words.args, program, offers, invocation)));

  program.argument("[COMMAND...]").allowUnknownOption().helpOption(false);
  for (const command of program.commands) command.helpOption("-h, --help", "Show this help");
  program.action(
    act(async (invocation) => {
      const [first, second] = program.args;
      if (first === undefined)
        return isatty(0) ? new (await import("./repl.ts")).Repl(invocation, own).run() : runScript("-", {}, invocation);
      const asksHelp =
        first === "--help" || first === "-h" || (first === help.name && formatOf(invocation.options) !== "json");
      const subject = program.commands.find((command) => command.name() === second);
      if (asksHelp && subject) return subject.outputHelp();
      const page = asksHelp ? programHelp(program, second) : undefined;
      const { out } = invocation;
      if (page) return paged(invocation, () => page.forEach((text) => out.line(wrap(text, out.columns))));
      const line = [asksHelp ? help.name : first, ...program.args.slice(1), ...foreign];
      if (asksHelp || findCommand(first) || first.startsWith(mustFail.name) || first === program.name())
        return runShellCommand(line, invocation);
      if (first === "--app" && second !== undefined && program.args.length > 2)
        return runShellCommand(line.toSpliced(3, 0, first, second).slice(2), invocation);
      if (first === "--app") throw usageError("--app needs an application, and then a command.");
      const flags = program.options.flatMap(({ long }) => long ?? []);
      const advice = first.endsWith(".blk")
        ? ` Did you mean: blockctl run ${first}`
        : didYouMean(first, first.startsWith("-") ? flags : [...COMMANDS.keys(), ...own.keys()]) ||
          " `blockctl help` lists them.";
      throw usageError(`${quoted(first)} is not ${first.startsWith("-") ? "an option" : "a command"}.${advice}`);
    }),
  );
}

/** The pages that say more in a shell than at the prompt. */
function programHelp(program: Command, subject: string | undefined): string[] | undefined {
  const commands = program.createHelp().visibleCommands(program);
  const own = commands.map((command) => ({ name: command.name(), doc: command.description() }));
  if (subject === undefined) return programOverview(TOPICS, own);
  if (subject === "all") return [...listOwn(own), ...listTopics(TOPICS)];
  if (subject !== "flags") return undefined;
  const programs = program.options.map(({ flags, description }) => ({
    name: flags.replace(/[<>]/g, ""),
    doc: description,
  }));
  const others = describeFlags(COMMON_FLAGS).filter(
    ({ name }) => !program.options.some(({ long }) => long === name.split(" ")[0]),
  );
  return ["Every command takes:", ...aligned([...programs, ...others])];
}

/** What Tab offers as the argument of one of the program's own commands. */
type Offer = (partial: string) => Promise<readonly string[]>;

/** The last word is the one being typed. */
async function completeWords(
  typed: string[],
  program: Command,
  offers: ReadonlyMap<Command, Offer>,
  { options, out }: Invocation,
): Promise<void> {
  const { complete, matching, paths } = await import("./completion.ts");
  const [last = "", before] = typed.toReversed();
  const [attached = ""] = /^--(?:state|output)=/.exec(last) ?? [];
  const [partial, previous] = [last.slice(attached.length), attached.slice(0, -1) || before];
  const { words, state = options.state } = withoutOptions(program, typed.slice(0, -1));
  const command = words.length === 0 ? program : program.commands.find((each) => each.name() === words[0]);
  const candidates = async (): Promise<readonly string[]> => {
    if (previous === "--state") return paths(partial);
    if (previous === "-o" || previous === "--output") return FORMATS;
    if (command && partial.startsWith("-"))
      return [...new Set([...command.options, ...program.options])].flatMap(({ long }) => long ?? []);
    const offer = command && offers.get(command);
    if (offer) return offer(partial);
    const file = new StateFile(statePathOf(state));
    return complete(words, partial, {
      cluster: () => file.open().cluster,
      lastResult: () => new LastResultFile(file.path).read(file.stamp)?.result,
      extra: Array.from(offers.keys(), (each) => each.name()),
    });
  };
  for (const candidate of matching(await candidates(), partial)) out.line(attached + candidate);
}
