// What the start of a file says about it. Logs get renamed, so a name is only a hint.
import { fileFailure } from "../files.ts";
import { Corrupt, CutShort, decoded, Input } from "./codecs.ts";

export interface LogFile {
  /** What to call it in a message. */
  readonly name: string;
  readonly path: string;
  readonly size: number;
}

const FIRST_LINE_BYTES = 16 * 1024;

/** The environment comes before the application's start, and lists every jar. */
const PREAMBLE_BYTES = 4 * 1024 * 1024;

/** The first bytes once decompressed, a character for each. Damage is left for whoever reads the whole file. */
export async function headOf({ name, path }: LogFile, length = FIRST_LINE_BYTES): Promise<string> {
  let input: Input | undefined;
  let head = "";
  try {
    input = new Input(path, FIRST_LINE_BYTES);
    for await (const bytes of decoded(input)) {
      head += Buffer.from(bytes.subarray(0, length - head.length)).toString("latin1");
      if (head.length === length) input.endHere();
    }
  } catch (error) {
    if (!(error instanceof CutShort || error instanceof Corrupt)) throw fileFailure("read", name, error);
  } finally {
    input?.close();
  }
  return head;
}

export const startsWithEvent = (head: string): boolean => /^(\xef\xbb\xbf)?\s*\{.*"Event"\s*:/.test(head);

/** A field's text, from a line that may be cut. Databricks' ids are also too long for JavaScript's numbers. */
const field = (line: string, key: string): string | undefined =>
  new RegExp(`"${key}"\\s*:\\s*"?([\\w.:-]+)`).exec(line)?.[1];

const lineOf = (head: string, event: string): string =>
  head.split("\n").find((line) => field(line, "Event") === event) ?? "";

/** Databricks starts each part of a log with its number, and the id of the log. */
export function rolloverOf(head: string): { number: number; context: string } | undefined {
  const line = lineOf(head, "DBCEventLoggingListenerMetadata");
  const number = Number(field(line, "Rollover Number"));
  return Number.isInteger(number) ? { number, context: field(line, "SparkContext Id") ?? "" } : undefined;
}

export async function applicationOf(file: LogFile): Promise<{ app: string | undefined; attempt: string | undefined }> {
  const line = lineOf(await headOf(file, PREAMBLE_BYTES), "SparkListenerApplicationStart");
  return { app: field(line, "App ID"), attempt: field(line, "App Attempt ID") };
}
