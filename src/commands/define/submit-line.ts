// The words of a submission, as spark-submit reads them. What comes out has no secret and needs no file.
import { parse as parseProperties } from "dot-properties";
import { readText } from "../../io/read-text.ts";
import { isHarmless } from "../../protocol/foreign-settings.ts";
import { publicJavaOptions, publicMaster, publicValue } from "../../protocol/public-value.ts";
import { SETTINGS } from "../../protocol/settings.ts";
import { usageError } from "../../support/errors.ts";
import { CONCEALED, valueWithoutCredentials } from "../../support/secrets.ts";
import { flagName, type Params } from "./command.ts";
import type { Dialect } from "./session.ts";
import { COMMON_FLAGS, SHORT_FLAGS } from "./usage.ts";

const CONF = "--conf";
const PROPERTIES_FILE = "--properties-file";
const NAME = "--name";
const APP_NAME = "spark.app.name";

const SHORT: Readonly<Record<string, string>> = { ...SHORT_FLAGS, "-c": CONF, "-v": "--verbose", "-h": "--help" };

/** Flags of spark-submit that mean nothing here. */
const IDLE_FLAGS = new Set(
  `--archives --class --driver-class-path --driver-default-class-path --driver-library-path --exclude-packages --files
  --jars --keytab --name --packages --principal --proxy-user --py-files --queue --repositories`.split(/\s+/),
);
const IDLE_SWITCHES = new Set(["--verbose"]);

/** Those that only stand for a setting that is not emulated. */
const JAVA_OPTIONS = "--driver-java-options";
const SWITCHES_AS_SETTINGS = new Map([["--supervise", "spark.driver.supervise"]]);
const LOAD_DEFAULTS = "--load-spark-defaults";

const NOT_SUBMITTING = new Set(["--kill", "--status", "--remote", "--version"]);

/** One flag with its value, or one operand, for which `flag` is undefined. */
interface Item {
  readonly flag: string | undefined;
  readonly value: string | undefined;
  /** As it may be shown. */
  readonly words: readonly string[];
  /** What stands for the further words of an unquoted $(command) in its value. */
  readonly tail?: readonly string[];
}

/** `hasArguments` is whether the words after the first operand are the application's own. */
export function submitDialect(flags: Params, hasArguments: boolean): Dialect {
  const line = new SubmitLine(flags, hasArguments);
  return {
    hasArguments,
    takesValue: (flag) => line.takesValue(SHORT[flag] ?? flag),
    conceal: (words) => line.conceal(words),
    translate: (words, pathOf) => line.translate(words, pathOf),
  };
}

class SubmitLine {
  /** Whether each flag that the parser knows takes a value. */
  private readonly declared: ReadonlyMap<string, boolean>;
  private readonly common = new Set(Object.keys(COMMON_FLAGS).map(flagName));

  constructor(
    flags: Params,
    private readonly hasArguments: boolean,
  ) {
    const all = Object.entries({ ...COMMON_FLAGS, ...flags });
    this.declared = new Map(all.map(([key, { kind }]) => [flagName(key), kind !== undefined]));
  }

  takesValue(flag: string): boolean {
    return this.declared.get(flag) ?? (IDLE_FLAGS.has(flag) || flag === JAVA_OPTIONS);
  }

  conceal(words: readonly string[]): string[] {
    const { items, rest } = this.read(words);
    return [...items.flatMap(({ words, tail = [] }) => [...words, ...tail]), ...(rest.length > 0 ? [CONCEALED] : [])];
  }

  translate(words: readonly string[], pathOf: (written: string) => string): string[] {
    const { items, rest } = this.read(words);
    for (const item of items) checkItem(item);
    const given = items.filter((item, at) => item.flag === CONF || !isRepeated(item, items.slice(at + 1)));
    const typed = new Map(given.flatMap(({ flag, value }) => (flag === CONF && value ? [splitPair(value)] : [])));
    const file = given.find(({ flag }) => flag === PROPERTIES_FILE)?.value;
    const saved = file === undefined ? new Map<string, string>() : readProperties(pathOf(file));
    const name = typed.get(APP_NAME) ?? saved.get(APP_NAME);
    const needsName = name && this.declared.has(NAME) && !given.some(({ flag }) => flag === NAME);
    return [
      ...(needsName ? [`${NAME}=${name}`] : []),
      ...given.flatMap((item) =>
        item.flag === PROPERTIES_FILE && item.value ? asConfFlags(saved, typed) : this.forParser(item),
      ),
      ...this.traceOf(rest),
    ];
  }

  private forParser({ flag, value, words }: Item): readonly string[] {
    if (flag === undefined || this.declared.has(flag))
      return flag === CONF && words[0] === "-c" ? words.with(0, CONF) : words;
    if (flag === JAVA_OPTIONS) return [CONF, publicPair(`spark.driver.extraJavaOptions=${value}`)];
    const key = SWITCHES_AS_SETTINGS.get(flag);
    if (key) return [CONF, `${key}=${CONCEALED}`];
    return this.isKnown(flag) && flag !== "--help" ? [] : words;
  }

