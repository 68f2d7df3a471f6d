// A state file is a first line with the format version and a checksum, a line of JSON, and the chunks that it indexes.
import { crc32, deflateRawSync, inflateRawSync } from "node:zlib";
import { fileError } from "../../support/errors.ts";
import type { Chunk, Snapshot } from "../../support/snapshot.ts";
import { History } from "../history.ts";

export const FORMAT_VERSION = 2;
const OLDEST_FORMAT = 2;
const FIRST_LINE = /^blockctl state (\d+) ([0-9a-f]{8})\n/;
export const FIRST_LINE_BYTES = 40;

/** Compressing less than this takes longer than writing it. */
const COMPRESS_FROM = 2048;

interface SavedSnapshot {
  readonly core: number;
  readonly sections: readonly number[];
}

interface Index {
  /** The stored length of each chunk; negative if it is not compressed. */
  readonly chunks: readonly number[];
  readonly archive: readonly number[];
  readonly origin: SavedSnapshot | null;
  readonly steps: readonly { script: number; joined: boolean; after: SavedSnapshot | null }[];
  /** What replaying must arrive at, when the last step has no snapshot. */
  readonly fingerprint: string | null;
}

/** A chunk as the file holds it. One that no command has read is written back as it came. */
class Stored implements Chunk {
  private decoded: string | undefined;

  constructor(
    readonly bytes: Buffer,
    readonly compressed: boolean,
  ) {}

  get text(): string {
    this.decoded ??= (this.compressed ? inflateRawSync(this.bytes) : this.bytes).toString();
    return this.decoded;
  }
}

const storedForms = new WeakMap<Chunk, Stored>();

function stored(chunk: Chunk): Stored {
  if (chunk instanceof Stored) return chunk;
  let form = storedForms.get(chunk);
  if (form === undefined) {
    const compressed = chunk.text.length >= COMPRESS_FROM;
    form = new Stored(compressed ? deflateRawSync(chunk.text, { level: 1 }) : Buffer.from(chunk.text), compressed);
    storedForms.set(chunk, form);
  }
  return form;
}

const checksum = (body: Buffer): string => crc32(body).toString(16).padStart(8, "0");

export function encodeState({ archive, origin, steps }: History, fingerprint: string | null): Buffer {
  const numbers = new Map<Chunk, number>();
  const number = (chunk: Chunk): number => numbers.get(chunk) ?? numbers.set(chunk, numbers.size).size - 1;
  const save = (snapshot: Snapshot | undefined): SavedSnapshot | null =>
    snapshot ? { core: number(snapshot.core), sections: snapshot.sections.map(number) } : null;
  const saved = {
    archive: archive.map(number),
    origin: save(origin),
    steps: steps.map(({ script, joined, after }) => ({ script: number(script), joined, after: save(after) })),
  };
  const chunks = Array.from(numbers.keys(), stored);
  const index: Index = {
    chunks: chunks.map(({ bytes, compressed }) => (compressed ? bytes.length : -bytes.length)),
    ...saved,
    fingerprint,
  };
  const firstLine = (sum: string): string => `blockctl state ${FORMAT_VERSION} ${sum}\n`;
  const blank = firstLine("00000000");
  const file = Buffer.concat([Buffer.from(`${blank}${JSON.stringify(index)}\n`), ...chunks.map(({ bytes }) => bytes)]);
  file.write(firstLine(checksum(file.subarray(blank.length))));
  return file;
}

/** The first line, which differs between any two states. Fails for a file that is not ours, or is too new. */
export function stampOf(path: string, start: Buffer): string {
  const [line, version] = FIRST_LINE.exec(start.toString("latin1", 0, FIRST_LINE_BYTES)) ?? [];
  if (line === undefined)
    throw fileError(
      `${path} is not a blockctl state file, or its start is damaged. It has been left untouched.`,
      "Choose another file with --state or BLOCKCTL_STATE.",
    );
  if (Number(version) > FORMAT_VERSION)
    throw fileError(
      `${path} was saved by a newer blockctl (format ${version}; this one reads up to ${FORMAT_VERSION}). Upgrade to open it.`,
    );
  if (Number(version) < OLDEST_FORMAT) throw damaged(path, `no release wrote format ${version}`);
  return line;
}

export const damaged = (path: string, why: string) =>
  fileError(
    `${path} is damaged: ${why}. It has been left untouched.`,
    "Restore a copy, or move it away to start afresh.",
  );

export function decodeState(path: string, file: Buffer): { history: History; fingerprint: string | null } {
  const stamp = stampOf(path, file);
  const body = file.subarray(stamp.length);
  if (!stamp.includes(checksum(body))) throw damaged(path, "its checksum does not match");
  let offset = body.indexOf("\n") + 1;
  const index = JSON.parse(body.toString("utf8", 0, offset)) as Index;
  const chunks = index.chunks.map(
    (length) => new Stored(body.subarray(offset, (offset += Math.abs(length))), length > 0),
  );
  const chunk = (number: number): Chunk => chunks[number] as Chunk;
  const load = (saved: SavedSnapshot | null): Snapshot | undefined =>
    saved ? { core: chunk(saved.core), sections: saved.sections.map(chunk) } : undefined;
  const steps = index.steps.map(({ script, joined, after }) => ({ script: chunk(script), joined, after: load(after) }));
  return { history: new History(index.archive.map(chunk), load(index.origin), steps), fingerprint: index.fingerprint };
}
