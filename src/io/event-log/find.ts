// Finds the files of one application's event log, in order, from whatever the user points at.
import { statSync } from "node:fs";
import { basename } from "node:path";
import type { ImportCaveat } from "../../cluster/provenance.ts";
import { fileError } from "../../support/errors.ts";
import { compareNatural, some } from "../../support/text.ts";
import { Unpacker } from "./archives.ts";
import { applicationOf, type LogFile, startsWithEvent } from "./head.ts";
import { type Found, listFolder, openAll } from "./listing.ts";
import { lookalikeOf, noLogIn, notALog } from "./lookalikes.ts";
import { inOrder, isCompacted, type Log, logsAmong } from "./parts.ts";

export interface LogFiles {
  readonly files: readonly LogFile[];
  readonly caveats: readonly ImportCaveat[];
}

/** `scratch` gives a private folder for what has to be unpacked. */
export async function findLogFiles(
  path: string,
  name: string,
  app: string | undefined,
  scratch: () => string,
): Promise<LogFiles> {
  const stats = statSync(path);
  if (!stats.isDirectory() && !stats.isFile())
    throw fileError(`${name} is neither a file nor a folder. Save the log to a file first.`);
  const listed = stats.isFile() ? [{ name, path, size: stats.size }] : listFolder(path, name);
  // A History Server's folder has thousands of logs, and only the wanted one need be opened.
  const unpacker = new Unpacker(scratch);
  const named = listed.filter((file) => isNamedFor(app, file.name.slice(name.length)));
  let found = await openAll(named, unpacker);
  if (logsAmong(found).length === 0) found = await openAll(listed, unpacker);
  const logs = withoutLeftovers(logsAmong(found));
  if (logs.length === 0) return withoutLog(name, found);
  const attempts = logs.length === 1 ? logs : await attemptsOfOne(name, logs, app);
  const files = inOrder(attempts.at(-1) as Log);
  const lookalike = files.find(({ head }) => !startsWithEvent(head) && lookalikeOf(head));
  if (lookalike) throw notALog(lookalike.name, lookalike.head);
  const caveats: ImportCaveat[] = [];
  if (attempts.length > 1) caveats.push({ kind: "attempts", count: attempts.length });
  if (files.some(isCompacted)) caveats.push({ kind: "compacted" });
  return { files, caveats };
}

/** A file whose head has no whole line goes on to the reader, which sees all of that line, or where it is damaged. */
function withoutLog(name: string, found: readonly Found[]): LogFiles {
  const file = found.find((each) => each.name === name);
  if (file && !file.head.includes("\n") && !lookalikeOf(file.head)) return { files: [file], caveats: [] };
  throw file ? notALog(name, file.head) : noLogIn(name, found);
}

/** The whole id must be in the name, since one id can begin with another. An attempt may follow it. */
function isNamedFor(app: string | undefined, name: string): boolean {
  const id = app?.replace(/\W/g, "\\$&");
  return id !== undefined && new RegExp(`(^|[/_-])${id}(_\\d+)?($|[./])`).test(name);
}

/** A store that cannot rename, or a copy that is synced twice, keeps the unfinished log beside the finished one. */
function withoutLeftovers(logs: readonly Log[]): Log[] {
  const stem = ({ name }: Log): string => name.replace(/(\.(zstd?|lz4|lzf|snappy|gz|json|inprogress))+$/, "");
  const isUnfinished = (log: Log): boolean => log.name.includes(".inprogress", stem(log).length);
  const finished = new Set(logs.filter((log) => !isUnfinished(log)).map(stem));
  return logs.filter((log) => !isUnfinished(log) || !finished.has(stem(log)));
}

/** The logs of the one application that is there or wanted, from its first attempt to its last. */
async function attemptsOfOne(within: string, logs: readonly Log[], wanted: string | undefined): Promise<Log[]> {
  const known = [];
  for (const log of logs) known.push({ log, ...(await identify(log)) });
  const matching = known.filter(({ app }) => wanted === undefined || app === wanted);
  if (matching.length === 0) {
    const apps = new Set(known.map(({ app, log }) => app ?? log.name));
    throw fileError(`There is no event log of ${wanted} in ${within}.`, `It has ${some([...apps], 4)}.`);
  }
  const isOneApp = new Set(matching.map(({ app, log }) => app ?? log)).size === 1;
  const attempts = new Set(matching.flatMap(({ attempt }) => attempt ?? []));
  if (matching.length > 1 && !(isOneApp && attempts.size === matching.length)) {
    const names = matching.map(({ app, log }) => (app && !log.name.includes(app) ? `${log.name} (${app})` : log.name));
    throw fileError(
      `${within} holds several logs: ${some(names, 4)}.`,
      isOneApp
        ? "They are of one application, so name the one to import."
        : "Name one of them, or choose with --app ID.",
    );
  }
  return matching.sort((a, b) => compareNatural(a.attempt ?? "", b.attempt ?? "")).map(({ log }) => log);
}

/** Any part may be the first, until they have been put in order. An attempt that failed early has only its name. */
async function identify({ files }: Log): ReturnType<typeof applicationOf> {
  const [, app, attempt] = /(application_\d+_\d+)(?:_(\d+))?/.exec(basename(files[0]?.name ?? "")) ?? [];
  for (const file of files) {
    const logged = await applicationOf(file);
    if (logged.app !== undefined) return { app: logged.app, attempt: logged.attempt ?? attempt };
  }
  return { app, attempt };
}
