// While a user waits: a line of progress on a terminal, Ctrl-C, and a refusal before memory runs out.

import type { Call } from "../commands/define/command.ts";
import { watchHeap } from "../io/heap.ts";
import { needsLoading, preload } from "../session/language/script.ts";
import { type Headway, watch } from "../support/progress.ts";
import { SECOND } from "../support/units.ts";
import { interrupted, interruptible } from "./failure.ts";
import type { Stream } from "./stream.ts";

const QUIET_MS = 700;
const REDRAW_MS = 100;
const BAR_CELLS = 20;

function describe(headway: Headway | undefined, elapsedMs: number): string {
  const time = `${Math.floor(elapsedMs / SECOND)}s. Ctrl-C stops it.`;
  if (headway === undefined || headway.total < BAR_CELLS) return `${headway?.doing ?? "Working"} ${time}`;
  const share = Math.min(1, headway.done / headway.total);
  const bar = "█".repeat(Math.floor(share * BAR_CELLS)).padEnd(BAR_CELLS, "·");
  return `${headway.doing} ${bar} ${Math.floor(share * 100)}%, ${time}`;
}

/** Quick work shows nothing, nor does work that keeps printing. */
function progressLine(err: Stream): (headway: Headway | undefined) => void {
  const began = performance.now();
  let drawnAt = began;
  return (headway) => {
    const now = performance.now();
    if (now - Math.max(began, err.screenWrittenAt) < QUIET_MS || now - drawnAt < REDRAW_MS) return;
    drawnAt = now;
    err.status(describe(headway, now - began));
  };
}

export function showingProgress<T>(err: Stream, work: () => T): T {
  const stops = [watchHeap(), ...(err.hasStatusLine ? [watch(progressLine(err))] : [])];
  try {
    return work();
  } finally {
    for (const stop of stops) stop();
    err.status("");
  }
}

export const attended = <T>(err: Stream, work: () => T): T => showingProgress(err, () => interruptible(work));

/** Does a call's slow input. Once `signal` is aborted, it stops at the next piece. */
export async function load(call: Call, err: Stream, signal?: AbortSignal): Promise<void> {
  if (!needsLoading(call)) return;
  const show = err.hasStatusLine ? progressLine(err) : undefined;
  const update = (done: number, total: number): void => {
    if (signal?.aborted) throw interrupted();
    show?.({ doing: "Reading", done, total });
  };
  const during = <T>(work: () => T): T => {
    const stop = show && watch((headway) => show(headway));
    try {
      return interruptible(work);
    } finally {
      stop?.();
    }
  };
  try {
    await preload(call, { update, during });
  } finally {
    if (!signal?.aborted) err.status("");
  }
}
