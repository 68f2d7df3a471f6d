// The words that a command takes, laid out for the parser, completion and prompts to look up.
import { type Command, flagName, type Param } from "../../commands/define/command.ts";
import { COMMON_FLAGS } from "../../commands/define/usage.ts";
import { COMMANDS, findCommand } from "../../commands/registry.ts";
import { usageError } from "../../support/errors.ts";
import { getOrInsert } from "../../support/maps.ts";
import { CONCEALED } from "../../support/secrets.ts";
import { didYouMean, isDigit, quoted } from "../../support/text.ts";
import { adviceForShell } from "./shell-prefix.ts";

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

const grammars = new Map<string, Grammar>();

export const grammarOf = (name: string): Grammar => getOrInsert(grammars, name, () => buildGrammar(name));

function buildGrammar(name: string): Grammar {
  const command = findCommand(name);
  if (command === undefined) {
    const shown = name.replace(/(?<==).+/s, CONCEALED);
    const advice = adviceForShell(name) ?? (didYouMean(name, COMMANDS.keys()) || " `help` lists them.");
    throw usageError(`${quoted(shown)} is not a command.${advice}`, shown);
  }
  const slots = (params: Command["flags"], isFlag: boolean, common = false): Slot[] =>
    Object.entries(params ?? {}).map(([key, param]) => ({
      key,
      param,
      flag: isFlag ? flagName(key) : undefined,
      common,
    }));
  const [positionals, own] = [slots(command.args, false), slots(command.flags, true)];
  const initial = ({ kind: of, fallback }: Param): unknown => {
    if (of === undefined) return false;
    return fallback === undefined ? undefined : of.parse(fallback);
  };
  return {
    command,
    positionals,
    flags: new Map([...slots(COMMON_FLAGS, true, true), ...own].map((slot) => [slot.flag as string, slot])),
    required: [...positionals, ...own].filter(({ param }) => param.required),
    defaults: Object.fromEntries([...positionals, ...own].map(({ key, param }) => [key, initial(param)])),
  };
}

/** A negative number is a value. */
export const isFlag = (word: string): boolean => word[0] === "-" && word.length > 1 && !isDigit(word.charCodeAt(1));
