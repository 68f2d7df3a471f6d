// What follows for a whole line from the traits of its command, and of those nested in it.
import type { Call, Command } from "../../commands/define/command.ts";
import * as kind from "../../commands/define/kinds.ts";
import { findCommand } from "../../commands/registry.ts";

const NONE: readonly Call[] = [];

export const nestedCalls = ({ command, args }: Call): readonly Call[] => command.nested?.(args as never) ?? NONE;

/** Whether it is carried out on the cluster itself, where it may become a step of the history. */
export const actsOnCluster = ({ effect }: Command): boolean => effect === "change" || effect === "query";

/** Whether running it can change the cluster or its history. */
export function mayChange(call: Call): boolean {
  const { command } = call;
  if (actsOnCluster(command) || command.rewinds) return true;
  return command.nesting !== undefined && nestedCalls(call).some(mayChange);
}

export const hasAssertion = (call: Call): boolean => call.command.asserts ?? nestedCalls(call).some(hasAssertion);

/** Whether it means the same as a line of an exported script. */
export function isRepeatable(call: Call): boolean {
  const { unrepeatable, result } = call.command;
  return !unrepeatable && result !== "transparent" && nestedCalls(call).every(isRepeatable);
}

export const mayReadLast = (command: Command): boolean =>
  command.result === "transparent" || command.nested !== undefined;

/** Whether the last result outlives it, even when it fails or is mistyped. */
export const onlyLooksAtLast = (command: Command | undefined): boolean =>
  command?.result === "transparent" && command.nesting === undefined;

/** The command that a line begins with. It costs far less than parsing, and works on a line that does not parse. */
export function commandOf(line: string): Command | undefined {
  const [, name] = /^\s*(?:blockctl\s+)?(\S+)/.exec(line) ?? [];
  return name === undefined ? undefined : findCommand(name);
}

const takesCommand = ({ args = {} }: Command): boolean =>
  Object.values(args).some((param) => param.kind === kind.command);

/** The command that a line ends in, past those that take the rest of the line as another. */
export function innermostCommand(line: string): Command | undefined {
  for (const [word] of line.matchAll(/[^\s!'"]+/g)) {
    if (word.startsWith("#")) break;
    const command = findCommand(word);
    if (command && !takesCommand(command)) return command;
  }
  return undefined;
}
