import type { Cluster } from "../cluster/cluster.ts";
import type { Call } from "../commands/define/command.ts";
import { MissingArgument, type Slot } from "../session/language/parser.ts";
import { parseArguments } from "../session/language/script.ts";
import { withoutSecrets } from "../session/language/secrets.ts";
import { joinWords, splitWords } from "../session/language/words.ts";
import { BlockctlError } from "../support/errors.ts";
import { printable } from "../support/text.ts";
import { interrupted } from "./failure.ts";
import type { Stream } from "./stream.ts";

/** Asks for each required argument that `given` lacks, then shows the whole command so that it can be typed next time. */
export async function askForMissing(given: readonly string[], cluster: Cluster, err: Stream): Promise<Call> {
  const words = [...given];
  for (;;) {
    try {
      const call = parseArguments(words);
      err.line(err.paint.dim(printable(`That is: ${withoutSecrets(joinWords(words))}`)));
      err.flush();
      return call;
    } catch (error) {
      if (!(error instanceof MissingArgument)) throw error;
      const { flag } = error.slot;
      const answer = await ask(error.slot, cluster);
      words.push(...(flag ? answer.map((value) => [flag, value]).flat() : answer));
    }
  }
}

async function ask({ param, flag }: Slot, cluster: Cluster): Promise<string[]> {
  const known: string[] = [];
  for (const each of param.kind?.complete?.(cluster) ?? []) if (known.push(each) > 3) break;
  const example = known.length > 0 ? `, such as ${known.slice(0, 3).join(", ")}` : "";
  const validate = (text: string): true | string => {
    try {
      const words = splitWords(text);
      for (const word of words) param.kind?.parse(word);
      return words.length > 0 || "Type a value, or press Ctrl-C to give up.";
    } catch (error) {
      if (error instanceof BlockctlError) return printable(error.message);
      throw error;
    }
  };
  try {
    const prompt = (await import("inquirer")).default.createPromptModule({ output: process.stderr });
    const { answer } = await prompt<{ answer: string }>([
      {
        type: "input",
        name: "answer",
        message: `${param.doc} (${flag ? `${flag} ` : ""}${param.kind?.placeholder}${example}):`,
        validate,
      },
    ]);
    return splitWords(answer);
  } catch (error) {
    throw error instanceof Error && ["ExitPromptError", "AbortPromptError"].includes(error.name)
      ? interrupted()
      : error;
  }
}
