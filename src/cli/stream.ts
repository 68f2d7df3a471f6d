import { writeSync } from "node:fs";
import { isatty, type WriteStream } from "node:tty";
import { stripVTControlCharacters } from "node:util";
import { Chalk, type ChalkInstance } from "chalk";
import stringWidth from "string-width";
import { fileFailure } from "../io/files.ts";

const FLUSH_AT = 64 * 1024;

/** Where output goes, and what it can show. */
export interface Sink {
  readonly paint: ChalkInstance;
  readonly columns: number;
  readonly rows: number;
  /** Whether the reader has gone, as `head` does. */
  readonly closed: boolean;
  /** How many rows of a screen all its lines have taken. Without a screen they are not counted. */
  readonly height: number;
  line(text: string): void;
  flush(): void;
}

/** Characters that take one column at most: those of ordinary text, arrows, borders and bars. */
const NARROW = /^[^\u1100-\u1fff\u2300-\u24ff\u25a0-\uffff]*$/;

/** Measuring is slow, and most lines are plainly short enough. */
const rowsOf = (line: string, columns: number): number =>
  line.length <= columns && NARROW.test(line) ? 1 : Math.ceil(stringWidth(line) / columns) || 1;

/** The rows that some text takes on a screen, which breaks a line that is too long. */
export const heightOf = (text: string, columns: number): number =>
  stripVTControlCharacters(text)
    .split("\n")
    .reduce((rows, line) => rows + rowsOf(line, columns), 0);

/** Collects output as a pipe would get it. */
export class Transcript implements Sink {
  readonly paint = new Chalk({ level: 0 });
  readonly rows = Infinity;
  readonly closed = false;
  readonly height = 0;
  text = "";

  constructor(readonly columns = Infinity) {}

  line(text: string): void {
    this.text += `${text}\n`;
  }

  flush(): void {}
}

/** Standard output and error share one screen. */
const screen = { writtenAt: 0, hasStatus: false };

const ERASE_LINE = "\r\x1b[K";

/** Standard output or error. Writing is synchronous, so a long script streams instead of piling up behind a slow pipe. */
export class Stream implements Sink {
  readonly isTerminal: boolean;
  readonly paint: ChalkInstance;
  closed = false;
  height = 0;
  /** While set, nothing is written: state is saved before its result is shown. */
  held = false;
  private pending = "";
  private terminal: WriteStream | undefined;

  constructor(
    private readonly fd: 1 | 2,
    color: boolean,
  ) {
    const { NO_COLOR, FORCE_COLOR, TERM } = process.env;
    this.isTerminal = isatty(fd);
    const forced = FORCE_COLOR ? !["0", "false"].includes(FORCE_COLOR) : undefined;
    this.paint = new Chalk({ level: color && !NO_COLOR && (forced ?? (this.isTerminal && TERM !== "dumb")) ? 1 : 0 });
    if (this.isTerminal) this.terminal = fd === 1 ? process.stdout : process.stderr;
  }

  get columns(): number {
    return Number(process.env.COLUMNS) || this.terminal?.columns || Infinity;
  }

  get rows(): number {
    return this.terminal?.rows || Infinity;
  }

  get hasStatusLine(): boolean {
    return this.isTerminal && process.env.TERM !== "dumb";
  }

  get screenWrittenAt(): number {
    return screen.writtenAt;
  }

  /** Shows a line that the next one, or any output, replaces. An empty one erases it. */
  status(text: string): void {
    if (text === "" && !screen.hasStatus) return;
    screen.hasStatus = text !== "";
    process.stderr.write(ERASE_LINE + text.slice(0, this.columns - 1));
  }

  line(text: string): void {
    this.pending += `${text}\n`;
    if (this.isTerminal) this.height += heightOf(text, this.columns);
    if (this.pending.length >= FLUSH_AT) this.flush();
  }

  /** Takes back what has not been written. */
  take(): string {
    const text = this.pending;
    this.pending = "";
    return text;
  }

  flush(): void {
    if (this.held || this.pending === "") return;
    if (this.isTerminal) {
      this.status("");
      screen.writtenAt = performance.now();
    }
    const bytes = Buffer.from(this.take());
    for (let written = 0; written < bytes.length && !this.closed; ) {
      try {
        written += writeSync(this.fd, bytes, written);
      } catch (error) {
        const { code } = error as NodeJS.ErrnoException;
        this.closed = code !== "EAGAIN";
        if (code === "EAGAIN") Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
        else if (code !== "EPIPE" && this.fd === 1) throw fileFailure("write", "the output", error);
      }
    }
  }
}
