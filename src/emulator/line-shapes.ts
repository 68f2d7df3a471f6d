// A long script repeats a few shapes of line, which differ only in their first argument. Each shape is parsed once.
import type { Call, Kind } from "../commands/command.ts";
import { grammarOf, isFlag, needsParser, type Slot } from "./parser.ts";

const MOST_ENDINGS = 50_000;
const COMMAND_AND_ARGUMENT = /[a-z-]+ \w[\w.-]*/y;
const NONE: readonly LineShape[] = [];

/** A parsed line with a gap for its first argument. */
export class LineShape {
  private readonly kind: Kind<unknown>;

  constructor(
    private readonly model: Call,
    private readonly slot: Slot,
    readonly beginning: string,
    private readonly ending: string,
  ) {
    this.kind = slot.param.kind as Kind<unknown>;
  }

  /** Throws what the parser would. */
  check(source: string): void {
    const value = this.valueIn(source);
    this.model.command.check?.(this.argsWith(value) as never);
  }

  /** The call for a line that has passed `check`. */
  callOf(source: string, line: number): Call {
    const { command, options, file } = this.model;
    const args = this.argsWith(this.valueIn(source));
    return { command, args, options, text: source, file, line, source, comments: undefined, loaded: undefined };
  }

  private valueIn(source: string): unknown {
    return this.kind.parse(source.slice(this.beginning.length, source.length - this.ending.length));
  }

  private argsWith(value: unknown): Call["args"] {
    const args = { ...this.model.args };
    args[this.slot.key] = this.slot.param.many ? [value] : value;
    return args;
  }
}

/** The shapes that one script has shown so far. */
export class LineShapes {
  /** By the text after the first argument. */
  private readonly byEnding = new Map<string, LineShape[]>();

  /** Checks a line of a known shape, and returns that shape. */
  match(source: string): LineShape | undefined {
    COMMAND_AND_ARGUMENT.lastIndex = 0;
    if (!COMMAND_AND_ARGUMENT.test(source)) return undefined;
    for (const shape of this.byEnding.get(source.slice(COMMAND_AND_ARGUMENT.lastIndex)) ?? NONE) {
      if (source.slice(0, shape.beginning.length) !== shape.beginning) continue;
      shape.check(source);
      return shape;
    }
    return undefined;
  }

  /** `words` are the plain words that `call` was parsed from. */
  learn([name, word]: readonly string[], call: Call): void {
    const { command, args, text, source } = call;
    if (name !== command.name || word === undefined || isFlag(word) || text !== source) return;
    if (command.effect === "session" || command.load || this.byEnding.size >= MOST_ENDINGS) return;
    const slot = grammarOf(name).positionals[0] as Slot;
    if (needsParser(slot.param.kind) || (slot.param.many && (args[slot.key] as unknown[]).length > 1)) return;
    const [beginning, ending] = [source.slice(0, name.length + 1), source.slice(name.length + 1 + word.length)];
    const others = this.byEnding.get(ending)?.filter((each) => each.beginning !== beginning) ?? [];
    this.byEnding.set(ending, [...others, new LineShape(call, slot, beginning, ending)]);
  }
}
