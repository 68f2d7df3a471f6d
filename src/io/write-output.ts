// Writes a file for people, and never over one of theirs.
import {
  closeSync,
  mkdirSync,
  openSync,
  readFileSync,
  readSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { dirname } from "node:path";
import { crc32 } from "node:zlib";
import { fileError } from "../support/errors.ts";
import { fileFailure, followLinks } from "./files.ts";

/** Every file that blockctl writes for people says this near its start, which is how it knows its own. */
export const SIGNATURE = "Written by blockctl";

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
