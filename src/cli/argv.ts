// What must be known of a command line before commander has read it, or after it has refused it.
import type { Command } from "commander";
import { findCommand } from "../commands/registry.ts";

/** The hidden command that the shells' completion scripts call. */
export const COMPLETE_WORDS = "complete-words";

/** What follows the file of a pasted line is that application's, and commander must not see it. */
export function splitAtArguments(argv: readonly string[]): [ours: readonly string[], foreign: readonly string[]] {
  const start = argv.findIndex((word, at) => argv[at - 1] !== "--state" && findCommand(word)?.dialect?.hasArguments);
  const dialect = findCommand(argv[start] ?? "")?.dialect;
  if (dialect === undefined || argv[0] === COMPLETE_WORDS) return [argv, []];
  let at = start + 1;
  for (let word; (word = argv[at])?.startsWith("-"); ) at += word === "--state" || dialect.takesValue(word) ? 2 : 1;
  return [argv.slice(0, at + 1), argv.slice(at + 1)];
}

/** Passes over the program's own options without checking their values. */
export function withoutOptions(
  program: Command,
  argv: readonly string[],
): { words: string[]; state: string | undefined } {
  const words: string[] = [];
  let state: string | undefined;
  for (let at = 0; at < argv.length; at++) {
    const word = argv[at] as string;
    const [, name = word, attached] = /^(--[\w-]+)=(.*)/s.exec(word) ?? [];
    const option = program.options.find(({ long, short }) => name === long || name === short);
    if (option === undefined) words.push(word);
    const value = option?.required ? (attached ?? argv[++at]) : undefined;
    if (name === "--state") state = value;
  }
  return { words, state };
}
