import { isUtf8 } from "node:buffer";
import {
  closeSync,
  fstatSync,
  lstatSync,
  mkdirSync,
  openSync,
  readFileSync,
  readlinkSync,
  readSync,
  realpathSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname, resolve } from "node:path";
import { crc32 } from "node:zlib";
import { BlockctlError, fileError } from "../support/errors.ts";

/** Every file that blockctl writes for people says this near its start, which is how it knows its own. */
export const SIGNATURE = "Written by blockctl";

/** Turns an error of the operating system into one for the user. Anything else is passed on. */
export function fileFailure(verb: string, path: string, error: unknown): BlockctlError {
  if (!(error instanceof Error && "code" in error && ("syscall" in error || error.code === "ERR_FS_FILE_TOO_LARGE")))
    throw error;
  return fileError(`Cannot ${verb} ${path}: ${error.message.replace(/^\w+: /, "").replace(/, \w+(?: '.*)?$/s, "")}.`);
}

/** A state file that cannot be decoded. It is no failure of the command that came upon it. */
export class DamagedFile extends BlockctlError {
  constructor(path: string, why: string) {
    super("file", `${path} is damaged: ${why}. It has been left untouched.`, {
      details: ["Restore a copy, or move it away to start afresh."],
    });
  }
}

/** Where a path leads, even if no file is there yet. Renaming onto a link would replace the link. */
export function followLinks(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })) return realpathSync(path);
  const isDangling = lstatSync(path, { throwIfNoEntry: false }) !== undefined;
  return isDangling ? followLinks(resolve(realpathSync(dirname(path)), readlinkSync(path))) : path;
}

/** The folder that the paths in a script are relative to. For one that is printed, it is the working directory. */
export const folderOfOutput = (path: string | undefined): string =>
  path === undefined || path.startsWith("/dev/") ? "." : followLinks(dirname(path));

export function isOurs(path: string): boolean {
  const head = Buffer.alloc(300);
  const file = openSync(path, "r");
  try {
    return readSync(file, head) === 0 || head.includes(SIGNATURE);
  } finally {
    closeSync(file);
  }
}

const SCRIPT_HEAD = new RegExp(`^# ${SIGNATURE} (?:export|explore).*?(?: Checksum (\\w+)\\.)?\\r?\\n`);

/** People add to the scripts that blockctl writes, so each carries a checksum that shows whether it has been edited. */
export function sealed(text: string): string {
  const end = text.indexOf("\n");
  return `${text.slice(0, end)} Checksum ${crc32(text.slice(end + 1)).toString(16)}.${text.slice(end)}`;
}

function isEditedScript(path: string): boolean {
  const text = readFileSync(path, "utf8");
  const [head, checksum] = SCRIPT_HEAD.exec(text) ?? [];
  return head !== undefined && checksum !== crc32(text.slice(head.length)).toString(16);
}

/** Fails unless writing there would lose nothing but blockctl's own earlier output. `force` is undefined if there is no such flag. */
export function checkReplaceable(path: string, force: boolean | undefined): void {
  let objection: string;
  try {
    if (force || !statSync(path, { throwIfNoEntry: false })?.isFile()) return;
    if (!isOurs(path)) objection = "exists and was not written by blockctl";
    else if (isEditedScript(path)) objection = "may have been edited since blockctl wrote it";
    else return;
  } catch (error) {
    throw fileFailure("write", path, error);
  }
  throw fileError(`${path} ${objection}.${force === undefined ? "" : " Add --force to replace it."}`);
}

const BATCH_CHARACTERS = 1024 * 1024;

/** In pieces, it can be longer than any string. */
function writePieces(path: string, pieces: Iterable<string>, mode?: number): void {
  const file = openSync(path, "w", mode);
  try {
    let batch = "";
    for (const piece of pieces) {
      if ((batch += piece).length < BATCH_CHARACTERS) continue;
      writeFileSync(file, batch);
      batch = "";
    }
    writeFileSync(file, batch);
  } finally {
    closeSync(file);
  }
}

export function writeOutput(path: string, text: string | Iterable<string>, force?: boolean): void {
  const pieces = typeof text === "string" ? [text] : text;
  checkReplaceable(path, force);
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    // A device such as /dev/stdout must be written to, not replaced.
    if (stats?.isFile() === false) return writePieces(path, pieces);
    const target = followLinks(path);
    const temporary = `${target}.${process.pid}.tmp`;
    mkdirSync(dirname(target), { recursive: true });
    try {
      writePieces(temporary, pieces, stats?.mode);
      renameSync(temporary, target);
    } finally {
      rmSync(temporary, { force: true });
    }
  } catch (error) {
    throw fileFailure("write", path, error);
  }
}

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
