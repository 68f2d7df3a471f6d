// The containers of Spark's compression codecs. Neither its lz4 nor its snappy is the standard frame format.
import { closeSync, openSync, readSync } from "node:fs";
import { createGunzip } from "node:zlib";

const READ_BYTES = 128 * 1024;
const MAX_BLOCK = 64 * 1024 * 1024;

/** The file ends in the middle of something, as a log that is still being written does. */
export class CutShort extends Error {}

export class Corrupt extends Error {}

/** The file is sound, but beyond the decoder. */
export class Unsupported extends Corrupt {}

/** Reads a file in order, and knows how far it has got. */
export class Input {
  offset = 0;
  private ended = false;
  private readonly fd: number;

  constructor(
    readonly path: string,
    private readonly chunkBytes = READ_BYTES,
  ) {
    this.fd = openSync(path, "r");
  }

  /** From now on the file seems to end here. The zstd decoder frees its memory only when its input ends. */
  endHere(): void {
    this.ended = true;
  }

  /** Up to `length` bytes; fewer only at the end. */
  read(length: number): Buffer {
    const bytes = this.peek(length);
    this.offset += bytes.length;
    return bytes;
  }

  peek(length: number): Buffer {
    const bytes = Buffer.allocUnsafeSlow(this.ended ? 0 : length);
    return bytes.subarray(0, readSync(this.fd, bytes, 0, bytes.length, this.offset));
  }

  exactly(length: number): Buffer {
    if (length < 0 || length > MAX_BLOCK) throw new Corrupt("a block's length makes no sense");
    const bytes = this.read(length);
    if (bytes.length < length) throw new CutShort();
    return bytes;
  }

  /** The next header, or undefined at a clean end. */
  header(length: number): Buffer | undefined {
    return this.peek(1).length === 0 ? undefined : this.exactly(length);
  }

  *chunks(): Generator<Buffer> {
    for (let bytes; (bytes = this.read(this.chunkBytes)).length > 0; ) yield bytes;
  }

  /** Each is good only until the next is asked for. Fresh memory costs more than the reading does. */
  *borrowedChunks(): Generator<Buffer> {
    const buffer = Buffer.allocUnsafeSlow(this.chunkBytes);
    for (let length; !this.ended && (length = readSync(this.fd, buffer, 0, buffer.length, this.offset)) > 0; ) {
      this.offset += length;
      yield buffer.subarray(0, length);
    }
  }

  close(): void {
    closeSync(this.fd);
  }
}

type Decoder = (input: Input) => AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** In a sound file, a step gives nothing only at the end of a frame or of a read. */
const MOST_EMPTY_STEPS = 4096;

/** The decoder refuses a window above 2^27 bytes, which the first frame's sixth byte declares like this. */
const WINDOW = { bytes: 2 ** 27, descriptor: (27 - 10) << 3, at: 5 };
const TOO_LONG = "it is from `zstd --long` and over 128 MiB, so unpack it first with `zstd -d --long=31`";

/** A frame in a single segment declares no window. It has its own length for one. */
function longWindowOf(header: Buffer): "declared" | "whole-frame" | undefined {
  if (header.length < 13 || header[0] !== 0x28) return undefined;
  const flags = header.readUInt8(4);
  if (!(flags & 0x20)) return header.readUInt8(WINDOW.at) > WINDOW.descriptor ? "declared" : undefined;
  return flags >> 6 >= 2 && header.readUInt32LE(5) > WINDOW.bytes ? "whole-frame" : undefined;
}

/** Nothing can point further back than the start, so the largest window will do until that much has been read. */
function* withNarrowWindow(input: Input): Generator<Buffer> {
  yield input.read(WINDOW.at + 1).fill(WINDOW.descriptor, WINDOW.at);
  yield* input.chunks();
}