  /** Of the application's arguments, it keeps only the names of flags that were probably meant for Spark. */
  private traceOf(rest: readonly string[]): string[] {
    if (rest.length === 0) return [];
    const names = rest.map((word) => word.split("=", 1)[0] as string);
    const misplaced = names.filter(
      (name) => this.declared.has(name) && !this.common.has(name) && !IDLE_FLAGS.has(name),
    );
    return [...(this.hasArguments ? new Set(misplaced) : []), CONCEALED];
  }

  private isKnown(flag: string): boolean {
    const isSwitch =
      IDLE_SWITCHES.has(flag) || SWITCHES_AS_SETTINGS.has(flag) || [LOAD_DEFAULTS, "--help"].includes(flag);
    return isSwitch || this.declared.has(flag) || this.takesValue(flag);
  }

  /** It stops at the application's arguments, and at a mistake, after which any word may be part of a secret. */
  private read(words: readonly string[]): { items: Item[]; rest: readonly string[] } {
    const rest = words.toReversed();
    const items: Item[] = [];
    let hasOperand = false;
    for (let word; (word = rest.at(-1)) !== undefined; ) {
      const isOperand = !word.startsWith("-");
      if (hasOperand && (isOperand || this.hasArguments)) break;
      rest.pop();
      hasOperand ||= isOperand;
      const item = isOperand ? operand(word) : this.readFlag(word, rest);
      items.push(item);
      const isHalfPair = item.flag === CONF && !item.value?.includes("=");
      if (isHalfPair || (item.flag !== undefined && !this.isKnown(item.flag))) break;
    }
    return { items, rest: rest.toReversed() };
  }

  /** `rest` is the words still to come, last first. */
  private readFlag(word: string, rest: string[]): Item {
    const [written, attached] = splitPair(word);
    const flag = SHORT[written] ?? written;
    const isJoined = written !== word;
    if (!this.takesValue(flag)) return { flag, value: undefined, words: [isJoined ? `${written}=${CONCEALED}` : word] };
    const value = isJoined ? attached : rest.pop();
    if (value === undefined) return { flag, value, words: [word] };
    const tail = restOfSubstitution(value, rest).map(() => CONCEALED);
    const shown = publicFlagValue(flag, value);
    return { flag, value, words: isJoined ? [`${written}=${shown}`] : [written, shown], tail };
  }
}

/** Takes the words up to the end of a command that a shell would have run, as in --jars $(ls lib). */
function restOfSubstitution(value: string, rest: string[]): string[] {
  const times = (text: string, mark: string): number => text.split(mark).length - 1;
  let [depth, backticks] = [value.includes("$(") ? times(value, "(") - times(value, ")") : 0, times(value, "`")];
  if (depth <= 0 && backticks % 2 === 0) return [];
  const end = rest.findLastIndex((word) => {
    depth += times(word, "(") - times(word, ")");
    backticks += times(word, "`");
    return depth <= 0 && backticks % 2 === 0;
  });
  return end < 0 ? [] : rest.splice(end);
}

const operand = (word: string): Item => ({ flag: undefined, value: word, words: [valueWithoutCredentials(word)] });

/** The last of a flag counts. */
const isRepeated = ({ flag }: Item, later: readonly Item[]): boolean =>
  flag !== undefined && later.some((item) => item.flag === flag);

function checkItem({ flag, value = "" }: Item): void {
  if (flag === undefined && /^[–—]/.test(value))
    throw usageError("A flag starts with a typographic dash here. Write two hyphens.", value.slice(0, 1));
  if (flag !== undefined && NOT_SUBMITTING.has(flag))
    throw usageError(`With ${flag}, spark-submit starts no driver, so there is nothing to emulate.`, flag);
}

/** At the first equals sign. */
export function splitPair(text: string): [key: string, value: string] {
  const at = text.indexOf("=");
  return at < 0 ? [text, ""] : [text.slice(0, at), text.slice(at + 1).trim()];
}

function publicFlagValue(flag: string, value: string): string {
  if (flag === CONF) return publicPair(value);
  if (flag === JAVA_OPTIONS) return publicJavaOptions(value);
  return flag === "--master" ? publicMaster(value) : valueWithoutCredentials(value);
}

function publicPair(pair: string): string {
  const [key, value] = splitPair(pair);
  if (!pair.includes("=")) return /^spark\.[\w.-]+$/.test(pair) ? pair : CONCEALED;
  const shownKey = /^[\w./ -]+$/.test(key) ? key : CONCEALED;
  return `${shownKey}=${publicValue(key, value.replace(/\s+/g, " "))}`;
}

/** Like Spark, it takes only the keys that begin with `spark.`, and ours. */
function readProperties(path: string): Map<string, string> {
  const entries = Object.entries(parseProperties(readText(path)) as Record<string, string>);
  return new Map(
    entries.filter(([key]) => /^(?:spark|blockctl)\./.test(key)).map(([key, value]) => [key, value.trim()]),
  );
}

function asConfFlags(saved: ReadonlyMap<string, string>, typed: ReadonlyMap<string, string>): string[] {
  const pairs = [...saved]
    .filter(([key]) => !typed.has(key))
    .map(([key, value]) => publicPair(`${key}=${value}`))
    .filter((pair) => !isHarmless(...splitPair(pair)));
  return (pairs.length > 0 ? pairs : [`${SETTINGS.fromSpark.key}=true`]).flatMap((pair) => [CONF, pair]);
}
