// Turns words into a Call, by the command table. The shell, the prompt, scripts and the library all come through here.
import { dirname, isAbsolute, join, resolve } from "node:path";
import {
  type Call,
  type Command,
  type CommonOptions,
  flagName,
  type Kind,
  type Param,
} from "../../commands/define/command.ts";
import * as kind from "../../commands/define/kinds.ts";
import { COMMON_FLAGS, flagUsage, SHORT_FLAGS, usageOf } from "../../commands/define/usage.ts";
import { COMMANDS } from "../../commands/registry.ts";
import { BlockctlError, usageError } from "../../support/errors.ts";
import { didYouMean, quoted } from "../../support/text.ts";
import { joinWords } from "./words.ts";

/** Where some words come from. */
export interface Origin {
  readonly file: string;
  readonly line: number;
  readonly source: string;
  /** Reads a script that the line names. */
  readonly include: (path: string) => readonly Call[];
}

export interface Slot {
  readonly key: string;
  readonly param: Param;
  /** Undefined for a positional argument. */
  readonly flag: string | undefined;
  readonly common: boolean;
}

export interface Grammar {
  readonly command: Command;
  readonly positionals: readonly Slot[];
  readonly flags: ReadonlyMap<string, Slot>;
  readonly required: readonly Slot[];
  readonly defaults: Readonly<Record<string, unknown>>;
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

const grammars = new Map<string, Grammar>();

export function grammarOf(name: string): Grammar {
  const known = grammars.get(name);
  if (known) return known;
  const command = COMMANDS.get(name);
  if (command === undefined)
    throw usageError(
      `${quoted(name)} is not a command.${didYouMean(name, COMMANDS.keys()) || " `help` lists them."}`,
      name,
    );
  const slots = (params: Command["flags"], isFlag: boolean, common = false): Slot[] =>
    Object.entries(params ?? {}).map(([key, param]) => ({
      key,
      param,
      flag: isFlag ? flagName(key) : undefined,
      common,
    }));
  const [positionals, own] = [slots(command.args, false), slots(command.flags, true)];
  const initial = ({ kind: of, fallback }: Param): unknown =>
    of === undefined ? false : fallback === undefined ? undefined : of.parse(fallback);
  const grammar = {
    command,
    positionals,
    flags: new Map([...slots(COMMON_FLAGS, true, true), ...own].map((slot) => [slot.flag as string, slot])),
    required: [...positionals, ...own].filter(({ param }) => param.required),
    defaults: Object.fromEntries([...positionals, ...own].map(({ key, param }) => [key, initial(param)])),
  };
  grammars.set(name, grammar);
  return grammar;
}

/** A negative number is a value. */
export const isFlag = (word: string): boolean =>
  word.charCodeAt(0) === 45 && word.length > 1 && !(word.charCodeAt(1) >= 48 && word.charCodeAt(1) <= 57);

const UNIT = /^[kmgt]i?b?$/i;

/** A line as it may be echoed or quoted in an error: without headers, and without credentials in an address. */
export const withoutSecrets = (source: string): string =>
  source
    .replace(/(\s-+(?:hea\w*|H)\b).*/s, "$1 …")
    .replace(/:\/\/\S*/g, (address) => address.replace(/^:\/\/.*@/, "://…@").replace(/\?.*/, "?…"));

const NO_OPTIONS: CommonOptions = {};

/** `text` is the line itself when that is already in its plainest form. */
export function parseCall(words: readonly string[], origin: Origin, text?: string, depth = 0): Call {
  const first = words[0] ?? "";
  if (first === "blockctl" && words.length > 1) return parseInner(commandFirst(words.slice(1)), origin, depth);
  if (first.length > 1 && first.startsWith("!"))
    return parseInner(["!", first.slice(1), ...words.slice(1)], origin, depth);
  const { command, positionals, flags, required, defaults } = grammarOf(first);
  const args: Record<string, unknown> = { ...defaults };
  let options = NO_OPTIONS;
  // The words that only choose how to show the result, and secrets, stay out of the history.
  let hidden: number[] | undefined;
  let position = 0;
  for (let at = 1; at < words.length; at++) {
    const word = words[at] as string;
    if (!isFlag(word)) {
      const slot = positionals[position];
      if (
        slot === undefined ||
        (word.length <= 3 && UNIT.test(word) && /^[\d.]+$/.test(words[at - 1] ?? "") && isFlag(words[at - 2] ?? ""))
      )
        throw unexpected(command, word);
      if (slot.param.kind === kind.command) {
        const inner = parseInner(words.slice(at), origin, depth);
        const { noWait: _, ...shared } = inner.options;
        args[slot.key] = { ...inner, options: { ...inner.options, app: inner.options.app ?? options.app } };
        options = { ...options, ...shared };
        text = `${joinWords(words.slice(0, at).filter((_, index) => !hidden?.includes(index)))} ${inner.text}`;
        hidden = undefined;
        break;
      }
      store(args, slot, read(slot.param.kind as Kind<unknown>, word, origin));
      if (!slot.param.many) position++;
      continue;
    }
    const start = at;
    let slot = flags.get(word);
    let value: string | undefined;
    if (slot === undefined) {
      if (word === "--help" || word === "-h") return parseCall(["help", command.name], origin);
      const [, name = "", given] = /^([^=]*)(?:=(.*))?$/s.exec(word) ?? [];
      slot = flags.get(SHORT_FLAGS[name] ?? name);
      if (slot === undefined)
        throw new BlockctlError(
          "usage",
          `${command.name} has no flag ${quoted(name)}.${didYouMean(name, flags.keys())}`,
          { word, details: [`Usage: ${usageOf(command)}`] },
        );
      value = given;
    }
    const { kind: of, many } = slot.param;
    if (of === undefined && value !== undefined) throw usageError(`${slot.flag} takes no value.`, word);
    if (of !== undefined && value === undefined && !words[at + 1]?.startsWith("--")) value = words[++at];
    if (of !== undefined && value === undefined)
      throw usageError(`${slot.flag} needs a value: ${of.placeholder}.`, word);
    const parsed = of === undefined || read(of, value as string, origin);
    if (slot.common) options = { ...options, [slot.key]: parsed };
    else if (!many && args[slot.key] !== defaults[slot.key] && args[slot.key] !== parsed)
      throw usageError(`${slot.flag} is given twice, with different values.`, word);
    else store(args, slot, parsed);
    if (many)
      while (at + 1 < words.length && !isFlag(words[at + 1] as string) && of?.continues?.(words[at + 1] as string))
        store(args, slot, of.parse(words[++at] as string));
    if ((slot.common && slot.key !== "app" && slot.key !== "noWait") || of?.secret) (hidden ??= []).push(start, at);
  }
  for (const slot of required) if (args[slot.key] === undefined) throw new MissingArgument(command, slot);
  command.check?.(args as never);
  // An exported script must find its input from any folder.
  if (command.load)
    [words, text] = [
      words.map((word, at) =>
        at > 0 && Object.values(args).includes(pathOf(word, origin)) && !word.includes(":/")
          ? resolve(pathOf(word, origin))
          : word,
      ),
      undefined,
    ];
  if (hidden || text === undefined) text = joinWords(words.filter((_, index) => !hidden?.includes(index)));
  return {
    command,
    args,
    options,
    text,
    file: origin.file,
    line: origin.line,
    source: command.load || command.effect === "session" ? withoutSecrets(origin.source) : origin.source,
    comments: undefined,
    loaded: undefined,
  };
}

const MAX_DEPTH = 16;

function parseInner(words: readonly string[], origin: Origin, depth: number): Call {
  if (depth === MAX_DEPTH) throw usageError(`Commands can be nested at most ${MAX_DEPTH} deep.`);
  return parseCall(words, origin, undefined, depth + 1);
}

/** In a shell the common flags may come before the command. */
function commandFirst(words: readonly string[]): readonly string[] {
  const { flags } = grammarOf("help");
  let at = 0;
  for (let word; isFlag((word = words[at] ?? "")); ) at += flags.get(SHORT_FLAGS[word] ?? word)?.param.kind ? 2 : 1;
  return at === 0 || at >= words.length ? words : [words[at] as string, ...words.slice(0, at), ...words.slice(at + 1)];
}

function store(args: Record<string, unknown>, { key, param }: Slot, value: unknown): void {
  if (!param.many) args[key] = value;
  else if (args[key] === undefined) args[key] = [value];
  else (args[key] as unknown[]).push(value);
}

const pathOf = (word: string, { file }: Origin): string =>
  isAbsolute(word) || word.includes(":/") ? word : join(dirname(file), word);

/** Whether the parser reads this kind itself, because the word alone is not enough. */
const needsParser = (of: Kind<unknown> | undefined): boolean =>
  of === kind.commandName || of === kind.command || of === kind.file || of === kind.script;

function read(of: Kind<unknown>, word: string, origin: Origin): unknown {
  if (!needsParser(of)) return of.parse(word);
  if (of === kind.commandName) return grammarOf(word).command.name;
  if (word === "" || /[\0\n]/.test(word)) throw usageError(`${quoted(word)} is not a usable path.`, word);
  const path = pathOf(word, origin);
  return of === kind.script ? origin.include(path) : path;
}

function unexpected(command: Command, word: string): BlockctlError {
  // It may be the second half of a header that was not quoted.
  if (command.load)
    return usageError(`${command.name} takes one source. Put a path or a header that has spaces in quotes.`);
  const advice = /^[–—]/.test(word)
    ? " That is a typographic dash; a flag starts with two hyphens."
    : UNIT.test(word)
      ? " Write a size with no space before its unit."
      : "";
  return new BlockctlError("usage", `${command.name} does not expect ${quoted(word)} here.${advice}`, {
    word,
    details: [`Usage: ${usageOf(command)}`],
  });
}
