// The package's API. Its methods and their types come from the command table.
import { type Call, type Command, type CommonOptions, flagName } from "../commands/define/command.ts";
import * as kind from "../commands/define/kinds.ts";
import { type AnyCommand, COMMANDS } from "../commands/registry.ts";
import { HeapFull, watchHeap } from "../io/heap.ts";
import type { ServeOptions, Server } from "../io/rest/serving.ts";
import { usageError } from "../support/errors.ts";
import { grammarOf } from "./language/grammar.ts";
import { parseLine, parseScript, parseWords, preload } from "./language/script.ts";
import { commandOf, onlyLooksAtLast } from "./language/traits.ts";
import { expand, splitWords } from "./language/words.ts";
import { Emulator } from "./session.ts";
import type { SparkEvent } from "./spark-events.ts";
import { Subscriptions } from "./subscriptions.ts";

export type { ServeOptions, Server } from "../io/rest/serving.ts";
export { BlockctlError, type ErrorCode } from "../support/errors.ts";
export type { SparkEvent, SparkEventType } from "./spark-events.ts";

export type CommandName = AnyCommand["name"];

type Declared<Name> = Extract<AnyCommand, { name: Name }>;

/** What a command returns: the `result` that --json prints. */
export type ResultOf<Name extends CommandName> =
  Declared<Name> extends Command<string, never, infer Result, unknown> ? Result : never;

type FirstWord<Line extends string> = Line extends `${infer Word} ${string}` ? Word : Line;

export type ResultOfLine<Line extends string> = Line extends `${string}--no-wait${string}`
  ? { started: true; finished: boolean }
  : FirstWord<Line> extends CommandName
    ? ResultOf<FirstWord<Line>>
    : Record<string, unknown>;

/** Values are written as users type them. A number is bytes, for a size. */
type Written = string | number | boolean | readonly (string | number)[];

export type ArgumentsOf<Name extends CommandName> = {
  readonly [Key in keyof Parameters<Declared<Name>["run"]>[0]]?: Written;
} & Pick<CommonOptions, "app">;

/** An emulated cluster in memory. Every method throws a BlockctlError when a command fails. */
export class Blockctl {
  private readonly subscriptions: Subscriptions;

  constructor(private readonly emulator = new Emulator()) {
    this.subscriptions = new Subscriptions(emulator);
  }

  /** Runs one line of the command language. */
  run<const Line extends string>(line: Line): ResultOfLine<Line> {
    return this.execute(this.parsed(line, () => parseOne(line))) as ResultOfLine<Line>;
  }

  /** The same, for the commands that read files or the network first. */
  async runAsync<const Line extends string>(line: Line): Promise<ResultOfLine<Line>> {
    const call = this.parsed(line, () => parseOne(line));
    await preload(call);
    return this.execute(call) as ResultOfLine<Line>;
  }

  /** Runs a command with named arguments, which need no quoting. */
  call<Name extends CommandName>(name: Name, args: ArgumentsOf<Name> = {}): ResultOf<Name> {
    return this.execute(this.parsed(name, () => parseWords(wordsOf(name, args)))) as ResultOf<Name>;
  }

  /** Checks a whole script, runs it, and returns each line's result. */
  script(text: string): object[] {
    return this.parsed("", () => parseScript(text, "<script>")).map((call) => this.execute(call));
  }

  /** An independent copy. */
  fork(): Blockctl {
    return new Blockctl(this.emulator.fork());
  }

  /** Calls `listener` with the listener events of every application, after each command. Returns how to stop that. */
  subscribe(listener: (event: SparkEvent) => void): () => void {
    return this.subscriptions.add(listener);
  }

  /** Answers Spark's HTTP endpoints from this cluster, as it stands at each request. */
  async serve(options: ServeOptions = {}): Promise<Server> {
    const { startServer } = await import("../io/rest/server.ts");
    return startServer(() => this.emulator.cluster, options);
  }

  private execute(call: Call): object {
    const stopWatching = watchHeap();
    try {
      return this.emulator.execute(call);
    } catch (error) {
      if (!(error instanceof HeapFull)) throw error;
      stopWatching();
      this.emulator.abandon();
      throw error.refusal;
    } finally {
      stopWatching();
      this.subscriptions.deliver();
    }
  }

  /** After a line that does not parse, `expect` must not test the one before it. */
  private parsed<T>(line: string, parse: () => T): T {
    try {
      return parse();
    } catch (error) {
      if (!onlyLooksAtLast(commandOf(line))) this.emulator.last = undefined;
      throw error;
    }
  }
}

export const createCluster = (): Blockctl => new Blockctl();

export const commandNames = (): CommandName[] => [...COMMANDS.keys()] as CommandName[];

function parseOne(line: string): Call {
  const call = parseLine(line);
  if (call === undefined) throw usageError("The line has no command.");
  return call;
}

function wordsOf(name: string, args: Readonly<Record<string, Written | undefined>>): string[] {
  const { positionals } = grammarOf(name);
  const values = (value: Written | undefined): string[] =>
    value === undefined ? [] : [value].flat().flatMap((each) => expand(String(each)));
  const flags = Object.entries(args).filter(
    ([key, value]) => value !== false && !positionals.some((slot) => slot.key === key),
  );
  return [
    name,
    ...flags.flatMap(([key, value]) =>
      value === true ? flagName(key) : values(value).map((each) => `${flagName(key)}=${each}`),
    ),
    ...positionals.flatMap(({ key, param }) =>
      param.kind === kind.command ? splitWords(String(args[key] ?? "")) : values(args[key]),
    ),
  ];
}
