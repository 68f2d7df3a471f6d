// Finds the files of one application's event log, in order, from whatever the user points at.
import { createWriteStream, readdirSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import { pipeline } from "node:stream/promises";
import { crc32 } from "node:zlib";
import type { ImportCaveat } from "../../cluster/provenance.ts";
import { fileError } from "../../support/errors.ts";
import { pushTo } from "../../support/maps.ts";
import { compareNatural, some } from "../../support/text.ts";
import { Input } from "./codecs.ts";

const MAX_UNZIPPED = 256 * 1024 ** 3;

export interface LogFile {
  /** What to call it in a message. */
  readonly name: string;
  readonly path: string;
  readonly size: number;
}

export interface LogFiles {
  readonly files: readonly LogFile[];
  readonly caveats: readonly ImportCaveat[];
}

/** Status files, checksums, and what file managers leave behind. */
const isClutter = (name: string): boolean =>
  /(^|\/)(\.|appstatus_|__MACOSX|_SUCCESS$|Thumbs\.db$|desktop\.ini$)|\.crc$|:Zone\.Identifier$/i.test(name);

const ROLLING_PART = /^events_(\d+)_/;
const DATABRICKS_PART = /^eventlog(?:-\d{4}-\d\d-\d\d--[\d-]+)?(?:\.gz)?$/;

/** `scratch` gives a private folder for what has to be unpacked. */
export async function findLogFiles(
  path: string,
  name: string,
  app: string | undefined,
  scratch: () => string,
): Promise<LogFiles> {
  const stats = statSync(path);
  if (stats.isDirectory()) return choose(name, listFolder(path, "", 2), app);
  if (!stats.isFile()) throw fileError(`${name} is neither a file nor a folder. Save the log to a file first.`);
  const input = new Input(path);
  const isZip = input.peek(2).toString("latin1") === "PK";
  input.close();
  return isZip
    ? choose(name, await unzip(path, name, scratch()), app)
    : { files: [{ name, path, size: stats.size }], caveats: [] };
}

/** Here each `name` is relative to the folder or the zip. */
function listFolder(root: string, folder: string, depth: number): LogFile[] {
  return readdirSync(join(root, folder))
    .filter((entry) => !isClutter(entry))
    .flatMap((entry) => {
      const name = folder ? `${folder}/${entry}` : entry;
      const stats = statSync(join(root, name), { throwIfNoEntry: false });
      if (stats?.isDirectory()) return depth > 0 ? listFolder(root, name, depth - 1) : [];
      return stats?.isFile() ? [{ name, path: join(root, name), size: stats.size }] : [];
    });
}

/** Entries are written under numbers, so that no name in the zip can choose a path. */
async function unzip(path: string, name: string, folder: string): Promise<LogFile[]> {
  const { openPromise } = (await import("yauzl")).default;
  const files: LogFile[] = [];
  let total = 0;
  try {
    const zip = await openPromise(path);
    for await (const entry of zip.eachEntry()) {
      if (entry.fileName.endsWith("/") || isClutter(entry.fileName)) continue;
      if ((total += entry.uncompressedSize) > MAX_UNZIPPED) throw new Error("it holds more than 256 GiB");
      const file = { name: entry.fileName, path: join(folder, String(files.length)), size: entry.uncompressedSize };
      let crc = 0;
      const summed = async function* (chunks: AsyncIterable<Buffer>): AsyncIterable<Buffer> {
        for await (const chunk of chunks) {
          crc = crc32(chunk, crc);
          yield chunk;
        }
      };
      await pipeline(await zip.openReadStreamPromise(entry), summed, createWriteStream(file.path));
      if (crc !== entry.crc32) throw new Error(`${file.name} in it is damaged, and fails its checksum.`);
      files.push(file);
    }
  } catch (error) {
    throw fileError(`Cannot unzip ${name}: ${(error as Error).message}`);
  }
  return files;
}

function choose(within: string, found: readonly LogFile[], app: string | undefined): LogFiles {
  const logs = new Map<string, LogFile[]>();
  for (const file of found) {
    const isPart = ROLLING_PART.test(basename(file.name)) || DATABRICKS_PART.test(basename(file.name));
    const key = isPart ? file.name.slice(0, -basename(file.name).length) : file.name;
    pushTo(logs, key, file);
  }
  // Parts at the top make this folder the log itself, whatever else has been dropped into it.
  const keys = logs.has("")
    ? [""]
    : [...logs.keys()]
        .filter((key) => !/\.(json|md|txt|csv|ya?ml|pdf|png)$/i.test(key) || logs.size === 1)
        .sort(compareNatural);
  const matching = app === undefined || keys.length === 1 ? keys : keys.filter((key) => key.includes(app));
  if (matching.length === 0)
    throw fileError(`There is no event log${keys.length > 0 ? ` of ${app}` : ""} in ${within}.`);
  const attempts = new Set(matching.map((key) => /application_\d+_\d+(?=_\d)/.exec(key)?.[0] ?? key)).size === 1;
  if (!attempts)
    throw fileError(
      `${within} holds several logs: ${some(matching, 4)}.`,
      "Name one of them, or choose with --app ID.",
    );
  const caveats: ImportCaveat[] = matching.length > 1 ? [{ kind: "attempts", count: matching.length }] : [];
  const files = inOrder(within, logs.get(matching.at(-1) as string) as LogFile[], caveats);
  return { files: files.map((file) => ({ ...file, name: `${within.replace(/\/$/, "")}/${file.name}` })), caveats };
}

function inOrder(within: string, files: readonly LogFile[], caveats: ImportCaveat[]): LogFile[] {
  const indexOf = ({ name }: LogFile): number => Number(ROLLING_PART.exec(basename(name))?.[1]);
  // Databricks' current file has no date, so it sorts first by name but comes last in time.
  if (!files.every(indexOf))
    return files.toSorted(
      (a, b) =>
        Number(!/-\d/.test(basename(a.name))) - Number(!/-\d/.test(basename(b.name))) || compareNatural(a.name, b.name),
    );
  const compacted = files
    .filter(({ name }) => name.endsWith(".compact"))
    .sort((a, b) => indexOf(a) - indexOf(b))
    .at(-1);
  const first = compacted ? indexOf(compacted) : 1;
  const parts = files
    .filter((file) => file === compacted || indexOf(file) >= first + Number(compacted !== undefined))
    .sort((a, b) => indexOf(a) - indexOf(b));
  for (const [position, part] of parts.entries()) {
    const wanted = first + position;
    if (indexOf(part) > wanted)
      throw fileError(
        `${within} lacks part ${wanted} of its log (events_${wanted}_…), so what follows cannot be trusted.`,
      );
    if (indexOf(part) < wanted)
      throw fileError(
        `${within} has part ${indexOf(part)} of its log twice: ${parts[position - 1]?.name} and ${part.name}. Remove one.`,
      );
    if (part.size === 0 && parts[position + 1]?.size)
      throw fileError(`The log is damaged in ${within}: ${part.name} is empty, though other parts follow it.`);
  }
  if (compacted) caveats.push({ kind: "compacted" });
  return parts;
}
