import type { CheckRoom } from "../../analysis/inference/room.ts";
import type { ImportCaveat } from "../../cluster/provenance.ts";
import type { ListenerEvent } from "../../protocol/listener.ts";
import { AppStatus, emptyStatus, type StatusState } from "../../status/app-status.ts";
import { fileError } from "../../support/errors.ts";
import type { Progress } from "../../support/progress.ts";
import { decode } from "./decode.ts";
import type { LogFiles } from "./find.ts";
import type { LogFile } from "./head.ts";
import { Lines } from "./lines.ts";
import { LogClock } from "./log-clock.ts";

/** Streams a log's events in order. Returns what it could not read. Only the last file may break off. */
async function readEvents(
  files: readonly LogFile[],
  clock: LogClock,
  checkRoom: CheckRoom,
  progress?: Progress,
): Promise<ImportCaveat[]> {
  const total = files.reduce((sum, { size }) => sum + size, 0);
  let [index, done] = [0, 0];
  const unread: ImportCaveat[] = [];
  let lines: Lines | undefined;
  for await (const piece of decode(files)) {
    const file = files[index] as LogFile;
    lines ??= new Lines(file.name, clock);
    progress?.update(done + piece.offset, total);
    if ("bytes" in piece) {
      // A line is held as text and as what that is parsed into.
      checkRoom(2 * lines.pendingBytes);
      lines.push(Buffer.from(piece.bytes.buffer, piece.bytes.byteOffset, piece.bytes.length));
      continue;
    }
    if (piece.end === "unsupported") throw fileError(`Cannot read ${file.name}: ${piece.why}.`);
    if (piece.end === "corrupt")
      throw fileError(`The log is damaged at ${lines.place}, before byte ${piece.offset} of the file: ${piece.why}.`);
    const whole = lines.end() && piece.end === "whole";
    if (!whole && files.slice(index + 1).some(({ size }) => size > 0))
      throw fileError(`The log is damaged at ${lines.place}: this part breaks off, though others follow it.`);
    for (const line of lines.skipped) unread.push({ kind: "long-line", file: file.name, line });
    if (!whole) return [...unread, { kind: "breaks-off", file: file.name, line: lines.line }];
    [index, done, lines] = [index + 1, done + file.size, undefined];
  }
  return unread;
}

const isAnother = ({ appId }: ListenerEvent<"ApplicationStart">, { application, ended }: StatusState): boolean =>
  application !== null && (ended !== null || appId !== application.id);

/** Folds a whole log into a status. */
export async function readLog(
  { files, caveats }: LogFiles,
  checkRoom: CheckRoom,
  progress?: Progress,
): Promise<{ status: AppStatus; caveats: ImportCaveat[] }> {
  const status = new AppStatus(emptyStatus(null));
  const name = files[0]?.name;
  const clock = new LogClock((event) => {
    if (event.type === "ApplicationStart" && isAnother(event, status.state))
      throw fileError(`${name} holds several logs, one after another. Import each from a file of its own.`);
    status.take(event);
  });
  const unread = await readEvents(files, clock, checkRoom, progress);
  clock.flush();
  if (status.state.latest.seq === 0) throw fileError(`${name} has no events of a Spark application.`);
  if (status.executors.all().length === 0)
    throw fileError(
      `${name} lacks the start of the application. If it is one part of a rolling log, import the whole folder.`,
    );
  const hasNoEnd = !status.state.ended && unread.at(-1)?.kind !== "breaks-off";
  return { status, caveats: [...caveats, ...unread, ...(hasNoEnd ? [{ kind: "no-end" } as const] : [])] };
}