/** Given the chance, the decoder fetches its own code from a data URL, and loading fetch takes Node 50 ms on each thread. */
function withoutFetch<Result>(call: () => Result): Result {
  const own = Object.getOwnPropertyDescriptor(globalThis, "fetch");
  Reflect.deleteProperty(globalThis, "fetch");
  try {
    return call();
  } finally {
    if (own) Object.defineProperty(globalThis, "fetch", own);
  }
}

async function* zstd(input: Input): AsyncIterable<Uint8Array> {
  const decoder = new (await import("zstddec/stream")).ZSTDDecoder();
  await withoutFetch(() => decoder.init());
  const long = longWindowOf(input.peek(13));
  if (long === "whole-frame") throw new Unsupported(TOO_LONG);
  let [empty, total] = [0, 0];
  try {
    for (const bytes of decoder.decodeStreaming(long ? withNarrowWindow(input) : input.borrowedChunks())) {
      if (long && (total += bytes.length) > WINDOW.bytes) throw new Unsupported(TOO_LONG);
      // On corrupt input the decoder makes no progress, and says nothing.
      empty = bytes.length === 0 ? empty + 1 : 0;
      if (empty > MOST_EMPTY_STEPS) throw new Corrupt("it is not valid zstd");
      if (empty === 0) yield bytes;
    }
  } catch (error) {
    throw error instanceof Error && error.message.startsWith("Incomplete stream") ? new CutShort() : error;
  }
}

async function* gzip(input: Input): AsyncIterable<Uint8Array> {
  const gunzip = createGunzip({ chunkSize: READ_BYTES });
  // A stream that fails forgets what it has buffered, so the bytes before a cut are collected as they come.
  const ready: Buffer[] = [];
  let failure: NodeJS.ErrnoException | undefined;
  const ended = new Promise<void>((resolve) =>
    gunzip
      .on("data", (bytes: Buffer) => ready.push(bytes))
      .on("close", resolve)
      .on("error", (error) => (failure = error)),
  );
  for (const bytes of input.chunks()) {
    await Promise.race([new Promise((resolve) => gunzip.write(bytes, resolve)), ended]);
    yield* ready.splice(0);
    if (failure) break;
  }
  gunzip.end();
  await ended;
  yield* ready;
  if (failure) throw failure.code === "Z_BUF_ERROR" ? new CutShort() : new Corrupt("it is not valid gzip");
}

/** Copies a back-reference, which may overlap what it writes. Returns the new end of the output. */
function repeat(output: Uint8Array, end: number, distance: number, length: number): number {
  if (distance === 0 || distance > end || end + length > output.length)
    throw new Corrupt("a compressed block points outside itself");
  if (length > 32 && distance >= length) output.copyWithin(end, end - distance, end - distance + length);
  else for (let at = end; at < end + length; at++) output[at] = output[at - distance] as number;
  return end + length;
}

function literal(output: Uint8Array, end: number, block: Uint8Array, start: number, length: number): number {
  if (start + length > block.length || end + length > output.length)
    throw new Corrupt("a compressed block is longer than it says");
  for (let at = 0; at < length; at++) output[end + at] = block[start + at] as number;
  return end + length;
}

function filled(output: Uint8Array, end: number): Uint8Array {
  if (end < output.length) throw new Corrupt("a compressed block is shorter than it says");
  return output;
}

function lz4Block(block: Uint8Array, output: Uint8Array): Uint8Array {
  let [at, end] = [0, 0];
  const length = (nibble: number): number => {
    let total = nibble;
    for (let more = nibble === 15; more; more = block[at++] === 255) total += block[at] ?? 0;
    return total;
  };
  while (at < block.length) {
    const token = block[at++] as number;
    const literals = length(token >> 4);
    end = literal(output, end, block, at, literals);
    at += literals + 2;
    if (at <= block.length)
      end = repeat(output, end, (block[at - 2] as number) | ((block[at - 1] as number) << 8), length(token & 15) + 4);
  }
  return filled(output, end);
}

const LZ4_SEED = 0x9747b28c;

