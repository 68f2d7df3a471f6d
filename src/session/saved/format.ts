// A state file is a first line with the format version and a checksum, a line of JSON, and the chunks that it indexes.
import { crc32, deflateRawSync, inflateRawSync } from "node:zlib";
import { DamagedFile } from "../../io/files.ts";
import { fileError } from "../../support/errors.ts";
import { getOrInsert } from "../../support/maps.ts";
import type { Chunk, Snapshot } from "../../support/snapshot.ts";
import { History } from "../history.ts";
import { migrate } from "./migrations.ts";
import { jsonWithoutSecrets, scriptWithoutSecrets } from "./old-secrets.ts";

export const FORMAT_VERSION = 3;
const OLDEST_FORMAT = 2;
const FIRST_FORMAT_WITHOUT_SECRETS = 3;
const FIRST_LINE = /^blockctl state (\d+) ([0-9a-f]{8})\n/;
export const FIRST_LINE_BYTES = 40;

/** Compressing less than this takes longer than writing it. */
const COMPRESS_FROM = 2048;

interface SavedSnapshot {
  readonly core: number;
  readonly sections: readonly number[];
}

interface SavedStep {
  readonly script: number;
  readonly joined: boolean;
  readonly after: SavedSnapshot | null;
  readonly digest?: string;
  readonly left?: true;
}

interface Index {
  /** The stored length of each chunk; negative if it is not compressed. */
  readonly chunks: readonly number[];
  readonly archive: readonly number[];
  readonly origin: SavedSnapshot | null;
  readonly steps: readonly SavedStep[];
  /** In format 2 alone: the totals that the last step led to, if it has no snapshot. */
  readonly fingerprint?: string | null;
}

/** A chunk as a file holds it. */
interface Packed {
  readonly bytes: Buffer;
  readonly compressed: boolean;
}

/** A chunk that no command has changed is written back as it came. */
const packedForms = new WeakMap<Chunk, Packed>();

function packed(chunk: Chunk): Packed {
  const known = packedForms.get(chunk);
  if (known) return known;
  const compressed = chunk.text.length >= COMPRESS_FROM;
  const form = { bytes: compressed ? deflateRawSync(chunk.text, { level: 1 }) : Buffer.from(chunk.text), compressed };
  packedForms.set(chunk, form);
  return form;
}

/** A chunk that is decoded on first use, which is also when damage to it shows. */
class Stored implements Chunk {
  private decoded: string | undefined;

  constructor(
    private readonly path: string,
    private readonly form: Packed,
    private readonly accept: (text: string) => string,
  ) {}

  get text(): string {
    const { bytes, compressed } = this.form;
    try {
      this.decoded ??= this.accept((compressed ? inflateRawSync(bytes) : bytes).toString());
    } catch {
      throw new DamagedFile(this.path, "a part of it cannot be decoded");
    }
    return this.decoded;
  }
}

const checksum = (body: Buffer): string => crc32(body).toString(16).padStart(8, "0");

export function encodeState({ archive, origin, steps }: History): Buffer {
  const numbers = new Map<Chunk, number>();
  const number = (chunk: Chunk): number => getOrInsert(numbers, chunk, () => numbers.size);
  const save = (snapshot: Snapshot | undefined): SavedSnapshot | null =>
    snapshot ? { core: number(snapshot.core), sections: snapshot.sections.map(number) } : null;
  const saved = {
    archive: archive.map(number),
    origin: save(origin),
    steps: steps.map(({ script, joined, after, digest, left }) => ({
      script: number(script),
      joined,
      after: save(after),
      digest: after ? undefined : digest,
      left: left || undefined,
    })),
  };
  const chunks = Array.from(numbers.keys(), packed);
  const index: Index = {
    chunks: chunks.map(({ bytes, compressed }) => (compressed ? bytes.length : -bytes.length)),
    ...saved,
  };
  const firstLine = (sum: string): string => `blockctl state ${FORMAT_VERSION} ${sum}\n`;
  const blank = firstLine("00000000");
  const file = Buffer.concat([Buffer.from(`${blank}${JSON.stringify(index)}\n`), ...chunks.map(({ bytes }) => bytes)]);
  file.write(firstLine(checksum(file.subarray(blank.length))));
  return file;
}

