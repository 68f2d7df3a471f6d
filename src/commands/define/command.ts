// How a command is declared. The parser, help, completion, prompts, the library and the docs all read these values.

import type { Verdict } from "../../analysis/what-if.ts";
import type { Cluster } from "../../cluster/cluster.ts";
import type { Future, Procedure } from "../../support/future.ts";
import type { Progress } from "../../support/progress.ts";
import type { Output } from "../../views/output.ts";
import type { Context } from "./context.ts";
import type { SessionTraits } from "./session.ts";

/** What completion knows beyond the word that is being typed. */
export interface LineSoFar {
  /** The command's arguments before it, without the flags. */
  readonly args: readonly string[];
  lastResult(): object | undefined;
}

/** A kind of value that users type. */
export interface Kind<T> {
  /** How usage lines write it. */
  readonly placeholder: string;
  parse(text: string): T;
  /** What Tab offers. `typed` is only a hint, which lets a long list pass over what cannot match. */
  complete?(cluster: Cluster, typed?: string, line?: LineSoFar): Iterable<string>;
  /** What Tab offers is only a pattern for a value that is new, so it is no list to pick from. */
  readonly isNew?: true;
  /** For a flag that takes a list: whether this further word still belongs to it. */
  continues?(word: string): boolean;
  /** For an argument: whether it takes this word, which looks like a flag. */
  claims?(word: string): boolean;
  /** A flag of this kind is left out of the history, of exports and of messages. */
  readonly secret?: true;
}

export interface Param<T = unknown> {
  /** Undefined for a flag that takes no value. */
  readonly kind: Kind<unknown> | undefined;
  readonly doc: string;
  readonly required: boolean;
  readonly many: boolean;
  /** The default, as a user would type it. */
  readonly fallback?: string;
  /** Carries the type of the parsed value. */
  readonly type?: T;
}

export const required = <T>(kind: Kind<T>, doc: string): Param<T> => ({ kind, doc, required: true, many: false });
export const optional = <T>(kind: Kind<T>, doc: string): Param<T | undefined> => ({
  kind,
  doc,
  required: false,
  many: false,
});
export const defaulted = <T>(kind: Kind<T>, fallback: string, doc: string): Param<T> => ({
  kind,
  doc,
  required: false,
  many: false,
  fallback,
});
export const oneOrMore = <T>(kind: Kind<T>, doc: string): Param<[T, ...T[]]> => ({
  kind,
  doc,
  required: true,
  many: true,
});
export const anyNumber = <T>(kind: Kind<T>, doc: string): Param<T[] | undefined> => ({
  kind,
  doc,
  required: false,
  many: true,
});
export const toggle = (doc: string): Param<boolean> => ({ kind: undefined, doc, required: false, many: false });

export type Params = Readonly<Record<string, Param>>;

export type Values<P extends Params> = { readonly [Name in keyof P]: P[Name] extends Param<infer T> ? T : never };

/**
 * `view` reads the cluster directly. `query` sends messages but normally changes nothing. `change` is a step that
 * `undo` can take back. `session` works on the history or on a copy.
 */
export type Effect = "view" | "query" | "change" | "session";

/** All of a command but how it runs and what it shows. */
interface Declaration<Name extends string, Args, Loaded> extends SessionTraits {
  readonly name: Name;
  readonly summary: string;
  readonly details?: string;
  readonly args?: Params;
  readonly flags?: Params;
  readonly examples: readonly string[];
  readonly effect: Effect;
  /** `transparent` is for a command that looks at the last result, and so does not become it. */
  readonly result?: "transparent";
  /** Whether a script that passes it has shown something, as a test must. */
  readonly asserts?: true;
  /** `refused` if it cannot be tried on a copy. `latent` if it only sets the terms for what comes after it. */
  readonly inWhatIf?: "refused" | "latent";
  /** It ends processes with no warning, so what-if counts the blocks that survive by luck. */
  readonly kills?: true;
  /** It is a fault that `replay --at` can strike with. A replay has a driver and executors, and no master or worker. */
  readonly befallsReplay?: true;
  /** Its point is to let time pass, so what-if says what stands still on an import. */
  readonly passesTime?: true;
  /** It changes an executor's memory with no event, and the step's tables should still show that. */
  readonly movesMemory?: true;
  /** The common flags that it sets for the lines after it, given its own. */
  forSitting?(args: Args, options: CommonOptions): CommonOptions;
  /** The commands that it runs in turn. */
  nested?(args: Args): readonly Call[];
  /** Refuses combinations of arguments while a script is being checked, before any of it runs. */
  check?(args: Args, commands: ReadonlyMap<string, Command>): void;
  /** Slow input. It happens before `run`, so that running is synchronous and repeatable. */
  load?(
    args: Args,
    loading: { readonly app: string | undefined; readonly progress: Progress | undefined },
  ): Promise<Loaded>;
}

