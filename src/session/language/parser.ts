// Turns words into a Call, by the command table. The shell, the prompt, scripts and the library all come through here.
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Call, Command, CommonOptions, Kind } from "../../commands/define/command.ts";
import * as kind from "../../commands/define/kinds.ts";
import { flagUsage, SHORT_FLAGS, usageOf } from "../../commands/define/usage.ts";
import { COMMANDS, parseHelpSubject } from "../../commands/registry.ts";
import { help, mustFail } from "../../commands/scripts.ts";
import { followLinks } from "../../io/files.ts";
import { BlockctlError, usageError } from "../../support/errors.ts";
import { didYouMean, quoted } from "../../support/text.ts";
import { type Grammar, grammarOf, isFlag, type Slot } from "./grammar.ts";
import { withoutSecrets } from "./secrets.ts";
import { withoutShellPrefix } from "./shell-prefix.ts";
import { joinWords } from "./words.ts";

/** Where some words come from. */
export interface Origin {
  readonly file: string;
  readonly line: number;
  readonly source: string;
  /** Reads a script that the line names. */
  readonly include: (path: string) => readonly Call[];
  /** The folder that a call's text names its input from. Without one it is absolute, and holds in any folder. */
  readonly relativeTo?: string;
  /** Values of --var that begin words of the line. They were typed in the working directory. */
  readonly given?: readonly string[];
}

/** Lets a prompt ask for what is missing. */
export class MissingArgument extends BlockctlError {
  constructor(
    command: Command,
    readonly slot: Slot,
  ) {
    const { key, param, flag } = slot;
    super(
      "usage",
      `${command.name} needs ${flag ? flagUsage(key, param) : param.kind?.placeholder}: ${param.doc.charAt(0).toLowerCase()}${param.doc.slice(1)}.`,
      { word: command.name, details: [`Usage: ${usageOf(command)}`, `Example: ${command.examples[0]}`] },
    );
  }
}

const UNIT = /^[kmgt]i?b?$/i;

const NO_OPTIONS: CommonOptions = {};

/** `text` is the line itself when that is already in its plainest form. */
export function parseCall(line: readonly string[], origin: Origin, text?: string, depth = 0): Call {
  const words = withoutShellPrefix(line);
  const first = words[0] ?? "";
  if (first === "blockctl" && words.length > 1) return parseInner(commandFirst(words.slice(1)), origin, depth);
  if (first.length > 1 && first.startsWith(mustFail.name))
    return parseInner([mustFail.name, first.slice(1), ...words.slice(1)], origin, depth);
  const grammar = grammarOf(first);
  const { name, dialect } = grammar.command;
  const ours = dialect ? [name, ...dialect.translate(words.slice(1), (path) => pathIn(origin, path))] : words;
  const reader = new CallReader(grammar, ours, origin, depth);
  return reader.read() ? reader.toCall(dialect ? undefined : text) : parseCall([help.name, name], origin);
}

/** The common flags that bear on what a command does. The others only choose how to show its result. */
const RECORDED_OPTIONS = new Set(["app", "noWait"]);

/** Reads the words of one command from left to right. */
class CallReader {
  private readonly args: Record<string, unknown>;
  private options = NO_OPTIONS;
  private at = 1;
  private position = 0;
  private inner: Call | undefined = undefined;
  /** By index, the words that the call's text has in another form, or (null) leaves out. */
  private rewritten: Map<number, string | null> | undefined = undefined;

  constructor(
    private readonly grammar: Grammar,
    private words: readonly string[],
    private readonly origin: Origin,
    private readonly depth: number,
  ) {
    this.args = { ...grammar.defaults };
  }

  /** Returns false if the words ask for help. */
  read(): boolean {
    for (; this.at < this.words.length; this.at++) {
      const word = this.words[this.at] as string;
      if (!isFlag(word) || this.grammar.positionals[this.position]?.param.kind?.claims?.(word))
        this.readPositional(word);
      else if (word === "--help" || word === "-h") return false;
      else this.readFlag(word);
    }
    return true;
  }

