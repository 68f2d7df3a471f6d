import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { crc32 } from "node:zlib";
import { fileError } from "../../support/errors.ts";
import { CutShort, decoded, decoderFor, Input, isCompressed } from "./codecs.ts";
import type { LogFile } from "./head.ts";

const MAX_BYTES = 256 * 1024 ** 3;
const MAX_ENTRIES = 100_000;

/** An archive can be made to hold itself. */
const MAX_NESTING = 4;

interface Entry {
  /** Empty for all that is under a layer of compression. */
  readonly name: string;
  /** As declared, or 0 if it is not. */
  readonly size: number;
  readonly bytes: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

type Reader = (input: Input) => AsyncIterable<Entry> | Iterable<Entry>;

async function* unzip({ path }: Input): AsyncIterable<Entry> {
  const zip = await (await import("yauzl")).default.openPromise(path);
  for await (const entry of zip.eachEntry()) {
    const { fileName: name, uncompressedSize: size } = entry;
    if (name.endsWith("/")) continue;
    if (entry.isEncrypted()) throw new Error("it has a password, so unzip it first");
    const checked = async function* (): AsyncIterable<Buffer> {
      let crc = 0;
      for await (const chunk of (await zip.openReadStreamPromise(entry)) as AsyncIterable<Buffer>) {
        crc = crc32(chunk, crc);
        yield chunk;
      }
      if (crc !== entry.crc32) throw new Error(`${name} in it is damaged, and fails its checksum`);
    };
    yield { name, size, bytes: checked() };
  }
}

async function* untar(input: Input): AsyncIterable<Entry> {
  const tar = (await import("tar-stream")).extract();
  // A failure on either side ends the loop below with its error.
  const fed = pipeline(decoded(input), tar as unknown as NodeJS.WritableStream).catch(() => {});
  try {
    for await (const entry of tar) {
      const { name, size, type } = entry.header;
      if (type === "file") yield { name, size, bytes: entry as AsyncIterable<Uint8Array> };
      else entry.resume();
    }
  } finally {
    await fed;
  }
}

const peel: Reader = (input) => [{ name: "", size: 0, bytes: decoded(input) }];

const isZip = (head: string): boolean => head.startsWith("PK\x03\x04") || head.startsWith("PK\x05\x06");
const isTar = (head: string): boolean => head.startsWith("ustar", 257) && head.includes("\0");

/** Whether a file with this head has to be unpacked. One layer of compression is read in place. */
export const isArchive = (head: string): boolean => isZip(head) || isTar(head) || isCompressed(head);

/** Unpacks archives within one set of limits. Entries are written under numbers, so that no name can choose a path. */
export class Unpacker {
  private bytes = 0;
  private entries = 0;

  constructor(private readonly scratch: () => string) {}

  /** Each `name` is as it is in the archive. `nesting` is how many archives this one is in. */
  async unpack({ name, path }: LogFile, head: string, nesting: number): Promise<LogFile[]> {
    const input = new Input(path);
    const read = isTar(head) ? untar : decoderFor(input) ? peel : unzip;
    const files: LogFile[] = [];
    try {
      if (nesting === MAX_NESTING) throw new Error(`archives are nested more than ${MAX_NESTING} deep`);
      for await (const entry of read(input)) files.push(await this.write(entry));
    } catch (error) {
      const why = error instanceof CutShort ? "it is cut short" : (error as Error).message.replace(/\.$/, "");
      throw fileError(`Cannot ${read === unzip ? "unzip" : "unpack"} ${name}: ${why}.`);
    } finally {
      input.close();
    }
    return files;
  }

  private async write({ name, size, bytes }: Entry): Promise<LogFile> {
    if (++this.entries > MAX_ENTRIES) throw new Error("it holds more than 100,000 files");
    this.checkRoom(size);
    const [path, before] = [join(this.scratch(), String(this.entries)), this.bytes];
    await pipeline(this.counted(bytes), createWriteStream(path));
    return { name, path, size: this.bytes - before };
  }

  private async *counted(chunks: Entry["bytes"]): AsyncIterable<Uint8Array> {
    for await (const chunk of chunks) {
      this.checkRoom(chunk.length);
      this.bytes += chunk.length;
      yield chunk;
    }
  }

  private checkRoom(bytes: number): void {
    if (this.bytes + bytes > MAX_BYTES) throw new Error("it holds more than 256 GiB");
  }
}
