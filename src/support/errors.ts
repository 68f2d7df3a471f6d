/** What kind of mistake or failure stopped a command, with the exit code that reports it. */
const EXIT_CODES = {
  "expectation-failed": 1,
  usage: 2,
  "not-found": 3,
  conflict: 3,
  timeout: 3,
  unreachable: 3,
  stalled: 3,
  failed: 3,
  file: 4,
  interrupted: 130,
} as const;

export type ErrorCode = keyof typeof EXIT_CODES;

/** A place in a script. `column` counts from 0. */
export interface Place {
  readonly file: string;
  readonly line: number;
  readonly source: string;
  readonly column: number;
  readonly length: number;
}

/** A failure that the user can act on. Anything else that is thrown is a bug in blockctl. */
export class BlockctlError extends Error {
  override readonly name = "BlockctlError";
  /** The word to blame, so that a script can put a caret under it. */
  word: string | undefined;
  place: Place | undefined;
  /** Whether a line of JSON output has reported it already. */
  shownAsJson = false;
  /** What led here, or what to try; a line each. */
  readonly details: string[];

  constructor(
    readonly code: ErrorCode,
    message: string,
    { word, details = [] }: { word?: string; details?: string[] } = {},
  ) {
    super(message);
    this.word = word;
    this.details = details;
  }

  get exitCode(): number {
    return EXIT_CODES[this.code];
  }
}

export const usageError = (message: string, word?: string): BlockctlError =>
  new BlockctlError("usage", message, { word });

export const fileError = (message: string, ...details: string[]): BlockctlError =>
  new BlockctlError("file", message, { details });
