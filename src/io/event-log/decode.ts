import { on } from "node:events";
import { Worker } from "node:worker_threads";
import { Corrupt, CutShort, decoderFor, Input, Unsupported } from "./codecs.ts";

const BATCH_BYTES = 1024 * 1024;

/** Starting a thread takes longer than decompressing less than this. */
const THREAD_FROM_BYTES = 1024 * 1024;

/** Some of a file's text, or how the file ended. `offset` is how much of the file itself has been read. */
export type Piece = { readonly offset: number } & (
  | { readonly bytes: Uint8Array }
  | { readonly end: "whole" | "cut" }
  | { readonly end: "corrupt" | "unsupported"; readonly why: string }
);

/** `spare` holds buffers that have been read, which are much cheaper to fill than fresh memory. */
export async function* decodeHere(path: string, spare: ArrayBuffer[] = []): AsyncGenerator<Piece> {
  const input = new Input(path);
  const batchFor = (least: number): Uint8Array =>
    new Uint8Array(least > BATCH_BYTES ? new ArrayBuffer(least) : (spare.pop() ?? new ArrayBuffer(BATCH_BYTES)));
  let batch = batchFor(0);
  let length = 0;
  let end: Piece;
  try {
    for await (const bytes of decoderFor(input)?.(input) ?? input.borrowedChunks()) {
      if (length + bytes.length > batch.length) {
        yield { bytes: batch.subarray(0, length), offset: input.offset };
        [batch, length] = [batchFor(bytes.length), 0];
      }
      batch.set(bytes, length);
      length += bytes.length;
    }
    end = { end: "whole", offset: input.offset };
  } catch (error) {
    if (!(error instanceof CutShort || error instanceof Corrupt)) throw error;
    const { offset } = input;
    if (error instanceof CutShort) end = { end: "cut", offset };
    else end = { end: error instanceof Unsupported ? "unsupported" : "corrupt", why: error.message, offset };
  } finally {
    input.close();
  }
  yield { bytes: batch.subarray(0, length), offset: input.offset };
  yield end;
}

/**
 * The pieces of each file in turn, with an end for each. Large compressed files are decoded on a second thread.
 * A piece's bytes are good only until the next is asked for.
 */
export async function* decode(files: readonly { path: string; size: number }[]): AsyncGenerator<Piece> {
  const compressed = files.filter(({ path }) => {
    const input = new Input(path);
    const decoder = decoderFor(input);
    input.close();
    return decoder !== undefined;
  });
  if (compressed.reduce((sum, { size }) => sum + size, 0) < THREAD_FROM_BYTES) {
    const spare: ArrayBuffer[] = [];
    for (const { path } of files) {
      for await (const piece of decodeHere(path, spare)) {
        yield piece;
        if ("bytes" in piece) spare.push(piece.bytes.buffer as ArrayBuffer);
      }
    }
    return;
  }
  const worker = new Worker(new URL("./decode-worker.js", import.meta.url), {
    workerData: files.map(({ path }) => path),
  });
  try {
    let ended = 0;
    for await (const [piece] of on(worker, "message") as AsyncIterable<[Piece]>) {
      yield piece;
      const read = "bytes" in piece ? [piece.bytes.buffer as ArrayBuffer] : [];
      worker.postMessage(read, read);
      if ("end" in piece && ++ended === files.length) return;
    }
  } finally {
    void worker.terminate();
  }
}
