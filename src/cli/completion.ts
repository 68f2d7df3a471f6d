import { readdirSync } from "node:fs";
import type { Cluster } from "../cluster/cluster.ts";
import type { Kind } from "../commands/command.ts";
import * as kind from "../commands/kinds.ts";
import { COMMANDS } from "../commands/registry.ts";
import { flagUsage } from "../commands/usage.ts";
import { grammarOf, isFlag, type Slot } from "../emulator/parser.ts";

const MOST_CANDIDATES = 200;

/** What the words so far leave open. */
interface Position {
  /** The kind of value that may come next. */
  readonly expects: Kind<unknown> | undefined;
  /** The flags that may come next; none right after a flag that needs a value. */
  readonly flags: readonly Slot[];
  readonly missing: readonly Slot[];
}

function positionAfter(words: readonly string[]): Position {
  const [name, ...rest] = words;
  if (name === undefined) return { expects: kind.commandName, flags: [], missing: [] };
  if (!COMMANDS.has(name))
    return { expects: ["run", "test", "explore"].includes(name) ? kind.file : undefined, flags: [], missing: [] };
  const { positionals, flags, required } = grammarOf(name);
  const given = new Set<Slot | undefined>();
  let position = 0;
  for (let at = 0; at < rest.length; at++) {
    const word = rest[at] as string;
    const slot = isFlag(word) ? flags.get(word) : positionals[position];
    given.add(slot);
    if (slot?.param.kind === kind.command) return positionAfter(rest.slice(at));
    if (!isFlag(word) && !slot?.param.many) position++;
    if (slot?.flag && slot.param.kind && ++at === rest.length)
      return { expects: slot.param.kind, flags: [], missing: [] };
  }
  return {
    expects: positionals[position]?.param.kind,
    flags: [...flags.values()].filter((slot) => !given.has(slot)),
    missing: required.filter((slot) => !given.has(slot)),
  };
}

export function paths(partial: string): string[] {
  const folder = partial.slice(0, partial.lastIndexOf("/") + 1);
  try {
    return readdirSync(folder || ".", { withFileTypes: true }).map(
      (entry) => `${folder}${entry.name}${entry.isDirectory() ? "/" : ""}`,
    );
  } catch {
    return [];
  }
}

/** What Tab offers for `partial`, after `words`. `extra` are first words that are not cluster commands. */
export function complete(
  words: readonly string[],
  partial: string,
  cluster: () => Cluster,
  extra: readonly string[],
): string[] {
  const { expects, flags } = positionAfter(words);
  const values = (): Iterable<string> => {
    if (expects === kind.commandName || expects === kind.command)
      return [...COMMANDS.keys(), ...(words.length === 0 ? extra : [])];
    return expects === kind.file || expects === kind.script
      ? paths(partial)
      : (expects?.complete?.(cluster(), partial) ?? []);
  };
  const found: string[] = [];
  if (!partial.startsWith("-"))
    for (const value of values()) if (value.startsWith(partial) && found.push(value) === MOST_CANDIDATES) break;
  if (found.length > 0) return found;
  return flags
    .filter(({ common }) => partial !== "" || !common)
    .map(({ flag = "" }) => flag)
    .filter((flag) => flag.startsWith(partial));
}

/** The required arguments that are still to come. */
export function hint(words: readonly string[]): string {
  const { expects, flags, missing } = positionAfter(words);
  if (flags.length === 0) return words.length > 0 ? (expects?.placeholder ?? "") : "";
  return missing.map(({ key, param, flag }) => (flag ? flagUsage(key, param) : param.kind?.placeholder)).join(" ");
}

/** Each asks blockctl itself, so that ids are those of the saved cluster. */
export const SHELL_SCRIPTS = {
  bash: `_blockctl() {
  mapfile -t COMPREPLY < <("\${COMP_WORDS[0]}" complete-words -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
  [[ \${COMPREPLY[0]} == */ ]] && compopt -o nospace 2>/dev/null
  return 0
}
complete -F _blockctl blockctl`,
  zsh: `#compdef blockctl
_blockctl() {
  local -a found
  found=(\${(f)"$(\${words[1]} complete-words -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  compadd -S '' -- \${(M)found:#*/}
  compadd -- \${found:#*/}
}
compdef _blockctl blockctl`,
  fish: `function __blockctl_complete
  set -l partial (commandline -ct)
  blockctl complete-words -- (commandline -opc)[2..-1] "$partial" 2>/dev/null
end
complete -c blockctl -f -a '(__blockctl_complete)'`,
};
