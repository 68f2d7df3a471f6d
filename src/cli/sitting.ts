import type { CommonOptions } from "../commands/define/command.ts";

/** What lasts from line to line, at one prompt or in one run of a script. None of it is saved. */
export class Sitting {
  /** What `trace` and `quiet` have set. A line's own flags come first, and the program's last. */
  options: CommonOptions = {};
  /** The caveats that have been shown. */
  readonly said = new Set<string>();
  /** The rows that the command took where it was typed. For a shell, whose prompt is unknown, it is a guess. */
  commandRows = 2;
}
