import { readdirSync } from "node:fs";
import type { Cluster } from "../cluster/cluster.ts";
import * as kind from "../commands/define/kinds.ts";
import { flagUsage, SHORT_FLAGS } from "../commands/define/usage.ts";
import { COMMANDS, helpSubjects } from "../commands/registry.ts";
import { grammarOf, isFlag, type Slot } from "../session/language/grammar.ts";

const MOST_CANDIDATES = 200;

/** What the words so far leave open. */
interface Position {
  /** What may come next, unless that is a command. */
  readonly next: Slot | "command" | undefined;
  /** The flags that may come next; none right after a flag that needs a value. */
  readonly flags: readonly Slot[];
  readonly missing: readonly Slot[];
  readonly args: readonly string[];
}

const NOTHING: Position = { next: undefined, flags: [], missing: [], args: [] };

function positionAfter(words: readonly string[]): Position {
  const [name, ...rest] = words;
  if (name === undefined) return { ...NOTHING, next: "command" };
  if (name === "blockctl") return positionAfter(rest);
  if (!COMMANDS.has(name)) return NOTHING;
  const { positionals, flags, required } = grammarOf(name);
  const given = new Set<Slot | undefined>();
  const args: string[] = [];
  let position = 0;
  for (let at = 0; at < rest.length; at++) {
    const word = rest[at] as string;
    const [flag = "", value] = word.split("=");
    const slot = isFlag(word) ? flags.get(SHORT_FLAGS[flag] ?? flag) : positionals[position];
    given.add(slot);
    if (slot?.param.kind === kind.command) return positionAfter(rest.slice(at));
    if (!isFlag(word)) args.push(word);
    if (!isFlag(word) && !slot?.param.many) position++;
    if (slot?.flag && slot.param.kind && value === undefined && ++at === rest.length) return { ...NOTHING, next: slot };
  }
  return {
    next: positionals[position]?.param.kind === kind.command ? "command" : positionals[position],
    flags: [...flags.values()].filter((slot) => !given.has(slot) || slot.param.many),
    missing: required.filter((slot) => !given.has(slot)),
    args,
  };
}

/** The flag that the words end in, if it needs a value. */
export function flagLeftOpen(words: readonly string[]): Slot | undefined {
  const { next } = positionAfter(words);
  return next !== "command" && next?.flag ? next : undefined;
}

/** Where the part of a word starts that Tab works on: after a folder, a field's name, a list's comma or a flag's dashes. */
const LAST_PART = /^-*(?:.*[/=,])?/s;

/** The candidates that start with `partial`, else those that do in another case, else those that have it inside. */
export function matching(candidates: Iterable<string>, partial: string): string[] {
  const lower = partial.toLowerCase();
  const head = LAST_PART.exec(lower)?.[0] ?? "";
  const [exact, anyCase, inside]: [string[], string[], string[]] = [[], [], []];
  for (const candidate of candidates) {
    const text = candidate.toLowerCase();
    if (candidate.startsWith(partial)) exact.push(candidate);
    else if (text.startsWith(lower)) anyCase.push(candidate);
    else if (text.startsWith(head) && text.includes(lower.slice(head.length), head.length)) inside.push(candidate);
    if (exact.length === MOST_CANDIDATES) break;
  }
  return ([exact, anyCase].find(({ length }) => length > 0) ?? inside).slice(0, MOST_CANDIDATES);
}

/** Whether more must be typed right after it, so that no space should follow. */
export const isUnfinished = (candidate: string): boolean => /[/=:.]$/.test(candidate);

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

/** What completion may look at. Both are slow, and so are asked for only when they are needed. */
export interface Surroundings {
  cluster(): Cluster;
  lastResult(): object | undefined;
  /** First words that are not cluster commands. */
  readonly extra: readonly string[];
}

/** What Tab offers for `partial`, after `words`. */
export function complete(words: readonly string[], partial: string, around: Surroundings): string[] {
  const [, flag, start = ""] = /^(--[\w-]+)=(.*)/.exec(partial) ?? [];
  if (flag) return complete([...words, flag], start, around).map((value) => `${flag}=${value}`);
  const { next, flags, args } = positionAfter(words);
  const values = (): Iterable<string> => {
    if (next === "command") return [...COMMANDS.keys(), ...(words.length === 0 ? around.extra : [])];
    const expects = next?.param.kind;
    if (expects === kind.helpSubject) return helpSubjects();
    if (expects === kind.file || expects === kind.script) return paths(partial);
    return expects?.complete?.(around.cluster(), partial, { args, lastResult: () => around.lastResult() }) ?? [];
  };
  const found = partial.startsWith("-") ? [] : matching(values(), partial);
  if (found.length > 0 || !/^(?:-|$)/.test(partial)) return found;
  const offered = flags.filter(({ common }) => partial !== "" || !common);
  return matching(
    offered.map(({ flag = "" }) => flag),
    partial,
  );
}

/** The required arguments that are still to come. */
export function hint(words: readonly string[]): string {
  const open = flagLeftOpen(words);
  if (open) return open.param.kind?.placeholder ?? "";
  const { missing } = positionAfter(words);
  return missing.map(({ key, param, flag }) => (flag ? flagUsage(key, param) : param.kind?.placeholder)).join(" ");
}
