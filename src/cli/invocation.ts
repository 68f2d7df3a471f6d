import type { CommonOptions } from "../commands/define/command.ts";
import { DEFAULT_STATE, StateFile } from "../session/saved/file.ts";
import { usageError } from "../support/errors.ts";
import { quoted } from "../support/text.ts";
import { parseInteger } from "../support/units.ts";
import { Printer } from "./printer.ts";
import type { Stream } from "./stream.ts";

/** The options of the program as a whole. */
export interface GlobalOptions extends CommonOptions {
  readonly state?: string;
  readonly color: boolean;
  readonly input: boolean;
}

export interface Invocation {
  readonly options: GlobalOptions;
  readonly out: Stream;
  readonly err: Stream;
}

export const statePathOf = (given: string | undefined): string => given || process.env.BLOCKCTL_STATE || DEFAULT_STATE;

export function stateFileOf({ options, out, err }: Invocation): StateFile {
  const printer = new Printer(out, err);
  return new StateFile(statePathOf(options.state), (text) => printer.note(text));
}

/** Every `count`th item, starting with the `index`th. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

export function parseShard(text: string): Shard {
  const [, index, count] = /^(\d+)\/(\d+)$/.exec(text) ?? [];
  if (index === undefined || count === undefined) throw usageError("Write a shard as I/N, such as 1/4.");
  return { index: parseInteger(index, 1, parseInteger(count, 1)), count: Number(count) };
}

const MOST_SPEED = 1_000_000;

export function parseSpeed(text: string): number {
  const speed = Number(text);
  if (speed > 0 && speed <= MOST_SPEED) return speed;
  throw usageError(`${quoted(text)} is not a speed. Write a number above 0 and up to ${MOST_SPEED}, such as 1 or 60.`);
}
