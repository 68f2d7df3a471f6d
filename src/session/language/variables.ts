// The values of --var, which fill ${NAME} in a script.
import { usageError } from "../../support/errors.ts";
import { pushTo } from "../../support/maps.ts";
import { didYouMean, quoted } from "../../support/text.ts";

export type Variables = ReadonlyMap<string, string>;

const MOST_RUNS = 1000;

function assignment(text: string): [name: string, value: string] {
  const [, name, value = ""] = /^([A-Za-z_]\w*)=(.*)$/s.exec(text) ?? [];
  if (name === undefined) throw usageError("Write a variable as --var NAME=VALUE. A name has letters, digits and _.");
  // The history keeps a command to a line.
  if (/[\r\n]/.test(value)) throw usageError(`The value of ${name} has a line break.`);
  return [name, value];
}

export function readVariables(assignments: readonly string[] = []): Variables {
  const variables = new Map<string, string>();
  for (const [name, value] of assignments.map(assignment)) {
    if ((variables.get(name) ?? value) !== value)
      throw usageError(`${name} is given twice. Only \`test\` takes several values.`);
    variables.set(name, value);
  }
  return variables;
}

/** By name, its values: from commas that are not escaped, and from giving it again. */
export function readLists(assignments: readonly string[] = []): Map<string, string[]> {
  const lists = new Map<string, string[]>();
  for (const [name, list] of assignments.map(assignment))
    for (const value of list.split(/(?<!\\),/)) pushTo(lists, name, value.replaceAll("\\,", ","));
  return lists;
}

export function combinationsOf(lists: ReadonlyMap<string, readonly string[]>): Variables[] {
  const runs = [...lists.values()].reduce((product, { length }) => product * length, 1);
  if (runs > MOST_RUNS) throw usageError(`That is ${runs} combinations, and the most is ${MOST_RUNS}.`);
  let combinations: Variables[] = [new Map()];
  for (const [name, values] of lists)
    combinations = combinations.flatMap((others) => values.map((value) => new Map(others).set(name, value)));
  return combinations;
}

/** Gives a script, and those that it sources, their values. */
export class Filler {
  readonly used = new Set<string>();
  private readonly leading: string[] = [];

  constructor(private readonly variables: Variables = new Map()) {}

  has(name: string): boolean {
    return this.variables.has(name);
  }

  /** The values that have begun a word since it was last asked. Undefined if none has. */
  takeLeading(): string[] | undefined {
    return this.leading.length > 0 ? this.leading.splice(0) : undefined;
  }

  /** `before` is the word so far. */
  valueOf(name: string, before: string): string {
    const written = `\${${name}}`;
    const value = this.variables.get(name);
    if (value === undefined) {
      const advice = didYouMean(name, this.variables.keys()) || ` Give it one with --var ${name}=VALUE.`;
      throw usageError(`${written} has no value.${advice} In single quotes it is plain text.`, written);
    }
    if (before === "" && /^-\D/.test(value))
      throw usageError(
        `${written} would be taken for a flag, since its value starts with ${quoted(value.slice(0, 2))}.`,
        written,
      );
    this.used.add(name);
    if (value !== "" && /^(?:-[\w-]+=)?$/.test(before)) this.leading.push(value);
    return value;
  }
}
