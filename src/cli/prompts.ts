import type { Cluster } from "../cluster/cluster.ts";
import type { Call } from "../commands/define/command.ts";
import type { Slot } from "../session/language/grammar.ts";
import { MissingArgument } from "../session/language/parser.ts";
import { parseArguments } from "../session/language/script.ts";
import { withoutSecrets } from "../session/language/secrets.ts";
import { joinWords, splitWords } from "../session/language/words.ts";
import { BlockctlError } from "../support/errors.ts";
import { printable } from "../support/text.ts";
import { flagLeftOpen, isUnfinished, matching } from "./completion.ts";
import { interrupted } from "./failure.ts";
import type { Stream } from "./stream.ts";

/** Every storage level is in sight at once. */
const VISIBLE_CHOICES = 13;

/** The argument whose absence is the error: a required one, or the value of the flag that the words end in. */
export function lacking(error: unknown, words: readonly string[]): Slot | undefined {
  if (error instanceof MissingArgument) return error.slot;
  return error instanceof BlockctlError && error.word === words.at(-1) ? flagLeftOpen(words) : undefined;
}

/** Asks for each argument that `given` lacks, then shows the whole command so that it can be typed next time. */
export async function askForMissing(given: readonly string[], cluster: Cluster, err: Stream): Promise<Call> {
  const words = [...given];
  for (;;) {
    try {
      const call = parseArguments(words);
      err.line(err.paint.dim(printable(`That is: ${withoutSecrets(joinWords(words))}`)));
      err.flush();
      return call;
    } catch (error) {
      const slot = lacking(error, words);
      if (slot === undefined) throw error;
      const { flag } = slot;
      const answer = await ask(slot, cluster);
      if (!(error instanceof MissingArgument)) words.pop();
      words.push(...(flag ? answer.flatMap((value) => [flag, value]) : answer));
    }
  }
}

/** The values that there are to pick from. */
function choicesOf({ param: { kind } }: Slot, cluster: Cluster, typed: string): string[] {
  const isUsable = (value: string): boolean => !isUnfinished(value) && objectionTo(value, kind) === undefined;
  const known = kind?.isNew ? [] : (kind?.complete?.(cluster, typed) ?? []);
  return matching(known, typed).filter(isUsable);
}

function objectionTo(text: string, kind: Slot["param"]["kind"]): string | undefined {
  try {
    const words = splitWords(text);
    for (const word of words) kind?.parse(word);
    return words.length > 0 ? undefined : "Type a value, or press Ctrl-C to give up.";
  } catch (error) {
    if (error instanceof BlockctlError) return printable(error.message);
    throw error;
  }
}

async function ask(slot: Slot, cluster: Cluster): Promise<string[]> {
  const { param, flag } = slot;
  const question = {
    name: "answer",
    message: `${param.doc} (${flag ? `${flag} ` : ""}${param.kind?.placeholder}):`,
    validate: (text: string) => objectionTo(text, param.kind) ?? true,
  } as const;
  // What is typed is a choice too, since it may be a range, several values, or an id that nobody has.
  const source = (typed = ""): string[] => {
    const choices = choicesOf(slot, cluster, typed);
    return [...new Set([...choices.filter((each) => each === typed), ...choices, typed])].filter(Boolean);
  };
  try {
    const prompt = (await import("inquirer")).default.createPromptModule({ output: process.stderr });
    const { answer } = await prompt<{ answer: string }>([
      source().length > 0
        ? { ...question, type: "search", source, pageSize: VISIBLE_CHOICES }
        : { ...question, type: "input" },
    ]);
    return splitWords(answer);
  } catch (error) {
    throw error instanceof Error && ["ExitPromptError", "AbortPromptError"].includes(error.name)
      ? interrupted()
      : error;
  }
}
