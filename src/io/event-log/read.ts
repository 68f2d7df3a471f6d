import type { ImportCaveat } from "../../cluster/provenance.ts";
import type { ListenerEvent } from "../../protocol/listener.ts";
import { AppStatus, emptyStatus, type StatusState } from "../../status/app-status.ts";
import { type BlockctlError, fileError } from "../../support/errors.ts";
import type { Progress } from "../../support/progress.ts";
import { isObject, Malformed } from "../fields.ts";
import { decode } from "./decode.ts";
import type { LogFile, LogFiles } from "./find.ts";
import { readEvent } from "./json.ts";
import { LogClock } from "./log-clock.ts";

const MAX_LINE_BYTES = 128 * 1024 * 1024;
const NEWLINE = 10;

/** Turns one file's bytes into events, a line at a time. */
class Lines {
  private number = 0;
  private partial: Buffer[] = [];
  private partialBytes = 0;

  constructor(
    private readonly file: LogFile,
    private readonly clock: LogClock,
  ) {}

  push(bytes: Buffer): void {
    let start = 0;
    for (let end; (end = bytes.indexOf(NEWLINE, start)) >= 0; start = end + 1)
      this.parse(
        this.partialBytes === 0 ? bytes.toString("utf8", start, end) : this.takePartial(bytes.subarray(start, end)),
      );
    this.partial.push(Buffer.from(bytes.subarray(start)));
    this.partialBytes += bytes.length - start;
    if (this.partialBytes > MAX_LINE_BYTES)
      throw fileError(`${this.file.name}, line ${this.number + 1}, is longer than the limit of 128 MiB.`);
  }

  /** Returns false if the last line breaks off. */
  end(): boolean {
    const line = this.takePartial();
    if (!line.startsWith("{") || this.number === 0) this.parse(line);
    else if (parseJson(line) === undefined) return false;
    else this.parse(line);
    return true;
  }

  get line(): number {
    return this.number + 1;
  }

  get place(): string {
    return `${this.file.name}, line ${this.line}`;
  }

  private takePartial(...rest: Buffer[]): string {
    const line = Buffer.concat([...this.partial, ...rest]).toString();
    [this.partial, this.partialBytes] = [[], 0];
    return line;
  }

  private parse(line: string): void {
    // Trimming also takes off a byte-order mark and a carriage return.
    const text = line.trim();
    const json = text === "" ? { Event: "" } : parseJson(text);
    if (!isObject(json)) throw this.damage(text, "it is not a whole JSON event");
    let event: ListenerEvent | undefined;
    try {
      event = readEvent(json, this.clock.read);
    } catch (error) {
      throw error instanceof Malformed ? this.damage(text, error.message) : error;
    }
    this.number++;
    if (event) this.clock.pass(event);
  }

  /** It never quotes the line, which may hold secrets. */
  private damage(text: string, why: string): BlockctlError {
    if (this.number > 0 || text.startsWith('{"Event"'))
      return fileError(`The log is damaged at ${this.place}: ${why}.`);
    const advice = /\{\0"\0/.test(text.slice(0, 10))
      ? " It is UTF-16, as PowerShell writes by default: save it as UTF-8."
      : /^<(!doctype|html)/i.test(text)
        ? " It is a web page, perhaps a login page."
        : "";
    return fileError(`${this.file.name} is not a Spark event log: its first line is not an event.${advice}`);
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** Streams a log's events in order. Returns where it breaks off, if it does. Only the last file may. */
async function readEvents(
  files: readonly LogFile[],
  clock: LogClock,
  progress?: Progress,
): Promise<ImportCaveat | undefined> {
  const total = files.reduce((sum, { size }) => sum + size, 0);
  let [index, done] = [0, 0];
  let lines: Lines | undefined;
  for await (const piece of decode(files)) {
    const file = files[index] as LogFile;
    lines ??= new Lines(file, clock);
    progress?.update(done + piece.offset, total);
    if ("bytes" in piece) {
      lines.push(Buffer.from(piece.bytes.buffer, piece.bytes.byteOffset, piece.bytes.length));
      continue;
    }
    if (piece.end === "corrupt")
      throw fileError(`The log is damaged at ${lines.place}, before byte ${piece.offset} of the file: ${piece.why}.`);
    const whole = lines.end() && piece.end === "whole";
    if (!whole && files.slice(index + 1).some(({ size }) => size > 0))
      throw fileError(`The log is damaged at ${lines.place}: this part breaks off, though others follow it.`);
    if (!whole) return { kind: "breaks-off", file: file.name, line: lines.line };
    [index, done, lines] = [index + 1, done + file.size, undefined];
  }
  return undefined;
}

const isAnother = ({ appId }: ListenerEvent<"ApplicationStart">, { application, ended }: StatusState): boolean =>
  application !== null && (ended !== null || appId !== application.id);

/** Folds a whole log into a status. */
export async function readLog(
  { files, caveats }: LogFiles,
  progress?: Progress,
): Promise<{ status: AppStatus; caveats: ImportCaveat[] }> {
  const status = new AppStatus(emptyStatus(null));
  const name = files[0]?.name;
  const clock = new LogClock((event) => {
    if (event.type === "ApplicationStart" && isAnother(event, status.state))
      throw fileError(`${name} holds several logs, one after another. Import each from a file of its own.`);
    status.take(event);
  });
  const cut = await readEvents(files, clock, progress);
  clock.flush();
  if (status.state.latest.seq === 0) throw fileError(`${name} has no events of a Spark application.`);
  if (status.executors.all().length === 0)
    throw fileError(
      `${name} lacks the start of the application. If it is one part of a rolling log, import the whole folder.`,
    );
  const ending: ImportCaveat | undefined = cut ?? (status.state.ended ? undefined : { kind: "no-end" });
  return { status, caveats: ending ? [...caveats, ending] : [...caveats] };
}
