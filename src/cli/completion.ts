import { readdirSync } from "node:fs";
import type { Cluster } from "../cluster/cluster.ts";
import type { Kind } from "../commands/define/command.ts";
import * as kind from "../commands/define/kinds.ts";
import { flagUsage } from "../commands/define/usage.ts";
import { COMMANDS } from "../commands/registry.ts";
import { grammarOf, isFlag, type Slot } from "../session/language/parser.ts";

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
  if (!COMMANDS.has(name)) return { expects: undefined, flags: [], missing: [] };
  const { positionals, flags, required } = grammarOf(name);
  const given = new Set<Slot | undefined>();
  let position = 0;
  for (let at = 0; at < rest.length; at++) {
    const word = rest[at] as string;
    const [flag = "", value] = word.split("=");
    const slot = isFlag(word) ? flags.get(flag) : positionals[position];
    given.add(slot);
    if (slot?.param.kind === kind.command) return positionAfter(rest.slice(at));
    if (!isFlag(word) && !slot?.param.many) position++;
    if (slot?.flag && slot.param.kind && value === undefined && ++at === rest.length)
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
  const [, flag, start = ""] = /^(--[\w-]+)=(.*)/.exec(partial) ?? [];
  if (flag) return complete([...words, flag], start, cluster, extra).map((value) => `${flag}=${value}`);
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

/**
 * Each asks blockctl itself, so that ids are those of the saved cluster. A shell hands over words as they were typed,
 * so each first undoes quoting, ~ and --state=FILE. A path under ~ is left to the shell.
 */
export const SHELL_SCRIPTS = {
  bash: `_blockctl() {
  local word typed=()
  COMPREPLY=()
  [[ \${COMP_WORDS[COMP_CWORD]} == '~'* ]] && { compopt -o default; return 0; }
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD}"; do
    word=\${word//[\\\\\\'\\"]/}
    [[ $word == = ]] || typed+=("\${word/#\\~\\//$HOME/}")
  done
  [[ $word == = ]] && typed+=("")
  mapfile -t COMPREPLY < <("\${COMP_WORDS[0]}" complete-words -- "\${typed[@]}" 2>/dev/null)
  [[ \${COMPREPLY[*]} == *[^[:alnum:]_.\\ =-]* || \${COMPREPLY[0]} == *' '* ]] && compopt -o filenames 2>/dev/null
  [[ \${COMPREPLY[0]} == */ ]] && compopt -o nospace 2>/dev/null
  return 0
}
complete -F _blockctl blockctl`,
  zsh: `#compdef blockctl
_blockctl() {
  local -a typed found
  local word
  [[ $PREFIX == '~'* ]] && { _files; return }
  for word in "\${(@Q)words[2,CURRENT-1]}"; do
    [[ $word == --state=* ]] && typed+=(--state) word=\${word#*=}
    typed+=("\${word/#\\~\\//$HOME/}")
  done
  compset -P '--state=' && typed+=(--state)
  found=(\${(f)"$(\${words[1]} complete-words -- "\${typed[@]}" "\${(Q)PREFIX}" 2>/dev/null)"})
  compadd -S '' -- \${(M)found:#*/}
  compadd -- \${found:#*/}
}
compdef _blockctl blockctl`,
  fish: `function __blockctl_complete
  set -l partial (commandline -ct | string unescape)
  set -l typed (commandline -opc | string replace -r -- '^--state=' '--state\\n' | string replace -r -- '^~/' $HOME/)
  blockctl complete-words -- $typed[2..] "$partial" 2>/dev/null
end
complete -c blockctl -f -a '(__blockctl_complete)'
complete -c blockctl -F -n 'string match -q -- "~*" (commandline -ct)'`,
};