  toCall(plainText: string | undefined): Call {
    const { args, options, origin } = this;
    const { command, required } = this.grammar;
    for (const slot of required) if (args[slot.key] === undefined) throw new MissingArgument(command, slot);
    command.check?.(args as never, COMMANDS);
    const mayHoldSecret =
      (command.load ?? command.conceal ?? command.dialect) !== undefined || command.effect === "session";
    return {
      command,
      args,
      options,
      text: this.text(plainText),
      file: origin.file,
      line: origin.line,
      source: mayHoldSecret ? withoutSecrets(origin.source) : origin.source,
      comments: undefined,
      loaded: undefined,
    };
  }

  private text(plainText: string | undefined): string {
    const { words, rewritten, inner } = this;
    if (plainText !== undefined && rewritten === undefined && inner === undefined) return plainText;
    const kept = rewritten
      ? words.flatMap((word, at) => (rewritten.has(at) ? (rewritten.get(at) ?? []) : word))
      : words;
    return inner ? `${joinWords(kept)} ${inner.text}` : joinWords(kept);
  }

  private readPositional(written: string): void {
    const { command, positionals } = this.grammar;
    const slot = positionals[this.position];
    const word = this.concealed(written);
    if (slot === undefined || this.isStrayUnit(word)) throw unexpected(command, word);
    const of = slot.param.kind as Kind<unknown>;
    if (of === kind.command) return this.readInner(slot);
    if (word !== written) this.rewrite(this.at, word);
    store(this.args, slot, this.readValue(of, word));
    if (!slot.param.many) this.position++;
  }

  /** The `m` of `--size 3 m`, which could pass for an id. */
  private isStrayUnit(word: string): boolean {
    if (word.length > 3 || !UNIT.test(word)) return false;
    const [flag = "", number = ""] = this.words.slice(Math.max(0, this.at - 2), this.at);
    return isFlag(flag) && /^[\d.]+$/.test(number);
  }

  /** The rest of the line is a command of its own. */
  private readInner({ key }: Slot): void {
    const inner = this.parseRest();
    const { noWait: _, ...shared } = inner.options;
    this.args[key] = { ...inner, options: { ...inner.options, app: inner.options.app ?? this.options.app } };
    this.options = { ...this.options, ...shared };
    this.inner = inner;
    this.words = this.words.slice(0, this.at);
  }

  private parseRest(): Call {
    try {
      return parseInner(this.words.slice(this.at), this.origin, this.depth);
    } catch (error) {
      const [flag = ""] = (error instanceof BlockctlError && error.word?.split("=")) || [];
      const { command, flags } = this.grammar;
      const name = this.words[this.at] as string;
      if (flags.get(flag)?.common !== false || grammarOf(name).flags.has(flag)) throw error;
      throw usageError(`${flag} is a flag of ${command.name}, so put it before ${name}.`, flag);
    }
  }

  private readFlag(word: string): void {
    const { args, at: start } = this;
    const [slot, attached] = this.findFlag(word);
    const { key, common, param } = slot;
    const value = this.readFlagValue(slot, word, attached);
    const givenBefore = !common && args[key] !== this.grammar.defaults[key];
    if (givenBefore && !param.many && args[key] !== value)
      throw usageError(`${slot.flag} is given twice, with different values.`, word);
    if (common) this.options = { ...this.options, [key]: value };
    else store(args, slot, value);
    if (param.many && param.kind) this.readRestOfList(slot, param.kind);
    const isRecorded = common ? RECORDED_OPTIONS.has(key) : !param.kind?.secret;
    if (!isRecorded) for (let at = start; at <= this.at; at++) this.rewrite(at, null);
  }

  /** Also returns the value of `--flag=value`. */
  private findFlag(word: string): [Slot, string | undefined] {
    const { command, flags } = this.grammar;
    const exact = flags.get(word);
    if (exact) return [exact, undefined];
    const [, name = "", attached] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
    const slot = flags.get(SHORT_FLAGS[name] ?? name);
    if (slot) return [slot, attached];
    throw new BlockctlError(
      "usage",
      `${command.name} has no flag ${quoted(this.concealed(name))}.${didYouMean(name, flags.keys())}`,
      { word: this.concealed(word), details: [`Usage: ${usageOf(command)}`] },
    );
  }

