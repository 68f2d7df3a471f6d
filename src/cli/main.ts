import { isatty } from "node:tty";
import { Command, CommanderError } from "commander";
import { COMMON_FLAGS, describeFlags } from "../commands/define/usage.ts";
import { COMMANDS, findCommand, TOPICS } from "../commands/registry.ts";
import { help, mustFail } from "../commands/scripts.ts";
import { commandOf, onlyLooksAtLast } from "../session/language/traits.ts";
import { LastResultFile } from "../session/saved/last-result.ts";
import { type BlockctlError, usageError } from "../support/errors.ts";
import { didYouMean, quoted } from "../support/text.ts";
import { flagsHelp, listOwn, listTopics, programOverview } from "../views/help.ts";
import { COMPLETE_WORDS, splitAtArguments, withoutOptions } from "./argv.ts";
import { reportFailure } from "./failure.ts";
import { formatOf } from "./format.ts";
import { type GlobalOptions, type Invocation, statePathOf } from "./invocation.ts";
import { paged } from "./pager.ts";
import { type Act, declareOptions, declareOwnCommands, type OwnCommand } from "./program.ts";
import { runScript } from "./run.ts";
import { runShellCommand } from "./shell.ts";
import { Stream } from "./stream.ts";
import { wrap } from "./tables.ts";

/** Runs the program and returns its exit code. */
export async function main(commandLine: readonly string[]): Promise<number> {
  const [argv, foreign] = splitAtArguments(commandLine);
  const color = !argv.includes("--no-color");
  const [out, err] = [new Stream(1, color), new Stream(2, color)];
  const program = new Command("blockctl");
  let exitCode = 0;
  const act: Act = (action) => async () => {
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

/** After any command has failed, at whatever stage, `expect` must not test the one before it. */
function forgetLastResult(program: Command, argv: readonly string[]): void {
  const { words, state } = withoutOptions(program, argv);
  const line = (words[0] === "--app" ? words.slice(2) : words).slice(0, 2).join(" ");
  if (!onlyLooksAtLast(commandOf(line))) new LastResultFile(statePathOf(state)).forget();
}

/** Commander has no arguments to offer if it stopped at a bad option. */
const commandIn = (program: Command, argv: readonly string[]): string =>
  program.args[0] ?? withoutOptions(program, argv).words[0] ?? "run";

/** Commander takes the program's own options and commands. A cluster command goes on to the parser that scripts use. */
function declare(program: Command, act: Act, foreign: readonly string[]): void {
  declareOptions(program);
  const own = declareOwnCommands(program, act);
  const words = program.command(COMPLETE_WORDS, { hidden: true }).argument("[WORD...]");
  words.action(
    act(async (invocation) =>
      (await import("./shell-completion.ts")).completeWords(words.args, program, own, invocation),
    ),
  );
  program.argument("[COMMAND...]").allowUnknownOption().helpOption(false);
  for (const command of program.commands) command.helpOption("-h, --help", "Show this help");
  program.action(act((invocation) => dispatch(program, own, foreign, invocation)));
}

/** For a line that names none of the program's own commands. */
async function dispatch(
  program: Command,
  own: readonly OwnCommand[],
  foreign: readonly string[],
  invocation: Invocation,
): Promise<number | void> {
  const [first, ...rest] = [...program.args, ...foreign];
  if (first === undefined)
    return isatty(0) ? new (await import("./repl.ts")).Repl(invocation, own).run() : runScript("-", {}, invocation);
  const asksHelp =
    first === "--help" || first === "-h" || (first === help.name && formatOf(invocation.options) !== "json");
  if (asksHelp) return showHelp(program, own, rest, invocation);
  if (findCommand(first) || first.startsWith(mustFail.name) || first === program.name())
    return runShellCommand([first, ...rest], invocation);
  if (first !== "--app") throw unknownWord(first, program, own);
  const [app, command, ...args] = rest;
  if (app === undefined || command === undefined) throw usageError("--app needs an application, and then a command.");
  return runShellCommand([command, first, app, ...args], invocation);
}

function unknownWord(word: string, program: Command, own: readonly OwnCommand[]): BlockctlError {
  const isOption = word.startsWith("-");
  const known = isOption
    ? program.options.flatMap(({ long }) => long ?? [])
    : [...COMMANDS.keys(), ...own.map(({ command }) => command.name())];
  const advice = word.endsWith(".blk")
    ? ` Did you mean: blockctl run ${word}`
    : didYouMean(word, known) || " `blockctl help` lists them.";
  return usageError(`${quoted(word)} is not ${isOption ? "an option" : "a command"}.${advice}`);
}

async function showHelp(
  program: Command,
  own: readonly OwnCommand[],
  words: readonly string[],
  invocation: Invocation,
): Promise<void> {
  const [subject] = words;
  const { out } = invocation;
  const named = own.find(({ command }) => command.name() === subject);
  if (named) return named.command.outputHelp();
  const page = programHelp(program, own, subject);
  if (page === undefined) return runShellCommand([help.name, ...words], invocation);
  return paged(invocation, () => page.forEach((text) => out.line(wrap(text, out.columns))));
}

/** The pages that say more in a shell than at the prompt. */
function programHelp(program: Command, own: readonly OwnCommand[], subject: string | undefined): string[] | undefined {
  const entries = own.map(({ command }) => ({ name: command.name(), doc: command.description() }));
  if (subject === undefined) return programOverview(TOPICS, entries);
  if (subject === "all") return [...listOwn(entries), ...listTopics(TOPICS)];
  if (subject !== "flags") return undefined;
  const programs = program.options.map(({ flags, description }) => ({
    name: flags.replace(/[<>]/g, ""),
    doc: description,
  }));
  const others = describeFlags(COMMON_FLAGS).filter(
    ({ name }) => !program.options.some(({ long }) => long === name.split(" ")[0]),
  );
  return flagsHelp([...programs, ...others]);
}
