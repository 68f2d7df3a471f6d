// Tab in a shell. It knows the program's own options and commands, and leaves the rest to the prompt's completion.
import type { Command } from "commander";
import { help } from "../commands/scripts.ts";
import { StateFile } from "../session/saved/file.ts";
import { LastResultFile } from "../session/saved/last-result.ts";
import { withoutOptions } from "./argv.ts";
import { complete, flagLeftOpen, matching, paths, type Surroundings } from "./completion.ts";
import { type Invocation, statePathOf } from "./invocation.ts";
import { type OwnCommand, PathOption } from "./program.ts";

/** The last word is the one being typed. */
export async function completeWords(
  typed: readonly string[],
  program: Command,
  own: readonly OwnCommand[],
  { options, out }: Invocation,
): Promise<void> {
  const [last = "", previous = ""] = typed.toReversed();
  const { words, state = options.state } = withoutOptions(program, typed.slice(0, -1));
  const named = own.find(({ command }) => command.name() === words[0]);
  const known = [...(named?.command.options ?? []), ...program.options];
  const takingValue = (word: string) =>
    known.find(({ long, short, required }) => required && [long, short].includes(word));
  const [flag = ""] = last.split("=", 1);
  const attached = flag !== last && takingValue(flag) ? `${flag}=` : "";
  const partial = last.slice(attached.length);
  const file = new StateFile(statePathOf(state));
  const around: Surroundings = {
    cluster: () => file.open().cluster,
    lastResult: () => new LastResultFile(file.path).read(file.stamp)?.result,
    extra: own.map(({ command }) => command.name()),
  };
  const candidates = async (): Promise<readonly string[]> => {
    const open = takingValue(attached ? flag : previous);
    if (open instanceof PathOption) return paths(partial);
    if (open) return valuesOfCommonFlag(`--${open.name()}`, partial, around);
    if (partial.startsWith("-") && (named || words.length === 0)) return known.flatMap(({ long }) => long ?? []);
    return named ? named.offer(partial) : complete(words, partial, around);
  };
  for (const candidate of matching(await candidates(), partial)) out.line(attached + candidate);
}

/** Every cluster command takes the common flags, so any will do to ask. Other options have no values to offer. */
function valuesOfCommonFlag(flag: string, partial: string, around: Surroundings): string[] {
  const words = [help.name, flag];
  return flagLeftOpen(words) ? complete(words, partial, around) : [];
}