/** lz4-java's LZ4BlockOutputStream. It stores a block as it is unless compressing makes it shorter. */
async function* lz4(input: Input): AsyncIterable<Uint8Array> {
  const xxHash = await (await import("xxhash-wasm")).default();
  for (let header; (header = input.header(21)); ) {
    const [stored, length] = [header.readUInt32LE(9), header.readUInt32LE(13)];
    if (header.toString("latin1", 0, 8) !== "LZ4Block" || stored > length || length > MAX_BLOCK)
      throw new Corrupt("an lz4 block has no valid header");
    const block = input.exactly(stored);
    const bytes = (header.readUInt8(8) & 0xf0) === 0x10 ? block : lz4Block(block, new Uint8Array(length));
    if (length > 0 && (xxHash.h32Raw(bytes, LZ4_SEED) & 0xfffffff) !== header.readUInt32LE(17))
      throw new Corrupt("an lz4 block fails its checksum");
    yield bytes;
  }
}

function lzfBlock(block: Uint8Array, output: Uint8Array): Uint8Array {
  let end = 0;
  for (let at = 0; at < block.length; ) {
    const control = block[at++] as number;
    if (control < 32) {
      end = literal(output, end, block, at, control + 1);
      at += control + 1;
    } else {
      const length = (control >> 5) + (control >> 5 === 7 ? (block[at++] ?? 0) : 0) + 2;
      end = repeat(output, end, ((control & 31) << 8) + (block[at++] ?? 0) + 1, length);
    }
  }
  return filled(output, end);
}

function* lzf(input: Input): Iterable<Uint8Array> {
  for (let header; (header = input.header(5)); ) {
    if (header.toString("latin1", 0, 2) !== "ZV") throw new Corrupt("an lzf chunk has no valid header");
    const length = header[2] === 0 ? undefined : input.exactly(2).readUInt16BE();
    const block = input.exactly(header.readUInt16BE(3));
    yield length === undefined ? block : lzfBlock(block, new Uint8Array(length));
  }
}

/** snappy-java's SnappyOutputStream. Each block starts with its own length as a varint. */
async function* snappy(input: Input): AsyncIterable<Uint8Array> {
  const uncompress = (await import("hysnappy")).snappyUncompressor();
  for (let header; (header = input.header(4)); ) {
    if (header.toString("latin1") === "\x82SNA") {
      input.exactly(12);
      continue;
    }
    const [stored, start] = [header.readUInt32BE(), input.peek(5)];
    const length = start
      .subarray(0, start.findIndex((byte) => byte < 128) + 1)
      .reduceRight((total, byte) => total * 128 + (byte & 127), 0);
    // Snappy never grows data by more than this. Without the check, a damaged length would pass for a cut.
    if (length > MAX_BLOCK || (start.length === 5 && stored > 32 + length + length / 6))
      throw new Corrupt("a snappy block has no valid length");
    const block = input.exactly(stored);
    let bytes: Uint8Array;
    try {
      bytes = uncompress(block, length);
    } catch {
      throw new Corrupt("it is not valid snappy");
    }
    yield bytes;
  }
}

/** By the first bytes and not the name, because logs get renamed. */
const DECODERS: [magic: string, Decoder][] = [
  ["\x28\xb5\x2f\xfd", zstd],
  // pzstd starts with a frame that is to be skipped.
  ["\x50\x2a\x4d\x18", zstd],
  ["\x1f\x8b", gzip],
  ["LZ4Block", lz4],
  ["ZV", lzf],
  ["\x82SNAPPY", snappy],
];

const decoderOf = (head: string): Decoder | undefined => DECODERS.find(([magic]) => head.startsWith(magic))?.[1];

export const isCompressed = (head: string): boolean => decoderOf(head) !== undefined;

export const decoderFor = (input: Input): Decoder | undefined => decoderOf(input.peek(8).toString("latin1"));

/** A file's bytes, with one layer of compression taken off if it has any. */
export const decoded: Decoder = (input) => decoderFor(input)?.(input) ?? input.chunks();