/** The first line, which differs between any two states. Fails for a file that is not ours, or is too new. */
export const stampOf = (path: string, start: Buffer): string => readFirstLine(path, start).stamp;

function readFirstLine(path: string, start: Buffer): { stamp: string; format: number; sum: string } {
  const [stamp, version, sum] = FIRST_LINE.exec(start.toString("latin1", 0, FIRST_LINE_BYTES)) ?? [];
  if (stamp === undefined || sum === undefined)
    throw fileError(
      `${path} is not a blockctl state file, or its start is damaged. It has been left untouched.`,
      "Choose another file with --state or BLOCKCTL_STATE.",
    );
  const format = Number(version);
  if (format > FORMAT_VERSION)
    throw fileError(
      `${path} was saved by a newer blockctl (format ${version}; this one reads up to ${FORMAT_VERSION}). Upgrade to open it.`,
    );
  if (format < OLDEST_FORMAT) throw new DamagedFile(path, `no release wrote format ${version}`);
  return { stamp, format, sum };
}

/** `totals` is what a file of format 2 has in place of a digest. */
export function decodeState(path: string, file: Buffer): { history: History; totals: string | undefined } {
  const { stamp, format, sum } = readFirstLine(path, file);
  const body = file.subarray(stamp.length);
  if (sum !== checksum(body)) throw new DamagedFile(path, "its checksum does not match");
  const indexEnd = body.indexOf("\n") + 1;
  const index = JSON.parse(body.toString("utf8", 0, indexEnd)) as Index;
  const { script, json } = chunksOf(path, format, index.chunks, body.subarray(indexEnd));
  const snapshot = (saved: SavedSnapshot | null): Snapshot | undefined => {
    if (saved === null) return undefined;
    const asSaved = { core: json(saved.core), sections: saved.sections.map(json) };
    return format < FORMAT_VERSION ? migrate(asSaved, format) : asSaved;
  };
  const steps = index.steps.map((step) => ({
    script: script(step.script),
    joined: step.joined,
    after: snapshot(step.after),
    digest: step.digest,
    left: step.left === true,
  }));
  const history = new History(index.archive.map(script), snapshot(index.origin), steps);
  return { history, totals: index.fingerprint ?? undefined };
}

type ChunkAt = (number: number) => Chunk;

/** Finds a file's chunks by number, as lines or as JSON. Snapshots that share a chunk get the same object. */
function chunksOf(
  path: string,
  format: number,
  lengths: readonly number[],
  bytes: Buffer,
): Record<"script" | "json", ChunkAt> {
  const badIndex = (): DamagedFile => new DamagedFile(path, "its index does not match its contents");
  let end = 0;
  const forms = lengths.map((length) => {
    const start = end;
    end += Math.abs(length);
    return { bytes: bytes.subarray(start, end), compressed: length > 0 };
  });
  if (end !== bytes.length) throw badIndex();
  const mayHoldSecrets = format < FIRST_FORMAT_WITHOUT_SECRETS;
  const reader = (accept: (text: string) => string): ChunkAt => {
    const chunks = new Map<number, Chunk>();
    return (number) =>
      getOrInsert(chunks, number, () => {
        const form = forms[number];
        if (form === undefined) throw badIndex();
        const chunk = new Stored(path, form, accept);
        if (!mayHoldSecrets) packedForms.set(chunk, form);
        return chunk;
      });
  };
  return {
    script: reader((text) => (mayHoldSecrets ? scriptWithoutSecrets(text) : text)),
    json: reader((text) => {
      JSON.parse(text);
      return mayHoldSecrets ? jsonWithoutSecrets(text) : text;
    }),
  };
}
