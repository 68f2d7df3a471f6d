// What reading and writing share: the errors of files, and where a path leads.
import { lstatSync, readlinkSync, realpathSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { BlockctlError, fileError } from "../support/errors.ts";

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
