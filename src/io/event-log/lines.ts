import type { ListenerEvent } from "../../protocol/listener.ts";
import { type BlockctlError, fileError } from "../../support/errors.ts";
import { isObject, Malformed } from "../fields.ts";
import { startsWithEvent } from "./head.ts";
import { readEvent } from "./json.ts";
import type { LogClock } from "./log-clock.ts";
import { notALog } from "./lookalikes.ts";
import { Skimmer } from "./skim.ts";

const MAX_LINE_BYTES = 128 * 1024 * 1024;
const NEWLINE = 10;

/** Lines are decoded about this many bytes at a time, which costs half as much as one by one. */
const RUN_BYTES = 32 * 1024;

const NOT_WHOLE = "it is not a whole JSON event";

/** The scheduler's events have short names. The rest, such as SQL plans, have a class's, and a log can do without one. */
const DISPENSABLE = /^\{"Event":"\w+\./;

/** Turns one file's bytes into events, a line at a time. */
export class Lines {
  /** The numbers of the lines that were too long to read. */
  readonly skipped: number[] = [];
  private readonly skimmer = new Skimmer();
  private number = 0;
  private partial: Buffer[] = [];
  private partialBytes = 0;
  /** Whether the current line is too long, and is being passed over. */
  private skipping = false;
  /** Whether the current line is cut. That is damage only if more follows it. */
  private cut = false;

  constructor(
    private readonly name: string,
    private readonly clock: LogClock,
  ) {}

  push(bytes: Buffer): void {
    const last = bytes.lastIndexOf(NEWLINE);
    let start = bytes.indexOf(NEWLINE) + 1;
    if (start > 0) this.parse(this.takePartial(bytes.subarray(0, start - 1)));
    while (start <= last) {
      const end = bytes.indexOf(NEWLINE, Math.min(start + RUN_BYTES, last));
      for (const line of bytes.toString("utf8", start, end).split("\n")) this.parse(line);
      start = end + 1;
    }
    this.partialBytes += bytes.length - start;
    if (this.skipping) return;
    this.partial.push(Buffer.from(bytes.subarray(start)));
    if (this.partialBytes <= MAX_LINE_BYTES) return;
    if (!DISPENSABLE.test(Buffer.concat(this.partial, 100).toString()))
      throw fileError(`${this.place}, is longer than the limit of 128 MiB.`);
    [this.partial, this.skipping] = [[], true];
  }

  /** Returns false if the last line breaks off. */
  end(): boolean {
    if (this.skipping) return false;
    const line = this.takePartial();
    if (line !== "") this.parse(line);
    return !this.cut;
  }

  /** Of the line that has yet to end. */
  get pendingBytes(): number {
    return this.skipping ? 0 : this.partialBytes;
  }

  get line(): number {
    return this.number + 1;
  }

  get place(): string {
    return `${this.name}, line ${this.line}`;
  }

  private takePartial(...rest: Buffer[]): string {
    if (this.skipping) this.skipped.push(this.line);
    const line = this.skipping ? "" : Buffer.concat([...this.partial, ...rest]).toString();
    [this.partial, this.partialBytes, this.skipping] = [[], 0, false];
    return line;
  }

  private parse(line: string): void {
    // Trimming also takes off a byte-order mark and a carriage return.
    const text = line.trim();
    if (text === "") {
      if (!this.cut) this.number++;
      return;
    }
    if (this.cut) throw this.damage(NOT_WHOLE);
    const skimmed = this.skimmer.read(text);
    const json = skimmed ?? parseJson(text);
    // A file system can leave NULs where a crashed machine had not yet written.
    this.cut = json === undefined && (text.startsWith("{") || text.startsWith("\0"));
    if (this.cut) return;
    if (!isObject(json)) throw this.refusal(text, NOT_WHOLE);
    let event: ListenerEvent | undefined;
    try {
      event = readEvent(json, this.clock.read);
    } catch (error) {
      throw error instanceof Malformed ? this.refusal(text, error.message) : error;
    }
    this.number++;
    if (event) this.clock.pass(event);
    if (!skimmed) this.skimmer.learn(text, json);
  }

  private refusal(text: string, why: string): BlockctlError {
    return this.number === 0 && !startsWithEvent(text) ? notALog(this.name, "") : this.damage(why);
  }

  /** It never quotes the line, which may hold secrets. */
  private damage(why: string): BlockctlError {
    return fileError(`The log is damaged at ${this.place}: ${why}.`);
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
