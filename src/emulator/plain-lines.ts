import type { Call } from "../commands/command.ts";
import * as kind from "../commands/kinds.ts";
import { grammarOf, type Origin, parseCall } from "./parser.ts";
import { isQuit, plainWords } from "./words.ts";

const MOST_ENDINGS = 50_000;

/** Parses the plain lines of one script. A long script repeats a few lists of flags, and each is read only once. */
export class PlainLines {
  /** By a line's text from its first flag on. */
  private readonly endings = new Map<string, { readonly command: string; readonly args: Call["args"] }>();

  /** Undefined for a line that is not plain, or is no command. */
  parse(origin: Origin): Call | undefined {
    const { source } = origin;
    const flagsAt = source.indexOf(" -");
    const known = flagsAt < 0 ? undefined : this.endings.get(source.slice(flagsAt));
    const start = known && plainWords(source.slice(0, flagsAt));
    if (start && start[0] === known.command) return parseCall(start, origin, source, 0, known.args);
    const words = plainWords(source);
    if (words === undefined || isQuit(words)) return undefined;
    const call = parseCall(words, origin, source);
    if (flagsAt >= 0 && this.endings.size < MOST_ENDINGS) this.remember(source.slice(flagsAt), words, call);
    return call;
  }

  /** Only if the ending is nothing but the command's own flags, each with one value. */
  private remember(ending: string, words: readonly string[], { command, args }: Call): void {
    if (words[0] !== command.name || command.effect === "session" || command.load) return;
    const { flags, defaults } = grammarOf(command.name);
    const preset = { ...defaults };
    for (let at = words.findIndex((word) => word.startsWith("-")); at < words.length; at += 2) {
      const slot = flags.get(words[at] as string);
      if (slot?.param.kind === undefined || slot.common || slot.param.kind === kind.script) return;
      preset[slot.key] = args[slot.key];
    }
    this.endings.set(ending, { command: command.name, args: preset });
  }
}