  private readFlagValue({ flag, param: { kind: of } }: Slot, word: string, attached: string | undefined): unknown {
    if (of === undefined) {
      if (attached !== undefined) throw usageError(`${flag} takes no value.`, word);
      return true;
    }
    if (attached !== undefined) return this.readValue(of, attached, `${flag}=`);
    const next = this.words[++this.at];
    if (next === undefined || next.startsWith("--"))
      throw usageError(`${flag} needs a value: ${of.placeholder}.`, word);
    return this.readValue(of, next);
  }

  private readRestOfList(slot: Slot, of: Kind<unknown>): void {
    for (;;) {
      const next = this.words[this.at + 1];
      if (next === undefined || isFlag(next) || !of.continues?.(next)) return;
      store(this.args, slot, of.parse(next));
      this.at++;
    }
  }

  /** `prefix` is what stands before the value in the current word. */
  private readValue(of: Kind<unknown>, word: string, prefix = ""): unknown {
    const { origin } = this;
    if (of === kind.helpSubject) return parseHelpSubject(word);
    if (of !== kind.file && of !== kind.script) return of.parse(word);
    const path = pathIn(origin, word);
    if (this.grammar.command.load && !isAddress(word))
      this.rewrite(this.at, prefix + pathFrom(origin.relativeTo, path));
    return of === kind.script ? origin.include(path) : path;
  }

  private concealed(word: string): string {
    return this.grammar.command.conceal?.(word, this.args) ?? word;
  }

  private rewrite(at: number, word: string | null): void {
    this.rewritten ??= new Map();
    this.rewritten.set(at, word);
  }
}

const isAddress = (word: string): boolean => word.includes(":/");

/** In a script, a path is relative to the script. */
function pathIn({ file, given }: Origin, word: string): string {
  if (word === "" || /[\0\n]/.test(word)) throw usageError(`${quoted(word)} is not a usable path.`, word);
  if (isAddress(word) || isAbsolute(word) || given?.some((value) => word.startsWith(value))) return word;
  // `join` would step back out of a link to a folder, where the file system steps out of the folder itself.
  return join(word.startsWith("..") ? relative("", followLinks(dirname(file))) : dirname(file), word);
}

function pathFrom(folder: string | undefined, path: string): string {
  if (folder === undefined) return resolve(path);
  const steps = relative(folder, path).replaceAll(sep, "/");
  return steps === "" || isFlag(steps) ? `./${steps}` : steps;
}

const MAX_DEPTH = 16;

function parseInner(words: readonly string[], origin: Origin, depth: number): Call {
  if (depth === MAX_DEPTH) throw usageError(`Commands can be nested at most ${MAX_DEPTH} deep.`);
  return parseCall(words, origin, undefined, depth + 1);
}

/** In a shell the common flags may come before the command. */
function commandFirst(words: readonly string[]): readonly string[] {
  const { flags } = grammarOf(help.name);
  let at = 0;
  for (let word; isFlag((word = words[at] ?? "")); ) at += flags.get(SHORT_FLAGS[word] ?? word)?.param.kind ? 2 : 1;
  return at === 0 || at >= words.length ? words : [words[at] as string, ...words.slice(0, at), ...words.slice(at + 1)];
}

function store(args: Record<string, unknown>, { key, param }: Slot, value: unknown): void {
  if (!param.many) args[key] = value;
  else if (args[key] === undefined) args[key] = [value];
  else (args[key] as unknown[]).push(value);
}

function unexpected(command: Command, word: string): BlockctlError {
  // It may be the second half of a header that was not quoted.
  if (command.load)
    return usageError(`${command.name} takes one source. Put a path or a header that has spaces in quotes.`);
  let advice = "";
  if (/^[–—]/.test(word)) advice = " That is a typographic dash; a flag starts with two hyphens.";
  else if (UNIT.test(word)) advice = " Write a size with no space before its unit.";
  return new BlockctlError("usage", `${command.name} does not expect ${quoted(word)} here.${advice}`, {
    word,
    details: [`Usage: ${usageOf(command)}`],
  });
}