export interface Command<Name extends string = string, Args = never, Result extends object = object, Loaded = unknown>
  extends Declaration<Name, Args, Loaded> {
  /** Throws a BlockctlError only before it has changed anything. Once it has waited, it fails with an RpcFailure. */
  run(args: Args, context: Context<Loaded>): Result | Procedure<Result> | Future<Result>;
  /** What it did where the journal cannot see. --quiet leaves it out. */
  story?(result: Result): string[];
  show?(result: Result, args: Args, context: Context): Output[];
  /** What what-if cannot see for itself in the copy that the command ran on. */
  verdict?(result: Result, context: Context): Verdict;
}

export function defineCommand<
  const Name extends string,
  Result extends object,
  A extends Params = Record<never, Param>,
  F extends Params = Record<never, Param>,
  Loaded = undefined,
>(
  command: Command<Name, Values<A> & Values<F>, Result, Loaded> & { readonly args?: A; readonly flags?: F },
): Command<Name, Values<A> & Values<F>, Result, Loaded> {
  return command;
}

interface WithFindings<Name extends string, Args, Findings, Result, Loaded> extends Declaration<Name, Args, Loaded> {
  /** As `run`, but it cannot wait. */
  find(args: Args, context: Context<Loaded>): Findings;
  /** The result, which --json prints. It must be a new object. */
  publish(findings: Findings): Result;
  story?(findings: Findings): string[];
  show(findings: Findings, args: Args, context: Context): Output[];
}

/** For a command whose result puts its findings into words. Its screen is made from the findings themselves. */
export function defineWithFindings<
  const Name extends string,
  Findings,
  Result extends object,
  A extends Params = Record<never, Param>,
  F extends Params = Record<never, Param>,
  Loaded = undefined,
>(
  command: WithFindings<Name, Values<A> & Values<F>, Findings, Result, Loaded> & {
    readonly args?: A;
    readonly flags?: F;
  },
): Command<Name, Values<A> & Values<F>, Result, Loaded> {
  const behind = new WeakMap<Result, Findings>();
  return {
    ...command,
    run(args, context) {
      const findings = command.find(args, context);
      const result = command.publish(findings);
      behind.set(result, findings);
      return result;
    },
    story: (result) => command.story?.(behind.get(result) as Findings) ?? [],
    show: (result, args, context) => command.show(behind.get(result) as Findings, args, context),
  };
}

export const FORMATS = ["table", "wide", "plain", "markdown", "json"] as const;

export type Format = (typeof FORMATS)[number];

/** The flags that every command takes. */
export interface CommonOptions {
  readonly app?: string;
  readonly noWait?: boolean;
  readonly trace?: boolean;
  readonly traceMessage?: readonly string[];
  readonly traceProcess?: readonly string[];
  readonly traceHeartbeats?: boolean;
  readonly quiet?: boolean;
  readonly json?: boolean;
  readonly output?: Format;
  readonly limit?: number;
}

/** A command with its arguments, checked and ready to run. */
export interface Call {
  readonly command: Command;
  readonly args: Readonly<Record<string, unknown>>;
  readonly options: CommonOptions;
  /** The line in a form that parses back to this call. */
  readonly text: string;
  /** Where it was written; `source` is the line as it stands there. */
  readonly file: string;
  readonly line: number;
  readonly source: string;
  /** The comment lines just above it. */
  comments?: readonly string[];
  /** What the command's `load` gave or threw. */
  loaded?: { readonly value: unknown } | { readonly error: unknown };
}

export const flagName = (key: string): string => `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;

export interface Topic {
  /** What follows `help`. */
  readonly name: string;
  readonly title: string;
  readonly commands: readonly Command[];
}
