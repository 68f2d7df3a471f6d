import { isUtf8 } from "node:buffer";
import { closeSync, fstatSync, openSync, readSync } from "node:fs";
import { fileError } from "../support/errors.ts";
import { fileFailure } from "./files.ts";

const MAX_TEXT_BYTES = 256 * 1024 * 1024;

/** Stands for standard input, as a path and in messages. */
export const STDIN = "<stdin>";

/** Stops once past the limit, since a pipe has no size and may never end. */
function readBounded(path: string): Buffer {
  const file = path === STDIN ? 0 : openSync(path, "r");
  try {
    let bytes = Buffer.allocUnsafe(Math.min(fstatSync(file).size, MAX_TEXT_BYTES) + 4096);
    let length = 0;
    for (let read; (read = readSync(file, bytes.subarray(length))) > 0; ) {
      if ((length += read) > MAX_TEXT_BYTES) throw fileError(`${path} is larger than the limit of 256 MiB.`);
      if (length === bytes.length) bytes = Buffer.concat([bytes], 2 * length);
    }
    return bytes.subarray(0, length);
  } finally {
    if (path !== STDIN) closeSync(file);
  }
}

export function readText(path: string): string {
  let bytes: Buffer;
  try {
    bytes = readBounded(path);
  } catch (error) {
    throw fileFailure("read", path, error);
  }
  const notText = `${path} is not UTF-8 text. If it is UTF-16 or another encoding, save it as UTF-8.`;
  if (!isUtf8(bytes)) throw fileError(notText);
  if (bytes.includes(0)) throw fileError(notText, `It has a NUL character at byte ${bytes.indexOf(0) + 1}.`);
  return new TextDecoder().decode(bytes);
}
