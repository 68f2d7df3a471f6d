// Sorts files into logs, and the parts of a log into order.
import { basename } from "node:path";
import { fileError } from "../../support/errors.ts";
import { groupBy } from "../../support/maps.ts";
import { compareNatural } from "../../support/text.ts";
import { type LogFile, rolloverOf, startsWithEvent } from "./head.ts";
import type { Found } from "./listing.ts";

const ROLLING_PART = /^events_(\d+)_([\w-]*)/;
const DATABRICKS_PART = /^eventlog(-\d{4}-\d\d-\d\d--\d.*|(\.gz|\.zip)?)$/;

export interface Log {
  /** A file, or the folder of several parts. */
  readonly name: string;
  readonly layout: "single" | "rolling" | "databricks";
  readonly files: readonly Found[];
}

interface Part {
  readonly file: Found;
  readonly index: number;
}

type Named = Pick<LogFile, "name">;

const folderOf = ({ name }: LogFile): string => name.slice(0, -basename(name).length);
const rollingName = ({ name }: Named): string[] | null => ROLLING_PART.exec(basename(name));
const hasDatabricksName = ({ name }: Named): boolean => DATABRICKS_PART.test(basename(name));

export const hasPartName = (file: Named): boolean => rollingName(file) !== null || hasDatabricksName(file);

export const isCompacted = ({ name }: LogFile): boolean => /\.compact(\.|$)/.test(basename(name));

/** A file with a part's name counts whatever it holds, so that damage to it is not passed over. */
function layoutOf(file: Found): Log["layout"] | undefined {
  if (rollingName(file)) return "rolling";
  if (hasDatabricksName(file) || rolloverOf(file.head)) return "databricks";
  return startsWithEvent(file.head) ? "single" : undefined;
}

export function logsAmong(found: readonly Found[]): Log[] {
  const logs = [...groupBy(found, folderOf)].flatMap(([folder, siblings]) =>
    [...groupBy(siblings, layoutOf)].flatMap(([layout, files]) => (layout ? logsOf(folder, layout, files) : [])),
  );
  // An empty file under a log's name is an object store's marker for a folder, or a log that never began.
  return logs.filter(({ files }) => files.some(({ size }) => size > 0)).sort((a, b) => compareNatural(a.name, b.name));
}

function logsOf(folder: string, layout: Log["layout"], files: readonly Found[]): Log[] {
  const contextOf = ({ head }: Found): string | undefined => rolloverOf(head)?.context;
  const usualContext = files.map(contextOf).find(Boolean);
  const keyOf = {
    single: ({ name }: Found) => name,
    rolling: (file: Found) => rollingName(file)?.[2],
    databricks: (file: Found) => contextOf(file) ?? usualContext,
  }[layout];
  const groups = [...groupBy(files, keyOf).values()];
  return groups.map((parts) => {
    const fillsFolder = groups.length === 1 && parts.length > 1;
    return { name: fillsFolder ? folder.slice(0, -1) : (parts[0] as Found).name, layout, files: parts };
  });
}

export function inOrder({ name, layout, files }: Log): Found[] {
  const { first, parts } = layout === "rolling" ? rollingParts(files) : databricksParts(files);
  for (const [position, { file, index }] of parts.entries()) {
    const wanted = first + position;
    if (index > wanted)
      throw fileError(
        `${name} lacks part ${wanted} of its log, before ${basename(file.name)}, so what follows cannot be trusted.`,
        "Copy every part, and import the whole folder.",
      );
    if (index < wanted)
      throw fileError(
        `${name} has part ${index} of its log twice: ${parts[position - 1]?.file.name} and ${file.name}. Remove one.`,
      );
    if (file.size === 0 && parts[position + 1]?.file.size)
      throw fileError(`The log is damaged in ${name}: ${file.name} is empty, though other parts follow it.`);
  }
  return parts.map(({ file }) => file);
}

const byIndex = (a: Part, b: Part): number => a.index - b.index;

/** A compacted part stands for all the parts up to its own number. */
function rollingParts(files: readonly Found[]): { first: number; parts: Part[] } {
  const all = files.map((file) => ({ file, index: Number(rollingName(file)?.[1]) })).sort(byIndex);
  const compacted = all.findLast(({ file }) => isCompacted(file));
  if (!compacted) return { first: Math.min(1, all[0]?.index ?? 1), parts: all };
  return { first: compacted.index, parts: [compacted, ...all.filter(({ index }) => index > compacted.index)] };
}

/** A part that gives no number has its place by name. The current one has no date, and comes last. */
function databricksParts(files: readonly Found[]): { first: number; parts: Part[] } {
  const undated = ({ name }: Found): number => Number(!/-\d/.test(basename(name)));
  const parts = files
    .toSorted((a, b) => undated(a) - undated(b) || compareNatural(a.name, b.name))
    .map((file, position) => ({ file, index: rolloverOf(file.head)?.number ?? position }));
  return { first: 0, parts: parts.sort(byIndex) };
}
