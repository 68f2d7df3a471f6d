// Lists the files in folders and archives. Each name starts with what the user typed.
import { readdirSync, realpathSync, statSync } from "node:fs";
import { join, posix } from "node:path";
import { fileError } from "../../support/errors.ts";
import { compareNatural } from "../../support/text.ts";
import { isArchive, type Unpacker } from "./archives.ts";
import { headOf, type LogFile } from "./head.ts";
import { hasPartName } from "./parts.ts";

const MAX_ENTRIES = 200_000;

export interface Found extends LogFile {
  readonly head: string;
}

/** Hidden files and checksums, status files, and a compaction that was never finished. */
const CLUTTER = /^(\.|appstatus_)|(\.crc|:Zone\.Identifier|\.compact\.inprogress)$/i;

/** These are zips too, but never of logs. */
const PACKAGES = /\.(jar|whl|egg|docx|xlsx|pptx)$/i;

const isWanted = (entry: string): boolean => !CLUTTER.test(entry) && !PACKAGES.test(entry);

export function listFolder(root: string, rootName: string): LogFile[] {
  const files: LogFile[] = [];
  // By real path, since links can go round in a circle. The loop also visits what it adds.
  const folders = new Map([[realpathSync(root), rootName.replace(/\/+$/, "")]]);
  for (const [folder, folderName] of folders) {
    for (const entry of readdirSync(folder).filter(isWanted)) {
      const [path, name] = [join(folder, entry), `${folderName}/${entry}`];
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats?.isFile()) files.push({ name, path, size: stats.size });
      else if (stats?.isDirectory() && !folders.has(realpathSync(path))) folders.set(realpathSync(path), name);
    }
    if (files.length + folders.size > MAX_ENTRIES)
      throw fileError(`${rootName} holds more than 200,000 files. Name the log, or a folder nearer to it.`);
  }
  return files;
}

/** These files, with each archive replaced by what it holds. */
export async function openAll(files: readonly LogFile[], unpacker: Unpacker, nesting = 0): Promise<Found[]> {
  const found: Found[][] = [];
  for (const file of files) {
    const head = await headOf(file);
    if (isArchive(head)) {
      const entries = (await unpacker.unpack(file, head, nesting))
        .filter(({ name }) => isWanted(posix.basename(name)))
        .map((entry, _, all) => ({ ...entry, name: nameIn(file, entry, all.length) }));
      found.push(await openAll(entries, unpacker, nesting + 1));
    } else found.push([{ ...file, head }]);
  }
  return found.flat();
}

/** A part that was packed by itself takes its archive's place, among the other parts. */
function nameIn(archive: LogFile, entry: LogFile, entries: number): string {
  const standsAlone = entry.name === "" || (entries === 1 && hasPartName(archive));
  return standsAlone ? archive.name : `${archive.name}/${entry.name.replace(/^\.?\//, "")}`;
}

/** What stands directly in a folder, if that is several logs and not the parts of one. */
export function logsIn(path: string): string[] | undefined {
  if (!statSync(path, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const names = readdirSync(path).filter(isWanted).sort(compareNatural);
  return names.length > 1 && !names.some((name) => hasPartName({ name })) ? names : undefined;
}
