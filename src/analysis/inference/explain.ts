// Which reading of a task fits its metrics. Every way in which some of the cached blocks could be missing is a
// hypothesis, and the one with the fewest misses that explains the task wins.

import { OBJECT_ALIGNMENT, POINTER_BYTES } from "../../protocol/jvm.ts";
import { isDeserialized, useDisk } from "../../protocol/storage-level.ts";
import { sum } from "../../support/numbers.ts";
import { levelOf, type SizeBook } from "./sizes.ts";
import type { Work } from "./tasks.ts";
import { keyOf, type Read, type Reading, type Whereabouts, walk } from "./walk.ts";

const MOST_HYPOTHESES = 40;

/** Two scans of the same file can differ a little in what they count. */
const FILE_TOLERANCE = 0.02;

/** A table's block counts a record for each batch. So many records, each hardly larger than a row of its file, are rows. */
const MANY_ROWS = 100;
const LEAST_BATCH_ROWS = 4;

export type Fit = "exact" | "possible" | "no";

export interface Explanation {
  readonly reading: Reading;
  readonly fit: Fit;
}

/** With memory to spare, as `isRoomy` says, a miss is far-fetched even if an ancestor has the very same size. */
export function explain(book: SizeBook, task: Work, whereabouts: Whereabouts, isRoomy: boolean): Explanation {
  const top = { rdd: task.stage.top, partition: task.partition };
  const reading = walk(top, whereabouts, []);
  if (task.bytesRead === 0) {
    if (reading.reads.length === 0) return { reading, fit: "exact" };
    const computing = walk(top, () => undefined, [], true);
    return { reading: readsEmptyBlocks(book, task, reading, computing) ? reading : computing, fit: "exact" };
  }
  if (reading.rereads) return { reading, fit: reading.reads.length > 0 ? "no" : "possible" };
  const first = { reading, fit: fitOf(book, reading, task) };
  const needsProof = first.fit === "possible" && isRoomy;
  if (first.fit === "exact" || (needsProof && !book.isSizeOfFiles(task.bytesRead))) return first;

  const hypotheses = [{ reading, needsProof }];
  let possible = first.fit === "possible" ? first : undefined;
  for (const parent of hypotheses) {
    for (const read of parent.reading.reads.slice(0, Math.max(0, MOST_HYPOTHESES - hypotheses.length))) {
      const next = walk(top, whereabouts, [...parent.reading.missed, keyOf(read)]);
      const hypothesis = { reading: next, needsProof: parent.needsProof || read.isSafe };
      hypotheses.push(hypothesis);
      if (hypothesis.needsProof && !isProven(book, task, reading, next)) continue;
      const fit = fitOf(book, next, task);
      if (fit === "exact") return { reading: next, fit };
      if (fit === "possible") possible ??= { reading: next, fit };
    }
  }
  return possible ?? first;
}

/** Kryo writes no bytes for an empty partition. Computing it again would show, unless it had no input either. */
function readsEmptyBlocks(book: SizeBook, task: Work, cached: Reading, computing: Reading): boolean {
  const mayBeEmpty = (read: Read): boolean => !isDeserialized(levelOf(read)) && !(book.size(read) > 0);
  if (task.recordsRead > 0 || !cached.reads.every(mayBeEmpty)) return false;
  if (cached.reads.every((read) => book.size(read) === 0) || book.inputOf(computing.files)?.bytes) return true;
  const fetched = task.clues?.shuffleRecordsRead;
  return fetched === 0 && computing.fetches.length > 0 && book.recordsFetchedBy(computing) !== undefined;
}

/** Whether the task shows the very input that only computing again would have read. */
function isProven(book: SizeBook, task: Work, cached: Reading, computing: Reading): boolean {
  if (task.clues?.shuffleRecordsRead && cached.fetches.length === 0) return computing.fetches.length > 0;
  const input = computing.reads.length === 0 ? book.inputOf(computing.files) : undefined;
  // A single record is kept much as it was read, so there the same size proves nothing.
  return input?.bytes === task.bytesRead && input.records > 1 && input.records <= task.recordsRead;
}

function fitOf(book: SizeBook, reading: Reading, task: Work): Fit {
  const { reads, files, fetches, missed } = reading;
  const { bytesRead, recordsRead } = task;
  const fetched = task.clues?.shuffleRecordsRead ?? null;
  if (fetched && fetches.length === 0) return "no";
  if (fetched === 0 && missed.length > 0 && book.recordsFetchedBy(reading)) return "no";
  const [only] = reads;
  if (only && reads.length === 1 && files.length === 0) {
    if (book.isSizeOf(only, bytesRead)) return "exact";
    if (!couldBeBlock(book, only, task)) return "no";
  }
  const sizes = reads.map((read) => book.bytesOf(read));
  const input = book.inputOf(files);
  const explained = sum(sizes.map((size) => size || 0)) + (input?.bytes ?? 0);
  if (input === undefined || sizes.some(Number.isNaN)) return bytesRead > explained ? "possible" : "no";
  if (missed.length > 0 && recordsRead < input.records) return "no";
  if (Math.abs(bytesRead - explained) <= input.bytes * FILE_TOLERANCE) return "exact";
  // Some readers count their bytes badly, and the task that we know the file from may have stopped early.
  const isRescan = recordsRead === input.records || (recordsRead > input.records && bytesRead > input.bytes);
  return reads.length === 0 && recordsRead > 0 && isRescan ? "possible" : "no";
}

function couldBeBlock(book: SizeBook, read: Read, { bytesRead, recordsRead }: Work): boolean {
  const level = levelOf(read);
  if (useDisk(level)) return true;
  const scan = book.tables.has(read.rdd.id) ? book.longestScans.get(read.rdd.id) : undefined;
  if (scan && recordsRead >= MANY_ROWS && bytesRead / recordsRead < (LEAST_BATCH_ROWS * scan.bytes) / scan.records)
    return false;
  if (read.serialized || !isDeserialized(level)) return true;
  return bytesRead % OBJECT_ALIGNMENT === 0 && bytesRead >= recordsRead * POINTER_BYTES;
}

/** Whether a task that seems to be the first to need its blocks has in fact waited for another to compute them. */
export function explainAsWaiter(book: SizeBook, task: Work, whereabouts: Whereabouts): Explanation | undefined {
  const reading = walk({ rdd: task.stage.top, partition: task.partition }, whereabouts, []);
  return reading.reads.length > 0 && fitOf(book, reading, task) === "exact" ? { reading, fit: "exact" } : undefined;
}
